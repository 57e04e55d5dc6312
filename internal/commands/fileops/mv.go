package fileops

import (
	"errors"
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

var mv = command.Define(command.Spec[placement]{
	Name:     "mv",
	Usage:    "[OPTION]... SOURCE DEST | SOURCE... DIRECTORY",
	Summary:  "Move or rename files and directories.",
	Refused:  "-Z --context",
	Finishes: true,
	Options: func() []command.Option[placement] {
		return placementOptions(func(o *placement) *placement { return o },
			command.Flag("-f --force", "replace without asking", func(o *placement) { o.ask, o.keep = false, false }),
			command.Flag("-i --interactive", "ask before replacing", func(o *placement) { o.ask, o.keep = true, false }),
			command.Flag("-n --no-clobber", "replace nothing", func(o *placement) { o.ask, o.keep = false, true }),
			command.Flag("-u --update", "replace only what is older", func(o *placement) { o.update = true }),
			command.Flag("--strip-trailing-slashes", "remove slashes after each source", func(o *placement) { o.stripSlashes = true }),
		)
	},
	Run: func(c *command.Call, o *placement) error {
		return o.each(c, func(from, to string) error { return move(c, o, from, to) })
	},
})

func move(c *command.Call, p *placement, from, to string) error {
	source, err := c.Files.Lstat(from)
	if err != nil {
		return failure("cannot stat", from, err)
	}
	backup := ""
	if old, err := c.Files.Lstat(to); err == nil {
		if ok, err := p.mayReplace(c, from, to, &source, &old); !ok {
			return err
		}
		if source.IsSymlink() && leadsTo(c, from, to) {
			return sameFile(from, to)
		}
		if backup, err = p.backUp(c, to); err != nil {
			return err
		}
	}
	if name := baseName(from); name == "." || name == ".." {
		err = vfs.ErrBusy
	} else if source.IsDir() && inside(c, to, from) {
		return fmt.Errorf("cannot move %s to a subdirectory of itself, %s", command.Quote(from), command.Quote(to))
	} else if source.IsDir() && strings.HasSuffix(to, "/") {
		err = c.Files.Rename(from, trimSlashes(to))
	} else {
		err = c.Files.Rename(from, to)
	}
	if errors.Is(err, vfs.ErrCrossDevice) {
		err = moveByCopy(c, from, to, &source)
	} else {
		err = failure("cannot move "+command.Quote(from)+" to", to, err)
	}
	if err == nil {
		p.announce(c, "renamed ", from, to, backup)
	}
	return err
}

// moveByCopy removes the source only once all of it has been copied.
func moveByCopy(c *command.Call, from, to string, source *vfs.Info) error {
	o := copier{recursive: true, keepMode: true, keepTime: true}
	var err error
	switch _, missing := c.Files.Lstat(to); {
	case missing == nil && source.IsRegular():
		if err = copyContent(c, from, to, vfs.Replace, source.Mode); err == nil {
			err = o.keepAttributes(c, to, source)
		}
	case missing == nil:
		if err = c.Files.Remove(to); err != nil {
			return failure("cannot move "+command.Quote(from)+" to", to, err)
		}
		fallthrough
	default:
		err = o.copy(c, from, to, false)
	}
	if err == nil && o.failed {
		return command.Exit(1)
	} else if err != nil {
		return err
	}
	return (&remover{recursive: true}).remove(c, from)
}
