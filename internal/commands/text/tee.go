package text

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

type teeOptions struct{ way vfs.Way }

var tee = command.Define(command.Spec[teeOptions]{
	Name:    "tee",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Copy stdin to stdout and to each file. The files are completed even if nobody reads stdout.",
	Refused: "--output-error",
	Options: func() []command.Option[teeOptions] {
		return []command.Option[teeOptions]{
			command.Flag("-a --append", "append to the files", func(o *teeOptions) { o.way = vfs.Append }),
			command.NoEffect[teeOptions]("-i --ignore-interrupts", "there is no terminal"),
			command.NoEffect[teeOptions]("-p", "a closed pipe never stops the files"),
		}
	},
	Run: func(c *command.Call, o *teeOptions) error {
		outputs := make([]*files.Output, len(c.Args))
		stores := false
		for i, name := range c.Args {
			out, err := c.Files.Create(name, o.way, 0o666)
			if err != nil {
				c.Report(fileError(name, err))
				continue
			}
			outputs[i], stores = out, stores || name != "/dev/null"
		}
		// With no file to complete, `yes | tee | head` ends as any filter does.
		defer c.Stdout.Persist(c.Stdout.Persist(stores))
		for in := range c.Inputs(nil, command.Complaints{Read: "read error"}) {
			for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
				c.Stdout.Put(chunk)
				for _, out := range outputs {
					if out != nil {
						putUnlessClosed(out.Writer, chunk)
					}
				}
			}
		}
		for i, out := range outputs {
			if out == nil {
				continue
			}
			if err := out.Close(); err != nil {
				c.Report(fileError(c.Args[i], err))
			}
		}
		return nil
	},
})

// putUnlessClosed keeps a reader such as >(head -1) from cutting the other files short.
func putUnlessClosed(w *command.Writer, data []byte) {
	defer w.Persist(w.Persist(true))
	w.Put(data)
}
