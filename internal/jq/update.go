package jq

import (
	"math"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

const maxArrayIndex = 1<<29 - 1

// rewrite returns target with what change makes of the value at a path. If change fails, target is untouched.
func (m *machine) rewrite(target value, keys []value, owner jsonvalue.Owner, change func(old value) (value, error)) (value, error) {
	switch {
	case len(keys) == 0:
		return change(target)
	case len(keys) > jsonvalue.MaxDepth:
		return m.failure("Path too deep")
	}
	v, err := m.index(target, keys[0])
	if err != nil {
		return null, err
	}
	m.enter(1)
	v, err = m.rewrite(v, keys[1:], owner, change)
	if m.leave(1); err != nil {
		return null, err
	}
	return m.set(target, keys[0], v, owner)
}

// set follows a successful index with the same target and key.
func (m *machine) set(target, key, v value, owner jsonvalue.Owner) (value, error) {
	h := m.Heap
	switch {
	case key.Kind() == jsonvalue.String:
		if target == null {
			target = h.NewObject(2)
		}
		return h.Set(target, key.Text(), v, owner), nil
	case key.Kind() == jsonvalue.Array:
		return m.failure("Cannot update field at array index of array")
	case target.Kind() == jsonvalue.String:
		return m.failure("Cannot update string slices")
	case target == null:
		target = h.NewArray(2)
	}
	if key.Kind() == jsonvalue.Number {
		return m.setElement(target, key.Float(), v, owner)
	}
	start, end, err := m.bounds(key, target.Len())
	if err != nil {
		return null, err
	}
	if v.Kind() != jsonvalue.Array {
		return m.failure("A slice of an array can only be assigned another array")
	}
	old := target.Elements()
	spliced := h.Push(h.NewArray(len(old)-(end-start)+v.Len()), old[:start]...)
	return h.Push(h.Push(spliced, v.Elements()...), old[end:]...), nil
}

func (m *machine) setElement(array value, index float64, v value, owner jsonvalue.Owner) (value, error) {
	i := position(index)
	if i < 0 {
		i += array.Len()
	}
	switch {
	case math.IsNaN(index):
		return m.failure("Cannot set array element at NaN index")
	case i < 0:
		return m.failure("Out of bounds negative array index")
	case i > maxArrayIndex:
		return m.failure("Array index too large")
	case i < array.Len():
		return m.Heap.Replace(array, i, v, owner), nil
	case i > 2*array.Len()+16:
		array = m.Heap.Push(m.Heap.NewArray(i+1), array.Elements()...)
	}
	for array.Len() < i {
		array = m.Heap.Push(array, null)
	}
	return m.Heap.Push(array, v), nil
}

// update changes the value at each path of a filter, and deletes those for which change yields nothing.
func (m *machine) update(where *node, f *frame, in value, owner jsonvalue.Owner, change func(old value) (value, error)) (value, error) {
	h := m.Heap
	result, doomed := in, null
	resultSlot, doomedSlot := h.Slot(in), h.Slot(null)
	err := m.paths(where, f, in, func(keys []value) error {
		v, err := m.rewrite(result, keys, owner, change)
		switch {
		case err == nil:
			result = v
			h.Store(resultSlot, v)
		case isEmpty(err):
			if doomed == null {
				doomed = h.NewArray(2)
			}
			doomed = h.Push(doomed, h.Array(keys...))
			h.Store(doomedSlot, doomed)
		}
		return unlessEmpty(err)
	})
	if err != nil || doomed == null {
		return result, err
	}
	return m.deleteOwned(result, doomed, owner)
}

// editing makes a filter of an edit. Paths are found in the input while it is being changed, so it can be changed
// in place only if there is just one.
func (m *machine) editing(where *node, edit editor) *node {
	n := &node{one: func(f *frame, in value) (value, error) { return edit(f, in, m.Heap.NewOwner()) }}
	if where.one != nil {
		n.edit = edit
	}
	return n
}

func (m *machine) modify(where, with *node) *node {
	return m.editing(where, func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
		return m.update(where, f, in, owner, func(old value) (value, error) { return m.change(with, f, old, owner) })
	})
}

func (m *machine) assign(op gojq.Operator, where, operand *node) *node {
	apply := func(f *frame, in, v value, owner jsonvalue.Owner) (value, error) {
		return m.update(where, f, in, owner, func(old value) (value, error) {
			switch {
			case op == gojq.OpUpdateAlt && old.Truthy():
				return old, nil
			case op == gojq.OpAssign, op == gojq.OpUpdateAlt:
				return v, nil
			case op == gojq.OpUpdateAdd:
				return m.addTo(old, v, owner)
			}
			return operator(op)(m, old, v)
		})
	}
	if operand.one == nil {
		return spread([]*node{operand}, func(f *frame, in value, args []value, at *path, k emit) error {
			v, err := apply(f, in, args[0], m.Heap.NewOwner())
			if err != nil {
				return err
			}
			return k(v, at)
		})
	}
	return m.editing(where, func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
		v, err := operand.one(f, in)
		if err != nil {
			return null, err
		}
		return apply(f, in, m.Heap.Share(v), owner)
	})
}

func (m *machine) setPath(in, p, v value, owner jsonvalue.Owner) (value, error) {
	keys, err := m.keysOfPath(p)
	if err != nil {
		return null, err
	}
	return m.rewrite(in, keys, owner, func(value) (value, error) { return v, nil })
}

func (m *machine) setPathFilter(args []*node) *node {
	n := m.combine([]*node{args[1], args[0]}, func(in value, args []value) (value, error) {
		return m.setPath(in, args[1], args[0], jsonvalue.Nobody)
	})
	if n.one != nil {
		n.edit = func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
			v, err := args[1].one(f, in)
			if err != nil {
				return null, err
			}
			p, err := args[0].one(f, in)
			if err != nil {
				return null, err
			}
			return m.setPath(in, m.Heap.Share(p), m.Heap.Share(v), owner)
		}
	}
	return n
}

// deleteFilter is del. It finds every path before it changes anything, so it can always do so in place.
func (m *machine) deleteFilter(args []*node) *node {
	h := m.Heap
	edit := func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
		doomed := h.NewArray(2)
		slot := h.Slot(doomed)
		if err := m.paths(args[0], f, in, func(keys []value) error {
			doomed = h.Push(doomed, h.Array(keys...))
			h.Store(slot, doomed)
			return nil
		}); err != nil {
			return null, err
		}
		return m.deleteOwned(in, doomed, owner)
	}
	return &node{edit: edit, one: func(f *frame, in value) (value, error) { return edit(f, in, h.NewOwner()) }}
}

func (m *machine) deletePaths(in, paths value) (value, error) {
	return m.deleteOwned(in, paths, m.Heap.NewOwner())
}

func (m *machine) deleteOwned(in, paths value, owner jsonvalue.Owner) (value, error) {
	if paths.Kind() != jsonvalue.Array {
		return m.failure("Paths must be specified as an array")
	}
	sorted, err := m.sort(paths)
	if err != nil {
		return null, err
	}
	for _, p := range sorted.Elements() {
		if p.Kind() != jsonvalue.Array {
			return m.failure("Path must be specified as array, not %s", p.Kind())
		}
		if _, err := m.keysOfPath(p); err != nil {
			return null, err
		}
	}
	switch {
	case sorted.Len() == 0:
		return in, nil
	case sorted.Elements()[0].Len() == 0:
		return null, nil
	}
	return m.deleteBelow(in, sorted.Elements(), 0, owner)
}

// deleteBelow deletes sorted paths, which agree on the keys before depth and lead that far to target.
func (m *machine) deleteBelow(target value, paths []value, depth int, owner jsonvalue.Owner) (value, error) {
	m.enter(2)
	defer m.leave(2)
	doomed := m.Heap.NewArray(2)
	for len(paths) > 0 {
		key, n := paths[0].Elements()[depth], 1
		for n < len(paths) && m.equal(key, paths[n].Elements()[depth]) {
			n++
		}
		group := paths[:n]
		if paths = paths[n:]; group[0].Len() == depth+1 {
			doomed = m.Heap.Push(doomed, key)
			continue
		}
		inner, err := m.index(target, key)
		if err == nil && inner != null {
			if inner, err = m.deleteBelow(inner, group, depth+1, owner); err == nil {
				target, err = m.set(target, key, inner, owner)
			}
		}
		if err != nil {
			return null, err
		}
	}
	return m.without(target, doomed.Elements(), owner)
}

func (m *machine) without(target value, keys []value, owner jsonvalue.Owner) (value, error) {
	switch {
	case target == null || len(keys) == 0:
		return target, nil
	case !target.IsContainer():
		return m.failure("Cannot delete fields from %s", target.Kind())
	}
	if len(keys) == 1 {
		start, end, err := m.span(target, keys[0])
		switch {
		case err != nil || end <= 0 || start >= min(end, target.Len()):
			return target, err
		case start >= 0 && end == start+1:
			return m.Heap.Remove(target, start, owner), nil
		}
	}
	m.Heap.Charge(target.Len())
	gone := make([]bool, target.Len())
	for _, key := range keys {
		start, end, err := m.span(target, key)
		if err != nil {
			return null, err
		}
		m.Step(2 + end - start)
		for i := max(start, 0); i < min(end, len(gone)); i++ {
			gone[i] = true
		}
	}
	if !slices.Contains(gone, true) {
		return target, nil
	}
	return m.Heap.Without(target, gone), nil
}

// span returns the positions in a container that a key names.
func (m *machine) span(target, key value) (start, end int, err error) {
	switch isObject := target.Kind() == jsonvalue.Object; {
	case isObject && key.Kind() != jsonvalue.String:
		return 0, 0, m.failf("Cannot delete %s field of object", key.Kind())
	case isObject:
		m.Scan(key.Len())
		start = target.Find(key.Text())
	case key.Kind() == jsonvalue.Object:
		return m.bounds(key, target.Len())
	case key.Kind() != jsonvalue.Number:
		return 0, 0, m.failf("Cannot delete %s element of array", key.Kind())
	default:
		if start = min(position(key.Float()), target.Len()); start < 0 {
			start += target.Len()
		}
	}
	return start, start + 1, nil
}
