package regex

import "github.com/whelk-sh/whelk/internal/budget"

// setRun is a number of bytes in a row, all of one set, that any match holds. It is sought in strides of its length.
type setRun struct {
	members byteSet
	length  int
}

// shortestRun is the least stride that beats the DFA.
const shortestRun = 3

func longestRun(n *node) (best setRun) {
	switch {
	case n.kind == repeatNode && n.parts[0].kind == setNode:
		return setRun{n.parts[0].set.leads(), int(n.min)}
	case n.kind == sequenceNode, n.kind == groupNode, n.kind == repeatNode && n.min > 0:
		for _, part := range n.parts {
			if run := longestRun(part); run.length > best.length {
				best = run
			}
		}
	}
	return best
}

// index returns where the first such run from from on starts, or -1.
func (r *setRun) index(m *budget.Meter, text []byte, from int) int {
	for last := from + r.length - 1; last < len(text); {
		stop, began := min(last+stretch, len(text)), last
		for last < stop {
			if !r.members.has(text[last]) {
				last += r.length
				continue
			}
			start := last
			for start > last-r.length+1 && r.members.has(text[start-1]) {
				start--
			}
			if start == last-r.length+1 {
				m.Step(1 + (last-began+r.length)>>3)
				return start
			}
			last = start + r.length - 1
		}
		m.Step(1 + (last-began)>>3)
	}
	return -1
}
