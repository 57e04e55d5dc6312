package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/units"
)

// suspect is a version of the file, with the lines that may have come from it.
type suspect struct {
	*object.Commit
	side     repo.Side
	lines    []blamed
	previous *suspect
}

// blamed is a line, by its number in the final version and in its suspect's.
type blamed struct {
	final, own int
	*suspect
}

func (g *git) blame() {
	g.expect(1, 2)
	operands := g.operands()
	if _, ok := g.Resolve(operands[0]); !ok && !g.dashes {
		slices.Reverse(operands)
	}
	path, revision := g.Inside(operands[len(operands)-1]), pick(len(operands) == 2, operands[0], "HEAD")
	if strings.Contains(revision, "..") {
		fail.Refuse("blame of a range of commits", "")
	}
	top := &suspect{Commit: g.Commit(g.commit(revision, "bad revision '%s'"))}
	if top.side.Entry = (object.Entry{Path: path, File: g.Lookup(top.Tree, path)}); top.side.Mode <= object.Directory && (len(operands) == 2 || g.Index().Get(path, 0) == nil) {
		fail.Fatal("no such path %s in %s", pick(len(operands) == 2, path, "'"+path+"'"), revision)
	}
	if len(operands) == 1 && g.Root != "" {
		if now := g.Working(path); now.File != top.side.File {
			nobody := object.Signature{Name: "Not Committed Yet", Email: "not.committed.yet"}
			if when, ok := g.Call.Shell.Now(); ok {
				nobody = repo.At(nobody, when.In(g.Zone()))
			}
			top = &suspect{Commit: &object.Commit{Tree: g.Index().Tree(), Parents: []object.ID{top.ID}, Author: nobody, Committer: nobody, Message: "Version of " + path + " from " + path}, side: now}
		}
	}
	lines := diff.Lines(g.M, g.Content(top.side))
	g.M.ReserveEach(len(lines), 96)
	top.lines = g.blameRanges(lines, path)
	var result []blamed
	for pending := []*suspect{top}; len(pending) > 0; {
		g.M.Step(8 * len(pending))
		slices.SortStableFunc(pending, func(a, b *suspect) int { return cmp.Compare(b.Committer.When, a.Committer.When) })
		s := pending[0]
		pending = g.passBlame(s, pending[1:])
		for _, l := range s.lines {
			result = append(result, blamed{l.final, l.own, s})
		}
	}
	slices.SortFunc(result, func(a, b blamed) int { return a.final - b.final })
	if g.has("--porcelain", "--line-porcelain") {
		g.printBlameRecords(result, lines)
	} else if result != nil {
		g.printBlame(result, lines, path)
	}
}

func (g *git) blameRanges(lines [][]byte, path string) (chosen []blamed) {
	locate := func(text string, from, otherwise int) int {
		if pattern, ok := strings.CutPrefix(text, "/"); ok {
			re := g.compile(regex.Basic, regex.Options{}, strings.TrimSuffix(pattern, "/"))
			at := slices.IndexFunc(lines[min(from, len(lines)):], func(line []byte) bool { return re.Match(g.Kept, line) })
			if at < 0 {
				fail.Fatal("-L parameter '%s' starting at line %d: No match", strings.TrimSuffix(pattern, "/"), from+1)
			}
			return from + at + 1
		}
		n, err := strconv.Atoi(cmp.Or(text, itoa(otherwise)))
		if err != nil || n == 0 && text != "" {
			fail.Refuse("the line range '"+text+"'", "-L START,END")
		}
		return pick(strings.HasPrefix(text, "+"), from+n-1, pick(n < 0, from+n+1, n))
	}
	wanted := make([]bool, len(lines))
	for _, span := range g.values("-L") {
		first, last, _ := strings.Cut(span, ",")
		start := locate(first, 0, 1)
		if start > len(lines) {
			fail.Fatal("file %s has only %s", path, plural(len(lines), "line"))
		}
		end := locate(last, max(start, 0), len(lines))
		g.M.Step(len(lines))
		for i := max(min(start, end), 1); i <= min(max(start, end), len(lines)); i++ {
			wanted[i-1] = true
		}
	}
	for i := range lines {
		if wanted[i] || !g.has("-L") {
			chosen = append(chosen, blamed{final: i, own: i})
		}
	}
	return chosen
}

// passBlame hands the lines that a parent also has over to it.
func (g *git) passBlame(s *suspect, pending []*suspect) []*suspect {
	defer g.M.ReleaseTo(g.M.Held())
	var parents []*suspect
	for _, id := range s.Parents {
		p := &suspect{Commit: g.Commit(id)}
		if p.side.Entry = (object.Entry{Path: s.side.Path, File: g.Lookup(p.Tree, s.side.Path)}); p.side.Mode <= object.Directory {
			renamed, ok := g.Origin(p.Tree, s.Tree, s.side.Path)
			if p.side = renamed.Old; !ok {
				continue
			}
		}
		if parents = append(parents, p); p.side.ID == s.side.ID {
			parents = []*suspect{p}
			break
		}
	}
	for _, p := range parents {
		var changes []diff.Change
		if s.previous = cmp.Or(s.previous, p); p.side.ID != s.side.ID && len(s.lines) > 0 {
			changes = text.Compare(g.M, diff.Lines(g.M, g.Content(p.side)), diff.Lines(g.M, g.Content(s.side)), text.Options{Indent: true, Key: g.lineKey()})
		}
		g.M.Step(4 * len(s.lines))
		shift := 0
		s.lines = slices.DeleteFunc(s.lines, func(l blamed) bool {
			for ; len(changes) > 0 && changes[0].New.End <= l.own; changes = changes[1:] {
				shift = changes[0].Old.End - changes[0].New.End
			}
			inherited := len(changes) == 0 || l.own < changes[0].New.Start
			if inherited {
				p.lines = append(p.lines, blamed{final: l.final, own: l.own + shift})
			}
			return inherited
		})
		if at := slices.IndexFunc(pending, func(other *suspect) bool { return other.ID == p.ID && other.side.Path == p.side.Path }); at >= 0 {
			pending[at].lines = slices.SortedFunc(slices.Values(append(pending[at].lines, p.lines...)), func(a, b blamed) int { return a.own - b.own })
		} else if p.lines != nil {
			pending = append(pending, p)
		}
	}
	s.lines = slices.Clone(s.lines)
	return pending
}

func (g *git) printBlame(result []blamed, lines [][]byte, path string) {
	p := printer{git: g}
	who := func(l blamed) string {
		return pick(g.has("--show-email"), "<"+p.mapped(l.Author).Email+">", p.mapped(l.Author).Name)
	}
	digits, authors, names, owns, renamed := pick(g.has("-l"), 39, 0), 0, 0, 0, g.has("--show-name")
	for _, l := range result {
		digits, authors = max(digits, len(g.Abbreviate(l.ID, g.number("--abbrev", 0)))), max(authors, units.Width(who(l)))
		names, owns, renamed = max(names, len(l.side.Path)), max(owns, len(itoa(l.own+1))), renamed || l.side.Path != path
	}
	style := pick(g.has("-t"), "raw", cmp.Or(g.value("--date"), "iso"))
	for _, l := range result {
		line := (pick(len(l.Parents) == 0 && !g.has("--root"), "^", "") + l.ID.String())[:min(digits+1, 40)]
		line += pick(renamed, fmt.Sprintf(" %-*s", names, l.side.Path), "") + pick(g.has("--show-number"), fmt.Sprintf(" %*d", owns, l.own+1), "")
		if !g.has("-s") {
			line += " (" + padding{width: authors}.apply(who(l)) + " " + padding{width: pick(style == "relative", 22, 0)}.apply(g.date(l.Author, style))
		}
		g.out.Printf("%s %*d) %s\n", line, len(itoa(result[len(result)-1].final+1)), l.final+1, strings.TrimSuffix(string(lines[l.final]), "\n"))
	}
}

func (g *git) printBlameRecords(result []blamed, lines [][]byte) {
	p, described := printer{git: g}, make(map[object.ID]bool)
	for i, groupEnd := 0, 0; i < len(result); i++ {
		l, count := result[i], ""
		if i == groupEnd {
			for groupEnd < len(result) && result[groupEnd] == (blamed{l.final + groupEnd - i, l.own + groupEnd - i, l.suspect}) {
				groupEnd++
			}
			count = " " + itoa(groupEnd-i)
		}
		if g.out.Printf("%s %d %d%s\n", l.ID, l.own+1, l.final+1, count); !described[l.ID] || g.has("--line-porcelain") {
			for k, who := range []object.Signature{p.mapped(l.Author), p.mapped(l.Committer)} {
				g.out.Printf("%[1]s %s\n%[1]s-mail <%[3]s>\n%[1]s-time %[4]d\n%[1]s-tz %[5]s\n", pick(k == 0, "author", "committer"), who.Name, who.Email, who.When, who.Zone)
			}
			if g.out.PutString("summary " + firstLine(l.Message) + "\n" + pick(len(l.Parents) == 0 && !g.has("--root"), "boundary\n", "")); l.previous != nil {
				g.out.Printf("previous %s %s\n", l.previous.ID, g.quote(l.previous.side.Path))
			}
			g.out.PutLine("filename " + g.quote(l.side.Path))
			described[l.ID] = true
		}
		g.out.PutLine("\t" + strings.TrimSuffix(string(lines[l.final]), "\n"))
	}
}
