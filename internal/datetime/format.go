package datetime

import (
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Append appends t, in its own zone, as GNU's strftime formats it in the C locale. It grows dst with [budget.Grow].
func Append(m *budget.Meter, dst []byte, format string, t time.Time) []byte {
	for {
		percent := strings.IndexByte(format, '%')
		if percent < 0 {
			return budget.AppendString(m, dst, format)
		}
		m.Step(16)
		d := directive{meter: m, time: t, out: budget.AppendString(m, dst, format[:percent])}
		format = format[percent:]
		end := d.parse(format)
		if !d.convert() {
			d.text(format[:end])
		}
		dst, format = d.out, format[end:]
	}
}

// Format is [Append] for a string. The result is charged only while it is being made.
func Format(m *budget.Meter, format string, t time.Time) string {
	defer m.ReleaseTo(m.Held())
	return string(Append(m, nil, format, t))
}

type directive struct {
	meter           *budget.Meter
	time            time.Time
	out             []byte
	width, colons   int
	pad, verb       byte
	upper, opposite bool
}

// parse reads the directive that format starts with, and returns its length.
func (d *directive) parse(format string) int {
	i := 1
	for ; i < len(format) && !isLetter(format[i]) && strings.IndexByte("-_0+^#", format[i]) >= 0; i++ {
		switch format[i] {
		case '^':
			d.upper = true
		case '#':
			d.opposite = true
		default:
			d.pad = format[i]
		}
	}
	for ; i < len(format) && isDigit(format[i]); i++ {
		d.width = min(d.width, 1<<27)*10 + int(format[i]-'0')
	}
	if i < len(format) && (format[i] == 'E' || format[i] == 'O') {
		i++
	}
	d.colons = span(format[i:], func(c byte) bool { return c == ':' })
	if d.colons > 0 && (d.colons > 3 || !strings.HasPrefix(format[i+d.colons:], "z")) {
		return i + 1
	}
	if i += d.colons; i == len(format) {
		return i
	}
	d.verb = format[i]
	return i + 1
}

func (d *directive) convert() bool {
	t := d.time
	if value, width, pad := numericField(d.verb, t); width > 0 {
		d.number("", value, width, pad)
		return true
	}
	if format := compositeField(d.verb); format != "" {
		if d.verb == 'F' && d.pad == 0 {
			d.pad = '0'
		}
		if d.width == 0 && !d.upper {
			d.out = Append(d.meter, d.out, format, t)
		} else {
			d.text(Format(d.meter, format, t))
		}
		return true
	}
	switch d.verb {
	case 'a', 'A', 'b', 'B', 'h':
		name := t.Month().String()
		if d.verb|0x20 == 'a' {
			name = t.Weekday().String()
		}
		if d.verb >= 'a' {
			name = name[:3]
		}
		d.upper = d.upper || d.opposite
		d.text(name)
	case 'p', 'P', 'Z':
		name := [...]string{"AM", "PM"}[t.Hour()/12]
		if d.verb == 'Z' {
			name, _ = t.Zone()
		}
		if d.opposite || d.verb == 'P' {
			name, d.upper = strings.ToLower(name), false
		}
		d.text(name)
	case 'N':
		d.nanoseconds()
	case 'z':
		d.offset()
	case 'n':
		d.text("\n")
	case 't':
		d.text("\t")
	case '%':
		d.text("%")
	default:
		return false
	}
	return true
}

func compositeField(verb byte) string {
	return [...]string{
		"", "%a %b %e %H:%M:%S %Y", "%m/%d/%y", "%m/%d/%y", "%+4Y-%m-%d", "%I:%M:%S %p", "%H:%M", "%H:%M:%S", "%H:%M:%S",
	}[strings.IndexByte("cDxFrRTX", verb)+1]
}

// numericField returns a zero width for a verb that is not a number.
func numericField(verb byte, t time.Time) (value int64, width int, pad byte) {
	n, width, pad := 0, 2, byte('0')
	if verb == 'e' || verb == 'k' || verb == 'l' {
		pad = '_'
	}
	switch verb {
	case 'd', 'e':
		n = t.Day()
	case 'H', 'k':
		n = t.Hour()
	case 'I', 'l':
		n = (t.Hour()+11)%12 + 1
	case 'M':
		n = t.Minute()
	case 'S':
		n = t.Second()
	case 'm':
		n = int(t.Month())
	case 'Y':
		n, width = t.Year(), 4
	case 'y':
		n = (t.Year()%100 + 100) % 100
	case 'C':
		n = t.Year() / 100
	case 'G':
		n, _ = t.ISOWeek()
		width = 4
	case 'g':
		n, _ = t.ISOWeek()
		n = (n%100 + 100) % 100
	case 'V':
		_, n = t.ISOWeek()
	case 'U':
		n = (t.YearDay() + 6 - int(t.Weekday())) / 7
	case 'W':
		n = (t.YearDay() + 6 - (int(t.Weekday())+6)%7) / 7
	case 'j':
		n, width = t.YearDay(), 3
	case 'q':
		n, width = (int(t.Month())+2)/3, 1
	case 'u':
		n, width = (int(t.Weekday())+6)%7+1, 1
	case 'w':
		n, width = int(t.Weekday()), 1
	case 's':
		return t.Unix(), 1, pad
	default:
		width = 0
	}
	return int64(n), width, pad
}

func (d *directive) fill(c byte, n int) {
	for d.out = budget.Grow(d.meter, d.out, max(n, 0)); n > 0; n-- {
		d.out = append(d.out, c)
	}
}

func (d *directive) put(text string) { d.out = budget.AppendString(d.meter, d.out, text) }

func (d *directive) text(text string) {
	switch d.pad {
	case '-':
	case '0', '+':
		d.fill('0', d.width-len(text))
	default:
		d.fill(' ', d.width-len(text))
	}
	if d.upper {
		text = strings.ToUpper(text)
	}
	d.put(text)
}

func (d *directive) number(sign string, value int64, width int, pad byte) {
	var scratch [20]byte
	digits := strconv.AppendInt(scratch[:0], max(value, -value), 10)
	switch {
	case value < 0:
		sign = "-"
	case d.pad == '+' && strings.IndexByte("YGC", d.verb) >= 0 && max(len(digits), d.width) > width:
		sign = "+"
	}
	if d.width > 0 {
		width = d.width
	}
	if d.pad != 0 {
		pad = d.pad
	}
	missing := width - len(sign) - len(digits)
	if pad == '_' {
		d.fill(' ', missing)
	}
	if sign != "" {
		d.put(sign)
	}
	if missing > 0 && (pad == '0' || pad == '+') {
		d.fill('0', missing)
	}
	d.out = append(budget.Grow(d.meter, d.out, len(digits)), digits...)
}

func (d *directive) nanoseconds() {
	if d.width == 0 {
		d.width = 9
	}
	digits := strconv.Itoa(1e9 + d.time.Nanosecond())[1 : 1+min(d.width, 9)]
	d.put(digits)
	d.fill('0', d.width-len(digits))
}

func (d *directive) offset() {
	_, seconds := d.time.Zone()
	sign := "+"
	if seconds < 0 {
		sign, seconds = "-", -seconds
	}
	if d.colons == 0 {
		d.number(sign, int64(seconds/3600*100+seconds/60%60), 5, '0')
		return
	}
	rest := ":" + strconv.Itoa(100 + seconds/60%60)[1:] + ":" + strconv.Itoa(100 + seconds%60)[1:]
	switch d.colons {
	case 1:
		rest = rest[:3]
	case 3:
		rest = strings.TrimSuffix(strings.TrimSuffix(rest, ":00"), ":00")
	}
	d.width -= len(rest)
	d.number(sign, int64(seconds/3600), 3, '0')
	d.put(rest)
}
