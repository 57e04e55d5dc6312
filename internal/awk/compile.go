package awk

import (
	"fmt"
	"maps"
	"slices"
	"unsafe"
)

// flow is where control goes after a statement. Out of a function, those from nextRecord on travel as panics.
type flow uint8

const (
	onward flow = iota
	breaking
	continuing
	returning
	nextRecord
	nextFile
	exiting
)

type statement func() flow

// stackPerLevel is about the Go stack that one level of the syntax tree takes when it runs.
const stackPerLevel = 128

type compiler struct {
	*machine
	cost             int // in steps, of what was compiled and has not been charged elsewhere
	nesting, deepest int
}

func (c *compiler) descend() {
	c.cost++
	c.nesting++
	if c.deepest = max(c.deepest, c.nesting); c.nesting > 4*maxNesting {
		c.refuse(fmt.Sprintf("an expression of more than %d operators", maxNesting))
	}
}

func (c *compiler) ascend() { c.nesting-- }

func (c *compiler) errorf(n *node, format string, args ...any) fatal {
	return c.errorAt(int(n.start), format, args...)
}

func (c *compiler) section(actions []*node) statement {
	if len(actions) == 0 {
		return nil
	}
	return c.branch(&node{form: blockForm, args: actions})
}

func (c *compiler) compileFunctions() {
	if c.functions == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.functions)) {
		f, own := c.functions[name], compiler{machine: c.machine}
		f.body = own.statement(f.tree)
		f.cost, f.size = own.cost+4+len(f.parameters), (own.deepest+2)*stackPerLevel+len(f.parameters)*int(unsafe.Sizeof(cell{}))
	}
}

// rules compiles the loop over the main input.
func (c *compiler) rules(rules []rule) statement {
	c.cost = 2
	actions := make([]statement, len(rules))
	for i, r := range rules {
		actions[i] = c.rule(r)
	}
	m, all, cost := c.machine, sequence(actions), c.cost
	return func() flow {
		for {
			line, ok := m.nextRecord()
			if !ok {
				return onward
			}
			m.readRecord(line)
			m.Step(cost)
			if ending := all(); ending > nextRecord {
				return ending
			}
		}
	}
}

func (c *compiler) rule(r rule) statement {
	if r.pattern == nil {
		return c.statement(r.action)
	}
	applies := c.condition(r.pattern)
	if r.until != nil {
		from, until, within := applies, c.condition(r.until), false
		applies = func() bool {
			if !within && !from() {
				return false
			}
			within = !until()
			return true
		}
	}
	return when(applies, c.branch(r.action))
}

func when(condition func() bool, action statement) statement {
	return func() flow {
		if condition() {
			return action()
		}
		return onward
	}
}

func sequence(statements []statement) statement {
	if len(statements) == 1 {
		return statements[0]
	}
	return func() flow {
		for _, s := range statements {
			if ending := s(); ending != onward {
				return ending
			}
		}
		return onward
	}
}

// branch compiles a statement that may not run. A long one pays for itself.
func (c *compiler) branch(n *node) statement {
	const long = 16
	m, before := c.machine, c.cost
	s := c.statement(n)
	cost := c.cost - before
	if cost < long {
		return s
	}
	c.cost = before
	return func() flow {
		m.Step(cost)
		return s()
	}
}

func (c *compiler) statement(n *node) statement {
	c.descend()
	defer c.ascend()
	switch n.form {
	case blockForm:
		statements := make([]statement, len(n.args))
		for i, inner := range n.args {
			statements[i] = c.statement(inner)
		}
		return sequence(statements)
	case ifForm:
		return c.choice(n)
	case loopForm, doForm:
		return c.loop(n)
	case forInForm:
		return c.forIn(n)
	case switchForm:
		return c.switchStatement(n)
	case printForm, printfForm:
		return c.print(n)
	case deleteForm:
		return c.deletion(n.args[0])
	case jumpForm:
		return c.jump(n)
	}
	if s := c.effect(n); s != nil {
		return s
	}
	evaluate := c.value(n)
	return func() flow {
		evaluate()
		return onward
	}
}

func (c *compiler) choice(n *node) statement {
	condition, yes := c.condition(n.args[0]), c.branch(n.args[1])
	if len(n.args) == 2 {
		return when(condition, yes)
	}
	no := c.branch(n.args[2])
	return func() flow {
		if condition() {
			return yes()
		}
		return no()
	}
}

// afterLoop is where control goes when a loop's body ends it.
func afterLoop(ending flow) flow {
	if ending == breaking {
		return onward
	}
	return ending
}

func (c *compiler) loop(n *node) statement {
	m, before := c.machine, c.cost
	condition, step := func() bool { return true }, statement(nil)
	if n.args[0] != nil {
		condition = c.condition(n.args[0])
	}
	if n.args[2] != nil {
		step = c.statement(n.args[2])
	}
	body := c.statement(n.args[1])
	cost, bodyFirst := (c.cost-before)/2+2, n.form == doForm
	return func() flow {
		for going := bodyFirst || condition(); going; going = condition() {
			m.Step(cost)
			if ending := body(); ending != onward && ending != continuing {
				return afterLoop(ending)
			}
			if step != nil {
				step()
			}
		}
		return onward
	}
}

func (c *compiler) forIn(n *node) statement {
	m, before := c.machine, c.cost
	variable, subject, body := c.locate(n.args[0]), c.array(n.args[1]), c.statement(n.args[2])
	cost := c.cost - before + 4
	return func() flow {
		members := m.members(subject())
		defer m.meter.Release(cap(members) * memberSize)
		if info := m.globals["PROCINFO"]; info != nil {
			if order := m.find(m.arrayOf(info), key{text: "sorted_in"}); order != nil {
				m.sortMembers(members, m.toText(order.value))
			}
		}
		for _, member := range members {
			m.Step(cost)
			m.store(variable(), text(member.key.String()))
			if ending := body(); ending != onward && ending != continuing {
				return afterLoop(ending)
			}
		}
		return onward
	}
}

func (c *compiler) switchStatement(n *node) statement {
	m, subject, fallback := c.machine, c.value(n.args[0]), len(n.args)/2
	var tests []func(value) bool
	var bodies []statement
	for arm := range slices.Chunk(n.args[1:], 2) {
		test := func(value) bool { return false }
		switch label := arm[0]; {
		case label == nil:
			fallback = len(tests)
		case label.form == regexForm:
			p := c.patternOf(label)
			test = func(v value) bool { return m.isMatch(p(), m.toText(v)) }
		default:
			wanted := c.value(label)
			test = func(v value) bool { return m.compare(v, wanted()) == 0 }
		}
		tests, bodies = append(tests, test), append(bodies, c.branch(arm[1]))
	}
	return func() flow {
		v := subject()
		first := slices.IndexFunc(tests, func(test func(value) bool) bool { return test(v) })
		if first < 0 {
			first = fallback
		}
		for _, body := range bodies[first:] {
			if ending := body(); ending != onward {
				return afterLoop(ending)
			}
		}
		return onward
	}
}

func (c *compiler) deletion(target *node) statement {
	m := c.machine
	if target.form == variableForm {
		whole := c.array(target)
		return func() flow {
			m.clear(whole())
			return onward
		}
	}
	subject, subscript := c.array(target.args[0]), c.key(target.args[1:])
	return func() flow {
		m.remove(subject(), subscript())
		return onward
	}
}

func (c *compiler) jump(n *node) statement {
	m := c.machine
	to := breaking + flow(slices.Index([]string{"break", "continue", "return", "next", "nextfile", "exit"}, n.text))
	switch {
	case len(n.args) > 0 && to == exiting:
		status := c.number(n.args[0])
		return func() flow {
			m.call.Status = toInt(status()) & 0xff
			return exiting
		}
	case len(n.args) > 0:
		result := c.stored(n.args[0])
		return func() flow {
			m.result = result()
			return returning
		}
	case to == returning:
		return func() flow {
			m.result = value{}
			return returning
		}
	}
	return func() flow { return to }
}

func (c *compiler) print(n *node) statement {
	m, args := c.machine, n.args[1:]
	c.cost += 4 + 2*len(args)
	var compose func()
	if n.form == printfForm {
		compose = c.formatted(args)
	} else {
		compose = c.line(args)
	}
	if n.args[0] == nil {
		return func() flow {
			start := len(m.scratch)
			compose()
			m.emit(start)
			return onward
		}
	}
	destination := c.text(n.args[0])
	return func() flow {
		start := len(m.scratch)
		compose()
		if out := m.writing(destination(), n.text); out == m.stdout {
			m.emit(start)
		} else {
			out.PutString(m.borrow(start))
		}
		return onward
	}
}

func (c *compiler) line(args []*node) func() {
	m := c.machine
	separator, terminator := &m.special[ofs], &m.special[ors]
	if len(args) == 0 {
		return func() {
			if m.stale {
				m.putFields()
			} else {
				m.put(m.line)
			}
			m.put(m.toText(terminator.value))
		}
	}
	parts := make([]func(), len(args))
	for i, arg := range args {
		parts[i] = c.appender(arg, &m.special[ofmt])
	}
	return func() {
		for i, part := range parts {
			if i > 0 {
				m.put(m.toText(separator.value))
			}
			part()
		}
		m.put(m.toText(terminator.value))
	}
}
