// Package ignore matches paths against the rules of a .gitignore file. Start with [List.Read].
//
// A List speaks for one file. Its caller asks the lists of a path's directories, deepest first, and does not enter a
// directory that is ignored.
package ignore

import (
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/glob"
)

// List is a sequence of rules, of which the last that matches decides. The zero value is empty, and reads as git does.
type List struct {
	// Fold ignores case, and Braces reads {a,b} as ripgrep does, in the rules that are added from then on.
	Fold, Braces bool
	rules        []Rule
}

// Rule is one line of a list.
type Rule struct {
	Text string
	Line int
	// Negated marks a rule that starts with !, and takes a path back in.
	Negated bool

	onlyDirs bool
	name     *glob.Pattern // for a rule without a slash, which applies at any depth
	path     *glob.Path
}

// Read adds the rules in a file's content.
func (l *List) Read(m *budget.Meter, content string) {
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		number++
		l.Add(m, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), number)
	}
}

// Add adds one line, unless it is blank or a comment.
func (l *List) Add(m *budget.Meter, line string, number int) {
	m.Step(8 + len(line))
	text := strings.TrimRight(line, " ")
	if backslashes := len(text) - len(strings.TrimRight(text, `\`)); backslashes%2 == 1 && len(text) < len(line) {
		text = line[:len(text)+1]
	}
	if text == "" || text[0] == '#' {
		return
	}
	rule := Rule{Text: text, Line: number}
	text, rule.Negated = strings.CutPrefix(text, "!")
	text, rule.onlyDirs = strings.CutSuffix(text, "/")
	var options glob.Options
	if l.Fold {
		options = glob.Fold
	}
	patterns, anchored := []string{text}, strings.Contains(text, "/")
	if l.Braces {
		patterns = expandBraces(m, text)
	}
	for _, pattern := range patterns {
		m.ReserveEach(len(pattern)+1, glob.SizeFactor)
		if anchored {
			rule.path = glob.CompilePath(strings.TrimPrefix(pattern, "/"), options)
		} else {
			rule.name = glob.Compile(pattern, options)
		}
		l.rules = budget.Append(m, l.rules, rule)
	}
}

// Match returns the rule that decides about a path, which is relative to the list's directory, or nil if none does.
func (l *List) Match(m *budget.Meter, path string, isDir bool) *Rule {
	name := path[strings.LastIndexByte(path, '/')+1:]
	m.Step(len(l.rules))
	for i := len(l.rules) - 1; i >= 0; i-- {
		switch rule := &l.rules[i]; {
		case rule.onlyDirs && !isDir:
		case rule.name != nil && rule.name.Match(m, name), rule.path != nil && rule.path.Match(m, path):
			return rule
		}
	}
	return nil
}

// Empty reports whether the list has no rule.
func (l *List) Empty() bool { return len(l.rules) == 0 }

func expandBraces(m *budget.Meter, pattern string) (done []string) {
	for todo := []string{pattern}; len(todo) > 0; {
		pattern, todo = todo[len(todo)-1], todo[:len(todo)-1]
		m.Step(len(pattern))
		opening, closing := innermostBraces(pattern)
		if closing < 0 {
			done = budget.Append(m, done, pattern)
			continue
		}
		for choice := range strings.SplitSeq(pattern[opening+1:closing], ",") {
			m.Reserve(len(pattern) + 16)
			todo = append(todo, pattern[:opening]+choice+pattern[closing+1:])
		}
	}
	return done
}

func innermostBraces(pattern string) (opening, closing int) {
	opening = -1
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			i += max(strings.IndexByte(pattern[i:min(i+64, len(pattern))], ']'), 0)
		case c == '{':
			opening = i
		case c == '}' && opening >= 0:
			return opening, i
		}
	}
	return -1, -1
}
