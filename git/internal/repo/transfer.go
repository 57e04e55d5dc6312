package repo

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git's checksums are SHA-1
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/go-git/go-git/v6/plumbing/format/idxfile"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/vfs"
)

const packMagic = "PACK\x00\x00\x00\x02"

type indexed struct {
	id     object.ID
	sum    uint32
	offset int64
}

// AddPack stores the pack that receive writes. Its objects appear all at once, when its index is published.
func (r *Repo) AddPack(receive func(io.Writer)) {
	temporary := r.Path("objects/pack/tmp_pack")
	Check(r.Files.MkdirAll(r.Path("objects/pack")), "create", temporary)
	out, err := r.Files.Create(temporary, vfs.Replace, 0o444)
	Check(err, "create", temporary)
	receive(out)
	Check(out.Close(), "write", temporary)

	defer r.M.ReleaseTo(r.M.Held())
	p := &pack{Repo: r, data: r.openBlocks(temporary), found: make(map[object.ID]int64)}
	var entries []indexed
	failure := fail.Catch(func() { entries = p.identify() })
	if len(entries) == 0 {
		if r.RemoveAll(temporary); failure != nil {
			panic(failure)
		}
		return
	}
	sum := object.ID(p.data.at(p.data.size-20, 20))
	name := r.Path("objects/pack/pack-" + sum.String())
	Check(r.Files.Rename(temporary, name+".pack"), "write", name+".pack")
	Check(r.Files.WriteFile(name+".idx", r.encodeTable(entries, sum), vfs.Replace, 0o444), "write", name+".idx")
	r.packsListed = false
}

func (f *blockFile) copyTo(out io.Writer, start, end int64) {
	for start < end {
		block := f.from(start)
		block = block[:min(int64(len(block)), end-start)]
		f.repo.M.Step(len(block) >> 2)
		_, _ = out.Write(block) // a hash
		start += int64(len(block))
	}
}

// identify checks a pack and hashes its objects, each delta soon after its base so that the base is still cached.
func (p *pack) identify() (entries []indexed) {
	whole := sha1.New() //nolint:gosec // git's checksums are SHA-1
	p.data.copyTo(whole, 0, p.data.size-20)
	if string(p.data.at(0, 8)) != packMagic || !bytes.Equal(whole.Sum(nil), p.data.at(p.data.size-20, 20)) {
		fail.Fatal("the pack that was received is corrupt")
	}
	byOffset, byID := make(map[int64][]int), make(map[object.ID][]int)
	var ready []int
	offset := int64(12)
	for i := range int(p.data.uint32(8)) {
		p.M.Reserve(200)
		mark := p.M.Held()
		e, sum := p.entry(offset), crc32.NewIEEE()
		p.data.copyTo(sum, offset, e.end)
		entries = append(entries, indexed{sum: sum.Sum32(), offset: offset})
		switch offset = e.end; e.kind {
		case offsetDelta:
			byOffset[e.base] = append(byOffset[e.base], i)
		case idDelta:
			byID[e.baseID] = append(byID[e.baseID], i)
		default:
			entries[i].id, ready = object.Hash(p.M, e.kind, e.data), append(ready, i)
		}
		p.M.ReleaseTo(mark)
	}
	for mark := p.M.Held(); len(ready) > 0; p.M.ReleaseTo(mark) {
		e := &entries[ready[len(ready)-1]]
		if e.id.IsZero() {
			kind, data := p.read(e.offset)
			e.id = object.Hash(p.M, kind, data)
		}
		p.found[e.id] = e.offset
		ready = append(append(ready[:len(ready)-1], byOffset[e.offset]...), byID[e.id]...)
		delete(byOffset, e.offset)
		delete(byID, e.id)
	}
	if len(byOffset)+len(byID) > 0 || offset != p.data.size-20 {
		fail.Fatal("the pack that was received is incomplete")
	}
	return entries
}

func (r *Repo) encodeTable(entries []indexed, packSum object.ID) []byte {
	r.M.ReserveEach(len(entries), 400)
	var writer idxfile.Writer
	for _, e := range entries {
		r.M.Step(256) // with its share of the sorting
		writer.Add(e.id.Hash(), uint64(e.offset), e.sum)
	}
	Check(writer.OnFooter(packSum.Hash()), "index", "the pack")
	table, _ := writer.Index() // which OnFooter has made
	var data bytes.Buffer
	Check(idxfile.Encode(&data, sha1.New(), table), "index", "the pack") //nolint:gosec // git's checksums are SHA-1
	return data.Bytes()
}

// WritePack writes a pack of objects, without deltas.
func (r *Repo) WritePack(to io.Writer, ids []object.ID) {
	hash := sha1.New() //nolint:gosec // git's checksums are SHA-1
	out := io.MultiWriter(to, hash)
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte(packMagic), uint32(len(ids)))) // to keeps its own errors
	for _, id := range ids {
		mark := r.M.Held()
		kind, data := r.Read(id)
		header := []byte{byte(kind)<<4 | byte(len(data)&15)}
		if len(data) > 15 {
			header[0] |= 0x80
			header = binary.AppendUvarint(header, uint64(len(data)>>4))
		}
		_, _ = out.Write(header)
		object.Deflate(r.M, out, nil, data)
		r.M.ReleaseTo(mark)
	}
	_, _ = to.Write(hash.Sum(nil))
}

// Reachable lists the objects that wants lead to, but for most of those that haves lead to. It is fatal if a commit
// or a tree among them is missing.
func (r *Repo) Reachable(wants, haves []object.ID) (ids []object.ID) {
	seen := make(map[object.ID]bool)
	add := func(id object.ID) bool {
		if r.M.Step(8); seen[id] {
			return false
		}
		r.Kept.Reserve(80)
		seen[id], ids = true, append(ids, id)
		return true
	}
	addTree := func(root object.ID) {
		for pending := []object.ID{root}; len(pending) > 0; {
			tree := pending[len(pending)-1]
			if pending = pending[:len(pending)-1]; !add(tree) {
				continue
			}
			for e := range object.Entries(r.tree(tree)) {
				if e.Mode == object.Directory {
					pending = append(pending, e.ID)
				} else if e.Mode != object.Submodule {
					add(e.ID)
				}
			}
		}
	}
	var walk Walk
	for _, id := range haves {
		if r.HasObject(id) && r.Kind(r.Peel(id)) == object.KindCommit {
			walk.Exclude = append(walk.Exclude, r.Peel(id))
		}
	}
	for _, id := range wants {
		for ; r.Kind(id) == object.KindTag; id = r.Tag(id).Target {
			add(id)
		}
		switch r.Kind(id) {
		case object.KindCommit:
			walk.Include = append(walk.Include, id)
		case object.KindTree:
			addTree(id)
		default:
			add(id)
		}
	}
	commits := slices.Collect(r.History(walk))
	for _, c := range commits {
		add(c.ID)
	}
	needed := len(ids)
	for _, c := range commits {
		for _, parent := range c.Parents {
			if !seen[parent] {
				addTree(r.TreeOf(parent))
			}
		}
	}
	ids = ids[:needed] // the other side has what those parents hold
	for _, c := range commits {
		addTree(c.Tree)
	}
	return ids
}
