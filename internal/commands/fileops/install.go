package fileops

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

type installOptions struct {
	placement
	mode                                    filemode.Change
	directories, leading, keepTime, compare bool
}

var install = command.Define(command.Spec[installOptions]{
	Name:     "install",
	Usage:    "[OPTION]... SOURCE DEST | SOURCE... DIRECTORY | -d DIRECTORY...",
	Summary:  "Copy files and set their mode, by default 755.",
	Refused:  "-s --strip --strip-program --preserve-context -Z --context",
	Finishes: true,
	Options: func() []command.Option[installOptions] {
		owner := func(_ *installOptions, v string) error {
			if v != ownerName && v != ownerID {
				return fmt.Errorf("cannot change ownership to %s: %w", command.Curly(v), vfs.ErrNotPermitted)
			}
			return nil
		}
		return placementOptions(func(o *installOptions) *placement { return &o.placement },
			command.Value("-m --mode=MODE", "the mode, as chmod reads it", func(o *installOptions, v string) error { return setMode(&o.mode, v) }),
			command.Flag("-d --directory", "make directories", func(o *installOptions) { o.directories = true }),
			command.Flag("-D", "make the destination's directories first", func(o *installOptions) { o.leading = true }),
			command.Flag("-p --preserve-timestamps", "keep times", func(o *installOptions) { o.keepTime = true }),
			command.Flag("-C --compare", "leave a file that has the content and the mode", func(o *installOptions) { o.compare = true }),
			command.Value("-o --owner=USER", "only agent", owner),
			command.Value("-g --group=GROUP", "only agent", owner),
			command.NoEffect[installOptions]("-c", "as in GNU install"),
		)
	},
	Run: func(c *command.Call, o *installOptions) error {
		if o.directories && len(c.Args) > 0 {
			for _, name := range c.Args {
				err := o.makeDirectory(c, name)
				if err == nil {
					err = failure("cannot change permissions of", name, c.Files.Chmod(name, o.modeFor(fs.ModeDir)))
				}
				c.Report(err)
			}
			return nil
		}
		if n := len(c.Args); o.leading && (n == 2 || n > 0 && o.directory != "") {
			if err := o.makeDirectory(c, cmp.Or(o.directory, dirName(c.Args[n-1]))); err != nil {
				return err
			}
		}
		return o.each(c, func(from, to string) error { return o.install(c, from, to) })
	},
})

func (o *installOptions) modeFor(kind fs.FileMode) fs.FileMode {
	if o.mode == nil {
		return 0o755
	}
	return o.mode.Apply(kind, 0)
}

func (o *installOptions) makeDirectory(c *command.Call, name string) error {
	_, err := makeDirectory(c, name, true, func(name string) {
		if o.verbose {
			c.Stdout.PutLine("install: creating directory " + command.Quote(name))
		}
	})
	return err
}

func (o *installOptions) install(c *command.Call, from, to string) error {
	source, err := c.Files.Stat(from)
	if err != nil {
		return failure("cannot stat", from, err)
	} else if source.IsDir() {
		return fmt.Errorf("omitting directory %s", command.Quote(from))
	}
	backup := ""
	if old, err := c.Files.Lstat(to); err == nil {
		if ok, err := o.mayReplace(c, from, to, &source, &old); !ok {
			return err
		}
		if o.compare && old.IsRegular() && old.Mode&files.ModeBits == o.modeFor(0) && old.Size == source.Size && sameContent(c, from, to) {
			return nil
		}
		if backup, err = o.backUp(c, to); err != nil {
			return err
		} else if o.verbose && backup == "" {
			c.Stdout.PutLine("removed " + command.Quote(to))
		}
	}
	o.announce(c, "", from, to, backup)
	if err := copyContent(c, from, to, vfs.Replace, o.modeFor(0)); err != nil {
		return err
	}
	return (&copier{keepTime: o.keepTime}).keepAttributes(c, to, &source)
}

func sameContent(c *command.Call, first, second string) bool {
	defer c.ReleaseTo(c.Held())
	a, err := c.Files.ReadFile(&c.Meter, first)
	b, otherErr := c.Files.ReadFile(&c.Meter, second)
	return err == nil && otherErr == nil && bytes.Equal(a, b)
}
