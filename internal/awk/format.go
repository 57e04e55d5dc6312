package awk

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/printf"
)

// layout is a parsed format. A use of printf keeps its last one.
type layout struct {
	source string
	pieces []piece
}

// piece is some plain text and the directive that follows it, if any.
type piece struct {
	plain, spelling string
	printf.Directive
}

func (m *machine) parseFormat(l *layout, format string) {
	m.meter.Reserve(len(format))
	m.meter.Release(len(l.source))
	l.source, l.pieces = strings.Clone(format), l.pieces[:0]
	for rest := l.source; rest != ""; {
		plain, _, found := strings.Cut(rest, "%")
		p := piece{plain: plain}
		if rest = rest[len(plain):]; found {
			var length int
			p.Directive, length = printf.Parse(rest[1:])
			p.spelling, p.Characters, rest = rest[:1+length], !m.Bytes, rest[1+length:]
		}
		m.Step(8 + len(p.spelling))
		l.pieces = budget.Append(m.meter, l.pieces, p)
	}
}

// formatted compiles the arguments of printf or sprintf to append their text to the scratch buffer.
func (c *compiler) formatted(args []*node) func() {
	m, format, values := c.machine, c.text(args[0]), make([]func() value, len(args)-1)
	for i, arg := range args[1:] {
		values[i] = c.value(arg)
	}
	var l layout
	return func() {
		f, base := format(), len(m.values)
		m.values = budget.Grow(m.meter, m.values, len(values))
		for _, evaluate := range values {
			v := evaluate()
			m.values = append(m.values, v)
		}
		m.putFormatted(&l, f, m.values[base:])
		m.values = m.values[:base]
	}
}

func (m *machine) putFormatted(l *layout, format string, args []value) {
	if m.Scan(len(format)); l.source != format {
		m.parseFormat(l, format)
	}
	next := func() (v value) {
		if len(args) == 0 {
			m.failf("not enough arguments passed to printf(\"%s\")", format)
		}
		v, args = args[0], args[1:]
		return v
	}
	for i := range l.pieces {
		p := &l.pieces[i]
		if m.put(p.plain); p.spelling == "" {
			return
		}
		d := p.Directive
		if m.Step(4); d.WidthArgument {
			d.SetWidth(int64(toInt(m.toNumber(next()))))
		}
		if d.PrecisionArgument {
			d.SetPrecision(int64(toInt(m.toNumber(next()))))
		}
		switch d.Verb {
		case '%':
			m.put("%")
		case 's':
			m.putPadded(&d, m.toText(next()))
		case 'c':
			d.Precision = -1
			m.putPadded(&d, m.character(next()))
		case 'd', 'i', 'o', 'x', 'X', 'u':
			m.putInteger(&d, math.Trunc(m.toNumber(next())))
		case 'e', 'E', 'f', 'F', 'g', 'G', 'a', 'A':
			m.putFloat(&d, m.toNumber(next()))
		case '$':
			m.refuse("a numbered argument in a format")
		default:
			if !m.Gawk {
				m.failf("improper conversion in printf(\"%s\")", format)
			}
			m.put(p.spelling)
		}
	}
}

func (m *machine) putPadded(d *printf.Directive, s string) {
	if d.Width == 0 && d.Precision < 0 {
		m.put(s)
	} else {
		m.scratch = d.AppendString(m.meter, m.scratch, s)
	}
}

func (m *machine) character(v value) string {
	code, ok := m.numeric(v)
	switch {
	case !ok && v.text == "":
		return "\x00"
	case !ok:
		return v.text[:m.characterSize(v.text)]
	case m.Bytes || !utf8.ValidRune(rune(toInt(code))):
		return string([]byte{byte(toInt(code))})
	}
	return string(rune(toInt(code)))
}

func (m *machine) putInteger(d *printf.Directive, f float64) {
	switch unsigned := d.Verb != 'd' && d.Verb != 'i'; {
	case f >= -1<<63 && f < 1<<63:
		m.scratch = d.AppendInt(m.meter, m.scratch, int64(f))
	case unsigned && f > 0 && f < 1<<64:
		m.scratch = d.AppendInt(m.meter, m.scratch, int64(uint64(f)))
	default:
		d.Verb, d.Precision, d.Alternate = 'f', 0, false
		m.putFloat(d, f)
	}
}

func (m *machine) putFloat(d *printf.Directive, f float64) {
	if math.IsNaN(f) {
		f = math.Copysign(f, -1) // as x86 makes them, on every machine
	}
	m.scratch = d.AppendFloat(m.meter, m.scratch, f)
}
