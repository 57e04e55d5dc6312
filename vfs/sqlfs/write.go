package sqlfs

import (
	"context"
	"io/fs"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// edit makes the file at path, and the directories above it, the transaction's own. The transaction has the turn.
func (t *tx) edit(ctx context.Context, path string) (e *entry, err error) {
	e = &t.root
	for rest := path[1:]; rest != ""; {
		if !e.mode.IsDir() {
			return nil, vfs.ErrNotDir
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if e, err = t.editable(ctx, e, name); err != nil {
			return nil, err
		} else if e == nil {
			return nil, vfs.ErrNotExist
		}
	}
	if e.links == 0 {
		return t.editLinked(ctx, e.inode)
	}
	return e, nil
}

func (t *tx) editLinked(ctx context.Context, inode uint64) (*entry, error) {
	e, err := t.editable(ctx, &t.linked, key(inode))
	if err == nil && e == nil {
		err = ErrDamaged
	}
	return e, err
}

// place is where an entry is, or would be. Everything that changing it needs has been loaded, so that a change cannot
// fail halfway.
type place struct {
	dir    *entry // lasts until another directory gains or loses an entry
	name   string
	entry  entry
	exists bool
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
	at := place{dir: dir, name: strings.Clone(name)}
	e, err := t.editable(ctx, dir, name)
	if e != nil {
		if at.entry, at.exists = *e, true; e.links == 0 {
			_, err = t.editLinked(ctx, e.inode)
		}
	}
	return at, err
}

// target takes the turn, and returns the place that a change is about.
func (t *tx) target(ctx context.Context, path string) (place, error) {
	if err := t.write(ctx); err != nil {
		return place{}, err
	}
	return t.place(ctx, path)
}

func (t *tx) vacancy(ctx context.Context, path string) (place, error) {
	at, err := t.target(ctx, path)
	if at.exists || path == "/" {
		err = vfs.ErrExist
	}
	return at, err
}

func (t *tx) occupied(ctx context.Context, path string) (place, error) {
	at, err := t.target(ctx, path)
	if err == nil && !at.exists {
		err = vfs.ErrNotExist
	}
	return at, err
}

func nameWeight(name string) int64 { return vfs.EntrySize + int64(len(name)) }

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

func (t *tx) stamp(e *entry, now time.Time) {
	if e.modified = now; now.After(t.newest) {
		t.newest = now
	}
}

func (t *tx) newInode() uint64 {
	t.lastInode++
	return t.lastInode
}

// create puts a new file, link or directory in a place, instead of any file that is there.
func (t *tx) create(ctx context.Context, at place, e entry, now time.Time) error {
	if err := t.grow(nameWeight(at.name) + e.weight()); err != nil {
		return err
	}
	if at.exists {
		if err := t.forget(ctx, &at.entry); err != nil {
			return err
		}
	}
	e.name, e.links, e.inode, e.modified = at.name, 1, t.newInode(), now
	t.stamp(at.dir, now)
	return t.set(ctx, at.dir, e)
}

// forget gives back what an entry held, apart from what is under it.
func (t *tx) forget(ctx context.Context, e *entry) error {
	t.shrink(nameWeight(e.name))
	if e.links == 0 {
		shared, err := t.editLinked(ctx, e.inode)
		if err != nil {
			return err
		}
		if shared.links--; shared.links > 0 {
			return nil
		}
		e = new(*shared)
		if err := t.unset(ctx, &t.linked, e.name); err != nil {
			return err
		}
	}
	t.shrink(e.weight())
	t.drop(e)
	return nil
}

// drop counts an entry's stored content as garbage.
func (t *tx) drop(e *entry) {
	if t.dropped += e.weight(); e.body != nil {
		t.dropped -= int64(len(e.body.tail))
	}
}

func (t *tx) Mkdir(ctx context.Context, path string, mode fs.FileMode, now time.Time) error {
	at, err := t.vacancy(ctx, path)
	if err != nil {
		return err
	}
	return t.create(ctx, at, entry{mode: mode | fs.ModeDir}, now)
}

func (t *tx) Symlink(ctx context.Context, target, path string, now time.Time) error {
	at, err := t.vacancy(ctx, path)
	switch {
	case err != nil:
		return err
	case len(target) > vfs.MaxPath:
		return vfs.ErrNameTooLong
	}
	t.unsealed += int64(len(target))
	return t.create(ctx, at, entry{mode: fs.ModeSymlink | 0o777, size: int64(len(target)), body: &body{tail: []byte(target)}}, now)
}

func (t *tx) Link(ctx context.Context, existing, path string, now time.Time) error {
	from, err := t.occupied(ctx, existing)
	if err != nil {
		return err
	}
	to, err := t.place(ctx, path)
	switch {
	case to.exists || path == "/":
		return vfs.ErrExist
	case err != nil:
		return err
	case from.entry.mode.IsDir():
		return vfs.ErrNotPermitted
	}
	shared := from.entry
	if file, err := t.editable(ctx, &t.linked, key(shared.inode)); err != nil {
		return err
	} else if file != nil {
		shared = *file
	}
	if err := t.grow(nameWeight(to.name)); err != nil {
		return err
	}
	shared.name, shared.links = key(shared.inode), shared.links+1
	if err := t.set(ctx, &t.linked, shared); err != nil {
		return err
	}
	if err := t.set(ctx, from.dir, entry{name: from.name, inode: shared.inode}); err != nil {
		return err
	}
	t.stamp(to.dir, now)
	return t.set(ctx, to.dir, entry{name: to.name, inode: shared.inode})
}

func (t *tx) Remove(ctx context.Context, path string, now time.Time) error {
	at, err := t.occupied(ctx, path)
	switch {
	case err != nil:
		return err
	case at.entry.mode.IsDir() && at.entry.size > 0:
		return vfs.ErrNotEmpty
	}
	if err := t.reads.overwrite(path); err != nil {
		return err
	}
	if err := t.forget(ctx, &at.entry); err != nil {
		return err
	}
	t.stamp(at.dir, now)
	return t.unset(ctx, at.dir, at.name)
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
	case to.exists && to.entry.inode == from.entry.inode:
		return nil
	case vfs.Within(toPath, fromPath):
		return vfs.ErrInvalid
	case !to.exists:
	case isDir && !to.entry.mode.IsDir():
		return vfs.ErrNotDir
	case !isDir && to.entry.mode.IsDir():
		return vfs.ErrIsDir
	case isDir && to.entry.size > 0:
		return vfs.ErrNotEmpty
	}
	if err := t.reads.overwrite(toPath); err != nil {
		return err
	}
	if err := t.grow(nameWeight(to.name) - nameWeight(from.name)); err != nil {
		return err
	}
	if to.exists {
		if err := t.forget(ctx, &to.entry); err != nil {
			return err
		}
	}
	moved := from.entry
	moved.name = to.name
	t.stamp(to.dir, now)
	if err := t.set(ctx, to.dir, moved); err != nil {
		return err
	}
	if from, err = t.place(ctx, fromPath); err != nil {
		return err
	}
	t.stamp(from.dir, now)
	return t.unset(ctx, from.dir, from.name)
}

func (t *tx) change(ctx context.Context, path string, change func(*entry)) error {
	if err := t.write(ctx); err != nil {
		return err
	}
	e, err := t.edit(ctx, path)
	if err == nil {
		change(e)
	}
	return err
}

func (t *tx) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return t.change(ctx, path, func(e *entry) { e.mode = e.mode&fs.ModeType | mode&^fs.ModeType })
}

func (t *tx) Chtimes(ctx context.Context, path string, modified time.Time) error {
	return t.change(ctx, path, func(e *entry) { t.stamp(e, modified) })
}

func (d *draft) Publish(ctx context.Context, path string, how vfs.Publication) error {
	t := d.tx
	d.refund()
	at, err := t.target(ctx, path)
	switch {
	case err != nil:
	case at.exists && how.Way == vfs.Exclusive:
		err = vfs.ErrExist
	case at.entry.mode.IsDir():
		err = vfs.ErrIsDir
	case how.Way != vfs.Append:
		err = t.reads.overwrite(path)
	}
	var e *entry
	if err == nil && at.exists {
		e, err = t.edit(ctx, path)
	}
	t.unsealed += int64(len(d.body.tail))
	switch {
	case err != nil:
	case !at.exists || how.Way == vfs.Replace || !e.mode.IsRegular():
		err = t.create(ctx, at, entry{mode: how.Mode, size: d.size, body: d.body}, how.ModTime)
		d.published = err == nil
	case how.Way == vfs.Append && e.size > 0:
		err = d.appendTo(ctx, e, how.ModTime)
	default:
		if err = t.grow(d.size - e.size); err == nil {
			t.drop(e)
			t.stamp(e, how.ModTime)
			e.size, e.ref, e.signature, e.body, d.published = d.size, ID{}, nil, d.body, true
		}
	}
	return err
}

// appendTo adds the draft to a file: all of it or, if the deadline or a fault comes first, none.
func (d *draft) appendTo(ctx context.Context, e *entry, now time.Time) error {
	t := d.tx
	if err := t.reopen(ctx, e); err != nil {
		return err
	}
	var before *entry
	if int64(len(e.body.tail))+d.size > chunkSize { // that takes queries, so there must be a version to go back to
		if err := t.seal(ctx, e); err != nil {
			return err
		}
		before = new(*e)
		if err := t.reopen(ctx, e); err != nil {
			return err
		}
	}
	if err := t.grow(d.size); err != nil {
		return err
	}
	var err error
	if before == nil {
		err = t.appendTo(ctx, e.body, d.body.tail)
	} else if err = vfs.StreamFile(ctx, d, func(p []byte) error { return t.appendTo(ctx, e.body, p) }); err != nil {
		t.shrink(d.size)
		*e = *before
	}
	if err == nil {
		e.size += d.size
		t.stamp(e, now)
	}
	return err
}
