package fileops

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/vfs"
)

type mkdirOptions struct {
	parents, verbose bool
	mode             filemode.Change
}

var mkdir = command.Define(command.Spec[mkdirOptions]{
	Name:     "mkdir",
	Usage:    "[OPTION]... DIRECTORY...",
	Summary:  "Make directories.",
	Refused:  "-Z --context",
	Finishes: true,
	Options: func() []command.Option[mkdirOptions] {
		return []command.Option[mkdirOptions]{
			command.Flag("-p --parents", "make missing parents, and accept a directory that exists", func(o *mkdirOptions) { o.parents = true }),
			command.Value("-m --mode=MODE", "set the mode, as chmod does", func(o *mkdirOptions, v string) error { return setMode(&o.mode, v) }),
			command.Flag("-v --verbose", "name each new directory", func(o *mkdirOptions) { o.verbose = true }),
		}
	},
	Run: func(c *command.Call, o *mkdirOptions) error {
		if len(c.Args) == 0 {
			return errMissingOperand
		}
		for _, name := range c.Args {
			made, err := makeDirectory(c, name, o.parents, func(name string) {
				if o.verbose {
					c.Stdout.PutLine("mkdir: created directory " + command.Quote(name))
				}
			})
			if made && o.mode != nil {
				err = c.Files.Chmod(name, o.mode.Apply(fs.ModeDir|0o777, c.Files.Umask))
			}
			c.Report(err)
		}
		return nil
	},
})

func setMode(into *filemode.Change, text string) error {
	change, ok := filemode.Parse(text)
	if *into = change; !ok {
		return fmt.Errorf("invalid mode %s", command.Curly(text))
	}
	return nil
}

// makeDirectory reports whether it made the directory, and tells announce of each one that it makes.
func makeDirectory(c *command.Call, name string, parents bool, announce func(name string)) (bool, error) {
	failed := func(name string, err error) (bool, error) {
		return false, fmt.Errorf("cannot create directory %s: %w", command.Curly(name), err)
	}
	err := c.Files.Mkdir(name, 0o777)
	if parents && vfs.Missing(err) {
		for end := range len(trimSlashes(name)) {
			if end == 0 || name[end] != '/' || isDirectory(c, name[:end]) {
				continue
			}
			if err = c.Files.Mkdir(name[:end], 0o777); errors.Is(err, vfs.ErrExist) {
				err = vfs.ErrNotDir
			}
			if err != nil {
				return failed(name[:end], err)
			}
			announce(name[:end])
		}
		err = c.Files.Mkdir(name, 0o777)
	}
	switch {
	case err == nil:
		announce(name)
		return true, nil
	case parents && isDirectory(c, name):
		return false, nil
	}
	return failed(name, err)
}
