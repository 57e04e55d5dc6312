package cli

import (
	"bytes"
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
)

const (
	diffOptions = "-p -u --patch, -s --no-patch, -U --unified[=N], --stat[=WIDTHS], --stat-width=N, --numstat, --shortstat, --summary, --name-only, " +
		"--name-status, --raw, --check, -z, -M --find-renames[=N], --no-renames, --diff-filter=LETTERS, -R, -a --text, -w --ignore-all-space, " +
		"-b --ignore-space-change, --ignore-space-at-eol, --ignore-cr-at-eol, --ignore-blank-lines, --no-prefix, --src-prefix=TEXT, --dst-prefix=TEXT, " +
		"--full-index, --binary, --abbrev[=N], --no-abbrev, --minimal, --histogram, --word-diff[=MODE], --relative, --ignore-submodules[=all]"
	plainOutput = "--no-color, --color[=never], --no-ext-diff, --no-textconv"
)

// differ prints changes.
type differ struct {
	*git
	patch, stat, numstat, shortstat, summary, raw, nameOnly, nameStatus, check bool

	context, renames, width int // renames is a percentage, or zero
	nameWidth, statCount    int
	oldPrefix, newPrefix    string
	compare                 text.Options
	// noIndex compares files outside a repository.
	noIndex bool
	// faulty says that --check found something.
	faulty bool
}

// plainDiffer has the defaults, whatever the subcommand's options mean.
func (g *git) plainDiffer() *differ {
	plain := *g
	plain.arguments = arguments{}
	return plain.differ(false)
}

func (g *git) differ(patchByDefault bool) *differ {
	context, err := strconv.Atoi(g.Config.Get("diff.context"))
	d := &differ{
		git: g, patch: g.has("--patch", "--unified", "--binary"), stat: g.has("--stat", "--stat-width"), numstat: g.has("--numstat"), shortstat: g.has("--shortstat"),
		summary: g.has("--summary"), raw: g.has("--raw"), nameOnly: g.has("--name-only"), nameStatus: g.has("--name-status"), check: g.has("--check"),
		context: max(g.number("--unified", pick(err == nil, context, 3)), 0), oldPrefix: "a/", newPrefix: "b/",
		compare: text.Options{Indent: true, Minimal: g.has("--minimal"), Histogram: g.has("--histogram") || g.Config.Get("diff.algorithm") == "histogram", Key: g.lineKey()},
	}
	if algorithm := g.Config.Get("diff.algorithm"); d.prints() || patchByDefault {
		if d.compare.Minimal = d.compare.Minimal || algorithm == "minimal"; algorithm == "patience" {
			fail.Refuse("diff.algorithm=patience", "git -c diff.algorithm=histogram")
		}
	}
	if mode := g.value("--word-diff"); mode != "" && mode != "plain" {
		fail.Refuse("--word-diff="+mode, "--word-diff")
	}
	columns, _ := strconv.Atoi(g.Call.Getenv("COLUMNS"))
	var sizes [3]int // of --stat=WIDTH,NAMES,COUNT
	for i, digits := range strings.SplitN(cmp.Or(g.value("--stat"), "0"), ",", len(sizes)) {
		if sizes[i], err = strconv.Atoi(cmp.Or(digits, "0")); err != nil || sizes[i] < 0 {
			fail.With(129, "error: invalid --stat value: %s", g.value("--stat"))
		}
	}
	d.width, d.nameWidth, d.statCount = min(g.number("--stat-width", cmp.Or(sizes[0], columns, 80)), 10_000), cmp.Or(sizes[1], many), cmp.Or(sizes[2], many)
	if d.patch = d.patch || patchByDefault && !d.prints(); d.nameOnly || d.nameStatus || d.check || g.has("--no-patch") {
		d.patch, d.stat, d.numstat, d.shortstat, d.summary, d.raw = false, false, false, false, false, false
	}
	if g.has("--no-prefix") || g.Config.Bool("diff.noprefix", false) {
		d.oldPrefix, d.newPrefix = "", ""
	}
	d.oldPrefix, d.newPrefix = cmp.Or(g.value("--src-prefix"), d.oldPrefix), cmp.Or(g.value("--dst-prefix"), d.newPrefix)
	if g.has("-R") {
		d.oldPrefix, d.newPrefix = d.newPrefix, d.oldPrefix
	}
	if last := g.last("-M", "--no-renames"); last == "-M" || last == "" && g.Config.Get("diff.renames") != "false" && !strings.HasPrefix(g.name, "diff-") {
		digits, percent := strings.CutSuffix(cmp.Or(g.value("-M"), "50"), "%")
		if d.renames, err = strconv.Atoi(pick(percent, digits, (digits + "00")[:2])); err != nil {
			fail.With(129, "error: invalid argument to find-renames")
		}
		d.renames = min(max(d.renames, 1), 100)
	}
	return d
}

func (d *differ) prints() bool {
	return d.patch || d.stat || d.numstat || d.shortstat || d.summary || d.raw || d.nameOnly || d.nameStatus || d.check
}

const blanks = " \t\r\n"

func (g *git) lineKey() func(dst, line []byte) []byte {
	all, runs := g.has("--ignore-all-space"), g.has("--ignore-space-change")
	if !all && !runs && !g.has("--ignore-space-at-eol", "--ignore-cr-at-eol") {
		return nil
	}
	trailing := pick(all || runs || g.has("--ignore-space-at-eol"), blanks, "\r\n")
	return func(dst, line []byte) []byte {
		spaced := false
		for _, c := range bytes.TrimRight(line, trailing) {
			blank := (all || runs) && strings.IndexByte(blanks, c) >= 0
			if !blank || !all && !spaced {
				dst = append(dst, pick(blank, ' ', c))
			}
			spaced = blank
		}
		return dst
	}
}

// arrange applies the options that pair, reverse and select changes.
func (d *differ) arrange(changes []repo.Change) []repo.Change {
	if d.has("-R") {
		for i, c := range changes {
			changes[i].Old, changes[i].New = c.New, c.Old
			if c.Status == 'A' || c.Status == 'D' {
				changes[i].Status = 'A' + 'D' - c.Status
			}
		}
	}
	if d.has("--relative") {
		changes = slices.DeleteFunc(changes, func(c repo.Change) bool { return !strings.HasPrefix(c.New.Path, d.Prefix) })
	}
	if d.renames > 0 {
		changes = d.FindRenames(changes, d.renames)
	}
	filter := d.value("--diff-filter")
	return slices.DeleteFunc(changes, func(c repo.Change) bool {
		return strings.ToLower(filter) != filter && strings.IndexByte(filter, c.Status) < 0 || strings.IndexByte(filter, c.Status+'a'-'A') >= 0
	})
}

func (d *differ) path(s repo.Side) string {
	if d.has("--relative") {
		return s.Path[len(d.Prefix):]
	}
	return s.Path
}

func (d *differ) content(s repo.Side) []byte {
	if d.noIndex && s.Exists() {
		return d.readOutside(s.Entry)
	}
	return d.Content(s)
}

// comparison is a change with its contents, which are charged to M.
type comparison struct {
	diff.Pair
	binary           bool
	oldSize, newSize int
}

func (d *differ) compareSides(c repo.Change) (result comparison) {
	before, after := d.content(c.Old), d.content(c.New)
	result.oldSize, result.newSize = len(before), len(after)
	attribute := ""
	if !d.noIndex {
		attribute = d.Attribute(c.New.Path, "diff")
	}
	if result.binary = !d.has("--text") && (attribute == repo.Off || attribute != repo.On && (text.IsBinary(before) || text.IsBinary(after))); result.binary {
		return result
	}
	result.Old, result.New = diff.Lines(d.M, before), diff.Lines(d.M, after)
	result.Changes = text.Compare(d.M, result.Old, result.New, d.compare)
	if d.has("--ignore-blank-lines") {
		solid := func(line []byte) bool { return len(bytes.Trim(line, pick(d.compare.Key == nil, "\n", blanks))) > 0 }
		result.Trivial = func(c diff.Change) bool {
			return !slices.ContainsFunc(result.Old[c.Old.Start:c.Old.End], solid) && !slices.ContainsFunc(result.New[c.New.Start:c.New.End], solid)
		}
	}
	return result
}

// print writes arranged changes in each format that was asked for.
func (d *differ) print(changes []repo.Change) {
	if len(changes) == 0 {
		return
	}
	for _, c := range changes {
		if d.check {
			d.checkWhitespace(c)
		} else if d.raw || d.nameOnly || d.nameStatus {
			d.printName(c)
		}
	}
	if d.stat || d.numstat || d.shortstat {
		d.printStats(changes)
	}
	separated := d.raw || d.stat || d.numstat || d.shortstat
	for i := 0; d.summary && i < len(changes); i++ {
		separated = d.printSummary(changes[i]) || separated
	}
	if d.patch && separated {
		d.record("")
	}
	for i := 0; d.patch && i < len(changes); i++ {
		d.printPatch(changes[i])
	}
}

func (d *differ) abbreviate(id object.ID) string {
	if d.has("--full-index", "--no-abbrev") || d.raw && strings.HasPrefix(d.name, "diff-") && !d.has("--abbrev") {
		return id.String()
	}
	if d.Dir == "" || id.IsZero() {
		return id.String()[:min(max(d.number("--abbrev", len(pick(d.Dir == "", "1234567", d.Short(repo.EmptyTree)))), 4), 40)]
	}
	return d.Abbreviate(id, d.number("--abbrev", 0))
}

func (d *differ) printName(c repo.Change) {
	line, tab := "", pick(d.nul, "\x00", "\t")
	if d.raw {
		line = fmt.Sprintf(":%s %s %s %s ", c.Old.Mode, c.New.Mode, d.abbreviate(c.Old.ID), d.abbreviate(pick(c.New.OnDisk, object.ID{}, c.New.ID)))
	}
	if c.Status == 'R' && !d.nameOnly {
		line += fmt.Sprintf("R%03d", c.Score) + tab + d.quote(d.path(c.Old)) + tab
	} else if !d.nameOnly {
		line += string(c.Status) + tab
	}
	d.record(line + d.quote(d.path(pick(c.Status == 'D', c.Old, c.New))))
}

func (d *differ) printSummary(c repo.Change) bool {
	switch name := d.quote(d.path(c.New)); {
	case c.Status == 'A':
		d.out.Printf(" create mode %s %s\n", c.New.Mode, name)
	case c.Status == 'D':
		d.out.Printf(" delete mode %s %s\n", c.Old.Mode, name)
	case c.Status == 'R':
		if d.out.Printf(" rename %s (%d%%)\n", d.pairName(c), c.Score); c.Old.Mode != c.New.Mode {
			d.out.Printf(" mode change %s => %s\n", c.Old.Mode, c.New.Mode)
		}
	case c.Status != 'U' && c.Old.Mode != c.New.Mode:
		d.out.Printf(" mode change %s => %s %s\n", c.Old.Mode, c.New.Mode, name)
	default:
		return false
	}
	return true
}

// summarize prints what a commit or a merge changed.
func (g *git) summarize(before, after object.ID, byFile bool) {
	if d := g.plainDiffer(); !g.quiet {
		d.stat, d.shortstat, d.summary, d.renames = byFile, !byFile, true, 50
		d.print(d.arrange(g.DiffTrees(before, after, nil)))
	}
}
