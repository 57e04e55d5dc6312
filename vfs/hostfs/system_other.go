//go:build !(linux || darwin || freebsd || netbsd || openbsd)

package hostfs

import (
	"hash/maphash"
	"io/fs"
	"os"

	"github.com/whelk-sh/whelk/vfs"
)

const nonblocking = 0

// directory is an open directory.
type directory struct{ root *os.Root }

func topOf(root *os.Root) (directory, error) { return directory{root}.enter(".") }

func (d directory) enter(name string) (directory, error) {
	root, err := d.root.OpenRoot(name)
	return directory{root}, err
}

func (d directory) close() { _ = d.root.Close() }

func (d directory) lstat(name string) (vfs.Info, error) {
	stat, err := d.root.Lstat(name)
	if err != nil {
		return vfs.Info{}, err
	}
	return describe(stat), nil
}

func (d directory) remove(name string, _ bool) error { return d.root.Remove(name) }

func (d directory) open(name string) (*os.File, vfs.Info, error) {
	file, err := d.root.Open(name)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	stat, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, vfs.Info{}, err
	}
	return file, describe(stat), nil
}

// read appends the directory's entries.
func (d directory) read(found []dirent) ([]dirent, error) {
	entries, err := fs.ReadDir(d.root.FS(), ".")
	for _, entry := range entries {
		found = append(found, dirent{entry.Name(), entry.Type()})
	}
	return found, err
}

var identitySeed = maphash.MakeSeed()

// describe makes an identity of what a listing tells, which here has no inode.
func describe(stat fs.FileInfo) vfs.Info {
	info := vfs.Info{Name: stat.Name(), Mode: stat.Mode(), Size: stat.Size(), ModTime: stat.ModTime(), Links: 1}
	type key struct {
		name           string
		size, modified int64
	}
	info.Inode = maphash.Comparable(identitySeed, key{info.Name, info.Size, info.ModTime.UnixNano()}) >> 20
	return info
}
