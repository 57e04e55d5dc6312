// Package transfer copies trees between a store and the host, with their modes, times and links.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// Progress hears how a copy is going.
type Progress interface {
	Copied(files, bytes int64)
	// Skipped names a FIFO, a socket or a device.
	Skipped(path string)
}

// Import copies all of source into a directory of target, in one commit. It replaces entries of the same names.
func Import(ctx context.Context, source, target vfs.FS, dir string, progress Progress) error {
	return vfs.Update(ctx, source, func(from vfs.Tx) error {
		return vfs.Update(ctx, target, func(to vfs.Tx) error {
			top, err := from.Lstat(ctx, "/")
			if err == nil {
				err = vfs.MkdirAll(ctx, to, dir, time.Unix(0, 0))
			}
			if err != nil {
				return err
			}
			im := importer{from: from, to: to, dir: dir, progress: progress, names: make(map[uint64]string)}
			top.Mode |= 0o700 // a workspace that cannot be written in is of no use
			return im.copyDirectory(ctx, "/", top)
		})
	})
}

type importer struct {
	from, to vfs.Tx
	dir      string
	progress Progress
	names    map[uint64]string // the first of each file that has several
}

func (im *importer) copyDirectory(ctx context.Context, path string, info vfs.Info) error {
	entries, err := im.from.ReadDir(ctx, path, vfs.Details)
	if err != nil {
		return about(path, err)
	}
	for _, entry := range entries {
		below := vfs.Join(path, entry.Name)
		if err = about(below, errors.Join(ctx.Err(), im.copyEntry(ctx, below, entry))); err == nil && entry.IsDir() {
			err = im.copyDirectory(ctx, below, entry)
		}
		if err != nil {
			return err
		}
	}
	name := im.dir
	if path != "/" {
		name += path
	}
	return errors.Join(im.to.Chmod(ctx, name, info.Mode), im.to.Chtimes(ctx, name, info.ModTime))
}

func about(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", "."+path, err)
}

func (im *importer) copyEntry(ctx context.Context, path string, info vfs.Info) error {
	name := im.dir + path
	if len(name) > vfs.MaxPath {
		return vfs.ErrNameTooLong
	}
	if !info.IsDir() && !info.IsRegular() && !info.IsSymlink() {
		im.progress.Skipped(path[1:])
		return nil
	}
	old, err := im.to.Lstat(ctx, name)
	switch {
	case vfs.Missing(err):
		err = nil
	case err != nil || old.IsDir() && info.IsDir():
		return err
	default: // this fails on a directory that holds something
		err = im.to.Remove(ctx, name, info.ModTime)
	}
	switch first := im.names[info.Inode]; {
	case err != nil:
		return err
	case info.IsDir():
		return im.to.Mkdir(ctx, name, info.Mode, info.ModTime)
	case info.IsSymlink():
		target, err := im.from.Readlink(ctx, path)
		if err != nil {
			return err
		}
		return im.to.Symlink(ctx, target, name, info.ModTime)
	case first != "":
		return im.to.Link(ctx, first, name, info.ModTime)
	case info.Links > 1 && info.Inode != 0:
		im.names[info.Inode] = name
	}
	return im.copyFile(ctx, path, name, info)
}

func (im *importer) copyFile(ctx context.Context, path, name string, info vfs.Info) error {
	draft, err := im.to.Draft(ctx, name)
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := vfs.Stream(ctx, im.from, path, func(p []byte) error {
		im.progress.Copied(0, int64(len(p)))
		return draft.Append(ctx, p)
	}); err != nil {
		return err
	}
	im.progress.Copied(1, 0)
	return draft.Publish(ctx, name, vfs.Publication{Way: vfs.Exclusive, Mode: info.Mode, ModTime: info.ModTime})
}
