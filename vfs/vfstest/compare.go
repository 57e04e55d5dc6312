package vfstest

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk/vfs"
)

// Compare makes the same seeded random changes to two stores that start alike, and fails if they come to differ.
func Compare(t *testing.T, store, model vfs.FS, seed uint64) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	got, want := begin(t, store, nil), begin(t, model, nil)
	path := func() (path string) {
		for range 1 + random.IntN(3) {
			path += "/" + string("abc"[random.IntN(3)])
		}
		return path
	}
	var history []string
	for step := range 400 {
		kind, a, b := random.IntN(12), path(), path()
		history = append(history, fmt.Sprint(kind, a, " ", b))
		gotErr := got.change(kind, a, b, step)
		if errors.Is(gotErr, vfs.ErrCrossDevice) || errors.Is(gotErr, errors.ErrUnsupported) {
			continue
		}
		wantErr := want.change(kind, a, b, step)
		if gotTree, wantTree := got.describe(), want.describe(); (gotErr == nil) != (wantErr == nil) || gotTree != wantTree {
			t.Fatalf("seed %d, after %q: got %v and\n%s\nwant %v and\n%s", seed, history[max(len(history)-20, 0):], gotErr, gotTree, wantErr, wantTree)
		}
	}
	got.must(errors.Join(got.Commit(got.ctx), want.Commit(want.ctx)))
}

func (s *session) change(kind int, a, b string, step int) error {
	switch kind {
	case 0, 1, 2:
		return s.Mkdir(s.ctx, a, 0o755, moment)
	case 3, 4:
		return s.put(a, fmt.Sprint(step), vfs.Way(step%4))
	case 5:
		return s.Remove(s.ctx, a, moment)
	case 6, 7:
		if a == b {
			return nil
		}
		return s.Rename(s.ctx, a, b, moment)
	case 8:
		return s.Chmod(s.ctx, a, 0o700|fs.FileMode(step%0o100))
	case 9:
		return vfs.RemoveAll(s.ctx, s.Tx, a, moment)
	case 10:
		if copier, ok := s.Tx.(vfs.TreeCopier); ok && !vfs.Within(b, a) && len(a) >= len(b) {
			return copier.CopyTree(s.ctx, s.Tx, a, b, vfs.Copy{Now: moment, Preserve: true})
		}
		return errors.ErrUnsupported
	}
	return s.Commit(s.ctx)
}

func (s *session) describe() string {
	var text strings.Builder
	s.must(vfs.Walk(s.ctx, s.Tx, "/", func(path string, info vfs.Info) error {
		if fmt.Fprint(&text, path, " ", info.Mode); info.IsRegular() {
			fmt.Fprintf(&text, " %d %q", info.Size, s.content(path))
		}
		return text.WriteByte('\n')
	}))
	return text.String()
}

// Describe lists a store's entries with their modes and content, for comparing two stores.
func Describe(t *testing.T, store vfs.FS) string {
	t.Helper()
	s := begin(t, store, nil)
	defer func() { s.must(s.Rollback(s.ctx)) }()
	return s.describe()
}
