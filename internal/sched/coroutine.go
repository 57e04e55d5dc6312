package sched

import (
	"iter"
	"sync"
	"time"
)

// A new coroutine costs microseconds once its stack has grown, so idle ones are kept for a moment.
const (
	maxIdle  = 256
	idleTime = 200 * time.Millisecond
)

type coroutine struct {
	task   *Task
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

var idle struct {
	sync.Mutex
	coroutines []*coroutine
	sweeping   bool
}

func getCoroutine() *coroutine {
	idle.Lock()
	if n := len(idle.coroutines); n > 0 {
		co := idle.coroutines[n-1]
		idle.coroutines = idle.coroutines[:n-1]
		idle.Unlock()
		return co
	}
	idle.Unlock()
	co := new(coroutine)
	co.resume, co.stop = iter.Pull(func(yield func(struct{}) bool) {
		co.yield = yield
		for co.task.run(); yield(struct{}{}); {
			co.task.run()
		}
	})
	return co
}

func putCoroutine(co *coroutine) {
	co.task = nil
	idle.Lock()
	defer idle.Unlock()
	if len(idle.coroutines) == maxIdle {
		co.stop()
		return
	}
	idle.coroutines = append(idle.coroutines, co)
	if !idle.sweeping {
		idle.sweeping = true
		time.AfterFunc(idleTime, sweep)
	}
}

func sweep() {
	idle.Lock()
	coroutines := idle.coroutines
	idle.coroutines, idle.sweeping = nil, false
	idle.Unlock()
	for _, co := range coroutines {
		co.stop()
	}
}
