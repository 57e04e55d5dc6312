package memfs

import (
	"encoding/binary"
	"io/fs"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// serials number inodes, contents and transactions across all stores, so that forks and copies never collide.
var serials atomic.Uint64

// node is an entry of the tree. Only the transaction that owns it may change it; any other changes a clone.
type node struct {
	name     string
	mode     fs.FileMode
	links    uint32 // zero for a mere name of a file that has several, whose node is in tree.linked
	owner    uint64
	inode    uint64
	modified time.Time
	body
	children children
}

// body is a file's content or a link's target. Many nodes may share its bytes.
type body struct {
	data    []byte
	serial  uint64
	writer  uint64        // the transaction that wrote it
	claimed *atomic.Int64 // how much of data's array any sharer uses; what lies beyond is free to append into
}

// extended returns the body with p at its end, without copying the rest if nobody else has appended.
func (b body) extended(p []byte) body {
	size := int64(len(b.data))
	if b.claimed == nil || len(p) > cap(b.data)-len(b.data) || !b.claimed.CompareAndSwap(size, size+int64(len(p))) {
		b.data, b.claimed = slices.Clip(b.data), new(atomic.Int64)
		b.claimed.Store(size + int64(len(p)))
	}
	b.data, b.serial = append(b.data, p...), serials.Add(1)
	return b
}

func (n *node) info(name string) vfs.Info {
	info := vfs.Info{Name: name, Mode: n.mode, Links: n.links, Size: int64(len(n.data)), ModTime: n.modified, Inode: n.inode}
	if n.mode.IsRegular() {
		copy(info.Content[:], "memfs")
		binary.LittleEndian.PutUint64(info.Content[8:], n.serial)
	}
	return info
}

func entryWeight(name string) int64 { return vfs.EntrySize + int64(len(name)) }

// children is a directory's entries in name order, in runs short enough to insert into.
type children [][]*node

const maxRun = 256

func (c children) search(name string) (run, index int, found bool) {
	if len(c) == 0 {
		return 0, 0, false
	}
	run = sort.Search(len(c)-1, func(i int) bool { return c[i+1][0].name > name })
	nodes := c[run]
	index = sort.Search(len(nodes), func(i int) bool { return nodes[i].name >= name })
	return run, index, index < len(nodes) && nodes[index].name == name
}

func (c children) get(name string) *node {
	if run, index, found := c.search(name); found {
		return c[run][index]
	}
	return nil
}

func (c *children) set(n *node) {
	run, index, found := c.search(n.name)
	switch runs := *c; {
	case len(runs) == 0:
		*c = children{{n}}
	case found:
		runs[run][index] = n
	default:
		nodes := slices.Insert(runs[run], index, n)
		if runs[run] = nodes; len(nodes) > maxRun {
			runs[run] = nodes[:maxRun/2]
			*c = slices.Insert(runs, run+1, slices.Clone(nodes[maxRun/2:]))
			clear(nodes[maxRun/2:])
		}
	}
}

func (c *children) remove(name string) {
	run, index, _ := c.search(name)
	if (*c)[run] = slices.Delete((*c)[run], index, index+1); len((*c)[run]) == 0 {
		*c = slices.Delete(*c, run, run+1)
	}
}

func (c children) clone() children {
	runs := make(children, len(c))
	for i, nodes := range c {
		runs[i] = append(make([]*node, 0, len(nodes)+1), nodes...)
	}
	return runs
}

// each visits n and everything under it, in no particular order, until visit returns false.
func (n *node) each(visit func(*node) bool) bool {
	for stack := []*node{n}; len(stack) > 0; {
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		if !visit(n) {
			return false
		}
		for _, nodes := range n.children {
			stack = append(stack, nodes...)
		}
	}
	return true
}
