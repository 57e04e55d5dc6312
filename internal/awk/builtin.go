package awk

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/whelk-sh/whelk/internal/cmath"
)

func builtinKind(name string) kind {
	switch name {
	case "substr", "sprintf", "tolower", "toupper", "gensub", "strftime", "typeof":
		return stringKind
	}
	return numberKind
}

func (c *compiler) arity(n *node, least, most int) {
	switch {
	case len(n.args) < least:
		panic(c.errorf(n, "not enough arguments in call to %s: %d (need %d)", n.text, len(n.args), least))
	case len(n.args) > most:
		panic(c.errorf(n, "too many arguments in call to %s: %d (maximum %d)", n.text, len(n.args), most))
	}
}

func (c *compiler) textOrLine(args []*node) func() string {
	if len(args) == 0 {
		return c.wholeLine
	}
	return c.text(args[0])
}

func (c *compiler) optionalArray(n *node, i int) func() *array {
	if i >= len(n.args) {
		return func() *array { return nil }
	}
	return c.array(n.args[i])
}

func (c *compiler) textBuiltin(n *node) func() string {
	c.cost += 4
	switch m := c.machine; n.text {
	case "substr":
		c.arity(n, 2, 3)
		subject, start, count := c.text(n.args[0]), c.number(n.args[1]), func() float64 { return math.MaxInt32 }
		if len(n.args) == 3 {
			count = c.number(n.args[2])
		}
		return func() string { return m.substring(subject(), max(toInt(start()), 1)-1, max(toInt(count()), 0)) }
	case "gensub":
		return c.gensub(n)
	case "strftime":
		return c.strftime(n)
	case "typeof":
		c.arity(n, 1, 1)
		operand := c.value(n.args[0])
		return func() string { return m.typeName(operand()) }
	default:
		c.arity(n, 1, 1)
		subject, upper := c.text(n.args[0]), n.text == "toupper"
		return func() string { return m.changeCase(subject(), upper) }
	}
}

func (m *machine) typeName(v value) string {
	if _, ok := m.numeric(v); ok && v.kind == inputKind {
		return "strnum"
	}
	return [...]string{unset: "untyped", numberKind: "number", stringKind: "string", inputKind: "string", arrayKind: "array"}[v.kind]
}

func mathFunction(name string) func(float64) float64 {
	switch name {
	case "int":
		return math.Trunc
	case "sqrt":
		return math.Sqrt
	case "exp":
		return cmath.Exp
	case "log":
		return cmath.Log
	case "sin":
		return math.Sin
	case "cos":
		return math.Cos
	case "compl":
		return func(x float64) float64 { return float64(^uint64(x) & (1<<53 - 1)) }
	}
	return nil
}

func (c *compiler) numberBuiltin(n *node) func() float64 {
	c.cost += 4
	if function := mathFunction(n.text); function != nil {
		c.arity(n, 1, 1)
		operand := c.number(n.args[0])
		return func() float64 { return function(operand()) }
	}
	switch m := c.machine; n.text {
	case "length":
		return c.lengthOf(n)
	case "index":
		c.arity(n, 2, 2)
		subject, part := c.text(n.args[0]), c.text(n.args[1])
		return func() float64 { return float64(m.index(subject(), part())) }
	case "split", "patsplit":
		return c.splitting(n)
	case "sub", "gsub":
		return c.substitution(n)
	case "match":
		return c.match(n)
	case "asort", "asorti":
		return c.sorting(n)
	case "atan2":
		c.arity(n, 2, 2)
		y, x := c.number(n.args[0]), c.number(n.args[1])
		return func() float64 { return math.Atan2(y(), x()) }
	case "and", "or", "xor", "lshift", "rshift":
		return c.bitwise(n)
	case "isarray":
		c.arity(n, 1, 1)
		operand := c.value(n.args[0])
		return func() float64 { return truth(operand().kind == arrayKind) }
	case "strtonum":
		c.arity(n, 1, 1)
		operand := c.value(n.args[0])
		return func() float64 {
			v := operand()
			if v.kind == numberKind {
				return v.number
			}
			m.Step(16 + len(v.text))
			return radixNumber(trimSpace(v.text), true)
		}
	}
	return c.systemBuiltin(n)
}

func (c *compiler) lengthOf(n *node) func() float64 {
	m := c.machine
	if c.arity(n, 0, 1); len(n.args) == 0 {
		return func() float64 { return float64(m.length(m.wholeLine())) }
	}
	if !c.isPlain(n.args[0]) {
		subject := c.text(n.args[0])
		return func() float64 { return float64(m.length(subject())) }
	}
	find := c.cell(n.args[0])
	return func() float64 {
		subject := find()
		if subject.array != nil {
			return float64(subject.array.count)
		}
		return float64(m.length(m.toText(subject.value)))
	}
}

func (c *compiler) bitwise(n *node) func() float64 {
	c.arity(n, 2, len(n.args))
	m, operands := c.machine, make([]func() float64, len(n.args))
	for i, arg := range n.args {
		operands[i] = c.number(arg)
	}
	return func() float64 {
		var result uint64
		for i, operand := range operands {
			f := operand()
			switch bits := uint64(min(f, 1<<64-1<<11)); {
			case !(f >= 0):
				m.failf("%s: negative values are not allowed", n.text)
			case i == 0:
				result = bits
			case n.text == "and":
				result &= bits
			case n.text == "or":
				result |= bits
			case n.text == "xor":
				result ^= bits
			case n.text == "lshift":
				result <<= bits
			default:
				result >>= bits
			}
		}
		return float64(result)
	}
}

// cutter compiles the separator of split or patsplit.
func (c *compiler) cutter(n *node) func(spans []span, s string) ([]span, splitter) {
	m, byContents := c.machine, n.text == "patsplit"
	if len(n.args) > 2 && (byContents || n.args[2].form == regexForm && n.args[2].text != "") {
		p := c.patternOf(n.args[2])
		return func(spans []span, s string) ([]span, splitter) {
			if byContents {
				return m.splitByContent(spans, s, p()), splitter{method: byContent}
			}
			return m.splitAt(spans, s, p()), splitter{method: byPattern}
		}
	}
	how := func() splitter { return splitterFor(m.toText(m.special[fs].value)) }
	switch {
	case byContents:
		how = func() splitter { return splitter{cmp.Or(m.special[fpat].text, "[^[:space:]]+"), byContent} }
	case len(n.args) > 2 && n.args[2].form == regexForm:
		how = func() splitter { return splitterFor("") }
	case len(n.args) > 2:
		separator := c.text(n.args[2])
		how = func() splitter { return splitterFor(separator()) }
	}
	return func(spans []span, s string) ([]span, splitter) {
		way := how()
		spans, _ = m.split(spans, s, 0, allFields, way)
		return spans, way
	}
}

func (c *compiler) splitting(n *node) func() float64 {
	c.arity(n, 2, 4)
	m, subject, parts, separators := c.machine, c.text(n.args[0]), c.array(n.args[1]), c.optionalArray(n, 3)
	if m.CSV && len(n.args) == 2 && n.text == "split" {
		return func() float64 {
			fields := m.splitCSV(nil, m.clone(subject()))
			for i, element := range m.resize(parts(), len(fields)) {
				m.set(element, fields[i])
			}
			m.meter.Release(cap(fields) * int(unsafe.Sizeof(value{})))
			return float64(len(fields))
		}
	}
	cut := c.cutter(n)
	var spare []span
	return func() float64 {
		// The parts of a short text share one copy of it.
		s, into, gaps, spans := m.clone(subject()), parts(), separators(), spare
		spare = nil
		spans, way := cut(spans[:0], s)
		for i, element := range m.resize(into, len(spans)) {
			part := s[spans[i].start:spans[i].end]
			if len(s) > sharedText {
				part = m.clone(part)
			}
			m.set(element, input(part))
		}
		if gaps != nil {
			m.storeGaps(gaps, s, spans, way.method == byContent)
		}
		spare = spans
		return float64(len(spans))
	}
}

// sharedText bounds what one stored part of a split can keep alive without being charged for it.
const sharedText = 256

func (m *machine) storeGaps(into *array, s string, spans []span, evenEmpty bool) {
	m.clear(into)
	for i, done := 0, 0; i <= len(spans); i++ {
		next := span{len(s), len(s)}
		if i < len(spans) {
			next = spans[i]
		}
		if next.start > done || evenEmpty || i > 0 && i < len(spans) {
			m.set(m.element(into, indexKey(i)), input(m.clone(s[done:next.start])))
		}
		done = next.end
	}
}
