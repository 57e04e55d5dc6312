package jq

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	pathpkg "path"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

func (m *machine) searchList() []string {
	if m.LibraryPath == nil {
		return []string{"~/.jq", "$ORIGIN/../lib/jq", "$ORIGIN/../lib"}
	}
	return m.LibraryPath
}

// findModule returns a module's file and text. Metadata may name directories, relative to origin, to search first.
func (c *compiler) findModule(name, suffix, origin string, metadata value) (file, text string) {
	if parts := strings.Split(name, "/"); slices.Contains(parts, "..") {
		panic(abort{&CompileError{"Relative paths to modules may not traverse to parent directories (" + name + ")"}})
	}
	dirs := []string{"."}
	if search, ok := metadata.Member("search"); ok {
		dirs = nil
		for _, dir := range append(search.Elements(), search) {
			if dir.Kind() == jsonvalue.String && pathpkg.IsAbs(dir.Text()) {
				dirs = append(dirs, dir.Text())
			} else if dir.Kind() == jsonvalue.String {
				dirs = append(dirs, pathpkg.Join(origin, dir.Text()))
			}
		}
	}
	for _, dir := range append(dirs, c.searchList()...) {
		if rest, ok := strings.CutPrefix(dir, "~/"); ok {
			dir = c.Command.Getenv("HOME") + "/" + rest
		}
		for _, file := range [...]string{name, name + "/jq/main", name + "/" + pathpkg.Base(name)} {
			file = pathpkg.Join(dir, file+suffix)
			if data, err := c.Command.Files.ReadFile(c.Heap.Meter, file); err == nil {
				return file, stream.String(data)
			}
		}
	}
	panic(abort{&CompileError{"module not found: " + name + "\n"}})
}

// imports adds what a program or a module imports to a scope.
func (c *compiler) imports(imports []*gojq.Import, origin string, scope *binding) *binding {
	at := context{scope: scope}
	for _, i := range imports {
		name, metadata := cmp.Or(i.ImportPath, i.IncludePath), c.metadata(i.Meta)
		if !strings.HasPrefix(i.ImportAlias, "$") {
			for _, fn := range c.load(c.findModule(name, ".jq", origin, metadata)) {
				d := fn.definition
				at = at.naming(&binding{name: strings.TrimPrefix(i.ImportAlias+"::"+d.Name, "::"), arity: len(d.Args), function: fn})
			}
			continue
		}
		file, text := c.findModule(name, ".json", origin, metadata)
		data, err := Slurp(c.Heap, stream.FromBytes(c.Budget, stream.Bytes(text)))
		if raw, _ := metadata.Member("raw"); raw.Truthy() {
			data = c.Heap.String(text)
		} else if err != nil {
			panic(abort{&CompileError{fmt.Sprintf("error loading data file %s: %s", file, err)}})
		}
		for _, alias := range [...]string{i.ImportAlias, i.ImportAlias + "::" + i.ImportAlias[1:]} {
			at = at.naming(&binding{name: alias, arity: variableArity, node: constant(data)})
		}
	}
	return at.scope
}

func (c *compiler) load(file, text string) (functions []*function) {
	if slices.Contains(c.modules, file) {
		panic(abort{&CompileError{"circular import of " + file}})
	}
	c.descend()
	c.modules = append(c.modules, file)
	module := c.parse(file, text)
	if module.Term != nil || module.Op != 0 {
		panic(abort{&CompileError{"library should only have function definitions, not a main expression"}})
	}
	at := context{scope: c.imports(module.Imports, pathpkg.Dir(file), nil)}
	for i := range module.FuncDefs {
		at = c.define(module.FuncDefs[i:i+1], at)
		functions = append(functions, at.scope.function)
	}
	c.modules = c.modules[:len(c.modules)-1]
	c.nesting--
	return functions
}

// Slurp returns an array of the values in an input.
func Slurp(h *jsonvalue.Heap, in *command.Reader) (jsonvalue.Value, error) {
	var d jsonvalue.Decoder
	d.Init(h, in.Chunk)
	defer d.Close()
	all := h.NewArray(1)
	for mark := h.Mark(); ; h.Forget(mark) {
		v, err := d.Next()
		if errors.Is(err, io.EOF) {
			return all, in.Err()
		} else if err != nil {
			return all, err
		}
		all = h.Push(all, v)
	}
}

func (c *compiler) metadata(object *gojq.ConstObject) value {
	result := c.Heap.NewObject(0)
	if object != nil {
		for _, member := range object.KeyVals {
			result = c.Heap.Set(result, c.Heap.String(member.Key+member.KeyString).Text(), c.datum(member.Val), jsonvalue.Nobody)
		}
	}
	return result
}

func (c *compiler) datum(t *gojq.ConstTerm) (v value) {
	switch c.descend(); {
	case t.Object != nil:
		v = c.metadata(t.Object)
	case t.Array != nil:
		v = c.Heap.NewArray(len(t.Array.Elems))
		for _, element := range t.Array.Elems {
			v = c.Heap.Push(v, c.datum(element))
		}
	case t.Number != "":
		v, _ = c.Heap.ParseNumber(t.Number)
	case t.True, t.False:
		v = jsonvalue.Bool(t.True)
	case !t.Null:
		v = c.Heap.String(t.Str)
	}
	c.nesting--
	return v
}

func (m *machine) moduleMeta(in value) (meta value, err error) {
	if in.Kind() != jsonvalue.String {
		return m.failure("modulemeta input module name must be a string")
	}
	h, c := m.Heap, &compiler{machine: m}
	set := func(object value, key string, v value) value { return h.Set(object, key, v, jsonvalue.Nobody) }
	if err := attempt(func() {
		module := c.parse(c.findModule(in.Text(), ".jq", m.Origin, null))
		dependencies, definitions := h.NewArray(0), h.NewArray(0)
		for _, i := range module.Imports {
			d := c.metadata(i.Meta)
			alias, isData := strings.CutPrefix(i.ImportAlias, "$")
			if alias != "" {
				d = set(d, "as", h.String(alias))
			}
			dependencies = h.Push(dependencies, set(set(d, "is_data", jsonvalue.Bool(isData)), "relpath", h.String(i.ImportPath+i.IncludePath)))
		}
		for _, d := range module.FuncDefs {
			definitions = h.Push(definitions, h.Concat(d.Name, "/"+strconv.Itoa(len(d.Args))))
		}
		meta = set(set(c.metadata(module.Meta), "deps", dependencies), "defs", definitions)
	}); err != nil {
		return m.failure("%s", strings.TrimSpace(err.Error()))
	}
	return meta, nil
}
