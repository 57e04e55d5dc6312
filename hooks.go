package whelk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/commands"
	"github.com/whelk-sh/whelk/internal/gateway"
)

type (
	// Call is the record of one call of a capability: its Capability, Input, ReadOnly mark, Outcome and Duration.
	Call = gateway.Call
	// Outcome is how a [Call] ended.
	Outcome = gateway.Outcome
	// Request is a call that awaits approval: the capability's Description, and the exact Arguments.
	Request = gateway.Request

	// Approver is asked before each call of a capability. An error denies the call, with status 126 and the error's
	// text. It may block to ask a person, and the run's deadline is paused meanwhile. Jobs may ask side by side.
	Approver func(ctx context.Context, request Request) error
	// Auditor is told of each call afterwards, denied ones included. An error ends the run, and Run returns it.
	Auditor func(ctx context.Context, call Call) error
)

// The outcomes of a Call. After Unknown, as when the deadline cut it short, the call may have taken effect.
const (
	Succeeded = gateway.Succeeded
	Failed    = gateway.Failed
	Denied    = gateway.Denied
	Unknown   = gateway.Unknown
)

// capabilities returns the run's gateway, which most runs never need.
func (r *run) capabilities() *gateway.Gateway {
	if r.gateway == nil {
		config := &r.shell.config
		r.gateway = &gateway.Gateway{
			Invoker: r.invoker, HTTP: config.HTTP, Approve: r.approve, Audit: config.Audit, DryRun: r.dry, Scheduler: &r.Scheduler, BeforeCall: r.Idle,
		}
	}
	return r.gateway
}

// cap and curl are declared by a gateway. These stand for them where only their names and manuals matter.
var capManual, curlManual = new(gateway.Gateway).Cap(), new(gateway.Gateway).Curl()

func (r *run) Command(name string) *command.Command {
	switch c := r.shell.command(name); c {
	case capManual:
		return r.capabilities().Cap()
	case curlManual:
		if !r.capabilities().Has(r.shell.config.HTTP) {
			return nil
		}
		return r.capabilities().Curl()
	default:
		return c
	}
}

func (r *run) CommandNames() []string {
	return slices.DeleteFunc(r.shell.commandNames(), func(name string) bool { return r.Command(name) == nil })
}

func (r *run) Capability(name string) *command.Command {
	if r.invoker == nil {
		return nil
	}
	return r.capabilities().Command(name)
}

func (r *run) Advice(m *budget.Meter, name string) string {
	if advice := commands.Advice(name); advice != "" || r.invoker == nil {
		return advice
	}
	return r.capabilities().Suggest(m, name)
}

// auditRest tells the audit hook of the calls that the run's end cut short. It does not wait long for it.
func (r *run) auditRest(ctx context.Context) error {
	calls, audit := r.gateway.Unaudited(), r.shell.config.Audit
	for _, index := range r.unsettled {
		calls = append(calls, r.gateway.Calls[index])
	}
	if len(calls) == 0 || audit == nil {
		return nil
	}
	verdict := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if recovered := recover(); recovered != nil {
				err = fmt.Errorf("panic in the audit hook: %v", recovered)
			}
			verdict <- err
		}()
		for i := 0; i < len(calls) && err == nil; i++ {
			err = audit(context.WithoutCancel(ctx), calls[i])
		}
	}()
	select {
	case err := <-verdict:
		return err
	case <-time.After(100 * time.Millisecond):
		return nil
	}
}

// effects lists the calls that may have changed something.
func effects(calls []Call) (made []string) {
	for _, call := range calls {
		if !call.ReadOnly && call.Outcome != Denied {
			made = append(made, fmt.Sprintf("%s %.200s (%s)", call.Capability, call.Input, call.Outcome))
		}
	}
	return made
}
