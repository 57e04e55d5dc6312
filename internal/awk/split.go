package awk

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

type method uint8

const (
	byBlanks method = iota
	byByte
	byPattern
	byCharacters
	byContent
	byWidths
	byQuotes
)

// splitter is a way to cut a text into fields.
type splitter struct {
	text   string
	method method
}

var blanks, commaSeparated = splitter{method: byBlanks}, splitter{method: byQuotes}

func splitterFor(separator string) splitter {
	switch {
	case separator == " ":
		return blanks
	case separator == "":
		return splitter{method: byCharacters}
	case len(separator) == 1:
		return splitter{separator, byByte}
	}
	return splitter{separator, byPattern}
}

// orNewline is the pattern of the separators in a paragraph.
func (s splitter) orNewline() string {
	if s.method == byByte {
		return regex.Quote(s.text) + "|\n"
	}
	return s.text + "|\n"
}

// split appends the fields of line from an offset, until there are at least n. It returns where to go on, or -1.
func (m *machine) split(spans []span, line string, from, n int, s splitter) ([]span, int) {
	if line == "" {
		return spans, -1
	}
	rest, before := -1, len(spans)
	switch s.method {
	case byBlanks:
		spans, rest = m.splitAtBlanks(spans, line, from, n)
	case byByte:
		spans, rest = m.splitAtByte(spans, line, from, n, s.text[0])
	case byPattern:
		spans = m.splitAt(spans, line, m.pattern(s.text))
	case byContent:
		spans = m.splitByContent(spans, line, m.pattern(s.text))
	case byWidths:
		spans = m.splitByWidths(spans, line, s.text)
	default:
		for start := 0; start < len(line); {
			end := start + m.characterSize(line[start:])
			spans, start = m.addSpan(spans, start, end), end
		}
	}
	m.Step(len(spans) - before + len(line)>>5)
	return spans, rest
}

func (m *machine) addSpan(spans []span, start, end int) []span {
	if len(spans) == cap(spans) {
		spans = budget.Grow(m.meter, spans, 1)
	}
	return append(spans, span{start, end})
}

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

func word(text string, i int) uint64 { return binary.LittleEndian.Uint64(stream.Bytes(text)[i:]) }

func isBlank(c byte) bool { return c == ' ' || c-'\t' < 2 }

func (m *machine) splitAtBlanks(spans []span, line string, i, n int) ([]span, int) {
	for len(spans) < n {
		for i < len(line) && isBlank(line[i]) {
			i++
		}
		if i >= len(line) {
			return spans, -1
		}
		start := i
		for ; i+8 <= len(line); i += 8 { // to the first byte that is a space or below
			w := word(line, i)
			if low := (w - ('!' * ones)) &^ w & highs; low != 0 {
				i += bits.TrailingZeros64(low) / 8
				break
			}
		}
		for i < len(line) && !isBlank(line[i]) {
			i++
		}
		if len(spans) == cap(spans) {
			spans = budget.Grow(m.meter, spans, 1)
		}
		spans = append(spans, span{start, i})
		i++
	}
	return spans, i
}

func (m *machine) splitAtByte(spans []span, line string, start, n int, separator byte) ([]span, int) {
	separators := uint64(separator) * ones
	for i := start; i < len(line); i += 8 {
		if len(spans) >= n {
			return spans, start
		}
		if cap(spans)-len(spans) < 8 {
			spans = budget.Grow(m.meter, spans, 8)
		}
		for found := equalBytes(line, i, separators); found != 0; found &= found - 1 {
			end := i + bits.TrailingZeros64(found)/8
			spans, start = append(spans, span{start, end}), end+1
		}
	}
	return m.addSpan(spans, start, len(line)), -1
}

// equalBytes has a high bit for each of the eight bytes from i on that equals its byte of a pattern.
func equalBytes(line string, i int, pattern uint64) uint64 {
	var w uint64
	beyond := 8 * max(i+8-len(line), 0) // bits
	if len(line) >= 8 {
		w = word(line, min(i, len(line)-8)) >> beyond
	} else {
		for j := len(line) - 1; j >= i; j-- {
			w = w<<8 | uint64(line[j])
		}
	}
	w ^= pattern
	return ^((w&^highs + ^uint64(highs)) | w) & (highs >> beyond)
}

func (m *machine) splitAt(spans []span, line string, p *pattern) []span {
	re, start := m.regexp(p), 0
	for from := 0; from < len(line); {
		m.Step(4)
		begin, end := re.Find(m.meter, stream.Bytes(line), from)
		if begin < 0 {
			break
		}
		if from = end + 1; end > begin {
			spans, start, from = m.addSpan(spans, start, begin), end, end
		}
	}
	if line == "" {
		return spans
	}
	return m.addSpan(spans, start, len(line))
}

func (m *machine) splitByContent(spans []span, line string, p *pattern) []span {
	for start, end := range m.matches(p, line) {
		spans = m.addSpan(spans, start, end)
	}
	return spans
}

func (m *machine) splitByWidths(spans []span, line, widths string) []span {
	at := 0
	pass := func(count string) int {
		n, err := strconv.Atoi(count)
		if count == "*" {
			n = len(line)
		} else if err != nil || n < 0 {
			m.failf("invalid FIELDWIDTHS value, near `%s'", count)
		}
		m.Step(8)
		at += m.skip(line[at:], n)
		return at
	}
	for width := range strings.FieldsSeq(widths) {
		if gap, rest, ok := strings.Cut(width, ":"); ok {
			width = rest
			pass(gap)
		}
		if at == len(line) {
			break
		}
		start := at
		spans = m.addSpan(spans, start, pass(width))
	}
	return spans
}

func (m *machine) splitCSV(fields []value, line string) []value {
	for more := line != ""; more; {
		m.Step(4)
		var field string
		if !strings.HasPrefix(line, `"`) {
			field, line, more = strings.Cut(line, ",")
		} else {
			field, line, more = m.cutQuoted(line[1:])
		}
		fields = budget.Append(m.meter, fields, input(field))
	}
	return fields
}

// cutQuoted reads a field from after its opening quote.
func (m *machine) cutQuoted(line string) (field, rest string, more bool) {
	start := len(m.scratch)
	for {
		m.Step(2)
		part, rest, closed := strings.Cut(line, `"`)
		m.put(part)
		if rest, more = strings.CutPrefix(rest, ","); more || !closed || rest == "" {
			return m.take(start), rest, more
		}
		m.put(`"`)
		line = strings.TrimPrefix(rest, `"`)
	}
}
