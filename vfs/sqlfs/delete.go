package sqlfs

import (
	"context"
	"errors"
	"time"
)

// Delete removes the workspace and its snapshots. Its forks keep what they share with it.
func (w *Workspace) Delete(ctx context.Context) error {
	return w.withTurn(ctx, func(t *tx) error { return t.delete(ctx) })
}

func (t *tx) delete(ctx context.Context) error {
	empty := emptyTree()
	err := t.backend.Run(ctx,
		Statement{SQL: "UPDATE workspaces SET name = NULL, tree = $2, state = $3 WHERE id = $1", Args: []any{t.row.id, empty.encode(), []byte{}}},
		Statement{SQL: "DELETE FROM snapshots WHERE workspace = $1", Args: []any{t.row.id}})
	if err != nil {
		return err
	}
	return t.purge(ctx, t.lineage)
}

// purge frees what it can of those workspaces that are deleted. Each keeps a row without a name while it has forks.
func (s *Store) purge(ctx context.Context, ids []int64) (err error) {
	for _, id := range ids {
		var row workspaceRow
		if err == nil {
			err = s.backend.Run(ctx, row.query("name IS NULL AND id", id))
		}
		if err != nil || row.id == 0 {
			continue
		}
		if err = s.sweep(ctx, &row, unlimited); err == nil {
			_, err = s.changed(ctx, `DELETE FROM workspaces WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM workspaces WHERE parent = $1)
				AND NOT EXISTS (SELECT 1 FROM objects WHERE workspace = $1)`, id)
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
	var id int64
	var unfinished []int64 // deletions that were interrupted
	if err == nil {
		err = s.backend.Run(ctx, Statement{
			SQL:  "SELECT id FROM workspaces w WHERE name IS NULL AND NOT EXISTS (SELECT 1 FROM workspaces WHERE parent = w.id)",
			Into: []any{&id}, Row: func() { unfinished = append(unfinished, id) },
		})
	}
	return names, errors.Join(err, s.purge(ctx, unfinished))
}

// expire takes the turn without a hold, which would count as use.
func (s *Store) expire(ctx context.Context, name string, cutoff int64) (deleted bool, err error) {
	if held, err := s.backend.Held(ctx, name, 0); held || err != nil {
		return false, err
	}
	t := &tx{Store: s, name: name}
	t.current.Store(true)
	defer t.release(ctx)
	if err := t.write(ctx); errors.Is(err, ErrFenced) {
		return false, nil
	} else if err != nil || t.row.usedAt >= cutoff {
		return false, err
	}
	return true, t.delete(ctx)
}
