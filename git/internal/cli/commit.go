package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// tidy trims the lines of a message and squeezes its blank ones, and may drop its comments.
func tidy(message string, dropComments bool) string {
	var b strings.Builder
	gap := false
	for line := range strings.Lines(message) {
		if line = strings.TrimRight(line, blanks); line == "" {
			gap = b.Len() > 0
		} else if !dropComments || line[0] != '#' {
			b.WriteString(pick(gap, "\n", "") + line + "\n")
			gap = false
		}
	}
	return b.String()
}

// edit runs the editor that the script has set, in the sandbox, on a file of the git directory.
func (g *git) edit(name, content, preferred string) string {
	editor := cmp.Or(preferred, g.Call.Getenv("GIT_EDITOR"), g.Config.Get("core.editor"), g.Call.Getenv("VISUAL"), g.Call.Getenv("EDITOR"))
	if editor == "" {
		fail.Error("Terminal is dumb, but EDITOR unset\nPlease supply the message using either -m or -F option.")
	}
	if g.SetState(name, content); editor != ":" && g.shell(editor+` "$@"`, g.Path(name)) != 0 {
		fail.Error("There was a problem with the editor '%s'.\nPlease supply the message using either -m or -F option.", editor)
	}
	return g.State(name)
}

func (g *git) editMessage(message string) string {
	return requireMessage(tidy(g.edit("COMMIT_EDITMSG", message+"\n# Lines starting with '#' will be ignored, and an empty message aborts the commit.\n", ""), true))
}

func requireMessage(message string) string {
	if message == "" {
		fail.With(1, "Aborting commit due to empty commit message.")
	}
	return message
}

// givenMessage is the text of -m or -F.
func (g *git) givenMessage() (string, bool) {
	if g.has("--file") {
		return string(g.input(g.value("--file"))), true
	}
	return strings.Join(g.values("--message"), "\n\n"), g.has("--message")
}

// addTrailer ends a tidy message with a line, after a blank one unless it already ends in trailers.
func addTrailer(message, trailer string) string {
	if strings.HasSuffix(message, "\n"+trailer+"\n") {
		return message
	}
	return message + pick(trailerBlock(message) == "", "\n", "") + trailer + "\n"
}

// trailerBlock is the last paragraph of a tidy message, if that is made of trailers and is not the subject.
func trailerBlock(message string) string {
	start := strings.LastIndex(message, "\n\n")
	if start < 0 {
		return ""
	}
	for line := range strings.Lines(message[start+2:]) {
		if key, _, ok := strings.Cut(line, ":"); (!ok || strings.Contains(key, " ")) && line[0] != ' ' && !strings.HasPrefix(line, "(cherry picked from") {
			return ""
		}
	}
	return message[start+2:]
}

// store writes a commit, with the committer of the moment.
func (g *git) store(c object.Commit) *object.Commit {
	c.Committer = g.Identity(repo.Committer)
	g.StoreTree(c.Tree)
	c.ID = g.Write(object.KindCommit, c.Encode())
	return &c
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// announce prints the summary of a new commit.
func (g *git) announce(c *object.Commit, withDate bool) {
	g.say("[%s%s %s] %s", cmp.Or(g.Branch(), "detached HEAD"), pick(len(c.Parents) == 0 && !g.has("--amend"), " (root-commit)", ""), g.Short(c.ID), c.Subject())
	if c.Author.Person() != c.Committer.Person() {
		g.say(" Author: %s", c.Author.Person())
	}
	if withDate {
		g.say(" Date: %s", g.date(c.Author, ""))
	}
	if len(c.Parents) < 2 {
		g.summarize(g.parentTree(c), c.Tree, false)
	}
}

// requireResolved is fatal while any path is in conflict.
func (g *git) requireResolved(doing string) {
	if g.Index().Unmerged() != nil {
		fail.With(128, "error: %s is not possible because you have unmerged files.\nhint: Fix them up in the work tree, and then use 'git add/rm <file>'\n"+
			"hint: as appropriate to mark resolution and make a commit.\nfatal: %s", doing,
			cmp.Or(map[string]string{"Cherry-picking": "cherry-pick failed", "Reverting": "revert failed"}[doing], "Exiting because of an unresolved conflict."))
	}
}

// listUnmerged prints the paths that are in conflict, and reports whether there are any.
func (g *git) listUnmerged() bool {
	unmerged := g.Index().Unmerged()
	for _, path := range unmerged {
		g.out.PutLine(path + ": needs merge")
	}
	return unmerged != nil
}

// clearMergeState forgets a merge, cherry-pick or revert that was under way.
func (g *git) clearMergeState() {
	if action, picked := g.picking(); action != "" && !picked.IsZero() && len(g.readSteps(sequencerTodo)) <= 1 {
		g.ClearState("sequencer")
	}
	g.ClearState("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "AUTO_MERGE")
}

func (g *git) commitCommand() {
	head, amend := g.Head(), g.has("--amend")
	c, reused, kind := object.Commit{}, (*object.Commit)(nil), ""
	switch picked := g.Ref("CHERRY_PICK_HEAD"); {
	case amend && head.IsZero():
		fail.Fatal("You have nothing to amend.")
	case amend && (g.Has("MERGE_HEAD") || !picked.IsZero()):
		fail.Fatal("You are in the middle of a %s -- cannot amend.", pick(picked.IsZero(), "merge", "cherry-pick"))
	case amend:
		reused, c.Parents, kind = g.Commit(head), g.Commit(head).Parents, " (amend)"
	case head.IsZero():
		kind = " (initial)"
	case g.Has("MERGE_HEAD"):
		c.Parents, kind = []object.ID{head}, " (merge)"
		for name := range strings.FieldsSeq(g.State("MERGE_HEAD")) {
			c.Parents = append(c.Parents, g.commit(name, "Corrupt MERGE_HEAD file (%s)"))
		}
	case !picked.IsZero():
		reused, c.Parents, kind = g.Commit(picked), []object.ID{head}, " (cherry-pick)"
	default:
		c.Parents = []object.ID{head}
	}
	if g.has("--reuse-message") {
		reused = g.Commit(g.commit(g.value("--reuse-message"), "could not lookup commit %s"))
	}
	c.Tree = g.treeToCommit()
	c.Author = g.author(reused)
	if empty := len(c.Parents) < 2 && c.Tree == g.parentTree(&c) && !g.has("--allow-empty"); empty || g.has("--dry-run") {
		if empty && len(g.operands()) > 0 {
			g.Reload()
		}
		g.declineCommit(empty, kind)
		return
	}
	c.Message = g.commitMessage(reused)
	if !g.has("--no-verify") {
		g.skipHooks("pre-commit", "commit-msg")
	}
	made := g.store(c)
	if g.has("--all") || len(g.operands()) > 0 {
		g.Index().Save()
	}
	g.UpdateRef("HEAD", made.ID, "commit"+kind+": "+firstLine(c.Message))
	g.clearMergeState()
	g.skipHooks("prepare-commit-msg", "post-commit")
	g.announce(made, reused != nil && !g.has("--reset-author") || g.has("--date"))
}

func (g *git) declineCommit(empty bool, kind string) {
	g.newReport(repo.Scan{Others: repo.OtherDirectories}).printLong()
	switch {
	case !empty:
	case kind == " (amend)":
		fail.With(1, "You asked to amend the most recent commit, but doing so would make\nit empty. You can repeat your command with --allow-empty, or you can\n"+
			"remove the commit entirely with \"git reset HEAD^\".")
	case kind == " (cherry-pick)":
		fail.With(1, "The previous cherry-pick is now empty, possibly due to conflict resolution.\nIf you wish to commit it anyway, use:\n\n"+
			"    git commit --allow-empty\n\nOtherwise, please use 'git cherry-pick --skip'")
	default:
		fail.With(1, "")
	}
}

// treeToCommit stages what -a or the operands name, in memory, and returns the tree.
func (g *git) treeToCommit() object.ID {
	spec := g.Pathspec(g.operands())
	if spec != nil && g.has("--all") {
		fail.Fatal("paths '%s ...' with -a does not make sense", g.arg(0, ""))
	}
	if spec != nil && !g.has("--include") && (g.Has("MERGE_HEAD") || g.Has("CHERRY_PICK_HEAD")) {
		fail.Fatal("cannot do a partial commit during a %s.", pick(g.Has("MERGE_HEAD"), "merge", "cherry-pick"))
	}
	if spec != nil || g.has("--all") {
		g.stageChanges(g.Scan(repo.Scan{Spec: spec}).Changes)
	}
	if head := g.TreeOf(g.Head()); !g.has("--include") && (spec != nil || g.has("--only")) {
		var edits []object.Entry
		for _, c := range pick(spec == nil, nil, g.Staged(head, spec)) {
			edits = append(edits, c.New.Entry)
		}
		requireUsed(spec)
		return g.EditTree(head, edits)
	}
	if failure := fail.Catch(func() { g.requireResolved("Committing") }); failure != nil {
		g.warn("%s", failure.Text)
		g.out.PutLine("U\t" + strings.Join(g.Index().Unmerged(), "\nU\t"))
		fail.With(failure.Status, "")
	}
	return g.Index().Tree()
}

func requireUsed(spec *repo.Pathspec) {
	if unused := spec.Unused(); unused != nil {
		const tail = "' did not match any file(s) known to git"
		fail.Error("pathspec '%s"+tail, strings.Join(unused, tail+"\nerror: pathspec '"))
	}
}

func (g *git) author(reused *object.Commit) (who object.Signature) {
	kept := reused != nil && !g.has("--reset-author")
	if kept {
		who = reused.Author
	}
	if named := g.value("--author"); named != "" {
		if !strings.Contains(named, "<") {
			fail.Refuse("--author with a pattern", "--author='Name <address>'")
		}
		person := object.ParseSignature(named)
		if who.Name, who.Email = person.Name, person.Email; !kept {
			who = g.Dated(who, repo.Author)
		}
	} else if !kept {
		who = g.Identity(repo.Author)
	}
	if g.has("--date") {
		who = repo.At(who, g.ParseDate(g.value("--date"), true))
	}
	return who
}

func (g *git) commitMessage(reused *object.Commit) string {
	message, given := g.givenMessage()
	for _, kind := range []string{"fixup", "squash"} {
		if g.has("--" + kind) {
			message, given = kind+"! "+g.Commit(g.commit(g.value("--"+kind), "could not lookup commit %s")).Subject()+"\n\n"+message, given || kind == "fixup"
		}
	}
	if message == "" && !given {
		if message = g.State("SQUASH_MSG") + g.State("MERGE_MSG"); g.has("--amend", "--reuse-message") {
			message, given = reused.Message, g.has("--reuse-message")
		}
	}
	mode := cmp.Or(g.value("--cleanup"), "default")
	if !slices.Contains([]string{"default", "strip", "whitespace", "verbatim"}, mode) {
		fail.Refuse("--cleanup="+mode, "")
	}
	if mode != "verbatim" {
		message = tidy(message, mode == "strip")
	} else if g.has("--message") && !strings.HasSuffix(message, "\n") {
		message += "\n"
	}
	if g.has("--signoff") {
		message = addTrailer(message, "Signed-off-by: "+g.Identity(repo.Committer).Person())
	}
	for _, trailer := range g.values("--trailer") {
		at := strings.IndexAny(trailer+":", ":=")
		message = addTrailer(message, trailer[:at]+": "+strings.TrimSpace(trailer[min(at+1, len(trailer)):]))
	}
	if g.enabled("--edit", !given) {
		return g.editMessage(message)
	}
	if g.has("--allow-empty-message") {
		return message
	}
	return requireMessage(message)
}
