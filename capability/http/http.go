// Package http is the real capability behind curl: HTTP requests to the URLs that the embedder allows.
//
//	web, err := http.New(http.Config{Rules: []http.Rule{{Prefix: "https://api.example.com/v1"}}})
//	shell, err := whelk.New(whelk.Config{Capabilities: capability.NewSet(web.Capability()), HTTP: http.ID})
//
// Every request is checked, each hop of a redirect included, and the host's proxy settings are never used.
package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/capability"
)

// ID names the capability.
const ID = "http.request"

// Rule allows the URLs that start with a prefix.
type Rule struct {
	// Prefix is matched by origin and then by whole segments of the path.
	Prefix string
	// Methods are allowed besides GET and HEAD.
	Methods []string
	// Headers are added to each request. The script never sees their values.
	Headers map[string]string
}

// Config is what may be reached, and how.
type Config struct {
	Rules []Rule
	// Resolve and Dial replace the system's, and TLS its settings.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	TLS     *tls.Config
}

// Client makes the requests that its rules allow. It is an [http.RoundTripper], and safe for concurrent use.
type Client struct {
	config    Config
	prefixes  []location
	transport *http.Transport
}

// New returns a client, or says which rule is wrong.
func New(config Config) (*Client, error) {
	c := &Client{config: config}
	for _, rule := range config.Rules {
		parsed, err := url.Parse(rule.Prefix)
		if err != nil || parsed.User != nil || parsed.RawQuery != "" {
			return nil, errors.New("a URL prefix must be valid, and hold no password or query")
		}
		prefix, err := locate(parsed)
		if err != nil {
			return nil, fmt.Errorf("URL prefix %q: %w", rule.Prefix, err)
		}
		c.prefixes = append(c.prefixes, prefix)
	}
	if config.Resolve == nil {
		c.config.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if config.Dial == nil {
		c.config.Dial = new(net.Dialer).DialContext
	}
	c.transport = &http.Transport{
		DialContext: c.dial, TLSClientConfig: config.TLS, ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 32, MaxResponseHeaderBytes: 256 << 10,
	}
	return c, nil
}

// Close drops the connections that are kept for reuse.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

// RoundTrip implements http.RoundTripper. What no rule allows is a [capability.ErrDenied].
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	at, err := locate(request.URL)
	if err != nil {
		return nil, capability.Deny("%v", err)
	}
	var allowed, known bool
	request = request.Clone(request.Context())
	for i, rule := range c.config.Rules {
		if !at.within(c.prefixes[i]) {
			continue
		}
		known = true
		allowed = allowed || request.Method == http.MethodGet || request.Method == http.MethodHead || slices.Contains(rule.Methods, request.Method)
		for name, value := range rule.Headers {
			request.Header.Set(name, value)
		}
	}
	switch {
	case !known:
		return nil, capability.Deny("%s://%s%s is not among the allowed URLs", request.URL.Scheme, request.URL.Host, request.URL.EscapedPath())
	case !allowed:
		return nil, capability.Deny("the method %s is not allowed for this URL", request.Method)
	}
	request.URL.Path, request.URL.RawPath, request.Host = at.path, at.rawPath, ""
	for _, name := range []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
		if request.Header.Get(name) != "" {
			return nil, capability.Deny("the header %s is not allowed", name)
		}
	}
	return c.transport.RoundTrip(request)
}

// Capability returns the client as the capability [ID]. It is read-only unless a rule allows more methods.
func (c *Client) Capability() capability.Capability {
	fetch := capability.Func(ID, "Make an HTTP request to an allowed URL. curl is the usual way to call it.", c.fetch)
	fetch.Input = []byte(`{"type":"object","required":["uri"],"additionalProperties":false,"properties":{"uri":{"type":"string"},"method":{"type":"string"},` +
		`"headers":{"type":"object","additionalProperties":{"type":"string"}},"body":{"type":"string"},"bodyBase64":{"type":"string"}}}`)
	fetch.ReadOnly = !slices.ContainsFunc(c.config.Rules, func(rule Rule) bool { return len(rule.Methods) > 0 })
	fetch.OpenWorld = true
	return fetch
}

func (c *Client) fetch(ctx context.Context, in capability.HTTPRequest) (out capability.HTTPResponse, err error) {
	request, err := http.NewRequestWithContext(ctx, cmp.Or(in.Method, http.MethodGet), in.URI, strings.NewReader(string(in.Bytes())))
	if err != nil {
		return out, &capability.HTTPError{Code: 3, Err: err}
	}
	for name, value := range in.Headers {
		if strings.EqualFold(name, "Host") {
			return out, capability.Deny("the header Host is not allowed")
		}
		request.Header.Set(name, value)
	}
	response, err := c.RoundTrip(request)
	if err != nil {
		return out, classify(err, request.Method)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(charged{ctx, response.Body})
	if err != nil {
		return out, classify(err, request.Method)
	}
	out = capability.HTTPResponse{Status: response.StatusCode, Headers: make(map[string]string), Body: capability.BodyOf([]byte(c.redact(string(body))))}
	for name, values := range response.Header {
		out.Headers[name] = c.redact(strings.Join(values, ", "))
	}
	return out, nil
}

// redact hides a secret header that a server sends back as it was.
func (c *Client) redact(text string) string {
	const shortest = 8
	for _, rule := range c.config.Rules {
		for _, value := range rule.Headers {
			if secret := value[strings.LastIndexByte(value, ' ')+1:]; len(secret) >= shortest {
				text = strings.ReplaceAll(text, secret, "[redacted]")
			}
		}
	}
	return text
}

type charged struct {
	ctx context.Context
	io.Reader
}

func (c charged) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if caller, ok := capability.CallerOf(c.ctx); ok {
		err = cmp.Or(caller.Charge(n), err)
	}
	return n, err
}

// classify gives a failure curl's exit status.
func classify(err error, method string) error {
	_, known := errors.AsType[*capability.HTTPError](err)
	switch {
	case known || errors.Is(err, capability.ErrDenied):
		return err
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return &capability.HTTPError{Code: 60, Err: err}
	case method != http.MethodGet && method != http.MethodHead:
		err = fmt.Errorf("%w; %w", err, capability.ErrUnknownOutcome)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return &capability.HTTPError{Code: 18, Err: err}
	}
	return &capability.HTTPError{Code: 56, Err: err}
}
