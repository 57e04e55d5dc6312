package glob

import (
	"slices"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Extended groups are matched on sorted sets of places in the text, so that nothing is tried twice from one place.

// ends returns every place where a match that starts at a place can end.
func (p *Pattern) ends(m *budget.Meter, text string, start int) []int {
	defer m.ReleaseTo(m.Held())
	return p.advance(m, p.tokens, text, []int{start})
}

func (p *Pattern) advance(m *budget.Meter, tokens []token, text string, places []int) []int {
	for i := 0; i < len(tokens) && len(places) > 0; i++ {
		mark := m.Held()
		var next []int
		switch tokens[i].kind {
		case star:
			next = p.everyPlace(m, text, places[0], nil)
		case group:
			next = p.advanceGroup(m, &tokens[i], text, places)
		default:
			for _, at := range places {
				if end := p.forward(m, tokens[i:i+1], text, at); end >= 0 {
					next = budget.Append(m, next, end)
				}
			}
		}
		places = next
		m.ReleaseTo(mark)
	}
	return places
}

// everyPlace lists the places from one on, but for those of a sorted set.
func (p *Pattern) everyPlace(m *budget.Meter, text string, from int, except []int) (places []int) {
	m.Step(len(text) - from)
	for at := from; at <= len(text); at += p.width(text[at:]) {
		if _, excepted := slices.BinarySearch(except, at); !excepted {
			places = budget.Append(m, places, at)
		}
	}
	return places
}

func union(m *budget.Meter, a, b []int) []int {
	m.Step(8*(len(a)+len(b)) + 8)
	a = budget.Append(m, a, b...)
	slices.Sort(a)
	return slices.Compact(a)
}

func (p *Pattern) advanceGroup(m *budget.Meter, t *token, text string, places []int) (ends []int) {
	once := func(from []int) (ends []int) {
		for _, alternative := range t.alternatives {
			ends = union(m, ends, p.advance(m, alternative, text, from))
		}
		return ends
	}
	switch t.operator {
	case '@':
		return once(places)
	case '?':
		return union(m, once(places), places)
	case '!':
		for _, at := range places {
			mark := m.Held()
			ends = union(m, ends, p.everyPlace(m, text, at, once([]int{at})))
			m.ReleaseTo(mark)
		}
		return ends
	}
	reached := make(map[int]bool)
	for frontier := once(places); len(frontier) > 0; frontier = once(frontier) {
		frontier = slices.DeleteFunc(frontier, func(at int) bool { return reached[at] })
		m.ReserveEach(len(frontier), 32)
		for _, at := range frontier {
			reached[at], ends = true, append(ends, at)
		}
	}
	if t.operator == '+' {
		places = nil
	}
	return union(m, ends, places)
}
