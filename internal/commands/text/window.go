package text

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

const windowSize = 128 << 10

// fileWindow reads a regular file in any order. Positions count from where the reader was at first.
type fileWindow struct {
	in     *command.Reader
	at     int64
	buffer []byte
}

func (w *fileWindow) seek(to int64) { w.at += w.in.Skip(to - w.at) }

// read returns the bytes from start to end, or fewer if the file fails or has shrunk.
func (w *fileWindow) read(c *command.Call, start, end int64) []byte {
	c.Scan(int(end - start))
	w.seek(start)
	w.buffer = budget.Grow(&c.Meter, w.buffer[:0], int(end-start))
	for w.at < end && w.in.Peek() != nil {
		chunk := w.in.Peek()
		chunk = chunk[:min(int64(len(chunk)), end-w.at)]
		w.in.Consume(len(chunk))
		w.buffer, w.at = append(w.buffer, chunk...), w.at+int64(len(chunk))
	}
	return w.buffer
}
