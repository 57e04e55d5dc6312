package sqlfs

import (
	"context"
	"slices"
	"sort"
)

// A table is entries in name order: one leaf, or an index of leaves, so that a change to a large directory or an append
// to a large file rewrites little. A table that is being edited always has an index.
const (
	maxLeafEntries = 256
	maxLeafBytes   = 32 << 10
)

// search returns where a name is, or would be, in a leaf.
func (n *node) search(name string) (i int, found bool) {
	i = sort.Search(len(n.entries), func(i int) bool { return n.entries[i].name >= name })
	return i, i < len(n.entries) && n.entries[i].name == name
}

// leafOf returns which leaf of an index a name belongs to.
func (n *node) leafOf(name string) int {
	return sort.Search(len(n.entries)-1, func(i int) bool { return n.entries[i+1].name > name })
}

// lookup returns an entry of a table, or nil.
func (o *objects) lookup(ctx context.Context, table *entry, name string) (*entry, error) {
	n, err := o.node(ctx, table)
	if err == nil && n.index {
		n, err = o.node(ctx, &n.entries[n.leafOf(name)])
	}
	if err != nil {
		return nil, err
	}
	if i, found := n.search(name); found {
		return &n.entries[i], nil
	}
	return nil, nil
}

// each visits the entries of a table.
func (o *objects) each(ctx context.Context, table *entry, visit func(*entry) error) error {
	n, err := o.node(ctx, table)
	if err != nil {
		return err
	}
	for i := 0; i < len(n.entries) && err == nil; i++ {
		if !n.index {
			err = visit(&n.entries[i])
		} else if err = o.fetchLeaves(ctx, n.entries[i:]); err == nil {
			err = o.each(ctx, &n.entries[i], visit)
		}
	}
	return err
}

// own returns the leaf that a name belongs to, as the transaction's own copy, and where that is in the table's index.
func (t *tx) own(ctx context.Context, table *entry, name string) (leaf *node, at int, err error) {
	if table.edited == nil {
		n, err := t.node(ctx, table)
		if err != nil {
			return nil, 0, err
		}
		table.edited = &node{index: true, entries: []entry{{ref: table.ref}}}
		if n.index {
			table.edited.entries = t.clone(n).entries
		}
	}
	at = table.edited.leafOf(name)
	slot := &table.edited.entries[at]
	if slot.edited == nil {
		n, err := t.node(ctx, slot)
		if err != nil {
			return nil, 0, err
		}
		slot.edited = t.clone(n)
	}
	return slot.edited, at, nil
}

func (t *tx) clone(n *node) *node {
	t.dropped += int64(n.size)
	t.unsealed += int64(len(n.entries)+1) * entryMemory
	return &node{entries: slices.Clone(n.entries)}
}

// editable is lookup for an entry that is to be changed in place. It lasts until the table next gains or loses one.
func (t *tx) editable(ctx context.Context, table *entry, name string) (*entry, error) {
	leaf, _, err := t.own(ctx, table, name)
	if err != nil {
		return nil, err
	}
	if i, found := leaf.search(name); found {
		return &leaf.entries[i], nil
	}
	return nil, nil
}

// set adds an entry to a table, or replaces that of the same name.
func (t *tx) set(ctx context.Context, table *entry, e entry) error {
	leaf, at, err := t.own(ctx, table, e.name)
	if err != nil {
		return err
	}
	i, found := leaf.search(e.name)
	if t.unsealed += entryMemory; found {
		leaf.entries[i] = e
		return nil
	}
	table.size++
	if leaf.entries = slices.Insert(leaf.entries, i, e); len(leaf.entries) > maxLeafEntries {
		upper := slices.Clone(leaf.entries[maxLeafEntries/2:])
		leaf.entries = slices.Delete(leaf.entries, maxLeafEntries/2, len(leaf.entries))
		table.edited.entries = slices.Insert(table.edited.entries, at+1, entry{name: upper[0].name, edited: &node{entries: upper}})
	}
	return nil
}

// unset removes an entry that a table has.
func (t *tx) unset(ctx context.Context, table *entry, name string) error {
	leaf, at, err := t.own(ctx, table, name)
	if err != nil {
		return err
	}
	i, _ := leaf.search(name)
	table.size--
	if leaf.entries = slices.Delete(leaf.entries, i, i+1); len(leaf.entries) == 0 && len(table.edited.entries) > 1 {
		table.edited.entries = slices.Delete(table.edited.entries, at, at+1)
	}
	return nil
}

// seal turns what has been changed at and under an entry into objects.
func (t *tx) seal(ctx context.Context, e *entry) error {
	if e.body != nil {
		return t.sealBody(ctx, e)
	}
	if e.edited == nil {
		return nil
	}
	var leaves []entry
	for _, slot := range e.edited.entries {
		if slot.edited == nil {
			leaves = append(leaves, slot)
			continue
		}
		for i := range slot.edited.entries {
			if err := t.seal(ctx, &slot.edited.entries[i]); err != nil {
				return err
			}
		}
		leaves = t.addLeaves(leaves, slot.edited.entries)
	}
	e.ref, e.edited = t.addIndex(leaves), nil
	return nil
}

// addLeaves makes entries into as few leaves of about one size as will hold them, and appends those to an index.
func (o *objects) addLeaves(leaves, entries []entry) []entry {
	total := 0
	for i := range entries {
		total += entries[i].encodedSize()
	}
	share := total / (total/maxLeafBytes + 1)
	for start, size, i := 0, 0, 0; i < len(entries); i++ {
		if size += entries[i].encodedSize(); size > share || i+1-start == maxLeafEntries || i+1 == len(entries) {
			leaves = append(leaves, entry{name: entries[start].name, ref: o.addNode(entries[start:i+1], false)})
			start, size = i+1, 0
		}
	}
	return leaves
}

func (o *objects) addIndex(leaves []entry) ID {
	switch len(leaves) {
	case 0:
		return ID{}
	case 1:
		return leaves[0].ref
	}
	return o.addNode(leaves, true)
}
