package jsonvalue

import "strings"

// memo holds the short strings and the shapes that a decoder met last, since records repeat them. A decoder gets one
// only when its input has proved long enough to pay for it.
type memo struct {
	texts  [256]string
	shapes [64]*shape
}

const (
	objectsBeforeMemo = 8
	maxMemoText       = 24
	maxMemoKeys       = 128
)

// hint is a cheap hash that only has to tell the keys of one record apart.
func hint(text string) uint {
	if text == "" {
		return 0
	}
	return uint(len(text))*37 + uint(text[0])*11 + uint(text[len(text)/2])*5 + uint(text[len(text)-1])*67
}

func (d *Decoder) intern(text string) Value {
	if d.memo == nil || len(text) > maxMemoText {
		d.heap.Charge(len(text))
		return Text(strings.Clone(text))
	}
	known := &d.memo.texts[hint(text)%uint(len(d.memo.texts))]
	if *known != text {
		d.heap.Charge(len(text))
		*known = strings.Clone(text)
	}
	return Text(*known)
}

// object builds an object from alternating keys and values.
func (d *Decoder) object(members []Value) Value {
	h, count := d.heap, len(members)/2
	if d.objects++; d.objects == objectsBeforeMemo {
		d.memo = new(memo)
	}
	var known **shape
	if d.memo != nil && count > 0 && count <= maxMemoKeys {
		known = &d.memo.shapes[(hint(members[0].bytes())+3*hint(members[2*count-2].bytes())+uint(count))%uint(len(d.memo.shapes))]
		if s := *known; s != nil && s.matches(members) {
			c := h.allocate(count)
			c.values, c.shape = c.values[:count], s
			for i := range c.values {
				c.values[i] = members[2*i+1]
			}
			return c.as(Object)
		}
	}
	object, owner, keyBytes := h.NewObject(count), h.NewOwner(), 0
	object.container().shape = h.newShape(nil, count)
	for i := 0; i < len(members); i += 2 {
		object = h.Set(object, members[i].bytes(), members[i+1], owner)
		keyBytes += members[i].Len()
	}
	if object.container().owner = Nobody; known != nil && keyBytes <= maxMemoKeys*maxMemoText {
		*known = object.container().shape
		(*known).frozen = true
	}
	return object
}

func (s *shape) matches(members []Value) bool {
	if 2*len(s.keys) != len(members) {
		return false
	}
	for i, key := range s.keys {
		if key != members[2*i].bytes() {
			return false
		}
	}
	return true
}
