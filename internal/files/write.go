package files

import (
	"io/fs"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// openFile is a file that is being written. Everyone who opens the same path shares it, and the last to close it
// publishes it.
type openFile struct {
	drain    stream.Drain
	view     *View
	path     string
	draft    vfs.Draft
	way      vfs.Way
	mode     fs.FileMode
	modified time.Time // set by Chtimes, until the next write
	users    int
	existed  bool
	removed  bool // it has no name, or takes it only when closed
	failed   error
}

func (v *View) openAt(path string) *openFile {
	for _, file := range v.open {
		if file.path == path && !file.removed {
			return file
		}
	}
	return nil
}

// flush moves buffered bytes into the drafts, where the rest of the run can see them.
func (v *View) flush() {
	for _, file := range v.open {
		if !file.removed {
			file.drain.Flush()
		}
	}
}

func (o *openFile) Accept(p []byte) error {
	if o.draft == nil {
		return vfs.ErrBadFile
	}
	o.modified = time.Time{}
	err := o.view.screen(o.path, o.draft.Append(o.view.context(o.view.budget), p))
	if err != nil {
		o.failed = err
	}
	return err
}

// info is the file's state within the run, given what the store has.
func (o *openFile) info(stored vfs.Info, exists bool) vfs.Info {
	if !exists {
		_, name := vfs.Split(o.path)
		stored = vfs.Info{Name: name, Mode: o.mode, Links: 1, Inode: 1<<62 | uint64(len(o.path))<<32 | uint64(hashOf(o.path))}
	}
	if o.way != vfs.Append {
		stored.Size = 0
	}
	stored.Size += o.draft.Info().Size
	stored.ModTime, stored.Content = o.time(), vfs.ContentID{}
	return stored
}

func hashOf(text string) (hash uint32) {
	for i := range len(text) {
		hash = hash*16777619 ^ uint32(text[i])
	}
	return hash
}

func (o *openFile) time() time.Time {
	if o.modified.IsZero() {
		o.modified = o.view.now()
	}
	return o.modified
}

func (o *openFile) release() {
	o.view.open = without(o.view.open, o)
	o.drain.Free()
	if o.draft != nil {
		o.draft.Close()
	}
	o.draft, o.users = nil, 0
}

func (o *openFile) publish() error {
	v := o.view
	o.drain.Flush()
	if o.failed != nil || o.removed && o.way != vfs.Replace {
		return o.failed
	}
	if o.existed && o.way == vfs.Append && o.draft.Info().Size == 0 {
		return nil
	}
	how := vfs.Publication{Way: o.way, Mode: o.mode, ModTime: o.time()}
	ctx, _, inner := v.call(o.path)
	if err := o.draft.Publish(ctx, inner, how); err != nil {
		return v.screen(o.path, err)
	}
	if o.way == vfs.Replace {
		v.unname(o.path, o)
	}
	for _, reader := range v.readers {
		if reader.path == o.path {
			reader.stale = true
			reader.pin(o.way != vfs.Append)
		}
	}
	v.record(o.path, o.existed, true)
	return nil
}

// unname detaches the open files at or under a path that has been removed or replaced.
func (v *View) unname(path string, except *openFile) {
	for _, reader := range v.readers {
		if reader.path != "" && vfs.Within(reader.path, path) {
			reader.path, reader.stale = "", false
			reader.pin(true)
		}
	}
	for _, file := range v.open {
		if file != except && vfs.Within(file.path, path) {
			file.removed = true
		}
	}
}

// Output is a file open for writing. The run sees what is written at once, and Close publishes it in one step.
type Output struct {
	*stream.Writer
	file  *openFile // nil for a device, and once closed
	owner *Files
}

// Create opens a file for writing, with mode, less the umask, if it is new.
//
// Overwrite, Append and Exclusive are open(2)'s O_TRUNC, O_APPEND and O_EXCL. Replace is for editing in place: the old
// file stays readable until Close, when a new one takes its name, with exactly mode; a link is replaced, not followed.
func (f *Files) Create(path string, way vfs.Way, mode fs.FileMode) (*Output, error) {
	v := f.view
	at, err := f.resolve(path, way == vfs.Overwrite || way == vfs.Append)
	if err != nil {
		return nil, err
	}
	if w, ok, err := f.createDevice(at.path); ok {
		return &Output{Writer: w}, err
	}
	switch {
	case at.exists && way == vfs.Exclusive:
		err = vfs.ErrExist
	case at.info.IsDir() || strings.HasSuffix(path, "/"):
		err = vfs.ErrIsDir
	case !at.exists || way == vfs.Replace:
		err = v.mayChangeEntries(at.path)
	case !at.info.IsRegular():
		err = v.screen(at.path, vfs.ErrSpecialFile)
	case at.info.Mode&0o200 == 0:
		err = vfs.ErrPermission
	}
	if err != nil {
		return nil, err
	}
	file := v.openAt(at.path)
	if file == nil || way != vfs.Append {
		ctx, tx, inner := v.call(at.path)
		draft, err := tx.Draft(ctx, inner)
		if err != nil {
			return nil, v.screen(at.path, err)
		}
		if way != vfs.Replace {
			mode &^= f.Umask
		}
		if file == nil || way == vfs.Replace {
			file = &openFile{view: v, path: at.path, mode: mode, existed: at.exists, removed: way == vfs.Replace}
			file.drain.Init(v.budget, file, true)
			v.open = append(v.open, file)
		} else {
			file.draft.Close()
		}
		file.draft, file.way = draft, way
	}
	file.users++
	out := &Output{Writer: &file.drain.Writer, file: file, owner: f}
	f.opened = append(f.opened, out)
	v.budget.Step(len(v.open))
	return out, nil
}

// Close publishes the file, unless it is also open elsewhere. A file that could not be written whole is not published.
func (o *Output) Close() error {
	file := o.file
	if file == nil {
		return o.TakeError()
	}
	o.owner.untrack(o)
	if o.file = nil; file.users == 0 || file.view.budget.Stopped() != nil {
		return nil // the view discards it, and tells of that
	}
	if file.users--; file.users > 0 {
		return nil
	}
	err := file.publish()
	file.release()
	return err
}

// Discard closes the file and leaves its old content.
func (o *Output) Discard() {
	if file := o.file; file != nil && file.users > 0 {
		o.owner.untrack(o)
		if o.file, file.users = nil, file.users-1; file.users == 0 {
			file.release()
		}
	}
}

func (o *Output) abandon() {
	if o.file != nil && o.file.way == vfs.Replace {
		o.Discard()
	}
	_ = o.Close()
}

// Writes reports whether w leads to the file at path, so that a command can decline to read its own output.
func (f *Files) Writes(w *stream.Writer, path string) bool {
	for _, file := range f.view.open {
		if &file.drain.Writer == w && !file.removed {
			at, err := f.resolve(path, true)
			return err == nil && at.path == file.path
		}
	}
	return false
}

// WriteFile creates a file as [Files.Create] does, and publishes data in it.
func (f *Files) WriteFile(path string, data []byte, way vfs.Way, mode fs.FileMode) error {
	out, err := f.Create(path, way, mode)
	if err != nil {
		return err
	}
	out.Put(data)
	return out.Close()
}

// mayChangeEntries checks the directory that holds a resolved path.
func (v *View) mayChangeEntries(path string) error {
	parent, _ := vfs.Split(path)
	info, err := v.lstat(parent)
	if err == nil && info.Mode&0o300 != 0o300 {
		err = vfs.ErrPermission
	}
	return err
}
