package syntax

// Arena is memory for the commonest nodes of one small tree at a time.
type Arena struct{ build build }

// nodes are where a tree's nodes come from. The zero value allocates each by itself.
type nodes struct {
	words       slab[Word]
	parts       slab[Part]
	expansions  slab[Expansion]
	simples     slab[Simple]
	assignments slab[Assignment]
	redirects   slab[Redirect]
	pipelines   slab[Pipeline]
	wordLists   slab[*Word]
	lists       slab[Command]
}

// slab hands out its spare capacity, and allocates once that is gone.
type slab[T any] []T

func (s *slab[T]) take(n int) []T {
	start := len(*s)
	if start+n > cap(*s) {
		return make([]T, n)
	}
	*s = (*s)[:start+n]
	return (*s)[start : start+n : start+n]
}

func (s *slab[T]) one() *T { return &s.take(1)[0] }

func (s *slab[T]) copyOf(items []T) []T {
	copied := s.take(len(items))
	copy(copied, items)
	return copied
}

func (s *slab[T]) reset(capacity int) {
	if *s == nil {
		*s = make([]T, 0, capacity)
	}
	clear(*s)
	*s = (*s)[:0]
}

// Recycle makes the memory of the last tree free for the next, unless a function's body keeps the tree alive.
func (a *Arena) Recycle() {
	b := &a.build
	if b.script.Functions != nil || cap(b.script.Lines)+cap(b.script.Commands)+cap(b.patterns)+cap(b.expressions) > 256 {
		*b = build{}
		return
	}
	b.script = Script{Lines: b.script.Lines[:0], Commands: b.script.Commands[:0]}
	b.patterns, b.expressions, b.depth = b.patterns[:0], b.expressions[:0], 0
	b.words.reset(48)
	b.parts.reset(48)
	b.expansions.reset(12)
	b.simples.reset(16)
	b.assignments.reset(8)
	b.redirects.reset(8)
	b.pipelines.reset(4)
	b.wordLists.reset(48)
	b.lists.reset(32)
}
