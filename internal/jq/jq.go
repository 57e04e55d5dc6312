// Package jq evaluates the language of jq 1.8.
//
// [Compile] turns gojq's syntax tree into closures, for one command's use. A filter that yields at most one value
// is a plain function, and any other passes each value to a continuation. Calls charge the Go stack that they take
// as memory, and a function that calls itself last takes none. The part of the library that is written in jq is
// parsed one definition at a time, when a program first uses it.
package jq

import (
	"errors"
	"fmt"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

type value = jsonvalue.Value

var null value

// Inputs is the stream of a program's inputs.
type Inputs interface {
	// Next returns the next input, or io.EOF.
	Next() (jsonvalue.Value, error)
	// Position returns the name of the file being read, if any, and the number of its lines that have been read.
	Position() (name string, lines int)
}

// Config is what a program can reach.
type Config struct {
	Command *command.Call
	// Heap must collect, and hold Named and Positional among its roots.
	Heap   *jsonvalue.Heap
	Inputs Inputs
	// Named is an object of variables and Positional an array of arguments. Either may be null.
	Named, Positional jsonvalue.Value
	// LibraryPath lists the directories of modules, and Origin is that of the program.
	LibraryPath []string
	Origin      string
	// Dialect, if set, adapts the language.
	Dialect *Dialect
}

// Dialect is a variant of the language.
type Dialect struct {
	// Prelude defines functions that take the place of the library's.
	Prelude string
	// Allows says whether a program may use a function or @format of the library.
	Allows func(name string, arity int) bool
}

// Program is a compiled filter.
type Program struct {
	machine
	root *node
}

// Run passes each of the program's outputs for an input to yield. A failure is an [*Error], a [*Halt], a refusal
// from package command, or what yield returned.
func (p *Program) Run(input jsonvalue.Value, yield func(jsonvalue.Value) error) error {
	if p.root.one != nil {
		v, err := p.root.one(nil, input)
		if err != nil {
			return unlessEmpty(err)
		}
		return yield(v)
	}
	return p.root.each(nil, input, nil, func(v value, _ *path) error { return yield(v) })
}

// Error is an error that try can catch.
type Error struct{ Value jsonvalue.Value }

func (e *Error) Error() string { return e.Value.Text() }

// Halt ends the command, after halt or halt_error.
type Halt struct{ Status int }

func (*Halt) Error() string { return "halt" }

// machine is the state of a program's execution.
type machine struct {
	Config
	*budget.Budget
	stack       budget.Stack
	tail        tailCall
	tooDeep     bool
	regexes     []*pattern
	printer     *jsonvalue.Printer
	environment value
}

// stackPerNode is about the Go stack that the evaluation of one node takes.
const stackPerNode = 192

// enter charges the stack for evaluating a number of nodes, until leave.
func (m *machine) enter(nodes int) {
	m.Step(4)
	m.stack.Enter(m.Heap.Meter, nodes*stackPerNode)
}

func (m *machine) leave(nodes int) { m.stack.Leave(nodes * stackPerNode) }

func (m *machine) failf(format string, args ...any) error {
	m.Step(64)
	return &Error{m.Heap.String(fmt.Sprintf(format, args...))}
}

// failure is failf for a function that returns a value too.
func (m *machine) failure(format string, args ...any) (value, error) {
	return null, m.failf(format, args...)
}

// wrong is the failure of an operation on a value that it does not take.
func (m *machine) wrong(v value, complaint string) (value, error) {
	return m.failure("%s %s", m.describe(v), complaint)
}

func (m *machine) wrongPair(a, b value, complaint string) (value, error) {
	return m.failure("%s and %s %s", m.describe(a), m.describe(b), complaint)
}

func (m *machine) describe(v value) string { return v.Kind().String() + " (" + m.abbreviate(v) + ")" }

// abbreviate prints a value in the room that jq's messages give it.
func (m *machine) abbreviate(v value) string {
	const room = 29
	var text []byte
	p := jsonvalue.Printer{Meter: m.Heap.Meter, Limit: room + 1, Sink: func(piece []byte) { text = append(text, piece...) }}
	if p.Print(v); len(text) <= room {
		return string(text)
	}
	ending := [...]string{jsonvalue.Number: "...", jsonvalue.String: `..."`, jsonvalue.Array: "...]", jsonvalue.Object: "...}"}[v.Kind()]
	end := room - len(ending)
	for text[end]&0xc0 == 0x80 {
		end--
	}
	return string(text[:end]) + ending
}

func catchable(err error) (*Error, bool) {
	failure, ok := err.(*Error) //nolint:errorlint // never wrapped
	return failure, ok
}

// errEmpty is how a filter of at most one value yields none.
var errEmpty = errors.New("empty")

func isEmpty(err error) bool { return err == errEmpty } //nolint:errorlint // never wrapped

func unlessEmpty(err error) error {
	if isEmpty(err) {
		return nil
	}
	return err
}
