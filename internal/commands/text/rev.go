package text

import (
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

var rev = command.Define(command.Spec[lineEnd]{
	Name:    "rev",
	Usage:   "[OPTION] [FILE]...",
	Summary: "Reverse the characters of each line.",
	Refused: "-V -h",
	Options: func() []command.Option[lineEnd] {
		return []command.Option[lineEnd]{command.Flag("-0 --zero", "lines end in NUL", func(o *lineEnd) { o.zero = true })}
	},
	Run: func(c *command.Call, o *lineEnd) error {
		var reversed []byte
		wide := c.UTF8()
		for in := range c.Inputs(c.Args, command.Complaints{Open: "cannot open %s"}) {
			for line := in.Line(o.delimiter()); line != nil; line = in.Line(o.delimiter()) {
				text := command.Chomp(line, o.delimiter())
				c.Step(len(text) / 2)
				reversed = budget.Append(&c.Meter, reversed[:0], line...)
				for end, size := len(text), 0; end > 0; text, end = text[size:], end-size {
					if size, reversed[end-1] = 1, text[0]; wide && text[0] >= utf8.RuneSelf {
						_, size = utf8.DecodeRune(text)
						copy(reversed[end-size:], text[:size])
					}
				}
				c.Stdout.Put(reversed)
			}
		}
		return nil
	},
})
