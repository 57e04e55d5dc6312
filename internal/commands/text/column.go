package text

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/units"
)

type columnOptions struct {
	table, across, keepEmpty, noHeadings bool
	separators, names, right, hidden     string
	joiner                               *string
	width, limit                         int
}

var column = command.Define(command.Spec[columnOptions]{
	Name:    "column",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Lay lines out in columns, or their fields as a table.",
	Refused: "-V -h -J --json -n --table-name -O --table-order -E --table-noextreme -e --table-header-repeat -T --table-truncate " +
		"-W --table-wrap -r --tree -i --tree-id -p --tree-parent",
	Options: func() []command.Option[columnOptions] {
		return []command.Option[columnOptions]{
			command.Flag("-t --table", "make a table", func(o *columnOptions) { o.table = true }),
			command.Text("-s --separator=CHARS", "fields end at any of CHARS instead of blanks", func(o *columnOptions, v string) { o.separators = v }),
			command.Text("-o --output-separator=TEXT", "put TEXT between columns", func(o *columnOptions, v string) { o.joiner = &v }),
			command.Text("-N --table-columns=NAMES", "the headings, between commas", func(o *columnOptions, v string) { o.names = v }),
			command.Flag("-d --table-noheadings", "do not print them", func(o *columnOptions) { o.noHeadings = true }),
			command.Text("-R --table-right=COLUMNS", "align these on the right", func(o *columnOptions, v string) { o.right = v }),
			command.Text("-H --table-hide=COLUMNS", "leave these out", func(o *columnOptions, v string) { o.hidden = v }),
			command.Value("-l --table-columns-limit=N", "the Nth column takes the rest of a line",
				func(o *columnOptions, v string) error {
					return setNumber(&o.limit, v, 1, "invalid columns limit argument")
				}),
			command.Flag("-L --keep-empty-lines", "keep empty lines", func(o *columnOptions) { o.keepEmpty = true }),
			command.Value("-c --output-width=N", "without -t, fill N columns",
				func(o *columnOptions, v string) error { return setNumber(&o.width, v, 0, "invalid columns argument") }),
			command.Flag("-x --fillrows", "fill rows before columns", func(o *columnOptions) { o.across = true }),
		}
	},
	Run: func(c *command.Call, o *columnOptions) error {
		if !o.table && o.names+o.right+o.hidden != "" {
			return errors.New("option --table required for all --table-*")
		}
		var entries []string
		for in := range inputs(c) {
			for line := range lines(c, in.Reader, '\n') {
				if slices.ContainsFunc(line, func(b byte) bool { return !isSpace(b) }) {
					c.Reserve(len(line))
					entries = budget.Append(&c.Meter, entries, string(line))
				} else if o.keepEmpty {
					entries = budget.Append(&c.Meter, entries, "")
				}
			}
		}
		switch {
		case len(entries) == 0:
		case o.table:
			o.putTable(c, entries)
		default:
			o.putFilled(c, entries)
		}
		return nil
	},
})

func (o *columnOptions) split(c *command.Call, line string) (cells []string) {
	c.Step(len(line) + len(line)*len(o.separators)/16)
	separators := cmp.Or(o.separators, " \t")
	for {
		if o.separators == "" {
			if line = strings.TrimLeft(line, separators); line == "" {
				return cells
			}
		}
		end := strings.IndexAny(line, separators)
		if end < 0 || len(cells)+1 == o.limit {
			return budget.Append(&c.Meter, cells, line)
		}
		_, size := utf8.DecodeRuneInString(line[end:])
		cells, line = budget.Append(&c.Meter, cells, line[:end]), line[end+size:]
	}
}

// visibleWidth leaves out the escape sequences that colour text.
func visibleWidth(text string) (width int) {
	for {
		before, sequence, found := strings.Cut(text, "\x1b[")
		if width += units.Width(before); !found {
			return width
		}
		text = strings.TrimPrefix(strings.TrimLeft(sequence, "0123456789;"), "m")
	}
}

// lists reports whether a list of names and numbers has a column in it.
func lists(list string, headings []string, column int) bool {
	for item := range strings.SplitSeq(list, ",") {
		if item == strconv.Itoa(column+1) || item == "0" || column < len(headings) && item == headings[column] && item != "" {
			return true
		}
	}
	return false
}

func (o *columnOptions) putTable(c *command.Call, entries []string) {
	var rows [][]string
	var headings []string
	if o.names != "" {
		if headings = strings.Split(o.names, ","); !o.noHeadings {
			rows = budget.Append(&c.Meter, rows, headings)
		}
	}
	for _, entry := range entries {
		rows = budget.Append(&c.Meter, rows, o.split(c, entry))
	}
	type layout struct {
		index, width int
		right        bool
	}
	var columns []layout
	for _, row := range rows {
		for i, cell := range row {
			if i == len(columns) {
				c.Step(16 + len(o.right) + len(o.hidden))
				columns = budget.Append(&c.Meter, columns, layout{index: i, right: lists(o.right, headings, i)})
			}
			columns[i].width = max(columns[i].width, visibleWidth(cell))
		}
	}
	columns = slices.DeleteFunc(columns, func(l layout) bool { return lists(o.hidden, headings, l.index) })
	joiner := *cmp.Or(o.joiner, new("  "))
	for _, row := range rows {
		c.Step(4 * len(columns))
		for i, l := range columns {
			cell := ""
			if l.index < len(row) {
				cell = row[l.index]
			}
			padding := l.width - visibleWidth(cell)
			if l.right {
				c.Stdout.Repeat(' ', padding)
				padding = 0
			}
			if c.Stdout.PutString(cell); i+1 < len(columns) {
				c.Stdout.Repeat(' ', padding)
				c.Stdout.PutString(joiner)
			}
		}
		c.Stdout.PutByte('\n')
	}
}

func (o *columnOptions) putFilled(c *command.Call, entries []string) {
	widest := 0
	for _, entry := range entries {
		widest = max(widest, units.Width(entry))
	}
	terminal, _ := strconv.Atoi(c.Getenv("COLUMNS"))
	widest = (widest + 8) &^ 7
	columns := min(max(cmp.Or(o.width, terminal, 80)/widest, 1), len(entries))
	rows := (len(entries) + columns - 1) / columns
	for row := range rows {
		first, step, end := row, rows, len(entries)
		if o.across {
			first, step, end = row*columns, 1, min((row+1)*columns, end)
		}
		for i := first; i < end; i += step {
			if c.Stdout.PutString(entries[i]); i+step < end {
				c.Stdout.Repeat('\t', widest/8-units.Width(entries[i])/8)
			}
		}
		c.Stdout.PutByte('\n')
	}
}
