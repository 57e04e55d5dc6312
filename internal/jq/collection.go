package jq

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

func (t table) addCollections() {
	t.plain("length", (*machine).length)
	t.plain("keys", func(m *machine, in value) (value, error) { return m.keys(in, true) })
	t.plain("keys_unsorted", func(m *machine, in value) (value, error) { return m.keys(in, false) })
	t.unary("has", (*machine).has)
	t.unary("contains", func(m *machine, whole, part value) (value, error) {
		if whole.Kind() != part.Kind() {
			return m.wrongPair(whole, part, "cannot have their containment checked")
		}
		return m.checked(jsonvalue.Bool(m.contains(whole, part, 0)), "Containment check")
	})
	t.filter("to_entries", 0, (*machine).toEntries)
	t.plain("from_entries", (*machine).fromEntries)
	t.plain("reverse", (*machine).reverse)
	t.unary("flatten", (*machine).flatten)
	t.unary("indices", (*machine).indices)
	t.unary("bsearch", (*machine).search)
	t.plain("sort", (*machine).sort)
	t.plain("unique", func(m *machine, in value) (value, error) { return m.arranged(in, (*machine).unique) })
	t.filter("sort_by", 1, keyed((*machine).sorted, notSortable))
	t.filter("group_by", 1, keyed((*machine).groups, notSortable))
	t.filter("unique_by", 1, keyed((*machine).unique, notSortable))
	for name, arrange := range map[string]arrangement{"min": (*machine).least, "max": (*machine).greatest} {
		t.filter(name+"_by", 1, keyed(arrange, notIterable))
		t.plain(name, func(m *machine, in value) (value, error) {
			if in.Kind() != jsonvalue.Array {
				return m.wrongPair(in, in, notIterable)
			}
			return m.arranged(in, arrange)
		})
	}
}

func (m *machine) length(in value) (value, error) {
	switch in.Kind() {
	case jsonvalue.False, jsonvalue.True:
		return m.wrong(in, "has no length")
	case jsonvalue.Number:
		if in.Float() < 0 {
			return m.negate(in)
		} else if in.Float() == 0 && math.Signbit(in.Float()) {
			return jsonvalue.Int(0), nil
		}
		return in, nil
	case jsonvalue.String:
		return jsonvalue.Int(m.characters(in.Text())), nil
	}
	return jsonvalue.Int(in.Len()), nil
}

func (m *machine) keys(in value, sorted bool) (value, error) {
	if !in.IsContainer() {
		return m.wrong(in, "has no keys")
	}
	keys := m.Heap.NewArray(in.Len())
	if sorted && in.Kind() == jsonvalue.Object {
		for _, i := range jsonvalue.KeyOrder(m.Heap.Meter, in) {
			keys = m.Heap.Push(keys, keyAt(in, int(i)))
		}
		return keys, nil
	}
	for i := range in.Len() {
		keys = m.Heap.Push(keys, keyAt(in, i))
	}
	return keys, nil
}

func (m *machine) has(in, key value) (value, error) {
	switch {
	case in == null:
		return jsonvalue.Bool(false), nil
	case in.Kind() == jsonvalue.Object && key.Kind() == jsonvalue.String:
		m.Scan(key.Len())
		return jsonvalue.Bool(in.Find(key.Text()) >= 0), nil
	case in.Kind() == jsonvalue.Array && key.Kind() == jsonvalue.Number:
		i := position(key.Float())
		return jsonvalue.Bool(i >= 0 && i < in.Len()), nil
	}
	return m.failure("Cannot check whether %s has a %s key", in.Kind(), key.Kind())
}

func (m *machine) contains(whole, part value, depth int) bool {
	switch {
	case depth > jsonvalue.MaxDepth:
		m.tooDeep = true
		return false
	case are(jsonvalue.String, whole, part):
		m.Scan(whole.Len())
		return strings.Contains(whole.Text(), part.Text())
	case whole.Kind() != part.Kind() || !whole.IsContainer():
		return m.equal(whole, part)
	}
	m.enter(2)
	defer m.leave(2)
	for i, wanted := range part.Elements() {
		candidates := whole.Elements()
		if whole.Kind() == jsonvalue.Object {
			m.Scan(len(part.Keys()[i]))
			at := whole.Find(part.Keys()[i])
			candidates = candidates[max(at, 0) : at+1]
		}
		if !slices.ContainsFunc(candidates, func(v value) bool { return m.contains(v, wanted, depth+1) }) {
			return false
		}
	}
	return true
}

func (m *machine) toEntries([]*node) *node {
	layout := m.Heap.NewLayout("key", "value")
	return m.apply(func(m *machine, in value) (value, error) {
		if !in.IsContainer() {
			return m.wrong(in, "has no keys")
		}
		entries := m.Heap.NewArray(in.Len())
		mark := m.Heap.Mark()
		for i, v := range in.Elements() {
			entries = m.Heap.Push(entries, m.Heap.Object(layout, keyAt(in, i), v))
			m.Heap.Forget(mark)
		}
		return entries, nil
	})
}

func (m *machine) fromEntries(in value) (value, error) {
	if !in.IsContainer() {
		return null, m.cannotIterate(in)
	}
	object, owner := m.Heap.NewObject(in.Len()), m.Heap.NewOwner()
	for _, entry := range in.Elements() {
		key, err := m.index(entry, jsonvalue.Text("key"))
		if err != nil {
			return null, err
		}
		for _, name := range [...]string{"Key", "name", "Name"} {
			if !key.Truthy() {
				key, _ = entry.Member(name)
			}
		}
		if key.Kind() != jsonvalue.String {
			return null, m.badKey(key)
		}
		v, ok := entry.Member("value")
		if !ok {
			v, _ = entry.Member("Value")
		}
		object = m.Heap.Set(object, key.Text(), v, owner)
	}
	return object, nil
}

func (m *machine) reverse(in value) (value, error) {
	length, err := m.length(in)
	if err != nil {
		return null, err
	}
	if in.Kind() != jsonvalue.Array && length.Float() > 0 {
		return m.index(in, jsonvalue.Float(length.Float()-1))
	}
	reversed := m.Heap.Array(in.Elements()...)
	slices.Reverse(reversed.Elements())
	return reversed, nil
}

func (m *machine) flatten(in, depth value) (value, error) {
	switch {
	case m.compare(depth, jsonvalue.Int(0)) < 0:
		return m.failure("flatten depth must not be negative")
	case !in.IsContainer():
		return null, m.cannotIterate(in)
	case depth.Kind() != jsonvalue.Number:
		return m.subtract(depth, jsonvalue.Int(1))
	}
	return m.appendFlat(m.Heap.NewArray(in.Len()), in, depth.Float()), nil
}

func (m *machine) appendFlat(flat, container value, depth float64) value {
	m.enter(1)
	for _, v := range container.Elements() {
		if v.Kind() == jsonvalue.Array && depth != 0 {
			flat = m.appendFlat(flat, v, depth-1)
		} else {
			flat = m.Heap.Push(flat, v)
		}
	}
	m.leave(1)
	return flat
}

func (m *machine) indices(in, part value) (value, error) {
	if are(jsonvalue.String, in, part) {
		return m.textIndices(in.Text(), part.Text()), nil
	}
	if in.Kind() != jsonvalue.Array {
		return m.index(in, part)
	}
	wanted, found := part.Elements(), m.Heap.NewArray(2)
	if part.Kind() != jsonvalue.Array {
		wanted = []value{part}
	}
	for i := 0; len(wanted) > 0 && i+len(wanted) <= in.Len(); i++ {
		if slices.EqualFunc(in.Elements()[i:i+len(wanted)], wanted, m.equal) {
			found = m.Heap.Push(found, jsonvalue.Int(i))
		}
	}
	return m.checked(found, "Equality check")
}

func (m *machine) search(in, target value) (value, error) {
	if in.Kind() != jsonvalue.Array {
		return m.wrong(in, "cannot be searched from")
	}
	low, high := 0, in.Len()
	for low < high {
		switch middle := (low + high) / 2; m.compare(target, in.Elements()[middle]) {
		case 0:
			return jsonvalue.Int(middle), nil
		case -1:
			high = middle
		default:
			low = middle + 1
		}
	}
	return m.checked(jsonvalue.Int(-1-low), "Comparison")
}

// membership returns a test for being among some values.
func (m *machine) membership(values []value) func(value) bool {
	const few = 16
	if len(values) <= few {
		return func(v value) bool { return slices.ContainsFunc(values, func(w value) bool { return m.equal(v, w) }) }
	}
	entries := m.order(values)
	return func(v value) bool {
		_, found := slices.BinarySearchFunc(entries, v, func(e entry, v value) int { return m.compare(e.key, v) })
		return found
	}
}

const (
	notSortable = "cannot be sorted, as they are not both arrays"
	notIterable = "cannot be iterated over"
)

// arrangement makes something of elements by their keys.
type arrangement func(m *machine, elements, keys []value) value

func (m *machine) sort(in value) (value, error) { return m.arranged(in, (*machine).sorted) }

func (m *machine) arranged(in value, arrange arrangement) (value, error) {
	if in.Kind() != jsonvalue.Array {
		return m.wrong(in, "cannot be sorted, as it is not an array")
	}
	return m.checked(arrange(m, in.Elements(), in.Elements()), "Comparison")
}

func keyed(arrange arrangement, complaint string) builder {
	return func(m *machine, args []*node) *node {
		iterate := m.iterate(false)
		wrapped, bare := m.collect(m.pipe(iterate, m.collect(args[0]))), m.collect(m.pipe(iterate, args[0]))
		return &node{one: func(f *frame, in value) (keys value, err error) {
			// A key is the array of all that the filter yields, but single values sort the same without one.
			if args[0].one != nil && in.Kind() == jsonvalue.Array {
				keys, err = bare.one(f, in)
			}
			if err == nil && (keys == null || keys.Len() != in.Len()) {
				keys, err = wrapped.one(f, in)
			}
			switch {
			case err != nil:
				return null, err
			case in.Kind() != jsonvalue.Array:
				return m.wrongPair(in, keys, complaint)
			}
			return m.checked(arrange(m, in.Elements(), keys.Elements()), "Comparison")
		}}
	}
}

type entry struct {
	key      value
	position int
}

func (m *machine) order(keys []value) []entry {
	m.Heap.ChargeEach(len(keys), 24)
	entries := make([]entry, len(keys))
	for i, key := range keys {
		entries[i] = entry{key, i}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if order := m.compare(a.key, b.key); order != 0 {
			return order
		}
		return cmp.Compare(a.position, b.position)
	})
	return entries
}

func (m *machine) gather(elements []value, entries []entry) value {
	array := m.Heap.NewArray(len(entries))
	for _, e := range entries {
		array = m.Heap.Push(array, elements[e.position])
	}
	return array
}

func (m *machine) sorted(elements, keys []value) value { return m.gather(elements, m.order(keys)) }

func (m *machine) unique(elements, keys []value) value {
	return m.gather(elements, slices.CompactFunc(m.order(keys), func(a, b entry) bool { return m.equal(a.key, b.key) }))
}

func (m *machine) groups(elements, keys []value) value {
	groups := m.Heap.NewArray(2)
	mark := m.Heap.Mark()
	for entries := m.order(keys); len(entries) > 0; {
		n := 1
		for n < len(entries) && m.equal(entries[0].key, entries[n].key) {
			n++
		}
		groups, entries = m.Heap.Push(groups, m.gather(elements, entries[:n])), entries[n:]
		m.Heap.Forget(mark)
	}
	return groups
}

func (m *machine) least(elements, keys []value) value { return m.extreme(elements, keys, true) }

func (m *machine) greatest(elements, keys []value) value { return m.extreme(elements, keys, false) }

// extreme returns the first of the least elements, or the last of the greatest.
func (m *machine) extreme(elements, keys []value, least bool) value {
	if len(keys) == 0 {
		return null
	}
	best := 0
	for i := 1; i < len(keys); i++ {
		if m.compare(keys[i], keys[best]) < 0 == least {
			best = i
		}
	}
	return elements[best]
}
