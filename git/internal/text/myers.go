package text

import (
	"bytes"
	"math/bits"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/stream"
)

// myers marks the changes within a region. As in git, a common line, such as a blank one, that lies among lines
// which the other side lacks is not matched, so that a rewrite reads as one change.
func myers(m *budget.Meter, a, b side, within diff.Change, minimal bool) {
	defer m.ReleaseTo(m.Held())
	old, now := within.Old, within.New
	equal := func(i, j int) bool {
		m.Step(2 + len(a.lines[i])>>6)
		return bytes.Equal(a.lines[i], b.lines[j])
	}
	for old.Len() > 0 && now.Len() > 0 && equal(old.Start, now.Start) {
		old.Start, now.Start = old.Start+1, now.Start+1
	}
	for old.Len() > 0 && now.Len() > 0 && equal(old.End-1, now.End-1) {
		old.End, now.End = old.End-1, now.End-1
	}
	if old.Len() == 0 || now.Len() == 0 {
		a.mark(old.Start, old.End)
		b.mark(now.Start, now.End)
		return
	}
	oldLines, oldPlaces := a.matchable(m, old, within.Old.Len(), b.lines[within.New.Start:within.New.End])
	newLines, newPlaces := b.matchable(m, now, within.New.Len(), a.lines[within.Old.Start:within.Old.End])
	for _, c := range diff.Compare(m, oldLines, newLines, diff.Options{Minimal: minimal, Bare: true}) {
		for _, place := range oldPlaces[c.Old.Start:c.Old.End] {
			a.changed[place] = true
		}
		for _, place := range newPlaces[c.New.Start:c.New.End] {
			b.changed[place] = true
		}
	}
}

// matchable returns the lines of a span that are worth matching, with their places, and marks the rest as changed.
func (s side) matchable(m *budget.Meter, span diff.Span, total int, other [][]byte) (lines [][]byte, places []int) {
	m.ReserveEach(span.Len(), 128)
	counts, slots := make([]int, span.Len()), make(map[string]*int, span.Len())
	occurrences := make([]*int, span.Len())
	for i, line := range s.lines[span.Start:span.End] {
		if m.Step(16 + len(line)>>4); slots[stream.String(line)] == nil {
			slots[stream.String(line)] = &counts[i]
		}
		occurrences[i] = slots[stream.String(line)]
	}
	for _, line := range other {
		if m.Step(8 + len(line)>>4); slots[stream.String(line)] != nil {
			*slots[stream.String(line)]++
		}
	}
	often := min(1<<((bits.Len(uint(total))+1)/2), 1024) // about the square root
	around := func(from, step int) (absent, common int) {
		for i := from + step; i >= 0 && i < len(occurrences) && absent+common < 100; i += step {
			if m.Step(1); *occurrences[i] == 0 {
				absent++
			} else if *occurrences[i] >= often {
				common++
			} else {
				break
			}
		}
		return absent, common + 1
	}
	for i, count := range occurrences {
		dropped := *count == 0
		if *count >= often {
			absentAbove, commonAbove := around(i, -1)
			absentBelow, commonBelow := around(i, 1)
			dropped = absentAbove > 0 && absentBelow > 0 && 3*(commonAbove+commonBelow) < absentAbove+absentBelow
		}
		if s.changed[span.Start+i] = dropped; !dropped {
			lines, places = append(lines, s.lines[span.Start+i]), append(places, span.Start+i)
		}
	}
	return lines, places
}
