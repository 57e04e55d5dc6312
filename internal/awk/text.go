package awk

import (
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/whelk-sh/whelk/internal/budget"
)

func asciiLength(s string) int {
	i := 0
	for i+8 <= len(s) && word(s, i)&highs == 0 {
		i += 8
	}
	for i < len(s) && s[i] < utf8.RuneSelf {
		i++
	}
	return i
}

func (m *machine) characterSize(s string) int {
	if m.Bytes {
		return min(len(s), 1)
	}
	_, size := utf8.DecodeRuneInString(s)
	return size
}

func (m *machine) countCharacters(s string) int {
	if m.Bytes {
		return len(s)
	}
	plain := asciiLength(s)
	m.Step(plain>>5 + (len(s)-plain)>>1)
	return plain + utf8.RuneCountInString(s[plain:])
}

// skip returns the bytes that the first n characters take.
func (m *machine) skip(s string, n int) int {
	if n = min(n, len(s)); m.Bytes {
		return n
	}
	i := asciiLength(s[:n])
	m.Step(i>>5 + n - i)
	for n -= i; n > 0 && i < len(s); n-- {
		i += m.characterSize(s[i:])
	}
	return i
}

// characterIndex remembers a place in the last long text, so that going through it by length and substr is linear.
type characterIndex struct {
	text              string
	count             int // -1 until it is known
	character, offset int
}

func (m *machine) indexOf(s string) *characterIndex {
	x := &m.characters
	switch same := unsafe.StringData(x.text) == unsafe.StringData(s); {
	case same && len(s) == len(x.text):
	case same && len(s) > len(x.text) && x.count == len(x.text): // appended to
		*x = characterIndex{text: s, count: x.count + m.countCharacters(s[x.count:])}
	default:
		*x = characterIndex{text: s, count: -1}
	}
	return x
}

func (m *machine) length(s string) int {
	if len(s) <= smallText {
		return m.countCharacters(s)
	}
	x := m.indexOf(s)
	if x.count < 0 {
		x.count = m.countCharacters(s)
	}
	return x.count
}

// substring returns count characters from a position, counted from 0.
func (m *machine) substring(s string, from, count int) string {
	if len(s) <= smallText {
		s = s[m.skip(s, from):]
		return s[:m.skip(s, count)]
	}
	x := m.indexOf(s)
	switch {
	case x.count == len(s):
		return s[min(from, len(s)):min(from+count, len(s))]
	case from < x.character:
		x.character, x.offset = 0, 0
	}
	x.character, x.offset = from, x.offset+m.skip(s[x.offset:], from-x.character)
	if s = s[x.offset:]; count >= len(s) {
		return s
	}
	return s[:m.skip(s, count)]
}

func (m *machine) changeCase(s string, upper bool) string {
	start, first, convert := len(m.scratch), byte('A'), unicode.ToLower
	if upper {
		first, convert = 'a', unicode.ToUpper
	}
	m.Step(2 + len(s)>>1)
	out := budget.Grow(m.meter, m.scratch, len(s)+len(s)/2)
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c-first < 26 {
			c ^= 0x20
		} else if c >= utf8.RuneSelf && !m.Bytes {
			if r, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				out, i = utf8.AppendRune(out, convert(r)), i+size-1
				continue
			}
		}
		out = append(out, c)
	}
	m.scratch = out
	return m.take(start)
}

func (m *machine) index(s, part string) int {
	if m.ignoreCase {
		s, part = m.changeCase(s, false), m.changeCase(part, false)
	}
	i := strings.Index(s, part)
	if i < 0 {
		m.Scan(len(s))
		return 0
	}
	m.Scan(i + len(part))
	return m.countCharacters(s[:i]) + 1
}
