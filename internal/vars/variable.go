package vars

import (
	"strconv"
	"unsafe"
)

// Attributes are what declare sets.
type Attributes uint16

// The attributes, in the order in which declare prints them.
const (
	Indexed Attributes = 1 << iota
	Associative
	Integer
	Reference
	ReadOnly
	Traced
	Exported
	Lower
	Upper
	// Temporary marks an assignment that precedes a command.
	Temporary
	// Computed marks a variable, such as RANDOM, whose value the shell makes when it is read.
	Computed
)

// Letters are the attributes' options, in the order of their bits.
const Letters = "aAinrtxlu"

type state uint8

const (
	hasText state = 1 << iota
	hasNumber
)

// Variable is a name's value and attributes. Only what [Table.Edit] or [Table.Push] returned may be changed.
type Variable struct {
	Name       Name
	Attributes Attributes
	state      state
	// Scope is the depth of the call that the variable is local to, or 0.
	Scope  int32
	text   string
	room   int // the capacity behind text, if this variable may append into it
	number int64
	Array  *Array // nil for a scalar, and for an array that was declared and never assigned
	Map    *Map
	// Outer is the variable that this one hides.
	Outer *Variable

	generation, payer uint64
}

// Is reports whether the variable, which may be nil, has any of the attributes.
func (v *Variable) Is(attributes Attributes) bool { return v != nil && v.Attributes&attributes != 0 }

// IsScalar reports whether the variable, which may be nil, holds a single value.
func (v *Variable) IsScalar() bool { return v != nil && v.state != 0 }

// IsSet reports whether the variable, which may be nil, has been assigned.
func (v *Variable) IsSet() bool { return v != nil && (v.state != 0 || v.Array != nil || v.Map != nil) }

// Text returns the value of $name: for an array, element 0. The variable may be nil.
func (v *Variable) Text() (text string, set bool) {
	switch {
	case v == nil:
	case v.state&hasText != 0:
		return v.text, true
	case v.state != 0:
		return strconv.FormatInt(v.number, 10), true
	case v.Array != nil:
		return v.Array.Get(0)
	case v.Map != nil:
		return v.Map.Get("0")
	}
	return "", false
}

// Number returns a scalar's value if it is a plain integer. The variable may be nil.
func (v *Variable) Number() (int64, bool) {
	switch {
	case v == nil:
		return 0, false
	case v.state&hasNumber != 0:
		return v.number, true
	}
	return ParseInt(v.text)
}

// Len is the number of elements of a variable that is set.
func (v *Variable) Len() int {
	switch {
	case v.Array != nil:
		return v.Array.Len()
	case v.Map != nil:
		return v.Map.Len()
	}
	return 1
}

// OnlyNumber returns a value that arithmetic assigned, which can be formatted without making a string.
func (v *Variable) OnlyNumber() (int64, bool) { return v.number, v.state == hasNumber }

const variableSize = 160

// size is the memory of this variable, without those that it hides.
func (v *Variable) size() int {
	size := variableSize + len(v.Name.Text) + max(len(v.text), v.room)
	if v.Array != nil {
		size += v.Array.size
	}
	if v.Map != nil {
		size += v.Map.size
	}
	return size
}

// Scalar returns a variable that is in no table.
func Scalar(name Name, text string) *Variable {
	return &Variable{Name: name, text: text, state: hasText}
}

// List returns an indexed array that is in no table.
func List(name Name, values []string) *Variable {
	return &Variable{Name: name, Attributes: Indexed, Array: &Array{values: values}}
}

// SetText makes v a scalar. It keeps a copy of text, so that a short value never holds a long one's memory.
func (t *Table) SetText(v *Variable, text string) {
	t.charge(len(text) - max(len(v.text), v.room))
	t.budget.Defer(len(text) >> 4)
	v.text, v.room, v.state = clone(text), 0, hasText
}

func clone(text string) string { return string(unsafe.Slice(unsafe.StringData(text), len(text))) }

// SetNumber makes v a scalar.
func (t *Table) SetNumber(v *Variable, n int64) {
	if v.state != hasNumber {
		t.charge(-max(len(v.text), v.room))
		v.text, v.room, v.state = "", 0, hasNumber
	}
	v.number = n
}

// AppendText appends to a scalar, in amortised constant time a byte.
func (t *Table) AppendText(v *Variable, text string) {
	if v.state == hasNumber {
		t.SetText(v, strconv.FormatInt(v.number, 10))
	}
	var buffer []byte
	if size := len(v.text) + len(text); size <= v.room {
		buffer = unsafe.Slice(unsafe.StringData(v.text), v.room)[:len(v.text)]
	} else {
		room := size + int(min(int64(size)/2+16, t.budget.Available()/4))
		t.charge(room - max(len(v.text), v.room))
		t.budget.Defer(size >> 4)
		buffer, v.room = append(make([]byte, 0, room), v.text...), room
	}
	buffer = append(buffer, text...)
	v.text, v.state = unsafe.String(unsafe.SliceData(buffer), len(buffer)), hasText
}

// Clear drops v's value and keeps its attributes.
func (t *Table) Clear(v *Variable) {
	before := v.size()
	v.text, v.room, v.state, v.Array, v.Map = "", 0, 0, nil, nil
	t.charge(v.size() - before)
}

// MakeArray gives v the array that its attributes call for, with a scalar's value as element 0.
func (t *Table) MakeArray(v *Variable) {
	if v.Array != nil || v.Map != nil {
		return
	}
	text, set := v.Text()
	t.Clear(v)
	if v.Is(Associative) {
		if v.Map = new(Map); set {
			t.SetKey(v, "0", text)
		}
		return
	}
	v.Attributes |= Indexed
	if v.Array = new(Array); set {
		t.SetIndex(v, 0, text)
	}
}
