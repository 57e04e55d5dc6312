package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whelk-sh/whelk/capability"
)

const (
	startTimeout = 2 * time.Minute // a first start may have to download the server
	retryDelay   = 2 * time.Second
	maxTools     = 10_000
)

// upstream is one server, through all its starts.
type upstream struct {
	name, tokenDir string
	server         Server
	ctx            context.Context // ends with the gateway
	running        *sync.WaitGroup

	mutex   sync.Mutex
	closed  bool
	current *link
}

// link is one start of a server.
type link struct {
	ready   chan struct{} // closed once session or err is set
	session *sdk.ClientSession
	err     error
	retryAt time.Time // guarded by the upstream; zero while the link is of use
	stderr  tail
	changes atomic.Int64
	listing atomic.Pointer[listing]
}

type listing struct {
	changes int64
	tools   []capability.Description
}

func (u *upstream) connect(ctx context.Context) (*link, error) {
	u.mutex.Lock()
	l := u.current
	if u.closed {
		u.mutex.Unlock()
		return nil, fmt.Errorf("server %s has been stopped", u.name)
	}
	if l == nil || !l.retryAt.IsZero() && !time.Now().Before(l.retryAt) {
		l = &link{ready: make(chan struct{})}
		u.current = l
		u.running.Go(func() { u.serve(l) })
	}
	u.mutex.Unlock()
	select {
	case <-l.ready:
		return l, l.err
	case <-ctx.Done():
		return nil, fmt.Errorf("server %s is still starting", u.name)
	}
}

func (u *upstream) retire(l *link, delay time.Duration) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	l.retryAt = time.Now().Add(delay)
}

// serve starts the server, and cleans up when it or the gateway ends.
func (u *upstream) serve(l *link) {
	// Some transports live by the context that they were connected with, and need it to say goodbye.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	transport, cleanUp, err := u.transport(&l.stderr)
	if err == nil {
		defer cleanUp()
		timer, detach := time.AfterFunc(startTimeout, cancel), context.AfterFunc(u.ctx, cancel)
		l.session, err = newClient(func() { l.changes.Add(1) }).Connect(ctx, transport, nil)
		if detach(); !timer.Stop() && err != nil {
			err = fmt.Errorf("no answer within %v", startTimeout)
		}
	}
	if err != nil {
		l.err = u.failure(l, "failed to start", err)
		u.retire(l, retryDelay)
		close(l.ready)
		return
	}
	close(l.ready)
	defer context.AfterFunc(u.ctx, func() {
		// Closing waits for writes, which a server that has stopped reading never lets end.
		defer time.AfterFunc(4*exitPatience, func() { cleanUp(); cancel() }).Stop()
		_ = l.session.Close()
	})()
	_ = l.session.Wait() // the calls that it cut short report it
	u.retire(l, 0)
	_ = l.session.Close()
}

func newClient(toolsChanged func()) *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "whelk", Version: "1"}, &sdk.ClientOptions{
		Capabilities:           new(sdk.ClientCapabilities),
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true}, // it would send a call again
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { toolsChanged() },
	})
}

// failure names the server, and leaves out the values that it was given, which the script must not learn.
func (u *upstream) failure(l *link, what string, err error) error {
	if errors.Is(err, errLogin) {
		return fmt.Errorf("server %s %w: run whelk login --tools FILE %[1]s", u.name, errLogin)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	text := err.Error()
	if last := l.stderr.String(); last != "" {
		text += "; it last wrote: " + last
	}
	server, _ := u.server.expanded()
	for _, values := range []map[string]string{{"url": server.URL}, server.Env, server.Headers} {
		for name, value := range values {
			if len(value) >= 8 {
				text = strings.ReplaceAll(text, value, "["+name+"]")
			}
		}
	}
	return fmt.Errorf("server %s %s: %s", u.name, what, text)
}

func (u *upstream) tools(ctx context.Context, afresh bool) ([]capability.Description, error) {
	l, err := u.connect(ctx)
	if err != nil {
		return nil, err
	}
	list := &listing{changes: l.changes.Load()}
	if known := l.listing.Load(); known != nil && known.changes == list.changes && !afresh {
		return known.tools, nil
	}
	if offers := l.session.InitializeResult().Capabilities; offers != nil && offers.Tools == nil {
		return nil, nil
	}
	for tool, err := range l.session.Tools(ctx, nil) {
		if err == nil && len(list.tools) == maxTools {
			err = fmt.Errorf("it has more than %d", maxTools)
		}
		if err != nil {
			return nil, u.failure(l, "did not list its tools", err)
		}
		list.tools = append(list.tools, describe(u.name, tool))
	}
	l.listing.Store(list)
	return list.tools, nil
}

func describe(server string, tool *sdk.Tool) capability.Description {
	d := capability.Description{ID: server + "." + tool.Name, Summary: cmp.Or(tool.Description, tool.Title)}
	if tool.InputSchema != nil {
		d.Input, _ = json.Marshal(tool.InputSchema) // it was decoded from JSON
	}
	if tool.OutputSchema != nil {
		d.Output, _ = json.Marshal(tool.OutputSchema)
	}
	if marks := tool.Annotations; marks != nil {
		d.ReadOnly, d.OpenWorld = marks.ReadOnlyHint, marks.OpenWorldHint != nil && *marks.OpenWorldHint
	}
	return d
}

func (u *upstream) call(ctx context.Context, tool string, input json.RawMessage) (json.RawMessage, error) {
	l, err := u.connect(ctx)
	if err != nil {
		return nil, err
	}
	wire := new(tap)
	wire.caller, _ = capability.CallerOf(ctx)
	tapped, cancel := context.WithCancel(context.WithValue(ctx, tapKey{}, wire))
	defer cancel()
	result, err := l.session.CallTool(tapped, &sdk.CallToolParams{Name: tool, Arguments: input})
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return wire.output(result)
	case errors.Is(err, errLogin):
		return nil, u.failure(l, "", err)
	case refused && wire.answered():
		return nil, errors.New(refusal.Message)
	}
	return nil, fmt.Errorf("%w; %w", u.failure(l, "did not answer", err), capability.ErrUnknownOutcome)
}
