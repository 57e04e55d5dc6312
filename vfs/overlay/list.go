package overlay

import (
	"context"

	"github.com/whelk-sh/whelk/vfs"
)

// List implements vfs.Lister, for the directories in which nothing has changed.
func (t *tx) List(ctx context.Context, listings []vfs.Listing) {
	lister, ok := t.lower.(vfs.Lister)
	if !ok {
		return
	}
	below, places := make([]vfs.Listing, 0, len(listings)), make([]int, 0, len(listings))
	for i, listing := range listings {
		if in, err := t.layersOf(ctx, listing.Dir); err == nil && in.lower && !in.upper {
			below, places = append(below, vfs.Listing{Dir: t.below(listing.Dir), Names: listing.Names}), append(places, i)
		}
	}
	lister.List(ctx, below)
	for i, listing := range below {
		for k := range listing.Entries {
			listing.Entries[k] = t.fromLower(listing.Entries[k])
		}
		listings[places[i]].Entries = listing.Entries
	}
}
