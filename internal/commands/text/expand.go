package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

// tabOptions are those of expand and unexpand.
type tabOptions struct {
	stops            []int
	every, more      int // the distance of the stops after the last, from the line's start or from that stop
	all, leadingOnly bool

	column, blanks int
	past           bool // the line's leading blanks
}

func tabStops() command.Option[tabOptions] {
	return command.Value("-NUM -t --tabs=LIST", "stops every N columns instead of 8, or at a list of them", func(o *tabOptions, list string) error {
		o.all = true
		for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
			var n int
			switch err := setNumber(&n, strings.TrimPrefix(item, "/"), 0, ""); {
			case err != nil:
				return fmt.Errorf("tab size contains invalid character(s): %s", command.Curly(strings.TrimLeft(item, "0123456789")))
			case n == 0:
				return errors.New("tab size cannot be 0")
			case item[0] == '/':
				o.every = n
			case item[0] == '+':
				o.more = n
			case len(o.stops) > 0 && n <= o.stops[len(o.stops)-1]:
				return errors.New("tab sizes must be ascending")
			default:
				o.stops = append(o.stops, n)
			}
		}
		return nil
	})
}

// nextStop returns false past the last of a list of stops.
func (o *tabOptions) nextStop(column int) (int, bool) {
	i, _ := slices.BinarySearch(o.stops, column+1)
	origin, every := 0, o.every
	switch {
	case i < len(o.stops):
		return o.stops[i], true
	case o.more > 0 && i > 0:
		origin, every = o.stops[i-1], o.more
	case every == 0 && i > 1:
		return column + 1, false
	case every == 0 && i == 1:
		every = o.stops[0]
	}
	every = cmp.Or(every, o.more, 8)
	return column + every - (column-origin)%every, true
}

// putOther writes a byte that is not converted.
func (o *tabOptions) putOther(w *command.Writer, b byte) {
	w.PutByte(b)
	switch o.past = o.past || !isBlank(b); b {
	case '\n':
		o.column, o.past = 0, false
	case '\b':
		o.column = max(o.column-1, 0)
	default:
		o.column++
	}
}

var expand = command.Define(command.Spec[tabOptions]{
	Name:    "expand",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Turn tabs into spaces.",
	Options: func() []command.Option[tabOptions] {
		return []command.Option[tabOptions]{
			tabStops(),
			command.Flag("-i --initial", "only those at the start of a line", func(o *tabOptions) { o.leadingOnly = true }),
		}
	},
	Run: func(c *command.Call, o *tabOptions) error {
		for in := range inputs(c) {
			for piece := range pieces(c, in.Reader) {
				for len(piece) > 0 {
					piece = piece[o.expand(c.Stdout, piece):]
				}
			}
		}
		return nil
	},
})

// expand writes the start of text, and returns how much.
func (o *tabOptions) expand(w *command.Writer, text []byte) int {
	switch n := ordinaryRun(text); {
	case n > 0:
		w.Put(text[:n])
		o.column, o.past = o.column+n, o.past || skipBlanks(text[:n], 0) < n
		return n
	case text[0] != '\t' || o.past && o.leadingOnly:
		o.putOther(w, text[0])
	default:
		stop, _ := o.nextStop(o.column)
		w.Repeat(' ', stop-o.column)
		o.column = stop
	}
	return 1
}

var unexpand = command.Define(command.Spec[tabOptions]{
	Name:    "unexpand",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Turn the spaces at the start of each line into tabs.",
	Options: func() []command.Option[tabOptions] {
		return []command.Option[tabOptions]{
			tabStops(),
			command.Flag("-a --all", "those within lines too, as -t implies", func(o *tabOptions) { o.all = true }),
			command.Flag("--first-only", "not those, whatever else is given", func(o *tabOptions) { o.leadingOnly = true }),
		}
	},
	Run: func(c *command.Call, o *tabOptions) error {
		for in := range inputs(c) {
			for piece := range pieces(c, in.Reader) {
				for len(piece) > 0 {
					n := o.keptRun(piece)
					if o.column += n; n > 0 {
						c.Stdout.Put(piece[:n])
					}
					o.unexpand(c.Stdout, piece[n])
					piece = piece[n+1:]
				}
			}
		}
		o.putBlanks(c.Stdout)
		return nil
	},
})

// keptRun counts the bytes at the start of text, short of its last, that unexpand leaves as they are.
func (o *tabOptions) keptRun(text []byte) int {
	if !o.past || o.blanks > 0 {
		return 0
	}
	if !o.all || o.leadingOnly {
		if end := bytes.IndexByte(text, '\n'); end >= 0 {
			return end
		}
		return len(text) - 1
	}
	n := 0
	for n+1 < len(text) && text[n] > '\r' && max(text[n], text[n+1]) > ' ' {
		n++
	}
	return n
}

func (o *tabOptions) unexpand(w *command.Writer, b byte) {
	if (b == ' ' || b == '\t') && (!o.past || o.all && !o.leadingOnly) {
		if b == ' ' && len(o.stops) < 2 {
			o.blanks++
			return
		} else if stop, ok := o.nextStop(o.column + o.blanks); ok && b == ' ' {
			o.blanks++
			return
		} else if ok {
			o.blanks = stop - o.column
			o.putTabs(w)
			return
		}
	}
	o.putBlanks(w)
	o.putOther(w, b)
}

func (o *tabOptions) putTabs(w *command.Writer) {
	for stop, ok := o.nextStop(o.column); ok && stop <= o.column+o.blanks; stop, ok = o.nextStop(o.column) {
		w.PutByte('\t')
		o.column, o.blanks = stop, o.column+o.blanks-stop
	}
}

// putBlanks leaves a single space as it is.
func (o *tabOptions) putBlanks(w *command.Writer) {
	if o.blanks > 1 {
		o.putTabs(w)
	}
	w.Repeat(' ', o.blanks)
	o.column, o.blanks = o.column+o.blanks, 0
}
