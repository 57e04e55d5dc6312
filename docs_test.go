package whelk_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/commands"
	"github.com/whelk-sh/whelk/internal/gateway"
	"github.com/whelk-sh/whelk/internal/interp"
)

var update = flag.Bool("update", false, "write docs/commands.md again")

func commandReference() string {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis page is generated from the commands' declarations by `go test . -run Reference -update`. " +
		"`help` and `NAME --help` print the same text.\nAn option of the real tool that is not listed is refused. " +
		"[Differences from Bash](language.md) says where the listed ones differ.\n\n## Builtins\n\n| Usage | What it does |\n|---|---|\n")
	for _, b := range interp.Builtins() {
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(strings.TrimSpace(b.Name+" "+b.Usage), "|", `\|`), b.Summary)
	}
	all := slices.Concat(commands.All(), optional(), []*command.Command{new(gateway.Gateway).Cap(), new(gateway.Gateway).Curl()})
	slices.SortFunc(all, func(a, b *command.Command) int { return strings.Compare(a.Name(), b.Name()) })
	for _, c := range all {
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s```\n", strings.Join(append([]string{c.Name()}, c.Aliases()...), ", "), c.Manual().Help(c.Name()))
	}
	return page.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	const path = "docs/commands.md"
	if *update {
		if err := os.WriteFile(path, []byte(commandReference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != commandReference() {
		t.Errorf("%s is out of date; run go test . -run Reference -update (%v)", path, err)
	}
}

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("docs/*.md")
	pages := make(map[string]string)
	for _, path := range append(paths, "README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// A console block is a session in the sandbox: lines that start with "$ " are scripts, and the rest is what they print.
func TestSessionsInTheManual(t *testing.T) {
	sessions := 0
	for path, page := range manualPages(t) {
		for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1) {
			s := newShell(t, whelk.Config{Capabilities: testTools(), Commands: optional(), Clock: time.Now})
			for _, step := range strings.Split("\n"+strings.TrimSuffix(block[1], "\n"), "\n$ ")[1:] {
				script, want, _ := strings.Cut(step+"\n", "\n")
				if got := strings.TrimPrefix(s.run(script).Text(), "(no output)\n"); got != want {
					t.Errorf("%s: %s\ngot:\n%swant:\n%s", path, script, got, want)
				}
			}
			sessions++
		}
	}
	if sessions == 0 {
		t.Error("the manual has no session")
	}
}

// Each Go block must be a part of an example, which is compiled and run.
func TestGoInTheManualComesFromExamples(t *testing.T) {
	var examples string
	for _, pattern := range []string{"example*_test.go", "*/example*_test.go", "*/*/example*_test.go", "*/*/*/example*_test.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			examples += strings.Join(strings.Fields(string(text)), " ")
		}
	}
	for path, page := range manualPages(t) {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(examples, strings.Join(strings.Fields(block[1]), " ")) {
				t.Errorf("%s: no example has\n%s", path, block[1])
			}
		}
	}
}
