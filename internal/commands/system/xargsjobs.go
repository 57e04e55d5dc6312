package system

import (
	"bytes"
	"slices"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
)

// jobPool runs the commands of xargs, some at once.
type jobPool struct {
	c       *command.Call
	stdin   *command.Reader
	most    int
	running []*poolJob
	failure error // ends the starting of commands
	checked bool
	writing bool        // a job is parked in the middle of its lines
	writers sched.Queue // wait for it
}

type poolJob struct {
	command.Job
	held           int
	stdout, stderr wholeLines
}

func newJobPool(c *command.Call, most int, shareStdin bool) *jobPool {
	// Half the run's jobs are left for the commands' own pipelines.
	p := &jobPool{c: c, stdin: c.Stdin, most: int(min(int64(most), c.Limits.Jobs/2))}
	if !shareStdin {
		p.stdin = stream.FromBytes(c.Budget, nil)
	}
	return p
}

// start runs a command, and releases held bytes when it ends.
func (p *jobPool) start(args []string, held int) error {
	if !p.checked {
		if err := checkCommand(p.c, args[0], args[0]); err != nil {
			return err
		}
	}
	p.checked = true
	invocation := p.c.Invocation(args...)
	if invocation.Stdin = p.stdin; p.most <= 1 {
		p.ended(p.c.Shell.Run(invocation), held)
		return p.failure
	}
	if p.waitUntil(p.most - 1); p.failure != nil {
		return p.failure
	}
	job := &poolJob{held: held, stdout: wholeLines{pool: p, to: p.c.Stdout}, stderr: wholeLines{pool: p, to: p.c.Stderr}}
	invocation.Stdout, invocation.Stderr = stream.Direct(p.c.Budget, &job.stdout), stream.Direct(p.c.Budget, &job.stderr)
	job.Job = p.c.Shell.Start(invocation)
	job.Task().Notify()
	p.running = append(p.running, job)
	return nil
}

func (p *jobPool) waitUntil(running int) {
	for len(p.running) > running {
		p.c.Step(len(p.running))
		i := slices.IndexFunc(p.running, func(job *poolJob) bool { return job.Task().Done() })
		if i < 0 {
			p.c.Shell.Scheduler().Park()
			continue
		}
		job := p.running[i]
		p.running = slices.Delete(p.running, i, i+1)
		job.stdout.flush(true)
		job.stderr.flush(true)
		p.ended(job.Wait(), job.held+cap(job.stdout.partial)+cap(job.stderr.partial))
	}
}

func (p *jobPool) ended(status, held int) {
	switch p.c.Release(held); {
	case status == 0 || p.failure != nil:
	case status == 255:
		p.failure = command.Failf(124, "%s: exited with status 255; aborting", p.c.Args[0])
	case status == sched.BrokenPipe.Status() && !p.c.Stdout.Wanted():
		p.failure = command.Failf(125, "%s: terminated by signal 13", p.c.Args[0])
	default:
		p.c.Status = 123
	}
}

func (p *jobPool) finish() error {
	p.waitUntil(0)
	return p.failure
}

// wholeLines holds back the start of a line until it has ended, so that the lines of jobs do not mix.
type wholeLines struct {
	pool    *jobPool
	to      *command.Writer
	partial []byte
}

func (w *wholeLines) Accept(p []byte) error {
	w.partial = budget.Append(&w.pool.c.Meter, w.partial, p...)
	if bytes.IndexByte(p, '\n') >= 0 {
		w.flush(false)
	}
	return nil
}

func (w *wholeLines) flush(all bool) {
	for w.pool.writing {
		w.pool.writers.Park(w.pool.c.Shell.Scheduler())
	}
	end := len(w.partial)
	if w.pool.writing = true; !all {
		end = bytes.LastIndexByte(w.partial, '\n') + 1
	}
	defer func() {
		w.partial, w.pool.writing = w.partial[:copy(w.partial, w.partial[end:])], false
		w.pool.writers.WakeAll()
	}()
	w.to.Put(w.partial[:end])
}
