package text

import (
	"bytes"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/stream"
)

// tooCommon is how often a line must occur to be no anchor.
const tooCommon = 65

// histogram marks the changes by splitting each region at its best anchor.
func histogram(m *budget.Meter, a, b side, whole diff.Change) {
	for regions := []diff.Change{whole}; len(regions) > 0; {
		r := regions[len(regions)-1]
		regions = regions[:len(regions)-1]
		switch same, shared := anchor(m, a.lines, b.lines, r); {
		case !shared:
			a.mark(r.Old.Start, r.Old.End)
			b.mark(r.New.Start, r.New.End)
		case same.Old.Len() == 0:
			myers(m, a, b, r, false)
		default:
			before, after := r, r
			before.Old.End, before.New.End, after.Old.Start, after.New.Start = same.Old.Start, same.New.Start, same.Old.End, same.New.End
			regions = budget.Append(m, regions, after, before)
		}
	}
}

// anchor finds the long run of equal lines that holds the rarest one, and says whether any line is on both sides.
func anchor(m *budget.Meter, a, b [][]byte, r diff.Change) (best diff.Change, shared bool) {
	if r.Old.Len() == 0 || r.New.Len() == 0 {
		return best, false
	}
	defer m.ReleaseTo(m.Held())
	m.ReserveEach(r.Old.Len(), 96)
	places := make(map[string][]int, r.Old.Len())
	for i := r.Old.Start; i < r.Old.End; i++ {
		m.Step(16 + len(a[i])>>4)
		places[stream.String(a[i])] = append(places[stream.String(a[i])], i)
	}
	rarest := tooCommon
	for j := r.New.Start; j < r.New.End; {
		m.Step(8 + len(b[j])>>4)
		found, next, reached := places[stream.String(b[j])], j+1, 0
		if shared = shared || found != nil; len(found) > rarest {
			found = nil
		}
		for _, i := range found {
			if i < reached {
				continue
			}
			up, down, count := 0, 1, len(found)
			for i-up > r.Old.Start && j-up > r.New.Start && bytes.Equal(a[i-up-1], b[j-up-1]) {
				up++
			}
			for i+down < r.Old.End && j+down < r.New.End && bytes.Equal(a[i+down], b[j+down]) {
				down++
			}
			m.Step(8 * (up + down))
			for k := i - up; k < i+down && count > 1; k++ {
				count = min(count, len(places[stream.String(a[k])]))
			}
			if next, reached = max(next, j+down), i+down; up+down > max(best.Old.Len(), 1) || count < rarest {
				best, rarest = diff.Change{Old: diff.Span{Start: i - up, End: i + down}, New: diff.Span{Start: j - up, End: j + down}}, count
			}
		}
		j = next
	}
	if rarest >= tooCommon {
		return diff.Change{}, shared
	}
	return best, shared
}
