package jq

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// function is one that a program defines. It is compiled when a call to it is.
type function struct {
	definition                     *gojq.FuncDef
	at                             context
	trusted                        bool
	started, isSingle, isRecursive bool
	body                           *node // nil while it is being compiled
	nodes                          int
	// takesFilters is set if the body calls a parameter, rather than only reading $parameters.
	takesFilters bool
}

// closure is a filter that was passed to a function.
type closure struct {
	body  *node
	nodes int
	frame *frame
}

// tailCall is a function's call to itself, on its way out to the loop that will make it.
type tailCall struct {
	frame *frame
	in    value
	at    *path
}

var errTailCall = errors.New("tail call")

func (c *compiler) define(definitions []*gojq.FuncDef, at context) context {
	for _, d := range definitions {
		c.count()
		fn := &function{definition: d, trusted: c.trusted}
		at = at.naming(&binding{name: d.Name, arity: len(d.Args), function: fn})
		fn.at = at
	}
	return at
}

// measured compiles a query that is charged for its stack when it is called.
func (c *compiler) measured(q *gojq.Query, at context, trusted bool) (n *node, nodes int) {
	outerNodes, outerTrust := c.nodes, c.trusted
	c.nodes, c.trusted = 2, trusted
	n, nodes = c.query(q, at), c.nodes
	c.nodes, c.trusted = outerNodes, outerTrust
	return n, nodes
}

func (c *compiler) compileFunction(fn *function) {
	fn.started = true
	at := fn.at
	at.tail = fn
	for _, parameter := range fn.definition.Args {
		name, isVariable := strings.CutPrefix(parameter, "$")
		if at = at.with(&binding{name: name, caller: fn}); isVariable {
			at = at.naming(&binding{name: parameter, arity: variableArity})
		}
	}
	// Its calls to itself are first assumed to yield at most one value, which holds if the body then does.
	fn.isSingle = true
	body, nodes := c.measured(fn.definition.Body, at, fn.trusted)
	if fn.isSingle = body.one != nil; !fn.isSingle && fn.isRecursive {
		body, nodes = c.measured(fn.definition.Body, at, fn.trusted)
	}
	fn.body, fn.nodes = body, nodes
}

func (c *compiler) call(name string, args []*gojq.Query, at context) *node {
	if name[0] == '$' {
		return c.variable(name, at)
	}
	switch b := c.find(name, len(args), at.scope); {
	case b == nil:
	case b.function != nil:
		return c.callFunction(b.function, args, at)
	case b.argument != nil:
		at.scope = b.argument.scope
		n, nodes := c.measured(b.argument.query, at.inner(), b.argument.trusted)
		c.nodes += nodes
		return n
	default:
		b.caller.takesFilters = true
		return c.callClosure(at.depth - b.depth)
	}
	c.permit(name, len(args))
	switch b := library()[signature{name, len(args)}]; {
	case b == nil:
		panic(c.errorAt(name, fmt.Sprintf("%s/%d is not defined", name, len(args))))
	case b.build != nil:
		return b.build(c.machine, c.queries(args, at))
	default:
		return c.inline(b.definition(), args, at)
	}
}

func (c *compiler) inline(d *gojq.FuncDef, args []*gojq.Query, at context) *node {
	inner := context{depth: at.depth}
	var sources []*node
	for i, parameter := range d.Args {
		if parameter[0] != '$' {
			inner = inner.naming(&binding{name: parameter, argument: &argument{args[i], at.scope, c.trusted}})
			continue
		}
		b := &binding{name: parameter, arity: variableArity}
		if source := c.query(args[i], context{scope: at.scope, depth: inner.depth}); source.isConstant {
			b.node = source
			inner = inner.naming(b)
		} else {
			sources, inner = append(sources, source), inner.with(b)
		}
	}
	n, nodes := c.measured(d.Body, inner, true)
	c.nodes += nodes
	for _, source := range slices.Backward(sources) {
		n = c.let(source, &binder{}, n)
	}
	return n
}

func (m *machine) callClosure(hops int) *node {
	return &node{each: func(f *frame, in value, at *path, k emit) error {
		m.Step(hops)
		passed := f.up(hops).closure
		m.enter(passed.nodes)
		err := passed.body.run(passed.frame, in, at, k)
		m.leave(passed.nodes)
		return err
	}}
}

// callSite is a call to a function that the program defines.
type callSite struct {
	*machine
	function *function
	hops     int
	args     []closure
	isTail   bool
}

func (c *compiler) callFunction(fn *function, args []*gojq.Query, at context) *node {
	if !fn.started {
		c.compileFunction(fn)
	}
	site := &callSite{machine: c.machine, function: fn, hops: at.depth - fn.at.depth, isTail: at.tail == fn}
	isSingle := fn.isSingle
	fn.isRecursive = fn.isRecursive || fn.body == nil
	for i, arg := range args {
		body, nodes := c.measured(arg, at.inner(), c.trusted)
		c.nodes += nodes
		site.args = append(site.args, closure{body: body, nodes: nodes})
		if body.one == nil && fn.definition.Args[i][0] == '$' {
			isSingle, site.isTail = false, false
		}
	}
	n := &node{each: site.each}
	if isSingle {
		n.one = site.one
	}
	return n
}

func (s *callSite) close(i int, caller *frame) *closure {
	if s.Step(8); !s.function.takesFilters {
		return nil
	}
	return &closure{s.args[i].body, s.args[i].nodes, caller}
}

// pass adds a frame for each argument from the ith on, and calls k with the last.
func (s *callSite) pass(i int, caller, callee *frame, in value, k func(*frame) error) error {
	if i == len(s.args) {
		return k(callee)
	}
	passed := s.close(i, caller)
	if s.function.definition.Args[i][0] != '$' {
		return s.pass(i+1, caller, &frame{parent: callee, closure: passed}, in, k)
	}
	return s.args[i].body.values(caller, in, func(v value) error {
		return s.pass(i+1, caller, &frame{parent: callee, value: v, closure: passed}, in, k)
	})
}

func (s *callSite) one(f *frame, in value) (value, error) {
	callee := f.up(s.hops)
	for i, arg := range s.args {
		callee = &frame{parent: callee, closure: s.close(i, f)}
		if s.function.definition.Args[i][0] == '$' {
			var err error
			if callee.value, err = arg.body.one(f, in); err != nil {
				return null, err
			}
		}
	}
	s.Step(s.hops)
	fn := s.function
	if s.isTail && !fn.takesFilters {
		s.tail = tailCall{callee, in, nil}
		return null, errTailCall
	}
	s.enter(fn.nodes)
	mark := s.Heap.Mark()
	v, err := fn.body.one(callee, in)
	for s.resumes(err, mark) {
		v, err = fn.body.one(s.tail.frame, s.tail.in)
	}
	if s.leave(fn.nodes); err == nil {
		s.Heap.Forget(mark)
		s.Heap.Keep(v)
	}
	return v, err
}

// resumes reports whether the body ended in a tail call, and if so keeps only what that call was passed.
func (s *callSite) resumes(err error, mark int) bool {
	if err != errTailCall { //nolint:errorlint // never wrapped
		return false
	}
	s.Step(16)
	s.Heap.Forget(mark)
	s.Heap.Keep(s.tail.in)
	for i := range s.args {
		s.Heap.Keep(s.tail.frame.up(i).value)
	}
	return true
}

func (s *callSite) each(f *frame, in value, at *path, k emit) error {
	if s.Step(s.hops); len(s.args) == 0 {
		return s.invoke(f.up(s.hops), in, at, k)
	}
	return s.pass(0, f, f.up(s.hops), in, func(callee *frame) error { return s.invoke(callee, in, at, k) })
}

func (s *callSite) invoke(f *frame, in value, at *path, k emit) error {
	fn := s.function
	if s.isTail && !fn.takesFilters {
		s.tail = tailCall{f, in, at}
		return errTailCall
	}
	s.enter(fn.nodes)
	mark := s.Heap.Mark()
	err := fn.body.run(f, in, at, k)
	for s.resumes(err, mark) {
		err = fn.body.run(s.tail.frame, s.tail.in, s.tail.at, k)
	}
	s.leave(fn.nodes)
	return err
}
