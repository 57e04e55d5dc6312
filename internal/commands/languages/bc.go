package languages

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/bc"
)

type bcOptions struct{ mathLibrary bool }

var bcCommand = command.Define(command.Spec[bcOptions]{
	Name:    "bc",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Calculate with numbers of any precision: run each file, then stdin.",
	Refused: "-i --interactive -s --standard -w --warn -c --compile -v -h",
	Options: func() []command.Option[bcOptions] {
		return []command.Option[bcOptions]{
			command.Flag("-l --mathlib", "set scale=20 and define s, c, a, l, e and j", func(o *bcOptions) { o.mathLibrary = true }),
			command.NoEffect[bcOptions]("-q --quiet", "there is no banner"),
		}
	},
	Run: func(c *command.Call, o *bcOptions) error {
		if c.Getenv("BC_ENV_ARGS") != "" {
			return command.Unsupported("BC_ENV_ARGS", "arguments")
		}
		return bc.Run(c, o.mathLibrary)
	},
})
