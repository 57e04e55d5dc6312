// Package collate sorts by keys that compare as bytes, and makes such keys from text, numbers and versions.
//
// Every key that it makes ends by itself, so keys can be joined, and [Invert] reverses the order of one.
package collate

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Item is a key's place in a buffer.
type Item struct {
	word          uint64 // the next seven bytes to compare, then how many bytes are left, up to eight
	Start, Length uint32
}

// Key returns the item's bytes.
func (item *Item) Key(buffer []byte) []byte { return buffer[item.Start:][:item.Length] }

const (
	wordBytes = 7
	itemSize  = 16
	fewItems  = 24      // are sorted by insertion
	manyItems = 1 << 14 // are worth another core
)

// span is a range of items whose keys agree in their first depth bytes.
type span struct{ from, to, depth int }

type sorter struct {
	buffer       []byte
	items, spare []Item
}

// Sort orders items by their keys, and keeps equal ones in order. It is a radix sort, whose cost is linear in the
// bytes that tell the keys apart.
func Sort(m *budget.Meter, buffer []byte, items []Item) {
	s := sorter{buffer: buffer, items: items}
	s.load(m, items, 0)
	if len(items) <= fewItems {
		s.insertionSort(m, items, 0)
		return
	}
	defer m.ReleaseTo(m.Held())
	m.ReserveEach(len(items), itemSize+2) // with the spans that wait
	s.spare = make([]Item, len(items))
	whole := span{0, len(items), 0}
	if len(items) < manyItems {
		s.splitDownTo(m, whole, 0)
		return
	}
	s.finishInParallel(m, s.splitDownTo(m, whole, len(items)/3))
}

func (s sorter) finishInParallel(m *budget.Meter, spans []span) {
	slices.SortFunc(spans, func(a, b span) int { return (b.to - b.from) - (a.to - a.from) })
	var taken atomic.Int64
	m.Parallel(make([]budget.Meter, budget.Workers()), func(_ int, m *budget.Meter) {
		for i := taken.Add(1); i <= int64(len(spans)); i = taken.Add(1) {
			s.splitDownTo(m, spans[i-1], 0)
		}
	})
}

// splitDownTo sorts a span, but for the parts of at most size items that it returns.
func (s *sorter) splitDownTo(m *budget.Meter, first span, size int) (left []span) {
	for pending := append(make([]span, 0, 16), first); len(pending) > 0; {
		next := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; next.to-next.from <= size {
			left = append(left, next)
		} else {
			pending = s.split(m, next, pending)
		}
	}
	return left
}

func (s *sorter) load(m *budget.Meter, items []Item, depth int) {
	m.Step(len(items))
	for i := range items {
		item := &items[i]
		rest, n := s.buffer[int(item.Start)+depth:], min(int(item.Length)-depth, 8)
		if len(rest) < 8 {
			var padded [8]byte
			copy(padded[:], rest)
			rest = padded[:]
		}
		item.word = binary.BigEndian.Uint64(rest)&^(1<<(64-8*min(n, wordBytes))-1) | uint64(n)
	}
}

// split distributes a span by the first eight bits in which it differs, and adds the parts that need more to pending.
func (s *sorter) split(m *budget.Meter, whole span, pending []span) []span {
	items, spare := s.items[whole.from:whole.to], s.spare[whole.from:whole.to]
	m.Step(2*len(items) + 64)
	var differences uint64
	first := items[0].word
	for i := range items {
		differences |= items[i].word ^ first
	}
	if differences == 0 {
		if byte(first) <= wordBytes {
			return pending
		}
		whole.depth += wordBytes + s.agreement(m, items, whole.depth+wordBytes)
		s.load(m, items, whole.depth)
		return append(pending, whole)
	}
	shift := uint(max(bits.Len64(differences)-8, 0)) & 63
	var ends [256]uint32
	for i := range items {
		ends[byte(items[i].word>>shift)]++
	}
	var total uint32
	for digit, count := range &ends {
		ends[digit], total = total, total+count
	}
	for _, item := range items {
		end := &ends[byte(item.word>>shift)]
		spare[*end] = item
		*end++
	}
	copy(items, spare)
	from := 0
	for _, end := range &ends {
		if to := int(end); to-from > fewItems {
			pending = append(pending, span{whole.from + from, whole.from + to, whole.depth})
		} else if to-from > 1 {
			s.insertionSort(m, items[from:to], whole.depth)
		}
		from = int(end)
	}
	return pending
}

// agreement counts the bytes from depth on that all the keys share, as the times in a log do, unless they are few.
func (s *sorter) agreement(m *budget.Meter, items []Item, depth int) int {
	shared := items[0].Key(s.buffer)[depth:]
	shared = shared[:min(len(shared), 256)]
	for i := range items {
		key := items[i].Key(s.buffer)[depth:]
		if m.Scan(len(shared)); bytes.HasPrefix(key, shared) {
			continue
		}
		n := 0
		for n < len(key) && key[n] == shared[n] {
			n++
		}
		if shared = shared[:n]; n < wordBytes {
			return 0
		}
	}
	return len(shared)
}

func (s *sorter) insertionSort(m *budget.Meter, items []Item, depth int) {
	m.Step(4 * len(items))
	for i := 1; i < len(items); i++ {
		item, j := items[i], i
		for ; j > 0 && items[j-1].word >= item.word; j-- {
			if items[j-1].word == item.word {
				if byte(item.word) <= wordBytes {
					break
				}
				m.Scan(int(min(item.Length, items[j-1].Length)) - depth)
				if bytes.Compare(items[j-1].Key(s.buffer)[depth:], item.Key(s.buffer)[depth:]) <= 0 {
					break
				}
			}
			items[j] = items[j-1]
		}
		items[j] = item
	}
}
