// Package text is git's view of lines: where it places a change, how it merges three versions, and how alike it finds
// two files. The comparison itself is package diff's.
package text

import (
	"bytes"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
)

// IsBinary reports whether git would not take data for text.
func IsBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

// Options adjust a comparison.
type Options struct {
	// Key, if set, appends to dst what counts of a line.
	Key func(dst, line []byte) []byte
	// Indent places a change that could slide where indentation suggests that a block starts and ends.
	Indent bool
	// Histogram anchors the comparison at the rarest lines, as git's merges do.
	Histogram, Minimal bool
}

// side is the lines of one version, and which are changed.
type side struct {
	lines   [][]byte
	changed []bool // with one more, false, at the end
}

// Compare returns the changes between two versions, placed as git places them.
func Compare(m *budget.Meter, before, after [][]byte, o Options) (changes []diff.Change) {
	m.Reserve(len(before) + len(after))
	a, b := side{keys(m, before, o.Key), make([]bool, len(before)+1)}, side{keys(m, after, o.Key), make([]bool, len(after)+1)}
	whole := diff.Change{Old: diff.Span{End: len(before)}, New: diff.Span{End: len(after)}}
	if o.Histogram {
		histogram(m, a, b, whole)
	} else {
		myers(m, a, b, whole, o.Minimal)
	}
	if !o.Indent {
		before, after = nil, nil
	}
	a.compact(m, b, before)
	b.compact(m, a, after)
	for i, j := 0, 0; i < len(a.lines) || j < len(b.lines); i, j = i+1, j+1 {
		if a.changed[i] || b.changed[j] {
			c := diff.Change{Old: diff.Span{Start: i, End: a.runEnd(i)}, New: diff.Span{Start: j, End: b.runEnd(j)}}
			changes, i, j = budget.Append(m, changes, c), c.Old.End, c.New.End
		}
	}
	return changes
}

func keys(m *budget.Meter, lines [][]byte, key func(dst, line []byte) []byte) [][]byte {
	if key == nil {
		return lines
	}
	keyed := budget.Grow(m, [][]byte(nil), len(lines))
	for _, line := range lines {
		m.Reserve(len(line))
		m.Step(len(line))
		keyed = append(keyed, key(make([]byte, 0, len(line)), line))
	}
	return keyed
}

func (s side) mark(start, end int) {
	for i := start; i < end; i++ {
		s.changed[i] = true
	}
}

func (s side) runEnd(i int) int {
	for s.changed[i] {
		i++
	}
	return i
}

func (s side) runStart(i int) int {
	for i > 0 && s.changed[i-1] {
		i--
	}
	return i
}

// group is a run of changed lines, which may be empty, and the one that faces it on the other side.
type group struct {
	side
	other     side
	at, faced diff.Span
}

func (g *group) up() bool {
	if g.at.Start == 0 || !bytes.Equal(g.lines[g.at.Start-1], g.lines[g.at.End-1]) {
		return false
	}
	g.changed[g.at.Start-1], g.changed[g.at.End-1] = true, false
	g.at = diff.Span{Start: g.runStart(g.at.Start - 1), End: g.at.End - 1}
	g.faced = diff.Span{Start: g.other.runStart(g.faced.Start - 1), End: g.faced.Start - 1}
	return true
}

func (g *group) down() bool {
	if g.at.End == len(g.lines) || !bytes.Equal(g.lines[g.at.Start], g.lines[g.at.End]) {
		return false
	}
	g.changed[g.at.Start], g.changed[g.at.End] = false, true
	g.at = diff.Span{Start: g.at.Start + 1, End: g.runEnd(g.at.End)}
	g.faced = diff.Span{Start: g.faced.End + 1, End: g.other.runEnd(g.faced.End + 1)}
	return true
}

// compact slides each change to join its neighbours, and then to face a change of the other side or, given the lines
// as they are written, to the place that reads best. Otherwise it ends as far down as it goes.
func (s side) compact(m *budget.Meter, other side, written [][]byte) {
	for g := (group{s, other, diff.Span{End: s.runEnd(0)}, diff.Span{End: other.runEnd(0)}}); ; {
		if m.Step(2); g.at.Len() > 0 {
			g.place(m, written)
		}
		if g.at.End == len(s.lines) {
			return
		}
		g.at = diff.Span{Start: g.at.End + 1, End: s.runEnd(g.at.End + 1)}
		g.faced = diff.Span{Start: g.faced.End + 1, End: other.runEnd(g.faced.End + 1)}
	}
}

func (g *group) place(m *budget.Meter, written [][]byte) {
	highest, facing := 0, -1
	for size := 0; size != g.at.Len(); {
		for size = g.at.Len(); g.up(); {
			m.Step(8)
		}
		highest, facing = g.at.End, -1
		for more := true; more; more = g.down() {
			if m.Step(8); g.faced.Len() > 0 {
				facing = g.at.End
			}
		}
	}
	best := g.at.End
	if facing >= 0 {
		best = facing
	} else if written != nil && highest < best {
		best = bestEnd(m, written, max(highest, best-g.at.Len()-1, best-100), best, g.at.Len())
	}
	for g.at.End > best && g.up() {
		m.Step(8)
	}
}

// bestEnd picks where a change of so many lines ends, by the cost of its two edges.
func bestEnd(m *budget.Meter, lines [][]byte, first, last, size int) (best int) {
	var bestIndent, bestPenalty int
	for end := first; end <= last; end++ {
		m.Step(200)
		topIndent, topPenalty := edgeCost(lines, end-size)
		indent, penalty := edgeCost(lines, end)
		indent, penalty = indent+topIndent, penalty+topPenalty
		if end == first || 60*min(max(indent-bestIndent, -1), 1)+penalty-bestPenalty <= 0 {
			best, bestIndent, bestPenalty = end, indent, penalty
		}
	}
	return best
}

// indentOf is -1 for a blank line.
func indentOf(line []byte) (indent int) {
	for _, c := range line {
		switch {
		case indent >= 200:
			return 200
		case c == ' ':
			indent++
		case c == '\t':
			indent += 8 - indent%8
		case c != '\n' && c != '\r':
			return indent
		}
	}
	return -1
}

// nearest counts the blank lines from one line on in a direction, and gives the indent of the next, or -1.
func nearest(lines [][]byte, from, step int) (blanks, indent int) {
	for i := from; i >= 0 && i < len(lines); i += step {
		if indent := indentOf(lines[i]); indent >= 0 {
			return blanks, indent
		}
		if blanks++; blanks == 20 {
			return blanks, 0
		}
	}
	return blanks, -1
}

// edgeCost weighs an edge before a line, with the weights of git's indent heuristic.
func edgeCost(lines [][]byte, at int) (indent, penalty int) {
	above, previous := nearest(lines, at-1, -1)
	below, following := nearest(lines, at+1, 1)
	if indent = -1; at < len(lines) {
		indent = indentOf(lines[at])
	} else {
		penalty += 21
	}
	if at == 0 {
		penalty++
	}
	if below++; indent >= 0 {
		below = 0
	} else {
		indent = following
	}
	penalty += -30*(above+below) + 6*below
	var tight, spaced int
	switch {
	case indent < 0 || previous < 0 || indent == previous:
	case indent > previous:
		tight, spaced = -4, 10
	case following > indent:
		tight, spaced = 24, 17
	default:
		tight, spaced = 23, 17
	}
	if above+below > 0 {
		return indent, penalty + spaced
	}
	return indent, penalty + tight
}
