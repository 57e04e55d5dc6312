package edit

import (
	"bytes"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// existence is what a patch says of one side of a file.
type existence uint8

const (
	present existence = iota
	empty
	missing
)

// patchSide is what the headers say of the old or the new file.
type patchSide struct {
	name, stamp string // name is empty if there is none
	state       existence
	mode        uint64 // as git numbers it, or 0
}

func (s *patchSide) permissions() fs.FileMode { return fs.FileMode(s.mode) & fs.ModePerm }

// filePatch is the part of a patch that is about one file.
type filePatch struct {
	sides               [2]patchSide
	index, prerequisite string
	format              diffFormat
	git, binary         bool
	renames, copies     bool
	indent              int
	stripsCR            bool
	// preamble is the text before the first hunk, which is at line start.
	preamble [][]byte
	start    int
	hunks    []*patchHunk
	// fault is what is wrong after the last of the hunks.
	fault     error
	truncated bool
}

// patchReader finds the patches in a text that may hold anything else too.
type patchReader struct {
	*patchOptions
	meter    *budget.Meter
	lines    [][]byte
	pos      int
	trailing bool // text followed the last patch
	starred  int  // the line after the last that began with three stars
	patch    *filePatch
}

// next returns the next patch, or nil at the end.
func (r *patchReader) next() *filePatch {
	p, first := &filePatch{}, r.pos
	r.patch, r.trailing = p, r.pos < len(r.lines)
	r.meter.Reserve(512)
	for ; r.pos < len(r.lines) && !p.binary; r.pos++ {
		r.meter.Step(16 + len(r.lines[r.pos])>>4)
		whole := stream.String(r.lines[r.pos])
		line := strings.TrimLeft(whole, " \t")
		if p.git && strings.HasPrefix(line, "diff --git ") {
			break
		}
		if p.format = r.startOfHunks(line); p.format != unsetFormat {
			p.indent = len(whole) - len(line)
			p.stripsCR = !r.keepCR && strings.HasSuffix(stream.String(r.lines[max(r.pos-1, first)]), "\r\n")
			p.preamble, p.start = r.lines[first:r.pos], r.pos+1
			r.readHunks()
			return p
		}
		r.readHeader(strings.TrimRight(line, "\r\n"))
	}
	if !p.git {
		return nil
	}
	p.format, p.preamble, p.start = unifiedFormat, r.lines[first:r.pos], r.pos+1
	return p
}

func (r *patchReader) startOfHunks(line string) diffFormat {
	following := ""
	if r.pos+1 < len(r.lines) {
		following = stream.String(bytes.TrimLeft(r.lines[r.pos+1], " \t"))
	}
	format := unsetFormat
	switch sides := &r.patch.sides; {
	case strings.HasPrefix(line, "@@ -"):
		format = unifiedFormat
	case strings.HasPrefix(line, "********") && strings.HasPrefix(following, "*** "):
		format = contextFormat
	case strings.HasPrefix(following, "< ") || strings.HasPrefix(following, "> "):
		if _, _, ok := parseNormalCommand(line); ok {
			format, *sides = normalFormat, [2]patchSide{}
		}
	}
	if r.format != unsetFormat && r.format != format {
		return unsetFormat
	}
	return format
}

func (r *patchReader) readHeader(line string) {
	p := r.patch
	word, rest, _ := strings.Cut(line, " ")
	switch {
	case word == "***":
		p.sides[0], r.starred = r.parseSide(rest, p.sides[0]), r.pos+1
	case word == "+++", word == "---" && r.starred == r.pos && r.pos > 0:
		p.sides[1] = r.parseSide(rest, p.sides[1])
	case word == "---":
		p.sides[0] = r.parseSide(rest, p.sides[0])
	case word == "Index:":
		p.index = r.stripName(strings.TrimSpace(rest))
	case word == "Prereq:":
		p.prerequisite, _, _ = strings.Cut(strings.TrimSpace(rest), " ")
	case strings.HasPrefix(line, "diff --git "):
		before, after := splitGitNames(line[len("diff --git "):])
		p.git, p.sides = true, [2]patchSide{{name: r.stripName(before)}, {name: r.stripName(after)}}
	case p.git:
		p.readGitHeader(line)
	}
}

func (p *filePatch) readGitHeader(line string) {
	split := strings.LastIndexByte(line, ' ') + 1
	mode, _ := strconv.ParseUint(line[split:], 8, 32)
	switch line[:split] {
	case "old mode ":
		p.sides[0].mode = mode
	case "new mode ":
		p.sides[1].mode = mode
	case "deleted file mode ":
		p.sides[0].mode, p.sides[1].state = mode, missing
	case "new file mode ":
		p.sides[1].mode, p.sides[0].state = mode, missing
	}
	if strings.HasPrefix(line, "index ") && mode != 0 {
		p.sides[0].mode, p.sides[1].mode = mode, mode
	}
	if strings.HasPrefix(line, "index ") && strings.Contains(line, "..e69de29") { // the hash of an empty file
		p.sides[1].state = max(p.sides[1].state, empty)
	}
	p.renames = p.renames || strings.HasPrefix(line, "rename from ")
	p.copies = p.copies || strings.HasPrefix(line, "copy from ")
	p.binary = line == "GIT binary patch" || strings.HasPrefix(line, "Binary files ")
}

// cutName takes a name, which may be a C string, from the start of text. Any other ends at one of the separators.
func cutName(text, separators string) (name, rest string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		name, _ = strconv.Unquote(quoted)
		return name, text[len(quoted):]
	}
	if end := strings.IndexAny(text, separators); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

func splitGitNames(text string) (before, after string) {
	if i := strings.Index(text, " b/"); i >= 0 && text[0] != '"' {
		return text[:i], text[i+1:]
	}
	before, text = cutName(text, " ")
	after, _ = cutName(strings.TrimLeft(text, " "), "\t")
	return before, after
}

func (r *patchReader) parseSide(text string, s patchSide) patchSide {
	separators := " "
	if text = strings.TrimLeft(text, " "); strings.Contains(text, "\t") {
		separators = "\t"
	}
	name, stamp := cutName(text, separators)
	s.name, s.stamp = r.stripName(strings.TrimRight(name, " ")), stamp
	if name == "/dev/null" {
		s.name, s.state = "", missing
	}
	for _, layout := range [...]string{"2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05", time.ANSIC} {
		if t, err := time.Parse(layout, strings.TrimSpace(stamp)); err == nil && t.Unix() == 0 {
			s.state = missing
		}
	}
	return s
}

// stripName applies -p. It returns "" if there are not that many directories.
func (r *patchReader) stripName(name string) string {
	if !r.hasStrip {
		return name[strings.LastIndexByte(name, '/')+1:]
	}
	for n := r.strip; n > 0 && name != ""; n-- {
		_, name, _ = strings.Cut(name, "/")
		name = strings.TrimLeft(name, "/")
	}
	return name
}
