package search

import (
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/regex"
)

// template is rg's replacement: texts, each followed by a group, or by none if that is negative.
type template []templatePart

type templatePart struct {
	text  string
	group int
}

func parseTemplate(m *budget.Meter, text string, re *regex.Regexp) (t template) {
	for text != "" {
		before, after, found := strings.Cut(text, "$")
		name, rest := cutGroupName(after)
		part := templatePart{before, -1}
		switch {
		case !found:
		case name == "":
			part.text, rest = text[:len(before)+1], strings.TrimPrefix(after, "$")
		default:
			m.Step(re.Groups())
			part.group = groupNamed(re, name)
		}
		t, text = budget.Append(m, t, part), rest
	}
	return t
}

func cutGroupName(text string) (name, rest string) {
	inner, braced := strings.CutPrefix(text, "{")
	rest = strings.TrimLeft(inner, "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	if name = inner[:len(inner)-len(rest)]; !braced {
		return name, rest
	}
	if rest, closed := strings.CutPrefix(rest, "}"); closed {
		return name, rest
	}
	return "", text
}

func groupNamed(re *regex.Regexp, name string) int {
	number, err := strconv.Atoi(name)
	for group := range re.Groups() + 1 {
		if err == nil && group == number || re.Name(group) == name {
			return group
		}
	}
	return -1
}

// replace returns a record's text with its matches replaced, and moves the matches to where their replacements are.
func (sc *scanner) replace(r *record, matches []span) []byte {
	sc.replaced = sc.replaced[:0]
	from := 0
	for i, match := range matches {
		sc.replaced = budget.Append(sc.meter, sc.replaced, r.text[from:match.start]...)
		searched := from
		matches[i].start, from = len(sc.replaced), match.end
		sc.expand(r, match, searched)
		matches[i].end = len(sc.replaced)
	}
	sc.replaced = budget.Append(sc.meter, sc.replaced, r.text[from:]...)
	return sc.replaced
}

// expand appends to replaced the replacement for a match, which is the first from searched on.
func (sc *scanner) expand(r *record, match span, searched int) {
	subject, base := sc.content(r.text), 0
	if sc.multiline {
		subject, base = sc.block, int(r.offset-sc.offset)
	}
	n := 2 * (sc.re.Groups() + 1)
	sc.groups = budget.Grow(sc.meter, sc.groups[:0], n)[:n]
	// The match is sought from where it was before, since with \K it begins before its start.
	for from := base + searched; n > 2 && sc.re.Submatch(sc.meter, subject, from, sc.groups) && sc.groups[0] < base+match.start; {
		from = max(sc.groups[1], from+1)
	}
	sc.groups[0], sc.groups[1] = base+match.start, base+match.end
	for _, part := range sc.replacement {
		sc.meter.Scan(len(part.text) + match.end - match.start)
		sc.replaced = budget.AppendString(sc.meter, sc.replaced, part.text)
		if g := 2 * part.group; g >= 0 && sc.groups[g] >= 0 {
			sc.replaced = budget.Append(sc.meter, sc.replaced, subject[sc.groups[g]:sc.groups[g+1]]...)
		}
	}
}
