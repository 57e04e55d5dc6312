package diff

import (
	"math"

	"github.com/whelk-sh/whelk/internal/budget"
)

// tooCostly is the number of edits from each end at which a search settles for the furthest point that it has reached.
const tooCostly = 4096

// myers is the linear-space search of "An O(ND) Difference Algorithm and Its Variations".
type myers struct {
	meter *budget.Meter
	a, b  []int32
	// forward and backward hold the furthest x that each search has reached on diagonal x-y, at origin+x-y.
	forward, backward []int32
	origin            int
	minimal           bool
}

// box is a part of the problem.
type box struct{ left, right, top, bottom int }

// markChanges marks the lines that are not in a longest common subsequence.
func markChanges(m *budget.Meter, a, b *sequence, kinds int, o Options) {
	m.ReserveEach(len(a.ids)+len(b.ids)+4, 20)
	facingA, facingB := b, a
	if o.Bare {
		facingA, facingB = a, b
	}
	sharedA, placesA := a.shared(facingA, kinds)
	sharedB, placesB := b.shared(facingB, kinds)
	diagonals := len(sharedA) + len(sharedB) + 3
	s := myers{m, sharedA, sharedB, make([]int32, diagonals), make([]int32, diagonals), len(sharedB) + 1, o.Minimal}
	for todo := []box{{0, len(sharedA), 0, len(sharedB)}}; len(todo) > 0; {
		area := s.trim(todo[len(todo)-1])
		if todo = todo[:len(todo)-1]; area.left < area.right && area.top < area.bottom {
			x, y := s.middle(area)
			todo = append(todo, box{x, area.right, y, area.bottom}, box{area.left, x, area.top, y})
			continue
		}
		for _, place := range placesA[area.left:area.right] {
			a.changed[place] = true
		}
		for _, place := range placesB[area.top:area.bottom] {
			b.changed[place] = true
		}
	}
}

// shared returns the lines that the other side has too, with their places, and marks the rest as changed.
func (s *sequence) shared(other *sequence, kinds int) (ids, places []int32) {
	present := make([]bool, kinds)
	for _, id := range other.ids {
		present[id] = true
	}
	ids, places = make([]int32, 0, len(s.ids)), make([]int32, 0, len(s.ids))
	for i, id := range s.ids {
		if s.changed[i] = !present[id]; present[id] {
			ids, places = append(ids, id), append(places, int32(i))
		}
	}
	return ids, places
}

func (s *myers) trim(area box) box {
	width := area.right - area.left
	for area.left < area.right && area.top < area.bottom && s.a[area.left] == s.b[area.top] {
		area.left, area.top = area.left+1, area.top+1
	}
	for area.left < area.right && area.top < area.bottom && s.a[area.right-1] == s.b[area.bottom-1] {
		area.right, area.bottom = area.right-1, area.bottom-1
	}
	s.meter.Step(8 + (width-area.right+area.left)>>2)
	return area
}

// band is the diagonals that a search has reached: every other one from low to high.
type band struct{ low, high int }

// widen takes a band one edit further within the area, and fences it with a value that loses every comparison.
func (s *myers) widen(b band, area box, furthest []int32, fence int32) band {
	if b.low--; b.low < area.left-area.bottom {
		b.low += 2
	} else {
		furthest[s.origin+b.low-1] = fence
	}
	if b.high++; b.high > area.right-area.top {
		b.high -= 2
	} else {
		furthest[s.origin+b.high+1] = fence
	}
	return b
}

// middle returns a point halfway along a shortest path through the area.
func (s *myers) middle(area box) (x, y int) {
	start, end := area.left-area.top, area.right-area.bottom
	ahead, behind, odd := band{start, start}, band{end, end}, (start-end)&1 != 0
	a, b, forward, backward, origin := s.a[:area.right], s.b[:area.bottom], s.forward, s.backward, s.origin
	forward[origin+start], backward[origin+end] = int32(area.left), int32(area.right)
	for cost := 1; cost < tooCostly || s.minimal; cost++ {
		slid := 0
		ahead = s.widen(ahead, area, forward, -1)
		for d := ahead.high; d >= ahead.low; d -= 2 {
			x = int(max(forward[origin+d-1]+1, forward[origin+d+1]))
			for y = x - d; x < len(a) && y < len(b) && a[x] == b[y]; slid++ {
				x, y = x+1, y+1
			}
			if forward[origin+d] = int32(x); odd && behind.low <= d && d <= behind.high && int(backward[origin+d]) <= x {
				return x, y
			}
		}
		behind = s.widen(behind, area, backward, math.MaxInt32)
		for d := behind.high; d >= behind.low; d -= 2 {
			x = int(min(backward[origin+d-1], backward[origin+d+1]-1))
			for y = x - d; x > area.left && y > area.top && a[x-1] == b[y-1]; slid++ {
				x, y = x-1, y-1
			}
			if backward[origin+d] = int32(x); !odd && ahead.low <= d && d <= ahead.high && x <= int(forward[origin+d]) {
				return x, y
			}
		}
		s.meter.Step(4 + (ahead.high-ahead.low+slid)>>1)
	}
	return s.furthest(area, ahead)
}

// furthest returns the point at which the forward search has passed the most lines.
func (s *myers) furthest(area box, ahead band) (bestX, bestY int) {
	for d := ahead.high; d >= ahead.low; d -= 2 {
		x := min(int(s.forward[s.origin+d]), area.right, area.bottom+d)
		if y := x - d; x+y > bestX+bestY {
			bestX, bestY = x, y
		}
	}
	return bestX, bestY
}
