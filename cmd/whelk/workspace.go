package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

// group returns a command that only has subcommands.
func group(use, short string, subcommands ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error {
		var names []string
		for _, sub := range c.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("%s needs one of: %s", c.Name(), strings.Join(names, ", "))
	}}
	c.AddCommand(subcommands...)
	return c
}

// action returns a subcommand that takes as many arguments as its usage names.
func action(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")), RunE: func(c *cobra.Command, args []string) error {
		ctx, stop := interruptible(c.Context())
		defer stop()
		return run(ctx, args)
	}}
}

// onStore returns a subcommand that works on a database that exists.
func (f *storeFlags) onStore(use, short string, run func(context.Context, *sqlfs.Store, []string) error) *cobra.Command {
	return action(use, short, func(ctx context.Context, args []string) error {
		store, err := openExistingStore(ctx, f.db)
		if err != nil {
			return err
		}
		return errors.Join(run(ctx, store, args), store.Close())
	})
}

// onWorkspace returns a subcommand that works on a workspace that exists.
func (f *storeFlags) onWorkspace(use, short string, run func(context.Context, *sqlfs.Workspace, []string) error) *cobra.Command {
	return f.onStore(use, short, func(ctx context.Context, store *sqlfs.Store, args []string) error {
		w, err := store.Existing(ctx, f.name())
		if err != nil {
			return err
		}
		return run(ctx, w, args)
	})
}

// lister prints names or, with --long, their sizes and times too.
type lister struct{ long bool }

func (l *lister) declare(c *cobra.Command) *cobra.Command {
	c.Flags().BoolVarP(&l.long, "long", "l", false, "add the size in bytes and the time, after tabs")
	return c
}

func (l *lister) print(all []sqlfs.Info, err error) error {
	out := bufio.NewWriter(os.Stdout)
	for _, info := range all {
		if fmt.Fprint(out, info.Name); l.long {
			fmt.Fprintf(out, "\t%d\t%s", info.Size, info.Time.Format(time.RFC3339))
		}
		fmt.Fprintln(out)
	}
	return errors.Join(err, out.Flush())
}

func workspaceCommand() *cobra.Command {
	var f storeFlags
	var l lister
	c := group("workspace --db DB", "List, delete or expire a database's workspaces",
		l.declare(f.onStore("list", "Print the workspaces' names", func(ctx context.Context, store *sqlfs.Store, _ []string) error {
			return l.print(store.Workspaces(ctx))
		})),
		f.onStore("delete NAME", "Delete a workspace and its snapshots", func(ctx context.Context, store *sqlfs.Store, args []string) error {
			return store.Workspace(args[0]).Delete(ctx)
		}),
		f.onStore("collect NAME", "Free now the space that nothing in a workspace refers to", func(ctx context.Context, store *sqlfs.Store, args []string) error {
			return store.Workspace(args[0]).Collect(ctx)
		}),
		f.onStore("expire AGE", "Delete the workspaces unused for AGE, such as 720h, and print their names", expire),
	)
	c.PersistentFlags().StringVar(&f.db, "db", "", "the `DB`: a SQLite file or a postgres:// URL")
	return c
}

func expire(ctx context.Context, store *sqlfs.Store, args []string) error {
	age, err := time.ParseDuration(args[0])
	if err != nil || age <= 0 {
		return fmt.Errorf("expire %s: expected an age such as 90m or 720h", args[0])
	}
	names, err := store.Expire(ctx, age)
	for _, name := range names {
		fmt.Println(name)
	}
	return err
}

func snapshotCommand() *cobra.Command {
	var f storeFlags
	var l lister
	var patch bool
	byName := func(use, short string, method func(*sqlfs.Workspace, context.Context, string) error) *cobra.Command {
		return f.onWorkspace(use, short, func(ctx context.Context, w *sqlfs.Workspace, args []string) error { return method(w, ctx, args[0]) })
	}
	diff := f.onWorkspace("diff NAME", "List what was added (A), modified (M) and deleted (D) since a snapshot",
		func(ctx context.Context, w *sqlfs.Workspace, args []string) error {
			return diffSnapshot(ctx, w, args[0], patch)
		})
	diff.Flags().BoolVarP(&patch, "patch", "p", false, "print a unified diff")
	c := group("snapshot --db DB", "Keep, compare, restore and fork versions of a workspace",
		l.declare(f.onWorkspace("list", "Print the snapshots' names", func(ctx context.Context, w *sqlfs.Workspace, _ []string) error {
			return l.print(w.Snapshots(ctx))
		})),
		byName("create NAME", "Keep the workspace's files as they are", (*sqlfs.Workspace).Snapshot),
		byName("restore NAME", "Make the workspace's files those of a snapshot", (*sqlfs.Workspace).Restore),
		diff,
		f.onWorkspace("fork NAME WORKSPACE", "Make a new workspace from a snapshot", func(ctx context.Context, w *sqlfs.Workspace, args []string) error {
			_, err := w.Fork(ctx, args[0], args[1])
			return err
		}),
		byName("delete NAME", "Delete a snapshot", (*sqlfs.Workspace).DeleteSnapshot),
	)
	f.declare(c.PersistentFlags())
	return c
}

func diffSnapshot(ctx context.Context, w *sqlfs.Workspace, name string, patch bool) error {
	out := bufio.NewWriter(os.Stdout)
	err := w.Diff(ctx, name, func(c sqlfs.Change, before, after vfs.Tx) error {
		letter := "M"
		switch {
		case patch:
			return printPatch(ctx, out, c.Path[1:], side{before, c.Path, c.Before}, side{after, c.Path, c.After})
		case c.Before == nil:
			letter = "A"
		case c.After == nil:
			letter = "D"
		}
		_, err := fmt.Fprintln(out, letter, quotePath(c.Path))
		return err
	})
	return errors.Join(err, out.Flush())
}
