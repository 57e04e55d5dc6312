// Package edit holds the commands that edit and compare files.
package edit

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		cmpCommand,
		diffCommand,
		patchCommand,
		sedCommand,
	}
}

// readAll returns the content of a file operand, charged to the call.
func readAll(c *command.Call, name string) ([]byte, error) {
	r, err := c.Open(name)
	if err != nil {
		return nil, err
	}
	defer c.Close(r)
	return r.All(&c.Meter), r.Err()
}

// misuse reports a mistake in the command line as diff, cmp and patch word it.
func misuse(c *command.Call, format string, args ...any) error {
	c.Warnf(format, args...)
	return command.Failf(2, "Try '%s --help' for more information.", c.Name)
}
