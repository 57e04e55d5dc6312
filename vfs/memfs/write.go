package memfs

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

func (t *tx) own(n *node) *node {
	if n.owner == t.owner {
		return n
	}
	clone := *n
	clone.owner = t.owner
	if len(n.children) > 0 {
		clone.children = n.children.clone()
	} else {
		clone.children = nil
	}
	return &clone
}

// edit makes the entry at path, and those above it, the transaction's own.
func (t *tx) edit(ctx context.Context, path string) (*node, error) {
	if err := t.write(ctx); err != nil {
		return nil, err
	}
	t.root = t.own(t.root)
	n := t.root
	for rest := path[1:]; rest != ""; {
		if !n.mode.IsDir() {
			return nil, vfs.ErrNotDir
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		run, index, found := n.children.search(name)
		if !found {
			return nil, vfs.ErrNotExist
		}
		slot := &n.children[run][index]
		*slot = t.own(*slot)
		n = *slot
	}
	if n.links == 0 {
		return t.editLinked(n.inode), nil
	}
	return n, nil
}

func (t *tx) ownLinks() {
	if !t.ownsLinks {
		linked := make(map[uint64]*node, len(t.linked)+1)
		maps.Copy(linked, t.linked)
		t.linked, t.ownsLinks = linked, true
	}
}

func (t *tx) editLinked(inode uint64) *node {
	t.ownLinks()
	n := t.own(t.linked[inode])
	t.linked[inode] = n
	return n
}

// place is where an entry is, or would be, in a directory that the transaction owns.
type place struct {
	dir   *node
	name  string
	entry *node
}

func (t *tx) place(ctx context.Context, path string) (place, error) {
	if path == "/" {
		return place{}, vfs.ErrBusy
	}
	parent, name := vfs.Split(path)
	dir, err := t.edit(ctx, parent)
	if err != nil {
		return place{}, err
	}
	if !dir.mode.IsDir() {
		return place{}, vfs.ErrNotDir
	}
	// The name is copied, so that it does not keep the path's memory alive.
	return place{dir, strings.Clone(name), dir.children.get(name)}, nil
}

func (t *tx) vacancy(ctx context.Context, path string) (place, error) {
	at, err := t.place(ctx, path)
	if at.entry != nil || path == "/" {
		err = vfs.ErrExist
	}
	return at, err
}

func (t *tx) occupied(ctx context.Context, path string) (place, error) {
	at, err := t.place(ctx, path)
	if err == nil && at.entry == nil {
		err = vfs.ErrNotExist
	}
	return at, err
}

func (t *tx) grow(n int64) error {
	err := t.quota.Grow(n)
	if err == nil {
		t.used += n
	}
	return err
}

func (t *tx) shrink(n int64) {
	t.quota.Adjust(-n)
	t.used -= n
}

func (t *tx) stamp(n *node, now time.Time) {
	if n.modified = now; now.After(t.newest) {
		t.newest = now
	}
}

func (t *tx) create(at place, mode fs.FileMode, content body, now time.Time) error {
	if err := t.grow(entryWeight(at.name) + int64(len(content.data))); err != nil {
		return err
	}
	at.dir.children.set(&node{name: at.name, mode: mode, links: 1, owner: t.owner, inode: serials.Add(1), modified: now, body: content})
	t.stamp(at.dir, now)
	return nil
}

// forget gives back what an entry held, apart from its children.
func (t *tx) forget(entry *node) {
	t.shrink(entryWeight(entry.name))
	if entry.links == 0 {
		inode := entry.inode
		entry = t.editLinked(inode)
		if entry.links--; entry.links > 0 {
			return
		}
		delete(t.linked, inode)
	}
	t.shrink(int64(len(entry.data)))
}

func (t *tx) Mkdir(ctx context.Context, path string, mode fs.FileMode, now time.Time) error {
	at, err := t.vacancy(ctx, path)
	if err != nil {
		return err
	}
	return t.create(at, mode|fs.ModeDir, body{}, now)
}

func (t *tx) Symlink(ctx context.Context, target, path string, now time.Time) error {
	at, err := t.vacancy(ctx, path)
	if err != nil {
		return err
	}
	return t.create(at, fs.ModeSymlink|0o777, body{data: []byte(target)}, now)
}

func (t *tx) Link(ctx context.Context, existing, path string, now time.Time) error {
	from, err := t.occupied(ctx, existing)
	if err != nil {
		return err
	}
	to, err := t.vacancy(ctx, path)
	if err != nil {
		return err
	}
	if from.entry.mode.IsDir() {
		return vfs.ErrNotPermitted
	}
	if err := t.grow(entryWeight(to.name)); err != nil {
		return err
	}
	inode := from.entry.inode
	if from.entry.links != 0 {
		t.ownLinks()
		t.linked[inode] = from.entry
		from.dir.children.set(&node{name: from.name, inode: inode})
	}
	t.editLinked(inode).links++
	to.dir.children.set(&node{name: to.name, inode: inode})
	t.stamp(to.dir, now)
	return nil
}

func (t *tx) Remove(ctx context.Context, path string, now time.Time) error {
	at, err := t.occupied(ctx, path)
	if err != nil {
		return err
	}
	if len(at.entry.children) > 0 {
		return vfs.ErrNotEmpty
	}
	t.forget(at.entry)
	at.dir.children.remove(at.name)
	t.stamp(at.dir, now)
	return nil
}

func (t *tx) RemoveTree(ctx context.Context, path string, now time.Time) error {
	at, err := t.occupied(ctx, path)
	if err != nil {
		return err
	}
	if !at.entry.each(func(n *node) bool { return vfs.Open(t.file(n).mode) }) {
		return errors.ErrUnsupported
	}
	at.entry.each(func(n *node) bool {
		t.forget(n)
		return true
	})
	at.dir.children.remove(at.name)
	t.stamp(at.dir, now)
	return nil
}

func (t *tx) Rename(ctx context.Context, fromPath, toPath string, now time.Time) error {
	from, err := t.occupied(ctx, fromPath)
	if err != nil {
		return err
	}
	to, err := t.place(ctx, toPath)
	switch isDir := from.entry.mode.IsDir(); {
	case err != nil:
		return err
	case to.entry != nil && to.entry.inode == from.entry.inode:
		return nil
	case vfs.Within(toPath, fromPath):
		return vfs.ErrInvalid
	case to.entry == nil:
	case isDir && !to.entry.mode.IsDir():
		return vfs.ErrNotDir
	case !isDir && to.entry.mode.IsDir():
		return vfs.ErrIsDir
	case len(to.entry.children) > 0:
		return vfs.ErrNotEmpty
	default:
		if err := t.checkFresh(toPath, to.entry); err != nil {
			return err
		}
	}
	if err := t.grow(entryWeight(to.name) - entryWeight(from.name)); err != nil {
		return err
	}
	if to.entry != nil {
		t.forget(to.entry)
	}
	from.dir.children.remove(from.name)
	moved := t.own(from.entry)
	moved.name = to.name
	to.dir.children.set(moved)
	t.stamp(from.dir, now)
	t.stamp(to.dir, now)
	return nil
}

// checkFresh fails if another writer has changed the file since this transaction last read it.
func (t *tx) checkFresh(path string, entry *node) (err error) {
	n := t.file(entry)
	for i := max(0, t.readCount-maxReads); i < t.readCount; i++ {
		if seen := &t.reads[i%maxReads]; seen.path == path {
			if err = nil; n.writer != t.id && n.serial > seen.serial {
				err = &fs.PathError{Op: "write", Path: path, Err: vfs.ErrStale}
			}
			*seen = read{}
		}
	}
	return err
}

func (t *tx) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	n, err := t.edit(ctx, path)
	if err == nil {
		n.mode = n.mode&fs.ModeType | mode&^fs.ModeType
	}
	return err
}

func (t *tx) Chtimes(ctx context.Context, path string, modified time.Time) error {
	n, err := t.edit(ctx, path)
	if err == nil {
		t.stamp(n, modified)
	}
	return err
}

func (t *tx) CopyTree(ctx context.Context, source vfs.Tx, from, to string, how vfs.Copy) error {
	source, err := vfs.HolderOf(ctx, source, from)
	if err != nil {
		return err
	}
	other, ok := source.(*tx)
	if !ok || other == t && vfs.Within(to, from) {
		return errors.ErrUnsupported
	}
	at, err := t.vacancy(ctx, to)
	if err != nil {
		return err
	}
	top, err := other.find(from)
	if err != nil {
		return err
	}
	weight := entryWeight(at.name) - entryWeight(top.name)
	if !top.each(func(n *node) bool {
		weight += entryWeight(n.name) + int64(len(other.file(n).data))
		return vfs.Open(other.file(n).mode)
	}) {
		return errors.ErrUnsupported
	}
	if err := t.grow(weight); err != nil {
		return err
	}
	duplicate := func(entry *node) *node {
		n := *other.file(entry)
		n.name, n.links, n.owner, n.inode = entry.name, 1, t.owner, serials.Add(1)
		if !how.Preserve {
			if n.modified = how.Now; n.mode&fs.ModeSymlink == 0 {
				n.mode &= fs.ModeType | fs.ModePerm&^how.Umask
			}
		}
		n.writer = t.id
		t.stamp(&n, n.modified)
		return &n
	}
	top = duplicate(top)
	top.name = at.name
	top.each(func(n *node) bool {
		n.children = n.children.clone()
		for _, nodes := range n.children {
			for i, child := range nodes {
				nodes[i] = duplicate(child)
			}
		}
		return true
	})
	at.dir.children.set(top)
	t.stamp(at.dir, how.Now)
	return nil
}

type draft struct {
	file
	tx *tx
}

func (t *tx) Draft(context.Context, string) (vfs.Draft, error) { return &draft{tx: t}, nil }

func (d *draft) Append(_ context.Context, p []byte) error {
	if err := d.tx.quota.Grow(int64(len(p))); err != nil {
		return err
	}
	if len(d.data) > 0 && len(p) > cap(d.data)-len(d.data) {
		d.data = slices.Grow(d.data, max(len(p), min(len(d.data), 256<<20))) // append's quarter steps copy too often
	}
	d.data = append(d.data, p...)
	return nil
}

func (d *draft) Close() {
	d.tx.quota.Adjust(-int64(len(d.data)))
	d.data = nil
}

func (d *draft) Publish(ctx context.Context, path string, how vfs.Publication) error {
	t, data := d.tx, d.data
	d.Close()
	if cap(data) > len(data)+len(data)/4+64 {
		data = slices.Clone(data)
	}
	at, err := t.place(ctx, path)
	content := body{data: data, serial: serials.Add(1), writer: t.id}
	switch {
	case err != nil:
		return err
	case at.entry == nil:
		return t.create(at, how.Mode, content, how.ModTime)
	case how.Way == vfs.Exclusive:
		return vfs.ErrExist
	case at.entry.mode.IsDir():
		return vfs.ErrIsDir
	case how.Way != vfs.Append:
		if err := t.checkFresh(path, at.entry); err != nil {
			return err
		}
	}
	if how.Way == vfs.Replace || !at.entry.mode.IsRegular() {
		if err := t.create(at, how.Mode, content, how.ModTime); err != nil {
			return err
		}
		t.forget(at.entry)
		return nil
	}
	n, err := t.edit(ctx, path)
	if err != nil {
		return err
	}
	growth := int64(len(data))
	if how.Way != vfs.Append {
		growth -= int64(len(n.data))
	}
	if err := t.grow(growth); err != nil {
		return err
	}
	if how.Way == vfs.Append {
		content = n.extended(data)
		content.writer = t.id
	}
	n.body = content
	t.stamp(n, how.ModTime)
	return nil
}
