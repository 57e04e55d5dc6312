package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

func (g *git) checkout() {
	target, paths := "", g.paths
	switch {
	case len(g.args) == 0:
	case g.dashes && len(g.args) > 1:
		fail.Fatal("only one reference expected, %d given.", len(g.args))
	case g.dashes || g.has("-b", "-B", "--orphan", "--track") || g.args[0] == "-":
		target, paths = g.args[0], g.operands()[1:]
	default:
		if _, ok := g.Resolve(g.args[0]); ok || len(g.args) == 1 && g.guessRemote(g.args[0]) != "" {
			target, paths = g.args[0], g.args[1:]
		} else {
			paths = g.args
		}
	}
	if len(paths) == 0 {
		g.switchTo(target, g.value("-b")+g.value("-B"), g.has("-B"))
		return
	}
	if g.has("-b", "-B", "--orphan") {
		fail.Fatal("Cannot update paths and switch to branch '%s' at the same time.", g.value("-b")+g.value("-B")+g.value("--orphan"))
	}
	n := g.restorePaths(g.Pathspec(paths), target, target != "", true, true)
	if !g.dashes {
		from := "the index"
		if target != "" {
			from = g.Short(g.treeNamed(target))
		}
		g.tell("Updated %s from %s", plural(n, "path"), from)
	}
}

func (g *git) switchCommand() {
	if g.expect(0, 1); !g.has("-c", "-C", "--orphan", "--detach") && len(g.operands()) == 0 {
		fail.Fatal("missing branch or commit argument")
	}
	action, _ := g.picking()
	if doing := pick(g.Has("MERGE_HEAD"), "merging", pick(g.Has(rebaseDir), "rebasing", enclose("", action, "ing"))); doing != "" {
		fail.Fatal("cannot switch branch while %s\nConsider \"git %s --quit\" or \"git worktree add\".", doing, pick(doing == "merging", "merge", pick(doing == "rebasing", "rebase", action)))
	}
	g.switchTo(g.arg(0, ""), g.value("-c")+g.value("-C"), g.has("-C"))
}

// guessRemote returns the one remote-tracking branch with a name, or nothing.
func (g *git) guessRemote(name string) string {
	var found []string
	for _, remote := range g.remoteNames() {
		if ref := g.Tracking(remote, repo.Heads+name); !g.Ref(ref).IsZero() {
			found = append(found, repo.ShortRef(ref))
		}
	}
	return pick(len(found) == 1 && !g.has("--no-guess"), strings.Join(found, ""), "")
}

// switchTo moves HEAD to a branch or commit, or to a branch that it makes there.
func (g *git) switchTo(target, create string, force bool) {
	target = g.Interpret(pick(target == "-", "@{-1}", target))
	if _, known := g.Resolve(target); create == "" && !known && g.guessRemote(target) != "" {
		target, create = g.guessRemote(target), target
	} else if create == "" && g.has("--track") {
		_, create, _ = strings.Cut(repo.ShortRef(target), "/")
	}
	old, orphan := g.Head(), g.value("--orphan")
	id, branch := old, cmp.Or(create, orphan)
	switch {
	case target != "" && branch == "" && !g.has("--detach") && !g.Ref(repo.Heads+target).IsZero():
		id, branch = g.Ref(repo.Heads+target), target
	case target != "":
		id = g.commit(target, pick(branch != "" && g.name == "checkout", "'%s' is not a commit and a branch '"+strings.ReplaceAll(branch, "%", "%%")+"' cannot be created from it", "invalid reference: %s"))
		if branch == "" && g.name == "switch" && !g.has("--detach") {
			full := g.FullRef(target)
			fail.Fatal("a branch is expected, got %s '%s'\nhint: If you want to detach HEAD at the commit, try again with the --detach option.",
				pick(strings.HasPrefix(full, repo.Tags), "tag", pick(strings.HasPrefix(full, repo.Remotes), "remote branch", "commit")), target)
		}
	case orphan != "" && g.name == "switch":
		id = object.ID{}
	}
	existed := !g.Ref(repo.Heads + branch).IsZero()
	if create != "" || orphan != "" {
		g.requireNewBranch(branch, force)
	}
	if target != "" || create == "" || g.has("--force") {
		g.moveWorkTree(old, id)
	}
	from := g.Branch()
	if branch == "" && (target == "" || target == "HEAD") && !g.has("--detach") {
		g.reportTracking()
		return
	}
	if from == "" && old != id && !g.quiet {
		g.warnOrphans(old, id)
	}
	if create != "" && !id.IsZero() {
		g.createBranch(create, cmp.Or(target, "HEAD"), id)
	}
	g.MoveHead(enclose(repo.Heads, branch, ""), pick(orphan == "", id, object.ID{}), "checkout: moving from "+cmp.Or(from, old.String())+" to "+cmp.Or(branch, target, "HEAD"))
	g.clearMergeState()
	switch {
	case branch == "":
		if from != "" && !g.has("--detach") && g.Config.Bool("advice.detachedhead", true) {
			g.tell(detachedAdvice, target)
		}
		g.tell("HEAD is now at %s", g.oneline(id))
	case branch == from:
		g.tell(pick(force, "Reset branch '%s'", "Already on '%s'"), branch)
	case create != "" || orphan != "":
		g.tell(pick(existed, "Switched to and reset branch '%s'", "Switched to a new branch '%s'"), branch)
	default:
		g.tell("Switched to branch '%s'", branch)
	}
	if existed {
		g.reportTracking()
	}
	g.skipHooks("post-checkout")
}

const detachedAdvice = `Note: switching to '%s'.

You are in 'detached HEAD' state. You can look around, make experimental
changes and commit them, and you can discard any commits you make in this
state without impacting any branches by switching back to a branch.

If you want to create a new branch to retain commits you create, you may
do so (now or later) by using -c with the switch command. Example:

  git switch -c <new-branch-name>

Or undo this operation with:

  git switch -

Turn off this advice by setting config variable advice.detachedHead to false
`

func (g *git) oneline(id object.ID) string { return g.Short(id) + " " + g.Commit(id).Subject() }

func (g *git) reportTracking() {
	if !g.quiet {
		g.out.PutString(g.tracking(g.Branch()).sentence())
	}
}

func (g *git) warnOrphans(old, next object.ID) {
	kept := slices.DeleteFunc(append(g.Tips("refs/"), next), object.ID.IsZero)
	lost := slices.Collect(g.History(repo.Walk{Include: []object.ID{old}, Exclude: kept}))
	if lost == nil {
		g.warn("Previous HEAD position was %s", g.oneline(old))
		return
	}
	g.warn("Warning: you are leaving %s behind, not connected to\nany of your branches:\n", plural(len(lost), "commit"))
	for _, c := range lost[:pick(len(lost) > 5, 4, len(lost))] {
		g.warn("  %s", g.oneline(c.ID))
	}
	g.warn("%s\nIf you want to keep %s by creating a new branch, this may be a good time\nto do so with:\n\n git branch <new-branch-name> %s\n",
		pick(len(lost) > 5, " ... and "+itoa(len(lost)-4)+" more.\n", ""), pick(len(lost) == 1, "it", "them"), g.Short(old))
}

// moveWorkTree checks out another commit, and lists the uncommitted changes that came along.
func (g *git) moveWorkTree(from, to object.ID) {
	if g.has("--force") {
		g.ResetHard(g.TreeOf(to), nil)
		g.Index().Save()
		return
	}
	if g.listUnmerged() {
		fail.Error("you need to resolve your current index first")
	}
	g.switchTrees(g.TreeOf(from), g.TreeOf(to), "checkout", 1, "")
	if d := g.plainDiffer(); !g.quiet && !to.IsZero() {
		d.nameStatus = true
		d.print(g.Uncommitted(g.TreeOf(to), repo.Scan{SkipSubmodules: true}))
	}
}

// switchTrees updates the index and the work tree, or ends with what is in the way and then a trailer.
func (g *git) switchTrees(from, to object.ID, action string, status int, trailer string) {
	if in := g.Switch(from, to); in != nil {
		fail.With(status, "%s%s", in.Describe(action), enclose("\n", trailer, ""))
	}
	g.Index().Save()
}

func (g *git) restore() {
	if len(g.operands()) == 0 {
		fail.Fatal("you must specify path(s) to restore")
	}
	staged := g.has("--staged")
	g.restorePaths(g.Pathspec(g.operands()), cmp.Or(g.value("--source"), pick(staged, "HEAD", "")), staged, !staged || g.has("--worktree"), false)
}

// restorePaths copies files from a revision, or else from the index, and returns how many it wrote. With overlay it
// removes none.
func (g *git) restorePaths(spec *repo.Pathspec, source string, toIndex, toWorkTree, overlay bool) int {
	var entries []object.Entry
	if source == "" {
		entries = g.entriesToRestore(spec)
	} else {
		tree, ok := g.ResolveAs(source, object.KindTree)
		if !ok {
			fail.Fatal(pick(overlay, "invalid reference: %s", "could not resolve %s"), source)
		}
		entries = g.Flatten(tree, spec)
		for _, e := range pick(overlay, nil, g.Index().Entries) {
			if spec.Match(e.Path) && g.Lookup(tree, e.Path).Mode <= object.Directory { // missing, or no longer a file
				entries = append(entries, object.Entry{Path: e.Path})
			}
		}
	}
	requireUsed(spec)
	entries = slices.DeleteFunc(entries, func(e object.Entry) bool {
		return e.Exists() && g.Index().File(e.Path, 0) == e.File && (!toWorkTree || g.Working(e.Path).File == e.File)
	})
	var updates []repo.Staged
	if toWorkTree {
		updates = g.CheckOut(entries)
	} else {
		for _, e := range entries {
			updates = append(updates, repo.Staged{Entry: e})
		}
	}
	g.Index().Update(slices.DeleteFunc(updates, func(e repo.Staged) bool { return !toIndex && (!e.Exists() || g.Index().File(e.Path, 0) != e.File) }))
	g.Index().Save()
	return len(entries)
}

func (g *git) entriesToRestore(spec *repo.Pathspec) (entries []object.Entry) {
	side := map[string]uint8{"--ours": 2, "--theirs": 3}[g.last("--ours", "--theirs")]
	for _, e := range g.Index().Entries {
		switch {
		case !spec.Match(e.Path) || e.Skipped:
		case e.Stage == 0 || e.Stage == side:
			entries = append(entries, e.Entry)
		case side == 0:
			fail.Error("path '%s' is unmerged", e.Path)
		case g.Index().Get(e.Path, side) == nil:
			fail.Error("path '%s' does not have %s version", e.Path, pick(side == 2, "our", "their"))
		}
	}
	return entries
}

func (g *git) reset() {
	revisions, paths := g.revisionsAndPaths()
	if len(revisions) > 1 {
		unknownRevision(g.args[len(g.args)-1])
	}
	mode, head := cmp.Or(g.last("--soft", "--mixed", "--hard", "--merge", "--keep"), "--mixed"), g.Head()
	target := append(revisions, revision{name: "HEAD", id: head})[0]
	tree := repo.EmptyTree
	if !target.id.IsZero() {
		tree = g.treeNamed(target.name)
	}
	if len(paths) > 0 && mode != "--mixed" {
		fail.Fatal("Cannot do %s reset with paths.", mode[2:])
	}
	if len(paths) == 0 && !target.id.IsZero() {
		target.id = g.commit(target.name, "Could not parse object '%s'.")
	}
	g.resetFiles(mode, tree, g.Pathspec(paths), target.name)
	if len(paths) == 0 {
		if !head.IsZero() {
			g.UpdateRef("ORIG_HEAD", head, "")
		}
		if g.clearMergeState(); !target.id.IsZero() {
			if g.UpdateRef("HEAD", target.id, "reset: moving to "+target.name); mode == "--hard" {
				g.say("HEAD is now at %s", g.oneline(target.id))
			}
		}
	}
	if mode == "--mixed" && !g.quiet {
		for i, c := range g.Scan(repo.Scan{SkipSubmodules: true}).Changes {
			g.say("%s%c\t%s", pick(i == 0, "Unstaged changes after reset:\n", ""), c.Status, c.New.Path)
		}
	}
}

func (g *git) resetFiles(mode string, tree object.ID, spec *repo.Pathspec, name string) {
	if mode != "--soft" && g.Root == "" {
		fail.Fatal("this operation must be run in a work tree")
	}
	if (mode == "--soft" || mode == "--keep") && (g.Has("MERGE_HEAD") || g.Index().Unmerged() != nil) {
		fail.Fatal("Cannot do a %s reset in the middle of a merge.", mode[2:])
	}
	blocked := ""
	switch mode {
	case "--soft":
		return
	case "--hard":
		g.ResetHard(tree, nil)
	case "--merge":
		blocked = g.ResetMerge(tree)
	case "--keep":
		if in := g.Switch(g.TreeOf(g.Head()), tree); in != nil {
			blocked = slices.Concat(in.Changed, in.Untracked, in.Directories)[0]
		}
	}
	if blocked != "" {
		fail.With(128, "error: Entry '%s' not uptodate. Cannot merge.\nfatal: Could not reset index file to revision '%s'.", blocked, name)
	}
	g.ResetIndex(tree, spec)
	g.Index().Save()
}
