package cli

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// runRebase works through the steps that are left. Each is marked done before it starts, so any stop can be resumed.
func (g *git) runRebase() {
	options := strings.Split(strings.TrimSuffix(g.State(rebaseDir+"whelk-options"), "\n"), " ")
	g.quiet = slices.Contains(options, "quiet")
	done := g.State(rebaseDir + "done")
	for steps := g.readSteps(rebaseTodo); len(steps) > 0; steps = steps[1:] {
		s, before := steps[0], done
		done += spellSteps(steps[:1], object.ID.String)
		g.ClearState(rebaseDir+"amend", rebaseDir+"message", "REBASE_HEAD", "MERGE_MSG")
		g.SetState(rebaseDir+"done", done)
		g.SetState(rebaseTodo, spellSteps(steps[1:], object.ID.String))
		if n := strings.Count(done, "\n"); !g.quiet {
			g.Call.Stderr.Printf("Rebasing (%d/%d)\r", n, n+len(steps)-1)
		}
		stops := false
		failure := fail.Catch(func() { stops = g.runStep(s, len(steps) > 1 && squashes(steps[1]), options) })
		if failure != nil && s.verb != "exec" && !g.Has("REBASE_HEAD") { // nothing was done, so it is to be tried again
			g.SetState(rebaseTodo, spellSteps(steps, object.ID.String))
			g.SetState(rebaseDir+"done", before)
		}
		if failure != nil {
			panic(failure)
		}
		if stops {
			return
		}
	}
	name, head := strings.TrimSpace(g.State(rebaseDir+"head-name")), g.Head()
	if strings.HasPrefix(name, repo.Heads) {
		g.UpdateRef(name, head, g.name+" (finish): "+name+" onto "+g.stateID(rebaseDir+"onto").String())
		g.MoveHead(name, head, g.name+" (finish): returning to "+name)
	}
	g.endRebase()
	g.tell("%sSuccessfully rebased and updated %s.", g.clearLine(), name)
}

func (g *git) clearLine() string {
	term := g.Call.Getenv("TERM")
	return "\r" + pick(term == "" || term == "dumb", strings.Repeat(" ", 80)+"\r", "\x1b[K")
}

func (g *git) endRebase() {
	if stash := g.stateID(rebaseDir + "autostash"); !stash.IsZero() {
		g.Log("refs/stash", g.Ref("refs/stash"), stash, "autostash") // first, so that no failure can lose it
		g.SetState("refs/stash", stash.String()+"\n")
		conflicts := true
		if _ = fail.Catch(func() { conflicts = g.applyStash(stash, false).Conflicts != nil }); conflicts {
			g.warn("Applying autostash resulted in conflicts.\nYour changes are safe in the stash.\nYou can run \"git stash pop\" or \"git stash drop\" at any time.")
		} else {
			g.dropStash(0)
			g.warn("Applied autostash.")
		}
	}
	g.ClearState(rebaseDir, "REBASE_HEAD", "MERGE_MSG")
}

func (g *git) runStep(s step, moreToSquash bool, options []string) (stops bool) {
	switch s.verb {
	case "drop":
		return false
	case "break":
		g.warn("%sStopped at %s", g.clearLine(), g.oneline(g.Head()))
		return true
	case "exec":
		if g.warn("%sExecuting: %s", g.clearLine(), s.text); g.shell(s.text) != 0 {
			fail.With(1, "warning: execution failed: %s\nYou can fix the problem, and then run\n\n  git rebase --continue\n\n", s.text)
		}
		g.requireClean("rebase", 1)
		return false
	}
	c, head := g.Commit(s.id), g.Head()
	if !squashes(s) && (g.follows(c.ID, head) && !slices.Contains(options, "force") || c.ID == head) {
		g.switchTrees(g.TreeOf(head), c.Tree, "merge", 1, "")
		g.UpdateRef("HEAD", c.ID, g.name+": fast-forward")
	} else {
		result := g.replay(c, append(slices.Clip(c.Parents), object.ID{})[0], false, options[0], 1, "")
		g.UpdateRef("REBASE_HEAD", c.ID, "")
		if g.SetState(rebaseDir+"message", c.Message+g.conflictNote()); result.Conflicts != nil {
			g.SetState("MERGE_MSG", c.Message+g.conflictNote())
			g.printMessages(result)
			fail.Error("could not apply %s... %s\n%sCould not apply %[1]s... %[2]s", g.Short(c.ID), c.Subject(), rebaseAdvice)
		}
		if result.Tree == g.TreeOf(head) && c.Tree != g.parentTree(c) && !squashes(s) {
			g.warn("dropping %s %s -- patch contents already upstream", c.ID, c.Subject())
			return false
		}
		g.commitStep(s, c.Message, s.verb, moreToSquash)
	}
	switch s.verb {
	case "reword":
		made := *g.Commit(g.Head())
		made.Message = g.editMessage(made.Message)
		stored := g.store(made)
		g.UpdateRef("HEAD", stored.ID, g.name+" (reword): "+firstLine(made.Message))
		g.announce(stored, true)
	case "edit":
		g.SetState(rebaseDir+"amend", g.Head().String()+"\n")
		g.UpdateRef("REBASE_HEAD", c.ID, "")
		g.warn("%sStopped at %s...  %s\nYou can amend the commit now, with\n\n  git commit --amend \n\nOnce you are satisfied with your changes, run\n\n  git rebase --continue", g.clearLine(), g.Short(c.ID), c.Subject())
	}
	return s.verb == "edit"
}

const rebaseAdvice = `hint: Resolve all conflicts manually, mark them as resolved with
hint: "git add/rm <conflicted_files>", then run "git rebase --continue".
hint: You can instead skip this commit: run "git rebase --skip".
hint: To abort and get back to the state before "git rebase", run "git rebase --abort".
`

// commitStep commits the index for a step: on top of HEAD, or in place of it.
func (g *git) commitStep(s step, message, how string, moreToSquash bool) {
	head := g.Commit(g.Head())
	made := object.Commit{Tree: g.Index().Tree(), Parents: []object.ID{head.ID}, Author: g.Commit(s.id).Author, Message: message}
	edits := how == "continue" && s.verb != "fixup"
	if squashes(s) || g.Has(rebaseDir+"amend") {
		if made.Parents, made.Author, made.Message = head.Parents, head.Author, head.Message; s.verb == "squash" {
			made.Message += "\n" + pick(strings.HasPrefix(message, "squash! ") || strings.HasPrefix(message, "fixup! "), "# ", "") + message
			g.SetState(rebaseDir+"message-squash", "")
		}
		if !moreToSquash && g.Has(rebaseDir+"message-squash") {
			edits, made.Message = true, "# This is a combination of several commits.\n# This is the 1st commit message:\n\n"+made.Message
		}
	}
	if edits {
		made.Message = g.editMessage(made.Message)
		g.ClearState(rebaseDir + "message-squash")
	}
	stored := g.store(made)
	g.UpdateRef("HEAD", stored.ID, g.name+" ("+how+"): "+firstLine(made.Message))
	if g.ClearState("REBASE_HEAD", "MERGE_MSG", rebaseDir+"message"); edits {
		g.announce(stored, how != "continue" || !slices.Equal(made.Parents, []object.ID{head.ID}))
	}
}

func (g *git) resumeRebase() {
	switch {
	case g.Has("rebase-apply") || g.Has(rebaseDir+"git-rebase-todo") && !g.has("--abort", "--quit"):
		fail.Refuse("going on with a rebase that git itself started", "")
	case !g.Has(rebaseDir):
		fail.Fatal("No rebase in progress?")
	case g.has("--quit"):
		if stash := g.stateID(rebaseDir + "autostash"); !stash.IsZero() {
			g.UpdateRef("refs/stash", stash, "autostash")
		}
		g.ClearState(rebaseDir)
	case g.has("--edit-todo"):
		g.SetState(rebaseTodo, spellSteps(g.editSteps(g.readSteps(rebaseTodo)), object.ID.String))
	case g.has("--abort"):
		name, tip := strings.TrimSpace(g.State(rebaseDir+"head-name")), g.stateID(rebaseDir+"orig-head")
		if !tip.IsZero() {
			g.resetFiles("--hard", g.TreeOf(tip), nil, "HEAD")
			if strings.HasPrefix(name, repo.Heads) {
				g.UpdateRef(name, tip, "rebase (abort): updating HEAD")
			}
			g.MoveHead(pick(strings.HasPrefix(name, repo.Heads), name, ""), tip, "rebase (abort): returning to "+name)
		}
		g.endRebase()
	case g.has("--skip"):
		g.resetFiles("--hard", g.TreeOf(g.Head()), nil, "HEAD")
		g.runRebase()
	default:
		g.commitResolution()
		g.runRebase()
	}
}

func (g *git) commitResolution() {
	if g.Scan(repo.Scan{SkipSubmodules: true}).Changes != nil {
		g.listUnmerged()
		g.out.PutLine("You must edit all merge conflicts and then\nmark them as resolved using git add")
		fail.With(1, "")
	}
	if g.Index().Tree() == g.TreeOf(g.Head()) {
		return
	}
	done, todo := g.readSteps(rebaseDir+"done"), g.readSteps(rebaseTodo)
	if amend := g.stateID(rebaseDir + "amend"); len(done) == 0 || !g.Has("REBASE_HEAD") || !amend.IsZero() && amend != g.Head() {
		fail.Error("you have staged changes in your working tree\nCommit them first, and then run:\n\n  git rebase --continue\n")
	}
	g.commitStep(done[len(done)-1], g.State(rebaseDir+"message"), "continue", len(todo) > 0 && squashes(todo[0]))
}
