package cli

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

func (g *git) remoteNames() (names []string) {
	for _, s := range g.Config {
		if section, ok := strings.CutSuffix(s.Key, ".url"); ok && strings.HasPrefix(section, "remote.") {
			names = append(names, section[len("remote."):])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (g *git) requireRemote(name string) {
	if !slices.Contains(g.remoteNames(), name) {
		fail.With(2, "error: No such remote%s '%s'", pick(strings.HasSuffix(g.name, "url"), "", ":"), name)
	}
}

func (g *git) requireNewRemote(name string) {
	if slices.Contains(g.remoteNames(), name) {
		fail.With(3, "error: remote %s already exists.", name)
	}
	if !repo.ValidRef(repo.Remotes + name + "/HEAD") {
		fail.Fatal("'%s' is not a valid remote name", name)
	}
}

func (g *git) remoteList() {
	g.expect(0, 0)
	for _, name := range g.remoteNames() {
		g.out.PutLine(name + pick(g.has("--verbose"), "\t"+g.url(name, false)+" (fetch)\n"+name+"\t"+g.url(name, true)+" (push)", ""))
	}
}

func (g *git) remoteAdd() {
	g.expect(2, 2)
	name := g.arg(0, "")
	g.requireNewRemote(name)
	g.Set("remote."+name+".url", g.arg(1, ""))
	if g.Set("remote."+name+".fetch", "+refs/heads/*:"+repo.Remotes+name+"/*"); g.has("--fetch") {
		g.say("Updating %s", name)
		g.invoke("fetch", name)
	}
}

func (g *git) remoteURL() {
	sets := g.name == "remote set-url"
	g.expect(pick(sets, 2, 1), pick(sets, 2, 1))
	if g.requireRemote(g.arg(0, "")); sets {
		g.Set("remote."+g.arg(0, "")+pick(g.has("--push"), ".pushurl", ".url"), g.arg(1, ""))
	} else {
		g.out.PutLine(g.url(g.arg(0, ""), g.has("--push")))
	}
}

// remoteMove renames a remote or, with no new name, removes it.
func (g *git) remoteMove() {
	g.expect(pick(g.name == "remote rename", 2, 1), pick(g.name == "remote rename", 2, 1))
	from, to := g.arg(0, ""), g.arg(1, "")
	if g.requireRemote(from); to != "" {
		g.requireNewRemote(to)
	}
	moved := strings.NewReplacer(repo.Remotes+from+"/", repo.Remotes+to+"/").Replace
	for _, ref := range g.Refs(repo.Remotes + from + "/") {
		if to != "" && ref.Target != "" {
			g.SetSymbolic(moved(ref.Name), moved(ref.Target))
		} else if to != "" {
			g.UpdateRef(moved(ref.Name), ref.ID, "remote: renamed "+ref.Name+" to "+moved(ref.Name))
		}
		g.DeleteRef(ref.Name)
	}
	g.Configure(func(f *repo.ConfigFile) {
		f.Unset("remote." + from + ".fetch")
		f.RenameSection("remote."+from, enclose("remote.", to, ""))
		for _, s := range g.Config {
			section, follows := strings.CutSuffix(s.Key, ".remote")
			switch follows = follows && s.Value == from; {
			case follows && to == "":
				f.Unset(s.Key)
				f.Unset(section + ".merge")
			case follows:
				f.Set(s.Key, to, false)
			case s.Key == "remote."+from+".fetch" && to != "":
				f.Set("remote."+to+".fetch", moved(s.Value), true)
			}
		}
	})
}

func (g *git) remotePrune() {
	g.expect(1, 1)
	name := g.arg(0, "")
	g.requireRemote(name)
	for i, stale := range g.prune(name, g.connect(name, false).Refs()) {
		g.say("%s * [pruned] %s", pick(i == 0, "Pruning "+name+"\nURL: "+g.url(name, false)+"\n", ""), stale)
	}
}

func (g *git) remoteSetHead() {
	g.expect(pick(len(g.given) == 0, 2, 1), pick(len(g.given) == 0, 2, 1))
	name, branch := g.arg(0, ""), g.arg(1, "")
	prefix := repo.Remotes + name + "/"
	if g.requireRemote(name); g.has("--delete") {
		g.DeleteRef(prefix + "HEAD")
		return
	}
	if g.has("--auto") {
		head, _ := findRef(g.connect(name, false).Refs(), "HEAD")
		if branch = strings.TrimPrefix(head.Target, repo.Heads); branch == "" {
			fail.Error("Cannot determine remote HEAD")
		}
	}
	if g.Ref(prefix + branch).IsZero() {
		fail.Error("Not a valid ref: %s", prefix+branch)
	}
	if g.SetSymbolic(prefix+"HEAD", prefix+branch); g.has("--auto") {
		g.say("%s/HEAD set to %s", name, branch)
	}
}

func (g *git) lsRemote() {
	name, found := g.arg(0, g.defaultRemote()), false
	if g.has("--get-url") {
		g.out.PutLine(g.url(name, false))
		return
	}
	var patterns []string
	for _, pattern := range g.args[min(len(g.args), 1):] {
		patterns = append(patterns, "*/"+pattern)
	}
	refs := g.connect(name, false).Refs()
	if len(g.args) == 0 {
		g.tell("From %s", g.url(name, false))
	}
	for _, ref := range refs {
		kind := !g.has("--heads", "--tags") || g.has("--heads") && strings.HasPrefix(ref.Name, repo.Heads) || g.has("--tags") && strings.HasPrefix(ref.Name, repo.Tags)
		if kind && !ref.ID.IsZero() && (!g.has("--refs") || ref.Name != "HEAD" && repo.ValidRef(ref.Name)) && (patterns == nil || g.matchesAny(patterns, "/"+ref.Name)) {
			g.out.PutLine(pick(g.has("--symref"), enclose("ref: ", ref.Target, "\tHEAD\n"), "") + ref.ID.String() + "\t" + ref.Name)
			found = true
		}
	}
	if !found && g.has("--exit-code") {
		fail.With(2, "")
	}
}
