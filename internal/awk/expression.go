package awk

import (
	"math"

	"github.com/whelk-sh/whelk/internal/cmath"
)

// resultKind is the kind of an expression's value, or unset if that is known only when it runs.
func (c *compiler) resultKind(n *node) kind {
	switch n.form {
	case stringForm, concatForm:
		return stringKind
	case variableForm:
		if n.isFieldCount() {
			return numberKind
		}
		return unset
	case assignForm:
		if n.text == "" {
			return unset
		}
	case elementForm, fieldForm, conditionalForm:
		return unset
	case listForm:
		panic(c.errorf(n, "syntax error at or near ,"))
	case callForm:
		if c.functions[n.text] != nil {
			return unset
		}
		return builtinKind(n.text)
	}
	return numberKind
}

func (n *node) isFieldCount() bool { return n.form == variableForm && n.slot == 0 && n.text == "NF" }

func (c *compiler) value(n *node) func() value {
	switch c.resultKind(n) {
	case numberKind:
		f := c.number(n)
		return func() value { return number(f()) }
	case stringKind:
		f := c.text(n)
		return func() value { return text(f()) }
	}
	c.descend()
	defer c.ascend()
	switch m := c.machine; n.form {
	case fieldForm:
		index := c.fieldIndex(n)
		return func() value { return m.field(index()) }
	case conditionalForm:
		return either(c.condition(n.args[0]), c.value(n.args[1]), c.value(n.args[2]))
	case assignForm:
		target, source := c.locate(n.args[0]), c.stored(n.args[1])
		return func() value {
			at, v := target(), source()
			m.store(at, v)
			return v
		}
	case callForm:
		return c.userCall(n)
	}
	if global := c.fixedCell(n); global != nil {
		return func() value { return global.value }
	}
	find := c.cell(n)
	return func() value { return find().value }
}

func either(condition func() bool, yes, no func() value) func() value {
	return func() value {
		if condition() {
			return yes()
		}
		return no()
	}
}

// stored is value with a text of its own, which is neither a view of the record nor a small part of another.
func (c *compiler) stored(n *node) func() value {
	if n.form == conditionalForm {
		c.descend()
		defer c.ascend()
		return either(c.condition(n.args[0]), c.stored(n.args[1]), c.stored(n.args[2]))
	}
	m, evaluate := c.machine, c.value(n)
	fresh := n.text == "sprintf" || n.text == "toupper" || n.text == "tolower" || n.text == "gensub"
	if n.form != fieldForm && (n.form != callForm || fresh || c.resultKind(n) != stringKind) {
		return evaluate
	}
	return func() value {
		v := evaluate()
		v.text = m.clone(v.text)
		return v
	}
}

func (c *compiler) fieldIndex(n *node) func() int {
	if i, ok := c.fixedField(n); ok {
		return func() int { return i }
	}
	index := c.number(n.args[0])
	return func() int { return toInt(index()) }
}

func (c *compiler) fixedField(n *node) (int, bool) {
	if n.form != fieldForm || n.args[0].form != numberForm {
		return 0, false
	}
	i := toInt(n.args[0].number)
	c.lastNamed = max(c.lastNamed, i)
	return i, true
}

func (c *compiler) text(n *node) func() string {
	c.descend()
	defer c.ascend()
	m := c.machine
	if i, ok := c.fixedField(n); ok && i == 0 {
		return m.wholeLine
	} else if ok {
		return func() string { return m.fieldText(i) }
	}
	switch {
	case n.form == stringForm:
		s := n.text
		return func() string { return s }
	case n.form == fieldForm:
		index := c.fieldIndex(n)
		return func() string { return m.fieldText(index()) }
	case c.isComposed(n):
		compose := c.appender(n, nil)
		return func() string {
			start := len(m.scratch)
			compose()
			return m.take(start)
		}
	case c.resultKind(n) == stringKind:
		return c.textBuiltin(n)
	}
	evaluate := c.value(n)
	return func() string { return m.toText(evaluate()) }
}

// isComposed reports whether an expression is built in the scratch buffer.
func (c *compiler) isComposed(n *node) bool {
	return n.form == concatForm || n.form == callForm && n.text == "sprintf"
}

// appender compiles an expression that is added to the scratch buffer, with a format if it is a number.
func (c *compiler) appender(n *node, format *cell) func() {
	c.descend()
	defer c.ascend()
	switch m := c.machine; {
	case n.form == concatForm:
		return c.joined(n.args, nil)
	case c.isComposed(n):
		c.arity(n, 1, len(n.args))
		return c.formatted(n.args)
	case n.form == stringForm:
		s := n.text
		return func() { m.put(s) }
	default:
		evaluate := c.value(n)
		return func() { m.putValue(evaluate(), format) }
	}
}

// joined appends several expressions, with a variable between them unless it is nil.
func (c *compiler) joined(nodes []*node, separator *cell) func() {
	m, parts := c.machine, make([]func(), len(nodes))
	for i, n := range nodes {
		parts[i] = c.appender(n, &m.special[convfmt])
	}
	return func() {
		for i, part := range parts {
			if i > 0 && separator != nil {
				m.put(m.toText(separator.value))
			}
			part()
		}
	}
}

func (c *compiler) number(n *node) func() float64 {
	c.descend()
	defer c.ascend()
	m := c.machine
	if c.resultKind(n) != numberKind {
		return c.converted(n)
	}
	switch n.form {
	case numberForm:
		f := n.number
		return func() float64 { return f }
	case variableForm:
		return func() float64 { return float64(m.fieldCount()) }
	case arithmeticForm:
		return c.arithmetic(n)
	case assignForm, preIncrementForm, postIncrementForm:
		return c.update(n)
	case callForm:
		return c.numberBuiltin(n)
	case getlineForm:
		return c.getline(n)
	}
	condition := c.condition(n)
	return func() float64 { return truth(condition()) }
}

// converted is number for an expression that may not be one.
func (c *compiler) converted(n *node) func() float64 {
	m := c.machine
	if global := c.fixedCell(n); global != nil {
		return func() float64 { return m.cellNumber(global) }
	}
	switch slot := int(n.slot) - 1; n.form {
	case variableForm:
		return func() float64 { return m.cellNumber(&m.locals[slot]) }
	case elementForm:
		find := c.cell(n)
		return func() float64 { return m.cellNumber(find()) }
	}
	if i, ok := c.fixedField(n); ok {
		return func() float64 { return m.fieldNumber(i) }
	}
	evaluate := c.value(n)
	return func() float64 { return m.toNumber(evaluate()) }
}

func (m *machine) cellNumber(c *cell) float64 {
	if c.kind == numberKind {
		return c.number
	}
	return m.textNumber(c.value)
}

func (c *compiler) arithmetic(n *node) func() float64 {
	m, x, y := c.machine, c.number(n.args[0]), c.number(n.args[1])
	if right := n.args[1]; right.form == numberForm && (n.text == "+" || n.text == "-") {
		addend := m.calculate(n.text[0], 0, right.number)
		return func() float64 { return x() + addend }
	}
	switch n.text {
	case "+":
		return func() float64 { return x() + y() }
	case "-":
		return func() float64 { return x() - y() }
	case "*":
		return func() float64 { return x() * y() }
	}
	operator := n.text[0]
	return func() float64 { return m.calculate(operator, x(), y()) }
}

func (m *machine) calculate(operator byte, x, y float64) float64 {
	switch operator {
	case '+':
		return x + y
	case '-':
		return x - y
	case '*':
		return x * y
	case '^':
		m.Step(16)
		return cmath.Pow(x, y)
	}
	if y == 0 && m.Gawk {
		m.failf("division by zero attempted")
	}
	if operator == '/' {
		return x / y
	}
	if a, b := int64(x), int64(y); float64(a) == x && float64(b) == y && a >= 0 && b > 0 && max(a, b) < 1<<62 {
		return float64(a % b)
	}
	m.Step(16 + 2*min(max(math.Ilogb(x), 0), 1024))
	return math.Mod(x, y)
}

func (c *compiler) condition(n *node) func() bool {
	c.descend()
	defer c.ascend()
	switch m := c.machine; n.form {
	case andForm:
		left, right := c.condition(n.args[0]), c.condition(n.args[1])
		return func() bool { return left() && right() }
	case orForm:
		left, right := c.condition(n.args[0]), c.condition(n.args[1])
		return func() bool { return left() || right() }
	case notForm:
		operand := c.condition(n.args[0])
		return func() bool { return !operand() }
	case compareForm:
		return c.comparison(n)
	case regexForm:
		p := c.literal(n)
		return func() bool { return m.isMatch(p, m.wholeLine()) }
	case matchForm:
		subject, p, wanted := c.text(n.args[0]), c.patternOf(n.args[1]), n.text == "~"
		return func() bool {
			s := subject()
			return m.isMatch(p(), s) == wanted
		}
	case inForm:
		subject, subscript := c.array(n.args[0]), c.key(n.args[1:])
		return func() bool { return m.find(subject(), subscript()) != nil }
	}
	if c.resultKind(n) == numberKind {
		f := c.number(n)
		return func() bool { return f() != 0 }
	}
	m, evaluate := c.machine, c.value(n)
	return func() bool { return m.toBool(evaluate()) }
}

func (c *compiler) comparison(n *node) func() bool {
	m, left, right := c.machine, n.args[0], n.args[1]
	op := n.text
	holds := [...]bool{op[0] == '<' || op == "!=", len(op) == 2 && op != "!=", op[0] == '>' || op == "!=", op == "!="}
	switch leftKind, rightKind := c.resultKind(left), c.resultKind(right); {
	case leftKind == numberKind && rightKind == numberKind:
		x, y := c.number(left), c.number(right)
		return func() bool { return holds[compareNumbers(x(), y())+1] }
	case leftKind == stringKind || rightKind == stringKind:
		x, y := c.text(left), c.text(right)
		return func() bool { return holds[m.compareTexts(x(), y())+1] }
	case rightKind == numberKind:
		x, y := c.value(left), c.number(right)
		return func() bool {
			a, b := x(), y()
			if a.kind == numberKind {
				return holds[compareNumbers(a.number, b)+1]
			}
			return holds[m.compare(a, number(b))+1]
		}
	}
	x, y := c.value(left), c.value(right)
	return func() bool {
		a, b := x(), y()
		if a.kind == numberKind && b.kind == numberKind {
			return holds[compareNumbers(a.number, b.number)+1]
		}
		return holds[m.compare(a, b)+1]
	}
}
