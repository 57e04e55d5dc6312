package fileops

import (
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type basenameOptions struct {
	lineEnd
	multiple bool
	suffix   string
}

var basename = command.Define(command.Spec[basenameOptions]{
	Name:    "basename",
	Usage:   "NAME [SUFFIX] | OPTION... NAME...",
	Summary: "Print a name without its directories.",
	Syntax:  command.OptionsFirst,
	Options: func() []command.Option[basenameOptions] {
		return []command.Option[basenameOptions]{
			command.Flag("-a --multiple", "take every operand as a name", func(o *basenameOptions) { o.multiple = true }),
			command.Text("-s --suffix=SUFFIX", "remove SUFFIX; implies -a", func(o *basenameOptions, v string) { o.suffix, o.multiple = v, true }),
			command.Flag("-z --zero", "lines end in NUL", func(o *basenameOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *basenameOptions) error {
		switch n := len(c.Args); {
		case n == 0:
			return errMissingOperand
		case n > 2 && !o.multiple:
			return extraOperand(c.Args[2])
		case n == 2 && !o.multiple:
			c.Args, o.suffix = c.Args[:1], c.Args[1]
		}
		for _, name := range c.Args {
			if name = baseName(name); name != o.suffix {
				name = strings.TrimSuffix(name, o.suffix)
			}
			o.putLine(c, name)
		}
		return nil
	},
})
