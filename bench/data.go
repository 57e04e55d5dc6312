package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// inputs returns a folder of inputs, "data" or "tree", and makes both if they are not there yet.
func inputs(folder string) string {
	if _, err := os.Stat(filepath.Join(*dataDir, "tree")); err != nil {
		writeData(filepath.Join(*dataDir, "data"))
		copySources(filepath.Join(*dataDir, "tree"))
	}
	return filepath.Join(*dataDir, folder)
}

func goSources() string {
	return filepath.Join(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))), "src")
}

func copySources(to string) {
	from := goSources()
	for _, dir := range []string{"net", "go", "runtime", "encoding", "os", "crypto", "text", "database"} {
		check(fs.WalkDir(os.DirFS(from), dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(path, ".go") {
				return err
			}
			check(os.MkdirAll(filepath.Join(to, filepath.Dir(path)), 0o755))
			return os.WriteFile(filepath.Join(to, path), must(os.ReadFile(filepath.Join(from, path))), 0o644)
		}))
	}
}

type generator struct {
	*rand.Rand
	vocabulary []string
}

func (g generator) between(low, high int) int     { return low + g.IntN(high-low+1) }
func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }
func (g generator) word(among int) string         { return g.pick(g.vocabulary[:among]...) }

// mostly returns usual in so many cases out of ten, and otherwise one of the rest.
func (g generator) mostly(tenths int, usual string, rest ...string) string {
	if g.IntN(10) < tenths {
		return usual
	}
	return g.pick(rest...)
}

func (g generator) words(count int, separator string) string {
	words := make([]string, count)
	for i := range words {
		words[i] = g.word(len(g.vocabulary))
	}
	return strings.Join(words, separator)
}

func writeData(dir string) {
	check(os.MkdirAll(dir, 0o755))
	g := generator{Rand: rand.New(rand.NewPCG(1, 1))}
	for range 5000 {
		word := make([]byte, g.between(3, 9))
		for i := range word {
			word[i] = byte(g.between('a', 'z'))
		}
		g.vocabulary = append(g.vocabulary, string(word))
	}
	write := func(name string, count int, line func(n int) string) {
		file := must(os.Create(filepath.Join(dir, name)))
		out := bufio.NewWriter(file)
		for n := range count {
			must(out.WriteString(line(n) + "\n"))
		}
		check(out.Flush())
		check(file.Close())
	}
	write("access.log", 60_000, func(n int) string {
		return fmt.Sprintf(`10.%d.%d.%d - - [12/Mar/2026:%02d:%02d:%02d +0000] "%s /api/v%d/%s/%d HTTP/1.1" %s %d "%s"`,
			g.IntN(4), g.IntN(16), g.between(1, 60), n/2600%24, n/44%60, n%60, g.mostly(7, "GET", "POST", "PUT", "DELETE"), g.between(1, 3),
			g.word(200), g.between(1, 99999), g.mostly(8, "200", "301", "404", "404", "500", "503"), g.between(100, 90000), g.words(2, "/"))
	})
	write("sales.csv", 100_000, func(n int) string {
		return fmt.Sprintf("%d,%s,%s,%d,%v", n, g.pick("north", "south", "east", "west", "central"), g.word(500), g.between(1, 50), float64(g.between(100, 99999))/100)
	})
	write("prose.txt", 30_000, func(int) string { return g.words(12, " ") })
	write("events.jsonl", 20_000, func(n int) string {
		return fmt.Sprintf(`{"ts": %d, "level": %q, "service": %q, "ms": %d, "msg": %q}`,
			1770000000+n, g.mostly(8, "info", "warn", "error"), g.word(12), g.between(1, 2000), g.words(6, " "))
	})
	issues := make([]json.RawMessage, 8000)
	for n := range issues {
		labels := make([]string, g.IntN(4))
		for i := range labels {
			labels[i] = fmt.Sprintf(`{"name": %q}`, g.word(15))
		}
		issues[n] = fmt.Appendf(nil, `{"id": %d, "state": %q, "title": %q, "comments": %d, "user": {"login": %q, "id": %d}, "labels": [%s]}`,
			n, g.pick("open", "closed"), g.words(6, " "), g.IntN(41), g.word(300), g.between(1, 1e7), strings.Join(labels, ","))
	}
	write("issues.json", 1, func(int) string { return string(must(json.MarshalIndent(issues, "", " "))) })
}
