package whelk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
)

func (s *sink) start(r *run, w io.Writer, buffered bool) {
	limits := &r.Budget.Limits
	s.run, s.stream.Writer, s.stream.Budget = r, w, &r.Budget
	s.capture.Keep = int(min(max(limits.Output, min(limits.Memory, limits.Storage, 128<<20)/32), 1<<28)) * 2
	s.Init(&r.Budget, s, buffered)
}

// Accept implements stream.Target.
func (s *sink) Accept(p []byte) error {
	if s.stream.Writer == nil {
		return s.capture.Accept(p)
	}
	if s == &s.run.errs {
		s.run.out.Flush()
	}
	s.run.notices.Reached(p)
	return s.stream.Accept(p)
}

// text returns what was captured, and whether it is cut.
func (s *sink) text(ctx context.Context, name string) (string, bool) {
	r, limits := s.run, &s.run.Budget.Limits
	whole, complete := s.capture.Whole()
	if s.capture.Fits(limits.Output, limits.Lines) {
		r.notices.Reached(whole)
		return stream.String(bytes.Clone(whole)), false
	}
	var text string
	if complete {
		text = r.describeOversized(ctx, name, whole, s)
	} else {
		text = s.capture.Excerpt(limits.Output, limits.Lines, "")
	}
	r.notices.Reached(stream.Bytes(text))
	return text, true
}

// stagedMount is a store that cannot roll back, behind an overlay for the length of a run that may have to.
type stagedMount struct {
	store   vfs.FS
	overlay *overlay.FS
}

func (r *run) stage(mounts []files.Mount) []files.Mount {
	if !r.atomic && !r.dry {
		return mounts
	}
	mounts = slices.Clone(mounts)
	for i, m := range mounts {
		if m.FS.Traits().Immediate {
			staged := stagedMount{m.FS, overlay.New(m.FS, memfs.New(), "/")}
			r.staged, mounts[i].FS = append(r.staged, staged), staged.overlay
		}
	}
	return mounts
}

// loadState takes up the state that Root keeps, if another shell has stored one since this one last did.
func (r *run) loadState() {
	s := r.shell
	if s.config.Root == nil {
		return
	}
	keeper, ok := r.View.Root().(vfs.StateKeeper)
	if !ok {
		return
	}
	stored, err := keeper.State(r.Budget.Context())
	if errors.Is(err, errors.ErrUnsupported) {
		return
	}
	r.must(err)
	if r.Saves = true; !bytes.Equal(stored, s.stored) {
		r.state, r.Restore = interp.State{}, string(stored)
	}
	r.loaded = stored
}

// storeTime bounds the last commit or rollback, which must be made even after the deadline or a cancellation.
const storeTime = 30 * time.Second

// finish stores or discards what the run did, and reports on it.
func (r *run) finish(ctx context.Context, status int) (Result, error) {
	r.guard(r.out.Flush)
	r.out.Free()
	if r.View.Touched() && !r.shell.inMemory() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), storeTime)
		defer cancel()
	}
	stop := r.Budget.Stopped()
	unfinished := r.View.Abandon()
	result := Result{ExitCode: status, Changes: r.View.Changes()}
	var fault error
	switch {
	case stop == nil:
	case stop.Fault != nil:
		result.ExitCode, fault = 2, stop.Fault
	default:
		if result.ExitCode = 2; stop.Limit == budget.Timeout {
			result.ExitCode = 124
		}
		r.say("whelk: " + stop.Error())
	}
	if r.gateway != nil {
		result.Calls, fault = r.gateway.Calls, errors.Join(fault, r.auditRest(ctx))
	}
	keep := !r.dry && (!r.atomic || result.ExitCode == 0)
	if keep {
		var err error
		if keep, err = r.commit(ctx, stop == nil); !keep {
			result.ExitCode, fault = max(result.ExitCode, 1), errors.Join(fault, err)
		}
	}
	if !keep {
		fault = errors.Join(fault, r.View.Rollback(ctx))
	}
	if stop == nil && fault == nil && !r.dry && (keep || !r.Saves) {
		r.shell.state, r.shell.stored = r.state, r.Saved
	}
	var cutOut, cutErrs bool
	result.Stdout, cutOut = r.out.text(ctx, "stdout")
	result.Stderr, cutErrs = r.errs.text(ctx, "stderr")
	result.Truncated, result.Notices, result.Usage = cutOut || cutErrs, r.notices.Hidden(), r.Budget.Usage()
	if stop != nil || !keep {
		r.account(&result, unfinished, keep)
	}
	return result, fault
}

// say prints a last line on stderr, without charging for it.
func (r *run) say(line string) {
	r.notices.Add(line)
	_ = r.errs.Accept([]byte(line + "\n"))
}

// commit stores the run's changes. If it reports false without an error, a store has refused them.
func (r *run) commit(ctx context.Context, finished bool) (kept bool, err error) {
	if finished && r.Saves && !bytes.Equal(r.Saved, r.loaded) {
		err = r.View.Root().(vfs.StateKeeper).SetState(ctx, r.Saved)
	}
	for i := 0; i < len(r.staged) && err == nil; i++ {
		if err = r.View.CommitStore(ctx, r.staged[i].overlay); err == nil {
			err = r.staged[i].overlay.Apply(ctx, r.staged[i].store)
		}
		if errors.As(err, new(*vfs.Refusal)) || errors.Is(err, overlay.ErrConflict) {
			r.say("whelk: " + err.Error())
			return false, nil
		}
	}
	if err == nil {
		err = r.View.Commit(ctx)
	}
	return err == nil, err
}

// account tells, after a run that was stopped or rolled back, what stands and what does not.
func (r *run) account(result *Result, discarded []string, kept bool) {
	if !kept && (r.atomic || r.dry) {
		for _, change := range result.Changes {
			discarded = append(discarded, change.Path)
		}
		if !r.dry {
			result.Changes = nil
		}
	} else if !kept {
		result.Notices = append(result.Notices, "the store failed, so file changes since the last capability call or sleep may not have been kept")
	}
	if slices.Sort(discarded); len(discarded) > 0 {
		result.Notices = append(result.Notices, "changes to these files were discarded: "+listSome(slices.Compact(discarded), 20))
	}
	if made := effects(result.Calls); made != nil {
		result.Notices = append(result.Notices, "these calls were made and are not undone: "+listSome(made, 50))
	}
}

func listSome(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func (s *Shell) inMemory() bool {
	return s.config.Root == nil && s.config.FS == nil && s.config.Mounts == nil
}
