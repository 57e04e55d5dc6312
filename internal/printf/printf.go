// Package printf is C's conversions and backslash escapes, for every command that formats.
//
// A caller scans its own format, calls [Parse] at each percent sign, and then the Append method for its argument.
// Each charges the growth of its buffer first, so a huge width is a limit and not an allocation.
package printf

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Directive is one conversion, such as %-8.2f.
type Directive struct {
	Left, Plus, Space, Zero, Alternate bool
	Width                              int
	Precision                          int // -1 if there is none
	// WidthArgument and PrecisionArgument mark a *, for which the caller calls SetWidth and SetPrecision.
	WidthArgument, PrecisionArgument bool
	// Characters makes AppendString count characters instead of bytes.
	Characters bool
	// Verb is zero if the format ends first.
	Verb byte
}

// Parse reads the directive at the start of text, which follows a percent sign, and returns its length. Length
// modifiers and the grouping flag, which means nothing in this locale, are passed over.
func Parse(text string) (d Directive, length int) {
	i := 0
	for ; i < len(text) && strings.IndexByte("-+ 0#'", text[i]) >= 0; i++ {
		c := text[i]
		d.Left, d.Plus, d.Space = d.Left || c == '-', d.Plus || c == '+', d.Space || c == ' '
		d.Zero, d.Alternate = d.Zero || c == '0', d.Alternate || c == '#'
	}
	amount := func() (n int, fromArgument bool) {
		if i < len(text) && text[i] == '*' {
			i++
			return 0, true
		}
		for ; i < len(text) && '0' <= text[i] && text[i] <= '9'; i++ {
			n = int(min(int64(n)*10+int64(text[i]-'0'), math.MaxInt32))
		}
		return n, false
	}
	d.Width, d.WidthArgument = amount()
	if d.Precision = -1; i < len(text) && text[i] == '.' {
		i++
		d.Precision, d.PrecisionArgument = amount()
	}
	for i < len(text) && strings.IndexByte("hjlLtz", text[i]) >= 0 {
		i++
	}
	if i == len(text) {
		return d, i
	}
	d.Verb = text[i]
	return d, i + 1
}

// SetWidth gives a * its value. A negative one pads on the right.
func (d *Directive) SetWidth(n int64) {
	if n = max(min(n, math.MaxInt32), -math.MaxInt32); n < 0 {
		d.Left, n = true, -n
	}
	d.Width = int(n)
}

// SetPrecision gives a .* its value. A negative one is none.
func (d *Directive) SetPrecision(n int64) { d.Precision = int(max(min(n, math.MaxInt32), -1)) }

func repeat(dst []byte, c byte, n int) []byte {
	for range n {
		dst = append(dst, c)
	}
	return dst
}

// AppendString is %s.
func (d *Directive) AppendString(m *budget.Meter, dst []byte, text string) []byte {
	if d.Precision >= 0 && d.Precision < len(text) {
		end := d.Precision
		if d.Characters {
			end = 0
			for range d.Precision {
				_, size := utf8.DecodeRuneInString(text[end:])
				end += size
			}
		}
		text = text[:end]
	}
	padding := d.Width - len(text)
	if d.Characters && d.Width > 0 {
		padding = d.Width - utf8.RuneCountInString(text)
	}
	padding = max(padding, 0)
	m.Scan(len(text) + padding)
	dst = budget.Grow(m, dst, len(text)+padding)
	if d.Left {
		return repeat(append(dst, text...), ' ', padding)
	}
	return append(repeat(dst, ' ', padding), text...)
}

// appendNumber lays out a prefix, zeros and digits within the width.
func (d *Directive) appendNumber(m *budget.Meter, dst []byte, prefix string, zeros int, digits []byte, zeroPads bool) []byte {
	padding := max(d.Width-len(prefix)-zeros-len(digits), 0)
	size := len(prefix) + zeros + len(digits) + padding
	m.Scan(size)
	dst = budget.Grow(m, dst, size)
	switch {
	case d.Left:
		return repeat(append(repeat(append(dst, prefix...), '0', zeros), digits...), ' ', padding)
	case d.Zero && zeroPads:
		zeros, padding = zeros+padding, 0
	}
	return append(repeat(append(repeat(dst, ' ', padding), prefix...), '0', zeros), digits...)
}

func (d *Directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.Plus:
		return "+"
	case d.Space:
		return " "
	}
	return ""
}

// AppendInt is %d and %i, and %u, %o, %x and %X, which take n's bits as unsigned.
func (d *Directive) AppendInt(m *budget.Meter, dst []byte, n int64) []byte {
	var scratch [24]byte
	magnitude, base, prefix := uint64(n), 10, ""
	switch d.Verb {
	case 'o':
		base = 8
	case 'x', 'X':
		if base = 16; d.Alternate && n != 0 {
			prefix = "0" + string(d.Verb)
		}
	case 'u':
	default:
		if prefix = d.sign(n < 0); n < 0 {
			magnitude = -magnitude
		}
	}
	digits := strconv.AppendUint(scratch[:0], magnitude, base)
	if d.Verb == 'X' {
		toUpper(digits)
	}
	if n == 0 && d.Precision == 0 {
		digits = nil
	}
	zeros := max(d.Precision-len(digits), 0)
	if d.Verb == 'o' && d.Alternate && (n != 0 || digits == nil) {
		zeros = max(zeros, 1)
	}
	return d.appendNumber(m, dst, prefix, zeros, digits, d.Precision < 0)
}

func toUpper(text []byte) {
	for i, c := range text {
		if 'a' <= c && c <= 'z' {
			text[i] = c - 'a' + 'A'
		}
	}
}

// number is a double, or a long double if long is set.
type number struct {
	double float64
	long   *big.Float
}

func (n number) append(dst []byte, format byte, precision int) []byte {
	if n.long != nil {
		return n.long.Append(dst, format, precision)
	}
	if format == 'f' && precision > 0 && precision <= 6 {
		// Far from a tie, the rounding of the product cannot change which integer is nearest.
		unit := math.Pow10(precision)
		scaled := n.double * unit
		if nearest := math.RoundToEven(scaled); scaled < 1e12 && math.Abs(scaled-nearest) < 0.499 {
			dst = strconv.AppendUint(dst, uint64(nearest)/uint64(unit), 10)
			point := len(dst)
			dst = strconv.AppendUint(dst, uint64(nearest)%uint64(unit)+uint64(unit), 10)
			dst[point] = '.'
			return dst
		}
	}
	return strconv.AppendFloat(dst, n.double, format, precision, 64)
}

// AppendFloat is %f, %e, %g and %a, and their capitals, for a double.
func (d *Directive) AppendFloat(m *budget.Meter, dst []byte, f float64) []byte {
	return d.appendFloat(m, dst, math.Signbit(f), number{double: math.Abs(f)})
}

// AppendLongDouble is AppendFloat for the 64-bit mantissa in which Bash and coreutils format. See [ParseLongDouble].
func (d *Directive) AppendLongDouble(m *budget.Meter, dst []byte, f *big.Float) []byte {
	if double, accuracy := f.Float64(); accuracy == big.Exact || d.Verb|0x20 == 'a' {
		return d.AppendFloat(m, dst, double)
	}
	m.Step(200 + 20*max(f.MantExp(nil), -f.MantExp(nil)))
	return d.appendFloat(m, dst, f.Signbit(), number{long: new(big.Float).Abs(f)})
}

// ParseLongDouble reads a whole decimal or hexadecimal number as strtold does. It does not read "inf" or "nan".
func ParseLongDouble(text string) (*big.Float, bool) {
	const longest, largestExponent = 5000, 16384
	if i := strings.LastIndexAny(text, "eEpP"); len(text) > longest || strings.ContainsAny(text, "_oOiI") ||
		i >= 0 && len(strings.TrimLeft(text[i+1:], "+-0")) > 4 && !strings.ContainsAny(text, "xX") {
		return nil, false
	}
	base := 10
	if strings.ContainsAny(text, "xX") {
		base = 0
	}
	f, _, err := big.ParseFloat(text, base, 64, big.ToNearestEven)
	if err != nil || max(f.MantExp(nil), -f.MantExp(nil)) > largestExponent {
		return nil, false
	}
	return f, true
}

func (d *Directive) appendFloat(m *budget.Meter, dst []byte, negative bool, n number) []byte {
	var scratch [48]byte
	digits, prefix, finite := scratch[:0], d.sign(negative), false
	precision, verb := d.Precision, d.Verb|0x20
	if precision < 0 && verb != 'a' {
		precision = 6
	}
	if m.Step(20); precision > len(scratch) {
		m.ReserveEach(precision, 3)
		defer m.Release(3 * precision)
		m.Step(precision)
	}
	switch {
	case math.IsNaN(n.double):
		digits = append(digits, "nan"...)
	case math.IsInf(n.double, 0):
		digits = append(digits, "inf"...)
	case verb == 'g':
		digits, finite = d.general(digits, n, max(precision, 1)), true
	case verb == 'a':
		digits, finite = n.append(digits, 'x', precision)[2:], true
		prefix += "0" + string(d.Verb+'x'-'a')
		if last := len(digits) - 2; digits[last] == '0' && digits[last-1] < '0' { // C writes p+1 for Go's p+01
			digits = append(digits[:last], digits[last+1])
		}
	default:
		digits, finite = n.append(digits, verb, precision), true
	}
	if d.Alternate && finite && bytes.IndexByte(digits, '.') < 0 {
		end := len(digits)
		if verb != 'f' && bytes.ContainsAny(digits, "ep") {
			end = bytes.LastIndexAny(digits, "ep")
		}
		digits = append(append(digits[:end:end], '.'), digits[end:]...)
	}
	if d.Verb < 'a' {
		toUpper(digits)
	}
	return d.appendNumber(m, dst, prefix, 0, digits, finite)
}

// general is %g: the shorter of %e and %f, by C's rule.
func (d *Directive) general(dst []byte, n number, precision int) []byte {
	digits := n.append(dst, 'e', precision-1)
	end := bytes.LastIndexByte(digits, 'e')
	if exponent, _ := strconv.Atoi(string(digits[end+1:])); exponent >= -4 && exponent < precision {
		digits = n.append(dst, 'f', precision-1-exponent)
		end = len(digits)
	}
	if d.Alternate || bytes.IndexByte(digits, '.') < 0 {
		return digits
	}
	mantissa := bytes.TrimSuffix(bytes.TrimRight(digits[:end], "0"), []byte("."))
	return append(mantissa, digits[end:]...)
}
