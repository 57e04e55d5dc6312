package repo

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/object"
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
	side := Side{Path: path, OnDisk: true}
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
	e := Staged{Path: path, verified: true}
	info, ok := r.lstat(path)
	if ok {
		e.Mode = r.modeOf(&info, max(r.Index().File(path, 0).Mode, r.Index().File(path, 2).Mode))
	}
	if e.Exists() {
		e.ID, e.stat = r.Write(object.KindBlob, r.readWorking(e.Entry)), statOf(&info)
	}
	return e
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
