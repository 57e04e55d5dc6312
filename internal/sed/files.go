package sed

import (
	"cmp"
	"path"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// output is somewhere to write lines. It owes a delimiter after one that had none, should anything follow.
type output struct {
	*command.Writer
	file *files.Output
	owes bool
}

func (o *output) endLine(delimiter byte) {
	if o.owes {
		o.owes = false
		o.PutByte(delimiter)
	}
}

func (o *output) putLine(text []byte, delimiter byte, unended bool) {
	o.endLine(delimiter)
	o.Put(text)
	if o.owes = unended; !unended {
		o.PutByte(delimiter)
	}
}

// input is the files that are read, one after another.
type input struct {
	names  []string // those still to be opened
	name   string   // of the file that the last line came from
	opened string   // of the file that reader reads
	reader *command.Reader
	line   int64
	taken  int // bytes, from reader
}

func (e *editor) failf(format string, args ...any) {
	if e.fault == nil {
		e.fault = command.Failf(inputFault, format, args...)
	}
}

// hasData moves on to the first file with something left, and reports whether there is one.
func (e *editor) hasData() bool {
	for e.fault == nil && (e.reader == nil || e.reader.Peek() == nil) {
		if e.closeInput(); len(e.names) == 0 || e.fault != nil {
			return false
		}
		e.opened, e.names = e.names[0], e.names[1:]
		e.openInput()
	}
	return e.fault == nil
}

// atEnd reports whether the last line that was read is the last of the input, or with -s of its file.
func (e *editor) atEnd() bool {
	if e.reader != nil && e.reader.Buffered() > 0 {
		return false
	}
	if e.pattern.own(&e.c.Meter); e.Separate {
		return e.reader == nil || e.reader.Peek() == nil
	}
	return !e.hasData()
}

// readLine puts the next line into the pattern space, or after what that holds.
func (e *editor) readLine(appending bool) bool {
	if appending {
		e.pattern.own(&e.c.Meter)
	}
	if (e.reader == nil || e.reader.Buffered() == 0) && !e.hasData() {
		return false
	}
	line := e.reader.Line(e.delimiter)
	text := command.Chomp(line, e.delimiter)
	e.line, e.taken, e.name, e.replaced = e.line+1, e.taken+len(line), e.opened, false
	if e.pattern.unended = len(text) == len(line); appending {
		e.pattern.add(&e.c.Meter, e.delimiter, text)
	} else {
		e.pattern.text, e.pattern.borrowed = text, true
	}
	return true
}

func (e *editor) openInput() {
	c := e.c
	var err error
	if e.InPlace {
		e.reader, err = c.Files.Open(e.opened)
	} else {
		e.reader, err = c.Open(e.opened)
	}
	if err != nil {
		c.Report(command.Failf(badInput, "can't read %s: %v", e.opened, err))
		return
	}
	if e.taken = 0; e.FollowLinks && e.reader != c.Stdin {
		if info, err := c.Files.Lstat(e.opened); err == nil && info.IsSymlink() {
			resolved, _ := c.Files.RealPath(e.opened)
			e.opened = cmp.Or(resolved, e.opened)
		}
	}
	if e.Separate {
		e.line, e.hold.text = 0, e.hold.text[:0]
		e.resetRanges()
		e.rewindLineSources()
	}
	if e.InPlace {
		e.startEdit()
	}
}

func (e *editor) startEdit() {
	info, regular := files.InfoOf(e.reader)
	if !regular {
		e.failf("couldn't edit %s: not a regular file", e.opened)
		return
	}
	file, err := e.c.Files.Create(e.opened, vfs.Replace, info.Mode&files.ModeBits)
	if err != nil {
		e.failf("couldn't open temporary file for %s: %v", e.opened, err)
		return
	}
	e.out = &output{Writer: file.Writer, file: file}
}

func (e *editor) closeInput() {
	if e.reader == nil {
		return
	}
	if err := e.reader.Err(); err != nil {
		e.failf("read error on %s: %v", e.opened, err)
	}
	e.c.Close(e.reader)
	file := e.out.file
	if e.reader, e.out = nil, &e.stdout; file == nil {
		return
	}
	if e.fault == nil && e.Backup != "" && e.Backup != "*" {
		e.backUp()
	}
	if e.fault != nil {
		file.Discard()
	} else if err := file.Close(); err != nil {
		e.failf("couldn't write %s: %v", e.opened, err)
	}
}

// backUp copies the file that is being edited, so that its name is never missing.
func (e *editor) backUp() {
	c, backup := e.c, e.opened+e.Backup
	if stars := strings.Count(e.Backup, "*"); stars > 0 {
		c.ReserveEach(stars, len(e.opened))
		backup = strings.ReplaceAll(e.Backup, "*", e.opened)
	}
	if path.Clean(backup) == path.Clean(e.opened) {
		return
	}
	old, err := c.Files.Open(e.opened)
	if err == nil {
		defer old.Close()
		info, _ := files.InfoOf(old)
		var file *files.Output
		if file, err = c.Files.Create(backup, vfs.Replace, info.Mode&files.ModeBits); err == nil {
			file.Copy(old)
			err = cmp.Or(old.Err(), file.Close(), c.Files.Chtimes(backup, info.ModTime, false))
		}
	}
	if err != nil {
		e.failf("cannot rename %s: %v", e.opened, err)
	}
}

func (e *editor) finish() {
	// GNU sed reads a pipe in blocks of this size, and what is left of the last is lost to the next reader.
	const block = 4096
	if e.reader == e.c.Stdin && !e.Unbuffered {
		if _, regular := e.reader.Remaining(); !regular {
			e.reader.Consume((block - e.taken%block) % block)
		}
	}
	e.closeInput()
	for name, out := range e.outputs {
		if out.file != nil {
			if err := out.file.Close(); err != nil {
				e.failf("couldn't write %s: %v", name, err)
			}
		}
	}
}

func (e *editor) openOutput(name string) (*output, error) {
	if out := e.outputs[name]; out != nil {
		return out, nil
	}
	file, err := e.c.Files.Create(name, vfs.Overwrite, 0o666)
	if err != nil {
		return nil, command.Failf(inputFault, "couldn't open file %s: %v", name, err)
	}
	if e.outputs == nil {
		e.outputs = map[string]*output{}
	}
	e.outputs[name] = &output{Writer: file.Writer, file: file}
	return e.outputs[name], nil
}

// lineSource opens a file for R. One that cannot be read is empty.
func (e *editor) lineSource(name string) *command.Reader {
	if e.lineSources == nil {
		e.lineSources = map[string]*command.Reader{"/dev/stdin": e.c.Stdin}
	}
	if e.lineSources[name] == nil {
		r, err := e.c.Files.Open(name)
		if err != nil {
			r = stream.FromBytes(e.c.Budget, nil)
		}
		e.lineSources[name] = r
	}
	return e.lineSources[name]
}

// rewindLineSources makes R start each of its files again.
func (e *editor) rewindLineSources() {
	for name, r := range e.lineSources {
		if r != e.c.Stdin {
			r.Close()
			delete(e.lineSources, name)
		}
	}
}

// copyFile is r, for which a file that cannot be opened is empty.
func (e *editor) copyFile(name string) {
	e.pattern.own(&e.c.Meter)
	e.out.endLine(e.delimiter)
	if r, err := e.c.Files.Open(name); err == nil {
		e.out.Copy(r)
		if err := r.Err(); err != nil {
			e.failf("read error on %s: %v", name, err)
		}
		r.Close()
	}
}
