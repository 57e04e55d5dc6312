// Package vfs is the filesystem that a shell runs over.
//
// An [FS] is a store of files. Each run opens a [Tx] on it, which has the POSIX-like calls, and commit and rollback.
// To put files in a store or get them out, start with [WriteFile], [ReadFile] and [Update].
//
// A store only stores. The shell resolves symbolic links and enforces permissions before it calls, so every path that
// a store sees is absolute and clean, and a store never follows a link. Package vfstest checks an implementation.
package vfs

import (
	"context"
	"io/fs"
	"time"
)

// FS is a store of files. It is safe for concurrent use.
type FS interface {
	// Begin opens a transaction. It adds what the store holds to the quota, which may be nil.
	Begin(ctx context.Context, quota *Quota) (Tx, error)
	Traits() Traits
}

// Traits are the ways in which stores differ.
type Traits struct {
	ReadOnly  bool
	Database  bool // its default storage limit is the larger one
	Immediate bool // changes take effect at once, and Rollback cannot undo them
}

// Tx is one user's view of a store. It sees its own changes, and others see them after Commit. It goes on after Commit
// or Rollback, and holds nothing once either has returned and its files are closed.
//
// Lstat, ReadDir, Readlink and Open may be called from several goroutines while no change is under way.
// A failure that a script should see is an [Errno] or a [*Refusal]; any other error is a fault that ends the run.
// A call that adds or removes an entry sets the modification time of its directory to now.
type Tx interface {
	Lstat(ctx context.Context, path string) (Info, error)
	// ReadDir lists a directory in byte order of names. The slice is the caller's.
	ReadDir(ctx context.Context, path string, need Need) ([]Info, error)
	Readlink(ctx context.Context, path string) (string, error)
	// Open opens a regular file, which stays readable when it is renamed, replaced or removed.
	Open(ctx context.Context, path string) (File, error)

	// Draft starts new content for path, or fails if the store would not let path be written.
	Draft(ctx context.Context, path string) (Draft, error)
	Mkdir(ctx context.Context, path string, mode fs.FileMode, now time.Time) error
	Symlink(ctx context.Context, target, path string, now time.Time) error
	// Link makes path another name for the regular file existing.
	Link(ctx context.Context, existing, path string, now time.Time) error
	// Remove removes a file, a link or an empty directory.
	Remove(ctx context.Context, path string, now time.Time) error
	// Rename is rename(2). A store may answer ErrCrossDevice, to have the caller copy and remove.
	Rename(ctx context.Context, from, to string, now time.Time) error
	// Chmod sets every bit of the mode but those of fs.ModeType.
	Chmod(ctx context.Context, path string, mode fs.FileMode) error
	Chtimes(ctx context.Context, path string, modified time.Time) error

	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
}

// Info describes a directory entry.
type Info struct {
	Name string
	// Mode is kept whole by a store that can hold an overlay's changes, which marks entries with spare bits.
	Mode    fs.FileMode
	Links   uint32
	Size    int64 // of a file's content or a link's target
	ModTime time.Time
	Inode   uint64 // the same for all names of one file, and different between files
	Content ContentID
}

// IsDir reports whether the entry is a directory.
func (i *Info) IsDir() bool { return i.Mode&fs.ModeDir != 0 }

// IsRegular reports whether the entry is a regular file.
func (i *Info) IsRegular() bool { return i.Mode&fs.ModeType == 0 }

// IsSymlink reports whether the entry is a symbolic link.
func (i *Info) IsSymlink() bool { return i.Mode&fs.ModeSymlink != 0 }

// ContentID identifies a file's bytes, in any store. Zero means unknown.
type ContentID [16]byte

// Same reports whether two files are known to hold the same bytes. Files for which it is false may still do so.
func (id ContentID) Same(other ContentID) bool { return id == other && id != ContentID{} }

// Need tells ReadDir what its caller is after.
type Need uint8

const (
	// Details asks for all of each Info. Without it a store may give only Name and the type bits of Mode, and says so
	// by leaving Links zero.
	Details Need = 1 << iota
	// Descendants says that a depth-first walk is under way, so that a store may fetch a page of the directories that
	// come next. The walk prunes by not asking for a directory, and the store resumes at the one that it does ask for.
	Descendants
)

// File is an open regular file.
type File interface {
	Info() Info
	// Read returns between 1 and limit bytes from offset, or io.EOF. They belong to the store, and are valid until the
	// next Read or Close.
	Read(ctx context.Context, offset int64, limit int) ([]byte, error)
	Close()
}

// Draft is content that nobody else sees until it is published. Close discards it if it was not. It survives Commit.
type Draft interface {
	File
	Append(ctx context.Context, p []byte) error
	// Publish makes the content that of path, in one step. Only Close may follow.
	Publish(ctx context.Context, path string, how Publication) error
}

// Publication says how a draft becomes a file. In every way a missing file is created.
type Publication struct {
	Way     Way
	Mode    fs.FileMode // of a new file
	ModTime time.Time
}

// Way is what publishing does to a file that exists.
type Way uint8

// The ways to publish.
const (
	Overwrite Way = iota // the file keeps its inode and mode
	Append               // the draft goes after whatever the file then holds
	Replace              // a new file takes the name of whatever is there, unless that is a directory
	Exclusive            // ErrExist
)

// EntrySize is the storage that an entry takes apart from its name and content.
const EntrySize = 256

// Quota is the storage limit of a run, shared by its stores.
type Quota struct{ Limit, Used int64 }

// Grow charges n bytes before they are stored, or returns ErrQuota. A negative n gives bytes back.
func (q *Quota) Grow(n int64) error {
	if q == nil {
		return nil
	}
	if n > 0 && n > q.Limit-q.Used {
		return ErrQuota
	}
	q.Used += n
	return nil
}

// Adjust counts n bytes that are stored already, or gives them back if n is negative.
func (q *Quota) Adjust(n int64) {
	if q != nil {
		q.Used += n
	}
}
