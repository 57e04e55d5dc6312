//go:build unix

package postgres_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/internal/pgtest"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs/postgres"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *sqlfs.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func run(t *testing.T, store *sqlfs.Store, script string) (string, error) {
	t.Helper()
	shell, err := whelk.New(whelk.Config{Root: store.Workspace("w")})
	must(t, err)
	result, err := shell.Run(t.Context(), script)
	return result.Stdout + result.Stderr, err
}

func expect(t *testing.T, store *sqlfs.Store, script, want string) {
	t.Helper()
	if got, err := run(t, store, script); got != want || err != nil {
		t.Fatalf("%s printed %q, %v; want %q", script, got, err, want)
	}
}

func TestServer(t *testing.T) {
	server := pgtest.Start(t)
	t.Run("StartingTogether", func(t *testing.T) { startingTogether(t, server) })
	t.Run("Refusals", func(t *testing.T) { refusals(t, server) })
	t.Run("RoundTrips", func(t *testing.T) { roundTrips(t, server) })
	t.Run("StalledWriter", func(t *testing.T) { stalledWriter(t, server) })
	t.Run("Outage", func(t *testing.T) { outage(t, server) })
}

func startingTogether(t *testing.T, server *pgtest.Server) {
	for range 3 {
		url := server.Schema(t)
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				store, err := postgres.Open(t.Context(), url)
				if err == nil {
					err = errors.Join(vfs.WriteFile(t.Context(), store.Workspace("w"), "f", nil), store.Close())
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	}
}

func refusals(t *testing.T, server *pgtest.Server) {
	newer, foreign := server.Schema(t), server.Schema(t)
	open(t, newer)
	must(t, pgtest.Exec(newer, "UPDATE whelk_format SET version = 2"))
	must(t, pgtest.Exec(foreign, "CREATE TABLE objects (theirs int)"))
	for url, want := range map[string]error{newer: sqlfs.ErrNewer, foreign: sqlfs.ErrForeign} {
		if _, err := postgres.Open(t.Context(), url); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if pgtest.Exec(foreign, "TABLE workspaces") == nil {
		t.Error("a table was added to someone else's schema")
	}
	for _, url := range []string{
		strings.Replace(server.URL(), pgtest.Password, pgtest.Password+"x", 1),
		strings.Replace(server.URL(), pgtest.Password, pgtest.Password+"%zz", 1),
		strings.Replace(server.URL(), "/postgres?", "/absent?", 1),
		server.URL() + "&sslmode=odd&password=" + pgtest.Password + "&pool_max_conns=x",
	} {
		if _, err := postgres.Open(t.Context(), url); err == nil || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("got %v", err)
		}
	}
}

// wire stands between a store and the server.
type wire struct {
	url   string
	trips atomic.Int64
	stall sync.RWMutex // nothing passes while it is locked
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func tap(t *testing.T, server *pgtest.Server, url string) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	w := &wire{url: strings.Replace(url, server.Address(), listener.Addr().String(), 1)}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			far, err := net.Dial("tcp", server.Address())
			if err != nil {
				return
			}
			var asking atomic.Bool
			pass := func(to, from net.Conn) {
				defer to.Close()
				_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
					w.stall.RLock()
					defer w.stall.RUnlock()
					if asked := asking.Swap(to == far); to == far && !asked {
						w.trips.Add(1)
					}
					return to.Write(p)
				}), from)
			}
			go pass(far, client)
			go pass(client, far)
		}
	}()
	return w
}

func roundTrips(t *testing.T, server *pgtest.Server) {
	for _, tree := range []string{"{1..3}/{1..3}/a/b/c/d/e/f/g/h/i/j", "{1..12}/{1..12}/{1..10}"} {
		url := server.Schema(t)
		expect(t, open(t, url), "for d in "+tree+"; do mkdir -p $d; seq -f $d%g 50 > $d/f; done; echo rare needle >> $d/f", "")
		w := tap(t, server, url)
		store := open(t, w.url)
		expect(t, store, "grep -rn 'rare needle' . | wc -l", "1\n")
		if trips := w.trips.Swap(0); trips > 20 {
			t.Errorf("%s: connecting and searching took %d round trips", tree, trips)
		}
		shell, err := whelk.New(whelk.Config{Root: store.Workspace("w")})
		must(t, err)
		for i, c := range []struct {
			script string
			trips  int64
		}{{"true", 4}, {"grep -r 'rare needle' .", 2}, {"for i in {1..500}; do echo $i > /tmp/$i; done", 4}} {
			_, err := shell.Run(t.Context(), c.script)
			if trips := w.trips.Swap(0); err != nil || trips > c.trips+1 { // the pool checks a connection that has been idle
				t.Errorf("%s: run %d took %d round trips; %v", tree, i, trips, err)
			}
		}
	}
}

func stalledWriter(t *testing.T, server *pgtest.Server) {
	ctx, url := t.Context(), server.Schema(t)
	healthy, w := open(t, url), tap(t, server, url)
	expect(t, healthy, "echo first > f", "")
	tx, err := open(t, w.url).Workspace("w").Begin(ctx, nil)
	must(t, err)
	must(t, vfs.Put(ctx, tx, "/workspace/f", []byte("stalled\n"), vfs.Publication{}))

	shell, err := whelk.New(whelk.Config{Root: healthy.Workspace("w"), Limits: whelk.Limits{Timeout: 4 * time.Second}})
	must(t, err)
	if result, err := shell.Run(ctx, "echo early >> f"); err != nil || result.ExitCode != 124 {
		t.Fatalf("a lease that was being renewed was taken: %+v, %v", result, err)
	}
	w.stall.Lock()
	next, err := healthy.Workspace("w").Begin(ctx, nil)
	if err == nil {
		err = vfs.Put(ctx, next, "/workspace/f", []byte("newer\n"), vfs.Publication{Way: vfs.Append})
	}
	w.stall.Unlock()
	must(t, err)
	if err := tx.Commit(ctx); !errors.Is(err, sqlfs.ErrFenced) {
		t.Errorf("the stalled writer's commit gave %v", err)
	}
	must(t, next.Commit(ctx))
	expect(t, healthy, "cat f", "first\nnewer\n")
}

func outage(t *testing.T, server *pgtest.Server) {
	url := server.Schema(t)
	store, bystander := open(t, url), open(t, url)
	expect(t, store, "echo kept > f", "")
	server.Crash()
	for _, script := range []string{"cat f", "ls 2>/dev/null || true", "echo lost >> f"} {
		if out, err := run(t, store, script); out != "" || err == nil || !strings.HasPrefix(err.Error(), "PostgreSQL: ") || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("%s printed %q, with error %v", script, out, err)
		}
	}
	must(t, server.Resume())
	expect(t, store, "echo more >> f", "")
	expect(t, bystander, "cat f", "kept\nmore\n")
}
