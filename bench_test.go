package whelk_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
)

// BenchmarkWorkloads is for profiling the benchmark's workloads that need no files. The bench module compares shells.
func BenchmarkWorkloads(b *testing.B) {
	text, err := os.ReadFile("bench/workloads.txt")
	if err != nil {
		b.Fatal(err)
	}
	for _, section := range strings.Split(string(text), "#### ")[1:] {
		name, script, _ := strings.Cut(section, "\n")
		if strings.Contains(name, " ") {
			continue
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				shell, _ := whelk.New(whelk.Config{})
				if result, err := shell.Run(b.Context(), script); err != nil || result.Stderr != "" {
					b.Fatal(result.Text(), err)
				}
			}
		})
	}
}

func BenchmarkCapabilityCall(b *testing.B) {
	nothing := capability.Func("do.nothing", "", func(context.Context, struct{}) (bool, error) { return true, nil })
	shell, _ := whelk.New(whelk.Config{Capabilities: capability.NewSet(nothing)})
	for b.Loop() {
		if result, err := shell.Run(b.Context(), "for ((i = 0; i < 1000; i++)); do do.nothing; done"); err != nil || len(result.Calls) != 1000 {
			b.Fatal(result.Text(), err)
		}
	}
}
