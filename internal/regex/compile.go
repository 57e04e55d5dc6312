package regex

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

type opcode uint8

const (
	opText     opcode = iota
	opSet             // one character
	opStar            // as many characters as there are, and then fewer
	opSplit           // go on at x, and failing that at y
	opJump            // to x
	opSave            // the position, in slot x
	opProgress        // ends a turn of a loop that began at the position in slot x: leaves for y if it was empty
	opAssert
	opSoftEnd
	opBackref // to group x
	opLook    // the body follows, and the rest is at x; y is the most bytes that the body takes
	opWords   // any of the dictionary
	opAccept  // ends the body of an opLook
	opFail
	opMatch
)

type instruction struct {
	op   opcode
	fold bool
	// possessive marks a star whose shorter runs cannot lead to a match that is wanted.
	possessive bool
	look       look
	assertion  assertion
	x, y       int32
	memo       int32 // which bit of a position's memo a split or star has
	least      int32 // bytes that the body of an opLook takes
	text       string
	set        *charSet
}

// program is the part of a Regexp that never changes.
type program struct {
	root   *node
	code   []instruction
	groups int
	slots  int // two for each group and the match, and one for each loop that may be empty
	memos  int
	names  map[int]string
	words  *dictionary

	bytes, longest           bool
	backrefs, asserts, keeps bool
	// approximate and softEnd mark a program for which the DFA may say yes wrongly.
	approximate, softEnd    bool
	anchored, anchoredAtEnd bool // to the edges of the text
	maxLength               int
	// behind is how far before a match its lookbehinds may reach.
	behind int
	// leads holds the first byte of any match, unless one may be empty.
	leads      byteSet
	mayBeEmpty bool
	onlyLead   int      // if leads has just one, or -1
	seconds    *byteSet // holds the second byte of any match, if that is known
	// leadingRun is the set of a star that the pattern starts with: a failure there holds for the rest of the run.
	leadingRun *charSet
	// afterRun holds the bytes that can follow that run, if checksAfterRun is set.
	afterRun       byteSet
	checksAfterRun bool
	// lone is the set that is all of the pattern, as one character or, with leadingRun, as many as there are.
	lone *charSet

	newline, upper bool
	warnings       []string
}

const (
	maxInstructions = 1 << 21
	endless         = math.MaxInt32
)

type compiler struct{ parser }

func compile(m *budget.Meter, patterns []string, o Options) *program {
	prog := &program{bytes: o.Bytes, longest: o.Longest || o.Dialect < Perl}
	c := compiler{parser{Options: o, program: prog, meter: m, pending: make([]*node, 0, 16)}}
	c.root = c.parseAll(patterns)
	c.slots = 2 * (c.groups + 1)
	c.code = budget.Grow(m, c.code, 2*c.groups+2*len(c.root.parts)+4)
	c.emitNode(c.root)
	c.emit(instruction{op: opMatch})
	for pc := range c.code {
		if c.code[pc].op == opStar {
			_, distinct := c.followers(pc)
			c.code[pc].possessive = distinct || c.after(pc).op == opMatch
		}
	}
	c.maxLength = c.root.maxBytes()
	c.mayBeEmpty = c.root.addLeads(&c.leads)
	last := c.root
	for (last.kind == sequenceNode || last.kind == groupNode) && len(last.parts) > 0 {
		last = last.parts[len(last.parts)-1]
	}
	c.anchoredAtEnd = last.kind == assertNode && last.assertion == textEnd
	c.inspectStart()
	return prog
}

func (c *compiler) emit(in instruction) int32 {
	if len(c.code) >= maxInstructions {
		c.fail(tooBig)
	}
	c.asserts = c.asserts || in.assertion != 0
	if in.op == opSplit || in.op == opStar {
		in.memo = int32(c.memos)
		c.memos++
	}
	c.code = append(budget.Grow(c.meter, c.code, 1), in)
	return int32(len(c.code) - 1)
}

func (c *compiler) here() int32 { return int32(len(c.code)) }

func (c *compiler) emitNode(n *node) {
	c.meter.Step(8)
	switch n.kind {
	case sequenceNode:
		for _, part := range n.parts {
			c.emitNode(part)
		}
	case choiceNode:
		c.emitChoice(c.factor(n.parts, 0))
	case trieNode:
		c.emitChoice(n.parts)
	case textNode:
		c.emit(instruction{op: opText, text: n.text, fold: n.fold})
	case setNode:
		c.emit(instruction{op: opSet, set: n.set})
	case repeatNode:
		c.emitRepeat(n)
	case groupNode:
		c.emit(instruction{op: opSave, x: 2 * n.min})
		c.emitNode(n.parts[0])
		c.emit(instruction{op: opSave, x: 2*n.min + 1})
	case assertNode:
		c.emit(instruction{op: opAssert, assertion: n.assertion})
	case softEndNode:
		c.emit(instruction{op: opSoftEnd, assertion: lineEnd})
	case backrefNode:
		c.emit(instruction{op: opBackref, x: n.min, fold: n.fold})
	case wordsNode:
		c.emit(instruction{op: opWords})
	case keepNode:
		c.keeps = true
		c.emit(instruction{op: opSave})
	case lookNode:
		pc := c.emit(instruction{op: opLook, look: n.look, y: int32(c.measured(n.parts[0]).maxBytes())})
		if c.code[pc].least = int32(n.parts[0].minBytes()); n.look == behind {
			c.behind = int(min(int64(c.behind)+int64(c.code[pc].y), endless))
		}
		c.emitNode(n.parts[0])
		c.emit(instruction{op: opAccept})
		c.code[pc].x = c.here()
	}
}

// measured charges a walk over n.
func (c *compiler) measured(n *node) *node {
	c.meter.Step(2)
	for _, part := range n.parts {
		c.measured(part)
	}
	return n
}

func (c *compiler) emitChoice(branches []*node) {
	if len(branches) == 0 {
		c.emit(instruction{op: opFail})
		return
	}
	jumps := int32(-1) // a chain through their targets
	for _, branch := range branches[:len(branches)-1] {
		split := c.emit(instruction{op: opSplit, x: c.here() + 1})
		c.emitNode(branch)
		jumps = c.emit(instruction{op: opJump, x: jumps})
		c.code[split].y = c.here()
	}
	c.emitNode(branches[len(branches)-1])
	for jumps >= 0 {
		jump := &c.code[jumps]
		jumps, jump.x = jump.x, c.here()
	}
}

func (c *compiler) emitRepeat(n *node) {
	body := n.parts[0]
	for range n.min {
		c.emitNode(body)
	}
	if n.max == unbounded {
		c.emitLoop(body, n.lazy)
		return
	}
	splits := int32(-1) // a chain through their second targets
	for turn := n.min; turn < n.max; turn++ {
		splits = c.emit(instruction{op: opSplit, y: splits})
		if turn == 0 || !c.longest {
			c.emitNode(body)
		} else if progress := c.emitTurn(body); progress >= 0 {
			c.code[progress].y = c.here()
		}
	}
	for splits >= 0 {
		pc := splits
		splits = c.code[pc].y
		c.branch(pc, n.lazy)
	}
}

// branch makes the split at pc choose between the code after it and that which comes next.
func (c *compiler) branch(pc int32, lazy bool) {
	split := &c.code[pc]
	if split.x, split.y = pc+1, c.here(); lazy {
		split.x, split.y = split.y, split.x
	}
}

func (c *compiler) emitLoop(body *node, lazy bool) {
	if set := c.singleChar(body); set != nil && !lazy {
		c.emit(instruction{op: opStar, set: set})
		return
	}
	split := c.emit(instruction{op: opSplit})
	progress := c.emitTurn(body)
	c.emit(instruction{op: opJump, x: split})
	if c.branch(split, lazy); progress >= 0 {
		c.code[progress].y = c.here()
	}
}

// emitTurn emits one turn of a repeat. If that may be empty it returns its opProgress, and otherwise -1.
func (c *compiler) emitTurn(body *node) int32 {
	if !c.measured(body).addLeads(new(byteSet)) {
		c.emitNode(body)
		return -1
	}
	slot := int32(c.slots)
	c.slots++
	c.emit(instruction{op: opSave, x: slot})
	c.emitNode(body)
	return c.emit(instruction{op: opProgress, x: slot})
}

func (c *compiler) singleChar(n *node) *charSet {
	if n.kind != textNode || len(n.text) != 1 {
		return n.set
	}
	set := c.newSet()
	set.narrow.add(n.text[0])
	set.finish(n.fold, false, c.bytes)
	return set
}

// after returns the first instruction after pc that is not a save.
func (p *program) after(pc int) *instruction {
	for pc++; p.code[pc].op == opSave; {
		pc++
	}
	return &p.code[pc]
}

// followers returns the bytes that can follow the star at pc, if they are known and none could be part of its run.
func (c *compiler) followers(pc int) (follows byteSet, ok bool) {
	next := c.after(pc)
	if next == &c.code[pc+1] && next.op == opLook && next.look == ahead {
		next = c.after(pc + 1)
	}
	switch {
	case next.op == opAssert && next.assertion == textEnd:
	case next.op == opText:
		addTextLead(&follows, next.text, next.fold)
	case next.op == opSet:
		follows = next.set.leads()
	default:
		return follows, false
	}
	leads := c.code[pc].set.leads()
	return follows, !leads.meets(&follows)
}

func (c *compiler) inspectStart() {
	pc := 0
	for c.code[pc].op == opSave {
		pc++
	}
	c.onlyLead = -1
	if only, ok := c.leads.single(); ok {
		c.onlyLead = int(only)
	}
	if first := &c.code[pc]; first.op == opText && len(first.text) == 1 {
		if next := c.after(pc); next.op == opSet && !next.set.mayBeWide() {
			c.seconds = &next.set.narrow
		}
	}
	switch first := &c.code[pc]; {
	case first.op == opAssert:
		c.anchored = first.assertion == textStart
	case c.backrefs:
	case first.op == opStar, first.op == opSet && c.code[pc+1].op == opStar && c.code[pc+1].set == first.set:
		if c.leadingRun = first.set; first.op == opSet {
			pc++
		}
		c.afterRun, c.checksAfterRun = c.followers(pc)
	}
	if c.code[0].op == opSet && (len(c.code) == 2 || len(c.code) == 3 && c.leadingRun != nil) {
		c.lone = c.code[0].set
	}
}

func addTextLead(leads *byteSet, text string, fold bool) {
	if leads.add(text[0]); fold && isLower(text[0]) {
		leads.add(text[0] - 0x20)
	}
}

func isLower(c byte) bool { return c-'a' < 26 }

// addLeads adds the bytes that a match of n can start with, and reports whether it may be empty.
func (n *node) addLeads(leads *byteSet) (mayBeEmpty bool) {
	switch n.kind {
	case textNode:
		addTextLead(leads, n.text, n.fold)
	case setNode:
		own := n.set.leads()
		leads.union(&own)
	case choiceNode:
		for _, part := range n.parts {
			mayBeEmpty = part.addLeads(leads) || mayBeEmpty
		}
	case wordsNode:
		leads.union(&n.words.leads)
	case backrefNode:
		*leads = byteSet{allBits, allBits, allBits, allBits}
		return true
	case repeatNode:
		return n.parts[0].addLeads(leads) || n.min == 0
	default:
		return n.kind == lookNode && n.look != atomic ||
			!slices.ContainsFunc(n.parts, func(part *node) bool { return !part.addLeads(leads) })
	}
	return mayBeEmpty
}

// maxBytes is the length of the longest match of n, or endless.
func (n *node) maxBytes() int {
	var total int64
	switch n.kind {
	case textNode:
		total = int64(len(n.text))
	case setNode:
		if total = 1; n.set.mayBeWide() {
			total = utf8.UTFMax
		}
	case wordsNode:
		total = int64(n.words.longest)
	case backrefNode:
		total = endless
	case repeatNode:
		if total = endless; n.max != unbounded {
			total = int64(n.max) * int64(n.parts[0].maxBytes())
		}
	case choiceNode:
		for _, part := range n.parts {
			total = max(total, int64(part.maxBytes()))
		}
	default:
		for _, part := range n.parts {
			total += int64(part.maxBytes())
		}
	}
	return int(min(total, endless))
}

// charAt returns the character at pos, which is within text, and its size.
func (p *program) charAt(text []byte, pos int) (rune, int) {
	if c := text[pos]; c < utf8.RuneSelf || p.bytes {
		return rune(c), 1
	}
	return decode(text[pos:])
}

// charStart moves pos back to the start of its character, but not before floor.
func (p *program) charStart(text []byte, pos, floor int) int {
	if p.bytes || pos >= len(text) || utf8.RuneStart(text[pos]) {
		return pos
	}
	for start := pos - 1; start >= max(floor, pos-3); start-- {
		if _, size := utf8.DecodeRune(text[start:]); start+size > pos {
			return start
		}
	}
	return pos
}

func (p *program) sideBefore(text []byte, pos int) side {
	if pos == 0 {
		return edge
	}
	r := rune(text[pos-1])
	if r >= utf8.RuneSelf && !p.bytes {
		r, _ = decodeLast(text[:pos])
	}
	return sideOf(r, p.bytes)
}

func (p *program) sideAfter(text []byte, pos int) side {
	if pos == len(text) {
		return edge
	}
	r, _ := p.charAt(text, pos)
	return sideOf(r, p.bytes)
}

// hasPrefix reports whether text starts with want, which is in lower case if it is folded.
func hasPrefix(text []byte, want string, fold bool) bool {
	if len(text) < len(want) {
		return false
	}
	if !fold {
		return stream.String(text[:len(want)]) == want
	}
	for i, c := range text[:len(want)] {
		if lower(c) != want[i] {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if c-'A' < 26 {
		return c + 0x20
	}
	return c
}
