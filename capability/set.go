package capability

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Capability is a description and the function that it describes.
type Capability struct {
	Description
	Invoke func(ctx context.Context, input json.RawMessage) (json.RawMessage, error)
}

// Func makes a capability of a Go function. Its schemas are inferred from In, a struct or a map, and Out: a field is
// named by its json tag, described by its jsonschema tag, and required unless it has omitempty or omitzero.
// It panics if either type has no JSON form.
func Func[In, Out any](id, summary string, f func(context.Context, In) (Out, error)) Capability {
	description := Description{ID: id, Summary: summary, Input: schemaOf[In](id), Output: schemaOf[Out](id)}
	return Capability{description, func(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return nil, err
		}
		out, err := f(ctx, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(&out)
	}}
}

func schemaOf[T any](id string) json.RawMessage {
	if _, raw := any(new(T)).(*json.RawMessage); raw {
		return nil
	}
	schema, err := jsonschema.For[T](nil)
	var text []byte
	if err == nil {
		text, err = json.Marshal(schema)
	}
	if err != nil {
		panic(fmt.Sprintf("capability %s: %v", id, err))
	}
	return text
}

// MarkReadOnly returns the capability, marked as one that changes nothing.
func (c Capability) MarkReadOnly() Capability {
	c.ReadOnly = true
	return c
}

// Set is a fixed collection of capabilities.
type Set struct {
	descriptions []Description
	byID         map[string]Capability
}

// NewSet collects capabilities. It panics if two have one ID.
func NewSet(capabilities ...Capability) *Set {
	s := &Set{byID: make(map[string]Capability, len(capabilities))}
	for _, c := range capabilities {
		if _, taken := s.byID[c.ID]; taken {
			panic("two capabilities are named " + c.ID)
		}
		s.byID[c.ID], s.descriptions = c, append(s.descriptions, c.Description)
	}
	return s
}

// Granted implements Invoker.
func (s *Set) Granted(context.Context) ([]Description, error) {
	return slices.Clone(s.descriptions), nil
}

// IsGranted implements Invoker.
func (s *Set) IsGranted(_ context.Context, id string) bool {
	_, ok := s.byID[id]
	return ok
}

// Describe implements Invoker.
func (s *Set) Describe(_ context.Context, id string) (Description, error) {
	c, ok := s.byID[id]
	if !ok {
		return Description{}, ErrNotFound
	}
	return c.Description, nil
}

// Invoke implements Invoker.
func (s *Set) Invoke(ctx context.Context, id string, input json.RawMessage) (json.RawMessage, error) {
	c, ok := s.byID[id]
	if !ok {
		return nil, ErrNotFound
	}
	return c.Invoke(ctx, input)
}
