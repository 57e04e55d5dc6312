package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/merge"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
)

const mergeOptions = "--ff, --no-ff, --ff-only, --squash, --commit, --no-commit, -e --edit, --no-edit, -n --no-stat, --stat, " +
	"-s --strategy=NAME, -X --strategy-option=SIDE, --allow-unrelated-histories, --no-verify, --signoff, -q --quiet"

func (g *git) merger(side, ours, theirs string) text.Merger {
	favor, style := slices.Index([]string{"", "ours", "theirs"}, side), g.Config.Get("merge.conflictstyle")
	if favor < 0 {
		fail.Refuse("the strategy option '"+side+"'", "")
	}
	if style != "" && style != "merge" && style != "diff3" {
		fail.Refuse("merge.conflictStyle="+style, "diff3")
	}
	return text.Merger{OursLabel: ours, TheirsLabel: theirs, Favor: text.Favor(favor), ShowBase: style == "diff3"}
}

// adopt puts the result of a merge in the index and the work tree, or says what is in the way.
func (g *git) adopt(from object.ID, result merge.Result, status int, trailer string) {
	if in := g.Switch(from, result.Tree); in != nil {
		fail.With(status, "%s%s", in.Describe("merge"), enclose("\n", trailer, ""))
	}
	g.Index().Update(result.Conflicts)
	g.Index().Save()
}

func (g *git) printMessages(result merge.Result) {
	for _, message := range result.Messages {
		g.out.PutLine(message)
	}
}

func (g *git) conflictNote() string {
	return enclose("\n# Conflicts:\n#\t", strings.Join(g.Index().Unmerged(), "\n#\t"), "\n")
}

func (g *git) merge() {
	merging := g.Has("MERGE_HEAD")
	switch {
	case g.has("--abort") && !merging:
		fail.Fatal("There is no merge to abort (MERGE_HEAD missing).")
	case g.has("--continue") && !merging:
		fail.Fatal("There is no merge in progress (MERGE_HEAD missing).")
	case g.has("--abort"):
		g.invoke("reset", "--merge")
	case g.has("--continue"):
		g.invoke("commit")
	case g.has("--quit"):
		g.clearMergeState()
	case len(g.operands()) > 1:
		fail.Refuse("merging several commits at once", "one merge for each")
	default:
		if g.requireMergeable("Merging"); len(g.operands()) == 0 && g.Upstream(g.Branch()) == "" {
			fail.Fatal("No remote for the current branch.")
		}
		name := g.arg(0, g.Upstream(g.Branch()))
		name = g.Interpret(pick(name == "-", "@{-1}", name))
		id, ok := g.ResolveAs(name, object.KindCommit)
		if !ok {
			fail.With(1, "merge: %s - not something we can merge", name)
		}
		g.mergeCommit(id, pick(name == "FETCH_HEAD", id.String(), name), g.describeMerged(name), "merge "+name)
	}
}

func (g *git) requireMergeable(doing string) {
	if g.requireResolved(doing); g.Has("MERGE_HEAD") {
		fail.Fatal("You have not concluded your merge (MERGE_HEAD exists).\nPlease, commit your changes before you merge.")
	}
	if g.Has("CHERRY_PICK_HEAD") {
		fail.Fatal("You have not concluded your cherry-pick (CHERRY_PICK_HEAD exists).\nPlease, commit your changes before you merge.")
	}
}

// describeMerged is the default message of a merge, without the branch that it is into.
func (g *git) describeMerged(name string) string {
	switch full := g.FullRef(name); {
	case name == "FETCH_HEAD":
		_, what, _ := strings.Cut(firstLine(g.State(name)), "\t\t")
		return strings.TrimSuffix(what, " of .")
	case strings.HasPrefix(full, repo.Heads):
		return "branch '" + name + "'"
	case strings.HasPrefix(full, repo.Tags):
		return "tag '" + name + "'"
	case strings.HasPrefix(full, repo.Remotes):
		return "remote-tracking branch '" + name + "'"
	}
	if at := strings.IndexAny(name, "~^"); at > 0 && !g.Ref(repo.Heads+name[:at]).IsZero() {
		return "branch '" + name[:at] + "' (early part)"
	}
	return "commit '" + name + "'"
}

func (g *git) mergeCommit(theirs object.ID, label, what, why string) {
	head, squash := g.Head(), g.has("--squash")
	if head.IsZero() {
		g.switchTrees(repo.EmptyTree, g.TreeOf(theirs), "merge", 128, "")
		g.UpdateRef("HEAD", theirs, "initial pull")
		return
	}
	forward := cmp.Or(g.last("--ff", "--no-ff", "--ff-only"), map[string]string{"false": "--no-ff", "only": "--ff-only"}[cmp.Or(pick(g.name == "pull", g.Config.Get("pull.ff"), ""), g.Config.Get("merge.ff"))])
	if squash && g.has("--no-ff") {
		fail.Fatal("options '--squash' and '--no-ff.' cannot be used together")
	}
	strategy := cmp.Or(g.value("--strategy"), "ort")
	if strategy != "ort" && strategy != "ours" {
		fail.Refuse("the merge strategy '"+strategy+"'", "")
	}
	bases := g.MergeBases(head, theirs)
	switch g.UpdateRef("ORIG_HEAD", head, ""); {
	case bases == nil && !g.has("--allow-unrelated-histories"):
		fail.Fatal("refusing to merge unrelated histories")
	case slices.Contains(bases, theirs):
		g.say("Already up to date.%s", pick(squash, " (nothing to squash)", ""))
	case slices.Contains(bases, head) && forward != "--no-ff" && strategy == "ort":
		g.say("Updating %s..%s", g.Short(head), g.Short(theirs))
		g.switchTrees(g.TreeOf(head), g.TreeOf(theirs), "merge", 1, "")
		g.finishMerge(head, theirs, why, "Fast-forward"+pick(g.has("--message"), " (no commit created; -m option ignored)", ""))
	case forward == "--ff-only":
		fail.Fatal("Not possible to fast-forward, aborting.")
	default:
		failed := "Merge with strategy " + strategy + " failed."
		if staged := g.Staged(g.TreeOf(head), nil); staged != nil {
			var paths []string
			for _, c := range staged {
				paths = append(paths, c.New.Path)
			}
			fail.With(2, "error: Your local changes to the following files would be overwritten by merge:\n  %s\n%s", strings.Join(paths, " "), failed)
		}
		message, result := g.mergeMessage(label, what), merge.Result{Tree: g.TreeOf(head)}
		if g.Identity(repo.Committer); strategy == "ort" {
			result = merge.Commits(g.Repo, g.merger(g.value("-X"), "HEAD", label), bases, head, theirs)
		}
		g.adopt(g.TreeOf(head), result, 2, failed)
		g.concludeMerge(result, theirs, message, why, strategy)
	}
}

func (g *git) mergeMessage(label, what string) string {
	message, given := g.givenMessage()
	if !given {
		into := cmp.Or(g.Branch(), "HEAD")
		message = "Merge " + what + pick(into == "master" || into == "main", "", " into "+into)
		if id := g.Ref(repo.Tags + label); !id.IsZero() && g.Kind(id) == object.KindTag {
			message += "\n\n" + g.Tag(id).Message
		}
	}
	if message = tidy(message, false); g.has("--signoff") {
		return addTrailer(message, "Signed-off-by: "+g.Identity(repo.Committer).Person())
	}
	return message
}

func (g *git) concludeMerge(result merge.Result, theirs object.ID, message, why, strategy string) {
	head, squash := g.Head(), g.has("--squash")
	if !squash {
		g.SetState("MERGE_HEAD", theirs.String()+"\n")
		g.SetState("MERGE_MSG", message+g.conflictNote())
		g.SetState("MERGE_MODE", pick(g.has("--no-ff"), "no-ff", ""))
	} else if result.Conflicts != nil {
		g.SetState("MERGE_MSG", g.conflictNote())
	}
	if g.printMessages(result); result.Conflicts == nil && !squash && g.enabled("--commit", true) {
		if g.enabled("--edit", false) {
			message = g.editMessage(message)
		}
		if !g.has("--no-verify") {
			g.skipHooks("pre-merge-commit", "commit-msg")
		}
		made := g.store(object.Commit{Tree: result.Tree, Parents: []object.ID{head, theirs}, Author: g.Identity(repo.Author), Message: requireMessage(message)})
		g.finishMerge(head, made.ID, why, "Merge made by the '"+strategy+"' strategy.")
		return
	}
	if squash {
		g.noteSquash(head, theirs)
	}
	if result.Conflicts != nil {
		g.out.PutLine("Automatic merge failed; fix conflicts and then commit the result.")
		fail.With(1, "")
	}
	g.warn("Automatic merge went well; stopped before committing as requested")
}

func (g *git) noteSquash(head, theirs object.ID) {
	message, p := "Squashed commit of the following:\n", printer{git: g}
	for c := range g.History(repo.Walk{Include: []object.ID{theirs}, Exclude: []object.ID{head}}) {
		g.M.Step(len(message) >> 4)
		message += "\ncommit " + c.ID.String() + "\n" + p.details("medium", c)
	}
	g.SetState("SQUASH_MSG", message)
	g.out.PutLine("Squash commit -- not updating HEAD")
}

func (g *git) finishMerge(head, next object.ID, why, how string) {
	if g.say("%s", how); g.has("--squash") {
		g.noteSquash(head, next)
	} else {
		g.UpdateRef("HEAD", next, why+": "+how)
		g.clearMergeState()
	}
	if g.skipHooks("post-merge"); g.enabled("--stat", g.Config.Bool("merge.stat", true)) {
		g.summarize(g.TreeOf(head), g.TreeOf(next), true)
	}
}
