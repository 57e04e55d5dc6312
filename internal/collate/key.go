package collate

import (
	"bytes"
	"encoding/binary"
	"math"
)

// Room is the most bytes that any key of a text of n bytes takes.
func Room(n int) int { return 2*n + 16 }

// VersionRoom is [Room] for [AppendVersion].
func VersionRoom(n int) int { return 6*n + 16 }

// Invert reverses the order of a key, in place.
func Invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}

// AppendText appends a key that orders text by its bytes.
func AppendText(key, text []byte) []byte {
	if len(text) > 16 && bytes.IndexByte(text, 0) < 0 && bytes.IndexByte(text, 1) < 0 {
		return append(append(key, text...), 0)
	}
	for _, c := range text {
		if c <= 1 {
			key, c = append(key, 1), c+1
		}
		key = append(key, c)
	}
	return append(key, 0)
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' <= 'z'-'a' }

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func appendInteger(key, digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	if len(digits) < 0xFF {
		key = append(key, byte(len(digits)))
	} else {
		key = binary.BigEndian.AppendUint32(append(key, 0xFF), uint32(len(digits)))
	}
	return append(key, digits...)
}

// AppendNumber appends a key for the decimal number that text starts with, of any length; no number is zero. With
// scaled, a suffix such as K or M counts before the digits do.
func AppendNumber(key, text []byte, scaled bool) []byte {
	const zero = 0x80
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	whole, rest := cutDigits(text)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
		fraction = bytes.TrimRight(fraction, "0")
	}
	start := len(key)
	key = append(append(appendInteger(append(key, zero+1), whole), fraction...), 0)
	if key[start+1] == 0 && len(fraction) == 0 {
		return append(key[:start], zero)
	}
	if scaled && len(rest) > 0 {
		key[start] += byte((bytes.IndexByte([]byte("kKMMGGTTPPEEZZYY"), rest[0]) + 2) / 2)
	}
	if negative {
		Invert(key[start:])
	}
	return key
}

// AppendFloat appends a key for a number, in which NaN comes first.
func AppendFloat(key []byte, f float64) []byte {
	var word uint64
	switch {
	case f < 0:
		word = ^math.Float64bits(f)
	case f >= 0:
		word = math.Float64bits(f) | 1<<63
	}
	return binary.BigEndian.AppendUint64(key, word)
}

// AppendVersion appends a key in the order of sort -V and ls -v: runs of digits are numbers, a tilde comes before
// everything, and a file's extensions only break ties.
func AppendVersion(key, text []byte) []byte {
	switch {
	case len(text) == 0 || string(text) == "." || string(text) == "..":
		return append(key, byte(len(text)))
	case text[0] == '.':
		key = append(key, 3)
	default:
		key = append(key, 4)
	}
	return appendRuns(appendRuns(key, text[:stemLength(text)]), text)
}

// stemLength leaves out the longest end that matches (\.[A-Za-z~][A-Za-z0-9~]*)*.
func stemLength(name []byte) int {
	stem := len(name)
	for i := stem - 1; i >= 0; i-- {
		switch c := name[i]; {
		case c == '.' && i+1 < stem && !isDigit(name[i+1]):
			stem = i
		case !isLetter(c) && !isDigit(c) && c != '~':
			return stem
		}
	}
	return stem
}

func appendRuns(key, text []byte) []byte {
	const tilde, endOfRun, other = 1, 2, 0xFF
	for {
		for ; len(text) > 0 && !isDigit(text[0]); text = text[1:] {
			switch c := text[0]; {
			case c == '~':
				key = append(key, tilde)
			case isLetter(c):
				key = append(key, c)
			default:
				key = append(key, other, c)
			}
		}
		var digits []byte
		digits, text = cutDigits(text)
		if key = appendInteger(append(key, endOfRun), digits); len(text) == 0 {
			return append(key, endOfRun)
		}
	}
}
