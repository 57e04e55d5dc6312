package fileops

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

var unlink = command.Define(command.Spec[struct{}]{
	Name:    "unlink",
	Usage:   "FILE",
	Summary: "Remove one file.",
	Run: func(c *command.Call, _ *struct{}) error {
		switch {
		case len(c.Args) == 0:
			return errMissingOperand
		case len(c.Args) > 1:
			return extraOperand(c.Args[1])
		case checkDirectory(c, c.Args[0], false) == nil:
			return failure("cannot unlink", c.Args[0], vfs.ErrIsDir)
		}
		return failure("cannot unlink", c.Args[0], c.Files.Remove(c.Args[0]))
	},
})
