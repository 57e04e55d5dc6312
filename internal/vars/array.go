package vars

import (
	"cmp"
	"maps"
	"slices"
)

// Array is an indexed array.
type Array struct {
	values  []string
	indices []int64 // nil while they are 0, 1, 2…
	size    int
}

const elementSize = 48

// Values returns the elements in order, until the array next changes.
func (a *Array) Values() []string { return a.values }

// Expect makes room for n more elements, which the caller holds already in another form.
func (a *Array) Expect(n int) { a.values = slices.Grow(a.values, n) }

// Index returns the index of the element at a position of Values.
func (a *Array) Index(position int) int64 {
	if a.indices == nil {
		return int64(position)
	}
	return a.indices[position]
}

// End is one more than the largest index.
func (a *Array) End() int64 {
	if len(a.values) == 0 {
		return 0
	}
	return a.Index(len(a.values)-1) + 1
}

// Position finds where in Values an index that is not negative is, or would be.
func (a *Array) Position(index int64) (position int, found bool) {
	if a.indices == nil {
		return int(min(index, int64(len(a.values)))), index < int64(len(a.values))
	}
	if n := len(a.indices); n == 0 || index > a.indices[n-1] {
		return n, false
	}
	return slices.BinarySearch(a.indices, index)
}

// Get returns the element at an index that is not negative.
func (a *Array) Get(index int64) (string, bool) {
	if position, found := a.Position(index); found {
		return a.values[position], true
	}
	return "", false
}

func (a *Array) makeSparse() {
	if a.indices == nil {
		a.indices = make([]int64, len(a.values))
		for i := range a.indices {
			a.indices[i] = int64(i)
		}
	}
}

// SetIndex sets an element of v, which has an Array.
func (t *Table) SetIndex(v *Variable, index int64, text string) {
	a := v.Array
	position, found := a.Position(index)
	t.budget.Defer(2 + len(text)>>4)
	if found {
		t.resize(&a.size, len(text)-len(a.values[position]))
		a.values[position] = clone(text)
		return
	}
	t.resize(&a.size, elementSize+len(text))
	t.budget.Defer((len(a.values) - position) / 2)
	if a.indices != nil || index != int64(len(a.values)) {
		a.makeSparse()
		a.indices = slices.Insert(a.indices, position, index)
	}
	if position == len(a.values) {
		a.values = append(a.values, clone(text))
	} else {
		a.values = slices.Insert(a.values, position, clone(text))
	}
}

// DeleteIndex removes an element of v, which has an Array.
func (t *Table) DeleteIndex(v *Variable, index int64) {
	a := v.Array
	position, found := a.Position(index)
	if !found {
		return
	}
	t.resize(&a.size, -elementSize-len(a.values[position]))
	if position < len(a.values)-1 {
		a.makeSparse()
	}
	if a.values[position] = ""; position == 0 && a.indices != nil { // a queue's head, in constant time
		a.values, a.indices = a.values[1:], a.indices[1:]
		return
	}
	t.budget.Defer((len(a.values) - position) / 2)
	if a.values = slices.Delete(a.values, position, position+1); a.indices != nil {
		a.indices = slices.Delete(a.indices, position, position+1)
	}
}

func (t *Table) resize(size *int, by int) {
	t.charge(by)
	*size += by
}

// Map is an associative array.
type Map struct {
	entries map[string]entry
	added   int
	most    int      // entries that it has ever held
	keys    []string // in order; nil when out of date
	size    int
}

type entry struct {
	key, value string
	serial     int
}

const entrySize = 128

// Len is the number of elements.
func (m *Map) Len() int { return len(m.entries) }

// Get returns an element.
func (m *Map) Get(key string) (string, bool) {
	e, found := m.entries[key]
	return e.value, found
}

// Keys returns the keys in the order in which Bash lists them: by bucket of its hash table, the latest first. Scripts
// print such lists unsorted, and their output should not depend on the shell.
func (m *Map) Keys() []string {
	if m.keys != nil {
		return m.keys
	}
	buckets := uint32(1024)
	for m.most > 2*int(buckets) {
		buckets *= 4
	}
	type place struct {
		bucket uint32
		entry
	}
	places := make([]place, 0, len(m.entries))
	for key, e := range m.entries {
		hash := uint32(2166136261)
		for i := range len(key) {
			hash = hash*16777619 ^ uint32(int8(key[i]))
		}
		places = append(places, place{hash % buckets, e})
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.bucket, b.bucket), b.serial-a.serial) })
	m.keys = make([]string, len(places))
	for i := range places {
		m.keys[i] = places[i].key
	}
	return m.keys
}

// SetKey sets an element of v, which has a Map.
func (t *Table) SetKey(v *Variable, key, text string) {
	m := v.Map
	t.budget.Defer(8 + (len(key)+len(text))>>4)
	e, found := m.entries[key]
	if !found {
		t.resize(&m.size, entrySize+len(key))
		if m.entries == nil {
			m.entries = make(map[string]entry)
		}
		e = entry{key: clone(key), serial: m.added}
		m.added, m.most, m.keys = m.added+1, max(m.most, len(m.entries)+1), nil
	}
	t.resize(&m.size, len(text)-len(e.value))
	e.value = clone(text)
	m.entries[e.key] = e
}

// DeleteKey removes an element of v, which has a Map.
func (t *Table) DeleteKey(v *Variable, key string) {
	m := v.Map
	if e, found := m.entries[key]; found {
		t.resize(&m.size, -entrySize-len(key)-len(e.value))
		delete(m.entries, key)
		m.keys = nil
	}
}

func (v *Variable) copyElements() {
	if a := v.Array; a != nil {
		v.Array = &Array{values: slices.Clone(a.values), indices: slices.Clone(a.indices), size: a.size}
	}
	if v.Map != nil {
		m := *v.Map
		m.entries = maps.Clone(m.entries)
		v.Map = &m
	}
}
