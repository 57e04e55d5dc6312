// Package stream moves bytes between commands, and charges the run for them.
//
// A [Reader] or [Writer] is what Unix calls an open file description: every command that inherits it shares its
// buffer and its position, so order is exact and nothing needs flushing between commands.
package stream

import (
	"fmt"
	"strconv"
	"sync"
	"unsafe"

	"github.com/whelk-sh/whelk/internal/budget"
)

// BlockSize is the size of a pipe and of most buffers.
const BlockSize = 64 << 10

var blocks = sync.Pool{New: func() any { return new([BlockSize]byte) }}

func getBlock(b *budget.Budget) []byte {
	b.Hold(BlockSize)
	return blocks.Get().(*[BlockSize]byte)[:0]
}

func putBlock(b *budget.Budget, block []byte) {
	if block != nil {
		b.Drop(BlockSize)
		blocks.Put((*[BlockSize]byte)(block[:BlockSize]))
	}
}

// sink takes what does not fit in a writer's buffer. It keeps no reference to p.
type sink interface {
	overflow(w *Writer, p []byte)
}

// Writer is a buffered output. Its methods never return an error: a limit or a closed pipe unwinds the command, and
// any other failure is kept for [Writer.TakeError], which the shell reports when the command ends.
type Writer struct {
	buf  []byte
	sink sink
	err  error
}

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (int, error) {
	w.Put(p)
	return len(p), nil
}

// Put writes p.
func (w *Writer) Put(p []byte) {
	if len(p) <= cap(w.buf)-len(w.buf) {
		w.buf = append(w.buf, p...)
		return
	}
	w.sink.overflow(w, p)
}

// PutString writes s.
func (w *Writer) PutString(s string) { w.Put(Bytes(s)) }

// PutByte writes c.
func (w *Writer) PutByte(c byte) {
	if len(w.buf) < cap(w.buf) {
		w.buf = append(w.buf, c)
		return
	}
	w.sink.overflow(w, everyByte[c:][:1])
}

var everyByte = func() (all [256]byte) {
	for c := range all {
		all[c] = byte(c)
	}
	return all
}()

// PutLine writes s and a newline.
func (w *Writer) PutLine(s string) {
	w.PutString(s)
	w.PutByte('\n')
}

// Spare returns the unused end of the buffer, to append a little to and give to PutSpare, with no charge or write in
// between.
func (w *Writer) Spare() []byte { return w.buf[len(w.buf):] }

// PutSpare writes what was appended to [Writer.Spare], which is in place already unless it did not fit.
func (w *Writer) PutSpare(p []byte) {
	if len(p) <= cap(w.buf)-len(w.buf) {
		w.buf = w.buf[:len(w.buf)+len(p)]
		return
	}
	w.sink.overflow(w, p)
}

// PutInt writes n in decimal.
func (w *Writer) PutInt(n int64) { w.PutSpare(strconv.AppendInt(w.Spare(), n, 10)) }

// Repeat writes c n times, without allocating them.
func (w *Writer) Repeat(c byte, n int) {
	for n > 0 {
		w.PutByte(c)
		room := w.Spare()[:min(n-1, cap(w.buf)-len(w.buf))]
		for i := range room {
			room[i] = c
		}
		w.buf, n = w.buf[:len(w.buf)+len(room)], n-1-len(room)
	}
}

// Printf writes in the manner of fmt.Printf. A script must not choose its widths.
func (w *Writer) Printf(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

// Copy writes the rest of r.
func (w *Writer) Copy(r *Reader) {
	for chunk := r.Chunk(); chunk != nil; chunk = r.Chunk() {
		w.Put(chunk)
	}
}

// Wanted reports whether anyone still reads the output, and now and then gives the reader a turn to decide. A search
// or walk asks between files, so that `| head` stops it at once.
func (w *Writer) Wanted() bool {
	p, ok := w.sink.(*Pipe)
	return !ok || p.wanted()
}

// Persist sets whether a closed pipe discards what is written instead of ending the command, and returns the old setting.
func (w *Writer) Persist(on bool) (was bool) {
	if p, ok := w.sink.(*Pipe); ok {
		was, p.persist = p.persist, on
	}
	return was
}

// IsPipe reports whether w writes to a pipe or a command substitution.
func (w *Writer) IsPipe() bool {
	switch w.sink.(type) {
	case *Pipe, *Buffer:
		return true
	}
	return false
}

// TakeError returns the first failure since it was last called.
func (w *Writer) TakeError() error {
	err := w.err
	w.err = nil
	return err
}

// Bytes returns the bytes of s without copying. They must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// String returns p as a string without copying. It is valid only while p is unchanged.
func String(p []byte) string { return unsafe.String(unsafe.SliceData(p), len(p)) }

// Buffer is a Writer that keeps everything, charged as memory until Free.
type Buffer struct {
	Writer
	meter budget.Meter
	small [48]byte
}

// NewBuffer returns an empty buffer.
func NewBuffer(b *budget.Budget) *Buffer {
	buffer := new(Buffer)
	buffer.Init(b)
	return buffer
}

// Init readies a zero or freed buffer.
func (b *Buffer) Init(run *budget.Budget) {
	b.meter.Budget, b.sink, b.buf = run, b, b.small[:0]
}

func (b *Buffer) overflow(w *Writer, p []byte) { w.buf = budget.Append(&b.meter, w.buf, p...) }

// Bytes returns what has been written.
func (b *Buffer) Bytes() []byte { return b.buf }

// Reset empties the buffer and keeps its room.
func (b *Buffer) Reset() { b.buf = b.buf[:0] }

// Free returns the buffer's memory.
func (b *Buffer) Free() {
	b.meter.ReleaseTo(0)
	b.buf = nil
}

// Drain is a Writer that passes its bytes to a function, a block at a time.
type Drain struct {
	Writer
	budget   *budget.Budget
	target   Target
	buffered bool
}

// Target is where a Drain leads. It keeps no reference to p.
type Target interface{ Accept(p []byte) error }

// TargetFunc makes a function a Target.
type TargetFunc func(p []byte) error

// Accept calls f.
func (f TargetFunc) Accept(p []byte) error { return f(p) }

// Init readies d. Unless it is buffered, each write reaches the target at once; if it is, it must be freed.
func (d *Drain) Init(b *budget.Budget, target Target, buffered bool) {
	d.budget, d.target, d.buffered, d.sink = b, target, buffered, d
}

// Direct returns an unbuffered writer to target.
func Direct(b *budget.Budget, target Target) *Writer {
	d := new(Drain)
	d.Init(b, target, false)
	return &d.Writer
}

// Discard is a Target that keeps nothing.
var Discard Target = TargetFunc(func([]byte) error { return nil })

func (d *Drain) overflow(w *Writer, p []byte) {
	d.budget.Scan(len(w.buf) + len(p))
	d.Flush()
	if !d.buffered || len(p) >= BlockSize {
		d.pass(p)
		return
	}
	if w.buf == nil {
		w.buf = getBlock(d.budget)
	}
	w.buf = append(w.buf, p...)
}

func (d *Drain) pass(p []byte) {
	if err := d.target.Accept(p); err != nil && d.err == nil {
		d.err = err
	}
}

// Pending is the number of bytes that have not reached the target.
func (d *Drain) Pending() int { return len(d.buf) }

// Flush passes on what is buffered. The target must copy it before it lets another task run.
func (d *Drain) Flush() {
	if p := d.buf; len(p) > 0 {
		d.buf = p[:0]
		d.pass(p)
	}
}

// Free drops what is buffered and returns the buffer.
func (d *Drain) Free() {
	putBlock(d.budget, d.buf)
	d.buf = nil
}
