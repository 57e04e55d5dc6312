// Package archive holds the commands that pack and unpack files.
package archive

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		gunzip,
		gzipCommand,
		tarCommand,
		unzip,
		zcat,
		zgrep,
		zipCommand,
	}
}
