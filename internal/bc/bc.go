// Package bc is the calculator language of GNU bc. Each line is compiled to closures and run before the next is read.
package bc

import (
	_ "embed"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

//go:embed library.bc
var library string

// machine is one execution of bc.
type machine struct {
	*command.Call
	symbols                      map[string]*symbol
	scale, inputBase, outputBase int
	last                         *symbol
	tens                         []integer
	result                       number
	running                      string // the function's name
	stack                        budget.Stack
	largest                      int // of the numbers that this function has worked on
	column, lineLength           int
	mathLibrary                  bool
}

// symbol is all that a name stands for. A call saves and restores what its parameters and autos hide.
type symbol struct {
	value    number
	array    map[int]number
	function *function
}

type (
	fatal   struct{ error } // ends bc; without an error, quietly
	mistake string          // ends the line
)

func (m *machine) failf(format string, args ...any) {
	panic(mistake("Runtime error (func=" + m.running + "): " + fmt.Sprintf(format, args...)))
}

func (m *machine) warnf(format string, args ...any) {
	m.Stderr.PutLine("Runtime warning (func=" + m.running + "): " + fmt.Sprintf(format, args...))
}

// Run runs the files that the call names, and then its stdin.
func Run(c *command.Call, mathLibrary bool) (err error) {
	m := &machine{Call: c, symbols: map[string]*symbol{}, inputBase: 10, outputBase: 10, running: "(main)", lineLength: 70, mathLibrary: mathLibrary}
	if m.last = m.symbol("last"); mathLibrary {
		m.scale = 20
	}
	if n, err := strconv.Atoi(c.Getenv("BC_LINE_LENGTH")); err == nil && (n == 0 || n >= 3) {
		m.lineLength = n
	}
	defer func() {
		if recovered := recover(); recovered != nil {
			end, ok := recovered.(fatal)
			if !ok {
				panic(recovered)
			}
			err = end.error
		}
	}()
	for _, name := range c.Args {
		file, err := c.Files.Open(name)
		if err != nil {
			c.Stderr.PutLine("File " + name + " is unavailable.")
			return command.Exit(1)
		}
		m.interpret(file, name)
		if err := file.Err(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		file.Close()
	}
	m.interpret(c.Stdin, "(standard_in)")
	return c.Stdin.Err()
}

func (m *machine) interpret(in *command.Reader, name string) {
	p := parser{machine: m, in: in, name: name}
	for !p.ended {
		p.runLine()
	}
}

func (m *machine) symbol(name string) *symbol {
	s := m.symbols[name]
	if s == nil {
		m.Reserve(128 + len(name))
		s = &symbol{value: zero}
		m.symbols[strings.Clone(name)] = s
	}
	return s
}

func (m *machine) assign(s *symbol, n number) {
	if n.digits.large != nil || s.value.digits.large != nil {
		m.Reserve(n.size())
		m.Release(s.value.size())
	}
	s.value = n
}

func (m *machine) assignElement(s *symbol, index int, n number) {
	m.Reserve(n.size())
	if old, ok := s.array[index]; ok {
		m.Release(old.size())
	}
	m.arrayOf(s)[index] = n
}

func (m *machine) arrayOf(s *symbol) map[int]number {
	if s.array == nil {
		s.array = map[int]number{}
	}
	return s.array
}

func (m *machine) arraySize(array map[int]number) (size int) {
	if len(array) == 0 {
		return 0
	}
	m.Step(4 * len(array))
	for _, n := range array {
		size += n.size()
	}
	return size
}

func (m *machine) write(text string) {
	if m.Step(len(text) + 1); m.column+len(text) < m.lineLength-1 && strings.IndexByte(text, '\n') < 0 {
		m.Stdout.PutString(text)
		m.column += len(text)
		return
	}
	for _, c := range stream.Bytes(text) {
		if m.column++; c == '\n' {
			m.column = 0
		} else if m.column == m.lineLength-1 {
			m.Stdout.PutString("\\\n")
			m.column = 1
		}
		m.Stdout.PutByte(c)
	}
}

func (m *machine) print(n number) {
	m.writeNumber(n)
	m.assign(m.last, n)
}

// local is a parameter, an auto or an argument.
type local struct {
	*symbol
	isArray, byReference bool
	expression           expression
}

type function struct {
	name              string
	parameters, autos []local
	body              statement
	stack             int
	isVoid, isLibrary bool
}

// function finds a definition, and reads it from the library on first use.
func (m *machine) function(name string) *function {
	s := m.symbol(name)
	if s.function == nil && m.mathLibrary {
		if start := strings.Index(library, "define "+name+"("); start >= 0 {
			definition := library[start:]
			definition = definition[:strings.Index(definition, "\n}\n")+3]
			m.interpret(stream.FromBytes(m.Budget, stream.Bytes(definition)), "library")
			s.function.isLibrary = true
		}
	}
	if s.function == nil {
		m.failf("Function %s not defined.", name)
	}
	return s.function
}

func (m *machine) arguments(f *function, args []local) []symbol {
	if len(args) != len(f.parameters) {
		m.failf("Parameter number mismatch")
	}
	values := make([]symbol, len(args)+len(f.autos))
	for i := range values {
		switch values[i].value = zero; {
		case i >= len(args):
		case args[i].isArray != f.parameters[i].isArray:
			m.failf("Parameter type mismatch")
		case f.parameters[i].byReference:
			values[i].array = m.arrayOf(args[i].symbol)
		case args[i].isArray:
			m.Reserve(m.arraySize(args[i].array))
			values[i].array = maps.Clone(args[i].array)
		default:
			values[i].value = args[i].expression()
		}
		m.Reserve(values[i].value.size())
	}
	return values
}

func (m *machine) call(f *function, args []local) number {
	m.Step(32 + 8*len(f.autos))
	m.stack.Enter(&m.Meter, f.stack)
	held, values, locals := m.largest, m.arguments(f, args), append(f.parameters[:len(args):len(args)], f.autos...)
	swap := func(i int) {
		if l := locals[i]; l.isArray {
			l.array, values[i].array = values[i].array, l.array
		} else {
			l.value, values[i].value = values[i].value, l.value
		}
	}
	for i := range locals {
		swap(i)
	}
	m.Reserve(held) // for what the caller is in the middle of
	caller, base := m.running, m.inputBase
	if m.running, m.largest = f.name, 0; f.isLibrary {
		m.inputBase = 10
	}
	defer func() {
		for i := len(locals) - 1; i >= 0 && m.Stopped() == nil; i-- {
			if swap(i); !locals[i].byReference {
				m.Release(m.arraySize(values[i].array))
			}
			m.Release(values[i].value.size())
		}
		m.Release(held)
		m.stack.Leave(f.stack)
		if m.running, m.largest = caller, held; f.isLibrary {
			m.inputBase = base
		}
	}()
	if f.body() == returning {
		return m.result
	}
	return zero
}
