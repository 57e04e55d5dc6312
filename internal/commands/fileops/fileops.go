// Package fileops holds the commands that list, copy, move and describe files.
package fileops

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		basename,
		chmod,
		cp,
		dirname,
		du,
		file,
		install,
		ln,
		ls,
		mkdir,
		mktemp,
		mv,
		readlink,
		realpath,
		rm,
		rmdir,
		sponge,
		stat,
		syncCommand,
		touch,
		tree,
		truncate,
		unlink,
	}
}
