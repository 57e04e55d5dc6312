package regex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
)

// needle seeks a literal. It looks for its rarest byte with bytes.IndexByte. Where that byte proves common, or has two
// cases, it looks for two bytes at once, eight positions at a time.
type needle struct {
	literal
	rare, second int // offsets in the text
	// credit is what IndexByte has skipped, less a price for each stop. The needle seeks pairs while it is negative.
	credit int
}

// rarity ranks a byte by how seldom it occurs in code, logs and prose.
func rarity(c byte) int {
	const commonFirst = " et\tarnsio\nlcdu0p,fm.h1g()\"/_2=b-:yvx*w3k4{}5S8T6E97ACRI;[]NPDOLFM'B<>#UH&G!+VW\\jq|zXK%Y$`@?QJZ~^"
	if i := strings.IndexByte(commonFirst, c); i >= 0 {
		return i
	}
	if c >= 0xc0 { // leads a character, and is shared by a whole script
		return 10
	}
	return 60
}

const (
	stopPrice = 96
	maxCredit = 32 * stopPrice
)

func newNeedle(l literal) needle {
	n := needle{literal: l, credit: maxCredit}
	rarest := func(but int) (at int) {
		best := -1
		for i := range len(l.text) {
			if rank := rarity(l.text[i]); rank > best && i != but {
				at, best = i, rank
			}
		}
		return at
	}
	n.rare = rarest(-1)
	n.second = rarest(n.rare)
	return n
}

// caseBit is what to set in a byte so that it equals that at an offset of the text in either case.
func (n *needle) caseBit(offset int) byte {
	if n.fold && isLower(n.text[offset]) {
		return 0x20
	}
	return 0
}

// index returns the first position in [from, limit) at which the needle starts, or -1.
func (n *needle) index(m *budget.Meter, text []byte, from, limit int) int {
	limit = min(limit, len(text)-len(n.text)+1)
	for from < limit {
		var skip int
		if n.caseBit(n.rare) == 0 && (n.credit >= 0 || len(n.text) == 1) {
			if skip = bytes.IndexByte(text[from+n.rare:limit+n.rare], n.text[n.rare]); skip < 0 {
				n.credit = min(n.credit+limit-from, maxCredit)
				return -1
			}
			if n.credit = min(n.credit+skip-stopPrice, maxCredit); n.credit < 0 {
				n.credit = -64 << 10
			}
		} else {
			skip = indexPair(text[from+n.rare:limit+n.rare], text[from+n.second:limit+n.second],
				n.text[n.rare], n.text[n.second], 0x7f&^n.caseBit(n.rare)&^n.caseBit(n.second))
			if skip < 0 {
				n.credit = min(n.credit+limit-from, maxCredit)
				return -1
			}
			n.credit = min(n.credit+skip+1, maxCredit)
		}
		if from += skip; hasPrefix(text[from:], n.text, n.fold) {
			return from
		}
		n.learn(m, text[from:])
		from++
	}
	return -1
}

// learn makes the second byte one that would have ruled out a near miss.
func (n *needle) learn(m *budget.Meter, miss []byte) {
	m.Step(2 + len(n.text)>>3)
	if miss[n.second]|n.caseBit(n.second) != n.text[n.second] {
		return
	}
	at := len(n.text) - 1
	for miss[at]|n.caseBit(at) == n.text[at] {
		at--
	}
	n.second = at
}

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// indexPair returns the first i at which a[i] is wantA and b[i] is wantB in the bits of the mask, or -1. The mask
// lacks the top bit, so that adding to all bytes at once carries into none.
func indexPair(a, b []byte, wantA, wantB, mask byte) int {
	wa, wb, m := ones*uint64(wantA), ones*uint64(wantB), ones*uint64(mask)
	// The top bit of each byte of the result is set where the pair is not.
	misses := func(x, y []byte) uint64 {
		return ((binary.LittleEndian.Uint64(x)^wa)|(binary.LittleEndian.Uint64(y)^wb))&m + ^uint64(highs)
	}
	b = b[:len(a)]
	i := 0
	for ; i < len(a)-63; i += 64 {
		x, y := (*[64]byte)(a[i:i+64]), (*[64]byte)(b[i:i+64])
		if misses(x[:], y[:])&misses(x[8:], y[8:])&misses(x[16:], y[16:])&misses(x[24:], y[24:])&
			misses(x[32:], y[32:])&misses(x[40:], y[40:])&misses(x[48:], y[48:])&misses(x[56:], y[56:])&highs != highs {
			break
		}
	}
	for ; i < len(a)-7; i += 8 {
		if found := highs &^ misses(a[i:], b[i:]); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for ; i < len(a); i++ {
		if ((a[i]^wantA)|(b[i]^wantB))&mask == 0 {
			return i
		}
	}
	return -1
}
