package repo

import (
	"bytes"
	"encoding/hex"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// EmptyTree is the tree that every repository has.
var EmptyTree = object.ID{0x4b, 0x82, 0x5d, 0xc6, 0x42, 0xcb, 0x6e, 0xb9, 0xa0, 0x60, 0xe5, 0x4b, 0xf8, 0xd6, 0x92, 0x88, 0xfb, 0xee, 0x49, 0x04}

type objects struct {
	packs       []*pack
	packsListed bool
	loose       map[byte][]object.ID // by first byte, for abbreviations
	commits     map[object.ID]*object.Commit
	drafts      map[object.ID]string // trees that were built, and may never be stored
	shallow     map[object.ID]bool
	cache       cache
}

type cacheKey struct {
	file   *blockFile
	offset int64 // of a block, or the negated one of an object
	tree   object.ID
}

type cached struct {
	kind object.Kind
	data []byte
}

// cache holds blocks of packs, bases of deltas and trees, in two generations.
type cache struct {
	young, old         map[cacheKey]cached
	youngSize, oldSize int
}

func (r *Repo) recall(key cacheKey) (cached, bool) {
	r.M.Step(8)
	value, ok := r.cache.young[key]
	if !ok {
		if value, ok = r.cache.old[key]; ok {
			r.remember(key, value)
		}
	}
	return value, ok
}

func (r *Repo) remember(key cacheKey, value cached) {
	c, size, room := &r.cache, len(value.data)+128, int(min(r.M.Limits.Memory/8, 32<<20))
	if size > room/2 {
		return
	}
	if c.young == nil || c.youngSize+size > room {
		r.Kept.Release(c.oldSize)
		*c = cache{young: make(map[cacheKey]cached), old: c.young, oldSize: c.youngSize}
	}
	r.Kept.Reserve(size)
	c.young[key], c.youngSize = value, c.youngSize+size
}

func (r *Repo) loosePath(id object.ID) string {
	name := id.String()
	return r.Dir + "/objects/" + name[:2] + "/" + name[2:]
}

// HasObject reports whether an object is stored.
func (r *Repo) HasObject(id object.ID) bool {
	p, _ := r.findPacked(id)
	return p != nil || r.Exists(r.loosePath(id))
}

// Read returns an object's content, which is charged to M and must not be changed.
func (r *Repo) Read(id object.ID) (object.Kind, []byte) {
	if draft, ok := r.drafts[id]; ok || id == EmptyTree {
		return object.KindTree, stream.Bytes(draft)
	}
	if p, offset := r.findPacked(id); p != nil {
		return p.read(offset)
	}
	mark := r.M.Held()
	file, err := r.Files.ReadFile(r.M, r.loosePath(id))
	if vfs.Missing(err) {
		if r.Has("objects/info/alternates") {
			fail.Refuse("borrowing objects through objects/info/alternates", "")
		}
		fail.Fatal("bad object %s", id)
	}
	Check(err, "read object", id.String())
	defer r.M.Release(r.M.Held() - mark)
	return object.ReadLoose(r.M, id, file)
}

func (r *Repo) readAs(id object.ID, want object.Kind) []byte {
	kind, data := r.Read(id)
	if kind != want {
		fail.Fatal("object %s is a %s, not a %s", id, kind, want)
	}
	return data
}

// Kind returns an object's kind.
func (r *Repo) Kind(id object.ID) object.Kind {
	if r.commits[id] != nil {
		return object.KindCommit
	}
	defer r.M.ReleaseTo(r.M.Held())
	kind, data := r.Read(id)
	if kind == object.KindCommit {
		r.keepCommit(id, data)
	}
	return kind
}

// Blob returns a file's content as [Repo.Read] does. A missing file has none.
func (r *Repo) Blob(file object.File) []byte {
	switch file.Mode {
	case 0:
		return nil
	case object.Submodule:
		return []byte("Subproject commit " + file.ID.String() + "\n")
	}
	return r.readAs(file.ID, object.KindBlob)
}

// Commit returns a commit, which has no parents if a shallow history ends at it.
func (r *Repo) Commit(id object.ID) *object.Commit {
	if r.M.Step(8); r.commits[id] == nil {
		defer r.M.ReleaseTo(r.M.Held())
		r.keepCommit(id, r.readAs(id, object.KindCommit))
	}
	return r.commits[id]
}

func (r *Repo) keepCommit(id object.ID, data []byte) {
	if r.commits == nil {
		r.commits = make(map[object.ID]*object.Commit)
	}
	r.Kept.Reserve(len(data) + 400) // with what walks note about it
	r.M.Step(len(data) >> 2)
	commit := object.ParseCommit(id, stream.String(data))
	if r.Shallow()[id] {
		commit.Parents = nil
	}
	r.commits[id] = commit
}

// Shallow returns the commits whose parents were not fetched.
func (r *Repo) Shallow() map[object.ID]bool {
	if r.shallow == nil {
		r.shallow = make(map[object.ID]bool)
		for line := range strings.FieldsSeq(r.State("shallow")) {
			r.Kept.Reserve(64)
			id, _ := object.ParseID(line)
			r.shallow[id] = true
		}
	}
	return r.shallow
}

// SetShallow records where history ends.
func (r *Repo) SetShallow(ends map[object.ID]bool) {
	var lines []string
	for id := range ends {
		lines = append(lines, id.String()+"\n")
	}
	if slices.Sort(lines); lines == nil {
		r.ClearState("shallow")
	} else {
		r.SetState("shallow", strings.Join(lines, ""))
	}
	r.shallow, r.commits = nil, nil
}

// Tag returns an annotated tag.
func (r *Repo) Tag(id object.ID) object.Tag {
	return object.ParseTag(stream.String(r.readAs(id, object.KindTag)))
}

// Peel follows annotated tags to what they name. Each is charged, which ends a cycle.
func (r *Repo) Peel(id object.ID) object.ID {
	for r.Kind(id) == object.KindTag {
		id = r.Tag(id).Target
	}
	return id
}

// TreeOf returns a commit's tree, or the empty one for no commit.
func (r *Repo) TreeOf(commit object.ID) object.ID {
	if commit.IsZero() {
		return EmptyTree
	}
	return r.Commit(commit).Tree
}

// Write stores an object.
func (r *Repo) Write(kind object.Kind, data []byte) object.ID {
	id := object.Hash(r.M, kind, data)
	if !r.HasObject(id) {
		r.store(id, kind, data)
	}
	return id
}

func (r *Repo) store(id object.ID, kind object.Kind, data []byte) {
	name := r.loosePath(id)
	out, err := r.Files.Create(name, vfs.Replace, 0o444)
	if vfs.Missing(err) {
		Check(r.Files.MkdirAll(name[:len(name)-39]), "create directory for", name)
		out, err = r.Files.Create(name, vfs.Replace, 0o444)
	}
	Check(err, "write", name)
	object.Deflate(r.M, out, object.Header(kind, len(data)), data)
	Check(out.Close(), "write", name)
	delete(r.loose, id[0])
}

// near returns the objects whose ids start as id does, or at least those next to it in order.
func (r *Repo) near(id object.ID) []object.ID {
	found, ok := r.loose[id[0]]
	if !ok {
		dir := hex.EncodeToString(id[:1])
		for _, entry := range r.List(r.Path("objects/" + dir)) {
			if other, ok := object.ParseID(dir + entry.Name); ok {
				found = append(found, other)
			}
		}
		if r.loose == nil {
			r.loose = make(map[byte][]object.ID)
		}
		r.loose[id[0]] = found
	}
	found = slices.Clone(found)
	for _, p := range r.allPacks() {
		at, _ := p.search(id)
		for i := max(at-1, 0); i < min(at+2, p.count); i++ {
			found = append(found, p.idAt(i))
		}
	}
	r.M.Step(4 * len(found))
	return found
}

// Short abbreviates an id as the repository is configured to.
func (r *Repo) Short(id object.ID) string { return r.Abbreviate(id, 0) }

// Abbreviate returns the shortest unique start of an id with at least so many digits, or the usual number for zero.
func (r *Repo) Abbreviate(id object.ID, digits int) string {
	if digits == 0 {
		digits, _ = strconv.Atoi(r.Config.Get("core.abbrev"))
	}
	if digits == 0 {
		total := 0
		for _, p := range r.allPacks() {
			total += p.count
		}
		digits = max(7, (bits.Len(uint(total))+1)/2)
	}
	for _, other := range r.near(id) {
		for i := range id {
			if differ := id[i] ^ other[i]; differ != 0 {
				digits = max(digits, 2*i+bits.LeadingZeros8(differ)/4+1)
				break
			}
		}
	}
	return id.String()[:min(max(digits, 4), 40)]
}

// expand finds the object that an abbreviation names.
func (r *Repo) expand(prefix string) (object.ID, bool) {
	if len(prefix) < 4 || len(prefix) > 40 {
		return object.ID{}, false
	}
	low, ok := object.ParseID(prefix + strings.Repeat("0", 40-len(prefix)))
	if !ok {
		return low, false
	}
	matches := slices.DeleteFunc(r.near(low), func(id object.ID) bool { return !strings.EqualFold(id.String()[:len(prefix)], prefix) })
	slices.SortFunc(matches, func(a, b object.ID) int { return bytes.Compare(a[:], b[:]) })
	if matches = slices.Compact(matches); len(matches) > 1 {
		fail.With(128, "error: short object ID %s is ambiguous", prefix)
	}
	if len(matches) == 0 {
		return low, false
	}
	return matches[0], true
}
