package regex

import (
	"cmp"
	"slices"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

type literal struct {
	text string
	fold bool
}

// clause is a set of literals, one of which is in any match or in what it looks at.
type clause []literal

// filter finds the places where a match may be, by the clause that looks rarest.
type filter struct {
	clauses []clause
	needles []needle
	words   *dictionary // takes the place of needles
	// run goes before the needles in a search of lines, while striding is set.
	run      setRun
	striding bool
	// exact says that the needles are all that the pattern matches.
	exact     bool
	minLength int
	// current is the clause that the needles are for. It is given up when it lets too many lines through in vain.
	current                 int
	skipped, wasted, misses int
	rested                  int // bytes searched since all were given up
}

const (
	maxClause  = 8
	maxClauses = 8
	maxLiteral = 256
)

func (re *Regexp) filtered(m *budget.Meter) *filter {
	if re.filter == nil {
		re.reserve(m, 2048)
		a := analyzer{m}
		all, clauses := a.analyze(re.root)
		f := &filter{clauses: a.keep(clauses, all), minLength: re.root.minBytes()}
		f.exact = len(f.clauses) > 0 && all != nil && !re.asserts && !re.approximate && !re.keeps
		f.words, f.exact = re.words, f.exact || re.root.kind == wordsNode
		if run := longestRun(re.root); run.length >= shortestRun && !f.exact && f.words == nil && (len(f.clauses) == 0 || len(f.clauses[0][0].text) == 1) {
			f.run = run
		}
		f.restart()
		re.filter = f
	}
	return re.filter
}

func (f *filter) restart() {
	f.striding, f.rested = f.run.length > 0, 0
	f.choose(0)
}

// rest counts bytes that were searched without the filter. It is tried again after a while, since files differ.
func (f *filter) rest(n int) {
	if f.rested += n; f.rested > 256<<10 {
		f.restart()
	}
}

func (f *filter) choose(index int) {
	f.current, f.needles, f.skipped, f.wasted, f.misses = index, f.needles[:0], 0, 0, 0
	if index < len(f.clauses) {
		for _, l := range f.clauses[index] {
			f.needles = append(f.needles, newNeedle(l))
		}
	}
}

func (f *filter) useful() bool { return len(f.needles) > 0 || f.words != nil }

// missed records a line that was let through and had no match, after some bytes that were skipped.
func (f *filter) missed(skipped, wasted int) {
	f.skipped, f.wasted = f.skipped+skipped, f.wasted+wasted+32
	if f.misses++; f.misses < 64 || f.exact {
		return
	}
	switch last := f.current == len(f.clauses)-1; {
	case f.wasted <= f.skipped:
	case f.striding:
		f.striding = false
	case !last || f.wasted > 2*f.skipped:
		f.choose(f.current + 1)
	}
	f.skipped, f.wasted, f.misses = 0, 0, 0
}

// index returns the first position from from on at which a needle starts, or -1.
func (f *filter) index(m *budget.Meter, text []byte, from int) int {
	if f.words != nil {
		return f.words.index(m, text, from)
	}
	// With several needles the window starts small, so that one that is absent is not sought far past one that is near.
	const widest = 256 << 10
	window := widest
	if len(f.needles) > 1 {
		window = 256
	}
	for ; from < len(text); from, window = from+window, min(2*window, widest) {
		limit, found := min(from+window, len(text)), false
		for i := range f.needles {
			if at := f.needles[i].index(m, text, from, limit); at >= 0 {
				limit, found = at, true
			}
		}
		if m.Step(((limit-from)>>6 + 2) * len(f.needles)); found {
			return limit
		}
	}
	return -1
}

// longLine is the least length of a match at which it pays to pass over the lines that are too short.
const longLine = 48

// nextLongLine returns the start of the first line of at least length bytes, or -1.
func nextLongLine(m *budget.Meter, block []byte, from, length int, terminator byte) int {
	for length <= len(block)-from {
		m.Step(2 + length>>5)
		last := stream.LastIndexByte(block[from:from+length], terminator)
		if last < 0 {
			return from
		}
		from += last + 1
	}
	return -1
}

// minBytes is a length that no match of n is shorter than.
func (n *node) minBytes() int {
	total := int64(len(n.text))
	switch n.kind {
	case setNode:
		total = 1
	case repeatNode:
		total = int64(n.min) * int64(n.parts[0].minBytes())
	case sequenceNode, groupNode:
		for _, part := range n.parts {
			total += int64(part.minBytes())
		}
	default:
	}
	return int(min(total, endless))
}

type analyzer struct{ meter *budget.Meter }

// analyze returns all the texts that n matches, if they are few, or else the clauses that a match satisfies.
func (a analyzer) analyze(n *node) (all clause, clauses []clause) {
	a.meter.Step(32)
	switch n.kind {
	case textNode:
		if len(n.text) > maxLiteral {
			return nil, []clause{{{n.text[:maxLiteral], n.fold}}}
		}
		return clause{{n.text, n.fold}}, nil
	case setNode:
		if only, ok := n.set.narrow.single(); ok && !n.set.mayBeWide() {
			return clause{{text: string([]byte{only})}}, nil
		}
	case groupNode:
		return a.analyze(n.parts[0])
	case repeatNode:
		if n.min > 0 {
			all, clauses = a.analyze(n.parts[0])
			return nil, a.keep(clauses, all)
		}
	case assertNode, softEndNode, keepNode:
		return clause{{}}, nil
	case lookNode:
		if n.look == notAhead || n.look == notBehind {
			return clause{{}}, nil
		}
		if all, clauses = a.analyze(n.parts[0]); n.look == atomic {
			return all, clauses
		}
		return nil, a.keep(clauses, all)
	case sequenceNode:
		return a.analyzeSequence(n.parts)
	case choiceNode:
		return a.analyzeChoice(n.parts)
	case backrefNode, trieNode, wordsNode:
	}
	return nil, nil
}

func (a analyzer) analyzeSequence(parts []*node) (all clause, clauses []clause) {
	run, whole := clause{{}}, true
	for _, part := range parts {
		texts, inner := a.analyze(part)
		if joined := join(run, texts); joined != nil {
			run = joined
			continue
		}
		clauses, whole = a.keep(clauses, run), false
		for _, c := range inner {
			clauses = a.keep(clauses, c)
		}
		if run = texts; run == nil {
			run = clause{{}}
		}
	}
	if whole {
		return run, nil
	}
	return nil, a.keep(clauses, run)
}

// join returns each head followed by each tail, or nil if that is too much or mixes ways to match case.
func join(heads, tails clause) (joined clause) {
	if len(heads)*len(tails) > maxClause {
		return nil
	}
	for _, head := range heads {
		for _, tail := range tails {
			if head.fold != tail.fold && head.text != "" && tail.text != "" || len(head.text)+len(tail.text) > maxLiteral {
				return nil
			}
			joined = append(joined, literal{head.text + tail.text, head.fold || tail.fold})
		}
	}
	return joined
}

func (a analyzer) analyzeChoice(parts []*node) (all clause, clauses []clause) {
	whole := true
	for _, part := range parts {
		texts, inner := a.analyze(part)
		if texts == nil && len(inner) > 0 {
			texts, whole = inner[0], false
		}
		if all = append(all, texts...); texts == nil || len(all) > maxClause {
			return nil, nil
		}
	}
	if whole {
		return all, nil
	}
	return nil, a.keep(nil, all)
}

// keep adds a clause, if it rules anything out, to a short list that has the best first.
func (a analyzer) keep(clauses []clause, c clause) []clause {
	if len(c) == 0 || slices.ContainsFunc(c, func(l literal) bool { return l.text == "" }) {
		return clauses
	}
	a.meter.Step(64 * len(clauses))
	clauses = append(clauses, c)
	slices.SortStableFunc(clauses, func(a, b clause) int { return cmp.Compare(b.merit(), a.merit()) })
	return clauses[:min(len(clauses), maxClauses)]
}

// merit grows with the rarity of a clause's commonest literal, and falls with the number to seek.
func (c clause) merit() int {
	least := endless
	for _, l := range c {
		sum := 0
		for _, b := range []byte(l.text[:min(len(l.text), 12)]) {
			sum += 16 + rarity(b)
		}
		least = min(least, sum)
	}
	return 2 * least / (len(c) + 1)
}
