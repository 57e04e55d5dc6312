package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/capability"
)

// location is a URL in its normal form.
type location struct {
	origin        string
	path, rawPath string
}

func locate(u *url.URL) (location, error) {
	port := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if port == "" || u.Hostname() == "" {
		return location{}, errors.New("only http and https URLs with a host are supported")
	}
	at := location{origin: u.Scheme + "://" + net.JoinHostPort(normalHost(u.Hostname()), cmp.Or(strings.TrimLeft(u.Port(), "0"), port))}
	resolved := u.ResolveReference(u)
	at.path, at.rawPath = cmp.Or(resolved.Path, "/"), cmp.Or(resolved.EscapedPath(), "/")
	// Servers differ on what they take for "..", so a path that any might is not sent.
	for decoded, more := at.path, true; more; {
		for _, segment := range strings.FieldsFunc(decoded, func(r rune) bool { return r == '/' || r == '\\' }) {
			if name, _, _ := strings.Cut(segment, ";"); name == ".." {
				return location{}, errors.New(`a path with a disguised ".." is not supported`)
			}
		}
		again, err := url.PathUnescape(decoded)
		decoded, more = again, err == nil && again != decoded
	}
	return at, nil
}

func normalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func (l location) within(prefix location) bool {
	rest, ok := strings.CutPrefix(l.rawPath, strings.TrimSuffix(prefix.rawPath, "/"))
	return ok && l.origin == prefix.origin && (rest == "" || rest[0] == '/')
}

// notPublic are the ranges, besides the private and link-local ones, that lead inside a network or wrap such an address.
var notPublic = []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b::/32", "2001::/32", "2002::/16", "fec0::/10"}

func isPublic(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(notPublic, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}

// dial connects to the address that it has checked, so that a second look-up cannot give another.
func (c *Client) dial(ctx context.Context, network, hostPort string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	// A request gets here only through a rule with this host, so a literal address is one that a rule names.
	literal, err := netip.ParseAddr(host)
	addresses := []netip.Addr{literal}
	if err != nil {
		if addresses, err = c.config.Resolve(ctx, host); err != nil || len(addresses) == 0 {
			return nil, &capability.HTTPError{Code: 6, Err: errors.New("Could not resolve host: " + host)} //nolint:staticcheck // curl's words
		}
	}
	for _, address := range addresses {
		address = address.Unmap().WithZone("")
		if !literal.IsValid() && !isPublic(address) && (normalHost(host) != "localhost" || !address.IsLoopback()) && !c.names(address, port) {
			return nil, capability.Deny("%s resolves to an address that is not public", host)
		}
	}
	for _, address := range addresses {
		if conn, err = c.config.Dial(ctx, network, net.JoinHostPort(address.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, &capability.HTTPError{Code: 7, Err: fmt.Errorf("Failed to connect to %s port %s: %w", host, port, err)} //nolint:staticcheck // curl's words
}

// names reports whether a rule spells out an address and port.
func (c *Client) names(address netip.Addr, port string) bool {
	return slices.ContainsFunc(c.prefixes, func(prefix location) bool {
		return strings.HasSuffix(prefix.origin, "://"+net.JoinHostPort(address.String(), port))
	})
}
