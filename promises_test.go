package whelk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/yq"
)

// These tests go through the table of commands, so a new one is covered without anyone remembering.

// everyCommand calls test with each command's name and manual, and a function that makes a shell which has it.
func everyCommand(t *testing.T, test func(name string, manual command.Manual, open func() *Shell)) {
	t.Helper()
	web := capability.Func("web", "", func(context.Context, capability.HTTPRequest) (capability.HTTPResponse, error) {
		return capability.HTTPResponse{Status: 302, Headers: map[string]string{"Location": "/again"}}, nil
	})
	open := func() *Shell {
		shell, err := New(Config{
			Commands: []*command.Command{yq.Command(), git.Command(git.Config{})}, Clock: time.Now, HTTP: "web", Capabilities: capability.NewSet(web),
			Limits: Limits{Timeout: 50 * time.Millisecond, Steps: 300_000, Memory: 4 << 20, Storage: 1 << 20},
		})
		if err != nil {
			t.Fatal(err)
		}
		return shell
	}
	shell := open()
	for _, name := range shell.commandNames() {
		test(name, shell.command(name).Manual(), open)
	}
	for _, b := range interp.Builtins() {
		test(b.Name, b.Manual, open)
	}
}

// leaked is a command that tells how much memory the run holds.
var leaked = command.Define(command.Spec[struct{}]{Name: "reserved", Run: func(c *command.Call, _ *struct{}) error {
	c.Stdout.PutInt(c.Reserved())
	return nil
}})

func TestEveryCommandEndsOnHostileInput(t *testing.T) {
	const huge = "9999999999999999999"
	before := runtime.NumGoroutine()
	everyCommand(t, func(name string, manual command.Manual, open func() *Shell) {
		forms := []string{"yes 1 | %s", "%s < /dev/zero", "%s /dev/zero /dev/urandom", "yes | %s . -", "%s " + huge, "%s 1 999999999999", "%s -999999999999 f"}
		for _, option := range manual.Options {
			spelling, _, _ := strings.Cut(option.Spelling, ",")
			if spelling, _, _ = strings.Cut(strings.ReplaceAll(spelling, "[", ""), "="); strings.Contains(option.Spelling, "=") {
				if strings.HasPrefix(spelling, "--") {
					spelling += "="
				}
				forms = append(forms, "%s "+spelling+huge+" f", "%s "+spelling+"2000000000 f f", "%s "+spelling+"0 < f")
			} else {
				forms = append(forms, "yes 1 | %s "+spelling, "%s "+spelling+" f f")
			}
		}
		for _, form := range forms {
			script := "seq 3 > f; " + fmt.Sprintf(form, name)
			var start, end runtime.MemStats
			runtime.ReadMemStats(&start)
			_, err := open().Run(t.Context(), script)
			if runtime.ReadMemStats(&end); err != nil || end.TotalAlloc-start.TotalAlloc > 64<<20 {
				t.Errorf("%s: %d bytes allocated, %v", script, end.TotalAlloc-start.TotalAlloc, err)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer time.AfterFunc(time.Millisecond, cancel).Stop()
		if _, err := open().Run(ctx, "while :; do yes | "+name+" -; done", WithLimits(Limits{Timeout: time.Minute, Steps: 1 << 50, Memory: 1 << 30})); err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", name, err)
		}
	})
	// Idle coroutines are kept for a moment.
	for wait := 0; runtime.NumGoroutine() > before; wait++ {
		if time.Sleep(50 * time.Millisecond); wait == 200 {
			t.Fatalf("%d goroutines are left, and there were %d", runtime.NumGoroutine(), before)
		}
	}
}

func TestEveryCommandReturnsItsReservations(t *testing.T) {
	everyCommand(t, func(name string, _ command.Manual, open func() *Shell) {
		if name == "curl" { // whose calls stay on the run's record
			return
		}
		shell := open()
		shell.commands["reserved"] = leaked
		// The first turn makes what a run keeps, such as its output's buffer and the list of changed files.
		result, err := shell.Run(t.Context(), `seq 3 > f; for turn in 1 2 3; do
			(`+name+` f; seq 20000 | `+name+` | head -1; `+name+` . f; `+name+` --nosuch) >/dev/null 2>&1; find . /tmp -mindepth 1 -delete; seq 3 > f; reserved; echo
		done`, WithLimits(Limits{Timeout: 2 * time.Second, Steps: 20_000_000}))
		if held := strings.Fields(result.Stdout); err != nil || len(held) == 3 && held[1] != held[2] || len(held) != 3 && !strings.Contains(result.Stderr, "limit exceeded") {
			t.Errorf("%s: %v\n%s", name, err, result.Text())
		}
	})
}

func TestNoCommandShowsTheHost(t *testing.T) {
	const planted = "planted-host-secret"
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "host.txt"), []byte(planted), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for _, name := range []string{"HOST_VARIABLE", "HOME", "USER", "TMPDIR", "TZ", "LANG", "HOSTNAME", "RIPGREP_CONFIG_PATH"} {
		t.Setenv(name, planted)
	}
	check := func(shell *Shell, script string) {
		if result, err := shell.Run(t.Context(), script); err != nil || strings.Contains(result.Text(), planted) {
			t.Errorf("%s: %v\n%s", script, err, result.Text())
		}
	}
	everyCommand(t, func(name string, _ command.Manual, open func() *Shell) {
		for _, arguments := range []string{"", "-a", "host.txt", ". " + dir + "/host.txt", "-r . " + dir, "/proc/self/environ", "<<< '$HOST_VARIABLE'"} {
			check(open(), name+" "+arguments)
		}
		if name == "jq" {
			check(open(), `jq -n '$ENV, env'; jq -nL `+dir+` 'include "host"; .'; jq -n --rawfile f `+dir+`/host.txt '$f'; echo 1 | yq 'env(HOST_VARIABLE)'
				awk 'BEGIN { for (k in ENVIRON) print ENVIRON[k]; getline l < "host.txt"; print l; system("cat host.txt; env") }'; echo | sed 'r host.txt'; echo ~ ~root`)
		}
	})
}
