package mcp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// output makes a capability's result of a tool's.
func (t *tap) output(result *sdk.CallToolResult) (json.RawMessage, error) {
	response, err := t.received()
	if err != nil {
		return nil, err
	}
	if result.NeedsInput() {
		return nil, errors.New("the tool asks for more input, which is not supported")
	}
	var raw struct {
		Structured json.RawMessage `json:"structuredContent"`
	}
	if result.StructuredContent != nil {
		if response == nil || json.Unmarshal(response.Result, &raw) != nil {
			return nil, errors.New("the call was made, but its result could not be read")
		}
		if string(raw.Structured) == "null" {
			raw.Structured = nil
		}
	}
	text, attached := t.text(result.Content)
	switch trimmed := strings.TrimSpace(text); {
	case result.IsError:
		return nil, errors.New(cmp.Or(trimmed, string(raw.Structured), "the tool failed, and did not say why"))
	case raw.Structured != nil && !attached:
		return raw.Structured, nil
	case text == "":
		return nil, nil
	case strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(trimmed)):
		return json.RawMessage(trimmed), nil
	}
	return json.Marshal(text)
}

// text gives each block of content its lines. Binary content is saved in the sandbox, and its line is the path.
func (t *tap) text(content []sdk.Content) (text string, attached bool) {
	attach := func(mediaType string, data []byte) string {
		if attached = true; t.caller == nil {
			return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
		}
		return t.caller.Attach(suffixOf(mediaType), data)
	}
	var lines []string
	for _, block := range content {
		switch block := block.(type) {
		case *sdk.TextContent:
			lines = append(lines, block.Text)
		case *sdk.ImageContent:
			lines = append(lines, attach(block.MIMEType, block.Data))
		case *sdk.AudioContent:
			lines = append(lines, attach(block.MIMEType, block.Data))
		case *sdk.ResourceLink:
			lines = append(lines, block.URI)
		case *sdk.EmbeddedResource:
			if r := block.Resource; r != nil && r.Blob != nil {
				lines = append(lines, attach(r.MIMEType, r.Blob))
			} else if r != nil {
				lines = append(lines, r.Text)
			}
		}
	}
	return strings.Join(lines, "\n"), attached
}

func suffixOf(mediaType string) string {
	_, subtype, _ := strings.Cut(mediaType, "/")
	if end := strings.IndexAny(subtype, "+;"); end >= 0 {
		subtype = subtype[:end]
	}
	switch subtype = strings.TrimPrefix(subtype, "x-"); {
	case subtype == "plain":
		return ".txt"
	case subtype == "" || strings.ContainsAny(subtype, ".-"):
		return ".bin"
	}
	return "." + subtype
}
