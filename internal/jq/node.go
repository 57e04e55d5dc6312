package jq

import "github.com/whelk-sh/whelk/internal/jsonvalue"

// frame binds one variable, parameter or label. The compiler knows how many parents away each name is.
type frame struct {
	parent  *frame
	value   value
	closure *closure
}

func (f *frame) up(hops int) *frame {
	for range hops {
		f = f.parent
	}
	return f
}

// path is how a value was reached, while paths are being tracked. Whatever is not a path expression passes it on
// unchanged, and is found out when its result is not the value at the path.
type path struct {
	parent     *path
	key, value value
	depth      int
}

type (
	emit      func(value, *path) error
	single    func(f *frame, in value) (value, error)
	generator func(f *frame, in value, at *path, k emit) error
	editor    func(f *frame, in value, owner jsonvalue.Owner) (value, error)
)

// node is a compiled filter.
type node struct {
	// one is set if the filter yields at most one value. It does not track paths.
	one single
	// each is set unless one is and the filter is no path expression.
	each generator
	// edit, if set, is one for an input that is dead afterwards, so that what the owner owns can change in place.
	edit       editor
	isConstant bool
}

func (n *node) run(f *frame, in value, at *path, k emit) error {
	if n.each != nil && (n.one == nil || at != nil) {
		return n.each(f, in, at, k)
	}
	v, err := n.one(f, in)
	if err != nil {
		return unlessEmpty(err)
	}
	return k(v, at)
}

// values is run without paths.
func (n *node) values(f *frame, in value, k func(value) error) error {
	if n.one == nil {
		return n.each(f, in, nil, func(v value, _ *path) error { return k(v) })
	}
	v, err := n.one(f, in)
	if err != nil {
		return unlessEmpty(err)
	}
	return k(v)
}

// stop ends a generator early. Each has an identity of its own.
type stop frame

func (*stop) Error() string { return "break" }

func (s *stop) absorb(err error) error {
	if err == error(s) { //nolint:errorlint // never wrapped
		return nil
	}
	return err
}

// first returns the first value, or errEmpty.
func (n *node) first(f *frame, in value) (value, error) {
	if n.one != nil {
		return n.one(f, in)
	}
	found := new(stop)
	err := n.each(f, in, nil, func(v value, _ *path) error {
		found.value = v
		return found
	})
	if err == nil {
		return null, errEmpty
	}
	return found.value, found.absorb(err)
}

// change returns the first value for an input that is dead afterwards.
func (m *machine) change(n *node, f *frame, in value, owner jsonvalue.Owner) (value, error) {
	if n.edit != nil {
		return n.edit(f, in, owner)
	}
	v, err := n.first(f, in)
	return m.Heap.Share(v), err
}

func allSingle(nodes ...*node) bool {
	for _, n := range nodes {
		if n.one == nil {
			return false
		}
	}
	return true
}

var (
	identity = &node{
		one:  func(_ *frame, in value) (value, error) { return in, nil },
		edit: func(_ *frame, in value, _ jsonvalue.Owner) (value, error) { return in, nil },
	}
	empty = &node{one: func(*frame, value) (value, error) { return null, errEmpty }}
)

func constant(v value) *node {
	return &node{isConstant: true, one: func(*frame, value) (value, error) { return v, nil }}
}

func (n *node) constant() value {
	v, _ := n.one(nil, null)
	return v
}

// product calls k with every combination of the nodes' values, the first node's varying slowest.
func product(nodes []*node, f *frame, in value, values []value, k func([]value) error) error {
	if len(nodes) == 0 {
		return k(values)
	}
	return nodes[0].values(f, in, func(v value) error { return product(nodes[1:], f, in, append(values, v), k) })
}

// combine is the filter that applies a function to every combination of the nodes' values.
func (m *machine) combine(nodes []*node, apply func(in value, values []value) (value, error)) *node {
	if !allSingle(nodes...) {
		return &node{each: func(f *frame, in value, at *path, k emit) error {
			return product(nodes, f, in, make([]value, 0, len(nodes)), func(values []value) error {
				m.Step(2 + len(values))
				v, err := apply(in, values)
				if err != nil {
					return unlessEmpty(err)
				}
				return k(v, at)
			})
		}}
	}
	// Only a call can bring evaluation back to this node before it returns, so a buffer is nearly always at hand.
	var spare []value
	return &node{one: func(f *frame, in value) (v value, err error) {
		values := spare
		if spare = nil; values == nil {
			values = make([]value, len(nodes))
		}
		m.Step(2 + len(values))
		for i := 0; i < len(nodes) && err == nil; i++ {
			values[i], err = nodes[i].one(f, in)
		}
		if err == nil {
			v, err = apply(in, values)
		}
		clear(values)
		spare = values
		return v, err
	}}
}
