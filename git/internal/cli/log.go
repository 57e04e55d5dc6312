package cli

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/stream"
)

const logOptions = selectOptions + ", " + diffOptions + ", --oneline, --pretty --format[=FORMAT], --date=STYLE, --abbrev-commit, --no-abbrev-commit, " +
	"--decorate[=MODE], --no-decorate, --graph, --parents, --follow, -S=TEXT, -G=PATTERN, --pickaxe-regex, -m, --cc, -g --walk-reflogs, -q --quiet"

// logger prints commits with their changes.
type logger struct {
	*selection
	diff *differ
	// style is a built-in format, or empty for format.
	style, format string
	// terminated formats end each commit with a newline, where the others put one between commits.
	terminated         bool
	abbreviated, begun bool
	unfinished         bool // the last commit's text has no final newline
	wanted             func(repo.Change) bool
	graph              *graph
	known              map[object.ID][]repo.Change // of commits that --follow has passed
}

func (g *git) logger() *logger {
	l := &logger{selection: g.selection(true), diff: g.differ(!g.quiet && (g.name == "show" || g.has("--cc"))), style: "medium"}
	l.wanted = l.diff.pickaxe()
	format := cmp.Or(g.Config.Get("format.pretty"), "medium")
	if last := g.last("--oneline", "--format"); last == "--oneline" || last == "" && g.name == "reflog" {
		format = "oneline"
	} else if last != "" {
		format = g.value("--format")
	}
	l.abbreviated = g.enabled("--abbrev-commit", g.has("--oneline") || g.name == "reflog" || g.Config.Bool("log.abbrevcommit", false))
	switch kind, custom, _ := strings.Cut(format, ":"); {
	case kind == "format" || kind == "tformat":
		l.style, l.format, l.terminated = "", custom, kind == "tformat"
	case format == "" || strings.Contains(format, "%"):
		l.style, l.format, l.terminated = "", format, true
	case format == "reference":
		l.style, l.format, l.terminated, l.dateStyle = "", "%h (%s, %ad)", true, cmp.Or(l.dateStyle, "short")
	case slices.Contains([]string{"oneline", "short", "medium", "full", "fuller", "raw"}, format):
		l.style, l.terminated = format, format == "oneline"
	case format == "email" || format == "mboxrd":
		fail.Refuse("--pretty="+format, "")
	default:
		fail.Fatal("invalid --pretty format: %s", format)
	}
	if l.wanted != nil || l.follow != "" || g.has("--diff-filter") {
		l.known = make(map[object.ID][]repo.Change)
		l.tests = append([]func(*object.Commit) bool{l.changesSomething}, l.tests...)
	}
	return l
}

func (g *git) log() {
	l := g.logger()
	if g.name == "reflog" || g.has("--walk-reflogs") {
		l.walkReflog()
		return
	}
	if g.has("--graph") {
		if g.has("--reverse") {
			fail.Fatal("options '--reverse' and '--graph' cannot be used together")
		}
		l.startGraph()
		return
	}
	for c := range l.commits() {
		l.printCommit(c)
	}
}

func (l *logger) startGraph() {
	all, shown := slices.Collect(l.History(l.Walk)), make(map[object.ID]bool)
	for _, c := range all {
		shown[c.ID] = l.passes(c)
	}
	l.tests, l.graph = nil, &graph{meter: l.M}
	for c := range l.limit(slices.Values(slices.DeleteFunc(all, func(c *object.Commit) bool { return !shown[c.ID] }))) {
		parents := slices.Clone(c.Parents[:min(len(c.Parents), pick(l.FirstParent, 1, many))])
		l.graph.advance(c.ID, slices.DeleteFunc(parents, func(id object.ID) bool { return !shown[id] }))
		l.printCommit(c)
	}
}

func (l *logger) walkReflog() {
	if len(l.revisions) != 1 || l.has("--reverse", "--graph") || l.Paths != nil {
		fail.Refuse("walking a reflog with several refs, paths, --reverse or --graph", "")
	}
	name := l.revisions[0].name
	for c := range l.limit(func(yield func(*object.Commit) bool) {
		for i, e := range l.Reflog(l.FullRef(name)) {
			if l.logged = (&logged{e, name, i}); !e.New.IsZero() && !yield(l.Commit(e.New)) {
				return
			}
		}
	}) {
		l.printCommit(c)
	}
}

func (l *logger) changesSomething(c *object.Commit) bool {
	if len(c.Parents) > 1 && !l.FirstParent {
		return false
	}
	defer l.M.ReleaseTo(l.M.Held())
	changes := l.changes(l.parentTree(c), c)
	if l.follow != "" && len(changes) == 1 && changes[0].Status == 'A' {
		if renamed, ok := l.Origin(l.parentTree(c), c.Tree, l.follow); ok {
			changes, l.follow = []repo.Change{renamed}, renamed.Old.Path
		}
	}
	if len(changes) > 0 {
		l.Kept.ReserveEach(len(changes), 200)
		l.known[c.ID] = changes
	}
	return len(changes) > 0
}

func (l *logger) changes(from object.ID, c *object.Commit) []repo.Change {
	if known, ok := l.known[c.ID]; ok {
		return known
	}
	changes := l.diff.arrange(l.DiffTrees(from, c.Tree, pick(l.follow == "", l.Paths, l.Literal(l.follow))))
	return slices.DeleteFunc(changes, func(c repo.Change) bool { return l.wanted != nil && !l.wanted(c) })
}

func (l *logger) printCommit(c *object.Commit) {
	defer l.M.ReleaseTo(l.M.Held())
	switch stored := l.Commit(c.ID); {
	case !l.diff.prints():
		l.printHeader(c, "")
	case len(stored.Parents) < 2 || l.FirstParent:
		l.printHeader(c, "")
		l.printChanges(l.changes(l.parentTree(stored), stored))
	case l.has("-m"):
		for _, parent := range stored.Parents {
			if changes := l.changes(l.TreeOf(parent), stored); len(changes) > 0 {
				l.printHeader(c, " (from "+l.spellIDs([]object.ID{parent}, l.abbreviated)+")")
				l.printChanges(changes)
			}
		}
	default:
		if l.printHeader(c, ""); l.name == "show" || l.has("--cc") {
			l.printMerge(stored)
		}
	}
}

func (l *logger) printHeader(c *object.Commit, from string) {
	end := pick(l.nul, "\x00", "\n")
	if l.begun && !l.terminated {
		l.out.PutString(pick(l.unfinished, "", l.graph.padding(!l.unfinished)) + end)
	}
	l.begun, l.mark = true, pick(l.left[c.ID], "<", "")
	text := l.describe(c, from)
	l.unfinished = !strings.HasSuffix(text, "\n")
	l.graph.write(l.out, text, pick(l.has("--left-right"), cmp.Or(l.mark, ">"), "*"))
	if l.terminated && (l.style != "" || l.format != "") {
		l.out.PutString(l.graph.padding(!l.unfinished) + end)
	}
}

func (l *logger) describe(c *object.Commit, from string) string {
	if l.style == "" {
		return l.expand(l.format, c)
	}
	ids := []object.ID{c.ID}
	if l.has("--parents") {
		ids = append(ids, c.Parents...)
	}
	line := pick(l.has("--left-right") && l.graph == nil, cmp.Or(l.mark, ">")+" ", "") + l.spellIDs(ids, l.abbreviated) + from
	if l.enabled("--decorate", slices.Contains([]string{"true", "short", "full"}, l.Config.Get("log.decorate"))) && l.value("--decorate") != "no" && l.value("--decorate") != "auto" {
		line += l.expand("%d", c)
	}
	switch {
	case l.style == "oneline" && l.logged != nil:
		return line + " " + l.selector(false) + ": " + l.logged.Why
	case l.style == "oneline":
		return line + " " + c.Subject()
	case l.logged != nil:
		line += "\nReflog: " + l.selector(false) + " (" + l.logged.Who.Person() + ")\nReflog message: " + l.logged.Why
	}
	return "commit " + line + "\n" + l.details(l.style, c)
}

// besideGraph runs a differ whose lines each start with the graph.
func (l *logger) besideGraph(work func(*differ)) {
	if l.graph == nil {
		work(l.diff)
		return
	}
	d, inner, fresh := *l.diff, *l.git, true
	inner.out = stream.Direct(l.M.Budget, stream.TargetFunc(func(p []byte) error {
		for line := range bytes.Lines(p) {
			l.out.PutString(l.graph.padding(fresh))
			l.out.Put(line)
			fresh = line[len(line)-1] == '\n'
		}
		return nil
	}))
	d.git, d.width = &inner, d.width-l.graph.width
	work(&d)
}

func (l *logger) printChanges(changes []repo.Change) {
	if len(changes) > 0 {
		l.besideGraph(func(d *differ) {
			if l.style != "oneline" && (l.style != "" || l.format != "") {
				d.out.PutLine(pick(d.stat && d.patch, "---", ""))
			}
			d.print(changes)
		})
	}
}

// printMerge shows the files that differ from every parent, but counts against the first.
func (l *logger) printMerge(c *object.Commit) {
	changes := l.changes(l.parentTree(c), c)
	l.besideGraph(func(d *differ) {
		if l.style != "" || l.format != "" {
			d.out.PutByte('\n')
		}
		counts := *d
		counts.patch, counts.raw, counts.nameOnly, counts.nameStatus = false, false, false, false
		counts.print(changes)
		separate := counts.prints()
		for _, change := range changes {
			parents, letters := []object.File{change.Old.File}, string(change.Status)
			for _, parent := range c.Parents[1:] {
				parents = append(parents, l.Lookup(l.TreeOf(parent), change.New.Path))
				letters += string(repo.NewChange("", parents[len(parents)-1], change.New.File).Status)
			}
			switch {
			case slices.Contains(parents[1:], change.New.File):
			case d.raw:
				fail.Refuse("--raw for a merge", "-m")
			case d.nameOnly || d.nameStatus:
				d.record(pick(d.nameOnly, "", letters+"\t") + d.quote(change.New.Path))
			case d.patch:
				d.out.PutString(pick(separate, "\n", ""))
				d.printCombined(change.New, parents)
				separate = false
			}
		}
	})
}

func (g *git) show() {
	l := g.logger()
	if l.Exclude != nil || g.has("--max-count", "--graph") {
		g.log()
		return
	}
	for _, r := range l.revisions {
		for ; g.Kind(r.id) == object.KindTag; r.id = g.Tag(r.id).Target {
			tag := g.Tag(r.id)
			g.out.PutString(pick(l.begun, "\n", "") + "tag " + tag.Name + "\n")
			if l.style != "oneline" {
				g.out.PutString("Tagger: " + tag.Tagger.Person() + "\n" + pick(l.style == "medium", "Date:   "+g.date(tag.Tagger, l.dateStyle)+"\n", ""))
			}
			g.out.PutString("\n" + tag.Message)
			l.begun = true
		}
		switch kind, data := g.Read(r.id); kind {
		case object.KindBlob:
			g.out.Put(data)
		case object.KindTree:
			g.out.PutString(pick(l.begun, "\n", "") + "tree " + r.name + "\n\n")
			for _, e := range g.Entries(r.id) {
				g.out.PutLine(e.Path + pick(e.Mode == object.Directory, "/", ""))
			}
			l.begun = true
		default:
			if c := g.Commit(r.id); l.passes(c) && (l.Paths == nil || g.TreesDiffer(g.parentTree(c), c.Tree, l.Paths)) {
				l.printCommit(c)
			}
		}
	}
}

func (g *git) reflog() {
	switch action := g.arg(0, ""); action {
	case "show":
		g.args = g.args[1:]
	case "expire", "delete", "exists":
		fail.Refuse("reflog "+action, "")
	}
	g.log()
}

func (g *git) revList() {
	if !g.has("--all", "--branches", "--tags", "--remotes") {
		g.expect(1, many)
	}
	l := g.logger()
	var left, right int
	var listed []*object.Commit
	for c := range l.commits() {
		listed = append(listed, c)
		if l.mark = pick(l.left[c.ID], "<", ">"); l.left[c.ID] {
			left++
		} else {
			right++
		}
		line := pick(g.has("--left-right"), l.mark, "") + l.spellIDs(append([]object.ID{c.ID}, pick(g.has("--parents"), c.Parents, nil)...), l.abbreviated)
		switch {
		case g.has("--count"):
		case l.style == "oneline":
			g.out.PutLine(line + " " + c.Subject())
		case l.style == "":
			g.out.PutLine(pick(g.has("--no-commit-header"), "", "commit "+line+"\n") + l.expand(l.format, c))
		case g.has("--format"):
			g.out.PutLine("commit " + line + "\n" + l.details(l.style, c))
		default:
			g.out.PutLine(line)
		}
	}
	if g.has("--count") {
		g.out.PutLine(pick(g.has("--left-right"), itoa(left)+"\t"+itoa(right), itoa(left+right)))
	}
	if g.has("--objects") {
		l.printObjects(listed)
	}
}

// printObjects lists the tags that were named, and the trees and files of some commits, each once.
func (l *logger) printObjects(commits []*object.Commit) {
	if l.Exclude != nil || l.Paths != nil || l.has("--count") {
		fail.Refuse("rev-list --objects with a range, paths or --count", "")
	}
	seen := make(map[object.ID]bool)
	var visit func(file object.File, path string)
	visit = func(file object.File, path string) {
		if l.M.Step(8); seen[file.ID] || file.Mode == object.Submodule {
			return
		}
		defer l.M.ReleaseTo(l.M.Held())
		l.Kept.Reserve(64)
		repo.RequireShort(path)
		seen[file.ID] = true
		if l.out.PutLine(file.ID.String() + " " + firstLine(path)); file.Mode == object.Directory {
			for _, e := range l.Entries(file.ID) {
				visit(e.File, enclose("", path, "/")+e.Path)
			}
		}
	}
	ids := make([]object.ID, 0, len(l.revisions))
	for _, ref := range pick(l.has("--all", "--tags"), l.Refs(repo.Tags), nil) {
		ids = append(ids, ref.ID)
	}
	for _, r := range l.revisions {
		ids = append(ids, r.id)
	}
	for _, id := range ids {
		if l.Kind(id) == object.KindTag {
			visit(object.File{ID: id}, l.Tag(id).Name)
		}
	}
	for _, c := range commits {
		visit(object.File{Mode: object.Directory, ID: c.Tree}, "")
	}
}

func (g *git) shortlog() {
	// With no revision and no terminal, git reads a log from stdin.
	if len(g.args) == 0 && !g.has("--all", "--branches", "--tags", "--remotes") {
		if len(g.input("-")) > 0 {
			fail.Refuse("shortlog of a log on stdin", "git shortlog HEAD")
		}
		return
	}
	s, subjects := g.selection(true), make(map[string][]string)
	for c := range s.commits() {
		who := s.mapped(pick(g.has("-c"), c.Committer, c.Author))
		name := pick(g.has("--email"), who.Person(), who.Name)
		subjects[name] = append(subjects[name], pick(g.has("--format"), s.expand(g.value("--format"), c), c.Subject()))
	}
	names := slices.Sorted(maps.Keys(subjects))
	if g.has("--numbered") {
		slices.SortStableFunc(names, func(a, b string) int { return len(subjects[b]) - len(subjects[a]) })
	}
	for _, name := range names {
		if slices.Reverse(subjects[name]); g.has("--summary") {
			g.out.Printf("%6d\t%s\n", len(subjects[name]), name)
		} else {
			g.out.Printf("%s (%d):\n      %s\n\n", name, len(subjects[name]), strings.Join(subjects[name], "\n      "))
		}
	}
}
