package hostfs

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/whelk-sh/whelk/vfs"
)

// maxOpenDirs keeps a run within the 64 descriptors that a process starts with room for. Linux stalls a threaded
// process for milliseconds each time that its table grows.
const maxOpenDirs = 32

// openDirs are the directories last used, which save a call for each name of a path.
type openDirs struct {
	mutex sync.Mutex
	list  []*openDir // the latest is last
}

type openDir struct {
	directory
	path  string
	users atomic.Int32 // the list is one
}

func (d *openDir) release() {
	if d.users.Add(-1) == 0 {
		d.close()
	}
}

// find returns a directory for the caller to release, or nil.
func (o *openDirs) find(path string) *openDir {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for i, dir := range slices.Backward(o.list) {
		if dir.path == path {
			o.list = append(slices.Delete(o.list, i, i+1), dir)
			dir.users.Add(1)
			return dir
		}
	}
	return nil
}

// keep adds a directory, and returns it for the caller to release.
func (o *openDirs) keep(path string, opened directory) *openDir {
	dir := &openDir{directory: opened, path: path}
	dir.users.Store(2)
	o.mutex.Lock()
	if len(o.list) == maxOpenDirs {
		defer o.list[0].release()
		o.list = slices.Delete(o.list, 0, 1)
	}
	o.list = append(o.list, dir)
	o.mutex.Unlock()
	return dir
}

// forget closes the directories at and below a path. No reader may be at work.
func (o *openDirs) forget(top string) {
	o.list = slices.DeleteFunc(o.list, func(dir *openDir) bool {
		within := vfs.Within(dir.path, top)
		if within {
			dir.release()
		}
		return within
	})
}

// within calls use with the directory that holds path, and the last name.
func (t *tx) within(path string, use func(dir directory, name string) error) error {
	if t.isHidden(path) {
		return vfs.ErrNotExist
	}
	return translate(t.reach(path, use))
}

// reach recurses once for each name of path that is not open yet, which vfs.MaxPath bounds.
func (t *tx) reach(path string, use func(dir directory, name string) error) error {
	parent, name := vfs.Split(path)
	if name == ".." {
		return vfs.ErrNotExist
	}
	dir := t.dirs.find(parent)
	if dir == nil {
		opened, err := t.openAnew(parent)
		if err != nil {
			return err
		}
		dir = t.dirs.keep(parent, opened)
	}
	defer dir.release()
	return use(dir.directory, cmp.Or(name, "."))
}

func (t *tx) openAnew(path string) (opened directory, err error) {
	if path == "/" {
		return topOf(t.root)
	}
	err = t.reach(path, func(parent directory, name string) (err error) {
		opened, err = parent.enter(name)
		return err
	})
	return opened, err
}
