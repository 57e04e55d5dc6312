package text

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/vfs"
)

type shufOptions struct {
	lineEnd
	echo, repeat, ranged, limited bool
	first, size, count            int64
	output, source                string

	items []string
}

var shuf = command.Define(command.Spec[shufOptions]{
	Name:    "shuf",
	Usage:   "[OPTION]... [FILE] | -e [ARG]... | -i LO-HI",
	Summary: "Print lines in a random order.",
	Options: func() []command.Option[shufOptions] {
		return []command.Option[shufOptions]{
			command.Flag("-e --echo", "the operands are the lines", func(o *shufOptions) { o.echo = true }),
			command.Value("-i --input-range=LO-HI", "these numbers are the lines", func(o *shufOptions, v string) error {
				from, to, _ := strings.Cut(v, "-")
				first, ok := command.ParseCount(from)
				last, closed := command.ParseCount(to)
				if o.first, o.size, o.ranged = first, last-first+1, true; !ok || !closed || o.size < 0 {
					return fmt.Errorf("invalid input range: %s", command.Curly(v))
				}
				return nil
			}),
			command.Value("-n --head-count=N", "print at most N lines", func(o *shufOptions, v string) error {
				if o.count, o.limited = command.ParseCount(v); !o.limited {
					return fmt.Errorf("invalid line count: %s", command.Curly(v))
				}
				return nil
			}),
			command.Flag("-r --repeat", "draw each line afresh", func(o *shufOptions) { o.repeat = true }),
			command.Text("-o --output=FILE", "write to FILE", func(o *shufOptions, v string) { o.output = v }),
			command.Text("--random-source=FILE", "seed from FILE's start: the order repeats, but is not GNU's", func(o *shufOptions, v string) { o.source = v }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *shufOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *shufOptions) error {
		if err := o.read(c); err != nil || c.Status != 0 {
			return err
		}
		random, err := o.generator(c)
		if err != nil {
			return err
		}
		if o.output == "" {
			return o.put(c, c.Stdout, random)
		}
		out, err := c.Files.Create(o.output, vfs.Overwrite, 0o666)
		if err != nil {
			return fileError(o.output, err)
		}
		return errors.Join(o.put(c, out.Writer, random), out.Close())
	},
})

func (o *shufOptions) read(c *command.Call) error {
	switch {
	case o.echo && o.ranged:
		return command.Usagef("cannot combine -e and -i options")
	case o.ranged:
		return operandCount(c, 0, 0)
	case o.echo:
		o.items = c.Args
	case len(c.Args) > 1:
		return operandCount(c, 0, 1)
	default:
		for in := range inputs(c) {
			for line := range lines(c, in.Reader, o.delimiter()) {
				c.Reserve(len(line))
				o.items = budget.Append(&c.Meter, o.items, string(line))
			}
		}
	}
	o.size = int64(len(o.items))
	return nil
}

func (o *shufOptions) generator(c *command.Call) (*rand.Rand, error) {
	if o.source == "" {
		return rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), nil
	}
	in, err := c.Files.Open(o.source)
	if err != nil {
		return nil, fileError(o.source, err)
	}
	seed, err := io.ReadAll(io.LimitReader(in, 4096))
	return rand.New(rand.NewChaCha8(sha256.Sum256(seed))), err
}

func (o *shufOptions) put(c *command.Call, w *command.Writer, random *rand.Rand) error {
	if !o.limited {
		o.count = math.MaxInt64
	}
	if !o.repeat {
		o.count = min(o.count, o.size)
	} else if o.size == 0 && o.count > 0 {
		return errors.New("no lines to repeat")
	}
	// Only the places that a draw has changed are kept, so that a few numbers of a vast range cost little.
	moved := map[int64]int64{}
	for drawn := range o.count {
		c.Step(16)
		pick := random.Int64N(o.size)
		if !o.repeat {
			c.Reserve(32)
			place := drawn + random.Int64N(o.size-drawn)
			pick, moved[place] = place+moved[place], drawn+moved[drawn]-place
			delete(moved, drawn)
		}
		if o.ranged {
			w.PutString(strconv.FormatInt(o.first+pick, 10))
		} else {
			w.PutString(o.items[pick])
		}
		w.PutByte(o.delimiter())
	}
	return nil
}
