package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/vfs"
)

// caller is one call as the capability's goroutine has it, and its way back to the run.
type caller struct {
	gateway *Gateway
	room    int64
	id      string
	input   json.RawMessage
	timeout time.Duration
	span    tracing

	mutex       sync.Mutex
	charged     int64
	exceeded    bool
	attachments []attachment

	output json.RawMessage
	err    error
}

type attachment struct {
	path string
	data []byte
}

var errTooLarge = errors.New("the result is larger than the run's memory allows")

// epoch lets a call be timed by the monotonic clock alone, which is half the cost of time.Now.
var epoch = time.Now()

// resultCopies is how many times over a result is held on its way to the script.
const resultCopies = 3

func (c *caller) Charge(n int) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.charged += int64(n)
	if c.gateway.arriving.Add(int64(n))*resultCopies > c.room {
		c.exceeded = true
		return errTooLarge
	}
	return nil
}

// AttachmentDir is where a capability's binary results are saved.
const AttachmentDir = "/tmp/whelk-attachments"

func (c *caller) Attach(suffix string, data []byte) string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	path := AttachmentDir + "/" + attachmentName(suffix, data)
	c.attachments = append(c.attachments, attachment{path, data})
	return path
}

func (c *caller) invoke(ctx context.Context) {
	if c.span != nil {
		ctx = c.span.Enter(ctx, c.id)
	}
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	if c.output, c.err = c.gateway.Invoker.Invoke(capability.WithCaller(ctx, c), c.id, c.input); c.err != nil && ctx.Err() != nil {
		c.err = fmt.Errorf("%w; %w", ctx.Err(), capability.ErrUnknownOutcome)
	}
}

// tracing is what a command's span offers a call.
type tracing interface {
	Enter(ctx context.Context, capability string) context.Context
}

// call makes one call, for at most a time if that is positive. Its error is the script's to see.
func (g *Gateway) call(c *command.Call, t *tool, input []byte, timeout time.Duration) (json.RawMessage, error) {
	c.Call()
	c.Hold(len(input) + 256)
	index := len(g.Calls)
	if index == cap(g.Calls) {
		g.Calls = slices.Grow(g.Calls, index)
	}
	g.Calls = append(g.Calls, Call{Capability: t.ID, Input: input, ReadOnly: t.ReadOnly, Outcome: Denied})
	if g.Audit != nil {
		if g.unaudited == nil {
			g.unaudited = make(map[int]bool)
		}
		g.unaudited[index] = true
	}
	err := g.permit(t, input)
	var output json.RawMessage
	if err == nil {
		output, err = g.invoke(c, t, index, timeout)
	}
	if g.Audit != nil {
		var verdict error
		record := g.Calls[index]
		delete(g.unaudited, index)
		if g.Scheduler.Await(func(ctx context.Context) { verdict = g.Audit(ctx, record) }); verdict != nil {
			c.Abort(fmt.Errorf("the audit hook ended the run: %w", verdict))
		}
	}
	return output, err
}

func (g *Gateway) permit(t *tool, input []byte) error {
	if g.DryRun && !t.ReadOnly {
		return capability.Deny("a dry run calls only read-only capabilities")
	}
	if g.BeforeCall(); g.Approve == nil {
		return nil
	}
	var verdict error
	b := g.Scheduler.Budget()
	b.Pause()
	defer b.Resume()
	request := Request{t.Description, input}
	g.Scheduler.Await(func(ctx context.Context) { verdict = g.Approve(ctx, request) })
	if b.Check(); verdict != nil && !errors.Is(verdict, capability.ErrDenied) {
		return capability.Deny("%v", verdict)
	}
	return verdict
}

func (g *Gateway) invoke(c *command.Call, t *tool, index int, timeout time.Duration) (json.RawMessage, error) {
	back := &caller{gateway: g, room: c.Available(), id: t.ID, input: g.Calls[index].Input, timeout: timeout}
	back.span, _ = interp.SpanOf(c.Shell).(tracing)
	started := time.Since(epoch)
	g.Calls[index].Outcome = Unknown
	defer func() {
		back.mutex.Lock()
		defer back.mutex.Unlock()
		g.arriving.Add(-back.charged)
		g.Calls[index].Duration = time.Since(epoch) - started
	}()
	c.Await(back.invoke)
	switch outcome := &g.Calls[index].Outcome; {
	case back.exceeded:
		c.Exceed(budget.Memory)
	case back.err == nil:
		*outcome = Succeeded
	case errors.Is(back.err, capability.ErrUnknownOutcome):
		c.Check()
	case errors.Is(back.err, capability.ErrDenied):
		*outcome = Denied
	default:
		*outcome = Failed
	}
	c.Reserve(len(back.output))
	for _, a := range back.attachments {
		if err := errors.Join(c.Files.MkdirAll(AttachmentDir), c.Files.WriteFile(a.path, a.data, vfs.Replace, 0o644)); err != nil {
			return nil, fmt.Errorf("the call succeeded, but %s could not be saved: %w", a.path, err)
		}
	}
	return back.output, back.err
}

// Unaudited returns the calls that were cut short, which the audit hook has yet to see.
func (g *Gateway) Unaudited() (calls []Call) {
	for index, call := range g.Calls {
		if g.unaudited[index] {
			calls = append(calls, call)
		}
	}
	return calls
}

// fail reports a failed call so that the script cannot hide it, and returns its status.
func fail(c *command.Call, prefix string, err error) error {
	c.Notice(prefix + ": " + err.Error())
	switch {
	case errors.Is(err, capability.ErrNotFound):
		return command.Exit(127)
	case errors.Is(err, capability.ErrDenied):
		return command.Exit(126)
	}
	return command.Exit(1)
}
