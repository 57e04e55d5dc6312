package printf

import (
	"strings"
	"unicode/utf8"
)

// Dialect is a set of backslash escapes.
type Dialect uint8

const (
	// Format is that of printf's format: \NNN is octal, and quotes may be escaped.
	Format Dialect = iota
	// Echo is that of echo -e: \0NNN is octal, and \c ends the output.
	Echo
	// Argument is that of %b: Echo, where \NNN is octal too.
	Argument
	// ANSI is that of $'…': Format, where \cX is a control character.
	ANSI
)

// AppendUnescaped appends text with its escapes replaced, and reports whether a \c cut it short. The result is never
// longer than text.
func AppendUnescaped(dst []byte, text string, dialect Dialect) (result []byte, stopped bool) {
	for {
		before, _, found := strings.Cut(text, `\`)
		if dst = append(dst, before...); !found {
			return dst, false
		}
		var length int
		if dst, length = AppendEscape(dst, text[len(before):], dialect); length == 0 {
			return dst, true
		}
		text = text[len(before)+length:]
	}
}

// AppendEscape appends the meaning of the escape at the start of text and returns its length, or 0 for a \c that ends
// the output. An unknown escape gives only its backslash, with length 1.
func AppendEscape(dst []byte, text string, dialect Dialect) (result []byte, length int) {
	if len(text) < 2 {
		return append(dst, '\\'), 1
	}
	c, quotes := text[1], dialect == Format || dialect == ANSI
	if i := strings.IndexByte(`abeEfnrtv\`, c); i >= 0 {
		return append(dst, "\a\b\x1b\x1b\f\n\r\t\v\\"[i]), 2
	}
	switch {
	case quotes && (c == '"' || c == '\'' || c == '?'):
		return append(dst, c), 2
	case c == 'c' && !quotes:
		return dst, 0
	case c == 'c' && dialect == ANSI && len(text) > 2:
		if text[2] == '?' {
			return append(dst, 0x7f), 3
		}
		if strings.HasPrefix(text[2:], `\\`) {
			return append(dst, '\\'&0x1f), 4
		}
		return append(dst, text[2]&0x1f), 3
	case c == '0' && !quotes:
		value, count := digits(text[2:], 8, 3)
		return append(dst, byte(value)), 2 + count
	case '0' <= c && c <= '7' && dialect != Echo:
		value, count := digits(text[1:], 8, 3)
		return append(dst, byte(value)), 1 + count
	case dialect == ANSI && strings.HasPrefix(text[1:], "x{"):
		value, count := digits(text[3:], 16, len(text))
		return append(dst, byte(value)), len(text) - len(strings.TrimPrefix(text[3+count:], "}"))
	case c == 'x':
		if value, count := digits(text[2:], 16, 2); count > 0 {
			return append(dst, byte(value)), 2 + count
		}
	case c == 'u' || c == 'U':
		most := 4
		if c == 'U' {
			most = 8
		}
		if value, count := digits(text[2:], 16, most); count > 0 {
			return appendCodePoint(dst, value), 2 + count
		}
	}
	return append(dst, '\\'), 1
}

// appendCodePoint also encodes surrogates and values beyond Unicode, as the C library does.
func appendCodePoint(dst []byte, value uint32) []byte {
	if value < utf8.RuneSelf {
		return append(dst, byte(value))
	}
	if value > 0x7fffffff {
		return dst
	}
	following := 1
	for value >= 1<<(5*following+6) {
		following++
	}
	dst = append(dst, byte(0xff<<(7-following))|byte(value>>(6*following)))
	for following--; following >= 0; following-- {
		dst = append(dst, 0x80|byte(value>>(6*following))&0x3f)
	}
	return dst
}

func digits(text string, base uint32, most int) (value uint32, count int) {
	for ; count < min(most, len(text)); count++ {
		c := text[count]
		if c >= 'A' {
			c |= 0x20
		}
		digit := strings.IndexByte("0123456789abcdef"[:base], c)
		if digit < 0 {
			break
		}
		value = value*base + uint32(digit)
	}
	return value, count
}
