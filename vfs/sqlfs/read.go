package sqlfs

import (
	"context"
	"encoding/binary"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// key spells a number so that it sorts as a name.
func key(n uint64) string { return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), n)) }

// find returns the entry at path, which may be a mere name.
func (o *objects) find(ctx context.Context, version *tree, path string) (e *entry, err error) {
	e = &version.root
	for rest := path[1:]; rest != ""; {
		if !e.mode.IsDir() {
			return nil, vfs.ErrNotDir
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if e, err = o.lookup(ctx, e, name); err != nil {
			return nil, err
		} else if e == nil {
			return nil, vfs.ErrNotExist
		}
	}
	return e, nil
}

// fileOf returns the entry that holds the content and attributes of e.
func (o *objects) fileOf(ctx context.Context, version *tree, e *entry) (*entry, error) {
	if e.links != 0 {
		return e, nil
	}
	e, err := o.lookup(ctx, &version.linked, key(e.inode))
	if err == nil && e == nil {
		err = ErrDamaged
	}
	return e, err
}

func (o *objects) fileAt(ctx context.Context, version *tree, path string) (*entry, error) {
	e, err := o.find(ctx, version, path)
	if err != nil {
		return nil, err
	}
	return o.fileOf(ctx, version, e)
}

func (t *tx) stat(ctx context.Context, path string) (*entry, error) {
	if err := t.read(ctx); err != nil {
		return nil, err
	}
	return t.fileAt(ctx, &t.tree, path)
}

func (t *tx) Lstat(ctx context.Context, path string) (vfs.Info, error) {
	e, err := t.stat(ctx, path)
	if err != nil {
		return vfs.Info{}, err
	}
	_, name := vfs.Split(path)
	return e.info(name), nil
}

func (t *tx) ReadDir(ctx context.Context, path string, need vfs.Need) ([]vfs.Info, error) {
	dir, err := t.stat(ctx, path)
	switch {
	case err != nil:
		return nil, err
	case !dir.mode.IsDir():
		return nil, vfs.ErrNotDir
	case need&vfs.Descendants != 0:
		if err := t.fetchDirectories(ctx, path, dir); err != nil {
			return nil, err
		}
	}
	entries := make([]vfs.Info, 0, min(dir.size, 1<<20))
	sieves := t.search.active()
	err = t.each(ctx, dir, func(e *entry) error {
		file, err := t.fileOf(ctx, &t.tree, e)
		if err != nil {
			return err
		}
		entries = append(entries, file.info(e.name))
		for _, s := range sieves {
			s.learn(file)
		}
		return nil
	})
	return entries, err
}

func (t *tx) Readlink(ctx context.Context, path string) (string, error) {
	e, err := t.stat(ctx, path)
	if err != nil {
		return "", err
	}
	info := e.info("")
	if !info.IsSymlink() {
		return "", vfs.ErrInvalid
	}
	link := file{tx: t, entry: *e, path: path}
	defer link.releaseBuffer()
	target, err := vfs.ReadSmall(ctx, &link)
	return string(target), err
}

func (t *tx) Open(ctx context.Context, path string) (vfs.File, error) {
	e, err := t.stat(ctx, path)
	switch {
	case err != nil:
		return nil, err
	case e.mode.IsDir():
		return nil, vfs.ErrIsDir
	case !e.mode.IsRegular():
		return nil, vfs.ErrInvalid
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.reads.add(path)
	t.openFiles++
	return &file{tx: t, entry: *e, path: path}, nil
}

func (t *tx) Newest(ctx context.Context) (time.Time, error) {
	err := t.read(ctx)
	return t.newest, err
}
