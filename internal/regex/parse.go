package regex

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

type nodeKind uint8

const (
	sequenceNode nodeKind = iota // matches nothing but the empty string if it has no parts
	choiceNode                   // never matches if it has no parts
	trieNode                     // a choice that the compiler has factored
	textNode
	setNode
	repeatNode
	groupNode
	assertNode
	softEndNode // Perl's $: the end, or before a last newline
	backrefNode
	lookNode
	keepNode // \K
	wordsNode
)

// look is a kind of group that is matched on its own, and never backtracked into.
type look uint8

const (
	atomic look = iota
	ahead
	notAhead
	behind
	notBehind
)

type node struct {
	kind      nodeKind
	fold      bool // text is in lower case, and its ASCII letters match either
	lazy      bool
	look      look
	assertion assertion
	min, max  int32 // of a repeat, where max may be unbounded; min is also the number of a group
	height    int32
	text      string
	set       *charSet
	words     *dictionary
	parts     []*node
}

const (
	unbounded = -1
	maxRepeat = 32767
	maxHeight = 1000
	nodeSize  = 128
)

// parser holds what the parsers of all dialects share. They report a fault by panicking with an *Error.
type parser struct {
	Options
	*program
	meter   *budget.Meter
	pattern string
	pos     int
	depth   int
	// firstGroup is the number of groups in the patterns before this one.
	firstGroup int
	closed     uint16 // which of the first nine groups have ended
	maxBackref int
	ungreedy   bool
	quoting    bool // within \Q and \E
	spare      []node
	pending    []*node // the parts of the sequences and choices that are open
}

func (p *parser) fail(message string) { panic(&Error{Message: message, Offset: p.pos}) }
func (p *parser) refuse(what string)  { panic(&Error{Message: what, Offset: p.pos, Unsupported: true}) }
func (p *parser) more() bool          { return p.pos < len(p.pattern) }
func (p *parser) rest() string        { return p.pattern[p.pos:] }
func (p *parser) at(text string) bool { return strings.HasPrefix(p.rest(), text) }

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.pos += len(text)
	}
	return found
}

func (p *parser) nextChar() rune {
	r, size := rune(p.pattern[p.pos]), 1
	if r >= utf8.RuneSelf && !p.Bytes {
		r, size = decode(stream.Bytes(p.rest()))
	}
	p.pos += size
	return r
}

func (p *parser) parseAlternatives(patterns []string) *node {
	if len(patterns) >= manyWords && p.arePlain(patterns) {
		return p.dictionaryNode(patterns)
	}
	for _, pattern := range patterns {
		p.meter.ReserveEach(len(pattern), 4)
		p.meter.Step(len(pattern))
		p.pattern, p.pos, p.firstGroup, p.closed = pattern, 0, p.groups, 0
		options := p.Options
		root := p.parseOne()
		p.Options, p.pending = options, append(p.pending, root)
	}
	return p.choice(0)
}

func (p *parser) parseAll(patterns []string) *node {
	root := p.parseAlternatives(patterns)
	switch {
	case p.Whole && p.Multiline:
		return p.node(node{parts: []*node{p.assert(lineStart), root, p.assert(lineEnd)}})
	case p.Whole:
		return p.node(node{parts: []*node{p.assert(textStart), root, p.assert(textEnd)}})
	case p.Word:
		return p.node(node{parts: []*node{p.assert(notAfterWord), root, p.assert(notBeforeWord)}})
	}
	return root
}

func (p *parser) parseOne() *node {
	switch {
	case p.Dialect >= Perl:
		return p.perlPattern()
	case p.Dialect != Fixed:
		return p.posixChoice()
	}
	base := len(p.pending)
	for p.more() {
		p.pending = append(p.pending, p.literal("", ""))
	}
	return p.sequence(base)
}

func (p *parser) node(n node) *node {
	if len(p.spare) == 0 {
		const batch = 8
		p.meter.Reserve(batch * nodeSize)
		p.meter.Step(batch * 8)
		p.spare = make([]node, batch)
	}
	for _, part := range n.parts {
		n.height = max(n.height, part.height+1)
	}
	if n.height > maxHeight {
		p.tooDeep()
	}
	made := &p.spare[0]
	*made, p.spare = n, p.spare[1:]
	return made
}

func (p *parser) tooDeep() { p.refuse("a regular expression nested this deeply") }

func (p *parser) descend() {
	if p.depth++; p.depth > maxHeight/4 {
		p.tooDeep()
	}
}

func (p *parser) assert(a assertion) *node { return p.node(node{kind: assertNode, assertion: a}) }

func (p *parser) anchor(text, line assertion) *node {
	if p.Multiline {
		return p.assert(line)
	}
	return p.assert(text)
}

// gather makes one node of those that are pending from base on.
func (p *parser) gather(kind nodeKind, base int) *node {
	parts := p.pending[base:]
	if p.pending = p.pending[:base]; len(parts) == 1 {
		return parts[0]
	}
	return p.node(node{kind: kind, parts: append([]*node(nil), parts...)})
}

func (p *parser) choice(base int) *node { return p.gather(choiceNode, base) }

// sequence is gather that joins neighbouring texts.
func (p *parser) sequence(base int) *node {
	parts, kept := p.pending[base:], base
	for len(parts) > 0 {
		first, n := parts[0], 1
		for first.kind == textNode && n < len(parts) && parts[n].kind == textNode && parts[n].fold == first.fold {
			n++
		}
		if n > 1 {
			var text strings.Builder
			for _, part := range parts[:n] {
				p.meter.Reserve(2 * len(part.text))
				text.WriteString(part.text)
			}
			first.text = text.String()
		}
		p.pending[kept], parts, kept = first, parts[n:], kept+1
	}
	p.pending = p.pending[:kept]
	return p.gather(sequenceNode, base)
}

// literal takes one character, and the plain ASCII after it up to a special one. It leaves the last of those alone
// if a repeater follows, since that binds to one character.
func (p *parser) literal(special, repeaters string) *node {
	start := p.pos
	if r := p.nextChar(); r >= utf8.RuneSelf {
		return p.char(r)
	}
	for p.more() && p.pattern[p.pos] < utf8.RuneSelf && strings.IndexByte(special, p.pattern[p.pos]) < 0 {
		p.pos++
	}
	if p.pos > start+1 && p.more() && strings.IndexByte(repeaters, p.pattern[p.pos]) >= 0 {
		p.pos--
	}
	return p.ascii(p.pattern[start:p.pos])
}

func (p *parser) ascii(text string) *node {
	for _, c := range []byte(text) {
		p.note(rune(c))
	}
	if p.IgnoreCase {
		text = strings.ToLower(text)
	}
	return p.node(node{kind: textNode, text: text, fold: p.IgnoreCase})
}

func (p *parser) note(r rune) {
	p.newline = p.newline || r == '\n'
	p.upper = p.upper || unicode.IsUpper(r)
}

func (p *parser) char(r rune) *node {
	if r < utf8.RuneSelf {
		return p.ascii(string(r))
	}
	p.note(r)
	text := string(r)
	switch {
	case p.Bytes && r < 256:
		text = string([]byte{byte(r)})
	case !p.Bytes && (r >= invalid || p.IgnoreCase && unicode.SimpleFold(r) != r):
		set := p.newSet()
		set.addRange(r, r, false)
		return p.finishSet(set, false)
	}
	return p.node(node{kind: textNode, text: text, fold: p.IgnoreCase})
}

// escapedByte is the character for a byte that was given by its number. Several in a row may spell one in UTF-8.
func (p *parser) escapedByte(first byte, next func() (byte, bool)) rune {
	if first < utf8.RuneSelf || p.Bytes {
		return rune(first)
	}
	after, encoded := p.pos, []byte{first}
	for !utf8.FullRune(encoded) && p.accept(`\`) && p.more() {
		c, ok := next()
		if !ok {
			break
		}
		encoded = append(encoded, c)
	}
	r, _ := decode(encoded)
	if r >= invalid {
		p.pos = after
	}
	return r
}

func (p *parser) newSet() *charSet {
	p.meter.Reserve(nodeSize)
	return &charSet{takesInvalid: p.Dialect == Awk}
}

func (p *parser) addRange(set *charSet, low, high rune) {
	if high >= utf8.RuneSelf {
		p.meter.Reserve(16)
	}
	p.meter.Step(int(min(high-low, 256))/4 + 1)
	p.upper = p.upper || unicode.IsUpper(low)
	set.addRange(low, high, p.Bytes)
}

func (p *parser) addClass(set *charSet, c class, negated bool) {
	p.meter.Reserve(48)
	set.addClass(c, negated, p.Bytes)
}

func (p *parser) finishSet(set *charSet, negate bool) *node {
	set.finish(p.IgnoreCase, negate, p.Bytes)
	return p.node(node{kind: setNode, set: set})
}

func (p *parser) classNode(c class, negated bool) *node {
	set := p.newSet()
	p.addClass(set, c, false)
	return p.finishSet(set, negated)
}

func (p *parser) dot(matchesNewline bool) *node {
	set := p.newSet()
	if !matchesNewline {
		set.narrow.add('\n')
	}
	return p.finishSet(set, true)
}

func (p *parser) repeat(body *node, low, high int) *node {
	return p.node(node{kind: repeatNode, parts: []*node{body}, min: int32(low), max: int32(high)})
}

func (p *parser) group(number int, body *node) *node {
	return p.node(node{kind: groupNode, min: int32(number), parts: []*node{body}})
}

func (p *parser) backref(group int) *node {
	p.backrefs, p.approximate, p.maxBackref = true, true, max(p.maxBackref, group)
	return p.node(node{kind: backrefNode, min: int32(group), fold: p.IgnoreCase})
}

// number reads up to limit digits, or returns -1 if there is none.
func (p *parser) number(base, limit int) int {
	value := -1
	for ; limit > 0 && p.more(); limit-- {
		digit := strings.IndexRune("0123456789abcdef"[:base], unicode.ToLower(rune(p.pattern[p.pos])))
		if digit < 0 {
			break
		}
		value = min(max(value, 0)*base+digit, 1<<24)
		p.pos++
	}
	return value
}

// bounds reads what is between the braces of a repeat, and the closing one.
func (p *parser) bounds(closing string) (low, high int, ok bool) {
	low = p.number(10, len(p.pattern))
	high, ok = low, low >= 0
	if p.accept(",") {
		high, ok = p.number(10, len(p.pattern)), true
	}
	return max(low, 0), high, ok && p.accept(closing)
}

func controlEscape(c byte) (byte, bool) {
	if i := strings.IndexByte("afnrtv", c); i >= 0 {
		return "\a\f\n\r\t\v"[i], true
	}
	return 0, false
}
