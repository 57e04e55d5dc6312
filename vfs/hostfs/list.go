package hostfs

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/vfs"
)

// dirent is what a listing tells without a call for each entry.
type dirent struct {
	name string
	kind fs.FileMode // unknownKind if it does not tell
}

const unknownKind = fs.ModeIrregular

func (t *tx) ReadDir(_ context.Context, path string, need vfs.Need) ([]vfs.Info, error) {
	return t.list(path, nil, need)
}

// List implements vfs.Lister. The time goes to system calls, so workers share them out.
func (t *tx) List(ctx context.Context, listings []vfs.Listing) {
	const share = 16 // neighbours, which have the same parents to open
	var taken atomic.Int64
	work := func() {
		for end := int(taken.Add(share)); end-share < len(listings); end = int(taken.Add(share)) {
			for i := end - share; i < min(end, len(listings)) && ctx.Err() == nil; i++ {
				listings[i].Entries, _ = t.list(listings[i].Dir, listings[i].Names, vfs.Details)
			}
		}
	}
	var workers sync.WaitGroup
	for range min(budget.Workers()-1, len(listings)/share) {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

// list describes the entries of a directory that have some names, or all if names is nil.
func (t *tx) list(path string, names []string, need vfs.Need) ([]vfs.Info, error) {
	if t.isHidden(path) {
		return nil, vfs.ErrNotExist
	}
	opened, err := t.openAnew(path) // since reading moves its position
	if err != nil {
		return nil, translate(err)
	}
	found := slices.Grow(make([]dirent, 0, 64), len(names)) // most stay on the stack
	for _, name := range names {
		if name != ".." && !strings.Contains(name, "/") {
			found = append(found, dirent{name: name})
		}
	}
	if names == nil {
		found, err = opened.read(found)
	}
	defer t.dirs.keep(path, opened).release()
	if err != nil {
		return nil, translate(err)
	}
	slices.SortFunc(found, func(a, b dirent) int { return strings.Compare(a.name, b.name) })
	entries := make([]vfs.Info, 0, len(found))
	for _, entry := range slices.Compact(found) {
		if strings.HasPrefix(entry.name, draftPrefix) || t.hidden != nil && t.isHidden(vfs.Join(path, entry.name)) {
			continue
		}
		if need&vfs.Details == 0 && entry.kind != unknownKind {
			entries = append(entries, vfs.Info{Name: entry.name, Mode: entry.kind})
		} else if info, err := opened.lstat(entry.name); err == nil {
			entries = append(entries, info)
		} else if !errors.Is(err, fs.ErrNotExist) { // unless it has just been removed
			return nil, translate(err)
		}
	}
	return entries, nil
}
