package http_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	nethttp "net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/capability/http"
)

func serve(w nethttp.ResponseWriter, r *nethttp.Request) {
	body, _ := io.ReadAll(r.Body)
	switch name := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]; name {
	case "redirect":
		nethttp.Redirect(w, r, r.URL.Query().Get("to"), nethttp.StatusFound)
	case "missing":
		nethttp.Error(w, "none", nethttp.StatusNotFound)
	case "body":
		_, _ = w.Write(body)
	case "header":
		fmt.Fprintf(w, "%d:%s\n", len(r.Header.Get(r.URL.RawQuery)), r.Header.Get(r.URL.RawQuery))
	case "slow":
		<-r.Context().Done()
	case "endless":
		for chunk := make([]byte, 1<<16); r.Context().Err() == nil; {
			_, _ = w.Write(chunk)
		}
	default:
		fmt.Fprintf(w, "%s %s %s %s\n", r.Method, r.URL.RequestURI(), r.Header.Get("Content-Type"), body)
	}
}

// newShell has made-up names for addresses that are never dialled: every connection goes to the test's own server.
func newShell(t *testing.T) *whelk.Shell {
	t.Helper()
	server := httptest.NewServer(nethttp.HandlerFunc(serve))
	t.Cleanup(server.Close)
	addresses := map[string]string{"api.test": "203.0.113.1", "other.test": "203.0.113.2", "loop.test": "127.0.0.1", "lan.test": "10.0.0.1", "link.test": "169.254.0.1", "mapped.test": "::ffff:192.168.0.1"}
	rules := []http.Rule{
		{Prefix: "http://api.test/v1", Methods: []string{"POST", "PUT"}, Headers: map[string]string{"X-Key": "Token host-secret"}},
		{Prefix: "http://other.test/"}, {Prefix: "http://10.0.0.9:8080"}, {Prefix: "http://gone.test"},
		{Prefix: "http://loop.test"}, {Prefix: "http://lan.test"}, {Prefix: "http://link.test"}, {Prefix: "http://mapped.test"},
	}
	client, err := http.New(http.Config{
		Rules: rules,
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			address, err := netip.ParseAddr(addresses[strings.ToLower(host)])
			return []netip.Addr{address}, err
		},
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	})
	var shell *whelk.Shell
	if err == nil {
		shell, err = whelk.New(whelk.Config{Capabilities: capability.NewSet(client.Capability()), HTTP: http.ID, Limits: whelk.Limits{Memory: 8 << 20}})
	}
	if err = errors.Join(err, client.Close()); err != nil {
		t.Fatal(err)
	}
	return shell
}

func TestCurl(t *testing.T) {
	shell := newShell(t)
	for script, want := range map[string]string{
		`curl -s api.test/v1/x?a=1`: "GET /v1/x?a=1  \n",
		`printf 'b=2\n' > f; curl -d a=1 -d @f --data-urlencode 'c=x y&' api.test/v1/x`:                                      "POST /v1/x application/x-www-form-urlencoded a=1&b=2&c=x+y%26\n",
		`curl -G -d a=1 --data-urlencode q=é 'api.test/v1/x?z=0'`:                                                            "GET /v1/x?z=0&a=1&q=%C3%A9  \n",
		`echo '{}' | curl -X PUT --json @- api.test/v1/x`:                                                                    "PUT /v1/x application/json {}\n\n",
		`printf '\377\0\n' > b; curl --data-binary @b -o c api.test/v1/body; cmp b c && echo same`:                           "same\n",
		`curl -u a:b other.test/header?Authorization; curl -A me -H 'X-A: 1' -H 'x-a: 2' other.test/header?{User-Agent,X-A}`: "10:Basic YTpi\n2:me\n4:1, 2\n",
		`curl -sf -w '%{http_code}\n' other.test/missing; echo $?; curl -i other.test/missing | sed -n '1p;$p'`:              "404\n22\nHTTP/1.1 404 Not Found\r\nnone\n",
		`curl -O other.test/dir/name; cat name; curl -I other.test/x | head -1`:                                              "GET /dir/name  \nHTTP/1.1 200 OK\r\n",
		`curl -L -d x 'api.test/v1/redirect?to=/v1/y'`:                                                                       "GET /v1/y  \n",
		`curl api.test/v1/header?X-Key`:                                                                                      "17:Token [redacted]\n",
		`curl -L 'api.test/v1/redirect?to=http://other.test/header?X-Key'`:                                                   "0:\n",
		`curl -L -u a:b 'api.test/v1/redirect?to=http://other.test/header?Authorization'`:                                    "0:\n",
		`curl HTTP://API.test:80/v1/a/../b http://10.0.0.9:8080/named`:                                                       "GET /v1/b  \nGET /named  \n",
		`curl -s gone.test; echo $?; curl -s -m 0.05 other.test/slow; echo $?`:                                               "6\n28\n",
	} {
		if result, err := shell.Run(t.Context(), script); err != nil || result.Stdout != want {
			t.Errorf("%s: %v\n%s", script, err, result.Text())
		}
	}
	if result, _ := shell.Run(t.Context(), "curl other.test/endless"); !strings.Contains(result.Stderr, "limit exceeded: memory") {
		t.Error(result.Text())
	}
	if result, _ := shell.Run(t.Context(), `curl -H $'A: b\r\nC: d' other.test`); result.ExitCode != 2 || result.Calls != nil {
		t.Error(result.Text())
	}
}

func TestRulesDeny(t *testing.T) {
	shell := newShell(t)
	for _, arguments := range []string{
		"api.test/v10", "api.test/v1/../admin", "api.test/v1/%2e%2e/admin", "api.test/v1/..%2fadmin", "api.test/v1/%252e%252e/admin", "'api.test/v1/..;/admin'",
		"https://api.test/v1", "api.test:81/v1", "api.test.evil.test/v1", "http://api.test@evil.test/v1", "-d x other.test", "-X DELETE api.test/v1",
		"-H 'X-HTTP-Method-Override: DELETE' other.test", "-H 'Host: evil.test' other.test", "-L 'other.test/redirect?to=http://evil.test/'",
		"-L 'other.test/redirect?to=http://lan.test/'", "loop.test", "lan.test", "link.test", "mapped.test",
	} {
		result, err := shell.Run(t.Context(), "curl -s "+arguments+" 2>/dev/null")
		if err != nil || result.ExitCode != 126 || result.Stdout != "" || len(result.Notices) != 1 {
			t.Errorf("%s: %v\n%s", arguments, err, result.Text())
		}
	}
}
