package archive

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

var errOutside = errors.New("it would lie outside the destination")

// extractor makes an archive's members under one directory, and nothing outside it.
type extractor struct {
	copier
	root        string // absolute, with no link in it
	directories []madeDirectory
}

// madeDirectory gets its mode and time last, when nothing more goes into it.
type madeDirectory struct {
	path     string
	mode     fs.FileMode
	modified time.Time
}

func hasDotDot(name string) bool { return strings.Contains("/"+name+"/", "/../") }

// place makes a member's missing directories and returns its path, in which only the last name may be a link.
func (x *extractor) place(c *command.Call, name string) (string, error) {
	if hasDotDot(name) {
		return "", errOutside
	}
	parents, base := path.Split(path.Clean("/" + name))
	dir := x.root
	for part := range strings.FieldsFuncSeq(parents, func(r rune) bool { return r == '/' }) {
		dir = vfs.Join(dir, part)
		info, err := c.Files.Lstat(dir)
		switch {
		case errors.Is(err, vfs.ErrNotExist):
			err = c.Files.Mkdir(dir, 0o777)
		case info.IsSymlink():
			if dir, err = c.Files.RealPath(dir); err == nil && !vfs.Within(dir, x.root) {
				err = errOutside
			}
		}
		if err != nil {
			return "", err
		}
	}
	return path.Join(dir, base), nil
}

func (x *extractor) makeDirectory(c *command.Call, at string, mode fs.FileMode, modified time.Time) error {
	if info, err := c.Files.Lstat(at); err != nil || !info.IsDir() {
		if err := x.vacate(c, at); err != nil {
			return err
		}
		if err := c.Files.Mkdir(at, 0o777); err != nil {
			return err
		}
	}
	c.Reserve(len(at) + 96)
	x.directories = append(x.directories, madeDirectory{at, mode, modified})
	return nil
}

func (x *extractor) vacate(c *command.Call, at string) error {
	if at == x.root {
		return vfs.ErrIsDir
	}
	if err := c.Files.Remove(at); !errors.Is(err, vfs.ErrNotExist) {
		return err
	}
	return nil
}

// makeFile replaces what is there only once all the content has been read.
func (x *extractor) makeFile(c *command.Call, at string, content io.Reader, mode fs.FileMode, modified time.Time) error {
	out, err := c.Files.Create(at, vfs.Replace, mode)
	if err != nil {
		return err
	}
	if _, err := x.copy(c, out, content); err != nil {
		out.Discard()
		return err
	}
	if err := out.Close(); err != nil || modified.IsZero() {
		return err
	}
	return c.Files.Chtimes(at, modified, false)
}

func (x *extractor) makeSymlink(c *command.Call, at, target string) error {
	if err := x.vacate(c, at); err != nil {
		return err
	}
	return c.Files.Symlink(target, at)
}

func (x *extractor) finish(c *command.Call) {
	for _, d := range slices.Backward(x.directories) {
		if now, err := c.Files.RealPath(d.path); err != nil || now != d.path { // a later member put a link there
			continue
		}
		if !d.modified.IsZero() {
			c.Report(c.Files.Chtimes(d.path, d.modified, false))
		}
		if info, _ := c.Files.Lstat(d.path); info.Mode.Perm() != d.mode {
			c.Report(c.Files.Chmod(d.path, d.mode))
		}
	}
}
