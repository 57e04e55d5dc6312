package interp

import (
	"slices"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// description is an open file, which any number of descriptors in any number of shells may share.
type description struct {
	reader *stream.Reader
	writer *stream.Writer
	users  int

	// What the last user closes.
	owned  bool // the reader
	pipe   *stream.Pipe
	output *files.Output
	held   int
	closed sched.Queue
}

// descriptor is a number and what it stands for: nil if it is closed.
type descriptor struct {
	fd int
	*description
}

// maxDescriptor is the usual limit on open files.
const maxDescriptor = 1023

func (sh *Shell) descriptor(fd int) *description {
	if fd >= 0 && fd < len(sh.std) {
		return sh.std[fd]
	}
	for _, d := range sh.extra {
		if d.fd == fd {
			return d.description
		}
	}
	return nil
}

func (sh *Shell) freeDescriptor(from int) int {
	for sh.descriptor(from) != nil {
		from++
	}
	sh.meter.Step(from * len(sh.extra) / 4)
	return from
}

// replace gives fd the caller's use of d, which may be nil, and gives the caller the use of what it stood for.
func (sh *Shell) replace(fd int, d *description) descriptor {
	old := descriptor{fd, sh.descriptor(fd)}
	if fd < len(sh.std) {
		sh.std[fd] = d
		return old
	}
	sh.meter.Defer(len(sh.extra))
	if sh.extra = slices.DeleteFunc(slices.Clone(sh.extra), func(e descriptor) bool { return e.fd == fd }); d != nil {
		sh.extra = append(sh.extra, descriptor{fd, d})
	}
	return old
}

// assignDescriptor is replace for good.
func (sh *Shell) assignDescriptor(fd int, d *description) { sh.release(sh.replace(fd, d).description) }

// restore undoes replacements, the latest first.
func (sh *Shell) restore(saved []descriptor) {
	for _, old := range slices.Backward(saved) {
		sh.assignDescriptor(old.fd, old.description)
	}
}

func (d *description) retain() *description {
	if d != nil {
		d.users++
	}
	return d
}

func (sh *Shell) release(d *description) {
	if d == nil {
		return
	}
	if d.users--; d.users > 0 {
		return
	}
	if d.owned {
		d.reader.Close()
	}
	if d.pipe != nil {
		d.pipe.CloseWriter()
	}
	sh.meter.Drop(d.held)
	d.closed.WakeAll()
	if d.output == nil {
		return
	}
	if err := d.output.Close(); err != nil {
		sh.notice("write error: " + err.Error())
		sh.status = max(sh.status, 1)
	}
}

func (sh *Shell) retainDescriptors() {
	for _, d := range sh.std {
		d.retain()
	}
	for _, d := range sh.extra {
		d.retain()
	}
	sh.meter.Defer(len(sh.extra))
}

func (sh *Shell) closeDescriptors() {
	extra := sh.extra
	sh.extra = nil
	for _, d := range extra {
		sh.release(d.description)
	}
	for fd := range sh.std {
		sh.assignDescriptor(fd, nil)
	}
}

func (sh *Shell) stdin() *stream.Reader { return sh.readerOf(sh.std[0]) }

func (sh *Shell) readerOf(d *description) *stream.Reader {
	if d != nil && d.reader != nil {
		return d.reader
	}
	return stream.NewReader(sh.meter.Budget, badFile{})
}

func (sh *Shell) stdout() *stream.Writer { return sh.writerOf(sh.std[1]) }
func (sh *Shell) stderr() *stream.Writer { return sh.writerOf(sh.std[2]) }

func (sh *Shell) writerOf(d *description) *stream.Writer {
	if d != nil && d.writer != nil {
		return d.writer
	}
	return sh.run.badWriter(sh.meter.Budget, d == sh.std[1])
}

// badWriter stands for a descriptor that is not open for writing. Only a failure on stdout is kept to be reported.
func (r *Run) badWriter(b *budget.Budget, isStdout bool) *stream.Writer {
	if !isStdout {
		return stream.Direct(b, badFile{})
	}
	if r.closedStdout == nil {
		r.closedStdout = stream.Direct(b, badFile{})
	}
	return r.closedStdout
}

type badFile struct{}

func (badFile) Next() ([]byte, error) { return nil, vfs.ErrBadFile }
func (badFile) Close()                {}
func (badFile) Accept([]byte) error   { return vfs.ErrBadFile }
