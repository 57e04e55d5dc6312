package hostfs

import (
	"cmp"
	"os"

	"github.com/whelk-sh/whelk/vfs"
)

// directory is an open directory within the root.
type directory struct {
	*os.Root
	file *os.File
}

const maxOpenDirs = 64

// in calls use with the directory that holds path, and the last name.
func (t *tx) in(path string, use func(dir *os.Root, name string) error) error {
	return t.within(path, func(dir *directory, name string) error { return use(dir.Root, name) })
}

func (t *tx) within(path string, use func(dir *directory, name string) error) error {
	parent, name := vfs.Split(path)
	if t.isHidden(path) || name == ".." {
		return vfs.ErrNotExist
	}
	for {
		t.mutex.RLock()
		if dir := t.dirs[parent]; dir != nil {
			defer t.mutex.RUnlock()
			return translate(use(dir, cmp.Or(name, ".")))
		}
		t.mutex.RUnlock()
		if err := t.openDir(parent); err != nil {
			return translate(err)
		}
	}
}

func (t *tx) openDir(path string) (err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.dirs[path] != nil {
		return nil
	}
	from, name := t.root, path[1:]
	if parent, last := vfs.Split(path); t.dirs[parent] != nil {
		from, name = t.dirs[parent].Root, last
	}
	dir := new(directory)
	if dir.Root, err = from.OpenRoot(vfs.Join(name, ".")); err != nil { // the dot keeps a FIFO from being opened
		return err
	}
	if dir.file, err = dir.OpenFile(".", os.O_RDONLY|nonblocking, 0); err != nil {
		_ = dir.Close()
		return err
	}
	if t.dirs == nil {
		t.dirs = make(map[string]*directory)
	}
	if len(t.dirs) >= maxOpenDirs {
		t.closeDirsOutside(path)
	}
	t.dirs[path] = dir
	return nil
}

// closeDirsOutside keeps the directories above path, to which a walk will come back, if they are few.
func (t *tx) closeDirsOutside(path string) {
	kept := 0
	for other, dir := range t.dirs {
		if vfs.Within(path, other) && kept < maxOpenDirs/2 {
			kept++
			continue
		}
		_, _ = dir.Close(), dir.file.Close()
		delete(t.dirs, other)
	}
}

func (t *tx) closeDirs() { t.closeDirsOutside("") }
