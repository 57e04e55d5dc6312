package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/regex"
)

type nlOptions struct {
	styles                 [3]string // of the footer, the body and the header, whose marks are one to three long
	format, mark           string
	separator              *string
	start, increment       string
	width, blanks          int
	continues, withoutMark bool

	patterns [3]*regex.Regexp
}

var nl = command.Define(command.Spec[nlOptions]{
	Name:    "nl",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Number lines.",
	Notes:   "A STYLE is a for all lines, t for those that are not empty, n for none, or pBRE for those that match.",
	Options: func() []command.Option[nlOptions] {
		style := func(section int, name string) func(*nlOptions, string) error {
			return func(o *nlOptions, v string) error {
				if o.styles[section] = v; strings.IndexAny(v, "atnp") != 0 {
					return command.Usagef("invalid %s numbering style: %s", name, command.Curly(v))
				}
				return nil
			}
		}
		return []command.Option[nlOptions]{
			command.Value("-b --body-numbering=STYLE", "which lines to number; by default t", style(1, "body")),
			command.Value("-h --header-numbering=STYLE", "the same in headers; by default n", style(2, "header")),
			command.Value("-f --footer-numbering=STYLE", "the same in footers; by default n", style(0, "footer")),
			command.Value("-n --number-format=FORMAT", "ln, rn or rz: left, right, or right with zeros", func(o *nlOptions, v string) error {
				if o.format = v; v != "ln" && v != "rn" && v != "rz" {
					return command.Usagef("invalid line numbering format: %s", command.Curly(v))
				}
				return nil
			}),
			command.Value("-w --number-width=N", "the numbers' width",
				func(o *nlOptions, v string) error {
					return setNumber(&o.width, v, 1, "invalid line number field width")
				}),
			command.Text("-s --number-separator=TEXT", "put TEXT after a number", func(o *nlOptions, v string) { o.separator = &v }),
			command.Text("-v --starting-line-number=N", "the first number", func(o *nlOptions, v string) { o.start = v }),
			command.Text("-i --line-increment=N", "the step", func(o *nlOptions, v string) { o.increment = v }),
			command.Value("-l --join-blank-lines=N", "count N empty lines as one",
				func(o *nlOptions, v string) error {
					return setNumber(&o.blanks, v, 1, "invalid line number of blank lines")
				}),
			command.Flag("-p --no-renumber", "do not start again at each section", func(o *nlOptions) { o.continues = true }),
			command.Text("-d --section-delimiter=CC", `the mark of a section, by default \:`, func(o *nlOptions, v string) { o.mark, o.withoutMark = v, v == "" }),
		}
	},
	Run: func(c *command.Call, o *nlOptions) error {
		start, err := strconv.ParseInt(cmp.Or(o.start, "1"), 10, 64)
		if err != nil {
			return fmt.Errorf("invalid starting line number: %s", command.Curly(o.start))
		}
		increment, err := strconv.ParseInt(cmp.Or(o.increment, "1"), 10, 64)
		if err != nil {
			return fmt.Errorf("invalid line number increment: %s", command.Curly(o.increment))
		}
		for i, style := range o.styles {
			if o.styles[i] = cmp.Or(style, "ntn"[i:i+1]); o.styles[i][0] == 'p' {
				if o.patterns[i], err = regex.Compile(&c.Meter, style[1:], regex.Options{Bytes: !c.UTF8()}); err != nil {
					return err
				}
			}
		}
		if o.mark = cmp.Or(o.mark, `\:`); len(o.mark) == 1 {
			o.mark += ":"
		}
		o.number(c, start, increment)
		return nil
	},
})

// sectionOf returns the section that a line starts, or -1.
func (o *nlOptions) sectionOf(line []byte) int {
	marks := len(line) / len(o.mark)
	if o.withoutMark || marks > 3 || marks == 0 || line[0] != o.mark[0] || string(line) != strings.Repeat(o.mark, marks) {
		return -1
	}
	return marks - 1
}

func (o *nlOptions) number(c *command.Call, start, increment int64) {
	format := printf.Directive{Verb: 'd', Precision: -1, Width: cmp.Or(o.width, 6), Left: o.format == "ln", Zero: o.format == "rz"}
	separator := *cmp.Or(o.separator, new("\t"))
	number, section, blanks := start, 1, 0
	var digits []byte
	for in := range inputs(c) {
		for line := range lines(c, in.Reader, '\n') {
			if next := o.sectionOf(line); next >= 0 {
				if section = next; !o.continues {
					number = start
				}
				c.Stdout.PutByte('\n')
				continue
			}
			blanks++
			style := o.styles[section][0]
			if style == 'a' && (len(line) > 0 || blanks >= o.blanks) || style == 't' && len(line) > 0 || style == 'p' && o.patterns[section].Match(&c.Meter, line) {
				digits = format.AppendInt(&c.Meter, digits[:0], number)
				c.Stdout.Put(digits)
				c.Stdout.PutString(separator)
				number, blanks = number+increment, 0
			} else {
				c.Stdout.Repeat(' ', format.Width+len(separator))
			}
			lineEnd{}.putLine(c.Stdout, line)
		}
	}
}
