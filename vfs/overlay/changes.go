package overlay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

// ErrConflict says that a path of the lower store has changed since the overlay covered it.
var ErrConflict = errors.New("it has changed since the sandbox changed it")

func recordName(path string) string {
	sum := sha256.Sum256([]byte(path))
	return recordDir + "/" + hex.EncodeToString(sum[:16])
}

// fingerprint sums up an entry and all that is under it, or is empty if there is none.
func fingerprint(ctx context.Context, tx vfs.Tx, path string) (string, error) {
	info, err := tx.Lstat(ctx, path)
	if vfs.Missing(err) {
		return "", nil
	}
	sum := sha256.New()
	add := func(path string, info vfs.Info) error {
		if info.IsDir() {
			info.Size, info.ModTime = 0, time.Time{}
		}
		_, err := fmt.Fprintln(sum, path, info.Mode.Type(), info.Size, info.ModTime.UnixNano())
		return err
	}
	if err = cmp.Or(err, add(path, info)); err == nil && info.IsDir() {
		err = vfs.Walk(ctx, tx, path, add)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16]), hostFault(err)
}

// record notes what the lower store has at a path that is about to be covered. No record means that it had nothing.
func (t *tx) record(ctx context.Context, path string) error {
	if covers, err := t.covers(ctx, path); err != nil || !covers {
		return err
	}
	sum, err := fingerprint(ctx, t.lower, t.below(path))
	if err == nil {
		err = vfs.MkdirAll(ctx, t.upper, recordDir, time.Time{})
	}
	if err == nil {
		err = vfs.Put(ctx, t.upper, recordName(path), []byte(sum), vfs.Publication{Way: vfs.Exclusive, Mode: 0o600})
	}
	if errors.Is(err, vfs.ErrExist) {
		return nil
	}
	return err
}

// Change is a difference between the overlay and its lower store.
type Change struct {
	// Path is as the lower store knows it.
	Path string
	// Before and After describe the entry in the lower store and in the overlay. Either is nil if there is none.
	Before, After *vfs.Info
}

// Changes lists every entry that differs from the lower store's, in an order in which they can be made: removals come
// deepest first, and before what takes their place. A file that was written is listed even if its bytes are the same.
func (f *FS) Changes(ctx context.Context) (changes []Change, err error) {
	err = f.update(ctx, func(t *tx) error {
		changes, err = t.changes(ctx, f.at, nil)
		return err
	})
	return changes, err
}

func (f *FS) update(ctx context.Context, change func(*tx) error) error {
	return vfs.Update(ctx, f, func(opened vfs.Tx) error { return change(opened.(*tx)) })
}

func (t *tx) changes(ctx context.Context, dir string, changes []Change) ([]Change, error) {
	in, err := t.layersOf(ctx, dir)
	if err = cmp.Or(err, ctx.Err()); err != nil || len(dir) > vfs.MaxPath {
		return nil, cmp.Or(err, error(vfs.ErrNameTooLong))
	}
	if !in.lower { // whatever the lower directory has and this one lacks is gone
		entries, err := t.lower.ReadDir(ctx, t.below(dir), vfs.Details)
		for i := 0; i < len(entries) && err == nil; i++ {
			path := vfs.Join(dir, entries[i].Name)
			if _, err = t.upper.Lstat(ctx, path); vfs.Missing(err) {
				changes, err = t.removals(ctx, t.below(path), entries[i], changes)
			}
		}
		if err != nil && !vfs.Missing(err) {
			return nil, err
		}
	}
	entries, err := t.upper.ReadDir(ctx, dir, vfs.Details)
	for i := 0; i < len(entries) && err == nil; i++ {
		if path := vfs.Join(dir, entries[i].Name); path != recordDir {
			if !in.lower && entries[i].IsDir() { // it is no copy of the lower one
				entries[i].Mode |= touched
			}
			changes, err = t.changesAt(ctx, path, entries[i], changes)
		}
	}
	return changes, err
}

func (t *tx) changesAt(ctx context.Context, path string, entry vfs.Info, changes []Change) ([]Change, error) {
	after := t.fromUpper(entry)
	change := Change{Path: t.below(path), After: &after}
	before, err := t.lower.Lstat(ctx, change.Path)
	switch {
	case vfs.Missing(err):
	case err != nil:
		return nil, err
	case before.Mode.Type() != entry.Mode.Type() || before.IsSymlink():
		if changes, err = t.removals(ctx, change.Path, before, changes); err != nil {
			return nil, err
		}
	default:
		change.Before = &before
	}
	if entry.Mode&whiteout == 0 && (!entry.IsDir() || change.Before == nil || entry.Mode&marks != 0 && after.Mode != before.Mode|t.writable) {
		changes = append(changes, change)
	}
	if entry.IsDir() {
		return t.changes(ctx, path, changes)
	}
	return changes, nil
}

func (t *tx) removals(ctx context.Context, path string, info vfs.Info, changes []Change) ([]Change, error) {
	if info.IsDir() {
		entries, err := t.lower.ReadDir(ctx, path, vfs.Details)
		for i := 0; i < len(entries) && err == nil; i++ {
			changes, err = t.removals(ctx, vfs.Join(path, entries[i].Name), entries[i], changes)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return append(changes, Change{Path: path, Before: &info}), nil
}

// above is the inverse of below.
func (t *tx) above(path string) string { return vfs.Join(t.at, path[1:]) }

// Apply writes the changes to target, which holds the lower store's files, and then discards them. If target refuses
// one, or a path has changed there since the overlay covered it, nothing is written.
func (f *FS) Apply(ctx context.Context, target vfs.FS) error {
	return f.update(ctx, func(t *tx) error {
		// Taking the turn to write first keeps others from adding changes that would then be discarded.
		if err := vfs.MkdirAll(ctx, t.upper, recordDir+"/lock", time.Time{}); err != nil {
			return err
		}
		changes, err := t.changes(ctx, f.at, nil)
		if err != nil {
			return err
		}
		if err = vfs.Update(ctx, target, func(out vfs.Tx) error {
			if err := t.check(ctx, out, changes); err != nil {
				return err
			}
			return t.write(context.WithoutCancel(ctx), out, changes)
		}); err != nil {
			return err
		}
		return t.discard(ctx)
	})
}

func (t *tx) check(ctx context.Context, out vfs.Tx, changes []Change) error {
	var problems []error
	note := func(path string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path[1:], err))
		}
	}
	err := vfs.Walk(ctx, t.upper, t.at, func(path string, info vfs.Info) error {
		if path == recordDir {
			return fs.SkipDir
		}
		if info.IsDir() && info.Mode&opaque == 0 {
			if old, err := out.Lstat(ctx, t.below(path)); err != nil || old.IsDir() {
				return nil
			}
		}
		var recorded []byte
		if err := vfs.Stream(ctx, t.upper, recordName(path), func(p []byte) error {
			recorded = append(recorded, p...)
			return nil
		}); err != nil && !vfs.Missing(err) {
			return err
		}
		now, err := fingerprint(ctx, out, t.below(path))
		if err == nil && now != string(recorded) && (now != "" || info.Mode&whiteout == 0) {
			note(t.below(path), ErrConflict)
		}
		if err == nil && info.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if guard, ok := out.(vfs.Guard); ok {
		for _, c := range changes {
			if c.After == nil {
				note(c.Path, guard.Permit(ctx, c.Path, c.Before.Mode, nil))
				continue
			}
			note(c.Path, guard.Permit(ctx, c.Path, c.After.Mode, func() ([]byte, error) {
				return vfs.ContentOf(ctx, t.upper, t.above(c.Path), *c.After)
			}))
		}
	}
	return errors.Join(append(problems, err)...)
}

func (t *tx) write(ctx context.Context, out vfs.Tx, changes []Change) error {
	for _, c := range changes {
		var err error
		switch {
		case c.After == nil:
			err = out.Remove(ctx, c.Path, c.Before.ModTime)
		case !c.After.IsDir():
			err = copyEntry(ctx, t.upper, t.above(c.Path), *c.After, out, c.Path)
		case c.Before == nil:
			err = out.Mkdir(ctx, c.Path, 0o700, c.After.ModTime)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.Path[1:], err)
		}
	}
	// A directory gets its mode last, since that may forbid writing in it.
	for _, c := range slices.Backward(changes) {
		if c.After != nil && c.After.IsDir() {
			if err := out.Chmod(ctx, c.Path, c.After.Mode); err != nil {
				return fmt.Errorf("%s: %w", c.Path[1:], err)
			}
		}
	}
	return nil
}

// Discard drops the changes. What the upper store holds outside the lower one's directory stays.
func (f *FS) Discard(ctx context.Context) error {
	return f.update(ctx, func(t *tx) error { return t.discard(ctx) })
}

func (t *tx) discard(ctx context.Context) error {
	top, err := t.upper.Lstat(ctx, t.at)
	if err != nil {
		return err
	}
	if err := vfs.RemoveAll(ctx, t.upper, recordDir, top.ModTime); err != nil && !vfs.Missing(err) {
		return err
	}
	entries, err := t.upper.ReadDir(ctx, t.at, 0)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = vfs.RemoveAll(ctx, t.upper, vfs.Join(t.at, entries[i].Name), top.ModTime)
	}
	return err
}
