package cli

import (
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/files"
)

func (g *git) diff() {
	d := g.differ(g.name == "diff")
	d.raw = d.raw || !d.prints() && !g.has("--no-patch")
	var changes []repo.Change
	if d.noIndex = g.has("--no-index") || g.Dir == ""; d.noIndex {
		g.expect(2, 2)
		changes = d.compareOutside(g.arg(0, ""), g.arg(1, ""))
	} else {
		changes = d.selectChanges()
	}
	if changes = d.arrange(changes); !g.quiet {
		d.print(changes)
	}
	if d.compare.Key != nil || g.has("--ignore-blank-lines") {
		changes = slices.DeleteFunc(changes, func(c repo.Change) bool {
			s := d.measure(c)
			return c.Status == 'M' && c.Old.Mode == c.New.Mode && s.added+s.deleted == 0
		})
	}
	if status := pick(len(changes) > 0 && (g.quiet || d.noIndex || g.has("--exit-code")), 1, 0) + pick(d.faulty, 2, 0); status != 0 {
		fail.With(status, "")
	}
}

func (d *differ) selectChanges() []repo.Change {
	revisions, paths := d.revisionsAndPaths()
	scan := repo.Scan{Spec: d.Pathspec(paths), SkipSubmodules: d.has("--ignore-submodules")}
	switch {
	case len(revisions) == 2 && revisions[0].left:
		fail.Fatal("%s: no merge base", d.args[0])
	case len(revisions) > 2 && revisions[2].base:
		revisions = []revision{revisions[2], revisions[1]}
	case len(revisions) == 2 && revisions[1].excluded:
		slices.Reverse(revisions)
	case len(revisions) > pick(d.has("--cached"), 1, 2):
		fail.Refuse("a diff of so many revisions", "")
	}
	if len(revisions) > 0 && d.has("--merge-base") {
		bases := d.MergeBases(d.Peel(revisions[0].id), d.Peel(append(revisions, revision{id: d.Head()})[1].id))
		if len(bases) != 1 {
			fail.Fatal("%s found", pick(bases == nil, "no merge base", "multiple merge bases"))
		}
		revisions[0].id = bases[0]
	}
	var trees []object.ID
	for _, r := range revisions {
		tree, ok := d.PeelTo(r.id, object.KindTree)
		if !ok {
			return d.compareBlobs(revisions)
		}
		trees = append(trees, tree)
	}
	switch {
	case len(trees) == 2:
		return d.DiffTrees(trees[0], trees[1], scan.Spec)
	case d.Root == "":
		fail.Fatal("this operation must be run in a work tree")
	case d.has("--cached"):
		return d.Staged(append(trees, d.TreeOf(d.Head()))[0], scan.Spec)
	case len(trees) == 1:
		return d.Uncommitted(trees[0], scan)
	}
	return d.unstaged(scan)
}

// unstaged lists a conflict and then how its file differs from our side, or prints it as a combined diff.
func (d *differ) unstaged(scan repo.Scan) (changes []repo.Change) {
	for _, c := range d.Scan(scan).Changes {
		ours, theirs := d.Index().File(c.New.Path, 2), d.Index().File(c.New.Path, 3)
		if c.Status == 'U' && d.patch && !d.quiet && !d.has("--diff-filter", "--exit-code") && ours.Exists() && theirs.Exists() {
			d.printCombined(c.New, []object.File{ours, theirs})
			continue
		}
		if changes = append(changes, c); c.Status == 'U' && ours.Exists() && ours != c.New.File {
			c = repo.NewChange(c.New.Path, ours, c.New.File)
			c.New.OnDisk = true
			changes = append(changes, c)
		}
	}
	d.Index().SaveRefreshed()
	return changes
}

func (d *differ) compareBlobs(revisions []revision) []repo.Change {
	if len(revisions) != 2 {
		fail.Refuse("a diff of one blob", "git diff REVISION -- PATH")
	}
	var sides [2]repo.Side
	for i, r := range revisions {
		sides[i].Entry = object.Entry{Path: r.name, Mode: object.Regular, ID: r.id}
		if tree, name, ok := repo.CutPath(r.name); ok && tree != "" {
			sides[i].Path, sides[i].Mode = name, max(d.Lookup(d.treeNamed(tree), name).Mode, object.Regular)
		}
	}
	return []repo.Change{{Old: sides[0], New: sides[1], Status: 'M'}}[:pick(sides[0].File == sides[1].File, 0, 1)]
}

func (d *differ) readOutside(e object.Entry) []byte {
	if e.Mode == object.Symlink {
		target, _ := d.Files.Readlink(e.Path)
		return []byte(target)
	}
	return d.input(e.Path)
}

// compareOutside compares two files or directories, as --no-index does.
func (d *differ) compareOutside(before, after string) (changes []repo.Change) {
	var names []string
	var sides [2]map[string]object.Entry
	for i, root := range []string{before, after} {
		sides[i] = make(map[string]object.Entry)
		d.Files.Walk(root, files.WalkOptions{Details: true}, func(e *files.Entry) files.Action {
			switch {
			case e.Err != nil:
				fail.Error("Could not access '%s'", e.Path())
			case e.IsRegular() || e.IsSymlink():
				mark := d.M.Held()
				entry := object.Entry{Path: e.Path(), Mode: pick(e.IsSymlink(), object.Symlink, pick(e.Mode&0o100 != 0, object.Executable, object.Regular))}
				entry.ID = object.Hash(d.M, object.KindBlob, d.readOutside(entry))
				d.M.ReleaseTo(mark)
				d.M.Reserve(600)
				name := strings.TrimPrefix(path.Clean(e.Path()), path.Clean(root))
				sides[i][name], names = entry, append(names, name)
			case !e.IsDir() && root != "/dev/null":
				fail.Refuse("diff --no-index of a pipe or device", "diff -u")
			}
			return files.Continue
		})
	}
	if slices.Sort(names); len(names) > 1 && names[0] == "" && names[len(names)-1] != "" {
		fail.Refuse("diff --no-index of a file and a directory", "")
	}
	for _, name := range slices.Compact(names) {
		if a, b := sides[0][name], sides[1][name]; a.File != b.File {
			c := repo.NewChange("", a.File, b.File)
			c.Old.Path, c.New.Path = pick(a.Exists(), a.Path, b.Path), pick(b.Exists(), b.Path, a.Path)
			changes = append(changes, c)
		}
	}
	return changes
}

func (g *git) diffTree() {
	revisions, paths := g.revisionsAndPaths()
	d := g.differ(false)
	if d.raw = d.raw || !d.prints() && !g.has("--no-patch"); !g.has("-r") && !d.patch && !d.stat && !d.numstat {
		fail.Refuse("diff-tree without -r", "")
	}
	if len(revisions) != 1 {
		d.print(d.arrange(d.selectChanges()))
		return
	}
	c := g.Commit(g.Peel(revisions[0].id))
	if len(c.Parents) == 1 || len(c.Parents) == 0 && g.has("--root") {
		changes := d.arrange(g.DiffTrees(g.parentTree(c), c.Tree, g.Pathspec(paths)))
		if len(changes) > 0 && !g.has("--no-commit-id") {
			g.record(c.ID.String())
		}
		d.print(changes)
	}
}

// parentTree is the tree of a commit's first parent, or the empty one.
func (g *git) parentTree(c *object.Commit) object.ID {
	if len(c.Parents) == 0 {
		return repo.EmptyTree
	}
	return g.TreeOf(c.Parents[0])
}
