package text

import (
	"bytes"
	"cmp"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type foldOptions struct {
	width           int
	bytes, atBlanks bool

	line   []byte
	column int
}

var fold = command.Define(command.Spec[foldOptions]{
	Name:    "fold",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Break long lines. Each byte takes a column.",
	Options: func() []command.Option[foldOptions] {
		return []command.Option[foldOptions]{
			command.Value("-NUM -w --width=N", "at N columns instead of 80",
				func(o *foldOptions, v string) error { return setNumber(&o.width, v, 1, "invalid number of columns") }),
			command.Flag("-s --spaces", "after a blank, if there is one", func(o *foldOptions) { o.atBlanks = true }),
			command.Flag("-b --bytes", "count a tab as one column too", func(o *foldOptions) { o.bytes = true }),
		}
	},
	Run: func(c *command.Call, o *foldOptions) error {
		o.width = cmp.Or(o.width, 80)
		for in := range inputs(c) {
			for piece := range pieces(c, in.Reader) {
				for len(piece) > 0 {
					n := o.plainRun(piece)
					if o.line, o.column = budget.Append(&c.Meter, o.line, piece[:n]...), o.column+n; n < len(piece) {
						o.add(c, piece[n])
						n++
					}
					piece = piece[n:]
				}
			}
			c.Stdout.Put(o.line)
			o.line, o.column = o.line[:0], 0
		}
		return nil
	},
})

// plainRun counts the bytes at the start of text that fit in the line and take a column each.
func (o *foldOptions) plainRun(text []byte) int {
	return ordinaryRun(text[:min(len(text), max(o.width-o.column, 0))])
}

func (o *foldOptions) after(column int, b byte) int {
	switch {
	case b > '\r' || o.bytes:
	case b == '\b':
		return max(column-1, 0)
	case b == '\r':
		return 0
	case b == '\t':
		return column + 8 - column%8
	}
	return column + 1
}

func (o *foldOptions) add(c *command.Call, b byte) {
	if b == '\n' {
		o.breakAt(c, len(o.line))
		return
	}
	for o.after(o.column, b) > o.width && len(o.line) > 0 {
		end := len(o.line)
		if o.atBlanks {
			end = cmp.Or(bytes.LastIndexAny(o.line, " \t")+1, end)
		}
		o.breakAt(c, end)
	}
	o.line, o.column = budget.Append(&c.Meter, o.line, b), o.after(o.column, b)
}

func (o *foldOptions) breakAt(c *command.Call, end int) {
	lineEnd{}.putLine(c.Stdout, o.line[:end])
	o.line, o.column = o.line[:copy(o.line, o.line[end:])], 0
	for _, b := range o.line {
		o.column = o.after(o.column, b)
	}
}
