package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/remote"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// pushed is an update, with the ref here that it comes from and why it was held back, if it was.
type pushed struct {
	remote.Update
	source, typed, rejection string
	force, forced            bool
}

func (g *git) push() {
	name := g.arg(0, cmp.Or(g.Config.Get("branch."+g.Branch()+".pushremote"), g.Config.Get("remote.pushdefault"), g.defaultRemote()))
	if len(g.args) == 0 && !slices.Contains(g.remoteNames(), name) {
		fail.Fatal("No configured push destination.\nEither specify the URL from the command-line or configure a remote repository using\n\n" +
			"    git remote add <name> <url>\n\nand then push using the remote name\n\n    git push <name>\n")
	}
	refspecs, setsUpstream := g.pushRefspecs(name)
	to, url := g.connect(name, true), g.url(name, true)
	plan := g.planPush(refspecs, to.Refs(), url)
	var updates []*remote.Update
	var wants, haves []object.ID
	for _, p := range plan {
		if p.rejection = g.vetPush(name, p); p.rejection == "" && p.Old != p.New {
			updates, wants = append(updates, &p.Update), append(wants, p.New)
		}
	}
	for _, ref := range to.Refs() {
		haves = append(haves, ref.ID)
	}
	if updates != nil && !g.has("--dry-run") {
		if !g.has("--no-verify") {
			g.skipHooks("pre-push")
		}
		to.Push(g.Repo, g.Reachable(slices.DeleteFunc(wants, object.ID.IsZero), haves), updates)
	}
	heading, failed := "To "+url+"\n", false
	for _, p := range plan {
		bad := p.rejection != "" || p.Refusal != ""
		if failed = failed || bad; bad || p.Old != p.New && !g.quiet {
			g.warn("%s %s", heading, g.describePush(p))
			heading = ""
		}
	}
	if heading != "" && updates == nil {
		g.tell("Everything up-to-date")
	}
	for _, p := range plan {
		if p.rejection == "" && p.Refusal == "" && !g.has("--dry-run") {
			g.notePush(name, p, setsUpstream)
		}
	}
	if failed {
		fail.Error("failed to push some refs to '%s'", url)
	}
}

func (g *git) pushRefspecs(name string) (refspecs []string, setsUpstream bool) {
	for _, arg := range g.args[min(len(g.args), 1):] {
		refspecs = append(refspecs, pick(g.has("--delete"), ":", "")+arg)
	}
	if g.has("--all") {
		refspecs = append(refspecs, "refs/heads/*:refs/heads/*")
	}
	if g.has("--tags") {
		refspecs = append(refspecs, "refs/tags/*:refs/tags/*")
	}
	if setsUpstream = g.has("-u"); refspecs == nil && g.has("--delete") {
		fail.Fatal("--delete doesn't make sense without any refs")
	} else if refspecs == nil {
		refspecs = g.Config.All("remote." + name + ".push")
	}
	if refspecs != nil {
		return refspecs, setsUpstream
	}
	branch, mode := g.Branch(), cmp.Or(g.Config.Get("push.default"), "simple")
	upstream := g.Config.Get("branch." + branch + ".merge")
	switch {
	case mode != "simple" && mode != "current" && mode != "upstream":
		fail.Refuse("push.default="+mode, "git push REMOTE BRANCH")
	case branch == "":
		fail.Fatal("You are not currently on a branch.\nTo push the history leading to the current (detached HEAD)\nstate now, use\n\n    git push %s HEAD:<name-of-remote-branch>\n", name)
	case upstream == "" && g.Config.Bool("push.autosetupremote", false):
		return []string{branch}, true
	case mode == "current" || name != g.defaultRemote():
		return []string{repo.Heads + branch}, setsUpstream
	case upstream == "":
		fail.Fatal("The current branch %s has no upstream branch.\nTo push the current branch and set the remote as upstream, use\n\n    git push --set-upstream %s %[1]s\n\n"+
			"To have this happen automatically for branches without a tracking\nupstream, see 'push.autoSetupRemote' in 'git help config'.\n", branch, name)
	case mode == "simple" && upstream != repo.Heads+branch:
		fail.Fatal("The upstream branch of your current branch does not match\nthe name of your current branch.  To push to the upstream branch\non the remote, use\n\n"+
			"    git push %s HEAD:%s\n\nTo push to the branch of the same name on the remote, use\n\n    git push %[1]s HEAD\n", name, repo.ShortRef(upstream))
	}
	return []string{repo.Heads + branch + ":" + upstream}, setsUpstream
}

func (g *git) planPush(refspecs []string, refs []repo.Ref, url string) (plan []*pushed) {
	theirs := make(map[string]object.ID)
	for _, ref := range refs {
		theirs[ref.Name] = ref.ID
	}
	add := func(source, typed, name string, id object.ID, force bool) {
		plan = append(plan, &pushed{Name: name, Old: theirs[name], New: id, source: source, typed: typed, force: force || g.has("--force")})
	}
	for _, text := range refspecs {
		spec := repo.ParseRefspec(text)
		if strings.Contains(spec.From, "*") {
			for _, ref := range g.Refs("refs/") {
				if name, ok := spec.Map(ref.Name); ok {
					add(ref.Name, ref.Name, cmp.Or(name, ref.Name), ref.ID, spec.Force)
				}
			}
			continue
		}
		id, ok := g.Resolve(spec.From)
		source, _ := g.Follow(g.FullRef(g.Interpret(spec.From)))
		name := cmp.Or(spec.To, source)
		switch existing, exists := findRef(refs, name); {
		case !ok && spec.From != "":
			fail.Error("src refspec %s does not match any\nerror: failed to push some refs to '%s'", spec.From, url)
		case exists && existing.Name != "HEAD":
			name = existing.Name
		case spec.From == "":
			fail.Error("unable to delete '%s': remote ref does not exist\nerror: failed to push some refs to '%s'", name, url)
		case !strings.HasPrefix(name, "refs/") && (strings.HasPrefix(source, repo.Heads) || strings.HasPrefix(source, repo.Tags)):
			name = pick(strings.HasPrefix(source, repo.Tags), repo.Tags, repo.Heads) + name
		}
		if !strings.HasPrefix(name, "refs/") || !repo.ValidRef(name) {
			fail.Error("The destination you provided is not a full refname (i.e.,\nstarting with \"refs/\").\nerror: failed to push some refs to '%s'", url)
		}
		add(source, spec.From, name, pick(ok, id, object.ID{}), spec.Force)
	}
	for _, tag := range pick(g.has("--follow-tags") || g.Config.Bool("push.followtags", false), g.Refs(repo.Tags), nil) {
		target, ok := g.PeelTo(tag.ID, object.KindCommit)
		if ok && target != tag.ID && theirs[tag.Name].IsZero() && !slices.ContainsFunc(plan, func(p *pushed) bool { return p.Name == tag.Name }) &&
			slices.ContainsFunc(plan, func(p *pushed) bool { return !p.New.IsZero() && g.IsAncestor(target, g.Peel(p.New)) }) {
			add(tag.Name, tag.Name, tag.Name, tag.ID, false)
		}
	}
	return plan
}

// vetPush says why an update must not be sent, or nothing.
func (g *git) vetPush(name string, p *pushed) string {
	if p.Old == p.New {
		return ""
	}
	for _, lease := range g.values("--force-with-lease") {
		ref, value, explicit := strings.Cut(lease, ":")
		if ref != "" && !slices.Contains(repo.RefCandidates(ref), p.Name) {
			continue
		}
		expected := g.Ref(g.Tracking(name, p.Name))
		if explicit {
			expected, _ = g.Resolve(value)
		}
		if expected != p.Old && !p.force {
			return "stale info"
		}
		p.force = true
	}
	reason := ""
	switch {
	case p.Old.IsZero() || p.New.IsZero():
	case strings.HasPrefix(p.Name, repo.Tags):
		reason = "already exists"
	case !g.HasObject(p.Old):
		reason = "fetch first"
	case !g.IsAncestor(g.Peel(p.Old), g.Peel(p.New)):
		reason = "non-fast-forward"
	}
	p.forced = reason != ""
	return pick(p.force, "", reason)
}

func (g *git) describePush(p *pushed) string {
	summary, note := "  "+g.Short(p.Old)+".."+g.Short(p.New), p.rejection+p.Refusal
	switch {
	case note != "":
		summary = pick(p.Refusal == "", "! [rejected]", "! [remote rejected]")
	case p.New.IsZero():
		summary = "- [deleted]"
	case p.Old.IsZero():
		summary = "* [new " + pick(strings.HasPrefix(p.Name, repo.Tags), "tag", pick(strings.HasPrefix(p.Name, repo.Heads), "branch", "reference")) + "]"
	case p.forced:
		summary, note = "+ "+g.Short(p.Old)+"..."+g.Short(p.New), "forced update"
	}
	return padding{width: 19}.apply(summary) + " " + enclose("", repo.ShortRef(p.typed), " -> ") + repo.ShortRef(p.Name) + enclose(" (", note, ")")
}

// notePush records here what the remote now has.
func (g *git) notePush(name string, p *pushed, setsUpstream bool) {
	if tracking := g.Tracking(name, p.Name); tracking != "" && p.New.IsZero() {
		g.DeleteRef(tracking)
	} else if tracking != "" {
		g.UpdateRef(tracking, p.New, "update by push")
	}
	if branch, ok := strings.CutPrefix(p.source, repo.Heads); ok && setsUpstream && strings.HasPrefix(p.Name, repo.Heads) {
		g.setUpstream(branch, name, p.Name)
	}
}
