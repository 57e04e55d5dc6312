package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/collate"
)

type sortOptions struct {
	lineEnd
	keyMaker
	global                ordering
	stable, unique, merge bool
	check, quiet          bool
	output, list          string
}

var sortCommand = command.Define(command.Spec[sortOptions]{
	Name:    "sort",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the lines of all the files in order.",
	Notes:   "A KEY is F[.C][OPTS][,F[.C][OPTS]]: a field, a character in it, and letters of bdfgiMhnRrV. Text is in byte order.",
	Failure: 2,
	Refused: "--debug --random-source",
	Rewrite: rewriteKeys,
	Options: func() []command.Option[sortOptions] {
		order := func(spelling, help string) command.Option[sortOptions] {
			return command.Flag(spelling, help, func(o *sortOptions) { o.global |= orderingOf(spelling[1]) })
		}
		return []command.Option[sortOptions]{
			order("-b --ignore-leading-blanks", "ignore leading blanks"),
			order("-d --dictionary-order", "compare only blanks, letters and digits"),
			order("-f --ignore-case", "take lower case as upper case"),
			order("-g --general-numeric-sort", "compare floating-point numbers"),
			order("-h --human-numeric-sort", "compare sizes such as 2K and 1G"),
			order("-i --ignore-nonprinting", "compare only printable characters"),
			order("-M --month-sort", "compare names of months"),
			order("-n --numeric-sort", "compare decimal numbers"),
			order("-R --random-sort", "shuffle, but keep equal keys together"),
			order("-r --reverse", "reverse the order"),
			order("-V --version-sort", "compare version numbers within text"),
			command.Value("--sort=WORD", "general-numeric, human-numeric, month, numeric, random or version", (*sortOptions).setKind),
			command.Value("-k --key=KEY", "compare by a key; repeatable", (*sortOptions).addKey),
			command.Value("-t --field-separator=SEP", "fields end at SEP instead of before blanks", (*sortOptions).setSeparator),
			command.Flag("-s --stable", "keep lines with equal keys in order", func(o *sortOptions) { o.stable = true }),
			command.Flag("-u --unique", "print the first of lines with equal keys", func(o *sortOptions) { o.unique = true }),
			command.Flag("-m --merge", "merge files that are sorted", func(o *sortOptions) { o.merge = true }),
			command.Flag("-c", "only check the order", func(o *sortOptions) { o.check = true }),
			command.Flag("-C", "-c without a message", func(o *sortOptions) { o.check, o.quiet = true, true }),
			command.Value("--check[=quiet]", "-c or -C", func(o *sortOptions, v string) (err error) {
				if o.check = true; v != "" {
					v, err = command.Choose("--check", v, "quiet", "silent", "diagnose-first")
					o.quiet = v != "diagnose-first"
				}
				return err
			}),
			command.Text("-o --output=FILE", "write to FILE, which may be an input", func(o *sortOptions, v string) { o.output = v }),
			command.Text("--files0-from=FILE", "read NUL-ended names from FILE", func(o *sortOptions, v string) { o.list = v }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *sortOptions) { o.zero = true }),
			command.NoEffect[sortOptions]("-S --buffer-size=SIZE", "sorting is in memory"),
			command.NoEffect[sortOptions]("-T --temporary-directory=DIR", "sorting is in memory"),
			command.NoEffect[sortOptions]("--batch-size=N", "sorting is in memory"),
			command.NoEffect[sortOptions]("--compress-program=PROG", "sorting is in memory"),
			command.NoEffect[sortOptions]("--parallel=N", "large inputs use every core"),
		}
	},
	Run: func(c *command.Call, o *sortOptions) error {
		if err := errors.Join(namesFrom(c, o.list), o.settleKeys(o.global)); err != nil {
			return err
		}
		s := lineSorter{sortOptions: o, byLine: len(o.keys) == 0 || !o.stable && !o.unique}
		if s.backward = s.byLine && o.global&reverseOrder != 0; s.backward {
			for i := range o.keys {
				o.keys[i].ordering ^= reverseOrder
			}
		}
		switch {
		case o.check && o.output != "":
			return errors.New("options '-co' are incompatible")
		case o.check:
			return s.checkOrder(c)
		case o.merge:
			return s.mergeInputs(c)
		}
		return s.sortInputs(c)
	},
})

func (o *sortOptions) setKind(value string) error {
	kind, err := command.Choose("--sort", value, "general-numeric", "human-numeric", "month", "numeric", "random", "version")
	if err != nil {
		return err
	}
	if letter := kind[0]; letter == 'm' || letter > 'n' {
		o.global |= orderingOf(toUpper(letter))
	} else {
		o.global |= orderingOf(letter)
	}
	return nil
}

// lineSorter holds lines as records. Without keys a record is the line. With keys it is the lengths of the two parts
// that follow, the keys, and the line, so that one comparison of bytes takes the keys and then the last resort.
type lineSorter struct {
	*sortOptions
	records  []byte
	items    []collate.Item
	byLine   bool // the whole line breaks ties
	backward bool // the keys are inverted and the result is read from its end, which reverses the last resort
}

const recordHeader = 8

func (s *lineSorter) add(c *command.Call, line []byte) {
	start := len(s.records) + recordHeader
	s.records = s.appendKeys(&c.Meter, budget.Grow(&c.Meter, s.records, recordHeader)[:start], line)
	length := len(s.records) - start
	binary.LittleEndian.PutUint64(s.records[start-recordHeader:], uint64(length)<<32|uint64(len(line)))
	if s.records = budget.Append(&c.Meter, s.records, line...); s.byLine {
		length += len(line)
	}
	s.items = budget.Append(&c.Meter, s.items, collate.Item{Start: uint32(start), Length: uint32(length)})
}

func (s *lineSorter) line(item collate.Item) []byte {
	if len(s.keys) == 0 {
		return item.Key(s.records)
	}
	lengths := binary.LittleEndian.Uint64(s.records[item.Start-recordHeader:])
	return s.records[item.Start+uint32(lengths>>32):][:uint32(lengths)]
}

func (s *lineSorter) compare(a, b []byte) int {
	if s.backward {
		a, b = b, a
	}
	return bytes.Compare(a, b)
}

var sortComplaints = command.Complaints{Open: "cannot read: %s", Read: "read failed: %s"}

// readAll returns the text of all the inputs, each with its last line ended.
func (s *lineSorter) readAll(c *command.Call) (text []byte) {
	for in := range c.Inputs(c.Args, sortComplaints) {
		if c.Status != 0 {
			break
		}
		start := len(text)
		size, _ := in.Remaining()
		text = budget.Grow(&c.Meter, text, int(min(size, math.MaxInt32-1))+1)
		for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
			text = budget.Append(&c.Meter, text, chunk...)
		}
		if len(text) > start && text[len(text)-1] != s.delimiter() {
			text = budget.Append(&c.Meter, text, s.delimiter())
		}
	}
	return text
}

// index makes the records of a text.
func (s *lineSorter) index(c *command.Call, text []byte) {
	count := bytes.Count(text, []byte{s.delimiter()})
	s.items = budget.Grow(&c.Meter, s.items, count)
	if len(s.keys) == 0 {
		s.records = text
	} else {
		s.records = budget.Grow(&c.Meter, s.records, len(text)+count*(recordHeader+10*len(s.keys)))
		defer c.Release(cap(text))
	}
	for start, delimiter := 0, s.delimiter(); start < len(text); {
		c.Step(2)
		length := bytes.IndexByte(text[start:], delimiter)
		if len(s.keys) == 0 {
			s.items = append(s.items, collate.Item{Start: uint32(start), Length: uint32(length)})
		} else {
			s.add(c, text[start:start+length])
		}
		start += length + 1
	}
}

func (s *lineSorter) sortInputs(c *command.Call) error {
	text := s.readAll(c)
	if c.Status != 0 {
		return nil
	}
	if s.index(c, text); uint64(len(s.records)) > math.MaxUint32 {
		return command.Unsupported("sorting more than 4 GiB", "")
	}
	if collate.Sort(&c.Meter, s.records, s.items); s.backward {
		slices.Reverse(s.items)
	}
	return s.write(c, func(w *command.Writer) {
		for i, item := range s.items {
			if c.Step(2); !s.unique || i == 0 || !bytes.Equal(s.items[i-1].Key(s.records), item.Key(s.records)) {
				s.putLine(w, s.line(item))
			}
		}
	})
}

func (s *lineSorter) write(c *command.Call, put func(*command.Writer)) error {
	opened := false
	err := writeTo(c, s.output, func(w *command.Writer) error {
		opened = true
		put(w)
		return nil
	})
	if !opened {
		return fmt.Errorf("open failed: %w", err)
	}
	return err
}
