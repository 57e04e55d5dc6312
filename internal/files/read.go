package files

import (
	"errors"
	"io"
	"io/fs"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// firstRead is small, so that `head` of a large file is a small read. Each later one is larger, up to the limit.
const firstRead = 128 << 10

// fileSource reads a regular file, as far as the run has written it.
type fileSource struct {
	reader stream.Reader
	view   *View
	budget *budget.Budget
	owner  *Files
	path   string // empty once the file has lost its name
	info   vfs.Info
	file   vfs.File // nil if the file exists only as a draft
	stale  bool     // the run has published new content since file was opened
	offset int64
	size   int // of the next read
	held   int
	pinned int64
	piece  []byte // a copy of what was read from a draft
	scan   bool   // opened by a worker, and so not listed in the view
	closed bool
}

// Open opens a file for reading. A directory opens, and fails on the first read, as on Linux.
func (f *Files) Open(path string) (*stream.Reader, error) {
	at, err := f.resolve(path, true)
	if err != nil {
		return nil, err
	}
	if r, ok, err := f.openDevice(at.path); ok {
		return r, err
	}
	if !at.exists {
		return nil, vfs.ErrNotExist
	}
	if at.info.Mode&0o400 == 0 {
		return nil, vfs.ErrPermission
	}
	if at.info.IsDir() {
		return stream.NewReader(f.view.budget, directorySource{}), nil
	}
	v := f.view
	if !at.info.IsRegular() {
		return nil, v.screen(at.path, vfs.ErrSpecialFile)
	}
	source, err := v.openSource(v.budget, at.path, at.info)
	if err != nil {
		return nil, v.screen(at.path, err)
	}
	source.owner = f
	f.opened, v.readers = append(f.opened, source), append(v.readers, source)
	return &source.reader, nil
}

// sourceCharge stands for an open file's own memory, and bounds how many a script can hold.
const sourceCharge = 4 << 10

func (v *View) openSource(b *budget.Budget, path string, info vfs.Info) (*fileSource, error) {
	b.Operation()
	s := &fileSource{view: v, budget: b, path: path, info: info, size: firstRead}
	if open := v.openAt(path); open == nil || open.existed {
		m, inner := v.route(path)
		file, err := m.tx.Open(v.context(b), inner)
		if err != nil {
			return nil, err
		}
		s.file = file
	}
	s.reader.Init(b, s)
	return s, nil
}

type directorySource struct{}

func (directorySource) Next() ([]byte, error) { return nil, vfs.ErrIsDir }
func (directorySource) Close()                {}

// ReadFile returns a file's content, charged to m.
func (f *Files) ReadFile(m *budget.Meter, path string) ([]byte, error) {
	r, err := f.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.All(m), r.Err()
}

// InfoOf describes the file that r reads, as it was when opened, if it is a regular file.
func InfoOf(r *stream.Reader) (vfs.Info, bool) {
	if r != nil {
		if s, ok := r.Source().(*fileSource); ok {
			return s.info, true
		}
	}
	return vfs.Info{}, false
}

// parts returns what the file now consists of: stored content, then a draft. Either may be nil.
func (s *fileSource) parts() (stored, draft vfs.File) {
	if s.stale {
		ctx, tx, inner := s.view.call(s.path)
		if file, err := tx.Open(ctx, inner); s.view.screen(s.path, err) == nil {
			s.closeFile()
			s.file = file
		}
		s.stale = false
	}
	open := s.view.openAt(s.path)
	if open == nil {
		return s.file, nil
	}
	if !s.scan {
		open.drain.Flush()
	}
	if open.way == vfs.Append {
		return s.file, open.draft
	}
	return nil, open.draft
}

func sizeOf(file vfs.File) int64 {
	if file == nil {
		return 0
	}
	return file.Info().Size
}

func (s *fileSource) Next() ([]byte, error) {
	b := s.budget
	limit := int(min(int64(s.size), b.Limits.Read, max(b.Available()/8, 4096)))
	s.size = min(4*s.size, 4<<20)
	file, draft := s.parts()
	offset := s.offset
	if draft != nil && offset >= sizeOf(file) {
		file, offset = draft, offset-sizeOf(file)
	}
	if file == nil {
		return nil, io.EOF
	}
	if want := int(min(int64(limit), max(sizeOf(file)-offset, 0))) + sourceCharge; want > s.held {
		b.Hold(want - s.held)
		s.held = want
	}
	piece, err := file.Read(s.view.context(b), offset, limit)
	if err != nil {
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		}
		return nil, screen(b, err)
	}
	if s.offset += int64(len(piece)); file == draft { // a draft's bytes last only until it is next used
		s.piece = append(s.piece[:0], piece...)
		piece = s.piece
	}
	return piece, nil
}

func (s *fileSource) Remaining() int64 {
	file, draft := s.parts()
	return max(sizeOf(file)+sizeOf(draft)-s.offset, 0)
}

func (s *fileSource) Advance(n int64) { s.offset, s.size = max(s.offset+n, 0), firstRead }

// pin counts content that a store has let go of, but must keep for as long as the reader has it open.
func (s *fileSource) pin(lost bool) {
	if lost && s.pinned == 0 && s.file != nil && s.file.Info().Content != (vfs.ContentID{}) {
		s.pinned = sizeOf(s.file)
		s.view.quota.Adjust(s.pinned)
	}
}

func (s *fileSource) closeFile() {
	if s.pinned > 0 {
		s.view.quota.Adjust(-s.pinned)
		s.pinned = 0
	}
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}

func (s *fileSource) Close() {
	if s.closed {
		return
	}
	s.closeFile()
	s.budget.Drop(s.held)
	if s.closed, s.path, s.stale = true, "", false; !s.scan {
		s.owner.untrack(s)
		s.view.readers = without(s.view.readers, s)
	}
}

func (s *fileSource) abandon() { s.reader.Close() }

// ReadDir lists a directory in byte order of names, charged to m. Without [vfs.Details], only each entry's name and
// type are certain.
func (f *Files) ReadDir(m *budget.Meter, path string, need vfs.Need) ([]vfs.Info, error) {
	at, err := f.existing(path, true)
	if err != nil {
		return nil, err
	}
	if !at.info.IsDir() {
		return nil, vfs.ErrNotDir
	}
	return f.view.readDir(m, at.path, at.info.Mode, need)
}

// IsEmptyDir reports whether a directory has no entries.
func (f *Files) IsEmptyDir(m *budget.Meter, path string) (bool, error) {
	defer m.ReleaseTo(m.Held())
	entries, err := f.ReadDir(m, path, 0)
	return err == nil && len(entries) == 0, err
}

const infoSize = 96

func (v *View) readDir(m *budget.Meter, dir string, mode fs.FileMode, need vfs.Need) ([]vfs.Info, error) {
	if mode&0o400 == 0 {
		return nil, vfs.ErrPermission
	}
	v.flush()
	ctx, tx, inner := v.call(dir)
	entries, err := tx.ReadDir(ctx, inner, need)
	if err != nil {
		return nil, v.screen(dir, err)
	}
	m.ReserveEach(len(entries), infoSize)
	tag := v.tag(dir)
	for i := range entries {
		v.present(&entries[i], tag)
	}
	for _, other := range v.table {
		entries = v.overlayEntry(entries, dir, other.Path)
	}
	for _, file := range v.open {
		if !file.removed {
			entries = v.overlayEntry(entries, dir, file.path)
		}
	}
	m.Step(4 * len(entries))
	return entries, nil
}

// Reads reports whether r reads the file that w writes.
func (f *Files) Reads(r *stream.Reader, w *stream.Writer) bool {
	source, ok := r.Source().(*fileSource)
	if !ok {
		return false
	}
	file := f.view.openAt(source.path)
	return file != nil && &file.drain.Writer == w
}
