package sqlfs

import (
	"context"

	"github.com/whelk-sh/whelk/vfs"
)

// Backend is what differs between databases. Packages sqlite and postgres have one each. It is safe for concurrent
// use, and each call is one transaction and, unless it waits for a lock, one round trip.
type Backend interface {
	// Run runs statements.
	Run(ctx context.Context, statements ...Statement) error
	// Load passes on those of the requested objects that exist. The data lasts until accept returns.
	Load(ctx context.Context, request Request, accept func(id ID, data []byte) error) error
	// Put adds the objects that a workspace lacks, and then runs statements.
	Put(ctx context.Context, workspace int64, objects []Object, then ...Statement) error
	// Drop runs a statement and, if that returns a row, deletes objects. With shrink it gives free space back.
	Drop(ctx context.Context, workspace int64, ids []ID, shrink bool, guard Statement) error

	// Lock takes a lock on a workspace, and then runs a statement. A lock does not outlast its process for long.
	Lock(ctx context.Context, workspace string, kind LockKind, then Statement) (Lock, error)
	// Unlock releases locks.
	Unlock(ctx context.Context, locks ...Lock)
	// Held reports whether anyone has a [Hold] on a workspace, other than with the lock own, which may be zero.
	Held(ctx context.Context, workspace string, own Lock) (bool, error)

	// Remote reports whether a call costs so much that objects are worth fetching before they are needed.
	Remote() bool
	Close() error
}

// ID is the hash that names an object.
type ID = vfs.ContentID

// Object is a chunk of a file, or a node of a directory or of a file's list of chunks.
type Object struct {
	ID   ID
	Data []byte
	// Parts and Lists are the IDs, end to end, of the nodes that a node refers to, so that a server can follow them.
	// Lists has those of large files, and Parts the rest.
	Parts, Lists []byte
}

// Request asks for objects.
type Request struct {
	// Workspaces are those that may own them.
	Workspaces []int64
	IDs        []ID
	// Below lets a remote database add so many of the nodes under them, by their Parts, and if Lists is set by those.
	Below int
	Lists bool
}

// Statement is SQL that both databases understand, with parameters written $1, $2 and so on.
type Statement struct {
	SQL string
	// Args are of the types int64, string and []byte, and Into are pointers to those.
	Args, Into []any
	// Row, if set, is called when a row has been read into Into.
	Row func()
}

// Lock is a lock that a Backend has granted. It is never zero.
type Lock int64

// LockKind is one of the two locks of a workspace. They do not exclude each other.
type LockKind uint8

const (
	// Hold is shared by all who use a workspace. Its garbage stays while they do, since they may still be reading it.
	Hold LockKind = iota
	// Turn is the writer's. Where it can lapse, whoever takes it changes the workspace's column fence.
	Turn
)
