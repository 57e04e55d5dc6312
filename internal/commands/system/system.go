// Package system holds the commands that tell of the sandbox, or run other commands.
package system

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		date,
		env,
		hostname,
		id,
		nproc,
		printenv,
		sleep,
		timeout,
		uname,
		whoami,
		xargs,
	}
}
