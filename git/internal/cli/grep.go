package cli

import (
	"bytes"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/regex"
)

type grepper struct {
	*git
	re *regex.Regexp
	// each has the patterns that must all match a file, with --all-match.
	each          []*regex.Regexp
	before, after int
	found, spoken bool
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
				sides = append(sides, repo.Side{Entry: object.Entry{Path: path, File: object.File{Mode: object.Regular}}, OnDisk: true})
			}
			slices.SortFunc(sides, func(a, b repo.Side) int { return strings.Compare(a.Path, b.Path) })
		}
		for _, side := range sides {
			s.search("", side)
		}
	}
	if !s.found {
		fail.With(1, "")
	}
}

func (s *grepper) search(prefix string, side repo.Side) {
	if !side.Mode.IsRegular() || s.found && (s.quiet || !s.out.Wanted()) {
		return
	}
	defer s.M.ReleaseTo(s.M.Held())
	var data []byte
	if !side.OnDisk {
		data = s.Blob(side.File)
	} else if content, err := s.Files.ReadFile(s.M, s.Root+side.Path); err == nil {
		data = content
	} else {
		return
	}
	has := func(re *regex.Regexp) bool { start, _ := re.FindLine(s.Kept, data, 0, '\n'); return start >= 0 }
	var lines [][]byte
	var hits []int
	if invert := s.has("-v"); (invert || has(s.re)) && !slices.ContainsFunc(s.each, func(re *regex.Regexp) bool { return !has(re) }) {
		lines = diff.Lines(s.M, data)
		for i, most := 0, s.number("--max-count", -1); i < len(lines) && len(hits) != most; i++ {
			if lines[i] = bytes.TrimSuffix(lines[i], []byte("\n")); s.re.Match(s.Kept, lines[i]) != invert {
				hits = append(hits, i)
			}
		}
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
		s.printHits(name, lines, hits)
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
