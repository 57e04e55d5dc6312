package regex

import (
	"strings"
	"unicode"
)

// The messages of the GNU C library.
const (
	badBracket  = "Unmatched [, [^, [:, [., or [="
	badRepeat   = "Invalid preceding regular expression"
	badInterval = `Invalid content of \{\}`
	badRange    = "Invalid range end"
	tooBig      = "Regular expression too big"
	// BareClass is the fault of a pattern such as [:space:].
	BareClass = "character class syntax is [[:space:]], not [:space:]"
)

func (p *parser) extended() bool { return p.Dialect == Extended || p.Dialect == Awk }

// operator spells an operator, given with the backslash that it has in a BRE.
func (p *parser) operator(escaped string) string {
	if p.extended() || p.Dialect == Emacs && (escaped == `\+` || escaped == `\?`) {
		return escaped[1:]
	}
	return escaped
}

func (p *parser) posixChoice() *node {
	base := len(p.pending)
	for more := true; more; more = p.accept(p.operator(`\|`)) {
		branch := p.posixSequence()
		p.pending = append(p.pending, branch)
	}
	return p.choice(base)
}

func (p *parser) endsBranch() bool {
	return !p.more() || p.at(p.operator(`\|`)) || p.depth > 0 && p.at(p.operator(`\)`))
}

func (p *parser) posixSequence() *node {
	base := len(p.pending)
	for operand := false; !p.endsBranch(); {
		if !operand && p.extended() && p.strayRepeat(len(p.pending) == base) {
			continue
		}
		atom := p.posixAtom(len(p.pending) == base)
		if operand = atom.kind != assertNode; operand || p.Grep && p.extended() {
			atom = p.posixRepeats(atom)
		}
		p.pending = append(p.pending, atom)
	}
	return p.sequence(base)
}

// strayRepeat deals with a repeat of nothing in an ERE, and reports whether it was skipped.
func (p *parser) strayRepeat(first bool) bool {
	c := p.pattern[p.pos]
	if p.Dialect == Awk || strings.IndexByte("*+?{", c) < 0 {
		return false
	}
	if !p.Grep {
		p.fail(badRepeat)
	}
	what := string(c)
	if c != '{' {
		p.pos++
	} else if _, _, ok := p.posixInterval(); ok {
		what = "{...}"
	} else {
		return false
	}
	if first && len(p.warnings) < 16 {
		p.warnings = append(p.warnings, what+" at start of expression")
	}
	return true
}

func (p *parser) posixRepeats(atom *node) *node {
	for {
		low, high, ok := 0, unbounded, true
		switch {
		case p.accept("*"):
		case p.accept(p.operator(`\+`)):
			low = 1
		case p.accept(p.operator(`\?`)):
			high = 1
		default:
			low, high, ok = p.posixInterval()
		}
		if !ok {
			return atom
		}
		atom = p.repeat(atom, low, high)
	}
}

func (p *parser) posixInterval() (low, high int, ok bool) {
	start := p.pos
	if p.Dialect == Emacs || !p.accept(p.operator(`\{`)) {
		return 0, 0, false
	}
	low, high, ok = p.bounds(p.operator(`\}`))
	switch {
	case !ok && (p.Dialect == Awk || p.Grep && p.extended()):
		p.pos = start
	case !ok && !strings.Contains(p.rest(), p.operator(`\}`)):
		p.fail(`Unmatched \{`)
	case !ok, high != unbounded && high < low:
		p.fail(badInterval)
	case max(low, high) > maxRepeat:
		p.fail(tooBig)
	}
	return low, high, ok
}

func (p *parser) posixAtom(first bool) *node {
	switch {
	case p.accept(p.operator(`\(`)):
		return p.posixGroup()
	case p.at(p.operator(`\)`)) && (p.Sed || !p.extended()):
		p.fail(`Unmatched ) or \)`)
	case p.accept("."):
		return p.dot(!p.Multiline)
	case p.accept("["):
		return p.posixBracket()
	case (first || p.extended()) && p.accept("^"):
		return p.anchor(textStart, lineStart)
	case p.accept("$"):
		if p.extended() || p.endsBranch() {
			return p.anchor(textEnd, lineEnd)
		}
		return p.char('$')
	case p.accept(`\`):
		return p.posixEscape()
	}
	return p.literal(`\.[^$*+?{()|`, `*+?{\`)
}

func (p *parser) posixGroup() *node {
	p.descend()
	p.groups++
	number := p.groups
	body := p.posixChoice()
	if !p.accept(p.operator(`\)`)) {
		p.fail(`Unmatched ( or \(`)
	}
	p.depth--
	p.closed |= 1 << (number - p.firstGroup)
	return p.group(number, body)
}

func (p *parser) posixEscape() *node {
	if !p.more() {
		p.fail("Trailing backslash")
	}
	if r, ok := p.charEscape(); ok {
		return p.char(r)
	}
	r := p.nextChar()
	if r == 'y' && p.Dialect == Awk {
		r = 'b'
	}
	if i := strings.IndexRune("<>bB`'", r); i >= 0 {
		return p.assert([...]assertion{wordStart, wordEnd, wordBoundary, ^wordBoundary, textStart, textEnd}[i])
	}
	switch {
	case r == 'w', r == 'W':
		return p.classNode(wordClass(), r == 'W')
	case r == 's', r == 'S':
		space, _ := posixClass("space")
		return p.classNode(space, r == 'S')
	case '1' <= r && r <= '9' && p.Dialect != Awk:
		if p.closed>>(r-'0')&1 == 0 {
			p.fail("Invalid back reference")
		}
		return p.backref(p.firstGroup + int(r-'0'))
	case r == '{' && p.Dialect == Basic && !p.Grep:
		p.fail(badRepeat)
	}
	return p.char(r)
}

// charEscape reads, after a backslash, one of the escapes by which sed and awk name a character.
func (p *parser) charEscape() (rune, bool) {
	c, ok := p.byteEscape()
	if !ok {
		return 0, false
	}
	return p.escapedByte(c, p.byteEscape), true
}

func (p *parser) byteEscape() (byte, bool) {
	if !p.Sed && p.Dialect != Awk {
		return 0, false
	}
	start, c, value := p.pos, p.pattern[p.pos], -1
	p.pos++
	switch control, ok := controlEscape(c); {
	case ok:
		return control, true
	case c == 'x':
		value = p.number(16, 2)
	case p.Sed && c == 'o':
		value = p.number(8, 3)
	case p.Sed && c == 'd':
		value = p.number(10, 3)
	case p.Sed && c == 'c' && p.more():
		value = int(unicode.ToUpper(p.nextChar())) ^ 0x40
	case !p.Sed && c == 'b':
		value = '\b'
	case !p.Sed:
		p.pos--
		value = p.number(8, 3)
	}
	if value < 0 {
		p.pos = start
	}
	return byte(value), value >= 0
}

func (p *parser) posixBracket() *node {
	set, negate := p.newSet(), p.accept("^")
	start := p.pos
	if !p.more() {
		p.fail("Invalid regular expression")
	}
	for first := true; first || !p.accept("]"); first = false {
		if p.accept("[:") {
			c, ok := posixClass(p.bracketName(":]"))
			if !ok {
				p.fail("Invalid character class name")
			}
			p.addClass(set, c, false)
			if p.startsRange() && p.Dialect != Awk {
				p.fail(badRange)
			}
			continue
		}
		low := p.bracketChar()
		high := low
		if p.startsRange() {
			p.pos++
			if high = p.bracketChar(); high < low || p.startsRange() && p.Dialect != Awk {
				p.fail(badRange)
			}
		}
		p.addRange(set, low, high)
	}
	if inside := p.pattern[start : p.pos-1]; (p.Grep || p.Sed) && isBareClass(inside) {
		p.fail(BareClass)
	}
	if negate && p.Multiline {
		set.narrow.add('\n')
	}
	return p.finishSet(set, negate)
}

func isBareClass(inside string) bool {
	return inside[0] == ':' && inside[len(inside)-1] == ':' && strings.Trim(inside, ":") != "" && !strings.ContainsAny(inside, "-[")
}

func (p *parser) startsRange() bool { return p.at("-") && !p.at("-]") && p.pos+1 < len(p.pattern) }

func (p *parser) bracketName(closing string) string {
	name, _, found := strings.Cut(p.rest(), closing)
	if !found {
		p.fail(badBracket)
	}
	p.pos += len(name) + len(closing)
	return name
}

func (p *parser) bracketChar() rune {
	switch {
	case !p.more():
		p.fail(badBracket)
	case p.at("[."), p.at("[="):
		closing := p.pattern[p.pos+1:p.pos+2] + "]"
		p.pos += 2
		name := []rune(p.bracketName(closing))
		if len(name) != 1 {
			p.fail("Invalid collation character")
		}
		return name[0]
	case p.at(`\`) && p.pos+1 < len(p.pattern):
		p.pos++
		if r, ok := p.charEscape(); ok {
			return r
		}
		if p.Dialect == Awk || p.Sed && p.at(`\`) {
			return p.nextChar()
		}
		return '\\'
	}
	return p.nextChar()
}
