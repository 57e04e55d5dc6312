package bc

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// parseNumber reads a constant in the input base. A digit too large for it counts as the largest, unless alone.
func (m *machine) parseNumber(text string) number {
	if len(text) == 1 {
		return whole(strings.IndexByte(numerals, text[0]))
	} else if text[1] == '.' && text[0] > numerals[m.inputBase-1] {
		return m.calculate('+', m.parseNumber(text[:1]), m.parseNumber("0"+text[1:]))
	}
	m.Step(len(text))
	var digits integer
	_, fraction, _ := strings.Cut(text, ".")
	if len(text)*bits.Len(uint(m.inputBase-1)) <= smallBits {
		for _, c := range []byte(text) {
			if c >= 'A' {
				c -= 'A' - '9' - 1
			}
			if c != '.' {
				digits.small = digits.small*int64(m.inputBase) + int64(min(int(c-'0'), m.inputBase-1))
			}
		}
	} else {
		m.afford(float64(len(text)) * bitsPerDigit * 4) // reading takes quadratic time
		largest := rune(numerals[m.inputBase-1])
		large, _ := new(big.Int).SetString(strings.Map(func(r rune) rune { return min(r, largest) }, strings.Replace(text, ".", "", 1)), m.inputBase)
		digits = fromBig(large)
	}
	if scale := len(fraction); m.inputBase != 10 {
		digits = m.quotient(m.product(digits, m.powerOfTen(scale)), m.power(whole(m.inputBase).digits, scale))
	}
	return number{digits, len(fraction)}
}

// text spells a number without its sign.
func (m *machine) text(n integer, base int) string {
	if n.large == nil {
		return strconv.FormatInt(max(n.small, -n.small), base)
	}
	m.afford(float64(n.bitLen()))
	return strings.TrimPrefix(n.large.Text(base), "-")
}

func (m *machine) writeNumber(n number) {
	switch n.digits.sign() {
	case 0:
		m.write("0")
		return
	case -1:
		m.write("-")
		n.digits = n.digits.negated()
	}
	if m.outputBase != 10 {
		m.write(m.inOtherBase(n))
		return
	}
	digits := m.text(n.digits, 10)
	point := max(len(digits)-n.scale, 0)
	if m.write(digits[:point]); n.scale > 0 {
		m.write(".")
		for range n.scale - len(digits) {
			m.write("0")
		}
		m.write(digits[point:])
	}
}

func (m *machine) inOtherBase(n number) string {
	integral := m.rescale(n, 0)
	text := m.inBase(integral.digits, 0)
	if n.scale == 0 {
		return text
	}
	base, unit := whole(m.outputBase).digits, m.powerOfTen(n.scale)
	places := max(int(float64(n.scale)/math.Log10(float64(m.outputBase)))-1, 0)
	for m.power(base, places).compare(unit) < 0 {
		places++
	}
	fraction := m.quotient(m.product(m.calculate('-', n, integral).digits, m.power(base, places)), unit)
	return text + "." + strings.TrimPrefix(m.inBase(fraction, places), " ")
}

// inBase spells a number in at least so many places of the output base. Above 16, each is a space and a decimal.
func (m *machine) inBase(n integer, places int) string {
	if m.outputBase <= 16 {
		text := strings.ToUpper(strings.TrimLeft(m.text(n, m.outputBase), "0"))
		return strings.Repeat("0", max(places-len(text), 0)) + text
	}
	var groups []string
	rest, base, width := new(big.Int).Set(n.big()), big.NewInt(int64(m.outputBase)), len(strconv.Itoa(m.outputBase-1))
	for digit := new(big.Int); rest.Sign() > 0 || len(groups) < places; {
		m.Step(32 + rest.BitLen()/32)
		rest.QuoRem(rest, base, digit)
		groups = append(groups, fmt.Sprintf(" %0*d", width, digit))
	}
	slices.Reverse(groups)
	return strings.Join(groups, "")
}
