package languages

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

// jqInputs reads jq's files as one stream.
type jqInputs struct {
	*jqRun
	files   []string
	file    *command.Reader
	name    string
	decoder jsonvalue.Decoder
	chunk   []byte // the last that was read
	unread  []byte // of it, with -R
	lines   int    // in the file, before the chunk

	started, ended, failed bool
}

// read returns the next chunk of the stream, or nil.
func (in *jqInputs) read() []byte {
	for {
		if in.file != nil {
			in.lines += bytes.Count(in.chunk, newline)
			if in.chunk = in.file.Chunk(); in.chunk != nil {
				return in.chunk
			}
			if err := in.file.Err(); err != nil {
				in.call.Warnf("error: %s", err)
				in.failed = true
			}
			in.close()
		}
		if len(in.files) == 0 {
			return nil
		}
		name := in.files[0]
		file, err := in.call.Open(name)
		if in.files, in.name, in.lines = in.files[1:], name, 0; name == "-" {
			in.name = "<stdin>"
		}
		if in.file = file; err != nil {
			in.call.Warnf("error: Could not open file %s: %s", name, err)
			in.file, in.failed = nil, true
		}
	}
}

var newline = []byte{'\n'}

func (in *jqInputs) close() {
	if in.file != nil {
		in.call.Close(in.file)
		in.file = nil
	}
}

// Position counts as jq does, which reads a whole line before it parses any of it.
func (in *jqInputs) Position() (name string, lines int) {
	if in.chunk == nil {
		return in.name, in.lines
	}
	in.call.Scan(len(in.chunk))
	if in.rawInput {
		return in.name, in.lines + bytes.Count(in.chunk[:len(in.chunk)-len(in.unread)], newline)
	}
	const lineBuffer = 4096
	unread := in.decoder.Unread()
	lines = in.lines + bytes.Count(in.chunk[:len(in.chunk)-len(unread)], newline)
	if bytes.Contains(unread[:min(len(unread), lineBuffer)], newline) {
		lines++
	}
	return in.name, lines
}

func (in *jqInputs) Next() (jsonvalue.Value, error) {
	if !in.started {
		if in.started = true; in.files == nil {
			in.files = []string{"-"}
		}
		in.decoder.Events, in.decoder.Sequence = in.events, in.sequence
		in.decoder.Init(&in.heap, in.read)
	}
	switch {
	case in.ended:
		return jsonvalue.Value{}, io.EOF
	case in.rawInput && in.slurp:
		in.ended = true
		return wholeText(&in.heap, in.read), nil
	case in.rawInput:
		return in.line()
	case in.slurp:
		return in.all()
	}
	return in.value()
}

func (in *jqInputs) value() (jsonvalue.Value, error) {
	if in.ended {
		return jsonvalue.Value{}, io.EOF
	}
	v, err := in.decoder.Next()
	if err != nil && !in.sequence {
		if in.ended = true; in.eventErrors && !errors.Is(err, io.EOF) {
			return in.heap.Array(in.heap.String(err.Error()), in.decoder.Path()), nil
		}
	}
	return v, err
}

func (in *jqInputs) all() (jsonvalue.Value, error) {
	h := &in.heap
	all := h.NewArray(2)
	for mark := h.Mark(); ; h.Forget(mark) {
		switch v, err := in.value(); {
		case err == nil:
			all = h.Push(all, v)
		case errors.Is(err, io.EOF):
			in.ended = true
			return all, nil
		case in.sequence:
			in.call.Warnf("ignoring parse error: %s", err)
		default:
			return v, err
		}
	}
}

func (in *jqInputs) line() (jsonvalue.Value, error) {
	var start []byte // of a line that spans chunks
	for {
		line, rest, ended := bytes.Cut(in.unread, newline)
		if in.unread = rest; ended && start == nil {
			return in.heap.String(stream.String(line)), nil
		}
		if start = in.heap.AppendText(start, stream.String(line)); !ended {
			if in.unread = in.read(); in.unread != nil {
				continue
			}
		}
		if start == nil {
			return jsonvalue.Value{}, io.EOF
		}
		return finishText(&in.heap, start), nil
	}
}

func wholeText(h *jsonvalue.Heap, read func() []byte) jsonvalue.Value {
	var text []byte
	for chunk := read(); chunk != nil; chunk = read() {
		text = h.AppendText(text, stream.String(chunk))
	}
	return finishText(h, text)
}

func finishText(h *jsonvalue.Heap, text []byte) jsonvalue.Value {
	if utf8.Valid(text) {
		return h.Finish(text)
	}
	return h.String(stream.String(text))
}
