package regex

import (
	"strings"
	"unicode"
)

// complain fails with the wording of PCRE, Oniguruma or Rust's library.
func (p *parser) complain(perl, oniguruma, rust string) {
	p.fail([...]string{perl, oniguruma, rust}[p.Dialect-Perl])
}

func (p *parser) perlPattern() *node {
	root := p.perlChoice()
	if p.more() {
		p.complain("unmatched closing parenthesis", "unmatched close parenthesis", "unopened group")
	}
	if p.maxBackref > p.groups {
		p.badBackref()
	}
	return root
}

func (p *parser) badBackref() {
	p.complain("reference to non-existent subpattern", "invalid backref number/name", "backreferences are not supported")
}

func (p *parser) perlChoice() *node {
	base := len(p.pending)
	for more := true; more; more = p.accept("|") {
		start := len(p.pending)
		for p.skipIgnored(); p.more() && (p.quoting || !p.at("|") && !p.at(")")); p.skipIgnored() {
			if atom := p.perlAtom(); atom != nil {
				atom = p.perlRepeats(atom)
				p.pending = append(p.pending, atom)
			}
		}
		branch := p.sequence(start)
		p.pending = append(p.pending, branch)
	}
	return p.choice(base)
}

func (p *parser) skipIgnored() {
	for p.more() {
		switch {
		case p.Dialect != Rust && p.accept(`\E`):
			p.quoting = false
		case p.quoting:
			return
		case p.Dialect != Rust && p.accept(`\Q`):
			p.quoting = true
		case p.accept("(?#"):
			p.until(")")
		case p.FreeSpacing && p.at("#"):
			comment, _, _ := strings.Cut(p.rest(), "\n")
			p.pos += len(comment)
		case p.FreeSpacing && strings.IndexByte(" \t\n\r\f\v", p.pattern[p.pos]) >= 0:
			p.pos++
		default:
			return
		}
	}
}

func (p *parser) until(closing string) string {
	text, _, found := strings.Cut(p.rest(), closing)
	if !found {
		p.unclosedGroup()
	}
	p.pos += len(text) + len(closing)
	return text
}

func (p *parser) unclosedGroup() {
	p.complain("missing closing parenthesis", "end pattern with unmatched parenthesis", "unclosed group")
}

func (p *parser) perlRepeats(atom *node) *node {
	for p.skipIgnored(); !p.quoting; p.skipIgnored() {
		low, high, ok := p.perlQuantifier()
		if !ok {
			break
		}
		atom = p.repeat(atom, low, high)
		if p.Dialect != Rust && p.accept("+") {
			atom = p.lookaround(atomic, atom)
		} else {
			atom.lazy = p.accept("?") != p.ungreedy
		}
	}
	return atom
}

func (p *parser) perlQuantifier() (low, high int, ok bool) {
	start := p.pos
	switch {
	case p.accept("*"):
		return 0, unbounded, true
	case p.accept("+"):
		return 1, unbounded, true
	case p.accept("?"):
		return 0, 1, true
	case !p.accept("{"):
		return 0, 0, false
	}
	low, high, ok = p.bounds("}")
	switch {
	case !ok && p.Dialect == Rust && !p.more():
		p.fail("unclosed counted repetition")
	case !ok && p.Dialect == Rust:
		p.fail("repetition quantifier expects a valid decimal")
	case !ok:
		p.pos = start
	case high != unbounded && high < low:
		p.complain("numbers out of order in {} quantifier", "wrong number of repeat range",
			"invalid repetition count range, the start must be <= the end")
	case max(low, high) > 2*maxRepeat+1:
		p.complain("number too big in {} quantifier", "too big number for repeat range", tooBig)
	}
	return low, high, ok
}

// perlAtom returns nil for a group that only sets flags.
func (p *parser) perlAtom() *node {
	if p.quoting {
		return p.char(p.nextChar())
	}
	start := p.pos
	if _, _, ok := p.perlQuantifier(); ok {
		p.pos = start
		p.complain("quantifier does not follow a repeatable item", "target of repeat operator is not specified",
			"repetition operator missing expression")
	}
	switch {
	case p.accept("("):
		return p.perlGroup()
	case p.accept("["):
		return p.node(node{kind: setNode, set: p.perlBracket()})
	case p.accept("."):
		return p.dot(p.DotAll)
	case p.accept("^"):
		return p.anchor(textStart, lineStart)
	case p.accept("$"):
		if p.Multiline || p.Dialect == Rust {
			return p.anchor(textEnd, lineEnd)
		}
		return p.softEndNode()
	case p.accept(`\`):
		return p.perlEscape()
	case p.FreeSpacing:
		return p.char(p.nextChar())
	}
	return p.literal(`\.[^$*+?{()|`, `*+?{\(`)
}

func (p *parser) softEndNode() *node {
	p.softEnd = true
	return p.node(node{kind: softEndNode})
}

func (p *parser) lookaround(kind look, body *node) *node {
	p.approximate = true
	return p.node(node{kind: lookNode, look: kind, parts: []*node{body}})
}

func (p *parser) perlGroup() *node {
	if p.at("*") && p.Dialect == Perl {
		p.refuse("a (*VERB) in a regular expression")
	}
	if !p.accept("?") {
		return p.perlCapture("")
	}
	for kind, opening := range [...]string{atomic: ">", ahead: "=", notAhead: "!", behind: "<=", notBehind: "<!"} {
		if p.accept(opening) {
			if p.Dialect == Rust {
				p.fail("look-around, including look-ahead and look-behind, is not supported")
			}
			return p.lookaround(look(kind), p.perlBody())
		}
	}
	switch {
	case p.accept("<"), p.accept("P<"):
		return p.perlCapture(p.until(">"))
	case p.accept("'"):
		return p.perlCapture(p.until("'"))
	case p.accept("P="):
		return p.namedBackref(p.until(")"))
	case p.more() && strings.IndexByte("R0123456789+&P(|", p.pattern[p.pos]) >= 0:
		p.refuse("(?" + p.rest()[:1] + " in a regular expression")
	}
	outer, ungreedy := p.Options, p.ungreedy
	if p.perlFlags(); p.accept(")") {
		return nil
	}
	p.pos++
	body := p.perlBody()
	p.Options, p.ungreedy = outer, ungreedy
	return p.node(node{parts: []*node{body}})
}

func (p *parser) perlFlags() {
	for on := true; !p.at(":") && !p.at(")"); p.pos++ {
		if !p.more() {
			p.unclosedGroup()
		}
		switch p.pattern[p.pos] {
		case '-':
			on = false
		case 'i':
			p.IgnoreCase = on
		case 'm':
			p.Multiline = on
		case 's':
			p.DotAll = on
		case 'x':
			p.FreeSpacing = on
		case 'U':
			p.ungreedy = on
		case 'u':
			if on == p.Bytes {
				p.refuse("switching Unicode within a regular expression")
			}
		default:
			p.complain("unrecognized character after (? or (?-", "undefined group option", "unrecognized flag")
		}
	}
}

func (p *parser) perlBody() *node {
	opening, outer, ungreedy := p.pos, p.Options, p.ungreedy
	p.descend()
	body := p.perlChoice()
	if !p.accept(")") {
		p.pos = opening - 1
		p.unclosedGroup()
	}
	p.depth--
	p.Options, p.ungreedy = outer, ungreedy
	return body
}

func (p *parser) perlCapture(name string) *node {
	p.groups++
	number := p.groups
	if name != "" {
		if p.names == nil {
			p.names = map[int]string{}
		}
		p.names[number] = name
	}
	return p.group(number, p.perlBody())
}

func (p *parser) namedBackref(name string) *node {
	p.meter.Step(4 * p.groups)
	for group := p.groups; group > p.firstGroup && p.Dialect != Rust; group-- {
		if p.names[group] == name {
			return p.backref(group)
		}
	}
	p.badBackref()
	return nil
}

func (p *parser) perlEscape() *node {
	if !p.more() {
		p.complain(`\ at end of pattern`, "end pattern at escape", "incomplete escape sequence, reached end of pattern prematurely")
	}
	if c, negated, ok := p.classEscape(); ok {
		return p.classNode(c, negated)
	}
	if p.Dialect == Rust {
		for i, spelling := range [...]string{"b{start}", "b{end}", "b{start-half}", "b{end-half}"} {
			if p.accept(spelling) {
				return p.assert([...]assertion{wordStart, wordEnd, notAfterWord, notBeforeWord}[i])
			}
		}
	}
	c := p.pattern[p.pos]
	if i := strings.IndexByte("bBAz<>", c); i >= 0 && (i < 4 || p.Dialect == Rust) {
		p.pos++
		return p.assert([...]assertion{wordBoundary, ^wordBoundary, textStart, textEnd, wordStart, wordEnd}[i])
	}
	switch {
	case '1' <= c && c <= '9':
		start := p.pos
		if p.Dialect == Rust {
			p.badBackref()
		}
		if group := p.number(10, 3); group < 10 || p.firstGroup+group <= p.groups {
			return p.backref(p.firstGroup + group)
		}
		p.pos = start
	case p.Dialect == Rust:
	case p.accept("Z"):
		return p.softEndNode()
	case p.accept("K"):
		return p.node(node{kind: keepNode})
	case p.accept("N"):
		return p.dot(false)
	case p.accept("R"):
		return p.node(node{kind: choiceNode, parts: []*node{p.ascii("\r\n"), p.classNode(verticalSpace(), false)}})
	case p.accept("k<"):
		return p.namedBackref(p.until(">"))
	case p.accept("k{"):
		return p.namedBackref(p.until("}"))
	case p.accept("g"):
		return p.numberedBackref()
	case c == 'G', c == 'X', c == 'C':
		p.refuse(`\` + string(c) + " in a regular expression")
	}
	return p.char(p.perlChar())
}

func (p *parser) numberedBackref() *node {
	braced := p.accept("{")
	relative := p.accept("-")
	group := p.number(10, 5)
	switch {
	case group < 0 && braced:
		return p.namedBackref(p.until("}"))
	case group < 0:
		p.refuse(`calling a group with \g`)
	case relative:
		group = p.groups - p.firstGroup + 1 - group
	}
	if group <= 0 || braced && !p.accept("}") {
		p.badBackref()
	}
	return p.backref(p.firstGroup + group)
}

func verticalSpace() class {
	return class{[2]uint64{0xf << '\n', 0}, func(r rune) bool { return r == 0x85 || r == 0x2028 || r == 0x2029 }}
}

// classEscape reads, after a backslash, an escape that stands for a set.
func (p *parser) classEscape() (c class, negated, ok bool) {
	letter := p.pattern[p.pos]
	negated = letter < 'a'
	p.pos++
	switch lower := letter | 0x20; {
	case letter < 'A':
		p.pos--
		return c, false, false
	case lower == 'd':
		if c, _ = posixClass("digit"); p.Dialect != Perl {
			c.wide = unicode.IsDigit
		}
	case lower == 'w':
		c = wordClass()
	case lower == 's':
		c = class{[2]uint64{spaceBits, 0}, unicode.IsSpace}
	case lower == 'h' && p.Dialect == Perl:
		c, _ = posixClass("blank")
	case lower == 'v' && p.Dialect == Perl:
		c = verticalSpace()
	case lower == 'p' && p.more():
		name, inverted := strings.CutPrefix(p.propertyName(), "^")
		p.meter.Step(512)
		if c, ok = unicodeClass(name); !ok {
			p.refuse(`the property \p{` + name + "}")
		}
		negated = negated != inverted
	default:
		p.pos--
		return c, false, false
	}
	return c, negated, true
}

func (p *parser) propertyName() string {
	if p.accept("{") {
		return p.until("}")
	}
	return string(p.nextChar())
}

// perlChar reads, after a backslash, an escape that stands for one character.
func (p *parser) perlChar() rune {
	r := p.nextChar()
	if r > 'z' || sideOf(r, true) != word || r == '_' {
		return r
	}
	value := -1
	switch control, ok := controlEscape(byte(r)); {
	case ok:
		return rune(control)
	case (r == 'x' || r == 'u' && p.Dialect != Perl) && p.accept("{"):
		if value = p.number(16, 8); !p.accept("}") {
			value = -1
		}
	case r == 'x':
		value = max(p.number(16, 2), 0)
	case r == 'u' && p.Dialect != Perl:
		value = p.number(16, 4)
	case p.Dialect == Rust:
	case r == 'e':
		return 0x1b
	case r == 'b':
		return '\b'
	case r == 'c' && p.more():
		return unicode.ToUpper(p.nextChar())&0x7f ^ 0x40
	case r <= '7':
		p.pos--
		value = p.number(8, 3)
	case p.Dialect == Oniguruma:
		return r
	}
	if value < 0 || value > unicode.MaxRune {
		p.complain(`unrecognized character follows \`, "invalid code point value", "unrecognized escape sequence")
	}
	return rune(value)
}

func (p *parser) perlBracket() *charSet {
	p.descend()
	opening := p.pos - 1
	set, negate := p.newSet(), p.accept("^")
	for first := true; first || !p.accept("]"); first = false {
		if !p.more() {
			p.pos = opening
			p.complain("missing terminating ] for character class", "premature end of char-class", "unclosed character class")
		}
		if p.bracketClass(set) {
			continue
		}
		low := p.perlBracketChar()
		high := low
		if p.startsRange() && !p.rangeEndsInClass() {
			p.pos++
			if high = p.perlBracketChar(); high < low {
				p.complain("range out of order in character class", "empty range in char class",
					"invalid character class range, the start must be <= the end")
			}
		}
		p.addRange(set, low, high)
	}
	p.depth--
	set.finish(p.IgnoreCase, negate, p.Bytes)
	return set
}

func (p *parser) rangeEndsInClass() bool {
	rest := p.rest()
	return len(rest) > 2 && rest[1] == '\\' && strings.IndexByte("dDwWsSpP", rest[2]) >= 0
}

func (p *parser) perlBracketChar() rune {
	if p.pos+1 < len(p.pattern) && p.accept(`\`) {
		return p.perlChar()
	}
	return p.nextChar()
}

// bracketClass adds to set the class that comes next, if one does.
func (p *parser) bracketClass(set *charSet) bool {
	start := p.pos
	switch {
	case p.accept("[:"):
		negated := p.accept("^")
		name, _, closed := strings.Cut(p.rest()[:min(len(p.rest()), 8)], ":]")
		if c, ok := unicodeClass(name); ok && closed {
			if p.pos += len(name) + 2; p.Dialect == Rust {
				c.wide = nil
			}
			p.addClass(set, c, negated)
			return true
		}
	case p.Dialect == Rust && p.accept("["):
		inner := p.perlBracket()
		set.narrow.union(&inner.narrow)
		if inner.mayBeWide() {
			set.classes = append(set.classes, inner.hasWide)
			set.nested += inner.cost()
		}
		return true
	case p.Dialect == Rust && (p.at("&&") || p.at("~~") || p.at("--[") || p.at(`--\`)):
		p.refuse(p.rest()[:2] + " in a character class")
	case p.accept(`\`) && p.more():
		if c, negated, ok := p.classEscape(); ok {
			p.addClass(set, c, negated)
			return true
		}
	}
	p.pos = start
	return false
}
