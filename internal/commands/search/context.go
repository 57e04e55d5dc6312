package search

import (
	"bytes"

	"github.com/whelk-sh/whelk/internal/budget"
)

// record is a line to print, or several that one match spans.
type record struct {
	text     []byte // with its terminator, if it has one
	number   int64
	offset   int64
	selected bool
}

// numberAt returns the number of the line at pos in the block, which must not be before the last one asked about.
func (sc *scanner) numberAt(pos int) int64 {
	if sc.numbers {
		sc.line += int64(bytes.Count(sc.block[sc.counted:pos], []byte{sc.terminator}))
		sc.counted = pos
	}
	return sc.line
}

func (sc *scanner) show(start, end int, selected bool) {
	sc.print(record{sc.block[start:end], sc.numberAt(start), sc.offset + int64(start), selected})
	sc.shown = end
}

func (sc *scanner) printSelected(start, end int) {
	sc.printTrailing(start)
	if sc.before > 0 {
		first, lines := sc.lastLines(sc.block[:start], sc.shown, sc.before)
		if lines < sc.before && sc.shown == 0 {
			sc.printHistory(sc.before - lines)
		}
		for first < start {
			sc.show(first, sc.lineEnd(first), false)
			first = sc.shown
		}
	}
	sc.show(start, end, true)
	if !sc.gaveUp {
		sc.pending = sc.after
	}
}

// printTrailing prints the context that is owed, as far as limit.
func (sc *scanner) printTrailing(limit int) {
	for sc.shown < limit && (sc.pending > 0 || sc.passThrough) && !sc.gaveUp {
		end := sc.lineEnd(sc.shown)
		// Past its last match, rg still marks the lines that would have been selected.
		selected := sc.ripgrep && sc.finished && !sc.passThrough && sc.offset+int64(sc.shown) >= sc.resume && !sc.multiline &&
			sc.re.Match(sc.meter, sc.content(sc.block[sc.shown:end])) != sc.invert
		if selected {
			sc.findMatches(sc.block[sc.shown:end])
			sc.lines, sc.matches = sc.lines+1, sc.matches+int64(len(sc.spans))
		}
		sc.pending = max(sc.pending-1, 0)
		sc.show(sc.shown, end, selected)
	}
}

// lastLines returns where the last n lines of text start, or as many as lie after floor.
func (sc *scanner) lastLines(text []byte, floor, n int) (start, lines int) {
	for start = len(text); lines < n && start > floor; lines++ {
		end := start
		start = floor + bytes.LastIndexByte(text[floor:end-1], sc.terminator) + 1
		sc.meter.Scan(end - start)
	}
	return start, lines
}

// printHistory prints the last n of the lines that earlier blocks left unprinted.
func (sc *scanner) printHistory(n int) {
	start, lines := sc.lastLines(sc.history, 0, n)
	for rest := sc.history[start:]; len(rest) > 0; lines-- {
		end := bytes.IndexByte(rest, sc.terminator) + 1
		sc.print(record{text: rest[:end], number: sc.line - int64(lines), offset: sc.offset - int64(len(rest))})
		rest = rest[end:]
	}
	sc.history, sc.historyLines = sc.history[:0], 0
}

// remember keeps what the next block needs of this one.
func (sc *scanner) remember() {
	sc.numberAt(len(sc.block))
	if sc.before == 0 {
		return
	}
	start, lines := sc.lastLines(sc.block, sc.shown, sc.before)
	if start > 0 {
		sc.history, sc.historyLines = sc.history[:0], 0
	}
	sc.history = budget.Append(sc.meter, sc.history, sc.block[start:]...)
	if sc.historyLines += lines; sc.historyLines/2 > sc.before { // at twice the count, so that each byte is moved once
		start, sc.historyLines = sc.lastLines(sc.history, 0, sc.before)
		sc.history = sc.history[:copy(sc.history, sc.history[start:])]
	}
}
