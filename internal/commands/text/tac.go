package text

import (
	"bytes"
	"errors"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/stream"
)

type tacOptions struct {
	separator []byte
	before    bool
}

var tac = command.Define(command.Spec[tacOptions]{
	Name:    "tac",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print each file's lines, last first.",
	Refused: "-r --regex",
	Options: func() []command.Option[tacOptions] {
		return []command.Option[tacOptions]{
			command.Value("-s --separator=TEXT", "records end in TEXT", func(o *tacOptions, v string) error {
				if o.separator = []byte(v); v == "" {
					return errors.New("separator cannot be empty")
				}
				return nil
			}),
			command.Flag("-b --before", "records start with the separator", func(o *tacOptions) { o.before = true }),
		}
	},
	Run: func(c *command.Call, o *tacOptions) error {
		if o.separator == nil {
			o.separator = []byte{'\n'}
		}
		for in := range c.Inputs(c.Args, command.Complaints{Open: "failed to open %q for reading", Read: "%s: read error"}) {
			held := c.Held()
			if size, regular := in.Remaining(); regular {
				o.reverseFile(c, in.Reader, size)
			} else {
				text := in.All(&c.Meter)
				end, _ := o.putRecords(c, text, len(text))
				c.Stdout.Put(text[:end])
			}
			c.ReleaseTo(held)
		}
		return nil
	},
})

// reverseFile holds one window of the file at a time, and widens it for a record that does not fit.
func (o *tacOptions) reverseFile(c *command.Call, in *command.Reader, size int64) {
	file, searched := fileWindow{in: in}, 0
	for end, width := size, int64(windowSize); end > 0; {
		start := max(end-width, 0)
		text := file.read(c, start, end)
		left, unsearched := o.putRecords(c, text, max(len(text)-searched, 0))
		if start == 0 {
			c.Stdout.Put(text[:left])
			break
		}
		if end, searched = start+int64(left), left-unsearched; int64(left) > width/2 {
			width *= 2
		}
	}
	file.seek(size)
}

// putRecords prints the records after the separators in text[:limit]. It returns where they start, and the new limit.
func (o *tacOptions) putRecords(c *command.Call, text []byte, limit int) (start, newLimit int) {
	for {
		at := o.lastSeparator(text[:limit])
		if c.Step(4 + (limit-at)/8); at < 0 {
			return len(text), limit
		}
		if limit = at; !o.before {
			at += len(o.separator)
		}
		c.Stdout.Put(text[at:])
		text = text[:at]
	}
}

func (o *tacOptions) lastSeparator(text []byte) int {
	if len(o.separator) == 1 {
		return stream.LastIndexByte(text, o.separator[0])
	}
	return bytes.LastIndex(text, o.separator)
}
