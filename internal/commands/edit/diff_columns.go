package edit

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/units"
)

// columns prints two files side by side.
type columns struct {
	*diff.Printer
	// half is the width of each column, and second where the right one starts.
	half, second, tabSize int
	utf8                  bool
}

func (d *differ) printColumns(p *diff.Printer, changes []diff.Change) {
	const gutter = 3
	width, stop := cmp.Or(d.width, 130), d.tabSize
	if d.expandTabs {
		stop = 1
	}
	second := (width + stop + gutter) / (2 * stop) * stop
	s := columns{p, max(0, min(second-gutter, width-second)), second, d.tabSize, d.c.UTF8()}
	if s.half == 0 {
		s.second = width
	}
	eachGroup(p.Pair, changes, func(g diff.Change, common bool) {
		left, right, marks := p.Old[g.Old.Start:g.Old.End], p.New[g.New.Start:g.New.End], "|<>"
		switch {
		case common && d.suppressCommon:
			return
		case common && d.leftColumn:
			right, marks = nil, " ()"
		case common:
			marks = " ()"
		}
		both := min(len(left), len(right))
		for i := range both {
			s.row(left[i], marks[0], right[i])
		}
		for _, line := range right[both:] {
			s.row(nil, marks[2], line)
		}
		for _, line := range left[both:] {
			s.row(line, marks[1], nil)
		}
	})
}

func (s *columns) row(left []byte, mark byte, right []byte) {
	leftEnds, rightEnds := bytes.HasSuffix(left, []byte("\n")), bytes.HasSuffix(right, []byte("\n"))
	color := ""
	switch {
	case mark == '<':
		color = s.OldColor
	case mark == '>':
		color = s.NewColor
	case mark == '|' && leftEnds && !rightEnds:
		mark = '/'
	case mark == '|' && !leftEnds && rightEnds:
		mark = '\\'
	}
	s.Out.PutString(color)
	at := s.cell(command.Chomp(left, '\n'), 0)
	if mark != ' ' {
		at = s.advance(at, (s.half+s.second-1)/2) + 1
		s.Out.PutByte(mark)
	}
	if right = command.Chomp(right, '\n'); len(right) > 0 {
		s.cell(right, s.advance(at, s.second))
	}
	if leftEnds || rightEnds {
		s.Out.PutByte('\n')
	}
	if color != "" {
		s.Out.PutString(s.Reset)
	}
}

// advance writes space from one column to another, and returns that.
func (s *columns) advance(from, to int) int {
	s.Meter.Scan(max(to-from, 0))
	for next := from + s.tabSize - from%s.tabSize; next <= to && s.TabStop == 0; next += s.tabSize {
		s.Out.PutByte('\t')
		from = next
	}
	s.Out.Repeat(' ', to-from)
	return to
}

// cell writes as much of a line as fits in a column that starts at indent, and returns how wide that was.
func (s *columns) cell(line []byte, indent int) (written int) {
	s.Meter.Step(4 + 2*len(line))
	for at := 0; len(line) > 0; {
		plain := 0
		for plain < len(line) && line[plain]-' ' <= '~'-' ' {
			plain++
		}
		if shown := min(plain, s.half-at); shown > 0 {
			s.Out.Put(line[:shown])
			written = at + shown
		}
		if at, line = at+plain, line[plain:]; len(line) == 0 {
			break
		}
		r, size := rune(line[0]), 1
		if s.utf8 {
			r, size = utf8.DecodeRune(line)
		}
		char := line[:size]
		line = line[size:]
		switch r {
		case '\t':
			next := at + s.tabSize - at%s.tabSize
			if at == written && (next < s.half || s.TabStop > 0) {
				written = s.advance(at, min(next, s.half))
			}
			at = next
		case '\r':
			s.Out.PutByte('\r')
			s.advance(0, indent)
			at, written = 0, 0
		default:
			if r != utf8.RuneError && (s.utf8 || r < utf8.RuneSelf) {
				at += units.RuneWidth(r)
			}
			if at <= s.half {
				written = at
				s.Out.Put(char)
			}
		}
	}
	return written
}
