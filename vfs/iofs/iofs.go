// Package iofs makes a read-only store of any [fs.FS], such as an embed.FS or a zip archive.
package iofs

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"path"

	"github.com/whelk-sh/whelk/vfs"
)

// New returns a read-only store of files, which must be safe for concurrent use.
func New(files fs.FS) vfs.FS { return &store{files: files, seed: maphash.MakeSeed()} }

type store struct {
	vfs.Unwritable
	files fs.FS
	seed  maphash.Seed
}

func (s *store) Traits() vfs.Traits                                { return vfs.Traits{ReadOnly: true} }
func (s *store) Begin(context.Context, *vfs.Quota) (vfs.Tx, error) { return s, nil }

func relative(name string) string { return path.Clean("./" + name) }

func translate(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid):
		return vfs.ErrNotExist
	case errors.Is(err, fs.ErrPermission):
		return vfs.ErrPermission
	}
	return err
}

func (s *store) info(name string, stat fs.FileInfo) vfs.Info {
	mode := stat.Mode()
	if mode.Perm() == 0 { // as fstest.MapFS leaves it
		if mode |= 0o444; mode.IsDir() {
			mode |= 0o111
		}
	}
	return vfs.Info{Name: stat.Name(), Mode: mode, Links: 1, Size: stat.Size(), ModTime: stat.ModTime(), Inode: maphash.String(s.seed, name) >> 18}
}

func (s *store) Lstat(_ context.Context, name string) (vfs.Info, error) {
	stat, err := fs.Lstat(s.files, relative(name))
	if err != nil {
		return vfs.Info{}, translate(err)
	}
	return s.info(name, stat), nil
}

func (s *store) ReadDir(_ context.Context, dir string, _ vfs.Need) ([]vfs.Info, error) {
	entries, err := fs.ReadDir(s.files, relative(dir))
	infos := make([]vfs.Info, len(entries))
	for i, entry := range entries {
		stat, err := entry.Info()
		if err != nil {
			return nil, translate(err)
		}
		infos[i] = s.info(vfs.Join(dir, entry.Name()), stat)
	}
	return infos, translate(err)
}

func (s *store) Readlink(_ context.Context, name string) (string, error) {
	target, err := fs.ReadLink(s.files, relative(name))
	return target, translate(err)
}

func (s *store) Open(ctx context.Context, name string) (vfs.File, error) {
	info, err := s.Lstat(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, vfs.ErrIsDir
	case !info.IsRegular():
		return nil, vfs.ErrSpecialFile
	}
	f := &file{store: s, name: relative(name), info: info}
	if f.opened, err = s.files.Open(f.name); err != nil {
		return nil, translate(err)
	}
	return f, nil
}

type file struct {
	store    *store
	name     string
	info     vfs.Info
	opened   fs.File
	position int64
	buffer   []byte
}

func (f *file) Info() vfs.Info { return f.info }
func (f *file) Close()         { _ = f.opened.Close() }

func (f *file) Read(_ context.Context, offset int64, limit int) ([]byte, error) {
	if err := f.seek(offset); err != nil {
		return nil, err
	}
	if f.buffer == nil {
		f.buffer = make([]byte, min(f.info.Size+1, 128<<10))
	}
	n, err := io.ReadAtLeast(f.opened, f.buffer[:min(limit, len(f.buffer))], 1)
	f.position += int64(n)
	return f.buffer[:n], err
}

// seek reads its way to a place in a file that cannot seek, as a compressed one cannot.
func (f *file) seek(offset int64) (err error) {
	if seeker, ok := f.opened.(io.Seeker); ok && offset != f.position {
		f.position, err = seeker.Seek(min(offset, f.info.Size), io.SeekStart)
		return err
	}
	if offset < f.position {
		again, err := f.store.files.Open(f.name)
		if err != nil {
			return translate(err)
		}
		f.Close()
		f.opened, f.position = again, 0
	}
	skipped, err := io.CopyN(io.Discard, f.opened, offset-f.position)
	f.position += skipped
	return err
}
