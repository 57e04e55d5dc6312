package jsonvalue

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sort"
	"unsafe"
)

// container holds the values of arrays or objects. Each Value that points here sees a prefix of them, so the longest
// can be extended in place without the others noticing, which makes repeated appending linear.
type container struct {
	values []Value
	shape  *shape
	owner  Owner
	shared uint32 // this many values are known to hold nothing that has an owner
	mark   uint32
}

// shape holds the keys of objects. Each sees a prefix of them.
type shape struct {
	keys    []string
	index   []int32    // open addressing, of positions plus one
	removed []int32    // in order, the positions in index that have gone since it was built
	sole    *container // the only one that has these keys, if that is known
	mark    uint32
	frozen  bool // never extended, since something that no recount sees holds it
}

const (
	valueSize     = int(unsafe.Sizeof(Value{}))
	containerSize = int(unsafe.Sizeof(container{}))
	shapeSize     = int(unsafe.Sizeof(shape{}))
	keySize       = 40 // its header, spare capacity, and slots in the index
	unindexedKeys = 12
)

var seed = maphash.MakeSeed()

func (s *shape) find(key string, length int) int {
	if s.index == nil {
		return slices.Index(s.keys[:length], key)
	}
	mask := uint64(len(s.index) - 1)
	for slot := maphash.String(seed, key) & mask; s.index[slot] != 0; slot = (slot + 1) & mask {
		i := int(s.index[slot]) - 1
		if s.removed != nil {
			gone, _ := slices.BinarySearch(s.removed, int32(i))
			i -= gone
		}
		if i < length && s.keys[i] == key {
			return i
		}
	}
	return -1
}

func (h *Heap) addKey(s *shape, key string) {
	h.Charge(keySize)
	s.keys = append(s.keys, key)
	if 2*(len(s.keys)+len(s.removed)) <= len(s.index) {
		h.enter(s, len(s.keys)-1)
	} else {
		h.reindex(s)
	}
}

func (h *Heap) reindex(s *shape) {
	if s.index, s.removed = nil, nil; len(s.keys) > unindexedKeys {
		s.index = make([]int32, 2<<bits.Len(uint(len(s.keys))))
		for i := range s.keys {
			h.enter(s, i)
		}
	}
}

func (h *Heap) enter(s *shape, position int) {
	h.Meter.Step(4 + len(s.keys[position])>>4)
	mask := uint64(len(s.index) - 1)
	slot := maphash.String(seed, s.keys[position]) & mask
	for s.index[slot] != 0 {
		slot = (slot + 1) & mask
	}
	s.index[slot] = int32(position + len(s.removed) + 1)
}

func (h *Heap) newShape(keys []string, spare int) *shape {
	h.Charge(shapeSize + len(keys)*keySize)
	s := &shape{keys: append(make([]string, 0, len(keys)+spare), keys...)}
	h.reindex(s)
	return s
}

// allocate returns an empty container of a capacity. Small ones take one allocation instead of two.
func (h *Heap) allocate(capacity int) *container {
	h.ChargeEach(capacity+containerSize/valueSize, valueSize)
	switch {
	case capacity == 0:
		return new(container)
	case capacity <= 2:
		c := new(inline[[2]Value])
		c.values = c.room[:0]
		return &c.container
	case capacity <= 4:
		c := new(inline[[4]Value])
		c.values = c.room[:0]
		return &c.container
	case capacity <= 6:
		c := new(inline[[6]Value])
		c.values = c.room[:0]
		return &c.container
	}
	return &container{values: make([]Value, 0, capacity)}
}

type inline[Room [2]Value | [4]Value | [6]Value] struct {
	container
	room Room
}

func (c *container) as(kind Kind) Value { return pack(kind, unsafe.Pointer(c), len(c.values)) }

// NewArray returns an empty array with room for a number of elements.
func (h *Heap) NewArray(capacity int) Value { return h.Keep(h.allocate(capacity).as(Array)) }

// NewObject returns an empty object with room for a number of members.
func (h *Heap) NewObject(capacity int) Value { return h.Keep(h.allocate(capacity).as(Object)) }

// Array returns an array of a copy of elements.
func (h *Heap) Array(elements ...Value) Value {
	c := h.allocate(len(elements))
	c.values = append(c.values, elements...)
	return h.Keep(c.as(Array))
}

// Layout is a list of keys that many objects share.
type Layout struct{ shape *shape }

// NewLayout returns a layout of keys, which must differ.
func (h *Heap) NewLayout(keys ...string) Layout {
	s := h.newShape(keys, 0)
	s.frozen = true
	return Layout{s}
}

// Layout returns the layout of an object.
func (v Value) Layout() Layout { return Layout{v.container().lendShape()} }

func (c *container) lendShape() *shape {
	if c.shape != nil && c.shape.sole != nil {
		c.shape.sole = nil
	}
	return c.shape
}

// Object returns an object with a copy of values, one for each key of the layout.
func (h *Heap) Object(layout Layout, values ...Value) Value {
	c := h.allocate(len(values))
	c.values, c.shape = append(c.values, values...), layout.shape
	return h.Keep(c.as(Object))
}

func (h *Heap) clone(v Value, spare int, owner Owner) Value {
	c := h.allocate(v.Len() + spare)
	c.values, c.shape, c.owner = append(c.values, v.Elements()...), v.container().lendShape(), owner
	return h.Keep(c.as(v.Kind()))
}

// extend returns a container with the values of v and room for more.
func (h *Heap) extend(v Value, more int) *container {
	c := v.container()
	if len(c.values) != v.Len() {
		return h.clone(v, more, Nobody).container()
	}
	if more > cap(c.values)-len(c.values) {
		capacity := len(c.values) + max(more, len(c.values)/2, 4)
		h.chargeGrowth(cap(c.values), capacity, valueSize)
		c.values = append(make([]Value, 0, capacity), c.values...)
	}
	return c
}

// Push returns an array with more elements at its end, in amortized constant time for each.
func (h *Heap) Push(array Value, elements ...Value) Value {
	h.Meter.Step(len(elements))
	c := h.extend(array, len(elements))
	c.values = append(c.values, elements...)
	return c.as(Array)
}

// Owner marks the containers that one update has made and that nothing else can see yet, which it may therefore
// change in place. Before any part of its value can be seen from a second place, it calls [Heap.Share] on that part.
type Owner uint32

// Nobody owns nothing: an update in its name copies what it changes.
const Nobody Owner = 0

// NewOwner returns an owner that owns nothing yet.
func (h *Heap) NewOwner() Owner {
	h.owners = max(h.owners+1, 1)
	return h.owners
}

// Replace returns a container with another value at a position.
func (h *Heap) Replace(v Value, position int, value Value, owner Owner) Value {
	if owner == Nobody || v.container().owner != owner {
		v = h.clone(v, 0, owner)
	}
	v.container().values[position] = value
	return v
}

// Set returns an object in which a key has a value. A new key takes amortized constant time.
func (h *Heap) Set(object Value, key string, value Value, owner Owner) Value {
	h.Meter.Step(4 + len(key)>>4)
	if i := object.Find(key); i >= 0 {
		return h.Replace(object, i, value, owner)
	}
	length := object.Len()
	c := h.extend(object, 1)
	switch s := c.shape; {
	case s != nil && len(s.keys) > length && s.keys[length] == key:
	case s != nil && len(s.keys) == length && !s.frozen:
		h.addKey(s, key)
	default:
		c.shape = h.newShape(object.Keys(), 4)
		h.addKey(c.shape, key)
	}
	c.values = append(c.values, value)
	return c.as(Object)
}

// Share takes every container in v away from its owner. Each is visited once, however often it is shared.
func (h *Heap) Share(v Value) Value {
	if !v.IsContainer() {
		return v
	}
	var room [8]*container
	for pending := append(room[:0], v.container()); len(pending) > 0; {
		c := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		unseen := c.values[c.shared:]
		c.owner, c.shared = Nobody, uint32(len(c.values))
		h.Meter.Step(1 + len(unseen))
		for _, inner := range unseen {
			if inner.IsContainer() {
				pending = append(pending, inner.container())
			}
		}
	}
	return v
}

// Without returns a container without the positions that are marked as gone.
func (h *Heap) Without(v Value, gone []bool) Value {
	h.Meter.Step(len(gone))
	c := h.allocate(v.Len())
	h.Keep(c.as(v.Kind()))
	keys := v.Keys()
	if keys != nil {
		h.Charge(shapeSize + len(keys)*keySize)
		c.shape = &shape{keys: make([]string, 0, len(keys))}
	}
	for i, member := range v.Elements() {
		if gone[i] {
			continue
		}
		if c.values = append(c.values, member); keys != nil {
			c.shape.keys = append(c.shape.keys, keys[i])
		}
	}
	if keys != nil {
		h.reindex(c.shape)
	}
	return c.as(v.Kind())
}

// Remove returns a container without one position. Once the owner has it, that only closes the gap.
func (h *Heap) Remove(v Value, position int, owner Owner) Value {
	c := v.container()
	if owner == Nobody || c.owner != owner || len(c.values) != v.Len() || v.Kind() == Object && (c.shape.sole != c || len(c.shape.keys) != v.Len()) {
		h.Meter.Step(v.Len())
		keys := v.Keys()
		if c = h.clone(v, 0, owner).container(); keys != nil {
			c.shape = h.newShape(keys, 0)
			c.shape.sole = c
		}
	}
	h.Meter.Step(4 + min(position, len(c.values)-position)/4)
	c.values, c.shared = closeGap(c.values, position), 0
	if s := c.shape; v.Kind() == Object {
		if s.keys = closeGap(s.keys, position); s.index != nil {
			// The gaps before this one say where it was when the index was built.
			gone := sort.Search(len(s.removed), func(i int) bool { return int(s.removed[i])-i > position })
			h.Meter.Step((len(s.removed) - gone) / 16)
			if s.removed = slices.Insert(s.removed, gone, int32(position+gone)); len(s.removed) > len(s.keys) {
				h.reindex(s)
			}
		}
	}
	return c.as(v.Kind())
}

// closeGap deletes an element by moving the shorter side.
func closeGap[T any](list []T, position int) []T {
	if position >= len(list)/2 {
		return slices.Delete(list, position, position+1)
	}
	copy(list[1:], list[:position])
	clear(list[:1])
	return list[1:]
}
