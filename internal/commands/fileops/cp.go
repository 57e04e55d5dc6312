package fileops

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

type copier struct {
	placement
	follow                 files.Follow
	followChosen           bool
	recursive, removeFirst bool
	hardLink, symbolicLink bool
	keepMode, keepTime     bool
	resetMode              bool

	ancestors []uint64 // the inodes of the directories that are being read and written
	failed    bool
}

var cp = command.Define(command.Spec[copier]{
	Name:     "cp",
	Usage:    "[OPTION]... SOURCE DEST | SOURCE... DIRECTORY",
	Summary:  "Copy files and directories.",
	Notes:    "Hard links among the sources become separate files.",
	Refused:  "-Z --context --attributes-only --copy-contents -x --one-file-system",
	Finishes: true,
	Options: func() []command.Option[copier] {
		return placementOptions(func(o *copier) *placement { return &o.placement },
			command.Flag("-r -R --recursive", "copy directories", func(o *copier) { o.recursive = true }),
			command.Flag("-a --archive", "-dpR", func(o *copier) {
				o.recursive, o.keepMode, o.keepTime, o.follow, o.followChosen = true, true, true, files.FollowNone, true
			}),
			command.Flag("-p", "keep modes and times", func(o *copier) { o.keepMode, o.keepTime = true, true }),
			command.Value("--preserve[=LIST]", "keep mode, timestamps or all", func(o *copier, v string) error { return o.preserve(cmp.Or(v, "all"), true) }),
			command.Value("--no-preserve=LIST", "do not keep those", func(o *copier, v string) error { return o.preserve(v, false) }),
			command.Flag("-P -d --no-dereference", "copy links as links", func(o *copier) { o.follow, o.followChosen = files.FollowNone, true }),
			command.Flag("-H", "follow links among the operands", func(o *copier) { o.follow, o.followChosen = files.FollowRoot, true }),
			command.Flag("-L --dereference", "follow all links", func(o *copier) { o.follow, o.followChosen = files.FollowAll, true }),
			command.Flag("-f --force", "replace a file that cannot be opened", func(o *copier) { o.force = true }),
			command.Flag("--remove-destination", "remove each destination first", func(o *copier) { o.removeFirst = true }),
			command.Flag("-i --interactive", "ask before replacing", func(o *copier) { o.ask, o.keep = true, false }),
			command.Flag("-n --no-clobber", "replace nothing", func(o *copier) { o.ask, o.keep = false, true }),
			command.Flag("-u --update", "replace only what is older", func(o *copier) { o.update = true }),
			command.Flag("-l --link", "make hard links instead", func(o *copier) { o.hardLink = true }),
			command.Flag("-s --symbolic-link", "make symbolic links instead", func(o *copier) { o.symbolicLink = true }),
			command.Flag("--parents", "keep each source's path under DIRECTORY", func(o *copier) { o.parents = true }),
			command.Flag("--strip-trailing-slashes", "remove slashes after each source", func(o *copier) { o.stripSlashes = true }),
			command.NoEffect[copier]("--reflink[=WHEN]", "content is shared wherever the store can"),
			command.NoEffect[copier]("--sparse=WHEN", "there are no holes"),
		)
	},
	Run: func(c *command.Call, o *copier) error {
		if !o.followChosen && !o.recursive {
			o.follow = files.FollowAll
		}
		return o.each(c, func(from, to string) error {
			if _, err := c.Files.Lstat(from); err == nil && o.parents {
				if _, err := makeDirectory(c, dirName(to), true, func(string) {}); err != nil {
					return err
				}
			}
			return o.copy(c, from, to, o.follow != files.FollowNone)
		})
	},
})

func (o *copier) preserve(list string, on bool) error {
	for word := range strings.SplitSeq(list, ",") {
		word, err := command.Choose("--preserve", word, "mode", "timestamps", "ownership", "links", "context", "xattr", "all")
		switch {
		case err != nil:
			return err
		case word == "links" && on:
			return command.Unsupported("--preserve=links", "")
		case word == "mode" || word == "all":
			o.keepMode, o.resetMode = on, !on
		}
		if word == "timestamps" || word == "all" {
			o.keepTime = on
		}
	}
	return nil
}

func (o *copier) copy(c *command.Call, from, to string, follow bool) error {
	source, err := statOf(c, from, follow)
	switch {
	case err != nil:
		return failure("cannot stat", from, err)
	case source.IsDir() && !o.recursive:
		return fmt.Errorf("-r not specified; omitting directory %s", command.Quote(from))
	}
	old, exists, err := o.destination(c, to, &source)
	merges := exists && source.IsDir() && old.IsDir() && source.Inode != old.Inode
	backup := ""
	switch {
	case err != nil:
		return err
	case exists && !merges:
		if ok, err := o.mayReplace(c, from, to, &source, &old); !ok {
			return err
		}
		if backup, err = o.vacate(c, from, to, &source); err != nil {
			return err
		}
	case !exists && o.copyAtOnce(c, from, to, &source, follow):
		return nil
	}
	if source.IsDir() {
		return o.copyDirectory(c, from, to, &source, merges)
	}
	o.announce(c, "", from, to, backup)
	return o.copyEntry(c, from, to, &source)
}

// destination describes what the copy would write to, which for a file's content is a link's target.
func (o *copier) destination(c *command.Call, to string, source *vfs.Info) (old vfs.Info, exists bool, err error) {
	old, err = c.Files.Lstat(to)
	if err == nil && old.IsSymlink() && !source.IsDir() && !source.IsSymlink() && !o.removeFirst && !o.backsUp() && !o.keep {
		if old, err = c.Files.Stat(to); errors.Is(err, vfs.ErrNotExist) {
			return old, false, fmt.Errorf("not writing through dangling symlink %s", command.Quote(to))
		}
	}
	if errors.Is(err, vfs.ErrNotExist) {
		return old, false, nil
	}
	return old, true, failure("cannot stat", to, err)
}

// vacate clears a destination that cannot just be written over.
func (o *copier) vacate(c *command.Call, from, to string, source *vfs.Info) (backup string, err error) {
	if source.IsSymlink() && leadsTo(c, from, to) {
		return "", sameFile(from, to)
	}
	if o.backsUp() {
		return o.backUp(c, to)
	}
	if o.removeFirst || source.IsSymlink() || o.force && (o.hardLink || o.symbolicLink) {
		err = c.Files.Remove(to)
	}
	return "", failure("cannot remove", to, err)
}

// leadsTo reports whether replacing to by the link would lose the very file that it leads to.
func leadsTo(c *command.Call, link, to string) bool {
	target, err := c.Files.Stat(link)
	old, oldErr := c.Files.Lstat(to)
	return err == nil && oldErr == nil && target.Inode == old.Inode
}

func (o *copier) copyAtOnce(c *command.Call, from, to string, source *vfs.Info, follow bool) bool {
	switch {
	case o.verbose || o.hardLink || o.symbolicLink || o.resetMode || o.keepMode != o.keepTime:
		return false
	case source.IsDir() && (o.follow == files.FollowAll || len(o.ancestors) > 0 && slices.Contains(o.ancestors, source.Inode)):
		return false
	case !source.IsDir() && (strings.HasSuffix(to, "/") || !source.IsRegular() && !source.IsSymlink()):
		return false
	case follow:
		from, _ = c.Files.RealPath(from)
	}
	return !strings.HasPrefix(from, "/dev/") && c.Files.CopyTree(from, to, o.keepMode)
}

func (o *copier) newMode(source *vfs.Info) fs.FileMode {
	switch {
	case !o.resetMode:
		return source.Mode.Perm()
	case source.IsDir():
		return 0o777
	}
	return 0o666
}

func (o *copier) copyEntry(c *command.Call, from, to string, source *vfs.Info) error {
	switch {
	case o.symbolicLink && from[0] != '/' && dirName(to) != ".":
		return fmt.Errorf("%s: can make relative symbolic links only in current directory", command.QuoteIfNeeded(to))
	case o.symbolicLink:
		return failure("cannot create symbolic link "+command.Quote(to)+" to", from, c.Files.Symlink(from, to))
	case source.IsSymlink():
		target, err := c.Files.Readlink(from)
		if err == nil {
			err = c.Files.Symlink(target, to)
		}
		if err == nil && o.keepTime {
			_ = c.Files.Chtimes(to, source.ModTime, false) // a store that cannot date a link says so in the notices
		}
		return failure("cannot create symbolic link", to, err)
	case o.hardLink:
		return failure("cannot create hard link "+command.Quote(to)+" to", from, c.Files.Link(from, to))
	}
	err := copyContent(c, from, to, vfs.Overwrite, o.newMode(source))
	if o.force && errors.Is(err, vfs.ErrPermission) {
		err = copyContent(c, from, to, vfs.Replace, o.newMode(source)&^c.Files.Umask)
	}
	if err != nil {
		return err
	}
	return o.keepAttributes(c, to, source)
}

func copyContent(c *command.Call, from, to string, way vfs.Way, mode fs.FileMode) error {
	in, err := c.Files.Open(from)
	if err != nil {
		return fmt.Errorf("cannot open %s for reading: %w", command.Quote(from), err)
	}
	defer in.Close()
	out, err := c.Files.Create(to, way, mode)
	if errors.Is(err, vfs.ErrIsDir) && strings.HasSuffix(to, "/") {
		err = vfs.ErrNotDir
	}
	if err != nil {
		return failure("cannot create regular file", to, err)
	}
	out.Copy(in)
	if err := in.Err(); err != nil {
		out.Discard()
		return failure("error reading", from, err)
	}
	return failure("error writing", to, out.Close())
}

func (o *copier) keepAttributes(c *command.Call, to string, source *vfs.Info) (err error) {
	if strings.HasPrefix(to, "/dev/") {
		return nil
	}
	if o.keepTime {
		err = c.Files.Chtimes(to, source.ModTime, true)
	}
	if o.keepMode && err == nil {
		err = c.Files.Chmod(to, source.Mode)
	}
	return failure("preserving attributes for", to, err)
}

func (o *copier) copyDirectory(c *command.Call, from, to string, source *vfs.Info, exists bool) error {
	switch {
	case len(o.ancestors) == 0 && inside(c, to, from):
		return fmt.Errorf("cannot copy a directory, %s, into itself, %s", command.Quote(from), command.Quote(to))
	case slices.Contains(o.ancestors, source.Inode):
		return fmt.Errorf("cannot copy cyclic symbolic link %s", command.Quote(from))
	}
	mode := o.newMode(source) &^ c.Files.Umask
	if !exists {
		if err := c.Files.Mkdir(to, mode|0o700); err != nil {
			return failure("cannot create directory", to, err)
		}
		o.announce(c, "", from, to, "")
	}
	made, _ := c.Files.Stat(to)
	defer c.ReleaseTo(c.Held())
	c.Reserve(len(from) + len(to) + 2048)
	entries, err := c.Files.ReadDir(&c.Meter, from, vfs.Descendants)
	if err != nil {
		return failure("cannot access", from, err)
	}
	o.ancestors = append(o.ancestors, source.Inode, made.Inode)
	for i := range entries {
		name := entries[i].Name
		if err := o.copy(c, vfs.Join(from, name), vfs.Join(to, name), o.follow == files.FollowAll); err != nil {
			c.Report(err)
			o.failed = true
		}
	}
	if o.ancestors = o.ancestors[:len(o.ancestors)-2]; !exists && mode&0o700 != 0o700 {
		c.Report(failure("setting permissions for", to, c.Files.Chmod(to, mode)))
	}
	return o.keepAttributes(c, to, source)
}
