package overlay

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// raiseDir gives the upper store a directory that so far only the lower one has.
func (t *tx) raiseDir(ctx context.Context, dir string) error {
	in, err := t.layersOf(ctx, dir)
	if err != nil || in.upper {
		return err
	}
	info, err := t.Lstat(ctx, dir)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return vfs.ErrNotDir
	}
	return t.keepingTime(ctx, dir, func() error {
		delete(t.dirs, dir)
		return t.upper.Mkdir(ctx, dir, info.Mode&^fs.ModeType, info.ModTime)
	})
}

// keepingTime calls add, which copies path up, and leaves the time of its directory as it was.
func (t *tx) keepingTime(ctx context.Context, path string, add func() error) error {
	parent, _ := vfs.Split(path)
	if err := t.raiseDir(ctx, parent); err != nil {
		return err
	}
	before, err := t.upper.Lstat(ctx, parent)
	if err == nil {
		err = add()
	}
	if err != nil {
		return err
	}
	return t.upper.Chtimes(ctx, parent, before.ModTime)
}

// raise copies an entry to the upper store, unless it is there.
func (t *tx) raise(ctx context.Context, path string) error {
	holder, name, _, err := t.locate(ctx, path)
	if err != nil || holder == t.upper {
		return err
	}
	info, err := t.Lstat(ctx, path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return t.raiseDir(ctx, path)
	}
	return t.keepingTime(ctx, path, func() error {
		if err := t.record(ctx, path); err != nil {
			return err
		}
		return copyEntry(ctx, holder, name, info, t.upper, path)
	})
}

// copyEntry copies a file or a link.
func copyEntry(ctx context.Context, from vfs.Tx, fromName string, info vfs.Info, to vfs.Tx, toName string) error {
	if !info.IsSymlink() {
		return vfs.CopyFile(ctx, from, fromName, to, toName, vfs.Publication{Way: vfs.Replace, Mode: info.Mode, ModTime: info.ModTime})
	}
	target, err := from.Readlink(ctx, fromName)
	if err != nil {
		return err
	}
	return to.Symlink(ctx, target, toName, info.ModTime)
}

// covers reports whether the lower store has an entry that the upper one would hide at path.
func (t *tx) covers(ctx context.Context, path string) (bool, error) {
	parent, _ := vfs.Split(path)
	in, err := t.layersOf(ctx, parent)
	if err != nil || !in.lower {
		return false, err
	}
	if _, err = t.lower.Lstat(ctx, t.below(path)); vfs.Missing(err) {
		return false, nil
	}
	return err == nil, err
}

// prepare readies the upper store for an entry at path, and reports whether it took away a whiteout.
func (t *tx) prepare(ctx context.Context, path string, now time.Time) (wasRemoved bool, err error) {
	parent, _ := vfs.Split(path)
	if err := t.raiseDir(ctx, parent); err != nil {
		return false, err
	}
	info, err := t.upper.Lstat(ctx, path)
	switch delete(t.dirs, path); {
	case vfs.Missing(err):
		return false, t.record(ctx, path)
	case err == nil && info.Mode&whiteout != 0:
		return true, t.upper.Remove(ctx, path, now)
	}
	return false, err
}

// create calls add for a path that must be free. If that fails, what was removed there stays removed.
func (t *tx) create(ctx context.Context, path string, now time.Time, add func(wasRemoved bool) error) error {
	if _, err := t.Lstat(ctx, path); err == nil {
		return vfs.ErrExist
	} else if !errors.Is(err, vfs.ErrNotExist) {
		return err
	}
	return t.put(ctx, path, now, add)
}

func (t *tx) put(ctx context.Context, path string, now time.Time, add func(wasRemoved bool) error) error {
	wasRemoved, err := t.prepare(ctx, path, now)
	if err != nil {
		return err
	}
	if err = add(wasRemoved); err != nil && wasRemoved {
		if failure := t.whiteOut(context.WithoutCancel(ctx), path, now); failure != nil {
			return failure
		}
	}
	return err
}

func (t *tx) whiteOut(ctx context.Context, path string, now time.Time) error {
	return vfs.Put(ctx, t.upper, path, nil, vfs.Publication{Way: vfs.Replace, Mode: whiteout, ModTime: now})
}

func (t *tx) Mkdir(ctx context.Context, path string, mode fs.FileMode, now time.Time) error {
	return t.create(ctx, path, now, func(wasRemoved bool) error {
		if wasRemoved {
			mode |= opaque
		}
		return t.upper.Mkdir(ctx, path, mode, now)
	})
}

func (t *tx) Symlink(ctx context.Context, target, path string, now time.Time) error {
	return t.create(ctx, path, now, func(bool) error { return t.upper.Symlink(ctx, target, path, now) })
}

func (t *tx) Link(ctx context.Context, existing, path string, now time.Time) error {
	if err := t.raise(ctx, existing); err != nil {
		return err
	}
	return t.create(ctx, path, now, func(bool) error { return t.upper.Link(ctx, existing, path, now) })
}

func (t *tx) Remove(ctx context.Context, path string, now time.Time) error {
	info, err := t.Lstat(ctx, path)
	if err == nil && info.IsDir() {
		var entries []vfs.Info
		if entries, err = t.ReadDir(ctx, path, 0); len(entries) > 0 {
			err = vfs.ErrNotEmpty
		}
	}
	if err != nil {
		return err
	}
	return t.remove(ctx, path, info.IsDir(), now)
}

func (t *tx) RemoveTree(ctx context.Context, path string, now time.Time) error {
	check := func(_ string, info vfs.Info) error {
		if !vfs.Open(info.Mode) {
			return errors.ErrUnsupported
		}
		return nil
	}
	info, err := t.Lstat(ctx, path)
	if err == nil {
		err = check(path, info)
	}
	if err == nil && info.IsDir() {
		err = vfs.Walk(ctx, t, path, check)
	}
	if err != nil {
		return err
	}
	return t.remove(ctx, path, true, now)
}

func (t *tx) remove(ctx context.Context, path string, isDir bool, now time.Time) error {
	if vfs.Within(t.at, path) {
		return vfs.ErrBusy
	}
	covers, err := t.covers(ctx, path)
	if err != nil {
		return err
	}
	holder, _, _, err := t.locate(ctx, path)
	if err == nil && covers {
		parent, _ := vfs.Split(path)
		if err = t.raiseDir(ctx, parent); err == nil && (holder != t.upper || isDir) {
			err = t.record(ctx, path)
		}
	}
	if err == nil && holder == t.upper && (isDir || !covers) {
		err = vfs.RemoveAll(ctx, t.upper, path, now)
	}
	if isDir {
		t.dirs = nil
	}
	if delete(t.dirs, path); err != nil || !covers {
		return err
	}
	return t.whiteOut(ctx, path, now)
}

// Rename answers ErrCrossDevice for a directory that the lower store has a part in, as Linux's overlay does.
func (t *tx) Rename(ctx context.Context, from, to string, now time.Time) error {
	info, err := t.Lstat(ctx, from)
	if err != nil {
		return err
	}
	old, err := t.Lstat(ctx, to)
	switch exists := err == nil; {
	case !exists && !errors.Is(err, vfs.ErrNotExist):
		return err
	case exists && old.Inode == info.Inode:
		return nil
	case vfs.Within(to, from):
		return vfs.ErrInvalid
	case vfs.Within(t.at, from):
		return vfs.ErrBusy
	case exists && info.IsDir() && !old.IsDir():
		return vfs.ErrNotDir
	case exists && !info.IsDir() && old.IsDir():
		return vfs.ErrIsDir
	}
	covers, err := t.covers(ctx, from)
	if err == nil && info.IsDir() {
		err = t.readyDirectory(ctx, from, to, covers, old.IsDir(), now)
	}
	if err == nil {
		err = t.raise(ctx, from)
	}
	if err != nil {
		return err
	}
	err = t.put(ctx, to, now, func(wasRemoved bool) error {
		if info.IsDir() && wasRemoved {
			if err := t.upper.Chmod(ctx, from, info.Mode|opaque); err != nil {
				return err
			}
		}
		return t.upper.Rename(ctx, from, to, now)
	})
	if t.dirs = nil; err != nil || !covers {
		return err
	}
	return t.whiteOut(ctx, from, now)
}

func (t *tx) readyDirectory(ctx context.Context, from, to string, covers, replaces bool, now time.Time) error {
	if replaces {
		if entries, err := t.ReadDir(ctx, to, 0); err != nil || len(entries) > 0 {
			return errors.Join(hostFault(err), vfs.ErrNotEmpty)
		}
	}
	if in, err := t.layersOf(ctx, from); err != nil {
		return err
	} else if covers && in.lower {
		return vfs.ErrCrossDevice
	}
	if replaces {
		return t.remove(ctx, to, true, now)
	}
	return nil
}

func (t *tx) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	if path == t.at {
		return vfs.ErrNotPermitted
	}
	if err := t.raise(ctx, path); err != nil {
		return err
	}
	info, err := t.upper.Lstat(ctx, path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		mode |= touched | info.Mode&opaque
	}
	return t.upper.Chmod(ctx, path, mode)
}

func (t *tx) Chtimes(ctx context.Context, path string, modified time.Time) error {
	if err := t.raise(ctx, path); err != nil {
		return err
	}
	return t.upper.Chtimes(ctx, path, modified)
}

func (t *tx) CopyTree(ctx context.Context, source vfs.Tx, from, to string, how vfs.Copy) error {
	copier, ok := t.upper.(vfs.TreeCopier)
	if !ok {
		return errors.ErrUnsupported
	}
	if other, ok := source.(*tx); ok {
		var err error
		if source, from, err = other.soleHolder(ctx, from); err != nil {
			return err
		}
	}
	return t.create(ctx, to, how.Now, func(wasRemoved bool) error {
		if err := copier.CopyTree(ctx, source, from, to, how); err != nil || !wasRemoved {
			return err
		}
		info, err := t.upper.Lstat(ctx, to)
		if err != nil || !info.IsDir() {
			return err
		}
		return t.upper.Chmod(ctx, to, info.Mode|opaque)
	})
}

// soleHolder returns the one store that a tree comes from, as it is there, or errors.ErrUnsupported.
func (t *tx) soleHolder(ctx context.Context, path string) (vfs.Tx, string, error) {
	holder, name, info, err := t.locate(ctx, path)
	if err != nil {
		return nil, "", err
	}
	if holder == t.lower && t.writable == 0 && path != t.at {
		return holder, name, nil
	}
	if covers, err := t.covers(ctx, path); err != nil || holder != t.upper || vfs.Within(t.at, path) || info.IsDir() && covers {
		return nil, "", errors.Join(err, errors.ErrUnsupported)
	}
	return holder, name, nil
}

type draft struct {
	vfs.Draft
	tx *tx
}

func (t *tx) Draft(ctx context.Context, path string) (vfs.Draft, error) {
	d, err := t.upper.Draft(ctx, path)
	return draft{d, t}, err
}

func (d draft) Publish(ctx context.Context, path string, how vfs.Publication) error {
	t := d.tx
	old, err := t.Lstat(ctx, path)
	switch exists := err == nil; {
	case !exists && !errors.Is(err, vfs.ErrNotExist):
		return err
	case !exists:
	case how.Way == vfs.Exclusive:
		return vfs.ErrExist
	case old.IsDir():
		return vfs.ErrIsDir
	case old.Inode&upperInode != 0:
		return d.Draft.Publish(ctx, path, how)
	case how.Way == vfs.Append:
		if err := t.raise(ctx, path); err != nil {
			return err
		}
	case how.Way == vfs.Overwrite && old.IsRegular():
		how.Mode = old.Mode
	}
	return t.put(ctx, path, how.ModTime, func(bool) error { return d.Draft.Publish(ctx, path, how) })
}
