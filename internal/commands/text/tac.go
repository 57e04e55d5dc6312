package text

import (
	"bytes"
	"errors"

	"github.com/whelk-sh/whelk/command"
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
			text := in.All(&c.Meter)
			for at := bytes.LastIndex(text, o.separator); at >= 0; at = bytes.LastIndex(text[:at], o.separator) {
				start := at
				if !o.before {
					start += len(o.separator)
				}
				c.Step(4 + (len(text)-start)/4)
				c.Stdout.Put(text[start:])
				text = text[:start]
			}
			c.Stdout.Put(text)
			c.ReleaseTo(held)
		}
		return nil
	},
})
