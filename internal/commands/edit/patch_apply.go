package edit

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/stream"
)

// application is the state of putting hunks into one file.
type application struct {
	lines  [][]byte
	result []byte
	copied int // lines that have been dealt with
	// offset is how far from its stated place the last hunk was found, and growth the lines that hunks have added.
	offset, growth int
	rejected       *stream.Buffer
	failures       int
	inexact        bool
}

func (j *patchJob) applyHunk(number int, h *patchHunk) {
	if j.reversed {
		h.reverse()
	}
	at, fuzz := -1, 0
	for ; !j.skipping && fuzz <= min(j.fuzz, max(h.leading(), h.trailing())); fuzz++ {
		if at = j.locate(h, fuzz); at < 0 && number == 1 && !j.force && j.reversed == j.reverse {
			at = j.tryReversed(h, fuzz)
		}
		if at >= 0 {
			break
		}
	}
	creates := j.side(0).state == missing && at == 0 && len(j.lines) > 0
	if at < 0 || j.skipping || creates || at+h.leading() < j.copied {
		j.reject(number, h)
		return
	}
	j.offset = at - h.oldBase
	j.inexact = j.inexact || fuzz > 0 || j.offset != 0
	if j.verbose || fuzz > 0 || j.offset != 0 {
		j.remark("Hunk #%d succeeded at %d%s.\n", number, at+1+j.growth, describeFit(fuzz, j.offset))
	}
	for _, c := range h.Changes {
		j.copyUpTo(at + c.Old.Start)
		j.write(h.New[c.New.Start:c.New.End])
		j.copied = at + c.Old.End
	}
	j.growth += len(h.New) - len(h.Old)
}

func describeFit(fuzz, offset int) (text string) {
	if fuzz > 0 {
		text = " with fuzz " + strconv.Itoa(fuzz)
	}
	if offset != 0 {
		text += " (offset " + counted(offset, "line") + ")"
	}
	return text
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func (j *patchJob) tryReversed(h *patchHunk, fuzz int) int {
	h.reverse()
	at := j.locate(h, fuzz)
	if at >= 0 {
		finding := "Reversed (or previously applied) patch detected!"
		if j.reversed {
			finding = "Unreversed patch detected!"
		}
		if j.considerReversing(finding); j.reversed != j.reverse {
			j.inexact = true
			return at
		}
	}
	h.reverse()
	return -1
}

// considerReversing takes the answer that the options give, when a patch seems to be the wrong way round.
func (j *patchJob) considerReversing(finding string) {
	done, question := "Assuming -R.", "Assume -R?"
	if j.reversed {
		done, question = "Ignoring -R.", "Ignore -R?"
	}
	switch {
	case j.forward:
		j.say("%s  Skipping patch.\n", finding)
		j.skipping = true
	case j.force:
		j.remark("%s  Applying it anyway.\n", finding)
	case j.batch:
		j.say("%s  %s\n", finding, done)
		j.reversed = !j.reversed
	default:
		j.say("%s  %s [n] \nApply anyway? [n] \n", finding, question)
		j.remark("Skipping patch.\n")
		j.skipping = true
	}
}

// leading and trailing are the lines of context.
func (h *patchHunk) leading() int  { return h.Changes[0].Old.Start }
func (h *patchHunk) trailing() int { return len(h.Old) - h.Changes[len(h.Changes)-1].Old.End }

// locate returns the place nearest its stated one at which a hunk fits, or -1. Fuzz lines of context may differ at
// each end. A hunk with less context at one end than at the other belongs at that end of the file.
func (j *patchJob) locate(h *patchHunk, fuzz int) int {
	guess := max(h.oldBase+j.offset, 0)
	if len(h.Old) == 0 {
		return guess
	}
	context := max(h.leading(), h.trailing())
	head, tail := fuzz+h.leading()-context, fuzz+h.trailing()-context
	lowest, highest := max(j.copied-h.leading()+max(head, 0), 0), len(j.lines)-len(h.Old)+max(tail, 0)
	switch {
	case head < 0 && h.oldBase == 0:
		highest = min(highest, 0)
	case tail < 0:
		lowest = max(lowest, highest)
	}
	head, tail = max(head, 0), max(tail, 0)
	fits := func(at int) bool {
		if at < lowest || at > highest {
			return false
		}
		for i := head; i < len(h.Old)-tail; i++ {
			if !j.sameLine(j.lines[at+i], h.Old[i]) {
				return false
			}
		}
		return true
	}
	guess = min(max(guess, lowest), highest)
	for distance := 0; lowest <= highest && (guess+distance <= highest || guess-distance >= lowest); distance++ {
		if j.c.Step(2); fits(guess + distance) {
			return guess + distance
		}
		if guess-distance >= j.copied && fits(guess-distance) {
			return guess - distance
		}
	}
	return -1
}

func (j *patchJob) sameLine(a, b []byte) bool {
	if j.c.Scan(min(len(a), len(b))); !j.looseSpace {
		return bytes.Equal(a, b)
	}
	j.c.Step(len(a) + len(b))
	a, b = bytes.TrimRight(a, " \t\n"), bytes.TrimRight(b, " \t\n")
	for len(a) > 0 && len(b) > 0 {
		restA, restB := bytes.TrimLeft(a, " \t"), bytes.TrimLeft(b, " \t")
		if len(restA) < len(a) != (len(restB) < len(b)) || restA[0] != restB[0] {
			return false
		}
		a, b = restA[1:], restB[1:]
	}
	return len(a) == len(b)
}

func (j *patchJob) copyUpTo(end int) {
	j.write(j.lines[min(j.copied, end, len(j.lines)):min(end, len(j.lines))])
	j.copied = end
}

func (j *patchJob) write(lines [][]byte) {
	for _, line := range lines {
		j.c.Scan(len(line))
		if n := len(j.result); n > 0 && j.result[n-1] != '\n' {
			j.result = budget.Append(&j.c.Meter, j.result, '\n')
		}
		j.result = budget.Append(&j.c.Meter, j.result, line...)
	}
}

func (j *patchJob) reject(number int, h *patchHunk) {
	j.failures++
	crlf := func(line []byte) bool { return bytes.HasSuffix(line, []byte("\r\n")) }
	switch place := h.oldBase + 1 + j.growth; {
	case j.skipping && j.verbose:
		j.say("Hunk #%d ignored at %d.\n", number, place)
	case j.skipping:
	case len(h.Old) > 0 && len(j.lines) > 0 && crlf(h.Old[0]) != crlf(j.lines[min(h.oldBase, len(j.lines)-1)]):
		j.remark("Hunk #%d FAILED at %d (different line endings).\n", number, place)
	default:
		j.remark("Hunk #%d FAILED at %d.\n", number, place)
	}
	j.inexact = j.inexact || !j.skipping
	out := &j.rejected.Writer
	p := diff.Printer{Pair: &h.Pair, Meter: &j.c.Meter, Out: out, OldBase: h.oldBase + j.growth, NewBase: h.newBase + j.growth}
	p.BothSides = true
	marks, printHunk := [2]string{"*** ", "--- "}, p.Context
	if cmp.Or(j.rejectFormat, j.format) == unifiedFormat {
		marks, printHunk = [2]string{"--- ", "+++ "}, p.Unified
	}
	for i, mark := range marks {
		if s := j.side(i); j.failures == 1 {
			out.PutLine(mark + cmp.Or(s.name, "/dev/null") + s.stamp)
		}
	}
	printHunk(diff.Hunk{Old: diff.Span{End: len(h.Old)}, New: diff.Span{End: len(h.New)}, Changes: h.Changes}, h.heading)
}
