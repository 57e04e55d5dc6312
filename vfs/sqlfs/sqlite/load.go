package sqlite

import (
	"cmp"
	"context"
	"time"

	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

// lingerTime is how long a connection stays in the transaction in which it loaded objects. To start one takes as long
// as the query, and objects never change, so an old view of the database can only lack one.
const lingerTime = 20 * time.Millisecond

func (b *backend) Load(ctx context.Context, request sqlfs.Request, accept func(sqlfs.ID, []byte) error) error {
	err := b.lend(ctx, func(c *conn) error {
		fresh := false
		for i := 0; i < len(request.IDs); {
			if !c.reading {
				if err := c.run(sqlfs.Statement{SQL: "BEGIN"}); err != nil {
					return err
				}
				c.reading, c.readingSince, fresh = true, time.Now(), true
			}
			found, err := c.load(request.Workspaces, &request.IDs[i], accept)
			if found || fresh {
				i++
			} else {
				c.reading = false
				err = cmp.Or(err, c.rollback())
			}
			if err != nil {
				c.reading = false
				return err
			}
		}
		c.reading = c.reading && time.Since(c.readingSince) < lingerTime
		return nil
	})
	if !b.lingering.Load() && b.lingering.CompareAndSwap(false, true) {
		time.AfterFunc(lingerTime, b.endReads)
	}
	return b.explain(ctx, err)
}

func (c *conn) load(workspaces []int64, id *sqlfs.ID, accept func(sqlfs.ID, []byte) error) (found bool, err error) {
	s, err := c.prepare("SELECT data FROM objects WHERE workspace = $1 AND hash = $2")
	for i := 0; i < len(workspaces) && !found && err == nil; i++ {
		err = cmp.Or(s.BindInt64(1, workspaces[i]), s.BindBlob(2, id[:]))
		if found = err == nil && s.Step(); found {
			err = accept(*id, s.ColumnRawBlob(0))
		}
		err = cmp.Or(s.Err(), s.Reset(), err)
	}
	return found, err
}

// endReads ends the transactions of idle connections, which would keep the log from being reused.
func (b *backend) endReads() {
	b.lingering.Store(false)
	for range len(b.idle) {
		_ = b.use(context.Background(), func(*conn) error { return nil })
	}
}
