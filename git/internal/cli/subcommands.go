package cli

import (
	"slices"
	"strings"
	"sync"
)

// need is what a subcommand must be run in.
type need uint8

const (
	anywhere need = iota
	repository
	workTree
)

type subcommand struct {
	name, usage string
	run         func(*git)
	needs       need
	// options are spelled as for command.Option, between commas. Those in inert truly have no effect here. Any other
	// is refused.
	options, inert string
	// reads marks one that changes nothing, and raw one that reads its own options.
	reads, raw bool
}

// version is that of the git whose behaviour this follows.
const version = "2.39.5"

const (
	trackOptions   = "-t --track, --no-track, --no-guess, -d --detach, --orphan=BRANCH, -q --quiet"
	messageOptions = "-m --message=TEXT, -F --file=FILE"
	stashOptions   = "-m --message=TEXT, -u --include-untracked, -a --all, -k --keep-index, --no-keep-index, -S --staged, -q --quiet"
	depthOptions   = "--depth=N, -q --quiet"
	progress       = "--progress, --no-progress"
)

func subcommands() []subcommand {
	return []subcommand{
		{name: "add", usage: "[PATH]...", run: (*git).add, needs: workTree, options: "-A --all, -u --update, -f --force, -n --dry-run, -v --verbose, -N --intent-to-add, --renormalize, --chmod=MODE"},
		{name: "am", usage: "[MAILBOX]...", run: (*git).am, needs: workTree, options: "-3 --3way, -s --signoff, -q --quiet"},
		{name: "apply", usage: "[PATCH]...", run: (*git).apply, options: "--check, --cached, --index, -3 --3way, --reject, -R --reverse, -p=N, --stat, --numstat, -v --verbose, --unidiff-zero, --recount, --whitespace=nowarn, --directory=DIR, --allow-empty, -q --quiet"},
		{name: "bisect", usage: "start [BAD [GOOD]...] | good | bad | reset | log | run COMMAND...", run: (*git).bisect, needs: workTree, raw: true},
		{name: "blame", usage: "[REVISION] [--] FILE", run: (*git).blame, needs: repository, reads: true, options: "-L=RANGE, -s, -l, -t, -e --show-email, -f --show-name, -n --show-number, -w --ignore-all-space, -p --porcelain, --line-porcelain, --date=STYLE, --abbrev=N, --root"},
		{name: "branch", usage: "[NAME [START]]", run: (*git).branch, needs: repository, inert: plainOutput + ", --no-column", options: refOptions + ", -l --list, -a --all, -r --remotes, -v --verbose, -d --delete, -D, -m --move, -M, -c --copy, -C, -f --force, -u --set-upstream-to=UPSTREAM, --unset-upstream, -t --track, --no-track, --show-current, -q --quiet"},
		{name: "cat-file", usage: "(-t | -s | -e | -p | TYPE) OBJECT", run: (*git).catFile, needs: repository, reads: true, options: "-t, -s, -e, -p, --batch, --batch-check[=FORMAT]"},
		{name: "check-ignore", usage: "PATH...", run: (*git).checkIgnore, needs: workTree, reads: true, options: "-v --verbose, -q --quiet, -n --non-matching, --no-index, --stdin, -z"},
		{name: "checkout", usage: "[BRANCH | COMMIT] [[--] PATH...]", run: (*git).checkout, needs: workTree, inert: progress, options: trackOptions + ", -b=BRANCH, -B=BRANCH, -f --force, -2 --ours, -3 --theirs"},
		{name: "cherry", usage: "[UPSTREAM [HEAD]]", run: (*git).cherry, needs: repository, reads: true, options: "-v --verbose"},
		{name: "cherry-pick", usage: "COMMIT...", run: (*git).cherryPick, needs: workTree, options: pickOptions + ", -x, --allow-empty, --keep-redundant-commits"},
		{name: "clean", usage: "[PATH]...", run: (*git).clean, needs: workTree, options: "-f --force, -n --dry-run, -d, -x, -X, -e --exclude=PATTERN, -q --quiet"},
		{name: "clone", usage: "REPOSITORY [DIRECTORY]", run: (*git).clone, inert: progress + ", --no-hardlinks, --no-local", options: depthOptions + ", -b --branch=NAME, -o --origin=NAME, --bare, -n --no-checkout, --single-branch, --no-single-branch, --no-tags"},
		{name: "commit", usage: "[PATH]...", run: (*git).commitCommand, needs: workTree, inert: "--no-gpg-sign", options: messageOptions + ", -a --all, --amend, -e --edit, --no-edit, --allow-empty, --allow-empty-message, --author=PERSON, --date=DATE, --reset-author, -C --reuse-message=COMMIT, --fixup=COMMIT, --squash=COMMIT, -s --signoff, --trailer=LINE, --cleanup=MODE, -n --no-verify, -o --only, -i --include, --dry-run, -q --quiet"},
		{name: "commit-tree", usage: "TREE", run: (*git).commitTree, needs: repository, options: messageOptions + ", -p=PARENT"},
		{name: "config", usage: "[KEY [VALUE]]", run: (*git).config, options: "--global, --local, -f --file=FILE, --get, --get-all, --get-regexp, -l --list, --add, --replace-all, --unset, --unset-all, --remove-section, --rename-section, --bool, --int, --type=TYPE, --default=VALUE, --name-only, --show-origin"},
		{name: "describe", usage: "[COMMIT]...", run: (*git).describe, needs: repository, reads: true, options: "--tags, --always, --long, --abbrev[=N], --dirty[=MARK], --exact-match, --match=PATTERN, --exclude=PATTERN, --first-parent"},
		{name: "diff", usage: "[REVISION]... [[--] PATH...]", run: (*git).diff, reads: true, inert: plainOutput, options: diffOptions + ", --cached --staged, --merge-base, --no-index, --exit-code, --quiet"},
		{name: "diff-files", usage: "[PATH]...", run: (*git).diff, needs: workTree, reads: true, inert: plainOutput, options: diffOptions + ", --exit-code, --quiet"},
		{name: "diff-index", usage: "TREE [[--] PATH...]", run: (*git).diff, needs: workTree, reads: true, inert: plainOutput, options: diffOptions + ", --cached, --exit-code, --quiet"},
		{name: "diff-tree", usage: "-r TREE [TREE] [[--] PATH...]", run: (*git).diffTree, needs: repository, reads: true, inert: plainOutput, options: diffOptions + ", -r, --root, --no-commit-id"},
		{name: "fetch", usage: "[REMOTE [REFSPEC]...]", run: (*git).fetch, needs: repository, inert: progress, options: depthOptions + ", --unshallow, --all, -p --prune, -t --tags, -n --no-tags, -f --force"},
		{name: "for-each-ref", usage: "[PATTERN]...", run: (*git).forEachRef, needs: repository, reads: true, options: refOptions + ", --count=N"},
		{name: "format-patch", usage: "[-NUM] [SINCE | RANGE]", run: (*git).formatPatch, needs: repository, options: "-NUM --max-count=N, -o --output-directory=DIR, --stdout, --root, -n --numbered, -N --no-numbered, --subject-prefix=TEXT, --no-signature, -q --quiet"},
		{name: "grep", usage: "PATTERN [TREE]... [[--] PATH...]", run: (*git).grep, needs: repository, reads: true, inert: plainOutput + ", -r --recursive, -H", options: "-e=PATTERN, -i --ignore-case, -w --word-regexp, -v --invert-match, -E --extended-regexp, -F --fixed-strings, -P --perl-regexp, -G --basic-regexp, -n --line-number, -h, -l --files-with-matches --name-only, -L --files-without-match, -c --count, -o --only-matching, -q --quiet, -A --after-context=N, -B --before-context=N, -NUM -C --context=N, -m --max-count=N, -I, -a --text, -z --null, --cached, --untracked, --full-name, --heading, --break, --all-match"},
		{name: "hash-object", usage: "[FILE]...", run: (*git).hashObject, options: "-w, -t=TYPE, --stdin, --no-filters"},
		{name: "help", usage: "[SUBCOMMAND]", run: (*git).help, reads: true},
		{name: "init", usage: "[DIRECTORY]", run: (*git).init, options: "-b --initial-branch=NAME, --bare, -q --quiet"},
		{name: "log", usage: "[REVISION]... [[--] PATH...]", run: (*git).log, needs: repository, reads: true, inert: plainOutput, options: logOptions},
		{name: "ls-files", usage: "[PATH]...", run: (*git).lsFiles, needs: workTree, reads: true, options: "-c --cached, -s --stage, -o --others, -m --modified, -d --deleted, -u --unmerged, -i --ignored, --exclude-standard, -x --exclude=PATTERN, --directory, --no-empty-directory, --full-name, --error-unmatch, -t, -v, -z"},
		{name: "ls-remote", usage: "[REMOTE [PATTERN]...]", run: (*git).lsRemote, reads: true, options: "-h --heads, -t --tags, --refs, --symref, --exit-code, --get-url, -q --quiet"},
		{name: "ls-tree", usage: "TREE [PATH]...", run: (*git).lsTree, needs: repository, reads: true, options: "-r, -d, -t, -l --long, --name-only --name-status, --full-name, --full-tree, -z"},
		{name: "merge", usage: "[COMMIT]", run: (*git).merge, needs: workTree, inert: progress + ", --no-gpg-sign", options: mergeOptions + ", " + messageOptions + ", --abort, --continue, --quit"},
		{name: "merge-base", usage: "COMMIT COMMIT...", run: (*git).mergeBase, needs: repository, reads: true, options: "-a --all, --is-ancestor"},
		{name: "mv", usage: "SOURCE... DESTINATION", run: (*git).mv, needs: workTree, options: "-f --force, -k, -n --dry-run, -v --verbose"},
		{name: "pull", usage: "[REMOTE [BRANCH]]", run: (*git).pull, needs: workTree, inert: progress, options: mergeOptions + ", -r --rebase[=BOOL], --no-rebase, --autostash, --no-autostash, --depth=N, --unshallow, -p --prune, -t --tags, --no-tags"},
		{name: "push", usage: "[REMOTE [REFSPEC]...]", run: (*git).push, needs: repository, inert: progress, options: "-u --set-upstream, -f --force, --force-with-lease[=REF:VALUE], -d --delete, --all, --tags, --follow-tags, -n --dry-run, --no-verify, -q --quiet"},
		{name: "rebase", usage: "[UPSTREAM [BRANCH]]", run: (*git).rebase, needs: workTree, inert: "-m --merge, --no-verify, --no-stat, --no-gpg-sign", options: "--onto=COMMIT, --root, -i --interactive, --autosquash, --no-autosquash, --autostash, --no-autostash, -x --exec=COMMAND, -f --force-rebase --no-ff, -X --strategy-option=SIDE, --continue, --skip, --abort, --quit, --edit-todo, --show-current-patch, -q --quiet"},
		{name: "reflog", usage: "[show] [REF]", run: (*git).reflog, needs: repository, reads: true, inert: plainOutput, options: logOptions},
		{name: "remote", usage: "[-v] | add | remove | rename | get-url | set-url | set-head | prune | update", run: dispatch("list"), needs: repository, raw: true},
		{name: "remote add", usage: "NAME URL", run: (*git).remoteAdd, options: "-f --fetch"},
		{name: "remote get-url", usage: "NAME", run: (*git).remoteURL, options: "--push"},
		{name: "remote list", run: (*git).remoteList, options: "-v --verbose"},
		{name: "remote prune", usage: "NAME", run: (*git).remotePrune},
		{name: "remote remove", usage: "NAME", run: (*git).remoteMove},
		{name: "remote rename", usage: "OLD NEW", run: (*git).remoteMove},
		{name: "remote rm", usage: "NAME", run: (*git).remoteMove},
		{name: "remote set-head", usage: "NAME [BRANCH]", run: (*git).remoteSetHead, options: "-a --auto, -d --delete"},
		{name: "remote set-url", usage: "NAME URL", run: (*git).remoteURL, options: "--push"},
		{name: "remote update", run: func(g *git) { g.expect(0, 0); g.invoke("fetch", "--all") }},
		{name: "reset", usage: "[COMMIT] [[--] PATH...]", run: (*git).reset, needs: repository, options: "--soft, --mixed, --hard, --merge, --keep, -q --quiet"},
		{name: "restore", usage: "PATH...", run: (*git).restore, needs: workTree, inert: progress, options: "-s --source=TREE, -S --staged, -W --worktree, -2 --ours, -3 --theirs, -q --quiet"},
		{name: "rev-list", usage: "REVISION... [[--] PATH...]", run: (*git).revList, needs: repository, reads: true, options: selectOptions + ", --count, --objects, --parents, --oneline, --pretty --format[=FORMAT], --no-commit-header, --date=STYLE, --abbrev-commit, --abbrev[=N]"},
		{name: "rev-parse", usage: "[--verify] [-q] [--short] [--abbrev-ref] [--show-toplevel] [--git-dir] [REVISION]...", run: (*git).revParse, needs: repository, reads: true, raw: true},
		{name: "revert", usage: "COMMIT...", run: (*git).cherryPick, needs: workTree, options: pickOptions},
		{name: "rm", usage: "PATH...", run: (*git).rm, needs: workTree, options: "-r, -f --force, --cached, -n --dry-run, --ignore-unmatch, -q --quiet"},
		{name: "shortlog", usage: "[REVISION]... [[--] PATH...]", run: (*git).shortlog, needs: repository, reads: true, options: "-n --numbered, -s --summary, -e --email, -c, --format=FORMAT, " + selectOptions},
		{name: "show", usage: "[OBJECT]... [[--] PATH...]", run: (*git).show, needs: repository, reads: true, inert: plainOutput, options: logOptions},
		{name: "show-ref", usage: "[PATTERN]...", run: (*git).showRef, needs: repository, reads: true, options: "--heads, --tags, --verify, -s --hash, -d --dereference, -q --quiet"},
		{name: "stash", usage: "[push | save | pop | apply | drop | list | show | branch | clear]", run: dispatch("push"), needs: workTree, raw: true},
		{name: "stash apply", usage: "[STASH]", run: (*git).stashApply, options: "--index, -q --quiet"},
		{name: "stash branch", usage: "BRANCH [STASH]", run: (*git).stashApply},
		{name: "stash clear", run: func(g *git) { g.expect(0, 0); g.DeleteRef(stashRef) }},
		{name: "stash drop", usage: "[STASH]", run: (*git).stashApply, options: "-q --quiet"},
		{name: "stash list", usage: "[OPTION OF LOG]...", run: (*git).stashList, raw: true},
		{name: "stash pop", usage: "[STASH]", run: (*git).stashApply, options: "--index, -q --quiet"},
		{name: "stash push", usage: "[PATH]...", run: (*git).stashPush, options: stashOptions},
		{name: "stash save", usage: "[MESSAGE]", run: (*git).stashPush, options: stashOptions},
		{name: "stash show", usage: "[STASH]", run: (*git).stashShow, inert: plainOutput, options: "-u --include-untracked, " + diffOptions},
		{name: "status", usage: "[PATH]...", run: (*git).status, needs: workTree, reads: true, inert: "--no-column", options: "-s --short, --long, --porcelain[=VERSION], -b --branch, --no-branch, -u --untracked-files[=MODE], --ignored, --no-renames, --ignore-submodules[=all], -z"},
		{name: "switch", usage: "[BRANCH | COMMIT]", run: (*git).switchCommand, needs: workTree, inert: progress, options: trackOptions + ", -c --create=BRANCH, -C --force-create=BRANCH, -f --force --discard-changes"},
		{name: "symbolic-ref", usage: "NAME [REF]", run: (*git).symbolicRef, needs: repository, options: "--short, -q --quiet"},
		{name: "tag", usage: "[NAME [OBJECT]]", run: (*git).tag, needs: repository, inert: "--no-column, --no-sign", options: refOptions + ", " + messageOptions + ", -a --annotate, -f --force, -d --delete, -l --list, -n[=N]"},
		{name: "update-index", usage: "FILE...", run: (*git).updateIndex, needs: workTree, options: "--refresh, -q, --chmod=MODE, --assume-unchanged, --no-assume-unchanged, --skip-worktree, --no-skip-worktree"},
		{name: "update-ref", usage: "REF [NEW [OLD]]", run: (*git).updateRef, needs: repository, options: "-d, -m=REASON"},
		{name: "version", run: func(g *git) { g.say("git version %s (whelk)", version) }},
		{name: "write-tree", run: (*git).writeTree, needs: workTree},
	}
}

// table is filled on first use, since the subcommands refer to it.
var table struct {
	sync.Once
	all []subcommand
}

func all() []subcommand {
	table.Do(func() { table.all = subcommands() })
	return table.all
}

func find(name string) *subcommand {
	if at := slices.IndexFunc(all(), func(s subcommand) bool { return s.name == name }); at >= 0 {
		return &all()[at]
	}
	return nil
}

func (s *subcommand) help() string {
	text := "usage: git " + s.name + pick(s.options == "", "", " [OPTION]...") + enclose(" ", s.usage, "") + "\n" +
		enclose("Options: ", s.options, "\n") + enclose("Without effect: ", s.inert, "\n")
	for _, inner := range all() {
		if strings.HasPrefix(inner.name, s.name+" ") {
			text += inner.help()
		}
	}
	return text
}

func names() (names []string) {
	for _, s := range all() {
		if !strings.Contains(s.name, " ") {
			names = append(names, s.name)
		}
	}
	return names
}

func overview() string {
	return "usage: git [-C DIR] [-c KEY=VALUE] SUBCOMMAND [ARG]...\nSubcommands: " + strings.Join(names(), " ") + "\ngit SUBCOMMAND -h lists its options.\n"
}

func (g *git) help() {
	if sub := find(g.arg(0, "")); sub != nil {
		g.out.PutString(sub.help())
	} else {
		g.out.PutString(overview())
	}
}
