package output

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
)

// The caller's reader and writers may block for ever, so they are called from goroutines that the run can abandon.

// call is one Read or Write under way.
type call struct {
	done chan struct{}
	n    int
	err  error
}

func start(use func() (int, error)) *call {
	c := &call{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		defer func() {
			if recovered := recover(); recovered != nil {
				c.err = fmt.Errorf("panic: %v", recovered)
			}
		}()
		c.n, c.err = use()
	}()
	return c
}

// Stdin is the caller's input as a stream.Source.
type Stdin struct {
	Reader    io.Reader
	Scheduler *sched.Scheduler

	buffer  []byte
	pending *call
	total   int64
	ended   bool
}

func (s *Stdin) begin() *call {
	if s.pending != nil {
		return s.pending
	}
	if s.buffer == nil {
		size := stream.BlockSize
		if sized, ok := s.Reader.(interface{ Len() int }); ok {
			size = min(size, sized.Len()+1)
		}
		s.Scheduler.Budget().Hold(size)
		s.buffer = make([]byte, size)
	}
	switch s.Reader.(type) {
	case *strings.Reader, *bytes.Reader, *bytes.Buffer:
		s.pending = new(call)
		s.pending.n, s.pending.err = s.Reader.Read(s.buffer)
	default:
		reader, buffer := s.Reader, s.buffer
		s.pending = start(func() (int, error) { return reader.Read(buffer) })
	}
	return s.pending
}

// Ready reports whether Next would return at once.
func (s *Stdin) Ready() bool {
	if s.ended || s.begin().done == nil {
		return true
	}
	select {
	case <-s.pending.done:
		return true
	default:
		return false
	}
}

// Next implements stream.Source.
func (s *Stdin) Next() ([]byte, error) {
	for !s.Ready() {
		s.Scheduler.Idle()
		done := s.begin().done
		s.Scheduler.Await(func(ctx context.Context) {
			select {
			case <-done:
			case <-ctx.Done():
			}
		})
	}
	if s.ended {
		return nil, io.EOF
	}
	b, read := s.Scheduler.Budget(), s.pending
	s.pending, s.ended = nil, read.err != nil
	if s.total += int64(read.n); s.total > b.Limits.Stdin {
		b.Exceed(budget.Stdin)
	}
	if read.err != nil && read.err != io.EOF { //nolint:errorlint // a Reader returns it bare
		b.Abort(fmt.Errorf("reading stdin: %w", read.err))
	}
	return s.buffer[:read.n], nil
}

// Close implements stream.Source. The reader is the caller's to close.
func (s *Stdin) Close() {}

// grace is how long a write may take once the run has stopped.
const grace = 100 * time.Millisecond

// Stream passes output to the caller's writer. The whole run waits for each write, so that order is kept.
type Stream struct {
	Writer io.Writer
	Budget *budget.Budget

	buffer []byte
	broken bool
}

// Accept implements stream.Target.
func (s *Stream) Accept(p []byte) error {
	for len(p) > 0 && !s.broken {
		s.buffer = append(s.buffer[:0], p[:min(len(p), 4*stream.BlockSize)]...)
		p = p[len(s.buffer):]
		writer, buffer := s.Writer, s.buffer
		write := start(func() (int, error) { return writer.Write(buffer) })
		select {
		case <-write.done:
		case <-s.Budget.Context().Done():
			select {
			case <-write.done:
			case <-time.After(grace):
				s.broken = true
				s.Budget.Poll()
				return nil
			}
		}
		if s.broken = write.err != nil; s.broken {
			s.Budget.Halt(fmt.Errorf("writing output: %w", write.err))
		}
	}
	return nil
}
