package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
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
	fields  [2][][]byte
	scratch []joinColumn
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
			o.split(c, 0, o.sides[0].line, math.MaxInt)
			o.split(c, 1, o.sides[1].line, math.MaxInt)
			o.columns = o.allColumns(c, nil)
		}
		if o.header && (!o.sides[0].ended || !o.sides[1].ended) {
			o.put(c, o.sides[0].line, o.sides[1].line)
			o.sides[0].advance(c)
			o.sides[1].advance(c)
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

// split finds at most limit of a line's fields.
func (o *joinOptions) split(c *command.Call, side int, line []byte, limit int) {
	fields := o.fields[side][:0]
	if o.separator == "" {
		line = line[skipBlanks(line, 0):]
	}
	for more := len(line) > 0; more && len(fields) < limit; {
		var field []byte
		field, line, more = cutField(line, o.separator)
		c.Step(2 + len(field)/8)
		fields = budget.Append(&c.Meter, fields, field)
	}
	o.fields[side] = fields
}

func (o *joinOptions) field(side, number int) []byte {
	if number < len(o.fields[side]) {
		return o.fields[side][number]
	}
	return nil
}

func (o *joinOptions) key(c *command.Call, side int, line []byte) []byte {
	o.split(c, side, line, o.keys[side]+1)
	return o.field(side, o.keys[side])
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
	order := o.compare(o.key(c, i, s.previous), o.key(c, i, s.line))
	if order > 0 && o.applies() && !s.disordered {
		s.disordered = true
		c.Errorf("%s:%d: is not sorted: %s", s.Name, s.number, s.line)
	}
	return order == 0
}

func (o *joinOptions) merge(c *command.Call) {
	left, right := &o.sides[0], &o.sides[1]
	var group []byte // the second side's lines of one key
	for (!left.ended || !right.ended) && (!o.always || c.Status == 0) {
		switch order := o.compare(o.key(c, 0, left.line), o.key(c, 1, right.line)); {
		case right.ended || !left.ended && order < 0:
			o.passUnpaired(c, 0, left.line, nil)
		case left.ended || order > 0:
			o.passUnpaired(c, 1, nil, right.line)
		default:
			group = group[:0]
			for same := true; same; same = o.advance(c, 1) {
				group = budget.Append(&c.Meter, budget.Append(&c.Meter, group, right.line...), o.delimiter())
			}
			for same := true; same; same = o.advance(c, 0) {
				for rest := group; len(rest) > 0 && !o.noPairs; {
					var line []byte
					line, rest, _ = bytes.Cut(rest, []byte{o.delimiter()})
					o.put(c, left.line, line)
				}
			}
		}
	}
}

func (o *joinOptions) passUnpaired(c *command.Call, side int, left, right []byte) {
	if o.showsUnpaired[side] {
		o.put(c, left, right)
	}
	o.advance(c, side)
	o.unpaired = o.unpaired || !o.sides[1-side].ended
}

func (o *joinOptions) allColumns(c *command.Call, columns []joinColumn) []joinColumn {
	columns = budget.Append(&c.Meter, columns, joinColumn{side: -1})
	for side, fields := range o.fields {
		for field := range fields {
			if field != o.keys[side] {
				columns = budget.Append(&c.Meter, columns, joinColumn{side, field})
			}
		}
	}
	return columns
}

func (o *joinOptions) put(c *command.Call, left, right []byte) {
	o.split(c, 0, left, math.MaxInt)
	o.split(c, 1, right, math.MaxInt)
	key := o.field(0, o.keys[0])
	if len(left) == 0 {
		key = o.field(1, o.keys[1])
	}
	columns := o.columns
	if columns == nil {
		o.scratch = o.allColumns(c, o.scratch[:0])
		columns = o.scratch
	}
	c.Step(len(columns))
	for i, column := range columns {
		text := key
		if column.side >= 0 {
			text = o.field(column.side, column.field)
		}
		if i > 0 {
			c.Stdout.PutString(cmp.Or(o.separator, " "))
		}
		if c.Stdout.Put(text); len(text) == 0 {
			c.Stdout.PutString(o.empty)
		}
	}
	c.Stdout.PutByte(o.delimiter())
}
