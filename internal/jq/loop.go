package jq

import (
	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

// loop is a reduce or a foreach.
type loop struct {
	*machine
	source, start, update, extract *node
	binder                         *binder
}

func (c *compiler) loop(t *gojq.Foreach, at context) *loop {
	b, inner := c.binder(t.Patterns, at)
	l := &loop{c.machine, c.query(t.Query, at), c.query(t.Start, at), c.query(t.Update, inner), identity, b}
	if t.Extract != nil {
		l.extract = c.query(t.Extract, inner)
	}
	return l
}

// fold runs the loop from one start, and returns the last state. Unless k is nil, it gets what is extracted.
func (l *loop) fold(f *frame, in, state value, at *path, k emit) (value, *path, error) {
	h := l.Heap
	slot, owner := h.Slot(state), h.NewOwner()
	turn := func(f *frame) error {
		old := h.Keep(state)
		state = null
		return l.update.run(f, old, at, func(v value, reached *path) error {
			state, at = v, reached
			if h.Store(slot, v); k == nil {
				return nil
			}
			return l.extract.run(f, v, reached, k)
		})
	}
	if l.update.edit != nil && at == nil {
		turn = func(f *frame) (err error) {
			if state, err = l.update.edit(f, state, owner); err != nil {
				state = null
				return unlessEmpty(err)
			}
			switch h.Store(slot, state); {
			case k == nil:
				return nil
			case l.extract.one == nil:
				return l.extract.each(f, h.Share(state), nil, k)
			}
			return l.extract.values(f, state, func(v value) error { return k(h.Share(v), nil) })
		}
	}
	mark := h.Mark()
	var own frame // nothing outlives a turn that could still see the last one's variable
	err := l.source.run(f, in, nil, func(v value, _ *path) (err error) {
		l.Step(8)
		inner := h.Mark()
		if l.binder.patterns == nil {
			own = frame{parent: f, value: v}
			err = turn(&own)
		} else {
			err = l.binder.bind(f, v, turn)
		}
		if err == nil {
			h.Forget(inner)
		}
		return err
	})
	if err == nil {
		h.Forget(mark)
	}
	return state, at, err
}

func (m *machine) reduce(l *loop) *node {
	n := &node{each: func(f *frame, in value, at *path, k emit) error {
		return l.start.run(f, in, at, func(start value, at *path) error {
			v, at, err := l.fold(f, in, start, at, nil)
			if err != nil {
				return err
			}
			return k(v, at)
		})
	}}
	if l.start.one != nil {
		n.one = func(f *frame, in value) (value, error) {
			v, err := l.start.one(f, in)
			if err == nil {
				v, _, err = l.fold(f, in, v, nil, nil)
			}
			return v, err
		}
	}
	return n
}

func (m *machine) foreach(l *loop) *node {
	return &node{each: func(f *frame, in value, at *path, k emit) error {
		return l.start.run(f, in, at, func(start value, at *path) error {
			_, _, err := l.fold(f, in, start, at, k)
			return err
		})
	}}
}

// spread is the filter that runs a generator for every combination of the arguments' values.
func spread(args []*node, generate func(f *frame, in value, args []value, at *path, k emit) error) *node {
	return &node{each: func(f *frame, in value, at *path, k emit) error {
		return product(args, f, in, make([]value, 0, len(args)), func(args []value) error { return generate(f, in, args, at, k) })
	}}
}

func (m *machine) numbers(args []*node) *node {
	return spread(args, func(_ *frame, _ value, args []value, at *path, k emit) error {
		for _, arg := range args {
			if arg.Kind() != jsonvalue.Number {
				return m.failf("Range bounds must be numeric")
			}
		}
		v, end, by := jsonvalue.Int(0), args[0].Float(), 1.0
		if len(args) > 1 {
			v, end = args[0], args[1].Float()
		}
		if len(args) > 2 {
			by = args[2].Float()
		}
		mark := m.Heap.Mark()
		for n := v.Float(); by > 0 && !(n >= end) || by < 0 && n > end; v = jsonvalue.Float(n) {
			m.Step(4)
			if err := k(v, at); err != nil {
				return err
			}
			m.Heap.Forget(mark)
			n += by
		}
		return nil
	})
}

// counted is limit or skip: it checks the count, and passes it on as a number.
func (m *machine) counted(name string, count *node, generate func(f *frame, in value, count float64, at *path, k emit) error) *node {
	return spread([]*node{count}, func(f *frame, in value, args []value, at *path, k emit) error {
		switch m.Step(8); {
		case args[0].Kind() > jsonvalue.Number:
			_, err := m.subtract(args[0], jsonvalue.Int(1))
			return err
		case args[0].Kind() < jsonvalue.Number || !(args[0].Float() >= 0):
			return m.failf("%s doesn't support negative count", name)
		}
		return generate(f, in, args[0].Float(), at, k)
	})
}

func (m *machine) limit(args []*node) *node {
	return m.counted("limit", args[0], func(f *frame, in value, left float64, at *path, k emit) error {
		if left == 0 {
			return nil
		}
		done := new(stop)
		return done.absorb(args[1].run(f, in, at, func(v value, at *path) error {
			err := k(v, at)
			if left--; err == nil && left <= 0 {
				return done
			}
			return err
		}))
	})
}

func (m *machine) skip(args []*node) *node {
	return m.counted("skip", args[0], func(f *frame, in value, left float64, at *path, k emit) error {
		return args[1].run(f, in, at, func(v value, at *path) error {
			if left--; left >= 0 {
				return nil
			}
			return k(v, at)
		})
	})
}

func (m *machine) firstOf(args []*node) *node {
	return &node{one: args[0].first, each: m.limit([]*node{constant(jsonvalue.Int(1)), args[0]}).each}
}

func (m *machine) lastOf(args []*node) *node {
	return &node{one: func(f *frame, in value) (last value, _ error) {
		slot, outcome := m.Heap.Slot(null), errEmpty
		if err := args[0].values(f, in, func(v value) error {
			m.Heap.Store(slot, v)
			last, outcome = v, nil
			return nil
		}); err != nil {
			return null, err
		}
		return last, outcome
	}}
}

// sum is add(f).
func (m *machine) sum(args []*node) *node {
	return &node{one: func(f *frame, in value) (total value, _ error) {
		slot, owner := m.Heap.Slot(null), m.Heap.NewOwner()
		err := args[0].run(f, in, nil, func(v value, _ *path) (err error) {
			total, err = m.addTo(total, v, owner)
			m.Heap.Store(slot, total)
			return err
		})
		return total, err
	}}
}
