package sqlfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// A transaction keeps about this much in memory: changes that it has not made into objects, and objects that it has
// not sent. Past either it stores them, where nothing refers to them until it commits.
const (
	maxUnsealed = 8 << 20
	maxPending  = 4 << 20
	entryMemory = 256
)

// commitTime bounds a commit, which does not heed its context.
const commitTime = 30 * time.Second

var errLost = errors.New("a commit failed, and its changes may not have been stored")

type tx struct {
	objects
	tree
	name  string
	quota *vfs.Quota

	row  workspaceRow
	base tree // what row.tree holds

	mutex      sync.Mutex  // guards what readers change
	current    atomic.Bool // the row has been read since the last commit or rollback
	hold, turn Lock
	openFiles  int
	reads      readSet
	search     searches
	ahead      readAhead

	state    shellState
	lost     bool // a commit has failed, and so do the rest until a rollback
	unsealed int64
	// spilled is the bytes stored ahead of the commit, and dropped those that nothing will refer to after it.
	spilled, dropped int64
	collection       int64 // the latest when the first bytes were spilled
}

// Begin implements vfs.FS.
func (w *Workspace) Begin(ctx context.Context, quota *vfs.Quota) (vfs.Tx, error) {
	t, err := w.begin(ctx, quota)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (w *Workspace) begin(ctx context.Context, quota *vfs.Quota) (*tx, error) {
	if err := checkName("workspace", w.name); err != nil {
		return nil, err
	}
	t := &tx{Store: w.store, name: w.name, quota: quota}
	if err := t.read(ctx); err != nil {
		t.release(ctx)
		return nil, err
	}
	return t, nil
}

// read catches up with the workspace, once after each commit or rollback.
func (t *tx) read(ctx context.Context) (err error) {
	if t.current.Load() {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.current.Load() {
		return nil
	}
	var row workspaceRow
	if t.hold == 0 {
		t.hold, err = t.backend.Lock(ctx, t.name, Hold, row.query("name", t.name))
	} else {
		err = t.backend.Run(ctx, row.query("name", t.name))
	}
	if err == nil && row.id == 0 && t.row.id == 0 {
		empty := emptyTree()
		err = t.backend.Run(ctx, Statement{
			SQL:  "INSERT INTO workspaces (name, tree, used_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
			Args: []any{t.name, empty.encode(), timestamp()},
		}, row.query("name", t.name))
	}
	if err == nil {
		err = t.adopt(ctx, row)
	}
	if err == nil && timestamp()-row.usedAt > time.Minute.Milliseconds() {
		// A database that is full or read-only can still be read.
		_ = t.backend.Run(ctx, Statement{SQL: "UPDATE workspaces SET used_at = $2 WHERE id = $1", Args: []any{row.id, timestamp()}})
	}
	t.current.Store(err == nil)
	return err
}

// adopt takes up the workspace's row, when the transaction has no change of its own.
func (t *tx) adopt(ctx context.Context, row workspaceRow) error {
	if row.id == 0 || t.row.id != 0 && row.id != t.row.id {
		return ErrFenced
	}
	if t.row.id == 0 {
		t.lineage = row.lineage()
	}
	if !bytes.Equal(row.tree, t.row.tree) || t.row.id == 0 {
		latest, err := decodeTree(row.tree)
		if err == nil {
			err = t.findStale(ctx, &latest)
		}
		if err != nil {
			return err
		}
		t.quota.Adjust(latest.used - t.used)
		t.tree, t.base = latest, latest
	}
	t.row = row
	return nil
}

// write waits for the turn to write, and catches up with what others have committed.
func (t *tx) write(ctx context.Context) error {
	if t.turn != 0 {
		return t.relieve(ctx)
	}
	if err := t.read(ctx); err != nil {
		return err
	}
	var row workspaceRow
	turn, err := t.backend.Lock(ctx, t.name, Turn, row.query("name", t.name))
	if err != nil {
		return err
	}
	if err := t.adopt(ctx, row); err != nil {
		t.backend.Unlock(ctx, turn)
		return err
	}
	t.turn = turn
	return nil
}

// relieve keeps the transaction's memory within bounds. That also bounds the depth to which seal recurses.
func (t *tx) relieve(ctx context.Context) error {
	if t.unsealed > maxUnsealed {
		if err := t.sealTree(ctx); err != nil {
			return err
		}
	}
	return t.spill(ctx)
}

func (t *tx) sealTree(ctx context.Context) error {
	t.unsealed = 0
	return errors.Join(t.seal(ctx, &t.root), t.seal(ctx, &t.linked))
}

// spill stores the pending objects if they are many. They count as garbage until the commit, so that they are collected
// if that never comes. Counting comes first, since it is what stops a collection that is under way.
func (t *tx) spill(ctx context.Context) error {
	if t.pendingSize < maxPending {
		return nil
	}
	var collection int64
	err := t.read(ctx)
	if err == nil {
		err = t.backend.Run(ctx, Statement{
			SQL:  "UPDATE workspaces SET garbage = garbage + $2 WHERE id = $1 RETURNING collection, garbage",
			Args: []any{t.row.id, t.pendingSize}, Into: []any{&collection, &t.row.garbage},
		})
	}
	if err != nil {
		return err
	}
	if t.spilled == 0 {
		t.collection = collection
	}
	t.spilled += t.pendingSize
	return t.flush(ctx)
}

func (t *tx) Commit(ctx context.Context) (err error) {
	if t.lost {
		err = errLost
	} else if t.turn != 0 || t.state.changed {
		// A deadline that passed now would lose changes that the run is entitled to keep.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTime)
		defer cancel()
		if t.turn != 0 {
			err = t.commitTree(ctx)
		} else {
			err = t.commitState(ctx)
		}
	}
	t.lost = err != nil
	t.end(ctx, err == nil)
	return err
}

func (t *tx) commitTree(ctx context.Context) error {
	if err := t.sealTree(ctx); err != nil {
		return err
	}
	encoded := t.encode()
	if bytes.Equal(encoded, t.row.tree) && !t.state.changed {
		return nil
	}
	if t.spilled == 0 {
		t.collection = t.row.collection
	}
	update := func(old, merged []byte) (stored bool, err error) {
		err = t.flush(ctx, Statement{
			SQL: `UPDATE workspaces SET tree = $2, garbage = garbage + $3, used_at = $4, state = CASE WHEN $5 = 0 THEN state ELSE $6 END
				WHERE id = $1 AND name IS NOT NULL AND tree = $7 AND fence = $8 AND collection = $9 AND ($5 = 0 OR state = $10) RETURNING garbage`,
			Args: []any{t.row.id, encoded, t.dropped - t.spilled, timestamp(), int64(len(merged)), merged, t.row.tree, t.row.fence, t.collection, old},
			Into: []any{&t.row.garbage}, Row: func() { stored = true },
		})
		return stored, err
	}
	if t.state.changed {
		if err := t.withState(ctx, update); err != nil {
			return err
		}
	} else if stored, err := update(nil, nil); !stored || err != nil {
		return cmp.Or(err, ErrFenced)
	}
	t.row.tree, t.base, t.dropped = encoded, t.tree, 0
	if t.spilled = 0; t.openFiles > 0 { // a draft may have chunks that nothing refers to yet
		t.spilled = 1
	}
	return nil
}

func (t *tx) Rollback(ctx context.Context) error {
	t.lost = false
	t.end(ctx, false)
	return nil
}

func (t *tx) end(ctx context.Context, kept bool) {
	if !kept {
		t.quota.Adjust(t.base.used - t.used)
		t.tree, t.reads, t.dropped = t.base, readSet{}, 0
	}
	if t.openFiles == 0 {
		t.forgetPending()
		if (t.turn != 0 || t.spilled > 0) && t.row.garbage > minGarbage+t.used/garbageShare {
			t.tidy(ctx)
		}
		t.spilled = 0
	}
	if kept && t.state.changed {
		t.state.given = t.state.set
	}
	t.state.set, t.state.changed, t.unsealed = nil, false, 0
	t.release(ctx)
}

// release gives up the turn and, unless files are still open, the hold.
func (t *tx) release(ctx context.Context) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.current.Store(false)
	locks := make([]Lock, 0, 2)
	if t.turn != 0 {
		locks, t.turn = append(locks, t.turn), 0
	}
	if t.hold != 0 && t.openFiles == 0 {
		locks, t.hold = append(locks, t.hold), 0
	}
	if len(locks) > 0 {
		t.backend.Unlock(ctx, locks...)
	}
}

func (t *tx) fileClosed() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.openFiles--; t.openFiles == 0 && t.hold != 0 && !t.current.Load() {
		t.backend.Unlock(context.Background(), t.hold)
		t.hold, t.spilled = 0, 0
	}
}
