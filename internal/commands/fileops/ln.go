package fileops

import (
	"errors"
	"fmt"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

type lnOptions struct {
	placement
	symbolic, relative, logical bool
}

var ln = command.Define(command.Spec[lnOptions]{
	Name:     "ln",
	Usage:    "[OPTION]... TARGET [NAME] | TARGET... DIRECTORY",
	Summary:  "Make hard or symbolic links.",
	Refused:  "-d -F --directory",
	Finishes: true,
	Options: func() []command.Option[lnOptions] {
		return placementOptions(func(o *lnOptions) *placement { return &o.placement },
			command.Flag("-s --symbolic", "make symbolic links", func(o *lnOptions) { o.symbolic = true }),
			command.Flag("-r --relative", "with -s, spell the target from the link's directory", func(o *lnOptions) { o.relative = true }),
			command.Flag("-f --force", "replace what is there", func(o *lnOptions) { o.force, o.ask = true, false }),
			command.Flag("-i --interactive", "ask before replacing", func(o *lnOptions) { o.force, o.ask = false, true }),
			command.Flag("-n --no-dereference", "take a link to a directory as a file", func(o *lnOptions) { o.linkIsFile = true }),
			command.Flag("-L --logical", "link to what a symbolic link leads to", func(o *lnOptions) { o.logical = true }),
			command.Flag("-P --physical", "link to the symbolic link", func(o *lnOptions) { o.logical = false }),
		)
	},
	Run: func(c *command.Call, o *lnOptions) error {
		if o.relative && !o.symbolic {
			return errors.New("cannot do --relative without --symbolic")
		}
		if len(c.Args) == 1 && o.directory == "" && !o.noDirectory {
			o.directory = "."
		}
		return o.each(c, func(target, name string) error { return o.link(c, target, name) })
	},
})

func (o *lnOptions) link(c *command.Call, target, name string) error {
	if !o.symbolic {
		if info, err := statOf(c, target, o.logical); err != nil {
			return failure("failed to access", target, err)
		} else if info.IsDir() {
			return fmt.Errorf("%s: hard link not allowed for directory", command.QuoteIfNeeded(target))
		}
	}
	backup := ""
	if old, err := c.Files.Lstat(name); err == nil && (o.force || o.ask || o.backsUp()) {
		switch {
		case old.IsDir():
			return fmt.Errorf("%s: cannot overwrite directory", command.QuoteIfNeeded(name))
		case !old.IsSymlink() && inside(c, name, target) && !isDirectory(c, target):
			return sameFile(target, name)
		case o.ask && !confirm(c, "replace "+command.Quote(name)):
			return nil
		case o.backsUp():
			backup, err = o.backUp(c, name)
		default:
			err = failure("cannot remove", name, c.Files.Remove(name))
		}
		if err != nil {
			return err
		}
	}
	line, err := o.create(c, target, name)
	if backup != "" {
		line = command.Quote(backup) + " ~ " + line
	}
	if err == nil && o.verbose {
		c.Stdout.PutLine(line)
	}
	return err
}

// create returns what -v says of the link.
func (o *lnOptions) create(c *command.Call, target, name string) (string, error) {
	if o.relative {
		from, _ := canonical(c, dirName(name), nothing)
		if resolved, err := canonical(c, target, nothing); err == nil {
			target = relative(resolved, from)
		}
	}
	if o.symbolic {
		return command.Quote(name) + " -> " + command.Quote(target), failure("failed to create symbolic link", name, c.Files.Symlink(target, name))
	}
	line := command.Quote(name) + " => " + command.Quote(target)
	if o.logical {
		target, _ = c.Files.RealPath(target)
	}
	switch err := c.Files.Link(target, name); {
	case err == nil || errors.Is(err, vfs.ErrExist):
		return line, failure("failed to create hard link", name, err)
	default:
		return line, fmt.Errorf("failed to create hard link %s: %w", line, err)
	}
}
