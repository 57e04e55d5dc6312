package diff

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// Pair is two sides and the changes between them.
type Pair struct {
	Old, New [][]byte
	Changes  []Change
	// Trivial, if set, tells the changes that are shown only next to another.
	Trivial func(Change) bool
}

// Hunk is some changes that lie close together. Its spans include the context around them.
type Hunk struct {
	Old, New Span
	Changes  []Change
}

// Hunks groups the changes whose lines of context would touch.
func (p *Pair) Hunks(context int) iter.Seq[Hunk] {
	return func(yield func(Hunk) bool) {
		for rest := p.Changes; len(rest) > 0; {
			n, matters := 1, p.matters(rest[0])
			for ; n < len(rest); n++ {
				reach, nextMatters := context-1, p.matters(rest[n])
				if nextMatters {
					reach = 2 * context
				}
				if rest[n].Old.Start-rest[n-1].Old.End > reach {
					break
				}
				matters = matters || nextMatters
			}
			first, last := rest[0], rest[n-1]
			hunk := Hunk{
				Span{max(first.Old.Start-context, 0), min(last.Old.End+context, len(p.Old))},
				Span{max(first.New.Start-context, 0), min(last.New.End+context, len(p.New))},
				rest[:n],
			}
			if rest = rest[n:]; matters && !yield(hunk) {
				return
			}
		}
	}
}

func (p *Pair) matters(c Change) bool { return p.Trivial == nil || !p.Trivial(c) }

// Printer writes hunks.
type Printer struct {
	*Pair
	Meter *budget.Meter
	Out   *stream.Writer
	// OldBase and NewBase are added to the line numbers, for a pair that is an excerpt.
	OldBase, NewBase int
	// BothSides makes Context print the lines of a side that has no change too.
	BothSides bool
	Style
}

// Style is what may vary in how lines are printed. The zero value is plain.
type Style struct {
	// The escape sequences that start a header, a range, a removed line and an added one, and that which ends any.
	HeaderColor, RangeColor, OldColor, NewColor, Reset string
	// InitialTab puts a tab before the text, and BareBlanks no space before an empty line.
	InitialTab, BareBlanks bool
	// TabStop, unless it is zero, turns tabs into spaces.
	TabStop int
}

// Paint writes text, in colour if that is not empty.
func (p *Printer) Paint(color, text string) {
	p.Out.PutString(color)
	if p.Out.PutString(text); color != "" {
		p.Out.PutString(p.Reset)
	}
}

// Lines writes each line after a mark, which ends in a space or is one character.
func (p *Printer) Lines(color, mark string, lines [][]byte) {
	if p.InitialTab {
		mark = string(bytes.TrimSuffix([]byte(mark), []byte(" "))) + "\t"
	}
	for _, line := range lines {
		p.Meter.Step(8)
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		if p.Out.PutString(color); p.BareBlanks && len(text) == 0 {
			p.Out.Put(bytes.TrimRight([]byte(mark), " \t"))
		} else {
			p.Out.PutString(mark)
		}
		if p.text(text); color != "" {
			p.Out.PutString(p.Reset)
		}
		if p.Out.PutByte('\n'); !ended {
			p.Out.PutLine(`\ No newline at end of file`)
		}
	}
}

func (p *Printer) text(text []byte) {
	if p.TabStop == 0 {
		p.Out.Put(text)
		return
	}
	for more := true; more; {
		var piece []byte
		piece, text, more = bytes.Cut(text, []byte("\t"))
		if p.Out.Put(piece); more {
			p.Meter.Step(p.TabStop)
			p.Out.Repeat(' ', p.TabStop-len(piece)%p.TabStop)
		}
	}
}

func unifiedRange(s Span, base int) string {
	switch s.Len() {
	case 0:
		return strconv.Itoa(base+s.Start) + ",0"
	case 1:
		return strconv.Itoa(base + s.End)
	}
	return strconv.Itoa(base+s.Start+1) + "," + strconv.Itoa(s.Len())
}

// Range spells a span as its first and last line, or as the line before it if it is empty.
func (s Span) Range(base int, separator string) string {
	if s.Len() <= 1 {
		return strconv.Itoa(base + s.End)
	}
	return strconv.Itoa(base+s.Start+1) + separator + strconv.Itoa(base+s.End)
}

func (p *Printer) heading(text string) {
	if text != "" {
		p.Out.PutByte(' ')
	}
	p.Out.PutLine(text)
}

// Header writes the line with which a unified hunk starts.
func (p *Printer) Header(h Hunk, heading string) {
	p.Paint(p.RangeColor, "@@ -"+unifiedRange(h.Old, p.OldBase)+" +"+unifiedRange(h.New, p.NewBase)+" @@")
	p.heading(heading)
}

// Unified writes a hunk as diff -u does. The heading, which may be empty, follows its ranges.
func (p *Printer) Unified(h Hunk, heading string) {
	p.Header(h, heading)
	at := h.Old.Start
	for _, c := range h.Changes {
		p.Lines("", " ", p.Old[at:c.Old.Start])
		p.Lines(p.OldColor, "-", p.Old[c.Old.Start:c.Old.End])
		p.Lines(p.NewColor, "+", p.New[c.New.Start:c.New.End])
		at = c.Old.End
	}
	p.Lines("", " ", p.Old[at:h.Old.End])
}

// Context writes a hunk as diff -c does.
func (p *Printer) Context(h Hunk, heading string) {
	p.Out.PutString("***************")
	p.heading(heading)
	p.Paint(p.RangeColor, "*** "+h.Old.Range(p.OldBase, ",")+" ****")
	p.contextSide(h.Changes, h.Old, p.Old, p.OldColor, "- ", func(c Change) (Span, Span) { return c.Old, c.New })
	p.Paint(p.RangeColor, "--- "+h.New.Range(p.NewBase, ",")+" ----")
	p.contextSide(h.Changes, h.New, p.New, p.NewColor, "+ ", func(c Change) (Span, Span) { return c.New, c.Old })
}

func (p *Printer) contextSide(changes []Change, whole Span, lines [][]byte, color, mark string, sides func(Change) (own, other Span)) {
	p.Out.PutByte('\n')
	at, shown := whole.Start, p.BothSides
	for _, c := range changes {
		own, other := sides(c)
		if own.Len() == 0 {
			continue
		}
		if p.Lines(color, "  ", lines[at:own.Start]); other.Len() > 0 {
			p.Lines(color, "! ", lines[own.Start:own.End])
		} else {
			p.Lines(color, mark, lines[own.Start:own.End])
		}
		at, shown = own.End, true
	}
	if shown {
		p.Lines(color, "  ", lines[at:whole.End])
	}
}

// Letter is a, d or c, for a change that adds, deletes or does both.
func (c Change) Letter() string {
	switch {
	case c.Old.Len() == 0:
		return "a"
	case c.New.Len() == 0:
		return "d"
	}
	return "c"
}

// Normal writes a change as diff does by default.
func (p *Printer) Normal(c Change) {
	p.Paint(p.RangeColor, c.Old.Range(p.OldBase, ",")+c.Letter()+c.New.Range(p.NewBase, ","))
	p.Out.PutByte('\n')
	if p.Lines(p.OldColor, "< ", p.Old[c.Old.Start:c.Old.End]); c.Letter() == "c" {
		p.Out.PutLine("---")
	}
	p.Lines(p.NewColor, "> ", p.New[c.New.Start:c.New.End])
}
