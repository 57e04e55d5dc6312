package awk

import (
	"bytes"
	"fmt"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

// source is an input that is read by records.
type source struct {
	*command.Reader
	buffer []byte // for records that are not one line
	start  int    // of what is unread in the buffer, with a pattern as separator
}

// operands is the main input.
type operands struct {
	main                source
	separator           string
	position            int // in ARGV
	anyFile             bool
	skipFile, exhausted bool
	beginFile, endFile  statement
}

// read returns the next record, which is valid until the source is read again.
func (m *machine) read(s *source) (record []byte, ok bool) {
	var terminator []byte
	switch {
	case m.CSV:
		record, terminator, ok = m.readCSV(s)
	case len(m.separator) == 1 && s.start == len(s.buffer):
		line := s.Line(m.separator[0])
		record = command.Chomp(line, m.separator[0])
		terminator, ok = line[len(record):], line != nil
	case m.separator == "":
		record, terminator, ok = m.readParagraph(s)
	default:
		record, terminator, ok = m.readToPattern(s)
	}
	if m.usesRT && ok {
		m.set(&m.special[rt], text(m.clone(stream.String(terminator))))
	}
	return record, ok
}

func (m *machine) readCSV(s *source) (record, terminator []byte, ok bool) {
	s.buffer = s.buffer[:0]
	for quotes := 0; len(s.buffer) == 0 || quotes%2 == 1; {
		line := s.Line('\n')
		if line == nil {
			break
		}
		s.buffer, quotes = budget.Append(m.meter, s.buffer, line...), quotes+bytes.Count(line, []byte{'"'})
		if bytes.HasSuffix(line, []byte("\r\n")) {
			s.buffer = append(s.buffer[:len(s.buffer)-2], '\n')
		}
	}
	record = command.Chomp(s.buffer, '\n')
	return record, s.buffer[len(record):], len(s.buffer) > 0
}

func (m *machine) readParagraph(s *source) (record, terminator []byte, ok bool) {
	skipBlankLines := func() {
		for next := s.Peek(); next != nil && next[0] == '\n'; next = s.Peek() {
			if s.Consume(1); len(s.buffer) > 0 {
				s.buffer = budget.Append(m.meter, s.buffer, '\n')
			}
		}
	}
	s.buffer = s.buffer[:0]
	for skipBlankLines(); s.Peek() != nil && !bytes.HasSuffix(s.buffer, []byte("\n\n")); skipBlankLines() {
		s.buffer = budget.Append(m.meter, s.buffer, s.Line('\n')...)
	}
	record, s.start = bytes.TrimRight(s.buffer, "\n"), len(s.buffer)
	return record, s.buffer[len(record):], len(record) > 0
}

func (m *machine) readToPattern(s *source) (record, terminator []byte, ok bool) {
	p := m.separator
	if len(p) == 1 {
		p = regex.Quote(p)
	}
	re := m.regexp(m.pattern(p))
	for ended := false; ; {
		unread := s.buffer[s.start:]
		start, end := re.Find(m.meter, unread, 0)
		for start >= 0 && start == end && end < len(unread) {
			start, end = re.Find(m.meter, unread, end+1)
		}
		// A match near the end of what is at hand might have been longer.
		const margin = 256
		if end > start && (ended || end+margin < len(unread)) {
			s.start += end
			return unread[:start], unread[start:end], true
		}
		if ended {
			s.start = len(s.buffer)
			return unread, nil, len(unread) > 0
		}
		s.buffer, s.start = s.buffer[:copy(s.buffer, unread)], 0
		for !ended && len(s.buffer) <= 2*len(unread) {
			chunk := s.Chunk()
			s.buffer, ended = budget.Append(m.meter, s.buffer, chunk...), chunk == nil
		}
	}
}

func (m *machine) count(index int) {
	if c := &m.special[index]; c.kind == numberKind {
		c.number++
	} else {
		m.set(c, number(m.toNumber(c.value)+1))
	}
}

// nextRecord reads from the operands in turn.
func (m *machine) nextRecord() ([]byte, bool) {
	for !m.exhausted {
		if m.main.Reader == nil {
			m.exhausted = !m.openNext()
			continue
		}
		if !m.skipFile {
			if record, ok := m.read(&m.main); ok {
				m.count(nr)
				m.count(fnr)
				return record, true
			}
		}
		m.closeFile()
	}
	return nil, false
}

func (m *machine) closeFile() {
	err := m.main.Err()
	m.call.Close(m.main.Reader)
	if m.main = (source{buffer: m.main.buffer[:0]}); err != nil && m.Gawk {
		m.call.Warnf("warning: command line argument `%s' skipped: %s", m.special[filename].text, err)
	} else if err != nil {
		panic(fatal{fmt.Errorf("read error (%w)", err)})
	}
	if m.endFile != nil && m.endFile() == exiting {
		panic(exiting)
	}
}

// operand returns an element of ARGV, as the program may have left it.
func (m *machine) operand(i int) (string, bool) {
	count := len(m.call.Args) + 1
	if c := m.globals["ARGC"]; c != nil {
		count = toInt(m.toNumber(c.value))
	}
	switch argv := m.globals["ARGV"]; {
	case i >= count:
		return "", false
	case argv != nil:
		if c := m.find(m.arrayOf(argv), indexKey(i)); c != nil {
			return m.toText(c.value), true
		}
	case i <= len(m.call.Args):
		return m.call.Args[i-1], true
	}
	return "", true
}

// openNext moves on by one operand, and reports whether there was one.
func (m *machine) openNext() bool {
	m.Step(8)
	m.position++
	name, ok := m.operand(m.position)
	switch {
	case !ok && m.anyFile:
		return false
	case !ok:
		name = "-"
	case name == "" || m.assign(name):
		return true
	}
	file, err := m.call.Open(name)
	m.anyFile, m.skipFile = true, false
	m.set(&m.special[filename], input(name))
	m.setNumber(&m.special[fnr], 0)
	m.setNumber(&m.special[argind], float64(m.position)*truth(ok))
	if m.setError(err); err == nil {
		m.main.Reader = file
	}
	if m.beginFile != nil {
		ending := m.beginFile()
		if m.skipFile = ending == nextFile; ending == exiting {
			panic(exiting)
		}
	}
	if err != nil && !m.skipFile {
		panic(fatal{fmt.Errorf("cannot open %s (%w)", name, err)})
	}
	return true
}

func (m *machine) setError(err error) {
	reason := ""
	if err != nil {
		reason = err.Error()
	}
	m.set(&m.special[errno], text(reason))
}

func (c *compiler) getline(n *node) func() float64 {
	m := c.machine
	m.hasGetline = true
	target := func() location { return location{} }
	if n.args[0] != nil {
		target = c.locate(n.args[0])
	}
	next := func() ([]byte, float64) {
		record, ok := m.nextRecord()
		return record, truth(ok)
	}
	if n.args[1] != nil {
		name := c.text(n.args[1])
		next = func() ([]byte, float64) { return m.readFrom(name(), n.text == "|") }
	}
	return func() float64 {
		m.Step(16)
		at := target()
		record, outcome := next()
		if outcome > 0 {
			m.store(at, input(m.clone(stream.String(record))))
		}
		return outcome
	}
}

func (m *machine) readFrom(name string, isCommand bool) ([]byte, float64) {
	s := m.reading(name, isCommand)
	if s == nil {
		return nil, -1
	}
	record, ok := m.read(&s.source)
	if err := s.Err(); err != nil {
		m.setError(err)
		return nil, -1
	}
	return record, truth(ok)
}
