package jq

import (
	"math"

	"github.com/whelk-sh/whelk/internal/cmath"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

const notNumber = "number required"

// numeric adds a function of a number.
func (t table) numeric(name string, function func(m *machine, x float64) value) {
	t.plain(name, func(m *machine, in value) (value, error) {
		if in.Kind() != jsonvalue.Number {
			return m.wrong(in, notNumber)
		}
		m.Step(4)
		return function(m, in.Float()), nil
	})
}

// formula adds a function of its numeric arguments, which it gets last first.
func (t table) formula(name string, arity int, function func(m *machine, args []value) float64) {
	t.variadic(name, arity, func(m *machine, _ value, args []value) (value, error) {
		for i := arity - 1; i >= 0; i-- {
			if args[i].Kind() != jsonvalue.Number {
				return m.wrong(args[i], notNumber)
			}
		}
		m.Step(16)
		return jsonvalue.Float(function(m, args)), nil
	})
}

func (t table) addMath() {
	t.constant("infinite", jsonvalue.Float(math.Inf(1)))
	t.constant("nan", jsonvalue.Float(math.NaN()))
	t.constant("have_decnum", jsonvalue.Bool(true))
	t.constant("have_literal_numbers", jsonvalue.Bool(true))
	for name, test := range map[string]func(float64) bool{
		"isnan":      math.IsNaN,
		"isinfinite": func(x float64) bool { return math.IsInf(x, 0) },
		"isnormal":   func(x float64) bool { return math.Abs(x) >= 0x1p-1022 && !math.IsInf(x, 0) },
	} {
		t.plain(name, func(_ *machine, in value) (value, error) { return jsonvalue.Bool(test(in.Float())), nil })
	}
	logGamma := func(x float64) float64 { y, _ := math.Lgamma(x); return y }
	for name, function := range map[string]func(float64) float64{
		"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc, "fabs": math.Abs,
		"rint": math.RoundToEven, "nearbyint": math.RoundToEven, "sqrt": math.Sqrt, "cbrt": math.Cbrt,
		"exp": cmath.Exp, "exp2": func(x float64) float64 { return cmath.Pow(2, x) }, "exp10": func(x float64) float64 { return cmath.Pow(10, x) }, "expm1": math.Expm1,
		"log": cmath.Log, "log2": cmath.Log2, "log10": cmath.Log10, "log1p": math.Log1p, "logb": math.Logb,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
		"erf": math.Erf, "erfc": math.Erfc, "j0": math.J0, "j1": math.J1, "y0": math.Y0, "y1": math.Y1,
		"gamma": logGamma, "lgamma": logGamma, "tgamma": math.Gamma,
		"significand": func(x float64) float64 { fraction, _ := math.Frexp(x); return 2 * fraction },
	} {
		t.numeric(name, func(_ *machine, x float64) value { return jsonvalue.Float(function(x)) })
	}
	for name, function := range map[string]func(float64) (float64, float64){
		"frexp":    func(x float64) (float64, float64) { f, e := math.Frexp(x); return f, float64(e) },
		"modf":     func(x float64) (float64, float64) { whole, f := math.Modf(x); return f, whole },
		"lgamma_r": func(x float64) (float64, float64) { y, sign := math.Lgamma(x); return y, float64(sign) },
	} {
		t.numeric(name, func(m *machine, x float64) value {
			a, b := function(x)
			return m.Heap.Array(jsonvalue.Float(a), jsonvalue.Float(b))
		})
	}
	t.addFormulas()
}

func (t table) addFormulas() {
	scale := func(x, e float64) float64 { return math.Ldexp(x, position(e)) }
	for name, function := range map[string]func(x, y float64) float64{
		"pow": cmath.Pow, "atan2": math.Atan2, "hypot": math.Hypot, "copysign": math.Copysign, "fdim": math.Dim,
		"fmod": math.Mod, "drem": math.Remainder, "remainder": math.Remainder,
		"nextafter": math.Nextafter, "nexttoward": math.Nextafter, "ldexp": scale, "scalb": scale, "scalbln": scale,
		"fmin": ignoringNaN(math.Min), "fmax": ignoringNaN(math.Max),
	} {
		t.formula(name, 2, func(_ *machine, args []value) float64 { return function(args[1].Float(), args[0].Float()) })
	}
	for name, bessel := range map[string]func(int, float64) float64{"jn": math.Jn, "yn": math.Yn} {
		t.formula(name, 2, func(m *machine, args []value) float64 {
			order := position(args[1].Float())
			m.Step(int(min(math.Abs(float64(order))*64, math.MaxInt32)))
			return bessel(order, args[0].Float())
		})
	}
	t.formula("fma", 3, func(_ *machine, args []value) float64 {
		return math.FMA(args[2].Float(), args[1].Float(), args[0].Float())
	})
}

func ignoringNaN(choose func(x, y float64) float64) func(x, y float64) float64 {
	return func(x, y float64) float64 {
		switch {
		case math.IsNaN(x):
			return y
		case math.IsNaN(y):
			return x
		}
		return choose(x, y)
	}
}
