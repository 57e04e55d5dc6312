package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
)

const (
	rebaseDir = "rebase-merge/"
	// rebaseTodo is not git's own git-rebase-todo, whose exec lines git on the host would run.
	rebaseTodo = rebaseDir + "whelk-todo"
)

func (g *git) rebase() {
	if g.has("--show-current-patch") {
		g.invoke("show", "REBASE_HEAD", "--")
		return
	}
	if g.has("--continue", "--skip", "--abort", "--quit", "--edit-todo") {
		g.resumeRebase()
		return
	}
	g.expect(0, 2)
	branch, operands := g.Branch(), g.operands()
	if g.has("--root") {
		operands = append([]string{""}, operands...)
	} else if len(operands) == 0 {
		if operands = []string{g.Upstream(branch)}; operands[0] == "" {
			g.out.PutString(noTracking(branch, "rebase against", "rebase", "'<branch>'"))
			fail.With(1, "")
		}
	}
	tip := g.commit("HEAD", "invalid upstream '%s'")
	if len(operands) > 1 {
		tip, branch = g.commit(operands[1], "no such branch/commit '%s'"), pick(g.Ref(repo.Heads+operands[1]).IsZero(), "", operands[1])
	}
	var upstream object.ID
	if name := pick(operands[0] == "-", "@{-1}", operands[0]); name != "" {
		upstream = g.commit(name, "invalid upstream '%s'")
	}
	onto := upstream
	if g.has("--onto") {
		onto = g.commit(g.value("--onto"), "Does not point to a valid commit '%s'")
	}
	if len(g.operands()) == 0 && !g.has("--root") {
		upstream = g.forkPoint(operands[0], tip, upstream)
	}
	g.startRebase(branch, tip, upstream, onto, cmp.Or(g.value("--onto"), operands[0]))
}

func noTracking(branch, verb, name, usage string) string {
	return fmt.Sprintf("There is no tracking information for the current branch.\nPlease specify which branch you want to %s.\nSee git-%s(1) for details.\n\n    git %[2]s %s\n\n"+
		"If you wish to set tracking information for this branch you can do so with:\n\n    git branch --set-upstream-to=<remote>/<branch> %s\n\n", verb, name, usage, branch)
}

// forkPoint is the latest commit of tip that a ref has ever had, so that commits which upstream rewrote are left out.
func (g *git) forkPoint(ref string, tip, otherwise object.ID) object.ID {
	var past []object.ID
	for _, e := range g.Reflog(ref) {
		past = append(past, e.New, e.Old)
	}
	past = slices.DeleteFunc(past, func(id object.ID) bool { return !g.HasObject(id) })
	if bases := g.MergeBases(tip, past...); len(bases) == 1 && slices.Contains(past, bases[0]) && !g.IsAncestor(bases[0], otherwise) {
		return bases[0]
	}
	return otherwise
}

// requireClean ends a rebase or a pull that would meet uncommitted changes.
func (g *git) requireClean(action string, status int) {
	unstaged, staged := g.Scan(repo.Scan{SkipSubmodules: true}).Changes != nil, g.Staged(g.TreeOf(g.Head()), nil) != nil
	if unstaged || staged {
		fail.With(status, "error: cannot %s: %s\n%serror: %s commit or stash them.", action, pick(unstaged, "You have unstaged changes.", "Your index contains uncommitted changes."),
			pick(unstaged && staged, "error: additionally, your index contains uncommitted changes.\n", ""), pick(status == 1, "Please", "please"))
	}
}

func (g *git) autostashes() bool {
	return g.enabled("--autostash", g.Config.Bool("rebase.autostash", false))
}

func (g *git) startRebase(branch string, tip, upstream, onto object.ID, ontoName string) {
	if g.Has(rebaseDir) || g.Has("rebase-apply") {
		fail.Fatal("It seems that there is already a rebase-merge directory, and\nI wonder if you are in the middle of another rebase.  If that is the\n" +
			"case, please try\n\tgit rebase (--continue | --abort | --skip)")
	}
	if g.listUnmerged(); !g.autostashes() {
		g.requireClean("rebase", 1)
	}
	g.Identity(repo.Committer)
	steps, linear := g.planRebase(tip, upstream, onto)
	interactive := g.has("--interactive", "--exec", "--force-rebase")
	if !interactive && linear {
		if tip != g.Head() || branch != g.Branch() {
			g.switchTrees(g.TreeOf(g.Head()), g.TreeOf(tip), "checkout", 1, "")
			g.MoveHead(enclose(repo.Heads, branch, ""), tip, "rebase: checkout "+branch)
		}
		g.say("%s is up to date.", pick(branch == "", "HEAD", "Current branch "+branch))
		return
	}
	if g.has("--interactive") {
		defer func() {
			if !g.Has(rebaseDir + "onto") {
				g.ClearState(rebaseDir)
			}
		}()
		if steps = g.editSteps(steps); steps == nil && tip != upstream {
			fail.Error("nothing to do")
		}
	}
	named := onto
	for len(steps) > 0 && steps[0].verb == "pick" && g.follows(steps[0].id, onto) && !g.has("--force-rebase") {
		g.SetState(rebaseDir+"done", g.State(rebaseDir+"done")+spellSteps(steps[:1], object.ID.String))
		onto, steps = steps[0].id, steps[1:]
	}
	if onto.IsZero() {
		if len(steps) == 0 || len(g.Commit(steps[0].id).Parents) > 0 {
			fail.Refuse("a rebase --root that replaces the root commit", "")
		}
		onto = steps[0].id
	}
	if stash := g.autostash(); !stash.IsZero() {
		g.SetState(rebaseDir+"autostash", stash.String()+"\n")
	}
	if failure := fail.Catch(func() {
		g.switchTrees(g.TreeOf(g.Head()), g.TreeOf(onto), "checkout", 1, "error: could not detach HEAD")
	}); failure != nil {
		g.endRebase()
		panic(failure)
	}
	for _, file := range [][2]string{
		{"head-name", pick(branch == "", "detached HEAD", repo.Heads+branch)}, {"orig-head", tip.String()}, {"interactive", ""}, {"onto", cmp.Or(named, onto).String()},
		{"whelk-options", g.value("-X") + pick(g.quiet, " quiet", "") + pick(g.has("--force-rebase"), " force", "")},
	} {
		g.SetState(rebaseDir+file[0], file[1]+"\n")
	}
	g.SetState(rebaseTodo, spellSteps(steps, object.ID.String))
	g.UpdateRef("ORIG_HEAD", tip, "")
	g.MoveHead("", onto, g.name+" (start): checkout "+ontoName)
	g.runRebase()
}

func (g *git) autostash() (stash object.ID) {
	if g.autostashes() {
		if stash = g.createStash("autostash", nil, nil); !stash.IsZero() {
			g.out.PutLine("Created autostash: " + g.Short(stash))
			g.resetFiles("--hard", g.TreeOf(g.Head()), nil, "HEAD")
		}
	}
	return stash
}

func (g *git) follows(id, parent object.ID) bool {
	return append(slices.Clip(g.Commit(id).Parents), object.ID{})[0] == parent
}

func (g *git) editSteps(steps []step) []step {
	return g.parseSteps(g.edit(rebaseTodo, spellSteps(steps, g.Short)+"\n# Steps: pick, reword, edit, squash, fixup, drop, exec and break.\n",
		cmp.Or(g.Call.Getenv("GIT_SEQUENCE_EDITOR"), g.Config.Get("sequence.editor"))))
}

// planRebase lists the commits to replay, and says whether they already stand in a line on onto.
func (g *git) planRebase(tip, upstream, onto object.ID) (steps []step, linear bool) {
	excluded := slices.DeleteFunc([]object.ID{upstream}, object.ID.IsZero)
	commits := slices.Collect(g.History(repo.Walk{Include: []object.ID{tip}, Exclude: excluded, Order: repo.Topological}))
	applied := make(map[object.ID]bool)
	for c := range g.History(repo.Walk{Include: pick(commits == nil, nil, excluded), Exclude: []object.ID{tip}}) {
		applied[g.patchID(c)] = len(c.Parents) < 2 && c.Tree != g.parentTree(c)
	}
	at, skipped := onto, false
	linear = true
	for _, c := range slices.Backward(commits) {
		linear, at = linear && len(c.Parents) < 2 && g.follows(c.ID, at), c.ID
		if len(applied) > 0 && len(c.Parents) < 2 && applied[g.patchID(c)] {
			g.tell("warning: skipped previously applied commit %s", g.Short(c.ID))
			skipped = true
		} else if len(c.Parents) < 2 {
			steps = append(steps, step{"pick", c.ID, c.Subject()})
		}
	}
	if skipped {
		g.tell("hint: use --reapply-cherry-picks to include skipped commits\nhint: Disable this message with \"git config advice.skippedCherryPicks false\"")
	}
	if g.has("--interactive") && g.enabled("--autosquash", g.Config.Bool("rebase.autosquash", false)) {
		g.autosquash(steps)
	}
	for i := len(steps); i > 0; i-- {
		for _, script := range slices.Backward(g.values("--exec")) {
			if i == len(steps) || !squashes(steps[i]) {
				steps = slices.Insert(steps, i, step{verb: "exec", text: script})
			}
		}
	}
	return steps, linear && at == tip
}

func squashes(s step) bool { return s.verb == "fixup" || s.verb == "squash" }

func (g *git) autosquash(steps []step) {
	for i, s := range steps {
		verb, target, _ := strings.Cut(s.text, "! ")
		for strings.HasPrefix(target, "fixup! ") || strings.HasPrefix(target, "squash! ") {
			_, target, _ = strings.Cut(target, " ")
		}
		g.M.Step(8 * i)
		at := slices.IndexFunc(steps[:i], func(t step) bool { return t.text == target })
		if at < 0 {
			at = slices.IndexFunc(steps[:i], func(t step) bool {
				return strings.HasPrefix(t.text, target) || strings.HasPrefix(t.id.String(), target)
			})
		}
		if s.verb = verb; squashes(s) && target != "" && at >= 0 {
			for at++; at < i && squashes(steps[at]); {
				at++
			}
			copy(steps[at+1:i+1], steps[at:i])
			steps[at] = s
		}
	}
}

// patchID is the same for commits that make the same change, wherever in the files that is.
func (g *git) patchID(c *object.Commit) object.ID {
	defer g.M.ReleaseTo(g.M.Held())
	d := g.plainDiffer()
	var digest []byte
	add := func(sign string, lines [][]byte) {
		for _, line := range lines {
			g.M.Step(len(line))
			digest = budget.Append(g.M, budget.AppendString(g.M, digest, sign), bytes.Join(bytes.Fields(line), nil)...)
		}
	}
	for _, change := range g.DiffTrees(g.parentTree(c), c.Tree, nil) {
		compared := d.compareSides(change)
		digest = budget.AppendString(g.M, digest, change.New.Path+change.Old.Mode.String()+change.New.Mode.String()+pick(compared.binary, change.New.ID.String(), ""))
		for hunk := range compared.Hunks(3) {
			at := hunk.Old.Start
			for _, edit := range append(slices.Clip(hunk.Changes), diff.Change{Old: diff.Span{Start: hunk.Old.End, End: hunk.Old.End}}) {
				add("", compared.Old[at:edit.Old.Start])
				add("-", compared.Old[edit.Old.Start:edit.Old.End])
				add("+", compared.New[edit.New.Start:edit.New.End])
				at = edit.Old.End
			}
		}
	}
	return object.Hash(g.M, object.KindBlob, digest)
}
