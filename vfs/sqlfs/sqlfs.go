// Package sqlfs is a durable store of named workspaces in a SQL database. Get a [Store] from package sqlite or
// postgres, and give a [Workspace] to a shell as its Root.
//
// A workspace is an immutable tree of objects that are named by their hashes, and one row that points at its root. So a
// commit is one update, readers never wait, a snapshot is a copy of a row, and what is cached is never out of date.
// Writers take turns, from their first change to their commit. docs/format.md describes what is stored.
package sqlfs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/vfs"
)

// FormatVersion is the version of what is stored.
const FormatVersion = 1

// The faults of a store. None is a vfs.Errno, so each ends the run that meets it.
var (
	ErrForeign  = errors.New("not a whelk database")
	ErrNewer    = errors.New("the database was written by a newer version of whelk")
	ErrDamaged  = errors.New("the database is damaged")
	ErrNotFound = errors.New("it does not exist")
	ErrTaken    = errors.New("it already exists")
	// ErrFenced is the fault of a writer that stalled for so long that another took its turn.
	ErrFenced = errors.New("the workspace was taken over or deleted during this run, so its latest changes were not stored")
)

// CheckFormat returns an error unless this version of whelk can open a format.
func CheckFormat(version int64) error {
	switch {
	case version > FormatVersion:
		return fmt.Errorf("%w (format %d; this one reads %d)", ErrNewer, version, FormatVersion)
	case version < 1:
		return ErrDamaged
	}
	return nil
}

// Store is an open database. It is safe for concurrent use, and several processes may have one database open.
type Store struct {
	backend Backend
	remote  bool
	cache   cache
	slab    slab
}

// New returns the store in a database that has whelk's tables.
func New(backend Backend) *Store {
	return &Store{backend: backend, remote: backend.Remote(), cache: cache{limit: DefaultCacheSize}}
}

// Backend returns the database.
func (s *Store) Backend() Backend { return s.backend }

// Close closes the database. Every transaction must have ended.
func (s *Store) Close() error { return s.backend.Close() }

// Workspace is a tree of files with its snapshots and a shell's state.
type Workspace struct {
	store *Store
	name  string
}

// Workspace returns a workspace, which is made, empty, when it is first used.
func (s *Store) Workspace(name string) *Workspace { return &Workspace{s, name} }

// Existing returns a workspace, or ErrNotFound.
func (s *Store) Existing(ctx context.Context, name string) (*Workspace, error) {
	if err := checkName("workspace", name); err != nil {
		return nil, err
	}
	var row workspaceRow
	if err := s.backend.Run(ctx, row.query("name", name)); err != nil {
		return nil, err
	}
	if row.id == 0 {
		return nil, named("workspace", name, ErrNotFound)
	}
	return s.Workspace(name), nil
}

// Name returns the workspace's name.
func (w *Workspace) Name() string { return w.name }

// Traits implements vfs.FS.
func (w *Workspace) Traits() vfs.Traits { return vfs.Traits{Database: true} }

func named(kind, name string, err error) error { return fmt.Errorf("%s %q: %w", kind, name, err) }

func checkName(kind, name string) error {
	if name == "" || len(name) > vfs.MaxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return named(kind, name, errors.New("a name is 1 to 255 bytes of printable text"))
	}
	return nil
}

// workspaceRow is a row of the table workspaces. Its id is zero if there is none.
type workspaceRow struct {
	id, fence, garbage, collection, usedAt int64
	tree, state, ancestors                 []byte
}

func (r *workspaceRow) query(column string, value any) Statement {
	return Statement{
		SQL:  "SELECT id, fence, garbage, collection, used_at, tree, state, ancestors FROM workspaces WHERE " + column + " = $1",
		Args: []any{value},
		Into: []any{&r.id, &r.fence, &r.garbage, &r.collection, &r.usedAt, &r.tree, &r.state, &r.ancestors},
	}
}

// lineage lists the workspaces whose objects this one may refer to: itself, and those that it was forked from.
func (r *workspaceRow) lineage() []int64 {
	ids := []int64{r.id}
	for id := range slices.Chunk(r.ancestors[:len(r.ancestors)&^7], 8) {
		ids = append(ids, int64(binary.BigEndian.Uint64(id)))
	}
	return ids
}

// Info describes a workspace or a snapshot.
type Info struct {
	Name string
	// Size is what counts against the storage limit.
	Size int64
	// Time is when a snapshot was made or, to within a minute, when a workspace was last used.
	Time time.Time
}

// Workspaces lists the workspaces in order of name.
func (s *Store) Workspaces(ctx context.Context) ([]Info, error) {
	return s.list(ctx, "SELECT name, tree, used_at FROM workspaces WHERE name IS NOT NULL")
}

func (s *Store) list(ctx context.Context, sql string, args ...any) (all []Info, damage error) {
	var name string
	var encoded []byte
	var milliseconds int64
	err := s.backend.Run(ctx, Statement{SQL: sql, Args: args, Into: []any{&name, &encoded, &milliseconds}, Row: func() {
		version, err := decodeTree(encoded)
		if all = append(all, Info{name, version.used, time.UnixMilli(milliseconds).UTC()}); err != nil {
			damage = err
		}
	}})
	slices.SortFunc(all, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return all, errors.Join(err, damage)
}

func timestamp() int64 { return time.Now().UnixMilli() }

// changed runs a statement that ends in RETURNING, and reports whether it changed a row.
func (s *Store) changed(ctx context.Context, sql string, args ...any) (found bool, err error) {
	err = s.backend.Run(ctx, Statement{SQL: sql, Args: args, Row: func() { found = true }})
	return found, err
}
