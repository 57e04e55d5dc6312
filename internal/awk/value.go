package awk

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/stream"
)

type kind uint8

const (
	unset kind = iota
	numberKind
	stringKind
	inputKind // text from outside, which is a number if it looks like one
	arrayKind
)

// value is a scalar. Its text may be a view of the record, so it must be copied to be stored: see compiler.stored.
type value struct {
	text   string
	number float64 // of a string in a cell: the capacity of its buffer, if that has room to append
	kind   kind
}

func number(f float64) value { return value{number: f, kind: numberKind} }
func text(s string) value    { return value{text: s, kind: stringKind} }
func input(s string) value   { return value{text: s, kind: inputKind} }

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// cell is a variable or an element. It is charged for its text or its array.
type cell struct {
	value
	array *array
	link  *cell // what was passed for a parameter that is or may become an array
}

func (c *cell) size() int {
	if c.kind == stringKind && c.number > 0 {
		return int(c.number)
	}
	return len(c.text)
}

func (m *machine) set(c *cell, v value) {
	if c.kind == arrayKind || v.kind == arrayKind {
		m.misusedArray()
	}
	if v.kind == stringKind {
		v.number = 0
	}
	if growth := len(v.text) - c.size(); growth > 0 {
		m.meter.Reserve(growth)
	} else {
		m.meter.Release(-growth)
	}
	c.value = v
}

func (m *machine) setNumber(c *cell, f float64) {
	if c.kind == numberKind {
		c.number = f
	} else {
		m.set(c, number(f))
	}
}

func (m *machine) misusedArray() { m.failf("illegal reference to an array as a scalar") }

// temporary charges a string that is about to be made. If it is stored, its cell pays from then on.
func (m *machine) temporary(size int) {
	if size > smallText {
		m.meter.Reserve(size)
		m.meter.Release(size)
		m.largest = max(m.largest, size)
		m.Scan(size)
	}
}

const smallText = 64

func (m *machine) clone(s string) string {
	m.temporary(len(s))
	return strings.Clone(s)
}

// take removes the top of the scratch buffer, and returns it as a string.
func (m *machine) take(start int) string { return m.clone(m.borrow(start)) }

// borrow is take for a string that is used before the scratch buffer is again.
func (m *machine) borrow(start int) string {
	s := stream.String(m.scratch[start:])
	m.scratch = m.scratch[:start]
	return s
}

func (m *machine) put(s string) {
	n := len(m.scratch)
	if len(s) > smallText || n+len(s) > cap(m.scratch) {
		m.Scan(len(s))
		m.scratch = budget.Grow(m.meter, m.scratch, len(s))
	}
	if m.scratch = m.scratch[:n+len(s)]; len(s) == 1 {
		m.scratch[n] = s[0]
	} else {
		copy(m.scratch[n:], s)
	}
}

func (m *machine) putValue(v value, format *cell) {
	if v.kind == numberKind {
		m.putNumber(v.number, format)
	} else {
		m.put(m.toText(v))
	}
}

func (m *machine) putNumber(f float64, format *cell) {
	m.scratch = budget.Grow(m.meter, m.scratch, 32)
	switch n := int64(f); {
	case float64(n) == f && math.Abs(f) < 1<<63:
		m.scratch = strconv.AppendInt(m.scratch, n, 10)
	case math.IsNaN(f) || math.IsInf(f, 0):
		m.putFloat(&printf.Directive{Verb: 'f', Precision: -1}, f)
	case f == math.Trunc(f) && (m.Gawk || math.Abs(f) <= 1<<64):
		m.putFloat(&printf.Directive{Verb: 'f'}, f)
	case format.text == defaultFormat || m.converting:
		m.Step(16)
		m.scratch = strconv.AppendFloat(m.scratch, f, 'g', 6, 64)
	default:
		m.converting = true // the format may hold a %s
		m.putFormatted(&m.conversion, format.text, []value{number(f)})
		m.converting = false
	}
}

const defaultFormat = "%.6g"

func (m *machine) toText(v value) string {
	if v.kind == numberKind || v.kind == arrayKind {
		return m.numberText(v)
	}
	return v.text
}

func (m *machine) numberText(v value) string {
	if v.kind == arrayKind {
		m.misusedArray()
	}
	start := len(m.scratch)
	m.putNumber(v.number, &m.special[convfmt])
	return m.take(start)
}

func (m *machine) toNumber(v value) float64 {
	if v.kind == numberKind {
		return v.number
	}
	return m.textNumber(v)
}

func (m *machine) textNumber(v value) float64 {
	if v.kind == arrayKind {
		m.misusedArray()
	}
	return m.parseNumber(v.text)
}

func (m *machine) parseNumber(s string) float64 {
	if f, ok := plainNumber(s); ok {
		return f
	}
	m.Step(8 + len(s)>>2)
	return toNumber(s)
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// plainNumber reads a text of a few digits, with at most a point among them.
func plainNumber(s string) (float64, bool) {
	if len(s) > 15 || s == "" {
		return 0, false
	}
	var n int64
	point := -1
	for i := range len(s) {
		switch c := s[i]; {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.' && point < 0 && len(s) > 1:
			point = i
		default:
			return 0, false
		}
	}
	if point < 0 {
		return float64(n), true
	}
	return float64(n) / powersOfTen[len(s)-point-1], true
}

func trimSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0]-'\t' < 5) {
		s = s[1:]
	}
	return s
}

// numberLength is the length of the decimal number that starts s.
func numberLength(s string) int {
	digits := func(i int) int {
		for i < len(s) && s[i]-'0' <= 9 {
			i++
		}
		return i
	}
	sign := func(i int) int {
		if i < len(s) && (s[i] == '+' || s[i] == '-') {
			return i + 1
		}
		return i
	}
	start := sign(0)
	end := digits(start)
	if end < len(s) && s[end] == '.' {
		start, end = start+1, digits(end+1)
	}
	if end == start {
		return 0
	}
	if end < len(s) && s[end]|0x20 == 'e' {
		if exponent := sign(end + 1); digits(exponent) > exponent {
			return digits(exponent)
		}
	}
	return end
}

// toNumber reads the number that starts s, or 0.
func toNumber(s string) float64 {
	s = trimSpace(s)
	n := numberLength(s)
	if n == 0 {
		if len(s) != len("+inf") || s[0] != '+' && s[0] != '-' {
			return 0
		}
		n = len(s)
	}
	f, _ := strconv.ParseFloat(s[:n], 64) // out of range gives an infinity
	return f
}

// numeric returns the number that v is, if it compares as one.
func (m *machine) numeric(v value) (float64, bool) {
	switch v.kind {
	case numberKind, unset:
		return v.number, true
	case inputKind:
		if f, ok := plainNumber(v.text); ok {
			return f, true
		}
		m.Scan(len(v.text))
		s := trimSpace(v.text)
		if n := numberLength(s); n > 0 && trimSpace(s[n:]) == "" {
			return m.parseNumber(s), true
		}
	}
	return 0, false
}

func (m *machine) toBool(v value) bool {
	if f, ok := m.numeric(v); ok {
		return f != 0
	}
	return m.toText(v) != ""
}

// unordered is the order of NaN and anything.
const unordered = 2

func compareNumbers(x, y float64) int {
	switch {
	case x < y:
		return -1
	case x > y:
		return 1
	case x == y:
		return 0
	}
	return unordered
}

func (m *machine) compare(a, b value) int {
	if b.kind != stringKind {
		if x, ok := m.numeric(a); ok {
			if y, ok := m.numeric(b); ok {
				return compareNumbers(x, y)
			}
		}
	}
	return m.compareTexts(m.toText(a), m.toText(b))
}

func (m *machine) compareTexts(a, b string) int {
	if m.ignoreCase {
		a, b = m.changeCase(a, false), m.changeCase(b, false)
	}
	m.Scan(min(len(a), len(b)))
	return cmp.Compare(a, b)
}

// toInt truncates, within a range in which sums cannot overflow.
func toInt(f float64) int {
	const most = math.MaxInt32 / 2
	switch {
	case f >= most:
		return most
	case f > -most:
		return int(f)
	}
	return -most
}
