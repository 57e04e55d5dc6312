// Package sqlite keeps a [sqlfs.Store] in one SQLite file, with no C in the build. Start with [Open].
package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/ncruces/go-sqlite3"

	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

// applicationID is "whlk".
const applicationID = 0x77686c6b

const schema = `
PRAGMA page_size = 16384;
BEGIN;
PRAGMA auto_vacuum = INCREMENTAL;
CREATE TABLE workspaces (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	name TEXT UNIQUE,
	fence INTEGER NOT NULL DEFAULT 0,
	garbage INTEGER NOT NULL DEFAULT 0,
	collection INTEGER NOT NULL DEFAULT 0,
	used_at INTEGER NOT NULL,
	tree BLOB NOT NULL,
	parent INTEGER,
	origin BLOB,
	ancestors BLOB NOT NULL DEFAULT x'',
	state BLOB NOT NULL DEFAULT x''
) STRICT;
CREATE INDEX forks ON workspaces (parent) WHERE parent IS NOT NULL;
CREATE TABLE snapshots (
	workspace INTEGER NOT NULL,
	name TEXT NOT NULL,
	made_at INTEGER NOT NULL,
	tree BLOB NOT NULL,
	PRIMARY KEY (workspace, name)
) STRICT, WITHOUT ROWID;
CREATE TABLE objects (
	workspace INTEGER NOT NULL,
	hash BLOB NOT NULL,
	data BLOB NOT NULL,
	UNIQUE (workspace, hash)
) STRICT;
`

// Open opens a database, and makes it, readable by its owner alone, if the file is missing or empty. A file that is
// not whelk's, or is of a newer format, is refused and left as it is.
func Open(ctx context.Context, path string) (*sqlfs.Store, error) {
	b := &backend{name: path, idle: make(chan *conn, max(4, runtime.GOMAXPROCS(0))), writer: make(chan struct{}, 1)}
	b.slots = make(chan struct{}, cap(b.idle))
	if err := b.open(ctx); err != nil {
		_ = b.Close()
		return nil, b.explain(ctx, err)
	}
	return sqlfs.New(b), nil
}

// Files lists the files that the database at path may consist of.
func Files(path string) []string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return []string{path, path + "-wal", path + "-shm", path + "-journal"}
}

type backend struct {
	name, path       string // as given, and absolute
	idle             chan *conn
	slots            chan struct{} // holds a token for each connection in use
	writer           chan struct{} // holds a token during a write, since SQLite's own waiting is by polling
	locks            locks
	closed, readOnly bool
	immutable        bool        // so SQLite needs none of the files that it shares a database by, and may be unable to make
	lingering        atomic.Bool // endReads is due
}

func (b *backend) open(ctx context.Context) (err error) {
	if b.path, err = filepath.Abs(b.name); err != nil {
		return err
	}
	file, err := os.OpenFile(b.path, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS) {
		if readable, failure := os.Open(b.path); failure == nil {
			b.readOnly, b.immutable = true, isFrozen(b.path, errors.Is(err, syscall.EROFS))
			file, err = readable, nil
		}
	}
	if err != nil {
		return err
	}
	defer file.Close()
	// Whoever makes the tables has this lock, so nobody sees half a header.
	if err := waitForLock(ctx, file, setUpOffset, !b.readOnly); err != nil {
		return err
	}
	if err := checkHeader(file); err != nil {
		return err
	}
	return b.use(ctx, func(c *conn) error {
		var version, tables int64
		err := c.run(sqlfs.Statement{SQL: "PRAGMA user_version", Into: []any{&version}})
		if err == nil && version == 0 {
			if err = c.run(sqlfs.Statement{SQL: "SELECT count(*) FROM sqlite_schema", Into: []any{&tables}}); err == nil && tables == 0 {
				version, err = sqlfs.FormatVersion, file.Chmod(0o600)
				err = errors.Join(err, c.Exec(schema+"PRAGMA application_id = "+strconv.Itoa(applicationID)+
					"; PRAGMA user_version = "+strconv.Itoa(sqlfs.FormatVersion)+"; COMMIT"))
			}
		}
		if err == nil {
			err = sqlfs.CheckFormat(version)
		}
		if err != nil {
			return err
		}
		if err := c.Exec("PRAGMA journal_mode = WAL; SELECT 1 FROM workspaces LIMIT 0"); err != nil {
			return err
		}
		if info, err := file.Stat(); err == nil { // the driver gives the log's index the default permissions
			_ = os.Chmod(Files(b.path)[0]+"-shm", info.Mode().Perm())
		}
		return nil
	})
}

// isFrozen reports whether nobody can write a database, and it has no log.
func isFrozen(path string, diskIsReadOnly bool) bool {
	info, err := os.Stat(path)
	_, noLog := os.Stat(Files(path)[1])
	return err == nil && noLog != nil && (diskIsReadOnly || info.Mode()&0o222 == 0)
}

// checkHeader looks at a file before SQLite does, since SQLite writes even to a database that it only reads.
func checkHeader(file *os.File) error {
	var header [100]byte
	n, err := file.ReadAt(header[:], 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n == 0:
		return nil
	case string(header[:16]) != "SQLite format 3\x00" || binary.BigEndian.Uint32(header[68:]) != applicationID:
		return sqlfs.ErrForeign
	}
	return sqlfs.CheckFormat(int64(binary.BigEndian.Uint32(header[60:])))
}

// explain names the database in a fault.
func (b *backend) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB):
		err = fmt.Errorf("%w: %w", sqlfs.ErrDamaged, err)
	}
	if pathError, ok := errors.AsType[*os.PathError](err); ok && pathError.Path == b.path {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", b.name, err)
}

func (b *backend) Remote() bool { return false }

func (b *backend) Close() (err error) {
	for range cap(b.slots) { // this waits for the calls that are under way
		b.slots <- struct{}{}
	}
	for len(b.idle) > 0 {
		err = errors.Join(err, (<-b.idle).close())
	}
	b.closed = true
	for range cap(b.slots) {
		<-b.slots
	}
	return b.explain(context.Background(), err)
}

func (b *backend) Run(ctx context.Context, statements ...sqlfs.Statement) error {
	if len(statements) == 1 && isQuery(statements[0]) {
		return b.explain(ctx, b.use(ctx, func(c *conn) error { return c.run(statements...) }))
	}
	if !slices.ContainsFunc(statements, func(s sqlfs.Statement) bool { return !isQuery(s) }) {
		return b.explain(ctx, b.transact(ctx, "BEGIN", func(c *conn) error { return c.run(statements...) }))
	}
	return b.write(ctx, func(c *conn) error { return c.run(statements...) })
}

func isQuery(s sqlfs.Statement) bool { return strings.HasPrefix(s.SQL, "SELECT") }

func (b *backend) Put(ctx context.Context, workspace int64, objects []sqlfs.Object, then ...sqlfs.Statement) error {
	return b.write(ctx, func(c *conn) error {
		for i := range objects {
			if err := c.run(sqlfs.Statement{
				SQL:  "INSERT OR IGNORE INTO objects (workspace, hash, data) VALUES ($1, $2, $3)",
				Args: []any{workspace, objects[i].ID[:], objects[i].Data},
			}); err != nil {
				return err
			}
		}
		return c.run(then...)
	})
}

func (b *backend) Drop(ctx context.Context, workspace int64, ids []sqlfs.ID, shrink bool, guard sqlfs.Statement) error {
	return b.write(ctx, func(c *conn) error {
		allowed, notify := false, guard.Row
		guard.Row = func() { allowed = true; notify() }
		err := c.run(guard)
		for i := 0; i < len(ids) && allowed && err == nil; i++ {
			err = c.run(sqlfs.Statement{SQL: "DELETE FROM objects WHERE workspace = $1 AND hash = $2", Args: []any{workspace, ids[i][:]}})
		}
		if err != nil || !shrink {
			return err
		}
		return c.Exec("PRAGMA incremental_vacuum")
	})
}
