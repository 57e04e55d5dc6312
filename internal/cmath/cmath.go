// Package cmath computes powers and logarithms to the last bit, as the C library nearly always does. Package math is
// often one bit off, which shows: its Log10(1000) is 2.9999999999999996.
package cmath

import "math"

// wide is a number of about 106 bits, as the sum of two floats.
type wide struct{ high, low float64 }

var (
	ln2  = wide{0.6931471805599453, 2.3190468138462996e-17}
	ln10 = wide{2.302585092994046, -2.1707562233822494e-16}
)

func normal(high, low float64) wide {
	sum := high + low
	return wide{sum, low - (sum - high)}
}

func (a wide) plus(b wide) wide {
	sum := a.high + b.high
	part := sum - a.high
	return normal(sum, (a.high-(sum-part))+(b.high-part)+a.low+b.low)
}

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high)
	return normal(product, math.FMA(a.high, b.high, -product)+a.high*b.low+a.low*b.high)
}

func (a wide) over(b wide) float64 {
	quotient := a.high / b.high
	return quotient + a.plus(b.times(wide{high: -quotient})).high/b.high
}

// exp returns e to the power of x, as a fraction and a power of two.
func exp(x wide) (wide, int) {
	const halvings = 6
	twos := math.Round(x.high / ln2.high)
	r := x.plus(ln2.times(wide{high: -twos}))
	r = wide{r.high / (1 << halvings), r.low / (1 << halvings)}
	t := r.high
	square := r.times(r)
	rest := t * t * t * (1.0/6 + t*(1.0/24+t*(1.0/120+t*(1.0/720+t*(1.0/5040+t/40320)))))
	lessOne := r.plus(wide{square.high / 2, square.low / 2}).plus(wide{high: rest})
	for range halvings {
		lessOne = lessOne.times(lessOne.plus(wide{high: 2}))
	}
	return lessOne.plus(wide{high: 1}), int(twos)
}

// log improves the estimate of package math by a step of Newton's method.
func log(x float64) wide {
	estimate := math.Log(x)
	inverse, twos := exp(wide{high: -estimate})
	return wide{high: estimate}.plus(inverse.times(wide{high: math.Ldexp(x, twos)}).plus(wide{high: -1}))
}

// ordinary reports whether x is positive, and far from both ends of the range.
func ordinary(x float64) bool { return x > 1e-305 && x < math.MaxFloat64 }

// Exp returns e to the power of x.
func Exp(x float64) float64 {
	if !(math.Abs(x) < 700) {
		return math.Exp(x)
	}
	fraction, twos := exp(wide{high: x})
	return math.Ldexp(fraction.high, twos)
}

// Log returns the natural logarithm.
func Log(x float64) float64 {
	if !ordinary(x) {
		return math.Log(x)
	}
	return log(x).high
}

// Log2 returns the binary logarithm.
func Log2(x float64) float64 {
	if !ordinary(x) {
		return math.Log2(x)
	}
	return log(x).over(ln2)
}

// Log10 returns the decimal logarithm.
func Log10(x float64) float64 {
	if !ordinary(x) {
		return math.Log10(x)
	}
	return log(x).over(ln10)
}

// Pow returns x to the power of y.
func Pow(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	estimate := math.Pow(x, y)
	exact := x == math.Trunc(x) && y == math.Trunc(y) && y >= 0 && math.Abs(estimate) < 1<<53
	if exact || y == 0.5 || !ordinary(math.Abs(x)) || !ordinary(math.Abs(estimate)) || math.IsInf(y, 0) {
		return estimate
	}
	fraction, twos := exp(log(math.Abs(x)).times(wide{high: y}))
	return math.Copysign(math.Ldexp(fraction.high, twos), estimate)
}
