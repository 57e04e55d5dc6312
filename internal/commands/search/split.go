package search

import (
	"bytes"

	"github.com/whelk-sh/whelk/internal/budget"
)

// parallelBlock is the least that is worth waking the workers for.
const parallelBlock = 384 << 10

// part is one worker's share of a block.
type part struct {
	// matches are the matching lines before searched. From there to end, the worker ran out of room.
	matches       []span
	searched, end int
}

// split has the workers find the matching lines of a large block, unless the search may end at the first few.
func (s *searcher) split(block []byte) []part {
	if s.mode > printMatchCount || s.limited || s.multiline || s.crlf || s.wholeLines != nil || budget.Workers() == 1 {
		return nil
	}
	s.startWorkers()
	parts := make([]part, len(s.workers))
	for i, start := 0, 0; i < len(parts); i++ {
		end := max(start, len(block)/len(parts)*(i+1))
		if next := bytes.IndexByte(block[end:], s.terminator); next >= 0 && i < len(parts)-1 {
			end += next + 1
		} else {
			end = len(block)
		}
		parts[i].searched, parts[i].end, start = start, end, end
	}
	s.c.Parallel(s.meters, func(worker int, m *budget.Meter) {
		sc, p := &s.workers[worker], &parts[worker]
		sc.meter, sc.found = m, sc.found[:0]
		room := min(int64(p.end-p.searched)/16, m.Available()/128)
		for p.searched < p.end && int64(len(sc.found)) < room {
			var start int
			if start, p.searched = sc.findLine(block[:p.end], p.searched); start < p.end {
				sc.found = budget.Append(m, sc.found, span{start, p.searched})
			}
		}
		p.matches = sc.found
	})
	return parts
}

// nextFromParts is next for a block that has been split.
func (sc *scanner) nextFromParts(pos int) (start, end int) {
	for ; len(sc.parts) > 0; sc.parts = sc.parts[1:] {
		p := &sc.parts[0]
		if len(p.matches) > 0 {
			match := p.matches[0]
			p.matches = p.matches[1:]
			return match.start, match.end
		}
		if start, end = sc.findLine(sc.block[:p.end], max(pos, p.searched)); start < end {
			return start, end
		}
	}
	return len(sc.block), len(sc.block)
}
