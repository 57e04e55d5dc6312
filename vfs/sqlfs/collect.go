package sqlfs

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A commit collects a workspace's garbage once that may be minGarbage and a share of its size. A collection costs in
// proportion to the size, so this spreads the cost evenly over the changes that made the garbage.
const (
	minGarbage   = 512 << 10
	garbageShare = 32
	dropsAtOnce  = 256
	// A run spends about so long deleting, and leaves the rest to later commits.
	commitPatience = time.Second
	unlimited      = time.Duration(math.MaxInt64)
)

// Collect deletes what neither the workspace, a snapshot nor a fork refers to. It does nothing while the workspace is
// in use. Commits call it as needed.
func (w *Workspace) Collect(ctx context.Context) error {
	return w.withTurn(ctx, func(t *tx) error { return t.collect(ctx, unlimited) })
}

// withTurn calls change as the workspace's only writer.
func (w *Workspace) withTurn(ctx context.Context, change func(*tx) error) error {
	return w.with(ctx, func(t *tx) error {
		if err := t.write(ctx); err != nil {
			return err
		}
		return change(t)
	})
}

// with calls use while the workspace, which must exist, is held.
func (w *Workspace) with(ctx context.Context, use func(*tx) error) error {
	if _, err := w.store.Existing(ctx, w.name); err != nil {
		return err
	}
	t, err := w.begin(ctx, nil)
	if err != nil {
		return err
	}
	defer t.release(ctx)
	return use(t)
}

// tidy collects, unless that means waiting for another writer. If it fails, a later commit tries again.
func (t *tx) tidy(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if t.turn != 0 {
		_ = t.collect(ctx, commitPatience)
	} else if t.write(brief) == nil { // a limit has ended the run, so its deadline may have passed
		_ = t.collect(ctx, commitPatience/10)
	}
}

// collect needs the turn. Whoever takes a hold after it has looked reads the current tree, which stays.
func (t *tx) collect(ctx context.Context, patience time.Duration) error {
	var row workspaceRow
	if err := t.backend.Run(ctx, row.query("id", t.row.id)); err != nil || row.fence != t.row.fence {
		return err
	}
	if held, err := t.backend.Held(ctx, t.name, t.hold); held || err != nil {
		return err
	}
	return t.sweep(ctx, &row, patience)
}

// sweep deletes the objects of a workspace that nothing refers to, unless its row changes meanwhile.
func (s *Store) sweep(ctx context.Context, row *workspaceRow, patience time.Duration) error {
	var encoded, id []byte
	var trees [][]byte
	unmarked := make(map[ID]struct{})
	err := s.backend.Run(ctx, Statement{
		SQL:  "SELECT tree FROM snapshots WHERE workspace = $1 UNION SELECT origin FROM workspaces WHERE parent = $1",
		Args: []any{row.id}, Into: []any{&encoded}, Row: func() { trees = append(trees, encoded) },
	}, Statement{
		SQL:  "SELECT hash FROM objects WHERE workspace = $1",
		Args: []any{row.id}, Into: []any{&id}, Row: func() {
			if len(id) == len(ID{}) {
				unmarked[ID(id)] = struct{}{}
			}
		},
	})
	if err != nil {
		return err
	}
	m := marker{Store: s, lineage: row.lineage(), unmarked: unmarked}
	for _, encoded := range append(trees, row.tree) {
		version, err := decodeTree(encoded)
		if err != nil {
			return err
		}
		m.mark(version.root.ref, true)
		m.mark(version.linked.ref, true)
	}
	if err := m.finish(ctx); err != nil {
		return err
	}
	return s.drop(ctx, *row, slices.Collect(maps.Keys(unmarked)), patience)
}

// drop deletes objects in short transactions, so that other workspaces' commits get in between. What it leaves, for
// want of time, still counts as garbage.
func (s *Store) drop(ctx context.Context, row workspaceRow, ids []ID, patience time.Duration) error {
	for begun := time.Now(); ; {
		batch, left, collection, allowed := ids[:min(len(ids), dropsAtOnce)], row.garbage, rand.Int64(), false
		if ids = ids[len(batch):]; len(ids) == 0 {
			left = 0
		}
		last := len(ids) == 0 || time.Since(begun) > patience
		err := s.backend.Drop(ctx, row.id, batch, last, Statement{
			SQL: `UPDATE workspaces SET garbage = $7, collection = $2
				WHERE id = $1 AND tree = $3 AND fence = $4 AND garbage = $5 AND collection = $6 RETURNING id`,
			Args: []any{row.id, collection, row.tree, row.fence, row.garbage, row.collection, left},
			Row:  func() { allowed = true },
		})
		if row.collection = collection; err != nil || !allowed || last {
			return err
		}
	}
}

// marker finds which of a workspace's own objects are in use. It stops at an ancestor's, which need none of them.
type marker struct {
	objects
	unmarked map[ID]struct{}
	queue    []ID // nodes that are marked, and not yet read
}

func (m *marker) mark(id ID, isNode bool) {
	if _, own := m.unmarked[id]; own {
		if delete(m.unmarked, id); isNode {
			m.queue = append(m.queue, id)
		}
	}
}

func (m *marker) finish(ctx context.Context) error {
	for len(m.queue) > 0 {
		rest := max(len(m.queue)-mostNodes, 0)
		batch := slices.Clone(m.queue[rest:])
		m.queue = m.queue[:rest]
		read := make(map[ID]bool, len(batch))
		accept := func(id ID, n *node) {
			read[id] = true
			for i := range n.entries {
				e := &n.entries[i]
				m.mark(e.ref, n.index || e.mode.IsDir() || e.isLarge())
			}
		}
		var request Request
		for _, id := range batch {
			if n := m.cache.get(id).node; n != nil {
				accept(id, n)
			} else {
				request.IDs = append(request.IDs, id)
			}
		}
		if request.IDs != nil {
			if err := m.loadNodes(ctx, request, accept); err != nil {
				return err
			}
		}
		if len(read) != len(batch) {
			return errMissing
		}
	}
	return ctx.Err()
}
