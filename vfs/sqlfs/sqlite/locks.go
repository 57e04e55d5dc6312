package sqlite

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

// A workspace's locks are the system's, on bytes of the database file far beyond those that SQLite locks. So they end
// with their process, and a run that writes one workspace does not hold up the others.
const setUpOffset = 1 << 61

func offsetOf(workspace string, kind sqlfs.LockKind) int64 {
	sum := sha256.Sum256([]byte(workspace))
	return setUpOffset + 1 + int64(binary.BigEndian.Uint64(sum[:])>>4&^1) + int64(kind)
}

// locks are those that a store has. Each has an open file to itself, so that it excludes this process too.
type locks struct {
	mutex sync.Mutex
	files map[sqlfs.Lock]*os.File
	last  sqlfs.Lock
}

func waitForLock(ctx context.Context, file *os.File, offset int64, exclusive bool) error {
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 2*time.Millisecond) {
		if taken, err := tryLock(file, offset, exclusive); taken || err != nil {
			return err
		}
		if time.Sleep(pause); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (b *backend) Lock(ctx context.Context, workspace string, kind sqlfs.LockKind, then sqlfs.Statement) (sqlfs.Lock, error) {
	access := os.O_RDONLY
	if kind == sqlfs.Turn {
		access = os.O_RDWR
	}
	file, err := os.OpenFile(b.path, access, 0)
	if err != nil {
		return 0, b.explain(ctx, err)
	}
	if err = b.explain(ctx, waitForLock(ctx, file, offsetOf(workspace, kind), kind == sqlfs.Turn)); err == nil {
		err = b.Run(ctx, then)
	}
	if err != nil {
		_ = file.Close()
		return 0, err
	}
	l := &b.locks
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.files == nil {
		l.files = make(map[sqlfs.Lock]*os.File)
	}
	l.last++
	l.files[l.last] = file
	return l.last, nil
}

func (b *backend) Unlock(_ context.Context, locks ...sqlfs.Lock) {
	b.locks.mutex.Lock()
	defer b.locks.mutex.Unlock()
	for _, lock := range locks {
		_ = b.locks.files[lock].Close()
		delete(b.locks.files, lock)
	}
}

func (b *backend) Held(ctx context.Context, workspace string, own sqlfs.Lock) (held bool, err error) {
	b.locks.mutex.Lock()
	file := b.locks.files[own]
	b.locks.mutex.Unlock()
	if file == nil {
		if file, err = os.Open(b.path); err != nil {
			return false, b.explain(ctx, err)
		}
		defer file.Close()
	}
	held, err = lockedElsewhere(file, offsetOf(workspace, sqlfs.Hold))
	return held, b.explain(ctx, err)
}
