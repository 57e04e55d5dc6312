package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/hostfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

type changesFlags struct {
	storeFlags
	dir        string
	allowWrite []string
}

func changesCommand() *cobra.Command {
	var f changesFlags
	c := group("changes --dir PATH [--db DB]", "Review, apply or discard the changes that scripts made over a directory",
		f.onOverlay("diff", "Print the changes as a unified diff", diffChanges),
		f.onOverlay("apply", "Write the changes to the directory, or none if one is refused",
			func(ctx context.Context, changes *overlay.FS, dir vfs.FS) error { return changes.Apply(ctx, dir) }),
		f.onOverlay("discard", "Drop the changes",
			func(ctx context.Context, changes *overlay.FS, _ vfs.FS) error { return changes.Discard(ctx) }),
	)
	flags := c.PersistentFlags()
	flags.StringVar(&f.dir, "dir", "", "the host's directory `PATH`")
	f.declare(flags)
	flags.StringArrayVar(&f.allowWrite, "allow-write", nil, "also apply the protected paths that match `GLOB`")
	return c
}

func (f *changesFlags) onOverlay(use, short string, run func(context.Context, *overlay.FS, vfs.FS) error) *cobra.Command {
	return action(use, short, func(ctx context.Context, _ []string) (err error) {
		if f.dir == "" {
			return errors.New("--dir is required")
		}
		db := f.db
		if db == "" {
			if db, err = defaultOverlayDB(f.dir); err != nil {
				return err
			}
		}
		store, err := openExistingStore(ctx, db)
		if f.db == "" && errors.Is(err, fs.ErrNotExist) {
			fmt.Fprintln(os.Stderr, "whelk: note: no changes to "+f.dir+" are stored; if they are in a database of your own, name it with --db")
			return nil
		} else if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, store.Close()) }()
		var upper *sqlfs.Workspace
		if upper, err = store.Existing(ctx, f.name()); err != nil {
			return err
		}
		dir, err := hostfs.Open(f.dir, hostfs.Options{Write: use == "apply", AllowWrite: f.allowWrite, Hide: filesOf(db)})
		if err != nil {
			return fmt.Errorf("--dir: %w", err)
		}
		defer dir.Close()
		if err := claimOverlay(ctx, upper, f.dir); err != nil {
			return err
		}
		return run(ctx, overlay.New(vfs.ReadOnly(dir), upper, workspace), dir)
	})
}

// claimFile names the directory that a workspace holds changes to. Scripts cannot reach the overlay's own folder.
const claimFile = "/.overlay/directory"

// claimOverlay keeps the changes to one directory from being shown over, or applied to, another. A directory that is no
// longer there is taken to have moved.
func claimOverlay(ctx context.Context, w *sqlfs.Workspace, dir string) error {
	dir, err := realPath(dir)
	if err != nil {
		return err
	}
	claimed, err := vfs.ReadFile(ctx, w, claimFile)
	if string(claimed) == dir || err != nil && !vfs.Missing(err) {
		return err
	}
	if err := vfs.Update(ctx, w, func(tx vfs.Tx) error {
		pending, err := tx.ReadDir(ctx, workspace, 0)
		if len(pending) > 0 && isDirectory(string(claimed)) {
			return fmt.Errorf("workspace %q holds changes to %s; apply or discard them first, or use another --workspace", w.Name(), claimed)
		}
		return err
	}); err != nil && !vfs.Missing(err) {
		return err
	}
	return vfs.WriteFile(ctx, w, claimFile, []byte(dir))
}

func diffChanges(ctx context.Context, layered *overlay.FS, dir vfs.FS) error {
	changes, err := layered.Changes(ctx)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	err = vfs.Update(ctx, dir, func(before vfs.Tx) error {
		return vfs.Update(ctx, layered, func(after vfs.Tx) (err error) {
			for i := 0; i < len(changes) && err == nil; i++ {
				c := changes[i]
				err = printPatch(ctx, out, c.Path[1:], side{before, c.Path, c.Before}, side{after, workspace + c.Path, c.After})
			}
			return err
		})
	})
	return errors.Join(err, out.Flush())
}
