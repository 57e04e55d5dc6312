package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/remote"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// url is where a remote, which may itself be a URL, is fetched from or pushed to.
func (g *git) url(name string, push bool) string {
	url := cmp.Or(pick(push, g.Config.Get("remote."+name+".pushurl"), ""), g.Config.Get("remote."+name+".url"), name)
	for _, s := range g.Config {
		if base, ok := strings.CutSuffix(s.Key, ".insteadof"); ok && strings.HasPrefix(base, "url.") && strings.HasPrefix(url, s.Value) {
			return base[len("url."):] + url[len(s.Value):]
		}
	}
	return url
}

func (g *git) connect(name string, push bool) remote.Remote {
	return remote.Connect(g.Session, g.network, g.url(name, push), cmp.Or(g.Root, g.Files.Dir), push)
}

func (g *git) defaultRemote() string {
	return cmp.Or(g.Config.Get("branch."+g.Branch()+".remote"), "origin")
}

// findRef returns the ref of a listing that a short name stands for.
func findRef(refs []repo.Ref, name string) (repo.Ref, bool) {
	for _, full := range repo.RefCandidates(name) {
		if at := slices.IndexFunc(refs, func(ref repo.Ref) bool { return ref.Name == full && !ref.ID.IsZero() }); at >= 0 {
			return refs[at], true
		}
	}
	return repo.Ref{}, false
}

// fetched is a remote's ref, and where it goes here, if anywhere.
type fetched struct {
	repo.Ref
	local string
	// merged marks what a pull goes on to merge, and unlisted what FETCH_HEAD leaves out.
	force, merged, unlisted bool
}

func (g *git) fetch() {
	if !g.has("--all") {
		if len(g.args) > 0 || g.remoteNames() != nil {
			g.fetchFrom(g.arg(0, g.defaultRemote()), g.args[min(len(g.args), 1):])
		}
		return
	}
	for _, name := range g.remoteNames() {
		if len(g.remoteNames()) > 1 {
			g.say("Fetching %s", name)
		}
		g.fetchFrom(name, nil)
	}
}

func (g *git) planFetch(name string, refs []repo.Ref, refspecs []string) (plan []fetched) {
	given, configured := len(refspecs) > 0, g.Config.All("remote."+name+".fetch")
	upstream := pick(name == g.defaultRemote() && !given, g.Config.Get("branch."+g.Branch()+".merge"), "")
	if !given {
		refspecs = pick(configured == nil, []string{cmp.Or(upstream, "HEAD")}, configured)
	}
	for i, text := range slices.Concat(refspecs, pick(g.has("--tags"), []string{"refs/tags/*:refs/tags/*"}, nil)) {
		spec := repo.ParseRefspec(text)
		if !strings.Contains(spec.From, "*") {
			ref, ok := findRef(refs, spec.From)
			if !ok {
				fail.Fatal("couldn't find remote ref %s", spec.From)
			}
			spec.From, spec.To = ref.Name, pick(strings.HasPrefix(spec.To, "refs/"), spec.To, enclose(repo.Heads, spec.To, ""))
		}
		for _, ref := range refs {
			g.M.Step(16)
			if local, ok := spec.Map(ref.Name); ok && !strings.HasSuffix(ref.Name, "^{}") {
				merged := (given || configured == nil) && i < len(refspecs) || ref.Name == upstream
				plan = append(plan, fetched{Ref: ref, local: local, force: spec.Force || g.has("--force"), merged: merged})
				if tracking := g.Tracking(name, ref.Name); given && tracking != "" && tracking != local {
					plan = append(plan, fetched{Ref: ref, local: tracking, force: true, unlisted: true})
				}
			}
		}
	}
	slices.SortStableFunc(plan, func(a, b fetched) int { return pick(a.merged, 0, 1) - pick(b.merged, 0, 1) })
	return plan
}

// download fetches what a plan lacks, and checks that all of it arrived.
func (g *git) download(from remote.Remote, plan []fetched, depth int) {
	var wants []object.ID
	seen := make(map[object.ID]bool)
	for _, f := range plan {
		if !seen[f.ID] && (depth > 0 || !g.HasObject(f.ID)) {
			wants, seen[f.ID] = append(wants, f.ID), true
		}
	}
	if wants == nil {
		return
	}
	haves := g.Tips("refs/")
	from.Fetch(g.Repo, wants, depth)
	for _, id := range g.Reachable(wants, haves) {
		if !g.HasObject(id) {
			fail.Fatal("the remote did not send all necessary objects")
		}
	}
}

func (g *git) fetchFrom(name string, refspecs []string) []fetched {
	from := g.connect(name, false)
	return g.fetchRefs(from, name, g.planFetch(name, from.Refs(), refspecs), pick(g.has("--unshallow"), remote.Unlimited, max(g.number("--depth", 0), 0)))
}

func (g *git) fetchRefs(from remote.Remote, name string, plan []fetched, depth int) []fetched {
	for _, f := range plan {
		if f.local == repo.Heads+g.Branch() && g.Root != "" && !g.Head().IsZero() {
			fail.Fatal("refusing to fetch into branch '%s' checked out at '%s'", f.local, path.Clean(g.Root))
		}
	}
	g.download(from, plan, depth)
	refs, count := from.Refs(), len(plan)
	if !g.has("--no-tags", "--tags") && g.Config.Get("remote."+name+".tagopt") != "--no-tags" && slices.ContainsFunc(plan, func(f fetched) bool { return f.local != "" && !f.unlisted }) {
		for i, ref := range refs {
			target := pick(i+1 < len(refs) && refs[min(i+1, len(refs)-1)].Name == ref.Name+"^{}", refs[min(i+1, len(refs)-1)], ref).ID
			if strings.HasPrefix(ref.Name, repo.Tags) && repo.ValidRef(ref.Name) && g.Ref(ref.Name).IsZero() && g.HasObject(target) {
				plan = append(plan, fetched{Ref: ref, local: ref.Name})
			}
		}
		g.download(from, plan[count:], 0)
	}
	var lines [][4]string
	if g.has("--prune") || g.Config.Bool("fetch.prune", false) {
		for _, stale := range g.prune(name, refs) {
			lines = append(lines, [4]string{"- [deleted]", "(none)", stale})
		}
	}
	var listing strings.Builder
	url, rejected := strings.TrimSuffix(strings.TrimRight(g.url(name, false), "/"), ".git"), false
	for _, f := range plan {
		kind := pick(strings.HasPrefix(f.Name, repo.Tags), "tag", "branch")
		if !f.unlisted {
			fmt.Fprintf(&listing, "%s\t%s\t%s%s\n", f.ID, pick(f.merged, "", "not-for-merge"), pick(f.Name == "HEAD", "", kind+" '"+repo.ShortRef(f.Name)+"' of "), url)
		}
		if summary, note := g.storeFetched(f, kind); summary != "" {
			lines, rejected = append(lines, [4]string{summary, repo.ShortRef(f.Name), cmp.Or(repo.ShortRef(f.local), "FETCH_HEAD"), note}), rejected || summary[0] == '!'
		}
	}
	if g.name == "clone" {
		return plan
	}
	g.SetState("FETCH_HEAD", listing.String())
	width := 10
	for _, l := range lines {
		width = max(width, pick(l[2] == "FETCH_HEAD", 0, len(l[1])))
	}
	for i, l := range lines {
		g.tell("%s %-19s %-*s -> %s%s", pick(i == 0, "From "+url+"\n", ""), l[0], width, l[1], l[2], enclose("  (", l[3], ")"))
	}
	if rejected {
		fail.With(1, "")
	}
	return plan
}

func (g *git) storeFetched(f fetched, kind string) (summary, note string) {
	why := "storing head"
	switch old := g.Ref(f.local); {
	case f.local == "":
		return "* " + kind, ""
	case old == f.ID:
		return "", ""
	case old.IsZero():
		summary = "* [new " + kind + "]"
	case strings.HasPrefix(f.local, repo.Tags) && !f.force:
		return "! [rejected]", "would clobber existing tag"
	case strings.HasPrefix(f.local, repo.Tags):
		summary = "t [tag update]"
	case g.IsAncestor(g.Peel(old), g.Peel(f.ID)):
		summary, why = "  "+g.Short(old)+".."+g.Short(f.ID), "fast-forward"
	case f.force:
		summary, note, why = "+ "+g.Short(old)+"..."+g.Short(f.ID), "forced update", "forced-update"
	default:
		return "! [rejected]", "non-fast-forward"
	}
	g.UpdateRef(f.local, f.ID, g.name+": "+why)
	return summary, note
}

// prune deletes the remote-tracking branches that a remote no longer has.
func (g *git) prune(name string, refs []repo.Ref) (stale []string) {
	alive := make(map[string]bool)
	for _, ref := range refs {
		alive[g.Tracking(name, ref.Name)] = true
	}
	for _, ref := range g.Refs(repo.Remotes + name + "/") {
		if !alive[ref.Name] && ref.Target == "" {
			g.DeleteRef(ref.Name)
			stale = append(stale, repo.ShortRef(ref.Name))
		}
	}
	return stale
}

func (g *git) clone() {
	g.expect(1, 2)
	url := g.arg(0, "")
	target := g.arg(1, strings.TrimSuffix(path.Base(strings.TrimSuffix(strings.TrimRight(url, "/"), "/.git")), ".git")+pick(g.has("--bare"), ".git", ""))
	existed, depth := g.Exists(target), max(g.number("--depth", 0), 0)
	if info, _ := g.Files.Stat(target); existed && (!info.IsDir() || len(g.List(target)) > 0) {
		fail.Fatal("destination path '%s' already exists and is not an empty directory.", target)
	}
	isPath := !strings.Contains(url, ":")
	remote.RequirePlain(url)
	if isPath {
		if !g.Exists(url) && !g.Exists(url+".git") {
			fail.Fatal("repository '%s' does not exist", url)
		}
		url = g.Files.Abs(pick(g.Exists(url), url, url+".git"))
	}
	if g.tell("Cloning into %s'%s'...", pick(g.has("--bare"), "bare repository ", ""), target); isPath && depth > 0 {
		g.warn("warning: --depth is ignored in local clones; use file:// instead.")
		depth = 0
	}
	g.Repo = &repo.Repo{Session: g.Session, Config: g.ReadConfig()}
	from := g.connect(url, false)
	dir := g.directory(target)
	if failure := fail.Catch(func() { g.populate(from, dir, url, depth) }); failure != nil {
		if g.RemoveAll(dir); existed {
			g.directory(dir)
		}
		panic(failure)
	}
	if isPath {
		g.tell("done.")
	}
}

func (g *git) populate(from remote.Remote, dir, url string, depth int) {
	name, refs := cmp.Or(g.value("--origin"), "origin"), from.Refs()
	head := repo.Ref{Name: repo.Heads + cmp.Or(g.Config.Get("init.defaultbranch"), "master")}
	if len(refs) > 0 && refs[0].Name == "HEAD" {
		head = repo.Ref{Name: cmp.Or(refs[0].Target, "HEAD"), ID: refs[0].ID}
	}
	remoteHead := head
	if wanted := g.value("--branch"); wanted != "" {
		var ok bool
		if head, ok = findRef(refs, "heads/"+wanted); !ok {
			if head, ok = findRef(refs, "tags/"+wanted); !ok {
				fail.Fatal("Remote branch %s not found in upstream %s", wanted, name)
			}
		}
	}
	branch, onBranch := strings.CutPrefix(head.Name, repo.Heads)
	g.Repo = g.Init(dir, pick(onBranch, branch, "master"), g.has("--bare"))
	single := g.enabled("--single-branch", g.has("--depth")) && !head.ID.IsZero()
	which := pick(single, branch, "*")
	refspec := pick(single && !onBranch, "+"+head.Name+":"+head.Name, "+"+repo.Heads+which+":"+pick(g.has("--bare"), repo.Heads, repo.Remotes+name+"/")+which)
	if g.Set("remote."+name+".url", url); !g.has("--bare") {
		g.Set("remote."+name+".fetch", refspec)
	}
	plan := g.planFetch(name, refs, append([]string{refspec}, pick(single || g.has("--no-tags"), nil, []string{"refs/tags/*:refs/tags/*"})...))
	if !head.ID.IsZero() {
		plan = append(plan, fetched{Ref: head})
	}
	g.fetchRefs(from, name, plan, depth)
	if tracking := g.Tracking(name, remoteHead.Name); !g.Ref(tracking).IsZero() {
		g.SetSymbolic(repo.Remotes+name+"/HEAD", tracking)
	}
	if onBranch && !g.has("--bare") && (plan == nil || !head.ID.IsZero()) {
		g.Set("branch."+branch+".remote", name)
		g.Set("branch."+branch+".merge", head.Name)
	}
	switch {
	case plan == nil:
		g.warn("warning: You appear to have cloned an empty repository.")
	case head.ID.IsZero():
		g.warn("warning: remote HEAD refers to nonexistent ref, unable to checkout")
	case onBranch:
		g.UpdateRef("HEAD", head.ID, "clone: from "+url)
	default:
		g.MoveHead("", g.Peel(head.ID), "clone: from "+url)
	}
	if !head.ID.IsZero() && !g.has("--bare", "--no-checkout") {
		g.resetFiles("--hard", g.TreeOf(g.Head()), nil, "HEAD")
	}
}

func (g *git) pull() {
	g.expect(0, 2)
	g.requireMergeable("Pulling")
	branch, name := g.Branch(), g.arg(0, g.defaultRemote())
	mode := cmp.Or(g.Config.Get("branch."+branch+".rebase"), g.Config.Get("pull.rebase"))
	if last := g.last("--rebase", "--no-rebase"); last != "" {
		mode = pick(last == "--rebase", cmp.Or(g.value("--rebase"), "true"), "false")
	}
	if mode != "" && mode != "true" && mode != "false" || mode != "true" && g.has("--autostash") {
		fail.Refuse("pull with "+pick(g.has("--autostash"), "--autostash and no --rebase", "rebase="+mode), "")
	}
	if mode == "true" && !g.autostashes() && !g.Head().IsZero() {
		g.requireClean("pull with rebase", 128)
	}
	var plan []fetched
	if len(g.args) > 0 || g.remoteNames() != nil || name == "." {
		plan = g.fetchFrom(name, g.args[min(len(g.args), 1):])
	}
	if len(plan) == 0 || !plan[0].merged {
		if merge := g.Config.Get("branch." + branch + ".merge"); merge != "" && name == g.defaultRemote() {
			fail.With(1, "Your configuration specifies to merge with the ref '%s'\nfrom the remote, but no such ref was fetched.", merge)
		}
		fail.With(1, "%s", strings.TrimSuffix(noTracking(branch, pick(mode == "true", "rebase against", "merge with"), "pull", "<remote> <branch>"), "\n"))
	}
	theirs, head := g.Peel(plan[0].ID), g.Head()
	behind := head.IsZero() || g.IsAncestor(head, theirs)
	onlyForward := g.has("--ff-only") || g.Config.Get("pull.ff") == "only" && !g.has("--rebase", "--no-rebase")
	switch {
	case mode == "true" && !onlyForward && (!behind || g.autostashes() && !head.IsZero() && g.Uncommitted(g.TreeOf(head), repo.Scan{}) != nil):
		g.startRebase(branch, head, g.forkPoint(g.Tracking(name, plan[0].Name), head, theirs), theirs, theirs.String())
	case mode == "" && !behind && !g.IsAncestor(theirs, head) && !g.has("--ff", "--no-ff", "--ff-only") && g.Config.Get("pull.ff") == "":
		fail.With(128, "hint: You have divergent branches and need to specify how to reconcile them.\n"+
			"hint: Pass --rebase, --no-rebase, or --ff-only, or set pull.rebase.\nfatal: Need to specify how to reconcile divergent branches.")
	default:
		g.mergeCommit(theirs, theirs.String(), g.describeMerged("FETCH_HEAD"), "pull")
	}
}
