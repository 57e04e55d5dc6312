// Package vfstest checks that a store behaves as package vfs says. Call [Run] from a test.
package vfstest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
)

// Run checks a writable store. Open returns a new, empty one each time.
func Run(t *testing.T, open func(t *testing.T) vfs.FS) {
	for name, check := range map[string]func(*session){
		"Entries": entries, "Errors": failures, "Publication": publication, "Reads": reads, "Links": links, "Rename": rename,
		"Transactions": transactions, "Quota": quota, "FastPaths": fastPaths, "ConcurrentAppends": concurrentAppends,
		"ManyDirectories": manyDirectories, "RandomChanges": func(s *session) { Compare(s.T, s.store, memfs.New(), 1) },
	} {
		t.Run(name, func(t *testing.T) { check(begin(t, open(t), nil)) })
	}
}

var moment = time.Date(2024, 2, 29, 12, 0, 0, 123456000, time.UTC)

type session struct {
	*testing.T
	vfs.Tx
	ctx   context.Context
	store vfs.FS
}

func begin(t *testing.T, store vfs.FS, quota *vfs.Quota) *session {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	tx, err := store.Begin(ctx, quota)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tx.Rollback(ctx) })
	return &session{t, tx, ctx, store}
}

func (s *session) want(got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("got error %v, want %v", got, want)
	}
}

func (s *session) must(err error) {
	s.Helper()
	s.want(err, nil)
}

func (s *session) put(path, data string, way vfs.Way) error {
	return vfs.Put(s.ctx, s.Tx, path, []byte(data), vfs.Publication{Way: way, Mode: 0o644, ModTime: moment})
}

// make creates files that hold their own paths and, for paths that end in a slash, directories.
func (s *session) make(paths ...string) {
	s.Helper()
	for _, path := range paths {
		if dir, ok := strings.CutSuffix(path, "/"); ok {
			s.must(s.Mkdir(s.ctx, dir, 0o755, moment))
		} else {
			s.must(s.put(path, path, vfs.Exclusive))
		}
	}
}

func (s *session) stat(path string) vfs.Info {
	s.Helper()
	info, err := s.Lstat(s.ctx, path)
	s.must(err)
	return info
}

func (s *session) content(path string) string {
	s.Helper()
	var data []byte
	s.must(vfs.Stream(s.ctx, s.Tx, path, func(p []byte) error {
		data = append(data, p...)
		return nil
	}))
	return string(data)
}

func (s *session) holds(path, want string) {
	s.Helper()
	if got := s.content(path); got != want || s.stat(path).Size != int64(len(want)) {
		s.Fatalf("%s holds %.80q, of size %d; want %.80q", path, got, s.stat(path).Size, want)
	}
}

func (s *session) lists(want string) {
	s.Helper()
	var paths []string
	s.must(vfs.Walk(s.ctx, s.Tx, "/", func(path string, _ vfs.Info) error {
		paths = append(paths, path)
		return nil
	}))
	if got := strings.Join(paths, " "); got != want {
		s.Fatalf("the tree is %q, want %q", got, want)
	}
}
