package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability/mcp"
)

func TestMain(m *testing.M) {
	if os.Getenv(mcp.ParentVariable) != "" {
		_ = mock().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	m.Run()
}

const ordered = `{"z":9007199254740993,"a":1.10}`

func mock() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "mock", Version: "1"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, result func() sdk.CallToolResult) {
		s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return new(result()), nil })
	}
	text := func(text string) sdk.CallToolResult {
		return sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
	}
	add("structured", func() sdk.CallToolResult { return sdk.CallToolResult{StructuredContent: json.RawMessage(ordered)} })
	add("text", func() sdk.CallToolResult { return text(" " + ordered) })
	add("env", func() sdk.CallToolResult { return text(os.Getenv("GIVEN") + "," + os.Getenv("PRIVATE")) })
	add("fail", func() sdk.CallToolResult { return sdk.CallToolResult{IsError: true, Content: text("it broke").Content} })
	add("image", func() sdk.CallToolResult {
		return sdk.CallToolResult{Content: []sdk.Content{&sdk.ImageContent{MIMEType: "image/png", Data: []byte("pixels")}}}
	})
	add("grow", func() sdk.CallToolResult {
		add("grown", func() sdk.CallToolResult { return text("new") })
		return sdk.CallToolResult{}
	})
	add("die", func() sdk.CallToolResult {
		os.Exit(1)
		return sdk.CallToolResult{}
	})
	return s
}

func mockHandler(plainJSON bool) http.Handler {
	s := mock()
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{JSONResponse: plainJSON, Stateless: plainJSON})
}

func shellOver(t *testing.T, config mcp.Config) (expect func(script, want string)) {
	gateway, err := mcp.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = gateway.Close() })
	shell, err := whelk.New(whelk.Config{Capabilities: gateway})
	if err != nil {
		t.Fatal(err)
	}
	return func(script, want string) {
		t.Helper()
		if result, err := shell.Run(t.Context(), script); err != nil || !strings.Contains(result.Text(), want) {
			t.Errorf("%s: got %q and %v, want %q", script, result.Text(), err, want)
		}
	}
}

func TestGateway(t *testing.T) {
	events, plain := httptest.NewServer(mockHandler(false)), httptest.NewServer(mockHandler(true))
	t.Cleanup(events.Close)
	t.Cleanup(plain.Close)
	tools := mock()
	older := httptest.NewServer(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return tools }, nil))
	t.Cleanup(older.Close)
	t.Setenv("PRIVATE", "p")
	file := filepath.Join(t.TempDir(), "tools.json")
	if err := os.WriteFile(file, fmt.Appendf(nil, "\uFEFF"+`{"mcpServers":{"whelk":{"command":"whelk","args":["mcp"]},
		"stdio":{"command":%q,"env":{"GIVEN":"${PRIVATE}${UNSET_HERE:-d}"}},"events":{"url":%q},"plain":{"url":%q},
		"older":{"type":"sse","url":%q},"broken":{"command":"${UNSET_HERE}"}}}`, os.Args[0], events.URL, plain.URL, older.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	servers, err := mcp.ReadConfig(file)
	if err != nil || len(servers) != 5 {
		t.Fatal(servers, err)
	}
	expect := shellOver(t, mcp.Config{Servers: servers})
	for _, s := range []string{"stdio", "events", "plain", "older"} {
		expect(s+".structured; "+s+".text", ordered+"\n"+ordered+"\n")
		expect(s+".fail", "[stderr]\n"+s+".fail: it broke\n[exit code 1]")
		expect("f=$("+s+".image); echo ${f##*.} $(<$f)", "png pixels\n")
		expect(s+".grow; "+s+".grown", "new\n")
	}
	expect("stdio.env", "pd,\n")
	expect("broken.tool", "server broken failed to start: the environment variable UNSET_HERE is not set")
	expect("stdio.die", "server stdio did not answer")
	expect("until stdio.env; do sleep 0.01; done", "pd,\n")
}

func TestLogin(t *testing.T) {
	var issued atomic.Int64 // only the latest access token is good
	mux, tools := http.NewServeMux(), mockHandler(true)
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	answer := func(pattern, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(body, "@", web.URL))
		})
	}
	answer("/.well-known/oauth-protected-resource/mcp", `{"resource":"@/mcp","authorization_servers":["@"]}`)
	answer("/.well-known/oauth-authorization-server", `{"issuer":"@","authorization_endpoint":"@/authorize","token_endpoint":"@/token",
		"registration_endpoint":"@/register","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`)
	answer("/register", `{"client_id":"id","token_endpoint_auth_method":"none"}`)
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("code") != "c" && r.FormValue("refresh_token") != "r" {
			t.Error("a token was asked for with", r.Form)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"t%d","token_type":"Bearer","refresh_token":"r","expires_in":3600}`, issued.Add(1))
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprintf("Bearer t%d", issued.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
	config := mcp.Config{Servers: map[string]mcp.Server{"s": {URL: web.URL + "/mcp"}}, TokenDir: t.TempDir()}
	shellOver(t, config)("s.text", "run whelk login --tools FILE s")
	if err := mcp.Login(t.Context(), config.Servers["s"], config.TokenDir, func(address string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		if response, err := http.DefaultClient.Do(request); err != nil || response.Body.Close() != nil {
			t.Error(err)
		}
	}); err != nil {
		t.Fatal(err)
	}
	expect := shellOver(t, config)
	expect("s.text", ordered)
	issued.Add(1)
	expect("s.text", ordered)
	files, _ := filepath.Glob(filepath.Join(config.TokenDir, "*"))
	if info, err := os.Stat(files[0]); err != nil || len(files) != 1 || info.Mode().Perm() != 0o600 {
		t.Error(files, info, err)
	}
}
