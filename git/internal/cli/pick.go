package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/merge"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

const (
	sequencerTodo = "sequencer/todo"
	pickOptions   = "-n --no-commit, -m --mainline=N, -e --edit, --no-edit, -s --signoff, -X --strategy-option=SIDE, --continue, --skip, --abort, --quit"
)

// step is a line of the list that a rebase, cherry-pick or revert works through.
type step struct {
	verb string
	id   object.ID
	text string // the commit's subject, or a command
}

func (s step) spell(name func(object.ID) string) string {
	if s.id.IsZero() {
		return strings.TrimSpace(s.verb + " " + s.text)
	}
	return s.verb + " " + name(s.id) + " " + s.text
}

func spellSteps(steps []step, name func(object.ID) string) string {
	var b strings.Builder
	for _, s := range steps {
		b.WriteString(s.spell(name) + "\n")
	}
	return b.String()
}

func (g *git) readSteps(file string) []step { return g.parseSteps(g.State(file)) }

func (g *git) parseSteps(list string) (steps []step) {
	for line := range strings.Lines(list) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if g.Kept.Reserve(64); verb == "" || verb[0] == '#' || verb == "noop" {
			continue
		}
		verbs := []string{"pick", "reword", "edit", "squash", "fixup", "drop", "exec", "break", "revert"}
		if i := strings.Index("presfdxb", verb); i >= 0 && len(verb) == 1 {
			verb = verbs[i]
		}
		s := step{verb: verb, text: strings.TrimSpace(rest)}
		if !slices.Contains(verbs, verb) || verb == "fixup" && strings.HasPrefix(s.text, "-") {
			fail.Refuse("the step '"+strings.TrimSpace(line)+"'", "")
		}
		if verb != "exec" && verb != "break" {
			name, subject, _ := strings.Cut(s.text, " ")
			s.id, s.text = g.commit(name, "could not parse '%s'"), subject
		}
		steps = append(steps, s)
	}
	return steps
}

// picking says which of cherry-pick and revert is under way, and at which commit it stopped, if that is still open.
func (g *git) picking() (action string, at object.ID) {
	if at = g.Ref("CHERRY_PICK_HEAD"); !at.IsZero() {
		return "cherry-pick", at
	}
	todo := g.State(sequencerTodo)
	if at = g.Ref("REVERT_HEAD"); !at.IsZero() || strings.HasPrefix(todo, "revert") {
		return "revert", at
	}
	return pick(todo == "", "", "cherry-pick"), at
}

// replay merges the change that a commit made to a parent, or its reverse, into the index and the work tree.
func (g *git) replay(c *object.Commit, parent object.ID, reverse bool, side string, status int, trailer string) merge.Result {
	label := g.Short(c.ID) + " (" + firstLine(c.Message) + ")"
	how, from, to := g.merger(side, "HEAD", label), g.TreeOf(parent), c.Tree
	if how.BaseLabel = pick(parent.IsZero(), "(empty tree)", "parent of "+label); reverse {
		how.BaseLabel, how.TheirsLabel, from, to = label, how.BaseLabel, to, from
	}
	ours := g.Index().Tree()
	result := merge.Trees(g.Repo, how, from, ours, to)
	g.adopt(ours, result, status, trailer)
	return result
}

func (g *git) cherryPick() {
	if g.has("--continue", "--skip", "--abort", "--quit") {
		g.resumePicking()
		return
	}
	g.expect(1, many)
	for _, name := range g.args {
		if g.parseRange(name) == nil {
			fail.Fatal("bad revision '%s'", name)
		}
	}
	g.dashes = true
	s := g.selection(false)
	ids, verb := s.Include, pick(g.name == "revert", "revert", "pick")
	if s.Exclude != nil {
		ids = nil
		for c := range g.History(s.Walk) {
			ids = append(ids, c.ID)
		}
		if verb == "pick" {
			slices.Reverse(ids)
		}
	}
	var steps []step
	for _, id := range ids {
		steps = append(steps, step{verb, id, g.Commit(id).Subject()})
	}
	switch {
	case steps == nil:
		fail.With(128, "error: empty commit set passed\nfatal: %s failed", g.name)
	case len(steps) == 1 && s.Exclude == nil:
		g.pickOne(steps[0])
	case g.Has("sequencer"):
		fail.With(128, "error: %s is already in progress\nhint: try \"git %[1]s (--continue | --abort | --quit)\"\nfatal: %[1]s failed", g.name)
	default:
		g.SetState("sequencer/head", g.Head().String()+"\n")
		for _, option := range g.given {
			g.ConfigFile(g.Path("sequencer/opts")).Set("options."+savedName(option.names), pick(option.value == "", "true", option.value), false)
		}
		g.pickAll(steps)
	}
}

// savedName is an option's key in sequencer/opts.
func savedName(names []string) string {
	return pick(names[0] == "-x", "record-origin", strings.TrimLeft(names[len(names)-1], "-"))
}

func (g *git) pickAll(steps []step) {
	for ; len(steps) > 0; steps = steps[1:] {
		g.SetState(sequencerTodo, spellSteps(steps, g.Short))
		g.SetState("sequencer/abort-safety", g.Head().String()+"\n")
		g.pickOne(steps[0])
	}
	g.ClearState("sequencer")
}

func (g *git) resumePicking() {
	action, at := g.picking()
	failed := "\nfatal: " + g.name + " failed"
	if action == "" && !g.has("--quit") {
		fail.With(128, "error: no %s in progress%s", pick(g.has("--skip"), g.name, "cherry-pick or revert"), failed)
	}
	steps, start := g.readSteps(sequencerTodo), g.stateID("sequencer/head")
	for _, saved := range g.ConfigFile(g.Path("sequencer/opts")).Settings {
		name := strings.TrimPrefix(saved.Key, "options.")
		g.given = append(g.given, given{[]string{pick(name == "record-origin", "-x", "--"+name)}, saved.Value})
	}
	switch {
	case g.has("--abort") && steps != nil && g.stateID("sequencer/abort-safety") != g.Head():
		g.warn("warning: You seem to have moved HEAD. Not rewinding, check your HEAD!")
	case g.has("--abort", "--skip"):
		g.invoke("reset", "--merge", pick(start.IsZero() || g.has("--skip"), g.Head(), start).String())
	case g.has("--continue") && !at.IsZero():
		g.invoke("commit", "--no-edit", "--cleanup=strip")
	}
	if g.has("--abort", "--quit") || steps == nil {
		g.clearMergeState()
		g.ClearState("sequencer")
		return
	}
	g.pickAll(steps[1:])
}

func (g *git) pickOne(s step) {
	c, head, reverse, commits := g.Commit(s.id), g.Head(), s.verb == "revert", !g.has("--no-commit")
	failed := "fatal: " + g.name + " failed"
	if g.requireResolved(pick(reverse, "Reverting", "Cherry-picking")); commits && g.Index().Tree() != g.TreeOf(head) {
		fail.With(128, "error: your local changes would be overwritten by %s.\nhint: commit your changes or stash them to proceed.\n%s", g.name, failed)
	}
	mainline := g.number("--mainline", pick(len(c.Parents) > 1, 0, 1))
	if mainline < 1 {
		fail.With(128, "error: commit %s is a merge but no -m option was given.\n%s", c.ID, failed)
	} else if mainline > max(len(c.Parents), 1) {
		fail.With(128, "error: commit %s does not have parent %d\n%s", c.ID, mainline, failed)
	}
	parent := append(slices.Clip(c.Parents), object.ID{})[mainline-1]
	made := object.Commit{Parents: slices.DeleteFunc([]object.ID{head}, object.ID.IsZero), Author: c.Author, Message: g.pickMessage(c, parent, reverse)}
	result := g.replay(c, parent, reverse, g.value("--strategy-option"), 128, failed)
	g.printMessages(result)
	g.SetState("MERGE_MSG", made.Message+g.conflictNote())
	if marker := pick(reverse, "REVERT_HEAD", "CHERRY_PICK_HEAD"); pick(reverse, !commits || result.Conflicts != nil, commits) {
		g.UpdateRef(marker, c.ID, "")
	}
	switch made.Tree = result.Tree; {
	case result.Conflicts != nil:
		fail.Error("could not %s %s... %s\n%s", pick(reverse, "revert", "apply"), g.Short(c.ID), firstLine(c.Message), pick(commits, fmt.Sprintf(pickAdvice, g.name),
			"hint: after resolving the conflicts, mark the corrected paths\nhint: with 'git add <paths>' or 'git rm <paths>'"))
	case !commits:
		return
	case made.Tree == g.TreeOf(head) && !g.has("--keep-redundant-commits") && (!g.has("--allow-empty") || c.Tree != g.TreeOf(parent)):
		g.declineCommit(true, pick(reverse, "", " (cherry-pick)"))
	}
	if reverse {
		made.Author = g.Identity(repo.Author)
	}
	if g.enabled("--edit", false) {
		made.Message = g.editMessage(made.Message)
	}
	stored := g.store(made)
	g.UpdateRef("HEAD", stored.ID, g.name+": "+firstLine(made.Message))
	g.ClearState("CHERRY_PICK_HEAD", "MERGE_MSG")
	g.announce(stored, true)
}

const pickAdvice = `hint: After resolving the conflicts, mark them with
hint: "git add/rm <pathspec>", then run
hint: "git %[1]s --continue".
hint: You can instead skip this commit with "git %[1]s --skip".
hint: To abort and get back to the state before "git %[1]s",
hint: run "git %[1]s --abort".`

func (g *git) pickMessage(c *object.Commit, parent object.ID, reverse bool) string {
	message := c.Message
	if reverse {
		message = `Revert "` + firstLine(c.Message) + "\"\n\nThis reverts commit " + c.ID.String() + pick(len(c.Parents) > 1, ", reversing\nchanges made to "+parent.String(), "") + ".\n"
	} else if g.has("-x") {
		message = addTrailer(message, "(cherry picked from commit "+c.ID.String()+")")
	}
	if g.has("--signoff") {
		return addTrailer(message, "Signed-off-by: "+g.Identity(repo.Committer).Person())
	}
	return message
}
