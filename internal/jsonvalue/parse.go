package jsonvalue

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// MaxDepth is how deep input may nest.
const MaxDepth = 10000

// Parse reads a text that holds exactly one value, which shares no memory with it. Errors are worded as jq's.
func Parse(m *budget.Meter, text string) (Value, error) {
	p := parsers.Get().(*parser)
	p.heap.Meter, p.decoder.heap = m, &p.heap
	v, err := p.decoder.only(text)
	*p = parser{}
	parsers.Put(p)
	return v, err
}

// parser is what Parse needs, which would cost more to allocate than a short text costs to parse.
type parser struct {
	heap    Heap
	decoder Decoder
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Parse is the function [Parse] on a heap.
func (h *Heap) Parse(text string) (Value, error) {
	return (&Decoder{heap: h}).only(text)
}

func (d *Decoder) only(text string) (Value, error) {
	d.chunk = stream.Bytes(text)
	d.heap.Meter.Scan(len(text))
	defer d.Close()
	v, err := d.Next()
	if errors.Is(err, io.EOF) {
		return v, errors.New("Expected JSON value") //nolint:staticcheck // jq's words
	}
	if err != nil {
		return v, err
	}
	if _, err = d.Next(); err == nil {
		return v, errors.New("Unexpected extra JSON values") //nolint:staticcheck // jq's words
	} else if !errors.Is(err, io.EOF) {
		return v, err
	}
	return v, nil
}

// Decoder reads a series of values.
type Decoder struct {
	// Events makes it return the [path, leaf] and [path] events of jq --stream instead of whole values.
	Events bool
	// Sequence reads RFC 7464: a record separator starts each value, and reading goes on there after an error.
	Sequence bool

	scanner
	heap     *Heap
	open     []frame // members gather on the heap's roots, each key before its value
	room     [4]frame
	value    Value // read, and not yet put in its container
	hasValue bool
	reported bool // the value is a container whose events are out
	events   []Value
	started  bool
	lost     bool // seeking a record separator
	memo     *memo
	objects  int
}

type frame struct {
	key      string
	base     int32 // on the roots
	count    int32
	isObject bool
	hasKey   bool
}

// Init readies a zero decoder. Source returns the next chunk of input, or nil at its end.
func (d *Decoder) Init(h *Heap, source func() []byte) { d.heap, d.source = h, source }

// Close releases the decoder's buffer.
func (d *Decoder) Close() {
	d.heap.Meter.Release(cap(d.token))
	d.token = nil
}

// Unread returns what is left of the current chunk.
func (d *Decoder) Unread() []byte { return d.chunk[d.pos:] }

// Path returns where in a value the decoder is.
func (d *Decoder) Path() Value {
	path := d.heap.NewArray(len(d.open))
	for _, f := range d.open {
		if f.isObject {
			path = d.heap.Push(path, Text(f.key))
		} else {
			path = d.heap.Push(path, Int(int(f.count)))
		}
	}
	return path
}

// Next returns the next value, or io.EOF.
func (d *Decoder) Next() (Value, error) {
	if !d.started {
		d.started, d.lost, d.open = true, d.Sequence, d.room[:0]
		if !d.skipByteOrderMark() {
			return Value{}, errors.New("Malformed BOM") //nolint:staticcheck // jq's words
		}
	}
	if d.lost && !d.seekRecord() {
		return Value{}, io.EOF
	}
	mark := d.heap.Mark()
	problem := ""
	for problem == "" && len(d.events) == 0 && (!d.hasValue || len(d.open) > 0) {
		problem = d.step()
	}
	d.heap.Forget(mark)
	switch {
	case problem == endOfInput:
		return Value{}, io.EOF
	case len(d.events) > 0 && problem == "":
		event := d.events[0]
		d.events = d.events[:copy(d.events, d.events[1:])]
		return d.heap.Keep(event), nil
	case problem != "":
		return Value{}, d.fail(problem)
	}
	if d.hasValue = false; d.Events {
		return d.heap.Array(d.Path(), d.heap.Keep(d.value)), nil
	}
	return d.heap.Keep(d.value), nil
}

const endOfInput = "EOF"

func (d *Decoder) fail(problem string) error {
	lines, column := d.position()
	d.hasValue, d.events = false, nil
	suffix := ""
	if d.Sequence {
		d.open = d.open[:0]
		if d.lost = d.pos == 0 || d.chunk[d.pos-1] != recordSeparator; d.lost && !strings.HasSuffix(problem, endOfInput) {
			suffix = " (need RS to resync)"
		}
	}
	return fmt.Errorf("%s at line %d, column %d%s", problem, lines+1, column, suffix)
}

func (d *Decoder) skipByteOrderMark() bool {
	const mark = "\xef\xbb\xbf"
	for i := range len(mark) {
		if d.pos == len(d.chunk) && !d.refill(d.heap.Meter) || d.chunk[d.pos] != mark[i] {
			return i == 0
		}
		d.pos++
	}
	d.chunk, d.pos, d.column = d.chunk[d.pos:], 0, 0
	return true
}

func (d *Decoder) seekRecord() bool {
	for {
		if i := bytes.IndexByte(d.chunk[d.pos:], recordSeparator); i >= 0 {
			d.pos, d.lost = d.pos+i+1, false
			return true
		}
		if d.pos = len(d.chunk); !d.refill(d.heap.Meter) {
			return false
		}
	}
}

// step reads one token, and returns what is wrong with it.
func (d *Decoder) step() string {
	chunk, pos := d.chunk, d.pos
	for pos < len(chunk) && chunk[pos] <= ' ' && endsWord[chunk[pos]] {
		pos++
	}
	if pos == len(chunk) {
		switch d.pos = pos; {
		case d.refill(d.heap.Meter):
			return ""
		case len(d.open) > 0:
			return "Unfinished JSON term at EOF"
		}
		return endOfInput
	}
	d.pos = pos + 1
	switch c := chunk[pos]; c {
	case '"':
		return d.readString()
	case ':':
		return d.colon()
	case ',':
		return d.comma()
	case '[', '{':
		return d.begin(c == '{')
	case ']':
		return d.endArray()
	case '}':
		return d.endObject()
	case recordSeparator:
		if d.Sequence && len(d.open) > 0 {
			return "Truncated value"
		} else if d.Sequence {
			return ""
		}
	}
	d.pos = pos
	return d.readWord()
}

const missingSeparator = "Expected separator between values"

func (d *Decoder) found(v Value) string {
	if d.hasValue {
		return missingSeparator
	}
	d.value, d.hasValue, d.reported = v, true, false
	return ""
}

func (d *Decoder) readString() string {
	text, plain, closed := d.quoted(d.heap.Meter)
	switch {
	case !closed:
		return "Unfinished string at EOF"
	case plain:
		return d.found(d.intern(text))
	}
	mark := d.heap.Mark()
	v, problem := d.heap.unescape(text)
	if d.heap.roots = d.heap.roots[:mark]; problem != "" {
		return problem
	}
	return d.found(v)
}

func (d *Decoder) readWord() string {
	mark := d.heap.Mark()
	v, problem := d.heap.parseWord(d.word(d.heap.Meter, d.Sequence))
	if d.heap.roots = d.heap.roots[:mark]; problem == "" {
		problem = d.found(v)
	}
	if d.pos == len(d.chunk) {
		if problem != "" {
			problem += " at EOF"
		} else if d.Sequence && len(d.open) == 0 && v.Kind() == Number {
			problem = "Potentially truncated top-level numeric value at EOF"
		}
		return problem
	}
	switch c := d.chunk[d.pos]; {
	case problem != "":
		d.pos++
	case len(d.open) > 0:
	case c == recordSeparator && v.Kind() == Number:
		d.pos++
		return "Potentially truncated top-level numeric value"
	case c == ',' || c == ':' || c == ']' || c == '}': // jq meets the mistake before it hands over the value
		d.hasValue = false
	}
	return problem
}

func (h *Heap) parseWord(word string) (Value, string) {
	switch {
	case word == "true", word == "false":
		return Bool(word[0] == 't'), ""
	case word == "null":
		return Value{}, ""
	case word[0] == 't', word[0] == 'f', strings.HasPrefix(word, "nu"):
		return Value{}, "Invalid literal"
	case word[0] == '\'':
		return Value{}, `Invalid string literal; expected ", but got '`
	}
	if v, ok := h.ParseNumber(word); ok {
		return v, ""
	}
	return Value{}, "Invalid numeric literal"
}

func (d *Decoder) begin(isObject bool) string {
	switch {
	case len(d.open) >= MaxDepth:
		return "Exceeds depth limit for parsing"
	case d.hasValue:
		return missingSeparator
	}
	d.open = append(d.open, frame{base: int32(d.heap.Mark()), isObject: isObject})
	return ""
}

func (d *Decoder) top() *frame {
	if len(d.open) == 0 {
		return nil
	}
	return &d.open[len(d.open)-1]
}

func (d *Decoder) colon() string {
	top := d.top()
	switch {
	case !d.hasValue:
		return "Expected string key before ':'"
	case top == nil || !top.isObject || top.hasKey:
		return "':' not as part of an object"
	case d.value.Kind() != String:
		return "Object keys must be strings"
	}
	if top.hasKey, d.hasValue = true, false; d.Events {
		d.heap.Meter.Reserve(max(d.value.Len()-len(top.key), 0))
		d.heap.Meter.Release(max(len(top.key)-d.value.Len(), 0))
		top.key = d.value.bytes()
	} else {
		d.heap.push(d.value)
	}
	return ""
}

const missingKey = "Objects must consist of key:value pairs"

func (d *Decoder) comma() string {
	top := d.top()
	switch {
	case !d.hasValue || top == nil:
		return "Expected value before ','"
	case top.isObject && !top.hasKey:
		return missingKey
	}
	d.attach(top)
	return ""
}

func (d *Decoder) attach(top *frame) {
	d.heap.Meter.Step(8)
	if !d.Events {
		d.heap.push(d.value)
	} else if !d.reported {
		d.events = append(d.events, d.heap.Array(d.Path(), d.value))
	}
	top.count++
	top.hasKey, d.hasValue = false, false
}

func (d *Decoder) endArray() string {
	top := d.top()
	switch {
	case top == nil || top.isObject:
		return "Unmatched ']'"
	case !d.hasValue && top.count > 0:
		return "Expected another array element"
	}
	return d.end(top)
}

func (d *Decoder) endObject() string {
	top := d.top()
	switch {
	case top != nil && d.hasValue && !top.hasKey:
		return missingKey
	case top == nil || !top.isObject || top.hasKey && !d.hasValue:
		return "Unmatched '}'"
	case !d.hasValue && top.count > 0:
		return "Expected another key-value pair"
	}
	return d.end(top)
}

func (d *Decoder) end(top *frame) string {
	if d.hasValue {
		d.attach(top)
	}
	h := d.heap
	if d.Events && top.count > 0 {
		top.count--
		d.events = append(d.events, h.Array(d.Path()))
		h.Meter.Release(len(top.key))
		d.open = d.open[:len(d.open)-1]
		d.hasValue, d.reported = len(d.open) > 0, true
		return ""
	}
	var v Value
	switch {
	case d.Events && top.isObject:
		v = h.NewObject(0)
	case d.Events:
		v = h.NewArray(0)
	case top.isObject:
		v = d.object(h.roots[top.base:])
	default:
		v = h.Array(h.roots[top.base:]...)
	}
	if !d.Events {
		h.roots = h.roots[:top.base]
	}
	d.open = d.open[:len(d.open)-1]
	return d.found(v)
}
