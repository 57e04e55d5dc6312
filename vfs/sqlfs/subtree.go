package sqlfs

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// Subtree returns a directory of the workspace as a read-only store, which any number of shells may mount.
func (w *Workspace) Subtree(dir string) vfs.FS { return subtree{w, path.Join("/", dir)} }

type subtree struct {
	workspace *Workspace
	dir       string
}

func (subtree) Traits() vfs.Traits { return vfs.Traits{ReadOnly: true} }

func (s subtree) Begin(ctx context.Context, _ *vfs.Quota) (vfs.Tx, error) {
	t, err := s.workspace.begin(ctx, nil)
	if err != nil {
		return nil, err
	}
	return &view{tx: t, prefix: strings.TrimSuffix(s.dir, "/")}, nil
}

// view is the reading half of a transaction.
type view struct {
	vfs.Unwritable
	tx     *tx
	prefix string
}

func (v *view) resolve(path string) string {
	if path == "/" && v.prefix != "" {
		return v.prefix
	}
	return v.prefix + path
}

func (v *view) Lstat(ctx context.Context, path string) (vfs.Info, error) {
	return v.tx.Lstat(ctx, v.resolve(path))
}

func (v *view) ReadDir(ctx context.Context, path string, need vfs.Need) ([]vfs.Info, error) {
	return v.tx.ReadDir(ctx, v.resolve(path), need)
}

func (v *view) Readlink(ctx context.Context, path string) (string, error) {
	return v.tx.Readlink(ctx, v.resolve(path))
}

func (v *view) Open(ctx context.Context, path string) (vfs.File, error) {
	return v.tx.Open(ctx, v.resolve(path))
}

func (v *view) Search(ctx context.Context, dir string, query vfs.Query) (vfs.Sieve, error) {
	return v.tx.Search(ctx, v.resolve(dir), query)
}

func (v *view) Newest(ctx context.Context) (time.Time, error) { return v.tx.Newest(ctx) }
func (v *view) Commit(ctx context.Context) error              { return v.tx.Commit(ctx) }
func (v *view) Rollback(ctx context.Context) error            { return v.tx.Rollback(ctx) }
