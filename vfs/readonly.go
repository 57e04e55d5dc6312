package vfs

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// ReadOnly returns a view of store that refuses every change and keeps its fast paths.
func ReadOnly(store FS) FS { return readOnly{store} }

type readOnly struct{ FS }

func (r readOnly) Traits() Traits { return Traits{ReadOnly: true} }

func (r readOnly) Begin(ctx context.Context, _ *Quota) (Tx, error) {
	tx, err := r.FS.Begin(ctx, nil)
	return &readOnlyTx{tx: tx}, err
}

type readOnlyTx struct {
	Unwritable
	tx Tx
}

func (r *readOnlyTx) Lstat(ctx context.Context, path string) (Info, error) {
	return r.tx.Lstat(ctx, path)
}

func (r *readOnlyTx) ReadDir(ctx context.Context, path string, need Need) ([]Info, error) {
	return r.tx.ReadDir(ctx, path, need)
}

func (r *readOnlyTx) Readlink(ctx context.Context, path string) (string, error) {
	return r.tx.Readlink(ctx, path)
}

func (r *readOnlyTx) Open(ctx context.Context, path string) (File, error) {
	return r.tx.Open(ctx, path)
}
func (r *readOnlyTx) Commit(ctx context.Context) error   { return r.tx.Commit(ctx) }
func (r *readOnlyTx) Rollback(ctx context.Context) error { return r.tx.Rollback(ctx) }

func (r *readOnlyTx) Holder(ctx context.Context, path string) (Tx, error) {
	return HolderOf(ctx, r.tx, path)
}

func (r *readOnlyTx) Newest(ctx context.Context) (time.Time, error) { return Newest(ctx, r.tx) }

func (r *readOnlyTx) Search(ctx context.Context, dir string, query Query) (Sieve, error) {
	if searcher, ok := r.tx.(Searcher); ok {
		return searcher.Search(ctx, dir, query)
	}
	return nil, errors.ErrUnsupported
}

// Layered is a Tx that shows the files of others.
type Layered interface {
	// Holder returns the innermost transaction that holds the whole tree at path, which may be this one.
	Holder(ctx context.Context, path string) (Tx, error)
}

// HolderOf unwraps tx, so that a [TreeCopier] can recognise the source as its own kind.
func HolderOf(ctx context.Context, tx Tx, path string) (Tx, error) {
	if layered, ok := tx.(Layered); ok {
		return layered.Holder(ctx, path)
	}
	return tx, nil
}

// Newest returns the latest modification time in tx, by a walk unless it is a [Dater].
func Newest(ctx context.Context, tx Tx) (newest time.Time, err error) {
	if dater, ok := tx.(Dater); ok {
		return dater.Newest(ctx)
	}
	err = Walk(ctx, tx, "/", func(_ string, info Info) error {
		if info.ModTime.After(newest) {
			newest = info.ModTime
		}
		return nil
	})
	if _, unreadable := errors.AsType[Errno](err); unreadable {
		err = nil
	}
	return newest, err
}

// Unwritable is embedded by the Tx of a read-only store, for the methods that change files.
type Unwritable struct{}

// Draft returns ErrReadOnly.
func (Unwritable) Draft(context.Context, string) (Draft, error) { return nil, ErrReadOnly }

// Mkdir returns ErrReadOnly.
func (Unwritable) Mkdir(context.Context, string, fs.FileMode, time.Time) error { return ErrReadOnly }

// Symlink returns ErrReadOnly.
func (Unwritable) Symlink(context.Context, string, string, time.Time) error { return ErrReadOnly }

// Link returns ErrReadOnly.
func (Unwritable) Link(context.Context, string, string, time.Time) error { return ErrReadOnly }

// Remove returns ErrReadOnly.
func (Unwritable) Remove(context.Context, string, time.Time) error { return ErrReadOnly }

// Rename returns ErrReadOnly.
func (Unwritable) Rename(context.Context, string, string, time.Time) error { return ErrReadOnly }

// Chmod returns ErrReadOnly.
func (Unwritable) Chmod(context.Context, string, fs.FileMode) error { return ErrReadOnly }

// Chtimes returns ErrReadOnly.
func (Unwritable) Chtimes(context.Context, string, time.Time) error { return ErrReadOnly }

// Commit does nothing.
func (Unwritable) Commit(context.Context) error { return nil }

// Rollback does nothing.
func (Unwritable) Rollback(context.Context) error { return nil }
