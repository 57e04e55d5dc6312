package sqlfs

import (
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/whelk-sh/whelk/vfs"
)

// chunkSize is that of every chunk of a file but the last.
const chunkSize = 64 << 10

// body is content that is being written. It only ever grows, so a reader may share it.
type body struct {
	chunks entry  // a table of the full chunks, by offset
	full   int64  // the bytes in those
	lead   []byte // the end of the last of them, which the next signature covers too
	tail   []byte // the rest: up to a chunk
}

// appendTo adds to a body. A full tail becomes a chunk only when more follows, so the last chunk is always the tail.
func (t *tx) appendTo(ctx context.Context, b *body, p []byte) error {
	for len(p) > 0 {
		if len(b.tail) == chunkSize {
			if err := t.set(ctx, &b.chunks, t.chunkOf(b)); err != nil {
				return err
			}
			b.full += chunkSize
			b.lead, b.tail = bytes.Clone(b.tail[chunkSize-overlap:]), make([]byte, 0, chunkSize+crc32.Size)
			if err := t.settle(ctx, b); err != nil {
				return err
			}
		}
		n := min(len(p), chunkSize-len(b.tail))
		b.tail, p = append(slices.Grow(b.tail, n+crc32.Size), p[:n]...), p[n:]
	}
	return nil
}

// settle keeps what a long body holds in memory within bounds.
func (t *tx) settle(ctx context.Context, b *body) error {
	if b.full%(maxLeafEntries*chunkSize) == 0 {
		if err := t.seal(ctx, &b.chunks); err != nil {
			return err
		}
	}
	return t.spill(ctx)
}

// chunkOf makes a body's tail an object.
func (t *tx) chunkOf(b *body) entry {
	id := t.addChunk(b.tail)
	b.tail = slices.Clip(b.tail) // what follows it is now the object's checksum
	return entry{name: key(uint64(b.full)), size: int64(len(b.tail)), ref: id, signature: sign(b.lead, b.tail)}
}

func (t *tx) sealBody(ctx context.Context, e *entry) error {
	b := e.body
	switch {
	case e.size == 0:
	case b.full == 0:
		chunk := t.chunkOf(b)
		e.ref, e.signature = chunk.ref, chunk.signature
	default:
		if err := t.set(ctx, &b.chunks, t.chunkOf(b)); err != nil {
			return err
		}
		if err := t.seal(ctx, &b.chunks); err != nil {
			return err
		}
		e.ref = b.chunks.ref
	}
	e.body = nil
	return t.spill(ctx)
}

// reopen gives a stored file a body again, by reading its last chunk.
func (t *tx) reopen(ctx context.Context, e *entry) error {
	if e.body != nil {
		return nil
	}
	b, stored := new(body), file{tx: t, entry: *e}
	defer stored.releaseBuffer()
	if e.isLarge() {
		b.chunks.ref, b.full = e.ref, (e.size-1)/chunkSize*chunkSize
		lead, err := stored.Read(ctx, b.full-overlap, overlap)
		if err != nil {
			return err
		}
		b.lead = bytes.Clone(lead)
	}
	if e.size > 0 {
		tail, err := stored.Read(ctx, b.full, chunkSize)
		if err != nil {
			return err
		}
		b.tail = bytes.Clone(tail)
	}
	t.dropped += int64(len(b.tail))
	t.unsealed += int64(len(b.tail))
	e.ref, e.signature, e.body = ID{}, nil, b
	return nil
}

// file reads the content that an entry had when it was opened.
type file struct {
	tx *tx
	entry
	path   string
	chunk  []byte
	start  int64 // of chunk
	window int64 // how far beyond a chunk to fetch
	buffer *[chunkSize]byte
	closed bool
}

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

func (f *file) Info() vfs.Info {
	if f.path == "" {
		return f.info("")
	}
	_, name := vfs.Split(f.path)
	return f.info(name)
}

func (f *file) Read(ctx context.Context, offset int64, limit int) ([]byte, error) {
	if offset >= f.size {
		return nil, io.EOF
	}
	start, chunk := offset/chunkSize*chunkSize, f.chunk
	switch {
	case f.body != nil && start == f.body.full:
		chunk = f.body.tail
	case chunk == nil || start != f.start:
		var err error
		if f.chunk, err = f.load(ctx, start); err != nil {
			return nil, err
		}
		chunk, f.start = f.chunk, start
	}
	end := min(f.size-start, chunkSize, offset-start+int64(limit))
	if end > int64(len(chunk)) {
		return nil, ErrDamaged
	}
	return chunk[offset-start : end : end], nil
}

// chunkAt returns the ID of the chunk that starts at an offset.
func (f *file) chunkAt(ctx context.Context, start int64) (ID, error) {
	table := &f.entry
	if f.body != nil {
		table = &f.body.chunks
	} else if !f.isLarge() {
		return f.ref, nil
	}
	e, err := f.tx.lookup(ctx, table, key(uint64(start)))
	switch {
	case err != nil:
		return ID{}, err
	case e == nil:
		return ID{}, ErrDamaged
	}
	return e.ref, nil
}

func (f *file) load(ctx context.Context, start int64) (chunk []byte, err error) {
	t := f.tx
	id, err := f.chunkAt(ctx, start)
	if err != nil {
		return nil, err
	}
	if object, ok := t.pending[id]; ok {
		return object.payload(), nil
	}
	if t.remote {
		return f.fetch(ctx, id, start)
	}
	if f.buffer == nil {
		f.buffer = buffers.Get().(*[chunkSize]byte)
	}
	err = t.load(ctx, Request{IDs: []ID{id}}, func(_ ID, data []byte) error {
		chunk = f.buffer[:copy(f.buffer[:], data)]
		return nil
	})
	if err == nil && chunk == nil {
		err = errMissing
	}
	return chunk, err
}

func (f *file) releaseBuffer() {
	if f.buffer != nil {
		buffers.Put(f.buffer)
	}
	f.buffer, f.chunk = nil, nil
}

func (f *file) Close() {
	if !f.closed {
		f.closed = true
		f.releaseBuffer()
		f.tx.fileClosed()
	}
}

type draft struct {
	file
	charged   int64
	published bool
}

func (t *tx) Draft(context.Context, string) (vfs.Draft, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.openFiles++
	return &draft{tx: t, body: new(body)}, nil
}

func (d *draft) Append(ctx context.Context, p []byte) error {
	if err := d.tx.quota.Grow(int64(len(p))); err != nil {
		return err
	}
	d.charged += int64(len(p))
	err := d.tx.appendTo(ctx, d.body, p)
	d.size = d.body.full + int64(len(d.body.tail))
	return err
}

func (d *draft) refund() {
	d.tx.quota.Adjust(-d.charged)
	d.charged = 0
}

func (d *draft) Close() {
	if d.refund(); !d.closed && !d.published {
		d.tx.dropped += d.body.full
	}
	d.file.Close()
}
