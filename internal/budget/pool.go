package budget

import (
	"context"
	"math"
	"strconv"
	"sync/atomic"
)

// poolGrain keeps runs off the pool's shared counter for small reservations.
const poolGrain = 64 << 10

// Pool caps what many shells use together.
type Pool struct {
	memory    atomic.Int64
	maxMemory int64
	slots     chan struct{}
}

// NewPool returns a pool of so many bytes and concurrent runs. Zero leaves either uncapped.
func NewPool(memory int64, runs int) *Pool {
	p := &Pool{maxMemory: memory}
	if memory <= 0 {
		p.maxMemory = math.MaxInt64
	}
	if runs > 0 {
		p.slots = make(chan struct{}, runs)
	}
	return p
}

// Enter waits for a run's turn.
func Enter(ctx context.Context, p *Pool) error {
	if p == nil || p.slots == nil {
		return nil
	}
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Leave ends a turn.
func Leave(p *Pool) {
	if p != nil && p.slots != nil {
		<-p.slots
	}
}

func (b *Budget) drawFromPool() {
	more := b.memory - b.pooled + poolGrain
	if b.pool.memory.Add(more) > b.pool.maxMemory {
		b.pool.memory.Add(-more)
		b.halt(&Stop{Limit: Memory, Value: strconv.FormatInt(b.pool.maxMemory, 10) + " (shared by all shells)"})
		panic(b.stop)
	}
	b.pooled += more
}
