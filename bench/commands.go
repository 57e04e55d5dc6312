package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/yq"
)

//go:embed commands.txt
var commandText string

// prepare makes the inputs of commands.txt, in either shell, for a size of $N lines.
const prepare = `head -n $N $DATA/access.log > log; head -n $N $DATA/sales.csv > csv; head -n $((N / 2)) $DATA/prose.txt > text
head -n $((N / 4)) $DATA/events.jsonl > events; LC_ALL=C sort text > sorted; sed '0~50s/a/A/' text > edited; cut -d, -f4 csv > numbers; tr , '\t' < csv > tabs
base64 log > encoded; gzip < log > log.gz; diff -u text edited > changes
for d in $(seq $((N / 1000))); do mkdir -p tree/$d; head -n 200 text | split -l 10 - tree/$d/; done; tar cf tree.tar tree; zip -qr tree.zip tree`

// commands times each line of commands.txt beside the real tool, at two sizes.
func commands(only *regexp.Regexp) {
	sizes := []int{6000, 60_000}
	var ours []*whelk.Shell
	var theirs []func(script string)
	for _, size := range sizes {
		dir, env := filepath.Join(*dataDir, "commands"), map[string]string{"N": strconv.Itoa(size), "DATA": "/data"}
		dir += env["N"]
		check(os.RemoveAll(dir))
		check(os.MkdirAll(dir, 0o755))
		real := func(script string) {
			bash := exec.Command("bash", "-c", script)
			bash.Dir, bash.Stdout = dir, io.Discard
			bash.Env = []string{"LANG=C.UTF-8", "PATH=" + os.Getenv("PATH"), "N=" + env["N"], "DATA=" + inputs("data")}
			if err := bash.Run(); bash.ProcessState.ExitCode() > 1 {
				log.Fatalf("%s in Bash: %v", script, err)
			}
		}
		shell := must(whelk.New(whelk.Config{Root: inMemory("data"), Env: env, Clock: time.Now, Commands: []*command.Command{yq.Command()}}))
		must(shell.Run(context.Background(), "mv /workspace /data; mkdir /workspace\n"+prepare))
		real(prepare)
		ours, theirs = append(ours, shell), append(theirs, real)
	}
	fmt.Printf("| Command | whelk, small | Real, small | whelk, large | Real, large | Lead, large | Growth for 10x |\n|---|--:|--:|--:|--:|--:|--:|\n")
	for script := range strings.Lines(commandText) {
		if script = strings.TrimSpace(script); !only.MatchString(script) {
			continue
		}
		var times []float64
		for i := range sizes {
			times = append(times, measure(func(int) {
				if result := must(ours[i].Run(context.Background(), script, whelk.WithStdout(io.Discard))); result.Stderr != "" {
					log.Fatalf("%s: %s", script, result.Text())
				}
			}), measure(func(int) { theirs[i](script) }))
		}
		fmt.Printf("| `%s` | %s | %s | %s | %s | %.1fx | %.0fx |\n", strings.ReplaceAll(script, "|", `\|`),
			milliseconds(times[0]), milliseconds(times[1]), milliseconds(times[2]), milliseconds(times[3]), times[3]/times[2], times[2]/times[0])
	}
}
