package sqlfs

import (
	"context"
	"errors"

	"github.com/whelk-sh/whelk/vfs"
)

// Change is an entry that differs between a snapshot and the workspace.
type Change struct {
	Path string
	// Before and After describe it in the snapshot and in the workspace. Either is nil if there is none.
	Before, After *vfs.Info
}

// Diff passes on each entry whose type, mode or content has changed since a snapshot, in the order of a walk, with
// views for reading the two trees, which it must not end. It costs in proportion to the changes, unless a file
// with several names has changed.
func (w *Workspace) Diff(ctx context.Context, snapshot string, visit func(c Change, before, after vfs.Tx) error) error {
	return w.with(ctx, func(t *tx) error {
		version, err := t.snapshot(ctx, snapshot)
		if err != nil {
			return err
		}
		old := &tx{Store: t.Store, lineage: t.lineage, tree: version}
		old.current.Store(true)
		d := differ{before: old, after: t, visit: func(c Change) error { return visit(c, &view{tx: old}, &view{tx: t}) }}
		d.skips = version.linked.ref == t.linked.ref
		return d.compare(ctx, "/", &old.root, &t.root)
	})
}

type differ struct {
	before, after *tx
	visit         func(Change) error
	skips         bool // equal nodes hold equal files
}

// compare reports on a path whose entry may be nil on either side.
func (d *differ) compare(ctx context.Context, path string, a, b *entry) (err error) {
	if len(path) > vfs.MaxPath {
		return vfs.ErrNameTooLong
	}
	change := Change{Path: path}
	describe := func(t *tx, e *entry) (*entry, *vfs.Info) {
		if e == nil || err != nil {
			return nil, nil
		}
		name := e.name
		if e, err = t.fileOf(ctx, &t.tree, e); err != nil {
			return nil, nil
		}
		return e, new(e.info(name))
	}
	a, change.Before = describe(d.before, a)
	b, change.After = describe(d.after, b)
	if err == nil && (a == nil || b == nil || a.mode != b.mode || !a.mode.IsDir() && a.ref != b.ref) {
		err = d.visit(change)
	}
	if err != nil {
		return err
	}
	if a, b = asDirectory(a), asDirectory(b); a.ref == b.ref && (d.skips || a.ref == ID{}) {
		return nil
	}
	return d.compareTables(ctx, path, a, b)
}

func asDirectory(e *entry) *entry {
	if e == nil || !e.mode.IsDir() {
		return new(entry)
	}
	return e
}

func (d *differ) compareTables(ctx context.Context, dir string, a, b *entry) error {
	old, err := d.unshared(ctx, a, b)
	now, failure := d.unshared(ctx, b, a)
	for err = errors.Join(err, failure, ctx.Err()); err == nil && len(old)+len(now) > 0; {
		var a, b *entry
		var name string
		if len(old) > 0 && (len(now) == 0 || old[0].name <= now[0].name) {
			a, name, old = old[0], old[0].name, old[1:]
		}
		if len(now) > 0 && (a == nil || now[0].name == name) {
			b, name, now = now[0], now[0].name, now[1:]
		}
		err = d.compare(ctx, vfs.Join(dir, name), a, b)
	}
	return err
}

// unshared returns the entries of a table, less those in leaves that another table has too.
func (d *differ) unshared(ctx context.Context, table, other *entry) (entries []*entry, err error) {
	leaves, err := d.leaves(ctx, table)
	others, failure := d.leaves(ctx, other)
	shared := make(map[ID]bool, len(others))
	for i := range others {
		shared[others[i].ref] = d.skips
	}
	err = errors.Join(err, failure)
	for i := 0; i < len(leaves) && err == nil; i++ {
		if !shared[leaves[i].ref] {
			err = d.after.each(ctx, &leaves[i], func(e *entry) error {
				entries = append(entries, e)
				return nil
			})
		}
	}
	return entries, err
}

func (d *differ) leaves(ctx context.Context, table *entry) ([]entry, error) {
	n, err := d.after.node(ctx, table)
	if err != nil || !n.index {
		return []entry{*table}, err
	}
	return n.entries, nil
}
