package object

import (
	"compress/zlib"
	"encoding/binary"
	"hash/adler32"
	"io"
	"math"
	"slices"
	"sync"

	format "github.com/go-git/go-git/v6/plumbing/format/config"
	"github.com/go-git/go-git/v6/plumbing/format/objfile"
	"github.com/go-git/go-git/v6/plumbing/format/packfile"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/internal/budget"
)

// Cursor reads bytes that come in blocks. It is an io.ByteReader, so inflating takes no more than it needs.
type Cursor struct {
	Meter *budget.Meter
	// From returns some bytes at an offset, or none at the end.
	From  func(offset int64) []byte
	block []byte
	end   int64 // the offset after the block
}

// Offset is that of the next byte.
func (c *Cursor) Offset() int64 { return c.end - int64(len(c.block)) }

// MoveTo sets the offset of the next byte.
func (c *Cursor) MoveTo(offset int64) { c.block, c.end = nil, offset }

func (c *Cursor) fill() bool {
	c.block = c.From(c.end)
	c.block = c.block[:min(len(c.block), 1024)]
	c.Meter.Step(len(c.block) >> 1)
	c.end += int64(len(c.block))
	return len(c.block) > 0
}

// ReadByte implements io.ByteReader.
func (c *Cursor) ReadByte() (byte, error) {
	if len(c.block) == 0 && !c.fill() {
		return 0, io.EOF
	}
	b := c.block[0]
	c.block = c.block[1:]
	return b, nil
}

func (c *Cursor) Read(p []byte) (int, error) {
	if len(c.block) == 0 && !c.fill() {
		return 0, io.EOF
	}
	n := copy(p, c.block)
	c.block = c.block[n:]
	return n, nil
}

var inflaters, deflaters sync.Pool

// Inflate reads a zlib stream of a known size.
func Inflate(from *Cursor, size uint64) []byte {
	var err error
	stream, _ := inflaters.Get().(io.ReadCloser)
	if resetter, ok := stream.(zlib.Resetter); ok {
		err = resetter.Reset(from, nil)
	} else {
		stream, err = zlib.NewReader(from)
	}
	requireSound(err)
	data := readExactly(from.Meter, stream, size)
	inflaters.Put(stream)
	return data
}

// ReadLoose decodes the file of a loose object.
func ReadLoose(m *budget.Meter, id ID, file []byte) (Kind, []byte) {
	stream, err := objfile.NewReader(&Cursor{Meter: m, From: func(offset int64) []byte { return file[offset:] }}, format.SHA1)
	requireSound(err)
	defer stream.Close()
	kind, size, err := stream.Header()
	if err != nil || kind.IsDelta() || size < 0 {
		fail.Fatal("loose object %s is corrupt", id)
	}
	data := readExactly(m, stream, uint64(size))
	if IDOf(stream.Hash()) != id {
		fail.Fatal("hash mismatch %s", id)
	}
	return Kind(kind), data
}

func requireSound(err error) {
	if err != nil {
		fail.Fatal("corrupt object: %v", err)
	}
}

func reserve(m *budget.Meter, size uint64) { m.Reserve(int(min(size, math.MaxInt>>1))) }

func readExactly(m *budget.Meter, stream io.Reader, size uint64) []byte {
	reserve(m, size)
	data := make([]byte, size)
	for chunk := range slices.Chunk(data, 1<<18) {
		m.Step(len(chunk) >> 2)
		_, err := io.ReadFull(stream, chunk)
		requireSound(err)
	}
	if n, err := stream.Read(make([]byte, 1)); n > 0 || err != io.EOF {
		fail.Fatal("corrupt object: its size or checksum is wrong")
	}
	return data
}

// Deflate writes a zlib stream of a header and data.
func Deflate(m *budget.Meter, out io.Writer, header, data []byte) {
	if size := len(header) + len(data); size <= 2048 { // it fills one disk block either way, and a compressor is slow to start
		stored := append(make([]byte, 0, size+11), 0x78, 1, 1, byte(size), byte(size>>8), ^byte(size), ^byte(size>>8))
		stored = append(append(stored, header...), data...)
		_, _ = out.Write(binary.BigEndian.AppendUint32(stored, adler32.Checksum(stored[7:])))
		return
	}
	const compressor = 1200 << 10
	m.Reserve(compressor)
	defer m.Release(compressor)
	stream, ok := deflaters.Get().(*zlib.Writer)
	if !ok {
		stream, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
	}
	stream.Reset(out)
	_, _ = stream.Write(header) // out keeps its own errors
	for chunk := range slices.Chunk(data, 1<<18) {
		m.Step(2 * len(chunk))
		_, _ = stream.Write(chunk)
	}
	_ = stream.Close()
	deflaters.Put(stream)
}

// ApplyDelta returns the object that a pack's delta makes of its base.
func ApplyDelta(m *budget.Meter, base, delta []byte) []byte {
	_, n := binary.Uvarint(delta) // it starts with the sizes of the base and the result
	size, k := binary.Uvarint(delta[max(n, 0):])
	if n <= 0 || k <= 0 {
		fail.Fatal("corrupt delta in a pack")
	}
	reserve(m, size)
	m.Step(len(delta) + int(size>>6))
	result, err := packfile.PatchDelta(base, delta)
	requireSound(err)
	return result
}
