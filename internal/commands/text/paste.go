package text

import (
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type pasteOptions struct {
	lineEnd
	serial     bool
	separators []string
	turn       int
}

var paste = command.Define(command.Spec[pasteOptions]{
	Name:    "paste",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Join the corresponding lines of files with tabs.",
	Options: func() []command.Option[pasteOptions] {
		return []command.Option[pasteOptions]{
			command.Value("-d --delimiters=LIST", "use LIST's bytes in turn instead", (*pasteOptions).setSeparators),
			command.Flag("-s --serial", "join the lines of each file into one", func(o *pasteOptions) { o.serial = true }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *pasteOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *pasteOptions) error {
		if o.separators == nil {
			o.separators = []string{"\t"}
		}
		if !o.serial && len(c.Args) > 0 {
			return o.sideBySide(c)
		}
		for in := range inputs(c) {
			count := 0
			for line := range lines(c, in.Reader, o.delimiter()) {
				if count++; !o.serial {
					o.putLine(c.Stdout, line)
					continue
				} else if count > 1 {
					o.separate(c)
				}
				c.Stdout.Put(line)
			}
			if o.turn = 0; o.serial {
				c.Stdout.PutByte(o.delimiter())
			}
		}
		return nil
	},
})

func (o *pasteOptions) setSeparators(list string) error {
	if o.separators = nil; list == "" {
		list = `\0`
	}
	for rest := list; rest != ""; rest = rest[1:] {
		separator := rest[:1]
		if rest == `\` {
			return fmt.Errorf("delimiter list ends with an unescaped backslash: %s", list)
		} else if separator == `\` {
			rest = rest[1:]
			separator = [...]string{rest[:1], "", "\b", "\f", "\n", "\r", "\t", "\v"}[strings.IndexByte("0bfnrtv", rest[0])+1]
		}
		o.separators = append(o.separators, separator)
	}
	return nil
}

// separate writes the next of the separators.
func (o *pasteOptions) separate(c *command.Call) {
	if separator := o.separators[o.turn]; separator != "" {
		c.Stdout.PutByte(separator[0])
	}
	if o.turn++; o.turn == len(o.separators) {
		o.turn = 0
	}
}

func (o *pasteOptions) sideBySide(c *command.Call) (err error) {
	readers := make([]*command.Reader, len(c.Args))
	for i, name := range c.Args {
		if readers[i], err = c.Open(name); err != nil {
			return fileError(name, err)
		}
	}
	for {
		c.Step(4 * len(readers))
		separated, found := 0, false
		for i, in := range readers {
			line := in.Line(o.delimiter())
			if err := in.Err(); err != nil {
				return fileError(c.Args[i], err)
			}
			for found = found || line != nil; found && separated < i; separated++ {
				o.separate(c)
			}
			c.Stdout.Put(command.Chomp(line, o.delimiter()))
		}
		if o.turn = 0; !found {
			return nil
		}
		c.Stdout.PutByte(o.delimiter())
	}
}
