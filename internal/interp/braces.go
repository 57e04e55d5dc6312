package interp

import (
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/syntax"
)

// piece is a part of a word with braces: a text, a choice among sequences of pieces, or a range.
type piece struct {
	text    string
	choices [][]piece

	first, step int64
	count       uint64
	width       int
	letters     bool
}

// expandBraces pushes the fields of a word's brace expansions, or reports false if it has none. As in Bash, the
// expansion is of the word's text, and each result is then read as a word.
func (sh *Shell) expandBraces(w *syntax.Word) bool {
	b := braces{sh: sh, text: w.Text, plain: !strings.ContainsAny(w.Text, "$`'\"\\~*?[(")}
	pieces := b.parse(0, len(w.Text), w.Braces, 0)
	if len(pieces) == 1 && pieces[0].choices == nil && pieces[0].count == 0 {
		return false
	}
	if count := wordCount(pieces); count > float64(sh.meter.Available()/wordSize) {
		sh.meter.Exceed(budget.Memory)
	}
	b.generate(nil, pieces, nil)
	return true
}

type braces struct {
	sh    *Shell
	text  string
	plain bool // every result is a field as it stands
}

func wordCount(pieces []piece) float64 {
	product := 1.0
	for _, p := range pieces {
		sum := float64(p.count)
		for _, choice := range p.choices {
			sum += wordCount(choice)
		}
		product *= max(sum, 1)
	}
	return product
}

// parse reads text[start:end], in which marks are the offsets of the unquoted braces and commas.
func (b *braces) parse(start, end int, marks []int, depth int) (pieces []piece) {
	if depth > syntax.MaxNesting {
		b.sh.refuse("brace expansion", "nesting deeper than "+strconv.Itoa(syntax.MaxNesting), "")
		panic(abort{status: 2, fatal: true})
	}
	for i := 0; i < len(marks); i++ {
		if b.text[marks[i]] != '{' {
			continue
		}
		bounds := b.bounds(marks[i:])
		if bounds == nil {
			continue
		}
		last := i + bounds[len(bounds)-1]
		p, ok := piece{}, true
		if len(bounds) == 2 {
			p, ok = parseRange(b.text[marks[i]+1 : marks[last]])
		}
		for k := 1; k < len(bounds) && len(bounds) > 2; k++ {
			from, to := i+bounds[k-1], i+bounds[k]
			p.choices = append(p.choices, b.parse(marks[from]+1, marks[to], marks[from+1:to], depth+1))
		}
		if ok {
			b.sh.meter.Reserve(256 * len(bounds))
			if end := p.first + int64(p.count-1)*p.step; p.letters && (p.first >= 'a') != (end >= 'a') {
				b.plain = false // between Z and a lie a bracket and a backslash
			}
			pieces = append(pieces, piece{text: b.text[start:marks[i]]}, p)
			start, i = marks[last]+1, last
		}
	}
	return append(pieces, piece{text: b.text[start:end]})
}

// bounds returns which of marks open, divide and close the braces that open at the first, or nil if none closes them.
func (b *braces) bounds(marks []int) []int {
	bounds, depth := []int{0}, 0
	for i := 1; i < len(marks); i++ {
		b.sh.meter.Step(1)
		switch c := b.text[marks[i]]; {
		case c == '{':
			depth++
		case depth == 0:
			if bounds = append(bounds, i); c == '}' {
				return bounds
			}
		case c == '}':
			depth--
		}
	}
	return nil
}

func parseRange(text string) (p piece, ok bool) {
	fields := strings.SplitN(text, "..", 3)
	if len(fields) < 2 {
		return p, false
	}
	var ends [2]int64
	for i, field := range fields[:2] {
		n, err := strconv.ParseInt(field, 10, 64)
		letter := len(field) == 1 && 'a' <= field[0]|0x20 && field[0]|0x20 <= 'z'
		if err != nil && !letter || i == 1 && letter != p.letters {
			return p, false
		}
		if ends[i], p.letters = n, letter; letter {
			ends[i] = int64(field[0])
		}
		if digits := strings.TrimPrefix(field, "-"); len(digits) > 1 && digits[0] == '0' {
			p.width = max(len(fields[0]), len(fields[1]))
		}
	}
	if p.first, p.step = ends[0], 1; len(fields) == 3 {
		step, err := strconv.ParseInt(fields[2], 10, 64)
		if err != nil {
			return p, false
		}
		p.step = max(step, -step, 1)
	}
	p.count = min(uint64(max(ends[0], ends[1])-min(ends[0], ends[1]))/uint64(p.step), 1<<62) + 1
	if ends[1] < ends[0] {
		p.step = -p.step
	}
	return p, true
}

// rest is what follows the pieces at hand, in the sequences around them.
type rest struct {
	pieces []piece
	next   *rest
}

func (b *braces) generate(prefix []byte, pieces []piece, after *rest) {
	m := &b.sh.meter
	m.Reserve(frameSize / 4)
	defer m.Release(frameSize / 4)
	for {
		for len(pieces) == 0 {
			if after == nil {
				b.emit(b.sh.keep(prefix))
				return
			}
			pieces, after = after.pieces, after.next
		}
		p := &pieces[0]
		pieces = pieces[1:]
		for _, choice := range p.choices {
			b.generate(prefix, choice, &rest{pieces, after})
		}
		if p.count > 0 {
			prefix = budget.Grow(m, prefix, p.width+24)
		}
		for i := range p.count {
			b.generate(p.appendItem(prefix, p.first+int64(i)*p.step), pieces, after)
		}
		if p.choices != nil || p.count > 0 {
			return
		}
		m.Scan(len(p.text))
		prefix = append(prefix, p.text...)
	}
}

func (p *piece) appendItem(text []byte, n int64) []byte {
	if p.letters {
		if n == '\\' { // Bash removes it, and keeps the word
			return append(text, "''"...)
		}
		return append(text, byte(n))
	}
	var scratch [20]byte
	digits := strconv.AppendInt(scratch[:0], n, 10)
	padding := p.width - len(digits)
	if n < 0 {
		text, digits = append(text, '-'), digits[1:]
	}
	for ; padding > 0; padding-- {
		text = append(text, '0')
	}
	return append(text, digits...)
}

func (b *braces) emit(text string) {
	sh := b.sh
	if sh.meter.Step(4); b.plain {
		if text != "" {
			sh.push(text)
		}
		return
	}
	tree := budget.Meter{Budget: sh.meter.Budget}
	defer tree.ReleaseTo(0)
	w, err := syntax.ParseWord(&tree, text, syntax.AsWord, sh.line)
	if before, last := strings.CutSuffix(text, "`"); err != nil && last { // from a range such as {Z..a}
		w, err = syntax.ParseWord(&tree, before+"\\`", syntax.AsWord, sh.line)
	}
	if err != nil {
		sh.abandon("%s: bad substitution", clip(text))
	}
	sh.expandFields(w)
}
