package fileops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/units"
	"github.com/whelk-sh/whelk/vfs"
)

type duOptions struct {
	lineEnd
	all, summary, total, limited           bool
	apparent, inodes, separate, countLinks bool
	depth, threshold                       int64
	scale                                  units.Scale
	follow                                 files.Follow
	excluded                               []*glob.Pattern

	seen map[uint64]bool
}

var du = command.Define(command.Spec[duOptions]{
	Name:    "du",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the space that each directory takes, in KiB, as on a disk with blocks of 4 KiB.",
	Refused: "--files0-from --time --time-style -X --exclude-from",
	Options: func() []command.Option[duOptions] {
		return []command.Option[duOptions]{
			command.Flag("-a --all", "list files too", func(o *duOptions) { o.all = true }),
			command.Flag("-s --summarize", "list only the operands", func(o *duOptions) { o.summary = true }),
			command.Value("-d --max-depth=N", "list only N levels below them", func(o *duOptions, v string) error {
				if o.depth, o.limited = command.ParseCount(v); !o.limited {
					return command.Usagef("invalid maximum depth %s", command.Curly(v))
				}
				return nil
			}),
			command.Flag("-c --total", "add a total", func(o *duOptions) { o.total = true }),
			command.Flag("-h --human-readable", "sizes such as 1.5K", func(o *duOptions) { o.scale = units.Binary }),
			command.Flag("--si", "-h in powers of 1000", func(o *duOptions) { o.scale = units.Decimal }),
			command.Flag("-k", "sizes in KiB", func(o *duOptions) { o.scale = units.Scale{Block: 1 << 10} }),
			command.Flag("-m", "sizes in MiB", func(o *duOptions) { o.scale = units.Scale{Block: 1 << 20} }),
			command.Value("-B --block-size=SIZE", "sizes in units of SIZE", func(o *duOptions, v string) error { return o.scale.Set(v) }),
			command.Flag("--apparent-size", "count lengths, not blocks", func(o *duOptions) { o.apparent = true }),
			command.Flag("-b --bytes", "--apparent-size in bytes", func(o *duOptions) { o.apparent, o.scale = true, units.Scale{Block: 1} }),
			command.Flag("--inodes", "count entries", func(o *duOptions) { o.inodes = true }),
			command.Flag("-S --separate-dirs", "leave subdirectories out of a directory's size", func(o *duOptions) { o.separate = true }),
			command.Flag("-l --count-links", "count each name of a hard link", func(o *duOptions) { o.countLinks = true }),
			command.Value("-t --threshold=SIZE", "list only what is at least SIZE, or with -, at most", func(o *duOptions, v string) error {
				size, negative := strings.CutPrefix(v, "-")
				n, ok := command.ParseSize(size)
				if o.threshold = n; !ok {
					return fmt.Errorf("invalid -t argument '%s'", v)
				} else if negative {
					o.threshold = -n
				}
				return nil
			}),
			command.Text("--exclude=GLOB", "leave out what matches", func(o *duOptions, v string) { o.excluded = append(o.excluded, glob.Compile(v, 0)) }),
			command.Flag("-L --dereference", "follow all links", func(o *duOptions) { o.follow = files.FollowAll }),
			command.Flag("-D -H --dereference-args", "follow links among the operands", func(o *duOptions) { o.follow = files.FollowRoot }),
			command.Flag("-P --no-dereference", "follow none", func(o *duOptions) { o.follow = files.FollowNone }),
			command.NoEffect[duOptions]("-x --one-file-system", "the sandbox is one device"),
			command.Flag("-0 --null", "lines end in NUL", func(o *duOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *duOptions) error {
		switch {
		case o.summary && o.all:
			return command.Usagef("cannot both summarize and show all entries")
		case o.summary && o.depth > 0:
			return command.Usagef("warning: summarizing conflicts with --max-depth=%d", o.depth)
		case len(c.Args) == 0:
			c.Args = []string{"."}
		}
		o.limited, o.seen = o.limited || o.summary, map[uint64]bool{}
		var total int64
		for _, name := range c.Args {
			total += o.measure(c, name)
		}
		if o.total {
			o.put(c, total, "total")
		}
		return nil
	},
})

func (o *duOptions) put(c *command.Call, size int64, name string) {
	unit := int64(1024)
	if o.inodes {
		unit = 1
	}
	o.putLine(c, o.scale.Format(size, unit)+"\t"+name)
}

// skips reports whether an entry is excluded or was counted before.
func (o *duOptions) skips(c *command.Call, e *files.Entry) bool {
	if slices.ContainsFunc(o.excluded, func(p *glob.Pattern) bool { return p.MatchTail(&c.Meter, e.Path()) }) || o.seen[e.Inode] {
		return true
	}
	if !o.countLinks && (len(c.Args) > 1 || o.follow == files.FollowAll || e.Links > 1 && !e.IsDir()) {
		c.Reserve(32)
		o.seen[e.Inode] = true
	}
	return false
}

func (o *duOptions) size(info *vfs.Info) int64 {
	switch {
	case o.inodes:
		return 1
	case o.apparent:
		return info.Size
	}
	return allocated(info)
}

func (o *duOptions) measure(c *command.Call, root string) (total int64) {
	sums := []int64{0} // of each directory that the walk is in, after one for the operand
	c.Files.Walk(root, files.WalkOptions{Follow: o.follow, Details: true, Leave: true}, func(e *files.Entry) files.Action {
		size := o.size(&e.Info)
		switch {
		case e.Err != nil:
			if len(sums) > e.Depth+1 {
				c.Report(failure("cannot read directory", e.Path(), e.Err))
			} else if !e.IsDir() || !errors.Is(e.Err, vfs.ErrLoop) {
				c.Report(failure("cannot access", e.Path(), e.Err))
			}
			return files.Continue
		case e.Leaving:
			size, sums = sums[e.Depth+1], sums[:e.Depth+1]
		case o.skips(c, e):
			return files.Prune
		case e.IsDir():
			sums, total = append(sums, size), total+size
			return files.Continue
		default:
			total += size
		}
		if !e.Leaving || !o.separate {
			sums[e.Depth] += size
		}
		listed := (e.Leaving || o.all || e.Depth == 0) && (!o.limited || int64(e.Depth) <= o.depth)
		if listed && (o.threshold >= 0 && size >= o.threshold || o.threshold < 0 && size <= -o.threshold) {
			o.put(c, size, e.Path())
		}
		return files.Continue
	})
	return total
}
