package regex

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// dfa says whether text holds a match. It builds its states as the text calls for them, and forgets them all when
// they take too much room. It takes a back-reference or a dictionary for any text and lookaround for true, so it may
// say yes wrongly.
type dfa struct {
	re         *Regexp
	terminator int // the byte that ends a line, or -1

	// Bytes that the program treats alike share a column. Column 0 is for the end of the text, and column 1 for the
	// bytes of UTF-8's longer characters, which never have an entry: each kind of those has a column from firstWide on.
	columns          [256]uint16
	firstWide, width int
	// table has a row for each state. An entry is the start of the next state's row, or one of the marks.
	table  []int32
	states []string // what is before, then the threads
	known  map[string]int32
	starts [4]int32 // by what is before

	sets      []*charSet
	wideChars map[rune]bool // those that the program spells out
	wideKinds map[string]int32
	wideCache *[wideCacheSize]wideEntry

	size, reserved, capacity int
	visited                  []uint32
	round                    uint32
	todo                     []int32
	reached                  []thread
	key                      []byte
}

// The marks in the table.
const (
	unknown int32 = -iota
	matched
	dead // nothing can match before the next line
)

// thread is an instruction, shifted left by 32, and an offset into its text.
type thread uint64

const wideCacheSize = 2048

type wideEntry struct {
	char   rune
	column int32
}

func newDFA(m *budget.Meter, re *Regexp, terminator int) *dfa {
	re.reserve(m, 2048+12*len(re.code))
	d := &dfa{re: re, terminator: terminator, visited: make([]uint32, len(re.code)), known: map[string]int32{}}
	d.capacity = int(min(m.Available()/8, int64(1<<20+1024*len(re.code))))
	d.assignColumns(m)
	d.forget()
	return d
}

func (d *dfa) assignColumns(m *budget.Meter) {
	// A column starts at each byte that some set tells from the one before.
	var starts byteSet
	isolate := func(c byte) {
		starts.add(c)
		starts.add(c + 1)
	}
	split := func(s *byteSet) {
		var carry uint64
		for i, w := range s {
			starts[i], carry = starts[i]|(w^(w<<1|carry)), w>>63
		}
	}
	seen := map[*charSet]bool{}
	for i := range d.re.code {
		in := &d.re.code[i]
		m.Step(2 + len(in.text))
		for _, c := range []byte(in.text) {
			if isolate(c); in.fold && isLower(c) {
				isolate(c - 0x20)
			}
		}
		if in.set != nil && !seen[in.set] {
			seen[in.set], d.sets = true, append(d.sets, in.set)
			split(&in.set.narrow)
		}
		if in.assertion != 0 {
			split(&byteSet{digitBits | 1<<'\n', wordBits})
		}
	}
	isolate(byte(d.terminator))
	starts.add(0)
	d.width = 2
	for c := range d.columns {
		if c >= utf8.RuneSelf && !d.re.bytes {
			d.columns[c] = 1
			continue
		}
		if starts.has(byte(c)) {
			d.width++
		}
		d.columns[c] = uint16(d.width - 1)
	}
	d.firstWide = d.width
}

// forget drops every state. Row 0 stays unused, so that no state is taken for the mark unknown.
func (d *dfa) forget() {
	clear(d.known)
	d.table, d.states = append(d.table[:0], make([]int32, d.width)...), append(d.states[:0], "")
	d.starts, d.size = [4]int32{}, 0
}

func (d *dfa) charge(m *budget.Meter, n int) {
	if d.size += n; d.size > d.reserved {
		d.re.reserve(m, d.size-d.reserved)
		d.reserved = d.size
	}
}

// intern returns the row of the state whose key is in d.key.
func (d *dfa) intern(m *budget.Meter) int32 {
	row, ok := d.known[string(d.key)]
	if !ok {
		d.charge(m, 8*d.width+len(d.key)+128)
		m.Step(32 + d.width/8)
		row = int32(len(d.table))
		key := string(d.key)
		d.known[key], d.states = row, append(d.states, key)
		d.table = append(d.table, make([]int32, d.width)...)
	}
	return row
}

func (d *dfa) start(m *budget.Meter, before side) int32 {
	if d.starts[before] == unknown {
		d.key = append(d.key[:0], byte(before))
		d.starts[before] = d.intern(m)
	}
	return d.starts[before]
}

// stretch is how much is scanned between charges.
const stretch = 32 << 10

// scan returns a position in the first line with a match, or -1. With a terminator, from is the start of a line.
func (d *dfa) scan(m *budget.Meter, text []byte, from int) int {
	before := edge
	if d.terminator < 0 {
		before = d.re.sideBefore(text, from)
	}
	row := d.start(m, before)
	for pos := from; pos < len(text); {
		stop, start := min(pos+stretch, len(text)), pos
		row, pos = d.glide(text[:stop], row, pos)
		if d.wideCache != nil {
			row, pos = d.glideWide(text[:stop], row, pos)
		}
		if m.Step((pos-start)>>2 + 1); pos == stop {
			continue
		}
		next, size := d.table[int(row)+int(d.columns[text[pos]])], 1
		if next == unknown {
			next, size = d.advance(m, row, text, pos)
		}
		switch next {
		case matched:
			return pos
		case dead:
			if d.terminator < 0 {
				return -1
			}
			if size = bytes.IndexByte(text[pos:], byte(d.terminator)) + 1; size == 0 {
				m.Step((len(text) - pos) >> 6)
				return -1
			}
			m.Step(size >> 6)
			next = d.start(m, edge)
		}
		row, pos = next, pos+size
	}
	if d.terminator >= 0 && len(text) > 0 && int(text[len(text)-1]) == d.terminator {
		return -1
	}
	if d.table[row] == unknown {
		if d.table[row] = dead; d.expand(m, row, edge, -1) {
			d.table[row] = matched
		}
	}
	if d.table[row] == matched {
		return len(text)
	}
	return -1
}

// glide follows the table until it meets a mark.
func (d *dfa) glide(text []byte, from int32, pos int) (int32, int) {
	table, columns, row := d.table, &d.columns, uint(from)
	for ; pos < len(text); pos++ {
		next := table[row+uint(columns[text[pos]])]
		if next <= 0 {
			break
		}
		// A state that loops is left by a branch, which the processor predicts, and not by a chain of loads.
		if uint(next) == row {
			for pos+1 < len(text) && uint(table[row+uint(columns[text[pos+1]])]) == row {
				pos++
			}
		}
		row = uint(next)
	}
	return int32(row), pos
}

// glideWide is glide over characters of two and three bytes too, as far as their columns are at hand.
func (d *dfa) glideWide(text []byte, row int32, pos int) (int32, int) {
	for table := d.table; pos+2 < len(text); {
		c, second, third := rune(text[pos]), rune(text[pos+1]^0x80), rune(text[pos+2]^0x80)
		column, size := int32(d.columns[c]), 1
		if column == 1 {
			r := c&0x1f<<6 | second
			if size = 2; c >= 0xe0 {
				r, size = r<<6|third, 3
			}
			cached := d.wideCache[r%wideCacheSize]
			if cached.char != r || c < 0xc2 || c >= 0xf0 || second >= 0x40 || size == 3 && (third >= 0x40 || r < 0x800) {
				break
			}
			column = cached.column
		}
		next := table[row+column]
		if next <= 0 {
			break
		}
		if row, pos = next, pos+size; c|(second^0x80)|(third^0x80) < utf8.RuneSelf {
			row, pos = d.glide(text, row, pos)
		}
	}
	return row, pos
}

// advance works out the entry for the character at pos, and returns it with the character's size.
func (d *dfa) advance(m *budget.Meter, row int32, text []byte, pos int) (next int32, size int) {
	r, size := d.re.charAt(text, pos)
	column := int32(d.columns[text[pos]])
	if column == 1 {
		column = d.wideColumn(m, r)
	}
	if d.size > d.capacity || int(column) >= d.width {
		d.key = append(d.key[:0], d.states[int(row)/d.width]...)
		if int(column) >= d.width {
			d.width += d.width - d.firstWide + 4
		}
		d.forget()
		row = d.intern(m)
	}
	if next = d.table[row+column]; next == unknown {
		next = d.follow(m, row, r)
		d.table[row+column] = next
	}
	return next, size
}

// wideColumn gives one column to the longer characters that the program treats alike. The rows may not reach it yet.
func (d *dfa) wideColumn(m *budget.Meter, r rune) int32 {
	if d.wideCache == nil {
		d.prepareWide(m)
	}
	cached := &d.wideCache[r%wideCacheSize]
	if cached.char == r {
		return cached.column
	}
	d.key = append(d.key[:0], byte(sideOf(r, false)))
	for _, set := range d.sets {
		m.Step(set.cost())
		if d.key = append(d.key, 0); set.hasWide(r) {
			d.key[len(d.key)-1] = 1
		}
	}
	if m.Step(16); d.wideChars[r] {
		d.key = utf8.AppendRune(d.key, r)
	}
	column, ok := d.wideKinds[string(d.key)]
	if !ok {
		d.re.reserve(m, len(d.key)+64)
		column = int32(d.firstWide + len(d.wideKinds))
		d.wideKinds[string(d.key)] = column
	}
	*cached = wideEntry{r, column}
	return column
}

func (d *dfa) prepareWide(m *budget.Meter) {
	d.re.reserve(m, 8*wideCacheSize)
	d.wideCache, d.wideChars, d.wideKinds = new([wideCacheSize]wideEntry), map[rune]bool{}, map[string]int32{}
	for i := range d.re.code {
		m.Step(1 + len(d.re.code[i].text))
		for _, r := range d.re.code[i].text {
			if r >= utf8.RuneSelf && !d.wideChars[r] {
				d.re.reserve(m, 16)
				d.wideChars[r] = true
			}
		}
	}
}

// follow returns the entry for a character.
func (d *dfa) follow(m *budget.Meter, row int32, r rune) int32 {
	if int(r) == d.terminator {
		if d.expand(m, row, edge, -1) {
			return matched
		}
		return d.start(m, edge)
	}
	after := sideOf(r, d.re.bytes)
	switch {
	case d.expand(m, row, after, r):
		return matched
	case len(d.reached) == 0 && d.re.anchored:
		return dead
	case !d.re.asserts:
		after = edge
	}
	m.Step(8 * len(d.reached))
	slices.Sort(d.reached)
	d.key = append(d.key[:0], byte(after))
	for _, t := range slices.Compact(d.reached) {
		d.key = binary.LittleEndian.AppendUint64(d.key, uint64(t))
	}
	return d.intern(m)
}

// expand runs a state's threads, and a new one from the start, over the character r, or -1 for none. It reports
// whether one matched before it, and leaves those that took it in d.reached.
func (d *dfa) expand(m *budget.Meter, row int32, after side, r rune) bool {
	key := stream.Bytes(d.states[int(row)/d.width])
	before := side(key[0])
	if d.round++; d.round == 0 {
		clear(d.visited)
		d.round = 1
	}
	d.reached, d.todo = d.reached[:0], append(d.todo[:0], 0)
	m.Step(len(key) / 4)
	for key = key[1:]; len(key) > 0; key = key[8:] {
		t := binary.LittleEndian.Uint64(key)
		if pc, offset := int32(t>>32), int(uint32(t)); offset > 0 {
			d.takeText(m, pc, offset, r)
		} else {
			d.todo = append(d.todo, pc)
		}
	}
	for len(d.todo) > 0 {
		pc := d.todo[len(d.todo)-1]
		if d.todo = d.todo[:len(d.todo)-1]; d.visited[pc] == d.round {
			continue
		}
		if d.visited[pc] = d.round; d.re.code[pc].op == opMatch {
			return true
		}
		d.execute(m, pc, before, after, r)
	}
	return false
}

func (d *dfa) execute(m *budget.Meter, pc int32, before, after side, r rune) {
	m.Step(2)
	switch in := &d.re.code[pc]; in.op {
	case opText:
		d.takeText(m, pc, 0, r)
	case opSet:
		if d.contains(m, in.set, r) {
			d.reach(m, pc+1, 0)
		}
	case opStar, opBackref, opWords:
		if d.todo = append(d.todo, pc+1); in.op != opStar || d.contains(m, in.set, r) {
			d.reach(m, pc, 0)
		}
	case opSplit:
		d.todo = append(d.todo, in.x, in.y)
	case opJump:
		d.todo = append(d.todo, in.x)
	case opLook:
		if in.look == atomic {
			d.todo = append(d.todo, pc+1)
		} else {
			d.todo = append(d.todo, in.x)
		}
	case opAssert, opSoftEnd:
		if in.assertion.holds(before, after) {
			d.todo = append(d.todo, pc+1)
		}
	case opSave, opProgress, opAccept:
		d.todo = append(d.todo, pc+1)
	case opFail, opMatch:
	}
}

func (d *dfa) reach(m *budget.Meter, pc int32, offset int) {
	d.reached = append(grow(d.re, m, d.reached, 1), thread(pc)<<32|thread(offset))
}

func (d *dfa) contains(m *budget.Meter, set *charSet, r rune) bool {
	if r < utf8.RuneSelf || d.re.bytes {
		return r >= 0 && set.narrow.has(byte(r))
	}
	m.Step(set.cost())
	return set.hasWide(r)
}

func (d *dfa) takeText(m *budget.Meter, pc int32, offset int, r rune) {
	in := &d.re.code[pc]
	if in.fold && 'A' <= r && r <= 'Z' {
		r += 0x20
	}
	switch want, size := d.re.charAt(stream.Bytes(in.text), offset); {
	case want != r:
	case offset+size == len(in.text):
		d.reach(m, pc+1, 0)
	default:
		d.reach(m, pc, offset+size)
	}
}
