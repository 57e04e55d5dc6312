package search

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

func (sc *scanner) put(text []byte) {
	if len(text) > cap(sc.out)-len(sc.out) && !sc.makeRoom(text) {
		return
	}
	sc.out = append(sc.out, text...)
}

// makeRoom reports whether text is still to be added.
func (sc *scanner) makeRoom(text []byte) bool {
	switch size := len(sc.out) + len(text); {
	case sc.owner == nil && size > sc.room:
		sc.gaveUp, sc.finished, sc.pending = true, true, 0
		return false
	case sc.owner != nil && size > stream.BlockSize/4:
		if sc.pass(); len(text) > stream.BlockSize/4 {
			sc.owner.write(text, sc.bytesPrinted == 0)
			sc.bytesPrinted += int64(len(text))
			return false
		}
	}
	sc.out = budget.Grow(sc.meter, sc.out, len(text))
	return true
}

func (sc *scanner) putString(text string) { sc.put(stream.Bytes(text)) }

func (sc *scanner) putByte(c byte) {
	if len(sc.out) < cap(sc.out) {
		sc.out = append(sc.out, c)
		return
	}
	sc.digits[0] = c
	sc.put(sc.digits[:1])
}

func (sc *scanner) putInt(n int64) { sc.put(strconv.AppendInt(sc.digits[:0], n, 10)) }

// paint writes text in a colour, if it has one.
func (sc *scanner) paint(color string, text []byte) {
	if color == "" {
		sc.put(text)
		return
	}
	sc.putString(color)
	sc.put(text)
	sc.putString(sc.colors.reset)
}

func (q *query) groupLine() string {
	line := q.groupSeparator
	if q.colors.separator != "" {
		line = q.colors.separator + line + q.colors.reset
	}
	return line + "\n"
}

// putName writes the file's name and what follows it.
func (sc *scanner) putName(separator string) {
	sc.paint(sc.colors.name, stream.Bytes(sc.name()))
	switch {
	case sc.nullAfterName:
		sc.putByte(0)
	case separator == "\n":
		sc.endLine('\n')
	default:
		sc.paint(sc.colors.separator, stream.Bytes(separator))
	}
}

func (sc *scanner) putNumber(n int64, color, separator string) {
	var digits [20]byte
	text := strconv.AppendInt(digits[:0], n, 10)
	sc.paint(color, append(append(sc.digits[:0], "                    "[:max(sc.width-len(text), 0)]...), text...))
	sc.paint(sc.colors.separator, stream.Bytes(separator))
}

func (sc *scanner) chooseWidth(in *command.Reader) {
	size, regular := in.Remaining()
	if !regular {
		size = math.MaxInt64
	} else if sc.numbers {
		size++
	}
	sc.width = len(strconv.FormatInt(size, 10))
}

// prefix writes the fields before a line. Its column is 0 if it has none.
func (sc *scanner) prefix(r *record, column int) {
	separator := sc.contextSeparator
	if r.selected {
		separator = sc.matchSeparator
	}
	if sc.withName && !sc.heading {
		sc.putName(separator)
	}
	if sc.numbers {
		sc.putNumber(r.number, sc.colors.number, separator)
	}
	if sc.columns && column > 0 {
		sc.putNumber(int64(column), sc.colors.offset, separator)
	}
	if sc.offsets {
		sc.putNumber(r.offset, sc.colors.offset, separator)
	}
	if sc.initialTab && (sc.withName || sc.numbers || sc.offsets) && len(sc.content(r.text)) > 0 {
		sc.putByte('\t')
	}
}

// print writes a record, with whatever separates it from the one before.
func (sc *scanner) print(r record) {
	sc.meter.Step(8 + len(r.text)>>5)
	first, gap := !sc.anyShown, r.offset != sc.shownOffset
	sc.anyShown, sc.shownOffset = true, r.offset+int64(len(r.text))
	matches := sc.matchesOf(&r)
	switch {
	case sc.json:
		sc.printJSON(&r, matches, first)
		return
	case first && sc.heading && sc.withName:
		sc.putName("\n")
	case !first && gap && sc.separatesGroups:
		sc.putString(sc.groupLine())
	}
	if sc.replaces && len(matches) > 0 {
		r.text = sc.replace(&r, matches)
	}
	switch {
	case sc.onlyMatching && (len(matches) > 0 || !sc.ripgrep), sc.linePerMatch && len(matches) > 0:
		sc.printEachMatch(&r, matches)
	case sc.multiline:
		sc.printLines(r, matches, 0)
	default:
		sc.printLine(&r, matches, firstColumn(matches))
	}
}

func firstColumn(matches []span) int {
	if len(matches) == 0 {
		return 0
	}
	return matches[0].start + 1
}

// matchesOf returns the matches in a record, if they make a difference to how it is printed.
func (sc *scanner) matchesOf(r *record) []span {
	switch {
	case r.selected == sc.invert:
		return nil
	case !sc.onlyMatching && !sc.columns && !sc.linePerMatch && !sc.replaces && !sc.stats && sc.colors.match == "":
		return nil
	case sc.multiline && sc.invert:
		return nil
	case !sc.multiline:
		sc.findMatches(r.text)
	}
	return sc.spans
}

func (sc *scanner) printEachMatch(r *record, matches []span) {
	at, lineStart, number := 0, 0, r.number
	for _, match := range matches {
		if skipped := r.text[at:match.start]; sc.multiline {
			number += int64(bytes.Count(skipped, []byte{sc.terminator}))
			if i := bytes.LastIndexByte(skipped, sc.terminator); i >= 0 {
				lineStart = at + i + 1
			}
		}
		at = match.start
		one := record{r.text[at:match.end], number, r.offset + int64(at), r.selected}
		only := []span{{0, len(one.text)}}
		switch column := at - lineStart + 1; {
		case !sc.onlyMatching:
			one.text, only[0] = r.text[lineStart:], span{at - lineStart, match.end - lineStart}
			if end := bytes.IndexByte(one.text, sc.terminator); end >= 0 {
				one.text = one.text[:end+1]
			}
			sc.printLine(&one, only, column)
		case sc.multiline:
			sc.printLines(one, only, column)
		default:
			sc.printLine(&one, only, column)
		}
	}
}

// printLines prints each line of a record. Column is that of the first, or 0 for that of its first match.
func (sc *scanner) printLines(r record, matches []span, column int) {
	if column == 0 {
		column = firstColumn(matches)
	}
	for rest := r.text; len(rest) > 0; r.number++ {
		end := bytes.IndexByte(rest, sc.terminator) + 1
		if end == 0 {
			end = len(rest)
		}
		r.text, rest = rest[:end], rest[end:]
		sc.meter.Step(8)
		sc.printLine(&r, matches, column)
		r.offset += int64(end)
		for sc.shift += end; len(matches) > 0 && matches[0].end <= sc.shift; {
			matches = matches[1:]
		}
	}
	sc.shift = 0
}

func (sc *scanner) printLine(r *record, matches []span, column int) {
	if sc.validOnly && !utf8.Valid(r.text) {
		sc.withheld = sc.binary == binaryReport
		return
	}
	sc.prefix(r, column)
	text, from := command.Chomp(r.text, sc.terminator), 0
	if sc.trim {
		from = len(text) - len(bytes.TrimLeft(text, " \t\v\f\r"))
	}
	switch {
	case sc.maxColumns > 0 && len(r.text)-from > sc.maxColumns:
		sc.printLong(r, text, from, matches)
	case sc.colors.match != "":
		sc.highlight(text, from, matches)
	default:
		sc.put(text[from:])
	}
	if len(text) < len(r.text) {
		sc.putByte(sc.terminator)
	} else {
		sc.endLine(sc.terminator)
	}
}

func (sc *scanner) endLine(terminator byte) {
	if sc.crlf {
		sc.putByte('\r')
	}
	sc.putByte(terminator)
}

// highlight writes text from an offset on, with its matches in colour.
func (sc *scanner) highlight(text []byte, from int, matches []span) {
	for _, match := range matches {
		start, end := max(match.start-sc.shift, from), min(match.end-sc.shift, len(text))
		if start >= len(text) {
			break
		}
		if start < end {
			sc.put(text[from:start])
			sc.paint(sc.colors.match, text[start:end])
			from = end
		}
	}
	sc.put(text[from:])
}

// printLong stands in for a line that is longer than --max-columns.
func (sc *scanner) printLong(r *record, text []byte, from int, matches []span) {
	switch {
	case sc.preview:
		end := from
		for n := 0; n < sc.maxColumns && end < len(text); n++ {
			_, size := utf8.DecodeRune(text[end:])
			end += size
		}
		sc.highlight(text[:end], from, matches)
		if len(matches) == 0 {
			sc.putString(" [... omitted end of long line]")
			return
		}
		for len(matches) > 0 && matches[0].start-sc.shift < end {
			matches = matches[1:]
		}
		sc.putString(" [... " + strconv.Itoa(len(matches)) + " more match")
		if len(matches) != 1 {
			sc.putString("es")
		}
		sc.putByte(']')
	case len(matches) > 0 && !sc.onlyMatching:
		sc.putString("[Omitted long line with " + strconv.Itoa(len(matches)) + " matches]")
	case r.selected:
		sc.putString("[Omitted long matching line]")
	default:
		sc.putString("[Omitted long context line]")
	}
}

// summarize prints what is due at the end of a file.
func (sc *scanner) summarize(policy binaryPolicy) {
	skipped := sc.ripgrep && sc.isBinary && policy == binarySkip
	switch sc.mode {
	case printLines:
		if sc.json {
			sc.endJSON()
		} else if sc.ripgrep && (sc.withheld || skipped && sc.lines > 0) {
			sc.explainBinary(skipped)
		}
	case printCount, printMatchCount:
		if sc.ripgrep && (skipped || sc.lines == 0 && !sc.includeZero) {
			return
		}
		if sc.withName {
			sc.putName(":")
		}
		if sc.mode == printCount {
			sc.putInt(sc.lines)
		} else {
			sc.putInt(sc.matches)
		}
		sc.endLine('\n')
	case listMatching, listOthers, listAll:
		if sc.lines > 0 == (sc.mode == listMatching) && !skipped {
			sc.putName("\n")
		}
	case printNothing:
	}
}

func (sc *scanner) explainBinary(stopped bool) {
	if sc.withName {
		sc.paint(sc.colors.name, stream.Bytes(sc.name()))
		sc.putString(": ")
	}
	if stopped {
		sc.putString("WARNING: stopped searching binary file after match")
	} else {
		sc.putString("binary file matches")
	}
	sc.putString(` (found "\0" byte around offset ` + strconv.FormatInt(sc.binaryOffset, 10) + ")\n")
}
