package regex

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk/internal/budget"
)

func newMeter() *budget.Meter { return budget.NewMeter(context.Background(), budget.Limits{}) }

func randomPattern(r *rand.Rand, depth int, perl bool) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var pattern strings.Builder
	for range 1 + r.IntN(4) {
		switch n := r.IntN(12); {
		case n == 0:
			pattern.WriteString(pick("^", "$"))
			continue
		case n < 3 && depth > 0:
			pattern.WriteString("(" + randomPattern(r, depth-1, perl) + ")")
		case n == 3 && depth > 0:
			pattern.WriteString("(" + randomPattern(r, depth-1, perl) + "|" + randomPattern(r, depth-1, perl) + ")")
		default:
			pattern.WriteString(pick("a", "b", "c", "ab", "abc", "B", " ", "é", ".", "[ab]", "[^a]", "[a-cé]",
				"(a|ab|b|ba|abc|c|cc|é|bab)", "(ab|a.|ab*c|éa|è|aa|b(c)|ac|abb|abc|aba|a|[bc]a|c)"))
		}
		if repeat := pick("", "", "", "", "*", "+", "?", "{2}", "{1,3}", "{3,}"); repeat != "" {
			if pattern.WriteString(repeat); perl && r.IntN(3) == 0 {
				pattern.WriteByte('?')
			}
		}
	}
	return pattern.String()
}

func randomText(r *rand.Rand, size int) []byte {
	var text []byte
	for range r.IntN(size) {
		text = append(text, []string{"a", "a", "b", "b", "c", "A", "B", " ", "é", "É", "\n"}[r.IntN(11)]...)
	}
	return text
}

// loopsOverNothing reports a loop whose body may be empty, where Go's choice of match differs from Perl's.
func loopsOverNothing(n *node) bool {
	return n.kind == repeatNode && n.max != 1 && n.parts[0].addLeads(new(byteSet)) || slices.ContainsFunc(n.parts, loopsOverNothing)
}

func TestAgreesWithGo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 6000 {
		m := newMeter()
		o := Options{Dialect: []Dialect{Extended, Rust}[i%2], IgnoreCase: i%3 == 0, DotAll: true}
		pattern := randomPattern(r, 2, o.Dialect == Rust)
		want := regexp.MustCompile(map[bool]string{false: "(?s)", true: "(?si)"}[o.IgnoreCase] + pattern)
		if o.Dialect == Extended {
			want.Longest()
		}
		re, err := Compile(m, pattern, o)
		if err != nil {
			t.Fatalf("%q: %v", pattern, err)
		}
		for round := range 12 {
			if round == 4 {
				re.effort = warmUp
			}
			compareOn(t, m, re, want, randomText(r, 8+round*round))
		}
		if re.Free(m); m.Held() != 0 {
			t.Fatalf("%q: %d bytes held after Free", pattern, m.Held())
		}
	}
}

func compareOn(t *testing.T, m *budget.Meter, re *Regexp, want *regexp.Regexp, text []byte) {
	t.Helper()
	spans, wantSpans := make([]int, 2*re.Groups()+2), want.FindSubmatchIndex(text)
	found := re.Submatch(m, text, 0, spans)
	if found != (wantSpans != nil) || re.Match(m, text) != found {
		t.Fatalf("%q on %q: found %v, want %v", want, text, found, wantSpans)
	}
	compared := len(wantSpans)
	if loopsOverNothing(re.root) {
		if compared = min(compared, 2); !re.longest {
			compared /= 2
		}
	}
	if !slices.Equal(spans[:compared], wantSpans[:compared]) {
		t.Fatalf("%q on %q: %v, want %v", want, text, spans, wantSpans)
	}
	from, offset := 0, 0
	for line := range bytes.Lines(text) {
		if content := bytes.TrimSuffix(line, []byte("\n")); want.Match(content) {
			start, end := re.FindLine(m, text, from, '\n')
			if start != offset || end != offset+len(content) {
				t.Fatalf("%q on %q: line %d-%d, want that at %d", want, text, start, end, offset)
			}
			from = end + 1
		}
		offset += len(line)
	}
	if start, _ := re.FindLine(m, text, from, '\n'); start >= 0 {
		t.Fatalf("%q on %q: a line too many at %d", want, text, start)
	}
}

func TestDictionaryAgreesWithGo(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 72 {
		m, o := newMeter(), Options{Dialect: []Dialect{Extended, Rust}[i%2], IgnoreCase: i%3 == 0, Whole: i%5 == 0}
		words := make([]string, manyWords)
		for w := range words {
			for len(words[w]) < 1+i%9+r.IntN(4) {
				words[w] += string("abcAB "[r.IntN(6)])
			}
		}
		pattern := "(?:" + strings.Join(words, "|") + ")"
		if o.Whole {
			pattern = "^" + pattern + "$"
		}
		want := regexp.MustCompile(map[bool]string{true: "(?i)"}[o.IgnoreCase] + pattern)
		if o.Dialect == Extended {
			want.Longest()
		}
		re, err := CompileAny(m, words, o)
		if err != nil || re.words == nil {
			t.Fatalf("no dictionary: %v", err)
		}
		for round := range 40 {
			compareOn(t, m, re, want, append(randomText(r, 1+4*round), words[round]...)[round%2:])
		}
	}
}

func TestDialects(t *testing.T) {
	for _, c := range []struct {
		Options
		pattern, text, want string
	}{
		{Options{}, `\(a*\)b\1`, "aabaaa", "aabaa"},
		{Options{}, `*a+{1}^$b`, "*a+{1}^$b", "*a+{1}^$b"},
		{Options{}, `\<b\w\{1,2\}\>`, "abc béé", "béé"},
		{Options{}, `[]\a-c]*`, `]\b-`, `]\b`},
		{Options{Bytes: true}, `.`, "é", "\xc3"},
		{Options{}, `a.*`, "ab\xffc", "ab"},
		{Options{Word: true}, `a-*`, "ba a--b", "a-"},
		{Options{Sed: true}, `[\n\t]\x41\xc3\xa9`, "\tAé", "\tAé"},
		{Options{Dialect: Extended}, `a|ab|abc`, "abcd", "abc"},
		{Options{Dialect: Extended, Grep: true}, `*a{x)`, "a{x)", "a{x)"},
		{Options{Dialect: Extended, Multiline: true}, `^b.*$`, "a\nbc\nd", "bc"},
		{Options{Dialect: Awk}, `\y[\]\/]?a\.\101{`, "ba.A{ a.A{", "a.A{"},
		{Options{Dialect: Emacs}, `\(a\|b\)+{2}`, "ab{2}", "ab{2}"},
		{Options{Dialect: Fixed, IgnoreCase: true}, `É.*a`, "xé.*A", "é.*A"},
		{Options{Dialect: Perl}, `id=\K\d+?(?=0)`, "id=1200", "12"},
		{Options{Dialect: Perl}, `(?<!a|bc)(?<x>[d-f])\k<x>`, "add bcee ff", "ff"},
		{Options{Dialect: Perl}, `(?>a+)ab|a++c`, "aab aac", "aac"},
		{Options{Dialect: Perl}, `(?ix) A \Q.*\E b$ # note`, "a.*B\n", "a.*B"},
		{Options{Dialect: Perl}, `(?<=id )[^,]+(?=,$)`, "id 1, id 23,", "23"},
		{Options{Dialect: Oniguruma}, `\p{Greek}+[\w-]`, "aαβ-", "αβ-"},
		{Options{Dialect: Rust}, `\<[[a-c][:digit:]]+`, "xa b1", "b1"},
	} {
		m := newMeter()
		re, err := Compile(m, c.pattern, c.Options)
		if err != nil {
			t.Errorf("%q: %v", c.pattern, err)
			continue
		}
		for _, re.effort = range []int{0, warmUp} {
			start, end := re.Find(m, []byte(c.text), 0)
			if start < 0 || c.text[start:end] != c.want || !re.Match(m, []byte(c.text)) {
				t.Errorf("%q on %q: %d-%d, want %q", c.pattern, c.text, start, end, c.want)
			}
		}
	}
}

func TestCostIsLinear(t *testing.T) {
	for _, pattern := range []string{`(a*)*[bc]`, `(a|aa)+$`, `a*a*a*a*a*[cd]|[bx]`, `(.*)(.*)(.*)[yz]`} {
		var steps [2]int64
		for i := range steps {
			m := newMeter()
			re, _ := Compile(m, pattern, Options{Dialect: Extended})
			re.Find(m, append(bytes.Repeat([]byte("a"), 5000<<(3*i)), 'x'), 0)
			steps[i] = m.Usage().Steps
		}
		if steps[1] > 12*steps[0] {
			t.Errorf("%q: 8 times the text took %d steps against %d", pattern, steps[1], steps[0])
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`\(a*\)\{2\}[[:alpha:]-]\1`, "aab", uint8(0))
	f.Add(`(?<n>a|b)+?(?<=b)\k<n>[^\d\x{e9}]\K$`, "abbé", uint8(Perl))
	f.Add(`^(é|[a-c]{1,2})*\y\x41`, "ab A", uint8(Awk))
	f.Fuzz(func(t *testing.T, pattern, text string, flags uint8) {
		defer func() {
			if stop := recover(); stop != nil {
				if err, _ := stop.(error); !errors.As(err, new(*budget.Stop)) {
					panic(stop)
				}
			}
		}()
		m := budget.NewMeter(context.Background(), budget.Limits{Steps: 1e6})
		o := Options{Dialect: Dialect(flags & 7), IgnoreCase: flags&8 != 0, Bytes: flags&16 != 0, Sed: flags&32 != 0, Grep: flags&64 != 0}
		re, err := Compile(m, pattern, o)
		if err != nil {
			return
		}
		cold := re.search(m, []byte(text), 0, false)
		re.effort = warmUp
		if start, _ := re.Find(m, []byte(text), 0); start >= 0 != cold || re.Match(m, []byte(text)) != cold {
			t.Errorf("the engines disagree on %q in %q", pattern, text)
		}
	})
}

func BenchmarkCompileAndMatch(b *testing.B) {
	m, text, spans := budget.NewMeter(context.Background(), budget.Limits{Steps: 1 << 60}), []byte(`version = "1.2.3"`), make([]int, 4)
	for b.Loop() {
		re, _ := Compile(m, `.*"([0-9.]+)".*`, Options{Dialect: Extended})
		re.Submatch(m, text, 0, spans)
		re.Free(m)
	}
}
