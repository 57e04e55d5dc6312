// Package search holds the commands that search files and trees.
package search

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{}
}
