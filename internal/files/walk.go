package files

import (
	"cmp"
	"errors"
	"slices"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// overlayEntry puts a mount point or an open file into the listing of dir, if that is where it lies.
func (v *View) overlayEntry(entries []vfs.Info, dir, path string) []vfs.Info {
	parent, name := vfs.Split(path)
	if parent != dir || name == "" {
		return entries
	}
	info, err := v.lstat(path)
	if err != nil {
		return entries
	}
	i, found := slices.BinarySearchFunc(entries, name, func(e vfs.Info, name string) int { return cmp.Compare(e.Name, name) })
	if found {
		entries[i] = info
		return entries
	}
	return slices.Insert(entries, i, info)
}

// Follow says which symbolic links a walk follows.
type Follow uint8

// The choices that find spells -P, -H and -L.
const (
	FollowNone Follow = iota
	FollowRoot
	FollowAll
)

// WalkOptions configures a walk.
type WalkOptions struct {
	Follow Follow
	// Details fills in all of every entry's Info. Without it only names and types are certain, which is much faster
	// on a host directory, and [Entry.Stat] fetches the rest.
	Details bool
	// Leave also visits each directory that was entered, after what is in it.
	Leave bool
	// Listed holds directories that need no listing, from [Files.ListAhead].
	Listed map[string][]vfs.Info
}

// Action is a visitor's answer.
type Action uint8

// What a walk does next.
const (
	Continue Action = iota
	Prune           // do not enter this directory
	Stop
)

// Entry is a stop on a walk. The walk reuses it, so a visitor that keeps one keeps a copy, which stays usable.
type Entry struct {
	vfs.Info
	Depth int
	// Leaving marks the second visit to a directory.
	Leaving bool
	// Err, if set, is why the entry could not be examined or, for a directory that was just visited, listed. With
	// FollowAll, a directory that contains itself has vfs.ErrLoop and IsDir.
	Err error

	view          *View
	shownDir, dir string // the parent as shown, and resolved
	shown, real   string // made on demand
	detailed      bool
}

// Path is the walk's root as it was given, joined to the names below it.
func (e *Entry) Path() string {
	if e.shown == "" {
		e.shown = vfs.Join(e.shownDir, e.Name)
	}
	return e.shown
}

// RealPath is the entry's absolute path, with no link in it.
func (e *Entry) RealPath() string {
	if e.real == "" {
		e.real = vfs.Join(e.dir, e.Name)
	}
	return e.real
}

// Stat completes the entry's Info.
func (e *Entry) Stat() error {
	if e.detailed {
		return nil
	}
	info, err := e.view.lstat(e.RealPath())
	if err == nil {
		info.Name = e.Name
		e.Info, e.detailed = info, true
	}
	return err
}

// Scan opens a regular file for a worker of [budget.Meter.Parallel], which must close it before it returns. It may
// also be used on the command's own task, if nothing is written to files meanwhile. Call [Files.Flush] first.
func (e *Entry) Scan(m *budget.Meter) (*stream.Reader, error) {
	source, err := e.view.openSource(m.Budget, e.RealPath(), e.Info)
	if err != nil {
		return nil, screen(m.Budget, err)
	}
	source.scan = true
	if source.file != nil {
		if source.info = source.file.Info(); source.info.Mode&0o400 == 0 {
			source.Close()
			return nil, vfs.ErrPermission
		}
	}
	return &source.reader, nil
}

// Flush makes what the run has written to open files visible to [Entry.Scan].
func (f *Files) Flush() { f.view.flush() }

// Refused reports an error of [Entry.Scan] to the run's notices, if it is a store's refusal.
func (e *Entry) Refused(err error) { _ = e.view.screen(e.RealPath(), err) }

type walker struct {
	WalkOptions
	files     *Files
	meter     budget.Meter
	visit     func(*Entry) Action
	ancestors []string
}

// Walk visits root and what is under it, depth first in byte order of names. It reports whether it went to the end.
// Errors come to the visitor, in [Entry.Err].
func (f *Files) Walk(root string, options WalkOptions, visit func(*Entry) Action) bool {
	w := walker{WalkOptions: options, files: f, meter: budget.Meter{Budget: f.view.budget}, visit: visit}
	defer w.meter.ReleaseTo(0)
	entry := Entry{view: f.view, shown: root, detailed: true}
	at, err := f.existing(root, options.Follow != FollowNone)
	if options.Follow != FollowNone && errors.Is(err, vfs.ErrNotExist) { // a dangling link is itself
		at, err = f.existing(root, false)
	}
	if fd, ok := descriptorAt(at.path); ok {
		at.info, err = f.statDescriptor(fd)
	}
	entry.Info, entry.real, entry.Err = at.info, at.path, err
	return w.walk(&entry)
}

func (w *walker) walk(e *Entry) bool {
	action := w.visit(e)
	if action != Continue || e.Err != nil || !e.IsDir() {
		return action != Stop
	}
	defer w.meter.ReleaseTo(w.meter.Held())
	entries, err := w.list(e)
	if err != nil {
		if e.Err = err; w.visit(e) == Stop {
			return false
		}
		e.Err = nil
	}
	w.ancestors = append(w.ancestors, e.RealPath())
	child := new(Entry)
	for i := range entries {
		*child = Entry{Info: entries[i], Depth: e.Depth + 1, view: e.view, shownDir: e.Path(), dir: e.real}
		child.detailed = w.Details || child.Links > 0
		switch {
		case e.Mode&0o100 == 0 && (w.Details || child.IsDir()):
			child.Err = vfs.ErrPermission
		case e.Mode&0o100 == 0:
			child.Mode &^= 0o777
		case w.Follow == FollowAll && child.IsSymlink():
			w.follow(child)
		}
		if !w.walk(child) {
			return false
		}
	}
	w.ancestors = w.ancestors[:len(w.ancestors)-1]
	e.Leaving = true
	return !w.Leave || w.visit(e) != Stop
}

func (w *walker) list(e *Entry) ([]vfs.Info, error) {
	if len(e.RealPath()) > vfs.MaxPath || len(e.Path()) > 2*vfs.MaxPath {
		return nil, vfs.ErrNameTooLong
	}
	if err := e.Stat(); err != nil {
		return nil, err
	}
	w.meter.Reserve(len(e.real) + len(e.shown) + 1024)
	if entries := w.Listed[e.real]; entries != nil && e.Mode&0o400 != 0 {
		return entries, nil
	}
	need := vfs.Descendants
	if w.Details {
		need |= vfs.Details
	}
	entries, err := e.view.readDir(&w.meter, e.real, e.Mode, need)
	if errors.Is(err, vfs.ErrPermission) && e.Mode&0o400 == 0 { // the visitor may have changed the mode, as chmod -R does
		if e.detailed = false; e.Stat() == nil {
			entries, err = e.view.readDir(&w.meter, e.real, e.Mode, need)
		}
	}
	return entries, err
}

func (w *walker) follow(e *Entry) {
	at, err := w.files.existing(e.RealPath(), true)
	switch {
	case vfs.Missing(err):
	case err != nil:
		e.Err = err
	default:
		at.info.Name = e.Name
		e.Info, e.real, e.detailed = at.info, at.path, true
		if e.IsDir() && slices.Contains(w.ancestors, at.path) {
			e.Err = vfs.ErrLoop
		}
	}
}

// Sieve asks the stores under root which files cannot satisfy a query. It returns nil if none of them has an index.
func (f *Files) Sieve(root string, query vfs.Query) vfs.Sieve {
	at, err := f.existing(root, true)
	if err != nil || len(query) == 0 {
		return nil
	}
	v := f.view
	tops := []string{at.path}
	for _, m := range v.table {
		if m.Path != at.path && vfs.Within(m.Path, at.path) {
			tops = append(tops, m.Path)
		}
	}
	var sieves []vfs.Sieve
	for _, top := range tops {
		ctx, tx, inner := v.call(top)
		if searcher, ok := tx.(vfs.Searcher); ok {
			sieve, err := searcher.Search(ctx, inner, query)
			if !errors.Is(err, errors.ErrUnsupported) && v.screen(top, err) == nil {
				sieves = append(sieves, sieve)
			}
		}
	}
	return vfs.AllOf(sieves)
}
