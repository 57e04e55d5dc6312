package jsonvalue

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
)

// TooDeep is the result of comparing values that nest more than [MaxDepth] deep.
const TooDeep = 2

// Compare orders two values as jq sorts them, as -1, 0 or 1. NaN is below every number, itself included.
func Compare(m *budget.Meter, a, b Value) int { return walkPairs(m, a, b, false) }

// Differ is a faster [Compare] whose sign means nothing.
func Differ(m *budget.Meter, a, b Value) int { return walkPairs(m, a, b, true) }

func compareScalars(m *budget.Meter, a, b Value) int {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return cmp.Compare(kind, b.Kind())
	case kind == String:
		m.Scan(min(a.Len(), b.Len()))
		return strings.Compare(a.bytes(), b.bytes())
	case kind != Number:
		return 0
	}
	switch x, y := a.Float(), b.Float(); {
	case x < y, math.IsNaN(x):
		return -1
	case x != y:
		return 1
	case a.isFloat() && (b.isFloat() || math.Abs(x) >= 1e15), b.isFloat() && math.Abs(x) >= 1e15:
		return 0
	}
	return decimalOf(m, a).compare(decimalOf(m, b))
}

func decimalOf(m *budget.Meter, v Value) decimal {
	text, ok := v.Literal()
	if !ok {
		text = string(appendFloat(nil, v.Float()))
	}
	m.Step(16 + len(text))
	d, _ := parseDecimal(text)
	return d
}

// pair is two containers of one kind whose values are being compared.
type pair struct {
	a, b  Value
	order []int32 // of a's members by key; nil for their own order
	next  int
}

func walkPairs(m *budget.Meter, a, b Value, onlyEquality bool) int {
	if m.Step(1); !a.IsContainer() || a.Kind() != b.Kind() {
		return compareScalars(m, a, b)
	}
	var room [4]pair
	pending := room[:0]
	for {
		switch m.Step(2); {
		case len(pending) > MaxDepth:
			return TooDeep
		case !a.IsContainer() || a.Kind() != b.Kind():
			if order := compareScalars(m, a, b); order != 0 {
				return order
			}
		case onlyEquality && a.Len() != b.Len():
			return 1
		case onlyEquality && a == b:
		case onlyEquality || a.Kind() == Array:
			pending = append(pending, pair{a: a, b: b})
		default:
			sorted := KeyOrder(m, a)
			if order := compareKeys(m, a, sorted, b); order != 0 {
				return order
			}
			pending = append(pending, pair{a: a, b: b, order: sorted})
		}
		for {
			if len(pending) == 0 {
				return 0
			}
			top := &pending[len(pending)-1]
			if top.next < min(top.a.Len(), top.b.Len()) {
				break
			}
			if order := cmp.Compare(top.a.Len(), top.b.Len()); order != 0 {
				return order
			}
			pending = pending[:len(pending)-1]
		}
		var found bool
		if a, b, found = pending[len(pending)-1].advance(m); !found {
			return 1
		}
	}
}

func (p *pair) advance(m *budget.Meter) (a, b Value, found bool) {
	i := p.next
	if p.next++; p.order != nil {
		i = int(p.order[i])
	}
	if p.a.Kind() == Array {
		return p.a.Elements()[i], p.b.Elements()[i], true
	}
	key := p.a.Keys()[i]
	m.Scan(len(key))
	b, found = p.b.Member(key)
	return p.a.Elements()[i], b, found
}

func compareKeys(m *budget.Meter, a Value, sorted []int32, b Value) int {
	return slices.CompareFunc(sorted, KeyOrder(m, b), func(i, j int32) int {
		return compareScalars(m, Text(a.Keys()[i]), Text(b.Keys()[j]))
	})
}

// KeyOrder returns the positions of an object's members in the order of their keys.
func KeyOrder(m *budget.Meter, object Value) []int32 {
	keys := object.Keys()
	order := make([]int32, len(keys))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(i, j int32) int {
		m.Step(2 + len(keys[i])>>4)
		return strings.Compare(keys[i], keys[j])
	})
	return order
}
