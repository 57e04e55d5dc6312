// Package overlay keeps the changes to one store in another, so that the first is only ever read.
//
// Many overlays may share a lower store. [FS.Changes] lists what one holds, and [FS.Apply] writes that through.
//
// The upper store holds each changed file whole, a marker for each removed entry, and under /.overlay a fingerprint of
// what each of those covered when it was made.
package overlay

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// Spare bits of a mode mark entries of the upper store.
const (
	whiteout = fs.ModeIrregular // a file that stands for a removed entry
	opaque   = fs.ModeTemporary // a directory that hides the lower one
	touched  = fs.ModeExclusive // a directory whose own mode was set, and not just copied
	marks    = opaque | touched
)

const (
	recordDir  = "/.overlay"
	upperInode = 1 << 47
)

// FS shows a lower store through an upper one.
type FS struct {
	lower, upper vfs.FS
	at           string
}

// New returns the upper store with the lower one showing through at a directory, such as "/" or "/workspace".
//
// A lower store whose top directory is not writable, like a module cache or an embed.FS, is shown with the owner's
// write bit on every entry, since the changes do not go there.
func New(lower, upper vfs.FS, at string) *FS { return &FS{lower, upper, at} }

// Traits implements vfs.FS.
func (f *FS) Traits() vfs.Traits { return f.upper.Traits() }

// Begin implements vfs.FS.
func (f *FS) Begin(ctx context.Context, quota *vfs.Quota) (vfs.Tx, error) { return f.begin(ctx, quota) }

func (f *FS) begin(ctx context.Context, quota *vfs.Quota) (t *tx, err error) {
	t = &tx{at: f.at}
	if t.lower, err = f.lower.Begin(ctx, nil); err != nil {
		return nil, err
	}
	if t.upper, err = f.upper.Begin(ctx, quota); err != nil {
		return nil, errors.Join(err, t.lower.Rollback(ctx))
	}
	top, err := t.lower.Lstat(ctx, "/")
	if t.writable = ^top.Mode & 0o200; err == nil {
		if _, err = t.upper.Lstat(ctx, f.at); vfs.Missing(err) {
			err = cmp.Or(vfs.MkdirAll(ctx, t.upper, f.at, top.ModTime), t.upper.Commit(ctx))
		}
	}
	if err != nil {
		return nil, errors.Join(err, t.Rollback(ctx))
	}
	return t, nil
}

type tx struct {
	lower, upper vfs.Tx
	at           string
	writable     fs.FileMode

	mutex sync.Mutex
	dirs  map[string]layers
}

// layers says which stores a directory's entries come from.
type layers struct{ upper, lower bool }

const maxKnownDirs = 1 << 14

func (t *tx) layersOf(ctx context.Context, dir string) (layers, error) {
	if dir == t.at || dir == "/" {
		return layers{true, dir == t.at}, nil
	}
	t.mutex.Lock()
	found, known := t.dirs[dir]
	t.mutex.Unlock()
	if known {
		return found, nil
	}
	parent, _ := vfs.Split(dir)
	found, err := t.layersOf(ctx, parent)
	if err == nil && found.upper {
		var info vfs.Info
		if info, err = t.upper.Lstat(ctx, dir); vfs.Missing(err) {
			found.upper, err = false, nil
		} else {
			found = layers{info.IsDir(), found.lower && info.IsDir() && info.Mode&opaque == 0}
			if !info.IsDir() && info.Mode&whiteout == 0 && err == nil {
				err = vfs.ErrNotDir
			}
		}
	}
	if err != nil {
		return found, err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.dirs == nil || len(t.dirs) == maxKnownDirs {
		t.dirs = make(map[string]layers)
	}
	t.dirs[dir] = found
	return found, nil
}

// below is a path as the lower store knows it.
func (t *tx) below(path string) string {
	switch {
	case t.at == "/":
		return path
	case path == t.at:
		return "/"
	}
	return path[len(t.at):]
}

func (t *tx) fromUpper(info vfs.Info) vfs.Info {
	info.Mode &^= marks
	info.Inode |= upperInode
	return info
}

func (t *tx) fromLower(info vfs.Info) vfs.Info {
	info.Mode |= t.writable
	info.Inode &^= upperInode
	return info
}

// locate returns the transaction that has a path, and its name there. If it is the upper one, info is set.
func (t *tx) locate(ctx context.Context, path string) (holder vfs.Tx, name string, info vfs.Info, err error) {
	parent, _ := vfs.Split(path)
	in, err := t.layersOf(ctx, parent)
	switch {
	case err != nil:
		return nil, "", info, err
	case vfs.Within(path, recordDir):
		return nil, "", info, vfs.ErrPermission
	case path == t.at:
		in = layers{lower: true}
	}
	if in.upper {
		if info, err = t.upper.Lstat(ctx, path); info.Mode&whiteout != 0 {
			return nil, "", vfs.Info{}, vfs.ErrNotExist
		} else if !vfs.Missing(err) {
			return t.upper, path, info, err
		}
	}
	if !in.lower {
		return nil, "", info, vfs.ErrNotExist
	}
	return t.lower, t.below(path), info, nil
}

func (t *tx) Lstat(ctx context.Context, path string) (vfs.Info, error) {
	holder, name, info, err := t.locate(ctx, path)
	switch {
	case err != nil:
		return vfs.Info{}, err
	case holder == t.upper:
		return t.fromUpper(info), nil
	}
	if info, err = holder.Lstat(ctx, name); err != nil {
		return vfs.Info{}, err
	}
	_, info.Name = vfs.Split(path)
	return t.fromLower(info), nil
}

func (t *tx) Readlink(ctx context.Context, path string) (string, error) {
	holder, name, _, err := t.locate(ctx, path)
	if err != nil {
		return "", err
	}
	return holder.Readlink(ctx, name)
}

func (t *tx) Open(ctx context.Context, path string) (vfs.File, error) {
	holder, name, _, err := t.locate(ctx, path)
	if err != nil {
		return nil, err
	}
	return holder.Open(ctx, name)
}

func (t *tx) ReadDir(ctx context.Context, path string, need vfs.Need) (entries []vfs.Info, err error) {
	in, err := t.layersOf(ctx, path)
	if err != nil {
		return nil, err
	}
	if !in.upper && !in.lower {
		return nil, vfs.ErrNotExist
	}
	if in.lower {
		if entries, err = t.lower.ReadDir(ctx, t.below(path), need); err != nil && (!in.upper || !vfs.Missing(err)) {
			return nil, err
		}
		for i := range entries {
			entries[i] = t.fromLower(entries[i])
		}
	}
	if !in.upper {
		return entries, nil
	}
	above, err := t.upper.ReadDir(ctx, path, need|vfs.Details)
	if len(above) == 0 {
		return entries, err
	}
	for i := range above {
		above[i] = t.fromUpper(above[i])
	}
	if len(entries) > 0 {
		above = append(above, entries...)
		slices.SortStableFunc(above, func(a, b vfs.Info) int { return cmp.Compare(a.Name, b.Name) })
		above = slices.CompactFunc(above, func(a, b vfs.Info) bool { return a.Name == b.Name })
	}
	return slices.DeleteFunc(above, func(e vfs.Info) bool { return e.Mode&whiteout != 0 || path == "/" && e.Name == recordDir[1:] }), nil
}

func (t *tx) Commit(ctx context.Context) error {
	t.dirs = nil
	return errors.Join(t.upper.Commit(ctx), t.lower.Commit(ctx))
}

func (t *tx) Rollback(ctx context.Context) error {
	t.dirs = nil
	return errors.Join(t.upper.Rollback(ctx), t.lower.Rollback(ctx))
}

func (t *tx) Search(ctx context.Context, dir string, query vfs.Query) (vfs.Sieve, error) {
	in, err := t.layersOf(ctx, dir)
	if err != nil {
		return nil, cmp.Or(hostFault(err), errors.ErrUnsupported)
	}
	var sieves []vfs.Sieve
	ask := func(holder vfs.Tx, dir string) {
		if searcher, ok := holder.(vfs.Searcher); ok && err == nil {
			sieve, failure := searcher.Search(ctx, dir, query)
			if err = hostFault(failure); failure == nil {
				sieves = append(sieves, sieve)
			}
		}
	}
	if in.upper {
		ask(t.upper, dir)
	}
	if in.lower {
		ask(t.lower, t.below(dir))
	} else if vfs.Within(t.at, dir) {
		ask(t.lower, "/")
	}
	if err == nil && sieves == nil {
		err = errors.ErrUnsupported
	}
	return vfs.AllOf(sieves), err
}

// hostFault returns err unless it only declines or is one that a script could see.
func hostFault(err error) error {
	if _, ordinary := errors.AsType[vfs.Errno](err); ordinary || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (t *tx) Newest(ctx context.Context) (time.Time, error) {
	lower, err := vfs.Newest(ctx, t.lower)
	upper, upperErr := vfs.Newest(ctx, t.upper)
	return slices.MaxFunc([]time.Time{lower, upper}, time.Time.Compare), cmp.Or(err, upperErr)
}

func (t *tx) State(ctx context.Context) ([]byte, error) {
	if keeper, ok := t.upper.(vfs.StateKeeper); ok {
		return keeper.State(ctx)
	}
	return nil, errors.ErrUnsupported
}

func (t *tx) SetState(ctx context.Context, state []byte) error {
	if keeper, ok := t.upper.(vfs.StateKeeper); ok {
		return keeper.SetState(ctx, state)
	}
	return errors.ErrUnsupported
}
