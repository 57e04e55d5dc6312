// Package arith parses Bash's integer expressions. The interpreter evaluates them, since they read and set variables.
package arith

import (
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/vars"
)

// Op is what a node does.
type Op uint8

// The operations. Those from Comma on join two operands.
const (
	Number Op = iota
	Hole      // the Value-th expansion of the text, which the caller found to be a plain integer
	Variable
	Negate
	Not
	Complement
	PreStep  // ++x and --x, by Value
	PostStep // x++ and x--
	Assign   // to Left; With is the operator of a compound one
	Choice   // Left ? Right : Else
	Chain    // Left, then each step of Right and its Next in turn, so that a long sum is not a deep tree

	Comma
	Or
	And
	BitOr
	BitXor
	BitAnd
	Equal
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
	ShiftLeft
	ShiftRight
	Add
	Subtract
	Multiply
	Divide
	Remainder
	Power
)

// HoleMark stands in a text for an expansion whose value is not known yet. No shell string contains it.
const HoleMark = "\x00"

// Node is an expression.
type Node struct {
	Op, With          Op
	Value             int64
	Left, Right, Else *Node
	Next              *Node
	Name              vars.Name
	Subscripts        []Subscript
	Rest              string // the text from the right operand on, for messages
}

// Subscript is what stands between an array's brackets.
type Subscript struct {
	Text      string
	Tree      *Node // nil unless Text is an expression without holes
	FirstHole int   // the number of the first hole in Text
}

// Error is a fault in an expression.
type Error struct{ Problem, Token string }

func (e *Error) Error() string { return fmt.Sprintf("%s (error token is \"%s\")", e.Problem, e.Token) }

const (
	maxDepth = 256
	nodeSize = 128
)

type parser struct {
	meter *budget.Meter
	rest  string
	token string // the text from the latest token on
	holes int
	depth int
}

// Parse reads an expression, and charges its tree to m. An empty one is zero.
func Parse(m *budget.Meter, text string) (*Node, *Error) { return parse(m, text, 0) }

func parse(m *budget.Meter, text string, depth int) (tree *Node, err *Error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case *Error:
			tree, err = nil, recovered
		default:
			panic(recovered)
		}
	}()
	p := parser{meter: m, rest: text, depth: depth}
	if p.skip(); p.rest == "" {
		return p.node(Node{}), nil
	}
	tree = p.binary(0)
	switch {
	case p.rest == "":
	case isWordByte(p.rest[0]) || strings.IndexByte("()!~:\x00", p.rest[0]) >= 0:
		p.fail("syntax error in expression")
	default:
		p.fail("syntax error: invalid arithmetic operator")
	}
	return tree, nil
}

func (p *parser) fail(problem string) {
	if p.rest != "" {
		p.token = p.rest
	}
	panic(&Error{problem, p.token})
}

func (p *parser) node(n Node) *Node {
	p.meter.Step(8)
	p.meter.Reserve(nodeSize)
	return &n
}

func (p *parser) skip() {
	for p.rest != "" && (p.rest[0] == ' ' || p.rest[0] == '\t' || p.rest[0] == '\n') {
		p.rest = p.rest[1:]
	}
}

func (p *parser) take(n int) {
	p.token, p.rest = p.rest, p.rest[n:]
	p.skip()
}

func (p *parser) accept(symbol string) bool {
	found := strings.HasPrefix(p.rest, symbol)
	if found {
		p.take(len(symbol))
	}
	return found
}

const (
	assignLevel = 1
	choiceLevel = 2
)

var levels = [...]int{
	Comma: 0, Assign: assignLevel, Choice: choiceLevel, Or: 3, And: 4, BitOr: 5, BitXor: 6, BitAnd: 7, Equal: 8, NotEqual: 8,
	Less: 9, LessEqual: 9, Greater: 9, GreaterEqual: 9, ShiftLeft: 10, ShiftRight: 10, Add: 11, Subtract: 11,
	Multiply: 12, Divide: 12, Remainder: 12, Power: 13,
}

// Longer symbols come first.
var symbols = [...]struct {
	text     string
	op       Op
	compound bool
}{
	{"||", Or, false}, {"&&", And, false}, {"==", Equal, false}, {"!=", NotEqual, false}, {"**", Power, false},
	{"<<", ShiftLeft, true}, {">>", ShiftRight, true}, {"<=", LessEqual, false}, {">=", GreaterEqual, false},
	{"+", Add, true}, {"-", Subtract, true}, {"*", Multiply, true}, {"/", Divide, true}, {"%", Remainder, true},
	{"<", Less, false}, {">", Greater, false}, {"|", BitOr, true}, {"^", BitXor, true}, {"&", BitAnd, true},
	{"=", Assign, false}, {"?", Choice, false}, {",", Comma, false},
}

func (p *parser) operator() (op, with Op, length int) {
	if p.rest == "" {
		return 0, 0, 0
	}
	for i := range symbols {
		if s := &symbols[i]; s.text[0] == p.rest[0] && strings.HasPrefix(p.rest, s.text) {
			if s.compound && strings.HasPrefix(p.rest[len(s.text):], "=") {
				return Assign, s.op, len(s.text) + 1
			}
			return s.op, 0, len(s.text)
		}
	}
	return 0, 0, 0
}

func (p *parser) enter() {
	if p.depth++; p.depth > maxDepth {
		p.fail("expression recursion level exceeded")
	}
}

func (p *parser) binary(level int) *Node {
	p.enter()
	left := p.unary()
	var last *Node // of the chain being built
	for {
		op, with, length := p.operator()
		if length == 0 || levels[op] < level {
			p.depth--
			return left
		}
		if op == Assign && left.Op != Variable {
			p.fail("attempted assignment to non-variable")
		}
		p.take(length)
		rest := p.rest
		switch op {
		case Assign:
			left, last = p.node(Node{Op: Assign, With: with, Left: left, Right: p.binary(assignLevel), Rest: rest}), nil
		case Choice:
			choice := Node{Op: Choice, Left: left, Right: p.binary(0)}
			if !p.accept(":") {
				p.fail("`:' expected for conditional expression")
			}
			choice.Else = p.binary(choiceLevel)
			left, last = p.node(choice), nil
		default:
			next := levels[op] + 1
			if op == Power {
				next--
			}
			step := p.node(Node{Op: op, Right: p.binary(next), Rest: rest})
			if last == nil {
				left = p.node(Node{Op: Chain, Left: left, Right: step})
			} else {
				last.Next = step
			}
			last = step
		}
	}
}

func (p *parser) step() int64 {
	switch {
	case strings.HasPrefix(p.rest, "++"):
		return 1
	case strings.HasPrefix(p.rest, "--"):
		return -1
	}
	return 0
}

func (p *parser) unary() *Node {
	if by := p.step(); by != 0 {
		if after := strings.TrimLeft(p.rest[2:], " \t\n"); after != "" && vars.IsNameStart(after[0]) {
			p.take(2)
			return p.node(Node{Op: PreStep, Value: by, Left: p.variable()})
		}
	}
	if p.rest == "" {
		p.fail("syntax error: operand expected")
	}
	switch c := p.rest[0]; {
	case c == '+' || c == '-' || c == '!' || c == '~':
		p.take(1)
		p.enter()
		operand := p.unary()
		if p.depth--; c == '+' {
			return p.node(Node{Op: Chain, Left: operand})
		}
		return p.node(Node{Op: Negate + Op(strings.IndexByte("-!~", c)), Left: operand})
	case c == '(':
		p.take(1)
		inner := p.binary(0)
		if !p.accept(")") {
			p.fail("missing `)'")
		}
		return p.node(Node{Op: Chain, Left: inner})
	case c == HoleMark[0]:
		p.take(1)
		p.holes++
		return p.node(Node{Op: Hole, Value: int64(p.holes - 1)})
	case '0' <= c && c <= '9':
		return p.number()
	case !vars.IsNameStart(c):
		p.fail("syntax error: operand expected")
	}
	variable := p.variable()
	if by := p.step(); by != 0 {
		p.take(2)
		return p.node(Node{Op: PostStep, Value: by, Left: variable})
	}
	return variable
}

func (p *parser) variable() *Node {
	length := vars.NameLength(p.rest)
	n := Node{Op: Variable, Name: vars.NameOf(p.rest[:length])}
	for length < len(p.rest) && p.rest[length] == '[' {
		end := vars.SubscriptEnd(p.rest[length:])
		if end < 0 {
			p.fail("bad array subscript")
		}
		p.meter.Scan(end)
		p.meter.Reserve(nodeSize)
		subscript := Subscript{Text: p.rest[length+1 : length+end], FirstHole: p.holes}
		if holes := strings.Count(subscript.Text, HoleMark); holes > 0 {
			p.holes += holes
		} else if p.depth < maxDepth {
			subscript.Tree, _ = parse(p.meter, subscript.Text, p.depth)
		}
		n.Subscripts, length = append(n.Subscripts, subscript), length+end+1
	}
	p.take(length)
	return p.node(n)
}

func isWordByte(c byte) bool { return vars.IsNameStart(c) || '0' <= c && c <= '9' }

func (p *parser) number() *Node {
	length := 0
	for length < len(p.rest) && (isWordByte(p.rest[length]) || p.rest[length] == '#' || p.rest[length] == '@') {
		length++
	}
	value, problem := parseNumber(p.rest[:length])
	if problem != "" {
		panic(&Error{problem, p.rest[:length]})
	}
	p.take(length)
	return p.node(Node{Value: value})
}

func parseNumber(text string) (value int64, problem string) {
	base, based := int64(10), false
	switch {
	case len(text) > 1 && text[0] == '0' && text[1]|0x20 == 'x':
		base, based, text = 16, true, text[2:]
	case len(text) > 1 && text[0] == '0':
		base, based = 8, true
	}
	for i := range len(text) {
		c := text[i]
		if c == '#' {
			switch {
			case based:
				return 0, "invalid number"
			case value < 2 || value > 64:
				return 0, "invalid arithmetic base"
			case i == len(text)-1:
				return 0, "invalid integer constant"
			}
			base, based, value = value, true, 0
			continue
		}
		if base <= 36 && 'A' <= c && c <= 'Z' {
			c |= 0x20
		}
		digit := int64(strings.IndexByte("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_", c))
		if digit >= base {
			return 0, "value too great for base"
		}
		value = value*base + digit
	}
	return value, ""
}
