// Package hostfs is a directory of the host as a store.
//
// It is opened as an [os.Root], and neither ".." nor a link leaves the directory, and nothing is read until it is
// asked for. A file is written beside its place and then renamed into it, so it is never half written and no hard link
// elsewhere is changed. Changes take effect at once: to keep them apart, put package overlay on top.
package hostfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/whelk-sh/whelk/vfs"
)

// Options configures a store. The zero value is read-only.
type Options struct {
	// Write lets changes through, but for those that could get code run on the host.
	Write bool
	// AllowWrite lists patterns, as in an ignore file, of protected paths that may be written after all.
	AllowWrite []string
	// Hide lists files and directories of the host that the sandbox can neither see nor replace.
	Hide []string
	// Secret, if set, picks the files whose content is refused. It is given paths such as "/config/.env".
	Secret func(path string) bool
}

// FS is a directory of the host.
type FS struct {
	root    *os.Root
	options Options
	hidden  []string
	written atomic.Int64 // what this store has added to the directory
}

// Open opens a directory. Close releases it.
func Open(dir string, options Options) (*FS, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &FS{root: root, options: options}
	top, err := realPath(dir)
	for i := 0; i < len(options.Hide) && err == nil; i++ {
		var hidden string
		hidden, err = realPath(options.Hide[i])
		if relative, outside := filepath.Rel(top, hidden); outside == nil && filepath.IsLocal(relative) {
			f.hidden = append(f.hidden, strings.ToLower("/"+filepath.ToSlash(relative)))
		}
	}
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return f, nil
}

// realPath resolves a path whose last names need not exist yet, nor be reachable.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil && path != filepath.Dir(path) {
		resolved, err = realPath(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

// Close releases the directory.
func (f *FS) Close() error { return f.root.Close() }

// Traits implements vfs.FS.
func (f *FS) Traits() vfs.Traits {
	return vfs.Traits{ReadOnly: !f.options.Write, Immediate: f.options.Write}
}

// Begin implements vfs.FS.
func (f *FS) Begin(_ context.Context, quota *vfs.Quota) (vfs.Tx, error) {
	quota.Adjust(max(f.written.Load(), 0))
	return &tx{FS: f, quota: quota}, nil
}

type tx struct {
	*FS
	quota *vfs.Quota
	dirs  openDirs
}

func (t *tx) Commit(context.Context) error {
	t.dirs.forget("/")
	return nil
}

func (t *tx) Rollback(ctx context.Context) error { return t.Commit(ctx) }

// draftPrefix starts the name of a file that is still being written.
const draftPrefix = ".whelk-draft-"

func (f *FS) isHidden(path string) bool {
	return strings.Contains(path, draftPrefix) ||
		slices.ContainsFunc(f.hidden, func(hidden string) bool { return vfs.Within(strings.ToLower(path), hidden) })
}

var errnos = map[syscall.Errno]vfs.Errno{
	syscall.ENOTDIR: vfs.ErrNotDir, syscall.EISDIR: vfs.ErrIsDir, syscall.ENOTEMPTY: vfs.ErrNotEmpty, syscall.ELOOP: vfs.ErrLoop,
	syscall.ENAMETOOLONG: vfs.ErrNameTooLong, syscall.EINVAL: vfs.ErrInvalid, syscall.EROFS: vfs.ErrReadOnly, syscall.EBUSY: vfs.ErrBusy,
	syscall.EXDEV: vfs.ErrCrossDevice, syscall.ENOSPC: vfs.ErrNoSpace, syscall.EPERM: vfs.ErrNotPermitted, syscall.ENXIO: vfs.ErrNoDevice,
}

// translate words an error for the script, without the host's paths.
func translate(err error) error {
	if err == nil {
		return nil
	}
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch pathError, fromRoot := errors.AsType[*fs.PathError](err); {
	case errnos[errno] != "":
		return errnos[errno]
	case errors.Is(err, fs.ErrNotExist):
		return vfs.ErrNotExist
	case errors.Is(err, fs.ErrExist):
		return vfs.ErrExist
	case errors.Is(err, fs.ErrPermission):
		return vfs.ErrPermission
	case fromSystem:
		return &vfs.Refusal{Reason: errno.Error()}
	case fromRoot:
		return &vfs.Refusal{Reason: pathError.Err.Error()}
	}
	return err
}

func (t *tx) Lstat(_ context.Context, path string) (info vfs.Info, err error) {
	err = t.within(path, func(dir directory, name string) (err error) {
		info, err = dir.lstat(name)
		return err
	})
	return info, err
}

// rooted calls use with path as the root knows it.
func (t *tx) rooted(path string, use func(root *os.Root, name string) error) error {
	if t.isHidden(path) {
		return vfs.ErrNotExist
	}
	return translate(use(t.root, cmp.Or(path[1:], ".")))
}

func (t *tx) Readlink(_ context.Context, path string) (target string, err error) {
	err = t.rooted(path, func(root *os.Root, name string) (err error) {
		target, err = root.Readlink(name)
		return err
	})
	return filepath.ToSlash(target), err
}

var errSecret = &vfs.Refusal{Reason: "reading this file is not supported: it may hold secrets, and the shell's owner has not exposed it"}

func (f *FS) isSecret(path string) bool { return f.options.Secret != nil && f.options.Secret(path) }

func (t *tx) Open(_ context.Context, path string) (vfs.File, error) {
	if t.isSecret(path) {
		return nil, errSecret
	}
	opened := new(file)
	if err := t.within(path, func(dir directory, name string) (err error) {
		opened.content, opened.info, err = dir.open(name)
		return err
	}); err != nil {
		return nil, err
	}
	if opened.info.IsRegular() {
		return opened, nil
	}
	if opened.Close(); opened.info.IsDir() {
		return nil, vfs.ErrIsDir
	}
	return nil, vfs.ErrSpecialFile
}

const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

type file struct {
	content interface {
		io.ReaderAt
		io.Closer
	}
	info   vfs.Info
	buffer *[bufferSize]byte
}

func (f *file) Info() vfs.Info { return f.info }

// Read goes as far as the file went when it was opened, which saves the call that would find its end.
func (f *file) Read(_ context.Context, offset int64, limit int) ([]byte, error) {
	if offset >= f.info.Size {
		return nil, io.EOF
	}
	if f.buffer == nil {
		f.buffer = buffers.Get().(*[bufferSize]byte)
	}
	n, err := f.content.ReadAt(f.buffer[:min(int64(limit), bufferSize, f.info.Size-offset)], offset)
	if n > 0 {
		return f.buffer[:n], nil
	}
	return nil, cmp.Or(translate(err), io.EOF)
}

func (f *file) Close() {
	if f.buffer != nil {
		buffers.Put(f.buffer)
		f.buffer = nil
	}
	if f.content != nil {
		_ = f.content.Close()
		f.content = nil
	}
}
