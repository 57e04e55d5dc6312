package sqlfs

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// A commit collects a workspace's garbage once that may be minGarbage and a share of its size. A collection costs in
// proportion to the size, so this spreads the cost evenly over the changes that made the garbage.
const (
	minGarbage   = 512 << 10
	garbageShare = 32
)

// Collect deletes what neither the workspace, a snapshot nor a fork refers to. It does nothing while the workspace is
// in use. Commits call it as needed.
func (w *Workspace) Collect(ctx context.Context) error {
	return w.withTurn(ctx, func(t *tx) error { return t.collect(ctx) })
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
	if t.turn != 0 || t.write(brief) == nil {
		_ = t.collect(ctx)
	}
}

// collect needs the turn. Whoever takes a hold after it has looked reads the current tree, which stays.
func (t *tx) collect(ctx context.Context) error {
	var row workspaceRow
	if err := t.backend.Run(ctx, row.query("id", t.row.id)); err != nil || row.fence != t.row.fence {
		return err
	}
	if held, err := t.backend.Held(ctx, t.name, t.hold); held || err != nil {
		return err
	}
	return t.sweep(ctx, &row)
}

// sweep deletes the objects of a workspace that nothing refers to, unless its row changes meanwhile.
func (s *Store) sweep(ctx context.Context, row *workspaceRow) error {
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
	m := marker{objects: objects{Store: s, lineage: row.lineage()}, unmarked: unmarked}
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
	return s.backend.Drop(ctx, row.id, slices.Collect(maps.Keys(unmarked)), Statement{
		SQL: `UPDATE workspaces SET garbage = 0, collection = $2
			WHERE id = $1 AND tree = $3 AND fence = $4 AND garbage = $5 AND collection = $6 RETURNING id`,
		Args: []any{row.id, rand.Int64(), row.tree, row.fence, row.garbage, row.collection},
	})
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

// Delete removes the workspace and its snapshots. Its forks keep what they share with it.
func (w *Workspace) Delete(ctx context.Context) error {
	return w.withTurn(ctx, func(t *tx) error { return t.delete(ctx) })
}

func (t *tx) delete(ctx context.Context) error {
	empty := emptyTree()
	err := t.backend.Run(ctx,
		Statement{SQL: "UPDATE workspaces SET name = NULL, tree = $2, state = $3 WHERE id = $1", Args: []any{t.row.id, empty.encode(), []byte{}}},
		Statement{SQL: "DELETE FROM snapshots WHERE workspace = $1", Args: []any{t.row.id}})
	// A deleted workspace keeps a row without a name for as long as it has forks.
	for _, id := range t.lineage {
		var row workspaceRow
		query := row.query("name IS NULL AND id", id)
		if err == nil {
			err = t.backend.Run(ctx, query)
		}
		if err != nil || row.id == 0 {
			break
		}
		if err = t.sweep(ctx, &row); err == nil {
			_, err = t.changed(ctx, "DELETE FROM workspaces WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM workspaces WHERE parent = $1)", id)
		}
	}
	return err
}

// Expire deletes the workspaces that have not been used for some time, and returns their names.
func (s *Store) Expire(ctx context.Context, unused time.Duration) (names []string, err error) {
	cutoff := time.Now().Add(-unused).UnixMilli()
	old, err := s.list(ctx, "SELECT name, tree, used_at FROM workspaces WHERE name IS NOT NULL AND used_at < $1", cutoff)
	for i := 0; i < len(old) && err == nil; i++ {
		var deleted bool
		if deleted, err = s.expire(ctx, old[i].Name, cutoff); deleted {
			names = append(names, old[i].Name)
		}
	}
	return names, err
}

// expire takes the turn without a hold, which would count as use.
func (s *Store) expire(ctx context.Context, name string, cutoff int64) (deleted bool, err error) {
	if held, err := s.backend.Held(ctx, name, 0); held || err != nil {
		return false, err
	}
	t := &tx{objects: objects{Store: s}, name: name}
	t.current.Store(true)
	defer t.release(ctx)
	if err := t.write(ctx); errors.Is(err, ErrFenced) {
		return false, nil
	} else if err != nil || t.row.usedAt >= cutoff {
		return false, err
	}
	return true, t.delete(ctx)
}
