// Command bench measures whelk beside other shells. Run it from its own directory: go run . [SUITE] [REGEX].
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"time"
)

// suites are the benchmarks, by name. Each is given the pattern that picks among its rows.
var suites = map[string]func(only *regexp.Regexp){
	"shells":       shells,
	"commands":     commands,
	"capabilities": capabilities,
	"git":          gitSuite,
	"interfaces":   interfaces,
	"store":        store,
	"mcp":          mcpServer,
}

var (
	duration = flag.Duration("time", 500*time.Millisecond, "how long to repeat each measurement")
	dataDir  = flag.String("data", filepath.Join(os.TempDir(), "whelk-bench"), "where the generated inputs are kept")
	profile  = flag.String("cpuprofile", "", "write a CPU profile to this file")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	name := flag.Arg(0)
	if name == "" {
		name = "shells"
	}
	suite := suites[name]
	if suite == nil {
		log.Fatalf("the suites are %v", slices.Sorted(maps.Keys(suites)))
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	suite(must(regexp.Compile(flag.Arg(1))))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// measure repeats run, which is given the number of its turn, and returns the median in milliseconds.
func measure(run func(turn int)) float64 {
	var times []float64
	for begun := time.Now(); len(times) < 3 || time.Since(begun) < *duration; {
		started := time.Now()
		run(len(times))
		times = append(times, float64(time.Since(started))/float64(time.Millisecond))
	}
	return median(times)
}

// median is infinite if there is no time.
func median(times []float64) float64 {
	if len(times) == 0 {
		return math.Inf(1)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func milliseconds(ms float64) string {
	if math.IsInf(ms, 0) {
		return "failed"
	}
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(ms)))), ms)
}

// buildCLI builds the whelk command, and returns its path.
func buildCLI() string {
	path := filepath.Join(*dataDir, "whelk")
	build := exec.Command("go", "build", "-C", "..", "-o", path, "./cmd/whelk")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())
	return path
}
