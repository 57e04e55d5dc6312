package jq

import (
	"math"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

// maxTrail bounds the memory of a tracked path. It is well past the longest that can be used.
const maxTrail = 2 * jsonvalue.MaxDepth

func (p *path) holds(v value) bool {
	return p.value == v || v.Kind() == jsonvalue.Number && p.value.Kind() == jsonvalue.Number && v.Float() == p.value.Float()
}

// visit yields a member, and extends the path if there is one.
func (m *machine) visit(at *path, key, v value, k emit) error {
	if at == nil {
		return k(v, nil)
	}
	if m.Step(8); at.depth >= maxTrail {
		return m.failf("Path too deep")
	}
	return k(v, &path{at, key, v, at.depth + 1})
}

// follow yields a member of the value at a path.
func (m *machine) follow(target value, at *path, key value, optional bool, k emit) error {
	if at != nil && !at.holds(target) {
		return m.failf("Invalid path expression near attempt to access element %s of %s", m.abbreviate(key), m.abbreviate(target))
	}
	v, err := m.member(target, key, optional)
	if err != nil {
		return unlessEmpty(err)
	}
	return m.visit(at, key, v, k)
}

func (m *machine) member(target, key value, optional bool) (value, error) {
	if kind := target.Kind(); optional && kind != jsonvalue.Null && kind < jsonvalue.String {
		return null, errEmpty // without wording an error first, since ..|.a? meets many scalars
	}
	v, err := m.index(target, key)
	if optional && err != nil {
		return null, errEmpty
	}
	return v, err
}

func (m *machine) field(name string, optional bool) *node {
	key := jsonvalue.Text(name)
	return &node{
		one: func(_ *frame, in value) (value, error) {
			if in.Kind() != jsonvalue.Object {
				return m.member(in, key, optional)
			}
			m.Step(3 + len(name)>>4)
			v, _ := in.Member(name)
			return v, nil
		},
		each: func(_ *frame, in value, at *path, k emit) error { return m.follow(in, at, key, optional, k) },
	}
}

func (m *machine) lookUp(target, key *node, optional bool) *node {
	n := &node{each: func(f *frame, in value, at *path, k emit) error {
		return key.values(f, in, func(key value) error {
			if target == identity {
				return m.follow(in, at, key, optional, k)
			}
			return target.run(f, in, at, func(v value, at *path) error { return m.follow(v, at, key, optional, k) })
		})
	}}
	if allSingle(target, key) {
		n.one = func(f *frame, in value) (value, error) {
			subscript, err := key.one(f, in)
			if err != nil {
				return null, err
			}
			v, err := target.one(f, in)
			if err != nil {
				return null, err
			}
			return m.member(v, subscript, optional)
		}
	}
	return n
}

func (m *machine) index(target, key value) (value, error) {
	m.Step(3)
	switch kind, by := target.Kind(), key.Kind(); {
	case kind == jsonvalue.Object && by == jsonvalue.String:
		m.Scan(key.Len())
		v, _ := target.Member(key.Text())
		return v, nil
	case kind == jsonvalue.Array && by == jsonvalue.Number:
		v, _ := target.Element(position(key.Float()))
		return v, nil
	case kind == jsonvalue.Null && (by == jsonvalue.String || by == jsonvalue.Number || by == jsonvalue.Object):
		return null, nil
	case (kind == jsonvalue.Array || kind == jsonvalue.String) && by == jsonvalue.Object:
		return m.slice(target, key)
	case kind == jsonvalue.Array && by == jsonvalue.Array:
		return m.indices(target, key)
	}
	return m.failure("Cannot index %s with %s", target.Kind(), m.describe(key))
}

// position truncates an index. NaN is beyond any array.
func position(f float64) int {
	if math.IsNaN(f) {
		return math.MaxInt32
	}
	return int(max(min(f, math.MaxInt32), math.MinInt32))
}

func (m *machine) bounds(key value, length int) (start, end int, err error) {
	resolve := func(name string, missing int) float64 {
		v, ok := key.Member(name)
		f := v.Float()
		switch {
		case !ok || v.Kind() != jsonvalue.Number && v != null:
			err = m.failf("Array/string slice indices must be integers")
		case v == null || math.IsNaN(f):
			f = float64(missing)
		case f < 0:
			f += float64(length)
		}
		return max(min(f, float64(length)), 0)
	}
	start = int(resolve("start", 0))
	end = max(int(math.Ceil(resolve("end", length))), start)
	return start, end, err
}

func (m *machine) slice(target, key value) (value, error) {
	if target.Kind() == jsonvalue.Array {
		start, end, err := m.bounds(key, target.Len())
		return m.Heap.Array(target.Elements()[start:end]...), err
	}
	text := target.Text()
	length := m.characters(text)
	start, end, err := m.bounds(key, length)
	if length < len(text) {
		count := end - start
		start = skipCharacters(text, start)
		end = start + skipCharacters(text[start:], count)
	}
	return m.Heap.Copy(text[start:end]), err
}

func (m *machine) characters(text string) int {
	m.Step(1 + len(text)>>2)
	return utf8.RuneCountInString(text)
}

func skipCharacters(text string, n int) int {
	for i := range text {
		if n--; n < 0 {
			return i
		}
	}
	return len(text)
}

func (m *machine) cannotIterate(v value) error {
	return m.failf("Cannot iterate over %s", m.describe(v))
}

func (m *machine) iterate(optional bool) *node {
	return &node{each: func(_ *frame, in value, at *path, k emit) error {
		if !in.IsContainer() && !optional && (at == nil || at.holds(in)) {
			return m.cannotIterate(in)
		}
		return m.members(in, at, k)
	}}
}

func keyAt(container value, i int) value {
	if container.Kind() == jsonvalue.Object {
		return jsonvalue.Text(container.Keys()[i])
	}
	return jsonvalue.Int(i)
}

func (m *machine) members(in value, at *path, k emit) (err error) {
	if at != nil && !at.holds(in) {
		return m.failf("Invalid path expression near attempt to iterate through %s", m.abbreviate(in))
	}
	mark := m.Heap.Mark()
	for i, v := range in.Elements() {
		if m.Step(3); at == nil {
			err = k(v, nil)
		} else {
			err = m.visit(at, keyAt(in, i), v, k)
		}
		if err != nil {
			return err
		}
		m.Heap.Forget(mark)
	}
	return nil
}

func (m *machine) descendants(_ *frame, in value, at *path, k emit) error {
	var walk emit
	walk = func(v value, at *path) error {
		err := k(v, at)
		if err == nil && v.IsContainer() {
			m.enter(2)
			err = m.members(v, at, walk)
			m.leave(2)
		}
		return err
	}
	return walk(in, at)
}

// paths calls k with the keys of each path of a filter. They are valid during the call.
func (m *machine) paths(n *node, f *frame, in value, k func(keys []value) error) error {
	var keys []value
	return n.run(f, in, &path{value: in}, func(v value, at *path) error {
		if !at.holds(v) {
			return m.failf("Invalid path expression with result %s", m.abbreviate(v))
		}
		if m.Step(4 + at.depth); at.depth > cap(keys) {
			keys = make([]value, 2*at.depth)
		}
		for keys = keys[:at.depth]; at.depth > 0; at = at.parent {
			keys[at.depth-1] = at.key
		}
		return k(keys)
	})
}

func (m *machine) pathOf(args []*node) *node {
	return &node{each: func(f *frame, in value, at *path, k emit) error {
		return m.paths(args[0], f, in, func(keys []value) error { return k(m.Heap.Array(keys...), at) })
	}}
}

func (m *machine) keysOfPath(p value) ([]value, error) {
	switch {
	case p.Kind() != jsonvalue.Array:
		return nil, m.failf("Path must be specified as an array")
	case p.Len() > jsonvalue.MaxDepth:
		return nil, m.failf("Path too deep")
	}
	return p.Elements(), nil
}

func (m *machine) getPath(in, p value) (value, error) {
	keys, err := m.keysOfPath(p)
	for i := 0; i < len(keys) && err == nil; i++ {
		in, err = m.index(in, keys[i])
	}
	return in, err
}

func (m *machine) getPathFilter(args []*node) *node {
	n := spread(args, func(_ *frame, in value, args []value, at *path, k emit) error {
		v, err := m.getPath(in, args[0])
		if err != nil {
			return err
		}
		if at != nil && at.holds(in) {
			if at.depth+args[0].Len() > maxTrail {
				return m.failf("Path too deep")
			}
			for _, key := range args[0].Elements() {
				at = &path{at, key, v, at.depth + 1}
			}
		}
		return k(v, at)
	})
	n.one = m.applyWith((*machine).getPath, args[0]).one
	return n
}
