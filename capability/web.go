package capability

import "unicode/utf8"

// Body is the content of an HTTP message: Text if it is UTF-8, and otherwise Binary, which JSON carries in base64.
type Body struct {
	Text   string `json:"body,omitempty"`
	Binary []byte `json:"bodyBase64,omitempty"`
}

// BodyOf returns the body that holds data.
func BodyOf(data []byte) Body {
	if utf8.Valid(data) {
		return Body{Text: string(data)}
	}
	return Body{Binary: data}
}

// Bytes returns the content.
func (b Body) Bytes() []byte {
	if b.Binary != nil {
		return b.Binary
	}
	return []byte(b.Text)
}

// HTTPRequest is what curl submits to the capability behind it.
type HTTPRequest struct {
	URI     string            `json:"uri"`
	Method  string            `json:"method,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body
}

// HTTPResponse is what that capability returns, whatever the status. It must not follow a redirect: curl does, with
// another call.
type HTTPResponse struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers,omitempty"`
	Body
}

// HTTPError is a failure of that capability for which curl has an exit status of its own, such as 6 for a name that
// does not resolve. Any other failure is 7.
type HTTPError struct {
	Code int
	Err  error
}

func (e *HTTPError) Error() string { return e.Err.Error() }
func (e *HTTPError) Unwrap() error { return e.Err }
