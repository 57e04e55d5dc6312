package cli

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

func (r *report) hint(lines ...string) {
	for i := 0; i < len(lines) && r.Config.Bool("advice.statushints", true); i++ {
		r.out.PutLine("  (" + lines[i] + ")")
	}
}

// detachment says where HEAD is when it is on no branch, or nothing if its log does not tell.
func (g *git) detachment() string {
	for _, e := range g.Reflog("HEAD") {
		if move, ok := strings.CutPrefix(e.Why, "checkout: moving from "); ok {
			_, target, _ := strings.Cut(move, " to ")
			name := g.Short(e.New)
			if full := g.FullRef(target); full != "" && full != "HEAD" && g.Peel(g.Ref(full)) == e.New {
				name = strings.TrimPrefix(strings.TrimPrefix(full, repo.Tags), repo.Remotes)
			}
			return "HEAD detached " + pick(e.New == g.Head(), "at ", "from ") + name
		}
	}
	return ""
}

func (r *report) printLong() {
	switch branch := r.Branch(); {
	case branch != "":
		if r.out.PutLine("On branch " + branch); !r.head.IsZero() {
			r.out.PutString(enclose("", r.tracking(branch).sentence(), "\n"))
		}
	case r.Has(rebaseDir):
		r.out.PutLine("interactive rebase in progress; onto " + r.Short(r.stateID(rebaseDir+"onto")))
	default:
		r.out.PutLine(pick(r.detachment() == "", "Not currently on any branch.", r.detachment()))
	}
	if r.printProgress(); r.head.IsZero() {
		r.out.PutLine("\n" + pick(r.name == "commit", "Initial commit", "No commits yet") + "\n")
	}
	unstage := []string{`use "git restore --staged <file>..." to unstage`}
	if r.head.IsZero() {
		unstage[0] = `use "git rm --cached <file>..." to unstage`
	} else if r.Has("MERGE_HEAD") || r.Has("CHERRY_PICK_HEAD") {
		unstage = nil
	}
	r.printChanges("Changes to be committed:", r.staged, unstage...)
	r.printUnmerged(unstage)
	removed := slices.ContainsFunc(r.Changes, func(c repo.Change) bool { return c.Status == 'D' })
	r.printChanges("Changes not staged for commit:", r.Changes, `use "git add`+pick(removed, "/rm", "")+` <file>..." to update what will be committed`,
		`use "git restore <file>..." to discard changes in working directory`)
	for i, paths := range [][]string{r.Untracked, r.Ignored} {
		if len(paths) > 0 {
			r.out.PutLine(pick(i == 0, "Untracked files:", "Ignored files:"))
			r.hint(`use "git add` + pick(i == 0, "", " -f") + ` <file>..." to include in what will be committed`)
			for _, path := range paths {
				r.out.PutLine("\t" + r.shown(path))
			}
			r.out.PutByte('\n')
		}
	}
	r.printVerdict()
}

func (r *report) printVerdict() {
	verdict, hint := "nothing to commit, working tree clean", ""
	switch {
	case len(r.staged) > 0 || r.Has("MERGE_HEAD") && r.unmerged == nil:
		if verdict, hint = "Untracked files not listed", "use -u option to show untracked files"; r.listsAll {
			return
		}
	case len(r.Changes)+len(r.unmerged) > 0:
		verdict, hint = "no changes added to commit", `use "git add" and/or "git commit -a"`
	case len(r.Untracked) > 0:
		verdict, hint = "nothing added to commit but untracked files present", `use "git add" to track`
	case r.head.IsZero():
		verdict, hint = "nothing to commit", `create/copy files and use "git add" to track`
	case !r.listsAll:
		verdict, hint = "nothing to commit", "use -u to show untracked files"
	}
	r.out.PutLine(verdict + pick(r.Config.Bool("advice.statushints", true), enclose(" (", hint, ")"), ""))
}

func (r *report) printChanges(title string, changes []repo.Change, hints ...string) {
	if len(changes) == 0 {
		return
	}
	r.out.PutLine(title)
	r.hint(hints...)
	for _, c := range changes {
		label := [...]string{"new file:", "deleted:", "modified:", "renamed:", "typechange:"}[strings.IndexByte("ADMRT", c.Status)]
		r.out.Printf("\t%-12s%s%s\n", label, pick(c.Status == 'R', r.shown(c.Old.Path)+" -> ", ""), r.shown(c.New.Path))
	}
	r.out.PutByte('\n')
}

func (r *report) printUnmerged(hints []string) {
	if r.unmerged == nil {
		return
	}
	var bothDeleted, oneDeleted, neitherDeleted bool
	for _, path := range r.unmerged {
		code, _ := r.conflictCode(path)
		bothDeleted, oneDeleted, neitherDeleted = bothDeleted || code == "DD", oneDeleted || code == "UD" || code == "DU", neitherDeleted || !strings.Contains(code, "D")
	}
	resolve := pick(bothDeleted, `rm <file>..."`, `add <file>..."`)
	if oneDeleted || bothDeleted && neitherDeleted {
		resolve = `add/rm <file>..." as appropriate`
	}
	r.out.PutLine("Unmerged paths:")
	r.hint(append(hints, `use "git `+resolve+" to mark resolution")...)
	for _, path := range r.unmerged {
		_, words := r.conflictCode(path)
		r.out.Printf("\t%-17s%s\n", words+":", r.shown(path))
	}
	r.out.PutByte('\n')
}

// stateID reads a file of the git directory that holds an id.
func (g *git) stateID(name string) object.ID {
	id, _ := object.ParseID(strings.TrimSpace(g.State(name)))
	return id
}

// printProgress describes a merge, rebase, cherry-pick, revert or bisection that is under way.
func (r *report) printProgress() {
	conflicts := r.unmerged != nil
	switch action, picked := r.picking(); {
	case r.Has("MERGE_HEAD") && conflicts:
		r.out.PutLine("You have unmerged paths.")
		r.hint(`fix conflicts and run "git commit"`, `use "git merge --abort" to abort the merge`)
		r.out.PutByte('\n')
	case r.Has("MERGE_HEAD"):
		r.out.PutLine("All conflicts fixed but you are still merging.")
		r.hint(`use "git commit" to conclude merge`)
		r.out.PutByte('\n')
	case r.Has(rebaseDir):
		r.printRebase(conflicts)
	case action != "":
		next := pick(conflicts, "fix conflicts and run", "all conflicts fixed: run")
		if picked.IsZero() || action == "cherry-pick" && r.Has("sequencer") {
			r.out.PutLine(strings.ToUpper(action[:1]) + action[1:] + " currently in progress.")
			next = pick(conflicts, next, "run")
		} else {
			r.out.PutLine("You are currently " + action + "ing commit " + r.Short(picked) + ".")
		}
		r.hint(next+` "git `+action+` --continue"`+pick(next == "run", " to continue", ""), `use "git `+action+` --skip" to skip this patch`,
			`use "git `+action+` --abort" to cancel the `+action+" operation")
		r.out.PutByte('\n')
	}
	if r.Has("BISECT_LOG") {
		r.out.PutLine("You are currently bisecting, started from branch '" + strings.TrimSpace(r.Repo.State("BISECT_START")) + "'.")
		r.hint(`use "git bisect reset" to get back to the original branch`)
		r.out.PutByte('\n')
	}
}

func (r *report) printRebase(conflicts bool) {
	list := func(steps []step) {
		for _, s := range steps {
			r.out.PutLine("   " + s.spell(r.Short))
		}
	}
	done, todo := r.readSteps(rebaseDir+"done"), r.readSteps(rebaseTodo)
	if len(done) == 0 {
		r.out.PutLine("No commands done.")
	} else {
		r.out.PutLine("Last command" + pick(len(done) == 1, "", "s") + " done (" + plural(len(done), "command") + " done):")
		if list(done[max(len(done)-2, 0):]); len(done) > 2 {
			r.hint("see more in file .git/" + rebaseDir + "done")
		}
	}
	if len(todo) == 0 {
		r.out.PutLine("No commands remaining.")
	} else {
		r.out.PutLine("Next command" + pick(len(todo) == 1, "", "s") + " to do (" + plural(len(todo), "remaining command") + "):")
		list(todo[:min(len(todo), 2)])
		r.hint(`use "git rebase --edit-todo" to view and edit`)
	}
	where := " branch '" + repo.ShortRef(strings.TrimSpace(r.Repo.State(rebaseDir+"head-name"))) + "' on '" + r.Short(r.stateID(rebaseDir+"onto")) + "'."
	switch {
	case conflicts:
		r.out.PutLine("You are currently rebasing" + where)
		r.hint(`fix conflicts and then run "git rebase --continue"`, `use "git rebase --skip" to skip this patch`, `use "git rebase --abort" to check out the original branch`)
	case r.Has("MERGE_MSG"):
		r.out.PutLine("You are currently rebasing" + where)
		r.hint(`all conflicts fixed: run "git rebase --continue"`)
	default:
		r.out.PutLine("You are currently editing a commit while rebasing" + where)
		r.hint(`use "git commit --amend" to amend the current commit`, `use "git rebase --continue" once you are satisfied with your changes`)
	}
	r.out.PutByte('\n')
}
