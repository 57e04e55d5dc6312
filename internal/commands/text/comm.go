package text

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type commOptions struct {
	lineEnd
	orderCheck
	hidden    [3]bool
	total     bool
	separator string
}

// orderCheck is how comm and join treat input that is out of order. By default it counts once a line was unpaired.
type orderCheck struct{ always, never, unpaired bool }

func (o *orderCheck) applies() bool { return o.always || !o.never && o.unpaired }

var errDisorder = errors.New("input is not in sorted order")

var comm = command.Define(command.Spec[commOptions]{
	Name:    "comm",
	Usage:   "[OPTION]... FILE1 FILE2",
	Summary: "Print the lines of two sorted files in three columns: only in the first, only in the second, and in both.",
	Options: func() []command.Option[commOptions] {
		return []command.Option[commOptions]{
			command.Flag("-1", "leave out the first column", func(o *commOptions) { o.hidden[0] = true }),
			command.Flag("-2", "leave out the second", func(o *commOptions) { o.hidden[1] = true }),
			command.Flag("-3", "leave out the third", func(o *commOptions) { o.hidden[2] = true }),
			command.Flag("--check-order", "stop at a line that is out of order", func(o *commOptions) { o.always, o.never = true, false }),
			command.Flag("--nocheck-order", "do not check the order", func(o *commOptions) { o.always, o.never = false, true }),
			command.Text("--output-delimiter=TEXT", "put TEXT between the columns", func(o *commOptions, v string) { o.separator = cmp.Or(v, "\x00") }),
			command.Flag("--total", "add the counts", func(o *commOptions) { o.total = true }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *commOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *commOptions) error {
		sides, err := openSides(c, o.delimiter())
		if err != nil {
			return err
		}
		o.separator = cmp.Or(o.separator, "\t")
		var counts [3]int
		for !sides[0].ended || !sides[1].ended {
			column := o.putNext(c, &sides)
			counts[column]++
			for i := range sides {
				s := &sides[i]
				if column == 1-i {
					continue
				}
				// The last pair is looked at again at the end, since a line may have been unpaired meanwhile.
				if s.advance(c) {
					s.descends = bytes.Compare(s.previous, s.line) > 0
				}
				if s.descends && o.applies() && !s.disordered {
					c.Errorf("file %d is not in sorted order", i+1)
					if s.disordered = true; o.always {
						return nil
					}
				}
			}
		}
		if o.total {
			for _, count := range counts {
				c.Stdout.PutString(strconv.Itoa(count) + o.separator)
			}
			o.putLine(c.Stdout, []byte("total"))
		}
		return closingError(&sides)
	},
})

// putNext prints the least line, and returns its column.
func (o *commOptions) putNext(c *command.Call, sides *[2]side) int {
	column := [...]int{0, 2, 1}[bytes.Compare(sides[0].line, sides[1].line)+1]
	if sides[0].ended {
		column = 1
	} else if sides[1].ended {
		column = 0
	}
	if o.unpaired = o.unpaired || column < 2; !o.hidden[column] {
		for _, hidden := range o.hidden[:column] {
			if !hidden {
				c.Stdout.PutString(o.separator)
			}
		}
		o.putLine(c.Stdout, sides[column%2].line)
	}
	return column
}

// side is one of two inputs that are read in step.
type side struct {
	command.Input
	line, previous    []byte
	number            int
	delimiter         byte
	ended, disordered bool
	descends          bool // its latest two lines
}

func openSides(c *command.Call, delimiter byte) (sides [2]side, err error) {
	if err := operandCount(c, 2, 2); err != nil {
		return sides, err
	}
	for i, name := range c.Args {
		in, err := c.Open(name)
		if err != nil {
			return sides, fileError(name, err)
		}
		sides[i] = side{Reader: in, Name: name, delimiter: delimiter}
		sides[i].advance(c)
	}
	return sides, nil
}

func (s *side) advance(c *command.Call) bool {
	line := s.Line(s.delimiter)
	c.Step(8)
	s.previous, s.line = s.line, budget.Append(&c.Meter, s.previous[:0], command.Chomp(line, s.delimiter)...)
	s.number, s.ended = s.number+1, line == nil
	return !s.ended
}

func closingError(sides *[2]side) error {
	for i := range sides {
		if err := sides[i].Err(); err != nil {
			return fileError(sides[i].Name, err)
		}
	}
	if sides[0].disordered || sides[1].disordered {
		return errDisorder
	}
	return nil
}
