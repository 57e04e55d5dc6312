package text

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type trOptions struct {
	complement, deletes, squeezes, truncates bool
}

var tr = command.Define(command.Spec[trOptions]{
	Name:    "tr",
	Usage:   "[OPTION]... SET1 [SET2]",
	Summary: "Translate, squeeze or delete the bytes of stdin.",
	Notes:   `A SET has bytes, escapes such as \n and \012, ranges, [:class:], [=c=], and in SET2 [c*] and [c*N].`,
	Syntax:  command.OptionsFirst,
	Options: func() []command.Option[trOptions] {
		return []command.Option[trOptions]{
			command.Flag("-c -C --complement", "take the bytes that are not in SET1", func(o *trOptions) { o.complement = true }),
			command.Flag("-d --delete", "delete the bytes of SET1", func(o *trOptions) { o.deletes = true }),
			command.Flag("-s --squeeze-repeats", "print one of each run of a byte of the last SET", func(o *trOptions) { o.squeezes = true }),
			command.Flag("-t --truncate-set1", "cut SET1 to the length of SET2", func(o *trOptions) { o.truncates = true }),
		}
	},
	Run: func(c *command.Call, o *trOptions) error {
		var t translation
		if err := o.plan(c, &t); err != nil {
			return err
		}
		var out []byte
		for in := range c.Inputs(nil, command.Complaints{Read: "read error"}) {
			for piece := range pieces(c, in.Reader) {
				out = budget.Grow(&c.Meter, out[:0], len(piece))[:len(piece)]
				c.Stdout.Put(t.apply(out, piece))
			}
		}
		return nil
	},
})

type translation struct {
	to                [256]byte
	deleted, squeezed [256]byte // 1 for a member
	drops             bool
	last              int // the byte last written, plus one
}

func (t *translation) apply(out, in []byte) []byte {
	if out = out[:len(in)]; !t.drops {
		for i, c := range in {
			out[i] = t.to[c]
		}
		return out
	}
	n, last := 0, t.last
	for _, c := range in {
		drop := t.deleted[c]
		if c = t.to[c]; int(c)+1 == last {
			drop |= t.squeezed[c]
		}
		if out[n] = c; drop == 0 {
			last = int(c) + 1
		}
		n += int(drop ^ 1)
	}
	t.last = last
	return out[:n]
}

func (o *trOptions) checkOperands(c *command.Call) error {
	least, most, why := 2, 2, "Two strings must be given when translating."
	switch {
	case o.deletes && o.squeezes:
		why = "Two strings must be given when both deleting and squeezing repeats."
	case o.deletes:
		least, most, why = 1, 1, "Only one string may be given when deleting without squeezing repeats."
	case o.squeezes:
		least = 1
	}
	err := operandCount(c, least, most)
	if n := len(c.Args); err != nil && (n == 1 || n == 2) {
		return command.Usagef("%v\n%s", err, why)
	}
	return err
}

func (o *trOptions) plan(c *command.Call, t *translation) error {
	if err := o.checkOperands(c); err != nil {
		return err
	}
	var sets [2]byteSet
	for i, text := range c.Args {
		if err := sets[i].parse(c, text); err != nil {
			return err
		}
	}
	from, to := &sets[0], &sets[1]
	if from.fills {
		return errors.New("the [c*] repeat construct may not appear in string1")
	}
	if o.complement {
		from.invert()
	}
	for i := range t.to {
		t.to[i] = byte(i)
	}
	if !o.deletes && len(c.Args) == 2 {
		if err := o.align(c, from, to); err != nil {
			return err
		}
		for i, b := range from.bytes[:min(len(from.bytes), len(to.bytes))] {
			t.to[b] = to.bytes[i]
		}
	}
	if t.drops = o.deletes || o.squeezes; o.deletes {
		from.mark(&t.deleted)
	}
	if o.squeezes {
		sets[len(c.Args)-1].mark(&t.squeezed)
	}
	return nil
}

// align makes the second set as long as the first.
func (o *trOptions) align(c *command.Call, from, to *byteSet) error {
	missing := max(len(from.bytes)-len(to.bytes), 0)
	switch {
	case to.otherClass:
		return errors.New("when translating, the only character classes that may appear in\nstring2 are 'upper' and 'lower'")
	case !o.complement && !to.fills && slices.ContainsFunc(to.cases, func(at int) bool { return !slices.Contains(from.cases, at) }):
		return errors.New("misaligned [:upper:] and/or [:lower:] construct")
	case to.fills:
	case o.truncates || missing == 0:
		return nil
	case len(to.bytes) == 0:
		return errors.New("when not truncating set1, string2 must be non-empty")
	default:
		to.fillAt, to.filler = len(to.bytes), to.bytes[len(to.bytes)-1]
	}
	c.Reserve(2 * missing)
	to.bytes = slices.Insert(to.bytes, to.fillAt, slices.Repeat([]byte{to.filler}, missing)...)
	return nil
}

// byteSet is an operand of tr, spelled out.
type byteSet struct {
	bytes             []byte
	cases             []int // where the first few of [:upper:] and [:lower:] start
	fillAt            int   // where [c*] stands
	filler            byte
	fills, otherClass bool
}

func (s *byteSet) mark(members *[256]byte) {
	for _, b := range s.bytes {
		members[b] = 1
	}
}

func (s *byteSet) invert() {
	var members [256]byte
	s.mark(&members)
	s.bytes = make([]byte, 0, len(members))
	for b, member := range &members {
		if member == 0 {
			s.bytes = append(s.bytes, byte(b))
		}
	}
}

func (s *byteSet) addRange(m *budget.Meter, first, last byte) {
	s.bytes = budget.Grow(m, s.bytes, int(last-first)+1)
	for b := int(first); b <= int(last); b++ {
		s.bytes = append(s.bytes, byte(b))
	}
}

func (s *byteSet) parse(c *command.Call, text string) error {
	for text != "" {
		if text[0] == '[' {
			c.Scan(len(text))
			rest, err := s.parseBracket(&c.Meter, text)
			if err != nil {
				return err
			}
			if len(rest) < len(text) {
				text = rest
				continue
			}
		}
		if text == `\` {
			c.Warnf("warning: an unescaped backslash at end of string is not portable")
		}
		first, rest := cutSetByte(text)
		last := first
		if len(rest) > 1 && rest[0] == '-' {
			if last, rest = cutSetByte(rest[1:]); last < first {
				return fmt.Errorf("range-endpoints of '%s' are in reverse collating sequence order", text[:len(text)-len(rest)])
			}
		}
		s.addRange(&c.Meter, first, last)
		text = rest
	}
	return nil
}

func cutSetByte(text string) (b byte, rest string) {
	if text[0] != '\\' || len(text) == 1 {
		return text[0], text[1:]
	}
	for end := min(len(text), 4); end > 1 && isDigit(text[1]); end-- {
		if value, err := strconv.ParseUint(text[1:end], 8, 8); err == nil {
			return byte(value), text[end:]
		}
	}
	if i := strings.IndexByte("abfnrtv", text[1]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i], text[2:]
	}
	return text[1], text[2:]
}

// parseBracket returns all of text if its bracket is only a bracket.
func (s *byteSet) parseBracket(m *budget.Meter, text string) (rest string, err error) {
	if len(text) < 4 {
		return text, nil
	}
	if name, rest, closed := strings.Cut(text[2:], ":]"); text[1] == ':' && closed {
		return rest, s.addClass(m, name)
	}
	if b, after := cutSetByte(text[2:]); text[1] == '=' && strings.HasPrefix(after, "=]") {
		s.addRange(m, b, b)
		return after[2:], nil
	}
	b, after := cutSetByte(text[1:])
	digits, rest, closed := strings.Cut(after, "]")
	digits, starred := strings.CutPrefix(digits, "*")
	if !starred || !closed {
		return text, nil
	}
	count, err := strconv.ParseUint(digits, 0, 63)
	switch {
	case err != nil && digits != "":
		return "", fmt.Errorf("invalid repeat count %s in [c*n] construct", command.Curly(digits))
	case count == 0 && s.fills:
		return "", errors.New("only one [c*] repeat construct may appear in string2")
	case count == 0:
		s.fills, s.fillAt, s.filler = true, len(s.bytes), b
	}
	for s.bytes = budget.Grow(m, s.bytes, int(min(count, math.MaxInt32))); count > 0; count-- {
		s.bytes = append(s.bytes, b)
	}
	return rest, nil
}

// classRanges holds each class as pairs of a first and a last byte.
var classRanges = [...][2]string{
	{"upper", "AZ"}, {"lower", "az"}, {"alnum", "09AZaz"}, {"alpha", "AZaz"}, {"blank", "\t\t  "}, {"cntrl", "\x00\x1f\x7f\x7f"},
	{"digit", "09"}, {"graph", "!~"}, {"print", " ~"}, {"punct", "!/:@[`{~"}, {"space", "\t\r  "}, {"xdigit", "09AFaf"},
}

func (s *byteSet) addClass(m *budget.Meter, name string) error {
	i := slices.IndexFunc(classRanges[:], func(class [2]string) bool { return class[0] == name })
	switch {
	case i < 0:
		return fmt.Errorf("invalid character class %s", command.Curly(name))
	case i > 1:
		s.otherClass = true
	case len(s.cases) < 64:
		s.cases = append(s.cases, len(s.bytes))
	}
	for ranges := classRanges[i][1]; ranges != ""; ranges = ranges[2:] {
		s.addRange(m, ranges[0], ranges[1])
	}
	return nil
}
