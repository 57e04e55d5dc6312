package text

import (
	"bytes"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
)

// Favor says how a conflict is settled, if it is.
type Favor uint8

// The choices.
const (
	Neither Favor = iota
	Ours
	Theirs
	Union
)

// Merger merges the changes of two sides.
type Merger struct {
	BaseLabel, OursLabel, TheirsLabel string
	Favor                             Favor
	// ShowBase writes conflicts in the diff3 style.
	ShowBase bool
	// Nesting lengthens the markers, for a merge whose result is merged again.
	Nesting int
}

// region is where the result is not simply our lines.
type region struct {
	base, ours, theirs diff.Span
	take               Favor
}

// Merge returns the merged text, and whether it is free of conflicts.
func (g Merger) Merge(m *budget.Meter, baseText, ourText, theirText []byte) (merged []byte, clean bool) {
	base, ours, theirs := diff.Lines(m, baseText), diff.Lines(m, ourText), diff.Lines(m, theirText)
	regions := overlap(m, ours, theirs, Compare(m, base, ours, Options{Histogram: true}), Compare(m, base, theirs, Options{Histogram: true}))
	if !g.ShowBase {
		regions = narrow(m, regions, ours, theirs)
	}
	ending := "\n"
	if endsInCRLF(base) && (len(ours) == 0 || endsInCRLF(ours)) && (len(theirs) == 0 || endsInCRLF(theirs)) {
		ending = "\r\n"
	}
	put := func(lines [][]byte, span diff.Span, terminate bool) {
		for _, line := range lines[span.Start:span.End] {
			m.Step(4)
			merged = budget.Append(m, merged, line...)
		}
		if terminate && span.Len() > 0 && merged[len(merged)-1] != '\n' {
			merged = budget.AppendString(m, merged, ending)
		}
	}
	marker := func(sign, label string) {
		merged = budget.AppendString(m, merged, strings.TrimSuffix(strings.Repeat(sign, 7+g.Nesting)+" "+label, " ")+ending)
	}
	at, clean := 0, true
	for _, r := range regions {
		put(ours, diff.Span{Start: at, End: r.ours.Start}, false)
		if at = r.ours.End; r.take == Neither {
			r.take = g.Favor
		}
		if r.take&Ours != 0 {
			put(ours, r.ours, r.take == Union)
		}
		if r.take&Theirs != 0 {
			put(theirs, r.theirs, false)
		}
		if r.take == Neither {
			clean = false
			marker("<", g.OursLabel)
			if put(ours, r.ours, true); g.ShowBase {
				marker("|", g.BaseLabel)
				put(base, r.base, true)
			}
			marker("=", "")
			put(theirs, r.theirs, true)
			marker(">", g.TheirsLabel)
		}
	}
	put(ours, diff.Span{Start: at, End: len(ours)}, false)
	return merged, clean
}

func endsInCRLF(lines [][]byte) bool {
	return len(lines) > 0 && bytes.HasSuffix(lines[0], []byte("\r\n"))
}

// overlap groups the changes of both sides that touch in the base.
func overlap(m *budget.Meter, ours, theirs [][]byte, mine, yours []diff.Change) (regions []region) {
	var ourShift, theirShift int // how far each side's lines are from the base's
	for len(mine)+len(yours) > 0 {
		start := 0
		if len(yours) == 0 || len(mine) > 0 && mine[0].Old.Start < yours[0].Old.Start {
			start = mine[0].Old.Start
		} else {
			start = yours[0].Old.Start
		}
		r := region{base: diff.Span{Start: start, End: start}, ours: diff.Span{Start: start + ourShift}, theirs: diff.Span{Start: start + theirShift}}
		absorb := func(changes *[]diff.Change, shift *int, who Favor) bool {
			if len(*changes) == 0 || (*changes)[0].Old.Start > r.base.End {
				return false
			}
			c := (*changes)[0]
			*changes, *shift, r.base.End, r.take = (*changes)[1:], c.New.End-c.Old.End, max(r.base.End, c.Old.End), r.take|who
			return true
		}
		for absorb(&mine, &ourShift, Ours) || absorb(&yours, &theirShift, Theirs) {
			m.Step(8)
		}
		r.ours.End, r.theirs.End = r.base.End+ourShift, r.base.End+theirShift
		if r.take == Union {
			if r.take = Neither; slices.EqualFunc(ours[r.ours.Start:r.ours.End], theirs[r.theirs.Start:r.theirs.End], bytes.Equal) {
				continue
			}
		}
		regions = budget.Append(m, regions, r)
	}
	return regions
}

// narrow shrinks conflicts to the lines in which the sides differ, and joins those at most three lines apart.
func narrow(m *budget.Meter, regions []region, ours, theirs [][]byte) (narrowed []region) {
	for _, r := range regions {
		if r.take != Neither {
			narrowed = budget.Append(m, narrowed, r)
			continue
		}
		for _, c := range Compare(m, ours[r.ours.Start:r.ours.End], theirs[r.theirs.Start:r.theirs.End], Options{Histogram: true}) {
			part := region{
				ours:   diff.Span{Start: r.ours.Start + c.Old.Start, End: r.ours.Start + c.Old.End},
				theirs: diff.Span{Start: r.theirs.Start + c.New.Start, End: r.theirs.Start + c.New.End},
			}
			if last := len(narrowed) - 1; last >= 0 && narrowed[last].take == Neither && part.ours.Start-narrowed[last].ours.End <= 3 {
				narrowed[last].ours.End, narrowed[last].theirs.End = part.ours.End, part.theirs.End
			} else {
				narrowed = budget.Append(m, narrowed, part)
			}
		}
	}
	return narrowed
}
