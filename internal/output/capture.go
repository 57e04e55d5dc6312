// Package output is the caller's end of a run: what it reads from, and what keeps or passes on what it prints.
package output

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// Capture keeps a stream whole up to a size, and beyond that its start and its end.
type Capture struct {
	// Keep is how much is kept whole. It is at least twice what Excerpt will be asked for.
	Keep int

	data         []byte
	droppedBytes int64 // from the middle of data
	droppedLines int64
	small        [64]byte
}

// Accept implements stream.Target.
func (c *Capture) Accept(p []byte) error {
	if c.data == nil {
		c.data = c.small[:0]
	}
	for len(p) > 0 {
		n := min(len(p), 2*c.Keep+1-len(c.data))
		c.data, p = append(c.data, p[:n]...), p[n:]
		if half := c.Keep / 2; len(c.data) > 2*c.Keep {
			middle := c.data[half : len(c.data)-half]
			c.droppedBytes += int64(len(middle))
			c.droppedLines += countLines(middle)
			c.data = append(c.data[:half], c.data[len(c.data)-half:]...)
		}
	}
	return nil
}

func countLines(data []byte) int64 { return int64(bytes.Count(data, []byte{'\n'})) }

// Whole returns all of the stream, if all of it has been kept.
func (c *Capture) Whole() ([]byte, bool) { return c.data, c.droppedBytes == 0 }

// Fits reports whether the stream is within the limits.
func (c *Capture) Fits(maxBytes, maxLines int64) bool {
	size := int64(len(c.data))
	return c.droppedBytes == 0 && size <= maxBytes && (size <= maxLines || countLines(c.data[:size-1]) < maxLines)
}

// Excerpt returns the start and the end of a stream that does not fit, around a line that says how much is missing
// and adds a remark. It is within the limits unless they are too small for that line.
func (c *Capture) Excerpt(maxBytes, maxLines int64, remark string) string {
	const markerRoom = 80
	halfBytes := int(min(max(maxBytes-markerRoom-int64(len(remark)), 0), int64(len(c.data))) / 2)
	headEnd, tailStart := halfBytes, len(c.data)-halfBytes
	for lines, at := int64(0), 0; at < headEnd; lines++ {
		next := bytes.IndexByte(c.data[at:headEnd], '\n')
		if lines == maxLines/2 || next < 0 && at > headEnd/2 { // whole lines, unless that costs too much
			headEnd = at
		} else if next < 0 {
			break
		}
		at += next + 1
	}
	for lines, at := int64(0), len(c.data); at > tailStart; lines++ {
		previous := bytes.LastIndexByte(c.data[tailStart:at-1], '\n')
		if lines == (maxLines-1)/2 || previous < 0 && at < tailStart+halfBytes/2 {
			tailStart = at
			break
		}
		if previous < 0 {
			break
		}
		at = tailStart + previous + 1
	}
	for i := 1; i < utf8.UTFMax && headEnd > 0 && !utf8.RuneStart(c.data[headEnd]); i++ {
		headEnd--
	}
	for i := 1; i < utf8.UTFMax && tailStart < len(c.data) && !utf8.RuneStart(c.data[tailStart]); i++ {
		tailStart++
	}
	head, missing := string(c.data[:headEnd]), c.data[headEnd:tailStart]
	if head != "" && head[len(head)-1] != '\n' {
		head += "\n"
	}
	return fmt.Sprintf("%s[… %d bytes in %d lines are missing%s …]\n%s",
		head, c.droppedBytes+int64(len(missing)), c.droppedLines+countLines(missing), remark, c.data[tailStart:])
}
