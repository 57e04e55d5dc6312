package fileops

import "github.com/whelk-sh/whelk/command"

var dirname = command.Define(command.Spec[lineEnd]{
	Name:    "dirname",
	Usage:   "[OPTION] NAME...",
	Summary: "Print each name without its last part.",
	Options: func() []command.Option[lineEnd] {
		return []command.Option[lineEnd]{
			command.Flag("-z --zero", "lines end in NUL", func(o *lineEnd) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *lineEnd) error {
		if len(c.Args) == 0 {
			return errMissingOperand
		}
		for _, name := range c.Args {
			o.putLine(c, dirName(name))
		}
		return nil
	},
})
