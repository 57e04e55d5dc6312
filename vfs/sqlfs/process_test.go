//go:build unix

package sqlfs_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// cli is the path of the whelk command.
type cli string

func buildCLI(t *testing.T) cli {
	t.Helper()
	path := filepath.Join(t.TempDir(), "whelk")
	if output, err := exec.Command("go", "build", "-o", path, "../../cmd/whelk").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return cli(path)
}

func TestProcesses(t *testing.T) {
	t.Parallel()
	whelk := buildCLI(t)
	t.Run("Kills", whelk.kills)
	t.Run("TwoAppenders", whelk.twoAppenders)
	t.Run("Sessions", whelk.sessions)
	t.Run("Replicas", whelk.replicas)
}

// kills checks that each file is always one whole version, and no older than the last that was acknowledged: by the
// end of a run, or by the line that the script prints after a sleep.
func (c cli) kills(t *testing.T) {
	const write = `for ((n = $1; n < $1 + 3; n++)); do
		yes $n | head -c 200000 > large; echo $n > small; echo $n >> log; sleep 0.0001; echo $n; done`
	const check = `head -c 200000 <(yes $(head -1 large)) | cmp - large && head -qn1 large small && tail -1 log && sort -cnu log`
	db, acknowledged, killed := filepath.Join(t.TempDir(), "w.db"), 0, 0
	script := func(first int) *exec.Cmd {
		return exec.Command(string(c), "--db", db, "-c", write, "bash", strconv.Itoa(first))
	}
	started := time.Now()
	must(t, script(0).Run())
	span := time.Since(started)
	for round := 1; killed < 200; round++ {
		var out bytes.Buffer
		process := script(10 * round)
		process.Stdout = &out
		must(t, process.Start())
		time.Sleep(rand.N(span))
		_ = process.Process.Kill()
		if _ = process.Wait(); process.ProcessState.Success() {
			span -= span / 8
		} else if killed, span = killed+1, span+span/100; process.ProcessState.Exited() {
			t.Fatalf("round %d: %v", round, process.ProcessState)
		}
		for line := range strings.FieldsSeq(out.String()) {
			acknowledged, _ = strconv.Atoi(line)
		}
		output, err := exec.Command(string(c), "--db", db, "-c", check).CombinedOutput()
		var large, small, logged int
		if _, _ = fmt.Sscan(string(output), &large, &small, &logged); err != nil || min(large, small, logged) < acknowledged {
			t.Fatalf("round %d, after %d was acknowledged: %v: %s", round, acknowledged, err, output)
		}
	}
	if acknowledged == 0 {
		t.Error("every kill came before the first write")
	}
}

func (c cli) twoAppenders(t *testing.T) {
	db := filepath.Join(t.TempDir(), "w.db")
	var group sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		group.Go(func() {
			const script = `for i in {1..500}; do echo $0 $i >> log; sleep 0.0001; done`
			if output, err := exec.Command(string(c), "--db", db, "-c", script, name).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	group.Wait()
	if output, err := exec.Command(string(c), "--db", db, "-c", "wc -l < log; sort -u log | wc -l").CombinedOutput(); string(output) != "1000\n1000\n" {
		t.Errorf("%v: %s", err, output)
	}
}

// sessions runs the command lines of testdata/*.sh in real Bash, each in an empty directory, and compares what they
// print with the .out file beside them.
func (c cli) sessions(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.sh")
	if err != nil || len(paths) == 0 {
		t.Fatal("there is no session", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := os.ReadFile(path)
			must(t, err)
			bash := exec.Command("bash", "-c", string(script))
			bash.Dir, err = filepath.EvalSymlinks(t.TempDir())
			must(t, err)
			bash.Env = []string{"PATH=" + filepath.Dir(string(c)) + ":" + os.Getenv("PATH"), "HOME=" + bash.Dir, "LC_ALL=C"}
			output, _ := bash.CombinedOutput()
			got := strings.ReplaceAll(string(output), bash.Dir, "$PWD")
			if want, err := os.ReadFile(strings.TrimSuffix(path, ".sh") + ".out"); err != nil || got != string(want) {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}
