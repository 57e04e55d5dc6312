// Package glob matches shell patterns.
//
// Start with [Compile], or [CompilePath] where a slash is special. Every text is a pattern: what cannot be parsed
// stands for itself. A match costs at most the product of the two lengths, or a small power of it with extended
// groups, and is charged. A compiled pattern is safe for concurrent use.
package glob

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Options changes how a pattern is read.
type Options uint8

// The options, which may be combined.
const (
	Extended Options = 1 << iota // ?(…) *(…) +(…) @(…) !(…)
	Fold                         // ignore case
	Bytes                        // a character is a byte
	Period                       // a leading period must be matched by a period
)

// SizeFactor times a pattern's length bounds the memory that compiling it takes, for a caller whose patterns are large.
const SizeFactor = 80

// Pattern is a compiled pattern.
type Pattern struct {
	// Mismeasured says that ${x/…} finds the pattern nowhere. Bash tries a pattern without stars or groups only on
	// texts of its length, and overcounts a bracket that starts with [^].
	Mismeasured bool

	options  Options
	tokens   []token
	segments []segment // what lies between the stars; nil if there is an extended group
	few      struct {  // room for the usual pattern
		tokens   [2]token
		segments [2]segment
	}
}

type kind uint8

const (
	literal kind = iota
	anyChar
	charClass
	star
	group
)

type token struct {
	kind         kind
	operator     byte // of a group
	text         string
	class        *class
	alternatives [][]token
}

// segment matches a fixed number of characters.
type segment []token

// Compile reads a pattern, in which a backslash quotes the next character.
func Compile(pattern string, options Options) *Pattern {
	c := compiler{options: options}
	p := &Pattern{options: options}
	p.tokens, p.segments = c.sequence(p.few.tokens[:0], pattern), p.few.segments[:0]
	start := 0
	for i, t := range p.tokens {
		switch t.kind {
		case group:
			p.segments = nil
			return p
		case star:
			p.segments, start = append(p.segments, p.tokens[start:i]), i+1
		default:
		}
	}
	p.segments = append(p.segments, p.tokens[start:])
	p.Mismeasured = c.excludesBracket && len(p.segments) == 1
	return p
}

// Literal returns the one text that the pattern matches, if there is only one.
func (p *Pattern) Literal() (string, bool) {
	if len(p.segments) != 1 {
		return "", false
	}
	return p.plain(p.segments[0])
}

func (p *Pattern) plain(s segment) (string, bool) {
	switch {
	case len(s) == 0:
		return "", true
	case len(s) == 1 && s[0].kind == literal && p.options&Fold == 0:
		return s[0].text, true
	}
	return "", false
}

// Match reports whether the pattern matches all of text.
func (p *Pattern) Match(m *budget.Meter, text string) bool {
	if p.options&Period != 0 && strings.HasPrefix(text, ".") && !startsWithPeriod(p.tokens) {
		return false
	}
	if p.segments == nil {
		ends := p.ends(m, text, 0)
		return len(ends) > 0 && ends[len(ends)-1] == len(text)
	}
	m.Step(2)
	at := p.forward(m, p.segments[0], text, 0)
	last := len(p.segments) - 1
	if at < 0 || last == 0 {
		return at == len(text)
	}
	end := p.backward(m, p.segments[last], text, len(text))
	return end >= at && p.leftmost(m, p.segments[1:last], text[:end], at) >= 0
}

func startsWithPeriod(tokens []token) bool {
	if len(tokens) == 0 {
		return false
	}
	first := tokens[0]
	for _, alternative := range first.alternatives {
		if first.operator != '!' && startsWithPeriod(alternative) {
			return true
		}
	}
	if first.operator == '?' || first.operator == '*' {
		return startsWithPeriod(tokens[1:])
	}
	return first.kind == literal && first.text[0] == '.'
}

// Prefix returns the length of the shortest or longest start of text that matches, or -1.
func (p *Pattern) Prefix(m *budget.Meter, text string, longest bool) int {
	if p.segments == nil {
		ends := p.ends(m, text, 0)
		switch {
		case len(ends) == 0:
			return -1
		case longest:
			return ends[len(ends)-1]
		}
		return ends[0]
	}
	at := p.forward(m, p.segments[0], text, 0)
	last := len(p.segments) - 1
	switch {
	case at < 0 || last == 0:
		return at
	case !longest:
		return p.leftmost(m, p.segments[1:], text, at)
	}
	if at = p.leftmost(m, p.segments[1:last], text, at); at < 0 {
		return -1
	}
	if _, end := p.searchBack(m, p.segments[last], text[at:]); end >= 0 {
		return at + end
	}
	return -1
}

// Suffix returns where the shortest or longest end of text that matches starts, or -1.
func (p *Pattern) Suffix(m *budget.Meter, text string, longest bool) int {
	if p.segments == nil {
		found := -1
		for at := 0; at <= len(text) && (found < 0 || !longest); at += p.width(text[at:]) {
			if p.Match(m, text[at:]) {
				found = at
			}
		}
		return found
	}
	last := len(p.segments) - 1
	at := p.backward(m, p.segments[last], text, len(text))
	for i := last - 1; i >= 0 && at >= 0; i-- {
		if i == 0 && longest {
			at, _ = p.search(m, p.segments[0], text[:at], 0)
		} else {
			at, _ = p.searchBack(m, p.segments[i], text[:at])
		}
	}
	return at
}

// Find returns the leftmost, longest match, or -1, -1.
func (p *Pattern) Find(m *budget.Meter, text string) (start, end int) {
	if p.segments == nil {
		for ; start <= len(text); start += p.width(text[start:]) {
			if length := p.Prefix(m, text[start:], true); length >= 0 {
				return start, start + length
			}
		}
		return -1, -1
	}
	start, end = p.search(m, p.segments[0], text, 0)
	if start < 0 || len(p.segments) == 1 {
		return start, end
	}
	// What a star cannot reach from the first place, it cannot reach from a later one.
	if length := p.Prefix(m, text[start:], true); length >= 0 {
		return start, start + length
	}
	return -1, -1
}

// leftmost matches each segment as early as it can, and returns where the last ends, or -1.
func (p *Pattern) leftmost(m *budget.Meter, segments []segment, text string, at int) int {
	for i := 0; i < len(segments) && at >= 0; i++ {
		_, at = p.search(m, segments[i], text, at)
	}
	return at
}

func (p *Pattern) search(m *budget.Meter, s segment, text string, from int) (start, end int) {
	if plain, ok := p.plain(s); ok {
		if start = strings.Index(text[from:], plain); start < 0 {
			m.Scan(len(text) - from)
			return -1, -1
		}
		m.Scan(start)
		return from + start, from + start + len(plain)
	}
	for ; from <= len(text); from += p.width(text[from:]) {
		if first := &s[0]; first.kind == charClass && len(first.class.ranges) < 8 {
			passed := from
			for from < len(text) && text[from] < utf8.RuneSelf && !first.class.holds(rune(text[from]), p.options&Fold != 0) {
				from++
			}
			m.Step(from - passed)
		}
		if end = p.forward(m, s, text, from); end >= 0 {
			return from, end
		}
	}
	return -1, -1
}

func (p *Pattern) searchBack(m *budget.Meter, s segment, text string) (start, end int) {
	if plain, ok := p.plain(s); ok {
		start = strings.LastIndex(text, plain)
		if m.Scan(len(text) - start); start < 0 {
			return -1, -1
		}
		return start, start + len(plain)
	}
	for end = len(text); end >= 0; {
		if start = p.backward(m, s, text, end); start >= 0 {
			return start, end
		}
		_, size := p.lastChar(text[:end])
		end -= max(size, 1)
	}
	return -1, -1
}

// forward matches a segment at a place, and returns where it ends, or -1.
func (p *Pattern) forward(m *budget.Meter, s segment, text string, at int) int {
	for i := range s {
		t := &s[i]
		m.Scan(len(t.text))
		if t.kind == literal && p.options&Fold == 0 {
			if !strings.HasPrefix(text[at:], t.text) {
				return -1
			}
			at += len(t.text)
			continue
		}
		r, size := p.options.char(text[at:])
		if size == 0 || !p.accepts(m, t, r) {
			return -1
		}
		at += size
	}
	return at
}

// backward matches a segment that ends at a place, and returns where it starts, or -1.
func (p *Pattern) backward(m *budget.Meter, s segment, text string, at int) int {
	for i := len(s) - 1; i >= 0; i-- {
		t := &s[i]
		m.Scan(len(t.text))
		if t.kind == literal && p.options&Fold == 0 {
			if !strings.HasSuffix(text[:at], t.text) {
				return -1
			}
			at -= len(t.text)
			continue
		}
		r, size := p.lastChar(text[:at])
		if size == 0 || !p.accepts(m, t, r) {
			return -1
		}
		at -= size
	}
	return at
}

// accepts tests one character. Under Fold, each literal token is one character.
func (p *Pattern) accepts(m *budget.Meter, t *token, r rune) bool {
	switch t.kind {
	case literal:
		want, _ := p.options.char(t.text)
		return want == r || unicode.ToLower(want) == unicode.ToLower(r)
	case charClass:
		m.Step(len(t.class.ranges) / 4)
		return t.class.holds(r, p.options&Fold != 0)
	default:
		return true
	}
}

// rawByte is added to a byte that is not a character, which puts it beyond Unicode.
const rawByte = 0x110000

func (o Options) char(text string) (rune, int) {
	switch {
	case text == "":
		return 0, 0
	case text[0] < utf8.RuneSelf:
		return rune(text[0]), 1
	}
	if r, size := utf8.DecodeRuneInString(text); size > 1 && o&Bytes == 0 {
		return r, size
	}
	return rawByte + rune(text[0]), 1
}

func (p *Pattern) lastChar(text string) (rune, int) {
	_, size := utf8.DecodeLastRuneInString(text)
	if p.options&Bytes != 0 {
		size = min(size, 1)
	}
	return p.options.char(text[len(text)-size:])
}

// width is the length of the next character, or 1 at the end.
func (p *Pattern) width(text string) int {
	_, size := p.options.char(text)
	return max(size, 1)
}

// HasMeta reports whether a pattern may match anything but its own unquoted text.
func HasMeta(pattern string, options Options) bool {
	bracket := false
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '*', '?':
			return true
		case '[':
			bracket = true
		case ']':
			if bracket {
				return true
			}
		case '+', '@', '!':
			if options&Extended != 0 && strings.HasPrefix(pattern[i+1:], "(") {
				return true
			}
		}
	}
	return false
}

// MayHaveMeta is a quick test that is true of any text that HasMeta is true of, or that could start such a pattern.
func MayHaveMeta(text string) bool {
	for i := range len(text) {
		if c := text[i]; c == '*' || c == '?' || c == '[' || c == '(' {
			return true
		}
	}
	return false
}

// AppendQuoted appends a pattern that matches only text.
func AppendQuoted(pattern []byte, text string) []byte {
	for i := range len(text) {
		switch text[i] {
		case '\\', '*', '?', '[', ']', '(', ')', '|', '!', '^', '-', '+', '@':
			pattern = append(pattern, '\\')
		}
		pattern = append(pattern, text[i])
	}
	return pattern
}

// Unquote removes a pattern's backslashes.
func Unquote(pattern string) string {
	if strings.IndexByte(pattern, '\\') < 0 {
		return pattern
	}
	text := make([]byte, 0, len(pattern))
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		text = append(text, pattern[i])
	}
	return string(text)
}
