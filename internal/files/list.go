package files

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/vfs"
)

// ListAhead fetches the directories that a walk of root is expected to enter, for [WalkOptions.Listed], if the store
// does that faster than the walk would. Root is a real path, and the listings' are relative to it. The result is
// charged to m.
func (f *Files) ListAhead(m *budget.Meter, root string, listings func() []vfs.Listing) map[string][]vfs.Info {
	v := f.view
	v.flush()
	ctx, tx, inner := v.call(root)
	lister, ok := tx.(vfs.Lister)
	if !ok || slices.ContainsFunc(v.table, func(other Mount) bool { return other.Path != root && vfs.Within(other.Path, root) }) {
		return nil
	}
	wanted := listings()
	listed, tag := make(map[string][]vfs.Info, len(wanted)), v.tag(root)
	for batch := range slices.Chunk(wanted, 1024) {
		for i := range batch {
			batch[i].Dir = vfs.Join(inner, batch[i].Dir)
		}
		lister.List(ctx, batch)
		for _, listing := range batch {
			m.Step(64 + 4*len(listing.Entries))
			m.ReserveEach(len(listing.Entries)+1, infoSize)
			for i := range listing.Entries {
				v.present(&listing.Entries[i], tag)
			}
			listed[vfs.Join(root, strings.TrimPrefix(listing.Dir[len(inner):], "/"))] = listing.Entries
		}
	}
	for _, file := range v.open {
		dir, _ := vfs.Split(file.path)
		delete(listed, dir)
	}
	return listed
}
