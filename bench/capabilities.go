package main

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"strings"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
)

func capabilities(*regexp.Regexp) {
	type numbered struct {
		N int `json:"n,omitempty"`
	}
	tools := []capability.Capability{
		capability.Func("test.nothing", "Do nothing.", func(context.Context, numbered) (bool, error) { return true, nil }),
		capability.Func("test.wait", "Wait for 50 ms.", func(_ context.Context, in numbered) (int, error) {
			time.Sleep(50 * time.Millisecond)
			return in.N, nil
		}),
	}
	for i := range 5000 {
		tool := tools[0]
		tool.ID, tool.Summary = fmt.Sprintf("service%d.action%d", i/50, i), fmt.Sprintf("Read, change or remove record number %d of a customer's account.", i)
		tools = append(tools, tool)
	}
	shell := must(whelk.New(whelk.Config{Capabilities: capability.NewSet(tools...)}))
	timed := func(script, want string) float64 {
		return measure(func(int) {
			if result := must(shell.Run(context.Background(), script)); result.Stdout != want {
				log.Fatalf("%s printed %q", script, result.Text())
			}
		})
	}
	// The time of 1,000 calls in milliseconds is that of one in microseconds.
	added := func(arguments, reader, want string) float64 {
		loop := func(body string) float64 { return timed("for i in {1..1000}; do "+body+"; done"+reader, want) }
		return loop("test.nothing"+arguments) - loop("echo true")
	}
	answers := strings.Repeat("true\n", 1000)
	fmt.Printf("| Measurement | Time |\n|---|--:|\n")
	fmt.Printf("| 100 calls of 50 ms each, with `xargs -P 20` | %s ms |\n", milliseconds(timed("seq 100 | xargs -P 20 -n 1 test.wait --n | wc -l", "100\n")))
	fmt.Printf("| What a call of a trivial capability adds to `echo` | %.1f µs |\n", added("", "", answers))
	fmt.Printf("| The same with one flag | %.1f µs |\n", added(" --n $i", "", answers))
	fmt.Printf("| With no flag, and a pipe whose reader wakes for each answer | %.1f µs |\n", added("", " | wc -l", "1000\n"))
	fmt.Printf("| `cap --search` among 5,000 tools | %s ms |\n", milliseconds(timed("cap --search remove record 4242 | cut -f1 | head -1", "service84.action4242\n")))
}
