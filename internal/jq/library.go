package jq

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

//go:embed library.jq
var librarySource string

type signature struct {
	name  string
	arity int
}

type builder func(m *machine, args []*node) *node

// builtin is written either in Go or in jq.
type builtin struct {
	build      builder
	definition func() *gojq.FuncDef
}

type table map[signature]*builtin

var (
	libraryOnce sync.Once
	builtins    table
)

func library() table {
	libraryOnce.Do(func() {
		builtins = make(table, 256)
		builtins.addDefinitions()
		builtins.addControl()
		builtins.addCollections()
		builtins.addStrings()
		builtins.addMath()
		builtins.addDates()
		builtins.addRegexes()
		builtins.addHost()
	})
	return builtins
}

func (t table) addDefinitions() {
	for line := range strings.Lines(librarySource) {
		header, _, _ := strings.Cut(line, ":")
		if header, ok := strings.CutPrefix(header, "def "); ok {
			name, parameters, _ := strings.Cut(header, "(")
			arity := strings.Count(parameters, ";") + strings.Count(parameters, ")")
			t[signature{name, arity}] = &builtin{definition: sync.OnceValue(func() *gojq.FuncDef {
				query, err := gojq.Parse(line)
				if err != nil {
					panic(err)
				}
				return query.FuncDefs[0]
			})}
		}
	}
}

// filter adds a builtin whose arguments are filters.
func (t table) filter(name string, arity int, build builder) {
	t[signature{name, arity}] = &builtin{build: build}
}

// plain adds a function of the input.
func (t table) plain(name string, function func(m *machine, in value) (value, error)) {
	t.filter(name, 0, func(m *machine, _ []*node) *node { return m.apply(function) })
}

// unary adds a function of the input and one value.
func (t table) unary(name string, function func(m *machine, in, arg value) (value, error)) {
	t.filter(name, 1, func(m *machine, args []*node) *node { return m.applyWith(function, args[0]) })
}

// variadic adds a function of the input and several values, which it gets last first.
func (t table) variadic(name string, arity int, function func(m *machine, in value, args []value) (value, error)) {
	t.filter(name, arity, func(m *machine, args []*node) *node {
		slices.Reverse(args)
		return m.combine(args, func(in value, args []value) (value, error) { return function(m, in, args) })
	})
}

func (t table) constant(name string, v value) {
	t.filter(name, 0, func(*machine, []*node) *node { return constant(v) })
}

func (m *machine) apply(function func(m *machine, in value) (value, error)) *node {
	return &node{one: func(_ *frame, in value) (value, error) {
		m.Step(4)
		return function(m, in)
	}}
}

func (m *machine) applyWith(function func(m *machine, in, arg value) (value, error), arg *node) *node {
	if arg.one == nil {
		return m.combine([]*node{arg}, func(in value, args []value) (value, error) { return function(m, in, args[0]) })
	}
	return &node{one: func(f *frame, in value) (value, error) {
		m.Step(4)
		v, err := arg.one(f, in)
		if err != nil {
			return null, err
		}
		return function(m, in, v)
	}}
}

func (t table) addControl() {
	t.filter("empty", 0, func(*machine, []*node) *node { return empty })
	t.filter("select", 1, func(m *machine, args []*node) *node { return m.choose(args[0], identity, empty) })
	t.filter("path", 1, (*machine).pathOf)
	t.filter("getpath", 1, (*machine).getPathFilter)
	t.filter("setpath", 2, (*machine).setPathFilter)
	t.filter("del", 1, (*machine).deleteFilter)
	t.unary("delpaths", (*machine).deletePaths)
	t.filter("limit", 2, (*machine).limit)
	t.filter("skip", 2, (*machine).skip)
	t.filter("first", 1, (*machine).firstOf)
	t.filter("last", 1, (*machine).lastOf)
	t.filter("add", 1, (*machine).sum)
	for arity := range 3 {
		t.filter("range", arity+1, (*machine).numbers)
	}
	t.plain("error", func(_ *machine, in value) (value, error) { return null, &Error{in} })
	t.plain("not", func(_ *machine, in value) (value, error) { return jsonvalue.Bool(!in.Truthy()), nil })
	t.plain("type", func(_ *machine, in value) (value, error) { return jsonvalue.Text(in.Kind().String()), nil })
	t.plain("builtins", func(m *machine, _ value) (value, error) {
		names := m.Heap.NewArray(len(t))
		for s := range t {
			if s.name[0] != '_' {
				names = m.Heap.Push(names, m.Heap.Concat(s.name, "/"+strconv.Itoa(s.arity)))
			}
		}
		return m.sort(names)
	})
}
