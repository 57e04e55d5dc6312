package regex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/collate"
	"github.com/whelk-sh/whelk/internal/stream"
)

// manyWords is the number of plain patterns from which a dictionary is faster than a trie, whose automaton takes long
// to build and outgrows the processor's caches.
const manyWords = 512

// dictionary is a large set of literals. A hash of the first few bytes picks a bucket, in which the words are sorted.
type dictionary struct {
	text    []byte
	words   []dictionaryWord
	buckets []int32  // where each starts in words, and then their end
	present []uint64 // a bit for each finer hash, which rules out most places
	// headMask keeps the bytes that are hashed, which every word has. It drops the bit that tells cases apart if they fold.
	headMask          uint64
	shift             uint
	shortest, longest int
	fold              bool
	leads             byteSet
}

type dictionaryWord struct {
	start, length uint32
	rank          int32 // among the patterns
	prefix        int32 // the longest other word that this one starts with, or -1
}

const (
	bucketBytes = 4
	finerBits   = 5
)

// arePlain reports whether each pattern matches just its own text.
func (p *parser) arePlain(patterns []string) bool {
	special := ""
	if p.Dialect != Fixed {
		special = `\.[]()*+?{}|^$`
	}
	total := 0
	for _, pattern := range patterns {
		p.meter.Step(2 + len(pattern))
		wide := strings.ContainsFunc(pattern, func(r rune) bool { return r >= utf8.RuneSelf })
		if pattern == "" || strings.ContainsAny(pattern, special) || wide && !p.Bytes && (p.IgnoreCase || !utf8.ValidString(pattern)) {
			return false
		}
		total += len(pattern) + 2*bucketBytes
	}
	return total < endless && !p.FreeSpacing
}

func (p *parser) dictionaryNode(patterns []string) *node {
	d := &dictionary{shortest: endless, fold: p.IgnoreCase}
	total := 0
	for _, pattern := range patterns {
		d.shortest, d.longest, total = min(d.shortest, len(pattern)), max(d.longest, len(pattern)), total+len(pattern)
		addTextLead(&d.leads, string([]byte{d.byteOf(pattern[0])}), d.fold)
		p.newline = p.newline || strings.Contains(pattern, "\n")
		p.upper = p.upper || strings.ContainsFunc(pattern, unicode.IsUpper)
	}
	if d.headMask = allBits >> (64 - 8*min(d.shortest, 8)); d.fold {
		d.headMask &^= 0x20 * ones
	}
	p.meter.Reserve(total)
	p.meter.ReserveEach(len(patterns), 64)
	d.fill(p.meter, patterns, total)
	p.words, p.approximate = d, true
	return p.node(node{kind: wordsNode, words: d})
}

func (d *dictionary) fill(m *budget.Meter, patterns []string, total int) {
	order := uint(bits.Len(uint(len(patterns))))
	d.shift, d.buckets, d.present = 64-order-finerBits, make([]int32, 1<<order+1), make([]uint64, 1<<(order+finerBits-6))
	// Each word stands between its bucket, by which it is sorted first, and its rank.
	d.text = make([]byte, 0, total+8*len(patterns))
	items := make([]collate.Item, len(patterns))
	for rank, pattern := range patterns {
		m.Step(16 + len(pattern))
		hash := d.hash(stream.Bytes(pattern))
		d.present[hash>>6] |= 1 << (hash & 63)
		d.buckets[hash>>finerBits+1]++
		items[rank] = collate.Item{Start: uint32(len(d.text)), Length: uint32(bucketBytes + len(pattern))}
		d.text = append(binary.BigEndian.AppendUint32(d.text, uint32(hash>>finerBits)), pattern...)
		for i := len(d.text) - len(pattern); d.fold && i < len(d.text); i++ {
			d.text[i] = lower(d.text[i])
		}
		d.text = binary.BigEndian.AppendUint32(d.text, uint32(rank))
	}
	for i := 1; i < len(d.buckets); i++ {
		d.buckets[i] += d.buckets[i-1]
	}
	collate.Sort(m, d.text, items)
	d.words = make([]dictionaryWord, len(items))
	for i, item := range items {
		w := dictionaryWord{item.Start + bucketBytes, item.Length - bucketBytes, int32(binary.BigEndian.Uint32(d.text[item.Start+item.Length:])), int32(i - 1)}
		for m.Scan(int(w.length)); w.prefix >= 0 && !bytes.HasPrefix(d.spell(&w), d.spell(&d.words[w.prefix])); {
			w.prefix = d.words[w.prefix].prefix
		}
		if w.prefix >= 0 && d.words[w.prefix].length == w.length {
			w = d.words[w.prefix]
		}
		d.words[i] = w
	}
}

func (d *dictionary) spell(w *dictionaryWord) []byte { return d.text[w.start:][:w.length] }

func (d *dictionary) hash(text []byte) uint64 {
	var head [8]byte
	copy(head[:], text)
	return d.hashOf(binary.LittleEndian.Uint64(head[:]))
}

func (d *dictionary) hashOf(head uint64) uint64 {
	return (head & d.headMask) * 0x9e3779b97f4a7c15 >> (d.shift & 63)
}

func (d *dictionary) mayHold(hash uint64) bool { return d.present[hash>>6]>>(hash&63)&1 != 0 }

// longestAt returns the longest word that text starts with, or -1. The others are that word's prefixes.
func (d *dictionary) longestAt(m *budget.Meter, text []byte) int32 {
	hash := d.hash(text)
	if !d.mayHold(hash) {
		return -1
	}
	// Any word that text starts with is a prefix of the last one that does not come after text.
	found, agreed := int32(-1), 0
	for low, high := d.buckets[hash>>finerBits], d.buckets[hash>>finerBits+1]; low < high; {
		middle := low + (high-low)/2
		word, n := d.spell(&d.words[middle]), 0
		for n < min(len(word), len(text)) && d.byteOf(text[n]) == word[n] {
			n++
		}
		if m.Step(4 + n/2); n == len(word) || n < len(text) && word[n] < d.byteOf(text[n]) {
			found, agreed, low = middle, n, middle+1
		} else {
			high = middle
		}
	}
	for found >= 0 && int(d.words[found].length) > agreed {
		m.Step(1)
		found = d.words[found].prefix
	}
	return found
}

func (d *dictionary) byteOf(c byte) byte {
	if d.fold {
		return lower(c)
	}
	return c
}

// index returns the first position from from on at which a word starts, or -1.
func (d *dictionary) index(m *budget.Meter, text []byte, from int) int {
	for ; from <= len(text)-d.shortest; from++ {
		start := from
		for stop := min(from+stretch, len(text)-8); from < stop && !d.mayHold(d.hashOf(binary.LittleEndian.Uint64(text[from:]))); {
			from++
		}
		if m.Step(1 + (from-start)>>1); d.longestAt(m, text[from:]) >= 0 {
			return from
		}
	}
	return -1
}

// pushWords makes a choice of each word at pos, with the earliest pattern on top.
func (b *backtracker) pushWords(pc int32, pos int) {
	d, floor := b.re.words, len(b.stack)
	for i := d.longestAt(b.meter, b.text[pos:]); i >= 0; i = d.words[i].prefix {
		b.push(frame{resumeFrame, pc, pos + int(d.words[i].length), int(d.words[i].rank)})
		b.work += 8
	}
	slices.SortFunc(b.stack[floor:], func(a, b frame) int { return b.low - a.low })
}
