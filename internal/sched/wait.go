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
}

// Await runs work on another goroutine while the run's other tasks go on. If the run ends or the task is killed first,
// the context is cancelled and work is abandoned, so it must share nothing with the run but its results. A panic in it
// is a fault of the host.
func (s *Scheduler) Await(work func(ctx context.Context)) {
	w := s.begin()
	ctx := s.budget.Context()
	if s.current != &s.root { // only other tasks can be killed while the run goes on
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
	}
	go func() {
		defer func() {
			if recovered := recover(); recovered != nil {
				w.fault = fmt.Errorf("panic: %v\n%s", recovered, debug.Stack())
			}
			s.complete(w)
		}()
		work(ctx)
	}()
	s.finish(w)
}

// Sleep parks the current task for a time.
func (s *Scheduler) Sleep(d time.Duration) {
	if s.Idle != nil {
		s.Idle()
	}
	w := s.begin()
	defer time.AfterFunc(d, func() { s.complete(w) }).Stop()
	until := s.slept + d
	s.finish(w)
	s.slept = max(s.slept, until)
}

// Slept is the time that has passed in sleeps, where those that overlap count once.
func (s *Scheduler) Slept() time.Duration { return s.slept }

func (s *Scheduler) begin() *wait {
	s.Checkpoint()
	if s.wakeup == nil {
		s.wakeup = make(chan struct{}, 1)
	}
	return &wait{task: s.current}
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
}

// complete is the one method that other goroutines call.
func (s *Scheduler) complete(w *wait) {
	s.mutex.Lock()
	s.completed = append(s.completed, w)
	s.mutex.Unlock()
	select {
	case s.wakeup <- struct{}{}:
	default:
	}
}

func (s *Scheduler) collect() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, w := range s.completed {
		w.done = true
		w.task.Wake()
	}
	s.completed = s.completed[:0]
}

// block waits for the outside world when no task can run.
func (s *Scheduler) block() {
	select {
	case <-s.wakeup:
		s.collect()
	case <-s.budget.Context().Done():
		s.budget.Poll()
	}
}
