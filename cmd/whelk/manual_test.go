package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
)

// commandLines returns the arguments of each call of the CLI in a block of shell, with home as the home directory.
func commandLines(t *testing.T, block, home string) (lines [][]string) {
	t.Helper()
	record := command.Define(command.Spec[struct{}]{Name: "whelk", Syntax: command.Verbatim, Run: func(c *command.Call, _ *struct{}) error {
		lines = append(lines, slices.Clone(c.Args))
		return nil
	}})
	shell, err := whelk.New(whelk.Config{Commands: []*command.Command{record}, Env: map[string]string{"HOME": home}})
	if err == nil {
		_, err = shell.Run(t.Context(), strings.ReplaceAll(block, "go run ./cmd/whelk", "whelk"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

// A command line that names a server is only parsed; tests with servers of their own run such lines. The rest must succeed.
func TestCommandLinesInTheManual(t *testing.T) {
	paths, _ := filepath.Glob("../../docs/*.md")
	ran := 0
	for _, path := range append(paths, "../../README.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
			dir := sampleProject(t)
			for _, args := range commandLines(t, block[1], t.TempDir()) {
				if !slices.ContainsFunc(args, regexp.MustCompile(`://|^--tools$|^--listen$|^$`).MatchString) {
					if out, err := cliProcess(t, dir, args...).CombinedOutput(); err != nil || strings.Contains(string(out), "whelk: ") {
						t.Errorf("%s: %q: %v\n%s", path, args, err, out)
					}
					ran++
				} else if err := parseOnly(args); err != nil {
					t.Errorf("%s: %q: %v", path, args, err)
				}
			}
		}
	}
	if ran == 0 {
		t.Error("the manual has no command line")
	}
}

func parseOnly(args []string) error {
	root := runCommand()
	root.AddCommand(subcommands()...)
	c, rest, err := root.Find(args)
	if err == nil {
		err = c.ParseFlags(rest)
	}
	if err == nil {
		err = c.ValidateArgs(c.Flags().Args())
	}
	return err
}

func sampleProject(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "project/src"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"project/src/a.go": "func New() {} // TODO\n", "notes.md": "colour\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
