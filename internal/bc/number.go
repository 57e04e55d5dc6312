package bc

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/whelk-sh/whelk/command"
)

// number is digits × 10^-scale. Its digits never change.
type number struct {
	digits integer
	scale  int
}

var zero, one = whole(0), whole(1)

func whole(n int) number { return number{digits: integer{small: int64(n)}} }

func truth(b bool) number {
	if b {
		return one
	}
	return zero
}

func (n number) size() int {
	if n.digits.large == nil {
		return 48
	}
	return 96 + n.digits.bitLen()/8
}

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

// rescale pads or truncates.
func (m *machine) rescale(n number, scale int) number {
	switch {
	case scale > n.scale:
		return number{m.product(n.digits, m.powerOfTen(scale-n.scale)), scale}
	case scale < n.scale:
		return number{m.quotient(n.digits, m.powerOfTen(n.scale-scale)), scale}
	}
	if n.digits.large != nil {
		m.Scan(n.size())
		m.largest = max(m.largest, n.size())
	}
	return n
}

func (m *machine) toInt(n number) (int, bool) {
	digits := m.rescale(n, 0).digits
	if digits.bitLen() > 31 {
		return math.MaxInt32 * digits.sign(), false
	}
	return int(digits.small), true
}

func (m *machine) compare(a, b number) int {
	scale := max(a.scale, b.scale)
	return m.rescale(a, scale).digits.compare(m.rescale(b, scale).digits)
}

func (m *machine) calculate(operator byte, a, b number) number {
	m.Step(16)
	switch scale := max(a.scale, b.scale); operator {
	case '+':
		return number{m.rescale(a, scale).digits.plus(m.rescale(b, scale).digits), scale}
	case '-':
		return number{m.rescale(a, scale).digits.plus(m.rescale(b, scale).digits.negated()), scale}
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
	if b.digits.sign() == 0 {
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
	case n.digits.sign() < 0:
		m.failf("Square root of a negative number")
	case n.digits.sign() == 0:
		return zero
	case m.compare(n, one) == 0:
		return one
	}
	scale := max(min(m.scale, maxDigits), n.scale)
	square := m.rescale(n, 2*scale).digits
	m.afford(4 * float64(square.bitLen())) // it takes many divisions
	return number{fromBig(new(big.Int).Sqrt(square.big())), scale}
}

func (m *machine) length(n number) number { return whole(max(len(m.text(n.digits, 10)), n.scale)) }
