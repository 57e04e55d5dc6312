package jq

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

func (m *machine) format(in, name value) (value, error) {
	if name.Kind() != jsonvalue.String {
		return m.wrong(name, "is not a valid format")
	}
	switch name.Text() {
	case "json":
		return m.toJSON(in)
	case "csv":
		return m.row(in, "csv", ",", `"`, `"`, `""`)
	case "tsv":
		return m.row(in, "tsv", "\t", "", "\t\r\n\\", `\t`, `\r`, `\n`, `\\`)
	case "sh":
		return m.shellWords(in)
	}
	in, _ = m.toString(in)
	m.Step(in.Len() >> 1)
	switch h := m.Heap; name.Text() {
	case "text":
		return in, nil
	case "html":
		return h.Finish(m.appendEscaped(nil, in.Text(), "", `<>&'"`, "&lt;", "&gt;", "&amp;", "&apos;", "&quot;")), nil
	case "uri":
		return m.percentEncode(in.Text()), nil
	case "urid":
		return m.percentDecode(in)
	case "base64":
		return h.Finish(base64.StdEncoding.AppendEncode(h.Grow(nil, base64.StdEncoding.EncodedLen(in.Len())), stream.Bytes(in.Text()))), nil
	case "base64d":
		return m.base64Decode(in)
	}
	return m.failure("%s is not a valid format", name.Text())
}

// appendEscaped appends text between quotes, with a replacement for each special byte, and with \0 for NUL.
func (m *machine) appendEscaped(out []byte, text, quote, special string, replacements ...string) []byte {
	m.Step(4 + len(text))
	out = append(m.Heap.Grow(out, len(text)+2*len(quote)), quote...)
	start := 0
	for i := range len(text) {
		if c := text[i]; c <= '\\' && (c < '0' || c > '9') {
			if which := strings.IndexByte(special, c); which >= 0 {
				out, start = m.Heap.AppendText(m.Heap.AppendText(out, text[start:i]), replacements[which]), i+1
			} else if c == 0 {
				out, start = m.Heap.AppendText(m.Heap.AppendText(out, text[start:i]), `\0`), i+1
			}
		}
	}
	return m.Heap.AppendText(m.Heap.AppendText(out, text[start:]), quote)
}

func (m *machine) row(in value, name, separator, quote, special string, replacements ...string) (value, error) {
	if in.Kind() != jsonvalue.Array {
		return m.wrong(in, "cannot be "+name+"-formatted, only array")
	}
	out := m.Heap.Grow(nil, 16*in.Len())
	for i, v := range in.Elements() {
		if m.Step(4); i > 0 {
			out = m.Heap.AppendText(out, separator)
		}
		switch {
		case v.IsContainer():
			return m.wrong(v, "is not valid in a csv row")
		case v.Kind() == jsonvalue.String:
			out = m.appendEscaped(out, v.Text(), quote, special, replacements...)
		case v != null && !math.IsNaN(v.Float()):
			out = m.Heap.AppendJSON(out, v)
		}
	}
	return m.Heap.Finish(out), nil
}

func (m *machine) shellWords(in value) (value, error) {
	words := in.Elements()
	if in.Kind() != jsonvalue.Array {
		words = []value{in}
	}
	out := []byte{}
	for i, v := range words {
		if m.Step(4); i > 0 {
			out = m.Heap.AppendText(out, " ")
		}
		switch {
		case v.IsContainer():
			return m.wrong(v, "can not be escaped for shell")
		case v.Kind() == jsonvalue.String:
			out = m.appendEscaped(out, v.Text(), "'", "'", `'\''`)
		default:
			out = m.Heap.AppendJSON(out, v)
		}
	}
	return m.Heap.Finish(out), nil
}

func (m *machine) percentEncode(text string) value {
	const digits = "0123456789ABCDEF"
	out := m.Heap.Grow(nil, len(text)+3)
	for _, c := range stream.Bytes(text) {
		if out = m.Heap.Grow(out, 3); c|0x20-'a' < 26 || c-'0' < 10 || strings.IndexByte("-_.~", c) >= 0 {
			out = append(out, c)
		} else {
			out = append(out, '%', digits[c>>4], digits[c&15])
		}
	}
	return m.Heap.Finish(out)
}

func (m *machine) percentDecode(in value) (value, error) {
	out := m.Heap.Grow(nil, in.Len())
	var err error
	for text := in.Text(); text != "" && err == nil; {
		plain, rest, escaped := strings.Cut(text, "%")
		if out, text = append(out, plain...), rest; escaped {
			if err = hex.ErrLength; len(rest) >= 2 {
				out, err = hex.AppendDecode(out, stream.Bytes(rest[:2]))
				text = rest[2:]
			}
		}
	}
	if err != nil || !utf8.Valid(out) {
		return m.wrong(in, "is not a valid uri encoding")
	}
	return m.Heap.Finish(out), nil
}

func (m *machine) base64Decode(in value) (value, error) {
	text, _, _ := strings.Cut(in.Text(), "=")
	whole := text
	if len(text)%4 == 1 {
		whole = text + "A"
	}
	out, err := base64.RawStdEncoding.AppendDecode(m.Heap.Grow(nil, len(whole)), stream.Bytes(whole))
	switch {
	case err != nil || strings.ContainsAny(text, "\r\n"):
		return m.wrong(in, "is not valid base64 data")
	case len(whole) > len(text):
		return m.wrong(in, "trailing base64 byte found")
	}
	return m.Heap.String(stream.String(out)), nil
}
