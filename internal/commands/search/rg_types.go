package search

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/ignore"
)

// knownTypes has a line for each file type: its name, then its globs.
//
//go:embed rg_types.txt
var knownTypes string

type typeChangeKind uint8

const (
	selectType typeChangeKind = iota
	rejectType
	extendType
	clearType
)

type typeChange struct {
	kind  typeChangeKind
	value string
}

// typeOptions are the options about file types, in their order.
type typeOptions []typeChange

// definitions returns the globs of each type, between spaces.
func (t typeOptions) definitions(m *budget.Meter) (map[string]string, error) {
	types := make(map[string]string, 160)
	for line := range strings.Lines(knownTypes) {
		name, globs, _ := strings.Cut(line[:len(line)-1], " ")
		types[name] = globs
	}
	for _, change := range t {
		name, glob, _ := strings.Cut(change.value, ":")
		switch {
		case change.kind == clearType:
			delete(types, name)
		case change.kind != extendType:
		case name == "" || name == "all" || glob == "":
			return nil, errors.New("invalid definition (format is type:glob, e.g., html:*.html)")
		case strings.HasPrefix(glob, "include:"):
			for other := range strings.SplitSeq(glob[len("include:"):], ",") {
				if types[other] == "" {
					return nil, errors.New("unrecognized file type: " + other)
				}
				m.Reserve(len(types[name]) + len(types[other]))
				types[name] += " " + types[other]
			}
		default:
			m.Reserve(len(types[name]) + len(glob))
			types[name] += " " + strings.ReplaceAll(glob, " ", "?")
		}
	}
	return types, nil
}

// compile returns rules in which a selected type is negated, and whether there is such a type.
func (t typeOptions) compile(m *budget.Meter) (rules ignore.List, selects bool, err error) {
	if len(t) == 0 {
		return rules, false, nil
	}
	types, err := t.definitions(m)
	rules.Braces = true
	for _, change := range t {
		if err != nil || change.kind > rejectType {
			continue
		}
		globs, mark := types[change.value], ""
		if change.value == "all" {
			globs = strings.Join(slices.Collect(maps.Values(types)), " ")
		}
		if globs == "" {
			return rules, false, errors.New("unrecognized file type: " + change.value)
		}
		if change.kind == selectType {
			mark, selects = "!", true
		}
		for glob := range strings.FieldsSeq(globs) {
			rules.Add(m, mark+glob, 0)
		}
	}
	return rules, selects, err
}

func (t typeOptions) list(c *command.Call) error {
	types, err := t.definitions(&c.Meter)
	for _, name := range slices.Sorted(maps.Keys(types)) {
		c.Stdout.PutLine(name + ": " + strings.Join(slices.Sorted(strings.FieldsSeq(types[name])), ", "))
	}
	return err
}
