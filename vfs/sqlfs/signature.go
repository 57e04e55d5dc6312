package sqlfs

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/whelk-sh/whelk/vfs"
)

// signature has a bit set for each run of four bytes in a chunk, whatever the case of its letters. Its length is a
// power of two. An empty one rules nothing out.
//
// Runs of three would serve shorter literals, but a long source file holds nearly all the common ones.
type signature []byte

const (
	gramSize     = 4
	maxSignature = 8 << 10
	// A signature also covers the overlap bytes before its chunk, so every piece of text that is one longer is whole
	// in some signature.
	overlap = 31
)

// hashGram hashes the first four bytes of p to 16 bits.
func hashGram(p []byte) uint16 {
	return uint16((binary.LittleEndian.Uint32(p) | 0x20202020) * 0x9e3779b1 >> 16)
}

func sign(lead, chunk []byte) signature {
	// A search may decode UTF-16, whose bytes say nothing of its text.
	if lead == nil && (bytes.HasPrefix(chunk, []byte{0xff, 0xfe}) || bytes.HasPrefix(chunk, []byte{0xfe, 0xff})) {
		return nil
	}
	var set [maxSignature / 8]uint64
	words := set[:min(1<<bits.Len(uint(len(lead)+len(chunk))/16), len(set))]
	mask := uint16(len(words)*64 - 1)
	var seam [overlap + gramSize]byte
	for _, p := range [][]byte{append(append(seam[:0], lead...), chunk[:min(len(chunk), gramSize-1)]...), chunk} {
		for ; len(p) >= gramSize; p = p[1:] {
			bit := hashGram(p) & mask
			set[bit/64] |= 1 << (bit % 64)
		}
	}
	for len(words) > 1 && fold(words) {
		words = words[:len(words)/2]
	}
	s := make(signature, 0, 8*len(words))
	for _, word := range words {
		s = binary.LittleEndian.AppendUint64(s, word)
	}
	return s
}

// fold merges the second half of words into the first, unless more than half of the bits would then be set.
func fold(words []uint64) bool {
	low, high := words[:len(words)/2], words[len(words)/2:]
	count := 0
	for i := range low {
		count += bits.OnesCount64(low[i] | high[i])
	}
	if count > len(low)*64/2 {
		return false
	}
	for i := range low {
		low[i] |= high[i]
	}
	return true
}

// clause is the hashes of some literals' grams. A file satisfies it if it has any of the literals.
type clause [][]uint16

// compile returns the clauses of a query that signatures can test.
func compile(query vfs.Query) (clauses []clause) {
next:
	for _, literals := range query {
		var c clause
		for _, literal := range literals {
			var grams []uint16
			for p := []byte(literal[:min(len(literal), overlap+1)]); len(p) >= gramSize; p = p[1:] {
				grams = append(grams, hashGram(p))
			}
			if c = append(c, grams); grams == nil {
				continue next
			}
		}
		clauses = append(clauses, c)
	}
	return clauses
}

// admits reports whether the chunk may satisfy a clause.
func (s signature) admits(c clause) bool {
	if len(s) == 0 {
		return true
	}
next:
	for _, grams := range c {
		for _, gram := range grams {
			if s[int(gram/8)&(len(s)-1)]>>(gram%8)&1 == 0 {
				continue next
			}
		}
		return true
	}
	return false
}
