package merge

import (
	"maps"
	"path"
	"slices"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// followRenames brings together the versions of each file that one side renamed and the other touched.
func (m *merger) followRenames(changes [3][]repo.Change) {
	var renames [3]map[string]string
	for side := ours; side <= theirs; side++ {
		renames[side] = m.findRenames(changes[side], changes[ours+theirs-side])
	}
	for side := ours; side <= theirs; side++ {
		m.followDirectories(side, renames, changes[ours+theirs-side])
	}
	for side := ours; side <= theirs; side++ {
		other := ours + theirs - side
		for _, from := range slices.Sorted(maps.Keys(renames[side])) {
			to, elsewhere := renames[side][from], renames[other][from]
			switch source := m.at(from); {
			case elsewhere != "" && side == theirs, source.files[other] == source.files[base]:
			case elsewhere == to:
				m.at(to).files[base] = source.files[base]
			case elsewhere != "":
				m.renamedApart(from, to, elsewhere)
			default:
				m.renamed(side, from, to)
			}
		}
	}
}

// findRenames looks only for those that can matter: of files that the other side changed, or beside which it added one.
func (m *merger) findRenames(changes, others []repo.Change) map[string]string {
	touched := make(map[string]bool)
	for _, c := range others {
		touched[c.New.Path] = true
		for dir := repo.Parent(c.New.Path); dir != "" && c.Status == 'A'; dir = repo.Parent(dir) {
			touched[dir+"/"] = true
		}
	}
	renames := make(map[string]string)
	if slices.ContainsFunc(changes, func(c repo.Change) bool {
		return c.Status == 'D' && (touched[c.Old.Path] || touched[repo.Parent(c.Old.Path)+"/"])
	}) {
		for _, c := range m.FindRenames(changes, 50) {
			if c.Status == 'R' {
				renames[c.Old.Path] = c.New.Path
			}
		}
	}
	return renames
}

func (m *merger) renamed(side int, from, to string) {
	other, source, target := ours+theirs-side, m.at(from), m.at(to)
	moved := slot{files: source.files, names: [3]string{from, from, from}}
	moved.files[side], moved.names[side], source.files = target.files[side], to, [3]object.File{}
	switch collides := target.files[other].Exists(); {
	case !moved.files[other].Exists():
		if m.report(to, "CONFLICT (rename/delete): %s renamed to %s in %s, but deleted in %s.", from, to, m.label(side), m.label(other)); !collides {
			target.files[base] = moved.files[base]
		}
		target.forced = true
	case collides:
		merged, clean := m.mergeFiles(from, &moved, 1)
		if target.files[side] = merged; !clean {
			m.report(to, "CONFLICT (rename involved in collision): rename of %s -> %s has content conflicts AND collides with another path; "+
				"this may result in nested conflict markers.", from, to)
		}
	default:
		moved.forced = target.forced
		*target = moved
	}
}

func (m *merger) renamedApart(from, mine, yours string) {
	source, a, b := m.at(from), m.at(mine), m.at(yours)
	merged, _ := m.mergeFiles(from, &slot{files: [3]object.File{source.files[base], a.files[ours], b.files[theirs]}, names: [3]string{from, mine, yours}}, 1)
	a.files[ours], b.files[theirs], source.forced, a.forced, b.forced = merged, merged, true, true, true
	m.report(from, "CONFLICT (rename/rename): %s renamed to %s in %s and to %s in %s.", from, mine, m.OursLabel, yours, m.TheirsLabel)
}

// followDirectories moves what the other side added to a directory that one side renamed as a whole.
func (m *merger) followDirectories(side int, renames [3]map[string]string, others []repo.Change) {
	other, votes := ours+theirs-side, make(map[string]map[string]int)
	for from, to := range renames[side] {
		for from, to = repo.Parent(from), repo.Parent(to); from != "" && m.Lookup(m.trees[side], from).Mode != object.Directory; from, to = repo.Parent(from), repo.Parent(to) {
			if votes[from] == nil {
				votes[from] = make(map[string]int)
			}
			if votes[from][to]++; path.Base(from) != path.Base(to) {
				break
			}
		}
	}
	setting := m.Config.Get("merge.directoryrenames")
	for _, c := range others {
		dir := repo.Parent(c.New.Path)
		if c.Status != 'A' || votes[dir] == nil || m.Nesting > 0 || setting == "false" {
			continue
		}
		ranked := slices.SortedFunc(maps.Keys(votes[dir]), func(a, b string) int { return votes[dir][b] - votes[dir][a] })
		to := path.Join(ranked[0], c.New.Path[len(dir):])
		if to = path.Clean("/" + to)[1:]; len(ranked) > 1 && votes[dir][ranked[0]] == votes[dir][ranked[1]] || m.at(to).files[other].Exists() || setting == "true" {
			fail.Refuse("a merge that adds '"+c.New.Path+"' to a directory that was split or moved", "git -c merge.directoryRenames=false")
		}
		m.at(to).files[other], m.at(to).forced, m.at(c.New.Path).files = c.New.File, true, [3]object.File{}
		how := c.New.Path + " added in " + m.label(other)
		for from, renamed := range renames[other] {
			if m.M.Step(4); renamed == c.New.Path {
				renames[other][from], how = to, from+" renamed to "+renamed+" in "+m.label(other)+","
			}
		}
		m.report(to, "CONFLICT (file location): %s inside a directory that was renamed in %s, suggesting it should perhaps be moved to %s.", how, m.label(side), to)
	}
}
