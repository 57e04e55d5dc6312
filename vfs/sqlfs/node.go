package sqlfs

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"time"
	"unsafe"

	"github.com/whelk-sh/whelk/vfs"
)

// entry is a directory's entry, a chunk in a file's list, or a leaf in an index.
type entry struct {
	name     string
	mode     fs.FileMode
	links    uint32 // zero for a mere name of a file that has several, whose entry is in tree.linked
	inode    uint64
	size     int64 // the bytes of a file or link; the entries of a directory
	modified time.Time
	// ref is a directory's table, a small file's chunk or a large file's table of chunks. It is zero if that is empty.
	ref       ID
	signature signature // of the chunk that ref names

	// Until the transaction seals them, these stand in for ref.
	edited *node
	body   *body
}

func (e *entry) isLarge() bool { return !e.mode.IsDir() && e.size > chunkSize }

// weight is what the entry counts against the storage limit, apart from its name and what is under it.
func (e *entry) weight() int64 {
	if e.mode.IsDir() {
		return 0
	}
	return e.size
}

func (e *entry) info(name string) vfs.Info {
	info := vfs.Info{Name: name, Mode: e.mode, Links: e.links, Size: e.weight(), ModTime: e.modified, Inode: e.inode}
	if e.mode.IsRegular() && e.body == nil {
		info.Content = e.ref
	}
	return info
}

// node is a leaf of entries in name order, or the index of a table that has several. Once it is stored it is immutable.
type node struct {
	entries []entry
	index   bool
	size    int // as stored
}

// tree is one version of a workspace.
type tree struct {
	root      entry
	linked    entry // a table of the files that have several names, by inode
	used      int64
	lastInode uint64
	newest    time.Time
}

func emptyTree() tree {
	epoch := time.Unix(0, 0).UTC()
	return tree{root: entry{mode: fs.ModeDir | 0o755, links: 1, inode: 1, modified: epoch}, lastInode: 1, newest: epoch}
}

func (t *tree) encode() []byte {
	p := appendEntry(appendEntry(make([]byte, 0, 128), &t.root), &t.linked)
	p = binary.AppendUvarint(binary.AppendUvarint(p, uint64(t.used)), t.lastInode)
	return appendChecksum(appendTime(p, t.newest), ID{})
}

func decodeTree(p []byte) (t tree, err error) {
	if p, err = verify(p, ID{}); err != nil {
		return t, err
	}
	d := decoder{rest: p}
	d.entry(&t.root)
	d.entry(&t.linked)
	t.used, t.lastInode, t.newest = int64(d.number()), d.number(), d.time()
	return t, d.finish()
}

func encodeNode(entries []entry, index bool) []byte {
	size := 16
	for i := range entries {
		size += entries[i].encodedSize()
	}
	header := uint64(len(entries)) << 1
	if index {
		header |= 1
	}
	p := binary.AppendUvarint(make([]byte, 0, size), header)
	for i := range entries {
		p = appendEntry(p, &entries[i])
	}
	return p
}

// decodeNode returns a node that shares the bytes of p.
func decodeNode(p []byte) (*node, error) {
	d := decoder{rest: p}
	header := d.number()
	if header < 2 || header>>1 > uint64(len(p)/len(ID{})) {
		return nil, ErrDamaged
	}
	n := &node{entries: make([]entry, header>>1), index: header&1 != 0, size: len(p)}
	for i := range n.entries {
		d.entry(&n.entries[i])
	}
	return n, d.finish()
}

// encodedSize is an estimate.
func (e *entry) encodedSize() int { return 48 + len(e.name) + len(e.signature) }

func appendEntry(p []byte, e *entry) []byte {
	p = append(binary.AppendUvarint(p, uint64(len(e.name))), e.name...)
	for _, n := range [...]uint64{uint64(e.mode), uint64(e.links), e.inode, uint64(e.size)} {
		p = binary.AppendUvarint(p, n)
	}
	p = append(appendTime(p, e.modified), e.ref[:]...)
	return append(binary.AppendUvarint(p, uint64(len(e.signature))), e.signature...)
}

func appendTime(p []byte, t time.Time) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(p, uint64(t.Unix())), uint64(t.Nanosecond()))
}

type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.failed = true
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) bytes(size uint64) (p []byte) {
	if size > uint64(len(d.rest)) {
		d.failed = true
		return nil
	}
	p, d.rest = d.rest[:size:size], d.rest[size:]
	return p
}

func (d *decoder) time() time.Time { return time.Unix(int64(d.number()), int64(d.number())).UTC() }

func (d *decoder) entry(e *entry) {
	name := d.bytes(d.number())
	e.name = unsafe.String(unsafe.SliceData(name), len(name))
	e.mode, e.links, e.inode, e.size = fs.FileMode(d.number()), uint32(d.number()), d.number(), int64(d.number())
	e.modified = d.time()
	copy(e.ref[:], d.bytes(uint64(len(e.ref))))
	e.signature = d.bytes(d.number())
	d.failed = d.failed || e.size < 0 || len(e.signature)&(len(e.signature)-1) != 0
}

func (d *decoder) finish() error {
	if d.failed || len(d.rest) > 0 {
		return ErrDamaged
	}
	return nil
}

// checksum finds damage at a tenth of the cost of hashing again. It covers the ID, so that a wrong row is damage too.
func checksum(p []byte, id ID) uint32 { return crc32.ChecksumIEEE(p) ^ binary.BigEndian.Uint32(id[:]) }

func appendChecksum(p []byte, id ID) []byte { return binary.BigEndian.AppendUint32(p, checksum(p, id)) }

// verify returns p without its checksum.
func verify(p []byte, id ID) ([]byte, error) {
	end := len(p) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(p[end:]) != checksum(p[:end], id) {
		return nil, ErrDamaged
	}
	return p[:end], nil
}
