package files

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// vacant resolves the path of a new entry.
func (f *Files) vacant(path string) (string, error) {
	if trimmed := strings.TrimRight(path, "/"); trimmed != "" {
		path = trimmed
	}
	at, err := f.resolve(path, false)
	switch {
	case err != nil:
		return "", err
	case at.exists:
		return "", vfs.ErrExist
	}
	return at.path, f.view.mayChangeEntries(at.path)
}

// removable resolves the path of an entry that is to lose its name.
func (f *Files) removable(path string) (found, error) {
	at, err := f.existing(path, false)
	name := strings.TrimRight(path, "/")
	switch name = name[strings.LastIndexByte(name, '/')+1:]; {
	case err != nil:
		return at, err
	case name == "." || name == "..":
		return at, vfs.ErrInvalid
	case f.view.holdsMount(at.path):
		return at, vfs.ErrBusy
	}
	if strings.HasSuffix(path, "/") {
		if link, err := f.Lstat(strings.TrimRight(path, "/")); err == nil && link.IsSymlink() {
			return at, vfs.ErrNotDir
		}
	}
	return at, f.view.mayChangeEntries(at.path)
}

func (v *View) created(path string, err error) error {
	if err == nil {
		v.record(path, false, true)
	}
	return v.screen(path, err)
}

// Mkdir makes a directory with mode, less the umask.
func (f *Files) Mkdir(path string, mode fs.FileMode) error {
	path, err := f.vacant(path)
	if err != nil {
		return err
	}
	now := f.view.now()
	ctx, tx, inner := f.view.call(path)
	return f.view.created(path, tx.Mkdir(ctx, inner, mode&^f.Umask, now))
}

// MkdirAll makes a directory and any that are missing above it.
func (f *Files) MkdirAll(path string) error {
	info, err := f.Stat(path)
	if err == nil && !info.IsDir() {
		return vfs.ErrExist
	}
	if !errors.Is(err, vfs.ErrNotExist) {
		return err
	}
	trimmed := strings.TrimRight(path, "/")
	if slash := strings.LastIndexByte(trimmed, '/'); slash > 0 {
		if err := f.MkdirAll(trimmed[:slash]); err != nil {
			return err
		}
	}
	if err = f.Mkdir(path, 0o777); errors.Is(err, vfs.ErrExist) { // as for "new/.."
		if info, _ := f.Stat(path); info.IsDir() {
			return nil
		}
	}
	return err
}

// Symlink makes path a symbolic link to target.
func (f *Files) Symlink(target, path string) error {
	path, err := f.vacant(path)
	switch {
	case err != nil:
		return err
	case target == "":
		return vfs.ErrNotExist
	case len(target) > vfs.MaxPath:
		return vfs.ErrNameTooLong
	}
	now := f.view.now()
	ctx, tx, inner := f.view.call(path)
	return f.view.created(path, tx.Symlink(ctx, target, inner, now))
}

// Link makes path another name for a file.
func (f *Files) Link(existing, path string) error {
	v := f.view
	from, err := f.existing(existing, false)
	if err != nil {
		return err
	}
	if path, err = f.vacant(path); err != nil {
		return err
	}
	if from.info.IsDir() {
		return vfs.ErrNotPermitted
	}
	if err := v.settle(from.path); err != nil {
		return err
	}
	now := v.now()
	source, sourcePath := v.route(from.path)
	ctx, tx, inner := v.call(path)
	if tx != source.tx {
		return vfs.ErrCrossDevice
	}
	return v.created(path, tx.Link(ctx, sourcePath, inner, now))
}

// settle publishes what an open file holds so far and goes on appending, for a call that needs it in the store.
func (v *View) settle(path string) error {
	file := v.openAt(path)
	if file == nil {
		return nil
	}
	if err := file.publish(); err != nil {
		return err
	}
	ctx, tx, inner := v.call(path)
	draft, err := tx.Draft(ctx, inner)
	if err != nil {
		return v.screen(path, err)
	}
	file.draft.Close()
	file.draft, file.way, file.existed = draft, vfs.Append, true
	return nil
}

func (v *View) openUnder(path string) bool {
	for _, file := range v.open {
		if !file.removed && vfs.Within(file.path, path) {
			return true
		}
	}
	return false
}

// Remove removes a file, a link or an empty directory.
func (f *Files) Remove(path string) error {
	v := f.view
	at, err := f.removable(path)
	if err != nil {
		return err
	}
	if at.info.IsDir() && v.openUnder(at.path) {
		return vfs.ErrNotEmpty
	}
	if file := v.openAt(at.path); file == nil || file.existed {
		now := v.now()
		ctx, tx, inner := v.call(at.path)
		if err := tx.Remove(ctx, inner, now); err != nil {
			return v.screen(at.path, err)
		}
		v.record(at.path, true, false)
	}
	delete(v.dirs, at.path)
	v.unname(at.path, nil)
	return nil
}

// RemoveTree removes a directory and all in it in one step, if the store can. If it reports false nothing has
// changed, and the caller goes entry by entry, which also finds the errors to report.
func (f *Files) RemoveTree(path string) bool {
	v := f.view
	at, err := f.removable(path)
	if err != nil || !at.info.IsDir() {
		return false
	}
	now := v.now()
	ctx, tx, inner := v.call(at.path)
	remover, ok := tx.(vfs.TreeRemover)
	if !ok || !v.fast(at.path, func() error { return remover.RemoveTree(ctx, inner, now) }) {
		return false
	}
	clear(v.dirs)
	v.unname(at.path, nil)
	v.recordGone(at.path)
	return true
}

// fast tries a store's fast path, and charges for the entries that it went through.
func (v *View) fast(path string, try func() error) bool {
	before := v.quota.Used
	err := try()
	if errors.Is(err, errors.ErrUnsupported) || v.screen(path, err) != nil {
		return false
	}
	v.budget.Defer(int(min(max(v.quota.Used-before, before-v.quota.Used)/vfs.EntrySize, 1<<16)))
	return true
}

// CopyTree copies a file, a link or a tree to a missing path without reading any body, if the stores can. It reports
// as [Files.RemoveTree] does. With preserve, modes and times are kept.
func (f *Files) CopyTree(from, to string, preserve bool) bool {
	v := f.view
	source, err := f.existing(from, false)
	if err != nil || v.openUnder(source.path) {
		return false
	}
	for _, m := range v.table {
		if m.Path != source.path && vfs.Within(m.Path, source.path) {
			return false
		}
	}
	if to, err = f.vacant(to); err != nil || vfs.Within(to, source.path) {
		return false
	}
	how := vfs.Copy{Now: v.now(), Preserve: preserve, Umask: f.Umask}
	origin, originPath := v.route(source.path)
	ctx, tx, inner := v.call(to)
	copier, ok := tx.(vfs.TreeCopier)
	if !ok || !v.fast(to, func() error { return copier.CopyTree(ctx, origin.tx, originPath, inner, how) }) {
		return false
	}
	v.record(to, false, true)
	return true
}

// Rename is rename(2). On [vfs.ErrCrossDevice] the caller copies and removes, as mv does.
func (f *Files) Rename(fromPath, toPath string) error {
	v := f.view
	from, err := f.removable(fromPath)
	if err != nil {
		return err
	}
	to, err := f.resolve(toPath, false)
	switch {
	case err != nil:
		return err
	case to.path == from.path:
		return nil
	case !from.info.IsDir() && !to.exists && strings.HasSuffix(toPath, "/"):
		return vfs.ErrNotDir
	case v.holdsMount(to.path):
		return vfs.ErrBusy
	case to.info.IsDir() && v.openUnder(to.path):
		return vfs.ErrNotEmpty
	}
	if err := v.mayChangeEntries(to.path); err != nil {
		return err
	}
	now := v.now()
	source, sourcePath := v.route(from.path)
	ctx, tx, inner := v.call(to.path)
	if tx != source.tx {
		return vfs.ErrCrossDevice
	}
	if file := v.openAt(from.path); file != nil && !file.existed {
		if err := v.settle(from.path); err != nil {
			return err
		}
	}
	if err := tx.Rename(ctx, sourcePath, inner, now); err != nil {
		return v.screen(to.path, err)
	}
	v.unname(to.path, nil)
	for _, reader := range v.readers {
		if reader.path != "" && vfs.Within(reader.path, from.path) {
			reader.path = to.path + reader.path[len(from.path):]
		}
	}
	for _, file := range v.open {
		if !file.removed && vfs.Within(file.path, from.path) {
			file.path = to.path + file.path[len(from.path):]
		}
	}
	if from.info.IsDir() {
		clear(v.dirs)
		v.recordGone(from.path)
	} else {
		v.record(from.path, true, false)
	}
	v.record(to.path, to.exists, true)
	return nil
}

// ModeBits are the bits of a mode that chmod sets.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Chmod sets a file's permission bits, following a link.
func (f *Files) Chmod(path string, mode fs.FileMode) error {
	v := f.view
	at, err := f.existing(path, true)
	if err != nil {
		return err
	}
	if file := v.openAt(at.path); file != nil && !file.existed {
		file.mode = mode & ModeBits
		return nil
	}
	if at.info.IsDir() {
		clear(v.dirs)
	}
	ctx, tx, inner := v.call(at.path)
	return v.modified(at.path, tx.Chmod(ctx, inner, mode&ModeBits))
}

// Chtimes sets a modification time. With follow false, that of a link itself.
func (f *Files) Chtimes(path string, modified time.Time, follow bool) error {
	v := f.view
	at, err := f.existing(path, follow)
	if err != nil || at.info.Mode&fs.ModeDevice != 0 {
		return err
	}
	if file := v.openAt(at.path); file != nil {
		file.modified = modified
		return nil
	}
	if !v.counter.IsZero() && modified.After(v.counter) {
		v.counter = modified.Truncate(time.Second)
	}
	ctx, tx, inner := v.call(at.path)
	return v.modified(at.path, tx.Chtimes(ctx, inner, modified))
}

func (v *View) modified(path string, err error) error {
	if err == nil {
		v.record(path, true, true)
	}
	return v.screen(path, err)
}

// Now is the time that a change made now would get: the clock's or, without one, the next of a counter.
func (f *Files) Now() time.Time { return f.view.now() }

// Exempt runs work without counting its calls against the operations limit. They still cost steps.
func (f *Files) Exempt(work func()) {
	defer f.view.budget.Exempt()()
	work()
}
