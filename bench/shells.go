package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
)

var (
	workloadFile = flag.String("workloads", "workloads.txt", "the scripts to time")
	peerList     = flag.String("peers", "bash,bashkit,just-bash", "the other shells to time")
	chartFile    = flag.String("chart", "", "draw the leads in this SVG file")
)

// workload is a script, and the folder of inputs that it runs in, if any.
type workload struct{ name, folder, script string }

func (w workload) group() string { return w.name[:strings.IndexByte(w.name, '/')] }

func workloads(only *regexp.Regexp) (all []workload) {
	for _, section := range strings.Split(string(must(os.ReadFile(*workloadFile))), "#### ")[1:] {
		heading, script, _ := strings.Cut(section, "\n")
		if name, folder, _ := strings.Cut(heading, " "); only.MatchString(name) {
			all = append(all, workload{name, folder, strings.TrimSpace(script)})
		}
	}
	groups := []string{"short", "script", "data", "tree"}
	slices.SortStableFunc(all, func(a, b workload) int { return slices.Index(groups, a.group()) - slices.Index(groups, b.group()) })
	return all
}

// lead is the fastest other shell's time over whelk's.
type lead struct {
	workload
	times float64
}

func shells(only *regexp.Regexp) {
	peers := strings.Split(*peerList, ",")
	fmt.Printf("| Workload | whelk | %s | Lead |\n|---|--:|%s--:|\n", strings.Join(peers, " | "), strings.Repeat("--:|", len(peers)))
	var leads []lead
	for _, w := range workloads(only) {
		want := inBash(w)
		ours, fastest := timeWhelk(w, want, nil), math.Inf(1)
		fmt.Printf("| %s | %s |", w.name, milliseconds(ours))
		for _, peer := range peers {
			theirs := timePeer(peer, w, want)
			fastest = min(fastest, theirs)
			fmt.Printf(" %s |", milliseconds(theirs))
		}
		fmt.Printf(" %.1fx |\n", fastest/ours)
		leads = append(leads, lead{w, fastest / ours})
	}
	fmt.Printf("\n| Group | Lead, geometric mean | Least |\n|---|--:|--:|\n")
	for rest := leads; len(rest) > 0; {
		group, count, logs, least := rest[0].group(), 0.0, 0.0, math.Inf(1)
		for ; len(rest) > 0 && rest[0].group() == group; rest = rest[1:] {
			count, logs, least = count+1, logs+math.Log(rest[0].times), min(least, rest[0].times)
		}
		fmt.Printf("| %s | %.1fx | %.1fx |\n", group, math.Exp(logs/count), least)
	}
	if *chartFile != "" {
		check(os.WriteFile(*chartFile, chart(leads), 0o644))
	}
}

// inBash returns what real Bash prints.
func inBash(w workload) string {
	dir := filepath.Join(*dataDir, "scratch")
	check(os.MkdirAll(dir, 0o755))
	bash := exec.Command("bash", "-c", strings.ReplaceAll(w.script, "/tmp/", dir+"/"))
	if bash.Dir, bash.Env = dir, []string{"LC_ALL=C", "USER=agent", "PATH=" + os.Getenv("PATH")}; w.folder != "" {
		bash.Dir = inputs(w.folder)
	}
	out, err := bash.Output()
	if err != nil {
		log.Fatalf("%s in Bash: %v", w.name, err)
	}
	return string(out)
}

var loaded = make(map[string]*memfs.FS)

// inMemory returns a store that has a folder of inputs as /workspace.
func inMemory(folder string) *memfs.FS {
	if loaded[folder] == nil {
		loaded[folder] = memfs.New()
		files := os.DirFS(inputs(folder))
		check(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return vfs.WriteFile(context.Background(), loaded[folder], "/workspace/"+path, must(fs.ReadFile(files, path)))
		}))
	}
	return loaded[folder].Fork()
}

// timeWhelk times the Go API under default limits, on a text that differs each time. Root is nil for files in memory.
// The time includes that of making the shell.
func timeWhelk(w workload, want string, root vfs.FS) float64 {
	if root == nil && w.folder != "" {
		root = inMemory(w.folder)
	}
	return measure(func(turn int) {
		shell := must(whelk.New(whelk.Config{Root: root}))
		if result := must(shell.Run(context.Background(), w.script+" # "+strconv.Itoa(turn))); result.Stdout != want {
			log.Fatalf("%s: whelk printed %.300q, and Bash %.300q", w.name, result.Text(), want)
		}
	})
}

var installPeers = sync.OnceFunc(func() {
	install := exec.Command("npm", "install", "--silent", "--no-package-lock")
	install.Dir, install.Stderr = "peers", os.Stderr
	check(install.Run())
})

func timePeer(name string, w workload, want string) float64 {
	if name == "bash" {
		return measure(func(int) { inBash(w) })
	}
	installPeers()
	request := struct {
		Script  string  `json:"script"`
		Dir     string  `json:"dir"`
		Want    string  `json:"want"`
		Seconds float64 `json:"seconds"`
	}{Script: strings.ReplaceAll(w.script, "$USER", "agent"), Want: want, Seconds: duration.Seconds()}
	if w.folder != "" {
		request.Dir = inputs(w.folder)
	}
	node := exec.Command("node", "peers/peer.mjs", name)
	node.Stdin = bytes.NewReader(must(json.Marshal(request)))
	var times []float64
	if out, err := node.Output(); err == nil {
		check(json.Unmarshal(out, &times))
	}
	return median(times)
}
