package jq

import "slices"

import "github.com/whelk-sh/whelk/internal/jsonvalue"

func (m *machine) pipe(left, right *node) *node {
	switch {
	case left == identity:
		return right
	case right == identity:
		return left
	}
	n := &node{each: func(f *frame, in value, at *path, k emit) error {
		m.Step(2)
		if left.one == nil || at != nil {
			return left.run(f, in, at, func(v value, at *path) error { return right.run(f, v, at, k) })
		}
		v, err := left.one(f, in)
		if err != nil {
			return unlessEmpty(err)
		}
		return right.run(f, v, nil, k)
	}}
	if !allSingle(left, right) {
		return n
	}
	n.one = func(f *frame, in value) (value, error) {
		m.Step(2)
		v, err := left.one(f, in)
		if err != nil {
			return null, err
		}
		return right.one(f, v)
	}
	if left.edit != nil || right.edit != nil {
		n.edit = func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
			v, err := m.change(left, f, in, owner)
			if err != nil {
				return null, err
			}
			return m.change(right, f, v, owner)
		}
	}
	return n
}

func (m *machine) comma(branches []*node) *node {
	return &node{each: func(f *frame, in value, at *path, k emit) error {
		mark := m.Heap.Mark()
		for _, branch := range branches {
			m.Step(2)
			if err := branch.run(f, in, at, k); err != nil {
				return err
			}
			m.Heap.Forget(mark)
		}
		return nil
	}}
}

func (m *machine) choose(condition, yes, no *node) *node {
	pick := func(v value) *node {
		if m.Step(2); v.Truthy() {
			return yes
		}
		return no
	}
	n := &node{each: func(f *frame, in value, at *path, k emit) error {
		if condition.one == nil {
			return condition.each(f, in, nil, func(v value, _ *path) error { return pick(v).run(f, in, at, k) })
		}
		v, err := condition.one(f, in)
		if err != nil {
			return unlessEmpty(err)
		}
		return pick(v).run(f, in, at, k)
	}}
	if !allSingle(condition, yes, no) {
		return n
	}
	n.one = func(f *frame, in value) (value, error) {
		v, err := condition.one(f, in)
		if err != nil {
			return null, err
		}
		return pick(v).one(f, in)
	}
	if yes.edit != nil || no.edit != nil {
		n.edit = func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
			v, err := condition.one(f, in)
			if err != nil {
				return null, err
			}
			return m.change(pick(v), f, in, owner)
		}
	}
	return n
}

var truthOfInput = &node{one: func(_ *frame, in value) (value, error) { return jsonvalue.Bool(in.Truthy()), nil }}

func (m *machine) truth(n *node) *node { return m.pipe(n, truthOfInput) }

func (m *machine) alternative(left, right *node) *node {
	n := &node{each: func(f *frame, in value, at *path, k emit) error {
		m.Step(2)
		found := false
		err := left.run(f, in, at, func(v value, at *path) error {
			if !v.Truthy() {
				return nil
			}
			found = true
			return k(v, at)
		})
		if err != nil || found {
			return err
		}
		return right.run(f, in, at, k)
	}}
	if allSingle(left, right) {
		n.one = func(f *frame, in value) (value, error) {
			m.Step(2)
			if v, err := left.one(f, in); unlessEmpty(err) != nil || err == nil && v.Truthy() {
				return v, err
			}
			return right.one(f, in)
		}
	}
	return n
}

func (m *machine) try(body, handler *node) *node {
	n := &node{each: func(f *frame, in value, at *path, k emit) error {
		m.Step(2)
		var later error // from beyond the body, and not for this try to catch
		err := body.run(f, in, at, func(v value, at *path) error {
			later = k(v, at)
			return later
		})
		if err == later { //nolint:errorlint // identity is meant
			return err
		}
		if caught, ok := m.caught(err); ok {
			return handler.run(f, caught, at, k)
		}
		return err
	}}
	if allSingle(body, handler) {
		n.one = func(f *frame, in value) (value, error) {
			m.Step(2)
			v, err := body.one(f, in)
			if caught, ok := m.caught(err); ok {
				return handler.one(f, caught)
			}
			return v, err
		}
	}
	return n
}

// caught returns what try makes of an error. In jq a break is one too.
func (m *machine) caught(err error) (value, bool) {
	switch err := err.(type) { //nolint:errorlint // never wrapped
	case *Error:
		return err.Value, true
	case *stop:
		return m.Heap.Set(m.Heap.NewObject(1), "__jq", jsonvalue.Int(0), jsonvalue.Nobody), true
	}
	return null, false
}

func label(body *node) *node {
	return &node{each: func(f *frame, in value, at *path, k emit) error {
		own := &frame{parent: f}
		return (*stop)(own).absorb(body.run(own, in, at, k))
	}}
}

func (c *compiler) breakTo(name string, at context) *node {
	b := c.find(name, labelArity, at.scope)
	if b == nil {
		panic(c.errorAt(name, "$*label-"+name[1:]+" is not defined"))
	}
	hops := at.depth - b.depth
	return &node{one: func(f *frame, _ value) (value, error) { return null, (*stop)(f.up(hops)) }}
}

func (m *machine) collect(elements *node) *node {
	return &node{one: func(f *frame, in value) (value, error) {
		array := m.Heap.NewArray(2)
		err := elements.run(f, in, nil, func(v value, _ *path) error {
			array = m.Heap.Push(array, v)
			return nil
		})
		return array, err
	}}
}

// interpolate joins the parts of a string, which come last first.
func (m *machine) interpolate(_ value, parts []value) (value, error) {
	size := 0
	for _, part := range parts {
		size += max(len(part.Text()), 8)
	}
	text := m.Heap.Grow(nil, size)
	for _, part := range slices.Backward(parts) {
		text = m.appendBare(text, part)
	}
	return m.Heap.Finish(text), nil
}

func (m *machine) appendBare(text []byte, v value) []byte {
	if v.Kind() == jsonvalue.String {
		return m.Heap.AppendText(text, v.Text())
	}
	return m.Heap.AppendJSON(text, v)
}

func (m *machine) badKey(key value) error {
	return m.failf("Cannot use %s as object key", m.describe(key))
}

// construct builds objects from alternating keys and values. A nil value stands for the input's at that key.
func (m *machine) construct(pairs []*node) *node {
	if layout, values, ok := m.fixedLayout(pairs); ok {
		return m.combine(values, func(_ value, values []value) (value, error) { return m.Heap.Object(layout, values...), nil })
	}
	implied := make([]bool, len(pairs))
	for i, n := range pairs {
		if implied[i] = n == nil; implied[i] {
			pairs[i] = identity
		}
	}
	return m.combine(pairs, func(_ value, pairs []value) (_ value, err error) {
		object, owner := m.Heap.NewObject(len(pairs)/2), m.Heap.NewOwner()
		for i := 0; i < len(pairs) && err == nil; i += 2 {
			key, v := pairs[i], pairs[i+1]
			if key.Kind() != jsonvalue.String {
				return null, m.badKey(key)
			}
			if implied[i+1] {
				v, err = m.index(v, key)
			}
			object = m.Heap.Set(object, key.Text(), v, owner)
		}
		return object, err
	})
}

// fixedLayout succeeds if the keys are constants that differ.
func (m *machine) fixedLayout(pairs []*node) (layout jsonvalue.Layout, values []*node, ok bool) {
	model := m.Heap.NewObject(len(pairs) / 2)
	for i := 0; i < len(pairs); i += 2 {
		if !pairs[i].isConstant || model.Find(pairs[i].constant().Text()) >= 0 {
			return layout, nil, false
		}
		key, v := pairs[i].constant().Text(), pairs[i+1]
		if model = m.Heap.Set(model, key, null, jsonvalue.Nobody); v == nil {
			v = m.field(key, false)
		}
		values = append(values, v)
	}
	return model.Layout(), values, true
}
