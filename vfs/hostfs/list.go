package hostfs

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/vfs"
)

// List implements vfs.Lister. The time goes to system calls, so workers share them out.
func (t *tx) List(ctx context.Context, listings []vfs.Listing) {
	const share = 32 // neighbours, which have the same parents to open
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(budget.Workers(), len(listings)/share+1) {
		workers.Go(func() {
			own := &tx{FS: t.FS}
			defer own.closeDirs()
			for end := int(taken.Add(share)); end-share < len(listings); end = int(taken.Add(share)) {
				for i := end - share; i < min(end, len(listings)) && ctx.Err() == nil; i++ {
					if entries, err := own.details(listings[i].Dir, listings[i].Names); err == nil {
						listings[i].Entries = entries
					}
				}
			}
		})
	}
	workers.Wait()
}

// details describes the entries of a directory: those with some names, or all.
func (t *tx) details(path string, names []string) (entries []vfs.Info, err error) {
	names = slices.DeleteFunc(names, func(name string) bool { return name == ".." || strings.Contains(name, "/") })
	err = t.within(path, func(dir *directory, name string) error {
		entries, err = dir.details(name, names)
		return err
	})
	return t.visible(path, entries), err
}

func (t *tx) visible(dir string, entries []vfs.Info) []vfs.Info {
	return slices.DeleteFunc(entries, func(e vfs.Info) bool {
		return strings.HasPrefix(e.Name, draftPrefix) || t.hidden != nil && t.isHidden(vfs.Join(dir, e.Name))
	})
}
