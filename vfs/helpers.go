package vfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

// Update calls change in a transaction, and commits if it succeeds.
func Update(ctx context.Context, store FS, change func(Tx) error) error {
	tx, err := store.Begin(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return errors.Join(err, tx.Rollback(context.WithoutCancel(ctx)))
	}
	return tx.Commit(ctx)
}

// WriteFile stores a file, and any directories above it, dated now.
func WriteFile(ctx context.Context, store FS, name string, data []byte) error {
	name, now := path.Join("/", name), time.Now()
	return pathError("write", name, Update(ctx, store, func(tx Tx) error {
		if err := MkdirAll(ctx, tx, path.Dir(name), now); err != nil {
			return err
		}
		return Put(ctx, tx, name, data, Publication{Mode: 0o644, ModTime: now})
	}))
}

// ReadFile returns a file's content. It follows no symbolic link.
func ReadFile(ctx context.Context, store FS, name string) (data []byte, err error) {
	name = path.Join("/", name)
	err = Update(ctx, store, func(tx Tx) error {
		return Stream(ctx, tx, name, func(p []byte) error {
			data = append(data, p...)
			return nil
		})
	})
	return data, pathError("read", name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// Put publishes data as one file.
func Put(ctx context.Context, tx Tx, name string, data []byte, how Publication) error {
	draft, err := tx.Draft(ctx, name)
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := draft.Append(ctx, data); err != nil {
		return err
	}
	return draft.Publish(ctx, name, how)
}

// Stream passes a file's content to accept, piece by piece.
func Stream(ctx context.Context, tx Tx, name string, accept func([]byte) error) error {
	file, err := tx.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	return StreamFile(ctx, file, accept)
}

// StreamFile is [Stream] for an open file.
func StreamFile(ctx context.Context, file File, accept func([]byte) error) error {
	for offset := int64(0); ctx.Err() == nil; {
		piece, err := file.Read(ctx, offset, 1<<20)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = accept(piece)
		}
		if err != nil {
			return err
		}
		offset += int64(len(piece))
	}
	return ctx.Err()
}

// MkdirAll makes a directory and those above it.
func MkdirAll(ctx context.Context, tx Tx, name string, now time.Time) error {
	info, err := tx.Lstat(ctx, name)
	switch {
	case err == nil && !info.IsDir():
		return ErrNotDir
	case !errors.Is(err, ErrNotExist):
		return err
	}
	if err := MkdirAll(ctx, tx, path.Dir(name), now); err != nil {
		return err
	}
	return tx.Mkdir(ctx, name, 0o755, now)
}

// Walk visits what is under dir, depth first in name order. Visit may return fs.SkipDir to prune a directory.
func Walk(ctx context.Context, tx Tx, dir string, visit func(path string, info Info) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(dir) > MaxPath {
		return ErrNameTooLong
	}
	entries, err := tx.ReadDir(ctx, dir, Details|Descendants)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := Join(dir, entry.Name)
		err := visit(name, entry)
		if err == nil && entry.IsDir() {
			err = Walk(ctx, tx, name, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// The longest name and path, as on Linux.
const (
	MaxName = 255
	MaxPath = 4095
)

// Join appends a name to a directory's path, without cleaning either.
func Join(dir, name string) string {
	if dir == "" || dir[len(dir)-1] == '/' {
		return dir + name
	}
	return dir + "/" + name
}

// Split divides a clean absolute path into its directory and its last name.
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

// Within reports whether the clean path is dir or lies under it.
func Within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || dir == "/" || path[len(dir)] == '/')
}

// ContentOf returns a link's target, or the bytes of a file that is small enough to be looked over.
func ContentOf(ctx context.Context, tx Tx, name string, info Info) ([]byte, error) {
	if info.IsSymlink() {
		target, err := tx.Readlink(ctx, name)
		return []byte(target), err
	}
	file, err := tx.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadSmall(ctx, file)
}

// ReadSmall is [ContentOf] for an open file.
func ReadSmall(ctx context.Context, file File) (data []byte, err error) {
	if file.Info().Size > 1<<20 {
		return nil, &Refusal{Reason: "a file of this name that is larger than 1 MiB is not supported"}
	}
	err = StreamFile(ctx, file, func(p []byte) error {
		data = append(data, p...)
		return nil
	})
	return data, err
}

// CopyFile publishes a file of one transaction in another.
func CopyFile(ctx context.Context, from Tx, fromName string, to Tx, toName string, how Publication) error {
	draft, err := to.Draft(ctx, toName)
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := Stream(ctx, from, fromName, func(p []byte) error { return draft.Append(ctx, p) }); err != nil {
		return err
	}
	return draft.Publish(ctx, toName, how)
}

// RemoveAll removes an entry and whatever is under it, whatever their modes.
func RemoveAll(ctx context.Context, tx Tx, name string, now time.Time) error {
	err := tx.Remove(ctx, name, now)
	if !errors.Is(err, ErrNotEmpty) {
		return err
	}
	if remover, ok := tx.(TreeRemover); ok {
		if err := remover.RemoveTree(ctx, name, now); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	entries, err := tx.ReadDir(ctx, name, 0)
	if len(name) > MaxPath {
		err = ErrNameTooLong
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = cmp.Or(ctx.Err(), RemoveAll(ctx, tx, Join(name, entries[i].Name), now))
	}
	if err != nil {
		return err
	}
	return tx.Remove(ctx, name, now)
}
