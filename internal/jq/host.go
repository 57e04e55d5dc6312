package jq

import (
	"errors"
	"io"
	"strings"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

func (t table) addHost() {
	t.filter("env", 0, func(m *machine, _ []*node) *node { return constant(m.environ()) })
	t.plain("input", func(m *machine, _ value) (value, error) {
		v, err := m.input()
		if isEmpty(err) {
			return m.failure("break")
		}
		return v, err
	})
	t.filter("inputs", 0, func(m *machine, _ []*node) *node { return &node{each: m.inputs} })
	t.plain("input_filename", func(m *machine, _ value) (value, error) {
		if name, _ := m.Inputs.Position(); name != "" {
			return m.Heap.String(name), nil
		}
		return null, nil
	})
	t.plain("input_line_number", func(m *machine, _ value) (value, error) {
		_, lines := m.Inputs.Position()
		return jsonvalue.Int(lines), nil
	})
	t.plain("debug", func(m *machine, in value) (value, error) {
		m.complain(m.Heap.Array(jsonvalue.Text("DEBUG:"), in), "\n")
		return in, nil
	})
	t.plain("stderr", func(m *machine, in value) (value, error) {
		m.complain(in, "")
		return in, nil
	})
	t.plain("halt", func(*machine, value) (value, error) { return null, &Halt{} })
	t.unary("halt_error", (*machine).haltError)
	t.plain("modulemeta", (*machine).moduleMeta)
	t.constant("get_jq_origin", jsonvalue.Text("/usr/bin"))
	t.plain("get_prog_origin", func(m *machine, _ value) (value, error) { return m.Heap.String(m.Origin), nil })
	t.plain("get_search_list", func(m *machine, _ value) (value, error) {
		list := m.Heap.NewArray(2)
		for _, dir := range m.searchList() {
			list = m.Heap.Push(list, m.Heap.String(dir))
		}
		return list, nil
	})
}

// environ may be called only while compiling, when what is made stays a root.
func (m *machine) environ() value {
	if h := m.Heap; m.environment == null {
		m.environment = h.NewObject(0)
		for _, entry := range m.Command.Shell.Environ() {
			name, text, _ := strings.Cut(entry, "=")
			m.environment = h.Set(m.environment, h.String(name).Text(), h.String(text), jsonvalue.Nobody)
		}
	}
	return m.environment
}

func (m *machine) input() (value, error) {
	v, err := m.Inputs.Next()
	switch {
	case err == nil:
		return v, nil
	case errors.Is(err, io.EOF):
		return null, errEmpty
	}
	return m.failure("%s", err)
}

func (m *machine) inputs(_ *frame, _ value, at *path, k emit) error {
	for mark := m.Heap.Mark(); ; m.Heap.Forget(mark) {
		m.Step(8)
		v, err := m.input()
		if err != nil {
			return unlessEmpty(err)
		}
		if err := k(v, at); err != nil {
			return err
		}
	}
}

// complain writes a string bare to stderr, or anything else as JSON with an ending.
func (m *machine) complain(v value, ending string) {
	if v.Kind() == jsonvalue.String {
		m.Command.Stderr.PutString(v.Text())
		return
	}
	if m.printer == nil {
		m.printer = &jsonvalue.Printer{Meter: m.Heap.Meter, Sink: m.Command.Stderr.Put}
	}
	m.printer.Print(v)
	m.Command.Stderr.PutString(ending)
}

func (m *machine) haltError(in, status value) (value, error) {
	if status.Kind() != jsonvalue.Number {
		return m.wrong(in, "halt_error/1: number required")
	}
	if in != null {
		m.complain(in, "\n")
	}
	return null, &Halt{position(status.Float()) & 0xff}
}
