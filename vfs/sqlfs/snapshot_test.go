//go:build unix

package sqlfs_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

func (d *database) number(t *testing.T, sql string, args ...any) (n int64) {
	t.Helper()
	must(t, d.Backend().Run(t.Context(), sqlfs.Statement{SQL: sql, Args: args, Into: []any{&n}}))
	return n
}

func (d *database) storedBytes(t *testing.T, name string) int64 {
	t.Helper()
	return d.number(t, "SELECT coalesce(sum(length(data)), 0) FROM objects WHERE workspace = (SELECT id FROM workspaces WHERE name = $1)", name)
}

func changesSince(t *testing.T, w *sqlfs.Workspace, snapshot string) (text string) {
	t.Helper()
	must(t, w.Diff(t.Context(), snapshot, func(c sqlfs.Change, _, _ vfs.Tx) error {
		text += fmt.Sprintln(c.Path[len("/workspace/"):], c.Before != nil, c.After != nil)
		return nil
	}))
	return text
}

func snapshots(t *testing.T, d *database) {
	ctx, w := t.Context(), d.fresh()
	run(t, w, "mkdir -p a/b many; echo 1 | tee a/b/f a.b mode same swap; touch many/{1..2000}")
	must(t, w.Snapshot(ctx, "it's one"))
	wantError(t, w.Snapshot(ctx, "it's one"), sqlfs.ErrTaken)
	wantError(t, w.Restore(ctx, "two"), sqlfs.ErrNotFound)
	wantError(t, d.Workspace("absent").Snapshot(ctx, "one"), sqlfs.ErrNotFound)
	run(t, w, "rm -r a swap many/777; echo 2 > a.b; chmod +x mode; echo 1 > same; mkdir swap; touch swap/new")
	cold, m := d.metered(w.Name())
	want := "a true false\na/b true false\na/b/f true false\na.b true true\nmany/777 true false\nmode true true\nswap true true\nswap/new false true\n"
	if got := changesSince(t, cold, "it's one"); got != want || m.loads.Load() > 12 {
		t.Errorf("in %d loads, the changes are\n%s", m.loads.Load(), got)
	}

	cold, m = d.metered(w.Name())
	must(t, cold.Snapshot(ctx, "two"))
	fork, err := cold.Fork(ctx, "it's one", "fork of "+w.Name())
	must(t, err)
	must(t, cold.Restore(ctx, "it's one"))
	if m.loaded.Load()+m.stored.Load() > 0 {
		t.Error("a snapshot, a fork or a restore moved objects")
	}
	_, err = w.Fork(ctx, "two", fork.Name())
	wantError(t, err, sqlfs.ErrTaken)
	expect(t, fork, "echo forked >> a/b/f; cat a/b/f", "1\nforked\n")
	expect(t, w, "cat a/b/f a.b; ln a.b hard", "1\n1\n")
	must(t, w.Snapshot(ctx, "linked"))
	run(t, w, "echo more >> hard")
	if got := changesSince(t, w, "linked"); got != "a.b true true\nhard true true\n" {
		t.Errorf("the changes are\n%s", got)
	}
	must(t, w.DeleteSnapshot(ctx, "linked"))
	if all, err := w.Snapshots(ctx); err != nil || len(all) != 2 || all[0].Name != "it's one" || all[1].Name != "two" {
		t.Errorf("the snapshots are %v, %v", all, err)
	}
	must(t, w.Restore(ctx, "two"))
	expect(t, d.open(t).Workspace(w.Name()), "cat a.b; ls", "2\na.b\nmany\nmode\nsame\nswap\n")
}

func reclaiming(t *testing.T, d *database) {
	ctx, w := t.Context(), d.fresh()
	holds := func(when string, megabytes int64) {
		t.Helper()
		if size := d.storedBytes(t, w.Name()); size < megabytes*1e6 || size > megabytes*1.15e6+1e5 {
			t.Fatalf("%s, %d bytes are stored; want about %d MB", when, size, megabytes)
		}
	}
	const fill = "head -c 5000000 /dev/urandom > f"
	run(t, w, fill+"; cp f copy; cat f > again")
	holds("with two copies", 5)
	must(t, w.Snapshot(ctx, "kept"))
	run(t, w, "rm copy again; "+fill+"; "+fill)
	holds("with a snapshot", 10)
	must(t, w.DeleteSnapshot(ctx, "kept"))
	holds("without the snapshot", 5)

	want, err := vfs.ReadFile(ctx, w, "/workspace/f")
	must(t, err)
	tx, err := d.open(t).Workspace(w.Name()).Begin(ctx, nil)
	must(t, err)
	file, err := tx.Open(ctx, "/workspace/f")
	must(t, err)
	must(t, tx.Commit(ctx))
	run(t, w, "rm f")
	if got, err := file.Read(ctx, 3e6, 100); err != nil || !bytes.HasPrefix(want[3e6:], got) {
		t.Fatalf("a removed file that is open reads %v", err)
	}
	file.Close()
	run(t, w, "touch g")
	holds("once the reader has gone", 0)
}

func forksOutliveTheirParent(t *testing.T, d *database) {
	ctx, w := t.Context(), d.fresh()
	const count = "SELECT (SELECT count(*) FROM objects) + (SELECT count(*) FROM workspaces) + (SELECT count(*) FROM snapshots)"
	before := d.number(t, count)
	run(t, w, "mkdir d; seq 100000 > d/f")
	must(t, w.Snapshot(ctx, "s"))
	child, err := w.Fork(ctx, "s", w.Name()+" child")
	must(t, err)
	run(t, child, "echo child >> d/f")
	must(t, child.Snapshot(ctx, "s"))
	grandchild, err := child.Fork(ctx, "s", w.Name()+" grandchild")
	must(t, err)
	run(t, w, "rm -r d")
	must(t, w.DeleteSnapshot(ctx, "s"))
	must(t, w.Delete(ctx))
	must(t, child.Delete(ctx))
	_, err = d.Existing(ctx, w.Name())
	wantError(t, err, sqlfs.ErrNotFound)
	expect(t, d.open(t).Workspace(grandchild.Name()), "wc -l < d/f", "100001\n")
	must(t, grandchild.Delete(ctx))
	if after := d.number(t, count); after != before {
		t.Errorf("%d rows are left", after-before)
	}
}

func expiry(t *testing.T, d *database) {
	ctx := t.Context()
	idle, read, busy := d.fresh(), d.fresh(), d.fresh()
	tx, err := busy.Begin(ctx, nil)
	must(t, err)
	shell := newShell(t, idle)
	_, err = shell.Run(ctx, "touch f; v=1")
	must(t, err)
	run(t, read, "touch f")
	for _, w := range []*sqlfs.Workspace{idle, read, busy} {
		d.number(t, "UPDATE workspaces SET used_at = $2 WHERE name = $1", w.Name(), time.Now().Add(-48*time.Hour).UnixMilli())
	}
	run(t, read, "cat f")
	if names, err := d.Expire(ctx, 24*time.Hour); err != nil || !slices.Equal(names, []string{idle.Name()}) {
		t.Errorf("expired %v, %v", names, err)
	}
	must(t, tx.Rollback(ctx))
	if result, err := shell.Run(ctx, `touch new /tmp/new; ls; echo "[$v]"`); err != nil || result.Stdout+result.Stderr != "new\n[]\n" {
		t.Errorf("a shell that outlived its workspace gave %+v, %v", result, err)
	}
}
