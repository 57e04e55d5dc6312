package jq

import (
	"math"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

func operator(op gojq.Operator) func(m *machine, a, b value) (value, error) {
	switch op {
	case gojq.OpAdd:
		return (*machine).add
	case gojq.OpSub, gojq.OpUpdateSub:
		return (*machine).subtract
	case gojq.OpMul, gojq.OpUpdateMul:
		return (*machine).multiply
	case gojq.OpDiv, gojq.OpUpdateDiv:
		return (*machine).divide
	case gojq.OpMod, gojq.OpUpdateMod:
		return (*machine).remainder
	case gojq.OpEq, gojq.OpNe:
		return func(m *machine, a, b value) (value, error) {
			return m.checked(jsonvalue.Bool(m.equal(a, b) == (op == gojq.OpEq)), "Equality check")
		}
	}
	below, same, above := op == gojq.OpLt || op == gojq.OpLe, op == gojq.OpLe || op == gojq.OpGe, op == gojq.OpGt || op == gojq.OpGe
	return func(m *machine, a, b value) (value, error) {
		order := m.compare(a, b)
		return m.checked(jsonvalue.Bool(order < 0 && below || order == 0 && same || order > 0 && above), "Comparison")
	}
}

func (m *machine) compare(a, b value) int {
	order := jsonvalue.Compare(m.Heap.Meter, a, b)
	m.tooDeep = m.tooDeep || order == jsonvalue.TooDeep
	return order
}

func (m *machine) equal(a, b value) bool {
	order := jsonvalue.Differ(m.Heap.Meter, a, b)
	m.tooDeep = m.tooDeep || order == jsonvalue.TooDeep
	return order == 0
}

// checked returns a result, unless a comparison on the way to it went too deep.
func (m *machine) checked(v value, what string) (value, error) {
	if m.tooDeep {
		m.tooDeep = false
		return m.failure("%s too deep", what)
	}
	return v, nil
}

func (m *machine) binary(op gojq.Operator, left, right *node) *node {
	apply := operator(op)
	if !allSingle(left, right) {
		return m.combine([]*node{right, left}, func(_ value, operands []value) (value, error) { return apply(m, operands[1], operands[0]) })
	}
	n := &node{one: func(f *frame, in value) (value, error) {
		m.Step(3)
		b, err := right.one(f, in)
		if err != nil {
			return null, err
		}
		a, err := left.one(f, in)
		if err != nil {
			return null, err
		}
		return apply(m, a, b)
	}}
	if left.edit != nil && (op == gojq.OpAdd || op == gojq.OpMul) {
		n.edit = func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
			b, err := right.one(f, in)
			if err != nil {
				return null, err
			}
			m.Heap.Share(b)
			a, err := left.edit(f, in, owner)
			switch {
			case err != nil:
				return null, err
			case op == gojq.OpAdd:
				return m.addTo(a, b, owner)
			case are(jsonvalue.Object, a, b):
				return m.merge(a, b, owner, 0)
			}
			return m.multiply(a, b)
		}
	}
	return n
}

func are(kind jsonvalue.Kind, a, b value) bool { return a.Kind() == kind && b.Kind() == kind }

func (m *machine) add(a, b value) (value, error) {
	if are(jsonvalue.Number, a, b) {
		return jsonvalue.Float(a.Float() + b.Float()), nil
	}
	return m.addTo(a, b, m.Heap.NewOwner())
}

func (m *machine) addTo(a, b value, owner jsonvalue.Owner) (value, error) {
	switch m.Step(2); {
	case are(jsonvalue.Number, a, b):
		return jsonvalue.Float(a.Float() + b.Float()), nil
	case a == null:
		return b, nil
	case b == null:
		return a, nil
	case are(jsonvalue.String, a, b):
		m.Scan(b.Len())
		return m.Heap.Concat(a.Text(), b.Text()), nil
	case are(jsonvalue.Array, a, b):
		return m.Heap.Push(a, b.Elements()...), nil
	case are(jsonvalue.Object, a, b):
		for i, key := range b.Keys() {
			a = m.Heap.Set(a, key, b.Elements()[i], owner)
		}
		return a, nil
	}
	return m.wrongPair(a, b, "cannot be added")
}

func (m *machine) subtract(a, b value) (value, error) {
	switch {
	case are(jsonvalue.Number, a, b):
		return jsonvalue.Float(a.Float() - b.Float()), nil
	case !are(jsonvalue.Array, a, b):
		return m.wrongPair(a, b, "cannot be subtracted")
	}
	removed := m.membership(b.Elements())
	rest := m.Heap.NewArray(a.Len())
	for _, v := range a.Elements() {
		if !removed(v) {
			rest = m.Heap.Push(rest, v)
		}
	}
	return m.checked(rest, "Equality check")
}

func (m *machine) multiply(a, b value) (value, error) {
	switch {
	case are(jsonvalue.Number, a, b):
		return jsonvalue.Float(a.Float() * b.Float()), nil
	case a.Kind() == jsonvalue.String && b.Kind() == jsonvalue.Number:
		return m.repeat(a.Text(), b.Float())
	case a.Kind() == jsonvalue.Number && b.Kind() == jsonvalue.String:
		return m.repeat(b.Text(), a.Float())
	case are(jsonvalue.Object, a, b):
		return m.merge(a, b, m.Heap.NewOwner(), 0)
	}
	return m.wrongPair(a, b, "cannot be multiplied")
}

func (m *machine) repeat(text string, times float64) (value, error) {
	if !(times >= 0) {
		return null, nil
	}
	count := position(times)
	if int64(count)*int64(len(text)) >= math.MaxInt32 {
		return m.failure("Repeat string result too long")
	}
	m.Heap.ChargeEach(count, len(text))
	return m.Heap.Keep(jsonvalue.Text(strings.Repeat(text, count))), nil
}

func (m *machine) merge(a, b value, owner jsonvalue.Owner, depth int) (_ value, err error) {
	if depth > jsonvalue.MaxDepth {
		return m.failure("Object merge too deep")
	}
	m.enter(1)
	defer m.leave(1)
	for i, key := range b.Keys() {
		v := b.Elements()[i]
		if old, _ := a.Member(key); are(jsonvalue.Object, old, v) {
			if v, err = m.merge(old, v, owner, depth+1); err != nil {
				return null, err
			}
		}
		a = m.Heap.Set(a, key, v, owner)
	}
	return a, nil
}

func (m *machine) divide(a, b value) (value, error) {
	switch {
	case are(jsonvalue.String, a, b):
		return m.split(a, b)
	case !are(jsonvalue.Number, a, b):
		return m.wrongPair(a, b, "cannot be divided")
	case b.Float() == 0:
		return m.wrongPair(a, b, "cannot be divided because the divisor is zero")
	}
	return jsonvalue.Float(a.Float() / b.Float()), nil
}

func (m *machine) remainder(a, b value) (value, error) {
	x, y := a.Float(), b.Float()
	switch {
	case !are(jsonvalue.Number, a, b):
		return m.wrongPair(a, b, "cannot be divided (remainder)")
	case math.IsNaN(x) || math.IsNaN(y):
		return jsonvalue.Float(math.NaN()), nil
	case saturate(y) == 0:
		return m.wrongPair(a, b, "cannot be divided (remainder) because the divisor is zero")
	}
	return jsonvalue.Float(float64(saturate(x) % saturate(y))), nil
}

func saturate(f float64) int64 {
	if f >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(max(f, math.MinInt64))
}

func (m *machine) negate(v value) (value, error) {
	if v.Kind() != jsonvalue.Number {
		return m.wrong(v, "cannot be negated")
	}
	return m.Heap.Negate(v), nil
}
