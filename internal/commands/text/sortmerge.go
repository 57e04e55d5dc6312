package text

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// sortedInput is an input of -m or -c, which are read a line at a time. It holds the record of the latest.
type sortedInput struct {
	lineSorter
	command.Input
	place         int // among the operands
	key, previous []byte
	spare         []byte // holds previous
}

func (in *sortedInput) advance(c *command.Call) bool {
	line := in.Line(in.delimiter())
	if line == nil {
		return false
	}
	in.records, in.spare, in.items = in.spare[:0], in.records, in.items[:0]
	in.add(c, command.Chomp(line, in.delimiter()))
	in.previous, in.key = in.key, in.items[0].Key(in.records)
	return true
}

func (s *lineSorter) checkOrder(c *command.Call) error {
	if len(c.Args) > 1 {
		return fmt.Errorf("extra operand %s not allowed with -c", command.Quote(c.Args[1]))
	}
	for input := range c.Inputs(c.Args, command.Complaints{Open: "open failed: %s", Read: "read failed: %s"}) {
		in := sortedInput{lineSorter: *s, Input: input}
		for number := 1; in.advance(c); number++ {
			if order := s.compare(in.previous, in.key); number == 1 || order < 0 || order == 0 && !s.unique {
				continue
			} else if s.quiet {
				return command.Exit(1)
			}
			return command.Failf(1, "%s:%d: disorder: %s", in.Name, number, in.line(in.items[0]))
		}
	}
	return nil
}

func (s *lineSorter) mergeInputs(c *command.Call) error {
	if len(c.Args) == 0 {
		c.Args = []string{"-"}
	}
	c.ReserveEach(len(c.Args), 256)
	inputs := make([]*sortedInput, len(c.Args))
	for place, name := range c.Args {
		r, err := c.Open(name)
		if err != nil {
			return fmt.Errorf("cannot read: %w", fileError(name, err))
		}
		inputs[place] = &sortedInput{lineSorter: *s, Reader: r, Name: name, place: place}
	}
	if s.output == "" {
		return s.putMerged(c, c.Stdout, inputs)
	}
	// The output may be one of the inputs.
	merged := stream.NewBuffer(c.Budget)
	defer merged.Free()
	if err := s.putMerged(c, &merged.Writer, inputs); err != nil {
		return err
	}
	return s.write(c, func(w *command.Writer) { w.Put(merged.Bytes()) })
}

func (s *lineSorter) putMerged(c *command.Call, w *command.Writer, inputs []*sortedInput) error {
	var waiting []*sortedInput // the least last
	enter := func(in *sortedInput) error {
		if !in.advance(c) {
			if err := in.Err(); err != nil {
				return fmt.Errorf("read failed: %w", fileError(in.Name, err))
			}
			return nil
		}
		at := sort.Search(len(waiting), func(i int) bool {
			c.Scan(len(in.key))
			return cmp.Or(s.compare(waiting[i].key, in.key), waiting[i].place-in.place) < 0
		})
		c.Step((len(waiting) - at) / 4)
		waiting = slices.Insert(waiting, at, in)
		return nil
	}
	for _, in := range inputs {
		if err := enter(in); err != nil {
			return err
		}
	}
	var printed []byte // the last key, under -u
	for first := true; len(waiting) > 0; first = false {
		in := waiting[len(waiting)-1]
		if waiting = waiting[:len(waiting)-1]; !s.unique || first || !bytes.Equal(printed, in.key) {
			s.putLine(w, in.line(in.items[0]))
		}
		if s.unique {
			printed = budget.Append(&c.Meter, printed[:0], in.key...)
		}
		if err := enter(in); err != nil {
			return err
		}
	}
	return nil
}
