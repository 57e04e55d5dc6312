// Package languages holds the commands that run programs in small languages of their own.
package languages

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		awkCommand,
		bcCommand,
		exprCommand,
		jqCommand,
	}
}
