package repo

import (
	"path"
	"slices"

	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/budget"
)

// renameLimit squared is the most pairs whose contents are compared, as by default in git.
const renameLimit = 1000

type renamer struct {
	*Repo
	changes        []Change
	deleted, added []int
	paired         map[int]bool
	prints         map[int]*text.Fingerprint
}

// FindRenames pairs deleted files with added ones that are at least so many percent alike.
func (r *Repo) FindRenames(changes []Change, percent int) []Change {
	defer r.M.ReleaseTo(r.M.Held())
	n := renamer{Repo: r, changes: changes}
	for i, c := range changes {
		switch c.Status {
		case 'D':
			n.deleted = append(n.deleted, i)
		case 'A':
			n.added = append(n.added, i)
		}
	}
	if n.deleted == nil || n.added == nil {
		return changes
	}
	n.changes, n.paired, n.prints = slices.Clone(changes), make(map[int]bool), make(map[int]*text.Fingerprint)
	if n.pairIdentical(); percent < 100 {
		n.pairNamesakes(percent + (100-percent)/2)
		n.pairSimilar(percent)
	}
	return slices.DeleteFunc(n.changes, func(c Change) bool { return c.Status == 0 })
}

func (n *renamer) pair(from, to, score int) {
	if !n.paired[from] && !n.paired[to] {
		n.paired[from], n.paired[to] = true, true
		c := &n.changes[to]
		c.Old, c.Status, c.Score, n.changes[from].Status = n.changes[from].Old, 'R', score*100/text.Identical, 0
	}
}

func (n *renamer) dropPaired() {
	n.deleted = slices.DeleteFunc(n.deleted, func(i int) bool { return n.paired[i] })
	n.added = slices.DeleteFunc(n.added, func(i int) bool { return n.paired[i] })
}

func (n *renamer) name(i int) string { return path.Base(n.changes[i].New.Path) }

func (n *renamer) pairIdentical() {
	sources := make(map[object.File][]int)
	key := func(f object.File) object.File { return object.File{Mode: f.Mode.Type(), ID: f.ID} }
	for _, i := range n.deleted {
		sources[key(n.changes[i].Old.File)] = append(sources[key(n.changes[i].Old.File)], i)
	}
	for _, to := range n.added {
		file := key(n.changes[to].New.File)
		if same := sources[file]; len(same) > 0 {
			n.M.Step(8 * len(same))
			best := max(slices.IndexFunc(same, func(from int) bool { return n.name(from) == n.name(to) }), 0)
			n.pair(same[best], to, text.Identical)
			sources[file] = slices.Delete(same, best, best+1)
		}
	}
	n.dropPaired()
}

// pairNamesakes pairs files whose name no other deleted or added file has.
func (n *renamer) pairNamesakes(percent int) {
	byName := func(list []int) map[string][]int {
		names := make(map[string][]int)
		for _, i := range list {
			names[n.name(i)] = append(names[n.name(i)], i)
		}
		return names
	}
	sources, targets := byName(n.deleted), byName(n.added)
	for _, from := range n.deleted {
		if to := targets[n.name(from)]; len(to) == 1 && len(sources[n.name(from)]) == 1 {
			if score := n.score(from, to[0], percent); score > 0 {
				n.pair(from, to[0], score)
			}
		}
	}
	n.dropPaired()
}

func (n *renamer) pairSimilar(percent int) {
	if len(n.added)*len(n.deleted) > renameLimit*renameLimit {
		n.Call.Stderr.PutLine("warning: exhaustive rename detection was skipped due to too many files.")
		return
	}
	type candidate struct{ from, to, score, rank int }
	var candidates []candidate
	for _, to := range n.added {
		for _, from := range n.deleted {
			if score := n.score(from, to, percent); score > 0 {
				candidates = budget.Append(n.M, candidates, candidate{from, to, score, 2*score + int(bit(n.name(from) == n.name(to), 1))})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { n.M.Step(4); return b.rank - a.rank })
	for _, c := range candidates {
		n.pair(c.from, c.to, c.score)
	}
}

// score is zero for files that are less alike than percent.
func (n *renamer) score(from, to, percent int) int {
	old, now := n.changes[from].Old, n.changes[to].New
	if !old.Mode.IsRegular() || !now.Mode.IsRegular() {
		return 0
	}
	return text.Similarity(n.M, n.fingerprint(from, old), n.fingerprint(to, now), percent*text.Identical/100)
}

func (n *renamer) fingerprint(i int, side Side) *text.Fingerprint {
	if n.M.Step(4); n.prints[i] == nil {
		mark := n.M.Held()
		content := n.Content(side)
		defer n.M.Release(n.M.Held() - mark)
		n.prints[i] = text.NewFingerprint(n.M, content)
	}
	return n.prints[i]
}

// Origin returns the file of the tree before that a path of the tree after comes from, following a rename or none.
func (r *Repo) Origin(before, after object.ID, name string) (Change, bool) {
	changes := slices.DeleteFunc(r.DiffTrees(before, after, nil), func(c Change) bool { return c.Status != 'D' && c.New.Path != name })
	for _, c := range r.FindRenames(changes, 50) {
		if c.New.Path == name && c.Status == 'R' {
			return c, true
		}
	}
	return Change{}, false
}
