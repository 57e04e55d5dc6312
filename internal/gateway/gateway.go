// Package gateway makes a run's capabilities into commands: it reads flags by the schema, asks for approval, calls,
// keeps the record and prints the result. It also holds cap and curl.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/vfs"
)

// Outcome is how a call ended.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Denied    Outcome = "denied"
	Unknown   Outcome = "unknown"
)

// Call is the record of one call of a capability.
type Call struct {
	Capability string          `json:"capability"`
	Input      json.RawMessage `json:"input"`
	ReadOnly   bool            `json:"readOnly"`
	Outcome    Outcome         `json:"outcome"`
	Duration   time.Duration   `json:"durationNs"`
}

// Request is a call that awaits approval.
type Request struct {
	capability.Description
	// Arguments is the exact input that the capability would get.
	Arguments json.RawMessage
}

// Gateway serves one run. Its owner sets the exported fields, of which only Scheduler and BeforeCall are required.
type Gateway struct {
	Invoker   capability.Invoker
	HTTP      string
	Approve   func(context.Context, Request) error
	Audit     func(context.Context, Call) error
	DryRun    bool
	Scheduler *sched.Scheduler
	// BeforeCall stores what the run has done, since the call may act on it.
	BeforeCall func()

	Calls []Call

	unaudited  map[int]bool
	tools      map[string]*tool
	listing    []capability.Description
	listingErr error
	listed     bool
	arriving   atomic.Int64 // bytes of results that are on their way
}

// tool is a granted capability, or the reason that it cannot be described just now.
type tool struct {
	capability.Description
	err     error
	command *command.Command
	schema  *schema
}

const maxTools = 1024

// IsBare reports whether a word can be a capability without cap before it.
func IsBare(word string) bool {
	for i := 1; i < len(word)-1; i++ {
		if c := word[i]; c == '.' || c == '-' || c == '_' {
			return true
		}
	}
	return false
}

// consult calls the invoker, off the run's task unless it is known not to block.
func (g *Gateway) consult(ask func(context.Context)) {
	if _, fixed := g.Invoker.(*capability.Set); fixed {
		ask(context.Background())
	} else {
		g.Scheduler.Await(ask)
	}
}

// find returns a granted capability, or nil.
func (g *Gateway) find(id string) *tool {
	if g.Invoker == nil || len(id) > 1024 {
		return nil
	}
	if t, known := g.tools[id]; known {
		return t
	}
	t := new(tool)
	g.consult(func(ctx context.Context) { t.Description, t.err = g.Invoker.Describe(ctx, id) })
	if t.ID = id; errors.Is(t.err, capability.ErrNotFound) {
		return nil
	}
	if g.tools == nil {
		g.tools = make(map[string]*tool)
	}
	if t.err == nil && len(g.tools) < maxTools {
		g.tools[id] = t
	}
	return t
}

// Has reports whether a capability is granted.
func (g *Gateway) Has(id string) bool { return g.find(id) != nil }

// Command returns a capability as a command, or nil.
func (g *Gateway) Command(word string) *command.Command {
	if !IsBare(word) {
		return nil
	}
	t := g.find(word)
	if t == nil {
		return nil
	}
	if t.command == nil {
		t.command = command.Define(command.Spec[struct{}]{Name: word, Summary: t.Summary, Syntax: command.Verbatim,
			Run: func(c *command.Call, _ *struct{}) error { return g.run(c, t, c.Args) }})
	}
	return t.command
}

// granted lists the capabilities, as they were when the run first asked.
func (g *Gateway) granted() ([]capability.Description, error) {
	if !g.listed && g.Invoker != nil {
		var listing []capability.Description
		var err error
		g.consult(func(ctx context.Context) { listing, err = g.Invoker.Granted(ctx) })
		g.listing, g.listingErr, g.listed = listing, err, true
	}
	return g.listing, g.listingErr
}

// caller is a call's way back to the run, from the capability's goroutine.
type caller struct {
	gateway *Gateway
	room    int64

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

// tracing is what a command's span offers a call.
type tracing interface {
	Enter(ctx context.Context, capability string) context.Context
}

// call makes one call, for at most a time if that is positive. Its error is the script's to see.
func (g *Gateway) call(c *command.Call, t *tool, input []byte, timeout time.Duration) (json.RawMessage, error) {
	c.Call()
	c.Hold(len(input) + 256)
	index := len(g.Calls)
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
	back := &caller{gateway: g, room: c.Available()}
	span, _ := interp.SpanOf(c.Shell).(tracing)
	invoker, id, input, started := g.Invoker, t.ID, g.Calls[index].Input, time.Now()
	g.Calls[index].Outcome = Unknown
	defer func() {
		back.mutex.Lock()
		defer back.mutex.Unlock()
		g.arriving.Add(-back.charged)
		g.Calls[index].Duration = time.Since(started)
	}()
	c.Await(func(ctx context.Context) {
		if span != nil {
			ctx = span.Enter(ctx, id)
		}
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		if back.output, back.err = invoker.Invoke(capability.WithCaller(ctx, back), id, input); back.err != nil && ctx.Err() != nil {
			back.err = fmt.Errorf("%w; %w", ctx.Err(), capability.ErrUnknownOutcome)
		}
	})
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
