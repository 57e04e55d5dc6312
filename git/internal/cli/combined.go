package cli

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/diff"
)

// combinedLine is a line of a merge's result, with the lines of its two parents that were dropped before it. Sets of
// parents are bits.
type combinedLine struct {
	addedTo int
	lost    []lostLine
	shown   bool
}

type lostLine struct {
	text []byte
	from int
}

func (l *combinedLine) differs() bool { return l.addedTo != 0 || l.lost != nil }

// printCombined writes the dense combined diff of a file against two parents.
func (d *differ) printCombined(result repo.Side, parents []object.File) {
	defer d.M.ReleaseTo(d.M.Held())
	if len(parents) != 2 {
		fail.Refuse("a combined diff of more than two parents", "-m")
	}
	content := d.Content(result)
	final := diff.Lines(d.M, content)
	d.M.ReserveEach(len(final)+1, 48)
	lines, binary := make([]combinedLine, len(final)+1), text.IsBinary(content)
	for i, parent := range parents {
		data := d.Blob(parent)
		old := diff.Lines(d.M, data)
		binary = binary || text.IsBinary(data)
		for _, c := range text.Compare(d.M, old, final, d.compare) {
			for at := c.New.Start; at < c.New.End; at++ {
				lines[at].addedTo |= 1 << i
			}
			lines[c.New.Start].lost = d.joinLost(lines[c.New.Start].lost, old[c.Old.Start:c.Old.End], 1<<i)
		}
	}
	sameMode := parents[0].Mode == result.Mode && parents[1].Mode == result.Mode
	if !selectCombined(lines, d.context) && sameMode && !result.OnDisk && !binary {
		return
	}
	d.out.Printf("diff --cc %s\nindex %s,%s..%s\n", d.quote(result.Path), d.abbreviate(parents[0].ID), d.abbreviate(parents[1].ID),
		d.abbreviate(pick(result.OnDisk, object.ID{}, result.ID)))
	added := !parents[0].Exists() && !parents[1].Exists()
	if added {
		d.out.Printf("new file mode %s\n", result.Mode)
	} else if !sameMode {
		d.out.Printf("%smode %s,%s%s\n", pick(result.Exists(), "", "deleted file "), parents[0].Mode, parents[1].Mode, pick(result.Exists(), ".."+result.Mode.String(), ""))
	}
	if binary {
		d.out.PutLine("Binary files differ")
		return
	}
	d.out.Printf("--- %s\n+++ %s\n", pick(added, "/dev/null", d.quote(d.oldPrefix+result.Path)), pick(result.Exists(), d.quote(d.newPrefix+result.Path), "/dev/null"))
	if result.Exists() {
		d.printCombinedHunks(lines, final)
	}
}

// joinLost merges the lines that one more parent lost at a place with those that are there.
func (d *differ) joinLost(known []lostLine, lines [][]byte, parent int) (joined []lostLine) {
	d.M.ReserveEach(len(known)+len(lines), 64)
	var texts [][]byte
	for _, l := range known {
		texts = append(texts, l.text)
	}
	at := 0
	end := diff.Change{Old: diff.Span{Start: len(known), End: len(known)}}
	for _, c := range append(diff.Compare(d.M, texts, lines, diff.Options{}), end) {
		for ; at < c.Old.End; at++ {
			joined = append(joined, lostLine{known[at].text, known[at].from | pick(at < c.Old.Start, parent, 0)})
		}
		for _, line := range lines[c.New.Start:c.New.End] {
			joined = append(joined, lostLine{line, parent})
		}
	}
	return joined
}

// selectCombined marks the hunks in which the result is not simply one parent's, with their context.
func selectCombined(lines []combinedLine, context int) (some bool) {
	for start := 0; start < len(lines); start++ {
		if !lines[start].differs() {
			continue
		}
		end, sets := start, 0
		for at := start; at < len(lines) && at < end+context+pick(at == start, 1, 0); at++ {
			if l := &lines[at]; l.differs() {
				end, sets = at+pick(l.addedTo != 0, 1, 0), sets|1<<l.addedTo&^1
				for _, lost := range l.lost {
					sets |= 1 << lost.from
				}
			}
		}
		last := min(end+1, len(lines))
		for at := start; at < last && sets != 1<<1 && sets != 1<<2; at++ {
			if lines[at].differs() {
				for k := max(at-context, 0); k < min(at+context+pick(lines[at].addedTo != 0 || context == 0, 1, 0), len(lines)); k++ {
					lines[k].shown, some = true, true
				}
			}
		}
		start = last - 1
	}
	return some
}

func (d *differ) printCombinedHunks(lines []combinedLine, final [][]byte) {
	var numbers [2]int // of each parent's lines so far
	count := func(at int) {
		for i := range numbers {
			for _, lost := range lines[at].lost {
				numbers[i] += lost.from >> i & 1
			}
			if at < len(final) {
				numbers[i] += 1 - lines[at].addedTo>>i&1
			}
		}
	}
	put := func(set int, sign string, line []byte) {
		d.out.PutLine(pick(set&1 != 0, sign, " ") + pick(set&2 != 0, sign, " ") + strings.TrimSuffix(string(line), "\n"))
	}
	for at, heading := 0, []byte(nil); at < len(lines); {
		if !lines[at].shown {
			if count(at); at < len(final) && startsDefinition(final[at]) {
				heading = bytes.TrimRight(final[at][:min(len(final[at]), 40)], blanks)
			}
			at++
			continue
		}
		start, before := at, numbers
		for ; at < len(lines) && lines[at].shown; at++ {
			count(at)
		}
		ranges := fmt.Sprintf("-%d,%d -%d,%d +%d,%d", before[0]+1, numbers[0]-before[0], before[1]+1, numbers[1]-before[1], start+1, min(at, len(final))-start)
		d.out.PutLine("@@@ " + ranges + " @@@" + pick(len(heading) > 1, " "+string(heading[:max(len(heading)-1, 0)]), "")) // git drops the last byte
		for i, l := range slices.All(lines[start:at]) {
			for _, lost := range l.lost {
				put(lost.from, "-", lost.text)
			}
			if start+i < len(final) {
				put(l.addedTo, "+", final[start+i])
			}
		}
		heading = nil
	}
}
