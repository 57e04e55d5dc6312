package bc

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// integer is small unless it has more than smallBits, as few numbers do. It never changes.
type integer struct {
	small int64
	large *big.Int
}

// smallBits leaves room for a sum.
const smallBits = 62

func fromBig(n *big.Int) integer {
	if n.BitLen() <= smallBits {
		return integer{small: n.Int64()}
	}
	return integer{large: n}
}

func (n integer) big() *big.Int {
	if n.large == nil {
		return big.NewInt(n.small)
	}
	return n.large
}

func (n integer) bitLen() int {
	if n.large == nil {
		return bits.Len64(uint64(max(n.small, -n.small)))
	}
	return n.large.BitLen()
}

func (n integer) sign() int {
	if n.large == nil {
		return cmp.Compare(n.small, 0)
	}
	return n.large.Sign()
}

func (n integer) compare(other integer) int {
	if n.large == nil && other.large == nil {
		return cmp.Compare(n.small, other.small)
	}
	return n.big().Cmp(other.big())
}

func (n integer) negated() integer {
	if n.large == nil {
		return integer{small: -n.small}
	}
	return integer{large: new(big.Int).Neg(n.large)}
}

func (n integer) plus(other integer) integer {
	if sum := (integer{small: n.small + other.small}); n.large == nil && other.large == nil && sum.bitLen() <= smallBits {
		return sum
	}
	return fromBig(new(big.Int).Add(n.big(), other.big()))
}

func (m *machine) product(a, b integer) integer {
	size := a.bitLen() + b.bitLen()
	if size <= smallBits {
		return integer{small: a.small * b.small}
	}
	m.afford(float64(size))
	return fromBig(new(big.Int).Mul(a.big(), b.big()))
}

func (m *machine) quotient(a, b integer) integer {
	if a.large == nil && b.large == nil {
		return integer{small: a.small / b.small}
	}
	m.afford(float64(a.bitLen()))
	return fromBig(new(big.Int).Quo(a.big(), b.big()))
}

func (m *machine) power(base integer, exponent int) integer {
	if base.bitLen() > 1 && exponent > 0 {
		mantissa := new(big.Float)
		twos := new(big.Float).SetInt(base.big()).MantExp(mantissa)
		fraction, _ := mantissa.Float64()
		m.afford((float64(twos) + math.Log2(math.Abs(fraction))) * float64(exponent))
	}
	return fromBig(new(big.Int).Exp(base.big(), big.NewInt(int64(exponent)), nil))
}

// powerOfTen keeps the powers of the usual scales, one of which every product and quotient needs.
func (m *machine) powerOfTen(n int) integer {
	const usual = 128
	switch ten := (integer{small: 10}); {
	case n <= 18:
		return integer{small: int64(math.Pow10(n))}
	case n >= usual:
		return m.power(ten, n)
	case m.tens == nil:
		m.Reserve(usual * 128)
		m.tens = make([]integer, usual)
		fallthrough
	case m.tens[n].large == nil:
		m.tens[n] = m.power(ten, n)
	}
	return m.tens[n]
}
