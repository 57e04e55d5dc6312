package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/internal/pgtest"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs/postgres"
	"github.com/whelk-sh/whelk/vfs/sqlfs/sqlite"
)

// store times Go's source tree in each database, beside ripgrep and GNU grep on the directory.
func store(only *regexp.Regexp) {
	cli, scratch := buildCLI(), must(os.MkdirTemp("", "whelk-store"))
	defer os.RemoveAll(scratch)
	if only.MatchString("sqlite") {
		timeDatabase("SQLite", cli, scratch, filepath.Join(scratch, "w.db"), sqlite.Open)
	}
	if only.MatchString("postgres") {
		server := must(pgtest.New())
		defer server.Close()
		timeDatabase("PostgreSQL", cli, scratch, server.URL(), postgres.Open)
	}
}

func timeDatabase(name, cli, scratch, db string, open func(context.Context, string) (*sqlfs.Store, error)) {
	ctx, sources := context.Background(), must(filepath.EvalSymlinks(goSources()))
	copied := filepath.Join(scratch, name)
	fmt.Printf("## %s\n\n", name)
	for _, step := range [][]string{{"import", sources}, {"export", copied}} {
		// A child of this process would inherit its peak memory, so GNU time stands between.
		fmt.Print(string(must(exec.Command("time", "-f", step[0]+": %e s, %M KiB of memory", cli, step[0], "--db", db, step[1]).CombinedOutput())))
	}
	check(exec.Command("diff", "-r", "--no-dereference", sources, copied).Run())
	database := must(open(ctx, db))
	defer database.Close()
	shell := must(whelk.New(whelk.Config{Root: database.Workspace("default")}))
	timeSearches(cli, db, sources, shell)
	timeRuns(database, shell)
	timeSnapshots(database.Workspace("large"))
}

func timeSearches(cli, db, sources string, shell *whelk.Shell) {
	fmt.Printf("\n| grep -rnE | whelk, whole process | whelk, running | ripgrep | GNU grep |\n|---|--:|--:|--:|--:|\n")
	for _, pattern := range []string{"ErrAbortHandler", "func .*Unmarshal", "[A-Z]{12}[0-9]{3}", "Q..Z[0-9]"} {
		process := func(args ...string) string {
			c := exec.Command(args[0], args[1:]...)
			c.Dir, c.Env = sources, append(os.Environ(), "LC_ALL=C.UTF-8")
			return string(must(c.Output()))
		}
		script := "grep -rnE '" + pattern + "' ."
		runs := []func() string{
			func() string { return process(cli, "--db", db, "-c", script) },
			func() string { return must(shell.Run(context.Background(), script)).Stdout },
			func() string { return process("rg", "-n", pattern, ".") },
			func() string { return process("grep", "-rnE", pattern, ".") },
		}
		lines := func(run func() string) []string { return slices.Sorted(strings.Lines(run())) }
		if want := lines(runs[3]); !slices.Equal(lines(runs[0]), want) || !slices.Equal(lines(runs[1]), want) {
			log.Printf("%s: whelk and GNU grep differ", script)
			continue
		}
		fmt.Printf("| `%s` |", pattern)
		for _, run := range runs {
			fmt.Printf(" %s |", milliseconds(measure(func(int) { run() })))
		}
		fmt.Println()
	}
}

func mustRun(shell *whelk.Shell, script string) {
	if result := must(shell.Run(context.Background(), script)); result.ExitCode != 0 {
		log.Fatalf("%s: %s", script, result.Stderr)
	}
}

func timeRuns(database *sqlfs.Store, shell *whelk.Shell) {
	fmt.Printf("\n| Run | ms |\n|---|--:|\n")
	for _, script := range []string{
		"head -3 net/http/server.go", "echo line >> /tmp/log", "for i in {1..1000}; do echo $i$RANDOM > /tmp/f$i; done",
		"find . -name '*.s' | wc -l", "cp -r . /tmp/copy && rm -r /tmp/copy",
	} {
		fmt.Printf("| `%s` | %s |\n", strings.ReplaceAll(script, "|", `\|`), milliseconds(measure(func(int) { mustRun(shell, script) })))
	}
	const clients, each = 100, 20
	for _, script := range []string{"echo line >> log", "wc -l log"} {
		var group sync.WaitGroup
		started := time.Now()
		for i := range clients {
			group.Go(func() {
				shell := must(whelk.New(whelk.Config{Root: database.Workspace(fmt.Sprint("client", i))}))
				for range each {
					mustRun(shell, script)
				}
			})
		}
		group.Wait()
		fmt.Printf("\n%d workspaces at once, `%s`: %.0f runs a second\n", clients, script, clients*each/time.Since(started).Seconds())
	}
}

func timeSnapshots(w *sqlfs.Workspace) {
	ctx := context.Background()
	shell := must(whelk.New(whelk.Config{Root: w}))
	mustRun(shell, "for d in {1..1000}; do mkdir $d; for f in {1..100}; do echo $d $f > $d/$f; done; done")
	check(w.Snapshot(ctx, "base"))
	mustRun(shell, "echo more >> 500/50; rm 7/7")
	fmt.Printf("\n| On 100,000 files | ms |\n|---|--:|\n")
	row := func(name string, run func(turn int)) { fmt.Printf("| %s | %s |\n", name, milliseconds(measure(run))) }
	row("create", func(turn int) { check(w.Snapshot(ctx, fmt.Sprint(turn))) })
	row("diff", func(int) { check(w.Diff(ctx, "base", func(sqlfs.Change, vfs.Tx, vfs.Tx) error { return nil })) })
	row("restore", func(turn int) { check(w.Restore(ctx, []string{"base", "0"}[turn%2])) })
	row("fork", func(turn int) { must(w.Fork(ctx, "base", fmt.Sprint("fork", turn))) })
	fmt.Println()
}
