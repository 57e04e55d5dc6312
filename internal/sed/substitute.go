package sed

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

type substitution struct {
	re             *regex.Regexp // nil for the last one used
	pieces         []piece
	lastGroup      int
	occurrence     int64
	global, prints bool
}

// piece is a part of a replacement: a text, then a group if it is not negative, then a change of case if not zero.
type piece struct {
	text       []byte
	group      int
	caseChange byte
}

func (s *substitution) parseReplacement(m *budget.Meter, text string) {
	next := piece{group: -1}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '&':
			next.group = 0
		case c != '\\' || i+1 == len(text):
			next.text = append(next.text, c)
			continue
		case isDigit(int(text[i+1])):
			i++
			next.group = int(text[i] - '0')
		case strings.IndexByte("LUElu", text[i+1]) >= 0:
			i++
			next.caseChange = text[i]
		default:
			escaped, length := unescape(text[i+1:])
			next.text, i = append(next.text, escaped), i+length
			continue
		}
		s.lastGroup = max(s.lastGroup, next.group)
		s.pieces, next = budget.Append(m, s.pieces, next), piece{group: -1}
	}
	if len(next.text) > 0 {
		s.pieces = budget.Append(m, s.pieces, next)
	}
}

func (e *editor) charSize(text []byte) int {
	if len(text) == 0 || text[0] < utf8.RuneSelf || e.bytes {
		return 1
	}
	_, size := utf8.DecodeRune(text)
	return size
}

// substitute runs an s command, and reports whether it replaced anything.
func (e *editor) substitute(s *substitution, re *regex.Regexp) bool {
	m, text, spans := &e.c.Meter, e.pattern.text, e.spans[:2*s.lastGroup+2]
	var count int64
	copied, lastEnd := 0, -1
	e.scratch = e.scratch[:0]
	for from := 0; from <= len(text) && re.Submatch(m, text, from, spans); {
		start, end := spans[0], spans[1]
		if from = end; start == end {
			if from += e.charSize(text[end:]); start == lastEnd {
				continue
			}
		}
		if count, lastEnd = count+1, end; count < s.occurrence {
			continue
		}
		e.scratch, copied = budget.Append(m, e.scratch, text[copied:start]...), end
		if e.expand(s, text, spans); !s.global {
			break
		}
	}
	if count < s.occurrence {
		return false
	}
	e.scratch = budget.Append(m, e.scratch, text[copied:]...)
	e.adoptScratch()
	return true
}

func (e *editor) adoptScratch() {
	e.c.Scan(len(e.scratch))
	e.pattern.text, e.pattern.buffer, e.pattern.borrowed, e.scratch = e.scratch, e.scratch, false, e.pattern.buffer
}

func (e *editor) expand(s *substitution, text []byte, spans []int) {
	var cases casing
	e.c.Step(2 * len(s.pieces))
	for i := range s.pieces {
		p := &s.pieces[i]
		if e.appendCased(p.text, &cases); p.group >= 0 && spans[2*p.group] >= 0 {
			e.appendCased(text[spans[2*p.group]:spans[2*p.group+1]], &cases)
		}
		switch p.caseChange {
		case 'L', 'U':
			cases.rest = p.caseChange
		case 'l', 'u':
			cases.next = p.caseChange - 0x20
		case 'E':
			cases = casing{}
		}
	}
}

// casing holds L, U or zero for the next character, and for those after it.
type casing struct{ next, rest byte }

func (e *editor) appendCased(text []byte, cases *casing) {
	m := &e.c.Meter
	for len(text) > 0 && *cases != (casing{}) {
		m.Step(2)
		change, size := cases.rest, e.charSize(text)
		if cases.next != 0 {
			change, cases.next = cases.next, 0
		}
		e.scratch = budget.Grow(m, e.scratch, utf8.UTFMax)
		switch r, _ := utf8.DecodeRune(text[:size]); {
		case r == utf8.RuneError:
			e.scratch = append(e.scratch, text[:size]...)
		case change == 'U':
			e.scratch = utf8.AppendRune(e.scratch, unicode.ToUpper(r))
		default:
			e.scratch = utf8.AppendRune(e.scratch, unicode.ToLower(r))
		}
		text = text[size:]
	}
	e.scratch = budget.Append(m, e.scratch, text...)
}

// translation is a y command. It has a table if it turns bytes into bytes.
type translation struct {
	table *[256]byte
	chars map[string]string
}

func newTranslation(from, to []string) (*translation, bool) {
	if len(from) != len(to) {
		return nil, false
	}
	t := &translation{table: new([256]byte), chars: make(map[string]string, len(from))}
	for c := range t.table {
		t.table[c] = byte(c)
	}
	for i, char := range from {
		if _, repeated := t.chars[char]; !repeated {
			t.chars[char] = to[i]
		}
		if len(char)+len(to[i]) > 2 {
			t.table = nil
		} else if t.table != nil {
			t.table[char[0]] = to[i][0]
		}
	}
	return t, true
}

func (e *editor) translate(t *translation) {
	m := &e.c.Meter
	if t.table != nil {
		e.pattern.own(m)
		m.Step(len(e.pattern.text) >> 2)
		for i, c := range e.pattern.text {
			e.pattern.text[i] = t.table[c]
		}
		return
	}
	e.scratch = e.scratch[:0]
	for text := e.pattern.text; len(text) > 0; {
		m.Step(4)
		char := stream.String(text[:e.charSize(text)])
		if text = text[len(char):]; t.chars[char] != "" {
			char = t.chars[char]
		}
		e.scratch = budget.AppendString(m, e.scratch, char)
	}
	e.adoptScratch()
}
