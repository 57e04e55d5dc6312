package jsonvalue

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// plainLength counts the leading bytes that are printable ASCII and need no escape, eight at a time.
func plainLength(text string) int {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(stream.Bytes(text[i:]))
		if special := (w | (w + ones) | (w - ' '*ones) | (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) & highs; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] < 0x7f && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

const recordSeparator = 0x1e

var endsWord = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '"': true, '[': true, ']': true, '{': true, '}': true, ',': true, ':': true}

// scanner cuts tokens out of the chunks of an input.
type scanner struct {
	source func() []byte
	chunk  []byte
	pos    int
	lines  int // before the chunk
	column int // of the chunk's start
	token  []byte
}

// refill moves to the next chunk, once this one is used up.
func (s *scanner) refill(m *budget.Meter) bool {
	if s.source == nil {
		return false
	}
	s.lines, s.column = s.position()
	s.chunk, s.pos = nil, 0
	if s.chunk = s.source(); s.chunk == nil {
		s.source = nil
	}
	m.Scan(len(s.chunk))
	return s.chunk != nil
}

func (s *scanner) position() (lines, column int) {
	read := s.chunk[:s.pos]
	last := bytes.LastIndexByte(read, '\n')
	if last < 0 {
		return s.lines, s.column + len(read)
	}
	return s.lines + bytes.Count(read, []byte{'\n'}), len(read) - last - 1
}

// word reads a bare token, and stops before the byte that ends it.
func (s *scanner) word(m *budget.Meter, sequence bool) string {
	for s.token = s.token[:0]; ; {
		rest := s.chunk[s.pos:]
		n := 0
		for n < len(rest) && !endsWord[rest[n]] && (rest[n] != recordSeparator || !sequence) {
			n++
		}
		s.pos += n
		if len(s.token) == 0 && (n < len(rest) || s.source == nil) {
			return stream.String(rest[:n])
		}
		if s.token = budget.Append(m, s.token, rest[:n]...); n < len(rest) || !s.refill(m) {
			return stream.String(s.token)
		}
	}
}

// quoted reads up to and over a closing quote. Plain text is ASCII without escapes.
func (s *scanner) quoted(m *budget.Meter) (text string, plain, closed bool) {
	rest := s.chunk[s.pos:]
	n := plainLength(stream.String(rest))
	if n < len(rest) && rest[n] == '"' {
		s.pos += n + 1
		return stream.String(rest[:n]), true, true
	}
	s.token = s.token[:0]
	for {
		for n < len(rest) && rest[n] != '"' {
			if rest[n] == '\\' {
				n++
			}
			n++
		}
		m.Step(n >> 2)
		if n < len(rest) {
			if s.pos += n + 1; len(s.token) == 0 {
				return stream.String(rest[:n]), false, true
			}
			s.token = budget.Append(m, s.token, rest[:n]...)
			return stream.String(s.token), false, true
		}
		s.token = budget.Append(m, s.token, rest...)
		if s.pos = len(s.chunk); !s.refill(m) {
			return "", false, false
		}
		rest, n = s.chunk, n-len(rest)
	}
}

// unescape returns the string that a quoted text stands for, or what is wrong with it.
func (h *Heap) unescape(text string) (Value, string) {
	out := h.Grow(nil, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c < ' ' {
			return Value{}, "Invalid string: control characters from U+0000 through U+001F must be escaped"
		}
		if c != '\\' {
			out = append(out, c)
			continue
		}
		i++
		if letter := strings.IndexByte(`"\/bfnrt`, text[i]); letter >= 0 {
			out = append(out, "\"\\/\b\f\n\r\t"[letter])
			continue
		}
		r, size, problem := unescapeRune(text[i-1:])
		if problem != "" {
			return Value{}, problem
		}
		out, i = utf8.AppendRune(out, r), i+size-2
	}
	if !utf8.Valid(out) {
		return h.String(stream.String(out)), ""
	}
	return h.Finish(out), ""
}

func unescapeRune(text string) (r rune, size int, problem string) {
	switch {
	case text[1] != 'u':
		return 0, 0, "Invalid escape"
	case len(text) < 6:
		return 0, 0, `Invalid \uXXXX escape`
	}
	high, err := strconv.ParseUint(text[2:6], 16, 16)
	if err != nil {
		return 0, 0, `Invalid characters in \uXXXX escape`
	}
	if high < 0xd800 || high > 0xdbff {
		return rune(high), 6, ""
	}
	if len(text) >= 12 && text[6:8] == `\u` {
		if low, err := strconv.ParseUint(text[8:12], 16, 16); err == nil && low >= 0xdc00 && low <= 0xdfff {
			return utf16.DecodeRune(rune(high), rune(low)), 12, ""
		}
	}
	return 0, 0, `Invalid \uXXXX\uXXXX surrogate pair escape`
}
