package text

import (
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type headOptions struct {
	excerpt
	allBut bool
}

var head = command.Define(command.Spec[headOptions]{
	Name:    "head",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the first 10 lines of each file.",
	Rewrite: func(args []string) []string { return rewriteCount(args, "-") },
	Options: func() []command.Option[headOptions] {
		return []command.Option[headOptions]{
			command.Value("-n --lines=[-]NUM", "print the first NUM lines; with -, all but the last NUM",
				func(o *headOptions, v string) error { return o.setCount(v, false) }),
			command.Value("-c --bytes=[-]NUM", "print the first NUM bytes; with -, all but the last NUM",
				func(o *headOptions, v string) error { return o.setCount(v, true) }),
			command.Flag("-q --quiet --silent", "never print file names", func(o *headOptions) { o.quiet, o.verbose = true, false }),
			command.Flag("-v --verbose", "always print file names", func(o *headOptions) { o.quiet, o.verbose = false, true }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *headOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *headOptions) error {
		for in := range o.inputs(c) {
			if o.allBut {
				o.copyAllButLast(c, in.Reader)
			} else {
				o.copyFirst(c, in.Reader)
			}
		}
		return nil
	},
})

func (o *headOptions) setCount(value string, inBytes bool) error {
	value, o.allBut = strings.CutPrefix(value, "-")
	return o.excerpt.setCount(value, inBytes)
}

func (o *headOptions) copyFirst(c *command.Call, in *command.Reader) {
	// GNU head reads a pipe in blocks of this size, and what is left of the last is lost to the next reader.
	const block = 8192
	taken := 0
	for left := o.count; left > 0; {
		chunk := in.Peek()
		if chunk == nil {
			return
		}
		end, units := o.advance(chunk, left)
		c.Stdout.Put(chunk[:end])
		in.Consume(end)
		left, taken = left-units, taken+end
	}
	if _, regular := in.Remaining(); !regular && !o.inBytes {
		in.Consume((block - taken%block) % block)
	}
}

func (o *headOptions) copyAllButLast(c *command.Call, in *command.Reader) {
	var held []byte
	var units int64 // whole ones in held
	for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
		held = budget.Append(&c.Meter, held, chunk...)
		if units += o.units(chunk); units/2 > o.count { // at twice the count, so that each byte is moved once
			end, passed := o.advance(held, units-o.count)
			c.Stdout.Put(held[:end])
			held, units = held[:copy(held, held[end:])], units-passed
		}
	}
	if !o.inBytes && len(held) > 0 && held[len(held)-1] != o.delimiter() {
		units++
	}
	end, _ := o.advance(held, max(units-o.count, 0))
	c.Stdout.Put(held[:end])
}
