package repo

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

// The places of branches, tags and remote-tracking branches.
const (
	Heads   = "refs/heads/"
	Tags    = "refs/tags/"
	Remotes = "refs/remotes/"
)

// Ref is a name for an object.
type Ref struct {
	Name string
	ID   object.ID
	// Target is the ref that a symbolic one leads to.
	Target string
}

// ValidRef reports whether a full name may be that of a ref.
func ValidRef(name string) bool {
	if !strings.HasPrefix(name, "refs/") {
		return strings.HasSuffix(name, "HEAD") && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return !strings.Contains(name, "..") && !strings.Contains(name, "@{") && !strings.HasSuffix(name, ".") &&
		!strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", c) })
}

// ShortRef is a ref's name as people write it.
func ShortRef(name string) string {
	for _, place := range []string{Heads, Tags, Remotes, "refs/"} {
		if short, ok := strings.CutPrefix(name, place); ok {
			return short
		}
	}
	return name
}

func (r *Repo) packed() map[string]object.ID {
	if r.packedRefs == nil {
		r.packedRefs = make(map[string]object.ID)
		for line := range strings.Lines(r.State("packed-refs")) {
			r.M.Step(32)
			digits, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			if id, ok := object.ParseID(digits); ok && ValidRef(name) {
				r.Kept.Reserve(80)
				r.packedRefs[name] = id
			}
		}
	}
	return r.packedRefs
}

// Follow returns the ref that a name leads to through symbolic ones, and its value, which is zero if it has none.
func (r *Repo) Follow(name string) (string, object.ID) {
	for depth := 0; depth < 5 && ValidRef(name); depth++ {
		content, ok := r.Slurp(r.Path(name))
		if !ok {
			return name, r.packed()[name]
		}
		target, symbolic := strings.CutPrefix(content, "ref:")
		if !symbolic {
			id, ok := object.ParseID(content[:min(len(content), 40)])
			if !ok && name != "FETCH_HEAD" {
				fail.Fatal("bad ref %s", name)
			}
			return name, id
		}
		name = strings.TrimSpace(target)
	}
	return name, object.ID{}
}

// Ref returns the value of a full name, or zero.
func (r *Repo) Ref(name string) object.ID {
	_, id := r.Follow(name)
	return id
}

// Head returns the current commit, or zero before the first.
func (r *Repo) Head() object.ID { return r.Ref("HEAD") }

// Branch returns the short name of the current branch, or nothing if HEAD is detached.
func (r *Repo) Branch() string {
	if name, _ := r.Follow("HEAD"); name != "HEAD" {
		return strings.TrimPrefix(name, Heads)
	}
	return ""
}

// FullRef returns the ref that a short name stands for, or nothing.
func (r *Repo) FullRef(name string) string {
	for _, full := range RefCandidates(name) {
		if !r.Ref(full).IsZero() {
			return full
		}
	}
	return ""
}

// RefCandidates are the refs that a short name may stand for, the best first.
func RefCandidates(name string) []string {
	return []string{name, "refs/" + name, Tags + name, Heads + name, Remotes + name, Remotes + name + "/HEAD"}
}

// Refs lists the refs under a prefix that ends in a slash, by name.
func (r *Repo) Refs(prefix string) []Ref {
	found := make(map[string]Ref)
	for name, id := range r.packed() {
		if r.M.Step(4); strings.HasPrefix(name, prefix) {
			found[name] = Ref{Name: name, ID: id}
		}
	}
	r.Files.Walk(r.Path(prefix[:len(prefix)-1]), files.WalkOptions{}, func(e *files.Entry) files.Action {
		if name := e.Path()[len(r.Dir)+1:]; e.Err == nil && !e.IsDir() && e.Depth > 0 {
			if target, id := r.Follow(name); target != name && !id.IsZero() {
				found[name] = Ref{name, id, target}
			} else if !id.IsZero() {
				found[name] = Ref{Name: name, ID: id}
			}
		}
		return files.Continue
	})
	r.M.ReserveEach(len(found), 160)
	return slices.SortedFunc(maps.Values(found), func(a, b Ref) int { r.M.Step(4); return strings.Compare(a.Name, b.Name) })
}

// UpdateRef sets the ref that a name leads to, and logs why.
func (r *Repo) UpdateRef(name string, id object.ID, why string) {
	target, old := r.Follow(name)
	if old.IsZero() {
		r.MakeRoom(target)
	}
	r.requireUnlocked(target)
	if old != id {
		r.SetState(target, id.String()+"\n")
		r.Log(target, old, id, why)
	}
	if head, _ := r.Follow("HEAD"); head == target && target != "HEAD" {
		r.Log("HEAD", old, id, why)
	}
}

// MakeRoom checks that a new ref's name is valid, and is neither above nor below another.
func (r *Repo) MakeRoom(name string) {
	if !ValidRef(name) {
		fail.Fatal("refusing to update ref with bad name '%s'", name)
	}
	for above := path.Dir(name); strings.Contains(above, "/"); above = path.Dir(above) {
		if !r.Ref(above).IsZero() {
			fail.Fatal("cannot lock ref '%s': '%s' exists; cannot create '%[1]s'", name, above)
		}
	}
	if below := r.Refs(name + "/"); len(below) > 0 {
		fail.Fatal("cannot lock ref '%s': '%s' exists; cannot create '%[1]s'", name, below[0].Name)
	}
	if info, err := r.Files.Lstat(r.Path(name)); err == nil && info.IsDir() {
		r.ClearState(name, "logs/"+name)
	}
}

// SetSymbolic makes a ref lead to another.
func (r *Repo) SetSymbolic(name, target string) { r.SetState(name, "ref: "+target+"\n") }

// MoveHead puts HEAD on a branch, given in full, or with none detaches it at a commit.
func (r *Repo) MoveHead(branch string, id object.ID, why string) {
	name, old := r.Follow("HEAD")
	if r.requireUnlocked("HEAD"); branch != "" {
		r.SetSymbolic("HEAD", branch)
	} else if name != "HEAD" || old != id {
		r.SetState("HEAD", id.String()+"\n")
	} else {
		return
	}
	if !id.IsZero() {
		r.Log("HEAD", old, id, why)
	}
}

// DeleteRef removes a ref and its log.
func (r *Repo) DeleteRef(name string) {
	if !ValidRef(name) {
		fail.Fatal("refusing to delete ref with bad name '%s'", name)
	}
	if _, ok := r.packed()[name]; ok { // first, or its old value would show through
		var kept strings.Builder
		dropping := false
		for line := range strings.Lines(r.State("packed-refs")) {
			if dropping = strings.HasSuffix(line, " "+name+"\n") || dropping && line[0] == '^'; !dropping {
				kept.WriteString(line)
			}
		}
		r.requireUnlocked("packed-refs")
		r.SetState("packed-refs", kept.String())
		delete(r.packedRefs, name)
	}
	for _, top := range []string{"", "logs/"} {
		if err := r.Files.Remove(r.Path(top + name)); !vfs.Missing(err) && err != vfs.ErrNotEmpty { //nolint:errorlint // Files returns bare values
			Check(err, "remove", top+name)
		}
		for dir := path.Dir(name); strings.Count(dir, "/") > 1 && r.Files.Remove(r.Path(top+dir)) == nil; {
			dir = path.Dir(dir)
		}
	}
}

// LogEntry is one change of a ref.
type LogEntry struct {
	Old, New object.ID
	Who      object.Signature
	Why      string
}

func (e LogEntry) String() string {
	line := e.Old.String() + " " + e.New.String() + " " + e.Who.String()
	if why := strings.Join(strings.Fields(e.Why), " "); why != "" {
		line += "\t" + why
	}
	return line + "\n"
}

// Log adds to a ref's log, if it keeps one.
func (r *Repo) Log(name string, old, id object.ID, why string) {
	usual := name == "HEAD" || strings.HasPrefix(name, Heads) || strings.HasPrefix(name, Remotes)
	if name == "refs/stash" || usual && (r.Config.Get("core.logallrefupdates") == "always" || r.Config.Bool("core.logallrefupdates", r.Root != "")) {
		r.write(r.Path("logs/"+name), []byte(LogEntry{old, id, r.witness(), why}.String()), vfs.Append)
	}
}

// Reflog returns a ref's changes, the latest first.
func (r *Repo) Reflog(name string) (entries []LogEntry) {
	for line := range strings.Lines(r.State("logs/" + name)) {
		if r.M.Step(64); len(line) > 82 {
			r.Kept.Reserve(200)
			who, why, _ := strings.Cut(strings.TrimSuffix(line[82:], "\n"), "\t")
			e := LogEntry{Who: object.ParseSignature(who), Why: why}
			e.Old, _ = object.ParseID(line[:40])
			e.New, _ = object.ParseID(line[41:81])
			entries = append(entries, e)
		}
	}
	slices.Reverse(entries)
	return entries
}

// Upstream returns the full name here of the ref that a branch follows, or nothing.
func (r *Repo) Upstream(branch string) string {
	remote, merge := r.Config.Get("branch."+branch+".remote"), r.Config.Get("branch."+branch+".merge")
	if remote == "." {
		return merge
	}
	return r.Tracking(remote, merge)
}

// Tracking returns the ref that stands here for one of a remote, or nothing.
func (r *Repo) Tracking(remote, name string) string {
	for _, text := range r.Config.All("remote." + remote + ".fetch") {
		if local, ok := ParseRefspec(text).Map(name); ok {
			return local
		}
	}
	return ""
}

// Refspec pairs the refs of two repositories.
type Refspec struct {
	From, To string
	Force    bool
}

// ParseRefspec reads [+]FROM[:TO].
func ParseRefspec(text string) (spec Refspec) {
	if strings.HasPrefix(text, "^") {
		fail.Refuse("a negative refspec", "")
	}
	text, spec.Force = strings.CutPrefix(text, "+")
	spec.From, spec.To, _ = strings.Cut(text, ":")
	return spec
}

// Map returns the ref that is paired with a name.
func (s Refspec) Map(name string) (string, bool) {
	before, after, wild := strings.Cut(s.From, "*")
	if !wild {
		return s.To, name == s.From
	}
	middle, starts := strings.CutPrefix(name, before)
	middle, ends := strings.CutSuffix(middle, after)
	return strings.Replace(s.To, "*", middle, 1), starts && ends
}
