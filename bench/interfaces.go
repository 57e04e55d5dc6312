package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"regexp"
	"runtime"
	"sync"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs/hostfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
)

// interfaces times the CLI as a process and a host directory as the store, and measures what a shell costs to keep.
func interfaces(only *regexp.Regexp) {
	cli := buildCLI()
	fmt.Printf("| Workload | API, memory | API, directory | CLI, directory | Bash |\n|---|--:|--:|--:|--:|\n")
	for _, w := range append([]workload{{"short/true", "", "true"}}, workloads(only)...) {
		if w.folder == "" && w.script != "true" {
			continue
		}
		want, dir := inBash(w), inputs(w.folder)
		store := must(hostfs.Open(dir, hostfs.Options{}))
		fmt.Printf("| %s | %s | %s | %s | %s |\n", w.name, milliseconds(timeWhelk(w, want, nil)),
			milliseconds(timeWhelk(w, want, overlay.New(store, memfs.New(), "/workspace"))),
			milliseconds(measure(func(int) {
				if got := string(must(exec.Command(cli, "--dir", dir, "-c", w.script).Output())); got != want {
					log.Fatalf("%s: the CLI printed %q", w.name, got)
				}
			})), milliseconds(timePeer("bash", w, want)))
		check(store.Close())
	}
	clear(loaded)
	manyShells()
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func manyShells() {
	const script = `n=$((n + 1)); f() { echo "$1"; }; f "$n" > count; cat count | wc -l`
	shells, before := make([]*whelk.Shell, 10_000), heapInUse()
	for i := range shells {
		shells[i] = must(whelk.New(whelk.Config{}))
	}
	runAll := func(workers int) float64 {
		return float64(len(shells)) * 1000 / measure(func(int) {
			var group sync.WaitGroup
			for worker := range workers {
				group.Go(func() {
					for i := worker; i < len(shells); i += workers {
						if result := must(shells[i].Run(context.Background(), script)); result.Stdout != "1\n" {
							log.Fatal(result.Text())
						}
					}
				})
			}
			group.Wait()
		})
	}
	cores := runtime.GOMAXPROCS(1)
	one := runAll(1)
	runtime.GOMAXPROCS(cores)
	fmt.Printf("\n%d shells: %.0f runs a second on one core, and %.0f on %d. ", len(shells), one, runAll(cores), cores)
	fmt.Printf("Each then holds %.1f kB while idle.\n", (heapInUse()-before)/float64(len(shells))/1000)
	runtime.KeepAlive(shells)
}
