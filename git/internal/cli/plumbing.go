package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// here selects the operands, or without any the working directory.
func (g *git) here(paths []string) *repo.Pathspec {
	return g.Pathspec(pick(len(paths) == 0 && g.Prefix != "", []string{"."}, paths))
}

func (g *git) listed(path string) string {
	return pick(g.has("--full-name", "--full-tree"), g.quote(path), g.shown(path))
}

func (g *git) lsFiles() {
	spec, ignored := g.here(g.operands()), g.has("--ignored")
	if ignored && (!g.has("--others", "--cached") || !g.has("--exclude-standard", "--exclude")) {
		fail.Fatal("ls-files -i must be used with either -o or -c, and some exclude pattern")
	}
	g.Exclude(g.values("--exclude"), !g.has("--exclude-standard"))
	changed := make(map[string]byte)
	if g.has("--others", "--modified", "--deleted") {
		if g.has("-t", "-v") {
			fail.Refuse("ls-files -t or -v with -o, -m or -d", "git status --short")
		}
		others := pick(g.has("--others"), pick(g.has("--directory"), repo.OtherDirectories, repo.OtherFiles), repo.NoOthers)
		state := g.Scan(repo.Scan{Spec: spec, Others: others, Ignored: ignored, EmptyDirectories: !g.has("--no-empty-directory"), SkipSubmodules: true})
		for _, path := range pick(ignored, state.Ignored, state.Untracked) {
			g.record(g.listed(path))
		}
		for _, c := range state.Changes {
			changed[c.New.Path] = c.Status
		}
	}
	staged := g.has("--stage", "--unmerged")
	all := g.has("--cached") || staged || !g.has("--others", "--modified", "--deleted")
	wanted := [...]bool{all, g.has("--deleted"), g.has("--modified")}
	onlyUnmerged := g.has("--unmerged")
	for _, e := range g.Index().Entries {
		if !spec.Match(e.Path) || ignored && !g.Ignored(e.Path, false) {
			continue
		}
		tag := pick(g.has("-t", "-v"), pick(e.Skipped, "S ", pick(e.Stage != 0, "M ", "H ")), "")
		if e.Assumed && g.has("-v") {
			tag = strings.ToLower(tag)
		}
		for i, applies := range [...]bool{e.Stage != 0 || !onlyUnmerged, changed[e.Path] == 'D', changed[e.Path] != 0} {
			if applies && wanted[i] && staged {
				g.record(tag + fmt.Sprintf("%s %s %d\t%s", e.Mode, e.ID, e.Stage, g.listed(e.Path)))
			} else if applies && wanted[i] {
				g.record(tag + g.listed(e.Path))
			}
		}
	}
	if unused := spec.Unused(); unused != nil && g.has("--error-unmatch") {
		fail.Error("pathspec '%s' did not match any file(s) known to git\nDid you forget to 'git add'?", unused[0])
	}
}

func (g *git) lsTree() {
	if g.expect(1, many); g.has("--full-tree") {
		g.Prefix = ""
	}
	var wanted []string // with a final slash for what is in a directory
	for _, typed := range pick(len(g.operands()) > 1, g.operands()[1:], []string{"."}) {
		path := g.Inside(typed)
		wanted = append(wanted, path+pick(path != "" && (strings.HasSuffix(typed, "/") || strings.HasSuffix("/"+typed, "/.")), "/", ""))
	}
	g.listTree(g.treeNamed(g.arg(0, "")), "", wanted)
}

func (g *git) listTree(tree object.ID, dir string, wanted []string) {
	defer g.M.ReleaseTo(g.M.Held())
	for _, e := range g.Entries(tree) {
		path, isTree := dir+e.Path, e.Mode == object.Directory
		repo.RequireShort(path)
		g.M.Step(32 * len(wanted))
		leads := isTree && slices.ContainsFunc(wanted, func(w string) bool { return strings.HasPrefix(w, path+"/") })
		within := slices.ContainsFunc(wanted, func(w string) bool {
			return w == "" || w == path || strings.HasPrefix(path, strings.TrimSuffix(w, "/")+"/")
		})
		descends := leads || isTree && within && g.has("-r")
		if (leads || within) && (!descends || g.has("-t") || g.has("-d") && g.has("-r")) && (isTree || !g.has("-d")) {
			size := ""
			if g.has("--long") && e.Mode.Kind() == object.KindBlob {
				mark := g.M.Held()
				size = fmt.Sprintf(" %7d", len(g.Blob(e.File)))
				g.M.ReleaseTo(mark)
			} else if g.has("--long") {
				size = "       -"
			}
			g.record(pick(g.has("--name-only"), "", fmt.Sprintf("%s %s %s%s\t", e.Mode, e.Mode.Kind(), e.ID, size)) + g.listed(path))
		}
		if descends {
			g.listTree(e.ID, path+"/", wanted)
		}
	}
}

// catBatch describes each object that stdin names.
func (g *git) catBatch() {
	format := cmp.Or(g.value("--batch-check"), "%(objectname) %(objecttype) %(objectsize)")
	for line := range strings.Lines(string(g.input("-"))) {
		name, rest := strings.TrimRight(line, "\r\n"), ""
		if strings.Contains(format, "%(rest)") {
			name, rest, _ = strings.Cut(name, " ")
		}
		id, ok := g.Resolve(name)
		if !ok || !g.HasObject(id) {
			g.out.PutLine(name + " missing")
			continue
		}
		mark := g.M.Held()
		kind, data := g.Read(id)
		g.M.ReserveEach(len(format), 8+len(rest))
		text := strings.NewReplacer("%(objectname)", id.String(), "%(objecttype)", kind.String(), "%(objectsize)", itoa(len(data))).Replace(format)
		if strings.Contains(strings.ReplaceAll(text, "%(rest)", ""), "%(") {
			fail.Refuse("the format '"+format+"'", "objectname, objecttype, objectsize and rest")
		}
		if g.out.PutLine(strings.ReplaceAll(text, "%(rest)", rest)); g.has("--batch") {
			g.out.Put(data)
			g.out.PutByte('\n')
		}
		g.M.ReleaseTo(mark)
	}
}

func (g *git) catFile() {
	if g.has("--batch", "--batch-check") {
		g.catBatch()
		return
	}
	g.expect(pick(len(g.given) == 0, 2, 1), pick(len(g.given) == 0, 2, 1))
	name := g.arg(len(g.operands())-1, "")
	id, ok := g.Resolve(name)
	if !ok {
		if strings.Contains(name, ":") {
			g.requirePath(name)
		}
		fail.Fatal(notAnObject, name)
	}
	if len(g.given) == 0 {
		if id, ok = g.PeelTo(id, object.ParseKind(g.arg(0, ""))); !ok {
			fail.Fatal("git cat-file %s: bad file", name)
		}
	}
	if g.has("-e") && !g.HasObject(id) {
		fail.With(1, "")
	}
	switch kind, data := g.Read(id); {
	case g.has("-e"):
	case g.has("-t"):
		g.out.PutLine(kind.String())
	case g.has("-s"):
		g.out.PutLine(itoa(len(data)))
	case g.has("-p") && kind == object.KindTree:
		g.invoke("ls-tree", "--full-tree", id.String())
	default:
		g.out.Put(data)
	}
}

func (g *git) hashObject() {
	for _, name := range slices.Concat(pick(g.has("--stdin"), []string{"-"}, nil), g.operands()) {
		mark := g.M.Held()
		data := g.input(name)
		if g.Root != "" && name != "-" && !g.has("--no-filters") && !strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "..") {
			data = g.Normalise(g.Inside(name), data)
		}
		kind := object.ParseKind(pick(g.has("-t"), g.value("-t"), "blob"))
		if kind == 0 || g.has("-w") && (g.Dir == "" || kind != object.KindBlob) {
			fail.Refuse("hash-object -w of anything but a blob in a repository", "")
		} else if g.has("-w") {
			g.Write(kind, data)
		}
		g.out.PutLine(object.Hash(g.M, kind, data).String())
		g.M.ReleaseTo(mark)
	}
}

func (g *git) writeTree() {
	if g.Index().Unmerged() != nil {
		fail.Fatal("git-write-tree: error building trees")
	}
	g.out.PutLine(g.StoreTree(g.Index().Tree()).String())
}

func (g *git) commitTree() {
	g.expect(1, 1)
	c := object.Commit{Tree: g.treeNamed(g.arg(0, "")), Author: g.Identity(repo.Author)}
	for _, name := range g.values("-p") {
		c.Parents = append(c.Parents, g.commit(name, "not a valid object name %s"))
	}
	if message, given := g.givenMessage(); given {
		c.Message = strings.TrimSuffix(message, "\n") + "\n"
	} else {
		c.Message = string(g.input("-"))
	}
	g.out.PutLine(g.store(c).ID.String())
}

func (g *git) updateIndex() {
	var stale []repo.Change
	if g.has("--refresh") {
		stale = g.Scan(repo.Scan{SkipSubmodules: true}).Changes
		stale = slices.DeleteFunc(stale, func(c repo.Change) bool { return g.has("-q") && c.Status != 'U' })
	}
	for _, c := range stale {
		g.out.PutLine(c.New.Path + pick(c.Status == 'U', ": needs merge", ": needs update"))
	}
	for _, typed := range g.operands() {
		path := g.Inside(typed)
		if g.Index().Get(path, 0) == nil {
			fail.Fatal("Unable to mark file %s", path)
		}
		if !g.has("--assume-unchanged", "--no-assume-unchanged", "--skip-worktree", "--no-skip-worktree") {
			g.Index().Update([]repo.Staged{g.Stage(path)})
		} else {
			e := g.Index().Get(path, 0)
			e.Assumed, e.Skipped = g.enabled("--assume-unchanged", e.Assumed), g.enabled("--skip-worktree", e.Skipped)
		}
		g.applyChmod(g.Literal(path))
	}
	if g.Index().Save(); len(stale) > 0 {
		fail.With(1, "")
	}
}

func (g *git) checkIgnore() {
	paths, some := g.operands(), false
	if g.has("--stdin") {
		paths = strings.FieldsFunc(string(g.input("-")), func(c rune) bool { return c == pick(g.nul, 0, '\n') })
	} else if len(paths) == 0 {
		fail.Fatal("no path specified")
	}
	for _, typed := range paths {
		path := g.Inside(typed)
		info, _ := g.Files.Lstat(g.Root + path)
		rule, file := g.IgnoreRule(path, info.IsDir() || strings.HasSuffix(typed, "/"))
		tracked := !g.has("--no-index") && len(g.Index().Stages(path))+len(g.Index().Below(path)) > 0
		matches := rule != nil && !tracked && (!rule.Negated || g.has("--verbose"))
		switch some = some || matches; {
		case g.quiet:
		case matches && g.has("--verbose"):
			g.record(fmt.Sprintf(pick(g.nul, "%s\x00%d\x00%s\x00%s", "%s:%d:%s\t%s"), file, rule.Line, rule.Text, g.quote(typed)))
		case matches:
			g.record(g.quote(typed))
		case g.has("--non-matching"):
			g.record(pick(g.nul, "\x00\x00\x00", "::\t") + g.quote(typed))
		}
	}
	if !some {
		fail.With(1, "")
	}
}
