// Package diff compares sequences of lines. Start with [Lines] and [Compare], and print with [Pair.Hunks] and [Printer].
//
// The edit script is minimal, and placed as GNU diff places it, unless two stretches differ in thousands of lines that
// both hold. Then, unless [Options.Minimal] is set, a short script is preferred to a search that is quadratic.
package diff

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Span is the lines from Start up to End, counted from 0.
type Span struct{ Start, End int }

// Len is the number of lines.
func (s Span) Len() int { return s.End - s.Start }

// Change replaces some old lines by some new ones. Either span may be empty.
type Change struct{ Old, New Span }

// Options adjust a comparison.
type Options struct {
	// Key, if set, appends to dst what counts of a line, which is never longer than eight times the line.
	Key func(dst, line []byte) []byte
	// Horizon is how far a change may slide into the lines with which both sides start or end. GNU diff uses the
	// number of lines of context.
	Horizon int
	Minimal bool
	// Bare searches all the lines and leaves the changes where it found them, for a caller that sifts and places.
	Bare bool
}

// Lines splits data into lines that keep their newlines. They share its bytes.
func Lines(m *budget.Meter, data []byte) [][]byte {
	m.Scan(len(data))
	lines := budget.Grow(m, [][]byte(nil), bytes.Count(data, []byte{'\n'})+1)
	for line := range bytes.Lines(data) {
		m.Step(2)
		lines = append(lines, line)
	}
	return lines
}

// Compare returns the changes that turn the lines before into those after, in order. Only they stay charged to m.
func Compare(m *budget.Meter, before, after [][]byte, o Options) []Change {
	head, tail := 0, 0
	for head < min(len(before), len(after)) && equal(m, before[head], after[head]) {
		head++
	}
	for tail < min(len(before), len(after))-head && equal(m, before[len(before)-1-tail], after[len(after)-1-tail]) {
		tail++
	}
	head, tail = max(head-o.Horizon, 0), max(tail-o.Horizon, 0)

	mark := m.Held()
	a, b, kinds := number(m, before[head:len(before)-tail], after[head:len(after)-tail], o.Key)
	markChanges(m, &a, &b, kinds, o)
	if !o.Bare {
		a.slide(m, &b)
		b.slide(m, &a)
	}
	scratch := m.Held() - mark
	defer m.Release(scratch)

	var changes []Change
	for i, j := 0, 0; i < len(a.ids) || j < len(b.ids); i, j = i+1, j+1 {
		if a.changed[i] || b.changed[j] {
			start := Change{Span{head + i, 0}, Span{head + j, 0}}
			i, j = a.runEnd(i), b.runEnd(j)
			start.Old.End, start.New.End = head+i, head+j
			changes = budget.Append(m, changes, start)
		}
	}
	return changes
}

func equal(m *budget.Meter, a, b []byte) bool {
	m.Scan(len(a))
	return bytes.Equal(a, b)
}

// sequence is one side of a comparison. Equal lines have equal ids.
type sequence struct {
	ids     []int32
	changed []bool // with one more, false, at the end
}

func (s *sequence) runEnd(i int) int {
	for s.changed[i] {
		i++
	}
	return i
}

// number gives the lines their ids, and says how many there are.
func number(m *budget.Meter, before, after [][]byte, key func(dst, line []byte) []byte) (a, b sequence, kinds int) {
	total := len(before) + len(after)
	m.ReserveEach(total+1, 64)
	slots, texts := make([]int32, 2<<bits.Len(uint(total))), make([][]byte, 0, total)
	seed, mask := maphash.MakeSeed(), uint64(len(slots)-1)
	var scratch []byte
	identify := func(lines [][]byte) sequence {
		s := sequence{make([]int32, len(lines)), make([]bool, len(lines)+1)}
		for i, line := range lines {
			if m.Step(8 + len(line)>>4); key != nil {
				m.Step(len(line))
				scratch = key(budget.Grow(m, scratch[:0], 8*len(line)), line)
				line = scratch
			}
			slot := maphash.Bytes(seed, line) & mask
			for slots[slot] != 0 && !bytes.Equal(texts[slots[slot]-1], line) {
				slot = (slot + 1) & mask
			}
			if slots[slot] == 0 {
				if key != nil {
					line = budget.Append(m, []byte(nil), line...)
				}
				texts = append(texts, line)
				slots[slot] = int32(len(texts))
			}
			s.ids[i] = slots[slot] - 1
		}
		return s
	}
	a, b = identify(before), identify(after)
	return a, b, len(texts)
}

// slide moves each run of changed lines along equal lines, to join other runs if it can. It ends as far down as it
// will go, or at the last place where it faces a change of the other side.
func (s *sequence) slide(m *budget.Meter, other *sequence) {
	// faces[n] says whether the other side has a change after n unchanged lines.
	faces := make([]bool, 1, len(other.changed))
	for _, changed := range other.changed[:len(other.ids)] {
		if changed {
			faces[len(faces)-1] = true
		} else {
			faces = append(faces, false)
		}
	}
	for end, kept := 0, 0; end < len(s.ids); {
		if !s.changed[end] {
			end, kept = end+1, kept+1
			continue
		}
		r := run{s, end, s.runEnd(end), kept}
		facing := -1
		for length := 0; length != r.end-r.start; {
			length, facing = r.end-r.start, -1
			for r.start > 0 && s.ids[r.start-1] == s.ids[r.end-1] {
				m.Step(2)
				r.up()
			}
			for ; ; r.down() {
				if m.Step(2); faces[r.kept] {
					facing = r.end
				}
				if r.end == len(s.ids) || s.ids[r.start] != s.ids[r.end] {
					break
				}
			}
		}
		for facing >= 0 && r.end > facing {
			r.up()
		}
		end, kept = r.end, r.kept
	}
}

// run is a stretch of changed lines, after some that were kept.
type run struct {
	*sequence
	start, end, kept int
}

func (r *run) up() {
	r.start, r.end, r.kept = r.start-1, r.end-1, r.kept-1
	r.changed[r.start], r.changed[r.end] = true, false
	for r.start > 0 && r.changed[r.start-1] {
		r.start--
	}
}

func (r *run) down() {
	r.changed[r.start], r.changed[r.end] = false, true
	r.start, r.end, r.kept = r.start+1, r.runEnd(r.end), r.kept+1
}
