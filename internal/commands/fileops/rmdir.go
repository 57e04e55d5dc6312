package fileops

import (
	"errors"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

type rmdirOptions struct{ parents, verbose, lenient bool }

var rmdir = command.Define(command.Spec[rmdirOptions]{
	Name:     "rmdir",
	Usage:    "[OPTION]... DIRECTORY...",
	Summary:  "Remove empty directories.",
	Finishes: true,
	Options: func() []command.Option[rmdirOptions] {
		return []command.Option[rmdirOptions]{
			command.Flag("-p --parents", "also remove the parents that the name spells", func(o *rmdirOptions) { o.parents = true }),
			command.Flag("-v --verbose", "name each directory", func(o *rmdirOptions) { o.verbose = true }),
			command.Flag("--ignore-fail-on-non-empty", "leave a directory that is not empty without an error", func(o *rmdirOptions) { o.lenient = true }),
		}
	},
	Run: func(c *command.Call, o *rmdirOptions) error {
		if len(c.Args) == 0 {
			return errMissingOperand
		}
		for _, name := range c.Args {
			for action := "failed to remove"; o.remove(c, name, action) && o.parents && strings.Contains(trimSlashes(name), "/"); {
				name, action = dirName(name), "failed to remove directory"
			}
		}
		return nil
	},
})

func (o *rmdirOptions) remove(c *command.Call, name, action string) bool {
	if o.verbose {
		c.Stdout.PutLine("rmdir: removing directory, " + command.Quote(name))
	}
	info, err := c.Files.Lstat(name)
	if err == nil {
		if err = vfs.ErrNotDir; info.IsDir() {
			err = c.Files.Remove(name)
		}
	}
	if !o.lenient || !errors.Is(err, vfs.ErrNotEmpty) {
		c.Report(failure(action, name, err))
	}
	return err == nil
}
