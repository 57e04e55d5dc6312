package whelk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/gateway"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/internal/output"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/tracing"
	"github.com/whelk-sh/whelk/vfs"
)

// run is one call of Run, and the interpreter's host.
type run struct {
	interp.Run
	runOptions
	shell     *Shell
	state     interp.State
	input     output.Stdin
	reader    stream.Reader
	out, errs sink
	notices   output.Notices
	staged    []stagedMount
	gateway   *gateway.Gateway
	unsettled []int // the calls that Record listed, and whose outcome has not come
	slices    int
	loaded    []byte // the state that Root had
}

type pooledRun struct {
	run   run
	spare interp.Spare
}

var runs = sync.Pool{New: func() any { return new(pooledRun) }}

// recycle ends a run, and keeps its memory for another unless something outside may still refer to it.
func (p *pooledRun) recycle() {
	r := &p.run
	if r.Budget.Finish(); r.Budget.Stopped() == nil && !r.Scheduler.Waited() {
		view := r.View.Emptied()
		p.run = run{}
		r.View = view
		runs.Put(p)
	}
}

// sink is stdout or stderr.
type sink struct {
	stream.Drain
	run     *run
	capture output.Capture
	stream  output.Stream
}

// Run runs a script and waits for every job that it starts. What the script does wrong is in the Result. The error is
// for faults of the host: a cancelled context, a failed store or stream, a panic in the embedder's code. The Result
// then still holds the output so far, and the shell stays usable.
func (s *Shell) Run(ctx context.Context, script string, options ...RunOption) (Result, error) {
	pooled := runs.Get().(*pooledRun)
	r := &pooled.run
	r.shell = s
	r.invoker, r.approve = s.config.Capabilities, s.config.Approve
	for _, option := range options {
		option(&r.runOptions)
	}
	env, err := environment(r.env)
	if err = cmp.Or(err, r.limits.Validate()); err != nil {
		return Result{}, err
	}
	if slices.ContainsFunc(r.args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return Result{}, errors.New("an argument cannot hold NUL")
	}
	if err := s.acquire(ctx); err != nil {
		return Result{}, err
	}
	defer s.release()
	var span *tracing.Script
	if s.config.TracerProvider != nil {
		ctx, span = tracing.Start(ctx, s.config.TracerProvider)
		r.Observer = span
	}
	r.start(ctx)
	defer pooled.recycle()
	program := interp.Program{
		Source: script, File: r.file, Name: cmp.Or(r.name, "bash"), Args: r.args, Base: s.env, Env: env, Spare: &pooled.spare,
		Stdin: &r.reader, Stdout: &r.out.Writer, Stderr: &r.errs.Writer,
	}
	status := 0
	r.guard(func() {
		r.admit(&program)
		r.loadState()
		status = r.Execute(&r.state, &program)
	})
	result, err := r.finish(ctx, status)
	if span != nil {
		span.End(result.ExitCode, len(result.Calls), result.Usage, r.Budget.Stopped())
	}
	return result, err
}

func (r *run) start(ctx context.Context) {
	s, b := r.shell, &r.Budget
	b.Start(ctx, r.limits.Or(s.config.Limits), s.config.Pool)
	r.Scheduler.Start(b)
	r.View.Start(b, r, r.stage(s.mounts), !s.inMemory())
	r.Host, r.Run.Disabled, r.state = r, len(s.config.Disabled) > 0, s.state
	r.Scheduler.Idler = r
	if r.reader.Init(b, nil); r.stdin != nil {
		r.input = output.Stdin{Reader: r.stdin, Scheduler: &r.Scheduler}
		r.reader.Init(b, &r.input)
	}
	r.out.start(r, r.stdout, true)
	r.errs.start(r, r.stderr, false)
	if r.stdout != nil {
		b.Yielder = r
	}
}

// guard runs work, and makes a panic the reason that the run stops.
func (r *run) guard(work func()) {
	defer func() {
		if recovered := recover(); recovered != nil {
			r.Budget.Absorb(recovered)
		}
	}()
	work()
}

// admit checks the caller's inputs against the limits, and readies the stores.
func (r *run) admit(p *interp.Program) {
	b, s := &r.Budget, r.shell
	size := 0
	for _, entries := range [...][]string{p.Base, p.Env} {
		for _, entry := range entries {
			size += len(entry) - len("=")
		}
	}
	switch {
	case int64(len(p.Source)) > b.Limits.Script:
		b.Exceed(budget.Script)
	case int64(len(p.Base)+len(p.Env)) > b.Limits.EnvEntries:
		b.Exceed(budget.EnvEntries)
	case int64(size) > b.Limits.Env:
		b.Exceed(budget.Env)
	case int64(len(p.Args)) > b.Limits.Args:
		b.Exceed(budget.Args)
	}
	if s.prepared && s.root().Traits().Database { // the workspace may have been deleted since the last run
		if _, err := r.View.Root().Lstat(b.Context(), "/usr"); vfs.Missing(err) {
			r.must(r.View.Rollback(b.Context()))
			s.prepared = false
		}
	}
	if !s.prepared {
		r.must(makeDirectories(b.Context(), s.root(), s.mounts))
		s.prepared = true
	}
}

// must ends the run if a store has failed.
func (r *run) must(err error) {
	if errors.Is(err, vfs.ErrQuota) {
		r.Budget.Exceed(budget.Storage)
	}
	if err != nil {
		r.Budget.Check()
		r.Budget.Abort(err)
	}
}

// Idle is called before the run waits for the outside world, which should then see what it has done so far.
func (r *run) Idle() {
	if r.stdout != nil {
		r.out.Flush()
	}
	if !r.atomic && !r.dry {
		r.must(r.View.Commit(r.Budget.Context()))
	}
}

// Yield implements budget.Yielder, so that streamed output comes every few milliseconds from a script that is busy.
func (r *run) Yield() {
	if r.slices++; r.slices%128 == 0 {
		r.out.Flush()
	}
	r.Scheduler.Yield()
}

func (r *run) Disabled(name string) bool { return slices.Contains(r.shell.config.Disabled, name) }
func (r *run) Notice(line string)        { r.notices.Add(line) }

func (r *run) Refused(path string, refusal *vfs.Refusal) {
	r.notices.AddAbout(path, refusal.Reason)
}

func (r *run) DryRun() bool { return r.dry }

func (r *run) Now() (time.Time, bool) {
	if clock := r.shell.config.Clock; clock != nil {
		return clock(), true
	}
	return time.Time{}, false
}
