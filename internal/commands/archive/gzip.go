package archive

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

type gzipOptions struct {
	copier
	decompress, toStdout, test, list bool
	force, keep, recursive           bool
	noName, quiet, verbose           bool
	level                            int
	suffix                           string

	listed int
	totals gzipSizes
}

type gzipSizes struct{ packed, plain, overhead int64 }

func (s gzipSizes) ratio() string {
	return fmt.Sprintf("%5.1f%%", 100*float64(min(s.plain, 1)*(s.plain-s.packed+s.overhead))/float64(max(s.plain, 1)))
}

var (
	gzipCommand = defineGzip("gzip", "Compress files, each into NAME.gz.", func(*gzipOptions) {})
	gunzip      = defineGzip("gunzip", "Decompress files, as gzip -d does.", func(o *gzipOptions) { o.decompress = true })
	zcat        = defineGzip("zcat", "Print compressed files, as gzip -dc does.", func(o *gzipOptions) { o.decompress, o.toStdout = true, true })
)

func defineGzip(name, summary string, preset func(*gzipOptions)) *command.Command {
	return command.Define(command.Spec[gzipOptions]{
		Name:    name,
		Usage:   "[OPTION]... [FILE]...",
		Summary: summary,
		Refused: "-V -h -N --name -a --ascii -L --license --rsyncable",
		Options: gzipOptionList,
		Run: func(c *command.Call, o *gzipOptions) error {
			preset(o)
			c.Name, o.suffix = "gzip", cmp.Or(o.suffix, ".gz")
			if len(c.Args) == 0 {
				c.Args = []string{"-"}
			}
			for _, name := range c.Args {
				o.operand(c, name)
			}
			if o.listed > 1 && !o.quiet {
				o.putSizes(c, o.totals, "(totals)")
			}
			return nil
		},
	})
}

func gzipOptionList() []command.Option[gzipOptions] {
	return []command.Option[gzipOptions]{
		command.Flag("-d --decompress --uncompress", "decompress", func(o *gzipOptions) { o.decompress = true }),
		command.Flag("-c --stdout --to-stdout", "write to stdout, and keep the files", func(o *gzipOptions) { o.toStdout = true }),
		command.Flag("-k --keep", "keep the files", func(o *gzipOptions) { o.keep = true }),
		command.Flag("-f --force", "replace files; with -dc, pass on what is not compressed", func(o *gzipOptions) { o.force = true }),
		command.Flag("-t --test", "only check the files", func(o *gzipOptions) { o.test, o.decompress, o.toStdout = true, true, true }),
		command.Flag("-l --list", "print their sizes", func(o *gzipOptions) { o.list, o.test, o.decompress, o.toStdout = true, true, true, true }),
		command.Flag("-r --recursive", "go into directories", func(o *gzipOptions) { o.recursive = true }),
		command.Flag("-n --no-name", "store no name or time", func(o *gzipOptions) { o.noName = true }),
		command.Text("-S --suffix=SUFFIX", "use SUFFIX for .gz", func(o *gzipOptions, v string) { o.suffix = v }),
		command.Flag("-q --quiet", "print no warnings", func(o *gzipOptions) { o.quiet = true }),
		command.Flag("-v --verbose", "tell of each file", func(o *gzipOptions) { o.verbose = true }),
		command.Value("-NUM", "the effort, from 1 to 9", func(o *gzipOptions, v string) error { return setLevel(&o.level, v) }),
		command.Flag("--fast", "-1", func(o *gzipOptions) { o.level = gzip.BestSpeed }),
		command.Flag("--best", "-9", func(o *gzipOptions) { o.level = gzip.BestCompression }),
		command.NoEffect[gzipOptions]("--synchronous", "a run's changes are stored before it returns"),
	}
}

func (o *gzipOptions) warnf(c *command.Call, format string, args ...any) {
	if c.Status = cmp.Or(c.Status, 2); !o.quiet {
		c.Warnf(format, args...)
	}
}

// plainName returns what a compressed file's name was, or false if it has no known suffix.
func (o *gzipOptions) plainName(name string) (string, bool) {
	for _, suffix := range [...]string{o.suffix, ".gz", "-gz", ".z", ".tgz", ".taz"} {
		if stem, ok := strings.CutSuffix(name, suffix); ok && stem != "" && !strings.HasSuffix(stem, "/") {
			if suffix == ".tgz" || suffix == ".taz" {
				stem += ".tar"
			}
			return stem, true
		}
	}
	return name, false
}

func (o *gzipOptions) operand(c *command.Call, name string) {
	if name == "-" {
		o.toStream(c, c.Stdin, "stdin", &vfs.Info{})
		return
	}
	if _, err := c.Files.Lstat(name); err != nil && o.decompress {
		if _, known := o.plainName(name); !known {
			name += o.suffix
		}
	}
	walk := files.WalkOptions{Details: true}
	if o.toStdout || o.force {
		walk.Follow = files.FollowRoot
	}
	c.Files.Walk(name, walk, func(e *files.Entry) files.Action {
		switch _, known := o.plainName(e.Name); {
		case e.Err != nil:
			c.Errorf("%s: %w", e.Path(), e.Err)
		case e.IsDir() && o.recursive:
			return files.Continue
		case e.IsDir():
			o.warnf(c, "%s is a directory -- ignored", e.Path())
		case e.IsSymlink():
			c.Errorf("%s: %w", e.Path(), vfs.ErrLoop)
		case e.Depth == 0 || known == o.decompress:
			if err := o.file(c, e.Path(), &e.Info); err != nil {
				c.Errorf("%s: %w", e.Path(), err)
			}
		}
		return files.Prune
	})
}

func (o *gzipOptions) file(c *command.Call, name string, info *vfs.Info) error {
	in, err := c.Files.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	if o.toStdout {
		o.toStream(c, in, name, info)
		return nil
	}
	target, known := o.plainName(name)
	if !o.decompress {
		target = name + o.suffix
	}
	switch _, missing := c.Files.Lstat(target); {
	case !info.IsRegular():
		o.warnf(c, "%s is not a directory or a regular file - ignored", name)
	case o.decompress && !known:
		o.warnf(c, "%s: unknown suffix -- ignored", name)
	case !o.decompress && known && !o.force:
		c.Warnf("%s already has %s suffix -- unchanged", name, path.Ext(name))
	case missing == nil && !o.force:
		o.warnf(c, "%s already exists;\tnot overwritten", target)
	default:
		return o.toFile(c, in, name, target, info)
	}
	return nil
}

func (o *gzipOptions) toFile(c *command.Call, in *command.Reader, name, target string, info *vfs.Info) error {
	out, err := c.Files.Create(target, vfs.Replace, info.Mode&files.ModeBits)
	if err != nil {
		return err
	}
	sizes, ok := o.convert(c, out.Writer, in, name, info)
	if !ok {
		out.Discard()
		return nil
	}
	if err := out.Close(); err != nil {
		return err
	}
	verb := "created"
	if err = c.Files.Chtimes(target, info.ModTime, false); err == nil && !o.keep {
		verb, err = "replaced with", c.Files.Remove(name)
	}
	if o.verbose {
		c.Stderr.Printf("%s:\t%s -- %s %s\n", name, sizes.ratio(), verb, target)
	}
	return err
}

func (o *gzipOptions) toStream(c *command.Call, in *command.Reader, name string, info *vfs.Info) {
	out := c.Stdout
	if o.test {
		out = discard(c)
	}
	switch sizes, ok := o.convert(c, out, in, name, info); {
	case !ok:
	case o.list:
		if o.listed++; o.listed == 1 && !o.quiet {
			c.Stdout.PutLine("         compressed        uncompressed  ratio uncompressed_name")
		}
		o.totals = gzipSizes{o.totals.packed + sizes.packed, o.totals.plain + sizes.plain, sizes.overhead}
		name, _ = o.plainName(name)
		o.putSizes(c, sizes, name)
	case o.verbose && o.test:
		c.Stderr.PutLine(name + ":\t OK")
	case o.verbose:
		c.Stderr.PutLine(name + ":\t" + sizes.ratio())
	}
}

func (o *gzipOptions) putSizes(c *command.Call, sizes gzipSizes, name string) {
	c.Stdout.Printf("%19d %19d %s %s\n", sizes.packed, sizes.plain, sizes.ratio(), name)
}

func overheadOf(header *gzip.Header) int64 {
	return int64(18 + len(header.Name) + min(len(header.Name), 1))
}

// convert reports its own failures.
func (o *gzipOptions) convert(c *command.Call, out *command.Writer, in *command.Reader, name string, info *vfs.Info) (gzipSizes, bool) {
	defer func(held int) { c.ReleaseTo(held); o.buffer = nil }(c.Held())
	if o.decompress {
		return o.inflate(c, out, in, name)
	}
	packed := countingWriter{w: out}
	z := newGzipWriter(c, &packed, cmp.Or(o.level, gzip.DefaultCompression))
	if !o.noName && info.Name != "" {
		// The header holds bytes, which the library takes as Latin-1.
		var latin []rune
		for _, b := range []byte(path.Base(name)) {
			latin = append(latin, rune(b))
		}
		z.Name, z.ModTime = string(latin), info.ModTime
	}
	plain, err := o.copy(c, meteredWriter{c, z}, in)
	if err = cmp.Or(err, z.Close()); err != nil {
		c.Errorf("%s: %w", name, err)
	}
	return gzipSizes{packed.n, plain, overheadOf(&z.Header)}, err == nil
}

func (o *gzipOptions) inflate(c *command.Call, out *command.Writer, in *command.Reader, name string) (sizes gzipSizes, ok bool) {
	c.Reserve(inflaterSize)
	sizes.packed, _ = in.Remaining()
	var z gzip.Reader
	var err error
	members := 0
	for ; err == nil && startsWith(in, gzipMagic); members++ {
		c.Step(4096)
		var n int64
		if err = z.Reset(in); err == nil {
			z.Multistream(false)
			n, err = o.copy(c, out, &z)
		}
		sizes.plain, sizes.overhead = sizes.plain+n, overheadOf(&z.Header)
	}
	switch {
	case err != nil:
	case o.force && o.toStdout && !o.test:
		out.Copy(in)
	case members == 0 && in.Peek() == nil:
		err = io.ErrUnexpectedEOF
	case members == 0:
		err = gzip.ErrHeader
	case strings.Trim(string(in.Peek()), "\x00") != "":
		o.warnf(c, "%s: decompression OK, trailing garbage ignored", name)
	}
	if err != nil {
		c.Stderr.PutByte('\n')
		c.Errorf("%s: %s", name, gzipFailure(err))
	}
	return sizes, err == nil
}
