package transfer

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/hostfs"
)

// kept are the bits of a mode that reach the host. A script must not make a program that runs as whoever exports it.
const kept = fs.ModePerm | fs.ModeSticky

// Export copies all of source into a directory of the host, which it makes if need be, and writes nowhere else.
//
// In a directory that is not empty it replaces files of the same names, each in one step, and first refuses the whole
// if it would change a path that options protect.
func Export(ctx context.Context, source vfs.FS, dir string, options hostfs.Options, progress Progress) error {
	return vfs.Update(ctx, source, func(from vfs.Tx) error {
		top, err := from.Lstat(ctx, "/")
		if err != nil {
			return about("/", err)
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		present, err := os.ReadDir(dir)
		if err == nil && len(present) > 0 {
			err = check(ctx, from, dir, options)
		}
		if err != nil {
			return err
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		ex := exporter{from: from, root: root, merges: len(present) > 0, progress: progress, names: make(map[uint64]string)}
		if err := ex.copyDirectory(ctx, root, "/"); err != nil || ex.merges {
			return err
		}
		return root.Chtimes(".", time.Time{}, top.ModTime)
	})
}

// check asks the host's store about each entry that differs from the one there.
func check(ctx context.Context, from vfs.Tx, dir string, options hostfs.Options) error {
	options.Write = true
	host, err := hostfs.Open(dir, options)
	if err != nil {
		return err
	}
	defer host.Close()
	return vfs.Update(ctx, host, func(to vfs.Tx) error {
		var refusals []error
		err := vfs.Walk(ctx, from, "/", func(path string, info vfs.Info) error {
			if info.Mode&fs.ModeIrregular != 0 {
				return nil
			}
			content := func() ([]byte, error) { return vfs.ContentOf(ctx, from, path, info) }
			err := to.(vfs.Guard).Permit(ctx, path, info.Mode, content)
			if _, refused := errors.AsType[*vfs.Refusal](err); refused && !isThere(ctx, to, path, info, content) {
				refusals = append(refusals, about(path, err))
			}
			return nil
		})
		return errors.Join(append(refusals, err)...)
	})
}

func isThere(ctx context.Context, to vfs.Tx, path string, info vfs.Info, content func() ([]byte, error)) bool {
	old, err := to.Lstat(ctx, path)
	if err != nil || old.Mode != info.Mode || info.IsDir() {
		return err == nil && old.Mode == info.Mode
	}
	before, err := vfs.ContentOf(ctx, to, path, old)
	after, failure := content()
	return err == nil && failure == nil && bytes.Equal(before, after)
}

type exporter struct {
	from     vfs.Tx
	root     *os.Root
	merges   bool
	progress Progress
	names    map[uint64]string // the first of each file that has several
}

func (ex *exporter) copyDirectory(ctx context.Context, dir *os.Root, path string) error {
	entries, err := ex.from.ReadDir(ctx, path, vfs.Details|vfs.Descendants)
	for i := 0; i < len(entries) && err == nil; i++ {
		switch info, below := entries[i], vfs.Join(path, entries[i].Name); {
		case len(below) > vfs.MaxPath:
			err = about(path, vfs.ErrNameTooLong)
		case info.Mode&fs.ModeIrregular != 0: // an overlay's mark of a removed file
		case info.IsDir():
			err = ex.copySubdirectory(ctx, dir, below, info)
		default:
			err = about(below, ex.copyEntry(ctx, dir, below, info))
		}
	}
	return errors.Join(err, ctx.Err())
}

func (ex *exporter) copySubdirectory(ctx context.Context, parent *os.Root, path string, info vfs.Info) error {
	old, err := parent.Lstat(info.Name)
	switch {
	case err != nil:
		err = parent.Mkdir(info.Name, 0o700)
	case old.IsDir():
		err = parent.Chmod(info.Name, old.Mode()|0o700)
	default: // a link in particular is replaced, and not followed
		err = errors.Join(parent.Remove(info.Name), parent.Mkdir(info.Name, 0o700))
	}
	if err != nil {
		return about(path, err)
	}
	dir, err := parent.OpenRoot(info.Name)
	if err != nil {
		return about(path, err)
	}
	defer dir.Close()
	if err := ex.copyDirectory(ctx, dir, path); err != nil {
		return err
	}
	return about(path, errors.Join(parent.Chmod(info.Name, info.Mode&(kept|fs.ModeSetgid)), parent.Chtimes(info.Name, time.Time{}, info.ModTime)))
}

func (ex *exporter) copyEntry(ctx context.Context, dir *os.Root, path string, info vfs.Info) (err error) {
	name := info.Name
	if ex.merges {
		name = ".whelk-export-" + rand.Text()
	}
	parent, _ := vfs.Split(path)
	switch first := ex.names[info.Inode]; {
	case info.IsSymlink():
		var target string
		if target, err = ex.from.Readlink(ctx, path); err == nil {
			err = dir.Symlink(target, name)
		}
		if err == nil {
			err = setLinkTime(dir, name, info.ModTime)
		}
	case first != "" && ex.root.Link(first[1:], vfs.Join(parent, name)[1:]) == nil: // failing that, it is a copy
	default:
		if err = ex.writeFile(ctx, dir, name, path, info); info.Links > 1 {
			ex.names[info.Inode] = path
		}
	}
	if ex.merges && err == nil {
		err = dir.Rename(name, info.Name)
	}
	if ex.merges && err != nil {
		_ = dir.Remove(name)
	}
	ex.progress.Copied(1, 0)
	return err
}

func (ex *exporter) writeFile(ctx context.Context, dir *os.Root, name, path string, info vfs.Info) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = vfs.Stream(ctx, ex.from, path, func(p []byte) error {
		ex.progress.Copied(0, int64(len(p)))
		_, err := file.Write(p)
		return err
	})
	if err = errors.Join(err, file.Chmod(info.Mode&kept), file.Close()); err != nil {
		return errors.Join(err, dir.Remove(name))
	}
	return dir.Chtimes(name, time.Time{}, info.ModTime)
}
