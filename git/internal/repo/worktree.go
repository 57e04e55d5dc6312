package repo

import (
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

func (r *Repo) readWorking(e object.Entry) []byte {
	if e.Mode == object.Symlink {
		target, err := r.Files.Readlink(r.Root + e.Path)
		Check(err, "read", e.Path)
		return []byte(target)
	}
	data, err := r.Files.ReadFile(r.M, r.Root+e.Path)
	Check(err, "read", e.Path)
	return r.Normalise(e.Path, data)
}

func (r *Repo) modeOf(info *vfs.Info, staged object.Mode) object.Mode {
	mode := object.Regular
	switch {
	case info.IsSymlink():
		return object.Symlink
	case !info.IsRegular():
		return 0
	case info.Mode&0o100 != 0:
		mode = object.Executable
	}
	if mode != staged && !r.Config.Bool("core.filemode", true) {
		if mode = object.Regular; staged.IsRegular() {
			return staged
		}
	}
	return mode
}

// examine returns the version of an entry's path that is in the work tree, and reads it only if it may have changed.
func (r *Repo) examine(e *Staged, info *vfs.Info) object.File {
	if e.Mode == object.Submodule && info.IsDir() {
		return e.File
	}
	file := object.File{Mode: r.modeOf(info, e.Mode)}
	if !file.Exists() {
		return file
	}
	same := e.stat.matches(info)
	if same && (e.verified || !r.Index().racy(e)) && !e.Intended {
		return object.File{Mode: file.Mode, ID: e.ID}
	}
	defer r.M.ReleaseTo(r.M.Held())
	if file.ID = object.Hash(r.M, object.KindBlob, r.readWorking(object.Entry{Path: e.Path, File: file})); file == e.File {
		e.stat, e.verified = statOf(info), true
		r.Index().refreshed++
	}
	return file
}

// lstat describes a path of the work tree, unless it is missing or lies behind a link.
func (r *Repo) lstat(path string) (vfs.Info, bool) {
	info, err := r.Files.Lstat(r.Root + path)
	if vfs.Missing(err) {
		return info, false
	}
	Check(err, "stat", path)
	if dir := Parent(path); dir != "" {
		resolved, _ := r.Files.RealPath(r.Root + dir)
		return info, resolved == r.Root+dir
	}
	return info, true
}

// Working returns the version of a path that is in the work tree.
func (r *Repo) Working(path string) Side {
	side := Side{Entry: object.Entry{Path: path}, OnDisk: true}
	if info, ok := r.lstat(path); ok {
		e := r.Index().Get(path, 0)
		if e == nil {
			e = &Staged{Entry: side.Entry}
		}
		side.File = r.examine(e, &info)
	}
	return side
}

// Dirty reports whether the work tree has a file for an entry that differs from it.
func (r *Repo) Dirty(e *Staged) bool {
	info, ok := r.lstat(e.Path)
	return ok && r.examine(e, &info) != e.File
}

// Stage stores a file of the work tree and returns its entry, which has no file if there is none.
func (r *Repo) Stage(path string) Staged {
	defer r.M.ReleaseTo(r.M.Held())
	e := Staged{Entry: object.Entry{Path: path}, verified: true}
	info, ok := r.lstat(path)
	if ok {
		e.Mode = r.modeOf(&info, max(r.Index().File(path, 0).Mode, r.Index().File(path, 2).Mode))
	}
	if e.Exists() {
		e.ID, e.stat = r.Write(object.KindBlob, r.readWorking(e.Entry)), statOf(&info)
	}
	return e
}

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
	seen         []bool   // by entry of the index
	dirs         []string // those that the walk is in, by depth
	repositories int      // met within the work tree
	next         int      // the entry that the walk is likely to meet next
}

// Scan compares the work tree with the index, in one walk.
func (r *Repo) Scan(scan Scan) State {
	entries := r.Index().Entries
	s := scanner{Repo: r, Scan: scan, seen: make([]bool, len(entries)), dirs: []string{""}}
	defer r.M.ReleaseTo(r.M.Held())
	r.Files.Walk(r.Root, files.WalkOptions{Details: true, Listed: r.Files.ListAhead(r.M, path.Clean(r.Root), s.listings)}, s.visit)
	for i := range entries {
		if e := &entries[i]; !s.seen[i] && !e.Assumed && !e.Skipped && (i == 0 || entries[i-1].Path != e.Path) && scan.Spec.Match(e.Path) {
			s.changed(e, object.File{})
		}
	}
	slices.SortFunc(s.Changes, func(a, b Change) int { r.M.Step(4); return strings.Compare(a.New.Path, b.New.Path) })
	slices.Sort(s.Untracked)
	slices.Sort(s.State.Ignored)
	return s.State
}

// listings are the directories that hold tracked files. Unless others are wanted, only the tracked names are needed.
func (s *scanner) listings() (listings []vfs.Listing) {
	var open []int // the listings of the directories above the last entry
	note := func(name string) {
		if len(open) > 0 && s.Others == NoOthers {
			l := &listings[open[len(open)-1]]
			l.Names = append(l.Names, name)
		}
	}
	for i := range s.Index().Entries {
		s.M.Step(8)
		e, start := &s.Index().Entries[i], 0
		for ; len(open) > 0; open = open[:len(open)-1] {
			if dir := listings[open[len(open)-1]].Dir; len(e.Path) > len(dir) && e.Path[len(dir)] == '/' && e.Path[:len(dir)] == dir {
				start = len(dir) + 1
				break
			}
		}
		for {
			name, _, nested := strings.Cut(e.Path[start:], "/")
			if dir := e.Path[:start+len(name)]; !nested || !s.Spec.MayHold(dir) || name == "" || name == "." || name == ".." {
				if !nested {
					note(name)
				}
				break
			}
			note(name)
			s.M.Reserve(128)
			open, listings = append(open, len(listings)), append(listings, vfs.Listing{Dir: e.Path[:start+len(name)]})
			start += len(name) + 1
		}
	}
	return listings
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

func (s *scanner) visit(e *files.Entry) files.Action {
	if e.Err != nil {
		Check(e.Err, "read", e.Path())
	}
	if e.Depth == 0 {
		return files.Continue
	}
	if e.Name == ".git" {
		return files.Prune
	}
	index, at, dir := s.Index(), s.next, s.dirs[e.Depth-1]
	var path string
	if at < len(index.Entries) {
		path = index.Entries[at].Path
	}
	if len(path) != len(dir)+len(e.Name) || path[len(dir):] != e.Name || path[:len(dir)] != dir {
		path = dir + e.Name
		at = index.search(path)
	}
	if at < len(index.Entries) && index.Entries[at].Path == path && e.IsDir() == (index.Entries[at].Mode == object.Submodule) {
		s.seen[at], s.next = true, at+1
		if staged := &index.Entries[at]; s.Spec.Match(path) && !staged.Assumed && !staged.Skipped {
			if now := s.examine(staged, &e.Info); now != staged.File || staged.Stage != 0 || staged.Intended {
				s.changed(staged, now)
			} else if e.IsDir() && !s.SkipSubmodules {
				s.requireUntouched(staged.Entry)
			}
		}
		return files.Prune
	}
	if e.IsDir() && !s.Spec.MayHold(path) {
		return files.Prune
	}
	if e.IsDir() && len(index.Below(path)) > 0 {
		s.dirs = append(s.dirs[:e.Depth], path+"/")
		return files.Continue
	}
	if s.Others != NoOthers {
		s.other(path, &e.Info, !s.NoRules && s.Repo.Ignored(path, e.IsDir()))
	}
	return files.Prune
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

// Staged lists how the index differs from a tree. A path in conflict has U.
func (r *Repo) Staged(tree object.ID, spec *Pathspec) []Change {
	index := r.Index()
	changes := r.DiffTrees(tree, index.Tree(), spec)
	if unmerged := index.Unmerged(); unmerged != nil {
		changes = slices.DeleteFunc(changes, func(c Change) bool { _, found := slices.BinarySearch(unmerged, c.New.Path); return found })
		for _, path := range unmerged {
			if c := NewChange(path, r.Lookup(tree, path), object.File{}); spec.Match(path) {
				c.Status = 'U'
				changes = append(changes, c)
			}
		}
		slices.SortFunc(changes, func(a, b Change) int { r.M.Step(4); return strings.Compare(a.New.Path, b.New.Path) })
	}
	return changes
}

// Uncommitted lists how the tracked files of the work tree differ from a tree.
func (r *Repo) Uncommitted(tree object.ID, scan Scan) []Change {
	var edits []object.Entry
	onDisk := make(map[string]bool)
	for _, c := range r.Scan(scan).Changes {
		edits, onDisk[c.New.Path] = append(edits, c.New.Entry), true
	}
	changes := r.DiffTrees(tree, r.EditTree(r.Index().Tree(), edits), scan.Spec)
	for i := range changes {
		changes[i].New.OnDisk = onDisk[changes[i].New.Path]
	}
	return changes
}
