package object

import (
	"compress/zlib"
	"encoding/binary"
	"hash/adler32"
	"io"
	"math"
	"slices"
	"sync"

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

// Inflate reads a zlib stream, whose size header gives, once it has read what precedes the content.
func Inflate(from *Cursor, header func(io.Reader) int64) []byte {
	var err error
	stream, _ := inflaters.Get().(io.ReadCloser)
	if resetter, ok := stream.(zlib.Resetter); ok {
		err = resetter.Reset(from, nil)
	} else {
		stream, err = zlib.NewReader(from)
	}
	if err != nil {
		fail.Fatal("corrupt object: %v", err)
	}
	data := allocate(from.Meter, uint64(header(stream)))
	for chunk := range slices.Chunk(data, 1<<18) {
		from.Meter.Step(len(chunk) >> 2)
		if _, err := io.ReadFull(stream, chunk); err != nil {
			fail.Fatal("corrupt object: %v", err)
		}
	}
	if n, err := stream.Read(make([]byte, 1)); n > 0 || err != io.EOF {
		fail.Fatal("corrupt object: its size or checksum is wrong")
	}
	inflaters.Put(stream)
	return data
}

func allocate(m *budget.Meter, size uint64) []byte {
	m.Reserve(int(min(size, math.MaxInt>>1)))
	return make([]byte, size)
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
	need := func(ok bool) {
		if !ok {
			fail.Fatal("corrupt delta in a pack")
		}
	}
	baseSize, n := binary.Uvarint(delta)
	need(n > 0 && baseSize == uint64(len(base)))
	size, k := binary.Uvarint(delta[n:])
	need(k > 0)
	result := allocate(m, size)[:0]
	for delta = delta[n+k:]; len(delta) > 0; {
		op := delta[0]
		delta = delta[1:]
		var piece []byte
		if op < 0x80 {
			need(op > 0 && int(op) <= len(delta))
			piece, delta = delta[:op], delta[op:]
		} else {
			var packed uint64 // four bytes of offset and three of length, of which op says which are given
			for bit := range 7 {
				if op>>bit&1 != 0 {
					need(len(delta) > 0)
					packed, delta = packed|uint64(delta[0])<<(8*bit), delta[1:]
				}
			}
			offset, length := packed&math.MaxUint32, packed>>32
			if length == 0 {
				length = 1 << 16
			}
			need(offset+length <= baseSize)
			piece = base[offset : offset+length]
		}
		need(len(piece) <= cap(result)-len(result))
		m.Step(2 + len(piece)>>6)
		result = append(result, piece...)
	}
	need(uint64(len(result)) == size)
	return result
}
