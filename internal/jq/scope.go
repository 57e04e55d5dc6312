package jq

import (
	"strings"

	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

// binding gives a name its meaning while compiling. Without a function, argument or node, it is held in a frame.
type binding struct {
	parent *binding
	name   string
	arity  int
	depth  int // of frames, with its own

	function *function
	argument *argument
	node     *node
	caller   *function // of a parameter
}

const (
	variableArity = -1
	labelArity    = -2
)

// argument is what a library function was given. Such a function is compiled in place, with its arguments where
// it uses them, so that select(.a) costs no more than the if that it stands for.
type argument struct {
	query   *gojq.Query
	scope   *binding
	trusted bool
}

// with adds a binding that has a frame.
func (at context) with(b *binding) context {
	at.depth++
	return at.naming(b)
}

// naming adds a binding that has no frame of its own.
func (at context) naming(b *binding) context {
	b.parent, b.depth = at.scope, at.depth
	at.scope = b
	return at
}

func (c *compiler) find(name string, arity int, scope *binding) *binding {
	for ; scope != nil; scope = scope.parent {
		if c.Step(1); scope.arity == arity && scope.name == name {
			break
		}
	}
	return scope
}

func (c *compiler) variable(name string, at context) *node {
	b := c.find(name, variableArity, at.scope)
	switch {
	case b == nil:
		return constant(c.global(name))
	case b.node != nil:
		return b.node
	}
	m, hops := c.machine, at.depth-b.depth
	return &node{one: func(f *frame, _ value) (value, error) {
		m.Step(1 + hops>>1)
		return f.up(hops).value, nil
	}}
}

func (c *compiler) global(name string) value {
	if v, ok := c.Named.Member(name[1:]); ok {
		return v
	}
	h := c.Heap
	switch name {
	case "$ENV":
		return c.environ()
	case "$ARGS":
		named, positional := c.Named, c.Positional
		if named == null {
			named = h.NewObject(0)
		}
		if positional == null {
			positional = h.NewArray(0)
		}
		return h.Object(h.NewLayout("positional", "named"), positional, named)
	case "$__loc__":
		in, offset, _ := c.locate(name)
		return h.Object(h.NewLayout("file", "line"), h.String(in.name), jsonvalue.Int(strings.Count(in.text[:offset], "\n")+1))
	}
	panic(c.errorAt(name, name+" is not defined"))
}

// permit refuses what the dialect lacks.
func (c *compiler) permit(name string, arity int) {
	if c.Dialect != nil && !c.trusted && !c.Dialect.Allows(name, arity) {
		panic(abort{command.Unsupported(name, "-o=json and jq")})
	}
}

// binder binds the variables of a pattern, or of several that are tried in turn.
type binder struct {
	names    int
	patterns []matcher // none for a plain variable
}

// matcher stores the parts of a value in the frames of their variables, and calls k.
type matcher func(f *frame, v value, k func() error) error

func (b *binder) bind(f *frame, v value, k func(*frame) error) (err error) {
	if b.patterns == nil {
		return k(&frame{parent: f, value: v})
	}
	for _, match := range b.patterns {
		inner := f
		for range b.names {
			inner = &frame{parent: inner}
		}
		err = match(inner, v, func() error { return k(inner) })
		if _, ok := catchable(err); !ok {
			break
		}
	}
	return err
}

func (c *compiler) binder(patterns []*gojq.Pattern, at context) (*binder, context) {
	if len(patterns) == 1 && patterns[0].Name != "" {
		return &binder{}, at.with(&binding{name: patterns[0].Name, arity: variableArity})
	}
	p := patternCompiler{compiler: c, outer: at, at: at.inner()}
	for _, pattern := range patterns {
		p.at.depth += p.variables(pattern)
	}
	b := &binder{names: p.at.depth - at.depth}
	for _, pattern := range patterns {
		b.patterns = append(b.patterns, p.pattern(pattern))
	}
	return b, p.at
}

type patternCompiler struct {
	*compiler
	outer, at context
	used      int // frames
}

// variables counts the names in a pattern.
func (p *patternCompiler) variables(pattern *gojq.Pattern) int {
	if pattern == nil {
		return 0
	}
	p.descend()
	n := min(len(pattern.Name), 1)
	for _, element := range pattern.Array {
		n += p.variables(element)
	}
	for _, member := range pattern.Object {
		if n += p.variables(member.Val); strings.HasPrefix(member.Key, "$") {
			n++
		}
	}
	p.nesting--
	return n
}

func (p *patternCompiler) store(name string) matcher {
	b := p.find(name, variableArity, p.at.scope)
	if b == nil || b.depth <= p.outer.depth {
		p.used++
		b = &binding{parent: p.at.scope, name: name, arity: variableArity, depth: p.outer.depth + p.used}
		p.at.scope = b
	}
	m, hops := p.machine, p.at.depth-b.depth
	return func(f *frame, v value, k func() error) error {
		m.Step(8 + hops)
		f.up(hops).value = v
		return k()
	}
}

func both(first, second matcher) matcher {
	if first == nil {
		return second
	}
	return func(f *frame, v value, k func() error) error {
		return first(f, v, func() error { return second(f, v, k) })
	}
}

func (p *patternCompiler) part(key *node, inner matcher) matcher {
	p.count()
	member := p.lookUp(identity, key, false)
	return func(f *frame, v value, k func() error) error {
		return member.values(f, v, func(part value) error { return inner(f, part, k) })
	}
}

func (p *patternCompiler) pattern(pattern *gojq.Pattern) (all matcher) {
	if pattern.Name != "" {
		return p.store(pattern.Name)
	}
	for i, element := range pattern.Array {
		all = both(all, p.part(constant(jsonvalue.Int(i)), p.pattern(element)))
	}
	for _, member := range pattern.Object {
		name, isVariable := strings.CutPrefix(member.Key, "$")
		key, inner := constant(jsonvalue.Text(name)), matcher(nil)
		switch {
		case member.KeyQuery != nil:
			key = p.key(member.KeyQuery, p.at)
		case member.KeyString != nil:
			key = p.text(member.KeyString, p.at)
		case isVariable:
			inner = p.store(member.Key)
		}
		if member.Val != nil {
			inner = both(inner, p.pattern(member.Val))
		}
		all = both(all, p.part(key, inner))
	}
	return all
}

func (c *compiler) bind(source *node, q *gojq.Query, at context) *node {
	b, inner := c.binder(q.Patterns, at.lastIf(source))
	return c.let(source, b, c.query(q.Right, inner))
}

func (m *machine) let(source *node, b *binder, body *node) *node {
	n := &node{each: func(f *frame, in value, at *path, k emit) error {
		m.Step(8)
		return source.values(f, in, func(v value) error {
			return b.bind(f, v, func(f *frame) error { return body.run(f, in, at, k) })
		})
	}}
	if !allSingle(source, body) || b.patterns != nil {
		return n
	}
	n.one = func(f *frame, in value) (value, error) {
		m.Step(8)
		v, err := source.one(f, in)
		if err != nil {
			return null, err
		}
		return body.one(&frame{parent: f, value: v}, in)
	}
	if body.edit != nil {
		n.edit = func(f *frame, in value, owner jsonvalue.Owner) (value, error) {
			m.Step(8)
			v, err := source.one(f, in)
			if err != nil {
				return null, err
			}
			return body.edit(&frame{parent: f, value: m.Heap.Share(v)}, in, owner)
		}
	}
	return n
}
