package repo

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

func (r *Repo) tree(id object.ID) string {
	if id.IsZero() {
		return ""
	}
	tree, ok := r.recall(cacheKey{tree: id})
	if !ok {
		defer r.M.ReleaseTo(r.M.Held())
		tree.data = r.readAs(id, object.KindTree)
		r.remember(cacheKey{tree: id}, tree)
	}
	r.M.Step(len(tree.data) >> 2)
	return stream.String(tree.data)
}

// Entries lists a tree, charged to M.
func (r *Repo) Entries(id object.ID) []object.Entry {
	tree := r.tree(id)
	r.M.ReserveEach(len(tree), 4)
	return slices.AppendSeq(make([]object.Entry, 0, len(tree)/32), object.Entries(tree))
}

// Lookup returns what a tree has at a path.
func (r *Repo) Lookup(tree object.ID, path string) object.File {
	file := object.File{Mode: object.Directory, ID: tree}
	for name := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' }) {
		dir := file
		if file = (object.File{}); dir.Mode != object.Directory {
			break
		}
		for e := range object.Entries(r.tree(dir.ID)) {
			if e.Path == name {
				file = e.File
				break
			}
		}
	}
	return file
}

// EditTree drafts a tree with some paths set or, for entries with no file, removed.
func (r *Repo) EditTree(tree object.ID, edits []object.Entry) object.ID {
	slices.SortFunc(edits, func(a, b object.Entry) int { r.M.Step(4); return strings.Compare(a.Path, b.Path) })
	return r.draft(tree, edits, 0)
}

// draft applies sorted edits, whose paths all start with the same skip bytes. The length of a path bounds its depth.
func (r *Repo) draft(base object.ID, edits []object.Entry, skip int) object.ID {
	defer r.M.ReleaseTo(r.M.Held())
	var old, entries []object.Entry
	if base != EmptyTree {
		old = r.Entries(base)
	}
	size := 0
	for len(edits) > 0 {
		r.M.Step(16)
		name, _, nested := strings.Cut(edits[0].Path[skip:], "/")
		e, n := object.Entry{Path: name, File: edits[0].File}, 1
		if nested {
			e.File = object.File{Mode: object.Directory, ID: EmptyTree}
		}
		if at, found := slices.BinarySearchFunc(old, e, object.CompareEntries); found {
			if nested {
				e.ID = old[at].ID
			}
			old[at].ID = object.ID{}
		}
		if nested {
			dir := edits[0].Path[:skip+len(name)+1]
			for n < len(edits) && strings.HasPrefix(edits[n].Path, dir) {
				n++
			}
			e.ID = r.draft(e.ID, edits[:n], len(dir))
		}
		if edits = edits[n:]; e.Exists() && e.ID != EmptyTree {
			entries, size = budget.Append(r.M, entries, e), size+len(name)+28
		}
	}
	if old != nil {
		entries = append(entries, slices.DeleteFunc(old, func(e object.Entry) bool { return e.ID.IsZero() })...)
		slices.SortFunc(entries, object.CompareEntries)
		size += len(r.tree(base))
	}
	r.Kept.Reserve(size + 64)
	data := make([]byte, 0, size)
	for _, e := range entries {
		data = object.AppendEntry(data, e)
	}
	id := object.Hash(r.M, object.KindTree, data)
	if r.drafts == nil {
		r.drafts = make(map[object.ID]string)
	} else if _, known := r.drafts[id]; known {
		r.Kept.Release(size + 64)
	}
	r.drafts[id] = stream.String(data)
	return id
}

// StoreTree stores a drafted tree, after those in it.
func (r *Repo) StoreTree(id object.ID) object.ID {
	if data, drafted := r.drafts[id]; (drafted || id == EmptyTree) && !r.HasObject(id) {
		for e := range object.Entries(data) {
			if e.Mode == object.Directory {
				r.StoreTree(e.ID)
			}
		}
		r.store(id, object.KindTree, stream.Bytes(data))
	}
	return id
}

// Side is one side of a change.
type Side struct {
	object.Entry
	// OnDisk marks a version that is in the work tree, and may not be stored.
	OnDisk bool
}

// Change is how one path differs. Both sides have a path, even one that has no file.
type Change struct {
	Old, New Side
	// Status is A, D, M, T, R or U.
	Status byte
	// Score is the similarity of a rename, in percent.
	Score int
}

// NewChange describes two versions of a path that differ.
func NewChange(path string, before, after object.File) Change {
	c := Change{Old: Side{Entry: object.Entry{Path: path, File: before}}, New: Side{Entry: object.Entry{Path: path, File: after}}, Status: 'M'}
	switch {
	case !before.Exists():
		c.Status = 'A'
	case !after.Exists():
		c.Status = 'D'
	case before.Mode.Type() != after.Mode.Type():
		c.Status = 'T'
	}
	return c
}

// Content returns a side's bytes, charged to M.
func (r *Repo) Content(s Side) []byte {
	if s.OnDisk && s.Exists() && s.Mode != object.Submodule {
		return r.readWorking(s.Entry)
	}
	return r.Blob(s.File)
}

// DiffTrees lists the files that differ, in order of path, charged to M.
func (r *Repo) DiffTrees(before, after object.ID, spec *Pathspec) (changes []Change) {
	size := 0
	r.diffTrees(before, after, "", spec, func(c Change) bool {
		r.Kept.Reserve(400 + len(c.New.Path))
		size, changes = size+400+len(c.New.Path), append(changes, c)
		return true
	})
	r.Kept.Release(size)
	r.M.Reserve(size)
	return changes
}

// TreesDiffer reports whether any file does.
func (r *Repo) TreesDiffer(before, after object.ID, spec *Pathspec) bool {
	return !r.diffTrees(before, after, "", spec, func(Change) bool { return false })
}

// Flatten lists the files of a tree, charged to M.
func (r *Repo) Flatten(tree object.ID, spec *Pathspec) (entries []object.Entry) {
	for _, c := range r.DiffTrees(EmptyTree, tree, spec) {
		entries = append(entries, c.New.Entry)
	}
	return entries
}

// RequireShort is fatal for a path in a tree that is longer than any file's, which also bounds the depth of a walk.
func RequireShort(path string) {
	if len(path) > vfs.MaxPath {
		fail.Fatal("a path in a tree is too long: %.80s...", path)
	}
}

func (r *Repo) diffTrees(before, after object.ID, dir string, spec *Pathspec, yield func(Change) bool) bool {
	if before == after {
		return true
	}
	defer r.M.ReleaseTo(r.M.Held())
	for a, b := r.Entries(before), r.Entries(after); len(a)+len(b) > 0; {
		order := len(b) - len(a)
		if len(a) > 0 && len(b) > 0 {
			order = object.CompareEntries(a[0], b[0])
		}
		var old, now, either object.Entry
		if order <= 0 {
			old, either, a = a[0], a[0], a[1:]
		}
		if order >= 0 {
			now, either, b = b[0], b[0], b[1:]
		}
		if old.File == now.File {
			continue
		}
		path := dir + either.Path
		if RequireShort(path); strings.Contains(either.Path, "/") {
			fail.With(128, "error: invalid path '%s'", path)
		}
		if either.Mode == object.Directory {
			if spec.MayHold(path) && !r.diffTrees(old.ID, now.ID, path+"/", spec, yield) {
				return false
			}
		} else if spec.Match(path) && !yield(NewChange(path, old.File, now.File)) {
			return false
		}
	}
	return true
}
