//go:build unix

package sqlfs_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/vfs"
)

func state(t *testing.T, d *database) {
	w := d.fresh()
	run(t, w, `mkdir sub; cd sub; n=1; declare -A m=([k]='a b'); greet() { echo "hi $1"; }`, whelk.WithEnv(map[string]string{"TOKEN": "secret"}))
	other := d.open(t).Workspace(w.Name())
	expect(t, other, `greet "${m[k]}"; pwd; echo "[$TOKEN]" $((++n))`, "hi a b\n/workspace/sub\n[] 2\n")
	expect(t, w, `echo $n; function a=b { echo b; }; function a=c { echo c; }`, "2\n")
	expect(t, other, `'a=b'; 'a=c'`, "b\nc\n")
	expect(t, d.fresh(), `echo "[$n]"; pwd`, "[]\n/workspace\n")
}

func overlappingStates(t *testing.T, d *database) {
	for _, write := range []string{":", "echo > f"} { // the second commits with the files
		w := d.fresh()
		other := d.open(t).Workspace(w.Name())
		run(t, w, "kept=0 both=0 dropped=0 theirsDropped=0")
		_, err := runAround(t, w, "host.pause; ours=1 both=1 text=2+2; g() { echo ours; }; unset dropped; "+write, func() {
			run(t, other, "theirs=2 both=(2 2); declare -i text=0; unset theirsDropped; f() { echo f; }; g() { :; }; readonly -f g; cd /tmp")
		})
		must(t, err)
		expect(t, other, `echo $kept $ours $theirs ${both[@]} $text "[$dropped$theirsDropped]" $(f) $(g) $PWD`, "0 1 2 1 2+2 [] f ours /tmp\n")
	}
	w := d.fresh()
	run(t, w, ":")
	var runs sync.WaitGroup
	for i := range 20 {
		runs.Go(func() { run(t, w, fmt.Sprintf("v%d=1; %s", i, []string{":", "echo >> f"}[i%2])) })
	}
	runs.Wait()
	expect(t, w, "compgen -v v | wc -l", "20\n")
}

func atomicAndDryRuns(t *testing.T, d *database) {
	w := d.fresh()
	run(t, w, "echo old > f")
	run(t, w, "echo new > f; head -c 10000000 /dev/urandom > g; sleep 0.001; v=1; false", whelk.Atomic())
	run(t, w, "rm f; touch h", whelk.DryRun())
	run(t, w, "yes $RANDOM | cat -n > endless", whelk.WithLimits(whelk.Limits{Storage: 10 << 20}))
	expect(t, w, "ls; cat f; echo $v", "f\nold\n\n")
	if size := d.storedBytes(t, w.Name()); size > 1<<20 {
		t.Errorf("%d bytes are left of what was rolled back", size)
	}
	run(t, w, "echo new > f", whelk.Atomic())
	expect(t, w, "cat f", "new\n")
}

// runAround runs a script whose command host.pause calls meanwhile.
func runAround(t *testing.T, root vfs.FS, script string, meanwhile func()) (whelk.Result, error) {
	t.Helper()
	pause := capability.Func("host.pause", "", func(context.Context, struct{}) (string, error) {
		meanwhile()
		return "", nil
	})
	shell, err := whelk.New(whelk.Config{Root: root, Capabilities: capability.NewSet(pause)})
	must(t, err)
	return shell.Run(t.Context(), script)
}

func commitBeforeCall(t *testing.T, d *database) {
	w, seen := d.fresh(), []byte(nil)
	other := d.open(t).Workspace(w.Name())
	_, err := runAround(t, w, "echo first > f; { seq 1000000; host.pause >/dev/null; } > open; echo second >> f", func() {
		seen, _ = vfs.ReadFile(t.Context(), other, "/workspace/f")
		_ = other.Collect(t.Context())
	})
	if err != nil || string(seen) != "first\n" {
		t.Fatalf("the call saw %q; %v", seen, err)
	}
	expect(t, other, "seq 1000000 | cmp - open && cat f", "first\nsecond\n")
}

func writers(t *testing.T, d *database) {
	ctx, w := t.Context(), d.fresh()
	other := d.open(t).Workspace(w.Name())
	run(t, w, "echo old > f")
	tx, err := w.Begin(ctx, nil)
	must(t, err)
	must(t, vfs.Put(ctx, tx, "/workspace/f", []byte("new\n"), vfs.Publication{}))
	expect(t, other, "x=$(cat f); echo $x", "old\n")
	expect(t, d.fresh(), "echo elsewhere > f; cat f", "elsewhere\n")
	result, err := newShell(t, other).Run(ctx, "echo late >> f", whelk.WithLimits(whelk.Limits{Timeout: 100 * time.Millisecond}))
	if err != nil || result.ExitCode != 124 {
		t.Errorf("a second writer got %+v, %v", result, err)
	}
	must(t, tx.Commit(ctx))

	var group sync.WaitGroup
	for _, root := range []vfs.FS{w, other, w, other} {
		shell := newShell(t, root)
		group.Go(func() {
			for range 25 {
				// Garbage sets off collections under the readers.
				if result, err := shell.Run(ctx, "echo line >> f; head -c 200000 /dev/urandom > junk; sleep 0.001; cat junk | wc -c"); err != nil || result.Stdout != "200000\n" {
					t.Errorf("%+v, %v", result, err)
				}
			}
		})
	}
	group.Wait()
	expect(t, w, "uniq -c f", "      1 new\n    100 line\n")
}

func staleReads(t *testing.T, d *database) {
	for script, stale := range map[string]bool{
		"n=$(cat d/f); host.pause; echo $((n+1)) > d/f":                        true,
		"echo 0 > d/f; n=$(cat d/f); host.pause; echo >> d/f; echo $n > d/f":   true,
		"cat d/f > t; host.pause; mv t d/f":                                    true,
		"cat d/f > t; host.pause; rm -r d":                                     true,
		"cat d/f; host.pause; echo more >> d/f":                                false,
		"cat d/f; host.pause; cat d/f; echo 9 > d/f":                           false,
		"cat g; echo more >> g; host.pause; echo 9 > g":                        false,
		"mkdir e; touch e/f; cat e/f; rm -r e; host.pause; mkdir e; : > e/f;:": false,
	} {
		w := d.fresh()
		run(t, w, "mkdir d; echo 1 | tee d/f g")
		var failure error
		result, err := runAround(t, w, script, func() { failure = vfs.WriteFile(t.Context(), w, "/workspace/d/f", []byte("theirs\n")) })
		if must(t, failure); !stale {
			must(t, err)
		} else if wantError(t, err, vfs.ErrStale); result.ExitCode == 0 || !strings.HasPrefix(run(t, w, "cat d/f"), "theirs") {
			t.Errorf("%s: the other writer's work is lost: %+v", script, result)
		}
	}
}
