package stream

import (
	"io"

	"github.com/whelk-sh/whelk/internal/sched"
)

// Pipe joins a Writer to a Reader in another task. The reader takes the writer's buffer and leaves its own in exchange.
type Pipe struct {
	Reader Reader
	Writer Writer

	scheduler        *sched.Scheduler
	filling, taken   []byte // the writer's block, and the one being read
	readers, writers sched.Queue
	readerGone       bool
	writerGone       bool
	persist          bool
	asked            int // how often Wanted has been; a search of a file or two is not worth a switch
	patience         int // bytes that Wanted lets gather before it yields
}

// NewPipe returns a pipe. Both ends must be closed.
func NewPipe(s *sched.Scheduler) *Pipe {
	p := new(Pipe)
	p.Init(s)
	return p
}

// Init readies a zero Pipe.
func (p *Pipe) Init(s *sched.Scheduler) {
	p.scheduler, p.Writer.sink = s, p
	p.Reader.Init(s.Budget(), (*pipeSource)(p))
}

// overflow is also reached by the first write after the pipe was emptied, since that one must wake the reader.
func (p *Pipe) overflow(w *Writer, data []byte) {
	b := p.scheduler.Budget()
	for len(data) > 0 && !p.writerGone {
		if p.filling == nil {
			p.filling = getBlock(b)
		}
		if len(w.buf) == 0 {
			w.buf = p.filling
		}
		n := min(len(data), cap(w.buf)-len(w.buf))
		w.buf, data = append(w.buf, data[:n]...), data[n:]
		p.readers.WakeAll()
		switch {
		case len(data) == 0:
		case !p.readerGone:
			p.writers.Park(p.scheduler)
		case p.persist:
			w.buf = w.buf[:0]
			b.Scan(BlockSize)
		default:
			panic(sched.BrokenPipe)
		}
	}
}

func (p *Pipe) wanted() bool {
	if p.asked++; p.asked > 3 && !p.readerGone && len(p.Writer.buf) > p.patience {
		p.patience = 2*p.patience + 64
		p.scheduler.Yield()
	}
	return !p.readerGone
}

// CloseWriter ends the data.
func (p *Pipe) CloseWriter() {
	p.writerGone = true
	p.readers.WakeAll()
	p.free()
}

func (p *Pipe) free() {
	if p.readerGone && p.writerGone {
		putBlock(p.scheduler.Budget(), p.filling)
		putBlock(p.scheduler.Budget(), p.taken)
		p.filling, p.taken, p.Writer.buf = nil, nil, nil
	}
}

type pipeSource Pipe

func (s *pipeSource) Next() ([]byte, error) {
	for len(s.Writer.buf) == 0 {
		if s.writerGone || s.readerGone {
			return nil, io.EOF
		}
		s.readers.Park(s.scheduler)
	}
	chunk := s.Writer.buf
	s.filling, s.taken, s.Writer.buf = s.taken, s.filling, nil
	s.writers.WakeAll()
	return chunk, nil
}

func (s *pipeSource) Ready() bool { return len(s.Writer.buf) > 0 || s.writerGone }

func (s *pipeSource) Close() {
	s.readerGone = true
	s.writers.WakeAll()
	(*Pipe)(s).free()
}
