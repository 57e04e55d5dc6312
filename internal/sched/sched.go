// Package sched runs the tasks of one run, one at a time: pipeline stages, jobs and process substitutions.
//
// A task runs until it parks or has spent a slice of steps, so the order of output is the same every time. Only the
// waits of [Scheduler.Await] and [Scheduler.Sleep] overlap.
package sched

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
)

// stackCharge stands for the stack of a task that has not recursed.
const stackCharge = 16 << 10

// Signal is the panic value that unwinds a task or a command that was killed.
type Signal int

// The signals that whelk itself sends.
const (
	Kill       Signal = 9
	BrokenPipe Signal = 13
	Terminate  Signal = 15
)

// Status is the exit status of a command that the signal ended.
func (s Signal) Status() int { return 128 + int(s) }

// Task is one thread of a script's execution.
type Task struct {
	scheduler *Scheduler
	parent    *Task
	body      Runner
	co        *coroutine
	carrier   *Task // whose stack it runs on; nil until it starts
	guest     *Task // that is running on top of it
	queued    bool
	done      bool
	dying     bool   // a signal is unwinding the task
	signal    Signal // sent and not yet delivered
	waiters   Queue
	ctx       context.Context // of its waits
	cancel    context.CancelFunc
}

// Scheduler owns the tasks of one run. The goroutine that calls Start is its first task.
type Scheduler struct {
	budget  *budget.Budget
	root    Task
	current *Task
	ready   []*Task
	live    []*Task
	few     [2][4]*Task

	// Idler, if set, is told before a task sleeps or waits for the caller, as part of that task.
	Idler interface{ Idle() }

	mutex       sync.Mutex
	completed   []*wait
	spare       *wait // one that has ended
	wakeup      chan struct{}
	waits       int
	work        chan *wait
	idleWorkers int
	slept       time.Duration
	returned    chan struct{}
}

// Start readies s for a run.
func (s *Scheduler) Start(b *budget.Budget) {
	s.budget, s.current, s.root.scheduler = b, &s.root, s
	s.root.carrier, s.ready, s.live = &s.root, s.few[0][:0], s.few[1][:0]
	b.Yielder = s
}

// Budget is the run's budget.
func (s *Scheduler) Budget() *budget.Budget { return s.budget }

// Current is the task that is executing.
func (s *Scheduler) Current() *Task { return s.current }

// Go adds a task, which starts when those before it have parked. It always starts, so that its deferred calls run.
func (s *Scheduler) Go(body func()) *Task {
	t := new(Task)
	s.Add(t, runnerFunc(body))
	return t
}

// Runner is the work of a task.
type Runner interface{ Run() }

type runnerFunc func()

func (f runnerFunc) Run() { f() }

// Add is Go for a task that is part of something else.
func (s *Scheduler) Add(t *Task, body Runner) {
	if int64(len(s.live)) >= s.budget.Limits.Jobs {
		s.budget.Exceed(budget.Jobs)
	}
	s.budget.Hold(stackCharge)
	*t = Task{scheduler: s, parent: s.current, body: body}
	s.live = append(s.live, t)
	t.Wake()
}

func (t *Task) run() {
	s := t.scheduler
	defer func() {
		recovered := recover()
		if _, killed := recovered.(Signal); recovered != nil && !killed {
			s.budget.Absorb(recovered)
		}
		t.done, t.body = true, nil
		t.cancelWaits()
		s.budget.Drop(stackCharge)
		s.live = slices.DeleteFunc(s.live, func(other *Task) bool {
			if other.parent == t {
				other.parent = t.parent
			}
			return other == t
		})
		t.waiters.WakeAll()
	}()
	t.body.Run()
}

func (t *Task) cancelWaits() {
	if t.ctx != nil {
		t.cancel()
		t.ctx = nil
	}
}

// Wake lets a parked task go on. A task may be woken for no reason, so Park belongs in a loop.
func (t *Task) Wake() {
	if !t.queued && !t.done {
		t.queued = true
		t.scheduler.ready = append(t.scheduler.ready, t)
	}
}

// Hurry moves a task that is waiting for its turn to the front.
func (t *Task) Hurry() {
	ready := t.scheduler.ready
	if at := slices.Index(ready, t); at > 0 {
		copy(ready[1:], ready[:at])
		ready[0] = t
	}
}

// Done reports whether the task has ended.
func (t *Task) Done() bool { return t.done }

// Dying reports whether a signal sent by Kill is unwinding the task, so that no command may recover from it.
func (t *Task) Dying() bool { return t.dying }

// Revive says that the signal has unwound all that it was meant for.
func (t *Task) Revive() { t.dying = false }

// Wait parks the current task until t has ended. If t has not started it runs at once, on the waiter's own stack, so
// that a pipeline whose stages never have to wait for each other needs no coroutine.
func (t *Task) Wait() {
	if s, host := t.scheduler, t.scheduler.current; t.carrier == nil {
		at := slices.Index(s.ready, t)
		s.ready, t.queued = slices.Delete(s.ready, at, at+1), false
		t.carrier, host.guest, s.current = host.carrier, t, t
		t.run()
		host.guest, s.current = nil, host
		s.Checkpoint()
	}
	for !t.done {
		t.waiters.Park(t.scheduler)
	}
}

// Notify wakes the current task when t ends.
func (t *Task) Notify() { t.waiters.add(t.scheduler.current) }

// Kill makes t, and the tasks that it started, panic with the signal when they next run.
func (t *Task) Kill(signal Signal) {
	t.signal = signal
	t.Wake()
	for _, other := range t.scheduler.live {
		if other.parent == t {
			other.Kill(signal)
		}
	}
}

// Park lets other tasks run until the current one is woken.
func (s *Scheduler) Park() {
	s.Checkpoint()
	s.suspend()
	s.Checkpoint()
}

// Checkpoint unwinds the current task if the run has stopped or the task was killed.
func (s *Scheduler) Checkpoint() {
	if stop := s.budget.Stopped(); stop != nil {
		panic(stop)
	}
	if t := s.current; t.signal != 0 {
		signal := t.signal
		t.signal, t.dying = 0, true
		t.cancelWaits()
		panic(signal)
	}
}

// Yield gives every other task that can run a turn.
func (s *Scheduler) Yield() {
	if s.waits > 0 {
		s.collect()
	}
	if len(s.ready) > 0 {
		s.current.Wake()
		s.Park()
	}
}

func (s *Scheduler) suspend() {
	t := s.current
	if t.carrier != &s.root {
		t.carrier.co.yield(struct{}{})
		return
	}
	if s.awaitReady(); s.ready[0] == t {
		s.next()
		return
	}
	// The caller's goroutine may have locked its thread, and resuming a pooled coroutine from there is fatal.
	if s.returned == nil {
		s.returned = make(chan struct{})
	}
	go func() {
		s.dispatch()
		s.returned <- struct{}{}
	}()
	<-s.returned
}

// awaitReady waits until some task can run. Once the run has stopped, the one on the first task's stack can.
func (s *Scheduler) awaitReady() {
	for {
		if s.budget.Stopped() != nil {
			t := &s.root
			for t.guest != nil {
				t = t.guest
			}
			t.Wake()
		}
		if len(s.ready) > 0 {
			return
		}
		s.block()
	}
}

func (s *Scheduler) next() *Task {
	t := s.ready[0]
	s.ready = slices.Delete(s.ready, 0, 1)
	t.queued, s.current = false, t
	return t
}

// dispatch runs other tasks until it is the turn of the one on the first task's stack.
func (s *Scheduler) dispatch() {
	for {
		s.awaitReady()
		t := s.next()
		switch {
		case t.done || t.guest != nil:
			continue
		case t.carrier == &s.root:
			return
		case t.carrier == nil:
			t.carrier, t.co = t, getCoroutine()
			t.co.task = t
		}
		carrier := t.carrier
		if carrier.co.resume(); carrier.done {
			putCoroutine(carrier.co)
			carrier.co = nil
		}
	}
}

// Waited reports whether the run has waited for the outside world, which may then still refer to the scheduler.
func (s *Scheduler) Waited() bool { return s.wakeup != nil }

// Drain waits for every task. If the run has stopped, that unwinds them. It is called by the first task, last.
func (s *Scheduler) Drain() {
	for len(s.live) > 0 {
		if s.budget.Stopped() != nil {
			for _, t := range s.live {
				t.Wake()
			}
		}
		s.live[0].Notify()
		s.suspend()
	}
}

// Queue holds the tasks that wait for one condition.
type Queue struct {
	first *Task
	rest  []*Task
}

func (q *Queue) add(t *Task) {
	switch {
	case q.first == nil:
		q.first = t
	case q.first != t && !slices.Contains(q.rest, t):
		q.rest = append(q.rest, t)
	}
}

// Park parks the current task in the queue.
func (q *Queue) Park(s *Scheduler) {
	q.add(s.current)
	s.Park()
}

// WakeAll wakes the tasks in the queue and empties it.
func (q *Queue) WakeAll() {
	if q.first == nil {
		return
	}
	q.first.Wake()
	for _, t := range q.rest {
		t.Wake()
	}
	q.first, q.rest = nil, q.rest[:0]
}
