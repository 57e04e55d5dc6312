package vfs

import (
	"context"
	"io/fs"
	"time"
)

// A Tx may implement any of these to answer without moving bytes. Each may return errors.ErrUnsupported, having
// changed nothing, and the shell then does the job entry by entry.

// TreeCopier copies a file or a tree without reading bodies.
type TreeCopier interface {
	// CopyTree copies from, in source, to the missing path to. Source may be another store's transaction. Links are
	// copied as links, and hard links become separate files. It declines a tree with an entry that is not [Open].
	CopyTree(ctx context.Context, source Tx, from, to string, how Copy) error
}

// Copy says what the copies' modes and times are.
type Copy struct {
	Now      time.Time
	Preserve bool        // keep modes and times
	Umask    fs.FileMode // otherwise these bits, and those beyond fs.ModePerm, are cleared
}

// TreeRemover removes a tree in one step.
type TreeRemover interface {
	// RemoveTree declines a tree with an entry that is not [Open].
	RemoveTree(ctx context.Context, path string, now time.Time) error
}

// Open reports whether an entry's mode lets a whole-tree operation pass with no permission error.
func Open(mode fs.FileMode) bool {
	if mode.IsDir() {
		return mode&0o700 == 0o700
	}
	return mode&0o400 != 0
}

// Searcher rules out files before they are read.
type Searcher interface {
	// Search returns a sieve for the files under dir.
	Search(ctx context.Context, dir string, query Query) (Sieve, error)
}

// Query is what a file must hold to match: for each of its clauses, at least one of the clause's literals, with ASCII
// letters in either case.
type Query [][]string

// Sieve returns false for content that certainly does not satisfy a query, and true for any that it does not know.
// It is safe for concurrent use.
type Sieve func(ContentID) bool

// Dater knows its latest modification time, which a shell without a clock counts up from.
type Dater interface {
	Newest(ctx context.Context) (time.Time, error)
}

// AllOf returns a sieve that rules out what any of the sieves does, or nil if there is none.
func AllOf(sieves []Sieve) Sieve {
	switch len(sieves) {
	case 0:
		return nil
	case 1:
		return sieves[0]
	}
	return func(id ContentID) bool {
		for _, sieve := range sieves {
			if !sieve(id) {
				return false
			}
		}
		return true
	}
}

// Guard says beforehand whether a store would refuse a change, so that a set of changes can be made all or not at all.
type Guard interface {
	// Permit checks that path may become an entry of a mode, or be removed if content is nil. Content gives a file's
	// bytes or a link's target, and is called only if they matter.
	Permit(ctx context.Context, path string, mode fs.FileMode, content func() ([]byte, error)) error
}

// StateKeeper stores a shell's working directory, variables and functions beside the files, in the same commits.
//
// A state is a series of records, each ending in NUL, of which a later overrides an earlier. If another transaction has
// stored one since State was called, a store that is shared applies to it the records that SetState added and dropped.
type StateKeeper interface {
	// State returns what SetState last stored, or nothing.
	State(ctx context.Context) ([]byte, error)
	SetState(ctx context.Context, state []byte) error
}

// Listing is a directory that a [Lister] is asked for.
type Listing struct {
	Dir string
	// Names, if set, are the only entries that are needed. The store may reorder them.
	Names []string
	// Entries is the answer, as from ReadDir with Details. It stays nil for a directory that the caller must list.
	Entries []Info
}

// Lister is a Tx that lists many directories faster than one by one.
type Lister interface {
	List(ctx context.Context, listings []Listing)
}
