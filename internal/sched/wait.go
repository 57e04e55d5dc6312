package sched

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// wait is something outside the run that a task is parked on.
type wait struct {
	task  *Task
	done  bool
	fault error
	work  func(context.Context) // nil for a sleep
	ctx   context.Context
}

// Await runs work on another goroutine while the run's other tasks go on. If the run ends or the task is killed first,
// the context is cancelled and work is abandoned, so it must share nothing with the run but its results. A panic in it
// is a fault of the host.
func (s *Scheduler) Await(work func(ctx context.Context)) {
	w := s.begin()
	t := s.current
	if t.ctx == nil {
		t.ctx, t.cancel = context.WithCancel(s.budget.Context())
	}
	w.work, w.ctx = work, t.ctx
	if s.idleWorkers > 0 {
		s.idleWorkers--
		s.work <- w
	} else {
		if s.work == nil {
			s.work = make(chan *wait, 1)
		}
		go s.serve(w, s.work)
	}
	s.finish(w)
}

// serve is a worker, which stays for the rest of the run since its stack has grown to fit such work.
func (s *Scheduler) serve(w *wait, more <-chan *wait) {
	for ; w != nil; w = <-more {
		s.perform(w)
	}
}

func (s *Scheduler) perform(w *wait) {
	defer func() {
		if recovered := recover(); recovered != nil {
			w.fault = fmt.Errorf("panic: %v\n%s", recovered, debug.Stack())
		}
		s.complete(w)
	}()
	w.work(w.ctx)
}

// Finish lets the run's workers go.
func (s *Scheduler) Finish() {
	if s.work != nil {
		close(s.work)
		s.work, s.idleWorkers = nil, 0
	}
}

// Sleep parks the current task for a time.
func (s *Scheduler) Sleep(d time.Duration) {
	s.Idle()
	w := s.begin()
	defer time.AfterFunc(d, func() { s.complete(w) }).Stop()
	until := s.slept + d
	s.finish(w)
	s.slept = max(s.slept, until)
}

// Idle tells the Idler.
func (s *Scheduler) Idle() {
	if s.Idler != nil {
		s.Idler.Idle()
	}
}

// Slept is the time that has passed in sleeps, where those that overlap count once.
func (s *Scheduler) Slept() time.Duration { return s.slept }

func (s *Scheduler) begin() *wait {
	s.Checkpoint()
	if s.wakeup == nil {
		s.listen()
	}
	w := s.spare
	if s.spare = nil; w == nil {
		w = new(wait)
	}
	*w = wait{task: s.current}
	return w
}

func (s *Scheduler) finish(w *wait) {
	s.waits++
	defer func() { s.waits-- }()
	for !w.done {
		s.Park()
	}
	if w.fault != nil {
		s.budget.Abort(w.fault)
	}
	s.spare = w
}

// complete is the one method that other goroutines call.
func (s *Scheduler) complete(w *wait) {
	s.mutex.Lock()
	s.completed = append(s.completed, w)
	s.mutex.Unlock()
	s.signal()
}

func (s *Scheduler) collect() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, w := range s.completed {
		if w.done = true; w.work != nil {
			s.idleWorkers++
		}
		w.task.Wake()
	}
	s.completed = s.completed[:0]
}

// block waits for the outside world when no task can run.
func (s *Scheduler) block() {
	if s.wakeup == nil {
		s.listen()
	}
	if ctx := s.budget.Context(); ctx.Err() == nil {
		<-s.wakeup
	}
	if s.collect(); s.budget.Context().Err() != nil {
		s.budget.Poll()
	}
}

// listen makes the channel that a completed wait, or the end of the run, is signalled on.
func (s *Scheduler) listen() {
	s.wakeup = make(chan struct{}, 1)
	context.AfterFunc(s.budget.Context(), s.signal)
}

func (s *Scheduler) signal() {
	select {
	case s.wakeup <- struct{}{}:
	default:
	}
}
