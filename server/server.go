// Package server serves whelk to MCP clients as one tool, "shell".
//
// Call [New], and then [Server.Serve] for one client or [Server.Handler] for many. Each workspace has a shell of its
// own. If that keeps its state in a database, the server holds nothing but the runs in progress, and any replica can
// take a client's next call.
package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whelk-sh/whelk"
)

// The defaults of a Config.
const (
	DefaultOutput        = 30_000
	DefaultMaxTimeout    = 10 * time.Minute
	DefaultIdleTimeout   = time.Hour
	DefaultAnswerTimeout = 2 * time.Minute
	DefaultMaxShells     = 10_000
	DefaultMaxRuns       = 256
	DefaultMaxRequest    = 8 << 20
)

// Config describes a server. The zero value serves shells with files in memory and nothing granted.
type Config struct {
	// Shell returns the configuration of a workspace's shell. Its output limit defaults to DefaultOutput, and its
	// approval hook is asked before the Policy.
	Shell  func(workspace string) whelk.Config
	Policy Policy
	// Note ends the tool's description. It should say what becomes of changes to files.
	Note    string
	Version string

	MaxTimeout    time.Duration // the most that a call may ask for
	IdleTimeout   time.Duration // how long an HTTP client's shell is kept unused
	AnswerTimeout time.Duration // how long a run waits for a person
	MaxShells     int
	MaxRuns       int   // runs in progress, waiting or parked
	MaxRequest    int64 // bytes of an HTTP request's body
}

// Server is an MCP server. It is safe to share.
type Server struct {
	config Config
	ctx    context.Context // ends every run
	cancel context.CancelFunc
	runs   sync.WaitGroup
	slots  chan struct{}

	mutex   sync.Mutex
	closed  bool
	shells  map[string]*heldShell
	expired map[string]bool // workspaces whose memory was let go
	parked  map[string]*parking
}

// New returns a server. Close releases it.
func New(config Config) *Server {
	if config.Shell == nil {
		config.Shell = func(string) whelk.Config { return whelk.Config{} }
	}
	config.MaxTimeout = cmp.Or(config.MaxTimeout, DefaultMaxTimeout)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	config.AnswerTimeout = cmp.Or(config.AnswerTimeout, DefaultAnswerTimeout)
	config.MaxShells = cmp.Or(config.MaxShells, DefaultMaxShells)
	config.MaxRequest = cmp.Or(config.MaxRequest, DefaultMaxRequest)
	s := &Server{
		config: config, slots: make(chan struct{}, cmp.Or(config.MaxRuns, DefaultMaxRuns)),
		shells: make(map[string]*heldShell), expired: make(map[string]bool), parked: make(map[string]*parking),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close ends the runs in progress, and waits for them.
func (s *Server) Close() error {
	s.mutex.Lock()
	s.closed = true
	for _, held := range s.shells {
		held.expiry.Stop()
	}
	s.mutex.Unlock()
	s.cancel()
	s.runs.Wait()
	return nil
}

// Serve gives a workspace to the one client of a transport, such as stdio, until it leaves or ctx ends.
func (s *Server) Serve(ctx context.Context, transport mcp.Transport, workspace string) error {
	held, err := s.hold(workspace)
	if err != nil {
		return err
	}
	defer s.release(held)
	return s.protocol(func(*mcp.RequestExtra) client { return client{workspace, ctx} }).Run(ctx, transport)
}

// client is who made a request.
type client struct {
	workspace string
	connected context.Context
}

const (
	inputSchema = `{"type":"object","properties":{"command":{"type":"string","description":"The Bash script"},` +
		`"timeout":{"type":"number","description":"Seconds that it may take, at most %g"}},"required":["command"],"additionalProperties":false}`
	outputSchema = `{"type":"object","properties":{"stdout":{"type":"string"},"stderr":{"type":"string"},"exitCode":{"type":"integer"},` +
		`"truncated":{"type":"boolean"},"notices":{"type":"array","items":{"type":"string"}}},"required":["stdout","stderr","exitCode"]}`
)

func (s *Server) protocol(identify func(*mcp.RequestExtra) client) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "whelk", Version: cmp.Or(s.config.Version, "(devel)")}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	tool := mcp.Tool{
		Name:         "shell",
		InputSchema:  json.RawMessage(fmt.Sprintf(inputSchema, s.config.MaxTimeout.Seconds())),
		OutputSchema: json.RawMessage(outputSchema),
	}
	server.AddTool(&tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := s.call(ctx, request, identify(request.Extra))
		if err != nil {
			result = new(mcp.CallToolResult)
			result.SetError(fmt.Errorf("whelk: %w", err))
		}
		return result, nil
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
			defer absorb(&err)
			result, err = next(ctx, method, request)
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				described := tool
				described.Description, err = s.describe(ctx, identify(request.GetExtra()).workspace)
				list.Tools = []*mcp.Tool{&described}
			}
			return result, err
		}
	})
	return server
}

// absorb makes an error of a panic, which would otherwise end the process for every client.
func absorb(err *error) {
	if recovered := recover(); recovered != nil {
		*err = fmt.Errorf("internal error: %v", recovered)
	}
}

func (s *Server) describe(ctx context.Context, workspace string) (string, error) {
	held, err := s.hold(workspace)
	if err != nil {
		return "", err
	}
	defer s.release(held)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // clients give up on a slow list
	defer cancel()
	text, err := held.shell.Description(ctx)
	if err != nil {
		text += fmt.Sprintf("Not ready just now: %.300s\n", err)
	}
	return text + s.config.Note, nil
}

type arguments struct {
	Command *string `json:"command"`
	Timeout float64 `json:"timeout"`
}

func (s *Server) readArguments(raw json.RawMessage) (script string, timeout time.Duration, err error) {
	var in arguments
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&in); {
	case err != nil && len(raw) > 0:
		return "", 0, fmt.Errorf("the arguments are command, a string, and timeout, a number of seconds: %w", err)
	case in.Command == nil:
		return "", 0, errors.New("command is required")
	case in.Timeout < 0 || in.Timeout > s.config.MaxTimeout.Seconds():
		return "", 0, fmt.Errorf("timeout is in seconds, up to %g; nothing was run", s.config.MaxTimeout.Seconds())
	}
	return *in.Command, time.Duration(in.Timeout * float64(time.Second)), nil
}

type structured struct {
	Stdout    string   `json:"stdout"`
	Stderr    string   `json:"stderr"`
	ExitCode  int      `json:"exitCode"`
	Truncated bool     `json:"truncated,omitempty"`
	Notices   []string `json:"notices,omitempty"`
}

func render(result whelk.Result, fault error) *mcp.CallToolResult {
	if fault != nil {
		result.Notices, result.ExitCode = append(result.Notices, "whelk: the run failed: "+fault.Error()), cmp.Or(result.ExitCode, 2)
	}
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: result.Text()}},
		StructuredContent: structured{result.Stdout, result.Stderr, result.ExitCode, result.Truncated, result.Notices},
		IsError:           result.ExitCode != 0,
	}
}
