package sqlfs

import (
	"context"
	"encoding/binary"
)

// Snapshot keeps the workspace's committed files under a name. It takes constant time and space, as do
// [Workspace.Restore] and [Workspace.Fork].
func (w *Workspace) Snapshot(ctx context.Context, name string) error {
	if err := checkName("snapshot", name); err != nil {
		return err
	}
	return w.with(ctx, func(t *tx) error {
		made, err := t.changed(ctx, `INSERT INTO snapshots (workspace, name, tree, made_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT DO NOTHING RETURNING workspace`, t.row.id, name, t.row.tree, timestamp())
		if err == nil && !made {
			err = named("snapshot", name, ErrTaken)
		}
		return err
	})
}

// Snapshots lists the workspace's snapshots in order of name.
func (w *Workspace) Snapshots(ctx context.Context) (all []Info, err error) {
	err = w.with(ctx, func(t *tx) error {
		all, err = t.list(ctx, "SELECT name, tree, made_at FROM snapshots WHERE workspace = $1", t.row.id)
		return err
	})
	return all, err
}

func (t *tx) snapshot(ctx context.Context, name string) (tree, error) {
	var encoded []byte
	err := checkName("snapshot", name)
	if err == nil {
		err = t.backend.Run(ctx, Statement{
			SQL: "SELECT tree FROM snapshots WHERE workspace = $1 AND name = $2", Args: []any{t.row.id, name}, Into: []any{&encoded},
		})
	}
	switch {
	case err != nil:
		return tree{}, err
	case encoded == nil:
		return tree{}, named("snapshot", name, ErrNotFound)
	}
	return decodeTree(encoded)
}

// Restore makes the workspace's files those of a snapshot, which stays. The shell's state is not changed.
func (w *Workspace) Restore(ctx context.Context, snapshot string) error {
	return w.withTurn(ctx, func(t *tx) error {
		version, err := t.snapshot(ctx, snapshot)
		if err != nil {
			return err
		}
		// Whatever the snapshot lacks is garbage, which the next commit will see to.
		version.lastInode, version.newest, t.dropped = t.lastInode, t.newest, t.used
		t.tree = version
		return t.commitTree(ctx)
	})
}

// Fork makes a new workspace that starts with the files of a snapshot, and shares their storage.
func (w *Workspace) Fork(ctx context.Context, snapshot, name string) (*Workspace, error) {
	if err := checkName("workspace", name); err != nil {
		return nil, err
	}
	err := w.withTurn(ctx, func(t *tx) error {
		version, err := t.snapshot(ctx, snapshot)
		if err != nil {
			return err
		}
		ancestors := append(binary.BigEndian.AppendUint64(nil, uint64(t.row.id)), t.row.ancestors...)
		made, err := t.changed(ctx, `INSERT INTO workspaces (name, tree, origin, parent, ancestors, used_at) VALUES ($1, $2, $2, $3, $4, $5)
			ON CONFLICT DO NOTHING RETURNING id`, name, version.encode(), t.row.id, ancestors, timestamp())
		if err == nil && !made {
			err = named("workspace", name, ErrTaken)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return w.store.Workspace(name), nil
}

// DeleteSnapshot removes a snapshot, and the content that only it had.
func (w *Workspace) DeleteSnapshot(ctx context.Context, name string) error {
	return w.withTurn(ctx, func(t *tx) error {
		version, err := t.snapshot(ctx, name)
		if err == nil {
			err = t.backend.Run(ctx,
				Statement{SQL: "DELETE FROM snapshots WHERE workspace = $1 AND name = $2", Args: []any{t.row.id, name}},
				Statement{SQL: "UPDATE workspaces SET garbage = garbage + $2 WHERE id = $1", Args: []any{t.row.id, version.used}})
		}
		if err != nil {
			return err
		}
		return t.collect(ctx, unlimited)
	})
}
