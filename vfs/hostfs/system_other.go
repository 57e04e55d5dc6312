//go:build !unix

package hostfs

import (
	"errors"
	"hash/maphash"
	"io/fs"
	"os"

	"github.com/whelk-sh/whelk/vfs"
)

const nonblocking = 0

var identitySeed = maphash.MakeSeed()

// identity makes do with what a listing tells, on a system where that has no inode.
func identity(stat fs.FileInfo) (inode uint64, links uint32) {
	type key struct {
		name           string
		size, modified int64
	}
	return maphash.Comparable(identitySeed, key{stat.Name(), stat.Size(), stat.ModTime().UnixNano()}) >> 20, 1
}

func (d *directory) open(name string) (*os.File, vfs.Info, error) {
	file, err := d.Open(name)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	stat, err := file.Stat()
	switch {
	case err != nil:
	case stat.IsDir():
		err = vfs.ErrIsDir
	case !stat.Mode().IsRegular():
		err = vfs.ErrSpecialFile
	default:
		return file, infoOf(stat), nil
	}
	_ = file.Close()
	return nil, vfs.Info{}, err
}

func (d *directory) names() ([]fs.DirEntry, error) { return fs.ReadDir(d.FS(), ".") }

func (d *directory) details(name string, _ []string) (entries []vfs.Info, err error) {
	names, err := fs.ReadDir(d.FS(), name)
	for _, entry := range names {
		if stat, err := entry.Info(); err == nil {
			entries = append(entries, infoOf(stat))
		} else if !errors.Is(err, fs.ErrNotExist) { // unless it has just been removed
			return nil, err
		}
	}
	return entries, err
}
