package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

type joinOptions struct {
	lineEnd
	orderCheck
	keys                        [2]int // counted from 0
	showsUnpaired               [2]bool
	noPairs, fold, header, auto bool
	separator, empty            string
	columns                     []joinColumn

	sides   [2]side
	current [2][]byte // each side's key
	fields  [2][][]byte
	// group holds the second side's lines of one key, as addToGroup leaves them, and ends where each one ends.
	group, left []byte
	ends        []int
}

// joinColumn is a field of a side, or the key if side is negative.
type joinColumn struct{ side, field int }

var join = command.Define(command.Spec[joinOptions]{
	Name:    "join",
	Usage:   "[OPTION]... FILE1 FILE2",
	Summary: "Join the lines of two sorted files that have the same key, by default the first field.",
	Options: func() []command.Option[joinOptions] {
		return []command.Option[joinOptions]{
			command.Value("-1=FIELD", "the first file's key", func(o *joinOptions, v string) error { return setField(&o.keys[0], v) }),
			command.Value("-2=FIELD", "the second file's key", func(o *joinOptions, v string) error { return setField(&o.keys[1], v) }),
			command.Value("-j=FIELD", "both", func(o *joinOptions, v string) error { return cmp.Or(setField(&o.keys[0], v), setField(&o.keys[1], v)) }),
			command.Value("-t=CHAR", "fields end at CHAR instead of blanks", func(o *joinOptions, v string) error {
				if o.separator = strings.Replace(cmp.Or(v, "\n"), `\0`, "\x00", 1); len(o.separator) > 1 {
					return fmt.Errorf("multi-character tab %s", command.Curly(v))
				}
				return nil
			}),
			command.Value("-a=1|2", "also print that file's unpaired lines", (*joinOptions).showUnpaired),
			command.Value("-v=1|2", "print only those", func(o *joinOptions, v string) error {
				o.noPairs = true
				return o.showUnpaired(v)
			}),
			command.Value("-o=LIST", "print these, as FILE.FIELD or 0 for the key; or auto", (*joinOptions).addColumns),
			command.Text("-e=TEXT", "print TEXT for empty fields", func(o *joinOptions, v string) { o.empty = v }),
			command.Flag("-i --ignore-case", "ignore case in keys", func(o *joinOptions) { o.fold = true }),
			command.Flag("--header", "join the first lines whatever they hold", func(o *joinOptions) { o.header = true }),
			command.Flag("--check-order", "stop at a line that is out of order", func(o *joinOptions) { o.always, o.never = true, false }),
			command.Flag("--nocheck-order", "do not check the order", func(o *joinOptions) { o.always, o.never = false, true }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *joinOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *joinOptions) (err error) {
		if len(c.Args) == 2 && c.Args[0] == "-" && c.Args[1] == "-" {
			return errors.New("both files cannot be standard input")
		}
		if o.sides, err = openSides(c, o.delimiter()); err != nil {
			return err
		}
		if o.auto {
			o.listAllColumns(c)
		}
		if left, right := &o.sides[0], &o.sides[1]; o.header && (!left.ended || !right.ended) {
			o.put(c, left.line, right.line, !left.ended)
			left.advance(c)
			right.advance(c)
		}
		if o.merge(c); o.always && c.Status != 0 {
			return nil
		}
		return closingError(&o.sides)
	},
})

func setField(into *int, text string) error {
	if setNumber(into, text, 1, "") != nil {
		return fmt.Errorf("invalid field number: %s", command.Curly(text))
	}
	*into--
	return nil
}

func (o *joinOptions) showUnpaired(file string) error {
	if file != "1" && file != "2" {
		return fmt.Errorf("invalid field number: %s", command.Curly(file))
	}
	o.showsUnpaired[file[0]-'1'] = true
	return nil
}

func (o *joinOptions) addColumns(list string) error {
	if o.auto = list == "auto"; o.auto {
		return nil
	}
	for spec := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		column := joinColumn{side: int(spec[0]) - '1'}
		if spec != "0" {
			if !strings.HasPrefix(spec, "1.") && !strings.HasPrefix(spec, "2.") {
				return fmt.Errorf("invalid file number in field spec: %s", command.Curly(spec))
			} else if err := setField(&column.field, spec[2:]); err != nil {
				return err
			}
		}
		o.columns = append(o.columns, column)
	}
	return nil
}

// eachField yields a line's fields and their numbers.
func (o *joinOptions) eachField(c *command.Call, line []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		if o.separator == "" {
			line = line[skipBlanks(line, 0):]
		}
		for number, more := 0, len(line) > 0; more; number++ {
			var field []byte
			field, line, more = cutField(line, o.separator)
			if c.Step(2 + len(field)/8); !yield(number, field) {
				return
			}
		}
	}
}

func (o *joinOptions) key(c *command.Call, side int, line []byte) []byte {
	for number, field := range o.eachField(c, line) {
		if number == o.keys[side] {
			return field
		}
	}
	return nil
}

func (o *joinOptions) compare(a, b []byte) int {
	if o.fold {
		return compareFolded(a, b)
	}
	return bytes.Compare(a, b)
}

// advance moves a side on, and reports whether its key is the same as before.
func (o *joinOptions) advance(c *command.Call, i int) bool {
	s := &o.sides[i]
	if !s.advance(c) {
		return false
	}
	previous := o.current[i]
	o.current[i] = o.key(c, i, s.line)
	order := o.compare(previous, o.current[i])
	if order > 0 && o.applies() && !s.disordered {
		s.disordered = true
		c.Errorf("%s:%d: is not sorted: %s", s.Name, s.number, s.line)
	}
	return order == 0
}

func (o *joinOptions) merge(c *command.Call) {
	left, right := &o.sides[0], &o.sides[1]
	o.current = [2][]byte{o.key(c, 0, left.line), o.key(c, 1, right.line)}
	for (!left.ended || !right.ended) && (!o.always || c.Status == 0) {
		switch order := o.compare(o.current[0], o.current[1]); {
		case right.ended || !left.ended && order < 0:
			o.passUnpaired(c, 0, left.line, nil)
		case left.ended || order > 0:
			o.passUnpaired(c, 1, nil, right.line)
		default:
			o.group, o.ends = o.group[:0], o.ends[:0]
			for same := true; same; same = o.advance(c, 1) {
				o.addToGroup(c, right.line)
			}
			for same := true; same; same = o.advance(c, 0) {
				if !o.noPairs {
					o.putWithGroup(c, o.current[0], left.line)
				}
			}
		}
	}
}

func (o *joinOptions) passUnpaired(c *command.Call, side int, left, right []byte) {
	if o.showsUnpaired[side] {
		o.put(c, left, right, side == 0)
	}
	o.advance(c, side)
	o.unpaired = o.unpaired || !o.sides[1-side].ended
}

func (o *joinOptions) listAllColumns(c *command.Call) {
	o.columns = budget.Append(&c.Meter, []joinColumn(nil), joinColumn{side: -1})
	for side := range o.sides {
		for field := range o.eachField(c, o.sides[side].line) {
			if field != o.keys[side] {
				o.columns = budget.Append(&c.Meter, o.columns, joinColumn{side, field})
			}
		}
	}
}

// put prints one pair, of which either line may be missing.
func (o *joinOptions) put(c *command.Call, left, right []byte, hasLeft bool) {
	o.group, o.ends = o.group[:0], o.ends[:0]
	if o.addToGroup(c, right); !hasLeft {
		o.putWithGroup(c, o.key(c, 1, right), left)
	} else {
		o.putWithGroup(c, o.key(c, 0, left), left)
	}
}

// addToGroup does once what does not depend on a line's partner: without -o, all of its part of the output.
func (o *joinOptions) addToGroup(c *command.Call, line []byte) {
	if o.columns == nil {
		o.group = o.appendOthers(c, o.group, 1, line)
	} else {
		o.group = budget.Append(&c.Meter, o.group, line...)
	}
	o.ends = budget.Append(&c.Meter, o.ends, len(o.group))
}

// appendOthers appends the fields but the key, each after a separator.
func (o *joinOptions) appendOthers(c *command.Call, out []byte, side int, line []byte) []byte {
	separator := cmp.Or(o.separator, " ")[0]
	for number, field := range o.eachField(c, line) {
		if number != o.keys[side] {
			field = o.orEmpty(field)
			out = append(append(budget.Grow(&c.Meter, out, 1+len(field)), separator), field...)
		}
	}
	return out
}

func (o *joinOptions) orEmpty(field []byte) []byte {
	if len(field) == 0 {
		return stream.Bytes(o.empty)
	}
	return field
}

func (o *joinOptions) putWithGroup(c *command.Call, key, left []byte) {
	if o.columns == nil {
		o.left = o.appendOthers(c, budget.Append(&c.Meter, o.left[:0], o.orEmpty(key)...), 0, left)
	} else {
		o.split(c, 0, left)
	}
	start := 0
	for _, end := range o.ends {
		if c.Step(4 + len(o.columns)); o.columns == nil {
			c.Stdout.Put(o.left)
			c.Stdout.Put(o.group[start:end])
		} else {
			o.split(c, 1, o.group[start:end])
			o.putColumns(c.Stdout, key)
		}
		c.Stdout.PutByte(o.delimiter())
		start = end
	}
}

func (o *joinOptions) split(c *command.Call, side int, line []byte) {
	fields := o.fields[side][:0]
	for _, field := range o.eachField(c, line) {
		fields = append(budget.Grow(&c.Meter, fields, 1), field)
	}
	o.fields[side] = fields
}

func (o *joinOptions) putColumns(w *command.Writer, key []byte) {
	for i, column := range o.columns {
		var text []byte
		if column.side < 0 {
			text = key
		} else if fields := o.fields[column.side]; column.field < len(fields) {
			text = fields[column.field]
		}
		if i > 0 {
			w.PutByte(cmp.Or(o.separator, " ")[0])
		}
		w.Put(o.orEmpty(text))
	}
}
