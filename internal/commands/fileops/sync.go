package fileops

import "github.com/whelk-sh/whelk/command"

var syncCommand = command.Define(command.Spec[struct{}]{
	Name:    "sync",
	Usage:   "[FILE]...",
	Summary: "Check that the files exist. A run's changes are stored before it returns, with or without this.",
	Options: func() []command.Option[struct{}] {
		return []command.Option[struct{}]{
			command.NoEffect[struct{}]("-d --data", "everything is stored"),
			command.NoEffect[struct{}]("-f --file-system", "everything is stored"),
		}
	},
	Run: func(c *command.Call, _ *struct{}) error {
		for _, name := range c.Args {
			_, err := c.Files.Stat(name)
			c.Report(failure("error opening", name, err))
		}
		return nil
	},
})
