package awk

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/printf"
)

// formatted compiles the arguments of printf or sprintf to append their text to the scratch buffer.
func (c *compiler) formatted(args []*node) func() {
	m, format, values := c.machine, c.text(args[0]), make([]func() value, len(args)-1)
	for i, arg := range args[1:] {
		values[i] = c.value(arg)
	}
	return func() {
		f, base := format(), len(m.values)
		for _, evaluate := range values {
			v := evaluate()
			m.values = append(budget.Grow(m.meter, m.values, 1), v)
		}
		m.putFormatted(f, m.values[base:])
		m.values = m.values[:base]
	}
}

func (m *machine) putFormatted(format string, args []value) {
	next := func() (v value) {
		if len(args) == 0 {
			m.failf("not enough arguments passed to printf(\"%s\")", format)
		}
		v, args = args[0], args[1:]
		return v
	}
	for rest := format; ; {
		i := strings.IndexByte(rest, '%')
		if i < 0 {
			m.put(rest)
			return
		}
		m.put(rest[:i])
		d, length := printf.Parse(rest[i+1:])
		directive := rest[i : i+1+length]
		rest = rest[i+1+length:]
		if m.Step(8 + length); d.WidthArgument {
			d.SetWidth(int64(toInt(m.toNumber(next()))))
		}
		if d.PrecisionArgument {
			d.SetPrecision(int64(toInt(m.toNumber(next()))))
		}
		switch d.Characters = !m.Bytes; d.Verb {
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
			m.put(directive)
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
