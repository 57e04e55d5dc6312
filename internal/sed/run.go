package sed

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

// editor is one run of a script.
type editor struct {
	Options
	c         *command.Call
	code      []instruction
	delimiter byte
	bytes     bool

	input
	stdout      output
	out         *output // stdout, or the file that is being edited
	outputs     map[string]*output
	lineSources map[string]*command.Reader

	pattern, hold space
	scratch       []byte
	spans         [20]int
	digits        [20]byte
	appends       []*instruction // the a, r and R commands whose text is due at the end of the cycle
	lastRegex     *regex.Regexp
	replaced      bool
	// misses counts the cycles in a row in which no command did anything.
	misses int
	fault  error
}

// space is the pattern space or the hold space.
type space struct {
	text, buffer []byte
	// borrowed says that text is the reader's, and not in buffer.
	borrowed bool
	// unended says that the line had no delimiter.
	unended bool
}

func (s *space) own(m *budget.Meter) {
	if s.borrowed {
		s.set(m, s.text)
	}
}

func (s *space) set(m *budget.Meter, text []byte) {
	m.Scan(len(text))
	s.buffer = budget.Append(m, s.buffer[:0], text...)
	s.text, s.borrowed = s.buffer, false
}

func (s *space) add(m *budget.Meter, delimiter byte, text []byte) {
	s.own(m)
	m.Scan(len(text))
	s.buffer = append(append(budget.Grow(m, s.text, len(text)+1), delimiter), text...)
	s.text = s.buffer
}

// ending is how a cycle ends.
type ending uint8

const (
	proceed ending = iota
	printAndRead
	read
	restart // with what is left of the pattern space
	printAndQuit
	quit
)

func (e *editor) run(names []string) error {
	if len(names) == 0 {
		names = []string{"-"}
	}
	e.names, e.out, e.Separate = names, &e.stdout, e.Separate || e.InPlace
	e.resetRanges()
	for end := read; end < printAndQuit && e.fault == nil && (end == restart || e.readLine(false)); {
		if end = e.cycle(); e.fault != nil {
			break
		}
		if !e.Quiet && (end == printAndRead || end == printAndQuit) {
			e.printPattern(e.out)
		}
		if end == printAndQuit {
			e.out.endLine(e.delimiter)
		}
		if end != quit && len(e.appends) > 0 {
			e.flushAppends()
		}
		if e.misses > 1 && end == printAndRead && len(e.code) > 0 {
			e.skipIdleLines()
		}
	}
	e.finish()
	return e.fault
}

func (e *editor) resetRanges() {
	e.c.Step(len(e.code))
	for i := range e.code {
		if in := &e.code[i]; in.from.kind == lineAddress && in.from.line == 0 && in.to.kind != noAddress {
			in.state = active
		} else {
			in.state = waiting
		}
	}
}

func (e *editor) cycle() ending {
	e.misses++
	for pc := 0; pc < len(e.code) && e.fault == nil; {
		in := &e.code[pc]
		pc++
		e.c.Step(2)
		if selected := in.from.kind == noAddress || e.selects(in); selected == in.negated {
			if in.name == '{' {
				pc = in.number
			}
			continue
		}
		switch in.name {
		case 's':
			e.runSubstitution(in)
			continue
		case 'b':
			pc = in.number
		case 't', 'T':
			if e.replaced == (in.name == 't') {
				pc = in.number
			}
			e.replaced = false
		default:
			e.misses = 0
			if end := e.execute(in); end != proceed {
				return end
			}
		}
		e.misses = 0
	}
	return printAndRead
}

// regexp resolves the empty pattern. It returns nil, and sets the fault, if there is nothing that it can stand for.
func (e *editor) regexp(re *regex.Regexp) *regex.Regexp {
	if re != nil {
		e.lastRegex = re
	} else if e.lastRegex == nil {
		e.fault = errors.New("-e expression #1, char 0: no previous regular expression")
	}
	return e.lastRegex
}

func (e *editor) runSubstitution(in *instruction) {
	s := in.substitution
	re := e.regexp(s.re)
	if re == nil || !e.substitute(s, re) {
		return
	}
	if e.replaced, e.misses = true, 0; s.prints {
		e.printPattern(e.out)
	}
	if in.file != nil {
		e.printPattern(in.file)
	}
}

func (e *editor) matches(a *address) bool {
	switch a.kind {
	case lineAddress:
		return e.line == max(a.line, 1)
	case stepAddress:
		return e.line >= a.line && (e.line-a.line)%a.step == 0
	case lastAddress:
		return e.atEnd()
	default:
		re := e.regexp(a.re)
		return re != nil && re.Match(&e.c.Meter, e.pattern.text)
	}
}

func (e *editor) selects(in *instruction) bool {
	switch {
	case in.to.kind == noAddress:
		return e.matches(&in.from)
	case in.state == active:
	case in.from.kind == lineAddress && (in.state == closed || e.line < in.from.line),
		in.from.kind != lineAddress && !e.matches(&in.from):
		return false
	default:
		if in.state, in.end = active, in.to.lastLine(e.line); in.to.kind == regexAddress {
			return true
		}
		if in.to.kind == lineAddress && e.line > in.end {
			in.state = closed
			return in.from.kind != lineAddress || e.line == in.from.line
		}
	}
	switch in.to.kind {
	case lineAddress, countAddress, multipleAddress:
		if e.line >= in.end {
			in.state = closed
		}
		return e.line <= in.end || in.to.kind != lineAddress
	default:
		if e.matches(&in.to) {
			in.state = closed
		}
		return true
	}
}

// lastLine is where a range that starts at a line ends, for an address that counts.
func (a *address) lastLine(start int64) int64 {
	switch {
	case a.kind == lineAddress:
		return a.line
	case a.kind == multipleAddress && a.step > 0:
		return (start + a.step) / a.step * a.step
	}
	return start + a.step
}

// execute runs a command that neither substitutes nor jumps.
func (e *editor) execute(in *instruction) ending {
	switch in.name {
	case 'd':
		return read
	case 'D':
		_, rest, found := bytes.Cut(e.pattern.text, []byte{e.delimiter})
		if !found {
			return read
		}
		e.pattern.set(&e.c.Meter, rest)
		return restart
	case 'n', 'N':
		if e.atEnd() {
			return printAndRead
		}
		if in.name == 'n' && !e.Quiet {
			e.printPattern(e.out)
		}
		e.flushAppends()
		e.readLine(in.name == 'N')
	case 'c':
		if in.state != active {
			e.insert(in.text)
		}
		return read
	case 'q', 'Q':
		if e.c.Status == 0 {
			e.c.Status = in.number
		}
		if in.name == 'q' {
			return printAndQuit
		}
		return quit
	case 'g', 'G', 'h', 'H', 'x', 'y', 'z':
		e.change(in)
	default:
		e.emit(in)
	}
	return proceed
}

func (e *editor) change(in *instruction) {
	switch m := &e.c.Meter; in.name {
	case 'g':
		e.pattern.set(m, e.hold.text)
		e.pattern.unended = e.hold.unended
	case 'G':
		e.pattern.add(m, e.delimiter, e.hold.text)
		e.pattern.unended = e.hold.unended
	case 'h':
		e.hold.set(m, e.pattern.text)
		e.hold.unended = e.pattern.unended
	case 'H':
		e.hold.add(m, e.delimiter, e.pattern.text)
		e.hold.unended = e.pattern.unended
	case 'x':
		e.pattern.own(m)
		e.pattern, e.hold = e.hold, e.pattern
	case 'y':
		e.translate(in.translation)
	case 'z':
		e.pattern.set(m, nil)
	}
}

// emit runs a command that only writes.
func (e *editor) emit(in *instruction) {
	out := e.out
	if in.file != nil {
		out = in.file
	}
	switch in.name {
	case 'p', 'w':
		e.printPattern(out)
	case 'P', 'W':
		line, _, found := bytes.Cut(e.pattern.text, []byte{e.delimiter})
		out.putLine(line, e.delimiter, !found && e.pattern.unended)
	case 'i':
		e.insert(in.text)
	case '=':
		out.putLine(strconv.AppendInt(e.digits[:0], e.line, 10), e.delimiter, false)
	case 'F':
		out.putLine(stream.Bytes(e.name), e.delimiter, false)
	case 'l':
		e.list(in.number)
	case 'r', 'R', 'a':
		if in.from.kind == lineAddress && in.from.line == 0 && in.to.kind == noAddress {
			e.copyFile(in.text)
		} else {
			e.appends = budget.Append(&e.c.Meter, e.appends, in)
		}
	}
}

func (e *editor) printPattern(out *output) {
	out.putLine(e.pattern.text, e.delimiter, e.pattern.unended)
}

func (e *editor) insert(text string) {
	if text != "" {
		e.out.putLine(stream.Bytes(text[:len(text)-1]), e.delimiter, false)
	}
}

func (e *editor) flushAppends() {
	for _, in := range e.appends {
		e.c.Step(4)
		e.pattern.own(&e.c.Meter) // the text may come from the reader that it is borrowed from
		switch in.name {
		case 'a':
			e.out.endLine(e.delimiter)
			e.out.PutString(in.text)
		case 'r':
			e.copyFile(in.text)
		default:
			if line := e.lineSource(in.text).Line(e.delimiter); line != nil {
				e.out.endLine(e.delimiter)
				e.out.Put(line)
			}
		}
	}
	e.appends = e.appends[:0]
}

// list is the l command.
func (e *editor) list(width int) {
	e.out.endLine(e.delimiter)
	column := 0
	for _, c := range e.pattern.text {
		e.c.Step(2)
		shown := append(e.digits[:0], c)
		if i := strings.IndexByte("\\\a\b\f\n\r\t\v", c); i >= 0 {
			shown = append(shown[:0], '\\', `\abfnrtv`[i])
		} else if c < ' ' || c > '~' {
			shown = append(shown[:0], '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		}
		if width > 0 && column+len(shown) >= width {
			e.out.PutByte('\\')
			e.out.PutByte(e.delimiter)
			column = 0
		}
		e.out.Put(shown)
		column += len(shown)
	}
	e.out.PutByte('$')
	e.out.PutByte(e.delimiter)
}

// skipIdleLines passes, in one piece, the lines at hand that a script of one command or block would leave alone.
func (e *editor) skipIdleLines() {
	first := &e.code[0]
	alone := len(e.code) == 1 || first.name == '{' && first.number == len(e.code)
	if !alone || first.negated || first.state == active || e.reader == nil || e.reader.Buffered() == 0 {
		return
	}
	lines := e.reader.Peek()
	lines = lines[:bytes.LastIndexByte(lines[:min(len(lines), stream.BlockSize)], e.delimiter)+1]
	re := first.from.re
	if first.from.kind == noAddress && first.name == 's' {
		re = first.substitution.re
	}
	switch {
	case re != nil:
		if start, _ := re.FindLine(&e.c.Meter, lines, 0, e.delimiter); start >= 0 {
			lines = lines[:start]
		}
	case first.from.kind != lineAddress:
		return
	case e.line < first.from.line:
		end := 0
		for n := first.from.line - e.line - 1; n > 0 && end < len(lines); n-- {
			end += bytes.IndexByte(lines[end:], e.delimiter) + 1
		}
		lines = lines[:end]
	}
	e.line += int64(bytes.Count(lines, []byte{e.delimiter}))
	e.taken += len(lines)
	if e.reader.Consume(len(lines)); !e.Quiet && len(lines) > 0 {
		e.out.endLine(e.delimiter)
		e.out.Put(lines)
	}
}
