package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Access says who may use the server over HTTP.
type Access struct {
	// Tokens maps each bearer token to its workspace.
	Tokens map[string]string
	// Hosts are the names by which the server is reached, besides localhost and IP addresses.
	Hosts []string
}

// Handler serves streamable HTTP at /mcp, and answers /healthz without a token.
func (s *Server) Handler(access Access) http.Handler {
	workspaces := make(map[[sha256.Size]byte]string, len(access.Tokens)) // hashed, so that a look-up's time tells nothing
	for token, workspace := range access.Tokens {
		workspaces[sha256.Sum256([]byte(token))] = workspace
	}
	authenticate := auth.RequireBearerToken(func(ctx context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		workspace, known := workspaces[sha256.Sum256([]byte(token))]
		if !known {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: workspace, Extra: map[string]any{"request": ctx}}, nil
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})
	protocol := s.protocol(func(extra *mcp.RequestExtra) client {
		return client{extra.TokenInfo.UserID, extra.TokenInfo.Extra["request"].(context.Context)}
	})
	mux := http.NewServeMux()
	endpoint := access.guard(authenticate(&endpoint{
		protocol: protocol, maxRequest: s.config.MaxRequest, live: make(map[sessionKey]*session),
		stateless: mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return protocol }, &mcp.StreamableHTTPOptions{
			Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: s.config.MaxRequest,
		}),
	}))
	mux.Handle("/mcp", endpoint)
	mux.Handle("/{$}", endpoint)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if s.ctx.Err() != nil {
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

// guard keeps out other sites' pages, and names that have been rebound to this address.
func (a Access) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			name = strings.Trim(r.Host, "[]")
		}
		is := func(other string) bool { return strings.EqualFold(name, other) }
		if _, err := netip.ParseAddr(name); err != nil && !is("localhost") && !slices.ContainsFunc(a.Hosts, is) {
			http.Error(w, fmt.Sprintf("the host %q is not allowed; the server's owner can allow it with --allow-host", name), http.StatusForbidden)
			return
		}
		if header := r.Header.Get("Origin"); header != "" {
			if origin, err := url.Parse(header); err != nil || !strings.EqualFold(origin.Host, r.Host) {
				http.Error(w, "requests from another origin are not allowed", http.StatusForbidden)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// endpoint serves the versions of the protocol that have sessions without keeping any. A session's ID says all that
// must be known of its client, and it exists only while it has requests open, for an answer or a cancellation to find.
type endpoint struct {
	protocol   *mcp.Server
	stateless  http.Handler
	maxRequest int64

	mutex sync.Mutex
	live  map[sessionKey]*session
}

type sessionKey struct{ workspace, id string }

type session struct {
	*mcp.ServerSession
	transport *mcp.StreamableServerTransport
	requests  int
}

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	askingSuffix  = ".asks" // ends the ID of a session whose client can ask its user
)

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.Header.Get(versionHeader) >= sessionlessVersion {
		e.stateless.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, e.maxRequest))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		http.Error(w, fmt.Sprintf("request body exceeds %d bytes", e.maxRequest), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var message struct {
		Method string
		Params struct{ Capabilities *mcp.ClientCapabilities }
	}
	id := r.Header.Get(sessionHeader)
	if json.Unmarshal(body, &message) != nil {
		id = "" // for the SDK to judge
	} else if message.Method == "initialize" {
		if id = rand.Text(); canAsk(message.Params.Capabilities) {
			id += askingSuffix
		}
		w.Header().Set(sessionHeader, id)
		id = ""
	}
	if id == "" {
		e.stateless.ServeHTTP(w, r)
		return
	}
	key := sessionKey{auth.TokenInfoFromContext(r.Context()).UserID, id}
	s, err := e.enter(key, message.Method == "", r.Header.Get(versionHeader))
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer e.leave(key, s)
	s.transport.ServeHTTP(w, r)
}

func (e *endpoint) enter(key sessionKey, isAnswer bool, version string) (*session, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	s := e.live[key]
	if s == nil && isAnswer {
		return nil, errNotParked
	}
	if s == nil {
		if version == "" {
			version = "2025-03-26" // the last without the header
		}
		params := &mcp.InitializeParams{ProtocolVersion: version, Capabilities: new(mcp.ClientCapabilities)}
		if strings.HasSuffix(key.id, askingSuffix) {
			params.Capabilities.Elicitation = new(mcp.ElicitationCapabilities)
		}
		s = &session{transport: &mcp.StreamableServerTransport{SessionID: key.id}}
		var err error
		if s.ServerSession, err = e.protocol.Connect(context.Background(), s.transport, &mcp.ServerSessionOptions{State: &mcp.ServerSessionState{
			InitializeParams: params, InitializedParams: new(mcp.InitializedParams), NegotiatedProtocolVersion: version,
		}}); err != nil {
			return nil, err
		}
		e.live[key] = s
	}
	s.requests++
	return s, nil
}

func (e *endpoint) leave(key sessionKey, s *session) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if s.requests--; s.requests == 0 {
		delete(e.live, key)
		go s.Close() //nolint:errcheck // it waits for handlers, which end with their requests
	}
}
