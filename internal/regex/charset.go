package regex

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// invalid plus a byte's value is the character that stands for a byte that is not UTF-8.
const invalid = unicode.MaxRune + 1

func decode(text []byte) (rune, int) {
	r, size := utf8.DecodeRune(text)
	if r == utf8.RuneError && size == 1 {
		return invalid + rune(text[0]), 1
	}
	return r, size
}

func decodeLast(text []byte) (rune, int) {
	r, size := utf8.DecodeLastRune(text)
	if r == utf8.RuneError && size == 1 {
		return invalid + rune(text[len(text)-1]), 1
	}
	return r, size
}

type byteSet [4]uint64

func (s *byteSet) has(c byte) bool { return s[c>>6]>>(c&63)&1 != 0 }
func (s *byteSet) add(c byte)      { s[c>>6] |= 1 << (c & 63) }

func (s *byteSet) union(other *byteSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *byteSet) meets(other *byteSet) bool {
	return s[0]&other[0]|s[1]&other[1]|s[2]&other[2]|s[3]&other[3] != 0
}

// charSet is a set of characters. Those of one byte are in a bitmap. The others are tested when they are met, so
// that a class of all Unicode's letters costs nothing to compile.
type charSet struct {
	narrow  byteSet
	ranges  [][2]rune
	classes []func(rune) bool
	nested  int // the cost of the sets that are among the classes
	// negated and folded apply to ranges and classes.
	negated, folded bool
	// takesInvalid lets a negated set match a byte that is not UTF-8.
	takesInvalid bool
}

// hasWide tests a character beyond ASCII.
func (s *charSet) hasWide(r rune) bool {
	found := s.lists(r)
	if r >= invalid {
		return found != s.negated && (found || s.takesInvalid)
	}
	if s.folded {
		for other := unicode.SimpleFold(r); other != r && !found; other = unicode.SimpleFold(other) {
			found = other >= utf8.RuneSelf && s.lists(other)
		}
	}
	return found != s.negated
}

func (s *charSet) lists(r rune) bool {
	for _, span := range s.ranges {
		if span[0] <= r && r <= span[1] {
			return true
		}
	}
	for _, class := range s.classes {
		if r < invalid && class(r) {
			return true
		}
	}
	return false
}

// cost is the steps that hasWide takes.
func (s *charSet) cost() int { return 1 + len(s.ranges)/2 + 4*len(s.classes) + s.nested }

func (s *charSet) mayBeWide() bool { return s.negated || len(s.ranges)+len(s.classes) > 0 }

// leads returns the bytes that a member can start with.
func (s *charSet) leads() byteSet {
	leads := s.narrow
	if s.mayBeWide() {
		leads[2], leads[3] = ^uint64(0), ^uint64(0)
	}
	return leads
}

func (s *charSet) addRange(low, high rune, bytes bool) {
	limit := rune(utf8.RuneSelf)
	if bytes {
		limit = 256
	}
	for c := low; c <= high && c < limit; c++ {
		s.narrow.add(byte(c))
	}
	if high >= limit && !bytes {
		s.ranges = append(s.ranges, [2]rune{max(low, limit), high})
	}
}

// class is a named set: its members in ASCII, and a test for the rest, which is nil if there are none.
type class struct {
	ascii [2]uint64
	wide  func(rune) bool
}

func (s *charSet) addClass(c class, negated, bytes bool) {
	if negated {
		c.ascii = [2]uint64{^c.ascii[0], ^c.ascii[1]}
		if bytes {
			s.narrow[2], s.narrow[3] = ^uint64(0), ^uint64(0)
		}
		inner := c.wide
		c.wide = func(r rune) bool { return inner == nil || !inner(r) }
	}
	s.narrow[0] |= c.ascii[0]
	s.narrow[1] |= c.ascii[1]
	if c.wide != nil && !bytes {
		s.classes = append(s.classes, c.wide)
	}
}

// finish applies case folding and then negation to what has been added.
func (s *charSet) finish(fold, negate, bytes bool) {
	if s.folded = fold; fold {
		letters := (s.narrow[1] | s.narrow[1]>>32) & upperBits
		s.narrow[1] |= letters | letters<<32
	}
	if negate {
		s.narrow[0], s.narrow[1], s.negated = ^s.narrow[0], ^s.narrow[1], !bytes
		if bytes {
			s.narrow[2], s.narrow[3] = ^s.narrow[2], ^s.narrow[3]
		}
	}
}

// The bitmaps of ASCII's classes: digits, blanks and controls lie in the first word, and letters in the second.
const (
	digitBits   = 0x3ff << '0'
	spaceBits   = 0x1f<<'\t' | 1<<' '
	controlBits = 1<<32 - 1
	upperBits   = (1<<26 - 1) << ('A' - 64)
	lowerBits   = upperBits << 32
	letterBits  = upperBits | lowerBits
	wordBits    = letterBits | 1<<('_'-64)
	allBits     = 1<<64 - 1
	graphBits   = allBits &^ controlBits &^ (1 << ' ')
)

func isLetter(r rune) bool {
	return unicode.IsLetter(r) || unicode.In(r, unicode.Nd, unicode.Nl, unicode.Other_Alphabetic)
}

func isWideWord(r rune) bool { return isLetter(r) || unicode.IsMark(r) }
func isWideSpace(r rune) bool {
	return unicode.IsSpace(r) && r != 0x85 && r != 0xa0 && r != 0x2007 && r != 0x202f
}
func isWidePrint(r rune) bool { return unicode.IsGraphic(r) || unicode.In(r, unicode.Cf, unicode.Co) }
func isWideGraph(r rune) bool { return isWidePrint(r) && !isWideSpace(r) }
func isWidePunct(r rune) bool { return isWideGraph(r) && !isLetter(r) }

func posixClass(name string) (class, bool) {
	switch name {
	case "alpha":
		return class{[2]uint64{0, letterBits}, isLetter}, true
	case "alnum":
		return class{[2]uint64{digitBits, letterBits}, isLetter}, true
	case "upper":
		return class{[2]uint64{0, upperBits}, unicode.IsUpper}, true
	case "lower":
		return class{[2]uint64{0, lowerBits}, unicode.IsLower}, true
	case "digit":
		return class{ascii: [2]uint64{digitBits, 0}}, true
	case "xdigit":
		return class{ascii: [2]uint64{digitBits, 0x7e | 0x7e<<32}}, true
	case "space":
		return class{[2]uint64{spaceBits, 0}, isWideSpace}, true
	case "blank":
		return class{[2]uint64{1<<'\t' | 1<<' ', 0}, func(r rune) bool { return isWideSpace(r) && unicode.Is(unicode.Zs, r) }}, true
	case "cntrl":
		return class{[2]uint64{controlBits, 1 << 63}, unicode.IsControl}, true
	case "print":
		return class{[2]uint64{allBits &^ controlBits, allBits >> 1}, isWidePrint}, true
	case "graph":
		return class{[2]uint64{graphBits, allBits >> 1}, isWideGraph}, true
	case "punct":
		return class{[2]uint64{graphBits &^ digitBits, allBits >> 1 &^ letterBits}, isWidePunct}, true
	}
	return class{}, false
}

func wordClass() class { return class{[2]uint64{digitBits, wordBits}, isWideWord} }

// unicodeClass looks up what \p names.
func unicodeClass(name string) (class, bool) {
	if _, value, ok := strings.Cut(name, "="); ok {
		name = value
	}
	if short, ok := unicode.CategoryAliases[name]; ok {
		name = short
	}
	var test func(rune) bool
	for _, tables := range []map[string]*unicode.RangeTable{unicode.Categories, unicode.Scripts, unicode.Properties} {
		if table := tables[name]; table != nil {
			test = func(r rune) bool { return unicode.Is(table, r) }
			break
		}
	}
	switch lower := strings.ToLower(name); {
	case test != nil:
	case lower == "any":
		test = func(rune) bool { return true }
	case lower == "ascii":
		return class{ascii: [2]uint64{allBits, allBits}}, true
	case lower == "alphabetic", lower == "uppercase", lower == "lowercase":
		return posixClass(lower[:5])
	case lower == "word":
		return wordClass(), true
	default:
		return posixClass(lower)
	}
	c := class{wide: test}
	for r := range rune(utf8.RuneSelf) {
		if test(r) {
			c.ascii[r>>6] |= 1 << (r & 63)
		}
	}
	return c, true
}

// side is what lies on one side of a position.
type side uint8

const (
	edge side = iota
	newline
	word
	other
)

func sideOf(r rune, bytes bool) side {
	switch {
	case r == '\n':
		return newline
	case r < 64 && uint64(digitBits)>>r&1 != 0, r >= 64 && r < 128 && uint64(wordBits)>>(r-64)&1 != 0:
		return word
	case r >= utf8.RuneSelf && r < invalid && !bytes && isWideWord(r):
		return word
	}
	return other
}

// assertion has bit 4*before+after set for each pair of sides between which it holds.
type assertion uint16

const (
	textStart     assertion = 0x000f
	lineStart     assertion = 0x00ff
	textEnd       assertion = 0x1111
	lineEnd       assertion = 0x3333
	afterWord     assertion = 0x0f00
	beforeWord    assertion = 0x4444
	wordStart               = beforeWord &^ afterWord
	wordEnd                 = afterWord &^ beforeWord
	wordBoundary            = wordStart | wordEnd
	notAfterWord            = ^afterWord
	notBeforeWord           = ^beforeWord
)

func (a assertion) holds(before, after side) bool { return a>>(4*before+after)&1 != 0 }
