// Package budget enforces a run's limits.
//
// Work is charged to a [Meter] before it is done. Passing a limit panics with a [*Stop], which unwinds the whole run:
// no caller has an error to check or to forget, and nothing that a script controls can catch it. Code that recovers
// panics for its own control flow must let every other value pass.
//
// A Budget belongs to whichever of the run's tasks is executing. Other goroutines get their own from [Meter.Parallel].
package budget

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// slice is the number of steps between looks at the clock, about 100 µs of work.
const slice = 1 << 14

// Stop is why a run ended early: a limit, or a fault of the host.
type Stop struct {
	Limit Name   // empty for a fault
	Value string // the limit's value
	Fault error
}

func (s *Stop) Error() string {
	if s.Fault != nil {
		return s.Fault.Error()
	}
	return fmt.Sprintf("limit exceeded: %s=%s", s.Limit, s.Value)
}

// Usage is what a run consumed.
type Usage struct {
	Steps      int64 `json:"steps"`
	Operations int64 `json:"operations"`
	PeakMemory int64 `json:"peakMemory"`
}

// Yielder is told each time a slice of steps has been spent.
type Yielder interface{ Yield() }

// Budget is what one run has left.
type Budget struct {
	fuel    int64 // steps left in this slice
	granted int64 // steps up to the end of this slice
	memory  int64
	peak    int64
	pooled  int64 // memory held from pool

	operations, loops, calls int64
	exempt                   int

	Limits  Limits
	Yielder Yielder
	pool    *Pool
	stop    *Stop

	parent   context.Context
	deadline time.Time
	pauses   int
	left     time.Duration // until the deadline, while paused
	ctx      context.Context
	cancel   context.CancelFunc
	timer    *time.Timer
}

// Start begins a run. The limits must have no zero field; pool may be nil.
func (b *Budget) Start(ctx context.Context, limits Limits, pool *Pool) {
	fuel := min(slice, limits.Steps)
	*b = Budget{fuel: fuel, granted: fuel, Limits: limits, pool: pool, parent: ctx, deadline: time.Now().Add(limits.Timeout)}
}

// Finish releases the run's context and its share of the pool.
func (b *Budget) Finish() {
	if b.ctx != nil {
		b.timer.Stop()
		b.cancel()
	}
	if b.pooled > 0 {
		b.pool.memory.Add(-b.pooled)
		b.pooled = 0
	}
}

// Usage reports what has been consumed so far.
func (b *Budget) Usage() Usage {
	return Usage{Steps: b.granted - b.fuel, Operations: b.operations, PeakMemory: b.peak}
}

// Reserved is the memory now held.
func (b *Budget) Reserved() int64 { return b.memory }

// Context is the caller's context, also cancelled at the deadline and when the run ends.
func (b *Budget) Context() context.Context {
	if b.ctx == nil {
		b.ctx, b.cancel = context.WithCancel(b.parent)
		b.timer = time.AfterFunc(time.Until(b.deadline), b.cancel)
	}
	return b.ctx
}

// Pause stops the deadline's clock until the matching Resume.
func (b *Budget) Pause() {
	b.Context()
	if b.pauses++; b.pauses == 1 {
		b.left = time.Until(b.deadline)
		b.timer.Stop()
	}
}

// Resume undoes a Pause.
func (b *Budget) Resume() {
	if b.pauses--; b.pauses == 0 {
		b.deadline = time.Now().Add(b.left)
		b.timer.Reset(b.left)
	}
}

// Step charges n units of work. A unit is a few nanoseconds: one operation of an evaluator, or one comparison.
func (b *Budget) Step(n int) {
	if b.fuel -= int64(n); b.fuel < 0 {
		b.refuel()
	}
}

// Scan charges one pass over n bytes.
func (b *Budget) Scan(n int) { b.Step(n>>4 + 1) }

// settle checks the steps spent, and grants the next slice.
func (b *Budget) settle() {
	spent := b.granted - b.fuel
	if spent > b.Limits.Steps || spent < 0 {
		b.granted, b.fuel = b.Limits.Steps, 0
		b.Exceed(Steps)
	}
	b.fuel = min(slice, b.Limits.Steps-spent)
	b.granted = spent + b.fuel
}

func (b *Budget) refuel() {
	b.Check()
	b.settle()
	if b.Yielder != nil {
		b.Yielder.Yield()
	}
}

// Check ends the run if it has been stopped or cancelled, or is past its deadline.
func (b *Budget) Check() {
	if b.Poll(); b.stop != nil {
		panic(b.stop)
	}
}

// Poll is Check without the panic.
func (b *Budget) Poll() {
	switch {
	case b.stop != nil:
	case b.parent.Err() != nil:
		b.halt(&Stop{Fault: b.parent.Err()})
	case b.pauses == 0 && time.Until(b.deadline) <= 0, b.ctx != nil && b.ctx.Err() != nil:
		b.halt(&Stop{Limit: Timeout, Value: b.Limits.describe(Timeout)})
	}
}

// Stopped returns why the run is ending, or nil.
func (b *Budget) Stopped() *Stop { return b.stop }

// halt keeps the first reason, and empties the slice so that the next step of any task meets it.
func (b *Budget) halt(stop *Stop) {
	if b.stop == nil {
		b.stop = stop
		b.granted, b.fuel = b.granted-b.fuel, 0
	}
}

// Exceed ends the run at the named limit.
func (b *Budget) Exceed(name Name) {
	b.halt(&Stop{Limit: name, Value: b.Limits.describe(name)})
	panic(b.stop)
}

// Abort ends the run for a fault of the host, which Run returns as its error.
func (b *Budget) Abort(fault error) {
	b.halt(&Stop{Fault: fault})
	panic(b.stop)
}

// Halt is Abort for a caller that must not be unwound. The run ends at its next step.
func (b *Budget) Halt(fault error) { b.halt(&Stop{Fault: fault}) }

// Absorb records a recovered panic as the reason that the run ends.
func (b *Budget) Absorb(recovered any) {
	stop, ok := recovered.(*Stop)
	if !ok {
		stop = &Stop{Fault: fmt.Errorf("internal error: panic: %v\n%s", recovered, debug.Stack())}
	}
	b.halt(stop)
}

// Loop charges one iteration of a shell loop.
func (b *Budget) Loop() {
	if b.loops++; b.loops > b.Limits.Loops {
		b.Exceed(Loops)
	}
}

// Operation charges one filesystem call.
func (b *Budget) Operation() {
	if b.exempt == 0 {
		if b.operations++; b.operations > b.Limits.Operations {
			b.Exceed(Operations)
		}
	}
	if b.Defer(64); b.fuel < -16*slice {
		b.Check()
		b.settle()
	}
}

// Defer is Step without a turn for other tasks, so that none comes between a look at a file and its change.
func (b *Budget) Defer(n int) { b.fuel -= int64(n) }

// Exempt suspends the operations limit until the function that it returns is called.
func (b *Budget) Exempt() (resume func()) {
	b.exempt++
	return func() { b.exempt-- }
}

// Call charges one capability invocation.
func (b *Budget) Call() {
	if b.calls++; b.calls > b.Limits.Calls {
		b.Exceed(Calls)
	}
}

// Available is the memory that can still be reserved.
func (b *Budget) Available() int64 { return b.Limits.Memory - b.memory }

// Hold reserves memory for something that outlives a command. Commands use [Meter.Reserve].
func (b *Budget) Hold(n int) {
	if n < 0 || int64(n) > b.Limits.Memory-b.memory { // a negative size has overflowed
		b.Exceed(Memory)
	}
	if b.memory += int64(n); b.memory > b.peak {
		b.peak = b.memory
		if b.pool != nil && b.memory > b.pooled {
			b.drawFromPool()
		}
	}
}

// Drop returns memory taken with Hold.
func (b *Budget) Drop(n int) { b.memory -= int64(n) }
