package whelk

import (
	"context"
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
)

var epoch = time.Unix(0, 0)

// makeDirectories adds to a root store those that a sandbox has, and those above the mounts.
func makeDirectories(ctx context.Context, root vfs.FS, mounts []files.Mount) error {
	dirs := []string{"/usr", interp.Home, interp.Workspace}
	for _, m := range mounts {
		parent, _ := vfs.Split(m.Path)
		dirs = append(dirs, parent)
	}
	return vfs.Update(ctx, root, func(tx vfs.Tx) error {
		if _, err := tx.Lstat(ctx, "/tmp"); vfs.Missing(err) {
			if err := tx.Mkdir(ctx, "/tmp", 0o777|fs.ModeSticky, epoch); err != nil && !errors.As(err, new(vfs.Errno)) {
				return err
			}
		}
		for _, dir := range dirs {
			// What a script has put in a directory's place is its own affair.
			if err := vfs.MkdirAll(ctx, tx, dir, epoch); err != nil && !errors.As(err, new(vfs.Errno)) {
				return err
			}
		}
		return nil
	})
}

// skeleton is the empty sandbox, which each shell forks.
var skeleton = sync.OnceValue(func() *memfs.FS {
	root := memfs.New()
	if err := makeDirectories(context.Background(), root, nil); err != nil {
		panic(err) // a store in memory without a quota cannot fail
	}
	return root
})

// fixed is what /usr/bin and /dev share: entries that are made up when they are asked for, and hold nothing.
type fixed struct{ vfs.Unwritable }

func (fixed) Traits() vfs.Traits                               { return vfs.Traits{ReadOnly: true} }
func (fixed) Readlink(context.Context, string) (string, error) { return "", vfs.ErrInvalid }
func (fixed) Newest(context.Context) (time.Time, error)        { return epoch, nil }

func (fixed) Open(_ context.Context, path string) (vfs.File, error) {
	return emptyFile{fixedEntry(path, 0o555)}, nil
}

func fixedEntry(path string, mode fs.FileMode) vfs.Info {
	sum := fnv.New32()
	_, _ = io.WriteString(sum, path)
	_, name := vfs.Split(path)
	return vfs.Info{Name: name, Mode: mode, Links: 1, ModTime: epoch, Inode: uint64(sum.Sum32())}
}

func listFixed(ctx context.Context, tx vfs.Tx, dir string, names []string) (entries []vfs.Info, err error) {
	entries = make([]vfs.Info, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		entries[i], err = tx.Lstat(ctx, vfs.Join(dir, names[i]))
	}
	return entries, err
}

type emptyFile struct{ info vfs.Info }

func (f emptyFile) Info() vfs.Info                                 { return f.info }
func (emptyFile) Read(context.Context, int64, int) ([]byte, error) { return nil, io.EOF }
func (emptyFile) Close()                                           {}

// programFS shows a shell's commands as files.
type programFS struct {
	fixed
	shell *Shell
}

func (p *programFS) Begin(context.Context, *vfs.Quota) (vfs.Tx, error) { return p, nil }

func (p *programFS) Lstat(_ context.Context, path string) (vfs.Info, error) {
	switch {
	case path == "/":
		return fixedEntry(path, fs.ModeDir|0o555), nil
	case p.shell.command(path[1:]) != nil || slices.Contains(programBuiltins(), path[1:]):
		return fixedEntry(path, 0o555), nil
	}
	return vfs.Info{}, vfs.ErrNotExist
}

func (p *programFS) ReadDir(ctx context.Context, dir string, _ vfs.Need) ([]vfs.Info, error) {
	names := append(p.shell.commandNames(), programBuiltins()...)
	slices.Sort(names)
	return listFixed(ctx, p, dir, slices.Compact(names))
}

// deviceFS names the devices. Package files gives them their behaviour.
type deviceFS struct{ fixed }

var deviceNames = []string{"fd", "full", "null", "random", "stderr", "stdin", "stdout", "tty", "urandom", "zero"}

func (d deviceFS) Begin(context.Context, *vfs.Quota) (vfs.Tx, error) { return d, nil }

func (deviceFS) Lstat(_ context.Context, path string) (vfs.Info, error) {
	_, err := strconv.ParseUint(strings.TrimPrefix(path, "/fd/"), 10, 16)
	switch {
	case path == "/" || path == "/fd":
		return fixedEntry(path, fs.ModeDir|0o555), nil
	case err == nil || slices.Contains(deviceNames, path[1:]):
		return fixedEntry(path, fs.ModeDevice|fs.ModeCharDevice|0o666), nil
	}
	return vfs.Info{}, vfs.ErrNotExist
}

func (d deviceFS) ReadDir(ctx context.Context, dir string, _ vfs.Need) ([]vfs.Info, error) {
	if dir == "/" {
		return listFixed(ctx, d, dir, deviceNames)
	}
	return listFixed(ctx, d, dir, []string{"0", "1", "2"})
}
