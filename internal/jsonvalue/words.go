package jsonvalue

import (
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
)

const space = " \t\r\n"

// ParseContainer is [Parse] for a text that may well not be JSON: it quickly declines all but arrays and objects,
// and keeps no memory when it declines.
func ParseContainer(m *budget.Meter, text string) (Value, bool) {
	trimmed := strings.Trim(text, space)
	if len(trimmed) < 2 || trimmed[0] != '[' && trimmed[0] != '{' || trimmed[len(trimmed)-1] != trimmed[0]+2 {
		return Value{}, false
	}
	held := m.Held()
	v, err := Parse(m, trimmed)
	if err != nil {
		m.ReleaseTo(held)
	}
	return v, err == nil
}

// Words returns one word for each element, as [Bare] gives it, when the text is [] or a JSON array on several lines.
// Such a text starts with "[" after any white space.
func Words(m *budget.Meter, text string) ([]string, bool) {
	text = strings.Trim(text, space)
	if text != "[]" && (!strings.HasPrefix(text, "[") || !strings.Contains(text, "\n")) {
		return nil, false
	}
	array, ok := ParseContainer(m, text)
	if !ok {
		return nil, false
	}
	words := budget.Grow(m, []string(nil), array.Len())
	for _, element := range array.Elements() {
		words = append(words, Bare(m, element))
	}
	return words, true
}
