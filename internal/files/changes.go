package files

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/vfs"
)

// ChangeKind is what a run did to a path.
type ChangeKind string

// The kinds of change.
const (
	Created  ChangeKind = "created"
	Modified ChangeKind = "changed"
	Removed  ChangeKind = "removed"
)

// Change is a path that a run created, changed or removed. A tree that was copied, moved or removed in one step is
// listed by its top directory.
type Change struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
}

// changeLog holds each touched path's state before the run and now.
type changeLog struct {
	paths map[string]existence
	trees map[string]int // when each directory was last removed whole or moved away
	clock int
}

type existence struct {
	before, now bool
	at          int
}

const changeOverhead = 64

func (v *View) record(path string, before, now bool) {
	log := &v.changes
	state, seen := log.paths[path]
	if !seen {
		v.budget.Hold(len(path) + changeOverhead)
		if log.paths == nil {
			log.paths = make(map[string]existence)
		}
		path, state.before = strings.Clone(path), before
	}
	log.clock++
	if state.now, state.at = now, log.clock; !state.before && !now {
		v.budget.Drop(len(path) + changeOverhead)
		delete(log.paths, path)
		return
	}
	log.paths[path] = state
}

// recordGone notes that a directory went with everything in it.
func (v *View) recordGone(path string) {
	v.record(path, true, false)
	log := &v.changes
	if len(log.paths) <= 64 { // the usual case, settled at once so that nothing is kept
		for other, state := range log.paths {
			if state.now && vfs.Within(other, path) {
				v.record(other, true, false)
			}
		}
		return
	}
	if _, seen := log.trees[path]; !seen {
		v.budget.Hold(len(path) + changeOverhead)
	}
	if log.trees == nil {
		log.trees = make(map[string]int)
	}
	log.trees[strings.Clone(path)] = log.clock
}

// Changes lists what the run has published, in order of path.
func (v *View) Changes() []Change {
	log := &v.changes
	if len(log.paths) == 0 {
		return nil
	}
	changes := make([]Change, 0, len(log.paths))
	for path, state := range log.paths {
		for dir := path; len(log.trees) > 0 && dir != "/" && state.now; {
			dir, _ = vfs.Split(dir)
			state.now = log.trees[dir] < state.at
		}
		switch {
		case state.before && state.now:
			changes = append(changes, Change{path, Modified})
		case state.now:
			changes = append(changes, Change{path, Created})
		case state.before:
			changes = append(changes, Change{path, Removed})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}
