package postgres

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

// A lock is a lease, by the server's clock, that is renewed at a third of its length. The turn's is short, since others
// wait for it. To lose it costs a run its commit, but only if someone else has taken it.
const (
	turnLength = 3 * time.Second
	holdLength = 30 * time.Second
	// unlockTime bounds a release, which is made after the run's deadline too.
	unlockTime = 2 * time.Second
)

type lease struct {
	workspace string
	kind      sqlfs.LockKind
	token     sqlfs.Lock
	length    time.Duration
	renewal   *time.Timer
}

// unsynced spares a transaction the wait for the disk. A lease that a crash forgets has merely lapsed.
var unsynced = statement{SQL: "SELECT set_config('synchronous_commit', 'off', true)"}

// A lease's statements take its workspace, its token and its length in milliseconds.
const (
	until     = "clock_timestamp() + $3 * interval '1 ms'"
	takeHold  = "INSERT INTO holds VALUES ($1, $2, " + until + ") ON CONFLICT DO NOTHING"
	renewHold = "UPDATE holds SET until = " + until + " WHERE workspace = $1 AND token = $2"
	endHold   = "DELETE FROM holds WHERE workspace = $1 AND token = $2"
	// A workspace that has gone is reported as taken, for the caller to find missing.
	takeTurn = `WITH taken AS (UPDATE workspaces SET fence = $2, turn_until = ` + until + `
			WHERE name = $1 AND (turn_until < clock_timestamp() OR fence = $2) RETURNING id)
		SELECT WHERE EXISTS (SELECT FROM taken) OR NOT EXISTS (SELECT FROM workspaces WHERE name = $1)`
	renewTurn = "UPDATE workspaces SET turn_until = " + until + " WHERE name = $1 AND fence = $2 AND turn_until > '-infinity'"
	endTurn   = "UPDATE workspaces SET turn_until = '-infinity' WHERE name = $1 AND fence = $2"
)

// statement returns the one of two that is for the lease's kind.
func (l *lease) statement(hold, turn string) statement {
	s := sqlfs.Statement{SQL: hold, Args: []any{l.workspace, int64(l.token), l.length.Milliseconds()}}
	if l.kind == sqlfs.Turn {
		s.SQL = turn
	}
	return statement{Statement: s}
}

func (b *backend) Lock(ctx context.Context, workspace string, kind sqlfs.LockKind, then sqlfs.Statement) (sqlfs.Lock, error) {
	l := &lease{workspace: workspace, kind: kind, token: sqlfs.Lock(rand.Int64() | 1), length: holdLength}
	if kind == sqlfs.Turn {
		l.length = turnLength
	}
	taken := kind == sqlfs.Hold
	take := l.statement(takeHold, takeTurn)
	take.Row = func() { taken = true }
	for pause := time.Millisecond; ; pause = min(2*pause, 32*time.Millisecond) {
		if err := b.repeatable(ctx, unsynced, take, statement{Statement: then}); err != nil {
			return 0, err
		}
		if taken {
			break
		}
		time.Sleep(rand.N(pause))
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	l.renewal = time.AfterFunc(l.length/3, func() { b.renew(l) })
	b.leases[l.token] = l
	return l.token, nil
}

func (b *backend) renew(l *lease) {
	ctx, cancel := context.WithTimeout(context.Background(), l.length)
	defer cancel()
	_ = b.repeatable(ctx, unsynced, l.statement(renewHold, renewTurn)) // the commit finds out if it has lapsed
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.leases[l.token] == l {
		l.renewal.Reset(l.length / 3)
	}
}

func (b *backend) Unlock(ctx context.Context, locks ...sqlfs.Lock) {
	batch := []statement{unsynced}
	b.mutex.Lock()
	for _, lock := range locks {
		l := b.leases[lock]
		l.renewal.Stop()
		delete(b.leases, lock)
		batch = append(batch, l.statement(endHold, endTurn))
	}
	b.mutex.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unlockTime)
	defer cancel()
	_ = b.repeatable(ctx, batch...) // failing this, they lapse
}

func (b *backend) Held(ctx context.Context, workspace string, own sqlfs.Lock) (held bool, err error) {
	err = b.Run(ctx,
		sqlfs.Statement{SQL: "DELETE FROM holds WHERE workspace = $1 AND until < clock_timestamp()", Args: []any{workspace}},
		sqlfs.Statement{SQL: "SELECT FROM holds WHERE workspace = $1 AND token <> $2 LIMIT 1", Args: []any{workspace, int64(own)}, Row: func() { held = true }})
	return held, err
}
