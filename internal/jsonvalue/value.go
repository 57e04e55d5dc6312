// Package jsonvalue is JSON as jq 1.8 sees it: keys keep their order and numbers keep their literals.
//
// Start with [Parse], [Append] and [Words], or with a [Heap] to build values. Values never change once they are
// shared, but those of one tree must stay on one goroutine at a time. Nothing here recurses on the Go stack, and
// all work and memory is charged to a meter.
package jsonvalue

import (
	"math"
	"unsafe"
)

// Kind is the type of a value. Kinds are listed in the order in which they sort.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	False
	True
	Number
	String
	Array
	Object
)

// String is the name that jq gives the type.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "boolean", "number", "string", "array", "object"}[k]
}

// Value is a JSON value. The zero Value is null.
//
// It is two words, so that it travels in registers and a number needs no allocation. A float has floatTag and its
// bits. Anything else has its kind and length in word, and points at its text or its container.
type Value struct {
	pointer unsafe.Pointer
	word    uint64
}

const kindShift = 56

var floatTag byte

func pack(kind Kind, pointer unsafe.Pointer, length int) Value {
	return Value{pointer, uint64(kind)<<kindShift | uint64(length)}
}

// Bool returns true or false.
func Bool(b bool) Value {
	if b {
		return pack(True, nil, 0)
	}
	return pack(False, nil, 0)
}

// Float returns a number.
func Float(f float64) Value { return Value{unsafe.Pointer(&floatTag), math.Float64bits(f)} }

// Int returns a number.
func Int(n int) Value { return Float(float64(n)) }

// Text returns a string, which the caller has charged and which must be valid UTF-8. [Heap.String] sees to both.
func Text(s string) Value { return pack(String, unsafe.Pointer(unsafe.StringData(s)), len(s)) }

func (v Value) isFloat() bool { return v.pointer == unsafe.Pointer(&floatTag) }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v.isFloat() {
		return Number
	}
	return Kind(v.word >> kindShift)
}

// Truthy reports whether v is neither null nor false.
func (v Value) Truthy() bool { return v.Kind() > False }

// IsContainer reports whether v is an array or an object.
func (v Value) IsContainer() bool { return v.Kind() >= Array }

// Len is the number of elements or members of a container, or of bytes in a string.
func (v Value) Len() int { return int(v.word & (1<<kindShift - 1)) }

// Text returns the content of a string, and "" for any other kind.
func (v Value) Text() string {
	if v.Kind() != String {
		return ""
	}
	return v.bytes()
}

func (v Value) bytes() string { return unsafe.String((*byte)(v.pointer), v.Len()) }

// Float returns the value of a number, and 0 for any other kind.
func (v Value) Float() float64 {
	if v.isFloat() {
		return math.Float64frombits(v.word)
	}
	return v.literalFloat()
}

func (v Value) container() *container { return (*container)(v.pointer) }

// Elements returns an array's elements or an object's values, which the caller must not change. Other kinds have none.
func (v Value) Elements() []Value {
	if !v.IsContainer() {
		return nil
	}
	return v.container().values[:v.Len():v.Len()]
}

// Keys returns an object's keys in order, which the caller must not change. Other kinds have none.
func (v Value) Keys() []string {
	if v.Kind() != Object || v.Len() == 0 {
		return nil
	}
	return v.container().shape.keys[:v.Len():v.Len()]
}

// Find returns the position of a key in an object, or -1.
func (v Value) Find(key string) int {
	if v.Kind() != Object || v.Len() == 0 {
		return -1
	}
	return v.container().shape.find(key, v.Len())
}

// Member returns an object's value for a key.
func (v Value) Member(key string) (Value, bool) {
	if i := v.Find(key); i >= 0 {
		return v.container().values[i], true
	}
	return Value{}, false
}

// Element returns an element of an array. A negative index counts from the end.
func (v Value) Element(i int) (Value, bool) {
	if i < 0 {
		i += v.Len()
	}
	if v.Kind() != Array || i < 0 || i >= v.Len() {
		return Value{}, false
	}
	return v.container().values[i], true
}

// Identical reports whether two values are the same one, without looking inside them.
func (v Value) Identical(w Value) bool { return v == w }
