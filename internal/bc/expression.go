package bc

import (
	"math"
	"strings"
)

type expression func() number

// holds evaluates an expression as a condition. A missing one is true.
func (e expression) holds() bool { return e == nil || e().digits.sign() != 0 }

// operand is an expression, with what decides whether it prints as a statement.
type operand struct {
	expression
	isAssignment bool
	callee       string
}

const (
	disjunction = iota
	conjunction
	comparison
	addition
	multiplication
	exponentiation
)

type operator struct {
	symbol  byte
	level   int8
	orEqual bool
}

func precedence(token string) int {
	switch token {
	case "||":
		return disjunction
	case "&&":
		return conjunction
	case "<", "<=", ">", ">=", "==", "!=":
		return comparison
	case "+", "-":
		return addition
	case "*", "/", "%":
		return multiplication
	case "^":
		return exponentiation
	}
	return -1
}

func (p *parser) expression() expression { return p.binary(disjunction).expression }

// binary applies operators in a loop, since a sum may have as many terms as a file has lines.
func (p *parser) binary(lowest int) operand {
	type step struct {
		right    expression
		operator operator
	}
	p.descend()
	m, first := p.machine, p.unary()
	var steps []step
	for level := precedence(p.token); level >= lowest; level = precedence(p.token) {
		o := operator{p.token[0], int8(level), len(p.token) == 2}
		p.advance()
		steps = append(steps, step{p.binary(min(level+1, exponentiation)).expression, o})
	}
	if p.nesting--; steps == nil {
		return first
	}
	return operand{expression: func() number {
		n := first.expression()
		for _, s := range steps {
			n = m.apply(s.operator, n, s.right)
		}
		return n
	}}
}

func (m *machine) apply(o operator, left number, right expression) number {
	switch m.Step(2); o.level {
	case disjunction:
		return truth(left.digits.sign() != 0 || right.holds())
	case conjunction:
		return truth(left.digits.sign() != 0 && right.holds())
	case comparison:
		order := m.compare(left, right())
		if o.symbol == '!' {
			return truth(order != 0)
		}
		return truth(o.symbol == "<=>"[order+1] || order == 0 && o.orEqual)
	}
	return m.calculate(o.symbol, left, right())
}

func (p *parser) unary() operand {
	var e expression
	switch m, token := p.machine, p.token; {
	case token != "" && token != "." && isNumeral(token[0]):
		p.advance()
		e = func() number { return m.parseNumber(token) }
	case p.accept("-"):
		inner := p.binary(exponentiation + 1).expression
		e = func() number {
			n := inner()
			m.Scan(n.size())
			return number{n.digits.negated(), n.scale}
		}
	case p.accept("!"):
		inner := p.binary(comparison).expression
		e = func() number { return truth(!inner.holds()) }
	case p.accept("++"), p.accept("--"):
		e = m.update(p.variable(p.identifier()), token[:1], func() number { return one }, false)
	case token == "(":
		e = p.condition()
	case p.accept("sqrt"):
		inner := p.condition()
		e = func() number { return m.squareRoot(inner()) }
	case p.accept("length"):
		inner := p.condition()
		e = func() number { return m.length(inner()) }
	case p.accept("read"):
		p.expect("(")
		p.expect(")")
		e = m.read
	case p.accept("."):
		return p.named("last")
	default:
		return p.named(p.identifier())
	}
	return operand{expression: e}
}

func (m *machine) read() number {
	text := strings.TrimSpace(string(m.Stdin.Line('\n')))
	digits, negative := strings.CutPrefix(text, "-")
	if digits == "" || digits == "." || strings.Trim(strings.Replace(digits, ".", "", 1), numerals) != "" {
		m.failf("read() found no number")
	}
	if negative {
		return m.calculate('-', zero, m.parseNumber(digits))
	}
	return m.parseNumber(digits)
}

func (p *parser) named(name string) operand {
	m := p.machine
	switch {
	case p.token == "(" && name == "scale":
		inner := p.condition()
		return operand{expression: func() number { return whole(inner().scale) }}
	case p.accept("("):
		before := p.tokens
		args := p.callArguments()
		cost := p.tokens - before
		return operand{callee: name, expression: func() number {
			m.Step(cost)
			return m.call(m.function(name), args)
		}}
	}
	v := p.variable(name)
	switch token := p.token; token {
	case "++", "--":
		p.advance()
		return operand{expression: m.update(v, token[:1], func() number { return one }, true)}
	case "=", "+=", "-=", "*=", "/=", "%=", "^=":
		p.advance()
		return operand{isAssignment: true, expression: m.update(v, token[:len(token)-1], p.binary(addition).expression, false)}
	}
	return operand{expression: func() number { return v.get(v.index()) }}
}

func (p *parser) callArguments() (args []local) {
	for !p.accept(")") {
		if args != nil {
			p.expect(",")
		}
		if strings.HasPrefix(strings.TrimLeft(p.rest, " "), "[]") {
			args = append(args, local{symbol: p.symbol(p.identifier()), isArray: true})
			p.advance()
			p.advance()
		} else {
			args = append(args, local{expression: p.expression()})
		}
	}
	return args
}

// variable is something that can be assigned. Only an element uses its index.
type variable struct {
	index func() int
	get   func(index int) number
	set   func(index int, n number)
}

func (m *machine) update(v variable, operator string, right expression, yieldsOld bool) expression {
	return func() number {
		m.Step(8)
		index := v.index()
		old, n := v.get(index), right()
		if operator != "" {
			n = m.calculate(operator[0], old, n)
		}
		if v.set(index, n); yieldsOld {
			return old
		}
		return n
	}
}

func (p *parser) variable(name string) variable {
	m := p.machine
	switch name {
	case "scale":
		return m.setting(name, &m.scale, 0, math.MaxInt32)
	case "ibase":
		return m.setting(name, &m.inputBase, 2, len(numerals))
	case "obase":
		return m.setting(name, &m.outputBase, 2, math.MaxInt32)
	}
	s := m.symbol(name)
	if !p.accept("[") {
		return variable{noIndex, func(int) number { return s.value }, func(_ int, n number) { m.assign(s, n) }}
	}
	subscript := p.expression()
	p.expect("]")
	return variable{
		index: func() int {
			i, _ := m.toInt(subscript())
			if i < 0 || i >= 1<<24 {
				m.failf("Array %s subscript out of bounds.", name)
			}
			return i
		},
		get: func(i int) number {
			if n, ok := s.array[i]; ok {
				return n
			}
			return zero
		},
		set: func(i int, n number) { m.assignElement(s, i, n) },
	}
}

func noIndex() int { return 0 }

func (m *machine) setting(name string, value *int, low, high int) variable {
	return variable{noIndex, func(int) number { return whole(*value) }, func(_ int, n number) {
		i, _ := m.toInt(n)
		switch *value = min(max(i, low), high); {
		case i > high:
			m.warnf("%s too large, set to %d", name, high)
		case i < low && low == 0:
			m.warnf("negative %s, set to 0", name)
		case i < low:
			m.warnf("%s too small, set to %d", name, low)
		}
	}}
}
