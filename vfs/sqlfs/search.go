package sqlfs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/whelk-sh/whelk/vfs"
)

// maxSearches is how many searches may be under way at once, as stages of a pipeline, and all be narrowed.
const maxSearches = 3

// maxVerdicts is how many files a search remembers. A walk asks about a file soon after it is listed.
const maxVerdicts = 1 << 18

// searches are the latest of a transaction. Nothing says when one is over.
type searches struct{ latest atomic.Pointer[[]*search] }

func (s *searches) active() []*search {
	if list := s.latest.Load(); list != nil {
		return *list
	}
	return nil
}

// search judges files as their directories are listed, so it costs nothing for what a walk prunes or never reaches.
type search struct {
	objects *objects
	clauses []clause

	mutex    sync.Mutex
	verdicts map[ID]verdict
}

type verdict uint8

const (
	possible verdict = iota
	excluded
	undecided // a large file, whose signatures are in its table of chunks
)

func (t *tx) Search(ctx context.Context, _ string, query vfs.Query) (vfs.Sieve, error) {
	s := &search{objects: &t.objects, clauses: compile(query), verdicts: make(map[ID]verdict)}
	if len(s.clauses) == 0 {
		return nil, errors.ErrUnsupported
	}
	others := t.search.active()
	t.search.latest.Store(new(append([]*search{s}, others[:min(len(others), maxSearches-1)]...)))
	return func(id ID) bool {
		s.mutex.Lock()
		v := s.verdicts[id]
		s.mutex.Unlock()
		return v == possible || v == undecided && s.admitsLarge(ctx, id)
	}, nil
}

func (s *search) judge(e *entry) verdict {
	switch {
	case e.body != nil || e.size == 0 || !e.mode.IsRegular():
		return possible
	case e.isLarge():
		return undecided
	case slices.ContainsFunc(s.clauses, func(c clause) bool { return !e.signature.admits(c) }):
		return excluded
	}
	return possible
}

func (s *search) learn(e *entry) {
	if v := s.judge(e); v != possible {
		s.mutex.Lock()
		if len(s.verdicts) == maxVerdicts {
			clear(s.verdicts)
		}
		s.verdicts[e.ref] = v
		s.mutex.Unlock()
	}
}

var errSatisfied = errors.New("every clause may be satisfied")

// admitsLarge reports whether each clause may be in some chunk. After a fault it says yes, and the read reports it.
func (s *search) admitsLarge(ctx context.Context, table ID) bool {
	left := slices.Clone(s.clauses)
	return nil != s.objects.each(ctx, &entry{ref: table}, func(chunk *entry) error {
		if left = slices.DeleteFunc(left, chunk.signature.admits); len(left) == 0 {
			return errSatisfied
		}
		return nil
	})
}
