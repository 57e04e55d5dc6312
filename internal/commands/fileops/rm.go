package fileops

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

type remover struct {
	recursive, force, emptyDirectories bool
	verbose, askEach, askOnce          bool
}

var rm = command.Define(command.Spec[remover]{
	Name:     "rm",
	Usage:    "[OPTION]... [FILE]...",
	Summary:  "Remove files and directories.",
	Refused:  "--no-preserve-root --one-file-system",
	Finishes: true,
	Options: func() []command.Option[remover] {
		return []command.Option[remover]{
			command.Flag("-r -R --recursive", "remove directories and what is in them", func(o *remover) { o.recursive = true }),
			command.Flag("-f --force", "ignore missing files, and never ask", func(o *remover) { o.force, o.askEach, o.askOnce = true, false, false }),
			command.Flag("-d --dir", "remove empty directories", func(o *remover) { o.emptyDirectories = true }),
			command.Flag("-i", "ask before each removal", func(o *remover) { o.force, o.askEach, o.askOnce = false, true, false }),
			command.Flag("-I", "ask once, with -r or more than three files", func(o *remover) { o.force, o.askEach, o.askOnce = false, false, true }),
			command.Value("--interactive[=WHEN]", "ask never, once or always", func(o *remover, v string) error {
				when, err := command.Choose("--interactive", cmp.Or(v, "always"), "never", "no", "none", "once", "always", "yes")
				o.askEach, o.askOnce = when == "always" || when == "yes", when == "once"
				return err
			}),
			command.Flag("-v --verbose", "say what is removed", func(o *remover) { o.verbose = true }),
			command.NoEffect[remover]("--preserve-root", "/ is never removed"),
		}
	},
	Run: func(c *command.Call, o *remover) error {
		if len(c.Args) == 0 && !o.force {
			return errMissingOperand
		}
		if o.askOnce && (o.recursive || len(c.Args) > 3) && !confirm(c, o.question(len(c.Args))) {
			return nil
		}
		for _, name := range c.Args {
			c.Report(o.remove(c, name))
		}
		return nil
	},
})

func (o *remover) question(count int) string {
	question := fmt.Sprintf("remove %d argument%s", count, strings.Repeat("s", min(count-1, 1)))
	if o.recursive {
		return question + " recursively"
	}
	return question
}

func (o *remover) remove(c *command.Call, name string) error {
	info, err := c.Files.Lstat(name)
	switch base := baseName(name); {
	case o.force && vfs.Missing(err):
		return nil
	case err != nil:
		return failure("cannot remove", name, err)
	case info.IsDir() && !o.recursive && !o.emptyDirectories:
		return failure("cannot remove", name, vfs.ErrIsDir)
	case base == "." || base == "..":
		return fmt.Errorf("refusing to remove '.' or '..' directory: skipping %s", command.Quote(name))
	case !info.IsDir() || !o.recursive:
		o.removeEntry(c, name, &info)
	case inside(c, "/", name):
		return errors.New("it is dangerous to operate recursively on '/'")
	case o.verbose || o.askEach || !c.Files.RemoveTree(name):
		o.removeTree(c, name)
	}
	return nil
}

func (o *remover) removeTree(c *command.Call, root string) {
	stuck := 0 // the directories above this depth still hold something
	c.Files.Walk(root, files.WalkOptions{Leave: true}, func(e *files.Entry) files.Action {
		gone := false
		switch {
		case e.Err != nil && e.IsDir() && e.Mode&0o400 == 0: // it may be empty, which leaving it will show
			return files.Continue
		case e.Err != nil:
			c.Report(failure("cannot remove", e.Path(), e.Err))
			stuck = e.Depth + 1
			return files.Continue
		case e.IsDir() && !e.Leaving:
			if stuck = min(stuck, e.Depth); !o.askEach || mayDescend(c, e.Path()) {
				return files.Continue
			}
		case !e.Leaving || stuck <= e.Depth:
			gone = o.removeEntry(c, e.Path(), &e.Info)
		}
		if !gone {
			stuck = e.Depth
		}
		return files.Prune
	})
}

func mayDescend(c *command.Call, dir string) bool {
	empty, _ := c.Files.IsEmptyDir(&c.Meter, dir) // the walk reports what cannot be read
	return empty || confirm(c, "descend into directory "+command.Quote(dir))
}

func (o *remover) removeEntry(c *command.Call, name string, info *vfs.Info) bool {
	if o.askEach && !confirm(c, "remove "+typeName(info)+" "+command.Quote(name)) {
		return false
	}
	switch err := c.Files.Remove(name); {
	case err != nil:
		c.Report(failure("cannot remove", name, err))
		return false
	case o.verbose && info.IsDir():
		c.Stdout.PutLine("removed directory " + command.Quote(name))
	case o.verbose:
		c.Stdout.PutLine("removed " + command.Quote(name))
	}
	return true
}
