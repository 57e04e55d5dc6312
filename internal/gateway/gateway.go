// Package gateway makes a run's capabilities into commands: it reads flags by the schema, asks for approval, calls,
// keeps the record and prints the result. It also holds cap and curl.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/sched"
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
