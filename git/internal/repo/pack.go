package repo

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v6/plumbing/format/packfile"
	packutil "github.com/go-git/go-git/v6/plumbing/format/packfile/util"
	gitbinary "github.com/go-git/go-git/v6/utils/binary"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
)

const (
	blockSize = 64 << 10
	// maxDeltaChain is above the 4,095 that git will write. It also ends a cycle.
	maxDeltaChain = 10_000

	offsetDelta object.Kind = 6
	idDelta     object.Kind = 7

	indexMagic = "\xfftOc\x00\x00\x00\x02"
	indexNames = int64(len(indexMagic)) + 256*4
)

// blockFile reads a large file through the cache, so that a pack need not fit in memory.
type blockFile struct {
	repo      *Repo
	name      string
	size      int64
	last      []byte
	lastStart int64
}

func (r *Repo) openBlocks(name string) *blockFile {
	info, err := r.Files.Stat(name)
	Check(err, "open", name)
	r.Kept.Reserve(int(min(info.Size, blockSize)))
	return &blockFile{repo: r, name: name, size: info.Size}
}

// from returns the bytes from an offset to the end of its block.
func (f *blockFile) from(offset int64) []byte {
	if offset < 0 || offset >= f.size {
		return nil
	}
	start := offset &^ (blockSize - 1)
	if f.last == nil || start != f.lastStart {
		key := cacheKey{file: f, offset: start}
		block, ok := f.repo.recall(key)
		if !ok {
			in, err := f.repo.Call.Open(f.name)
			Check(err, "open", f.name)
			in.Skip(start)
			block.data = make([]byte, min(blockSize, f.size-start))
			_, err = io.ReadFull(in, block.data)
			f.repo.Call.Close(in)
			Check(err, "read", f.name)
			f.repo.remember(key, block)
		}
		f.last, f.lastStart = block.data, start
	}
	return f.last[offset-start:]
}

func (f *blockFile) at(offset int64, n int) []byte {
	data := f.from(offset)
	if len(data) < n {
		if data = slices.Concat(data, f.from(offset+int64(len(data)))); len(data) < n {
			fail.Fatal("%s is truncated", f.name)
		}
	}
	return data[:n]
}

func (f *blockFile) uint32(offset int64) int64 {
	return int64(binary.BigEndian.Uint32(f.at(offset, 4)))
}

type pack struct {
	*Repo
	data, table *blockFile
	count       int
	found       map[object.ID]int64 // in place of the table, while that is being made
}

func (r *Repo) allPacks() []*pack {
	if !r.packsListed {
		r.packsListed, r.packs = true, nil
		for _, entry := range r.List(r.Path("objects/pack")) {
			if name, ok := strings.CutSuffix(r.Path("objects/pack/"+entry.Name), ".idx"); ok && r.Exists(name+".pack") {
				p := &pack{Repo: r, data: r.openBlocks(name + ".pack"), table: r.openBlocks(name + ".idx")}
				if string(p.table.at(0, len(indexMagic))) != indexMagic {
					fail.Refuse("a pack index that is not of version 2", "")
				}
				p.count = int(p.table.uint32(indexNames - 4))
				r.packs = append(r.packs, p)
			}
		}
	}
	return r.packs
}

func (r *Repo) findPacked(id object.ID) (*pack, int64) {
	for _, p := range r.allPacks() {
		if offset, ok := p.offsetOf(id); ok {
			return p, offset
		}
	}
	return nil, 0
}

func (p *pack) idAt(i int) object.ID { return object.ID(p.table.at(indexNames+20*int64(i), 20)) }

func (p *pack) search(id object.ID) (at int, found bool) {
	p.M.Step(64)
	fan, low := int64(len(indexMagic))+4*int64(id[0]), 0
	if id[0] > 0 {
		low = int(p.table.uint32(fan - 4))
	}
	at, found = sort.Find(int(p.table.uint32(fan))-low, func(i int) int {
		other := p.idAt(low + i)
		return bytes.Compare(id[:], other[:])
	})
	return low + at, found
}

func (p *pack) offsetOf(id object.ID) (int64, bool) {
	if p.table == nil {
		offset, ok := p.found[id]
		return offset, ok
	}
	at, ok := p.search(id)
	if !ok {
		return 0, false
	}
	offset := p.table.uint32(indexNames + 24*int64(p.count) + 4*int64(at))
	if offset >= 1<<31 {
		offset = int64(binary.BigEndian.Uint64(p.table.at(indexNames+28*int64(p.count)+8*(offset-1<<31), 8)))
	}
	return offset, true
}

// packed is an entry of a pack: an object, or a delta against the one at an offset or with an id.
type packed struct {
	kind        object.Kind
	data        []byte
	offset, end int64
	base        int64
	baseID      object.ID
}

func (p *pack) corrupt() { fail.Fatal("%s is corrupt", p.data.name) }

func (p *pack) entry(offset int64) packed {
	in := object.Cursor{Meter: p.M, From: p.data.from}
	in.MoveTo(offset)
	first, _ := in.ReadByte()
	size, err := packutil.VariableLengthSize(first, &in)
	e := packed{kind: object.Kind(packutil.ObjectType(first)), offset: offset}
	switch {
	case err != nil || !packutil.ObjectType(first).Valid():
		p.corrupt()
	case e.kind == offsetDelta:
		distance, err := gitbinary.ReadVariableWidthInt(&in)
		if e.base = offset - distance; err != nil || packfile.ValidateOFSDeltaBase(offset, distance) != nil {
			p.corrupt()
		}
	case e.kind == idDelta:
		if _, err := io.ReadFull(&in, e.baseID[:]); err != nil {
			p.corrupt()
		}
	}
	e.data = object.Inflate(&in, size)
	e.end = in.Offset()
	return e
}

func (p *pack) read(offset int64) (object.Kind, []byte) {
	mark := p.M.Held()
	var chain []packed
	result, ok := p.recall(cacheKey{file: p.data, offset: -offset})
	for !ok {
		e := p.entry(offset)
		if e.kind < offsetDelta {
			if result = (cached{e.kind, e.data}); chain != nil {
				p.remember(cacheKey{file: p.data, offset: -offset}, result)
			}
			break
		}
		if offset = e.base; e.kind == idDelta {
			offset, _ = p.offsetOf(e.baseID)
		}
		if chain = append(chain, e); offset <= 0 || len(chain) > maxDeltaChain {
			p.corrupt()
		}
		result, ok = p.recall(cacheKey{file: p.data, offset: -offset})
	}
	deltas := p.M.Held()
	for _, e := range slices.Backward(chain) {
		result.data = object.ApplyDelta(p.M, result.data, e.data)
		p.M.ReleaseTo(deltas + len(result.data))
		p.remember(cacheKey{file: p.data, offset: -e.offset}, result)
	}
	p.M.ReleaseTo(mark)
	p.M.Reserve(len(result.data))
	return result.kind, result.data
}
