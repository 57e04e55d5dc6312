package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/vars"
)

func isSpecialParameter(c byte) bool {
	return '0' <= c && c <= '9' || c != 0 && strings.IndexByte("@*#?-$!", c) >= 0
}

func (p *parser) newExpansion(name string) *Expansion {
	e := p.expansions.one()
	e.Name, e.Position = vars.NameOf(name), -1
	if '0' <= name[0] && name[0] <= '9' {
		position, _ := strconv.ParseInt(name, 10, 32)
		e.Position = int(min(position, math.MaxInt32))
	}
	return e
}

// nameLength is the length of the parameter's name at an offset from the place, or 0.
func (p *parser) nameLength(offset int) int {
	digits := 0
	for '0' <= p.peek(offset+digits) && p.peek(offset+digits) <= '9' {
		digits++
	}
	if digits > 0 || isSpecialParameter(p.peek(offset)) {
		return max(digits, 1)
	}
	return vars.NameLength(p.source[min(p.pos+offset, len(p.source)):])
}

// subscript reads [ … ].
func (p *parser) subscript() *Word {
	start := p.pos
	p.pos++
	p.enter()
	w := p.scan(context{opener: '[', closer: ']'})
	if p.depth--; !p.accept("]") {
		p.unclosed("]", start)
	}
	if w.Spread() != 0 {
		return w
	}
	return p.expression(w)
}

// braced reads ${ … }.
func (p *parser) braced(c context, start int) Part {
	saved := p.save()
	p.pos++
	if n := vars.NameLength(p.source[p.pos:]); n > 0 && p.peek(n) == '}' {
		p.pos += n + 1
		return Part{Kind: Variable, Quoted: c.quoted, Name: vars.NameOf(p.source[saved.pos+1:][:n])}
	}
	if e := p.expansion(c); e != nil && p.accept("}") {
		p.charge(128)
		return Part{Kind: Parameter, Quoted: c.quoted, Parameter: e}
	}
	if p.peek(0) == 0 {
		p.unclosed("}", start)
	}
	p.restore(saved)
	if p.scan(context{closer: '}'}); !p.accept("}") {
		p.unclosed("}", start)
	}
	return Part{Kind: BadSubstitution, Name: vars.Name{Text: clip(p.source[start:p.pos]) + ": bad substitution"}}
}

var expansionOperators = [...]string{
	":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/#", "/%", "/", "^^", "^", ",,", ",", "~~", "~", ":", "@",
}

// expansion reads what is between the braces, or returns nil if that is no expansion.
func (p *parser) expansion(c context) *Expansion {
	var length, indirect bool
	if prefix, n := p.peek(0), p.nameLength(1); n > 0 {
		next := p.peek(1 + n)
		length = prefix == '#' && (next == '}' || next == '[' || !isSpecialParameter(p.peek(1)))
		indirect = prefix == '!' && (next == '}' || strings.IndexByte("-?", p.peek(1)) < 0)
	}
	if length || indirect {
		p.pos++
	}
	n := p.nameLength(0)
	if n == 0 {
		return nil
	}
	e := p.newExpansion(p.source[p.pos : p.pos+n])
	e.Length, e.Indirect = length, indirect
	for p.pos += n; p.accept("\\\n"); {
		p.meter.Step(1)
	}
	for p.peek(0) == '[' && vars.IsNameStart(e.Name.Text[0]) {
		if p.peek(1) == ']' || vars.SubscriptEnd(p.source[p.pos:]) < 0 {
			p.meter.Scan(len(p.source) - p.pos)
			return nil
		}
		e.Subscripts = append(e.Subscripts, p.subscript())
	}
	switch {
	case p.peek(0) == '}':
		return e
	case length:
		return nil
	case indirect && e.Subscripts == nil && (p.at("*}") || p.at("@}")):
		e.Operator = "names" + p.source[p.pos:p.pos+1]
		p.pos++
		return e
	}
	for _, operator := range expansionOperators {
		if operator[0] == p.peek(0) && p.accept(operator) {
			e.Operator = operator
			return p.operands(e, c)
		}
	}
	return nil
}

func (p *parser) operands(e *Expansion, c context) *Expansion {
	pattern := context{operand: true, tilde: true, closer: '}'}
	switch e.Operator {
	case "@":
		if strings.IndexByte("QEPAKakuUL", p.peek(0)) < 0 || p.peek(1) != '}' {
			e.Operand = p.scan(pattern)
			return e
		}
		e.Operator = p.source[p.pos-1 : p.pos+1]
		p.pos++
	case ":":
		if p.peek(0) == '}' {
			return nil
		}
		e.Operand = p.offset()
		if p.accept(":") {
			e.Second = p.expression(p.scan(context{quoted: true, closer: '}'}))
		}
	case "/", "//", "/#", "/%":
		replacement := pattern
		if pattern.separator = '/'; e.Operator == "//" && p.peek(0) == '/' { // a slash that comes first is the pattern's
			pattern.leadingSeparator = true
		}
		if e.Operand = p.pattern(p.scan(pattern)); p.accept("/") {
			e.Second = p.scan(replacement)
		}
	case "#", "##", "%", "%%", "^", "^^", ",", ",,", "~", "~~":
		e.Operand = p.pattern(p.scan(pattern))
	default:
		e.Operand = p.scan(context{operand: true, tilde: true, assigning: c.assigning, quoted: c.quoted, closer: '}'})
	}
	return e
}

// offset reads the start of a slice, in which the colon of a ?: does not count.
func (p *parser) offset() *Word {
	return p.expression(p.scan(context{quoted: true, opener: '?', closer: ':', separator: '}'}))
}
