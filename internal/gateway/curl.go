package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

// Curl returns the command that turns curl's flags into calls of the HTTP capability.
func (g *Gateway) Curl() *command.Command {
	return command.Define(command.Spec[curlOptions]{
		Name: "curl", Usage: "[OPTION]... URL...", Summary: "Make an HTTP request, through the host.",
		Options: curlOptionList, Refused: curlRefused, BadUsage: 2,
		Run: func(c *command.Call, o *curlOptions) error {
			urls := append(o.urls, c.Args...)
			if len(urls) == 0 {
				return command.Usagef("no URL specified!")
			}
			t := transfer{Call: c, curlOptions: o, gateway: g}
			if err := t.prepare(); err != nil {
				return err
			}
			for i, address := range urls {
				c.Status = 0
				t.report(t.fetch(address, i))
			}
			return nil
		},
	})
}

// transfer is one use of curl.
type transfer struct {
	*command.Call
	*curlOptions
	gateway *Gateway
	fields  map[string]string // the request's headers, by name in lower case
	body    []byte
}

func curlError(code int, format string, args ...any) error {
	return &capability.HTTPError{Code: code, Err: fmt.Errorf(format, args...)}
}

// failedCall marks an error of the capability, which even -s cannot hide from the run's notices.
type failedCall struct{ error }

func (f failedCall) Unwrap() error { return f.error }

func (t *transfer) report(err error) {
	if _, refused := errors.AsType[*command.Error](err); refused || err == nil {
		t.Report(err)
		return
	}
	if errors.Is(err, capability.ErrDenied) || errors.Is(err, capability.ErrNotFound) {
		t.Report(fail(t.Call, "curl", err))
		return
	}
	if t.Status = 7; errors.Is(err, context.DeadlineExceeded) {
		t.Status = 28
	} else if coded, ok := errors.AsType[*capability.HTTPError](err); ok {
		t.Status = coded.Code
	}
	message := fmt.Sprintf("curl: (%d) %v", t.Status, err)
	if errors.As(err, new(failedCall)) {
		t.Shell.Notice(message)
	}
	if !t.silent || t.showError {
		t.Stderr.PutLine(message)
	}
}

func (t *transfer) readFile(name string) (string, error) {
	r, err := t.Open(name)
	if err == nil {
		defer t.Close(r)
		data := r.All(&t.Meter)
		if t.Reserve(len(data)); r.Err() == nil {
			return string(data), nil
		}
	}
	return "", command.Failf(26, "Failed to open %s", name)
}

func (t *transfer) prepare() error {
	for i, p := range t.data {
		text, err := t.expand(p)
		if err != nil {
			return err
		}
		if i > 0 && p.option != "json" {
			t.body = append(t.body, '&')
		}
		t.Reserve(4 * len(text))
		t.body = append(t.body, text...)
	}
	t.fields = map[string]string{"accept": "*/*", "user-agent": "curl/8 (whelk)"}
	if t.data != nil && !t.get {
		t.fields["content-type"] = "application/x-www-form-urlencoded"
	}
	if t.json {
		t.fields["content-type"], t.fields["accept"] = "application/json", "application/json"
	}
	if t.user != "" {
		t.fields["authorization"] = basic(t.user)
	}
	return t.addHeaders()
}

func basic(credentials string) string {
	if !strings.Contains(credentials, ":") {
		credentials += ":"
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func (t *transfer) addHeaders() (err error) {
	given := make(map[string]bool)
	for _, header := range t.headers {
		lines := []string{header}
		if file, ok := strings.CutPrefix(header, "@"); ok {
			if header, err = t.readFile(file); err != nil {
				return err
			}
			lines = strings.FieldsFunc(header, func(r rune) bool { return r == '\r' || r == '\n' })
		}
		for _, line := range lines {
			name, value, hasValue := strings.Cut(line, ":")
			name, empty := strings.CutSuffix(strings.ToLower(name), ";")
			if t.Reserve(len(line) + 128); strings.ContainsAny(line, "\r\n") || name == "" || strings.ContainsAny(name, " \t") || !hasValue && !empty {
				return command.Failf(2, "%.80q is not a header of the form NAME: VALUE on one line", line)
			}
			switch value = strings.TrimSpace(value); {
			case value == "" && !empty:
				delete(t.fields, name)
			case given[name]:
				t.Reserve(len(t.fields[name]))
				t.fields[name] += ", " + value
			default:
				t.fields[name], given[name] = value, true
			}
		}
	}
	return nil
}

func (t *transfer) expand(p piece) (text string, err error) {
	if p.option == "encode" {
		name, text := "", p.text
		if i := strings.IndexByte(text, '='); i >= 0 {
			name, text = text[:i], text[i+1:]
		} else if before, file, ok := strings.Cut(text, "@"); ok {
			name = before
			text, err = t.readFile(file)
		}
		if t.ReserveEach(len(text), 3); name != "" {
			name += "="
		}
		return name + url.QueryEscape(text), err
	}
	file, ok := strings.CutPrefix(p.text, "@")
	if !ok || p.option == "raw" {
		return p.text, nil
	}
	if text, err = t.readFile(file); p.option == "data" {
		text = strings.NewReplacer("\r", "", "\n", "", "\x00", "").Replace(text)
	}
	return text, err
}

func (t *transfer) parseURL(address string) (*url.URL, error) {
	if scheme, _, found := strings.Cut(address, "://"); !found || strings.ContainsAny(scheme, "/?#") {
		address = "http://" + address
	}
	target, err := url.Parse(address)
	switch {
	case err != nil || strings.Contains(address, " "):
		return nil, curlError(3, "URL using bad/illegal format or missing URL")
	case target.Scheme != "http" && target.Scheme != "https":
		return nil, command.Unsupported("the protocol "+target.Scheme, "http or https")
	case !t.noGlob && strings.ContainsAny(strings.ReplaceAll(address[strings.Index(address, target.Host)+len(target.Host):], "[]", ""), "{}[]"):
		return nil, command.Unsupported("a range or set in a URL", "a loop, or -g to send the brackets")
	}
	if t.get && len(t.body) > 0 {
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&", "&") + string(t.body)
	}
	return target, nil
}

// exchange is what has come of one URL so far.
type exchange struct {
	capability.HTTPResponse
	target    *url.URL
	heading   string // of every response on the way
	redirects int
	started   time.Time
}

func (t *transfer) fetch(address string, position int) (err error) {
	defer t.ReleaseTo(t.Held())
	x := exchange{started: time.Now()}
	if x.target, err = t.parseURL(address); err != nil {
		return err
	}
	name := path.Base(x.target.EscapedPath())
	if err = t.request(&x); err == nil {
		if x.Status >= 400 && (t.fail || t.failWithBody) {
			err = curlError(22, "The requested URL returned error: %d", x.Status)
		}
		if err == nil || t.failWithBody {
			err = cmp.Or(t.deliver(&x, position, name), err)
		}
	}
	return cmp.Or(t.printWriteOut(&x), err)
}

func (t *transfer) request(x *exchange) error {
	tool := t.gateway.find(t.gateway.HTTP)
	if tool == nil {
		return capability.ErrNotFound
	}
	request := capability.HTTPRequest{Method: "GET", Headers: maps.Clone(t.fields)}
	if t.head {
		request.Method = "HEAD"
	} else if t.data != nil && !t.get {
		request.Method, request.Body = "POST", capability.BodyOf(t.body)
	}
	for request.Method = cmp.Or(t.method, request.Method); ; x.redirects++ {
		if user := x.target.User; user != nil {
			password, _ := user.Password()
			request.Headers["authorization"], x.target.User = basic(user.Username()+":"+password), nil
		}
		x.target.Fragment = ""
		request.URI = x.target.String()
		if err := t.submit(tool, &request, x); err != nil {
			return err
		}
		location := x.field("location")
		if !t.follow || x.Status/100 != 3 || location == "" {
			return nil
		}
		if most := cmp.Or(t.maxRedirects, 51) - 1; x.redirects == most {
			return curlError(47, "Maximum (%d) redirects followed", most)
		}
		next, err := x.target.Parse(location)
		if err != nil {
			return curlError(3, "URL using bad/illegal format or missing URL")
		}
		if next.Scheme != x.target.Scheme || next.Host != x.target.Host {
			delete(request.Headers, "authorization")
			delete(request.Headers, "cookie")
		}
		if x.target = next; x.Status <= 303 && request.Method != "HEAD" {
			request.Method, request.Body = cmp.Or(t.method, "GET"), capability.Body{}
			delete(request.Headers, "content-type")
		}
	}
}

func (t *transfer) submit(tool *tool, request *capability.HTTPRequest, x *exchange) error {
	t.ReserveEach(len(t.body), 6)
	input, err := json.Marshal(request)
	if err = cmp.Or(tool.err, err); err != nil {
		return failedCall{err}
	}
	left := t.timeout
	if left > 0 {
		left = max(left-time.Since(x.started), 1)
	}
	// A request that only reads may be made in a dry run, whatever else the capability can do.
	narrowed := *tool
	narrowed.ReadOnly = tool.ReadOnly || request.Method == "GET" || request.Method == "HEAD"
	output, err := t.gateway.call(t.Call, &narrowed, input, left)
	if err != nil {
		return failedCall{err}
	}
	t.Reserve(2 * len(output))
	t.Step(len(output))
	x.HTTPResponse = capability.HTTPResponse{}
	if err := json.Unmarshal(output, &x.HTTPResponse); err != nil || x.Status < 100 {
		return failedCall{curlError(8, "the HTTP capability's result is not {status, headers, body}")}
	}
	x.heading += fmt.Sprintf("HTTP/1.1 %d %s\r\n", x.Status, reasonPhrase(x.Status))
	for _, name := range slices.Sorted(maps.Keys(x.Headers)) {
		x.heading += name + ": " + x.Headers[name] + "\r\n"
	}
	x.heading += "\r\n"
	return nil
}

func (x *exchange) field(name string) string {
	for candidate, value := range x.Headers {
		if strings.EqualFold(candidate, name) {
			return value
		}
	}
	return ""
}

func reasonPhrase(status int) string {
	return map[int]string{
		200: "OK", 201: "Created", 202: "Accepted", 204: "No Content", 206: "Partial Content", 301: "Moved Permanently", 302: "Found",
		303: "See Other", 304: "Not Modified", 307: "Temporary Redirect", 308: "Permanent Redirect", 400: "Bad Request", 401: "Unauthorized",
		403: "Forbidden", 404: "Not Found", 405: "Method Not Allowed", 409: "Conflict", 422: "Unprocessable Entity", 429: "Too Many Requests",
		500: "Internal Server Error", 502: "Bad Gateway", 503: "Service Unavailable", 504: "Gateway Timeout",
	}[status]
}

func (t *transfer) deliver(x *exchange, position int, remoteName string) error {
	if t.headerFile != "" {
		if err := t.write(t.headerFile, []byte(x.heading)); err != nil {
			return err
		}
	}
	content, file := x.Bytes(), "-"
	if t.include || t.head {
		content = append([]byte(x.heading), content...)
	}
	if position < len(t.outputs) {
		if file = cmp.Or(t.outputs[position], remoteName); t.outputs[position] == "" && (file == "/" || file == "." || file == "..") {
			return curlError(23, "Remote file name has no length!")
		}
	}
	return t.write(file, content)
}

func (t *transfer) write(file string, content []byte) (err error) {
	if file == "-" {
		t.Stdout.Put(content)
		return nil
	}
	if t.createDirs {
		err = t.Files.MkdirAll(path.Dir(file))
	}
	if err = cmp.Or(err, t.Files.WriteFile(file, content, vfs.Overwrite, 0o666)); err != nil {
		return curlError(23, "Failure writing output to destination %s: %w", file, err)
	}
	return nil
}

func (t *transfer) printWriteOut(x *exchange) error {
	format := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t").Replace(t.writeOut)
	for {
		before, rest, found := strings.Cut(format, "%{")
		if t.Stdout.PutString(strings.ReplaceAll(before, "%%", "%")); !found {
			return nil
		}
		var name, value string
		name, format, _ = strings.Cut(rest, "}")
		switch _, hasClock := t.Shell.Now(); {
		case name == "http_code" || name == "response_code":
			value = fmt.Sprintf("%03d", x.Status)
		case name == "content_type":
			value = x.field("content-type")
		case name == "url_effective":
			value = x.target.String()
		case name == "size_download":
			value = strconv.Itoa(len(x.Text) + len(x.Binary))
		case name == "num_redirects":
			value = strconv.Itoa(x.redirects)
		case name == "time_total" && hasClock:
			value = fmt.Sprintf("%.6f", time.Since(x.started).Seconds())
		default:
			return command.Unsupported("%{"+name+"}", "")
		}
		t.Stdout.PutString(value)
	}
}
