// Package edit holds the commands that compare and change files.
package edit

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{}
}
