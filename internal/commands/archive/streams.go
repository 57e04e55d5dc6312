package archive

import (
	"compress/gzip"
	"errors"
	"io"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/stream"
)

// What compression costs: the tables of a compressor and of a decompressor, and the steps for a byte through each.
const (
	deflaterSize = 1200 << 10
	inflaterSize = 128 << 10
	bzip2Size    = 4 << 20
	deflateSteps = 8
	inflateSteps = 1
	pieceSize    = 16 << 10
)

// meteredReader charges for what a decompressor produces.
type meteredReader struct {
	c *command.Call
	r io.Reader
}

func (m meteredReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p[:min(len(p), pieceSize)])
	m.c.Step(inflateSteps*n + 1)
	return n, err
}

// meteredWriter charges for what a compressor is given.
type meteredWriter struct {
	c *command.Call
	w io.Writer
}

func (m meteredWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		piece := p[written:min(written+pieceSize, len(p))]
		m.c.Step(deflateSteps * len(piece))
		_, err = m.w.Write(piece)
		written += len(piece)
	}
	return written, err
}

type countingWriter struct {
	w io.Writer
	n int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.n += int64(len(p))
	return w.w.Write(p)
}

// copier is io.Copy with one buffer for all of a command's files.
type copier struct{ buffer []byte }

func (b *copier) copy(c *command.Call, w io.Writer, r io.Reader) (int64, error) {
	if b.buffer == nil {
		c.Reserve(pieceSize)
		b.buffer = make([]byte, pieceSize)
	}
	return io.CopyBuffer(w, meteredReader{c, r}, b.buffer)
}

func discard(c *command.Call) *command.Writer { return stream.Direct(c.Budget, stream.Discard) }

const gzipMagic = "\x1f\x8b"

// startsWith looks at the next bytes without consuming them.
func startsWith(in *command.Reader, magic string) bool {
	start := in.Peek()
	if len(start) < len(magic) {
		start = make([]byte, len(magic))
		n, _ := io.ReadFull(in, start)
		start = start[:n]
		in.Unread(start)
	}
	return len(start) >= len(magic) && string(start[:len(magic)]) == magic
}

func newGzipWriter(c *command.Call, w io.Writer, level int) *gzip.Writer {
	c.Reserve(deflaterSize)
	c.Scan(deflaterSize)
	z, _ := gzip.NewWriterLevel(w, level) // the level is valid
	z.OS = 3                              // Unix
	return z
}

// gzipFailure words a decompressor's error as gzip does.
func gzipFailure(err error) string {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return "unexpected end of file"
	case errors.Is(err, gzip.ErrHeader):
		return "not in gzip format"
	case errors.Is(err, gzip.ErrChecksum):
		return "invalid compressed data--crc error"
	}
	return "invalid compressed data--format violated"
}

func setLevel(level *int, digits string) error {
	if *level = int(digits[0] - '0'); len(digits) > 1 {
		return command.Usagef("invalid compression level -%s", digits)
	}
	return nil
}
