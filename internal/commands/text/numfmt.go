package text

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/stream"
)

type numfmtOptions struct {
	lineEnd
	from, to, rounding, invalid string
	suffix, separator           string
	fromUnit, toUnit            int64
	fields                      []interval
	headers, padding            int
	format                      floatFormat

	spelled, padded []byte
}

const scaleSuffixes = "KMGTPEZY"

var numfmt = command.Define(command.Spec[numfmtOptions]{
	Name:    "numfmt",
	Usage:   "[OPTION]... [NUMBER]...",
	Summary: "Convert numbers, or a field of each line of stdin, to and from forms such as 1.5K.",
	Refused: "--debug",
	Options: numfmtOptionList,
	Run: func(c *command.Call, o *numfmtOptions) error {
		if o.fields == nil {
			o.fields = []interval{{1, 1}}
		}
		for _, number := range c.Args {
			if err := o.convertLine(c, stream.Bytes(number)); err != nil {
				return err
			}
			c.Stdout.PutByte(o.delimiter())
		}
		for len(c.Args) == 0 && c.Stdin.Peek() != nil {
			line := c.Stdin.Line(o.delimiter())
			text := command.Chomp(line, o.delimiter())
			if o.headers > 0 {
				o.headers, text = o.headers-1, nil
			} else if err := o.convertLine(c, text); err != nil {
				return err
			}
			c.Stdout.Put(line[len(text):])
		}
		return nil
	},
})

func numfmtOptionList() []command.Option[numfmtOptions] {
	choice := func(name, help string, into func(*numfmtOptions) *string, choices ...string) command.Option[numfmtOptions] {
		return command.Value(name+"=WORD", help+strings.Join(choices, ", "), func(o *numfmtOptions, v string) (err error) {
			*into(o), err = command.Choose(name, v, choices...)
			return err
		})
	}
	setUnit := func(into *int64, text string) error {
		if strings.HasSuffix(text, "i") || strings.ContainsAny(text, scaleSuffixes) {
			text += "B"
		}
		if *into, _ = command.ParseSize(text); *into == 0 {
			return fmt.Errorf("invalid unit size: %s", command.Curly(text))
		}
		return nil
	}
	return []command.Option[numfmtOptions]{
		choice("--from", "read suffixes: ", func(o *numfmtOptions) *string { return &o.from }, "none", "auto", "si", "iec", "iec-i"),
		choice("--to", "write suffixes: ", func(o *numfmtOptions) *string { return &o.to }, "none", "si", "iec", "iec-i"),
		choice("--round", "round: ", func(o *numfmtOptions) *string { return &o.rounding }, "up", "down", "from-zero", "towards-zero", "nearest"),
		choice("--invalid", "on a bad number: ", func(o *numfmtOptions) *string { return &o.invalid }, "abort", "fail", "warn", "ignore"),
		command.Value("--from-unit=N", "the input's unit", func(o *numfmtOptions, v string) error { return setUnit(&o.fromUnit, v) }),
		command.Value("--to-unit=N", "the output's unit", func(o *numfmtOptions, v string) error { return setUnit(&o.toUnit, v) }),
		command.Text("--suffix=TEXT", "put TEXT after each number", func(o *numfmtOptions, v string) { o.suffix = v }),
		command.Value("--field=LIST", "the fields, as for cut", func(o *numfmtOptions, v string) (err error) {
			if v == "-" {
				v = "1-"
			}
			o.fields, err = parseRanges(v, true)
			return err
		}),
		command.Value("-d --delimiter=CHAR", "fields end at CHAR instead of blanks", func(o *numfmtOptions, v string) error {
			if o.separator = cmp.Or(v, "\x00"); len(v) > 1 {
				return command.Failf(1, "the delimiter must be a single character")
			}
			return nil
		}),
		command.Value("--header[=N]", "copy the first N lines",
			func(o *numfmtOptions, v string) error {
				return setNumber(&o.headers, cmp.Or(v, "1"), 1, "invalid header value")
			}),
		command.Value("--padding=N", "pad to N columns; with -, on the right", func(o *numfmtOptions, v string) error {
			if o.padding, _ = strconv.Atoi(v); o.padding == 0 {
				return fmt.Errorf("invalid padding value %s", command.Curly(v))
			}
			return nil
		}),
		command.Value("--format=FORMAT", "print with printf's %f", func(o *numfmtOptions, v string) error { return o.format.parse(v, "f") }),
		command.NoEffect[numfmtOptions]("--grouping", "the locale groups no digits"),
		command.Flag("-z --zero-terminated", "lines end in NUL", func(o *numfmtOptions) { o.zero = true }),
	}
}

func (o *numfmtOptions) convertLine(c *command.Call, line []byte) error {
	for number := 1; ; number++ {
		c.Step(16 + len(o.fields))
		end := skipWord(line, skipBlanks(line, 0))
		if o.separator != "" {
			if end = slices.Index(line, o.separator[0]); end < 0 {
				end = len(line)
			}
		}
		if !slices.ContainsFunc(o.fields, func(r interval) bool { return r.first <= number && number <= r.last }) {
			c.Stdout.Put(line[:end])
		} else if err := o.convertField(c, stream.String(line[:end]), number > 1); err != nil {
			return err
		}
		if end == len(line) {
			return nil
		}
		c.Stdout.PutString(cmp.Or(o.separator, " "))
		line = line[end+1:]
	}
}

func (o *numfmtOptions) convertField(c *command.Call, field string, keepsWidth bool) error {
	c.Step(64 + len(field))
	number := field[skipBlanks(stream.Bytes(field), 0):]
	value, precision, err := o.parse(strings.TrimSuffix(number, o.suffix))
	if err != nil {
		switch o.invalid {
		case "", "abort":
			return command.Failf(2, "%v", err)
		case "fail":
			c.Report(command.Failf(2, "%v", err))
		case "warn":
			c.Warnf("%v", err)
		}
		c.Stdout.PutString(field)
		return nil
	}
	padding := printf.Directive{Precision: -1, Width: o.format.Width, Left: o.format.Left}
	if o.format.Width == 0 || o.format.Zero {
		padding.SetWidth(int64(o.padding))
	}
	if padding.Width == 0 && o.separator == "" && (keepsWidth || len(number) < len(field)) {
		padding.Width = len(field)
	}
	o.spell(c, value, precision)
	o.padded = padding.AppendString(&c.Meter, o.padded[:0], stream.String(o.spelled))
	c.Stdout.PutString(o.format.before)
	c.Stdout.Put(o.padded)
	c.Stdout.PutString(o.format.after)
	return nil
}

func (o *numfmtOptions) parse(text string) (value float64, precision int, err error) {
	end := len(text) - len(strings.TrimPrefix(text, "-"))
	for end < len(text) && (isDigit(text[end]) || text[end] == '.') {
		end++
	}
	digits, suffix := text[:end], text[end:]
	value, err = strconv.ParseFloat(digits, 64)
	_, fraction, _ := strings.Cut(digits, ".")
	power, binary := 0, strings.HasSuffix(suffix, "i") && (o.from == "auto" || o.from == "iec-i")
	if suffix != "" {
		power = strings.IndexByte(scaleSuffixes, suffix[0]) + 1
	}
	switch {
	case err != nil || strings.HasSuffix(digits, "."):
		return 0, 0, fmt.Errorf("invalid number: %s", command.Curly(text))
	case suffix != "" && power == 0 || len(suffix) > 2 || len(suffix) == 2 && !binary:
		return 0, 0, fmt.Errorf("invalid suffix in input: %s", command.Curly(text))
	case power > 0 && cmp.Or(o.from, "none") == "none":
		return 0, 0, fmt.Errorf("rejecting suffix in input: %s (consider using --from)", command.Curly(text))
	case power > 0 && o.from == "iec-i" && !binary:
		return 0, 0, fmt.Errorf("missing 'i' suffix in input: %s (e.g Ki/Mi/Gi)", command.Curly(text))
	case power > 0:
		fraction = ""
	}
	if binary || o.from == "iec" {
		value = math.Ldexp(value, 10*power)
	} else {
		value *= math.Pow10(3 * power)
	}
	value = value * float64(max(o.fromUnit, 1)) / float64(max(o.toUnit, 1))
	if size := math.Abs(value); size >= 1e27 || size >= 1<<53 && cmp.Or(o.to, "none") == "none" {
		return 0, 0, fmt.Errorf("value too large to be printed: '%g' (consider using --to)", value)
	}
	return value, len(fraction), nil
}

func (o *numfmtOptions) round(value float64, precision int) float64 {
	scale := math.Pow10(min(precision, 15))
	value *= scale
	switch nearest := math.Round(value); {
	case o.rounding == "nearest" || math.Abs(value-nearest) < math.Abs(value)*1e-15: // what is left is the error of binary fractions
		value = nearest
	case o.rounding == "towards-zero":
		value = math.Trunc(value)
	case o.rounding == "down" || o.rounding != "up" && value < 0:
		value = math.Floor(value)
	default:
		value = math.Ceil(value)
	}
	return value / scale
}

func (o *numfmtOptions) spell(c *command.Call, value float64, precision int) {
	given, suffix := o.format.Verb != 0 && o.format.Precision >= 0, ""
	if given {
		precision = o.format.Precision
	}
	if cmp.Or(o.to, "none") == "none" {
		value = o.round(value, precision)
	} else {
		base, power := 1024.0, 0
		if o.to == "si" {
			base = 1000
		}
		for ; math.Abs(value) >= base; power++ {
			value /= base
		}
		switch {
		case given:
			value = o.round(value, min(precision, 3*power))
		case math.Abs(value) < 10:
			value = o.round(value, 1)
		default:
			value = o.round(value, 0)
		}
		if math.Abs(value) >= base {
			value, power = value/base, power+1
		}
		if !given {
			if precision = 0; power > 0 && math.Abs(value) < 10 {
				precision = 1
			}
		}
		if power > 0 {
			suffix = scaleSuffixes[min(power, 8)-1:][:1]
		}
	}
	d := printf.Directive{Verb: 'f', Precision: precision, Zero: o.format.Zero}
	if d.Zero {
		d.Width = o.format.Width
	}
	o.spelled = budget.AppendString(&c.Meter, appendDecimal(&c.Meter, o.spelled[:0], &d, value), suffix)
	if suffix != "" && o.to == "iec-i" {
		o.spelled = budget.Append(&c.Meter, o.spelled, 'i')
	}
	o.spelled = budget.AppendString(&c.Meter, o.spelled, o.suffix)
}

// appendDecimal is %f, which is slow for whole numbers unless they are taken as integers.
func appendDecimal(m *budget.Meter, out []byte, d *printf.Directive, value float64) []byte {
	if d.Precision == 0 && value > 0 && value < 1<<53 && value == math.Trunc(value) {
		d.Verb, d.Precision = 'd', -1
		return d.AppendInt(m, out, int64(value))
	}
	return d.AppendFloat(m, out, value)
}
