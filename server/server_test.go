package server_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/server"
	"github.com/whelk-sh/whelk/vfs/sqlfs/sqlite"
)

var access = server.Access{Tokens: map[string]string{"a": "first", "b": "second"}}

func eachVersion(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// serve starts replicas behind a balancer that takes them in turn.
func serve(t *testing.T, replicas int, config server.Config) string {
	var handlers []http.Handler
	var turn atomic.Int64
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[int(turn.Add(1))%replicas].ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	for range replicas {
		s := server.New(config)
		t.Cleanup(func() { _ = s.Close() })
		handlers = append(handlers, s.Handler(access))
	}
	web.Start()
	return web.URL
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

type client struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, url, token, version string, answer func() server.Answer) client {
	var options mcp.ClientOptions
	if answer != nil {
		options.ElicitationHandler = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			field := r.Params.RequestedSchema.(map[string]any)["required"].([]any)[0].(string)
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{field: string(answer())}}, nil
		}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &options).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}, DisableStandaloneSSE: true},
		&mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return client{session, t}
}

func (c client) call(ctx context.Context, arguments map[string]any) string {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: "shell", Arguments: arguments})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func (c client) expect(script, want string) {
	c.t.Helper()
	if got := c.call(c.t.Context(), map[string]any{"command": script}); !strings.Contains(got, want) {
		c.t.Errorf("%s: got %.400q, want %q", script, got, want)
	}
}

func withTool(f func(context.Context)) func(string) whelk.Config {
	tool := capability.Func("do.it", "", func(ctx context.Context, _ struct{}) (string, error) {
		f(ctx)
		return "done", nil
	})
	return func(string) whelk.Config { return whelk.Config{Capabilities: capability.NewSet(tool)} }
}

func TestReplicasShareWorkspacesAndTokensDoNot(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = store.Close() })
		url := serve(t, 2, server.Config{Shell: func(name string) whelk.Config { return whelk.Config{Root: store.Workspace(name)} }})
		a, b := connect(t, url, "a", version, nil), connect(t, url, "b", version, nil)
		a.expect("cd /tmp; v=1; echo x > f", "(no output)")
		a.expect("v=$v$(<f); echo $PWD $v", "/tmp 1x\n")
		a.expect("echo $v", "1x\n")
		b.expect(`echo "$PWD [$v] [$(ls /tmp)]"`, "/workspace [] []\n")
		a.expect("seq 15000", "all of it is in /tmp/whelk-output/")
		a.expect("cat /tmp/whelk-output/* | wc -l", "15000\n")
	})
}

func TestApproval(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		var calls, asked atomic.Int64
		url := serve(t, 1, server.Config{Shell: withTool(func(context.Context) { calls.Add(1) })})
		answers := []server.Answer{server.Once, server.ThisRun, server.No}
		c := connect(t, url, "a", version, func() server.Answer { return answers[asked.Add(1)-1] })
		c.expect("do.it; do.it; do.it", "done\ndone\ndone\n")
		c.expect("do.it; do.it", "the user said no\n[exit code 126]")
		connect(t, url, "b", version, nil).expect("do.it", "--allow do.it\n[exit code 126]")
		if calls.Load() != 3 || asked.Load() != 3 {
			t.Errorf("%d calls and %d questions", calls.Load(), asked.Load())
		}
	})
}

func TestAnswerAtAnotherReplicaRunsNothing(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		url := serve(t, 2, server.Config{AnswerTimeout: 300 * time.Millisecond, Shell: withTool(func(context.Context) { t.Error("it ran") })})
		got := connect(t, url, "a", version, func() server.Answer { return server.Once }).call(t.Context(), map[string]any{"command": "do.it"})
		if !strings.Contains(got, "another replica") && !strings.Contains(got, "Conflict") && !strings.Contains(got, "no answer came") {
			t.Error(got)
		}
	})
}

func TestCancellationAndCaps(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		started, ended := make(chan struct{}), make(chan struct{})
		url := serve(t, 1, server.Config{MaxRuns: 1, MaxShells: 1, Policy: server.Policy{Allowed: func(string, string) bool { return true }},
			Shell: withTool(func(ctx context.Context) {
				close(started)
				<-ctx.Done()
				close(ended)
			})})
		c := connect(t, url, "a", version, nil)
		if got := c.call(t.Context(), map[string]any{"command": ":", "timeout": 601}); !strings.Contains(got, "up to 600") {
			t.Error(got)
		}
		if got := c.call(t.Context(), map[string]any{"command": "sleep 9", "timeout": 0.01}); !strings.Contains(got, "timeout=10ms") {
			t.Error(got)
		}
		ctx, cancel := context.WithCancel(t.Context())
		go c.call(ctx, map[string]any{"command": "do.it", "timeout": 600})
		<-started
		c.expect(":", "limit of 1 runs")
		connect(t, url, "b", version, nil).expect(":", "limit of 1 shells")
		cancel()
		<-ended
	})
}

func TestClosingTellsWhatARunDid(t *testing.T) {
	started := make(chan struct{})
	s := server.New(server.Config{Policy: server.Policy{Allowed: func(string, string) bool { return true }},
		Shell: withTool(func(ctx context.Context) {
			close(started)
			<-ctx.Done()
		})})
	web := httptest.NewServer(s.Handler(access))
	t.Cleanup(web.Close)
	go func() {
		<-started
		_ = s.Close()
	}()
	c := connect(t, web.URL, "a", "", nil)
	got := c.call(t.Context(), map[string]any{"command": "echo before; do.it; sleep 20; echo after"})
	if !strings.Contains(got, "before") || !strings.Contains(got, "not undone: do.it") || strings.Contains(got, "after\n") {
		t.Error(got)
	}
	c.expect("echo more", "shutting down")
}

func TestExpiryIsReported(t *testing.T) {
	c := connect(t, serve(t, 1, server.Config{IdleTimeout: time.Millisecond}), "a", "", nil)
	for {
		got := c.call(t.Context(), map[string]any{"command": "echo $((++n))"})
		if strings.Contains(got, "were discarded") {
			break
		}
		if time.Sleep(10 * time.Millisecond); strings.HasPrefix(got, "100\n") {
			t.Fatal("the shell never expired")
		}
	}
}

func TestHTTPGuards(t *testing.T) {
	url := serve(t, 1, server.Config{MaxRequest: 100})
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, c := range []struct {
		token, host, origin, body string
		want                      int
	}{
		{"a", "", url, ping, 200}, {"", "", "", ping, 401}, {"c", "", "", ping, 401}, {"a", "other.example", "", ping, 403},
		{"a", "", "http://other.example", ping, 403}, {"a", "", "", ping + strings.Repeat(" ", 100), 413},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/mcp", strings.NewReader(c.body))
		request.Host, request.Header = c.host, http.Header{"Origin": {c.origin}, "Content-Type": {"application/json"}, "Accept": {"*/*"}}
		response, err := bearer(c.token).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if _ = response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%v: %d %s", c, response.StatusCode, body)
		}
	}
}
