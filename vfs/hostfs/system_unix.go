//go:build unix

package hostfs

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/whelk-sh/whelk/vfs"
)

// nonblocking keeps the opening of a FIFO from waiting for a writer.
const nonblocking = syscall.O_NONBLOCK

func identity(stat fs.FileInfo) (inode uint64, links uint32) {
	system := stat.Sys().(*syscall.Stat_t)
	return system.Ino, max(uint32(system.Nlink), 1) //nolint:unconvert // its type differs between systems
}

// Reading goes around package os, whose files cost twice the calls and whose listings in a Root examine every entry.
// It stays within the root: the directory was opened through it, and a single name is opened without following a link.

// handle is a file that is open for reading.
type handle int

func (d *directory) openAt(name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(int(d.file.Fd()), name, flags|unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|nonblocking, 0)
		if err != unix.EINTR { //nolint:errorlint // a bare errno
			return fd, err
		}
	}
}

func (d *directory) open(name string) (handle, vfs.Info, error) {
	fd, err := d.openAt(name, unix.O_NOCTTY)
	if err != nil {
		return 0, vfs.Info{}, err
	}
	var stat unix.Stat_t
	switch err = unix.Fstat(fd, &stat); {
	case err != nil:
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		err = vfs.ErrIsDir
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		err = vfs.ErrSpecialFile
	default:
		return handle(fd), describe(name, &stat), nil
	}
	_ = unix.Close(fd)
	return 0, vfs.Info{}, err
}

func (h handle) ReadAt(p []byte, offset int64) (int, error) {
	for {
		n, err := unix.Pread(int(h), p, offset)
		if err != unix.EINTR { //nolint:errorlint // a bare errno
			return max(n, 0), err
		}
	}
}

func (h handle) Close() error { return unix.Close(int(h)) }

// names lists the entries with only their types.
func (d *directory) names() ([]fs.DirEntry, error) {
	fd, err := d.openAt(".", unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	listing := os.NewFile(uintptr(fd), ".")
	defer listing.Close()
	return listing.ReadDir(-1)
}

// details lists a directory in this one with all of each entry's Info, through a single descriptor.
func (d *directory) details(name string, names []string) ([]vfs.Info, error) {
	fd, err := d.openAt(name, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd) //nolint:errcheck // it was only read
	var buffer [8192]byte
	for n, all := 1, names == nil; all && n > 0; {
		if n, err = unix.ReadDirent(fd, buffer[:]); err != nil {
			return nil, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	entries := make([]vfs.Info, 0, len(names))
	var stat unix.Stat_t
	for _, name := range names {
		if err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err == nil {
			entries = append(entries, describe(name, &stat))
		} else if err != unix.ENOENT { //nolint:errorlint // a bare errno, for an entry that has just been removed
			return nil, err
		}
	}
	return entries, nil
}

func describe(name string, stat *unix.Stat_t) vfs.Info {
	mode := fs.FileMode(stat.Mode) & fs.ModePerm
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	case unix.S_IFIFO:
		mode |= fs.ModeNamedPipe
	case unix.S_IFSOCK:
		mode |= fs.ModeSocket
	case unix.S_IFBLK:
		mode |= fs.ModeDevice
	case unix.S_IFCHR:
		mode |= fs.ModeDevice | fs.ModeCharDevice
	}
	for i, special := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if stat.Mode&(unix.S_ISVTX<<i) != 0 {
			mode |= special
		}
	}
	return vfs.Info{
		Name: name, Mode: mode, Size: stat.Size, ModTime: time.Unix(stat.Mtim.Unix()),
		Inode: stat.Ino, Links: max(uint32(stat.Nlink), 1), //nolint:unconvert // its type differs between systems
	}
}
