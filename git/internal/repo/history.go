package repo

import (
	"container/heap"
	"iter"
	"slices"

	"github.com/whelk-sh/whelk/git/internal/object"
)

// Order is an order of commits.
type Order uint8

// The orders. In all but the first, no parent comes before any of its children.
const (
	ByDate Order = iota
	Topological
	TopologicalByDate
)

// Walk selects commits.
type Walk struct {
	Include, Exclude []object.ID
	// Paths keeps the commits that change them, and of a merge that took them from one parent follows only that one,
	// unless FullHistory is set.
	Paths                    *Pathspec
	FullHistory, FirstParent bool
	// Connect replaces each parent that Paths hides by its nearest ancestor that is shown.
	Connect bool
	Order   Order
}

type node struct {
	*object.Commit
	parents                    []object.ID
	queued, excluded, expanded bool
	hidden                     bool
	turn, children, marks      int
}

// queue gives the latest commit first, and of equal ones the first that was added.
type queue struct {
	nodes []*node
	turns int
}

func (q *queue) Len() int      { return len(q.nodes) }
func (q *queue) Swap(i, j int) { q.nodes[i], q.nodes[j] = q.nodes[j], q.nodes[i] }
func (q *queue) Push(any)      {}
func (q *queue) Pop() any      { return nil }
func (q *queue) Less(i, j int) bool {
	a, b := q.nodes[i], q.nodes[j]
	return a.Committer.When > b.Committer.When || a.Committer.When == b.Committer.When && a.turn < b.turn
}

func (q *queue) add(n *node) {
	q.turns++
	n.turn, n.queued, q.nodes = q.turns, true, append(q.nodes, n)
	heap.Push(q, nil)
}

func (q *queue) take() *node {
	n := q.nodes[0]
	heap.Pop(q)
	q.nodes = q.nodes[:len(q.nodes)-1]
	return n
}

type walker struct {
	*Repo
	Walk
	nodes map[object.ID]*node
	queue queue
}

func (w *walker) node(id object.ID) *node {
	w.M.Step(32)
	n := w.nodes[id]
	if n == nil {
		c := w.Commit(id)
		n = &node{Commit: c, parents: c.Parents}
		w.nodes[id] = n
	}
	return n
}

func (w *walker) reach(id object.ID) {
	if n := w.node(id); !n.queued {
		w.queue.add(n)
	}
}

func (w *walker) exclude(id object.ID) {
	for pending := []object.ID{id}; len(pending) > 0; {
		n := w.node(pending[len(pending)-1])
		if pending = pending[:len(pending)-1]; !n.excluded && n.expanded {
			pending = append(pending, n.Parents...)
		}
		if n.excluded = true; !n.queued {
			w.queue.add(n)
		}
	}
}

func (w *walker) next() *node {
	n := w.queue.take()
	if n.expanded = true; n.excluded {
		for _, parent := range n.Parents {
			w.exclude(parent)
		}
		return n
	}
	if w.FirstParent {
		n.parents = n.parents[:min(len(n.parents), 1)]
	}
	if w.Paths != nil {
		w.simplify(n)
	}
	for _, parent := range n.parents {
		w.reach(parent)
	}
	return n
}

func (w *walker) simplify(n *node) {
	n.hidden = len(n.parents) > 0 || !w.TreesDiffer(EmptyTree, n.Tree, w.Paths)
	for i, parent := range n.parents {
		if w.TreesDiffer(w.TreeOf(parent), n.Tree, w.Paths) {
			n.hidden = false
		} else if !w.FullHistory && (!w.node(parent).excluded || slices.Contains(w.Walk.Exclude, parent)) {
			n.hidden, n.parents = true, n.parents[i:i+1]
			return
		}
	}
}

// History yields commits, as they are found if nothing is excluded or sorted.
func (r *Repo) History(walk Walk) iter.Seq[*object.Commit] {
	return func(yield func(*object.Commit) bool) {
		w := &walker{Repo: r, Walk: walk, nodes: make(map[object.ID]*node)}
		for _, id := range walk.Exclude {
			w.exclude(id)
		}
		for _, id := range walk.Include {
			w.reach(id)
		}
		if len(walk.Exclude) == 0 && walk.Order == ByDate && !walk.Connect {
			for w.queue.Len() > 0 {
				if n := w.next(); !n.hidden && !yield(n.Commit) {
					return
				}
			}
			return
		}
		for _, n := range w.sort(w.collect()) {
			if !n.hidden && !yield(w.connect(n)) {
				return
			}
		}
	}
}

// collect walks until only excluded commits are left, and a few more in case some clock was wrong.
func (w *walker) collect() (list []*node) {
	const slack = 5
	for left := slack; w.queue.Len() > 0 && left > 0; {
		n := w.next()
		if !n.excluded {
			list = append(list, n)
			continue
		}
		w.M.Step(w.queue.Len())
		left--
		if slices.ContainsFunc(w.queue.nodes, func(n *node) bool {
			return !n.excluded || len(list) > 0 && n.Committer.When >= list[len(list)-1].Committer.When
		}) {
			left = slack
		}
	}
	return slices.DeleteFunc(list, func(n *node) bool { return n.excluded })
}

func (w *walker) sort(list []*node) (sorted []*node) {
	if w.Order == ByDate {
		return list
	}
	for _, n := range list {
		for _, parent := range n.parents {
			w.node(parent).children++
		}
	}
	var dated queue
	var stack []*node
	ready := func(n *node) {
		if w.Order == TopologicalByDate {
			dated.add(n)
		} else {
			stack = append(stack, n)
		}
	}
	for _, n := range list {
		if n.children == 0 {
			ready(n)
		}
	}
	for slices.Reverse(stack); len(stack)+dated.Len() > 0; {
		var n *node
		if len(stack) > 0 {
			n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		} else {
			n = dated.take()
		}
		for _, id := range n.parents {
			parent := w.node(id)
			if parent.children--; parent.children == 0 && !parent.excluded {
				ready(parent)
			}
		}
		sorted = append(sorted, n)
	}
	return sorted
}

func (w *walker) connect(n *node) *object.Commit {
	if !w.Connect || w.Paths == nil {
		return n.Commit
	}
	c := *n.Commit
	c.Parents = nil
	for _, id := range n.parents {
		parent := w.node(id)
		for parent.hidden && !parent.excluded && len(parent.parents) > 0 {
			parent = w.node(parent.parents[0])
		}
		if (!parent.hidden || parent.excluded) && !slices.Contains(c.Parents, parent.ID) {
			c.Parents = append(c.Parents, parent.ID)
		}
	}
	return &c
}

// Count returns how many commits lead to tip but not to base.
func (r *Repo) Count(base, tip object.ID) (n int) {
	for range r.History(Walk{Include: []object.ID{tip}, Exclude: []object.ID{base}}) {
		n++
	}
	return n
}

// IsAncestor reports whether a commit is another or leads to it.
func (r *Repo) IsAncestor(ancestor, commit object.ID) bool {
	return slices.Contains(r.common(ancestor, []object.ID{commit}), ancestor)
}

// MergeBases returns the best common ancestors of a commit and some others, the latest first.
func (r *Repo) MergeBases(one object.ID, others ...object.ID) (bases []object.ID) {
	found := r.common(one, others)
	for _, id := range found {
		if !slices.ContainsFunc(found, func(other object.ID) bool { return other != id && r.IsAncestor(id, other) }) {
			bases = append(bases, id)
		}
	}
	return bases
}

func (r *Repo) common(one object.ID, others []object.ID) (found []object.ID) {
	const left, right, stale, listed = 1, 2, 4, 8
	w := &walker{Repo: r, nodes: make(map[object.ID]*node)}
	mark := func(id object.ID, marks int) {
		if n := w.node(id); n.marks&marks != marks {
			if n.marks |= marks; !n.queued {
				w.queue.add(n)
			}
		}
	}
	mark(one, left)
	for _, id := range others {
		mark(id, right)
	}
	for slices.ContainsFunc(w.queue.nodes, func(n *node) bool { r.M.Step(1); return n.marks&stale == 0 }) {
		n := w.queue.take()
		marks := n.marks &^ listed
		if n.queued = false; marks == left|right {
			if marks |= stale; n.marks&listed == 0 {
				n.marks, found = n.marks|listed, append(found, n.ID)
			}
		}
		for _, parent := range n.Parents {
			mark(parent, marks)
		}
	}
	return slices.DeleteFunc(found, func(id object.ID) bool { return w.nodes[id].marks&stale != 0 })
}
