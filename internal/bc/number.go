package bc

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

// number is digits × 10^-scale. Its digits never change.
type number struct {
	digits *big.Int
	scale  int
}

var zero, one = whole(0), whole(1)

func whole(n int) number { return number{digits: big.NewInt(int64(n))} }

func truth(b bool) number {
	if b {
		return one
	}
	return zero
}

func (n number) size() int { return 48 + n.digits.BitLen()/8 }

// maxDigits keeps any one operation, which cannot be interrupted, to about a tenth of a second.
const maxDigits = 500_000

const bitsPerDigit = math.Ln10 / math.Ln2

// afford charges multiplying, dividing or converting numbers of a size.
func (m *machine) afford(bitCount float64) {
	size := int(min(bitCount/2, math.MaxInt32))
	m.Reserve(size)
	if m.Release(size); bitCount > maxDigits*bitsPerDigit {
		panic(fatal{command.Unsupported(fmt.Sprintf("a number of more than %d digits", maxDigits), "")})
	}
	words := int(bitCount) / 64
	m.largest = max(m.largest, size/4)
	m.Step(16 + words<<(bits.Len(uint(words))/2))
}

func (m *machine) power(base *big.Int, exponent int) *big.Int {
	if base.BitLen() > 1 {
		mantissa := new(big.Float)
		twos := new(big.Float).SetInt(base).MantExp(mantissa)
		fraction, _ := mantissa.Float64()
		m.afford((float64(twos) + math.Log2(math.Abs(fraction))) * float64(exponent))
	}
	return new(big.Int).Exp(base, big.NewInt(int64(exponent)), nil)
}

func (m *machine) powerOfTen(n int) *big.Int {
	if n <= 18 {
		return big.NewInt(int64(math.Pow10(n)))
	}
	return m.power(big.NewInt(10), n)
}

func (m *machine) product(a, b *big.Int) *big.Int {
	m.afford(float64(a.BitLen() + b.BitLen()))
	return new(big.Int).Mul(a, b)
}

func (m *machine) quotient(a, b *big.Int) *big.Int {
	m.afford(float64(a.BitLen()))
	return new(big.Int).Quo(a, b)
}

// rescale pads or truncates.
func (m *machine) rescale(n number, scale int) number {
	switch {
	case scale > n.scale:
		return number{m.product(n.digits, m.powerOfTen(scale-n.scale)), scale}
	case scale < n.scale:
		return number{m.quotient(n.digits, m.powerOfTen(n.scale-scale)), scale}
	}
	m.Scan(n.size())
	m.largest = max(m.largest, n.size())
	return n
}

func (m *machine) toInt(n number) (int, bool) {
	digits := m.rescale(n, 0).digits
	if digits.BitLen() > 31 {
		return math.MaxInt32 * digits.Sign(), false
	}
	return int(digits.Int64()), true
}

func (m *machine) compare(a, b number) int {
	scale := max(a.scale, b.scale)
	return m.rescale(a, scale).digits.Cmp(m.rescale(b, scale).digits)
}

func (m *machine) calculate(operator byte, a, b number) number {
	m.Step(16)
	switch scale := max(a.scale, b.scale); operator {
	case '+':
		return number{new(big.Int).Add(m.rescale(a, scale).digits, m.rescale(b, scale).digits), scale}
	case '-':
		return number{new(big.Int).Sub(m.rescale(a, scale).digits, m.rescale(b, scale).digits), scale}
	case '*':
		return m.rescale(number{m.product(a.digits, b.digits), a.scale + b.scale}, min(a.scale+b.scale, max(scale, m.scale)))
	case '/':
		return m.divide(a, b, "Divide by zero")
	case '%':
		q := m.divide(a, b, "Modulo by zero")
		return m.calculate('-', a, number{m.product(q.digits, b.digits), q.scale + b.scale})
	}
	return m.raise(a, b)
}

func (m *machine) divide(a, b number, complaint string) number {
	if b.digits.Sign() == 0 {
		m.failf("%s", complaint)
	}
	return number{m.quotient(m.rescale(a, min(m.scale, 2*maxDigits)+b.scale).digits, b.digits), m.scale}
}

func (m *machine) raise(a, b number) number {
	if b.scale != 0 {
		m.warnf("non-zero scale in exponent")
	}
	exponent, ok := m.toInt(b)
	if !ok {
		m.failf("exponent too large in raise")
	}
	count := max(exponent, -exponent)
	m.afford(float64(a.scale) * float64(count) * bitsPerDigit)
	exact := number{m.power(a.digits, count), a.scale * count}
	if exponent < 0 {
		return m.divide(one, exact, "divide by zero")
	}
	return m.rescale(exact, min(exact.scale, max(m.scale, a.scale)))
}

func (m *machine) squareRoot(n number) number {
	switch {
	case n.digits.Sign() < 0:
		m.failf("Square root of a negative number")
	case n.digits.Sign() == 0:
		return zero
	case m.compare(n, one) == 0:
		return one
	}
	scale := max(min(m.scale, maxDigits), n.scale)
	square := m.rescale(n, 2*scale).digits
	m.afford(4 * float64(square.BitLen())) // it takes many divisions
	return number{new(big.Int).Sqrt(square), scale}
}

func (m *machine) text(digits *big.Int, base int) string {
	m.afford(float64(digits.BitLen()))
	return strings.ToUpper(strings.TrimPrefix(digits.Text(base), "-"))
}

func (m *machine) length(n number) number { return whole(max(len(m.text(n.digits, 10)), n.scale)) }

// parseNumber reads a constant in the input base. A digit too large for it counts as the largest, unless alone.
func (m *machine) parseNumber(text string) number {
	m.afford(float64(len(text)) * bitsPerDigit * 4) // reading takes quadratic time
	if len(text) == 1 {
		n, _ := strconv.ParseInt(text, 36, 0)
		return whole(int(n))
	}
	integer, fraction, _ := strings.Cut(text, ".")
	largest := rune("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[m.inputBase-1])
	digits, _ := new(big.Int).SetString(strings.Map(func(r rune) rune { return min(r, largest) }, "0"+integer+fraction), m.inputBase)
	if scale := len(fraction); m.inputBase != 10 {
		digits = m.quotient(m.product(digits, m.powerOfTen(scale)), m.power(big.NewInt(int64(m.inputBase)), scale))
	}
	return number{digits, len(fraction)}
}

func (m *machine) format(n number) string {
	if n.digits.Sign() == 0 {
		return "0"
	}
	m.afford(float64(n.digits.BitLen()))
	unit := m.powerOfTen(n.scale)
	integer, fraction := new(big.Int).QuoRem(n.digits, unit, new(big.Int))
	text := m.inBase(integer.Abs(integer), 0)
	if n.digits.Sign() < 0 {
		text = "-" + text
	}
	if n.scale == 0 {
		return text
	}
	base := big.NewInt(int64(m.outputBase))
	places := max(int(float64(n.scale)/math.Log10(float64(m.outputBase)))-1, 0)
	for m.power(base, places).Cmp(unit) < 0 {
		places++
	}
	fraction = m.quotient(m.product(fraction.Abs(fraction), m.power(base, places)), unit)
	return text + "." + strings.TrimPrefix(m.inBase(fraction, places), " ")
}

// inBase spells a number in at least so many places of the output base. Above 16, each is a space and a decimal.
func (m *machine) inBase(n *big.Int, places int) string {
	if m.outputBase <= 16 {
		text := strings.TrimLeft(m.text(n, m.outputBase), "0")
		return strings.Repeat("0", max(places-len(text), 0)) + text
	}
	var groups []string
	base, width := big.NewInt(int64(m.outputBase)), len(strconv.Itoa(m.outputBase-1))
	for digit := new(big.Int); n.Sign() > 0 || len(groups) < places; {
		m.Step(32 + n.BitLen()/32)
		n.QuoRem(n, base, digit)
		groups = append(groups, fmt.Sprintf(" %0*d", width, digit))
	}
	slices.Reverse(groups)
	return strings.Join(groups, "")
}
