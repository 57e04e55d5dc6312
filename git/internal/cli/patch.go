package cli

import (
	"bytes"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
)

func (d *differ) printPatch(c repo.Change) {
	switch c.Status {
	case 'U':
		d.out.PutLine("* Unmerged path " + d.path(c.New))
		return
	case 'T':
		gone, come := c, c
		gone.Status, gone.New.File, come.Status, come.Old.File = 'D', object.File{}, 'A', object.File{}
		d.printPatch(gone)
		d.printPatch(come)
		return
	}
	defer d.M.ReleaseTo(d.M.Held())
	oldName, newName := d.quote(d.oldPrefix+strings.TrimPrefix(d.path(c.Old), "/")), d.quote(d.newPrefix+strings.TrimPrefix(d.path(c.New), "/"))
	header, essential := d.patchHeader(c)
	header = "diff --git " + oldName + " " + newName + "\n" + header
	oldName, newName = pick(c.Old.Exists(), oldName, "/dev/null"), pick(c.New.Exists(), newName, "/dev/null")
	var compared comparison
	if c.Old.ID != c.New.ID {
		compared = d.compareSides(c)
	}
	if compared.binary {
		if d.has("--binary") {
			fail.Refuse("a binary patch", "")
		}
		d.out.PutString(header + "Binary files " + oldName + " and " + newName + " differ\n")
		return
	}
	label := func(name string) string { return name + pick(strings.Contains(name, " "), "\t\n", "\n") }
	printer := diff.Printer{Pair: &compared.Pair, Meter: d.M, Out: d.out}
	heading, searched := "", 0
	for hunk := range compared.Hunks(d.context) {
		if header != "" {
			d.out.PutString(header + "--- " + label(oldName) + "+++ " + label(newName))
			header = ""
		}
		for at := hunk.Old.Start - 1; at >= searched; at-- {
			if line := compared.Old[at]; startsDefinition(line) {
				heading = strings.ToValidUTF8(string(bytes.TrimRight(line[:min(len(line), 80)], blanks)), "")
				break
			}
		}
		if searched = hunk.Old.Start; d.has("--word-diff") {
			d.printWords(printer, hunk, heading)
		} else {
			printer.Unified(hunk, heading)
		}
	}
	if essential {
		d.out.PutString(header)
	}
}

func startsDefinition(line []byte) bool {
	return line[0]|0x20 >= 'a' && line[0]|0x20 <= 'z' || line[0] == '_' || line[0] == '$'
}

// patchHeader also says whether it is worth printing without a hunk.
func (d *differ) patchHeader(c repo.Change) (header string, essential bool) {
	switch {
	case c.Status == 'A':
		header = "new file mode " + c.New.Mode.String() + "\n"
	case c.Status == 'D':
		header = "deleted file mode " + c.Old.Mode.String() + "\n"
	case c.Old.Mode != c.New.Mode:
		header = "old mode " + c.Old.Mode.String() + "\nnew mode " + c.New.Mode.String() + "\n"
	}
	if c.Status == 'R' {
		header += "similarity index " + itoa(c.Score) + "%\nrename from " + d.quote(d.path(c.Old)) + "\nrename to " + d.quote(d.path(c.New)) + "\n"
	}
	if essential = header != ""; c.Old.ID != c.New.ID {
		header += "index " + d.abbreviate(c.Old.ID) + ".." + d.abbreviate(c.New.ID) + pick(c.Old.Mode == c.New.Mode, " "+c.New.Mode.String(), "") + "\n"
	}
	return header, essential
}

// printWords writes a hunk as --word-diff does.
func (d *differ) printWords(p diff.Printer, hunk diff.Hunk, heading string) {
	p.Header(hunk, heading)
	at := hunk.New.Start
	context := func(end int) {
		for _, line := range p.New[at:end] {
			d.out.PutLine(strings.TrimSuffix(string(line), "\n"))
		}
	}
	for _, c := range hunk.Changes {
		context(c.New.Start)
		at = c.New.End
		before, after := d.splitWords(p.Old[c.Old.Start:c.Old.End]), d.splitWords(p.New[c.New.Start:c.New.End])
		if c.New.Len() == 0 {
			d.putMarked("[-", before.text, "-]")
			continue
		}
		done := 0
		for _, w := range text.Compare(d.M, before.words, after.words, text.Options{}) {
			oldStart, oldEnd := before.extent(w.Old)
			start, end := after.extent(w.New)
			d.out.Put(after.text[done:start])
			d.putMarked("[-", before.text[oldStart:oldEnd], "-]")
			d.putMarked("{+", after.text[start:end], "+}")
			done = end
		}
		d.out.Put(after.text[done:])
	}
	context(hunk.New.End)
}

type wording struct {
	text  []byte
	words [][]byte
}

func (d *differ) splitWords(lines [][]byte) (w wording) {
	for _, line := range lines {
		w.text = append(budget.Append(d.M, w.text, bytes.TrimSuffix(line, []byte("\n"))...), '\n')
	}
	d.M.Step(len(w.text))
	for start, i := 0, 0; i < len(w.text); i++ {
		if strings.IndexByte(blanks, w.text[i]) >= 0 {
			if i > start {
				w.words = budget.Append(d.M, w.words, w.text[start:i])
			}
			start = i + 1
		}
	}
	return w
}

// extent is where some words lie in the text. No words lie just after the one before.
func (w wording) extent(span diff.Span) (start, end int) {
	if span.End > 0 {
		last := w.words[span.End-1]
		end = cap(w.text) - cap(last) + len(last)
	}
	if span.Len() == 0 {
		return end, end
	}
	return cap(w.text) - cap(w.words[span.Start]), end
}

func (d *differ) putMarked(open string, words []byte, end string) {
	for line := range bytes.Lines(words) {
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		d.out.PutString(pick(len(text) > 0, open+string(text)+end, "") + pick(ended, "\n", ""))
	}
}

func (d *differ) checkWhitespace(c repo.Change) {
	defer d.M.ReleaseTo(d.M.Held())
	if c.Status == 'U' {
		return
	}
	compared := d.compareSides(c)
	report := func(line int, what string) {
		d.out.Printf("%s:%d: %s\n", d.path(c.New), line+1, what)
		d.faulty = true
	}
	for _, change := range compared.Changes {
		for i := change.New.Start; i < change.New.End; i++ {
			line := strings.TrimSuffix(string(compared.New[i]), "\n")
			if d.M.Step(32); len(line) >= 7 && strings.Contains("<=>|", line[:1]) && line[:7] == strings.Repeat(line[:1], 7) && (len(line) == 7 || line[7] <= ' ') {
				report(i, "leftover conflict marker")
			}
			if faults := whitespaceFaults(line); faults != "" {
				report(i, faults+".\n+"+line)
			}
		}
	}
	if now := blankTail(compared.New); now > blankTail(compared.Old) {
		report(len(compared.New)-now, "new blank line at EOF.")
	}
}

func whitespaceFaults(line string) string {
	var faults []string
	solid := strings.TrimRight(line, blanks)
	if solid != line {
		faults = append(faults, "trailing whitespace")
	}
	if strings.Contains(solid[:len(solid)-len(strings.TrimLeft(solid, " \t"))], " \t") {
		faults = append(faults, "space before tab in indent")
	}
	return strings.Join(faults, ", ")
}

func blankTail(lines [][]byte) (n int) {
	for n < len(lines) && len(bytes.Trim(lines[len(lines)-1-n], blanks)) == 0 {
		n++
	}
	return n
}
