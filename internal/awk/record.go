package awk

import (
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// record is $0 and its fields.
type record struct {
	line   string
	buffer []byte // holds the line, unless an expression could outlive it
	spans  []span // of the fields cut so far
	rest   int    // where cutting goes on, or -1 when it is done

	// Once a field or NF is assigned, fields replaces spans, and the line is stale until it is next used.
	fields          []value
	assigned, stale bool
	joiner          string // OFS at the last assignment
	fieldFormat     cell   // CONVFMT at the last assignment
	held            int    // bytes charged for texts outside the buffer

	lastNamed int // the highest field that the program names by number

	splitter, nextSplitter splitter
}

type span struct{ start, end int }

// readRecord makes a line that belongs to a reader the record.
func (m *machine) readRecord(line []byte) {
	if m.hasGetline {
		m.setRecord(m.clone(stream.String(line)))
		return
	}
	m.buffer = append(budget.Grow(m.meter, m.buffer[:0], len(line)), line...)
	m.characters.text, m.characters.count = "", -1
	m.resetRecord(stream.String(m.buffer))
}

func (m *machine) setRecord(line string) {
	m.resetRecord(line)
	m.hold(len(line))
}

func (m *machine) resetRecord(line string) {
	if m.held > 0 {
		m.hold(-m.held)
	}
	m.line, m.spans, m.rest, m.splitter = line, m.spans[:0], 0, m.nextSplitter
	m.assigned, m.stale = false, false
}

func (m *machine) hold(n int) {
	if m.held += n; n < 0 {
		m.meter.Release(-n)
	} else {
		m.meter.Reserve(n)
	}
}

func (m *machine) wholeLine() string {
	if m.stale {
		m.join()
	}
	return m.line
}

func (m *machine) join() {
	start := len(m.scratch)
	m.putFields()
	m.line, m.stale = m.take(start), false
}

func (m *machine) putFields() {
	m.Step(2 * len(m.fields))
	for i, field := range m.fields {
		if i > 0 {
			m.put(m.joiner)
		}
		m.putValue(field, &m.fieldFormat)
	}
}

const allFields = 1 << 30

// cut cuts fields until there are n, or no more.
func (m *machine) cut(n int) {
	switch s := m.splitter; {
	case s.method == byQuotes:
		m.fields, m.assigned, m.rest = m.splitCSV(m.fields[:0], m.line), true, -1
	case m.separator == "" && s.method != byBlanks && s.method < byContent && s.text != "":
		m.spans, m.rest = m.splitAt(m.spans, m.line, m.pattern(s.orNewline())), -1
	default:
		m.spans, m.rest = m.split(m.spans, m.line, m.rest, n, s)
	}
}

func (m *machine) fieldText(i int) string {
	if uint(i-1) < uint(len(m.spans)) {
		s := m.spans[i-1]
		return m.line[s.start:s.end]
	}
	return m.toText(m.field(i))
}

func (m *machine) fieldNumber(i int) float64 {
	if uint(i-1) < uint(len(m.spans)) {
		s := m.spans[i-1]
		return m.parseNumber(m.line[s.start:s.end])
	}
	return m.toNumber(m.field(i))
}

func (m *machine) field(i int) value {
	switch {
	case i == 0:
		return input(m.wholeLine())
	case i < 0:
		m.failf("negative field index $%d", i)
	case i > len(m.spans) && m.rest >= 0:
		m.cut(max(i, m.lastNamed))
	}
	switch {
	case i <= len(m.spans):
		return input(m.line[m.spans[i-1].start:m.spans[i-1].end])
	case m.assigned && i <= len(m.fields):
		return m.fields[i-1]
	}
	return input("")
}

func (m *machine) fieldCount() int {
	if m.rest >= 0 {
		m.cut(allFields)
	}
	if m.assigned {
		return len(m.fields)
	}
	return len(m.spans)
}

func (m *machine) setFieldCount(n int) {
	if n < 0 {
		m.failf("negative value assigned to NF")
	}
	if m.fieldCount(); !m.assigned {
		m.fields = budget.Grow(m.meter, m.fields[:0], len(m.spans))
		for _, s := range m.spans {
			m.fields = append(m.fields, input(m.line[s.start:s.end]))
		}
		m.spans, m.assigned = m.spans[:0], true
	}
	for m.fields = budget.Grow(m.meter, m.fields, max(n-len(m.fields), 0)); len(m.fields) < n; {
		m.Step(1)
		m.fields = append(m.fields, input(""))
	}
	m.fields, m.stale, m.joiner = m.fields[:n], true, m.toText(m.special[ofs].value)
	m.fieldFormat.value = m.special[convfmt].value
}

func (m *machine) setField(i int, v value) {
	if i == 0 {
		m.setRecord(m.toText(v))
		return
	}
	m.field(i)
	m.setFieldCount(max(i, m.fieldCount()))
	if v.kind == unset || v.kind == arrayKind {
		v = input(m.toText(v))
	}
	m.hold(max(len(v.text)-len(m.fields[i-1].text), -m.held))
	m.fields[i-1] = v
}
