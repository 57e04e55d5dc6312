package sqlfs

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// The database is asked for pages of what a walk will want next. They start small, so that a walk that stops early
// or prunes has fetched little, and grow while the walk goes on.
const (
	nearbyNodes  = 16 // with any directory
	firstNodes   = 128
	mostNodes    = 1024
	firstContent = 128 << 10
	mostContent  = 4 << 20
	nodesAtOnce  = 8 // for each worker
	// horizon bounds the entries that are looked over for one page.
	horizon = 1 << 15
)

type readAhead struct {
	mutex   sync.Mutex // so that workers do not all fetch the same page
	nodes   int        // asked for so far
	content int64
	path    string // of the last file that was fetched
}

// fetchLeaves loads the next leaves of an index together.
func (o *objects) fetchLeaves(ctx context.Context, slots []entry) error {
	if o.peek(&slots[0]) != nil {
		return nil
	}
	var request Request
	for i := range slots[:min(len(slots), firstNodes)] {
		if o.peek(&slots[i]) == nil {
			request.IDs = append(request.IDs, slots[i].ref)
		}
	}
	return o.loadPage(ctx, request)
}

// scout goes over the part of a tree that is in memory, in the order of a walk.
type scout struct {
	*objects
	left    int // entries to look at; a callback sets it to zero to stop
	missing func(ID)
	file    func(*entry)
}

// from visits what is in a table from a relative path on.
func (s *scout) from(table *entry, path string) {
	n := s.peek(table)
	if n == nil {
		s.missing(table.ref)
		return
	}
	name, rest, _ := strings.Cut(path, "/")
	i, _ := n.search(name)
	if n.index {
		i = n.leafOf(name)
	}
	for ; i < len(n.entries) && s.left > 0; i++ {
		s.left--
		switch e := &n.entries[i]; {
		case n.index:
			s.from(e, path)
		case !e.mode.IsDir():
			s.file(e)
		case e.name == name:
			s.from(e, rest)
		default:
			s.from(e, "")
		}
	}
}

// isLoaded reports whether all of a table is in memory.
func (o *objects) isLoaded(table *entry) bool {
	n := o.peek(table)
	for i := 0; n != nil && n.index && i < len(n.entries); i++ {
		if o.peek(&n.entries[i]) == nil {
			return false
		}
	}
	return n != nil
}

// fetchDirectories loads a directory that a walk has come to, with a page of those that follow.
func (t *tx) fetchDirectories(ctx context.Context, path string, dir *entry) error {
	request := Request{Lists: t.search.active() != nil}
	if t.isLoaded(dir) && (!request.Lists || t.hasLists(ctx, dir)) {
		return nil
	}
	t.ahead.mutex.Lock()
	defer t.ahead.mutex.Unlock()
	size := min(max(8*t.ahead.nodes, firstNodes), mostNodes)
	s := scout{objects: &t.objects, left: horizon}
	s.missing = func(id ID) {
		if request.IDs = append(request.IDs, id); len(request.IDs) >= size/2 {
			s.left = 0
		}
	}
	s.file = func(e *entry) {
		if request.Lists && e.isLarge() {
			s.from(e, "")
		}
	}
	if s.from(&t.root, path[1:]); request.IDs == nil {
		return nil
	}
	request.Below = size - len(request.IDs)
	if t.ahead.nodes += len(request.IDs); t.remote {
		t.ahead.nodes += request.Below
	}
	return t.loadPage(ctx, request)
}

// loadPage fetches nodes into the cache. A local database does its work in this process, so that is shared out.
func (o *objects) loadPage(ctx context.Context, request Request) error {
	workers := min(runtime.GOMAXPROCS(0), len(request.IDs)/nodesAtOnce, 4)
	if o.remote || workers < 2 {
		return o.loadNodes(ctx, request, nil)
	}
	var next atomic.Int64
	work := func() (err error) {
		for err == nil {
			start := int(next.Add(nodesAtOnce)) - nodesAtOnce
			if start >= len(request.IDs) {
				break
			}
			err = o.loadNodes(ctx, Request{IDs: request.IDs[start:min(start+nodesAtOnce, len(request.IDs))]}, nil)
		}
		return err
	}
	var group sync.WaitGroup
	faults := make([]error, workers)
	for i := 1; i < workers; i++ {
		group.Go(func() { faults[i] = work() })
	}
	faults[0] = work()
	group.Wait()
	return cmp.Or(faults...)
}

// hasLists reports whether the tables of a directory's large files are in memory.
func (t *tx) hasLists(ctx context.Context, dir *entry) bool {
	return nil == t.each(ctx, dir, func(e *entry) error {
		if e.isLarge() && !t.isLoaded(e) {
			return errMissing
		}
		return nil
	})
}

// page is the chunks to ask for.
type page struct {
	ids  []ID
	room int64
}

func (p *page) add(o *objects, id ID, size int64) {
	if o.cache.get(id).chunk == nil {
		p.ids, p.room = append(p.ids, id), p.room-size-entryMemory
	}
}

// fetch returns a chunk from the cache, or loads it with those that are likely to be read next.
func (f *file) fetch(ctx context.Context, id ID, start int64) (chunk []byte, err error) {
	t := f.tx
	if chunk = t.cache.get(id).chunk; chunk != nil {
		return chunk, nil
	}
	t.ahead.mutex.Lock()
	defer t.ahead.mutex.Unlock()
	if chunk = t.cache.get(id).chunk; chunk != nil {
		return chunk, nil
	}
	var p page
	if start == 0 && f.path != "" {
		if p, err = f.nextFiles(ctx); err != nil {
			return nil, err
		}
	} else if start == f.start+chunkSize {
		f.window = min(max(4*f.window, 2*firstContent, t.ahead.content), mostContent)
		end := min(start+f.window, f.size)
		if f.body != nil {
			end = min(end, f.body.full)
		}
		for next := start + chunkSize; next < end; next += chunkSize {
			id, err := f.chunkAt(ctx, next)
			if err != nil {
				return nil, err
			}
			p.add(&t.objects, id, chunkSize)
		}
	}
	err = t.load(ctx, Request{IDs: append(p.ids, id)}, func(loaded ID, data []byte) error {
		data = bytes.Clone(data)
		if t.cache.put(loaded, cached{chunk: data}); loaded == id {
			chunk = data
		}
		return nil
	})
	if err == nil && chunk == nil {
		err = errMissing
	}
	return chunk, err
}

// nextFiles picks the chunks that a walk reads after the first of this file, less those that its search rules out.
func (f *file) nextFiles(ctx context.Context) (page, error) {
	t, a := f.tx, &f.tx.ahead
	wanted := func(*entry) bool { return true }
	if active := t.search.active(); active != nil {
		admits := func(e *entry) bool {
			v := active[0].judge(e)
			return v == possible || v == undecided && t.isLoaded(e) && active[0].admitsLarge(ctx, e.ref)
		}
		if admits(&f.entry) {
			wanted, a.content = admits, mostContent
		}
	}
	if a.path != "" && !walksBefore(a.path, f.path) {
		a.content /= 8 // the reads jump about
	}
	room := a.content
	a.content, a.path = min(max(4*a.content, firstContent), mostContent), f.path
	p, missing := t.chunksFrom(f.path, room, wanted)
	if missing != nil && room == mostContent {
		if err := t.loadNodes(ctx, Request{IDs: missing, Below: firstNodes, Lists: true}, nil); err != nil {
			return p, err
		}
		p, _ = t.chunksFrom(f.path, room, wanted)
	}
	return p, nil
}

// chunksFrom fills a page from a path on. It also returns some of the nodes that it had to pass over.
func (t *tx) chunksFrom(path string, room int64, wanted func(*entry) bool) (p page, missing []ID) {
	p.room = room
	s := scout{objects: &t.objects, left: horizon}
	s.missing = func(id ID) {
		if len(missing) < firstNodes {
			missing = append(missing, id)
		}
	}
	s.file = func(e *entry) {
		switch {
		case p.room <= 0:
			s.left = 0
		case e.ref == ID{} || e.inode != 0 && !wanted(e): // a chunk has no inode
		case e.isLarge():
			s.from(e, "")
		default:
			p.add(&t.objects, e.ref, e.size)
		}
	}
	s.from(&t.root, path[1:])
	return p, missing
}

// walksBefore reports whether a walk comes to path a first. That is not byte order: a/x comes before a.b.
func walksBefore(a, b string) bool {
	return strings.ReplaceAll(a, "/", "\x00") < strings.ReplaceAll(b, "/", "\x00")
}
