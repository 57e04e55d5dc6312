// Package awk runs awk programs: POSIX awk as mawk runs it, with the common extensions of gawk.
//
// [Run] parses a program and compiles it to closures, typed by what each use needs: a number, a text, a truth or
// bytes appended to a buffer. Fields are views of the record, cut only as far as they are used. Each variable and
// element is charged for its own text, so memory is exact without a collector.
package awk

import (
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

// Config is how to run a program. Its operands are the call's Args.
type Config struct {
	// Assignments are NAME=VALUE, made before BEGIN.
	Assignments []string
	// Bytes makes each byte a character.
	Bytes bool
	// Gawk follows gawk where it and mawk disagree.
	Gawk bool
	// CSV reads records and fields as in RFC 4180.
	CSV bool
}

// The variables that the machine itself uses.
const (
	nr = iota
	fnr
	fs
	ofs
	rs
	ors
	subsep
	convfmt
	ofmt
	filename
	rstart
	rlength
	rt
	fpat
	fieldwidths
	ignorecase
	errno
	argind
)

var specialNames = [...]string{
	nr: "NR", fnr: "FNR", fs: "FS", ofs: "OFS", rs: "RS", ors: "ORS", subsep: "SUBSEP", convfmt: "CONVFMT", ofmt: "OFMT",
	filename: "FILENAME", rstart: "RSTART", rlength: "RLENGTH", rt: "RT", fpat: "FPAT", fieldwidths: "FIELDWIDTHS",
	ignorecase: "IGNORECASE", errno: "ERRNO", argind: "ARGIND",
}

// machine is one execution of a program.
type machine struct {
	*budget.Budget
	Config
	call   *command.Call
	meter  *budget.Meter
	source string

	special   [len(specialNames)]cell
	globals   map[string]*cell
	functions map[string]*function
	locals    []cell // of the function that is running
	spare     []cell // for the frames of calls to come
	result    value
	stack     budget.Stack

	scratch []byte // a stack of the texts being built
	values  []value
	largest int // of the temporary texts that this function has made

	record
	operands
	streams
	characters characterIndex
	patterns   map[string]*pattern
	random     *generator
	conversion layout // the last of CONVFMT or OFMT

	ignoreCase, converting bool
	hasGetline, usesRT     bool
}

// fatal ends the program with an error.
type fatal struct{ error }

func (m *machine) failf(format string, args ...any) {
	panic(fatal{fmt.Errorf("run time error: %s\n\tFILENAME=\"%s\" FNR=%.0f NR=%.0f", fmt.Sprintf(format, args...),
		m.special[filename].text, m.special[fnr].number, m.special[nr].number)})
}

// Run runs a program and sets the call's status, or returns its error.
func Run(c *command.Call, source string, config Config) (err error) {
	m := &machine{Budget: c.Budget, Config: config, call: c, meter: &c.Meter, source: source}
	defer m.abandonStreams()
	if _, err = attempt(m.run); m.open != nil {
		if _, closing := attempt(func() flow { m.closeStreams(); return onward }); err == nil {
			err = closing
		}
	}
	return err
}

// attempt returns how work ended, by return or by a jump out of a function.
func attempt(work func() flow) (ending flow, err error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case flow:
			ending = recovered
		case fatal:
			err = recovered.error
		default:
			panic(recovered)
		}
	}()
	return work(), nil
}

// catch is attempt for a part of the program.
func (m *machine) catch(work func() flow) flow {
	ending, err := attempt(work)
	if err != nil {
		panic(fatal{err})
	}
	m.scratch, m.values = m.scratch[:0], m.values[:0]
	return ending
}

func (m *machine) run() flow {
	m.initialize()
	p := parser{machine: m}
	p.parse()
	c := compiler{machine: m}
	begin, end, main := c.section(p.begin), c.section(p.end), c.rules(p.rules)
	m.beginFile, m.endFile = c.section(p.beginFile), c.section(p.endFile)
	c.compileFunctions()
	m.stack.Enter(m.meter, c.deepest*stackPerLevel)
	for _, assignment := range m.Assignments {
		if !m.assign(assignment) {
			panic(fatal{fmt.Errorf("improper assignment: -v %s", assignment)})
		}
	}
	ending := onward
	if begin != nil {
		ending = m.catch(begin)
	}
	if len(p.rules)+len(p.end)+len(p.beginFile)+len(p.endFile) > 0 {
		for ending != exiting && !m.exhausted {
			if ending == nextFile {
				m.skipFile = true
			}
			ending = m.catch(main)
		}
	}
	if m.exhausted = true; end != nil {
		m.catch(end)
	}
	return onward
}

func (m *machine) initialize() {
	for i, s := range [...]string{fs: " ", ofs: " ", rs: "\n", ors: "\n", subsep: "\034", convfmt: defaultFormat, ofmt: defaultFormat} {
		m.set(&m.special[i], text(s))
	}
	for _, i := range [...]int{nr, fnr, rstart} {
		m.special[i].value = number(0)
	}
	m.special[rlength].value = number(-1)
	m.splitter, m.nextSplitter, m.separator = blanks, blanks, "\n"
	if m.CSV {
		m.splitter, m.nextSplitter = commaSeparated, commaSeparated
	}
	m.stdout = m.call.Stdout
}

// global returns a variable, and the setting that it is, if any.
func (m *machine) global(name string) (c *cell, index int) {
	if name[0] <= 'Z' {
		for i, special := range specialNames {
			if name == special {
				m.usesRT = m.usesRT || i == rt
				return &m.special[i], i
			}
		}
	}
	if c = m.globals[name]; c == nil {
		if m.globals == nil {
			m.globals = map[string]*cell{}
		}
		m.meter.Reserve(entrySize + len(name))
		c = new(cell)
		m.globals[name] = c
		m.predefine(name, c)
	}
	return c, -1
}

// predefine fills in the variables that cost nothing unless the program names them.
func (m *machine) predefine(name string, c *cell) {
	switch name {
	case "ARGC":
		c.value = number(float64(len(m.call.Args) + 1))
	case "ARGV":
		for i, arg := range append([]string{m.call.Name}, m.call.Args...) {
			m.set(m.element(m.arrayOf(c), indexKey(i)), input(arg))
		}
	case "ENVIRON":
		environment := m.arrayOf(c)
		for _, entry := range m.call.Shell.Environ() {
			name, content, _ := strings.Cut(entry, "=")
			m.set(m.element(environment, key{text: name}), input(content))
		}
	case "SYMTAB", "FUNCTAB":
		m.refuse(name)
	}
}

// assign carries out NAME=VALUE, and reports whether that is what the text is.
func (m *machine) assign(assignment string) bool {
	name, content, ok := strings.Cut(assignment, "=")
	if !ok || name == "" || name[0]-'0' < 10 || strings.ContainsFunc(name, func(r rune) bool { return r > 'z' || !isNameByte(byte(r)) }) {
		return false
	}
	m.store(m.locateGlobal(name), input(m.unescape(content)))
	return true
}

// reconfigure acts on a change to a variable that says how to read.
func (m *machine) reconfigure(index int) {
	setting := m.toText(m.special[index].value)
	switch index {
	case rs:
		m.separator = setting
	case ignorecase:
		m.ignoreCase = m.toBool(m.special[index].value)
	case fs:
		m.nextSplitter = splitterFor(setting)
	case fpat:
		m.nextSplitter = splitter{method: byContent, text: setting}
	case fieldwidths:
		m.nextSplitter = splitter{method: byWidths, text: setting}
	}
	if m.CSV {
		m.nextSplitter = commaSeparated
	}
}
