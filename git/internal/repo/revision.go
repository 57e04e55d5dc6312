package repo

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

// Resolve returns the object that a revision names, as gitrevisions(7) spells it.
func (r *Repo) Resolve(name string) (object.ID, bool) {
	if pattern, ok := strings.CutPrefix(name, ":/"); ok {
		return r.searchMessages(r.Tips("refs/"), pattern)
	}
	revision, path, ok := CutPath(name)
	if !ok {
		return r.resolveSuffixes(name)
	}
	if strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") {
		path = r.Inside(path)
	}
	var file object.File
	if revision != "" {
		if tree, ok := r.ResolveAs(revision, object.KindTree); ok {
			file = r.Lookup(tree, path)
		}
	} else if len(path) > 2 && path[1] == ':' && path[0] >= '0' && path[0] <= '3' {
		file = r.Index().File(path[2:], path[0]-'0')
	} else {
		file = r.Index().File(path, 0)
	}
	return file.ID, file.Exists()
}

// CutPath splits REVISION:PATH at a colon that is not in braces.
func CutPath(name string) (revision, path string, ok bool) {
	depth := 0
	for i := range len(name) {
		switch c := name[i]; {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ':' && depth == 0:
			return name[:i], name[i+1:], true
		}
	}
	return name, "", false
}

// ResolveAs is Resolve for an object of a kind, to which it follows tags and commits.
func (r *Repo) ResolveAs(name string, kind object.Kind) (object.ID, bool) {
	if id, ok := r.Resolve(name); ok {
		return r.PeelTo(id, kind)
	}
	return object.ID{}, false
}

// PeelTo follows tags and commits to an object of a kind.
func (r *Repo) PeelTo(id object.ID, want object.Kind) (object.ID, bool) {
	for id == EmptyTree || r.commits[id] != nil || r.HasObject(id) {
		switch kind := r.Kind(id); kind {
		case want:
			return id, true
		case object.KindTag:
			id = r.Tag(id).Target
		case object.KindCommit:
			id = r.Commit(id).Tree
		default:
			return object.ID{}, false
		}
	}
	return object.ID{}, false
}

// Tips returns the commits that the refs under a prefix name.
func (r *Repo) Tips(prefix string) (tips []object.ID) {
	for _, ref := range r.Refs(prefix) {
		if id, ok := r.PeelTo(ref.ID, object.KindCommit); ok {
			tips = append(tips, id)
		}
	}
	return tips
}

func (r *Repo) resolveSuffixes(name string) (id object.ID, ok bool) {
	end := strings.IndexAny(name+"^", "^~")
	id, ok = r.resolveBase(name[:end])
	for rest := name[end:]; ok && rest != ""; {
		if inner, braced := strings.CutPrefix(rest, "^{"); braced {
			if inner, rest, ok = strings.Cut(inner, "}"); ok {
				id, ok = r.resolveBraces(id, inner)
			}
			continue
		}
		operator, after, n := rest[0], strings.TrimLeft(rest[1:], "0123456789"), 1
		if digits := rest[1 : len(rest)-len(after)]; digits != "" {
			n, _ = strconv.Atoi(digits)
		}
		if id, ok = r.PeelTo(id, object.KindCommit); !ok || operator != '^' && operator != '~' {
			return id, false
		}
		steps, which := n, 0
		if operator == '^' {
			steps, which = min(n, 1), n-1
		}
		for range steps {
			parents := r.Commit(id).Parents
			if which >= len(parents) {
				return id, false
			}
			id = parents[which]
		}
		rest = after
	}
	return id, ok
}

func (r *Repo) resolveBraces(id object.ID, inner string) (object.ID, bool) {
	switch {
	case inner == "object" || !r.HasObject(id):
		return id, r.HasObject(id)
	case inner == "":
		return r.Peel(id), true
	case inner[0] == '/':
		return r.searchMessages([]object.ID{r.Peel(id)}, inner[1:])
	}
	return r.PeelTo(id, object.ParseKind(inner))
}

func (r *Repo) searchMessages(tips []object.ID, pattern string) (object.ID, bool) {
	if re, err := regex.Compile(r.Kept, pattern, regex.Options{Dialect: regex.Extended}); err == nil {
		for c := range r.History(Walk{Include: tips}) {
			if re.Match(r.Kept, stream.Bytes(c.Message)) {
				return c.ID, true
			}
		}
	}
	return object.ID{}, false
}

func (r *Repo) resolveBase(name string) (object.ID, bool) {
	if id, ok := object.ParseID(name); ok {
		return id, true
	}
	name = r.Interpret(name)
	if base, selector, ok := strings.Cut(name, "@{"); ok && strings.HasSuffix(selector, "}") {
		return r.resolveLogged(base, strings.TrimSuffix(selector, "}"))
	}
	if full := r.FullRef(name); full != "" {
		return r.Ref(full), true
	}
	if described := strings.LastIndex(name, "-g"); described > 0 {
		name = name[described+2:]
	}
	return r.expand(name)
}

// Interpret replaces @, @{-N} and BRANCH@{upstream} by the names that they stand for.
func (r *Repo) Interpret(name string) string {
	base, selector, ok := strings.Cut(name, "@{")
	selector = strings.ToLower(strings.TrimSuffix(selector, "}"))
	switch n, _ := strconv.Atoi(selector); {
	case name == "@":
		return "HEAD"
	case ok && base == "" && n < 0:
		for _, e := range r.Reflog("HEAD") {
			if move, ok := strings.CutPrefix(e.Why, "checkout: moving from "); ok {
				if n++; n == 0 {
					from, _, _ := strings.Cut(move, " to ")
					return from
				}
			}
		}
	case selector == "u" || selector == "upstream" || selector == "push":
		if base == "" || base == "HEAD" {
			if base = r.Branch(); base == "" {
				fail.Fatal("HEAD does not point to a branch")
			}
		}
		if r.Upstream(base) == "" {
			fail.Fatal("no upstream configured for branch '%s'", base)
		}
		return ShortRef(r.Upstream(base))
	}
	return name
}

func (r *Repo) resolveLogged(base, selector string) (object.ID, bool) {
	full := r.FullRef(cmp.Or(base, r.Branch(), "HEAD"))
	n, err := strconv.Atoi(selector)
	if full == "" || n < 0 {
		return object.ID{}, false
	}
	entries := r.Reflog(full)
	if err != nil {
		fail.Refuse("the revision "+base+"@{"+selector+"}", "a number, from git reflog --date=iso")
	}
	if n >= len(entries) {
		fail.Fatal("log for '%s' only has %d entries", cmp.Or(base, ShortRef(full)), len(entries))
	}
	return entries[n].New, true
}
