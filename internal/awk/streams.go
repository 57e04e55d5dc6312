package awk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// streams are the files and commands that a program has opened.
type streams struct {
	open   map[streamName]*channel
	opened int
	stdout *command.Writer
	// While a command shares awk's stdout, awk's own output waits here, as it would in the buffer of the C library:
	// scripts count on what they pipe to sort coming out before what END prints.
	waiting *stream.Buffer
}

type streamName struct {
	name   string
	output bool
}

type channel struct {
	streamName
	source
	writer *command.Writer
	file   *files.Output
	pipe   *stream.Pipe
	job    command.Job
	order  int
}

const (
	channelSize = 512
	stdioBuffer = 4096
)

func (m *machine) register(s *channel) *channel {
	if m.open == nil {
		m.open = map[streamName]*channel{}
	}
	m.meter.Reserve(channelSize + len(s.name))
	m.opened++
	s.name, s.order = m.clone(s.name), m.opened
	m.open[s.streamName] = s
	return s
}

func (m *machine) flush() {
	if m.waiting != nil {
		m.call.Stdout.Put(m.waiting.Bytes())
		m.waiting.Reset()
	}
}

// emit writes the top of the scratch buffer to stdout.
func (m *machine) emit(start int) {
	if m.stdout.PutString(m.borrow(start)); m.waiting != nil && len(m.waiting.Bytes()) >= stdioBuffer {
		m.flush()
	}
}

// writing returns the output for a redirection.
func (m *machine) writing(name, redirection string) *command.Writer {
	m.Step(8 + len(name)>>4)
	if s := m.open[streamName{name, true}]; s != nil {
		return s.writer
	}
	s := &channel{streamName: streamName{name, true}}
	switch {
	case redirection == "|":
		m.startWriting(m.register(s))
		return s.writer
	case name == "/dev/stdout", name == "-":
		return m.stdout
	case name == "/dev/stderr":
		return m.call.Stderr
	}
	way := vfs.Overwrite
	if redirection == ">>" {
		way = vfs.Append
	}
	file, err := m.call.Files.Create(m.clone(name), way, 0o666)
	if err != nil {
		panic(fatal{fmt.Errorf("cannot open \"%s\" for output (%w)", name, err)})
	}
	s.file, s.writer = file, file.Writer
	return m.register(s).writer
}

func (m *machine) invocation(script string) command.Invocation {
	m.flush()
	return m.call.Invocation("sh", "-c", m.clone(script))
}

func (m *machine) startWriting(s *channel) {
	invocation := m.invocation(s.name)
	s.pipe = stream.NewPipe(m.call.Shell.Scheduler())
	invocation.Stdin, invocation.Done, s.writer = &s.pipe.Reader, s.pipe.Reader.Close, &s.pipe.Writer
	s.job = m.call.Shell.Start(invocation)
	if m.waiting == nil {
		m.waiting = stream.NewBuffer(m.Budget)
		m.stdout = &m.waiting.Writer
	}
}

// reading returns the input for getline, or nil.
func (m *machine) reading(name string, isCommand bool) *channel {
	m.Step(len(name) >> 4)
	if s := m.open[streamName{name, false}]; s != nil {
		return s
	}
	s := &channel{streamName: streamName{name, false}}
	if isCommand {
		invocation := m.invocation(name)
		s.pipe = stream.NewPipe(m.call.Shell.Scheduler())
		invocation.Stdout, invocation.Done, s.Reader = &s.pipe.Writer, s.pipe.CloseWriter, &s.pipe.Reader
		s.job = m.call.Shell.Start(invocation)
		return m.register(s)
	}
	var err error
	if s.Reader, err = m.call.Open(m.clone(name)); err != nil {
		m.setError(err)
		return nil
	}
	return m.register(s)
}

func (m *machine) close(name string) int {
	status := -1
	if name == "/dev/stdout" || name == "/dev/stderr" {
		status = 0
	}
	for _, output := range [...]bool{false, true} {
		if s := m.open[streamName{name, output}]; s != nil {
			if m.Gawk {
				m.flush()
			}
			status = m.closeChannel(s)
		}
	}
	return status
}

func (m *machine) closeChannel(s *channel) int {
	delete(m.open, s.streamName)
	m.meter.Release(channelSize + len(s.name) + cap(s.buffer))
	switch {
	case s.file != nil:
		if err := s.file.Close(); err != nil {
			panic(fatal{fmt.Errorf("write failure on \"%s\" (%w)", s.name, err)})
		}
	case s.output:
		s.pipe.CloseWriter()
	default:
		m.call.Close(s.Reader)
	}
	if s.job == nil {
		return 0
	}
	return s.job.Wait()
}

// channels lists what is open, the latest first.
func (m *machine) channels() []*channel {
	return slices.SortedFunc(maps.Values(m.open), func(a, b *channel) int { return cmp.Compare(b.order, a.order) })
}

func (m *machine) closeStreams() {
	for _, s := range m.channels() {
		m.closeChannel(s)
	}
	m.flush()
}

// abandonStreams ends the commands that remain when a limit or a signal unwinds awk.
func (m *machine) abandonStreams() {
	if m.waiting != nil {
		m.waiting.Free()
	}
	if len(m.open) == 0 {
		return
	}
	running := slices.DeleteFunc(m.channels(), func(s *channel) bool { return s.job == nil })
	for _, s := range running {
		if s.output {
			s.pipe.CloseWriter()
		} else {
			s.Close()
			s.job.Signal(sched.BrokenPipe)
		}
	}
	for _, s := range running {
		s.job.Wait()
	}
}
