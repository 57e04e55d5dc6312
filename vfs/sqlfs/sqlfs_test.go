//go:build unix

package sqlfs_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git"
	"github.com/whelk-sh/whelk/internal/pgtest"
	"github.com/whelk-sh/whelk/internal/scripttest"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs/postgres"
	"github.com/whelk-sh/whelk/vfs/sqlfs/sqlite"
	"github.com/whelk-sh/whelk/vfs/vfstest"
	"github.com/whelk-sh/whelk/yq"
)

// database is one that tests share, each with workspaces of its own.
type database struct {
	*sqlfs.Store
	address    string
	connect    func(context.Context, string) (*sqlfs.Store, error)
	workspaces atomic.Int64
}

// open returns another store on the database, as another process would have.
func (d *database) open(t *testing.T) *sqlfs.Store {
	t.Helper()
	store, err := d.connect(t.Context(), d.address)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func (d *database) fresh() *sqlfs.Workspace { return d.Workspace(fmt.Sprint("w", d.workspaces.Add(1))) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newShell(t *testing.T, root vfs.FS) *whelk.Shell {
	t.Helper()
	shell, err := whelk.New(whelk.Config{Root: root, Limits: whelk.Limits{Timeout: 2 * time.Minute}})
	must(t, err)
	return shell
}

// run returns what a script prints in a new shell.
func run(t *testing.T, root vfs.FS, script string, options ...whelk.RunOption) string {
	t.Helper()
	result, err := newShell(t, root).Run(t.Context(), script, options...)
	must(t, err)
	return result.Stdout + result.Stderr
}

func expect(t *testing.T, root vfs.FS, script, want string) {
	t.Helper()
	if got := run(t, root, script); got != want {
		t.Fatalf("%s\nprinted %.2000q, want %q", script, got, want)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	testDatabase(t, &database{address: filepath.Join(t.TempDir(), "odd name?#%41$.db"), connect: sqlite.Open})
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	testDatabase(t, &database{address: pgtest.Start(t).URL(), connect: postgres.Open})
}

func testDatabase(t *testing.T, d *database) {
	d.Store = d.open(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *database)
	}{
		{"Conformance", conformance},
		{"Scripts", scripts},
		{"LargeFiles", largeFiles},
		{"LargeDirectory", largeDirectory},
		{"CallCounts", callCounts},
		{"IndexChangesNoAnswer", indexChangesNoAnswer},
		{"SharedMount", sharedMount},
		{"State", state},
		{"OverlappingStates", overlappingStates},
		{"AtomicAndDryRuns", atomicAndDryRuns},
		{"CommitBeforeCall", commitBeforeCall},
		{"Writers", writers},
		{"StaleReads", staleReads},
		{"Snapshots", snapshots},
		{"Reclaiming", reclaiming},
		{"ForksOutliveTheirParent", forksOutliveTheirParent},
		{"Expiry", expiry},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, d) })
	}
}

func conformance(t *testing.T, d *database) {
	vfstest.Run(t, func(*testing.T) vfs.FS { return d.fresh() })
	t.Run("UnderAnOverlay", func(t *testing.T) {
		vfstest.Run(t, func(*testing.T) vfs.FS { return overlay.New(memfs.New(), d.fresh(), "/") })
	})
	for seed := range uint64(10) {
		store, model := d.fresh(), memfs.New()
		vfstest.Compare(t, store, model, seed)
		must(t, store.Collect(t.Context()))
		if got, want := vfstest.Describe(t, d.open(t).Workspace(store.Name())), vfstest.Describe(t, model); got != want {
			t.Fatalf("seed %d: another process sees\n%s\nwant\n%s", seed, got, want)
		}
	}
}

func scripts(t *testing.T, d *database) {
	scripttest.Run(t, "../../testdata/scripts/*.txtar", func(*testing.T) whelk.Config {
		return whelk.Config{Root: d.fresh(), Commands: []*command.Command{
			git.Command(git.Config{}),
			yq.Command(),
		}}
	})
}
