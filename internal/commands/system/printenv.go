package system

import "github.com/whelk-sh/whelk/command"

var printenv = command.Define(command.Spec[bool]{
	Name:     "printenv",
	Usage:    "[OPTION] [NAME]...",
	Summary:  "Print the values of exported variables, or the whole environment.",
	Syntax:   command.OptionsFirst,
	BadUsage: 2,
	Options: func() []command.Option[bool] {
		return []command.Option[bool]{command.Flag("-0 --null", "lines end in NUL", func(zero *bool) { *zero = true })}
	},
	Run: func(c *command.Call, zero *bool) error {
		if len(c.Args) == 0 {
			putLines(c, c.Shell.Environ(), *zero)
		}
		for _, name := range c.Args {
			if value, ok := c.Shell.LookupEnv(name); ok {
				putLines(c, []string{value}, *zero)
			} else {
				c.Status = 1
			}
		}
		return nil
	},
})
