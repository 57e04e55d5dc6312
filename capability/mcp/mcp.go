// Package mcp makes the tools of MCP servers into capabilities named SERVER.TOOL.
//
// Read a client's configuration with [ReadConfig], call [New], and grant the [Gateway] in whelk.Config. A server starts
// when one of its tools is first wanted, and again after it has failed. No call is ever repeated. The gateway asks
// nobody's approval: give the shell a hook for that.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/whelk-sh/whelk/capability"
)

// Config describes a gateway.
type Config struct {
	Servers map[string]Server
	// TokenDir holds what Login has stored. Keep it out of every sandbox.
	TokenDir string
}

// Gateway is a [capability.Invoker]. It is safe to share.
type Gateway struct {
	upstreams []*upstream
	cancel    context.CancelFunc
	running   sync.WaitGroup
}

// New returns a gateway, and starts nothing. Close releases it.
func New(config Config) (*Gateway, error) {
	names := slices.Sorted(maps.Keys(config.Servers))
	for _, name := range names {
		if i := slices.IndexFunc(names, func(other string) bool { return strings.HasPrefix(other, name+".") }); i >= 0 {
			return nil, fmt.Errorf("the tools of the servers %q and %q could have the same names; rename one", name, names[i])
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	g := &Gateway{cancel: cancel}
	for _, name := range names {
		g.upstreams = append(g.upstreams, &upstream{name: name, server: config.Servers[name], tokenDir: config.TokenDir, ctx: ctx, running: &g.running})
	}
	return g, nil
}

// Close stops the servers, and waits for them.
func (g *Gateway) Close() error {
	g.cancel()
	for _, u := range g.upstreams {
		u.mutex.Lock()
		u.closed = true
		u.mutex.Unlock()
	}
	g.running.Wait()
	return nil
}

// Granted lists the tools of the servers that work, with an error that names those that do not.
func (g *Gateway) Granted(ctx context.Context) ([]capability.Description, error) {
	lists, failures := make([][]capability.Description, len(g.upstreams)), make([]error, len(g.upstreams))
	var group sync.WaitGroup
	for i, u := range g.upstreams {
		group.Go(func() { lists[i], failures[i] = u.tools(ctx, true) })
	}
	group.Wait()
	return slices.Concat(lists...), errors.Join(failures...)
}

func (g *Gateway) serverOf(id string) *upstream {
	for _, u := range g.upstreams {
		if strings.HasPrefix(id, u.name+".") {
			return u
		}
	}
	return nil
}

// IsGranted also holds for any tool of a server that has failed, so that its call can say why.
func (g *Gateway) IsGranted(ctx context.Context, id string) bool {
	_, err := g.Describe(ctx, id)
	return !errors.Is(err, capability.ErrNotFound)
}

// Describe implements capability.Invoker.
func (g *Gateway) Describe(ctx context.Context, id string) (capability.Description, error) {
	if u := g.serverOf(id); u != nil {
		for _, afresh := range [...]bool{false, true} { // not every server tells of a new tool
			tools, err := u.tools(ctx, afresh)
			if err != nil {
				return capability.Description{}, err
			}
			if i := slices.IndexFunc(tools, func(d capability.Description) bool { return d.ID == id }); i >= 0 {
				return tools[i], nil
			}
		}
	}
	return capability.Description{}, capability.ErrNotFound
}

// Invoke implements capability.Invoker.
func (g *Gateway) Invoke(ctx context.Context, id string, input json.RawMessage) (json.RawMessage, error) {
	u := g.serverOf(id)
	if u == nil {
		return nil, capability.ErrNotFound
	}
	return u.call(ctx, id[len(u.name)+1:], input)
}
