package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/units"
)

func (g *git) branch() {
	switch current := g.Branch(); {
	case g.has("--show-current"):
		g.out.PutString(enclose("", current, "\n"))
	case g.has("--delete", "-D"):
		g.deleteBranches()
	case g.has("--move", "-M", "--copy", "-C"):
		g.expect(1, 2)
		names := append([]string{current}, g.operands()...)
		g.renameBranch(names[len(names)-2], names[len(names)-1])
	case g.has("--set-upstream-to"):
		if g.Ref(repo.Heads + g.arg(0, current)).IsZero() {
			fail.Fatal("branch '%s' does not exist", g.arg(0, current))
		}
		if !g.track(g.arg(0, current), g.value("-u"), true) {
			fail.Fatal("the requested upstream branch '%s' does not exist", g.value("-u"))
		}
	case g.has("--unset-upstream"):
		g.Configure(func(f *repo.ConfigFile) {
			if section := "branch." + g.arg(0, current); !f.Unset(section+".remote") || !f.Unset(section+".merge") {
				fail.Fatal("Branch '%s' has no upstream information", g.arg(0, current))
			}
		})
	case len(g.operands()) == 0 || g.has("--list", "--all", "--remotes") || g.has(refFilters...):
		g.listBranches()
	default:
		g.expect(1, 2)
		name, start := g.arg(0, ""), g.arg(1, cmp.Or(current, "HEAD"))
		if g.requireNewBranch(name, g.has("--force")); name == current && g.Root != "" && !g.Head().IsZero() {
			fail.Fatal("cannot force update the branch '%s' checked out at '%s'", name, strings.TrimSuffix(g.Root, "/"))
		}
		g.createBranch(name, start, g.commit(start, "not a valid object name: '%s'"))
	}
}

func (g *git) requireNewBranch(name string, force bool) {
	if !repo.ValidRef(repo.Heads+name) || name == "HEAD" || name[0] == '-' {
		fail.Fatal("'%s' is not a valid branch name", name)
	}
	if !g.Ref(repo.Heads + name).IsZero() {
		if !force {
			fail.Fatal("a branch named '%s' already exists", name)
		}
		return
	}
	g.MakeRoom(repo.Heads + name)
}

func (g *git) createBranch(name, start string, id object.ID) {
	g.UpdateRef(repo.Heads+name, id, "branch: "+pick(g.Ref(repo.Heads+name).IsZero(), "Created from ", "Reset to ")+start)
	if g.enabled("--track", g.Config.Get("branch.autosetupmerge") != "false") {
		g.track(name, start, g.has("--track"))
	}
}

// track makes a branch follow a remote-tracking one or, with local, any branch.
func (g *git) track(branch, upstream string, local bool) bool {
	full, _ := g.Follow(g.FullRef(g.Interpret(upstream)))
	remote, name := ".", pick(local && strings.HasPrefix(full, repo.Heads), full, "")
	for _, candidate := range g.remoteNames() {
		for _, text := range g.Config.All("remote." + candidate + ".fetch") {
			spec := repo.ParseRefspec(text)
			if source, ok := (repo.Refspec{From: spec.To, To: spec.From}).Map(full); ok && full != "" {
				remote, name = candidate, source
			}
		}
	}
	if name != "" {
		g.setUpstream(branch, remote, name)
	}
	return name != ""
}

func (g *git) setUpstream(branch, remote, name string) {
	g.Set("branch."+branch+".remote", remote)
	g.Set("branch."+branch+".merge", name)
	g.say("branch '%s' set up to track '%s'.", branch, strings.TrimPrefix(remote+"/", "./")+repo.ShortRef(name))
}

func (g *git) deleteBranches() {
	if len(g.operands()) == 0 {
		fail.Fatal("branch name required")
	}
	remote, failed := g.has("--remotes"), false
	for _, name := range g.operands() {
		name = g.Interpret(name)
		full, kind := pick(remote, repo.Remotes, repo.Heads)+name, pick(remote, "remote-tracking branch", "branch")
		id, into := g.Ref(full), cmp.Or(g.Ref(g.Upstream(name)), g.Head())
		switch {
		case id.IsZero():
			g.warn("error: %s '%s' not found.", kind, name)
		case !remote && name == g.Branch() && g.Root != "":
			g.warn("error: Cannot delete branch '%s' checked out at '%s'", name, strings.TrimSuffix(g.Root, "/"))
		case !remote && !g.has("-D", "--force") && (into.IsZero() || !g.IsAncestor(id, into)):
			g.warn("error: The branch '%s' is not fully merged.\nIf you are sure you want to delete it, run 'git branch -D %[1]s'.", name)
		default:
			if g.DeleteRef(full); !remote {
				g.Configure(func(f *repo.ConfigFile) { f.RenameSection("branch."+name, "") })
			}
			g.say("Deleted %s %s (was %s).", kind, name, g.Short(id))
			continue
		}
		failed = true
	}
	if failed {
		fail.With(1, "")
	}
}

func (g *git) renameBranch(from, to string) {
	old, next, copies := repo.Heads+from, repo.Heads+to, g.has("--copy", "-C")
	id, current := g.Ref(old), from == g.Branch() && from != ""
	if id.IsZero() && !current {
		fail.Fatal("No branch named '%s'.", from)
	}
	if from == to {
		return
	}
	if g.requireNewBranch(to, g.has("-M", "-C", "--force")); to == g.Branch() {
		fail.Fatal("cannot force update the branch '%s' checked out at '%s'", to, strings.TrimSuffix(g.Root, "/"))
	}
	why := "Branch: " + pick(copies, "copied ", "renamed ") + old + " to " + next
	if !id.IsZero() {
		g.SetState(next, id.String()+"\n")
		g.SetState("logs/"+next, g.State("logs/"+old))
		g.Log(next, id, id, why)
	}
	if copies {
		return
	}
	if current {
		if !id.IsZero() {
			g.Log("HEAD", id, object.ID{}, why)
		}
		g.MoveHead(next, id, why)
	}
	g.DeleteRef(old)
	g.Configure(func(f *repo.ConfigFile) { f.RenameSection("branch."+from, "branch."+to) })
}

func (g *git) listBranches() {
	var refs []repo.Ref
	if g.Branch() == "" && !g.has("--remotes") {
		label := cmp.Or(g.detachment(), "no branch")
		if g.Has(rebaseDir) {
			label = "no branch, rebasing " + repo.ShortRef(strings.TrimSpace(g.State(rebaseDir+"head-name")))
		}
		refs = append(refs, repo.Ref{Name: "(" + label + ")", ID: g.Head()})
	}
	if !g.has("--remotes") || g.has("--all") {
		refs = append(refs, g.Refs(repo.Heads)...)
	}
	if g.has("--remotes", "--all") {
		refs = append(refs, g.Refs(repo.Remotes)...)
	}
	if refs = g.selectRefs(refs, g.Config.Get("branch.sort")); g.printFormatted(refs) {
		return
	}
	name := func(ref repo.Ref) string {
		return pick(g.has("--all") && strings.HasPrefix(ref.Name, repo.Remotes), "remotes/", "") + repo.ShortRef(ref.Name)
	}
	width, verbosity := 0, len(g.values("--verbose"))
	for _, ref := range refs {
		width = max(width, units.Width(name(ref))*min(verbosity, 1))
	}
	for _, ref := range refs {
		line := pick(ref.Name == repo.Heads+g.Branch() || ref.Name[0] == '(', "* ", "  ") + padding{width: width}.apply(name(ref))
		if ref.Target != "" {
			line += " -> " + repo.ShortRef(ref.Target)
		} else if verbosity > 0 {
			t := g.tracking(strings.TrimPrefix(ref.Name, repo.Heads))
			line += " " + g.Short(ref.ID) + " " + enclose("[", pick(verbosity > 1, t.name+enclose(": ", t.brief(), ""), t.brief()), "] ") + g.Commit(ref.ID).Subject()
		}
		g.out.PutLine(line)
	}
}

func (g *git) tag() {
	switch {
	case g.has("--delete"):
		failed := false
		for _, name := range g.operands() {
			if id := g.Ref(repo.Tags + name); id.IsZero() {
				g.warn("error: tag '%s' not found.", name)
				failed = true
			} else {
				g.DeleteRef(repo.Tags + name)
				g.say("Deleted tag '%s' (was %s)", name, g.Short(id))
			}
		}
		if failed {
			fail.With(1, "")
		}
	case len(g.operands()) == 0 || g.has("--list", "-n") || g.has(refFilters...):
		refs := g.selectRefs(g.Refs(repo.Tags), g.Config.Get("tag.sort"))
		for _, ref := range pick(g.printFormatted(refs), nil, refs) {
			line := ref.Name[len(repo.Tags):]
			if n := g.number("-n", 1); g.has("-n") && n > 0 {
				lines := strings.Split(strings.TrimSuffix(g.field(ref, "contents"), "\n"), "\n")
				line = fmt.Sprintf("%-15s %s", line, strings.Join(lines[:min(n, len(lines))], "\n    "))
			}
			g.out.PutLine(line)
		}
	default:
		g.expect(1, 2)
		g.createTag(g.arg(0, ""), g.arg(1, "HEAD"))
	}
}

func (g *git) createTag(name, target string) {
	id, ok := g.Resolve(target)
	old := g.Ref(repo.Tags + name)
	switch {
	case !ok:
		fail.Fatal("Failed to resolve '%s' as a valid ref.", target)
	case !repo.ValidRef(repo.Tags + name):
		fail.Fatal("'%s' is not a valid tag name.", name)
	case !old.IsZero() && !g.has("--force"):
		fail.Fatal("tag '%s' already exists", name)
	}
	kind := g.Kind(id)
	if message, given := g.givenMessage(); given || g.has("--annotate") {
		if !given {
			message = g.editMessage("")
		}
		id = g.Write(object.KindTag, object.Tag{Target: id, Kind: kind, Name: name, Tagger: g.Identity(repo.Committer), Message: tidy(message, true)}.Encode())
	}
	if g.UpdateRef(repo.Tags+name, id, ""); !old.IsZero() && old != id {
		g.say("Updated tag '%s' (was %s)", name, g.Short(old))
	}
}

func (g *git) describe() {
	named := make(map[object.ID]repo.Ref)
	unannotated := false
	for _, ref := range g.Refs(repo.Tags) {
		name := ref.Name[len(repo.Tags):]
		if g.has("--match") && !g.matchesAny(g.values("--match"), name) || g.matchesAny(g.values("--exclude"), name) {
			continue
		}
		target := g.Peel(ref.ID)
		if other, taken := named[target]; target == ref.ID && !g.has("--tags") {
			unannotated = true
		} else if !taken || target != ref.ID && (other.ID == target || g.Tag(other.ID).Tagger.When < g.Tag(ref.ID).Tagger.When) {
			named[target] = ref
		}
	}
	if len(named) == 0 && !unannotated && !g.has("--always") {
		fail.Fatal("No names found, cannot describe anything.")
	}
	dirty := ""
	if g.has("--dirty") && g.Uncommitted(g.TreeOf(g.Head()), repo.Scan{}) != nil {
		dirty = cmp.Or(g.value("--dirty"), "-dirty")
	}
	for _, name := range pick(len(g.args) == 0, []string{"HEAD"}, g.args) {
		g.out.PutLine(g.describeCommit(g.commit(name, notAnObject), named, unannotated) + dirty)
	}
}

func (g *git) describeCommit(id object.ID, named map[object.ID]repo.Ref, unannotated bool) string {
	const candidates = 10
	best, distance, seen, digits := "", 0, 0, g.number("--abbrev", -1)
	for c := range g.History(repo.Walk{Include: []object.ID{id}, FirstParent: g.has("--first-parent")}) {
		ref, tagged := named[c.ID]
		if !tagged && g.has("--exact-match") && c.ID == id {
			fail.Fatal("no tag exactly matches '%s'", id)
		}
		if tagged {
			depth := len(slices.Collect(g.History(repo.Walk{Include: []object.ID{id}, Exclude: []object.ID{c.ID}, FirstParent: g.has("--first-parent")})))
			if seen++; best == "" || depth < distance {
				best, distance = ref.Name[len(repo.Tags):], depth
			}
			if depth == 0 || seen == candidates {
				break
			}
		}
	}
	switch short := g.Abbreviate(id, max(digits, 0)); {
	case best != "":
		return best + pick(digits == 0 || distance == 0 && !g.has("--long"), "", "-"+itoa(distance)+"-g"+short)
	case g.has("--always"):
		return short
	case unannotated:
		fail.Fatal("No annotated tags can describe '%s'.\nHowever, there were unannotated tags: try --tags.", id)
	}
	fail.Fatal("No tags can describe '%s'.\nTry --always, or create some tags.", id)
	return ""
}
