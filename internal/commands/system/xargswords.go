package system

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

var errNoMoreWords = errors.New("no more words")

// wordReader splits the input of xargs.
type wordReader struct {
	*xargsOptions
	in              *command.Reader
	line, word      []byte
	elements        []string
	started, warned bool
}

// next returns a word, and whether a line ends with it.
func (r *wordReader) next(c *command.Call) (word string, endsLine bool, err error) {
	if c.Step(8); r.delimited {
		if item := r.in.Line(r.delimiter); item != nil {
			return string(command.Chomp(item, r.delimiter)), true, nil
		}
		return "", true, r.endError()
	}
	for len(r.elements) == 0 {
		if r.line = bytes.TrimLeft(r.line, " \t\n\r\v\f"); len(r.line) == 0 {
			if r.line = r.in.Line('\n'); r.line == nil {
				return "", true, r.endError()
			}
			continue
		}
		if first := !r.started; first && r.line[0] == '[' {
			r.started = true
			r.readJSON(c)
			continue
		}
		r.started = true
		if endsLine, err = r.scanWord(c); r.end != "" && string(r.word) == r.end {
			err = errNoMoreWords
		}
		return string(r.word), endsLine, err
	}
	word, r.elements = r.elements[0], r.elements[1:]
	return word, true, nil
}

func (r *wordReader) endError() error {
	if err := r.in.Err(); err != nil {
		return err
	}
	return errNoMoreWords
}

// readJSON reads all the input, and takes it as elements if it is an array and as text again if not.
func (r *wordReader) readJSON(c *command.Call) {
	text := budget.Append(&c.Meter, []byte(nil), r.line...)
	for chunk := r.in.Chunk(); chunk != nil; chunk = r.in.Chunk() {
		text = budget.Append(&c.Meter, text, chunk...)
	}
	elements, ok := jsonvalue.Words(&c.Meter, stream.String(text))
	if ok {
		text = nil
	}
	r.elements, r.line, r.in = elements, nil, stream.FromBytes(c.Budget, text)
}

// scanWord takes the word that the line starts with.
func (r *wordReader) scanWord(c *command.Call) (endsLine bool, err error) {
	r.word = r.word[:0]
	for len(r.line) > 0 {
		end := 0
		for end < len(r.line) && (r.line[end] > '\'' && r.line[end] != '\\' || r.isPlain(r.line[end])) {
			end++
		}
		c.Step(end/2 + 1)
		if r.word = budget.Append(&c.Meter, r.word, r.line[:end]...); end == len(r.line) {
			r.line = nil
			break
		}
		special, rest := r.line[end], r.line[end+1:]
		switch r.line = rest; special {
		case ' ', '\t', '\n':
			r.dropAfterNUL(c)
			return special == '\n', nil
		case '\\':
			r.word = budget.Append(&c.Meter, r.word, rest[:min(len(rest), 1)]...)
			if r.line = rest[min(len(rest), 1):]; string(rest) == "\n" {
				r.line = r.in.Line('\n')
			}
		default:
			quoted, after, closed := bytes.Cut(rest, []byte{special})
			if !closed {
				kind := [...]string{"double", "single"}[special&1]
				return true, fmt.Errorf("unmatched %s quote; by default quotes are special to xargs unless you use the -0 option", kind)
			}
			r.word, r.line = budget.Append(&c.Meter, r.word, quoted...), after
		}
	}
	r.dropAfterNUL(c)
	return true, nil
}

func (r *wordReader) isPlain(c byte) bool {
	if c == ' ' || c == '\t' {
		return r.placeholder != ""
	}
	return c != '\n' && c != '"' && c != '\'' && c != '\\'
}

func (r *wordReader) dropAfterNUL(c *command.Call) {
	word, _, found := bytes.Cut(r.word, []byte{0})
	if r.word = word; found && !r.warned {
		r.warned = true
		c.Warnf("WARNING: a NUL character occurred in the input.  It cannot be passed through in the argument list.  Did you mean to use the --null option?")
	}
}
