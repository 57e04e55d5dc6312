package text

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type shufOptions struct {
	lineEnd
	echo, repeat, ranged, limited bool
	first, size, count            int64
	output, source                string

	text []byte
	// picks stand for the lines: their starts in text, or else their places among the operands or in the range.
	picks []int64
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
		return writeTo(c, o.output, func(w *command.Writer) error { return o.put(c, w, random) })
	},
})

func (o *shufOptions) read(c *command.Call) error {
	switch {
	case o.echo && o.ranged:
		return command.Usagef("cannot combine -e and -i options")
	case o.ranged:
		return operandCount(c, 0, 0)
	case o.echo:
		o.size = int64(len(c.Args))
	case len(c.Args) > 1:
		return operandCount(c, 0, 1)
	default:
		for in := range inputs(c) {
			o.text = in.All(&c.Meter)
		}
		o.picks = budget.Grow(&c.Meter, o.picks, bytes.Count(o.text, []byte{o.delimiter()})+1)
		for start := 0; start < len(o.text); start += len(o.lineAt(int64(start))) + 1 {
			c.Step(4)
			o.picks = append(o.picks, int64(start))
		}
		o.size = int64(len(o.picks))
	}
	return nil
}

func (o *shufOptions) lineAt(start int64) []byte {
	line := o.text[start:]
	if end := bytes.IndexByte(line, o.delimiter()); end >= 0 {
		return line[:end]
	}
	return line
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
	for pick := range o.draws(c, random) {
		switch c.Step(8); {
		case o.ranged:
			w.PutInt(o.first + pick)
		case o.echo:
			w.PutString(c.Args[pick])
		default:
			w.Put(o.lineAt(pick))
		}
		w.PutByte(o.delimiter())
	}
	return nil
}

func (o *shufOptions) draws(c *command.Call, random *rand.Rand) iter.Seq[int64] {
	if !o.repeat && (o.picks != nil || o.count > o.size/8) {
		o.shuffle(c, random)
		return slices.Values(o.picks[:o.count])
	}
	return func(yield func(int64) bool) {
		// Only the places that a draw has changed are kept, so that a few numbers of a vast range cost little.
		moved := map[int64]int64{}
		for drawn := range o.count {
			pick := random.Int64N(o.size)
			if !o.repeat {
				c.Reserve(32)
				place := drawn + random.Int64N(o.size-drawn)
				pick, moved[place] = place+moved[place], drawn+moved[drawn]-place
				delete(moved, drawn)
			} else if o.picks != nil {
				pick = o.picks[pick]
			}
			if !yield(pick) {
				return
			}
		}
	}
}

// shuffle puts a random choice of the picks first.
func (o *shufOptions) shuffle(c *command.Call, random *rand.Rand) {
	o.picks = budget.Grow(&c.Meter, o.picks, int(min(o.size, math.MaxInt))-len(o.picks))
	for place := int64(len(o.picks)); place < o.size; place++ {
		o.picks = append(o.picks, place)
	}
	for drawn := range o.count {
		c.Step(8)
		place := drawn + random.Int64N(o.size-drawn)
		o.picks[drawn], o.picks[place] = o.picks[place], o.picks[drawn]
	}
}
