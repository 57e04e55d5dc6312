// Package memfs is a store in memory.
//
// Its tree is immutable once committed, so [FS.Fork] and a rollback cost nothing, and readers never wait. Writers take
// turns, from their first change to their commit.
package memfs

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// tree is one version of a store.
type tree struct {
	root   *node
	linked map[uint64]*node // files with several names, by inode
	used   int64
	newest time.Time
}

// FS is a store in memory.
type FS struct {
	mutex   sync.Mutex
	tree    tree
	writing bool
	turn    chan struct{} // closed when the writer is done; nil if nobody waits
}

// New returns an empty store.
func New() *FS {
	return &FS{tree: tree{root: &node{mode: fs.ModeDir | 0o755, links: 1, inode: serials.Add(1), modified: time.Unix(0, 0)}}}
}

// Fork returns an independent copy of what has been committed, in constant time.
func (f *FS) Fork() *FS { return &FS{tree: f.latest()} }

func (f *FS) latest() tree {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.tree
}

// Traits implements vfs.FS.
func (f *FS) Traits() vfs.Traits { return vfs.Traits{} }

// Begin implements vfs.FS.
func (f *FS) Begin(_ context.Context, quota *vfs.Quota) (vfs.Tx, error) {
	t := &tx{id: serials.Add(1), store: f, quota: quota, tree: f.latest()}
	quota.Adjust(t.used)
	return t, nil
}

type tx struct {
	tree
	id        uint64
	store     *FS
	quota     *vfs.Quota
	owner     uint64 // zero until the first change
	ownsLinks bool

	readMutex sync.Mutex
	reads     []read // in a ring, so that only the latest are checked for staleness
	readCount int
}

const maxReads = 64

// read is a version of a file that the transaction has seen.
type read struct {
	path   string
	serial uint64
}

// write waits for the turn to write, and catches up with what others have committed.
func (t *tx) write(ctx context.Context) error {
	if t.owner != 0 {
		return nil
	}
	f := t.store
	f.mutex.Lock()
	for f.writing {
		if f.turn == nil {
			f.turn = make(chan struct{})
		}
		turn := f.turn
		f.mutex.Unlock()
		select {
		case <-turn:
		case <-ctx.Done():
			return ctx.Err()
		}
		f.mutex.Lock()
	}
	f.writing = true
	t.adopt(f.tree)
	f.mutex.Unlock()
	t.owner = serials.Add(1)
	return nil
}

func (t *tx) adopt(version tree) {
	t.quota.Adjust(version.used - t.used)
	t.tree = version
}

func (t *tx) Commit(context.Context) error {
	t.end(true)
	return nil
}

func (t *tx) Rollback(context.Context) error {
	t.reads, t.readCount = nil, 0
	t.end(false)
	return nil
}

func (t *tx) end(keep bool) {
	f := t.store
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if t.owner != 0 {
		if keep {
			f.tree = t.tree
		}
		if f.writing = false; f.turn != nil {
			close(f.turn)
			f.turn = nil
		}
	}
	t.adopt(f.tree)
	t.owner, t.ownsLinks = 0, false
}

// find returns the entry at path, which may be a mere name.
func (t *tx) find(path string) (*node, error) {
	n := t.root
	for rest := path[1:]; rest != ""; {
		if !n.mode.IsDir() {
			return nil, vfs.ErrNotDir
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if n = n.children.get(name); n == nil {
			return nil, vfs.ErrNotExist
		}
	}
	return n, nil
}

// file returns the node that holds an entry's content and attributes.
func (t *tx) file(entry *node) *node {
	if entry.links == 0 {
		return t.linked[entry.inode]
	}
	return entry
}

func (t *tx) Lstat(_ context.Context, path string) (vfs.Info, error) {
	n, err := t.find(path)
	if err != nil {
		return vfs.Info{}, err
	}
	return t.file(n).info(n.name), nil
}

func (t *tx) ReadDir(_ context.Context, path string, _ vfs.Need) ([]vfs.Info, error) {
	dir, err := t.find(path)
	if err != nil {
		return nil, err
	}
	if !dir.mode.IsDir() {
		return nil, vfs.ErrNotDir
	}
	count := 0
	for _, nodes := range dir.children {
		count += len(nodes)
	}
	entries := make([]vfs.Info, 0, count)
	for _, nodes := range dir.children {
		for _, n := range nodes {
			entries = append(entries, t.file(n).info(n.name))
		}
	}
	return entries, nil
}

func (t *tx) Readlink(_ context.Context, path string) (string, error) {
	n, err := t.find(path)
	if err != nil {
		return "", err
	}
	if n.mode&fs.ModeSymlink == 0 {
		return "", vfs.ErrInvalid
	}
	return string(n.data), nil
}

func (t *tx) Open(_ context.Context, path string) (vfs.File, error) {
	entry, err := t.find(path)
	if err != nil {
		return nil, err
	}
	n := t.file(entry)
	switch {
	case n.mode.IsDir():
		return nil, vfs.ErrIsDir
	case !n.mode.IsRegular():
		return nil, vfs.ErrInvalid
	}
	t.readMutex.Lock()
	if len(t.reads) < maxReads {
		t.reads = append(t.reads, read{})
	}
	t.reads[t.readCount%maxReads] = read{path, n.serial}
	t.readCount++
	t.readMutex.Unlock()
	return &file{info: n.info(entry.name), data: n.data}, nil
}

func (t *tx) Newest(context.Context) (time.Time, error) { return t.newest, nil }

type file struct {
	info vfs.Info
	data []byte
}

func (f *file) Info() vfs.Info {
	f.info.Size = int64(len(f.data))
	return f.info
}

func (f *file) Read(_ context.Context, offset int64, limit int) ([]byte, error) {
	if offset >= int64(len(f.data)) {
		return nil, io.EOF
	}
	rest := f.data[offset:]
	limit = min(limit, len(rest))
	return rest[:limit:limit], nil
}

func (f *file) Close() {}
