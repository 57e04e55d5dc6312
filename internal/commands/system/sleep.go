package system

import (
	"time"

	"github.com/whelk-sh/whelk/command"
)

var sleep = command.Define(command.Spec[struct{}]{
	Name:    "sleep",
	Usage:   "NUMBER[smhd]...",
	Summary: "Wait for the sum of the intervals.",
	Run: func(c *command.Call, _ *struct{}) error {
		if len(c.Args) == 0 {
			return command.Usagef("missing operand")
		}
		var total time.Duration
		for _, text := range c.Args {
			interval, err := parseInterval(text)
			if err != nil {
				return err
			}
			total = min(total+interval, forever)
		}
		c.Sleep(total)
		return nil
	},
})
