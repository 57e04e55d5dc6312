package languages_test

import (
	"strings"
	"testing"

	"github.com/whelk-sh/whelk"
)

// fuzz runs a script on programs in $1. Run returns an error if a command panics.
func fuzz(f *testing.F, script string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, program string) {
		program = strings.ReplaceAll(program, "\x00", "") // no argument can hold one
		shell, err := whelk.New(whelk.Config{Limits: whelk.Limits{Steps: 200_000, Memory: 4 << 20}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := shell.Run(t.Context(), script, whelk.WithArgs(program)); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzJQ(f *testing.F) {
	fuzz(f, `echo '{"a":[1,"é",{"b":null}],"c":1.50}' | jq -- "$1"`,
		`def f($x; g): reduce .a[] as {b: [$y]} ?// $y ({}; .[$y | tostring] += [g, $x]); f(1; .c)`,
		`label $l | (.. |= if type == "string" then gsub("(?<x>.)"; "\(.x)") else . end), del(.a[1:]), break $l`,
		`[paths] | sort_by(length) | @csv "\(.[0])", (try implode catch strptime("%Y")), tojson[2:-1]`)
}

func FuzzAwk(f *testing.F) {
	fuzz(f, `printf 'a é 3\n\n"x,y",2\n' | awk -- "$1"`,
		`function f(a, n) { a[n][1] = $n; return n ? f(a, n - 1) : length(a) } /a/, NR == 2 { print f(x, NF) > "f"; $5 = 1; NF-- }`,
		`BEGIN { FS = ","; RS = "" } { gsub(/[a-z]+/, "&&", $1); split($0, p, //); for (k in p) delete p[k]; printf "%5.2s %c\n", $1, 65 }`,
		`{ switch ($1) { case /x/: getline y; default: s = s substr($0, 2, 3) } asort(p); match(s, /(a)|b/, p); do i++; while (i < 3) }`)
}

func FuzzBC(f *testing.F) {
	fuzz(f, `printf '%s\n' "$1" | bc -l`,
		"define f(x, *a[]) { auto i; for (i = 0; i < x; i++) a[i] = sqrt(i) ^ 2; return l(x) }\nf(3, b[])",
		`obase = 20; ibase = 16; print -F.8 % .3, "\n"; if (!x || 1 <= 2) scale(.) else /* c */ x++`)
}

func FuzzExpr(f *testing.F) {
	fuzz(f, `set -f; expr $1`, `( 1 + 2 ) * length abc | substr héllo 2 3 : \(.\)`)
}

// BenchmarkStart is the cost of a short run. The first is the shell's share of the others.
func BenchmarkStart(b *testing.B) {
	for _, c := range []struct{ name, script string }{
		{"cat", `echo '{"n":1}' | cat`},
		{"jq", `echo '{"n":1}' | jq '.n * 2'`},
		{"jq-select", `echo '{"items":[{"id":1,"ok":true},{"id":2,"ok":false}]}' | jq -r '.items[] | select(.ok) | .id'`},
		{"awk", `printf '1 2\n3 4\n' | awk '{s += $1 * $2} END {print s}'`},
		{"bc", `echo 'scale=2; 10/3' | bc`},
	} {
		b.Run(c.name, func(b *testing.B) {
			shell, err := whelk.New(whelk.Config{})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				if result, err := shell.Run(b.Context(), c.script); err != nil || result.ExitCode != 0 {
					b.Fatal(result, err)
				}
			}
		})
	}
}
