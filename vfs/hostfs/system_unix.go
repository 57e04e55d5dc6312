//go:build linux || darwin || freebsd || netbsd || openbsd

package hostfs

import (
	"encoding/binary"
	"io/fs"
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/whelk-sh/whelk/vfs"
)

// nonblocking keeps the opening of a FIFO from waiting for a writer.
const nonblocking = unix.O_NONBLOCK

// directory is an open directory. Reading goes around os.Root, whose files cost twice the calls and whose listings
// examine every entry. It stays within the root, since each call takes a single name and follows no link.
type directory int

// handle is a file that is open for reading.
type handle int

func topOf(root *os.Root) (directory, error) {
	file, err := root.Open(".")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return directory(file.Fd()).enter(".")
}

// uninterrupted repeats a call that a signal has cut short, as on FUSE and NFS the runtime's own can.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != unix.EINTR { //nolint:errorlint // a bare errno
			return max(n, 0), err
		}
	}
}

func (d directory) openAt(name string, flags int) (int, error) {
	return uninterrupted(func() (int, error) {
		return unix.Openat(int(d), name, flags|unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|nonblocking, 0)
	})
}

func (d directory) enter(name string) (directory, error) {
	fd, err := d.openAt(name, unix.O_DIRECTORY)
	return directory(fd), err
}

func (d directory) close() { _ = unix.Close(int(d)) }

func (d directory) lstat(name string) (vfs.Info, error) {
	var stat unix.Stat_t
	if _, err := uninterrupted(func() (int, error) { return 0, unix.Fstatat(int(d), name, &stat, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return vfs.Info{}, err
	}
	return describe(name, &stat), nil
}

func (d directory) remove(name string, isDir bool) error {
	flags := 0
	if isDir {
		flags = unix.AT_REMOVEDIR
	}
	_, err := uninterrupted(func() (int, error) { return 0, unix.Unlinkat(int(d), name, flags) })
	return err
}

func (d directory) open(name string) (handle, vfs.Info, error) {
	fd, err := d.openAt(name, unix.O_NOCTTY)
	if err != nil {
		return 0, vfs.Info{}, err
	}
	var stat unix.Stat_t
	if _, err = uninterrupted(func() (int, error) { return 0, unix.Fstat(fd, &stat) }); err != nil {
		_ = unix.Close(fd)
		return 0, vfs.Info{}, err
	}
	return handle(fd), describe(name, &stat), nil
}

func (h handle) ReadAt(p []byte, offset int64) (int, error) {
	return uninterrupted(func() (int, error) { return unix.Pread(int(h), p, offset) })
}

func (h handle) Close() error { return unix.Close(int(h)) }

// read appends the directory's entries.
func (d directory) read(found []dirent) ([]dirent, error) {
	var layout unix.Dirent
	var buffer [8192]byte
	for {
		n, err := uninterrupted(func() (int, error) { return unix.ReadDirent(int(d), buffer[:]) })
		if n == 0 {
			return found, err
		}
		records := string(buffer[:n]) // one allocation for all the names
		for at := uintptr(0); at < uintptr(n); at += uintptr(binary.NativeEndian.Uint16(buffer[at+unsafe.Offsetof(layout.Reclen):])) {
			name, _, _ := strings.Cut(records[at+unsafe.Offsetof(layout.Name):], "\x00")
			if name != "." && name != ".." {
				found = append(found, dirent{name, kindOf(uint32(buffer[at+unsafe.Offsetof(layout.Type)]) << 12)}) // DTTOIF
			}
		}
	}
}

func kindOf(mode uint32) fs.FileMode {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	case unix.S_IFIFO:
		return fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return fs.ModeSocket
	case unix.S_IFBLK:
		return fs.ModeDevice
	case unix.S_IFCHR:
		return fs.ModeDevice | fs.ModeCharDevice
	}
	return unknownKind
}

//nolint:unconvert // the types of these fields differ between systems
func describe(name string, stat *unix.Stat_t) vfs.Info {
	mode := kindOf(uint32(stat.Mode)) | fs.FileMode(stat.Mode)&fs.ModePerm
	for i, special := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if stat.Mode&(unix.S_ISVTX<<i) != 0 {
			mode |= special
		}
	}
	return vfs.Info{
		Name: name, Mode: mode, Size: stat.Size, ModTime: time.Unix(stat.Mtim.Unix()),
		Inode: stat.Ino, Links: max(uint32(stat.Nlink), 1),
	}
}
