package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// report is what status prints.
type report struct {
	*git
	repo.State
	staged   []repo.Change
	unmerged []string
	head     object.ID
	listsAll bool // untracked files were looked for
}

func (g *git) newReport(scan repo.Scan) *report {
	r := &report{git: g, State: g.Scan(scan), head: g.Head(), listsAll: scan.Others != repo.NoOthers}
	r.staged = g.Staged(g.TreeOf(r.head), scan.Spec)
	conflicted := func(c repo.Change) bool { return c.Status == 'U' }
	for _, c := range r.staged {
		if conflicted(c) {
			r.unmerged = append(r.unmerged, c.New.Path)
		}
	}
	r.staged, r.Changes = slices.DeleteFunc(r.staged, conflicted), slices.DeleteFunc(r.Changes, conflicted)
	if !g.has("--no-renames") && cmp.Or(g.Config.Get("status.renames"), g.Config.Get("diff.renames")) != "false" {
		r.staged, r.Changes = g.FindRenames(r.staged, 50), g.FindRenames(r.Changes, 50)
	}
	return r
}

func (g *git) status() {
	mode := cmp.Or(g.value("-u"), pick(g.has("-u"), "all", g.Config.Get("status.showuntrackedfiles")), "normal")
	others := slices.Index([]string{"no", "normal", "all"}, mode)
	if others < 0 {
		fail.Fatal("Invalid untracked files mode '%s'", mode)
	}
	r := g.newReport(repo.Scan{Spec: g.Pathspec(g.operands()), Others: repo.Others(others), Ignored: g.has("--ignored"), SkipSubmodules: g.has("--ignore-submodules")})
	g.Index().SaveRefreshed()
	switch format, version := g.last("--porcelain", "--short", "--long"), strings.TrimPrefix(g.value("--porcelain"), "v"); {
	case format == "--porcelain" && version == "2":
		r.printVersion2()
	case version != "" && version != "1":
		fail.Fatal("unsupported porcelain version '%s'", g.value("--porcelain"))
	case format == "--long" || format == "" && !g.nul && !g.Config.Bool("status.short", false):
		r.printLong()
	default:
		r.printShort(format != "--porcelain" && !g.nul)
	}
}

// conflictCode gives the two letters and the words for an unmerged path.
func (g *git) conflictCode(path string) (code, words string) {
	stages := 0
	for _, e := range g.Index().Stages(path) {
		stages |= 1 << e.Stage >> 1
	}
	code, words, _ = strings.Cut([...]string{"", "DD both deleted", "AU added by us", "UD deleted by them", "UA added by them", "DU deleted by us", "AA both added", "UU both modified"}[stages], " ")
	return code, words
}

// line is a tracked path that differs anywhere.
type line struct {
	code             []byte
	staged, unstaged *repo.Change
}

func (l *line) renamed() *repo.Change {
	for _, c := range []*repo.Change{l.staged, l.unstaged} {
		if c != nil && c.Status == 'R' {
			return c
		}
	}
	return nil
}

func (r *report) lines(unchanged byte) map[string]*line {
	lines := make(map[string]*line)
	at := func(path string) *line {
		if lines[path] == nil {
			lines[path] = &line{code: []byte{unchanged, unchanged}}
		}
		return lines[path]
	}
	for i, c := range r.staged {
		at(c.New.Path).code[0], at(c.New.Path).staged = c.Status, &r.staged[i]
	}
	for i, c := range r.Changes {
		at(c.New.Path).code[1], at(c.New.Path).unstaged = c.Status, &r.Changes[i]
	}
	return lines
}

// tracking is how a branch stands to its upstream.
type tracking struct {
	name          string
	gone          bool
	ahead, behind int
}

func (g *git) tracking(branch string) (t tracking) {
	if upstream := g.Upstream(branch); upstream != "" {
		ours, theirs := g.Ref(repo.Heads+branch), g.Ref(upstream)
		if t.name, t.gone = repo.ShortRef(upstream), ours.IsZero() || theirs.IsZero(); !t.gone && ours != theirs {
			t.ahead, t.behind = g.Count(theirs, ours), g.Count(ours, theirs)
		}
	}
	return t
}

func (t tracking) brief() string {
	if t.gone {
		return "gone"
	}
	return strings.Trim(pick(t.ahead > 0, "ahead "+itoa(t.ahead), "")+", "+pick(t.behind > 0, "behind "+itoa(t.behind), ""), ", ")
}

func (t tracking) sentence() string {
	switch {
	case t.name == "":
		return ""
	case t.gone:
		return "Your branch is based on '" + t.name + "', but the upstream is gone.\n  (use \"git branch --unset-upstream\" to fixup)\n"
	case t.ahead+t.behind == 0:
		return "Your branch is up to date with '" + t.name + "'.\n"
	case t.behind == 0:
		return "Your branch is ahead of '" + t.name + "' by " + plural(t.ahead, "commit") + ".\n  (use \"git push\" to publish your local commits)\n"
	case t.ahead == 0:
		return "Your branch is behind '" + t.name + "' by " + plural(t.behind, "commit") + ", and can be fast-forwarded.\n  (use \"git pull\" to update your local branch)\n"
	}
	return fmt.Sprintf("Your branch and '%s' have diverged,\nand have %d and %d different commits each, respectively.\n"+
		"  (use \"git pull\" to merge the remote branch into yours)\n", t.name, t.ahead, t.behind)
}

func enclose(open, text, end string) string { return pick(text == "", "", open+text+end) }

func (r *report) printShort(relative bool) {
	if r.enabled("--branch", relative && r.Config.Bool("status.branch", false)) {
		t := r.tracking(r.Branch())
		r.record("## " + pick(r.head.IsZero(), "No commits yet on ", "") + cmp.Or(r.Branch(), "HEAD (no branch)") + enclose("...", t.name, "") + enclose(" [", t.brief(), "]"))
	}
	name := func(path string) string {
		if path = r.quote(pick(relative, r.Relative(path), path)); !r.nul && path[0] != '"' && strings.Contains(path, " ") {
			return `"` + path + `"`
		}
		return path
	}
	lines := r.lines(' ')
	for _, path := range r.unmerged {
		code, _ := r.conflictCode(path)
		lines[path] = &line{code: []byte(code)}
	}
	for _, path := range slices.Sorted(maps.Keys(lines)) {
		text := name(path)
		if c := lines[path].renamed(); c != nil {
			text = pick(r.nul, path+"\x00"+c.Old.Path, name(c.Old.Path)+" -> "+text)
		}
		r.record(string(lines[path].code) + " " + text)
	}
	r.printOthers("?? ", "!! ", name)
}

func (r *report) printOthers(untracked, ignored string, name func(string) string) {
	for i, path := range slices.Concat(r.Untracked, r.Ignored) {
		r.record(pick(i < len(r.Untracked), untracked, ignored) + name(path))
	}
}

func (r *report) printVersion2() {
	if r.has("--branch") {
		r.record("# branch.oid " + pick(r.head.IsZero(), "(initial)", r.head.String()))
		r.record("# branch.head " + cmp.Or(r.Branch(), "(detached)"))
		if t := r.tracking(r.Branch()); t.name != "" {
			if r.record("# branch.upstream " + t.name); !t.gone {
				r.record(fmt.Sprintf("# branch.ab +%d -%d", t.ahead, t.behind))
			}
		}
	}
	name := func(path string) string { return pick(r.nul, path, r.shown(path)) }
	lines := r.lines('.')
	for _, path := range slices.Sorted(maps.Keys(lines)) {
		l := lines[path]
		var head, index object.File
		if l.staged != nil {
			head, index = l.staged.Old.File, l.staged.New.File
		} else {
			head, index = l.unstaged.Old.File, l.unstaged.Old.File
		}
		working := index.Mode
		if l.unstaged != nil {
			working = l.unstaged.New.Mode
		}
		fields := fmt.Sprintf("%s %s %s %s %s %s %s", l.code, pick(index.Mode == object.Submodule, "S...", "N..."), head.Mode, index.Mode, working, head.ID, index.ID)
		if c := l.renamed(); c != nil {
			r.record("2 " + fields + " R" + itoa(c.Score) + " " + name(path) + pick(r.nul, "\x00", "\t") + name(c.Old.Path))
		} else {
			r.record("1 " + fields + " " + name(path))
		}
	}
	for _, path := range r.unmerged {
		code, _ := r.conflictCode(path)
		base, ours, theirs := r.Index().File(path, 1), r.Index().File(path, 2), r.Index().File(path, 3)
		r.record(fmt.Sprintf("u %s N... %s %s %s %s %s %s %s %s", code, base.Mode, ours.Mode, theirs.Mode, r.Working(path).Mode, base.ID, ours.ID, theirs.ID, name(path)))
	}
	r.printOthers("? ", "! ", name)
}
