package hostfs

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

func (t *tx) grow(n int64) error {
	err := t.quota.Grow(n)
	if err == nil {
		t.written.Add(n)
	}
	return err
}

// shrink gives back no more than this store has added, so that removing the host's files buys no room.
func (t *tx) shrink(n int64) { _ = t.grow(-min(n, max(t.written.Load(), 0))) }

func noContent() ([]byte, error) { return nil, nil }

// add makes an entry, if it is permitted and there is room.
func (t *tx) add(ctx context.Context, path string, mode fs.FileMode, content func() ([]byte, error), create func(*os.Root, string) error) error {
	if err := t.Permit(ctx, path, mode, content); err != nil {
		return err
	}
	if err := t.grow(vfs.EntrySize); err != nil {
		return err
	}
	err := t.rooted(path, create)
	if err != nil {
		t.shrink(vfs.EntrySize)
	}
	return err
}

func (t *tx) Mkdir(ctx context.Context, path string, mode fs.FileMode, now time.Time) error {
	return t.add(ctx, path, fs.ModeDir, noContent, func(root *os.Root, name string) error {
		if err := root.Mkdir(name, mode&fs.ModePerm); err != nil {
			return err
		}
		return errors.Join(root.Chmod(name, mode&allowedBits), root.Chtimes(name, time.Time{}, now))
	})
}

// allowedBits leaves out the set-ID bits, which would lend the host's user to whoever ran the file.
const allowedBits = fs.ModePerm | fs.ModeSticky

func (t *tx) Symlink(ctx context.Context, target, path string, _ time.Time) error {
	return t.add(ctx, path, fs.ModeSymlink, func() ([]byte, error) { return []byte(target), nil }, func(root *os.Root, name string) error {
		return root.Symlink(target, name)
	})
}

func (t *tx) Link(ctx context.Context, existing, path string, _ time.Time) error {
	info, err := t.Lstat(ctx, existing)
	switch {
	case err != nil:
		return err
	case t.isSecret(existing):
		return errSecret
	}
	return t.add(ctx, path, info.Mode, t.contentOf(ctx, existing, info), func(root *os.Root, name string) error { return root.Link(existing[1:], name) })
}

func (t *tx) contentOf(ctx context.Context, path string, info vfs.Info) func() ([]byte, error) {
	return func() ([]byte, error) { return vfs.ContentOf(ctx, t, path, info) }
}

func (t *tx) Remove(ctx context.Context, path string, _ time.Time) error {
	info, err := t.Lstat(ctx, path)
	if err == nil {
		err = t.Permit(ctx, path, info.Mode, nil)
	}
	if err == nil {
		err = t.remove(path, info)
	}
	if err != nil {
		return err
	}
	if info.IsDir() {
		info.Size = 0
	}
	t.shrink(vfs.EntrySize + info.Size)
	return nil
}

func (t *tx) remove(path string, info vfs.Info) error {
	t.dirs.forget(path)
	return t.within(path, func(dir directory, name string) error { return dir.remove(name, info.IsDir()) })
}

func (t *tx) Rename(ctx context.Context, from, to string, _ time.Time) error {
	info, err := t.Lstat(ctx, from)
	if err != nil {
		return err
	}
	permit := func(path string, info vfs.Info) error {
		if t.isSecret(path) {
			return errSecret
		}
		if err := t.Permit(ctx, path, info.Mode, nil); err != nil {
			return err
		}
		return t.Permit(ctx, to+path[len(from):], info.Mode, t.contentOf(ctx, path, info))
	}
	if err = permit(from, info); err == nil && info.IsDir() {
		err = vfs.Walk(ctx, t, from, permit)
	}
	if err != nil {
		return err
	}
	// os.Root refuses to rename onto any directory, where rename(2) replaces an empty one.
	if old, missing := t.Lstat(ctx, to); missing == nil && old.IsDir() && old.Inode != info.Inode {
		switch {
		case !info.IsDir():
			return vfs.ErrIsDir
		case vfs.Within(to, from):
			return vfs.ErrInvalid
		}
		if err := t.remove(to, old); err != nil {
			return err
		}
	}
	t.dirs.forget(from)
	return translate(t.root.Rename(from[1:], to[1:]))
}

// detach readies an entry for a change of attributes: a file with other names, which may lie outside, becomes a copy.
func (t *tx) detach(ctx context.Context, path string) (vfs.Info, error) {
	info, err := t.Lstat(ctx, path)
	if err == nil {
		err = t.Permit(ctx, path, info.Mode, t.contentOf(ctx, path, info))
	}
	if err == nil && info.IsRegular() && info.Links > 1 {
		err = vfs.Put(ctx, t, path, nil, vfs.Publication{Way: vfs.Append, ModTime: info.ModTime})
	}
	return info, err
}

func (t *tx) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	info, err := t.detach(ctx, path)
	switch {
	case err != nil || info.IsSymlink():
		return err
	case info.IsRegular() && mode&(fs.ModeSetuid|fs.ModeSetgid) != 0:
		return &vfs.Refusal{Reason: "a set-ID bit on a file of the host is not supported"}
	}
	return t.rooted(path, func(root *os.Root, name string) error { return root.Chmod(name, mode) })
}

func (t *tx) Chtimes(ctx context.Context, path string, modified time.Time) error {
	info, err := t.detach(ctx, path)
	switch {
	case err != nil:
		return err
	case info.IsSymlink():
		return &vfs.Refusal{Reason: "setting the time of a link on the host is not supported"}
	}
	return t.rooted(path, func(root *os.Root, name string) error { return root.Chtimes(name, time.Time{}, modified) })
}

// draft holds a small file in memory, and a larger one in a hidden file.
type draft struct {
	tx    *tx
	small []byte
	file
	hidden *os.File // nil until it spills
	path   string   // of the hidden file, or of the directory for it
}

func (t *tx) Draft(ctx context.Context, path string) (vfs.Draft, error) {
	if err := t.Permit(ctx, path, 0, noContent); err != nil {
		return nil, err
	}
	dir, _ := vfs.Split(path)
	return &draft{tx: t, path: dir}, nil
}

func (d *draft) spill() (err error) {
	if d.hidden != nil {
		return nil
	}
	d.path = vfs.Join(d.path, draftPrefix+rand.Text())
	if d.hidden, err = d.tx.root.OpenFile(d.path[1:], os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		d.content = d.hidden
		_, err = d.hidden.Write(d.small)
	}
	d.small = nil
	return translate(err)
}

func (d *draft) Append(_ context.Context, p []byte) error {
	if err := d.tx.grow(int64(len(p))); err != nil {
		return err
	}
	if d.info.Size += int64(len(p)); d.hidden == nil && d.info.Size <= 64<<10 {
		d.small = append(d.small, p...)
		return nil
	}
	if err := d.spill(); err != nil {
		return err
	}
	_, err := d.hidden.Write(p)
	return translate(err)
}

func (d *draft) Read(ctx context.Context, offset int64, limit int) ([]byte, error) {
	if d.hidden == nil && offset < d.info.Size {
		return d.small[offset:min(offset+int64(limit), d.info.Size)], nil
	}
	return d.file.Read(ctx, offset, limit)
}

func (d *draft) Close() {
	if d.file.Close(); d.hidden != nil {
		_ = d.tx.root.Remove(d.path[1:])
	}
	d.tx.shrink(d.info.Size)
	d.hidden, d.small, d.info.Size = nil, nil, 0
}

func (d *draft) Publish(ctx context.Context, path string, how vfs.Publication) error {
	t := d.tx
	old, err := t.Lstat(ctx, path)
	exists := err == nil
	switch {
	case !exists && !errors.Is(err, vfs.ErrNotExist):
		return err
	case exists && how.Way == vfs.Exclusive:
		return vfs.ErrExist
	case old.IsDir():
		return vfs.ErrIsDir
	case exists && old.IsRegular() && how.Way != vfs.Replace:
		if how.Mode = old.Mode; how.Way == vfs.Append {
			return d.appendTo(ctx, path, old, how)
		}
	}
	err = t.Permit(ctx, path, 0, func() ([]byte, error) { return vfs.ReadSmall(ctx, d) })
	if err == nil {
		err = t.grow(vfs.EntrySize)
	}
	if d.hidden == nil {
		d.path, _ = vfs.Split(path) // which may have been renamed
	}
	if err == nil {
		err = d.spill()
	}
	if err != nil {
		return err
	}
	name := d.path[1:]
	if err = errors.Join(d.hidden.Chmod(how.Mode&allowedBits), d.hidden.Close(), t.root.Chtimes(name, time.Time{}, how.ModTime)); err != nil {
		return translate(err)
	}
	if how.Way == vfs.Exclusive { // only a link fails if someone else has just made the file
		if err = t.root.Link(name, path[1:]); err == nil {
			err = t.root.Remove(name)
		}
	} else {
		err = t.root.Rename(name, path[1:])
	}
	if err != nil {
		return translate(err)
	}
	if d.hidden, d.content, d.info.Size = nil, nil, 0; exists {
		t.shrink(vfs.EntrySize + old.Size)
	}
	return nil
}

func (d *draft) appendTo(ctx context.Context, path string, old vfs.Info, how vfs.Publication) error {
	t := d.tx
	if old.Links > 1 || isGitConfig(path) { // the whole is written anew, and checked as a whole
		whole, err := t.Draft(ctx, path)
		if err != nil {
			return err
		}
		defer whole.Close()
		add := func(p []byte) error { return whole.Append(ctx, p) }
		if err := errors.Join(vfs.Stream(ctx, t, path, add), vfs.StreamFile(ctx, d, add)); err != nil {
			return err
		}
		how.Way = vfs.Overwrite
		return whole.Publish(ctx, path, how)
	}
	if err := t.Permit(ctx, path, 0, noContent); err != nil {
		return err
	}
	return t.rooted(path, func(root *os.Root, name string) error {
		out, err := root.OpenFile(name, os.O_WRONLY|os.O_APPEND|nonblocking, 0)
		if err != nil {
			return err
		}
		// Once begun it is finished, or else undone.
		if err = vfs.StreamFile(context.WithoutCancel(ctx), d, func(p []byte) error {
			_, err := out.Write(p)
			return err
		}); err != nil {
			return errors.Join(err, out.Truncate(old.Size), out.Close())
		}
		d.info.Size = 0
		return errors.Join(out.Close(), root.Chtimes(name, time.Time{}, how.ModTime))
	})
}
