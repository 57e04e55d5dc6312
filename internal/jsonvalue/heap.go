package jsonvalue

import (
	"math"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Heap makes values and charges a meter for them. Heap{Meter: m} is ready to use, and never gives memory back.
//
// With Collects set, it charges only for live values. Each new value is kept on a stack of roots. A loop takes a
// [Heap.Mark] before it starts and calls [Heap.Forget] after each turn; what must last longer goes into a slot or a
// container from before the mark. When the charge has doubled, or meets the limit, it is recounted from the roots.
type Heap struct {
	Meter    *budget.Meter
	Collects bool

	roots    []Value
	reserved int  // from the meter
	room     int  // of reserved, what no value has yet taken
	live     int  // at the last recount
	forgot   bool // since the last recount
	epoch    uint32
	owners   Owner
	tails    [4][]byte // the buffers of recent concatenations
	nextTail int
}

const (
	firstRecount = 1 << 20
	longText     = 128 // the length from which a recount notices that a string is shared
)

// Charge accounts for n bytes that are about to be allocated.
func (h *Heap) Charge(n int) {
	if h.room -= n; h.room < 0 {
		h.reserve(n)
	}
}

// ChargeEach is Charge for count items, safe from overflow.
func (h *Heap) ChargeEach(count, size int) {
	if count < 0 || size > 0 && count > math.MaxInt/2/size {
		h.Meter.Exceed(budget.Memory)
	}
	h.Charge(count * size)
}

// chargeGrowth accounts for moving items to a larger place. Both places are needed while they move.
func (h *Heap) chargeGrowth(from, to, size int) {
	h.ChargeEach(to, size)
	h.room += from * size
}

func (h *Heap) reserve(n int) {
	if h.Collects && h.forgot && (h.reserved-h.room > 2*h.live+firstRecount || int64(-h.room) > h.Meter.Available()) {
		h.live, h.forgot = h.recount(), false
		h.Meter.Release(h.reserved)
		h.reserved, h.room = 0, -h.live-n
	}
	more := -h.room
	if spare := min(h.reserved/8+512, 32<<10); int64(more+spare) <= h.Meter.Available() {
		more += spare
	}
	h.Meter.Reserve(more)
	h.reserved += more
	h.room += more
	h.Meter.Scan(more)
}

func (h *Heap) recount() int {
	h.epoch++
	h.tails = [len(h.tails)][]byte{}
	clear(h.roots[len(h.roots):cap(h.roots)])
	texts := map[*byte]int{}
	textSize := func(s string) int {
		if len(s) < longText {
			return len(s)
		}
		more := max(len(s)-texts[unsafe.StringData(s)], 0)
		texts[unsafe.StringData(s)] += more
		return more
	}
	size := len(h.roots) * valueSize
	for pending := [][]Value{h.roots}; len(pending) > 0; {
		h.Meter.Step(2)
		top := &pending[len(pending)-1]
		if len(*top) == 0 {
			pending = pending[:len(pending)-1]
			continue
		}
		v := (*top)[0]
		*top = (*top)[1:]
		switch {
		case v.isFloat():
		case !v.IsContainer():
			size += textSize(v.bytes())
		case v.container().mark != h.epoch:
			c := v.container()
			c.mark = h.epoch
			size += containerSize + cap(c.values)*valueSize
			pending = append(pending, c.values)
			if s := c.shape; s != nil && s.mark != h.epoch {
				s.mark = h.epoch
				size += shapeSize + len(s.keys)*keySize
				h.Meter.Step(len(s.keys))
				for _, key := range s.keys {
					size += textSize(key)
				}
			}
		}
	}
	return size
}

// Keep makes v a root, and returns it.
func (h *Heap) Keep(v Value) Value {
	if h.Collects {
		h.push(v)
	}
	return v
}

func (h *Heap) push(v Value) {
	if len(h.roots) == cap(h.roots) {
		h.growRoots()
	}
	h.roots = append(h.roots, v)
}

func (h *Heap) growRoots() {
	h.roots = append(make([]Value, 0, 2*len(h.roots)+16), h.roots...)
	h.room -= len(h.roots) * valueSize // settled by the next charge, when the new value is a root
}

// Mark returns the height of the roots.
func (h *Heap) Mark() int { return len(h.roots) }

// Forget drops the roots made since a mark.
func (h *Heap) Forget(mark int) {
	if len(h.roots) > mark {
		h.roots, h.forgot = h.roots[:mark], true
	}
}

// Slot adds a root that [Heap.Store] can change.
func (h *Heap) Slot(v Value) int {
	h.push(v)
	return len(h.roots) - 1
}

// Store changes a slot.
func (h *Heap) Store(slot int, v Value) { h.roots[slot], h.forgot = v, true }

// Grow returns a buffer with room for n more bytes. [Heap.Finish] makes it a string.
func (h *Heap) Grow(buffer []byte, n int) []byte {
	if n <= cap(buffer)-len(buffer) {
		return buffer
	}
	capacity := len(buffer) + max(n, len(buffer)/2)
	if buffer != nil {
		capacity = max(capacity, 32)
	}
	h.chargeGrowth(cap(buffer), capacity, 1)
	grown := append(make([]byte, 0, capacity), buffer...)
	if top := len(h.roots) - 1; h.Collects && top >= 0 && cap(buffer) > 0 && h.roots[top] == h.Finish(buffer[:cap(buffer)]) {
		h.roots = h.roots[:top]
	}
	h.Keep(h.Finish(grown[:capacity]))
	return grown
}

// AppendText appends to a buffer from [Heap.Grow].
func (h *Heap) AppendText(buffer []byte, text string) []byte {
	return append(h.Grow(buffer, len(text)), text...)
}

// Finish returns the string in a buffer from [Heap.Grow], which must be valid UTF-8 and not change again.
func (h *Heap) Finish(buffer []byte) Value {
	return pack(String, unsafe.Pointer(unsafe.SliceData(buffer)), len(buffer))
}

// Copy returns a copy of valid UTF-8. A part of a string must be copied, or it would hold the whole, uncharged.
func (h *Heap) Copy(text string) Value {
	h.Charge(len(text))
	return h.Keep(Text(strings.Clone(text)))
}

// String returns a copy of any bytes, with U+FFFD in place of each sequence that is not UTF-8.
func (h *Heap) String(text string) Value {
	if utf8.ValidString(text) {
		return h.Copy(text)
	}
	buffer := h.Grow(nil, len(text)+8)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			size = invalidLength(text)
		}
		buffer, text = utf8.AppendRune(h.Grow(buffer, utf8.UTFMax), r), text[size:]
	}
	return h.Finish(buffer)
}

// invalidLength is how many bytes jq replaces with one U+FFFD.
func invalidLength(text string) int {
	want := 1
	switch c := text[0]; {
	case c >= 0xf5:
	case c >= 0xf0:
		want = 4
	case c >= 0xe0:
		want = 3
	case c >= 0xc2:
		want = 2
	}
	if want > len(text) {
		return len(text)
	}
	for i := 1; i < want; i++ {
		if utf8.RuneStart(text[i]) {
			return i
		}
	}
	return want
}

// Concat joins two strings. Adding again and again to the end of one takes amortized linear time.
func (h *Heap) Concat(left, right string) Value {
	if len(left) < longText {
		return h.Finish(append(append(h.Grow(nil, len(left)+len(right)), left...), right...))
	}
	for i, tail := range h.tails {
		if len(tail) == len(left) && &tail[0] == unsafe.StringData(left) {
			tail = h.AppendText(tail, right)
			h.tails[i] = tail
			return h.Keep(h.Finish(tail))
		}
	}
	tail := append(append(h.Grow(nil, len(left)+len(right)), left...), right...)
	h.nextTail = (h.nextTail + 1) % len(h.tails)
	h.tails[h.nextTail] = tail
	return h.Finish(tail)
}
