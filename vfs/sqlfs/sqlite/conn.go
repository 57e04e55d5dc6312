package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

// busyTime bounds the wait for another process's write. whelk's own are short, since a run's turn is not SQLite's lock.
const busyTime = time.Minute

// settings make each commit wait for the disk. The page cache is small, since package sqlfs has its own.
const settings = `PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF;
PRAGMA cache_size = -1024; PRAGMA wal_autocheckpoint = 512; PRAGMA journal_size_limit = 16777216`

type conn struct {
	*sqlite3.Conn
	prepared     map[string]*sqlite3.Stmt
	reading      bool // in a transaction that outlasts its loan
	readingSince time.Time
}

func (b *backend) connect(ctx context.Context) (*conn, error) {
	// modeof gives the log and the journal the database's permissions.
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(b.path), OmitHost: true}
	address.RawQuery = "modeof=" + strings.ReplaceAll(url.QueryEscape(b.path), "+", "%20")
	flags := sqlite3.OPEN_READWRITE
	if b.readOnly {
		flags, address.RawQuery = sqlite3.OPEN_READONLY, "immutable="+strconv.FormatBool(b.immutable)
	}
	opened, err := sqlite3.OpenFlags(address.String(), flags|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	opened.SetInterrupt(ctx)
	if err = opened.BusyTimeout(busyTime); err == nil {
		err = opened.Exec(settings)
	}
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return &conn{Conn: opened, prepared: make(map[string]*sqlite3.Stmt)}, nil
}

func (c *conn) close() error {
	c.SetInterrupt(context.Background())
	for _, s := range c.prepared {
		_ = s.Close() // it repeats the error of the last step
	}
	return c.Close()
}

// enter puts a token in a channel.
func enter(ctx context.Context, tokens chan<- struct{}) error {
	select {
	case tokens <- struct{}{}:
		return nil
	default:
	}
	select {
	case tokens <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// use lends a connection that is in no transaction.
func (b *backend) use(ctx context.Context, work func(*conn) error) error {
	return b.lend(ctx, func(c *conn) error {
		c.reading = false
		if err := c.rollback(); err != nil {
			return err
		}
		return work(c)
	})
}

func (c *conn) rollback() error {
	if c.GetAutocommit() {
		return nil
	}
	return c.run(sqlfs.Statement{SQL: "ROLLBACK"})
}

func (b *backend) lend(ctx context.Context, work func(*conn) error) (err error) {
	if err := enter(ctx, b.slots); err != nil {
		return err
	}
	defer func() { <-b.slots }()
	if b.closed {
		return os.ErrClosed
	}
	var c *conn
	select {
	case c = <-b.idle:
	default:
		if c, err = b.connect(ctx); err != nil {
			return err
		}
	}
	defer func() {
		if recovered := recover(); recovered != nil { // as SQLite does when it runs out of its own memory
			_ = c.close()
			err = fmt.Errorf("SQLite failed: %v", recovered)
		}
	}()
	c.SetInterrupt(ctx)
	err = work(c)
	if c.SetInterrupt(context.Background()); !c.reading {
		if failure := c.rollback(); failure != nil {
			return errors.Join(err, failure, c.close())
		}
	}
	b.idle <- c
	return err
}

func (b *backend) transact(ctx context.Context, begin string, work func(*conn) error) error {
	return b.use(ctx, func(c *conn) error {
		if err := c.run(sqlfs.Statement{SQL: begin}); err != nil {
			return err
		}
		if err := work(c); err != nil {
			return err
		}
		c.SetInterrupt(context.Background()) // an interrupted commit would leave its outcome unknown
		return c.run(sqlfs.Statement{SQL: "COMMIT"})
	})
}

func (b *backend) write(ctx context.Context, work func(*conn) error) error {
	if err := enter(ctx, b.writer); err != nil {
		return err
	}
	defer func() { <-b.writer }()
	return b.explain(ctx, b.transact(ctx, "BEGIN IMMEDIATE", work))
}

func (c *conn) prepare(sql string) (s *sqlite3.Stmt, err error) {
	if s = c.prepared[sql]; s == nil {
		if s, _, err = c.PrepareFlags(strings.ReplaceAll(sql, "$", "?"), sqlite3.PREPARE_PERSISTENT); err == nil {
			c.prepared[sql] = s
		}
	}
	return s, err
}

func (c *conn) run(statements ...sqlfs.Statement) error {
	for _, statement := range statements {
		s, err := c.prepare(statement.SQL)
		if err != nil {
			return err
		}
		for i := 0; i < len(statement.Args) && err == nil; i++ {
			err = bind(s, i+1, statement.Args[i])
		}
		for err == nil && s.Step() {
			if scan(s, statement.Into); statement.Row != nil {
				statement.Row()
			}
		}
		if err = cmp.Or(err, s.Err(), s.Reset(), s.ClearBindings()); err != nil {
			return err
		}
	}
	return nil
}

func bind(s *sqlite3.Stmt, i int, value any) error {
	switch value := value.(type) {
	case int64:
		return s.BindInt64(i, value)
	case string:
		return s.BindText(i, value)
	case []byte:
		return s.BindBlob(i, value)
	}
	return fmt.Errorf("cannot bind a %T", value)
}

func scan(s *sqlite3.Stmt, into []any) {
	for i, target := range into {
		switch target := target.(type) {
		case *int64:
			*target = s.ColumnInt64(i)
		case *string:
			*target = s.ColumnText(i)
		case *[]byte:
			*target = s.ColumnBlob(i, []byte{})
		}
	}
}
