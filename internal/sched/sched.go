// Package sched runs the tasks of one run, one at a time: pipeline stages, jobs and process substitutions.
//
// A task runs until it parks or has spent a slice of steps, so the order of output is the same every time. Only the
// waits of [Scheduler.Await] and [Scheduler.Sleep] overlap.
package sched

import (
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
	body      func()
	co        *coroutine
	queued    bool
	done      bool
	dying     bool   // a signal is unwinding the task
	signal    Signal // sent and not yet delivered
	waiters   Queue
}

// Scheduler owns the tasks of one run. The goroutine that calls Start is its first task.
type Scheduler struct {
	budget  *budget.Budget
	root    Task
	current *Task
	ready   []*Task
	live    []*Task

	// Idle is called, as part of the current task, before that task waits for the outside world.
	Idle func()

	mutex     sync.Mutex
	completed []*wait
	wakeup    chan struct{}
	waits     int
	slept     time.Duration
	returned  chan struct{}
}

// Start readies s for a run.
func (s *Scheduler) Start(b *budget.Budget) {
	s.budget, s.current, s.root.scheduler = b, &s.root, s
	b.Yielder = s
}

// Budget is the run's budget.
func (s *Scheduler) Budget() *budget.Budget { return s.budget }

// Current is the task that is executing.
func (s *Scheduler) Current() *Task { return s.current }

// Go adds a task, which starts when those before it have parked. It always starts, so that its deferred calls run.
func (s *Scheduler) Go(body func()) *Task {
	if int64(len(s.live)) >= s.budget.Limits.Jobs {
		s.budget.Exceed(budget.Jobs)
	}
	s.budget.Hold(stackCharge)
	t := &Task{scheduler: s, parent: s.current, body: body}
	s.live = append(s.live, t)
	t.Wake()
	return t
}

func (t *Task) run() {
	s := t.scheduler
	defer func() {
		recovered := recover()
		if _, killed := recovered.(Signal); recovered != nil && !killed {
			s.budget.Absorb(recovered)
		}
		t.done, t.body = true, nil
		s.budget.Drop(stackCharge)
		s.live = slices.DeleteFunc(s.live, func(other *Task) bool {
			if other.parent == t {
				other.parent = t.parent
			}
			return other == t
		})
		t.waiters.WakeAll()
	}()
	t.body()
}

// Wake lets a parked task go on. A task may be woken for no reason, so Park belongs in a loop.
func (t *Task) Wake() {
	if !t.queued && !t.done {
		t.queued = true
		t.scheduler.ready = append(t.scheduler.ready, t)
	}
}

// Done reports whether the task has ended.
func (t *Task) Done() bool { return t.done }

// Dying reports whether a signal sent by Kill is unwinding the task, so that no command may recover from it.
func (t *Task) Dying() bool { return t.dying }

// Revive says that the signal has unwound all that it was meant for.
func (t *Task) Revive() { t.dying = false }

// Wait parks the current task until t has ended.
func (t *Task) Wait() {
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
	if s.current != &s.root {
		s.current.co.yield(struct{}{})
		return
	}
	if len(s.live) == 0 {
		s.dispatch()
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

// dispatch runs other tasks until it is the first task's turn again.
func (s *Scheduler) dispatch() {
	for {
		if s.budget.Stopped() != nil {
			s.root.Wake()
		}
		if len(s.ready) == 0 {
			s.block()
			continue
		}
		t := s.ready[0]
		s.ready = slices.Delete(s.ready, 0, 1)
		t.queued, s.current = false, t
		if t == &s.root {
			return
		}
		if t.done {
			continue
		}
		if t.co == nil {
			t.co = getCoroutine()
			t.co.task = t
		}
		t.co.resume()
		if t.done {
			putCoroutine(t.co)
			t.co = nil
		}
	}
}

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
