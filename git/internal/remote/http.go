package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v6/plumbing"
	"github.com/go-git/go-git/v6/plumbing/format/pktline"
	feature "github.com/go-git/go-git/v6/plumbing/protocol/capability"
	"github.com/go-git/go-git/v6/plumbing/protocol/packp"
	"github.com/go-git/go-git/v6/plumbing/protocol/packp/sideband"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/budget"
)

// smart speaks version 0 of the protocol, which every server has, and asks for a pack in one round.
type smart struct {
	*repo.Session
	client       http.Client
	url, service string
	refs         []repo.Ref
	offers       feature.List
	settle       func(error) // gives the outcome of a push that is on record; only the first counts
}

const pushService = "git-receive-pack"

func (c *smart) deny(reason string) {
	if c.service == pushService {
		if c.settle == nil {
			c.record(nil)
		}
		c.settle(capability.ErrDenied)
	}
	panic(&fail.Failure{Text: "git: " + c.url + ": " + reason, Status: 128, Loud: true})
}

// record lists a push among the run's calls, with the id that each ref is to get.
func (c *smart) record(updates []*Update) {
	input := struct {
		URL  string            `json:"url"`
		Refs map[string]string `json:"refs,omitempty"`
	}{c.url, make(map[string]string)}
	for _, u := range updates {
		input.Refs[u.Name] = u.New.String()
	}
	text, _ := json.Marshal(input) // strings always can be
	done := c.Call.Shell.Record("git push", text)
	c.settle = func(err error) {
		c.settle = func(error) {}
		done(err)
	}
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
		c.service, c.client.Transport = pushService, network.Push
	}
	if c.client.Transport == nil {
		c.deny("denied: this shell may not use " + c.service)
	}
	c.M.Call()
	in := c.request("/info/refs?service="+c.service, nil)
	defer in.close()
	var greeting packp.SmartReply
	if greeting.Decode(in) != nil || greeting.Service != c.service {
		fail.Fatal("%s/info/refs not valid: is this a git repository?", c.url)
	}
	var advertised packp.AdvRefs
	if err := advertised.Decode(in); !errors.Is(err, packp.ErrEmptyAdvRefs) {
		require(err)
	}
	if c.offers = advertised.Capabilities; slices.Contains(c.offers.Get(feature.ObjectFormat), "sha256") {
		fail.Refuse("a remote that uses SHA-256", "")
	}
	for _, ref := range advertised.References {
		if name := ref.Name().String(); name == "HEAD" || strings.HasPrefix(name, "refs/") && repo.ValidRef(strings.TrimSuffix(name, "^{}")) {
			c.refs = append(c.refs, repo.Ref{Name: name, ID: object.IDOf(ref.Hash())})
		}
	}
	for _, link := range c.offers.Get(feature.SymRef) {
		if target, ok := strings.CutPrefix(link, "HEAD:"); ok && len(c.refs) > 0 && c.refs[0].Name == "HEAD" && repo.ValidRef(target) {
			c.refs[0].Target = target
		}
	}
	return c
}

// require is fatal for a fault in the conversation.
func require(err error) {
	if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		fail.Fatal("remote error: %s", line.Text)
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		fail.Fatal("the remote end hung up unexpectedly")
	} else if err != nil {
		fail.Fatal("protocol error: %.200v", err)
	}
}

func (c *smart) Refs() []repo.Ref { return c.refs }

// ask returns side-band-64k, and those of some other capabilities that the server offers.
func (c *smart) ask(wanted ...string) (agreed feature.List) {
	if !c.offers.Supports(feature.Sideband64k) {
		fail.Refuse("a server without side-band-64k", "")
	}
	for _, name := range append(wanted, feature.Sideband64k) {
		if c.offers.Supports(name) {
			agreed.Add(name)
		}
	}
	return agreed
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
	var reply *http.Response
	c.Call.Await(func(context.Context) { reply, err = c.client.Do(request) }) //nolint:bodyclose // by the caller
	if fault, ok := errors.AsType[*url.Error](err); ok {
		if errors.Is(err, capability.ErrDenied) {
			c.deny(fault.Err.Error())
		}
		fail.Fatal("unable to access '%s/': %v", c.url, fault.Err)
	}
	if reply.StatusCode != http.StatusOK {
		_ = reply.Body.Close()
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
	c.M.Reserve(4 << 16) // the buffers here and in go-git
	return &response{c, reply.Body, bufio.NewReaderSize(awaited{c.Call, reply.Body}, 1<<16)}
}

// awaited reads while the rest of the run goes on.
type awaited struct {
	call *command.Call
	body io.Reader
}

func (a awaited) Read(p []byte) (n int, err error) {
	a.call.Await(func(context.Context) { n, err = a.body.Read(p) })
	a.call.Step(64 + n>>2)
	return n, err
}

// response is a body of packets.
type response struct {
	*smart
	body   io.Closer
	buffer *bufio.Reader
}

func (r *response) close() { _ = r.body.Close() }

// Read is for go-git's decoders, which keep a few times what they read.
func (r *response) Read(p []byte) (int, error) {
	n, err := r.buffer.Read(p)
	r.Kept.ReserveEach(n, 8)
	return n, err
}

// demultiplex copies the data of the side bands, and prints the server's messages.
func (r *response) demultiplex(out io.Writer) {
	bands := sideband.NewDemuxer(sideband.Sideband64k, r.buffer)
	bands.Progress = remarks{r.Call.Stderr}
	_, err := io.Copy(out, bands)
	require(err)
}

type remarks struct{ to *command.Writer }

func (r remarks) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		r.to.Printf("remote: %s", line)
	}
	return len(p), nil
}

type message struct {
	*budget.Meter
	data []byte
}

func (m *message) Write(p []byte) (int, error) {
	m.data = budget.Append(m.Meter, m.data, p...)
	return len(p), nil
}

func (c *smart) hashes(ids iter.Seq[object.ID]) (list []plumbing.Hash) {
	for id := range ids {
		list = budget.Append(c.Kept, list, id.Hash())
	}
	return list
}

func (c *smart) Fetch(into *repo.Repo, wants []object.ID, depth int) {
	const mostHaves = 1024
	out, ends := &message{Meter: c.Kept}, maps.Clone(into.Shallow())
	request := packp.UploadRequest{
		Capabilities: c.ask(feature.OFSDelta, feature.NoProgress, feature.Shallow, feature.MultiACKDetailed),
		Wants:        c.hashes(slices.Values(wants)), Shallows: c.hashes(maps.Keys(ends)), Depth: packp.DepthRequest{Deepen: depth},
	}
	require(request.Encode(out))
	haves := into.Tips("refs/")
	for commit := range into.History(repo.Walk{Include: haves}) {
		if haves = append(haves, commit.ID); len(haves) >= mostHaves {
			break
		}
	}
	require((&packp.UploadHaves{Haves: c.hashes(slices.Values(haves)), Done: true}).Encode(out))
	c.M.Call()
	in := c.request("/"+c.service, out.data)
	defer in.close()
	var cut packp.ShallowUpdate
	if depth > 0 {
		require(cut.Decode(in))
	}
	for _, hash := range cut.Shallows {
		ends[object.IDOf(hash)] = true
	}
	for _, hash := range cut.Unshallows {
		delete(ends, object.IDOf(hash))
	}
	require(new(packp.ServerResponse).Decode(in))
	into.AddPack(in.demultiplex)
	into.SetShallow(ends)
}

func (c *smart) Push(from *repo.Repo, objects []object.ID, updates []*Update) {
	if c.Call.Shell.DryRun() {
		c.record(updates)
		c.deny("denied: a dry run does not push")
	}
	out, byName := &message{Meter: c.Kept}, make(map[plumbing.ReferenceName]*Update)
	request := packp.UpdateRequests{Capabilities: c.ask(feature.ReportStatus, feature.Quiet), Shallows: c.hashes(maps.Keys(from.Shallow()))}
	for _, u := range updates {
		name := plumbing.ReferenceName(u.Name)
		request.Commands = append(request.Commands, &packp.Command{Name: name, Old: u.Old.Hash(), New: u.New.Hash()})
		byName[name], u.Refusal = u, "remote failed to report status"
	}
	if require(request.Encode(out)); slices.ContainsFunc(updates, func(u *Update) bool { return !u.New.IsZero() }) {
		from.WritePack(out, objects)
	}
	c.M.Call()
	c.record(updates)
	var report packp.ReportStatus
	if failure := fail.Catch(func() { report = c.send(out.data) }); failure != nil {
		c.settle(capability.ErrUnknownOutcome) // the server may have acted on it
		panic(failure)
	}
	for _, status := range report.CommandStatuses {
		if u := byName[status.ReferenceName]; u != nil {
			if u.Refusal = ""; status.Error() != nil {
				u.Refusal = status.Status
			}
		}
	}
	c.settle(report.Error())
}

func (c *smart) send(push []byte) (report packp.ReportStatus) {
	in, answer := c.request("/"+c.service, push), &message{Meter: c.Kept}
	defer in.close()
	in.demultiplex(answer)
	in.buffer.Reset(bytes.NewReader(answer.data))
	require(report.Decode(in))
	return report
}
