package sqlfs

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// maxDepth is as deep as a path can reach. Only renames make a deeper tree.
const maxDepth = vfs.MaxPath / 2

// walk visits the entry at path and all that is under it, each with the entry that holds its attributes. It declines a
// tree that is too deep, or has an entry that is not open.
func (t *tx) walk(ctx context.Context, path string, e *entry, depth int, visit func(name, file *entry)) error {
	file, err := t.fileOf(ctx, &t.tree, e)
	switch {
	case err != nil:
		return err
	case !vfs.Open(file.mode) || depth > maxDepth:
		return errors.ErrUnsupported
	}
	if visit(e, file); !e.mode.IsDir() {
		return nil
	}
	if err := errors.Join(ctx.Err(), t.fetchDirectories(ctx, path, e)); err != nil {
		return err
	}
	return t.each(ctx, e, func(child *entry) error {
		below := ""
		if child.mode.IsDir() {
			below = vfs.Join(path, child.name)
		}
		return t.walk(ctx, below, child, depth+1, visit)
	})
}

func (t *tx) RemoveTree(ctx context.Context, path string, now time.Time) error {
	at, err := t.occupied(ctx, path)
	if err != nil {
		return err
	}
	var weight int64
	var shared []entry
	err = t.walk(ctx, path, &at.entry, 0, func(name, file *entry) {
		if name != file {
			shared = append(shared, *name)
		} else {
			weight += nameWeight(name.name) + file.weight()
		}
	})
	for i := 0; i < len(shared) && err == nil; i++ {
		_, err = t.editLinked(ctx, shared[i].inode)
	}
	if err == nil {
		err = t.reads.overwriteTree(path)
	}
	for i := 0; i < len(shared) && err == nil; i++ {
		err = t.forget(ctx, &shared[i])
	}
	if err != nil {
		return err
	}
	t.shrink(weight)
	t.dropped += weight
	t.stamp(at.dir, now)
	return t.unset(ctx, at.dir, at.name)
}

// CopyTree copies within a workspace. Another's objects may be collected, so those are copied by their bytes.
func (t *tx) CopyTree(ctx context.Context, source vfs.Tx, from, to string, how vfs.Copy) error {
	source, err := vfs.HolderOf(ctx, source, from)
	if err != nil {
		return err
	}
	if source != vfs.Tx(t) || vfs.Within(to, from) {
		return errors.ErrUnsupported
	}
	at, err := t.vacancy(ctx, to)
	if err != nil {
		return err
	}
	top, err := t.find(ctx, &t.tree, from)
	if err != nil {
		return err
	}
	weight := nameWeight(at.name) - nameWeight(top.name)
	if err := t.walk(ctx, from, top, 0, func(name, file *entry) { weight += nameWeight(name.name) + file.weight() }); err != nil {
		return err
	}
	if err := t.grow(weight); err != nil {
		return err
	}
	duplicate, err := t.duplicate(ctx, top, &how)
	if err != nil {
		t.shrink(weight)
		return err
	}
	duplicate.name = at.name
	t.stamp(at.dir, how.Now)
	return t.set(ctx, at.dir, duplicate)
}

// duplicate returns a sealed copy of a tree, with new inodes and the same chunks.
func (t *tx) duplicate(ctx context.Context, original *entry, how *vfs.Copy) (entry, error) {
	file, err := t.fileOf(ctx, &t.tree, original)
	if err == nil && file.body != nil {
		err = t.seal(ctx, file)
	}
	if err != nil {
		return entry{}, err
	}
	e := *file
	e.name, e.links, e.inode, e.edited = original.name, 1, t.newInode(), nil
	if !how.Preserve {
		if e.modified = how.Now; e.mode&fs.ModeSymlink == 0 {
			e.mode &= fs.ModeType | fs.ModePerm&^how.Umask
		}
	}
	if !e.mode.IsDir() {
		return e, nil
	}
	var leaves, children []entry
	err = t.each(ctx, file, func(child *entry) error {
		duplicate, err := t.duplicate(ctx, child, how)
		if children = append(children, duplicate); err == nil && len(children) == maxLeafEntries {
			leaves, children = t.addLeaves(leaves, children), children[:0]
			err = t.spill(ctx)
		}
		return err
	})
	if err != nil {
		return e, err
	}
	e.ref = t.addIndex(t.addLeaves(leaves, children))
	return e, errors.Join(ctx.Err(), t.spill(ctx))
}
