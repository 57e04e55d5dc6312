package search

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

// scanner searches one input at a time, a block of lines at a time.
type scanner struct {
	*query
	re    *regex.Regexp
	meter *budget.Meter
	// owner is set if the scanner runs on the command's task and passes its output on. A worker keeps its output,
	// and gives a file up when that passes room.
	owner *searcher
	out   []byte
	room  int

	target   *target
	label    string
	withName bool
	fileScan

	// Buffers that last from file to file.
	history, converted, replaced []byte
	contents, transcoded         []byte
	spans                        []span
	groups                       []int
	found                        []span // a worker's matching lines in its part of a block
	small                        [64]byte
	digits                       [24]byte
	// shift is where in its record the line starts that is being printed.
	shift int
}

// span is a range of bytes.
type span struct{ start, end int }

// fileScan is the state of the search of one input.
type fileScan struct {
	outcome
	start    int // of this file's output in out
	selected int64
	finished bool // no more lines can be selected
	gaveUp   bool

	block  []byte
	offset int64 // of the block
	parts  []part
	// line is the number of the line at counted in the block.
	line    int64
	counted int

	shown        int   // where in the block the lines start that have not been printed
	shownOffset  int64 // in the input, of the end of the last line printed
	pending      int   // lines of context still to print
	historyLines int
	resume       int64 // the offset after the last selected line

	isBinary     bool
	binaryOffset int64
	width        int // of numbers, with -T
}

func (sc *scanner) name() string {
	if sc.label == "" && sc.target != nil {
		if sc.label = sc.target.name(); sc.pathSeparator != "" {
			sc.label = strings.ReplaceAll(sc.label, "/", sc.pathSeparator)
		}
	}
	return sc.label
}

// scan searches an input, or prints what is due for one without a match if in is nil.
func (sc *scanner) scan(in *command.Reader, policy binaryPolicy) outcome {
	sc.fileScan = fileScan{start: len(sc.out), line: 1, finished: sc.limited && sc.maxCount == 0}
	sc.history = sc.history[:0]
	if in != nil {
		sc.read(in, policy)
		sc.err = in.Err()
	}
	if sc.gaveUp {
		sc.out = sc.out[:sc.start]
		return outcome{}
	}
	if sc.files, sc.scanned = 1, true; sc.lines > 0 {
		sc.matchedFiles = 1
	}
	sc.summarize(policy)
	sc.pass()
	if sc.owner != nil && sc.anyShown && sc.bytesPrinted == 0 {
		sc.owner.write(nil, true)
	}
	sc.bytesPrinted += int64(len(sc.out) - sc.start)
	return sc.outcome
}

// pass hands the output on, if the scanner is not a worker.
func (sc *scanner) pass() {
	if sc.owner != nil && len(sc.out) > 0 {
		sc.owner.write(sc.out, sc.bytesPrinted == 0)
		sc.bytesPrinted += int64(len(sc.out))
		sc.out = sc.out[:0]
	}
}

func (sc *scanner) read(in *command.Reader, policy binaryPolicy) {
	if sc.initialTab {
		sc.chooseWidth(in)
	}
	if sc.sniffEncoding {
		in = sc.decoded(in)
	}
	_, regular := in.Remaining()
	for !sc.finished || sc.pending > 0 {
		var block []byte
		if sc.multiline {
			block = sc.whole(in)
		} else {
			block = in.Lines(sc.terminator)
		}
		if len(block) == 0 {
			break
		}
		left, _ := in.Remaining()
		sc.scanMixed(block, policy, regular && left == 0)
		sc.pass()
	}
	if sc.finished && sc.limited && regular && sc.target == nil && !sc.ripgrep {
		in.Skip(sc.resume - sc.offset) // the next reader goes on after the last selected line
	}
}

// whole reads the rest of an input into a buffer that the next file will use again.
func (sc *scanner) whole(in *command.Reader) []byte {
	sc.contents = sc.contents[:0]
	for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
		sc.contents = budget.Append(sc.meter, sc.contents, chunk...)
	}
	return sc.contents
}

// decoded drops a byte-order mark, and turns UTF-16 that has one into UTF-8.
func (sc *scanner) decoded(in *command.Reader) *command.Reader {
	var order binary.ByteOrder
	switch head := stream.String(in.Peek()); {
	case strings.HasPrefix(head, "\uFEFF"):
		in.Consume(3)
		return in
	case strings.HasPrefix(head, "\xff\xfe"):
		order = binary.LittleEndian
	case strings.HasPrefix(head, "\xfe\xff"):
		order = binary.BigEndian
	default:
		return in
	}
	data := sc.whole(in)[2:]
	sc.transcoded = budget.Grow(sc.meter, sc.transcoded[:0], 2*len(data))
	for ; len(data) >= 2; data = data[2:] {
		sc.meter.Step(1)
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) && len(data) >= 4 {
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r != utf8.RuneError {
				data = data[2:]
			}
		}
		sc.transcoded = utf8.AppendRune(sc.transcoded, r)
	}
	return stream.FromBytes(sc.meter.Budget, sc.transcoded)
}

// scanMixed scans a block as text up to where the real tool would notice a NUL, and as binary from there on.
func (sc *scanner) scanMixed(block []byte, policy binaryPolicy, last bool) {
	if policy == binaryAsText || sc.terminator == 0 {
		sc.scanBlock(block, last)
		return
	}
	if !sc.isBinary {
		nul := bytes.IndexByte(block, 0)
		if nul < 0 {
			sc.scanBlock(block, last)
			return
		}
		bufferSize := int64(96 << 10)
		if sc.ripgrep {
			bufferSize = 64 << 10
		}
		sc.binaryOffset = sc.offset + int64(nul)
		text := bytes.LastIndexByte(block[:max(sc.binaryOffset/bufferSize*bufferSize-sc.offset, 0)], sc.terminator) + 1
		if sc.scanBlock(block[:text], false); sc.finished && sc.pending == 0 {
			return
		}
		block, sc.isBinary, sc.pending = block[text:], true, 0
	}
	if policy == binarySkip {
		if sc.finished = true; !sc.ripgrep || sc.mode != printLines {
			sc.lines, sc.matches = 0, 0
		}
		return
	}
	// In a binary file each NUL ends a line.
	sc.converted = budget.Append(sc.meter, sc.converted[:0], block...)
	sc.meter.Step(len(block) >> 2)
	for i, c := range sc.converted {
		if c == 0 {
			sc.converted[i] = sc.terminator
		}
	}
	sc.scanBlock(sc.converted, last)
}

func (sc *scanner) scanBlock(block []byte, last bool) {
	sc.block, sc.counted, sc.shown, sc.parts = block, 0, 0, nil
	if sc.owner != nil && len(block) >= parallelBlock && !sc.finished {
		sc.parts = sc.owner.split(block)
	}
	for pos := 0; pos < len(block) && !sc.finished; {
		start, end := sc.next(pos)
		if sc.stopOnNonmatch && sc.selected > 0 && start > pos && !sc.invert {
			sc.finished = true
			break
		}
		for sc.invert && pos < start && !sc.finished {
			lineEnd := sc.lineEnd(pos)
			sc.choose(pos, lineEnd)
			pos = lineEnd
		}
		if !sc.invert && start < end {
			sc.choose(start, end)
		}
		sc.finished = sc.finished || sc.stopOnNonmatch && sc.invert && sc.selected > 0 && start < end
		pos = end
	}
	sc.bytesRead = sc.offset + int64(len(block))
	if sc.mode == printLines && !sc.isBinary {
		sc.printTrailing(len(block))
		if !last {
			sc.remember()
		}
	}
	if sc.finished {
		sc.bytesRead = max(sc.shownOffset, sc.resume)
	}
	sc.offset += int64(len(block))
}

// lineEnd returns the start of the line after that at pos.
func (sc *scanner) lineEnd(pos int) int {
	sc.meter.Step(2)
	if i := bytes.IndexByte(sc.block[pos:], sc.terminator); i >= 0 {
		return pos + i + 1
	}
	return len(sc.block)
}

// next returns the first matching line from pos on, with its terminator, or an empty range at the end of the block.
func (sc *scanner) next(pos int) (start, end int) {
	switch {
	case sc.multiline:
		return sc.nextRegion(pos)
	case sc.crlf, sc.wholeLines != nil:
		for ; pos < len(sc.block); pos = end {
			end = sc.lineEnd(pos)
			line := sc.content(sc.block[pos:end])
			if sc.meter.Step(8); sc.wholeLines[string(line)] || sc.crlf && sc.re.Match(sc.meter, line) {
				return pos, end
			}
		}
		return pos, pos
	case sc.parts != nil:
		return sc.nextFromParts(pos)
	}
	return sc.findLine(sc.block, pos)
}

func (sc *scanner) findLine(block []byte, pos int) (start, end int) {
	if start, end = sc.re.FindLine(sc.meter, block, pos, sc.terminator); start < 0 {
		return len(block), len(block)
	}
	return start, min(end+1, len(block))
}

// nextRegion returns the lines that the next match touches, with those of the matches that follow without a gap. It
// leaves the matches in spans.
func (sc *scanner) nextRegion(pos int) (start, end int) {
	block := sc.block
	start, end, sc.spans = len(block), len(block), sc.spans[:0]
	for from := pos; ; {
		match := sc.nextMatch(block, from)
		if match.start < 0 || match.start == len(block) && block[len(block)-1] == sc.terminator {
			return start, end
		}
		if len(sc.spans) == 0 {
			start, end = pos+bytes.LastIndexByte(block[pos:match.start], sc.terminator)+1, match.start
		} else if match.start > end && bytes.IndexByte(block[end:match.start], sc.terminator) >= 0 {
			return start, end
		}
		if lastByte := max(match.start, match.end-1); lastByte >= end {
			end = sc.lineEnd(lastByte)
		}
		sc.spans = budget.Append(sc.meter, sc.spans, span{match.start - start, match.end - start})
		from = max(match.end, match.start+1)
	}
}

func (sc *scanner) nextMatch(text []byte, from int) span {
	start, end := sc.re.Find(sc.meter, text, from)
	return span{start, end}
}

// content returns a line without its ending.
func (sc *scanner) content(line []byte) []byte {
	if line = command.Chomp(line, sc.terminator); sc.crlf {
		return command.Chomp(line, '\r')
	}
	return line
}

// findMatches leaves the matches in a line in spans. Only rg takes empty ones.
func (sc *scanner) findMatches(line []byte) {
	line, sc.spans = sc.content(line), sc.spans[:0]
	for from, last := 0, -1; from <= len(line); {
		match := sc.nextMatch(line, from)
		if match.start < 0 {
			return
		}
		if match.end > match.start || sc.ripgrep && match.start != last {
			sc.spans = budget.Append(sc.meter, sc.spans, match)
		}
		if from, last = match.end, match.end; match.end <= match.start {
			_, size := utf8.DecodeRune(line[from:])
			from += max(size, 1)
		}
	}
}

// choose deals with a selected line, or with several that one match spans.
func (sc *scanner) choose(start, end int) {
	sc.lines++
	sc.selected++
	sc.resume, sc.finished = sc.offset+int64(end), sc.limited && sc.selected >= sc.maxCount
	if (sc.stats || sc.mode == printMatchCount) && !sc.invert {
		if sc.multiline && sc.stats {
			sc.lines += int64(bytes.Count(sc.block[start:end-1], []byte{sc.terminator}))
		} else if !sc.multiline {
			sc.findMatches(sc.block[start:end])
		}
		sc.matches += int64(len(sc.spans))
	}
	switch {
	case sc.mode == printCount, sc.mode == printMatchCount:
	case sc.mode != printLines:
		sc.finished = sc.finished || !sc.stats
	case sc.isBinary && !sc.json:
		sc.withheld, sc.finished = true, true
	default:
		sc.printSelected(start, end)
	}
}
