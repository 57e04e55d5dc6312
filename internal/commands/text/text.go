// Package text holds the commands that filter lines and bytes.
package text

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		cat,
		cut,
		head,
		seq,
		sortCommand,
		tail,
		tee,
		tr,
		uniq,
		wc,
		yes,
	}
}
