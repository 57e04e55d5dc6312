package text

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/stream"
)

type seqOptions struct {
	format                        floatFormat
	separator, terminator         string
	separated, terminated, padded bool

	precision, width int
	started          bool
	formatted        []byte
}

var seq = command.Define(command.Spec[seqOptions]{
	Name:    "seq",
	Usage:   "[OPTION]... [FIRST [INCREMENT]] LAST",
	Summary: "Print a sequence of numbers.",
	Syntax:  command.NegativeOperands,
	Options: func() []command.Option[seqOptions] {
		return []command.Option[seqOptions]{
			command.Text("-s --separator=TEXT", "put TEXT between the numbers", func(o *seqOptions, v string) { o.separator, o.separated = v, true }),
			command.Text("-t --terminator=TEXT", "put TEXT after the last", func(o *seqOptions, v string) { o.terminator, o.terminated = v, true }),
			command.Flag("-w --equal-width", "pad with zeros to one width", func(o *seqOptions) { o.padded = true }),
			command.Value("-f --format=FORMAT", "print with one of printf's %e, %f and %g", func(o *seqOptions, v string) error { return o.format.parse(v, "aAeEfFgG") }),
		}
	},
	Run: func(c *command.Call, o *seqOptions) error {
		if err := operandCount(c, 1, 3); err != nil {
			return err
		}
		if o.padded && o.format.Verb != 0 {
			return command.Usagef("format string may not be specified when printing equal width strings")
		}
		texts := [3]string{"1", "1", c.Args[len(c.Args)-1]}
		copy(texts[:2], c.Args[:len(c.Args)-1])
		var numbers [3]decimal
		for i, text := range texts {
			if err := numbers[i].parse(text, i == 2); err != nil {
				return err
			}
		}
		if strings.Trim(numbers[1].digits, "0") == "" {
			return command.Usagef("invalid Zero increment value: %s", command.Curly(texts[1]))
		}
		if !o.separated {
			o.separator = "\n"
		}
		if !o.terminated {
			o.terminator = "\n"
		}
		if o.count(c, numbers[0], numbers[1], numbers[2]); o.started {
			c.Stdout.PutString(o.terminator)
		}
		return nil
	},
})

// floatFormat is a format with one directive for a number. Its Verb is zero if there is no format.
type floatFormat struct {
	printf.Directive
	before, after string
}

func (f *floatFormat) parse(format, verbs string) error {
	masked := strings.ReplaceAll(format, "%%", "  ")
	start := strings.IndexByte(masked, '%')
	if start < 0 {
		return fmt.Errorf("format %s has no %% directive", command.Curly(format))
	}
	directive, length := printf.Parse(format[start+1:])
	f.Directive = directive
	f.before, f.after = strings.ReplaceAll(format[:start], "%%", "%"), format[start+1+length:]
	switch {
	case directive.Verb == 0:
		return fmt.Errorf("format %s ends in %%", command.Curly(format))
	case strings.IndexByte(verbs, directive.Verb) < 0 || directive.WidthArgument || directive.PrecisionArgument:
		return fmt.Errorf("format %s has unknown %%%c directive", command.Curly(format), directive.Verb)
	case strings.Contains(strings.ReplaceAll(f.after, "%%", ""), "%"):
		return fmt.Errorf("format %s has too many %% directives", command.Curly(format))
	}
	f.after = strings.ReplaceAll(f.after, "%%", "%")
	return nil
}

// decimal is an exact number: its digits, of which the last precision follow the point.
type decimal struct {
	sign, digits string
	precision    int
}

// maxDigits is the range of a long double.
const maxDigits = 4932

func (d *decimal) parse(text string, isLast bool) error {
	number := strings.ToLower(strings.TrimLeft(text, " \t"))
	if strings.HasPrefix(number, "-") {
		d.sign, number = "-", number[1:]
	} else {
		number = strings.TrimPrefix(number, "+")
	}
	if isLast && (number == "inf" || number == "infinity") {
		number = "1e99" // beyond any run's reach
	} else if strings.HasPrefix(number, "0x") {
		if n, err := strconv.ParseUint(number[2:], 16, 64); err == nil {
			number = strconv.FormatUint(n, 10)
		}
	}
	mantissa, power, scaled := strings.Cut(number, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	d.digits, d.precision = whole+fraction, len(fraction)
	valid := d.digits != "" && len(d.digits) <= maxDigits && !strings.ContainsFunc(d.digits, func(r rune) bool { return r < '0' || r > '9' })
	if scaled {
		exponent, err := strconv.Atoi(power)
		valid, d.precision = valid && err == nil && -maxDigits <= exponent && exponent <= maxDigits, d.precision-exponent
	}
	if !valid {
		return command.Usagef("invalid floating point argument: %s", command.Curly(text))
	}
	d.digits, d.precision = d.digits+strings.Repeat("0", max(-d.precision, 0)), max(d.precision, 0)
	return nil
}

func (d *decimal) wholeWidth() int { return len(d.sign) + max(len(d.digits)-d.precision, 1) }

// scaled returns the number times ten to the power of precision, cut to an integer, and whether that lost anything.
func (d *decimal) scaled(precision int) (text string, inexact bool) {
	kept := max(len(d.digits)-max(d.precision-precision, 0), 0)
	return d.sign + "0" + d.digits[:kept] + strings.Repeat("0", max(precision-d.precision, 0)), strings.Trim(d.digits[kept:], "0") != ""
}

func (o *seqOptions) count(c *command.Call, first, step, last decimal) {
	if o.precision = max(first.precision, step.precision); o.padded {
		o.width = max(first.wholeWidth(), last.wholeWidth()) + o.precision + min(o.precision, 1)
	}
	var texts [3]string
	var small [3]int64
	fits, inexact := true, false
	for i, number := range [...]decimal{first, step, last} {
		texts[i], inexact = number.scaled(o.precision)
		n, err := strconv.ParseInt(texts[i], 10, 64)
		small[i], fits = n, fits && err == nil && n > math.MinInt64/2 && n < math.MaxInt64/2
	}
	// Cutting moved the end toward zero, which against the direction of counting takes in one number too many.
	exclusive := inexact && last.sign != step.sign
	if fits {
		o.countSmall(c, small[0], small[1], small[2], exclusive)
		return
	}
	var large [3]big.Int
	for i, text := range texts {
		large[i].SetString(text, 10)
	}
	for n := &large[0]; n.Cmp(&large[2]) != large[1].Sign() && (!exclusive || n.Cmp(&large[2]) != 0); n.Add(n, &large[1]) {
		c.Step(32 + n.BitLen())
		o.put(c, n.Append(nil, 10))
	}
}

func (o *seqOptions) countSmall(c *command.Call, n, step, last int64, exclusive bool) {
	plain := o.precision == 0 && !o.padded && o.format.Verb == 0
	digits := make([]byte, 0, 20)
	if plain && step == 1 && n >= 0 && n < last && !exclusive {
		o.countUp(c, strconv.AppendInt(digits, n, 10), last-n)
		n = last
	}
	for ; step > 0 && n < last || step < 0 && n > last || n == last && !exclusive; n += step {
		if c.Step(4); plain && o.started {
			c.Stdout.PutString(o.separator)
			c.Stdout.PutInt(n)
		} else {
			o.put(c, strconv.AppendInt(digits, n, 10))
		}
	}
}

// countUp prints count numbers, each with its separator, and adds one to the digits as they stand.
func (o *seqOptions) countUp(c *command.Call, digits []byte, count int64) {
	c.Reserve(2 * (len(o.separator) + 32))
	for line := slices.Concat(digits, []byte(o.separator)); count > 0; count-- {
		c.Step(2)
		c.Stdout.Put(line)
		line = increment(line, len(line)-len(o.separator)-1)
	}
}

// put prints a scaled number.
func (o *seqOptions) put(c *command.Call, digits []byte) {
	if o.started {
		c.Stdout.PutString(o.separator)
	}
	if o.started = true; o.format.Verb != 0 {
		o.putFormatted(c, digits)
		return
	}
	width := o.width - o.precision - min(o.precision, 1)
	if digits[0] == '-' {
		c.Stdout.PutByte('-')
		digits, width = digits[1:], width-1
	}
	whole := max(len(digits)-o.precision, 0)
	c.Stdout.Repeat('0', max(width, 1)-whole)
	if c.Stdout.Put(digits[:whole]); o.precision > 0 {
		c.Stdout.PutByte('.')
		c.Stdout.Repeat('0', o.precision-len(digits))
		c.Stdout.Put(digits[whole:])
	}
}

// fitsDouble reports whether a number prints the same from a double, which is much faster than from a long double: if
// it is whole, or if the format neither rounds it nor shows more digits than a double has.
func (o *seqOptions) fitsDouble(digits []byte) bool {
	const exact = 15
	shown := o.format.Precision
	if shown < 0 {
		shown = 6
	}
	switch verb := o.format.Verb | 0x20; {
	case verb == 'a' || len(digits) > exact || o.precision > exact:
		return false
	case o.precision == 0:
		return true
	case verb == 'f':
		return o.precision <= shown && len(digits)+shown-o.precision <= exact
	}
	return len(digits) <= shown && shown < exact
}

func (o *seqOptions) putFormatted(c *command.Call, digits []byte) {
	if o.fitsDouble(digits) {
		n, _ := strconv.ParseInt(stream.String(digits), 10, 64)
		o.formatted = o.format.AppendFloat(&c.Meter, o.formatted[:0], float64(n)/math.Pow10(o.precision))
	} else if value, ok := printf.ParseLongDouble(string(digits) + "e-" + strconv.Itoa(o.precision)); ok {
		o.formatted = o.format.AppendLongDouble(&c.Meter, o.formatted[:0], value)
	}
	c.Step(32)
	c.Stdout.PutString(o.format.before)
	c.Stdout.Put(o.formatted)
	c.Stdout.PutString(o.format.after)
}
