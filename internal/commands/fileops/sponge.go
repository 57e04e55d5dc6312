package fileops

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

var sponge = command.Define(command.Spec[vfs.Way]{
	Name:    "sponge",
	Usage:   "[-a] [FILE]",
	Summary: "Read all of stdin, and only then write it to a file or stdout.",
	Options: func() []command.Option[vfs.Way] {
		return []command.Option[vfs.Way]{command.Flag("-a", "append", func(way *vfs.Way) { *way = vfs.Append })}
	},
	Run: func(c *command.Call, way *vfs.Way) error {
		if len(c.Args) > 1 {
			return extraOperand(c.Args[1])
		}
		data := c.Stdin.All(&c.Meter)
		if err := c.Stdin.Err(); err != nil {
			return failure("error reading", "-", err)
		}
		if len(c.Args) == 0 {
			c.Stdout.Put(data)
			return nil
		}
		return failure("error opening output file", c.Args[0], c.Files.WriteFile(c.Args[0], data, *way, 0o666))
	},
})
