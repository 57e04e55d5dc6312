package awk

import (
	"unsafe"

	"github.com/whelk-sh/whelk/internal/stream"
)

// location is somewhere to store: a cell, with the index of the setting that it is, or else a field.
type location struct {
	cell  *cell
	index int
}

// fieldCountIndex stands for NF. No field's index is as low.
const fieldCountIndex = -1 << 31

func isSetting(index int) bool {
	return index == fs || index == rs || index >= fpat && index <= ignorecase
}

func (m *machine) locateGlobal(name string) location {
	if name == "NF" {
		return location{index: fieldCountIndex}
	}
	c, index := m.global(name)
	return location{c, index}
}

func (m *machine) load(at location) value {
	switch {
	case at.cell != nil:
		return at.cell.value
	case at.index == fieldCountIndex:
		return number(float64(m.fieldCount()))
	}
	return m.field(at.index)
}

func (m *machine) store(at location, v value) {
	switch {
	case at.cell != nil:
		if m.set(at.cell, v); isSetting(at.index) {
			m.reconfigure(at.index)
		}
	case at.index == fieldCountIndex:
		m.setFieldCount(toInt(m.toNumber(v)))
	default:
		m.setField(at.index, v)
	}
}

func (c *compiler) locate(n *node) func() location {
	switch {
	case n.form == fieldForm:
		index := c.fieldIndex(n)
		return func() location { return location{index: index()} }
	case c.isPlain(n):
		find := c.cell(n)
		return func() location { return location{find(), -1} }
	case n.form != variableForm:
		panic(c.errorf(n, "syntax error: a variable, an element or a field is needed"))
	}
	at := c.locateGlobal(n.text)
	return func() location { return at }
}

// isPlain reports whether n is a variable or element whose assignment has no further effect.
func (c *compiler) isPlain(n *node) bool {
	if n.form != variableForm || n.slot > 0 {
		return n.form == variableForm || n.form == elementForm
	}
	at := c.locateGlobal(n.text)
	return at.cell != nil && !isSetting(at.index)
}

// fixedCell returns the cell of a global variable, and nil for any other expression.
func (c *compiler) fixedCell(n *node) *cell {
	if n.form != variableForm || n.slot > 0 {
		return nil
	}
	if c.functions[n.text] != nil {
		panic(c.errorf(n, "illegal reference to function %s", n.text))
	}
	return c.locateGlobal(n.text).cell
}

func (c *compiler) cell(n *node) func() *cell {
	c.descend()
	defer c.ascend()
	m := c.machine
	if global := c.fixedCell(n); global != nil {
		return func() *cell { return global }
	}
	switch slot := int(n.slot) - 1; {
	case slot >= 0:
		return func() *cell { return &m.locals[slot] }
	case n.form != elementForm:
		panic(c.errorf(n, "syntax error: an array is needed"))
	}
	subject, subscript := c.array(n.args[0]), c.key(n.args[1:])
	return func() *cell { return m.element(subject(), subscript()) }
}

func (c *compiler) array(n *node) func() *array {
	m := c.machine
	if global := c.fixedCell(n); global != nil {
		return func() *array {
			if global.array != nil {
				return global.array
			}
			return m.arrayOf(global)
		}
	}
	find := c.cell(n)
	return func() *array { return m.arrayOf(find()) }
}

func (c *compiler) key(subscripts []*node) func() key {
	m := c.machine
	if len(subscripts) > 1 || c.isComposed(subscripts[0]) {
		compose := c.joined(subscripts, &m.special[subsep])
		return func() key {
			start := len(m.scratch)
			compose()
			return key{text: m.borrow(start)}
		}
	}
	if subscripts[0].form == fieldForm || c.resultKind(subscripts[0]) == stringKind {
		evaluate := c.text(subscripts[0])
		return func() key { return key{text: evaluate()} }
	}
	evaluate := c.value(subscripts[0])
	return func() key {
		v := evaluate()
		if i := int32(v.number); v.kind == numberKind && float64(i) == v.number {
			return indexKey(int(i))
		}
		return key{text: m.toText(v)}
	}
}

// change returns the operator and the operand of an arithmetic assignment or an increment.
func (c *compiler) change(n *node) (operator byte, operand func() float64) {
	if n.form == assignForm {
		return n.text[0], c.number(n.args[1])
	}
	return n.text[0], func() float64 { return 1 }
}

func (c *compiler) update(n *node) func() float64 {
	m, target, yieldsOld := c.machine, c.locate(n.args[0]), n.form == postIncrementForm
	operator, operand := c.change(n)
	return func() float64 {
		at, y := target(), operand()
		old := m.toNumber(m.load(at))
		result := m.calculate(operator, old, y)
		if at.index == -1 && at.cell != nil {
			m.setNumber(at.cell, result)
		} else {
			m.store(at, number(result))
		}
		if yieldsOld {
			return old
		}
		return result
	}
}

// effect compiles the usual assignments whose value is not used, and returns nil for any other expression.
func (c *compiler) effect(n *node) statement {
	if n.form < assignForm || n.form > postIncrementForm || !c.isPlain(n.args[0]) {
		return nil
	}
	m, find := c.machine, c.cell(n.args[0])
	switch n.text {
	case "":
		return c.assignment(find, n.args[0], n.args[1])
	case "++", "--":
		by := 1 - 2*truth(n.text == "--")
		return func() flow {
			target := find()
			m.setNumber(target, m.cellNumber(target)+by)
			return onward
		}
	case "+":
		operand := c.number(n.args[1])
		return func() flow {
			target, y := find(), operand()
			m.setNumber(target, m.cellNumber(target)+y)
			return onward
		}
	}
	operator, operand := c.change(n)
	return func() flow {
		target, y := find(), operand()
		m.setNumber(target, m.calculate(operator, m.cellNumber(target), y))
		return onward
	}
}

func (c *compiler) assignment(find func() *cell, target, source *node) statement {
	switch m := c.machine; {
	case c.resultKind(source) == numberKind:
		evaluate := c.number(source)
		return func() flow {
			m.setNumber(find(), evaluate())
			return onward
		}
	case source.form == concatForm && source.args[0].form == target.form:
		head, tail := c.text(source.args[0]), c.joined(source.args[1:], nil)
		return func() flow {
			target, old, start := find(), head(), len(m.scratch)
			tail()
			m.extend(target, old, m.borrow(start))
			return onward
		}
	default:
		evaluate := c.stored(source)
		return func() flow {
			m.set(find(), evaluate())
			return onward
		}
	}
}

// extend stores head and tail in a cell. If head is what it holds, repeating that takes amortized linear time.
func (m *machine) extend(c *cell, head, tail string) {
	size := len(head) + len(tail)
	same := len(head) == len(c.text) && unsafe.StringData(head) == unsafe.StringData(c.text)
	if same && c.kind == stringKind && size <= int(c.number) {
		c.text = stream.String(append(unsafe.Slice(unsafe.StringData(head), size)[:len(head)], tail...))
		return
	}
	capacity := size
	if same {
		capacity += size / 4
	}
	m.temporary(capacity)
	m.set(c, text(stream.String(append(append(make([]byte, 0, capacity), head...), tail...))))
	m.meter.Reserve(capacity - size)
	c.number = float64(capacity)
}

func (c *compiler) userCall(n *node) func() value {
	m, f := c.machine, c.functions[n.text]
	if len(n.args) > len(f.parameters) {
		panic(c.errorf(n, "too many arguments in call to %s", f.name))
	}
	passes := make([]func(*cell), len(n.args))
	for i, arg := range n.args {
		if c.isPlain(arg) {
			find := c.cell(arg)
			passes[i] = func(parameter *cell) { m.pass(parameter, find()) }
		} else if c.resultKind(arg) == numberKind {
			evaluate := c.number(arg)
			passes[i] = func(parameter *cell) { parameter.number, parameter.kind = evaluate(), numberKind }
		} else {
			evaluate := c.stored(arg)
			passes[i] = func(parameter *cell) { m.set(parameter, evaluate()) }
		}
	}
	return func() value { return m.invoke(f, passes) }
}

func (m *machine) pass(parameter, argument *cell) {
	if argument.kind == unset || argument.kind == arrayKind {
		parameter.kind, parameter.array, parameter.link = argument.kind, argument.array, argument
	} else {
		m.set(parameter, argument.value)
	}
}

func (m *machine) invoke(f *function, passes []func(*cell)) value {
	m.Step(f.cost)
	m.stack.Enter(m.meter, f.size)
	n := len(f.parameters)
	if len(m.spare) < n {
		m.spare = make([]cell, max(n, 16))
	}
	// The caller may be holding a text that no cell pays for.
	frame, caller, spare, largest := m.spare[:n], m.locals, m.spare, m.largest
	m.spare, m.largest = m.spare[n:], 0
	if largest > 0 {
		m.meter.Reserve(largest)
	}
	defer func() {
		for i := range frame {
			if frame[i].kind == numberKind && frame[i].link == nil {
				frame[i].kind, frame[i].number = unset, 0
			} else if m.Stopped() == nil {
				m.free(&frame[i])
			}
		}
		m.meter.Release(largest)
		m.stack.Leave(f.size)
		m.locals, m.spare, m.largest = caller, spare, max(largest, len(m.result.text))
	}()
	for i, pass := range passes {
		pass(&frame[i])
	}
	m.locals = frame
	switch ending := f.body(); ending {
	case returning:
		return m.result
	case onward:
		return value{}
	default:
		panic(ending)
	}
}
