package whelk_test

import (
	"os"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk"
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
