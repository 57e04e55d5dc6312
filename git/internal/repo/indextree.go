package repo

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"sort"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// treeCache is the index's TREE extension: the ids of the directories in which no entry has changed.
type treeCache struct {
	unread string
	known  map[string]cachedTree // by path with a final slash, which is empty for the top
}

type cachedTree struct {
	id      object.ID
	entries int
	// stored says that the tree is known to be an object, and partial that it leaves out conflicts or announced paths.
	stored, partial bool
}

// cutTree reads a record of the extension. A stale one has -1 entries, and a malformed one ends the rest.
func cutTree(records string) (name string, tree cachedTree, children int, rest string) {
	name, rest, _ = strings.Cut(records, "\x00")
	counts, rest, _ := strings.Cut(rest, "\n")
	first, second, _ := strings.Cut(counts, " ")
	entries, err := strconv.Atoi(first)
	children, _ = strconv.Atoi(second)
	switch {
	case err != nil || entries >= 0 && len(rest) < len(tree.id):
		return "", cachedTree{entries: -1}, 0, ""
	case entries < 0:
		return name, cachedTree{entries: -1}, children, rest
	}
	return name, cachedTree{id: object.ID(stream.Bytes(rest)), entries: entries, stored: true}, children, rest[len(tree.id):]
}

func (x *Index) knownTrees() map[string]cachedTree {
	if x.trees.known == nil {
		x.trees.known = make(map[string]cachedTree)
		x.readTrees("")
		x.trees.unread = ""
	}
	return x.trees.known
}

// readTrees reads the record of a directory, and those below it. The length of a path bounds the depth.
func (x *Index) readTrees(parent string) {
	name, tree, children, rest := cutTree(x.trees.unread)
	dir := strings.TrimPrefix(parent+name+"/", "/")
	if x.trees.unread = rest; len(dir) > vfs.MaxPath || name == "" && parent != "" {
		x.trees.unread = ""
		return
	}
	if tree.entries >= 0 {
		x.keepTree(dir, tree)
	}
	for ; children > 0 && x.trees.unread != ""; children-- {
		x.repo.M.Step(32 + len(dir)>>4)
		x.readTrees(cmp.Or(dir, "/"))
	}
}

func (x *Index) keepTree(dir string, tree cachedTree) {
	x.repo.Kept.Reserve(100 + len(dir))
	x.trees.known[dir] = tree
}

// forgetTrees drops the directories above a path.
func (x *Index) forgetTrees(path string) {
	for known, end := x.knownTrees(), len(path); end >= 0; {
		x.repo.M.Step(4 + end>>4)
		end = strings.LastIndexByte(path[:end], '/')
		delete(known, path[:end+1])
	}
}

// Tree drafts the tree of the index, in which a conflict counts as our side.
func (x *Index) Tree() object.ID {
	if _, top, _, _ := cutTree(x.trees.unread); top.entries == len(x.Entries) {
		return top.id
	}
	return x.subtree("", x.Entries).id
}

// cutChild divides the entries of a directory into those of its first file or directory, and the rest. The path of a
// directory has a final slash.
func cutChild(dir string, entries []Staged) (path string, own, rest []Staged) {
	path, n := entries[0].Path, 1
	if slash := strings.IndexByte(path[len(dir):], '/'); slash >= 0 {
		path = path[:len(dir)+slash+1]
		for n < len(entries) && strings.HasPrefix(entries[n].Path, path) { // so that the cost is that of the directory's size
			n *= 2
		}
		n = sort.Search(min(n, len(entries)), func(i int) bool { return !strings.HasPrefix(entries[i].Path, path) })
	}
	return path, entries[:n], entries[n:]
}

func isDirectory(path string) bool { return strings.HasSuffix(path, "/") }

func (x *Index) subtree(dir string, entries []Staged) cachedTree {
	r := x.repo
	if tree, ok := x.knownTrees()[dir]; ok && tree.entries == len(entries) {
		return tree
	}
	defer r.M.ReleaseTo(r.M.Held())
	tree := cachedTree{entries: len(entries)}
	var children []object.Entry
	for len(entries) > 0 {
		path, own, rest := cutChild(dir, entries)
		if entries = rest; isDirectory(path) {
			below := x.subtree(path, own)
			children = budget.Append(r.M, children, object.Entry{Path: path[:len(path)-1], Mode: object.Directory, ID: below.id})
			tree.partial = tree.partial || below.partial
			continue
		}
		if e := &own[0]; e.Stage&1 == 0 && !e.Intended {
			children = budget.Append(r.M, children, e.Entry)
		}
		tree.partial = tree.partial || own[0].Stage != 0 || own[0].Intended
	}
	tree.id = r.draft(EmptyTree, children, len(dir))
	x.keepTree(dir, tree)
	return tree
}

// appendTrees adds the extension to an index.
func (x *Index) appendTrees(data []byte) []byte {
	records := stream.Bytes(x.trees.unread)
	if len(records) == 0 {
		records = x.appendTree(nil, "", "", x.Entries)
	}
	data = append(budget.Grow(x.repo.M, data, len(records)+28), "TREE"...)
	return append(binary.BigEndian.AppendUint32(data, uint32(len(records))), records...)
}

// appendTree writes as stale a tree that is not stored, since git takes any other for an object.
func (x *Index) appendTree(records []byte, name, dir string, entries []Staged) []byte {
	r := x.repo
	tree, directories := x.subtree(dir, entries), 0
	for rest, path := entries, ""; len(rest) > 0; r.M.Step(4) {
		if path, _, rest = cutChild(dir, rest); isDirectory(path) {
			directories++
		}
	}
	if records = budget.Grow(r.M, records, len(name)+64); !tree.partial && (tree.stored || r.HasObject(tree.id)) {
		records = append(fmt.Appendf(records, "%s\x00%d %d\n", name, len(entries), directories), tree.id[:]...)
	} else {
		records = fmt.Appendf(records, "%s\x00-1 %d\n", name, directories)
	}
	for len(entries) > 0 {
		path, own, rest := cutChild(dir, entries)
		if entries = rest; isDirectory(path) {
			records = x.appendTree(records, path[len(dir):len(path)-1], path, own)
		}
	}
	return records
}
