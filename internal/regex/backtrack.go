package regex

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// frame is a choice to come back to, or a slot to restore on the way.
type frame struct {
	kind frameKind
	pc   int32 // or the slot
	pos  int   // or the slot's value
	low  int   // where a star's run began, or a word's rank
}

type frameKind uint8

const (
	resumeFrame frameKind = iota
	shortenFrame
	restoreFrame
)

type backtracker struct {
	re    *Regexp
	meter *budget.Meter
	text  []byte
	// anyMatch says that the first match will do, even where a longer is preferred.
	anyMatch    bool
	slots, best []int
	stack       []frame

	work, charged, checkpoint int
	from, reach               int // the span of text that has been looked at
	remembering               bool
	hopeless                  bool     // the DFA has ruled out a match
	visited                   []uint64 // a bit for each position of that span, and each split or star
}

func (b *backtracker) prepare(m *budget.Meter, re *Regexp) {
	if b.re == nil {
		spans := 2 * (re.groups + 1)
		all := grow(re, m, b.slots, re.slots+spans)[:re.slots+spans]
		b.re, b.slots, b.best = re, all[:re.slots], all[re.slots:]
		b.stack = grow(re, m, b.stack, 8)
	}
}

// search finds the leftmost match at or after from, and leaves it in the matcher's best.
func (re *Regexp) search(m *budget.Meter, text []byte, from int, anyMatch bool) bool {
	b := &re.matcher
	b.prepare(m, re)
	b.meter, b.text, b.anyMatch = m, text, anyMatch
	b.work, b.charged, b.checkpoint = 4+len(b.slots), 0, 256
	b.from, b.reach, b.remembering, b.hopeless = from, from, false, false
	for i := range b.slots {
		b.slots[i] = -1
	}
	found := b.tryEachStart()
	m.Step(b.work - b.charged)
	b.text = nil
	return found
}

func (b *backtracker) tryEachStart() bool {
	re, text := b.re, b.text
	if re.anchored {
		return b.from == 0 && b.try(0)
	}
	start := b.from
	if re.anchoredAtEnd && len(text)-start > re.maxLength {
		start = re.charStart(text, len(text)-re.maxLength, start)
	}
	for !b.hopeless {
		if !re.mayBeEmpty {
			if start = b.nextLead(start); start == len(text) {
				return false
			}
		}
		end := start
		if re.checksAfterRun {
			end = b.runEnd(re.leadingRun, start)
		}
		if re.checksAfterRun && end < len(text) && !re.afterRun.has(text[end]) {
			if b.work++; b.work > b.checkpoint {
				b.account(end)
			}
		} else if b.try(start) {
			return true
		}
		if start == len(text) {
			return false
		}
		if re.leadingRun != nil && !re.checksAfterRun {
			end = b.runEnd(re.leadingRun, start)
		}
		if end == start {
			_, size := re.charAt(text, start)
			end += size
		}
		start = end
	}
	return false
}

// nextLead returns the next position at which a match can start, or the end.
func (b *backtracker) nextLead(pos int) int {
	re, text, from := b.re, b.text, pos
	for ; pos < len(text); pos++ {
		if re.onlyLead >= 0 && int(text[pos]) != re.onlyLead {
			skip := bytes.IndexByte(text[pos:], byte(re.onlyLead))
			if skip < 0 {
				pos = len(text)
				break
			}
			pos += skip
		}
		for pos < len(text)-1 && !re.leads.has(text[pos]) {
			pos++
		}
		if re.leads.has(text[pos]) && (re.seconds == nil || pos+1 < len(text) && re.seconds.has(text[pos+1])) {
			break
		}
	}
	b.work += (pos - from) >> 3
	return pos
}

func (s *byteSet) single() (only byte, ok bool) {
	count := 0
	for i, w := range s {
		if w != 0 {
			only, count = byte(i<<6+bits.TrailingZeros64(w)), count+bits.OnesCount64(w)
		}
	}
	return only, count == 1
}

func (b *backtracker) try(start int) bool {
	b.slots[0], b.stack = start, b.stack[:0]
	return b.run(0, start, -1, false) >= 0
}

// account charges the work so far. Once that is more than a memo would allow, it starts one.
func (b *backtracker) account(pos int) {
	re := b.re
	b.meter.Step(b.work - b.charged)
	b.charged, b.checkpoint, b.reach = b.work, b.work+min(b.work, 4096), max(b.reach, pos)
	if b.remembering || b.work/(2*len(re.code)) <= b.reach-b.from+8 {
		return
	}
	b.remembering, b.visited = true, b.visited[:0]
	b.hopeless = !re.mayMatch(b.meter, b.text, b.from)
}

// seen reports whether a split or star has been tried at pos, and notes that it now has.
func (b *backtracker) seen(in *instruction, pos int) bool {
	bit := int64(pos-b.from)*int64(b.re.memos) + int64(in.memo)
	index := int(min(bit>>6, endless))
	if have := len(b.visited); index >= have {
		b.visited = grow(b.re, b.meter, b.visited, index+1-have)[:index+1]
		b.work += (index - have) >> 2
		clear(b.visited[have:])
	}
	old := b.visited[index]
	b.visited[index] |= 1 << (bit & 63)
	return old == b.visited[index]
}

func (b *backtracker) push(f frame) {
	if len(b.stack) == cap(b.stack) {
		b.stack = grow(b.re, b.meter, b.stack, 1)
	}
	b.stack = append(b.stack, f)
}

// step returns the size of the character at pos if it is in the set, or 0.
func (b *backtracker) step(set *charSet, pos int) int {
	if pos >= len(b.text) {
		return 0
	}
	c := b.text[pos]
	if set.narrow.has(c) {
		return 1
	}
	if c < utf8.RuneSelf || !set.mayBeWide() {
		return 0
	}
	if b.work += set.cost(); b.work > b.checkpoint {
		b.account(pos)
	}
	if r, size := decode(b.text[pos:]); set.hasWide(r) {
		return size
	}
	return 0
}

// runEnd returns the end of the run of the set's characters that starts at pos.
func (b *backtracker) runEnd(set *charSet, pos int) int {
	text, start := b.text, pos
	for {
		for pos < len(text) && set.narrow.has(text[pos]) {
			pos++
		}
		size := 0
		if pos < len(text) && text[pos] >= utf8.RuneSelf {
			size = b.step(set, pos)
		}
		if size == 0 {
			b.work += (pos - start) >> 2
			b.reach = max(b.reach, pos)
			return pos
		}
		pos += size
	}
}

// unseenRunEnd is runEnd that stops short of a position where the star has been tried. It is -1 if pos is one.
func (b *backtracker) unseenRunEnd(in *instruction, pos int) int {
	end := -1
	for !b.seen(in, pos) {
		size := b.step(in.set, pos)
		if end, pos = pos, pos+size; size == 0 {
			break
		}
		b.work++
	}
	return end
}

// run matches from pc at pos, and returns the end of the match or -1. The body of an opLook is run nested, and must
// end at mustEnd unless that is negative.
// It is one long loop because a call for each instruction would double the cost.
func (b *backtracker) run(pc int32, pos, mustEnd int, nested bool) int {
	re, text, code, floor := b.re, b.text, b.re.code, len(b.stack)
	memoize, best := !nested && !re.backrefs, -1
	for {
		in, ok := &code[pc], true
		pc++
		b.work++
		switch in.op {
		case opText:
			if ok = pos < len(text) && (text[pos] == in.text[0] || in.fold); ok && (len(in.text) > 1 || in.fold) {
				b.work += len(in.text) >> 3
				ok = hasPrefix(text[pos:], in.text, in.fold)
			}
			if ok {
				pos += len(in.text)
			}
		case opSet:
			if pos < len(text) && in.set.narrow.has(text[pos]) {
				pos++
				continue
			}
			size := b.step(in.set, pos)
			pos, ok = pos+size, size > 0
		case opStar:
			low := pos
			if b.remembering && memoize {
				pos = b.unseenRunEnd(in, pos)
			} else {
				pos = b.runEnd(in.set, pos)
			}
			if ok = pos >= 0; pos > low && !in.possessive {
				b.push(frame{shortenFrame, pc, pos, low})
			}
		case opSplit:
			if ok = !b.remembering || !memoize || !b.seen(in, pos); ok {
				if first := &code[in.x]; first.op == opText && (pos == len(text) || text[pos]|0x20 != first.text[0]|0x20) {
					pc = in.y
					continue
				}
				b.push(frame{resumeFrame, in.y, pos, 0})
				pc = in.x
			}
		case opJump:
			if pc = in.x; b.work > b.checkpoint {
				b.account(pos)
			}
		case opSave:
			b.push(frame{restoreFrame, in.x, b.slots[in.x], 0})
			b.slots[in.x] = pos
		case opProgress:
			// After an empty turn Perl leaves the loop. POSIX never takes one, unless a back-reference needs it.
			if b.slots[in.x] == pos {
				pc, ok = in.y, !re.longest || re.backrefs
			}
		case opAssert:
			if ok = pos == len(text); in.assertion != textEnd {
				ok = in.assertion.holds(re.sideBefore(text, pos), re.sideAfter(text, pos))
			}
		case opSoftEnd:
			ok = pos == len(text) || pos == len(text)-1 && text[pos] == '\n'
		case opBackref:
			pos, ok = b.matchBackref(in, pos)
		case opLook:
			pos, ok = b.matchLook(in, pc, pos)
			pc = in.x
		case opAccept:
			if ok = mustEnd < 0 || pos == mustEnd; ok {
				b.commit(floor)
				return pos
			}
		case opWords:
			b.pushWords(pc, pos)
			ok = false
		case opFail:
			ok = false
		case opMatch:
			if pos > best {
				best, b.slots[1] = pos, pos
				if b.best[0], b.best[1] = b.slots[0], pos; re.groups > 0 {
					b.work += copy(b.best, b.slots) >> 3
				}
			}
			if !re.longest || b.anyMatch || pos == len(text) {
				return best
			}
			ok = false
		}
		if ok {
			continue
		}
		if b.work > b.checkpoint {
			b.account(pos)
		}
		if len(b.stack) == floor || b.hopeless {
			return best
		}
		if pc, pos = b.backtrack(floor); pos < 0 {
			return best
		}
	}
}

// backtrack undoes the latest choice above floor, and returns where to go on, with a position of -1 if nowhere.
func (b *backtracker) backtrack(floor int) (pc int32, pos int) {
	for top := len(b.stack) - 1; top >= floor; top-- {
		switch f := &b.stack[top]; f.kind {
		case restoreFrame:
			b.slots[f.pc] = f.pos
		case resumeFrame:
			b.stack = b.stack[:top]
			return f.pc, f.pos
		case shortenFrame:
			if b.shorten(f) {
				b.stack = b.stack[:top+1]
				return f.pc, f.pos
			}
		}
	}
	b.stack = b.stack[:floor]
	return 0, -1
}

// shorten gives back the end of a star's run, up to the next place where the rest can start.
func (b *backtracker) shorten(f *frame) bool {
	if f.pos <= f.low {
		return false
	}
	next := b.re.after(int(f.pc) - 1)
	if next.op != opText || next.fold {
		f.pos = b.re.charStart(b.text, f.pos-1, f.low)
		return true
	}
	i := stream.LastIndexByte(b.text[f.low:f.pos], next.text[0])
	b.work += (f.pos - f.low - i) >> 3
	f.pos = f.low + i
	return i >= 0
}

// commit drops the choices above floor, and keeps what restores the slots.
func (b *backtracker) commit(floor int) {
	kept := floor
	for _, f := range b.stack[floor:] {
		if f.kind == restoreFrame {
			b.stack[kept] = f
			kept++
		}
	}
	b.work += len(b.stack) - floor
	b.stack = b.stack[:kept]
}

func (b *backtracker) matchBackref(in *instruction, pos int) (int, bool) {
	start, end := b.slots[2*in.x], b.slots[2*in.x+1]
	if start < 0 || end < start || end-start > len(b.text)-pos {
		return pos, false
	}
	want, have := b.text[start:end], b.text[pos:pos+end-start]
	if b.work += len(want) >> 4; in.fold {
		b.work += len(want)
	}
	return pos + len(want), bytes.Equal(want, have) || in.fold && bytes.EqualFold(want, have)
}

func (b *backtracker) matchLook(in *instruction, body int32, pos int) (int, bool) {
	if b.work > b.checkpoint {
		b.account(pos)
	}
	switch in.look {
	case atomic:
		end := b.run(body, pos, -1, true)
		return end, end >= 0
	case ahead, notAhead:
		return pos, b.run(body, pos, -1, true) >= 0 == (in.look == ahead)
	}
	for start := pos - int(in.least); start >= max(pos-int(in.y), 0) && !b.hopeless; start-- {
		if b.re.charStart(b.text, start, 0) == start && b.run(body, start, pos, true) >= 0 {
			return pos, in.look == behind
		}
	}
	return pos, in.look == notBehind && !b.hopeless
}
