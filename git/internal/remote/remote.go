// Package remote reaches other repositories: in the sandbox by path, and outside it over git's smart HTTP. Start with
// [Connect].
package remote

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// Network is how HTTP remotes are reached. Each transport enforces its own rules, and either may be nil.
type Network struct{ Fetch, Push http.RoundTripper }

// Unlimited is the depth of a whole history.
const Unlimited = 1<<31 - 1

// Update asks for a ref to be changed, or with a zero New deleted.
type Update struct {
	Name     string
	Old, New object.ID
	// Refusal is why the other side would not.
	Refusal string
}

// Remote is a connection.
type Remote interface {
	// Refs lists HEAD and the refs. An annotated tag is followed by what it names, as NAME^{}.
	Refs() []repo.Ref
	// Fetch stores what wants lead to. A depth that is not zero says how many commits deep.
	Fetch(into *repo.Repo, wants []object.ID, depth int)
	// Push sends objects, and asks for the updates.
	Push(from *repo.Repo, objects []object.ID, updates []*Update)
}

// Connect opens the repository at a URL, or at a path relative to dir.
func Connect(s *repo.Session, network *Network, url, dir string, push bool) Remote {
	if strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://") {
		return connectHTTP(s, network, url, push)
	}
	path := strings.TrimPrefix(url, "file://")
	if colon := strings.IndexByte(path, ':'); colon > 0 && !strings.Contains(path[:colon], "/") {
		fail.Refuse("the transport of '"+url+"'", "an https:// URL")
	}
	if !strings.HasPrefix(path, "/") {
		path = dir + "/" + path
	}
	for _, candidate := range []string{path, path + ".git"} {
		if resolved, err := s.Files.RealPath(candidate); err == nil {
			if r := s.Open(resolved); r != nil {
				return local{r}
			}
		}
	}
	fail.Fatal("'%s' does not appear to be a git repository\nfatal: Could not read from remote repository.\n\n"+
		"Please make sure you have the correct access rights\nand the repository exists.", url)
	return nil
}

type local struct{ *repo.Repo }

func (l local) Refs() []repo.Ref {
	target, head := l.Follow("HEAD")
	refs := []repo.Ref{{Name: "HEAD", ID: head, Target: strings.TrimPrefix(target, "HEAD")}}
	for _, ref := range l.Repo.Refs("refs/") {
		if refs = append(refs, repo.Ref{Name: ref.Name, ID: ref.ID}); strings.HasPrefix(ref.Name, repo.Tags) && l.Peel(ref.ID) != ref.ID {
			refs = append(refs, repo.Ref{Name: ref.Name + "^{}", ID: l.Peel(ref.ID)})
		}
	}
	return refs
}

func copyObjects(from, to *repo.Repo, ids []object.ID) {
	if ids = slices.DeleteFunc(ids, to.HasObject); len(ids) > 0 {
		to.AddPack(func(out io.Writer) { from.WritePack(out, ids) })
	}
}

func (l local) Fetch(into *repo.Repo, wants []object.ID, depth int) {
	haves, ends := into.Tips("refs/"), maps.Clone(into.Shallow())
	if depth > 0 {
		haves = nil
		l.cut(wants, depth, ends)
	}
	ids := l.Reachable(wants, haves)
	for _, id := range ids {
		if l.Shallow()[id] {
			ends[id] = true
		}
	}
	copyObjects(l.Repo, into, ids)
	into.SetShallow(ends)
}

// cut makes this side's history seem to end at a depth, and takes the commits above that out of ends.
func (l local) cut(wants []object.ID, depth int, ends map[object.ID]bool) {
	seen := make(map[object.ID]bool)
	for level := wants; len(level) > 0; depth-- {
		var next []object.ID
		for _, id := range level {
			if id, ok := l.PeelTo(id, object.KindCommit); ok && !seen[id] {
				c := l.Commit(id)
				if seen[id] = true; depth == 1 {
					l.Shallow()[id], c.Parents = true, nil
				}
				delete(ends, id)
				next = append(next, c.Parents...)
			}
		}
		level = next
	}
}

func (l local) Push(from *repo.Repo, objects []object.ID, updates []*Update) {
	if slices.ContainsFunc(objects, func(id object.ID) bool { return from.Shallow()[id] && !l.HasObject(id) }) {
		for _, u := range updates {
			u.Refusal = "shallow update not allowed"
		}
		return
	}
	copyObjects(from, l.Repo, objects)
	current, _ := l.Follow("HEAD")
	for _, u := range updates {
		switch {
		case u.Name == current && u.New.IsZero():
			u.Refusal = "deletion of the current branch prohibited"
		case u.Name == current && l.Root != "":
			u.Refusal = "branch is currently checked out"
		case u.New.IsZero():
			l.DeleteRef(u.Name)
		case !u.Old.IsZero() && l.Config.Bool("receive.denynonfastforwards", false) && !l.IsAncestor(l.Peel(u.Old), l.Peel(u.New)):
			u.Refusal = "non-fast-forward"
		default:
			l.UpdateRef(u.Name, u.New, "push")
		}
	}
}
