package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// goRepository makes a packed repository of Go's source tree, with one file edited.
const goRepository = `cp -rL "$(go env GOROOT)/src/." .; chmod -R u+w .; git init -qb main; git add -A
git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 commit -qm 'Go'; git -c pack.window=0 gc -q; echo '// edited' >> fmt/print.go; sleep 1; git status -s`

// gitSuite times git through the CLI and its overlay, start-up included, beside real git.
func gitSuite(only *regexp.Regexp) {
	cli, dir := buildCLI(), filepath.Join(*dataDir, "git")
	run := func(name string, args ...string) []byte {
		process := exec.Command(name, args...)
		process.Dir, process.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
		return must(process.Output())
	}
	if _, err := os.Stat(dir); err != nil {
		check(os.MkdirAll(dir, 0o755))
		run("bash", "-ec", goRepository)
	}
	fmt.Printf("| Command | whelk | git | Ratio |\n|---|--:|--:|--:|\n")
	for _, script := range []string{"git status", "git diff", "git diff HEAD --stat", "git grep -c Mutex -- net"} {
		if !only.MatchString(script) {
			continue
		}
		ours, theirs := func() []byte { return run(cli, "--dir", dir, "-c", script) }, func() []byte { return run("git", strings.Fields(script)[1:]...) }
		if !bytes.Equal(ours(), theirs()) {
			log.Fatalf("%s: the outputs differ", script)
		}
		var times [2][]float64
		for range 21 { // in turns, so that other load weighs on both
			for i, side := range []func() []byte{ours, theirs} {
				started := time.Now()
				side()
				times[i] = append(times[i], float64(time.Since(started))/float64(time.Millisecond))
			}
		}
		a, b := median(times[0]), median(times[1])
		fmt.Printf("| `%s` | %s | %s | %.2fx |\n", script, milliseconds(a), milliseconds(b), a/b)
	}
}
