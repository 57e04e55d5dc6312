package sqlfs

import (
	"context"
	"errors"
	"io/fs"

	"github.com/whelk-sh/whelk/vfs"
)

// maxReads is how many files a transaction remembers having read. Past it, it assumes that it has read them all.
const maxReads = 200_000

// readSet is the files that a transaction has read.
type readSet struct {
	stale                map[string]bool // by path: whether another writer has changed it since
	overflowed, allStale bool
	anyStale             bool
}

func (r *readSet) add(path string) {
	switch {
	case r.stale == nil:
		r.stale = map[string]bool{path: false}
	case len(r.stale) < maxReads:
		r.stale[path] = false
	default:
		r.overflowed = true
	}
}

// overwrite fails if the file at path has changed since it was read.
func (r *readSet) overwrite(path string) error {
	if r.stale[path] || r.allStale {
		return &fs.PathError{Op: "write", Path: path, Err: vfs.ErrStale}
	}
	delete(r.stale, path)
	return nil
}

// overwriteTree is overwrite for every file under a directory.
func (r *readSet) overwriteTree(dir string) error {
	if r.anyStale {
		for path, stale := range r.stale {
			if stale && vfs.Within(path, dir) {
				return r.overwrite(path)
			}
		}
	}
	return r.overwrite(dir)
}

// findStale marks the files that were read and that differ in a version that another writer made.
func (t *tx) findStale(ctx context.Context, latest *tree) error {
	t.reads.allStale = t.reads.overflowed
	for path, stale := range t.reads.stale {
		if stale {
			continue
		}
		before, err := t.contentAt(ctx, &t.base, path)
		if errors.Is(err, errMissing) { // the old version has been collected, so there is no telling
			t.reads.stale[path], t.reads.anyStale = true, true
			continue
		}
		after, failure := t.contentAt(ctx, latest, path)
		if err := errors.Join(err, failure); err != nil {
			return err
		}
		if before != after {
			t.reads.stale[path], t.reads.anyStale = true, true
		}
	}
	return nil
}

type content struct {
	id     ID
	exists bool
}

func (o *objects) contentAt(ctx context.Context, version *tree, path string) (content, error) {
	e, err := o.fileAt(ctx, version, path)
	switch {
	case vfs.Missing(err):
		return content{}, nil
	case err != nil:
		return content{}, err
	}
	return content{e.ref, true}, nil
}
