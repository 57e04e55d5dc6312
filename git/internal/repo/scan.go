package repo

import (
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/vfs"
)

// Others says which untracked files a scan lists.
type Others uint8

// The choices. A directory that is listed whole has a final slash, as a repository within the work tree always has.
const (
	NoOthers Others = iota
	OtherDirectories
	OtherFiles
)

// Scan says how to compare the work tree with the index.
type Scan struct {
	Spec   *Pathspec
	Others Others
	// Ignored also lists what is ignored, and NoRules ignores nothing.
	Ignored, NoRules bool
	// EmptyDirectories lists those too, among whole directories.
	EmptyDirectories bool
	// Exact lists a directory whole only if all in it is alike and none is a repository, so that it can be removed.
	Exact          bool
	SkipSubmodules bool
}

// State is how the work tree differs from the index.
type State struct {
	// Changes has U for a path in conflict, with no old side.
	Changes            []Change
	Untracked, Ignored []string
}

type scanner struct {
	*Repo
	Scan
	State
	listed       map[string][]vfs.Info // by real path
	key          []byte
	repositories int // met within the work tree
}

// Scan compares the work tree with the index, directory by directory.
func (r *Repo) Scan(scan Scan) State {
	entries, root := r.Index().Entries, path.Clean(r.Root)
	s := scanner{Repo: r, Scan: scan}
	defer r.M.ReleaseTo(r.M.Held())
	s.listed = r.Files.ListAhead(r.M, root, func() []vfs.Listing {
		plan := planner{scanner: &s, listings: budget.Grow(r.M, []vfs.Listing(nil), len(entries)/6)}
		if scan.Others == NoOthers {
			plan.names = budget.Grow(r.M, plan.names, len(entries)+1)
		}
		plan.add("", entries)
		return plan.listings[1:]
	})
	s.compare("", entries, true)
	slices.Sort(s.Untracked)
	slices.Sort(s.State.Ignored)
	return s.State
}

// planner lists the directories that hold tracked files. Unless others are wanted, only their names are needed.
type planner struct {
	*scanner
	listings []vfs.Listing
	names    []string // room that the listings share, for each entry
}

func (p *planner) add(dir string, entries []Staged) {
	listing := vfs.Listing{Dir: strings.TrimSuffix(dir, "/")}
	if p.Others == NoOthers {
		for rest, child := entries, ""; len(rest) > 0; p.M.Step(8) {
			if child, _, rest = cutChild(dir, rest); !isDirectory(child) {
				p.names = append(p.names, child[len(dir):])
			}
		}
		listing.Names, p.names = slices.Clip(p.names), p.names[len(p.names):]
	}
	p.listings = budget.Append(p.M, p.listings, listing)
	for len(entries) > 0 {
		p.M.Step(8)
		child, own, rest := cutChild(dir, entries)
		if entries = rest; isDirectory(child) && isPlain(child[len(dir):len(child)-1]) && p.Spec.MayHold(child[:len(child)-1]) {
			p.add(child, own)
		}
	}
}

func isPlain(name string) bool { return name != "" && name != "." && name != ".." && name != ".git" }

// list returns what is in a directory, if there is one. Its parent has been seen to be one.
func (s *scanner) list(dir string) ([]vfs.Info, bool) {
	s.key = append(append(s.key[:0], s.Root...), dir...)
	if found := s.listed[string(s.key[:len(s.key)-1])]; found != nil {
		return found, true
	}
	name := path.Clean(string(s.key))
	info, err := s.Files.Lstat(name)
	if vfs.Missing(err) || err == nil && !info.IsDir() {
		return nil, false
	}
	found, err := s.Files.ReadDir(s.M, name, vfs.Details|vfs.Descendants)
	if err == nil && info.Mode&0o100 == 0 {
		err = vfs.ErrPermission
	}
	Check(err, "read", name)
	return found, true
}

// compare goes through the entries under a directory. The length of a path bounds the depth.
func (s *scanner) compare(dir string, entries []Staged, exists bool) {
	defer s.M.ReleaseTo(s.M.Held())
	var found []vfs.Info
	if exists {
		found, exists = s.list(dir)
	}
	var tracked []bool
	if s.Others != NoOthers {
		tracked = make([]bool, len(found))
	}
	for next := 0; len(entries) > 0; {
		s.M.Step(16)
		child, own, rest := cutChild(dir, entries)
		name, nested := strings.CutSuffix(child[len(dir):], "/")
		at, listed := next, next < len(found) && found[next].Name == name // the two orders seldom differ
		if !listed && (!nested || tracked != nil) {
			at, listed = slices.BinarySearchFunc(found, name, func(e vfs.Info, name string) int { return strings.Compare(e.Name, name) })
		}
		var file *vfs.Info
		if listed && name != ".git" && found[at].IsDir() == (nested || own[0].Mode == object.Submodule) {
			if file, next = &found[at], at+1; tracked != nil {
				tracked[at] = true
			}
		}
		if !nested {
			s.compareFile(&own[0], file)
		} else if s.Spec.MayHold(child[:len(child)-1]) {
			s.compare(child, own, exists && isPlain(name))
		}
		for entries = rest; len(entries) > 0 && entries[0].Path == child; { // its other stages
			entries = entries[1:]
		}
	}
	for i := range tracked {
		if file := &found[i]; !tracked[i] && file.Name != ".git" && (!file.IsDir() || s.Spec.MayHold(dir+file.Name)) {
			s.other(dir+file.Name, file, !s.NoRules && s.Repo.Ignored(dir+file.Name, file.IsDir()))
		}
	}
}

func (s *scanner) compareFile(e *Staged, info *vfs.Info) {
	if !s.Spec.Match(e.Path) || e.Assumed || e.Skipped {
		return
	}
	var now object.File
	if info != nil {
		now = s.examine(e, info)
	}
	if now != e.File || e.Stage != 0 || e.Intended {
		s.changed(e, now)
	} else if e.Mode == object.Submodule && !s.SkipSubmodules {
		s.requireUntouched(e.Entry)
	}
}

func (s *scanner) changed(e *Staged, now object.File) {
	c := NewChange(e.Path, e.File, now)
	if e.Stage != 0 || e.Intended && now.Exists() {
		c = NewChange(e.Path, object.File{}, now)
	}
	if c.New.OnDisk = true; e.Stage != 0 {
		c.Status = 'U'
	}
	s.Kept.Reserve(400)
	s.Changes = append(s.Changes, c)
}

// requireUntouched refuses a submodule that git would report on.
func (r *Repo) requireUntouched(e object.Entry) {
	if sub := r.Open(r.Root + e.Path); sub != nil && sub.Root != "" {
		state := sub.Scan(Scan{Others: OtherDirectories})
		if sub.Head() != e.ID || len(state.Changes)+len(state.Untracked) > 0 || sub.Index().Tree() != sub.TreeOf(e.ID) {
			fail.Refuse("the changed submodule '"+e.Path+"'", "paths that leave it out, or --ignore-submodules")
		}
	}
}

// other lists something that holds nothing tracked.
func (s *scanner) other(path string, info *vfs.Info, ignored bool) {
	list := &s.Untracked
	if ignored {
		list = &s.State.Ignored
	}
	add := func(name string) {
		s.Kept.Reserve(32 + len(name))
		*list = append(*list, name)
	}
	switch {
	case ignored && !s.Scan.Ignored:
	case !info.IsDir():
		if (info.IsRegular() || info.IsSymlink()) && s.Spec.Match(path) {
			add(path)
		}
	case !s.Spec.MayHold(path):
	case s.Exists(s.Root + path + "/.git/HEAD"):
		if s.repositories++; s.Spec.Match(path + "/") {
			add(path + "/")
		}
	default:
		whole := s.Others == OtherDirectories && s.Spec.Match(path+"/") && (!s.Exact || path+"/" != s.Prefix && len(s.Spec.excluded) == 0)
		untracked, skipped, nested := len(s.Untracked), len(s.State.Ignored), s.repositories
		for _, child := range s.List(s.Root + path) {
			if whole && !s.Exact && (len(s.Untracked) > untracked && !s.Scan.Ignored || ignored && len(s.State.Ignored) > skipped) {
				break
			}
			name := path + "/" + child.Name
			rule, _ := s.ownRule(name, child.IsDir())
			if child.Name != ".git" {
				s.other(name, &child, ignored || !s.NoRules && rule != nil && !rule.Negated)
			}
		}
		switch {
		case !whole, s.Exact && (s.repositories > nested || len(s.Untracked) > untracked && len(s.State.Ignored) > skipped):
		case len(s.Untracked) > untracked:
			s.Untracked = append(s.Untracked[:untracked], path+"/")
		case len(s.State.Ignored) > skipped:
			s.State.Ignored = append(s.State.Ignored[:skipped], path+"/")
		case s.EmptyDirectories:
			add(path + "/")
		}
	}
}
