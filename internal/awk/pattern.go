package awk

import (
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

// pattern is a regular expression, compiled when needed for each setting of IGNORECASE.
type pattern struct {
	source         string
	exact, folding *regex.Regexp
}

const keptPatterns = 256

func (m *machine) compilePattern(source string, ignoreCase bool) (*regex.Regexp, error) {
	re, err := regex.Compile(m.meter, source, regex.Options{Dialect: regex.Awk, IgnoreCase: ignoreCase, Bytes: m.Bytes})
	if fault, ok := errors.AsType[*regex.Error](err); ok && fault.Unsupported {
		m.refuse(fault.Message)
	}
	return re, err
}

const badPattern = "regular expression compile failed (%s)\n%s"

func (m *machine) regexp(p *pattern) *regex.Regexp {
	re := &p.exact
	if m.ignoreCase {
		re = &p.folding
	}
	if *re == nil {
		var err error
		if *re, err = m.compilePattern(p.source, m.ignoreCase); err != nil {
			m.failf(badPattern, err, p.source)
		}
	}
	return *re
}

// pattern returns the pattern that a text spells. It is valid until the next call.
func (m *machine) pattern(source string) *pattern {
	m.Step(4 + len(source)>>4)
	if p := m.patterns[source]; p != nil {
		return p
	}
	if len(m.patterns) == keptPatterns || m.patterns == nil {
		for _, p := range m.patterns {
			m.meter.Release(len(p.source))
			for _, re := range [...]*regex.Regexp{p.exact, p.folding} {
				if re != nil {
					re.Free(m.meter)
				}
			}
		}
		m.patterns = map[string]*pattern{}
	}
	m.meter.Reserve(len(source))
	p := &pattern{source: strings.Clone(source)}
	m.patterns[p.source] = p
	return p
}

func (c *compiler) literal(n *node) *pattern {
	re, err := c.compilePattern(n.text, false)
	if err != nil {
		panic(c.errorf(n, badPattern, err, n.text))
	}
	return &pattern{source: n.text, exact: re}
}

// patternOf compiles an operand that is a pattern. Evaluate it last: see machine.pattern.
func (c *compiler) patternOf(n *node) func() *pattern {
	switch n.form {
	case regexForm:
		p := c.literal(n)
		return func() *pattern { return p }
	case stringForm:
		p := &pattern{source: n.text}
		return func() *pattern { return p }
	}
	m, source := c.machine, c.text(n)
	return func() *pattern { return m.pattern(source()) }
}

func (m *machine) isMatch(p *pattern, s string) bool {
	return m.regexp(p).Match(m.meter, stream.Bytes(s))
}

// matches yields the bounds of each match, but for an empty one right after another.
func (m *machine) matches(p *pattern, s string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		re := m.regexp(p)
		for from, last := 0, -1; from <= len(s); {
			m.Step(4)
			start, end := re.Find(m.meter, stream.Bytes(s), from)
			if start < 0 || end > last && !yield(start, end) {
				return
			}
			if from, last = end, end; start == end {
				from += max(m.characterSize(s[end:]), 1)
			}
		}
	}
}

func (c *compiler) substitution(n *node) func() float64 {
	c.arity(n, 2, 3)
	m, global := c.machine, n.text == "gsub"
	p, with, target := c.patternOf(n.args[0]), c.text(n.args[1]), func() location { return location{} }
	if len(n.args) == 3 {
		target = c.locate(n.args[2])
	}
	return func() (count float64) {
		replacement, at := with(), target()
		pattern := p()
		s, done, start := m.toText(m.load(at)), 0, len(m.scratch)
		plain := len(replacement) < smallText && !strings.ContainsAny(replacement, `\&`)
		for begin, end := range m.matches(pattern, s) {
			if m.put(s[done:begin]); plain {
				m.put(replacement)
			} else {
				m.putReplacement(replacement, s[begin:end])
			}
			if count, done = count+1, end; !global {
				break
			}
		}
		if count > 0 {
			m.put(s[done:])
			m.store(at, text(m.take(start)))
		}
		return count
	}
}

func (m *machine) putReplacement(replacement, matched string) {
	m.Step(len(replacement) >> 1)
	start := 0
	for i := 0; i < len(replacement); i++ {
		switch rest := replacement[i:]; {
		case rest[0] == '&':
			m.put(replacement[start:i])
			m.put(matched)
			start = i + 1
		case strings.HasPrefix(rest, `\&`), strings.HasPrefix(rest, `\\`) && (!m.Gawk || strings.HasPrefix(strings.TrimPrefix(rest[2:], `\`), "&")):
			m.put(replacement[start:i])
			i++
			start = i
		}
	}
	m.put(replacement[start:])
}

func (c *compiler) gensub(n *node) func() string {
	c.arity(n, 3, 4)
	m, p, with, which, subject := c.machine, c.patternOf(n.args[0]), c.text(n.args[1]), c.text(n.args[2]), c.textOrLine(n.args[3:])
	return func() string {
		replacement, how, s := with(), which(), subject()
		pattern, global, wanted := p(), how != "" && how[0]|0x20 == 'g', max(toInt(m.parseNumber(how)), 1)
		done, start := 0, len(m.scratch)
		for begin, end := range m.matches(pattern, s) {
			if wanted--; wanted > 0 {
				continue
			}
			var spans [20]int
			m.regexp(pattern).Submatch(m.meter, stream.Bytes(s), begin, spans[:min(len(spans), 2*m.regexp(pattern).Groups()+2)])
			m.put(s[done:begin])
			m.putWithGroups(replacement, s, &spans)
			if done = end; !global {
				break
			}
		}
		m.put(s[done:])
		return m.take(start)
	}
}

func (m *machine) putWithGroups(replacement, s string, spans *[20]int) {
	m.Step(len(replacement))
	for i := 0; i < len(replacement); i++ {
		group := byte(0)
		if replacement[i] == '\\' && i+1 < len(replacement) {
			i++
			group = replacement[i] - '0'
		} else if replacement[i] != '&' {
			group = 10
		}
		if group > 9 {
			m.put(replacement[i : i+1])
		} else if spans[2*group] >= 0 {
			m.put(s[spans[2*group]:spans[2*group+1]])
		}
	}
}

func (c *compiler) match(n *node) func() float64 {
	c.arity(n, 2, 3)
	m, subject, p, groups := c.machine, c.text(n.args[0]), c.patternOf(n.args[1]), c.optionalArray(n, 2)
	return func() float64 {
		s, into := subject(), groups()
		re := m.regexp(p())
		start, end := re.Find(m.meter, stream.Bytes(s), 0)
		position, length := 0, -1
		if start >= 0 {
			position, length = m.countCharacters(s[:start])+1, m.countCharacters(s[start:end])
		}
		m.setNumber(&m.special[rstart], float64(position))
		m.setNumber(&m.special[rlength], float64(length))
		if into != nil {
			if m.clear(into); start >= 0 {
				m.storeGroups(into, re, s, start)
			}
		}
		return float64(position)
	}
}

func (m *machine) storeGroups(into *array, re *regex.Regexp, s string, from int) {
	spans := make([]int, 2*re.Groups()+2)
	re.Submatch(m.meter, stream.Bytes(s), from, spans)
	for _, part := range [...]string{"", "start", "length"} {
		for i := range len(spans) / 2 {
			start, end := spans[2*i], spans[2*i+1]
			switch {
			case start < 0:
			case part == "":
				m.set(m.element(into, indexKey(i)), input(m.clone(s[start:end])))
			default:
				measure := m.countCharacters(s[start:end])
				if part == "start" {
					measure = m.countCharacters(s[:start]) + 1
				}
				m.setNumber(m.element(into, key{text: strconv.Itoa(i) + m.toText(m.special[subsep].value) + part}), float64(measure))
			}
		}
	}
}
