package edit

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/diff"
)

const whiteSpace = " \t\n\v\f\r"

func isSpace(c byte) bool { return c == ' ' || c-'\t' < 5 }

// key appends what counts of a line.
func (d *differ) key(dst, line []byte) []byte {
	if d.space >= ignoreTrailingSpace {
		line = bytes.TrimRight(line, whiteSpace)
	}
	switch {
	case d.space >= ignoreAllSpace:
		n := len(dst)
		dst = append(dst, line...)
		for _, c := range line {
			if dst[n] = c; !isSpace(c) {
				n++
			}
		}
		dst = dst[:n]
	case d.space&(ignoreSpaceChange|ignoreTabExpansion) != 0:
		dst = d.appendRespaced(dst, line)
	default:
		dst = append(dst, line...)
	}
	if d.ignoreCase {
		for i, c := range dst {
			if c-'A' < 26 {
				dst[i] = c + 0x20
			}
		}
	}
	return dst
}

func (d *differ) appendRespaced(dst, line []byte) []byte {
	squeezes := d.space >= ignoreSpaceChange
	for i, c := range line {
		switch {
		case !isSpace(c) || !squeezes && c != '\t':
			dst = append(dst, c)
		case !squeezes:
			spaces := d.tabSize - len(dst)%d.tabSize
			if spaces > 8 {
				d.c.Reserve(2 * spaces)
			}
			dst = append(dst, strings.Repeat(" ", spaces)...)
		case !isSpace(line[i+1]):
			dst = append(dst, ' ')
		}
	}
	return dst
}

func (d *differ) matters(line []byte) bool {
	d.c.Step(4)
	if line = command.Chomp(line, '\n'); d.ignoreBlank {
		if len(line) == 0 || d.space >= ignoreTrailingSpace && len(bytes.TrimLeft(line, whiteSpace)) == 0 {
			return false
		}
	}
	return d.trivial == nil || !d.trivial.Match(&d.patterns, line)
}

// compareTexts prints the differences, and reports whether there are none.
func (d *differ) compareTexts(sides [2]*side, contents [2][]byte) (same bool) {
	m := &d.c.Meter
	var lines [2][][]byte
	for i, content := range contents {
		if d.stripCR {
			m.Reserve(len(content))
			content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
		}
		lines[i] = diff.Lines(m, content)
	}
	options := diff.Options{Horizon: max(d.horizon, d.context), Minimal: d.minimal}
	if d.space != 0 || d.ignoreCase {
		options.Key = d.key
	}
	pair := &diff.Pair{Old: lines[0], New: lines[1], Changes: diff.Compare(m, lines[0], lines[1], options)}
	if same = len(pair.Changes) == 0; d.ignoreBlank || d.trivial != nil {
		pair.Trivial = func(c diff.Change) bool {
			return !slices.ContainsFunc(pair.Old[c.Old.Start:c.Old.End], d.matters) &&
				!slices.ContainsFunc(pair.New[c.New.Start:c.New.End], d.matters)
		}
		same = !slices.ContainsFunc(pair.Changes, func(c diff.Change) bool { return !pair.Trivial(c) })
	}
	if !d.brief && (!same || d.printsCommonLines()) {
		d.print(sides, &diff.Printer{Pair: pair, Meter: m, Out: d.c.Stdout, Style: d.style})
	}
	return same
}

func (d *differ) print(sides [2]*side, p *diff.Printer) {
	if sides[0].parent != nil {
		p.Out.PutLine("diff" + d.switches() + " " + d.quotedLabel(sides, 0) + " " + d.quotedLabel(sides, 1))
	}
	if d.format == unifiedFormat || d.format == contextFormat {
		d.printHunks(sides, p)
		return
	}
	changes := p.Changes
	if p.Trivial != nil {
		changes = slices.DeleteFunc(changes, p.Trivial)
	}
	switch d.format {
	case sideBySideFormat:
		d.printColumns(p, changes)
	case mergedFormat:
		d.printMerged(p, changes)
	case edFormat:
		d.printEd(sides, p, changes)
	case rcsFormat:
		printRCS(p, changes)
	default:
		for _, c := range changes {
			p.Normal(c)
		}
	}
}

func (d *differ) quotedLabel(sides [2]*side, i int) string {
	if i < len(d.labels) {
		return d.labels[i]
	}
	return quoteName(sides[i].path)
}

// quoteName writes a name as a C string if it has a space or worse.
func quoteName(name string) string {
	var text []byte
	for _, c := range []byte(name) {
		switch i := strings.IndexByte("\a\b\t\n\v\f\r\"\\", c); {
		case i >= 0:
			text = append(text, '\\', `abtnvfr"\`[i])
		case c < ' ' || c > 0x7f:
			text = fmt.Appendf(text, `\%03o`, c)
		default:
			text = append(text, c)
		}
	}
	if len(text) == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + string(text) + `"`
}

func (d *differ) printHunks(sides [2]*side, p *diff.Printer) {
	marks, printHunk, layout := [2]string{"--- ", "+++ "}, p.Unified, "2006-01-02 15:04:05.000000000 -0700"
	if d.format == contextFormat {
		if marks, printHunk = [2]string{"*** ", "--- "}, p.Context; !d.c.UTF8() {
			layout = "Mon Jan _2 15:04:05 2006"
		}
	}
	for i, s := range sides {
		header := marks[i] + d.quotedLabel(sides, i)
		if i >= len(d.labels) {
			header += "\t" + s.ModTime.In(datetime.Zone(d.c.Getenv("TZ"))).Format(layout)
		}
		p.Paint(p.HeaderColor, header)
		p.Out.PutByte('\n')
	}
	heading, searched := "", 0
	for hunk := range p.Hunks(d.context) {
		for i := hunk.Old.Start - 1; i >= searched && d.function != nil; i-- {
			if line := command.Chomp(p.Old[i], '\n'); d.function.Match(&d.patterns, line) {
				line = bytes.TrimLeft(line, whiteSpace)
				heading = string(bytes.TrimRight(line[:min(len(line), 40)], whiteSpace))
				break
			}
		}
		searched = hunk.Old.Start
		printHunk(hunk, heading)
	}
}

func (d *differ) printEd(sides [2]*side, p *diff.Printer, changes []diff.Change) {
	for _, c := range slices.Backward(changes) {
		p.Out.PutLine(c.Old.Range(0, ",") + c.Letter())
		inserting := c.New.Len() > 0
		for _, line := range p.New[c.New.Start:c.New.End] {
			if !inserting {
				p.Out.PutLine("a")
			}
			// A lone dot would end the text.
			if line = command.Chomp(line, '\n'); string(line) == "." {
				p.Out.PutLine("..\n.\ns/.//")
			} else {
				p.Out.Put(line)
				p.Out.PutByte('\n')
			}
			inserting = string(line) != "."
		}
		if inserting {
			p.Out.PutLine(".")
		}
	}
	for i, lines := range [...][][]byte{p.Old, p.New} {
		if len(lines) > 0 && !bytes.HasSuffix(lines[len(lines)-1], []byte("\n")) {
			d.c.Errorf("%s: No newline at end of file\n", d.label(sides, i))
		}
	}
}

func printRCS(p *diff.Printer, changes []diff.Change) {
	for _, c := range changes {
		if c.Old.Len() > 0 {
			p.Out.PutLine("d" + strconv.Itoa(c.Old.Start+1) + " " + strconv.Itoa(c.Old.Len()))
		}
		if c.New.Len() > 0 {
			p.Out.PutLine("a" + strconv.Itoa(c.Old.End) + " " + strconv.Itoa(c.New.Len()))
		}
		for _, line := range p.New[c.New.Start:c.New.End] {
			p.Out.Put(line)
		}
	}
}

// eachGroup visits the changes, and the common lines between them, in order.
func eachGroup(p *diff.Pair, changes []diff.Change, visit func(group diff.Change, common bool)) {
	var at diff.Change
	common := func(oldEnd, newEnd int) {
		if at.Old.End < oldEnd || at.New.End < newEnd {
			visit(diff.Change{Old: diff.Span{Start: at.Old.End, End: oldEnd}, New: diff.Span{Start: at.New.End, End: newEnd}}, true)
		}
	}
	for _, c := range changes {
		common(c.Old.Start, c.New.Start)
		visit(c, false)
		at = c
	}
	common(len(p.Old), len(p.New))
}
