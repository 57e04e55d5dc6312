package remote

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// smart speaks version 0 of the protocol, which every server has, and asks for a pack in one round.
type smart struct {
	*repo.Session
	client       http.Client
	url, service string
	refs         []repo.Ref
	offers       []string
}

func deny(format string, args ...any) {
	panic(&fail.Failure{Text: "git: " + fmt.Sprintf(format, args...), Status: 128, Loud: true})
}

// RequirePlain refuses an HTTP URL that may hold a secret, without repeating it.
func RequirePlain(address string) {
	if parsed, err := url.Parse(address); strings.HasPrefix(address, "http") && (err != nil || parsed.User != nil || strings.ContainsAny(address, "?#")) {
		fail.Refuse("a remote URL with credentials, a query or a fragment", "a plain one: the shell's owner supplies credentials")
	}
}

func connectHTTP(s *repo.Session, network *Network, address string, push bool) Remote {
	c := &smart{Session: s, url: strings.TrimSuffix(address, "/"), service: "git-upload-pack", client: http.Client{Transport: network.Fetch}}
	if RequirePlain(address); push {
		c.service, c.client.Transport = "git-receive-pack", network.Push
	}
	if c.client.Transport == nil {
		deny("%s: denied: this shell may not use %s", address, c.service)
	}
	in := c.request("/info/refs?service="+c.service, nil)
	defer in.close()
	if line, _ := in.line(); line != "# service="+c.service {
		fail.Fatal("%s/info/refs not valid: is this a git repository?", c.url)
	}
	in.packet()
	for line, ok := in.line(); ok; line, ok = in.line() {
		s.Kept.Reserve(200 + len(line))
		line, offers, first := strings.Cut(line, "\x00")
		if first {
			c.offers = strings.Fields(offers)
		}
		digits, name, _ := strings.Cut(line, " ")
		if id, ok := object.ParseID(digits); ok && (name == "HEAD" || strings.HasPrefix(name, "refs/") && repo.ValidRef(strings.TrimSuffix(name, "^{}"))) {
			c.refs = append(c.refs, repo.Ref{Name: name, ID: id})
		}
	}
	for _, offer := range c.offers {
		if target, ok := strings.CutPrefix(offer, "symref=HEAD:"); ok && len(c.refs) > 0 && c.refs[0].Name == "HEAD" && repo.ValidRef(target) {
			c.refs[0].Target = target
		} else if offer == "object-format=sha256" {
			fail.Refuse("a remote that uses SHA-256", "")
		}
	}
	return c
}

func (c *smart) Refs() []repo.Ref { return c.refs }

// ask returns those of some capabilities that the server offers.
func (c *smart) ask(wanted ...string) string {
	return strings.Join(slices.DeleteFunc(wanted, func(name string) bool { return !slices.Contains(c.offers, name) }), " ")
}

func (c *smart) request(path string, body []byte) *response {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(c.M.Context(), method, c.url+path, bytes.NewReader(body))
	if err != nil {
		fail.Fatal("unable to access '%s/': %v", c.url, err)
	}
	if request.Header.Set("User-Agent", "git/2.39.5 (whelk)"); body != nil {
		request.Header.Set("Content-Type", "application/x-"+c.service+"-request")
	}
	c.M.Call()
	var reply *http.Response
	c.Call.Await(func(context.Context) { reply, err = c.client.Do(request) }) //nolint:bodyclose // by response.close
	if fault, ok := errors.AsType[*url.Error](err); ok {
		if errors.Is(err, capability.ErrDenied) {
			deny("%s: %v", c.url, fault.Err)
		}
		fail.Fatal("unable to access '%s/': %v", c.url, fault.Err)
	}
	in := &response{smart: c, body: reply.Body}
	if reply.StatusCode != http.StatusOK {
		in.close()
	}
	switch reply.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized:
		fail.Fatal("Authentication failed for '%s/'", c.url)
	case http.StatusNotFound:
		fail.Fatal("repository '%s/' not found", c.url)
	default:
		fail.Fatal("unable to access '%s/': The requested URL returned error: %d", c.url, reply.StatusCode)
	}
	if moved, ok := strings.CutSuffix(reply.Request.URL.String(), path); ok && body == nil {
		c.url = moved
	}
	c.M.Reserve(2 << 16)
	in.buffer, in.payload = bufio.NewReaderSize(in, 1<<16), make([]byte, 1<<16)
	return in
}

// response reads a body as packets, each after its length in four hexadecimal digits.
type response struct {
	*smart
	body    io.ReadCloser
	buffer  *bufio.Reader
	payload []byte
}

func (r *response) close() { _ = r.body.Close() }

func (r *response) Read(p []byte) (n int, err error) {
	r.Call.Await(func(context.Context) { n, err = r.body.Read(p) })
	r.M.Step(64 + n>>4)
	return n, err
}

// packet returns nil for the empty one that ends a section.
func (r *response) packet() []byte {
	_, err := io.ReadFull(r.buffer, r.payload[:4])
	size, fault := strconv.ParseUint(string(r.payload[:4]), 16, 16)
	if err == nil && fault == nil && size >= 4 {
		_, err = io.ReadFull(r.buffer, r.payload[:size-4])
	}
	switch {
	case err != nil:
		fail.Fatal("the remote end hung up unexpectedly")
	case fault != nil:
		fail.Fatal("protocol error: '%s' does not speak git's smart HTTP", r.url)
	case size < 4:
		return nil
	case bytes.HasPrefix(r.payload[:size-4], []byte("ERR ")):
		fail.Fatal("remote error: %s", r.payload[4:size-4])
	}
	return r.payload[:size-4]
}

func (r *response) line() (string, bool) {
	packet := r.packet()
	return strings.TrimSuffix(string(packet), "\n"), packet != nil
}

// demultiplex copies the data of the side bands, and prints the server's messages.
func (r *response) demultiplex(out io.Writer) {
	for packet := r.packet(); packet != nil; packet = r.packet() {
		switch {
		case len(packet) == 0 || packet[0] > 3: // an acknowledgement
		case packet[0] == 1:
			_, _ = out.Write(packet[1:]) // it keeps its own errors
		case packet[0] == 2:
			for line := range bytes.Lines(packet[1:]) {
				r.Call.Stderr.Printf("remote: %s", line)
			}
		default:
			fail.Fatal("remote error: %s", bytes.TrimSpace(packet[1:]))
		}
	}
}

type message struct {
	*budget.Meter
	data []byte
}

func (m *message) Write(p []byte) (int, error) {
	m.data = budget.Append(m.Meter, m.data, p...)
	return len(p), nil
}

func (m *message) line(text string) { _, _ = fmt.Fprintf(m, "%04x%s\n", len(text)+5, text) }
func (m *message) flush()           { _, _ = m.Write([]byte("0000")) }

func (c *smart) requireSideBand() {
	if c.ask("side-band-64k") == "" {
		fail.Refuse("a server without side-band-64k", "")
	}
}

func (c *smart) Fetch(into *repo.Repo, wants []object.ID, depth int) {
	const mostHaves = 1024
	c.requireSideBand()
	out, ends := &message{Meter: c.Kept}, maps.Clone(into.Shallow())
	capabilities := " " + c.ask("side-band-64k", "ofs-delta", "no-progress", "shallow", "multi_ack_detailed")
	for _, id := range wants {
		out.line("want " + id.String() + capabilities)
		capabilities = ""
	}
	for id := range ends {
		out.line("shallow " + id.String())
	}
	if depth > 0 {
		out.line("deepen " + strconv.Itoa(depth))
	}
	out.flush()
	haves := into.Tips("refs/")
	for commit := range into.History(repo.Walk{Include: haves}) {
		if haves = append(haves, commit.ID); len(haves) >= mostHaves {
			break
		}
	}
	for _, id := range haves {
		out.line("have " + id.String())
	}
	out.line("done")
	in := c.request("/"+c.service, out.data)
	defer in.close()
	for line, ok := "", depth > 0; ok; line, ok = in.line() {
		verb, digits, _ := strings.Cut(line, " ")
		if id, _ := object.ParseID(digits); verb == "shallow" {
			c.Kept.Reserve(64)
			ends[id] = true
		} else {
			delete(ends, id)
		}
	}
	into.AddPack(in.demultiplex)
	into.SetShallow(ends)
}

func (c *smart) Push(from *repo.Repo, objects []object.ID, updates []*Update) {
	if c.Call.Shell.DryRun() {
		deny("%s: denied: a dry run does not push", c.url)
	}
	c.requireSideBand()
	out, capabilities := &message{Meter: c.Kept}, "\x00"+c.ask("report-status", "side-band-64k", "quiet")
	for id := range from.Shallow() {
		out.line("shallow " + id.String())
	}
	for _, u := range updates {
		out.line(u.Old.String() + " " + u.New.String() + " " + u.Name + capabilities)
		capabilities, u.Refusal = "", "remote failed to report status"
	}
	if out.flush(); slices.ContainsFunc(updates, func(u *Update) bool { return !u.New.IsZero() }) {
		from.WritePack(out, objects)
	}
	in, report := c.request("/"+c.service, out.data), &message{Meter: c.Kept}
	defer in.close()
	in.demultiplex(report)
	in.buffer.Reset(stream.FromBytes(c.M.Budget, report.data))
	for line, ok := in.line(); ok; line, ok = in.line() {
		verdict, rest, _ := strings.Cut(line, " ")
		name, reason, _ := strings.Cut(rest, " ")
		c.M.Step(len(updates))
		if at := slices.IndexFunc(updates, func(u *Update) bool { return u.Name == name }); at >= 0 && (verdict == "ok" || reason != "") {
			updates[at].Refusal = reason
		}
	}
}
