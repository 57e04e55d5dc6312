package fileops

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/collate"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/units"
	"github.com/whelk-sh/whelk/vfs"
)

type lsOptions struct {
	lsFormat
	all, dots, recursive, itself bool
	reverse, directoriesFirst    bool
	order                        string
	follow                       files.Follow
	ignored, hidden              []*glob.Pattern

	ancestors []uint64
	started   bool
}

var ls = command.Define(command.Spec[lsOptions]{
	Name:    "ls",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "List files, and what is in directories.",
	Notes:   "Only modification times are kept. Sizes in blocks are those of a disk with blocks of 4 KiB.",
	Failure: 2,
	Refused: "-c -u --time -D --dired --author --hyperlink -Z --context -T --tabsize --dereference-command-line-symlink-to-dir",
	Options: func() []command.Option[lsOptions] { return append(lsChoices(), lsFormats()...) },
	Run: func(c *command.Call, o *lsOptions) error {
		if len(c.Args) == 0 {
			c.Args = []string{"."}
		}
		o.start(c)
		c.ReserveEach(len(c.Args), 256)
		var others, directories []vfs.Info
		for _, name := range c.Args {
			switch info, err := o.statOperand(c, name); {
			case err != nil:
				c.Report(failure("cannot access", name, err))
			case info.IsDir() && !o.itself:
				directories = append(directories, info)
			default:
				others = append(others, info)
			}
		}
		o.sort(c, others)
		o.sort(c, directories)
		if o.started = len(others) > 0; o.started {
			o.put(c, "", others, directories)
		}
		for i := range directories {
			o.list(c, directories[i].Name, directories[i].Inode)
		}
		return nil
	},
})

func lsChoices() []command.Option[lsOptions] {
	order := func(word string) func(*lsOptions) { return func(o *lsOptions) { o.order = word } }
	return []command.Option[lsOptions]{
		command.Flag("-a --all", "include names that start with a dot", func(o *lsOptions) { o.all, o.dots = true, true }),
		command.Flag("-A --almost-all", "-a without . and ..", func(o *lsOptions) { o.all, o.dots = true, false }),
		command.Flag("-d --directory", "list directories, not what is in them", func(o *lsOptions) { o.itself = true }),
		command.Flag("-R --recursive", "list directories within directories", func(o *lsOptions) { o.recursive = true }),
		command.Text("-I --ignore=GLOB", "leave out names that match", func(o *lsOptions, v string) { o.ignored = append(o.ignored, glob.Compile(v, glob.Period)) }),
		command.Text("--hide=GLOB", "-I, unless -a or -A is given", func(o *lsOptions, v string) { o.hidden = append(o.hidden, glob.Compile(v, glob.Period)) }),
		command.Flag("-B --ignore-backups", "leave out names that end in ~", func(o *lsOptions) { o.ignored = append(o.ignored, glob.Compile("*~", 0)) }),
		command.Flag("-H --dereference-command-line", "follow links among the operands", func(o *lsOptions) { o.follow = files.FollowRoot }),
		command.Flag("-L --dereference", "follow all links", func(o *lsOptions) { o.follow = files.FollowAll }),
		command.Flag("-t", "sort by time, newest first", order("time")),
		command.Flag("-S", "sort by size, largest first", order("size")),
		command.Flag("-X", "sort by extension", order("extension")),
		command.Flag("-v", "sort by the numbers within names", order("version")),
		command.Flag("-U", "do not sort", order("none")),
		command.Flag("-f", "-aU", func(o *lsOptions) { o.all, o.dots, o.order = true, true, "none" }),
		command.Value("--sort=WORD", "none, time, size, extension, version or width", func(o *lsOptions, v string) (err error) {
			o.order, err = command.Choose("--sort", v, "none", "time", "size", "extension", "version", "width")
			return err
		}),
		command.Flag("-r --reverse", "reverse the order", func(o *lsOptions) { o.reverse = true }),
		command.Flag("--group-directories-first", "put directories before files", func(o *lsOptions) { o.directoriesFirst = true }),
	}
}

func (o *lsOptions) statOperand(c *command.Call, name string) (vfs.Info, error) {
	info, err := statOf(c, name, o.follow != files.FollowNone)
	if err == nil && info.IsSymlink() && !o.itself && o.layout != "long" && o.marks != "classify" {
		if target, err := c.Files.Stat(name); err == nil && target.IsDir() {
			info = target
		}
	}
	info.Name = name
	return info, err
}

func (o *lsOptions) sort(c *command.Call, entries []vfs.Info) {
	if o.order == "none" || len(entries) < 2 {
		return
	}
	c.Step(len(entries) * bits.Len(uint(len(entries))))
	var left, right []byte
	slices.SortFunc(entries, func(a, b vfs.Info) (order int) {
		switch c.Step(1); o.order {
		case "time":
			order = b.ModTime.Compare(a.ModTime)
		case "mtime": // tree's
			order = a.ModTime.Compare(b.ModTime)
		case "size":
			order = cmp.Compare(b.Size, a.Size)
		case "extension":
			order = cmp.Compare(path.Ext(a.Name), path.Ext(b.Name))
		case "width":
			order = units.Width(a.Name) - units.Width(b.Name)
		case "version":
			left, right = collate.AppendVersion(left[:0], []byte(a.Name)), collate.AppendVersion(right[:0], []byte(b.Name))
			order = bytes.Compare(left, right)
		}
		if order = cmp.Or(order, strings.Compare(a.Name, b.Name)); o.reverse {
			return -order
		}
		return order
	})
}

// putDirectoriesFirst counts a link to a directory as one.
func putDirectoriesFirst(c *command.Call, dir string, entries []vfs.Info) {
	c.ReserveEach(len(entries), 2*96)
	directories, others := entries[:0], []vfs.Info(nil)
	for _, entry := range entries {
		if entry.IsDir() || entry.IsSymlink() && isDirectory(c, vfs.Join(dir, entry.Name)) {
			directories = append(directories, entry)
		} else {
			others = append(others, entry)
		}
	}
	copy(entries[len(directories):], others)
}

func (o *lsOptions) leavesOut(c *command.Call, name string) bool {
	matches := func(pattern *glob.Pattern) bool { return pattern.Match(&c.Meter, name) }
	return !o.all && (name[0] == '.' || slices.ContainsFunc(o.hidden, matches)) || slices.ContainsFunc(o.ignored, matches)
}

func (o *lsOptions) read(c *command.Call, dir string) ([]vfs.Info, error) {
	var need vfs.Need
	if o.layout == "long" || o.inodes || o.blocks || o.marks == "classify" || o.order == "time" || o.order == "size" {
		need = vfs.Details
	}
	entries, err := c.Files.ReadDir(&c.Meter, dir, need)
	if err != nil {
		return nil, err
	}
	if o.dots {
		self, _ := c.Files.Stat(dir)
		parent, _ := c.Files.Stat(vfs.Join(dir, ".."))
		self.Name, parent.Name = ".", ".."
		entries = slices.Insert(entries, 0, self, parent)
	}
	entries = slices.DeleteFunc(entries, func(entry vfs.Info) bool { return o.leavesOut(c, entry.Name) })
	for i := range entries {
		if name := entries[i].Name; o.follow == files.FollowAll && entries[i].IsSymlink() {
			if target, err := c.Files.Stat(vfs.Join(dir, name)); err == nil {
				entries[i], entries[i].Name = target, name
			} else if need != 0 {
				o.trouble(c, failure("cannot access", vfs.Join(dir, name), err), true)
			}
		}
	}
	if o.order != "" || o.reverse || o.dots {
		o.sort(c, entries)
	}
	if o.directoriesFirst && o.order != "none" {
		putDirectoriesFirst(c, dir, entries)
	}
	return entries, nil
}

func (o *lsOptions) trouble(c *command.Call, err error, minor bool) {
	status := c.Status
	if c.Report(err); minor {
		c.Status = max(status, 1)
	}
}

func (o *lsOptions) list(c *command.Call, dir string, inode uint64) {
	defer c.ReleaseTo(c.Held())
	c.Reserve(len(dir) + 1024)
	if o.follow == files.FollowAll && slices.Contains(o.ancestors, inode) {
		c.Report(fmt.Errorf("%s: not listing already-listed directory", command.QuoteIfNeeded(dir)))
		return
	}
	entries, err := o.read(c, dir)
	if err != nil {
		o.trouble(c, failure("cannot open directory", dir, err), len(o.ancestors) > 0)
		return
	}
	if o.recursive || len(c.Args) > 1 {
		if o.started {
			c.Stdout.PutByte('\n')
		}
		c.Stdout.PutLine(o.quote(dir) + ":")
	}
	o.started = true
	o.putTotal(c, entries)
	o.put(c, dir, entries, nil)
	o.ancestors = append(o.ancestors, inode)
	for i := 0; o.recursive && i < len(entries); i++ {
		if entry := &entries[i]; entry.IsDir() && entry.Name != "." && entry.Name != ".." && c.Stdout.Wanted() {
			if o.follow == files.FollowAll {
				info, _ := c.Files.Stat(vfs.Join(dir, entry.Name))
				entry.Inode = info.Inode
			}
			o.list(c, vfs.Join(trimSlashes(dir), entry.Name), entry.Inode)
		}
	}
	o.ancestors = o.ancestors[:len(o.ancestors)-1]
}
