package awk

import (
	"strconv"
	"strings"
	"unsafe"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// array keeps its elements in order of insertion. Those that were added first, under consecutive integers, are in a
// list, which needs neither their keys nor a hash.
type array struct {
	list       []*cell // nil where one was deleted
	first      int     // the key of list[0]
	table      map[string]*entry
	head, tail *entry
	count      int
}

type entry struct {
	cell
	key            string
	previous, next *entry
}

// The bytes that an array and its elements take, besides their text.
const (
	arraySize = 320
	itemSize  = 48
	slotSize  = 16
	entrySize = 128
)

// key is a subscript: a whole number, or else a text that is valid until the scratch buffer is next used.
type key struct {
	text    string
	index   int
	isIndex bool
}

func indexKey(i int) key { return key{index: i, isIndex: true} }

func (k key) String() string {
	if k.isIndex {
		return strconv.Itoa(k.index)
	}
	return k.text
}

// whole returns the integer that the key spells in the usual way.
func (k key) whole() (int, bool) {
	if k.isIndex || k.text == "" || len(k.text) > 9 || k.text[0] == '0' && len(k.text) > 1 {
		return k.index, k.isIndex
	}
	n := 0
	for i := range len(k.text) {
		if k.text[i]-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(k.text[i]-'0')
	}
	return n, true
}

// position returns the key's place in the list, which may be out of its range.
func (a *array) position(k key) int {
	if len(a.list) > 0 {
		if i, ok := k.whole(); ok {
			return i - a.first
		}
	}
	return -1
}

func (a *array) entry(k key) *entry {
	if k.isIndex && a.table != nil {
		var room [20]byte
		return a.table[stream.String(strconv.AppendInt(room[:0], int64(k.index), 10))]
	}
	return a.table[k.text]
}

func (m *machine) find(a *array, k key) *cell {
	if i := a.position(k); uint(i) < uint(len(a.list)) && a.list[i] != nil {
		return a.list[i]
	}
	m.Step(4 + len(k.text)>>4)
	if e := a.entry(k); e != nil {
		return &e.cell
	}
	return nil
}

// element finds an element, or adds it.
func (m *machine) element(a *array, k key) *cell {
	if c := m.find(a, k); c != nil {
		return c
	}
	m.Step(16)
	a.count++
	if i, ok := k.whole(); ok && i >= 0 && i < 1e9 && a.table == nil && (len(a.list) == 0 || i == a.first+len(a.list)) {
		m.meter.Reserve(itemSize + slotSize)
		a.first, a.list = i-len(a.list), append(a.list, new(cell))
		return a.list[len(a.list)-1]
	}
	e := &entry{key: k.String(), previous: a.tail}
	if m.meter.Reserve(entrySize + len(e.key)); !k.isIndex {
		e.key = strings.Clone(e.key)
	}
	if a.table == nil {
		a.table, a.head = map[string]*entry{}, e
	} else {
		a.tail.next = e
	}
	a.table[e.key], a.tail = e, e
	return &e.cell
}

func (m *machine) remove(a *array, k key) {
	c := m.find(a, k)
	if c == nil {
		return
	}
	m.free(c)
	a.count--
	if i := a.position(k); uint(i) < uint(len(a.list)) && a.list[i] == c {
		length := len(a.list)
		for a.list[i] = nil; len(a.list) > 0 && a.list[0] == nil; a.first++ {
			a.list = a.list[1:]
		}
		for len(a.list) > 0 && a.list[len(a.list)-1] == nil {
			a.list = a.list[:len(a.list)-1]
		}
		m.meter.Release(itemSize + (length-len(a.list))*slotSize)
		return
	}
	e := a.entry(k)
	m.meter.Release(entrySize + len(e.key))
	if delete(a.table, e.key); len(a.table) == 0 {
		a.table = nil
	}
	if e.previous == nil {
		a.head = e.next
	} else {
		e.previous.next = e.next
	}
	if e.next == nil {
		a.tail = e.previous
	} else {
		e.next.previous = e.previous
	}
}

// free empties a cell, and any array that is its own.
func (m *machine) free(c *cell) {
	if m.meter.Release(c.size()); c.array != nil && c.link == nil {
		m.clear(c.array)
		m.meter.Release(arraySize)
	}
	*c = cell{}
}

func (m *machine) clear(a *array) {
	var room [4]*array
	pending := append(room[:0], a)
	drop := func(c *cell, size int) {
		m.Step(2)
		if m.meter.Release(size + c.size()); c.array != nil {
			m.meter.Release(arraySize)
			pending = append(pending, c.array)
		}
		*c = cell{}
	}
	for len(pending) > 0 {
		a, pending = pending[len(pending)-1], pending[:len(pending)-1]
		m.meter.Release(len(a.list) * slotSize)
		for _, c := range a.list {
			if c != nil {
				drop(c, itemSize)
			}
		}
		for e := a.head; e != nil; e = e.next {
			drop(&e.cell, entrySize+len(e.key))
		}
		*a = array{}
	}
}

// resize makes an array a list of n elements from 1. It keeps the cells that it can, which the caller must set.
func (m *machine) resize(a *array, n int) []*cell {
	if a.table != nil || a.first != 1 || a.count != len(a.list) {
		m.clear(a)
	}
	for a.count > n {
		m.remove(a, indexKey(a.count))
	}
	for _, c := range a.list {
		if c.array != nil {
			m.free(c)
		}
	}
	for a.count < n {
		m.element(a, indexKey(a.count+1))
	}
	return a.list
}

// arrayOf returns a cell's array, and makes one if the cell is unused.
func (m *machine) arrayOf(c *cell) *array {
	if c.array != nil {
		return c.array
	}
	origin := c
	for origin.link != nil && origin.kind == unset {
		m.Step(1)
		origin = origin.link
	}
	if origin.kind == unset {
		m.meter.Reserve(arraySize)
		origin.kind, origin.array = arrayKind, new(array)
	}
	if origin.array == nil {
		m.failf("illegal reference to a scalar as an array")
	}
	for ; c != origin; c = c.link {
		c.kind, c.array = arrayKind, origin.array
	}
	return origin.array
}

// member is an element, in a copy of an array's order.
type member struct {
	key  key
	cell *cell
}

const memberSize = int(unsafe.Sizeof(member{}))

// members lists the elements. The caller releases memberSize for each of its capacity.
func (m *machine) members(a *array) []member {
	members := budget.Grow(m.meter, []member(nil), a.count)
	m.Step(len(a.list))
	for i, c := range a.list {
		if c != nil {
			members = append(members, member{indexKey(a.first + i), c})
		}
	}
	for e := a.head; e != nil; e = e.next {
		members = append(members, member{key{text: e.key}, &e.cell})
	}
	return members
}
