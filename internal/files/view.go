// Package files is a run's view of its stores. It joins the mounts, resolves symbolic links, enforces the owner's
// permission bits, keeps open files private until they are closed, charges every call, and records what changed.
package files

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/vfs"
)

// Mount places a store in the tree.
type Mount struct {
	Path string
	FS   vfs.FS
}

// Host is what a view needs of its run.
type Host interface {
	// Now returns the time, if the run has a clock.
	Now() (time.Time, bool)
	// Refused records a store's refusal.
	Refused(path string, refusal *vfs.Refusal)
}

type mount struct {
	Mount
	tx vfs.Tx // nil until the run first touches the store
}

// View is the filesystem of one run.
type View struct {
	budget   *budget.Budget
	host     Host
	table    []Mount // longest path first, so the root is last
	mounts   []mount
	mayBlock bool
	quota    vfs.Quota
	counter  time.Time // the last time given out by a run without a clock

	dirs    map[string]struct{} // directories known to be searchable, with no link on the way
	open    []*openFile
	readers []*fileSource
	changes changeLog
}

// Start readies a zero view. The mounts must be sorted by falling length of path, and end with "/".
// Unless a store may block, calls go without the run's context, whose timer costs more than they do.
func (v *View) Start(b *budget.Budget, host Host, mounts []Mount, mayBlock bool) {
	v.budget, v.host, v.table, v.mayBlock = b, host, mounts, mayBlock
	v.quota.Limit = b.Limits.Storage
}

// Emptied returns a zero view that has the room of this one's tables, if they are small.
func (v *View) Emptied() View {
	if len(v.dirs) > 8 || v.changes.clock > 8 {
		return View{}
	}
	clear(v.dirs)
	clear(v.changes.paths)
	clear(v.mounts)
	return View{dirs: v.dirs, changes: changeLog{paths: v.changes.paths}, mounts: v.mounts[:0]}
}

func (v *View) context(b *budget.Budget) context.Context {
	if v.mayBlock {
		return b.Context()
	}
	return context.Background()
}

// route finds the store of a resolved path, and the path within it.
func (v *View) route(path string) (*mount, string) {
	if len(v.mounts) == 0 {
		v.mounts = slices.Grow(v.mounts, len(v.table))
		for _, m := range v.table {
			v.mounts = append(v.mounts, mount{Mount: m})
		}
	}
	i := 0
	for !vfs.Within(path, v.mounts[i].Path) {
		i++
	}
	m := &v.mounts[i]
	if m.tx == nil {
		tx, err := m.FS.Begin(v.context(v.budget), &v.quota)
		if err != nil {
			v.budget.Check()
			v.budget.Abort(err)
		}
		m.tx = tx
	}
	switch m.Path {
	case "/":
		return m, path
	case path:
		return m, "/"
	}
	return m, path[len(m.Path):]
}

// call charges a call on the store of path.
func (v *View) call(path string) (context.Context, vfs.Tx, string) {
	v.budget.Operation()
	m, inner := v.route(path)
	return v.context(v.budget), m.tx, inner
}

// holdsMount reports whether path is a mount point or above one.
func (v *View) holdsMount(path string) bool {
	for _, m := range v.table {
		if vfs.Within(m.Path, path) {
			return true
		}
	}
	return false
}

// screen passes on the errors that a script should see, and ends the run for any other.
func (v *View) screen(path string, err error) error {
	if err == nil {
		return nil
	}
	if _, bare := err.(vfs.Errno); bare { //nolint:errorlint // the usual case, which needs no more
		return err
	}
	err = screen(v.budget, err)
	if refusal, ok := errors.AsType[*vfs.Refusal](err); ok {
		v.host.Refused(path, refusal)
	}
	return err
}

func screen(b *budget.Budget, err error) error {
	if errno, ok := errors.AsType[vfs.Errno](err); ok {
		return errno
	}
	if refusal, ok := errors.AsType[*vfs.Refusal](err); ok {
		return refusal
	}
	if errors.Is(err, vfs.ErrQuota) {
		b.Exceed(budget.Storage)
	}
	b.Check()
	b.Abort(err)
	return err
}

// now is the time for a change.
func (v *View) now() time.Time {
	if now, ok := v.host.Now(); ok {
		return now
	}
	if v.counter.IsZero() {
		v.counter = time.Unix(0, 0)
		for _, m := range v.table {
			ctx, tx, _ := v.call(m.Path)
			newest, err := vfs.Newest(ctx, tx)
			if v.screen(m.Path, err) == nil && newest.After(v.counter) {
				v.counter = newest.Truncate(time.Second)
			}
		}
	}
	v.counter = v.counter.Add(time.Second)
	return v.counter
}

// Commit makes what has been published durable.
func (v *View) Commit(ctx context.Context) error {
	if v.mayBlock { // others may change such a store from here on
		clear(v.dirs)
	}
	for i := range v.mounts {
		if tx := v.mounts[i].tx; tx != nil {
			if err := tx.Commit(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// CommitStore is Commit for one store.
func (v *View) CommitStore(ctx context.Context, store vfs.FS) error {
	for _, m := range v.mounts {
		if m.tx != nil && m.FS == store {
			return m.tx.Commit(ctx)
		}
	}
	return nil
}

// Touched reports whether the run has used any store.
func (v *View) Touched() bool { return len(v.mounts) > 0 }

// Rollback undoes what has not been committed.
func (v *View) Rollback(ctx context.Context) (err error) {
	for i := range v.mounts {
		if tx := v.mounts[i].tx; tx != nil {
			err = errors.Join(err, tx.Rollback(ctx))
		}
	}
	return err
}

// Abandon closes every file that is still open, and returns the paths whose new content is thereby discarded.
func (v *View) Abandon() (discarded []string) {
	for len(v.readers) > 0 {
		v.readers[0].Close()
	}
	for len(v.open) > 0 {
		if file := v.open[0]; !file.removed {
			discarded = append(discarded, file.path)
		}
		v.open[0].release()
	}
	return discarded
}

// Root returns the transaction on the store at "/".
func (v *View) Root() vfs.Tx {
	m, _ := v.route("/")
	return m.tx
}

func (v *View) lstat(path string) (vfs.Info, error) {
	v.flush()
	ctx, tx, inner := v.call(path)
	info, err := tx.Lstat(ctx, inner)
	if file := v.openAt(path); file != nil {
		info, err = file.info(info, err == nil), nil
	}
	if err != nil {
		return info, v.screen(path, err)
	}
	v.present(&info, v.tag(path))
	if inner == "/" {
		_, info.Name = vfs.Split(path)
	}
	return info, nil
}

// tag is what keeps the inodes of one mount apart from those of the others.
func (v *View) tag(path string) uint64 {
	for i, m := range v.table {
		if vfs.Within(path, m.Path) {
			return uint64(len(v.table)-1-i) << 48
		}
	}
	return 0
}

func (v *View) present(info *vfs.Info, tag uint64) {
	if info.Inode ^= tag; info.IsDir() {
		info.Size = 4096
	}
}
