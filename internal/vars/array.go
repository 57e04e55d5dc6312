package vars

import (
	"cmp"
	"maps"
	"slices"
)

// Array is an indexed array. A sparse one is cut in two at the place of its latest change, so that changes which go
// through it in either direction take constant time each.
type Array struct {
	values  []string
	indices []int64   // nil while they are 0, 1, 2…
	after   []indexed // what follows values, last first
	size    int
}

type indexed struct {
	index int64
	value string
}

const elementSize = 48

// Values returns the elements in order, until the array next changes.
func (a *Array) Values() []string {
	a.cutAt(len(a.values) + len(a.after))
	return a.values
}

// Expect makes room for n more elements, which the caller holds already in another form.
func (a *Array) Expect(n int) { a.values = slices.Grow(a.values, n) }

// Index returns the index of the element at a position of Values.
func (a *Array) Index(position int) int64 {
	switch {
	case position >= len(a.values):
		return a.later(position).index
	case a.indices == nil:
		return int64(position)
	}
	return a.indices[position]
}

func (a *Array) later(position int) *indexed {
	return &a.after[len(a.after)-1-(position-len(a.values))]
}

func (a *Array) at(position int) *string {
	if position >= len(a.values) {
		return &a.later(position).value
	}
	return &a.values[position]
}

// Len is the number of elements.
func (a *Array) Len() int { return len(a.values) + len(a.after) }

// End is one more than the largest index.
func (a *Array) End() int64 {
	if a.Len() == 0 {
		return 0
	}
	return a.Index(a.Len()-1) + 1
}

// Position finds where in Values an index that is not negative is, or would be.
func (a *Array) Position(index int64) (position int, found bool) {
	n := len(a.values)
	switch {
	case a.indices == nil:
		return int(min(index, int64(n))), index < int64(n)
	case n > 0 && index <= a.indices[n-1]:
		return slices.BinarySearch(a.indices, index)
	}
	greater, found := slices.BinarySearchFunc(a.after, index, func(e indexed, index int64) int { return cmp.Compare(index, e.index) })
	if position = a.Len() - greater; found {
		position--
	}
	return position, found
}

// Get returns the element at an index that is not negative.
func (a *Array) Get(index int64) (string, bool) {
	if position, found := a.Position(index); found {
		return *a.at(position), true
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

// cutAt moves elements until values holds those before a position, and returns how many it moved.
func (a *Array) cutAt(position int) (moved int) {
	for last := len(a.values) - 1; last >= position; last, moved = last-1, moved+1 {
		a.after, a.values[last] = append(a.after, indexed{a.indices[last], a.values[last]}), ""
		a.values, a.indices = a.values[:last], a.indices[:last]
	}
	for ; len(a.values) < position; moved++ {
		next := a.later(len(a.values))
		a.values, a.indices, next.value = append(a.values, next.value), append(a.indices, next.index), ""
		a.after = a.after[:len(a.after)-1]
	}
	return moved
}

// SetIndex sets an element of v, which has an Array.
func (t *Table) SetIndex(v *Variable, index int64, text string) {
	a := v.Array
	position, found := a.Position(index)
	t.budget.Defer(2 + len(text)>>4)
	if found {
		value := a.at(position)
		t.resize(&a.size, len(text)-len(*value))
		*value = clone(text)
		return
	}
	t.resize(&a.size, elementSize+len(text))
	if a.indices != nil || index != int64(len(a.values)) {
		a.makeSparse()
		t.budget.Defer(2 * a.cutAt(position))
		a.indices = append(a.indices, index)
	}
	a.values = append(a.values, clone(text))
}

// DeleteIndex removes an element of v, which has an Array.
func (t *Table) DeleteIndex(v *Variable, index int64) {
	a := v.Array
	position, found := a.Position(index)
	if !found {
		return
	}
	t.resize(&a.size, -elementSize-len(*a.at(position)))
	if *a.at(position) = ""; position < a.Len()-1 {
		a.makeSparse()
	}
	if position == 0 && len(a.indices) > 0 { // a queue's head, far from where it grows
		a.values, a.indices = a.values[1:], a.indices[1:]
		return
	}
	t.budget.Defer(2 * a.cutAt(position+1))
	if a.values = a.values[:position]; a.indices != nil {
		a.indices = a.indices[:position]
	}
}

func (t *Table) resize(size *int, by int) {
	t.charge(by)
	*size += by
}

func (v *Variable) copyElements() {
	if a := v.Array; a != nil {
		v.Array = &Array{values: slices.Clone(a.values), indices: slices.Clone(a.indices), after: slices.Clone(a.after), size: a.size}
	}
	if v.Map != nil {
		m := *v.Map
		m.entries = maps.Clone(m.entries)
		v.Map = &m
	}
}
