package text

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

type splitOptions struct {
	way                      byte // the option's letter, or L for -n l/N
	size                     int64
	alphabet, suffix, prefix string
	separator                string
	length, number           int
	fixed, elide, verbose    bool

	out    *files.Output
	source vfs.Info
}

const letters = "abcdefghijklmnopqrstuvwxyz"

var split = command.Define(command.Spec[splitOptions]{
	Name:    "split",
	Usage:   "[OPTION]... [FILE [PREFIX]]",
	Summary: "Write a file in pieces of 1000 lines, named PREFIXaa, PREFIXab and so on. PREFIX is x by default.",
	Refused: "--filter -u --unbuffered",
	Options: func() []command.Option[splitOptions] {
		way := func(letter byte, what string) func(*splitOptions, string) error {
			return func(o *splitOptions, v string) error { return o.setWay(letter, v, what) }
		}
		digits := func(alphabet string) func(*splitOptions, string) error {
			return func(o *splitOptions, from string) error {
				o.alphabet, o.fixed = alphabet, o.fixed || from != ""
				return setNumber(&o.number, cmp.Or(from, "0"), 0, "invalid start value for numerical suffix")
			}
		}
		return []command.Option[splitOptions]{
			command.Value("-NUM -l --lines=N", "N lines in each", way('l', "lines")),
			command.Value("-b --bytes=SIZE", "SIZE bytes in each", way('b', "bytes")),
			command.Value("-C --line-bytes=SIZE", "whole lines, up to SIZE bytes", way('C', "bytes")),
			command.Value("-n --number=[l/]N", "N pieces; with l/, of whole lines", way('n', "chunks")),
			command.Flag("-d", "number the pieces", func(o *splitOptions) { o.alphabet = "0123456789" }),
			command.Value("--numeric-suffixes[=FROM]", "-d, from FROM", digits("0123456789")),
			command.Flag("-x", "number them in hexadecimal", func(o *splitOptions) { o.alphabet = hexDigits }),
			command.Value("--hex-suffixes[=FROM]", "-x, from FROM", digits(hexDigits)),
			command.Value("-a --suffix-length=N", "suffixes of N characters", func(o *splitOptions, v string) error {
				o.fixed = true
				return setNumber(&o.length, v, 0, "invalid suffix length")
			}),
			command.Text("--additional-suffix=TEXT", "end each name in TEXT", func(o *splitOptions, v string) { o.suffix = v }),
			command.Value("-t --separator=CHAR", "lines end in CHAR", func(o *splitOptions, v string) error {
				if o.separator = strings.Replace(v, `\0`, "\x00", 1); len(o.separator) != 1 {
					return fmt.Errorf("multi-character separator %s", command.Curly(v))
				}
				return nil
			}),
			command.Flag("-e --elide-empty-files", "with -n, make no empty piece", func(o *splitOptions) { o.elide = true }),
			command.Flag("--verbose", "name each piece", func(o *splitOptions) { o.verbose = true }),
		}
	},
	Finishes: true,
	Run: func(c *command.Call, o *splitOptions) (err error) {
		if err := operandCount(c, 0, 2); err != nil {
			return err
		}
		if o.prefix = "x"; len(c.Args) == 2 {
			o.prefix = c.Args[1]
		}
		o.alphabet, o.separator, o.length = cmp.Or(o.alphabet, letters), cmp.Or(o.separator, "\n"), min(cmp.Or(o.length, 2), 256)
		for in := range c.Inputs(c.Args[:min(len(c.Args), 1)], command.Complaints{Open: "cannot open %q for reading"}) {
			o.source, _ = files.InfoOf(in.Reader)
			switch o.way {
			case 'n', 'L':
				err = o.intoParts(c, in.Reader)
			case 'C':
				err = o.byLineBytes(c, in.Reader)
			default:
				err = o.byCount(c, in.Reader)
			}
		}
		return cmp.Or(err, o.close())
	},
})

func (o *splitOptions) setWay(way byte, value, what string) error {
	if o.way != 0 {
		return command.Usagef("cannot split in more than one way")
	}
	if o.way = way; way == 'n' {
		if rest, ok := strings.CutPrefix(value, "l/"); ok {
			o.way, value = 'L', rest
		}
		if strings.Contains(value, "/") {
			return command.Unsupported("-n with r/ or K/N", "-n N or -n l/N")
		}
	}
	if o.size, _ = command.ParseSize(value); o.size == 0 {
		return fmt.Errorf("invalid number of %s: %s", what, command.Curly(value))
	}
	return nil
}

func (o *splitOptions) close() error {
	if o.out == nil {
		return nil
	}
	return o.out.Close()
}

// nextName widens the suffix, unless its length was given, in a way that keeps the names in order.
func (o *splitOptions) nextName() (string, error) {
	base := len(o.alphabet)
	suffix := make([]byte, o.length)
	left := o.number
	for i := range suffix {
		suffix[len(suffix)-1-i], left = o.alphabet[left%base], left/base
	}
	if !o.fixed && suffix[0] == o.alphabet[base-1] {
		o.prefix, o.length, o.number = o.prefix+o.alphabet[base-1:], o.length+1, 0
		return o.nextName()
	} else if left > 0 {
		return "", errors.New("output file suffixes exhausted")
	}
	o.number++
	return o.prefix + string(suffix) + o.suffix, nil
}

func (o *splitOptions) startPiece(c *command.Call) error {
	name, err := o.nextName()
	if err = cmp.Or(o.close(), err); err != nil {
		return err
	}
	if old, err := c.Files.Stat(name); err == nil && old.Inode == o.source.Inode {
		return fmt.Errorf("%s would overwrite input; aborting", command.Quote(name))
	}
	if o.verbose {
		c.Stdout.PutLine("creating file " + command.Quote(name))
	}
	if o.out, err = c.Files.Create(name, vfs.Overwrite, 0o666); err != nil {
		return fileError(name, err)
	}
	return nil
}

func (o *splitOptions) byCount(c *command.Call, in *command.Reader) error {
	for left := int64(0); in.Peek() != nil; left-- {
		if left == 0 {
			if err := o.startPiece(c); err != nil {
				return err
			}
			left = cmp.Or(o.size, 1000)
		}
		if o.way == 'b' {
			left -= copyBytes(o.out.Writer, in, left) - 1
		} else {
			o.out.Put(in.Line(o.separator[0]))
		}
	}
	return nil
}

// copyBytes copies up to n bytes, and returns how many.
func copyBytes(w *command.Writer, in *command.Reader, n int64) (copied int64) {
	for copied < n && in.Peek() != nil {
		chunk := in.Peek()
		chunk = chunk[:min(int64(len(chunk)), n-copied)]
		in.Consume(len(chunk))
		w.Put(chunk)
		copied += int64(len(chunk))
	}
	return copied
}

func (o *splitOptions) byLineBytes(c *command.Call, in *command.Reader) error {
	var room int64
	for line := in.Line(o.separator[0]); line != nil; line = in.Line(o.separator[0]) {
		for len(line) > 0 {
			if int64(len(line)) > room {
				if err := o.startPiece(c); err != nil {
					return err
				}
				room = o.size
			}
			n := min(int64(len(line)), room)
			o.out.Put(line[:n])
			line, room = line[n:], room-n
		}
	}
	return nil
}

func (o *splitOptions) intoParts(c *command.Call, in *command.Reader) error {
	size, regular := in.Remaining()
	if !regular {
		data := in.All(&c.Meter)
		size, in = int64(len(data)), stream.FromBytes(c.Budget, data)
	}
	needed := 1
	for n := o.size - 1 + int64(o.number); n >= int64(len(o.alphabet)); n /= int64(len(o.alphabet)) {
		needed++
	}
	o.length, o.fixed = max(o.length, needed), true
	for part, at := int64(1), int64(0); part <= o.size; part++ {
		end := min(part*max(size/o.size, 1), size)
		if c.Step(1); part == o.size {
			end = size
		}
		if o.elide && end <= at {
			continue
		}
		if err := o.startPiece(c); err != nil {
			return err
		}
		if o.way == 'n' {
			at += copyBytes(o.out.Writer, in, end-at)
		}
		for at < end && in.Peek() != nil {
			line := in.Line(o.separator[0])
			o.out.Put(line)
			at += int64(len(line))
		}
	}
	return nil
}
