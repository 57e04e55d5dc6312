package text

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type stringsOptions struct {
	least, base       int
	named, whitespace bool
	separator         *string
}

var stringsCommand = command.Define(command.Spec[stringsOptions]{
	Name:    "strings",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the runs of printable ASCII in files.",
	Refused: "-V -h -v -d --data -e --encoding -T --target -U --unicode",
	Options: func() []command.Option[stringsOptions] {
		return []command.Option[stringsOptions]{
			command.Value("-NUM -n --bytes=N", "of at least N characters instead of 4",
				func(o *stringsOptions, v string) error {
					return setNumber(&o.least, v, 1, "invalid minimum string length")
				}),
			command.Value("-t --radix=RADIX", "with offsets in o, d or x", func(o *stringsOptions, v string) error {
				radix, err := command.Choose("--radix", v, "o", "d", "x")
				o.base = [...]int{8, 10, 16}[strings.Index("odx", radix)]
				return err
			}),
			command.Flag("-o", "-t o", func(o *stringsOptions) { o.base = 8 }),
			command.Flag("-f --print-file-name", "with the file's name", func(o *stringsOptions) { o.named = true }),
			command.Flag("-w --include-all-whitespace", "newlines are printable too", func(o *stringsOptions) { o.whitespace = true }),
			command.Text("-s --output-separator=TEXT", "put TEXT after each", func(o *stringsOptions, v string) { o.separator = &v }),
			command.NoEffect[stringsOptions]("-a --all", "all of a file is read"),
		}
	},
	Run: func(c *command.Call, o *stringsOptions) error {
		var run []byte
		o.least, o.separator = cmp.Or(o.least, 4), cmp.Or(o.separator, new("\n"))
		for in := range inputs(c) {
			var offset int64
			for piece := range pieces(c, in.Reader) {
				for _, b := range piece {
					if isPrint(b) || b == '\t' || o.whitespace && isSpace(b) {
						run = budget.Append(&c.Meter, run, b)
					} else {
						run = o.put(c, in.Name, run, offset)
					}
					offset++
				}
			}
			run = o.put(c, in.Name, run, offset)
		}
		return nil
	},
})

// put returns the run emptied.
func (o *stringsOptions) put(c *command.Call, name string, run []byte, end int64) []byte {
	if len(run) < o.least {
		return run[:0]
	}
	if o.named {
		c.Stdout.PutString(name + ": ")
	}
	if o.base != 0 {
		c.Stdout.Printf("%7s ", strconv.FormatInt(end-int64(len(run)), o.base))
	}
	c.Stdout.Put(run)
	c.Stdout.PutString(*o.separator)
	return run[:0]
}
