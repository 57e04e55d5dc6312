package interp

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/vars"
)

func echo(sh *Shell, _ *flags, args []string) int {
	newline, escapes := true, sh.has(optXpgEcho)
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		for _, letter := range []byte(args[0][1:]) {
			newline, escapes = newline && letter != 'n', letter == 'e' || escapes && letter != 'E'
		}
	}
	out := sh.stdout()
	for i, arg := range args {
		if i > 0 {
			out.PutByte(' ')
		}
		if !escapes || strings.IndexByte(arg, '\\') < 0 {
			out.PutString(arg)
			continue
		}
		sh.meter.Reserve(len(arg))
		text, stopped := printf.AppendUnescaped(make([]byte, 0, len(arg)), arg, printf.Echo)
		if out.Put(text); stopped {
			return 0
		}
	}
	if newline {
		out.PutByte('\n')
	}
	return 0
}

// formatter is one call of printf.
type formatter struct {
	sh      *Shell
	args    []string
	text    []byte
	out     *stream.Writer // nil if the text is for a variable
	status  int
	stopped bool
}

func printFormatted(sh *Shell, f *flags, args []string) int {
	if _, _, valid := splitReference(f.value('v')); f.has('v') && !valid {
		sh.complain("printf: `%s': not a valid identifier", f.value('v'))
		return 2
	}
	if len(args) == 0 {
		return sh.usage("printf")
	}
	// The free end of the scratch stack is enough for most texts. Whatever expands meanwhile goes above it.
	start := len(sh.scratch)
	p := formatter{sh: sh, args: args[1:], text: sh.scratch[start:]}
	scratch := sh.scratch
	sh.scratch = sh.scratch[:start:start]
	if !f.has('v') {
		p.out = sh.stdout()
	}
	for more := true; more; {
		left := len(p.args)
		p.format(args[0])
		more = !p.stopped && len(p.args) > 0 && len(p.args) < left
	}
	if p.flush(); p.out == nil {
		if text, _, _ := strings.Cut(stream.String(p.text), "\x00"); !sh.setNamed(f.value('v'), text) {
			p.status = 1
		}
	}
	sh.scratch = scratch
	return p.status
}

func (p *formatter) flush() {
	if p.out != nil {
		p.out.Put(p.text)
		p.text = p.text[:0]
	}
}

func (p *formatter) complain(format string, args ...any) {
	p.flush()
	p.status = p.sh.complain("printf: "+format, args...)
}

func (p *formatter) format(format string) {
	m := &p.sh.meter
	for format != "" && !p.stopped {
		if m.Step(2); len(p.text) > 4096 {
			p.flush()
		}
		length := 0
		for length < len(format) && format[length] != '%' && format[length] != '\\' {
			length++
		}
		switch {
		case length > 0:
			m.Scan(length)
			p.text = budget.AppendString(m, p.text, format[:length])
		case format[0] == '\\':
			p.text, length = printf.AppendEscape(budget.Grow(m, p.text, 8), format, printf.Format)
		case strings.HasPrefix(format, "%%"):
			p.text, length = budget.Append(m, p.text, '%'), 2
		default:
			length = 1 + p.directive(format[1:])
		}
		format = format[length:]
	}
}

func (p *formatter) next() (arg string) {
	if len(p.args) > 0 {
		arg, p.args = p.args[0], p.args[1:]
	}
	return arg
}

func (p *formatter) directive(format string) int {
	sh, m := p.sh, &p.sh.meter
	d, length := printf.Parse(format)
	if d.WidthArgument {
		d.SetWidth(p.integer(false))
	}
	if d.PrecisionArgument {
		d.SetPrecision(p.integer(false))
	}
	var text string
	switch d.Verb {
	case 'd', 'i', 'u', 'o', 'x', 'X':
		n := p.integer(d.Verb != 'd' && d.Verb != 'i')
		p.text = d.AppendInt(m, p.text, n)
		return length
	case 'a', 'A': // whose digits depend on the machine's long double
		p.flush()
		p.status, p.stopped = sh.refuse("printf", "%"+string(d.Verb), "%e"), true
		return length
	case 'f', 'F', 'e', 'E', 'g', 'G':
		p.float(&d)
		return length
	case 's':
		text = p.next()
	case 'c':
		text, d.Precision = (p.next() + "\x00")[:1], -1
	case 'q':
		text = sh.backslashQuote(p.next())
	case 'Q':
		if text = p.next(); d.Precision >= 0 {
			text = text[:min(len(text), d.Precision)]
		}
		text, d.Precision = sh.backslashQuote(text), -1
	case 'b':
		arg := p.next()
		m.Reserve(len(arg))
		unescaped, stopped := printf.AppendUnescaped(nil, arg, printf.Argument)
		text, p.stopped = stream.String(unescaped), stopped
	case '(':
		layout, _, closed := strings.Cut(format[length:], ")T")
		if !closed {
			p.complain("`(': invalid time format specification")
			p.stopped = true
			return length
		}
		seconds := int64(-1)
		if len(p.args) > 0 {
			seconds = p.integer(false)
		}
		text, length = sh.formatTime(layout, seconds), length+len(layout)+len(")T")
	case 0:
		p.complain("`%%%s': missing format character", format)
		p.stopped = true
		return length
	default:
		p.complain("`%c': invalid format character", d.Verb)
		p.stopped = true
		return length
	}
	p.text = d.AppendString(m, p.text, text)
	return length
}

var nameZone = vars.NameOf("TZ")

// formatTime formats seconds since the epoch, where -1 is now and -2 when the shell started.
func (sh *Shell) formatTime(layout string, seconds int64) string {
	t := time.Unix(seconds, 0)
	if seconds == -1 || seconds == -2 {
		var ok bool
		if t, ok = sh.run.Host.Now(); !ok {
			panic(abort{status: sh.refuse("printf", "the current time, in a shell without a clock,", "a number of seconds")})
		}
		if seconds == -2 {
			t = sh.run.started
		}
	}
	if layout == "" {
		layout = "%X"
	}
	zone, _ := exportedValue(sh.vars.Get(nameZone))
	return sh.keep(stream.Bytes(datetime.Format(&sh.meter, layout, t.In(datetime.Zone(zone)))))
}

// character gives the value of an argument such as 'a.
func (p *formatter) character(arg string) (int64, bool) {
	if arg == "" || arg[0] != '\'' && arg[0] != '"' {
		return 0, arg == ""
	}
	if r, size := utf8.DecodeRuneInString(arg[1:]); size > 1 && p.sh.utf8() {
		return int64(r), true
	}
	return int64((arg[1:] + "\x00")[0]), true
}

// integer reads the next argument as strtol does, and complains of what is left over.
func (p *formatter) integer(unsigned bool) int64 {
	arg := p.next()
	if n, ok := vars.ParseInt(arg); ok {
		return n
	}
	if n, ok := p.character(arg); ok {
		return n
	}
	text := strings.TrimLeft(arg, " \t\n\r\v\f")
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	base, digits, kind := 10, "0123456789", ""
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		base, digits, kind, text = 16, "0123456789abcdefABCDEF", "hex ", text[2:]
	} else if len(text) > 1 && text[0] == '0' && '0' <= text[1] && text[1] <= '9' {
		base, digits, kind = 8, "01234567", "octal "
	}
	rest := strings.TrimLeft(text, digits)
	magnitude, err := strconv.ParseUint(text[:len(text)-len(rest)], base, 64)
	largest := uint64(math.MaxUint64)
	if !unsigned {
		largest = math.MaxInt64 + uint64(statusOf(!negative))
	}
	if rest != "" || errors.Is(err, strconv.ErrSyntax) {
		p.complain("%s: invalid %snumber", clip(arg), kind)
	} else if err != nil || magnitude > largest {
		p.sh.complain("printf: warning: %s: Numerical result out of range", clip(arg))
		negative = negative && !unsigned
	}
	if magnitude = min(magnitude, largest); negative {
		return -int64(magnitude)
	}
	return int64(magnitude)
}

func (p *formatter) float(d *printf.Directive) {
	arg, m := p.next(), &p.sh.meter
	n, ok := p.character(arg)
	if !ok {
		n, ok = vars.ParseInt(arg)
	}
	if ok && max(n, -n) < 1<<53 {
		p.text = d.AppendFloat(m, p.text, float64(n))
		return
	}
	text := strings.TrimLeft(arg, " \t\n\r\v\f")
	if special, err := strconv.ParseFloat(text, 64); err == nil && (math.IsInf(special, 0) || math.IsNaN(special)) {
		p.text = d.AppendFloat(m, p.text, special)
		return
	}
	for end := min(len(text), 5000); ; end = min(end-1, 64) {
		m.Step(100 + end)
		number, ok := printf.ParseLongDouble(text[:end])
		if !ok && end > 0 {
			continue
		}
		if end < len(text) || !ok {
			p.complain("%s: invalid number", clip(arg))
		}
		if ok {
			p.text = d.AppendLongDouble(m, p.text, number)
		} else {
			p.text = d.AppendFloat(m, p.text, 0)
		}
		return
	}
}
