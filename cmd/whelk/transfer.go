package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/whelk-sh/whelk/internal/transfer"
	"github.com/whelk-sh/whelk/vfs/hostfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

func importCommand() *cobra.Command {
	var f storeFlags
	c := action("import DIR", "Copy a directory into a database's /workspace", func(ctx context.Context, args []string) (err error) {
		if !isDirectory(args[0]) {
			return fmt.Errorf("%s is not a directory", args[0])
		}
		store, err := openStore(ctx, f.db)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, store.Close()) }()
		store.SetCacheSize(16 << 20) // little is read back
		dir, err := hostfs.Open(args[0], hostfs.Options{Hide: filesOf(f.db)})
		if err != nil {
			return err
		}
		defer dir.Close()
		progress := newProgress("imported")
		defer progress.finish()
		return transfer.Import(ctx, dir, store.Workspace(f.name()), workspace, progress)
	})
	f.declare(c.Flags())
	return c
}

func exportCommand() *cobra.Command {
	var f storeFlags
	var allowWrite []string
	c := f.onWorkspace("export DIR", "Copy a database's /workspace into a directory", func(ctx context.Context, w *sqlfs.Workspace, args []string) error {
		progress := newProgress("exported")
		defer progress.finish()
		return transfer.Export(ctx, w.Subtree(workspace), args[0], hostfs.Options{AllowWrite: allowWrite, Hide: filesOf(f.db)}, progress)
	})
	f.declare(c.Flags())
	c.Flags().StringArrayVar(&allowWrite, "allow-write", nil, "in a directory that is not empty, also write the protected paths that match `GLOB`")
	return c
}

// progress keeps a count on the terminal, if stderr is one.
type progress struct {
	verb         string
	terminal     bool
	files, bytes int64
	shown        time.Time
}

func newProgress(verb string) *progress {
	return &progress{verb: verb, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (p *progress) Copied(files, bytes int64) {
	if p.files, p.bytes = p.files+files, p.bytes+bytes; p.terminal && time.Since(p.shown) > 100*time.Millisecond {
		p.show("")
	}
}

func (p *progress) Skipped(path string) {
	p.finish()
	fmt.Fprintf(os.Stderr, "whelk: note: skipped %s, which is not a file, a directory or a link\n", quotePath(path))
}

func (p *progress) show(end string) {
	fmt.Fprintf(os.Stderr, "\r%s %d files, %.1f MB%s", p.verb, p.files, float64(p.bytes)/1e6, end)
	p.shown = time.Now()
}

func (p *progress) finish() {
	if !p.shown.IsZero() {
		p.show("\n")
	}
}
