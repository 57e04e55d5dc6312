package vars

import (
	"cmp"
	"slices"
)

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
