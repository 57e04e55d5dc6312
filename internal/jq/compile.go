package jq

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

// CompileError is a mistake in a program, worded as jq's.
type CompileError struct{ Message string }

func (e *CompileError) Error() string { return e.Message }

// abort carries an error out of the compiler.
type abort struct{ error }

const (
	maxNesting     = 5000
	treePerByte    = 200 // of source, at worst
	closuresInNode = 160 // bytes
)

type source struct{ name, text string }

type compiler struct {
	*machine
	sources []source
	nodes   int // in the function being compiled
	nesting int
	modules []string // those being loaded
	trusted bool     // the code is the library's or a prelude
}

// context is where in a program an expression stands.
type context struct {
	scope *binding
	depth int       // of frames
	tail  *function // the function whose last act the expression is
}

func (at context) inner() context { return context{scope: at.scope, depth: at.depth} }

// lastIf keeps the tail position if what runs before cannot have more to yield.
func (at context) lastIf(before *node) context {
	if before.one == nil {
		at.tail = nil
	}
	return at
}

// attempt returns the error with which work aborts, if it does.
func attempt(work func()) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			failure, ok := recovered.(abort)
			if !ok {
				panic(recovered)
			}
			err = failure.error
		}
	}()
	work()
	return nil
}

// Compile prepares a program. A failure is a [*CompileError] or a refusal from package command.
func Compile(text string, config Config) (*Program, error) {
	program := &Program{Config: config, Budget: config.Heap.Meter.Budget}
	c := &compiler{machine: &program.machine}
	return program, attempt(func() { program.root = c.program(text) })
}

func (c *compiler) program(text string) *node {
	var at context
	if c.Dialect != nil {
		c.trusted = true
		at = c.define(c.parse("<prelude>", c.Dialect.Prelude).FuncDefs, at)
		c.trusted = false
	}
	query := c.parse("<top-level>", text)
	if query.Term == nil && query.Op == 0 {
		panic(abort{&CompileError{`Top-level program not given (try ".")`}})
	}
	at.scope = c.imports(query.Imports, c.Origin, at.scope)
	root := c.query(query, at)
	c.enter(c.nodes)
	return root
}

func (c *compiler) parse(name, text string) *gojq.Query {
	definitions := strings.Count(text, "def") // the parser takes quadratic time over them
	c.Heap.Meter.ReserveEach(len(text), treePerByte)
	c.Step(8*len(text) + min(definitions, 1<<15)*definitions)
	c.sources = append(c.sources, source{name, text})
	query, err := gojq.Parse(text)
	if err == nil {
		return query
	}
	start, token := len(strings.TrimRight(text, " \t\r\n"))-1, ""
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok && syntax.Token != "" {
		start, token = syntax.Offset-len(syntax.Token), syntax.Token
	}
	start = max(min(start, len(text)-1), 0)
	panic(c.errorAt(text[start:min(start+max(len(token), 1), len(text))], "syntax error, unexpected "+tokenName(token)))
}

func tokenName(token string) string {
	switch {
	case token == "":
		return "end of file"
	case strings.Contains(" as def if then elif else end and or reduce foreach try catch label import include // |= == != ", " "+token+" "):
		return token
	case len(token) == 1 && strings.Contains("()[]{}|,:;+-*/%<>=?.$", token):
		return "'" + token + "'"
	}
	switch first := token[0]; {
	case first == '.':
		return "FIELD"
	case first == '$':
		return "BINDING"
	case first == '"':
		return "QQSTRING_START"
	case first >= '0' && first <= '9':
		return "LITERAL"
	case first == '_' || first|0x20 >= 'a' && first|0x20 <= 'z':
		return "IDENT"
	}
	return "INVALID_CHARACTER"
}

// locate finds a token in the sources. The tree has no positions, but its names are slices of the text.
func (c *compiler) locate(token string) (in source, offset int, ok bool) {
	for _, s := range c.sources {
		distance := uintptr(unsafe.Pointer(unsafe.StringData(token))) - uintptr(unsafe.Pointer(unsafe.StringData(s.text)))
		if distance < uintptr(len(s.text)) {
			c.Scan(int(distance))
			return s, int(distance), true
		}
	}
	return in, 0, false
}

func (c *compiler) errorAt(token, message string) abort {
	in, offset, ok := c.locate(token)
	if !ok {
		return abort{&CompileError{message}}
	}
	start := strings.LastIndexByte(in.text[:offset], '\n') + 1
	line, _, _ := strings.Cut(in.text[start:], "\n")
	return abort{&CompileError{fmt.Sprintf("%s at %s, line %d, column %d:\n    %s\n    %s%s", message, in.name,
		strings.Count(in.text[:offset], "\n")+1, offset-start+1, line, strings.Repeat(" ", offset-start), strings.Repeat("^", len(token)))}}
}

// count charges one node.
func (c *compiler) count() {
	c.nodes++
	c.Step(32)
	c.Heap.Meter.Reserve(closuresInNode)
}

func (c *compiler) descend() {
	if c.nesting++; c.nesting > maxNesting {
		panic(abort{command.Unsupported(fmt.Sprintf("a program that nests more than %d deep", maxNesting), "")})
	}
	c.count()
}

func (c *compiler) query(q *gojq.Query, at context) *node {
	c.descend()
	n := c.expression(q, c.define(q.FuncDefs, at))
	c.nesting--
	return n
}

func (c *compiler) queries(queries []*gojq.Query, at context) []*node {
	nodes := make([]*node, len(queries))
	for i, q := range queries {
		nodes[i] = c.query(q, at.inner())
	}
	return nodes
}

func (c *compiler) expression(q *gojq.Query, at context) *node {
	switch {
	case q.Term != nil:
		return c.term(q.Term, at)
	case q.Op == 0:
		return identity
	case q.Op == gojq.OpComma:
		return c.comma(c.branches(q, at))
	}
	left := c.query(q.Left, at.inner())
	switch {
	case len(q.Patterns) > 0:
		return c.bind(left, q, at)
	case q.Op == gojq.OpPipe:
		return c.pipe(left, c.query(q.Right, at.lastIf(left)))
	}
	right := c.query(q.Right, at.inner())
	switch q.Op {
	case gojq.OpAnd:
		return c.choose(left, c.truth(right), constant(jsonvalue.Bool(false)))
	case gojq.OpOr:
		return c.choose(left, constant(jsonvalue.Bool(true)), c.truth(right))
	case gojq.OpAlt:
		return c.alternative(left, right)
	case gojq.OpModify:
		return c.modify(left, right)
	case gojq.OpAssign, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		return c.assign(q.Op, left, right)
	}
	return c.binary(q.Op, left, right)
}

// branches flattens a run of commas, which may be as long as any table of data.
func (c *compiler) branches(q *gojq.Query, at context) []*node {
	queries := []*gojq.Query{q.Right}
	for q = q.Left; q.Op == gojq.OpComma && q.FuncDefs == nil; q = q.Left {
		queries = append(queries, q.Right)
	}
	queries = append(queries, q)
	slices.Reverse(queries)
	last := len(queries) - 1
	return append(c.queries(queries[:last], at), c.query(queries[last], at))
}

func (c *compiler) term(t *gojq.Term, at context) *node {
	suffixes := t.SuffixList
	if len(suffixes) > 0 {
		at = at.inner()
	}
	optional := func() bool {
		found := len(suffixes) > 0 && suffixes[0].Optional
		if found {
			suffixes = suffixes[1:]
		}
		return found
	}
	var n *node
	if t.Type == gojq.TermTypeIndex {
		n = c.subscript(identity, t.Index, optional(), at.inner())
	} else {
		n = c.primary(t, at)
	}
	for len(suffixes) > 0 {
		c.count()
		s := suffixes[0]
		switch suffixes = suffixes[1:]; {
		case s.Iter:
			n = c.pipe(n, c.iterate(optional()))
		case s.Optional:
			n = c.try(n, empty)
		default:
			n = c.subscript(n, s.Index, optional(), at)
		}
	}
	return n
}

func (c *compiler) primary(t *gojq.Term, at context) *node {
	switch t.Type {
	case gojq.TermTypeRecurse:
		return &node{each: c.descendants}
	case gojq.TermTypeNull:
		return constant(null)
	case gojq.TermTypeTrue, gojq.TermTypeFalse:
		return constant(jsonvalue.Bool(t.Type == gojq.TermTypeTrue))
	case gojq.TermTypeNumber:
		number, _ := c.Heap.ParseNumber(t.Number)
		return constant(number)
	case gojq.TermTypeFunc:
		return c.call(t.Func.Name, t.Func.Args, at)
	case gojq.TermTypeObject:
		return c.object(t.Object.KeyVals, at.inner())
	case gojq.TermTypeArray:
		if t.Array.Query == nil {
			return c.collect(empty)
		}
		return c.collect(c.query(t.Array.Query, at.inner()))
	case gojq.TermTypeUnary:
		return c.unary(t.Unary, at.inner())
	case gojq.TermTypeFormat:
		return c.formatter(t.Format)
	case gojq.TermTypeString:
		return c.text(t.Str, at.inner())
	case gojq.TermTypeIf:
		return c.conditional(t.If, at)
	case gojq.TermTypeTry:
		if t.Try.Catch == nil {
			return c.try(c.query(t.Try.Body, at.inner()), empty)
		}
		return c.try(c.query(t.Try.Body, at.inner()), c.query(t.Try.Catch, at.inner()))
	case gojq.TermTypeReduce:
		r := t.Reduce
		return c.reduce(c.loop(&gojq.Foreach{Query: r.Query, Patterns: r.Patterns, Start: r.Start, Update: r.Update}, at.inner()))
	case gojq.TermTypeForeach:
		return c.foreach(c.loop(t.Foreach, at.inner()))
	case gojq.TermTypeLabel:
		return label(c.query(t.Label.Body, at.inner().with(&binding{name: t.Label.Ident, arity: labelArity})))
	case gojq.TermTypeBreak:
		return c.breakTo(t.Break, at)
	case gojq.TermTypeQuery:
		return c.query(t.Query, at)
	}
	return identity
}

func (c *compiler) unary(u *gojq.Unary, at context) *node {
	c.descend()
	operand := c.term(u.Term, at)
	switch c.nesting--; {
	case u.Op != gojq.OpSub:
		panic(abort{&CompileError{"syntax error, unexpected '+'"}})
	case operand.isConstant && operand.constant().Kind() == jsonvalue.Number:
		return constant(c.Heap.Negate(operand.constant()))
	}
	return c.pipe(operand, c.apply((*machine).negate))
}

func (c *compiler) conditional(t *gojq.If, at context) *node {
	var conditions, branches []*node
	for _, arm := range append([]*gojq.IfElif{{Cond: t.Cond, Then: t.Then}}, t.Elif...) {
		condition := c.query(arm.Cond, at.inner())
		at = at.lastIf(condition)
		conditions, branches = append(conditions, condition), append(branches, c.query(arm.Then, at))
	}
	n := identity
	if t.Else != nil {
		n = c.query(t.Else, at)
	}
	for i, condition := range slices.Backward(conditions) {
		n = c.choose(condition, branches[i], n)
	}
	return n
}

func (c *compiler) subscript(target *node, index *gojq.Index, optional bool, at context) *node {
	bound := func(q *gojq.Query) *node {
		if q == nil {
			return constant(null)
		}
		return c.query(q, at)
	}
	switch m := c.machine; {
	case index.Name != "":
		return c.pipe(target, c.field(index.Name, optional))
	case index.Str != nil:
		return c.lookUp(target, c.text(index.Str, at), optional)
	case index.IsSlice:
		layout := c.Heap.NewLayout("start", "end")
		return c.lookUp(target, c.combine([]*node{bound(index.Start), bound(index.End)}, func(_ value, bounds []value) (value, error) {
			return m.Heap.Object(layout, bounds...), nil
		}), optional)
	}
	return c.lookUp(target, bound(index.Start), optional)
}

// formatter compiles a name such as @csv.
func (c *compiler) formatter(name string) *node {
	c.permit(name, 0)
	return c.apply(func(m *machine, in value) (value, error) { return m.format(in, jsonvalue.Text(name[1:])) })
}

func (c *compiler) text(s *gojq.String, at context) *node {
	var formatter *node
	if s.Format != "" {
		formatter = c.formatter(s.Format)
	}
	if s.Queries == nil {
		return constant(c.Heap.String(s.Str))
	}
	parts := c.queries(s.Queries, at)
	for i, q := range s.Queries {
		if formatter != nil && q.Term.Type == gojq.TermTypeQuery {
			parts[i] = c.pipe(parts[i], formatter)
		}
	}
	slices.Reverse(parts)
	return c.combine(parts, c.interpolate)
}

// key compiles the expression of a key in an object or a pattern.
func (c *compiler) key(q *gojq.Query, at context) *node {
	key := c.query(q, at)
	if key.isConstant && key.constant().Kind() != jsonvalue.String {
		panic(abort{&CompileError{c.badKey(key.constant()).Error()}})
	}
	return key
}

func (c *compiler) object(members []*gojq.ObjectKeyVal, at context) *node {
	var pairs []*node
	for _, member := range members {
		c.count()
		var key, val *node
		switch name, isVariable := strings.CutPrefix(member.Key, "$"); {
		case member.KeyQuery != nil:
			key = c.key(member.KeyQuery, at)
		case member.KeyString != nil:
			key = c.text(member.KeyString, at)
		case isVariable && member.Val != nil:
			key = c.variable(member.Key, at)
		case isVariable:
			key, val = constant(jsonvalue.Text(name)), c.variable(member.Key, at)
		default:
			key = constant(jsonvalue.Text(name))
		}
		if member.Val != nil {
			val = c.query(member.Val, at)
		}
		pairs = append(pairs, key, val)
	}
	return c.construct(pairs)
}
