package command

import (
	"fmt"
	"strings"
)

// Manual is a command's documentation, as it was declared.
type Manual struct {
	Usage, Summary, Notes string
	Options               []OptionManual
	Refused               []string
}

// OptionManual documents one option.
type OptionManual struct{ Spelling, Help string }

func (d *typed[T]) manual() Manual {
	m := Manual{Usage: d.Usage, Summary: d.Summary, Notes: d.Notes, Refused: strings.Fields(d.Refused)}
	for _, option := range d.options().options {
		m.Options = append(m.Options, OptionManual{strings.ReplaceAll(option.spelling, " -", ", -"), option.help})
	}
	return m
}

// Help is the text that --help prints.
func (m Manual) Help(name string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage: %s\n%s\n", strings.TrimSpace(name+" "+m.Usage), m.Summary)
	if len(m.Options) > 0 {
		text.WriteByte('\n')
	}
	for _, option := range m.Options {
		fmt.Fprintf(&text, "  %-27s  %s\n", option.Spelling, option.Help)
	}
	if m.Notes != "" {
		fmt.Fprintf(&text, "\n%s\n", m.Notes)
	}
	if len(m.Refused) > 0 {
		fmt.Fprintf(&text, "\nNot supported: %s\n", strings.Join(m.Refused, " "))
	}
	return text.String()
}
