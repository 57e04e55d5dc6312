package cmath

import "testing"

func TestAgreesWithTheCLibrary(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"log10(1000)":  {Log10(1000), 3},
		"log2(8)":      {Log2(8), 3},
		"log(10)":      {Log(10), 2.302585092994046},
		"exp(1)":       {Exp(1), 2.718281828459045},
		"pow(1.1,10)":  {Pow(1.1, 10), 2.5937424601000023},
		"pow(10,-5)":   {Pow(10, -5), 1e-5},
		"pow(10,100)":  {Pow(10, 100), 1e100},
		"pow(-2,65)":   {Pow(-2, 65), -36893488147419103232},
		"pow(8,1/3.0)": {Pow(8, 1/3.0), 2},
	} {
		if c.got != c.want {
			t.Errorf("%s = %v, want %v", name, c.got, c.want)
		}
	}
}
