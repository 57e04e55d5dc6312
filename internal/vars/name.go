// Package vars stores a shell's variables, in a table that a subshell shares until it writes.
package vars

import (
	"hash/maphash"
	"math/rand/v2"
)

var seed = maphash.MakeSeed()

// Name is a variable's name, hashed once, when the script is parsed.
type Name struct {
	Text string
	hash uint64
}

// NameOf hashes a name.
func NameOf(text string) Name {
	if len(text) > shortName {
		return Name{text, maphash.String(seed, text)}
	}
	var hash uint64
	for i := range len(text) {
		hash = hash<<8 | uint64(text[i])
	}
	hash *= multiplier
	return Name{text, hash ^ hash>>32}
}

// A short name's hash is a one-to-one function of its bytes, so that finding it needs no comparison of text.
const shortName = 8

var multiplier = rand.Uint64() | 1

func (n Name) is(other Name) bool {
	return n.hash == other.hash && len(n.Text) == len(other.Text) && (len(n.Text) <= shortName || n.Text == other.Text)
}

// IsNameStart reports whether a name can start with c.
func IsNameStart(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// NameLength is the length of the name at the start of text, or 0.
func NameLength(text string) int {
	i := 0
	for i < len(text) && (IsNameStart(text[i]) || i > 0 && '0' <= text[i] && text[i] <= '9') {
		i++
	}
	return i
}

// IsName reports whether text is a variable's name.
func IsName(text string) bool { return text != "" && NameLength(text) == len(text) }

// SubscriptEnd returns the index of the bracket that closes the one at the start of text, or -1.
func SubscriptEnd(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '[':
			depth++
		case c == ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// ParseInt reads an integer that is written as the shell would print it.
func ParseInt(text string) (n int64, ok bool) {
	digits := text
	if len(text) > 1 && text[0] == '-' {
		digits = text[1:]
	}
	if digits == "" || len(digits) > 18 || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	if len(digits) < len(text) {
		n = -n
	}
	return n, true
}
