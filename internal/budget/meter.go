package budget

import (
	"context"
	"math"
	"runtime"
	"sync"
	"unsafe"
)

// Meter is one command's account with the run's budget. What it has reserved is returned when the command ends,
// however it ends, so Release is needed only for memory that is given up sooner.
type Meter struct {
	*Budget
	held int
}

// NewMeter returns a meter with a budget of its own, for work outside a run. Zero limits take their defaults.
func NewMeter(ctx context.Context, limits Limits) *Meter {
	b := new(Budget)
	b.Start(ctx, limits.Or(Defaults()), nil)
	return &Meter{Budget: b}
}

// Reserve charges n bytes that are about to be allocated.
func (m *Meter) Reserve(n int) {
	m.Hold(n)
	m.held += n
}

// ReserveEach charges count items of size bytes, safe from overflow.
func (m *Meter) ReserveEach(count, size int) {
	if count < 0 || size > 0 && count > math.MaxInt/size {
		m.Exceed(Memory)
	}
	m.Reserve(count * size)
}

// Release returns n reserved bytes.
func (m *Meter) Release(n int) {
	m.held -= n
	m.Drop(n)
}

// Held is what the meter has reserved.
func (m *Meter) Held() int { return m.held }

// ReleaseTo returns all that was reserved since Held reported mark.
func (m *Meter) ReleaseTo(mark int) { m.Release(m.held - mark) }

// Grow returns s with room for n more elements, and charges the growth. Every earlier growth of s must have been
// charged to the same meter.
func Grow[S ~[]E, E any](m *Meter, s S, n int) S {
	if n >= 0 && n <= cap(s)-len(s) {
		return s
	}
	return regrow(m, s, n)
}

func regrow[S ~[]E, E any](m *Meter, s S, n int) S {
	var element E
	size := max(int(unsafe.Sizeof(element)), 1)
	room := int(min(m.Available(), math.MaxInt)) / size
	if n < 0 || n-(cap(s)-len(s)) > room {
		m.Exceed(Memory)
	}
	// Doubling gives way near the limit, so that what fits is not refused for its spare capacity, but in few steps,
	// since each leaves a copy behind.
	growth := min(max(cap(s), 64/size), room-room/4)
	if growth < cap(s)/4 {
		growth = room
	}
	capacity := max(len(s)+n, cap(s)+growth)
	m.Reserve((capacity - cap(s)) * size)
	m.Scan(capacity * size)
	return append(make(S, 0, capacity), s...)
}

// Append is the built-in append, with its growth charged as by [Grow].
func Append[S ~[]E, E any](m *Meter, s S, elements ...E) S {
	return append(Grow(m, s, len(elements)), elements...)
}

// AppendString is [Append] for the bytes of a string.
func AppendString(m *Meter, s []byte, text string) []byte {
	return append(Grow(m, s, len(text)), text...)
}

// Workers is how many goroutines a pure scan should use.
func Workers() int { return min(runtime.GOMAXPROCS(0), 16) }

// Parallel calls work once for each of the meters, side by side, and waits. Only pure scans may run so: work must
// charge the meter that it is handed, and touch no stream of the command. Each meter may reserve an equal share of the
// free memory. The meters start as zero values and keep their reservations from call to call, so state that a worker
// builds can be used again, or on the command's own task between calls; m answers for all of it when the command ends.
func (m *Meter) Parallel(meters []Meter, work func(worker int, m *Meter)) {
	m.Context()
	share := m.Available() / int64(len(meters))
	budgets := make([]struct {
		Budget
		_ [64]byte // keeps the workers' counters on separate cache lines
	}, len(meters))
	for i := range meters {
		b := &budgets[i].Budget
		*b = *m.Budget
		b.Yielder, b.pool = nil, nil
		b.memory = b.Limits.Memory - share
		b.peak = b.memory
		meters[i].Budget = b
	}
	run := func(i int) {
		defer func() {
			if recovered := recover(); recovered != nil {
				budgets[i].Absorb(recovered)
			}
		}()
		work(i, &meters[i])
	}
	var group sync.WaitGroup
	for i := 1; i < len(meters); i++ {
		group.Go(func() { run(i) })
	}
	run(0)
	group.Wait()

	before := m.Usage()
	var steps, kept int64
	for i := range meters {
		b := &budgets[i].Budget
		meters[i].Budget = m.Budget
		steps += b.Usage().Steps - before.Steps
		m.operations += b.operations - before.Operations
		kept += b.memory - (b.Limits.Memory - share)
		if b.stop != nil {
			m.halt(b.stop)
		}
	}
	if kept < 0 {
		m.Release(int(-kept))
	} else {
		m.Reserve(int(kept))
	}
	if m.operations > m.Limits.Operations {
		m.Exceed(Operations)
	}
	m.Step(int(steps) + 1)
}
