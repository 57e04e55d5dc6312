package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/merge"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

const stashRef = "refs/stash"

// dispatch runs the subcommand of a subcommand, which is listed as "NAME ACTION".
func dispatch(otherwise string) func(*git) {
	return func(g *git) {
		args := slices.Concat(g.args, pick(g.dashes, []string{"--"}, nil), g.paths)
		if len(args) == 0 || strings.HasPrefix(args[0], "-") {
			args = append([]string{otherwise}, args...)
		}
		if args[0] = g.name + " " + args[0]; find(args[0]) == nil {
			fail.Refuse(strings.TrimSpace(args[0]), "")
		}
		g.invoke(args...)
	}
}

// createStash commits the index, the work tree and some untracked files. It returns zero if nothing has changed.
func (g *git) createStash(message string, spec *repo.Pathspec, untracked []string) object.ID {
	head := g.Head()
	if head.IsZero() {
		g.tell("You do not have the initial commit yet")
		fail.With(1, "")
	}
	if g.listUnmerged() {
		fail.With(1, "")
	}
	changes := pick(g.has("--staged"), nil, g.Scan(repo.Scan{Spec: spec, SkipSubmodules: true}).Changes)
	if changes == nil && untracked == nil && g.Staged(g.TreeOf(head), spec) == nil {
		return object.ID{}
	}
	for _, role := range []repo.Role{repo.Author, repo.Committer} {
		if who := g.Person(role); who.Name == "" || who.Email == "" {
			g.Config = append(g.Config, repo.Setting{Key: "user.name", Value: "git stash"}, repo.Setting{Key: "user.email", Value: "git@stash"})
		}
	}
	commit := func(message string, tree object.ID, paths []string, parents ...object.ID) object.ID {
		var edits []object.Entry
		for _, path := range paths {
			edits = append(edits, g.Stage(path).Entry)
		}
		return g.store(object.Commit{Tree: g.EditTree(tree, edits), Parents: parents, Author: g.Identity(repo.Author), Message: message}).ID
	}
	branch, staged := cmp.Or(g.Branch(), "(no branch)")+": ", g.Index().Tree()
	parents := []object.ID{head, commit("index on "+branch+g.oneline(head)+"\n", staged, nil, head)}
	if g.has("--include-untracked", "--all") {
		parents = append(parents, commit("untracked files on "+branch+g.oneline(head)+"\n", repo.EmptyTree, untracked))
	}
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.New.Path)
	}
	for _, c := range g.Staged(g.TreeOf(head), spec) { // a file that was only taken out of the index is about to be overwritten
		if c.Status == 'D' && !g.has("--staged") {
			paths = append(paths, c.New.Path)
		}
	}
	return commit(pick(message == "", "WIP on "+branch+g.oneline(head), "On "+branch+message), staged, paths, parents...)
}

func (g *git) stashPush() {
	message, spec := g.value("--message"), (*repo.Pathspec)(nil)
	if g.name == "stash save" {
		message = cmp.Or(strings.Join(g.operands(), " "), message)
	} else {
		spec = g.Pathspec(g.operands())
	}
	var untracked []string
	if g.has("--include-untracked", "--all") {
		untracked = g.Scan(repo.Scan{Spec: spec, Others: repo.OtherFiles, NoRules: g.has("--all"), SkipSubmodules: true}).Untracked
		untracked = slices.DeleteFunc(untracked, func(path string) bool { return strings.HasSuffix(path, "/") })
	} else if spec != nil {
		g.Scan(repo.Scan{Spec: spec, SkipSubmodules: true})
		requireUsed(spec)
	}
	head := g.TreeOf(g.Head())
	if g.has("--staged") && slices.ContainsFunc(g.Staged(head, spec), func(c repo.Change) bool { return g.Working(c.New.Path).File != c.New.File }) {
		fail.Refuse("stash --staged of a file that also has unstaged changes", "")
	}
	stash := g.createStash(message, spec, pick(len(untracked) == 0, nil, untracked))
	if stash.IsZero() {
		g.say("No local changes to save")
		return
	}
	if !g.has("--staged") {
		g.RequireWritable(g.HardReset(head, spec))
	} else {
		g.RequireWritable(g.Differences(head, spec))
	}
	g.requireDeletable(untracked)
	g.UpdateRef(stashRef, stash, g.Commit(stash).Message)
	for _, path := range untracked {
		g.RemoveFile(path)
	}
	switch {
	case g.has("--staged"):
		g.Index().Update(g.CheckOut(g.Differences(head, spec)))
	case spec == nil:
		g.invoke("reset", "--hard", "-q")
	default:
		g.ResetHard(head, spec)
	}
	if g.enabled("--keep-index", false) {
		g.ResetHard(g.TreeOf(g.Commit(stash).Parents[1]), spec)
	}
	g.Index().Save()
	g.say("Saved working directory and index state %s", g.Commit(stash).Message)
}

// stashNamed returns the stash that an operand names, and its place in the list, or -1.
func (g *git) stashNamed(name string) (id object.ID, place int, shown string) {
	if name == "" && g.Ref(stashRef).IsZero() {
		fail.With(1, "No stash entries found.")
	}
	if strings.Trim(name, "0123456789") == "" {
		name = stashRef + "@{" + cmp.Or(name, "0") + "}"
	}
	id, ok := g.ResolveAs(name, object.KindCommit)
	if !ok {
		fail.Error("%s is not a valid reference", name)
	}
	if len(g.Commit(id).Parents) < 2 {
		fail.Fatal("'%s' is not a stash-like commit", name)
	}
	place, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "stash@{"), "}"))
	if err != nil && (g.name == "stash pop" || g.name == "stash drop") {
		fail.Error("'%s' is not a stash reference", name)
	}
	return id, pick(err == nil, place, -1), name
}

func (g *git) applyStash(id object.ID, withIndex bool) merge.Result {
	if g.listUnmerged() {
		fail.With(1, "")
	}
	c, ours := g.Commit(id), g.Index().Tree()
	base, staged := g.TreeOf(c.Parents[0]), g.TreeOf(c.Parents[1])
	how := g.merger("", pick(base == ours, "Version stash was based on", "Updated upstream"), "Stashed changes")
	how.BaseLabel = "Stash base"
	var index merge.Result
	if withIndex = withIndex && staged != base && staged != ours; withIndex {
		if index = merge.Trees(g.Repo, how, base, ours, staged); index.Conflicts != nil {
			fail.Error("conflicts in index. Try without --index.")
		}
	}
	result := merge.Trees(g.Repo, how, base, ours, c.Tree)
	var untracked []object.Entry
	if len(c.Parents) > 2 {
		untracked = g.Flatten(g.TreeOf(c.Parents[2]), nil)
	}
	if g.RequireWritable(untracked); base == c.Tree {
		g.out.PutLine("Already up to date.")
	}
	if g.adopt(ours, result, 1, ""); withIndex && result.Conflicts == nil {
		g.ResetIndex(index.Tree, nil)
	} else if result.Conflicts == nil { // only new files stay staged
		var updates []repo.Staged
		for _, change := range g.DiffTrees(ours, result.Tree, nil) {
			if change.Old.Exists() {
				updates = append(updates, repo.Staged{Entry: change.Old.Entry})
			}
		}
		g.Index().Update(updates)
	}
	g.Index().Save()
	if faults := ""; untracked != nil {
		g.CheckOut(slices.DeleteFunc(untracked, func(e object.Entry) bool {
			blocked := g.Exists(g.Root + e.Path)
			for dir := repo.Parent(e.Path); dir != ""; dir = repo.Parent(dir) {
				blocked = blocked || g.Working(dir).Exists()
			}
			faults += pick(blocked, e.Path+" already exists, no checkout\n", "")
			return blocked
		}))
		if faults != "" {
			fail.With(1, "%serror: could not restore untracked files from stash", faults)
		}
	}
	return result
}

func (g *git) stashApply() {
	operands := g.operands()
	if g.name == "stash branch" {
		g.expect(1, 2)
		operands = operands[1:]
	}
	id, place, name := g.stashNamed(append(operands, "")[0])
	if g.name == "stash branch" {
		g.invoke("checkout", "-b", g.arg(0, ""), g.Commit(id).Parents[0].String())
	}
	var result merge.Result
	var failure *fail.Failure
	if g.name != "stash drop" {
		unmerged := g.Index().Unmerged() != nil
		failure = fail.Catch(func() { result = g.applyStash(id, g.has("--index") || g.name == "stash branch") })
		if failure != nil && failure.Text != "" && !failure.Loud {
			g.warn("%s", failure.Text)
			failure.Text = ""
		}
		if !g.quiet && !unmerged {
			g.printMessages(result)
			g.invoke("status")
		}
	}
	if failure != nil || result.Conflicts != nil {
		if g.name == "stash pop" {
			g.out.PutLine("The stash entry is kept in case you need it again.")
		}
		panic(cmp.Or(failure, &fail.Failure{Status: 1}))
	}
	if g.name != "stash apply" && place >= 0 {
		g.dropStash(place)
		g.say("Dropped %s (%s)", name, id)
	}
}

func (g *git) dropStash(place int) {
	entries := slices.Delete(g.Reflog(stashRef), place, place+1)
	if len(entries) == 0 {
		g.DeleteRef(stashRef)
		return
	}
	var log strings.Builder
	var previous object.ID
	for _, e := range slices.Backward(entries) {
		e.Old, previous = previous, e.New
		log.WriteString(e.String())
	}
	g.SetState(stashRef, previous.String()+"\n")
	g.SetState("logs/"+stashRef, log.String())
}

func (g *git) stashList() {
	if !g.Ref(stashRef).IsZero() {
		g.invoke(slices.Concat([]string{"log", "--format=%gd: %gs", "-g", "--first-parent"}, g.args, []string{stashRef, "--"})...)
	}
}

func (g *git) stashShow() {
	id, _, _ := g.stashNamed(g.arg(0, ""))
	c, d := g.Commit(id), g.differ(false)
	tree := c.Tree
	if d.stat = d.stat || !d.prints(); g.has("--include-untracked") && len(c.Parents) > 2 {
		tree = g.EditTree(tree, g.Flatten(g.TreeOf(c.Parents[2]), nil))
	}
	d.print(d.arrange(g.DiffTrees(g.parentTree(c), tree, nil)))
}
