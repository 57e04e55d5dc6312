package ignore

import (
	"context"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk/internal/budget"
)

func TestMatch(t *testing.T) {
	m := budget.NewMeter(context.Background(), budget.Limits{})
	list := List{Braces: true}
	list.Read(m, "# note\r\n*.log  \r\n!keep.log\nbuild/\n/top\ndoc/**/*.{pdf,p[s{]}\nodd\\ \n\\#x")
	for path, line := range map[string]int{
		"a/b.log": 2, "a/keep.log": 3, "a/build/": 4, "a/build": 0, "top": 5, "a/top": 0,
		"doc/a.pdf": 6, "doc/x/y/a.ps": 6, "a/doc/a.pdf": 0, "odd ": 7, "odd": 0, "#x": 8, "# note": 0,
	} {
		name, isDir := strings.CutSuffix(path, "/")
		got := 0
		if rule := list.Match(m, name, isDir); rule != nil {
			got = rule.Line
		}
		if got != line {
			t.Errorf("%q: line %d, want %d", path, got, line)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("!/a/**/[b-c]{d,e}\\ \r\n*.o/\n", "a/x/bd ")
	f.Fuzz(func(t *testing.T, content, path string) {
		m := budget.NewMeter(context.Background(), budget.Limits{})
		list := List{Braces: strings.Count(content, ",") < 12}
		list.Read(m, content)
		if rule := list.Match(m, path, false); rule != nil && !strings.Contains(content, rule.Text) {
			t.Errorf("the rule %q is not in %q", rule.Text, content)
		}
	})
}
