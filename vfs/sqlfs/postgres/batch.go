package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

type backend struct {
	pool   *pgxpool.Pool
	mutex  sync.Mutex
	leases map[sqlfs.Lock]*lease
}

// statement may take its rows as they are on the wire, which spares a copy.
type statement struct {
	sqlfs.Statement
	raw func(values [][]byte) error
}

func (b *backend) Run(ctx context.Context, statements ...sqlfs.Statement) error {
	batch := make([]statement, len(statements))
	for i := range statements {
		batch[i].Statement = statements[i]
	}
	_, err := b.send(ctx, batch)
	return err
}

// repeatable runs statements that do no harm if they run twice, so that a connection which died in the pool costs nothing.
func (b *backend) repeatable(ctx context.Context, batch ...statement) error {
	broken, err := b.send(ctx, batch)
	if broken {
		_, err = b.send(ctx, batch)
	}
	return err
}

// send runs statements as one transaction, in one round trip. They are unnamed, since preparing one takes another trip.
func (b *backend) send(ctx context.Context, statements []statement) (broken bool, err error) {
	conn, err := b.pool.Acquire(ctx)
	if err != nil {
		return false, explain(ctx, err)
	}
	defer conn.Release()
	var batch pgconn.Batch
	inBinary := []int16{pgtype.BinaryFormatCode}
	for _, s := range statements {
		values, types := make([][]byte, len(s.Args)), make([]uint32, len(s.Args))
		for i, arg := range s.Args {
			if values[i], types[i], err = encode(conn.Conn().TypeMap(), arg); err != nil {
				return false, err
			}
		}
		batch.ExecParams(s.SQL, values, types, inBinary, inBinary)
	}
	results := conn.Conn().PgConn().ExecBatch(ctx, &batch)
	for i := 0; i < len(statements) && err == nil && results.NextResult(); i++ {
		rows := results.ResultReader()
		for err == nil && rows.NextRow() {
			err = statements[i].accept(rows.Values())
		}
		_, _ = rows.Close() // results has the error too
	}
	err = errors.Join(err, results.Close())
	if broken = err != nil && conn.Conn().IsClosed() && ctx.Err() == nil; broken {
		b.pool.Reset() // the server has probably gone, and the other connections with it
	}
	return broken, explain(ctx, err)
}

func encode(types *pgtype.Map, arg any) (value []byte, oid uint32, err error) {
	switch arg := arg.(type) {
	case int64:
		return binary.BigEndian.AppendUint64(nil, uint64(arg)), pgtype.Int8OID, nil
	case string:
		return append([]byte{}, arg...), pgtype.TextOID, nil
	case []byte:
		return notNull(arg), pgtype.ByteaOID, nil
	case []int64:
		value, err = types.Encode(pgtype.Int8ArrayOID, pgtype.BinaryFormatCode, arg, nil)
		return value, pgtype.Int8ArrayOID, err
	case [][]byte:
		size := 20
		for i := range arg {
			arg[i], size = notNull(arg[i]), size+4+len(arg[i])
		}
		value, err = types.Encode(pgtype.ByteaArrayOID, pgtype.BinaryFormatCode, arg, make([]byte, 0, size))
		return value, pgtype.ByteaArrayOID, err
	}
	return nil, 0, fmt.Errorf("cannot send a %T", arg)
}

func notNull(p []byte) []byte {
	if p == nil {
		return []byte{}
	}
	return p
}

func (s *statement) accept(values [][]byte) error {
	if s.raw != nil {
		return s.raw(values)
	}
	for i, target := range s.Into {
		switch target := target.(type) {
		case *int64:
			if len(values[i]) != 8 {
				return sqlfs.ErrDamaged
			}
			*target = int64(binary.BigEndian.Uint64(values[i]))
		case *string:
			*target = string(values[i])
		case *[]byte:
			*target = append([]byte{}, values[i]...)
		}
	}
	if s.Row != nil {
		s.Row()
	}
	return nil
}

// explain says whose fault an error is.
func explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("PostgreSQL: %w", err)
}
