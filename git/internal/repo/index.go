package repo

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // git's checksums are SHA-1
	"encoding/binary"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// Staged is an entry of the index.
type Staged struct {
	object.Entry
	// Stage is 0, or in a conflict 1 for the base, 2 for ours and 3 for theirs.
	Stage uint8
	// Intended marks a path that add -N announced.
	Intended bool
	// Assumed and Skipped mark a path whose file is not looked at.
	Assumed, Skipped bool

	verified bool // by content, in this command
	stat     stat
}

// stat is what the index notes of a file to tell that it has not changed.
type stat struct {
	changed, changedNano, modified, modifiedNano, device, inode, user, group, size uint32
}

// statOf notes the identity of the content, where the store knows it, in place of a time of change, which none has.
func statOf(info *vfs.Info) stat {
	word := func(i int) uint32 { return binary.BigEndian.Uint32(info.Content[4*i:]) }
	return stat{
		changed: word(0) ^ word(2), changedNano: word(1) ^ word(3), inode: uint32(info.Inode),
		modified: uint32(info.ModTime.Unix()), modifiedNano: uint32(info.ModTime.Nanosecond()), size: uint32(info.Size),
	}
}

// matches reports whether a file is as it was noted. Git on Windows notes no inode.
func (s *stat) matches(info *vfs.Info) bool {
	now := statOf(info)
	return s.size == now.size && s.modified == now.modified && s.modifiedNano == now.modifiedNano && (s.inode == now.inode || s.inode == 0) &&
		(info.Content == vfs.ContentID{} || s.changed == now.changed && s.changedNano == now.changedNano) && *s != stat{}
}

// Index is the staging area. Its entries are in order of path and stage.
type Index struct {
	Entries []Staged

	repo      *Repo
	written   time.Time
	refreshed int
	trees     treeCache
}

const (
	entryHeader = 62
	stagedSize  = 96
)

// Index returns the index, which is read once.
func (r *Repo) Index() *Index {
	if r.index == nil {
		r.index = &Index{repo: r}
		if info, err := r.Files.Stat(r.Path("index")); err == nil {
			r.index.written = info.ModTime
			r.index.decode(stream.Bytes(r.State("index")))
		}
	}
	return r.index
}

func (x *Index) decode(data []byte) {
	need := func(ok bool) {
		if !ok {
			fail.Fatal("index file corrupt")
		}
	}
	word := func(at int) uint32 { return binary.BigEndian.Uint32(data[at:]) }
	need(len(data) >= 32 && string(data[:4]) == "DIRC" && word(4) >= 2 && word(4) <= 4 && int64(word(8)) <= int64(len(data)/entryHeader))
	version, count := word(4), int(word(8))
	x.Entries = budget.Grow(x.repo.Kept, x.Entries, count)[:count]
	data = data[12 : len(data)-20]
	previous := ""
	for i := range x.Entries {
		x.repo.M.Step(16)
		need(len(data) >= entryHeader+2)
		e, flags, at := &x.Entries[i], binary.BigEndian.Uint16(data[60:]), entryHeader
		e.stat = stat{word(0), word(4), word(8), word(12), word(16), word(20), word(28), word(32), word(36)}
		e.Mode, e.ID, e.Stage, e.Assumed = object.Mode(word(24)), object.ID(data[40:60]), uint8(flags>>12&3), flags&0x8000 != 0
		if flags&0x4000 != 0 {
			e.Skipped, e.Intended, at = data[at]&0x40 != 0, data[at]&0x20 != 0, at+2
		}
		dropped := -1 // in version 4, the bytes to take off the previous path
		for more := version == 4; more; at++ {
			need(at < len(data) && dropped < len(previous))
			dropped, more = (dropped+1)<<7|int(data[at]&0x7f), data[at] >= 0x80
		}
		name, _, ended := strings.Cut(stream.String(data[at:]), "\x00")
		if at += len(name) + 1; version == 4 {
			need(dropped <= len(previous))
			x.repo.Kept.Reserve(len(previous) + len(name))
			name = previous[:len(previous)-dropped] + name
		} else {
			at = (at + 7) &^ 7
		}
		if e.Mode == object.Directory {
			fail.Refuse("a split or sparse index", "")
		}
		need(ended && at <= len(data) && name >= previous && name != "" && !isDirectory(name) && len(name) <= vfs.MaxPath)
		e.Path, previous, data = name, name, data[at:]
	}
	for len(data) >= 8 { // extensions in capitals are caches, which git makes again
		if data[0] > 'Z' {
			fail.Refuse("a split or sparse index", "")
		}
		need(int64(word(4)) <= int64(len(data)-8))
		if string(data[:4]) == "TREE" {
			x.trees.unread = stream.String(data[8 : 8+word(4)])
		}
		data = data[8+word(4):]
	}
}

// racy reports whether a file could have changed since it was noted without its time showing it.
func (x *Index) racy(e *Staged) bool {
	return !time.Unix(int64(e.stat.modified), int64(e.stat.modifiedNano)).Before(x.written)
}

// Save writes the index.
func (x *Index) Save() {
	r := x.repo
	defer r.M.ReleaseTo(r.M.Held())
	r.requireUnlocked("index")
	size := 32
	for i := range x.Entries {
		e := &x.Entries[i]
		size += entryHeader + 10 + len(e.Path)
		if !e.verified && e.stat != (stat{}) && x.racy(e) && r.Dirty(e) { // a newer index would make it look clean
			e.stat = stat{}
		}
	}
	data := binary.BigEndian.AppendUint32(append(budget.Grow(r.M, []byte(nil), size), "DIRC\x00\x00\x00\x02"...), uint32(len(x.Entries)))
	for i := range x.Entries {
		r.M.Step(16)
		e, start := &x.Entries[i], len(data)
		s := &e.stat
		for _, word := range [...]uint32{s.changed, s.changedNano, s.modified, s.modifiedNano, s.device, s.inode, uint32(e.Mode), s.user, s.group, s.size} {
			data = binary.BigEndian.AppendUint32(data, word)
		}
		extended := bit(e.Skipped, 0x4000) | bit(e.Intended, 0x2000)
		flags := uint16(min(len(e.Path), 0xfff)) | uint16(e.Stage)<<12 | bit(e.Assumed, 0x8000) | bit(extended != 0, 0x4000)
		if data = binary.BigEndian.AppendUint16(append(data, e.ID[:]...), flags); extended != 0 {
			data[7] = 3
			data = binary.BigEndian.AppendUint16(data, extended)
		}
		data = append(data, e.Path...)
		data = append(data, "\x00\x00\x00\x00\x00\x00\x00\x00"[(len(data)-start)%8:]...)
	}
	r.write(r.Path("index"), r.seal(x.appendTrees(data)), vfs.Replace)
}

// seal appends the checksum with which the index ends.
func (r *Repo) seal(data []byte) []byte {
	hash := sha1.New() //nolint:gosec // git's checksums are SHA-1
	for chunk := range slices.Chunk(data, 1<<20) {
		r.M.Step(len(chunk) >> 2)
		hash.Write(chunk)
	}
	return hash.Sum(data)
}

func bit(set bool, value uint16) uint16 {
	if set {
		return value
	}
	return 0
}

// SaveRefreshed writes the index if that spares later commands from reading many files, and the store allows it.
func (x *Index) SaveRefreshed() {
	if x.refreshed >= 200 {
		_ = fail.Catch(x.Save)
	}
}

func (x *Index) search(path string) int {
	x.repo.M.Step(32)
	return sort.Search(len(x.Entries), func(i int) bool { return x.Entries[i].Path >= path })
}

// Stages returns the entries of a path.
func (x *Index) Stages(path string) []Staged {
	start := x.search(path)
	end := start
	for end < len(x.Entries) && x.Entries[end].Path == path {
		end++
	}
	return x.Entries[start:end]
}

// Get returns a path's entry at a stage, or nil.
func (x *Index) Get(path string, stage uint8) *Staged {
	stages := x.Stages(path)
	for i := range stages {
		if stages[i].Stage == stage {
			return &stages[i]
		}
	}
	return nil
}

// File returns a path's version at a stage, if it has one.
func (x *Index) File(path string, stage uint8) object.File {
	if e := x.Get(path, stage); e != nil {
		return e.File
	}
	return object.File{}
}

// Below returns the entries under a directory.
func (x *Index) Below(dir string) []Staged { return x.Entries[x.search(dir+"/"):x.search(dir+"0")] }

// Unmerged lists the paths that are in conflict.
func (x *Index) Unmerged() (paths []string) {
	x.repo.M.Step(len(x.Entries))
	for i := range x.Entries {
		if x.Entries[i].Stage != 0 {
			paths = append(paths, x.Entries[i].Path)
		}
	}
	return slices.Compact(paths)
}

// Update replaces all the entries of each path that is given. One with no file only removes them. A file takes the
// place of a directory of its name, and the other way round.
func (x *Index) Update(updates []Staged) {
	r := x.repo
	if len(updates) == 0 {
		return
	}
	dropped := make([]bool, len(x.Entries))
	drop := func(from, to string) {
		for i := x.search(from); i < len(x.Entries) && x.Entries[i].Path < to; i++ {
			dropped[i] = true
			x.forgetTrees(x.Entries[i].Path)
		}
	}
	r.Kept.ReserveEach(len(updates), stagedSize)
	var added []Staged
	for _, e := range updates {
		if drop(e.Path, e.Path+"\x00"); !e.Exists() {
			continue
		}
		RequireSafe(e.Path)
		added = append(added, e)
		x.forgetTrees(e.Path)
		drop(e.Path+"/", e.Path+"0")
		for dir := Parent(e.Path); dir != ""; dir = Parent(dir) {
			drop(dir, dir+"\x00")
		}
	}
	order := func(a, b Staged) int {
		r.M.Step(4)
		return cmp.Or(strings.Compare(a.Path, b.Path), int(a.Stage)-int(b.Stage))
	}
	slices.SortFunc(added, order)
	added = slices.CompactFunc(added, func(a, b Staged) bool { return order(a, b) == 0 })
	merged := make([]Staged, 0, len(x.Entries)+len(added))
	for i, e := range x.Entries {
		for len(added) > 0 && order(added[0], e) < 0 {
			merged, added = append(merged, added[0]), added[1:]
		}
		if r.M.Step(2); !dropped[i] {
			merged = append(merged, e)
		}
	}
	x.Entries = append(merged, added...)
}

// Parent is the directory of a path in the work tree, which is empty for the top.
func Parent(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// RequireSafe is fatal for a path that would leave the work tree or enter a git directory.
func RequireSafe(path string) {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.EqualFold(strings.TrimRight(name, ". "), ".git") || strings.EqualFold(name, "git~1") {
			fail.With(128, "error: invalid path '%s'", path)
		}
	}
}
