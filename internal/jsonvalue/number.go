package jsonvalue

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// A number is kept as a float if that prints as its literal would. Otherwise it is kept as the literal's canonical text.

func literal(text string) Value {
	return pack(Number, unsafe.Pointer(unsafe.StringData(text)), len(text))
}

// Literal returns the text of a number that a float cannot reproduce, such as 1.0 or a 64-bit id.
func (v Value) Literal() (string, bool) {
	if v.isFloat() || v.Kind() != Number {
		return "", false
	}
	return v.bytes(), true
}

func (v Value) literalFloat() float64 {
	text, ok := v.Literal()
	if !ok {
		return 0
	}
	if len(text) > 64 { // so that no use of a number takes long
		sign, head, tail := "", text[:48], text[max(48, len(text)-16):]
		if head[0] == '-' {
			sign, head = "-", head[1:]
		}
		if e := strings.IndexByte(tail, 'E'); e >= 0 {
			text = sign + head + tail[e:]
		} else if point := strings.IndexByte(text[:min(len(text), 400)], '.'); point < 0 {
			text = sign + head + "E" + strconv.Itoa(len(text)-48)
		} else {
			text = text[:min(len(text), 400)]
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity, as it should
	return f
}

// Negate returns a number with the other sign, and with its literal.
func (h *Heap) Negate(v Value) Value {
	text, ok := v.Literal()
	switch {
	case !ok:
		return Float(0 - v.Float())
	case text[0] == '-':
		return literal(text[1:])
	case strings.HasPrefix(strings.TrimLeft(text, "0.")+"E", "E"): // zero
		return v
	}
	return literal(h.Concat("-", text).bytes())
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// plainNumber reads the numbers that a float reproduces, if they are written in the usual way.
func plainNumber(text string) (float64, bool) {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || len(digits) > 15 {
		return 0, false
	}
	var n int64
	point := -1
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.' && point < 0:
			point = i
		default:
			return 0, false
		}
	}
	f := float64(n)
	if point >= 0 {
		if f /= powersOfTen[len(digits)-point-1]; digits[len(digits)-1] <= '0' || f < 0.0001 {
			return 0, false
		}
	}
	if len(digits) < len(text) {
		f = -f
	}
	return f, true
}

// ParseNumber reads a number as jq does, which also takes +1, 01, .5, nan and infinity.
func (h *Heap) ParseNumber(text string) (Value, bool) {
	if f, ok := plainNumber(text); ok {
		return Float(f), true
	}
	h.Meter.Step(16 + len(text))
	d, ok := parseDecimal(text)
	if !ok {
		return namedNumber(text)
	}
	if d.adjusted() > maxExponent {
		return Float(math.Inf(d.sign())), true
	}
	return literal(h.Finish(d.append(h.Grow(nil, len(text)+6))).bytes()), true
}

func namedNumber(text string) (Value, bool) {
	negative, name := cutSign(text)
	switch {
	case strings.EqualFold(name, "nan"):
		return Float(math.NaN()), true
	case strings.EqualFold(name, "inf"), strings.EqualFold(name, "infinity"):
		return Float(math.Inf(decimal{negative: negative}.sign())), true
	}
	return Value{}, false
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

const maxExponent = 999999999

// decimal is digits × 10^exponent. The digits have no leading zero unless they are "0".
type decimal struct {
	negative bool
	digits   string
	exponent int64
}

func (d decimal) adjusted() int64 { return d.exponent + int64(len(d.digits)) - 1 }

func (d decimal) sign() int {
	if d.negative {
		return -1
	}
	return 1
}

func allDigits(s string) bool { return strings.Trim(s, "0123456789") == "" }

func parseDecimal(text string) (d decimal, ok bool) {
	d.negative, text = cutSign(text)
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		if _, digits := cutSign(text[e+1:]); digits == "" || !allDigits(digits) {
			return d, false
		}
		d.exponent, _ = strconv.ParseInt(text[e+1:], 10, 40) // out of range gives the nearest
		text = text[:e]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if d.digits = whole + fraction; d.digits == "" || !allDigits(d.digits) {
		return d, false
	}
	d.exponent -= int64(len(fraction))
	d.digits = cmp.Or(strings.TrimLeft(d.digits, "0"), "0")
	return d, true
}

// append writes the scientific string of the General Decimal Arithmetic specification, as jq does.
func (d decimal) append(dst []byte) []byte {
	if d.negative {
		dst = append(dst, '-')
	}
	switch point := d.adjusted() + 1; {
	case d.exponent == 0:
		return append(dst, d.digits...)
	case d.exponent < 0 && point > 0:
		return append(append(append(dst, d.digits[:point]...), '.'), d.digits[point:]...)
	case d.exponent < 0 && point > -6:
		return append(append(dst, "0.00000"[:2-point]...), d.digits...)
	}
	dst = append(dst, d.digits[0])
	if len(d.digits) > 1 {
		dst = append(append(dst, '.'), d.digits[1:]...)
	}
	if dst = append(dst, 'E'); d.adjusted() >= 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, d.adjusted(), 10)
}

func (d decimal) compare(e decimal) int {
	switch {
	case d.digits == "0" && e.digits == "0":
		return 0
	case d.digits == "0":
		return -e.sign()
	case e.digits == "0", d.negative != e.negative:
		return d.sign()
	}
	return d.sign() * cmp.Or(cmp.Compare(d.adjusted(), e.adjusted()),
		strings.Compare(strings.TrimRight(d.digits, "0"), strings.TrimRight(e.digits, "0")))
}

// appendFloat writes the shortest digits that give f back, in jq's choice of notation.
func appendFloat(dst []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case f == 0 && math.Signbit(f):
		return append(dst, "-0"...)
	case size < 1e15 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case size >= 0.0001 && size < 1e15:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	case math.IsNaN(f):
		return append(dst, "null"...)
	}
	f = math.Copysign(min(size, math.MaxFloat64), f)
	scientific := strconv.FormatFloat(f, 'e', -1, 64)
	if d, _ := parseDecimal(scientific); size < 1 || d.exponent > 15 {
		return append(dst, scientific...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}
