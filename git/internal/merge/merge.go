// Package merge merges trees three ways, with the results and messages of git's ort strategy. Start with [Trees] or
// [Commits]. It stores the blobs that it makes, and touches neither the index nor the work tree.
package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
)

// Result is a merged tree, in which files that conflict have markers.
type Result struct {
	Tree object.ID
	// Conflicts are the entries for the index of the paths that need resolving.
	Conflicts []repo.Staged
	Messages  []string
}

const (
	base = iota
	ours
	theirs

	maxNesting = 40
)

// slot is the three versions that meet at a path.
type slot struct {
	files [3]object.File
	// names are the paths that they have, if a rename brought them together.
	names [3]string
	// forced marks a conflict whatever the contents, which has been reported.
	forced bool
	result object.File
	clean  bool
}

type merger struct {
	*repo.Repo
	text.Merger
	trees    [3]object.ID
	slots    map[string]*slot
	messages map[string][]string
}

// Commits merges two commits from their merge bases, which are first merged with each other if there are several.
func Commits(r *repo.Repo, how text.Merger, bases []object.ID, mine, yours object.ID) Result {
	if how.BaseLabel = "merged common ancestors"; len(bases) == 1 {
		how.BaseLabel = r.Short(bases[0])
	} else if len(bases) == 0 {
		how.BaseLabel = "empty tree"
	}
	return Trees(r, how, commonTree(r, bases, how), r.TreeOf(mine), r.TreeOf(yours))
}

func commonTree(r *repo.Repo, bases []object.ID, how text.Merger) object.ID {
	if len(bases) == 0 {
		return repo.EmptyTree
	}
	inner := text.Merger{OursLabel: "Temporary merge branch 1", TheirsLabel: "Temporary merge branch 2", BaseLabel: "merged common ancestors", ShowBase: how.ShowBase, Nesting: how.Nesting + 2}
	if inner.Nesting > maxNesting {
		fail.Refuse("a merge whose bases cross this many times", "")
	}
	tree := r.TreeOf(bases[len(bases)-1])
	for i := len(bases) - 2; i >= 0; i-- {
		tree = Trees(r, inner, commonTree(r, r.MergeBases(bases[i], bases[i+1:]...), inner), tree, r.TreeOf(bases[i])).Tree
	}
	return tree
}

// Trees merges the changes that two trees made to a third.
func Trees(r *repo.Repo, how text.Merger, ancestor, mine, yours object.ID) (result Result) {
	m := &merger{r, how, [3]object.ID{ancestor, mine, yours}, make(map[string]*slot), make(map[string][]string)}
	changes := [3][]repo.Change{ours: r.DiffTrees(ancestor, mine, nil), theirs: r.DiffTrees(ancestor, yours, nil)}
	for _, c := range changes[theirs] {
		m.at(c.New.Path)
	}
	m.followRenames(changes)
	for _, path := range slices.Sorted(maps.Keys(m.slots)) {
		m.resolve(path, m.slots[path])
	}
	m.moveAside()
	result.Tree = m.build()
	for _, path := range slices.Sorted(maps.Keys(m.slots)) {
		for stage, file := range m.slots[path].files {
			if !m.slots[path].clean && file.Exists() {
				result.Conflicts = append(result.Conflicts, repo.Staged{Path: path, File: file, Stage: uint8(stage + 1)})
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(m.messages)) {
		result.Messages = append(result.Messages, m.messages[path]...)
	}
	return result
}

func (m *merger) at(path string) *slot {
	if m.slots[path] == nil {
		m.Kept.Reserve(400)
		s := new(slot)
		for side, tree := range m.trees {
			if file := m.Lookup(tree, path); file.Mode != object.Directory {
				s.files[side] = file
			}
		}
		m.slots[path] = s
	}
	return m.slots[path]
}

func (m *merger) label(side int) string {
	return [...]string{m.BaseLabel, m.OursLabel, m.TheirsLabel}[side]
}

func (m *merger) report(path, format string, args ...any) {
	m.messages[path] = append(m.messages[path], fmt.Sprintf(format, args...))
}

func (m *merger) resolve(path string, s *slot) {
	old, mine, yours := s.files[base], s.files[ours], s.files[theirs]
	switch s.clean = true; {
	case s.forced && (!mine.Exists() || !yours.Exists()) && (!old.Exists() || old == mine || old == yours || mine == yours):
		if s.result = mine; yours.Exists() {
			s.result = yours
		}
	case mine == yours || old == yours:
		s.result = mine
	case old == mine:
		s.result = yours
	case mine.Exists() && yours.Exists():
		if s.result, s.clean = m.mergeFiles(path, s, 0); !s.clean {
			kind := "content"
			if !old.Exists() {
				kind = "add/add"
			}
			m.report(path, "CONFLICT (%s): Merge conflict in %s", kind, path)
		}
	default:
		kept := ours
		if yours.Exists() {
			kept = theirs
		}
		if s.result, s.clean = s.files[kept], false; m.Nesting > 0 {
			s.result = old
		}
		m.report(path, "CONFLICT (modify/delete): %s deleted in %s and modified in %s.  Version %[3]s of %[1]s left in tree.", path, m.label(ours+theirs-kept), m.label(kept))
	}
	s.clean = s.clean && !s.forced
}

func (m *merger) mergeFiles(path string, s *slot, deeper int) (file object.File, clean bool) {
	old, mine, yours := s.files[base], s.files[ours], s.files[theirs]
	if mine.Mode.Type() != yours.Mode.Type() || mine.Mode == object.Submodule {
		fail.Refuse("merging '"+path+"', which is a submodule or has another type on each side,", "")
	}
	if file, clean = mine, mine.Mode == yours.Mode || old.Mode == mine.Mode || old.Mode == yours.Mode; old.Mode == mine.Mode {
		file.Mode = yours.Mode
	}
	if mine.ID == yours.ID || old.ID == yours.ID {
		return file, clean
	}
	if old.ID == mine.ID {
		return object.File{Mode: file.Mode, ID: yours.ID}, clean
	}
	defer m.M.ReleaseTo(m.M.Held())
	how, driver := m.Merger, m.Attribute(path, "merge")
	if how.Nesting += deeper; s.names[base] != "" {
		how.BaseLabel, how.OursLabel, how.TheirsLabel = m.BaseLabel+":"+s.names[base], m.OursLabel+":"+s.names[ours], m.TheirsLabel+":"+s.names[theirs]
	}
	if m.Config.Get("merge."+driver+".driver") != "" {
		fail.Refuse("the merge driver '"+driver+"'", "")
	} else if driver == "union" {
		how.Favor = text.Union
	}
	texts := [][]byte{m.Blob(old), m.Blob(mine), m.Blob(yours)}
	if mine.Mode == object.Symlink || driver == repo.Off || driver == "binary" || slices.ContainsFunc(texts, text.IsBinary) {
		if m.Favor == text.Theirs {
			file.ID = yours.ID
		}
		if mine.Mode != object.Symlink && m.Favor == text.Neither {
			m.report(path, "warning: Cannot merge binary files: %s (%s vs. %s)", path, how.OursLabel, how.TheirsLabel)
		}
		clean = clean && m.Favor != text.Neither
	} else {
		merged, settled := how.Merge(m.M, texts[base], texts[ours], texts[theirs])
		file.ID, clean = m.Write(object.KindBlob, merged), clean && settled
	}
	if mine.Mode != object.Symlink {
		m.report(path, "Auto-merging %s", path)
	}
	return file, clean
}

func (m *merger) build() object.ID {
	var edits []object.Entry
	for path, s := range m.slots {
		edits = append(edits, object.Entry{Path: path, File: s.result})
	}
	return m.EditTree(m.trees[ours], edits)
}

// moveAside renames each file whose name the result needs for a directory.
func (m *merger) moveAside() {
	for _, path := range slices.Sorted(maps.Keys(m.slots)) {
		if !m.slots[path].result.Exists() {
			continue
		}
		if m.Lookup(m.trees[ours], path).Mode == object.Directory && slices.ContainsFunc(m.Flatten(m.trees[ours], m.Literal(path)), func(e object.Entry) bool {
			return m.slots[e.Path] == nil || m.slots[e.Path].result.Exists()
		}) {
			m.displace(path, theirs)
		}
		for dir := repo.Parent(path); dir != ""; dir = repo.Parent(dir) {
			if m.slots[dir] == nil && m.Lookup(m.trees[ours], dir).Mode > object.Directory {
				m.resolve(dir, m.at(dir))
			}
			if s := m.slots[dir]; s != nil && s.result.Exists() {
				m.displace(dir, ours)
			}
		}
	}
}

func (m *merger) displace(path string, side int) {
	if !m.slots[path].files[side].Exists() {
		side = ours + theirs - side
	}
	aside := path + "~" + strings.ReplaceAll(m.label(side), "/", "_")
	m.slots[aside], m.slots[path] = m.slots[path], &slot{clean: true}
	m.slots[aside].clean = false
	m.report(aside, "CONFLICT (file/directory): directory in the way of %s from %s; moving it to %s instead.", path, m.label(side), aside)
	for _, message := range m.messages[path] {
		m.report(aside, "%s", strings.ReplaceAll(message, " "+path+" ", " "+aside+" "))
	}
	delete(m.messages, path)
}
