package cli

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

const selectOptions = "-NUM -n --max-count=N, --skip=N, --all, --branches, --tags, --remotes, --not, --since --after=DATE, --until --before=DATE, " +
	"--author=PATTERN, --committer=PATTERN, --grep=PATTERN, --all-match, --invert-grep, -i --regexp-ignore-case, -E --extended-regexp, " +
	"-F --fixed-strings, -P --perl-regexp, --merges, --no-merges, --min-parents=N, --max-parents=N, --first-parent, --full-history, " +
	"--topo-order, --date-order, --reverse, --left-right, --left-only, --right-only, --cherry-pick, --no-walk"

// selection is the commits that the operands and options of log or rev-list pick.
type selection struct {
	*printer
	repo.Walk
	revisions []revision
	// follow is the one path that is followed through renames.
	follow string
	// left holds the commits of the first side of A...B.
	left map[object.ID]bool
	// tests are what a commit must pass.
	tests []func(*object.Commit) bool
}

func (g *git) selection(defaultsToHead bool) *selection {
	s := &selection{printer: &printer{git: g, dateStyle: cmp.Or(g.value("--date"), g.Config.Get("log.date"))}}
	revisions, paths := g.revisionsAndPaths()
	for _, group := range [][2]string{{"--all", "refs/"}, {"--branches", repo.Heads}, {"--tags", repo.Tags}, {"--remotes", repo.Remotes}} {
		if g.has(group[0]) {
			defaultsToHead = false
			for _, id := range g.Tips(group[1]) {
				revisions = append(revisions, revision{id: id, excluded: slices.Contains(g.negated, group[0])})
			}
		}
	}
	if defaultsToHead = defaultsToHead && revisions == nil; defaultsToHead && g.Head().IsZero() {
		fail.Fatal("your current branch '%s' does not have any commits yet", g.Branch())
	}
	if defaultsToHead || g.has("--all") && !g.Head().IsZero() {
		revisions = append(revisions, revision{name: "HEAD", id: g.Head()})
	}
	s.revisions, s.Paths, s.FirstParent, s.FullHistory = revisions, g.Pathspec(paths), g.has("--first-parent"), g.has("--full-history")
	for _, r := range revisions {
		if id, ok := g.PeelTo(r.id, object.KindCommit); ok && r.excluded {
			s.Exclude = append(s.Exclude, id)
		} else if ok {
			s.Include = append(s.Include, id)
		} else if !g.HasObject(r.id) && r.id != repo.EmptyTree {
			fail.Fatal("bad object %s", r.id)
		}
	}
	if s.Connect = g.has("--graph", "--parents"); g.has("--date-order") {
		s.Order = repo.TopologicalByDate
	} else if g.has("--topo-order", "--graph") {
		s.Order = repo.Topological
	}
	if g.has("--follow") {
		if len(paths) != 1 {
			fail.Fatal("--follow requires exactly one pathspec")
		}
		s.follow, s.Paths = g.Inside(paths[0]), nil
	}
	s.markLeft()
	s.addTests()
	s.addSideTests()
	return s
}

func (s *selection) markLeft() {
	s.left = make(map[object.ID]bool)
	for _, r := range s.revisions {
		if r.left {
			for c := range s.History(repo.Walk{Include: []object.ID{s.Peel(r.id)}, Exclude: s.Exclude}) {
				s.left[c.ID] = true
			}
		}
	}
}

// addSideTests selects by the side of A...B that a commit is on, and by whether the other side has its change too.
func (s *selection) addSideTests() {
	if side := s.last("--left-only", "--right-only"); side != "" {
		s.tests = append(s.tests, func(c *object.Commit) bool { return s.left[c.ID] == (side == "--left-only") })
	}
	if s.has("--cherry-pick") {
		if s.Paths != nil {
			fail.Refuse("--cherry-pick with paths", "")
		}
		twinned := s.twins()
		s.tests = append(s.tests, func(c *object.Commit) bool { return !twinned[c.ID] })
	}
}

// twins are the commits whose change both sides have.
func (s *selection) twins() map[object.ID]bool {
	patches, sides, twinned := make(map[object.ID]object.ID), make(map[object.ID]int), make(map[object.ID]bool)
	for c := range s.History(s.Walk) {
		if len(c.Parents) < 2 && len(s.left) > 0 {
			patches[c.ID] = s.patchID(c)
			sides[patches[c.ID]] |= pick(s.left[c.ID], 1, 2)
		}
	}
	for id, patch := range patches {
		twinned[id] = sides[patch] == 3
	}
	return twinned
}

func (g *git) cherry() {
	g.expect(0, 2)
	upstream := g.arg(0, g.Upstream(g.Branch()))
	if upstream == "" {
		fail.With(129, "Could not find a tracked remote branch, please specify <upstream> manually.")
	}
	ends := []string{g.commit(upstream, "unknown commit %s").String(), g.commit(g.arg(1, "HEAD"), "unknown commit %s").String()}
	verbose := g.has("--verbose")
	g.arguments = find("log").parse([]string{"--reverse", "--no-merges", "--right-only", strings.Join(ends, "...")})
	s := g.selection(false)
	twinned := s.twins()
	for c := range s.commits() {
		g.out.PutLine(pick(twinned[c.ID], "- ", "+ ") + c.ID.String() + pick(verbose, " "+c.Subject(), ""))
	}
}

func (g *git) compile(dialect regex.Dialect, o regex.Options, patterns ...string) *regex.Regexp {
	o.Dialect, o.Multiline, o.Bytes = dialect, true, !g.Call.UTF8()
	re, err := regex.CompileAny(g.Kept, patterns, o)
	if fault, ok := err.(*regex.Error); ok && fault.Unsupported { //nolint:errorlint // its documented type
		fail.Refuse(fault.Message, "")
	} else if err != nil {
		fail.Fatal("command line, '%s': %v", patterns[0], err)
	}
	return re
}

func (g *git) dialect() regex.Dialect {
	return map[string]regex.Dialect{"-E": regex.Extended, "-F": regex.Fixed, "-P": regex.Perl}[g.last("-E", "-F", "-P", "--basic-regexp")]
}

func (s *selection) addTests() {
	least, most := s.number("--min-parents", pick(s.has("--merges"), 2, 0)), s.number("--max-parents", pick(s.has("--no-merges"), 1, -1))
	since, until := int64(math.MinInt64), int64(math.MaxInt64)
	if s.has("--since") {
		since = s.ParseDate(s.value("--since"), true).Unix()
	}
	if s.has("--until") {
		until = s.ParseDate(s.value("--until"), true).Unix()
	}
	s.tests = append(s.tests, func(c *object.Commit) bool {
		return len(c.Parents) >= least && (most < 0 || len(c.Parents) <= most) && c.Committer.When >= since && c.Committer.When <= until
	})
	matching := func(patterns []string, wanted bool, field func(*object.Commit) string) {
		if len(patterns) > 0 {
			re := s.compile(s.dialect(), regex.Options{IgnoreCase: s.has("-i")}, patterns...)
			s.tests = append(s.tests, func(c *object.Commit) bool { return re.Match(s.Kept, stream.Bytes(field(c))) == wanted })
		}
	}
	matching(s.values("--author"), true, func(c *object.Commit) string { return s.mapped(c.Author).Person() })
	matching(s.values("--committer"), true, func(c *object.Commit) string { return s.mapped(c.Committer).Person() })
	for patterns := range slices.Chunk(s.values("--grep"), pick(s.has("--all-match"), 1, many)) {
		matching(patterns, !s.has("--invert-grep"), func(c *object.Commit) string { return c.Message })
	}
}

func (s *selection) passes(c *object.Commit) bool {
	return !slices.ContainsFunc(s.tests, func(test func(*object.Commit) bool) bool { return !test(c) })
}

// commits yields those that pass the tests, within --skip and --max-count, in the order that was asked for.
func (s *selection) commits() iter.Seq[*object.Commit] {
	all := s.History(s.Walk)
	if s.has("--no-walk") && s.Exclude == nil {
		var listed []*object.Commit
		for _, id := range s.Include {
			listed = append(listed, s.Commit(id))
		}
		slices.SortStableFunc(listed, func(a, b *object.Commit) int { return cmp.Compare(b.Committer.When, a.Committer.When) })
		all = slices.Values(slices.Compact(listed))
	}
	return s.limit(all)
}

func (s *selection) limit(all iter.Seq[*object.Commit]) iter.Seq[*object.Commit] {
	limited := func(yield func(*object.Commit) bool) {
		skip, left := s.number("--skip", 0), s.number("--max-count", -1)
		for c := range all {
			if left != 0 && s.passes(c) {
				if skip--; skip < 0 {
					if left--; !yield(c) {
						return
					}
				}
			}
			if left == 0 {
				return
			}
		}
	}
	if !s.has("--reverse") {
		return limited
	}
	list := slices.Collect(iter.Seq[*object.Commit](limited))
	slices.Reverse(list)
	return slices.Values(list)
}

// pickaxe returns the test of -S or -G for a change, or nil.
func (d *differ) pickaxe() func(repo.Change) bool {
	if !d.has("-S", "-G") {
		return nil
	}
	re := d.compile(pick(d.has("-G", "--pickaxe-regex"), regex.Extended, regex.Fixed), regex.Options{IgnoreCase: d.has("-i")}, d.value("-S")+d.value("-G"))
	count := func(data []byte) (n int) {
		for at := 0; at < len(data); n++ {
			start, end := re.Find(d.Kept, data, at)
			if start < 0 {
				break
			}
			at = max(end, start+1)
		}
		return n
	}
	return func(c repo.Change) bool {
		defer d.M.ReleaseTo(d.M.Held())
		if d.has("-S") {
			return count(d.Content(c.Old)) != count(d.Content(c.New))
		}
		compared := d.compareSides(c)
		matches := func(line []byte) bool { return re.Match(d.Kept, bytes.TrimSuffix(line, []byte("\n"))) }
		for _, change := range compared.Changes {
			if slices.ContainsFunc(compared.Old[change.Old.Start:change.Old.End], matches) || slices.ContainsFunc(compared.New[change.New.Start:change.New.End], matches) {
				return true
			}
		}
		return false
	}
}
