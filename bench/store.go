package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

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
	// A toolchain from the module cache is read-only, and so are its copies.
	check(exec.Command("chmod", "-R", "u+w", copied).Run())
	database := must(open(ctx, db))
	defer database.Close()
	shell := must(whelk.New(whelk.Config{Root: database.Workspace("default")}))
	timeSearches(cli, db, sources, shell)
	mustRun(shell, "chmod -R u+w .")
	timeRuns(shell, database.Workspace("default"))
	timeReplica(cli, db)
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

func timeRuns(shell *whelk.Shell, workspace *sqlfs.Workspace) {
	fmt.Printf("\n| Run | ms |\n|---|--:|\n")
	for _, script := range []string{
		"head -3 net/http/server.go", "echo line >> /tmp/log", "for i in {1..1000}; do echo $i$RANDOM > /tmp/f$i; done",
		"find . -name '*.s' | wc -l", "cp -r . /tmp/copy && rm -r /tmp/copy",
	} {
		check(workspace.Collect(context.Background())) // so that each pays only for its own garbage
		fmt.Printf("| `%s` | %s |\n", strings.ReplaceAll(script, "|", `\|`), milliseconds(measure(func(int) { mustRun(shell, script) })))
	}
}

// timeReplica calls whelk mcp over HTTP, from clients that each have a workspace.
func timeReplica(cli, db string) {
	const most = 100
	tokens := make([]string, most)
	for i := range tokens {
		tokens[i] = rand.Text()
	}
	replica := exec.Command(cli, "mcp", "--db", db, "--listen", "127.0.0.1:0", "--max-runs", "200")
	replica.Env = append(os.Environ(), "WHELK_TOKEN="+strings.Join(tokens, ","))
	stderr := bufio.NewReader(must(replica.StderrPipe()))
	check(replica.Start())
	defer func() {
		check(replica.Process.Signal(os.Interrupt))
		_ = replica.Wait()
	}()
	url := strings.TrimSpace(strings.TrimPrefix(must(stderr.ReadString('\n')), "whelk: listening on "))
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: most}}
	defer web.CloseIdleConnections()
	call := func(token, script string) {
		request := must(http.NewRequest(http.MethodPost, url, strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shell","arguments":{"command":"`+script+`"}}}`)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		response := must(web.Do(request))
		defer response.Body.Close()
		if body := string(must(io.ReadAll(response.Body))); !strings.Contains(body, `"exitCode":0`) {
			log.Fatalf("%s: %s", script, body)
		}
	}
	fmt.Printf("\n| Call over HTTP | ms, one client | Calls a second, %d clients |\n|---|--:|--:|\n", most)
	for _, script := range []string{"echo line >> log", "wc -l log"} {
		round := func(int) {
			var group sync.WaitGroup
			for _, token := range tokens {
				group.Go(func() { call(token, script) })
			}
			group.Wait()
		}
		round(0)
		fmt.Printf("| `%s` | %s | %.0f |\n", script, milliseconds(measure(func(int) { call(tokens[0], script) })), most*1000/measure(round))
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
