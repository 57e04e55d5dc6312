package files

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// Descriptors gives /dev/fd its meaning.
type Descriptors interface {
	// Descriptor returns the ends of an open descriptor; both are nil if it is closed.
	Descriptor(fd int) (*stream.Reader, *stream.Writer)
}

// Files is the filesystem as one command sees it. Paths are as a script writes them, relative to Dir. Errors are bare
// [vfs.Errno] or [*vfs.Refusal] values, ready to follow a name and a colon. What a command leaves open is closed for it.
type Files struct {
	view        *View
	descriptors Descriptors
	opened      []closer

	// Dir is the working directory, with no link in it.
	Dir string
	// Umask is cleared from the modes of new files and directories.
	Umask fs.FileMode
}

type closer interface{ abandon() }

// At returns the filesystem as seen from dir.
func (v *View) At(dir string, umask fs.FileMode, descriptors Descriptors) Files {
	return Files{view: v, descriptors: descriptors, Dir: dir, Umask: umask}
}

const (
	maxLinks      = 40
	maxCachedDirs = 4096
)

// found is where a path leads.
type found struct {
	path   string // resolved; set whenever the directory that would hold it exists
	info   vfs.Info
	exists bool
}

// resolve follows a path. A missing last name is not an error.
func (f *Files) resolve(path string, follow bool) (found, error) {
	v := f.view
	switch {
	case path == "" || strings.IndexByte(path, 0) >= 0:
		return found{}, vfs.ErrNotExist
	case len(path) > vfs.MaxPath:
		return found{}, vfs.ErrNameTooLong
	}
	at, links := f.Dir, 0
	if path[0] == '/' {
		at = "/"
	}
	// Most paths lie in a directory that an earlier call went through.
	if slash := strings.LastIndexByte(path, '/'); slash > 0 && slash < len(path)-1 && len(v.dirs) > 0 {
		dir := strings.TrimPrefix(path[:slash], "./")
		if path[0] != '/' {
			dir = vfs.Join(at, dir)
		}
		if _, known := v.dirs[dir]; known {
			at, path = dir, path[slash+1:]
		}
	}
	mustBeDir := false
	for {
		path = strings.TrimLeft(path, "/")
		if path == "" {
			info, err := v.lstat(at)
			return found{at, info, err == nil}, err
		}
		name, rest, slash := strings.Cut(path, "/")
		last := strings.TrimLeft(rest, "/") == ""
		mustBeDir = mustBeDir || last && slash
		if err := v.enter(at); err != nil {
			return found{}, err
		}
		if name == "." || name == ".." {
			if path = rest; name == ".." {
				at, _ = vfs.Split(at)
			}
			continue
		}
		next := vfs.Join(at, name)
		if len(name) > vfs.MaxName || len(next) > vfs.MaxPath {
			return found{}, vfs.ErrNameTooLong
		}
		if _, known := v.dirs[next]; known && !last {
			at, path = next, rest
			continue
		}
		info, err := v.lstat(next)
		switch {
		case err == vfs.ErrNotExist && last: //nolint:errorlint // screened errors are bare
			return found{path: next}, nil
		case err != nil:
			return found{}, err
		case info.IsSymlink() && (follow || slash):
			if links++; links > maxLinks {
				return found{}, vfs.ErrLoop
			}
			target, err := v.readlink(next)
			if err != nil {
				return found{}, err
			}
			if path, follow = target, follow || last; !last {
				path += "/" + rest
			}
			if strings.HasPrefix(target, "/") {
				at = "/"
			}
		case !info.IsDir() && (mustBeDir || !last):
			return found{}, vfs.ErrNotDir
		case last:
			return found{next, info, true}, nil
		default:
			if info.Mode&0o100 != 0 {
				v.remember(next)
			}
			at, path = next, rest
		}
	}
}

// enter checks that names may be looked up in a directory.
func (v *View) enter(dir string) error {
	if _, known := v.dirs[dir]; known || dir == "/" {
		return nil
	}
	info, err := v.lstat(dir)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return vfs.ErrNotExist
	case info.Mode&0o100 == 0:
		return vfs.ErrPermission
	}
	v.remember(dir)
	return nil
}

func (v *View) remember(dir string) {
	if v.dirs == nil {
		v.dirs = make(map[string]struct{})
	} else if len(v.dirs) >= maxCachedDirs {
		clear(v.dirs)
	}
	v.dirs[dir] = struct{}{}
}

func (v *View) readlink(path string) (string, error) {
	ctx, tx, inner := v.call(path)
	target, err := tx.Readlink(ctx, inner)
	return target, v.screen(path, err)
}

func (f *Files) existing(path string, follow bool) (found, error) {
	at, err := f.resolve(path, follow)
	if err == nil && !at.exists {
		err = vfs.ErrNotExist
	}
	return at, err
}

// Stat describes a file, following a symbolic link.
func (f *Files) Stat(path string) (vfs.Info, error) { return f.stat(path, true) }

// Lstat describes a file or a symbolic link.
func (f *Files) Lstat(path string) (vfs.Info, error) { return f.stat(path, false) }

func (f *Files) stat(path string, follow bool) (vfs.Info, error) {
	at, err := f.existing(path, follow)
	if fd, ok := descriptorAt(at.path); ok {
		return f.statDescriptor(fd)
	}
	return at.info, err
}

// Readlink returns a symbolic link's target.
func (f *Files) Readlink(path string) (string, error) {
	at, err := f.existing(path, false)
	if err != nil {
		return "", err
	}
	if !at.info.IsSymlink() {
		return "", vfs.ErrInvalid
	}
	return f.view.readlink(at.path)
}

// RealPath returns the absolute path with no link, "." or ".." in it. The last name need not exist.
func (f *Files) RealPath(path string) (string, error) {
	at, err := f.resolve(path, true)
	return at.path, err
}

// Abs joins a relative path to the working directory, and does not clean it.
func (f *Files) Abs(path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return vfs.Join(f.Dir, path)
}

// Chdir changes Dir, for this command only.
func (f *Files) Chdir(path string) error {
	at, err := f.existing(path, true)
	switch {
	case err != nil:
		return err
	case !at.info.IsDir():
		return vfs.ErrNotDir
	case at.info.Mode&0o100 == 0:
		return vfs.ErrPermission
	}
	f.Dir = at.path
	return nil
}

// CloseAll closes what the command left open. A file opened with [vfs.Replace] is discarded.
func (f *Files) CloseAll() {
	for len(f.opened) > 0 {
		last := f.opened[len(f.opened)-1]
		f.opened = f.opened[:len(f.opened)-1]
		last.abandon()
	}
}

// Detach hands what has been opened over to the caller, which must close it.
func (f *Files) Detach() {
	for _, c := range f.opened {
		switch c := c.(type) {
		case *fileSource:
			c.owner = nil
		case *Output:
			c.owner = nil
		}
	}
	f.opened = f.opened[:0]
}

func (f *Files) untrack(c closer) {
	if f != nil {
		f.opened = without(f.opened, c)
	}
}

// without removes an element, looking from the end, where the latest is.
func without[T comparable](list []T, element T) []T {
	for i, l := range slices.Backward(list) {
		if l == element {
			var zero T
			copy(list[i:], list[i+1:])
			list[len(list)-1] = zero
			return list[:len(list)-1]
		}
	}
	return list
}
