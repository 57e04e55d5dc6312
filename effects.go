package whelk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

// Record lists what a command does outside the sandbox as a call, so that it is audited and not repeated.
func (r *run) Record(name string, input []byte) (done func(error)) {
	g, started := r.capabilities(), time.Now()
	r.Budget.Hold(len(input) + 256)
	index := len(g.Calls)
	g.Calls, r.unsettled = append(g.Calls, Call{Capability: name, Input: input, Outcome: Unknown}), append(r.unsettled, index)
	return func(err error) {
		call := &g.Calls[index]
		switch call.Duration = time.Since(started); {
		case err == nil:
			call.Outcome = Succeeded
		case errors.Is(err, capability.ErrDenied):
			call.Outcome = Denied
		case !errors.Is(err, capability.ErrUnknownOutcome):
			call.Outcome = Failed
		}
		r.unsettled = slices.DeleteFunc(r.unsettled, func(other int) bool { return other == index })
		if record := *call; g.Audit != nil {
			var verdict error
			if r.Scheduler.Await(func(ctx context.Context) { verdict = g.Audit(ctx, record) }); verdict != nil {
				r.Budget.Abort(fmt.Errorf("the audit hook ended the run: %w", verdict))
			}
		}
	}
}

// Permit asks a store that changes at once. An atomic or dry run is checked whole, at its end.
func (r *run) Permit(path string, mode fs.FileMode, content func() ([]byte, error)) error {
	mounts := r.shell.mounts
	m := mounts[slices.IndexFunc(mounts, func(m files.Mount) bool { return vfs.Within(path, m.Path) })]
	if r.atomic || r.dry || !m.FS.Traits().Immediate {
		return nil
	}
	ctx := r.Budget.Context()
	tx, err := m.FS.Begin(ctx, nil)
	r.must(err)
	defer func() { _ = tx.Rollback(ctx) }() // it has changed nothing
	if guard, ok := tx.(vfs.Guard); ok {
		inner := strings.TrimPrefix(path, strings.TrimSuffix(m.Path, "/"))
		if refusal, ok := errors.AsType[*vfs.Refusal](guard.Permit(ctx, cmp.Or(inner, "/"), mode, content)); ok {
			return refusal
		}
	}
	return nil
}
