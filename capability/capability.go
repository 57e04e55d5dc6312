// Package capability is how a script reaches the world outside its sandbox.
//
// A capability is a named function from JSON to JSON. Make one of a Go function with [Func], collect them with
// [NewSet], and grant them in whelk.Config. Any other source of tools implements [Invoker].
package capability

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Description is what a model is told of a capability.
type Description struct {
	// ID is the command's name. It can be run by that name alone if it has ".", "-" or "_" between other characters.
	ID      string `json:"id"`
	Summary string `json:"description,omitempty"`
	// Input and Output are JSON Schemas, and may be empty.
	Input  json.RawMessage `json:"inputSchema,omitempty"`
	Output json.RawMessage `json:"outputSchema,omitempty"`
	// ReadOnly says that a call changes nothing, so that a dry run may make it.
	ReadOnly bool `json:"readOnly"`
	// OpenWorld says that a call may reach, and so carry data to, a system outside the owner's control.
	OpenWorld bool `json:"openWorld,omitempty"`
}

// Invoker is the one seam between a shell and its capabilities. Its methods are called from several goroutines, and
// may block until ctx ends.
type Invoker interface {
	// Granted lists the capabilities. It may return some along with an error, which the script is then shown.
	Granted(ctx context.Context) ([]Description, error)
	IsGranted(ctx context.Context, id string) bool
	// Describe returns ErrNotFound for a capability that is not granted.
	Describe(ctx context.Context, id string) (Description, error)
	// Invoke calls a capability with a JSON object. An error is shown to the script as the call's failure.
	Invoke(ctx context.Context, id string, input json.RawMessage) (json.RawMessage, error)
}

// An error that wraps one of these changes a call's status from 1, or its outcome.
var (
	ErrNotFound = errors.New("command not found") // 127
	ErrDenied   = errors.New("denied")            // 126
	// ErrUnknownOutcome marks a failure after which the call may have taken effect, such as a lost connection.
	ErrUnknownOutcome = errors.New("the outcome is unknown")
)

// Join grants what any of the invokers does. The first that has an ID serves it.
func Join(invokers ...Invoker) Invoker { return joined(invokers) }

type joined []Invoker

func (j joined) Granted(ctx context.Context) (all []Description, err error) {
	for _, invoker := range j {
		some, failure := invoker.Granted(ctx)
		all, err = append(all, some...), errors.Join(err, failure)
	}
	return all, err
}

func (j joined) IsGranted(ctx context.Context, id string) bool {
	return slices.ContainsFunc(j, func(invoker Invoker) bool { return invoker.IsGranted(ctx, id) })
}

func (j joined) Describe(ctx context.Context, id string) (Description, error) {
	for _, invoker := range j {
		if description, err := invoker.Describe(ctx, id); !errors.Is(err, ErrNotFound) {
			return description, err
		}
	}
	return Description{}, ErrNotFound
}

func (j joined) Invoke(ctx context.Context, id string, input json.RawMessage) (json.RawMessage, error) {
	for _, invoker := range j {
		if invoker.IsGranted(ctx, id) {
			return invoker.Invoke(ctx, id, input)
		}
	}
	return nil, ErrNotFound
}

// Filter grants only the capabilities that keep accepts. The others look as if they did not exist.
func Filter(invoker Invoker, keep func(id string) bool) Invoker { return filtered{invoker, keep} }

type filtered struct {
	all  Invoker
	keep func(string) bool
}

func (f filtered) Granted(ctx context.Context) ([]Description, error) {
	all, err := f.all.Granted(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(d Description) bool { return !f.keep(d.ID) }), err
}

func (f filtered) IsGranted(ctx context.Context, id string) bool {
	return f.keep(id) && f.all.IsGranted(ctx, id)
}

func (f filtered) Describe(ctx context.Context, id string) (Description, error) {
	if !f.keep(id) {
		return Description{}, ErrNotFound
	}
	return f.all.Describe(ctx, id)
}

func (f filtered) Invoke(ctx context.Context, id string, input json.RawMessage) (json.RawMessage, error) {
	if !f.keep(id) {
		return nil, ErrNotFound
	}
	return f.all.Invoke(ctx, id, input)
}

// Caller is the run that is calling a capability.
type Caller interface {
	// Charge counts n bytes of the result against the run's memory, as they arrive. After an error, return it.
	Charge(n int) error
	// Attach has data saved in the sandbox once the call returns, under a name that ends in suffix, such as ".png".
	// It returns the path, for the result to mention.
	Attach(suffix string, data []byte) (path string)
}

type callerKey struct{}

// WithCaller returns a context for [Invoker.Invoke].
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the run behind the context of a call. A shell always provides one.
func CallerOf(ctx context.Context) (Caller, bool) {
	caller, ok := ctx.Value(callerKey{}).(Caller)
	return caller, ok
}

// Deny returns an error that denies a call, for a reason that the script is shown.
func Deny(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDenied, fmt.Sprintf(format, args...))
}
