// Package search holds the commands that search files and trees.
//
// grep and rg read their options into one query. A searcher hands the files to scanners, one for each core, and
// prints their results in order.
package search

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		find,
		grep,
		rg,
	}
}
