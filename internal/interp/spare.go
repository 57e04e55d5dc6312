package interp

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/syntax"
)

// Spare is the structures that a run has finished with, for it or a later run to use again. Allocating them anew is
// most of what a short script would cost.
type Spare struct {
	arena    syntax.Arena
	shells   freeList[Shell]
	jobs     freeList[job]
	pipes    freeList[pipe]
	captures freeList[capture]
	calls    freeList[command.Call]
}

type freeList[T any] []*T

const maxSpare = 32

// take returns a T that may hold anything.
func (l *freeList[T]) take() *T {
	n := len(*l)
	if n == 0 {
		return new(T)
	}
	spare := (*l)[n-1]
	*l = (*l)[:n-1]
	return spare
}

func (l *freeList[T]) put(spare *T) {
	if len(*l) < maxSpare {
		*l = append(*l, spare)
	}
}
