package text

import (
	"strings"

	"github.com/whelk-sh/whelk/command"
)

var yes = command.Define(command.Spec[struct{}]{
	Name:    "yes",
	Usage:   "[TEXT]...",
	Summary: "Print a line, by default y, until nobody reads it.",
	Run: func(c *command.Call, _ *struct{}) error {
		line := "y\n"
		if len(c.Args) > 0 {
			line = strings.Join(c.Args, " ") + "\n"
		}
		c.Reserve(len(line))
		for block := strings.Repeat(line, 1024/len(line)+1); ; {
			c.Scan(len(block))
			c.Stdout.PutString(block)
		}
	},
})
