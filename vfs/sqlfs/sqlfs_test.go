//go:build unix

package sqlfs_test

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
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
			yq.Command(),
		}}
	})
}
