package text

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
)

// Patch is the change to one file, as git apply reads it: exactly, with no fuzz.
type Patch struct {
	// Old is empty for a new file, and New for one that is deleted.
	Old, New         string
	OldMode, NewMode object.Mode
	Git, Copy        bool
	// Base is the abbreviated id of the file that the patch was made from, and Result of what it makes.
	Base, Result string
	Hunks        []Hunk
}

// Hunk replaces lines.
type Hunk struct {
	Old, New           [][]byte
	OldStart, NewStart int
	// Context counts the lines on both sides, and trailing those of them at the end.
	Context, trailing int
	// Text is the hunk as it was given.
	Text [][]byte
}

// Name is the file that the patch is about.
func (p *Patch) Name() string { return cmp.Or(p.New, p.Old) }

// Reverse makes the patch undo itself.
func (p *Patch) Reverse() {
	p.Old, p.New, p.OldMode, p.NewMode = p.New, p.Old, p.NewMode, p.OldMode
	p.Base, p.Result = p.Result, p.Base
	for i := range p.Hunks {
		h := &p.Hunks[i]
		h.Old, h.New, h.OldStart, h.NewStart = h.New, h.Old, h.NewStart, h.OldStart
	}
}

type patchReader struct {
	m         *budget.Meter
	lines     [][]byte
	at, strip int
	recount   bool
}

func (r *patchReader) cut(ahead int, prefix string) (string, bool) {
	if r.m.Step(2); r.at+ahead >= len(r.lines) || !bytes.HasPrefix(r.lines[r.at+ahead], []byte(prefix)) {
		return "", false
	}
	return strings.TrimRight(string(r.lines[r.at+ahead][len(prefix):]), "\r\n"), true
}

func (r *patchReader) starts(ahead int, prefix string) bool {
	_, ok := r.cut(ahead, prefix)
	return ok
}

func (r *patchReader) corrupt() { fail.With(128, "error: corrupt patch at line %d", r.at+1) }

// ParsePatches reads the patches in a text, and takes so many directories off each name.
func ParsePatches(m *budget.Meter, data []byte, strip int, recount bool) (patches []Patch) {
	r := patchReader{m: m, lines: diff.Lines(m, data), strip: strip, recount: recount}
	m.ReserveEach(len(r.lines), 128)
	for r.at < len(r.lines) {
		var p Patch
		if names, ok := r.cut(0, "diff --git "); ok {
			p.Old, p.Git = fileName(names[:len(names)/2], strip), true
			p.New = p.Old
		} else if r.starts(0, "@@ -") {
			fail.With(128, "error: patch fragment without header at line %d: %s", r.at+1, bytes.TrimSpace(r.lines[r.at]))
		} else if !r.starts(0, "--- ") || !r.starts(1, "+++ ") || !r.starts(2, "@@ -") {
			r.at++
			continue
		} else {
			r.at--
		}
		for r.at++; r.header(&p); {
			r.at++
		}
		if !p.Git && p.Old != "" && p.New != "" {
			if !strings.HasPrefix(p.New, p.Old) { // of two names for one file, one is a backup's
				p.Old = p.New
			}
			p.New = p.Old
		}
		for r.starts(0, "@@ -") {
			p.Hunks = append(p.Hunks, r.hunk())
		}
		if p.Name() == "" {
			r.corrupt()
		}
		patches = append(patches, p)
	}
	return patches
}

func fileName(text string, strip int) string {
	text, _, _ = strings.Cut(text, "\t")
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		text = unquoted
	}
	if text == "/dev/null" {
		return ""
	}
	for ; strip > 0 && strings.Contains(text, "/"); strip-- {
		_, text, _ = strings.Cut(text, "/")
	}
	return text
}

func (r *patchReader) header(p *Patch) bool {
	for _, field := range []string{
		"--- ", "+++ ", "old mode ", "new mode ", "deleted file mode ", "new file mode ", "rename from ", "rename to ", "copy from ", "copy to ",
		"index ", "similarity index ", "dissimilarity index ", "GIT binary patch", "Binary files ",
	} {
		value, ok := r.cut(0, field)
		if !ok {
			continue
		}
		number, _ := strconv.ParseUint(value, 8, 32)
		mode := object.Mode(number)
		if strings.HasSuffix(field, "mode ") && mode != object.Regular && mode != object.Executable && mode != object.Symlink {
			fail.Refuse("a patch with the mode "+value, "")
		}
		switch field {
		case "--- ":
			p.Old = fileName(value, r.strip)
		case "+++ ":
			p.New = fileName(value, r.strip)
		case "old mode ":
			p.OldMode = mode
		case "new mode ":
			p.NewMode = mode
		case "deleted file mode ":
			p.OldMode, p.New = mode, ""
		case "new file mode ":
			p.NewMode, p.Old = mode, ""
		case "rename from ", "copy from ":
			p.Old, p.Copy = fileName(value, r.strip-1), field[0] == 'c'
		case "rename to ", "copy to ":
			p.New = fileName(value, r.strip-1)
		case "index ":
			ids, _, _ := strings.Cut(value, " ")
			p.Base, p.Result, _ = strings.Cut(ids, "..")
		case "GIT binary patch", "Binary files ":
			fail.Refuse("a binary patch", "")
		}
		return true
	}
	return false
}

func (r *patchReader) span(text string) (start, count int) {
	first, length, _ := strings.Cut(text[1:], ",")
	start, err := strconv.Atoi(first)
	count, fault := strconv.Atoi(cmp.Or(length, "1"))
	if err != nil || fault != nil {
		r.corrupt()
	}
	return start, count
}

func (r *patchReader) hunk() (h Hunk) {
	fields := strings.Fields(string(r.lines[r.at]))
	if len(fields) < 4 {
		r.corrupt()
	}
	var oldCount, newCount int
	start := r.at
	h.OldStart, oldCount = r.span(fields[1])
	h.NewStart, newCount = r.span(fields[2])
	more := func() bool {
		if r.recount {
			return r.at < len(r.lines) && strings.IndexByte(" +-\n", r.lines[r.at][0]) >= 0
		}
		return len(h.Old) != oldCount || len(h.New) != newCount
	}
	for r.at++; more(); r.at++ {
		if r.at == len(r.lines) || strings.IndexByte(" +-\n", r.lines[r.at][0]) < 0 || !bytes.HasSuffix(r.lines[r.at], []byte("\n")) {
			r.corrupt()
		}
		sign, line := r.lines[r.at][0], r.lines[r.at][min(len(r.lines[r.at])-1, 1):]
		if r.starts(1, `\ `) {
			line, r.at = line[:len(line)-1], r.at+1
		}
		if sign != '+' {
			h.Old = append(h.Old, line)
		}
		if sign != '-' {
			h.New = append(h.New, line)
		}
		if sign == '+' || sign == '-' {
			h.trailing = 0
		} else {
			h.Context, h.trailing = h.Context+1, h.trailing+1
		}
	}
	h.Text = r.lines[start:r.at]
	return h
}

// Apply returns the patched text, and the numbers of the hunks that were not found. Unless it is loose, a hunk with
// no context at an end must be at that end of the file.
func (p *Patch) Apply(m *budget.Meter, lines [][]byte, loose bool) (result []byte, rejected []int) {
	for i, h := range p.Hunks {
		atStart, atEnd := h.OldStart == 0 || h.OldStart == 1 && !loose, h.trailing == 0 && !loose
		expected, found := min(max(h.NewStart-1, 0), len(lines)), -1
		for try := 0; try <= 2*len(lines) && found < 0; try++ {
			at := expected + (try+1)/2*(try%2*2-1)
			m.Step(4)
			if end := at + len(h.Old); at >= 0 && end <= len(lines) && (!atStart || at == 0) && (!atEnd || end == len(lines)) &&
				slices.EqualFunc(lines[at:end], h.Old, func(a, b []byte) bool { m.Step(2); return bytes.Equal(a, b) }) {
				found = at
			}
		}
		if found < 0 {
			rejected = append(rejected, i)
			continue
		}
		m.Step(len(lines) >> 2)
		lines = slices.Replace(lines, found, found+len(h.Old), h.New...)
	}
	for _, line := range lines {
		result = budget.Append(m, result, line...)
	}
	return result, rejected
}
