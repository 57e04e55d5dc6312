package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whelk-sh/whelk/capability"
)

// tap keeps a call's response as it was sent, since the SDK's decoding loses the order of keys. It travels in the
// call's context.
type tap struct {
	caller capability.Caller // nil outside a shell

	mutex    sync.Mutex
	response *jsonrpc.Response
	body     []byte // of the latest HTTP response
	err      error
}

type tapKey struct{}

func (t *tap) charge(n int) {
	if t.caller != nil && t.err == nil {
		t.err = t.caller.Charge(n)
	}
}

// answered reports whether the server responded.
func (t *tap) answered() bool {
	response, _ := t.received()
	return response != nil
}

func (t *tap) received() (*jsonrpc.Response, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	decode := func(data []byte) {
		message, _ := jsonrpc.DecodeMessage(data) // an event need not be a message
		if response, ok := message.(*jsonrpc.Response); ok {
			t.response = response
		}
	}
	if t.response == nil && json.Valid(t.body) {
		decode(t.body)
	} else if t.response == nil {
		var event []byte
		for line := range bytes.Lines(t.body) {
			if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
				event = append(event, data...)
			} else if len(bytes.TrimSpace(line)) == 0 {
				decode(event)
				event = nil
			}
		}
		decode(event)
	}
	return t.response, t.err
}

// watch taps an HTTP response. The connection cannot be wrapped instead, as the SDK needs its unexported methods.
func (t *tap) watch(body io.ReadCloser) io.ReadCloser {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.body = nil
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, t), body}
}

func (t *tap) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.charge(len(data)); t.err != nil {
		return 0, t.err
	}
	t.body = append(t.body, data...)
	return len(data), nil
}

type tappedTransport struct{ sdk.Transport }

func (t tappedTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &tappedConnection{Connection: connection}, nil
}

type tappedConnection struct {
	sdk.Connection
	pending sync.Map // from jsonrpc.ID to *tap
}

func (c *tappedConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	wire, tapped := ctx.Value(tapKey{}).(*tap)
	if request, ok := message.(*jsonrpc.Request); ok && tapped && request.IsCall() {
		c.pending.Store(request.ID, wire)
		context.AfterFunc(ctx, func() { c.pending.Delete(request.ID) })
	}
	return c.Connection.Write(ctx, message)
}

func (c *tappedConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		if value, ok := c.pending.Load(response.ID); ok {
			wire := value.(*tap)
			wire.mutex.Lock()
			defer wire.mutex.Unlock()
			wire.response = response
			wire.charge(len(response.Result))
		}
	}
	return message, err
}
