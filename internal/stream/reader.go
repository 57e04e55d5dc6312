package stream

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/bits"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Source is where a Reader's bytes come from.
type Source interface {
	// Next returns more bytes, valid until the next call, or an error: io.EOF at the end.
	Next() ([]byte, error)
	Close()
}

// SeekableSource is a Source over a regular file.
type SeekableSource interface {
	Source
	// Remaining is the number of bytes that Next has not yet returned.
	Remaining() int64
	// Advance moves the position by n bytes, which may be negative.
	Advance(n int64)
}

// Reader is a buffered input. What it returns belongs to it: callers must not change it, nor use it after the next
// call. An error ends the input early and is kept for [Reader.Err].
type Reader struct {
	buf    []byte
	pos    int
	source Source
	meter  budget.Meter
	carry  []byte // a line that spans chunks
	err    error
}

// Init readies a zero Reader.
func (r *Reader) Init(b *budget.Budget, source Source) { r.meter.Budget, r.source = b, source }

// NewReader returns a reader of source. It must be closed.
func NewReader(b *budget.Budget, source Source) *Reader {
	r := new(Reader)
	r.Init(b, source)
	return r
}

// FromBytes returns a reader of data, which the caller has charged. It need not be closed.
func FromBytes(b *budget.Budget, data []byte) *Reader {
	return &Reader{buf: data, meter: budget.Meter{Budget: b}}
}

// Close releases the reader and its source.
func (r *Reader) Close() {
	if r.source != nil {
		r.source.Close()
	}
	r.meter.ReleaseTo(0)
	r.buf, r.pos, r.source, r.carry = nil, 0, nil, nil
}

// Source returns where the bytes come from, or nil if they are all in memory.
func (r *Reader) Source() Source { return r.source }

// Err returns the error that ended the input, if any, and forgets it.
func (r *Reader) Err() error {
	err := r.err
	r.err = nil
	return err
}

func (r *Reader) fill() bool {
	for r.pos == len(r.buf) {
		if r.source == nil {
			return false
		}
		// The charge comes first, since it may let another task read.
		if r.meter.Scan(len(r.buf)); r.pos < len(r.buf) || r.source == nil {
			continue
		}
		r.buf, r.pos = nil, 0
		chunk, err := r.source.Next()
		if err != nil {
			if err != io.EOF { //nolint:errorlint // sources return it bare
				r.err = err
			}
			return false
		}
		r.buf, r.pos = chunk, 0
	}
	return true
}

// Peek returns the next bytes without consuming them: at least one, or nil at the end.
func (r *Reader) Peek() []byte {
	if !r.fill() {
		return nil
	}
	return r.buf[r.pos:]
}

// Consume drops n of the bytes that Peek returned.
func (r *Reader) Consume(n int) { r.pos = min(r.pos+n, len(r.buf)) }

// Buffered is the number of bytes that can be read without waiting.
func (r *Reader) Buffered() int { return len(r.buf) - r.pos }

// Chunk returns the next bytes: at least one, or nil at the end.
func (r *Reader) Chunk() []byte {
	chunk := r.Peek()
	r.pos += len(chunk)
	return chunk
}

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	if !r.fill() {
		return 0, r.endError()
	}
	n := copy(p, r.buf[r.pos:])
	r.pos += n
	return n, nil
}

// ReadByte implements io.ByteReader.
func (r *Reader) ReadByte() (byte, error) {
	if !r.fill() {
		return 0, r.endError()
	}
	r.pos++
	return r.buf[r.pos-1], nil
}

func (r *Reader) endError() error {
	if err := r.Err(); err != nil {
		return err
	}
	return io.EOF
}

// Line returns the next line with its delimiter, which only the last line may lack, or nil at the end.
func (r *Reader) Line(delimiter byte) []byte {
	r.meter.Step(2)
	rest := r.buf[r.pos:]
	if len(rest) == 0 {
		rest = r.Peek()
	}
	if i := bytes.IndexByte(rest, delimiter); i >= 0 {
		r.pos += i + 1
		return rest[:i+1]
	}
	if rest == nil || r.source == nil {
		return r.Chunk()
	}
	r.carry = r.carry[:0]
	for ; rest != nil; rest = r.Peek() {
		i := bytes.IndexByte(rest, delimiter)
		if i >= 0 {
			rest = rest[:i+1]
		}
		r.pos += len(rest)
		r.carry = budget.Append(&r.meter, r.carry, rest...)
		if i >= 0 {
			break
		}
	}
	return r.carry
}

// Lines returns as many whole lines as are at hand, at least one, or nil at the end. Scanning such blocks is much
// faster than calling Line.
func (r *Reader) Lines(delimiter byte) []byte {
	rest := r.Peek()
	if i := LastIndexByte(rest, delimiter); i >= 0 {
		r.pos += i + 1
		return rest[:i+1]
	}
	return r.Line(delimiter)
}

// LastIndexByte is bytes.LastIndexByte, eight bytes at a time.
func LastIndexByte(text []byte, c byte) int {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	end := len(text)
	for ; end >= 8; end -= 8 {
		w := binary.LittleEndian.Uint64(text[end-8:]) ^ ones*uint64(c)
		if found := ^(w&lows + lows | w | lows); found != 0 {
			return end - 1 - bits.LeadingZeros64(found)>>3
		}
	}
	return bytes.LastIndexByte(text[:end], c)
}

// Unread puts back tail, the end of what the last call returned, for the next reader.
func (r *Reader) Unread(tail []byte) {
	switch n := len(tail); {
	case n == 0:
	case n <= r.pos && &r.buf[r.pos-n] == &tail[0]:
		r.pos -= n
	default:
		rest := r.buf[r.pos:]
		r.meter.ReleaseTo(cap(r.carry)) // what the last such call held
		r.meter.Reserve(n + len(rest))
		r.buf, r.pos = append(tail[:n:n], rest...), 0
		if len(rest) == 0 {
			r.buf = bytes.Clone(tail)
		}
	}
}

// All returns the rest of the input in a slice of the caller's own, charged to m.
func (r *Reader) All(m *budget.Meter) []byte {
	var all []byte
	if size, ok := r.Remaining(); ok {
		all = budget.Grow(m, all, int(min(size, math.MaxInt)))
	}
	for chunk := r.Chunk(); chunk != nil; chunk = r.Chunk() {
		all = budget.Append(m, all, chunk...)
	}
	return all
}

// Remaining returns the number of bytes left, if the input is a regular file.
func (r *Reader) Remaining() (int64, bool) {
	file, ok := r.source.(SeekableSource)
	if !ok {
		return 0, false
	}
	return file.Remaining() + int64(r.Buffered()), true
}

// Skip drops up to n bytes, without reading those of a regular file, and returns how many. In a regular file n may
// be negative, to go back over what has been read.
func (r *Reader) Skip(n int64) int64 {
	if file, ok := r.source.(SeekableSource); ok && (n < 0 || n > int64(r.Buffered())) {
		n = min(n, file.Remaining()+int64(r.Buffered()))
		file.Advance(n - int64(r.Buffered()))
		r.buf, r.pos = nil, 0
		return n
	}
	var skipped int64
	for skipped < n && r.fill() {
		step := min(n-skipped, int64(r.Buffered()))
		r.pos += int(step)
		skipped += step
	}
	return skipped
}

// Ready reports whether reading would return at once, with data or with the end.
func (r *Reader) Ready() bool {
	slow, ok := r.source.(interface{ Ready() bool })
	return !ok || r.Buffered() > 0 || slow.Ready()
}

// Text is a Source of bytes in memory, which its owner has charged.
type Text struct{ Data []byte }

// Next implements Source.
func (t *Text) Next() (data []byte, err error) {
	if data, t.Data = t.Data, nil; len(data) == 0 {
		err = io.EOF
	}
	return data, err
}

// Close implements Source.
func (*Text) Close() {}
