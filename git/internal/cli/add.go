package cli

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/vfs"
)

// stageChanges puts in the index what a scan found of tracked files.
func (g *git) stageChanges(changes []repo.Change) {
	var updates []repo.Staged
	for _, c := range changes {
		updates = append(updates, g.Stage(c.New.Path))
	}
	g.Index().Update(updates)
}

func (g *git) add() {
	spec := g.Pathspec(g.operands())
	if spec == nil && !g.has("--all", "--update") {
		g.warn("Nothing specified, nothing added.\nhint: Maybe you wanted to say 'git add .'?\nhint: Turn this message off by running\nhint: \"git config advice.addEmptyPathspec false\"")
		return
	}
	state := g.Scan(repo.Scan{Spec: spec, Others: pick(g.has("--update", "--renormalize"), repo.NoOthers, repo.OtherFiles), NoRules: g.has("--force")})
	ignored := g.explainUnused(spec)
	var paths []string
	for _, e := range pick(g.has("--renormalize"), g.Index().Entries, nil) {
		if state.Changes = nil; e.Stage == 0 && e.Mode != object.Submodule && spec.Match(e.Path) {
			paths, g.Renormalise = append(paths, e.Path), true
		}
	}
	for _, c := range state.Changes {
		if !g.has("--intent-to-add") || c.Status == 'D' {
			paths = append(paths, c.New.Path)
		}
	}
	tracked := len(paths)
	var updates []repo.Staged
	for i, name := range append(paths, state.Untracked...) {
		if strings.HasSuffix(name, "/") {
			fail.Refuse("adding the embedded repository '"+name+"' as a submodule", "")
		}
		e := repo.Staged{Path: name}
		switch {
		case g.has("--dry-run"):
			e.File = g.Working(name).File
		case g.has("--intent-to-add") && i >= tracked:
			e.File, e.Intended = object.File{Mode: g.Working(name).Mode, ID: g.Write(object.KindBlob, nil)}, true
		default:
			e = g.Stage(name)
		}
		if updates = append(updates, e); g.has("--dry-run", "--verbose") {
			g.out.PutLine(pick(e.Exists(), "add '", "remove '") + name + "'")
		}
	}
	if !g.has("--dry-run") {
		g.Index().Update(updates)
		g.applyChmod(spec)
		g.Index().Save()
	}
	if ignored != nil {
		fail.With(1, "The following paths are ignored by one of your .gitignore files:\n%s\nhint: Use -f if you really want to add them.\n"+
			"hint: Turn this message off by running\nhint: \"git config advice.addIgnoredFile false\"", strings.Join(ignored, "\n"))
	}
}

// explainUnused is fatal for a pattern that names nothing, and returns the ignored paths that the others name.
func (g *git) explainUnused(spec *repo.Pathspec) (ignored []string) {
	for i := 0; spec != nil && i < len(spec.Items); i++ {
		item := spec.Items[i]
		info, err := g.Files.Lstat(g.Root + item.Path)
		if !item.Used && err != nil {
			fail.Fatal("pathspec '%s' did not match any files", item.Typed)
		}
		if item.Used || item.Path == "" || g.has("--force", "--update") || !g.Ignored(item.Path, info.IsDir()) {
			continue
		}
		for repo.Parent(item.Path) != "" && g.Ignored(repo.Parent(item.Path), true) {
			item.Path = repo.Parent(item.Path)
		}
		ignored = append(ignored, item.Path)
	}
	slices.Sort(ignored)
	return slices.Compact(ignored)
}

func (g *git) applyChmod(spec *repo.Pathspec) {
	how := g.value("--chmod")
	if how != "" && how != "+x" && how != "-x" {
		fail.Fatal("--chmod param '%s' must be either -x or +x", how)
	}
	var updates []repo.Staged
	for _, e := range pick(how == "", nil, g.Index().Entries) {
		if e.Mode.IsRegular() && spec.Match(e.Path) {
			e.Mode = pick(how == "+x", object.Executable, object.Regular)
			updates = append(updates, e)
		}
	}
	g.Index().Update(updates)
}

func (g *git) rm() {
	spec := g.Pathspec(g.operands())
	if spec == nil {
		fail.Fatal("No pathspec was given. Which files should I remove?")
	}
	var paths []string
	for _, e := range g.Index().Entries {
		if spec.Match(e.Path) {
			paths = append(paths, e.Path)
		}
	}
	for _, item := range spec.Items {
		if !item.Used && !g.has("--ignore-unmatch") {
			fail.Fatal("pathspec '%s' did not match any files", item.Typed)
		}
		if !g.has("-r") && (item.Path == "" || len(g.Index().Below(item.Path)) > 0) {
			fail.Fatal("not removing '%s' recursively without -r", item.Typed)
		}
	}
	if paths = slices.Compact(paths); !g.has("--force") {
		g.requireRemovable(paths)
	}
	var updates []repo.Staged
	for _, name := range paths {
		if g.Index().File(name, 0).Mode == object.Submodule && !g.has("--cached") {
			fail.Refuse("removing the submodule '"+name+"'", "")
		}
		updates = append(updates, repo.Staged{Path: name})
	}
	g.requireDeletable(pick(g.has("--dry-run", "--cached"), nil, paths))
	for _, name := range paths {
		if g.say("rm '%s'", name); !g.has("--dry-run", "--cached") {
			g.RemoveFile(name)
		}
	}
	if !g.has("--dry-run") {
		g.Index().Update(updates)
		g.Index().Save()
	}
}

func (g *git) requireDeletable(paths []string) {
	for _, name := range paths {
		g.RequirePermitted(name, 0, nil)
	}
}

func (g *git) requireRemovable(paths []string) {
	var lists [3][]string
	head := g.TreeOf(g.Head())
	for _, name := range paths {
		e := g.Index().Get(name, 0)
		if e == nil || !g.Exists(g.Root+name) {
			continue
		}
		switch local, staged := g.Dirty(e), g.Lookup(head, name) != e.File; {
		case local && staged && (!g.has("--cached") || !e.Intended):
			lists[0] = append(lists[0], name)
		case g.has("--cached"):
		case staged:
			lists[1] = append(lists[1], name)
		case local:
			lists[2] = append(lists[2], name)
		}
	}
	complaints := ""
	for i, what := range []string{"staged content different from both the\nfile and the HEAD", "changes staged in the index", "local modifications"} {
		if lists[i] != nil {
			complaints += "\nerror: the following " + pick(len(lists[i]) == 1, "file has ", "files have ") + what + ":\n    " + strings.Join(lists[i], "\n    ") +
				"\n(use " + pick(i == 0, "", "--cached to keep the file, or ") + "-f to force removal)"
		}
	}
	if complaints != "" {
		fail.With(1, "%s", complaints[1:])
	}
}

func (g *git) mv() {
	g.expect(2, many)
	operands := g.operands()
	sources, typed := operands[:len(operands)-1], operands[len(operands)-1]
	info, err := g.Files.Lstat(typed)
	into := err == nil && info.IsDir()
	if !into && len(sources) > 1 {
		fail.Fatal("destination '%s' is not a directory", g.Inside(typed))
	}
	var moves [][2]string
	targets := make(map[string]bool)
	for _, source := range sources {
		from, to := g.Inside(source), g.Inside(typed)
		if into {
			to = path.Join(to, path.Base(from))
		}
		fault := g.checkMove(from, to, !into && strings.HasSuffix(typed, "/"))
		if fault == "" && targets[to] {
			fault = "multiple sources for the same target"
		}
		if fault == "" {
			moves, targets[to] = append(moves, [2]string{from, to}), true
		} else if !g.has("-k") {
			fail.Fatal("%s, source=%s, destination=%s", fault, from, to+pick(!into && strings.HasSuffix(typed, "/"), "/", ""))
		}
	}
	for _, move := range moves {
		g.move(move[0], move[1])
	}
}

func (g *git) checkMove(from, to string, wantsDirectory bool) string {
	repo.RequireSafe(to)
	info, err := g.Files.Lstat(g.Root + from)
	switch {
	case err != nil:
		return "bad source"
	case g.Index().File(from, 0).Mode == object.Submodule:
		fail.Refuse("moving the submodule '"+from+"'", "")
	case strings.HasPrefix(to+"/", from+"/"):
		return "can not move directory into itself"
	case info.IsDir() && g.Exists(g.Root+to):
		return "cannot move directory over file"
	case info.IsDir():
		return pick(len(g.Index().Below(from)) == 0, "source directory is empty", "")
	case len(g.Index().Stages(from)) == 0:
		return "not under version control"
	case g.Index().Get(from, 0) == nil:
		return "conflicted"
	case g.Exists(g.Root+to) && !g.has("--force"):
		return "destination exists"
	}
	return pick(wantsDirectory, "destination directory does not exist", "")
}

func (g *git) move(from, to string) {
	if g.has("--dry-run") {
		g.say("Checking rename of '%s' to '%s'", from, to)
	}
	if g.has("--dry-run", "--verbose") {
		g.say("Renaming %s to %s", from, to)
	}
	if g.has("--dry-run") {
		return
	}
	// An overlay cannot rename a directory of the store under it, and mv knows how to copy one.
	if err := g.Files.Rename(g.Root+from, g.Root+to); err != nil &&
		(!errors.Is(err, vfs.ErrCrossDevice) || g.Call.Shell.Run(g.Call.Invocation("mv", "-T", g.Root+from, g.Root+to)) != 0) {
		fail.Fatal("renaming '%s' failed: %v", from, err)
	}
	var updates []repo.Staged
	for _, e := range slices.Concat(g.Index().Stages(from), g.Index().Below(from)) {
		gone := repo.Staged{Path: e.Path}
		e.Path = to + e.Path[len(from):]
		updates = append(updates, gone, e)
	}
	g.Index().Update(updates)
	g.Index().Save()
}

func (g *git) clean() {
	if !g.has("--force", "--dry-run") && g.Config.Bool("clean.requireforce", true) {
		fail.Fatal("clean.requireForce defaults to true and neither -i, -n, nor -f given; refusing to clean")
	}
	spec, directories := g.Pathspec(pick(len(g.operands()) == 0, []string{"."}, g.operands())), g.has("-d") || len(g.operands()) > 0
	g.Exclude(g.values("--exclude"), g.has("-x"))
	scan := repo.Scan{Spec: spec, Others: repo.OtherDirectories, Ignored: true, EmptyDirectories: true, Exact: true, SkipSubmodules: true}
	state := g.Scan(scan)
	for _, name := range pick(g.has("-X"), state.Ignored, state.Untracked) {
		dir, isDir := strings.CutSuffix(name, "/")
		if !directories && (isDir || !g.has("-X") && repo.Parent(dir)+"/" != g.Prefix && repo.Parent(dir) != "" && len(g.Index().Below(repo.Parent(dir))) == 0) ||
			isDir && g.Exists(g.Root+name+".git") && len(g.values("--force")) < 2 {
			continue
		}
		if g.say("%s %s", pick(g.has("--dry-run"), "Would remove", "Removing"), g.shown(name)); !g.has("--dry-run") {
			g.RemoveAll(g.Root + dir)
		}
	}
}
