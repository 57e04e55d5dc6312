// Package scripttest runs the tests that are data: txtar archives of scripts, with their files and expected results.
//
// A section NAME.sh is a script, NAME.out is what it prints and its status, and files/PATH is a file that every script
// of the archive finds in /workspace. A script whose first line is "# differs: REASON" is not expected to do in Bash
// what it does here.
package scripttest

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs"
)

var (
	record  = flag.Bool("record", false, "write the scripts' expected results from real Bash")
	recheck = flag.Bool("bash", false, "check the scripts' expected results against real Bash, instead of whelk")
)

// Case is one script.
type Case struct {
	Name, Script, Want string
	Files              []txtar.File
}

// Differs reports whether the case is whelk's alone.
func (c Case) Differs() bool { return strings.HasPrefix(c.Script, "# differs:") }

// Cases returns the scripts of an archive.
func Cases(archive *txtar.Archive) (cases []Case) {
	var files []txtar.File
	results := make(map[string]string)
	for _, file := range archive.Files {
		if path, ok := strings.CutPrefix(file.Name, "files/"); ok {
			files = append(files, txtar.File{Name: path, Data: file.Data})
		} else if name, ok := strings.CutSuffix(file.Name, ".out"); ok {
			results[name] = string(file.Data)
		}
	}
	for _, file := range archive.Files {
		if name, ok := strings.CutSuffix(file.Name, ".sh"); ok && !strings.HasPrefix(name, "files/") {
			cases = append(cases, Case{name, string(file.Data), results[name], files})
		}
	}
	return cases
}

// Archives calls test in a subtest for each archive that a pattern matches.
func Archives(t *testing.T, pattern string, test func(t *testing.T, path string, archive *txtar.Archive)) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no archive matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			test(t, path, archive)
		})
	}
}

// Run checks every case of the archives, each in a shell that configure returns, whose Root must be set and empty.
func Run(t *testing.T, pattern string, configure func(t *testing.T) whelk.Config) {
	t.Helper()
	Archives(t, pattern, func(t *testing.T, path string, archive *txtar.Archive) {
		for _, c := range Cases(archive) {
			t.Run(c.Name, func(t *testing.T) {
				var got string
				if (*record || *recheck) && !c.Differs() {
					got = InBash(t, c)
				} else {
					got = InWhelk(t, c, configure(t))
				}
				if *record {
					setResult(archive, c.Name, got)
				} else if got != c.Want {
					t.Errorf("script:\n%s\ngot:\n%s\nwant:\n%s", c.Script, got, c.Want)
				}
			})
		}
		if *record {
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func setResult(archive *txtar.Archive, name, result string) {
	archive.Files = slices.DeleteFunc(archive.Files, func(f txtar.File) bool { return f.Name == name+".out" })
	at := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == name+".sh" })
	archive.Files = slices.Insert(archive.Files, at+1, txtar.File{Name: name + ".out", Data: []byte(result)})
}

// render makes a result one text that an archive can hold.
func render(stdout, stderr string, status int) string {
	var text strings.Builder
	for i, stream := range []string{stdout, stderr} {
		if i == 1 && stream != "" {
			text.WriteString("[stderr]\n")
		}
		for line := range strings.Lines(stream) {
			if strings.HasPrefix(line, "-- ") || strings.ToValidUTF8(line, "") != line || strings.ContainsAny(line, "\x00\r") {
				line = fmt.Sprintf("[quoted] %q\n", line)
			} else if !strings.HasSuffix(line, "\n") {
				line += "[no newline]\n"
			}
			text.WriteString(line)
		}
	}
	if status != 0 {
		fmt.Fprintf(&text, "[status %d]\n", status)
	}
	return text.String()
}

// InWhelk returns the result of a case in a new shell.
func InWhelk(t *testing.T, c Case, config whelk.Config) string {
	t.Helper()
	for _, file := range c.Files {
		if err := vfs.WriteFile(t.Context(), config.Root, "/workspace/"+file.Name, file.Data); err != nil {
			t.Fatal(err)
		}
	}
	config.Clock = time.Now
	shell, err := whelk.New(config)
	if err != nil {
		t.Fatal(err)
	}
	result, err := shell.Run(t.Context(), c.Script)
	if err != nil {
		t.Fatal(err)
	}
	return render(result.Stdout, result.Stderr, result.ExitCode)
}

// InBash returns the result of a case in real Bash, with the tools on PATH, as an ordinary user.
func InBash(t *testing.T, c Case) string {
	t.Helper()
	top, err := os.MkdirTemp("", "whelk")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command("chmod", "-R", "u+rwx", top).Run()
		_ = os.RemoveAll(top)
	})
	dir := filepath.Join(top, "workspace")
	err = errors.Join(os.Mkdir(dir, 0o755), os.MkdirAll(filepath.Join(top, "home/agent"), 0o755))
	for _, file := range c.Files {
		path := filepath.Join(dir, file.Name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, file.Data, 0o644))
	}
	args := []string{"bash", "-c", c.Script}
	if os.Geteuid() == 0 {
		err = errors.Join(err, exec.Command("chown", "-R", "1000:1000", top).Run())
		args = append([]string{"setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"}, args...)
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var stdout, stderr bytes.Buffer
	bash := exec.CommandContext(ctx, args[0], args[1:]...)
	bash.Dir, bash.Stdout, bash.Stderr, bash.WaitDelay = dir, &stdout, &stderr, 5*time.Second
	bash.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top + "/home/agent", "LANG=C.UTF-8", "USER=agent", "TZ=UTC"}
	if err := bash.Run(); bash.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("running bash: %v", err)
	}
	sandboxed := strings.NewReplacer(top, "").Replace
	return render(sandboxed(stdout.String()), sandboxed(stderr.String()), bash.ProcessState.ExitCode())
}

// AgainstBash reports whether the tests were asked to compare with real Bash.
func AgainstBash() bool { return *recheck }
