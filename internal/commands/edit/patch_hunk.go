package edit

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/stream"
)

// patchHunk is an excerpt of the old and the new file, with the number of lines that come before each.
type patchHunk struct {
	diff.Pair
	oldBase, newBase int
	heading          string
}

func (h *patchHunk) reverse() {
	h.Old, h.New, h.oldBase, h.newBase = h.New, h.Old, h.newBase, h.oldBase
	for i := range h.Changes {
		c := &h.Changes[i]
		c.Old, c.New = c.New, c.Old
	}
}

// add appends a line that is marked as in a unified diff.
func (h *patchHunk) add(m *budget.Meter, mark byte, line []byte) {
	m.Step(8)
	at := diff.Change{Old: diff.Span{Start: len(h.Old), End: len(h.Old)}, New: diff.Span{Start: len(h.New), End: len(h.New)}}
	if mark != '+' {
		h.Old = budget.Append(m, h.Old, line)
	}
	if mark != '-' {
		h.New = budget.Append(m, h.New, line)
	}
	if mark == ' ' {
		return
	}
	if n := len(h.Changes); n == 0 || h.Changes[n-1].Old.End != at.Old.End {
		h.Changes = budget.Append(m, h.Changes, at)
	}
	last := &h.Changes[len(h.Changes)-1]
	last.Old.End, last.New.End = len(h.Old), len(h.New)
}

// peek returns the next line as the patch means it, or nil at the end.
func (r *patchReader) peek() []byte {
	if r.pos >= len(r.lines) {
		return nil
	}
	line := r.lines[r.pos]
	line = line[min(r.patch.indent, len(line)-len(bytes.TrimLeft(line, " \t"))):]
	if text, found := bytes.CutSuffix(line, []byte("\r\n")); found && r.patch.stripsCR {
		r.meter.Reserve(len(line))
		line = append(text[:len(text):len(text)], '\n')
	}
	return line
}

func (r *patchReader) at(prefix string) bool {
	return strings.HasPrefix(stream.String(r.peek()), prefix)
}

// take returns the next line without its first bytes, and without its newline if a note follows that says so.
func (r *patchReader) take(mark int) []byte {
	line := r.peek()
	if r.pos++; r.at(`\`) {
		r.pos++
		line = command.Chomp(line, '\n')
		return line[min(mark, len(line)):]
	}
	return line[min(mark, max(len(line)-1, 0)):]
}

func (r *patchReader) malformed(line []byte) error {
	return fatal("malformed patch at line %d: %s", min(r.pos+1, len(r.lines)), line)
}

func (r *patchReader) readHunks() {
	p := r.patch
	for p.fault == nil {
		h := &patchHunk{}
		r.meter.Reserve(256)
		switch _, _, normal := parseNormalCommand(stream.String(r.peek())); {
		case p.format == unifiedFormat && r.at("@@ -"):
			p.fault = r.readUnified(h)
		case p.format == contextFormat && r.at("********"):
			p.fault = r.readContext(h)
		case p.format == normalFormat && normal:
			p.fault = r.readNormal(h)
		default:
			return
		}
		if p.fault == nil && len(h.Changes) == 0 {
			r.pos--
			p.fault = r.malformed(r.peek())
		}
		if p.fault != nil {
			return
		}
		if len(p.hunks) == 0 && len(h.Old)+h.oldBase == 0 {
			p.sides[0].state = max(p.sides[0].state, empty)
		}
		if len(p.hunks) == 0 && len(h.New)+h.newBase == 0 {
			p.sides[1].state = max(p.sides[1].state, empty)
		}
		p.hunks = append(p.hunks, h)
	}
}

// parsePair reads "N" or "N,M". The second is -1 if it is left out.
func parsePair(text string) (first, second int, ok bool) {
	a, b, both := strings.Cut(text, ",")
	n, err := strconv.ParseUint(a, 10, 30)
	if !both || err != nil {
		return int(n), -1, err == nil
	}
	m, err := strconv.ParseUint(b, 10, 30)
	return int(n), int(m), err == nil
}

// parseCounted reads a range of a unified diff.
func parseCounted(text string) (span diff.Span, ok bool) {
	first, count, ok := parsePair(text)
	if count != 0 {
		first, count = max(first-1, 0), max(count, 1)
	}
	return diff.Span{Start: first, End: first + count}, ok
}

// parseInclusive reads a range that is given by its first and last line.
func parseInclusive(text string) (span diff.Span, ok bool) {
	first, last, ok := parsePair(text)
	return diff.Span{Start: max(first-1, 0), End: max(first, last)}, ok
}

func (r *patchReader) readUnified(h *patchHunk) error {
	header := r.peek()
	ranges, heading, _ := strings.Cut(stream.String(header[len("@@ -"):]), "@")
	first, second, _ := strings.Cut(ranges, "+")
	before, ok := parseCounted(strings.TrimSpace(first))
	after, alsoOK := parseCounted(strings.TrimSpace(second))
	if !ok || !alsoOK {
		return fatal("missing line number at line %d: %s", r.pos+1, header)
	}
	h.oldBase, h.newBase, h.heading = before.Start, after.Start, strings.TrimSpace(strings.TrimPrefix(heading, "@"))
	for r.pos++; len(h.Old) < before.Len() || len(h.New) < after.Len(); {
		line := r.peek()
		if line != nil && (len(line) == 0 || line[len(line)-1] != '\n') {
			r.patch.truncated, line = true, nil
		}
		ended := line == nil
		if ended { // blank lines of context are often lost from the end
			if line = []byte(" \n"); after.Len()-len(h.New) > 3 {
				return fatal("unexpected end of file in patch")
			}
		}
		mark, width := line[0], 1
		if mark == '\t' || mark == '\n' {
			mark, width = ' ', 0
		}
		if strings.IndexByte(" +-", mark) < 0 || mark != '+' && len(h.Old) == before.Len() || mark != '-' && len(h.New) == after.Len() {
			return r.malformed(line)
		}
		if ended {
			h.add(r.meter, mark, line[1:])
		} else {
			h.add(r.meter, mark, r.take(width))
		}
	}
	return nil
}

type markedLine struct {
	mark byte
	text []byte
}

// readContextSide reads a range such as "*** 1,4 ****", and the lines under it.
func (r *patchReader) readContextSide(opening, marks string) (span diff.Span, lines []markedLine, err error) {
	header := r.peek()
	span, ok := parseInclusive(strings.Trim(stream.String(header), "*- \r\n"))
	if !ok || !r.at(opening) {
		return span, nil, r.malformed(header)
	}
	for r.pos++; len(lines) < span.Len(); {
		line := r.peek()
		if string(line) == "\n" && len(lines) > 0 {
			line = []byte("  ")
		}
		if len(line) < 2 || strings.IndexByte(marks, line[0]) < 0 || !isSpace(line[1]) {
			break
		}
		lines = budget.Append(r.meter, lines, markedLine{line[0], r.take(2)})
	}
	if len(lines) > 0 && len(lines) < span.Len() {
		err = r.malformed(r.peek())
	}
	return span, lines, err
}

func (r *patchReader) readContext(h *patchHunk) error {
	h.heading = strings.TrimSpace(strings.TrimLeft(string(r.take(0)), "*"))
	before, left, err := r.readContextSide("*** ", " -!")
	if err != nil {
		return err
	}
	after, right, err := r.readContextSide("--- ", " +!")
	if err != nil {
		return err
	}
	// A side without changes is left out, and is the other's context.
	common := func(lines []markedLine) []markedLine {
		return slices.DeleteFunc(budget.Append(r.meter, []markedLine(nil), lines...), func(l markedLine) bool { return l.mark != ' ' })
	}
	if left == nil {
		left = common(right)
	} else if right == nil {
		right = common(left)
	}
	for len(left)+len(right) > 0 {
		switch {
		case len(left) > 0 && left[0].mark != ' ':
			h.add(r.meter, '-', left[0].text)
			left = left[1:]
		case len(right) > 0 && right[0].mark != ' ':
			h.add(r.meter, '+', right[0].text)
			right = right[1:]
		case len(left) == 0 || len(right) == 0:
			return fatal("Out-of-sync patch at line %d -- mangled text or line numbers, maybe?", r.pos)
		default:
			h.add(r.meter, ' ', left[0].text)
			left, right = left[1:], right[1:]
		}
	}
	h.oldBase, h.newBase = max(before.End-len(h.Old), 0), max(after.End-len(h.New), 0)
	return nil
}

// parseNormalCommand reads a line such as "3,4c5".
func parseNormalCommand(line string) (before, after diff.Span, ok bool) {
	i := strings.IndexAny(line[:min(len(line), 24)], "acd")
	if i < 0 {
		return before, after, false
	}
	before, ok = parseInclusive(line[:i])
	after, alsoOK := parseInclusive(strings.TrimRight(line[i+1:], whiteSpace))
	switch line[i] {
	case 'a':
		before.Start = before.End
	case 'd':
		after.Start = after.End
	}
	return before, after, ok && alsoOK
}

func (r *patchReader) readNormal(h *patchHunk) error {
	before, after, _ := parseNormalCommand(stream.String(r.take(0)))
	h.oldBase, h.newBase = before.Start, after.Start
	for len(h.Old) < before.Len() {
		if !r.at("<") {
			return fatal("'<' followed by space or tab expected at line %d of patch", r.pos+1)
		}
		h.add(r.meter, '-', r.take(2))
	}
	if before.Len() > 0 && after.Len() > 0 && r.at("---") {
		r.pos++
	}
	for len(h.New) < after.Len() {
		if !r.at(">") {
			return fatal("'>' followed by space or tab expected at line %d of patch", r.pos+1)
		}
		h.add(r.meter, '+', r.take(2))
	}
	return nil
}
