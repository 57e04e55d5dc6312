package awk

import "slices"

// setting is where an expression stands. Among the arguments of print, > and | are redirections.
type setting bool

const (
	anywhere setting = false
	inPrint  setting = true
)

// The precedences of binary operators.
const (
	disjunction = iota + 1
	conjunction
	membership
	matching
	comparison
	piping
	concatenation
	addition
	multiplication
)

func (p *parser) expression() *node { return p.conditional(anywhere) }

func (p *parser) list(nodes []*node, in setting) []*node {
	for {
		if nodes = append(nodes, p.conditional(in)); !p.accept(",") {
			return nodes
		}
		p.skipNewlines()
	}
}

func (p *parser) conditional(in setting) *node {
	p.descend()
	n := p.binary(disjunction, in)
	if p.accept("?") {
		p.skipNewlines()
		yes := p.conditional(in)
		p.skipNewlines()
		p.expect(":")
		p.skipNewlines()
		n = p.node(conditionalForm, "", n, yes, p.conditional(in))
	}
	p.nesting--
	return n
}

func (p *parser) operator(in setting) (precedence int, form form) {
	if p.kind != symbolToken {
		if p.kind == endToken {
			return 0, 0
		}
		return concatenation, concatForm
	}
	switch p.text {
	case "||":
		return disjunction, orForm
	case "&&":
		return conjunction, andForm
	case "in":
		return membership, inForm
	case "~", "!~":
		return matching, matchForm
	case "<", "<=", "==", "!=", ">=":
		return comparison, compareForm
	case ">":
		if in != inPrint {
			return comparison, compareForm
		}
	case "|":
		if in != inPrint {
			return piping, getlineForm
		}
	case "$", "(", "!", "++", "--":
		return concatenation, concatForm
	case "+", "-":
		return addition, arithmeticForm
	case "*", "/", "%":
		return multiplication, arithmeticForm
	}
	return 0, 0
}

func (p *parser) binary(lowest int, in setting) *node {
	left := p.unary(in)
	for {
		precedence, form := p.operator(in)
		if precedence < lowest {
			return left
		}
		operator := p.text
		if form != concatForm {
			p.advance()
		}
		switch {
		case form == concatForm && left.form == concatForm:
			left.args = append(left.args, p.binary(addition, in))
		case form == getlineForm:
			p.expect("getline")
			left = p.node(form, operator, p.getlineTarget(), left)
		case form == inForm && left.form == listForm:
			left = p.node(form, "", slices.Concat([]*node{p.variable()}, left.args)...)
		case form == inForm:
			left = p.node(form, "", p.variable(), left)
		default:
			if precedence <= conjunction {
				p.skipNewlines()
			}
			left = p.node(form, operator, left, p.binary(precedence+1, in))
		}
	}
}

func (p *parser) constant(number float64) *node {
	n := p.node(numberForm, "")
	n.number = number
	return n
}

func (p *parser) unary(in setting) (n *node) {
	switch p.descend(); {
	case p.accept("!"):
		n = p.node(notForm, "", p.unary(in))
	case p.is("-"), p.is("+"):
		sign := p.text
		p.advance()
		n = p.node(arithmeticForm, sign, p.constant(0), p.unary(in))
	default:
		if n = p.postfix(in); p.accept("^") {
			n = p.node(arithmeticForm, "^", n, p.unary(in))
		}
	}
	p.nesting--
	return n
}

func (p *parser) postfix(in setting) *node {
	n := p.primary(in)
	if !n.isLvalue() || p.kind != symbolToken || n.enclosed {
		return n
	}
	switch operator := p.text; operator {
	case "++", "--":
		p.advance()
		return p.node(postIncrementForm, operator, n)
	case "=", "+=", "-=", "*=", "/=", "%=", "^=":
		p.advance()
		p.skipNewlines()
		return p.node(assignForm, operator[:len(operator)-1], n, p.conditional(in))
	}
	return n
}

func (p *parser) primary(in setting) (n *node) {
	switch text := p.text; p.kind {
	case numberToken:
		n = p.constant(radixNumber(text, p.Gawk))
		p.advance()
	case stringToken:
		n = p.node(stringForm, text)
		p.advance()
	case nameToken:
		n = p.variable()
	case callToken, builtinToken:
		n = p.node(callForm, text)
		if p.advance(); text == "length" && !p.is("(") {
			return n
		}
		if p.expect("("); !p.is(")") {
			n.args = p.list(n.args, anywhere)
		}
		p.expect(")")
	default:
		p.descend()
		n = p.prefixed(in)
		p.nesting--
	}
	return n
}

// prefixed reads a primary expression that starts with a symbol.
func (p *parser) prefixed(in setting) *node {
	switch operator := p.text; {
	case p.is("/"), p.is("/="):
		n := p.node(regexForm, "")
		n.text = p.regexLiteral()
		return n
	case p.accept("$"):
		if p.is("-") || p.is("+") || p.is("!") {
			return p.node(fieldForm, "", p.unary(in))
		}
		return p.node(fieldForm, "", p.primary(in))
	case p.accept("++"), p.accept("--"):
		if target := p.primary(in); target.isLvalue() {
			return p.node(preIncrementForm, operator, target)
		}
	case p.accept("("):
		n := p.expression()
		if p.accept(",") {
			p.skipNewlines()
			n = p.node(listForm, "", p.list([]*node{n}, anywhere)...)
		}
		n.enclosed = true
		p.expect(")")
		return n
	case p.accept("getline"):
		target := p.getlineTarget()
		if p.accept("<") {
			return p.node(getlineForm, "<", target, p.primary(in))
		}
		return p.node(getlineForm, "", target, nil)
	}
	panic(p.unexpected())
}

func (p *parser) getlineTarget() *node {
	if p.kind == nameToken || p.is("$") {
		return p.primary(anywhere)
	}
	return nil
}

// variable reads a name and any subscripts.
func (p *parser) variable() *node {
	n := p.node(variableForm, "")
	if n.text = p.name(); p.function != nil {
		p.Step(len(p.function.parameters))
		n.slot = int32(slices.Index(p.function.parameters, n.text) + 1)
	}
	for p.accept("[") {
		n = p.node(elementForm, "", n)
		n.args = p.list(n.args, anywhere)
		p.expect("]")
	}
	return n
}
