package cli

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/regex"
)

type grepper struct {
	*git
	re *regex.Regexp
	// each has the patterns that must all match a file, with --all-match.
	each          []*regex.Regexp
	before, after int
	found, spoken bool
	buffer        []byte
	meters        []budget.Meter
	clones        []*regex.Regexp // of re, for the workers
}

func (g *git) grep() {
	patterns := g.values("-e")
	if patterns == nil && len(g.args) == 0 && len(g.paths) > 0 {
		patterns, g.paths = g.paths[:1], g.paths[1:]
	} else if patterns == nil && len(g.args) == 0 {
		fail.Fatal("no pattern given")
	} else if patterns == nil {
		patterns, g.args = []string{g.args[0]}, g.args[1:]
	}
	options := regex.Options{IgnoreCase: g.has("-i"), Word: g.has("-w")}
	s := &grepper{git: g, re: g.compile(g.dialect(), options, strings.Split(strings.Join(patterns, "\n"), "\n")...)}
	s.before, s.after = g.number("-B", g.number("-C", 0)), g.number("-A", g.number("-C", 0))
	for _, pattern := range pick(g.has("--all-match"), patterns, nil) {
		s.each = append(s.each, g.compile(g.dialect(), options, pattern))
	}
	revisions, paths := g.revisionsAndPaths()
	spec := g.here(paths)
	for _, r := range revisions {
		for _, e := range g.Flatten(g.treeNamed(r.id.String()), spec) {
			s.search(r.name+":", repo.Side{Entry: e})
		}
	}
	if revisions == nil {
		var sides []repo.Side
		for _, e := range g.Index().Entries {
			if spec.Match(e.Path) && (sides == nil || sides[len(sides)-1].Path != e.Path) {
				sides = append(sides, repo.Side{Entry: e.Entry, OnDisk: !g.has("--cached")})
			}
		}
		if g.has("--untracked") {
			for _, path := range g.Scan(repo.Scan{Spec: spec, Others: repo.OtherFiles, SkipSubmodules: true}).Untracked {
				sides = append(sides, repo.Side{Path: path, Mode: object.Regular, OnDisk: true})
			}
			slices.SortFunc(sides, func(a, b repo.Side) int { return strings.Compare(a.Path, b.Path) })
		}
		for size := 16; len(sides) > 0 && !s.done(); size = min(4*size, 1024) { // a reader that wants little does not wait for much
			batch := sides[:min(size, len(sides))]
			for _, side := range s.sift(batch) {
				s.search("", side)
			}
			sides = sides[len(batch):]
		}
	}
	if !s.found {
		fail.With(1, "")
	}
}

func (s *grepper) done() bool { return s.found && (s.quiet || !s.out.Wanted()) }

// sift drops the files of the work tree in which workers find no match.
func (s *grepper) sift(sides []repo.Side) (left []repo.Side) {
	if s.has("--cached", "-v", "-L") {
		return sides
	}
	for len(s.meters) < budget.Workers() {
		s.meters, s.clones = append(s.meters, budget.Meter{}), append(s.clones, s.re.Clone())
	}
	entries, barren := make([]files.Entry, len(sides)), make([]bool, len(sides))
	for i, side := range sides {
		s.Files.Walk(s.Root+side.Path, files.WalkOptions{}, func(e *files.Entry) files.Action {
			entries[i] = *e
			return files.Stop
		})
	}
	s.Files.Flush()
	var next atomic.Int64
	s.M.Parallel(s.meters, func(worker int, m *budget.Meter) {
		for i := int(next.Add(1)) - 1; i < len(sides); i = int(next.Add(1)) - 1 {
			barren[i] = lacks(m, s.clones[worker], &entries[i])
		}
	})
	for i, side := range sides {
		if !barren[i] {
			left = append(left, side)
		}
	}
	return left
}

// lacks reports whether a file comes in one read and has no match.
func lacks(m *budget.Meter, re *regex.Regexp, e *files.Entry) bool {
	if e.Err != nil || !e.IsRegular() {
		return false
	}
	in, err := e.Scan(m)
	if err != nil {
		return false
	}
	defer in.Close()
	data := in.Chunk()
	if rest, _ := in.Remaining(); rest > 0 || in.Err() != nil {
		return false
	}
	start, _ := re.FindLine(m, data, 0, '\n')
	return start < 0
}

// read returns a file of the work tree, in a buffer that the next takes over.
func (s *grepper) read(path string) ([]byte, bool) {
	in, err := s.Files.Open(s.Root + path)
	if err != nil {
		return nil, false
	}
	defer in.Close()
	s.buffer = s.buffer[:0]
	for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
		s.buffer = budget.Append(s.Kept, s.buffer, chunk...)
	}
	return s.buffer, in.Err() == nil
}

// hits returns the numbers of the selected lines, from zero.
func (s *grepper) hits(data []byte) (hits []int) {
	most, invert := pick(s.quiet || s.has("-l", "-L"), min(1, uint(s.number("--max-count", -1))), uint(s.number("--max-count", -1))), s.has("-v")
	for from, line := 0, 0; from < len(data) && uint(len(hits)) < most; {
		start, end := s.re.FindLine(s.Kept, data, from, '\n')
		missed := data[from:pick(start < 0, len(data), start)]
		next := line + bytes.Count(missed, []byte("\n")) + pick(start < 0 && data[len(data)-1] != '\n', 1, 0)
		for ; invert && line < next && uint(len(hits)) < most; line++ {
			hits = budget.Append(s.M, hits, line)
		}
		if start < 0 {
			break
		}
		if from, line = end+1, next+1; !invert {
			hits = budget.Append(s.M, hits, next)
		}
	}
	return hits
}

func (s *grepper) search(prefix string, side repo.Side) {
	if !side.Mode.IsRegular() || s.done() {
		return
	}
	defer s.M.ReleaseTo(s.M.Held())
	var data []byte
	if ok := false; !side.OnDisk {
		data = s.Blob(side.File)
	} else if data, ok = s.read(side.Path); !ok {
		return
	}
	var hits []int
	if !slices.ContainsFunc(s.each, func(re *regex.Regexp) bool { start, _ := re.FindLine(s.Kept, data, 0, '\n'); return start < 0 }) {
		hits = s.hits(data)
	}
	binary := hits != nil && !s.has("--text") && (text.IsBinary(data) || s.Attribute(side.Path, "diff") == repo.Off)
	if s.has("-L") != (hits == nil) || binary && s.has("-I") {
		return
	}
	switch name := prefix + s.listed(side.Path); {
	case s.quiet:
	case s.has("-l", "-L"):
		s.record(name)
	case s.has("--count"):
		s.out.PutLine(pick(s.has("-h"), "", name+pick(s.nul, "\x00", ":")) + itoa(len(hits)))
	case binary:
		s.out.PutLine("Binary file " + name + " matches")
	default:
		s.printHits(name, diff.Lines(s.M, data), hits)
	}
	s.found = true
}

func (s *grepper) printHits(name string, lines [][]byte, hits []int) {
	numbered, named, only := s.has("-n") || s.Config.Bool("grep.linenumber", false), !s.has("-h", "--heading"), s.has("-o")
	if s.spoken && s.has("--break") {
		s.out.PutByte('\n')
		s.spoken = false
	}
	heading, next := pick(s.has("--heading"), name+"\n", ""), -1
	for k, hit := range hits {
		start, end := max(hit-s.before, next, 0), min(hit+s.after+1, len(lines))
		if k+1 < len(hits) {
			end = min(end, hits[k+1])
		}
		s.out.PutString(pick(s.spoken && s.before+s.after > 0 && start != next, "--\n", "") + heading)
		for i := start; i < end; i++ {
			mark, line := pick(s.nul, "\x00", pick(i == hit, ":", "-")), bytes.TrimSuffix(lines[i], []byte("\n"))
			lead := pick(named, name+mark, "") + pick(numbered, itoa(i+1)+mark, "")
			if !only || i != hit {
				s.out.PutLine(lead + string(line))
				continue
			}
			for from, to := s.re.Find(s.Kept, line, 0); from >= 0 && to > from; from, to = s.re.Find(s.Kept, line, to) {
				s.out.PutLine(lead + string(line[from:to]))
			}
		}
		heading, next, s.spoken = "", end, true
	}
}
