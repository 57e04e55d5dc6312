// Package postgres keeps a [sqlfs.Store] in PostgreSQL, where any number of processes can share it. Start with [Open].
//
// No transaction or session state outlives one round trip, so a process that stalls holds nothing but leases that lapse.
package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

// setUp is one statement, so that it runs whole under its lock however many replicas start together.
const setUp = `DO $$ BEGIN
PERFORM pg_advisory_xact_lock(2003332203);
IF EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'whelk_format') THEN RETURN; END IF;
CREATE TABLE workspaces (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	name text COLLATE "C" UNIQUE,
	fence bigint NOT NULL DEFAULT 0,
	turn_until timestamptz NOT NULL DEFAULT '-infinity',
	garbage bigint NOT NULL DEFAULT 0,
	collection bigint NOT NULL DEFAULT 0,
	used_at bigint NOT NULL,
	tree bytea NOT NULL,
	parent bigint,
	origin bytea,
	ancestors bytea NOT NULL DEFAULT '',
	state bytea NOT NULL DEFAULT ''
) WITH (fillfactor = 50);
CREATE INDEX forks ON workspaces (parent) WHERE parent IS NOT NULL;
CREATE TABLE snapshots (
	workspace bigint,
	name text COLLATE "C",
	made_at bigint NOT NULL,
	tree bytea NOT NULL,
	PRIMARY KEY (workspace, name)
);
CREATE TABLE objects (
	workspace bigint,
	hash bytea,
	parts bytea NOT NULL,
	lists bytea NOT NULL,
	data bytea NOT NULL,
	PRIMARY KEY (workspace, hash)
) WITH (toast_tuple_target = 8160);
ALTER TABLE objects ALTER data SET STORAGE EXTERNAL;
CREATE UNLOGGED TABLE holds (
	workspace text COLLATE "C",
	token bigint,
	until timestamptz NOT NULL,
	PRIMARY KEY (workspace, token)
);
CREATE TABLE whelk_format (version bigint NOT NULL);
INSERT INTO whelk_format VALUES (`

// Open connects to a database, and makes whelk's tables in its current schema if they are missing. The URL is pgx's,
// with its pool_max_conns and the PG environment variables. No error holds the password.
func Open(ctx context.Context, url string) (*sqlfs.Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // pgx's message quotes the URL, and cannot always tell which part of a bad one to hide
		return nil, errors.New("PostgreSQL: the URL is not valid; percent-encode any punctuation in its password, and check its parameters")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "whelk"
	}
	b := &backend{leases: make(map[sqlfs.Lock]*lease)}
	if b.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, explain(ctx, err)
	}
	if err := b.open(ctx); err != nil {
		b.pool.Close()
		return nil, err
	}
	return sqlfs.New(b), nil
}

// The server's codes for a table that is missing, and for one that is there.
const undefinedTable, duplicateTable = "42P01", "42P07"

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func (b *backend) open(ctx context.Context) error {
	var version int64
	format := sqlfs.Statement{SQL: "SELECT version FROM whelk_format", Into: []any{&version}}
	err := b.Run(ctx, format)
	if hasCode(err, undefinedTable) {
		err = b.Run(ctx, sqlfs.Statement{SQL: setUp + strconv.Itoa(sqlfs.FormatVersion) + "); END $$"}, format)
	}
	switch {
	case hasCode(err, duplicateTable):
		return fmt.Errorf("%w, and a table's name is taken; add search_path=SCHEMA to the URL to use another schema: %w", sqlfs.ErrForeign, err)
	case err != nil:
		return err
	}
	return explain(ctx, sqlfs.CheckFormat(version))
}

func (b *backend) Remote() bool { return true }

func (b *backend) Close() error {
	b.pool.Close()
	return nil
}

func idList(ids []sqlfs.ID) [][]byte {
	list := make([][]byte, len(ids))
	for i := range ids {
		list[i] = ids[i][:]
	}
	return list
}

const (
	loadObjects = `SELECT wanted, data FROM unnest($2::bytea[]) wanted,
		LATERAL (SELECT data FROM objects WHERE workspace = ANY ($1) AND hash = wanted LIMIT 1) found`
	// The server runs a recursive query only as far as its LIMIT needs.
	loadTrees = `WITH RECURSIVE below (id) AS (
			SELECT unnest($2::bytea[])
			UNION
			SELECT substring(refs FROM i FOR 16) FROM below,
				LATERAL (SELECT parts || CASE WHEN $4 = 1 THEN lists ELSE '' END AS refs
					FROM objects WHERE workspace = ANY ($1) AND hash = id LIMIT 1) node,
				generate_series(1, length(refs), 16) i)
		SELECT id, data FROM (SELECT id FROM below LIMIT $3) page,
			LATERAL (SELECT data FROM objects WHERE workspace = ANY ($1) AND hash = id LIMIT 1) found`
)

// uncompiled stops the server from compiling a query. It overrates a recursive one, and takes 100 ms to save 1.
var uncompiled = statement{SQL: "SELECT set_config('jit', 'off', true)"}

func (b *backend) Load(ctx context.Context, request sqlfs.Request, accept func(sqlfs.ID, []byte) error) error {
	s := statement{SQL: loadObjects, Args: []any{request.Workspaces, idList(request.IDs)}}
	if request.Below > 0 {
		var lists int64
		if request.Lists {
			lists = 1
		}
		s.SQL, s.Args = loadTrees, append(s.Args, int64(len(request.IDs)+request.Below), lists)
	}
	s.raw = func(values [][]byte) error { return accept(sqlfs.ID(values[0]), values[1]) }
	return b.repeatable(ctx, uncompiled, s)
}

func (b *backend) Put(ctx context.Context, workspace int64, objects []sqlfs.Object, then ...sqlfs.Statement) error {
	// In one order, two writers of the same objects cannot deadlock.
	slices.SortFunc(objects, func(a, b sqlfs.Object) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	var ids, parts, lists, data [][]byte
	for i := range objects {
		o := &objects[i]
		ids, parts, lists, data = append(ids, o.ID[:]), append(parts, o.Parts), append(lists, o.Lists), append(data, o.Data)
	}
	return b.Run(ctx, append([]sqlfs.Statement{{
		SQL: `INSERT INTO objects (workspace, hash, parts, lists, data)
			SELECT $1, * FROM ROWS FROM (unnest($2), unnest($3), unnest($4), unnest($5)) new
			WHERE EXISTS (SELECT FROM workspaces WHERE id = $1) ON CONFLICT DO NOTHING`,
		Args: []any{workspace, ids, parts, lists, data},
	}}, then...)...)
}

func (b *backend) Drop(ctx context.Context, workspace int64, ids []sqlfs.ID, _ bool, guard sqlfs.Statement) error {
	n := len(guard.Args)
	guard.SQL = fmt.Sprintf(`WITH guard AS (%s),
		dropped AS (DELETE FROM objects WHERE workspace = $%d AND hash = ANY ($%d) AND EXISTS (SELECT FROM guard))
		SELECT FROM guard`, guard.SQL, n+1, n+2)
	guard.Args = append(slices.Clip(guard.Args), workspace, idList(ids))
	return b.Run(ctx, guard)
}
