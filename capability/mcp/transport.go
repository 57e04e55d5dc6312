package mcp

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// ParentVariable is set for each server that a gateway starts, so that one that is whelk does not start them all again.
const ParentVariable = "WHELK_GATEWAY"

// inherited is the part of the host's environment that a server gets.
const inherited = "HOME LOGNAME PATH SHELL TERM USER LANG TMPDIR " +
	"APPDATA LOCALAPPDATA HOMEDRIVE HOMEPATH PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE"

const (
	exitPatience = 500 * time.Millisecond
	maxMessage   = 64 << 20
)

func (u *upstream) transport(stderr *tail) (_ sdk.Transport, cleanUp func(), err error) {
	s, err := u.server.expanded()
	if err != nil {
		return nil, nil, err
	}
	if s.Command != "" {
		process := command(s)
		process.Stderr = stderr
		return tappedTransport{&sdk.CommandTransport{Command: process, TerminateDuration: exitPatience, MaxLineLength: maxMessage}}, confine(process), nil
	}
	client, err := httpClient(s)
	if err != nil {
		return nil, nil, err
	}
	if s.Type == "sse" {
		return tappedTransport{&sdk.SSEClientTransport{Endpoint: s.URL, HTTPClient: client}}, func() {}, nil
	}
	transport := &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: client, MaxEventSize: maxMessage}
	if u.tokenDir != "" && client.Transport.(*sender).header.Get("Authorization") == "" {
		transport.OAuthHandler = &storedLogin{path: tokenPath(u.tokenDir, s.URL)}
	}
	return transport, func() {}, nil
}

func command(s Server) *exec.Cmd {
	process := exec.Command(s.Command, s.Args...)
	process.Dir, process.WaitDelay, process.Env = s.Dir, exitPatience/2, []string{ParentVariable + "=1"}
	for name := range strings.FieldsSeq(inherited) {
		if value, set := os.LookupEnv(name); set {
			process.Env = append(process.Env, name+"="+value)
		}
	}
	for name, value := range s.Env {
		process.Env = append(process.Env, name+"="+value)
	}
	return process
}

func httpClient(s Server) (*http.Client, error) {
	endpoint, err := url.Parse(s.URL)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("its url is not an http or https URL")
	}
	header := make(http.Header)
	for name, value := range s.Headers {
		header.Set(name, value)
	}
	return &http.Client{Transport: &sender{endpoint, header}}, nil
}

// sender adds a server's headers to the requests that go to it, and taps their responses.
type sender struct {
	endpoint *url.URL
	header   http.Header
}

func (s *sender) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == s.endpoint.Scheme && request.URL.Host == s.endpoint.Host {
		request = request.Clone(request.Context())
		maps.Copy(request.Header, s.header)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if wire, ok := request.Context().Value(tapKey{}).(*tap); ok && err == nil {
		response.Body = wire.watch(response.Body)
	}
	return response, err
}

// tail keeps the end of what a server writes to stderr.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 600
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, data[max(0, len(data)-kept):]...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(t.text), "")), " ")
}
