package whelk_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/iofs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
)

type testShell struct {
	*whelk.Shell
	t *testing.T
}

func newShell(t *testing.T, config whelk.Config) testShell {
	t.Helper()
	shell, err := whelk.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return testShell{shell, t}
}

func (s testShell) run(script string, options ...whelk.RunOption) whelk.Result {
	s.t.Helper()
	result, err := s.Run(s.t.Context(), script, options...)
	if err != nil {
		s.t.Fatalf("%s: %v", script, err)
	}
	return result
}

// expect checks the whole text that a model would be shown.
func (s testShell) expect(script, want string, options ...whelk.RunOption) whelk.Result {
	s.t.Helper()
	result := s.run(script, options...)
	if got := result.Text(); got != want {
		s.t.Errorf("%s\ngot:\n%s\nwant:\n%s", script, got, want)
	}
	return result
}

func TestRootPackageLinksNoProcessNetworkOrDatabase(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !bytes.Contains(out, []byte("internal/interp")) {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if path == "os/exec" || path == "net" || path == "net/http" || strings.Contains(path, "sql") || strings.Contains(path, "go-git") || strings.HasSuffix(path, "whelk/git") {
			t.Errorf("the root package links %s", path)
		}
	}
}

func TestWhatLastsBetweenRuns(t *testing.T) {
	s := newShell(t, whelk.Config{Env: map[string]string{"BASE": "b"}})
	s.expect(`cd /tmp; x=1; a=(p q); f() { echo "f$1"; }; set -eu; trap 'echo bye' EXIT; ONCE+=!; echo $ONCE $1 $0`, "o! arg name\nbye\n",
		whelk.WithEnv(map[string]string{"ONCE": "o", "HOME": "/elsewhere"}), whelk.WithArgs("arg"), whelk.WithName("name"))
	s.expect(`false; f $x; echo $PWD ${a[1]} $BASE "[$ONCE$1]" $HOME`, "f1\n/tmp q b [] /home/agent\n")
	s.expect(`x=2; a[0]=z; unset -f f; cd /; while :; do :; done`, "[stderr]\nwhelk: limit exceeded: loops=5\n[exit code 2]\n", whelk.WithLimits(whelk.Limits{Loops: 5}))
	s.expect(`f $x; echo $PWD ${a[0]}`, "f1\n/tmp p\n")
}

func TestEachLimitIsNamedAndCannotBeCaught(t *testing.T) {
	for setting, script := range map[string]string{
		"timeout=20ms": "sleep 60", "steps=1000": "seq 100000", "loops=3": "for i in 1 2 3 4; do :; done", "depth=3": "f() { f; }; f",
		"memory=1MiB": "x=$(yes)", "storage=1MiB": "yes > f", "operations=5": "touch a b c d e f", "args=3": "echo a b c", "jobs=2": ": | : | :",
		"script=10": "echo long enough", "env=1": ":", "env-entries=1": ":", "stdin=2": "cat",
	} {
		var limits whelk.Limits
		if err := limits.Set(setting); err != nil {
			t.Fatal(err)
		}
		result := newShell(t, whelk.Config{Limits: limits, Env: map[string]string{"A": "1", "B": "2"}}).
			run("trap 'echo caught' EXIT ERR; ( "+script+" ) >/dev/null 2>&1 || echo caught", whelk.WithStdin(strings.NewReader("abc")))
		status := 2
		if limits.Timeout > 0 {
			status = 124
		}
		if result.Stdout != "" || result.Stderr != "whelk: limit exceeded: "+setting+"\n" || result.ExitCode != status {
			t.Errorf("%s:\n%s", setting, result.Text())
		}
	}
}

func TestReadLimitBoundsCallsAndNotFiles(t *testing.T) {
	newShell(t, whelk.Config{Limits: whelk.Limits{Read: 100}}).expect("seq 10000 > f; wc -l < f; tail -1 f", "10000\n10000\n")
}

func TestReadersStopTheirProducers(t *testing.T) {
	s := newShell(t, whelk.Config{})
	if usage := s.expect("seq 1 1000000000 | head -2", "1\n2\n").Usage; usage.Steps > 200_000 {
		t.Errorf("seq went on: %+v", usage)
	}
	s.run("for d in {10..59}; do mkdir $d; for f in {1..40}; do echo x > $d/$f; done; done")
	for _, search := range []string{"grep -rn x .", "rg -n x .", "find .", "tree"} {
		all, first := s.run(search+" | wc -l").Usage, s.run(search+" | head -3")
		if strings.Count(first.Stdout, "\n") != 3 || first.Usage.Operations*4 > all.Operations {
			t.Errorf("%s took %+v under head, and %+v in all", search, first.Usage, all)
		}
	}
}

func TestTreeOperationsReadNoBodies(t *testing.T) {
	s := newShell(t, whelk.Config{})
	s.run("mkdir -p a/b; for f in {1..300}; do seq 3000 > a/b/$f; done")
	if usage := s.expect("cp -r a c && mv c d && diff -r a d && rm -r d && echo same", "same\n").Usage; usage.PeakMemory > 400_000 || usage.Steps > 200_000 {
		t.Errorf("%+v", usage)
	}
}

func TestAppendingIsLinear(t *testing.T) {
	for _, body := range []string{"s+=abcdefgh", `s="$s$i,"`, "a+=($i)", "echo $i >> f", "a[i]=$(echo $i)", "m[k$i]=1", "a[99999 - i]=1", "q+=(1 2); unset q[$i]"} {
		steps := func(n int) int64 {
			return newShell(t, whelk.Config{}).run(fmt.Sprintf("declare -A m; for ((i = 0; i < %d; i++)); do %s; done", n, body)).Usage.Steps
		}
		if small, large := steps(2000), steps(20_000); large > 11*small {
			t.Errorf("%s: %d steps, and %d for ten times as many", body, small, large)
		}
	}
}

func TestSleepsOverlapAndBusyJobsShare(t *testing.T) {
	// Without a clock, SECONDS counts the time asleep.
	newShell(t, whelk.Config{}).expect("sleep 1 | sleep 1; echo $SECONDS; while :; do :; done & sleep 0.01; kill $!; wait $!; echo $?; echo x | tee >(cat)", "1\n143\nx\nx\n",
		whelk.WithLimits(whelk.Limits{Loops: 1 << 40}))
}

func TestLongOutputKeepsItsHeadAndTail(t *testing.T) {
	s := newShell(t, whelk.Config{Limits: whelk.Limits{Output: 1000, Lines: 20}})
	result := s.run("seq 1000; printf 'é%.0s' {1..2000} >&2; echo done > f")
	if !result.Truncated || !strings.HasPrefix(result.Stdout, "1\n2\n") || !strings.HasSuffix(result.Stdout, "999\n1000\n") || strings.Count(result.Stdout, "\n") > 20 ||
		len(result.Stderr) > 1000 || !utf8.ValidString(result.Stderr) || !strings.Contains(result.Stdout, "bytes in 981 lines are missing") {
		t.Errorf("%s", result.Text())
	}
	s.expect("cat f; wc -l < /tmp/whelk-output/stdout-*; x=$(seq 1000); echo ${#x}", "done\n1000\n3892\n")
	result = s.run(`jq -n '{items: [range(500) | {id: ., tags: ["a"]}]}'`)
	if !strings.Contains(result.Stdout, `{"items": [500 × {"id": number, "tags": [1 × string]}]}`) || !strings.Contains(result.Stdout, "/tmp/whelk-output/stdout-") {
		t.Errorf("%s", result.Text())
	}
}

func TestRefusalsCannotBeHidden(t *testing.T) {
	s := newShell(t, whelk.Config{Disabled: []string{"eval", "rm"}})
	for script, want := range map[string]string{
		"grep --odd x": "unrecognized option '--odd'", "sed e": "not supported", "nosuch": "nosuch: command not found", "echo x | xargs nosuch": "nosuch",
		"eval :": "eval: this command is not supported", "command /bin/rm x": "rm: this command is not supported", "bash -c 'coproc x'": "coproc is not supported",
	} {
		if hidden := s.run("{ " + script + "; } 2>/dev/null | head"); len(hidden.Notices) != 1 || !strings.Contains(hidden.Notices[0], want) {
			t.Errorf("%s: the notices are %q", script, hidden.Notices)
		}
		if shown := s.run("{ " + script + "; } 2>&1 | cat"); shown.Notices != nil || !strings.Contains(shown.Stdout, want) {
			t.Errorf("%s:\n%s", script, shown.Text())
		}
	}
}

func TestChangesAndUnfinishedFiles(t *testing.T) {
	s := newShell(t, whelk.Config{})
	s.run("echo old > kept; touch gone; mkdir d; touch d/x")
	changes := s.run("echo new >> kept; rm gone; touch made brief; rm brief; mv d e").Changes
	want := []whelk.Change{{Path: "/workspace/d", Kind: whelk.Removed}, {Path: "/workspace/e", Kind: whelk.Created},
		{Path: "/workspace/gone", Kind: whelk.Removed}, {Path: "/workspace/kept", Kind: whelk.Modified}, {Path: "/workspace/made", Kind: whelk.Created}}
	if !reflect.DeepEqual(changes, want) {
		t.Errorf("got %v", changes)
	}
	s.expect("echo done > made; while :; do echo half; done > kept 2> never", "[stderr]\nwhelk: limit exceeded: loops=99999\n"+
		"[notice] changes to these files were discarded: /workspace/kept, /workspace/never\n[exit code 2]\n", whelk.WithLimits(whelk.Limits{Loops: 99999}))
	s.expect("echo x > made; false", "[notice] changes to these files were discarded: /workspace/made\n[exit code 1]\n", whelk.Atomic())
	if dry := s.run("rm made; ls", whelk.DryRun()); dry.Stdout != "e\nkept\n" || len(dry.Changes) != 1 {
		t.Errorf("%+v", dry)
	}
	s.expect("cat kept made; ls", "old\nnew\ndone\ne\nkept\nmade\n")
}

func TestMountsAndSharedStores(t *testing.T) {
	shared := iofs.New(fstest.MapFS{"docs/a.txt": {Data: []byte("needle\n")}})
	for range 2 {
		s := newShell(t, whelk.Config{FS: overlay.New(shared, memfs.New(), "/"), Mounts: map[string]vfs.FS{"/mnt/ref": shared}})
		s.expect("echo more >> docs/a.txt; cat docs/a.txt; mv docs /tmp; grep -r needle /mnt /tmp; tail -c 3 /mnt/ref/docs/a.txt; ls; touch /mnt/ref/b",
			"needle\nmore\n/mnt/ref/docs/a.txt:needle\n/tmp/docs/a.txt:needle\nle\n[stderr]\ntouch: cannot touch '/mnt/ref/b': Permission denied\n[exit code 1]\n")
	}
}

func TestReadOnlyStoreRefusesEveryChange(t *testing.T) {
	store := memfs.New()
	writer := newShell(t, whelk.Config{FS: store})
	writer.expect("mkdir d; echo needle > d/f; ln -s d/f l", "(no output)\n")
	const survey = "find . -printf '%p %m %T@\\n'; cat l; grep -r needle ."
	before := writer.run(survey).Text()
	reader := newShell(t, whelk.Config{FS: vfs.ReadOnly(store)})
	for _, script := range []string{"echo x > l", "mkdir e", "ln -s a b", "ln d/f g", "rm l", "rm -r d", "mv d e", "cp -r d e", "chmod 600 d/f", "touch d/f", "sed -i d d/f"} {
		if result := reader.run(script); result.ExitCode == 0 || !strings.Contains(result.Stderr, "Read-only file system") {
			t.Errorf("%s: %s", script, result.Text())
		}
	}
	reader.expect(survey, before)
}

func TestEdgeLimitsRunEverydayScripts(t *testing.T) {
	s := newShell(t, whelk.Config{Limits: whelk.EdgeLimits()})
	s.expect("seq 100000 > f; sort -rn f | gzip | gunzip | jq -s length; awk '{ s += $1 % 2 } END { print s }' f; zip -q z f; unzip -p z.zip | wc -l", "100000\n50000\n100000\n")
	if result := s.run("for ((i = 0; i < 20000; i++)); do :; done"); !strings.Contains(result.Stderr, "loops=10000") {
		t.Error(result.Text())
	}
}

func TestStdinIsOneCursor(t *testing.T) {
	newShell(t, whelk.Config{}).expect("read a; read b | :; (read c; echo $c); cat; echo $a", "3\n4\n1\n", whelk.WithStdin(io.MultiReader(strings.NewReader("1\n2\n3"), strings.NewReader("\n4\n"))))
}

func TestBlockedStreamsCannotDelayTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		s := newShell(t, whelk.Config{Limits: whelk.Limits{Timeout: time.Minute}})
		unread, blocked := io.Pipe()
		if in, out := s.run("cat", whelk.WithStdin(reader)), s.run("echo x; sleep 3600", whelk.WithStdout(blocked)); in.ExitCode != 124 || out.ExitCode != 124 {
			t.Errorf("%s%s", in.Text(), out.Text())
		}
		_, _ = writer.Close(), unread.Close()
	})
}

func TestFaultsOfTheHostAreErrors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	define := func(name string, run func()) *command.Command {
		return command.Define(command.Spec[struct{}]{Name: name, Run: func(*command.Call, *struct{}) error {
			run()
			return nil
		}})
	}
	s := newShell(t, whelk.Config{Commands: []*command.Command{define("boom", func() { panic("bang") }), define("cancel", cancel)}})
	if result, err := s.Run(t.Context(), "echo before; yes | boom | cat; echo after"); err == nil || !strings.Contains(err.Error(), "bang") || result.Stdout != "before\n" {
		t.Errorf("%v\n%s", err, result.Text())
	}
	if _, err := s.Run(ctx, "cancel; sleep 60 | while :; do :; done"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.expect("echo usable", "usable\n")
}

func TestSharedShellOnLockedThreads(t *testing.T) {
	s := newShell(t, whelk.Config{Pool: whelk.NewPool(0, 1)})
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if i%2 == 0 {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			for range 20 {
				s.expect("n=$((n + 1)); seq 100000 | tail -1", "100000\n")
			}
		})
	}
	group.Wait()
	s.expect("echo $n", "160\n")
}

func TestPoolCapsMemory(t *testing.T) {
	s := newShell(t, whelk.Config{Pool: whelk.NewPool(4<<20, 0)})
	if result := s.run("x=$(seq 1000000)"); !strings.Contains(result.Stderr, "memory=4194304 (shared by all shells)") {
		t.Error(result.Text())
	}
	s.expect("x=$(seq 100000); echo ${#x}", "588894\n")
}

func TestWithoutAClockNothingTellsTheTime(t *testing.T) {
	s, year := newShell(t, whelk.Config{}), time.Now().Format("2006")
	result := s.run(`touch a; touch b; find . -newer a -type f; ls -l --time-style=long-iso; stat a; diff -u a <(echo x); tar cf - a | tar tvf -; echo "$EPOCHSECONDS$EPOCHREALTIME"
		(printf '%(%Y)T\n'); jq -n 'now | todate'; awk 'BEGIN { print strftime("%Y", systime()) }'; awk 'BEGIN { print strftime("%Y") }'; find . -mmin -1
		touch -d now c; touch -d '1 day ago' d; stat -c %y c d; p='\D{%Y}'; (echo ${p@P}); awk 'BEGIN { srand(); print strftime("%Y", srand()) }'`)
	if strings.Contains(result.Text(), year) || !strings.HasPrefix(result.Stdout, "./b\n") {
		t.Error(result.Text())
	}
}

func TestCheck(t *testing.T) {
	s := newShell(t, whelk.Config{Capabilities: testTools()})
	plan, err := s.Check(t.Context(), `f() { echo.echo --message "$(date)"; }; f | xargs store.put --key; $cmd; touch ran; cap plain`)
	want := whelk.Plan{Commands: []string{"cap", "touch", "xargs"}, Capabilities: []string{"echo.echo", "plain", "store.put"},
		Functions: []string{"f"}, Unknown: []string{"date"}, Dynamic: []string{"$cmd", "xargs"}}
	if err != nil || !reflect.DeepEqual(plan, want) {
		t.Errorf("got %+v, %v", plan, err)
	}
	if _, err := s.Check(t.Context(), "echo\nif x; then y"); err == nil || err.Error() != "line 3: syntax error: unexpected end of file (expected `fi')" {
		t.Errorf("got %v", err)
	}
	if files := s.run("ls").Stdout; slices.Contains(strings.Fields(files), "ran") {
		t.Error("Check ran the script")
	}
}
