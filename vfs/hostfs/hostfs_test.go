//go:build unix

package hostfs_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/hostfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
	"github.com/whelk-sh/whelk/vfs/vfstest"
)

func open(t *testing.T, dir string, options hostfs.Options) *hostfs.FS {
	t.Helper()
	store, err := hostfs.Open(dir, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func run(t *testing.T, store vfs.FS, script string, options ...whelk.RunOption) whelk.Result {
	t.Helper()
	shell, err := whelk.New(whelk.Config{FS: store})
	if err != nil {
		t.Fatal(err)
	}
	result, err := shell.Run(t.Context(), script, options...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestConformance(t *testing.T) {
	vfstest.Run(t, func(t *testing.T) vfs.FS { return open(t, t.TempDir(), hostfs.Options{Write: true}) })
}

func TestNothingLeavesTheDirectory(t *testing.T) {
	for _, write := range []bool{false, true} {
		top := t.TempDir()
		dir, outside := filepath.Join(top, "dir"), filepath.Join(top, "outside")
		err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(outside, []byte("private\n"), 0o644), os.WriteFile(top+"/linked", []byte("old\n"), 0o644),
			os.Symlink(outside, dir+"/absolute"), os.Symlink("../outside", dir+"/relative"), os.Symlink("..", dir+"/up"), syscall.Mkfifo(dir+"/fifo", 0o644))
		for _, name := range []string{"h1", "h2", "h3", "h4", "h5"} {
			err = errors.Join(err, os.Link(top+"/linked", filepath.Join(dir, name)))
		}
		if err != nil {
			t.Fatal(err)
		}
		before, _ := os.Stat(top + "/linked")
		var store vfs.FS = open(t, dir, hostfs.Options{Write: write})
		if !write {
			store = overlay.New(store, memfs.New(), "/")
		}
		result := run(t, store, `cat ../outside absolute relative up/outside `+outside+`; grep -R priv . 2>&1
			for f in ../outside absolute relative up/outside; do echo changed >$f; done
			echo new >h1; echo more >>h2; chmod 777 h3; touch -d 2001-01-01 h4; cp h1 h5; cat h1 h2`)
		if strings.Contains(result.Text(), "private") || !strings.HasSuffix(result.Stdout, "new\nold\nmore\n") {
			t.Errorf("write %v:\n%s", write, result.Text())
		}
		after, _ := os.Stat(top + "/linked")
		private, _ := os.ReadFile(outside)
		linked, _ := os.ReadFile(top + "/linked")
		if string(private) != "private\n" || string(linked) != "old\n" || after.Mode() != before.Mode() || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("write %v: the files outside are now %q and %q, %v", write, private, linked, after.Mode())
		}
		special := []string{"fifo"}
		if syscall.Mknod(dir+"/device", syscall.S_IFCHR|0o666, 0x103) == nil { // the null device, if we may make one
			special = append(special, "device")
		}
		for _, name := range special {
			for _, script := range []string{"cat " + name, "echo x >" + name, "head <" + name} {
				if result := run(t, store, "{ "+script+"; } 2>/dev/null"); result.ExitCode == 0 || !strings.Contains(result.Text(), "not supported") {
					t.Errorf("write %v: %s:\n%s", write, script, result.Text())
				}
			}
		}
	}
}

func TestProtectedPathsAreRefusedLoudly(t *testing.T) {
	for _, script := range []string{
		"echo x > .git/hooks/pre-commit", "echo x > .envrc", "echo x > sub/.ENVRC", "echo {} > .mcp.json", "mkdir .claude", "mkdir .vscode",
		`printf '[core]\n\tfsmonitor = x\n' >> .git/config`, `printf '[alias] st = !x\n' >> .git/config`, `cp sub/evil .git/config`,
		"ln -s /etc link", "ln -s ../../x sub/link", "ln -s sub/../../x link", "mv sub/evil .envrc", "mv sub .git/hooks/x", "mv sub/deep .", "mv pack sub/.git",
		"ln sub/evil .envrc", "echo x > whelk.db", "echo 'gitdir: ../pack' > sub/.git",
	} {
		dir := t.TempDir()
		store := open(t, dir, hostfs.Options{Write: true, Hide: []string{dir + "/whelk.db"}})
		run(t, open(t, dir, hostfs.Options{Write: true, AllowWrite: []string{"**"}}), `mkdir -p .git/hooks sub/deep pack/hooks
			printf '[core]\n\tbare = false\n' > .git/config; printf '[core]\npager = x\n' > sub/evil; touch pack/hooks/h; ln -s ../../.git sub/deep/link`)
		before := vfstest.Describe(t, store)
		for _, options := range [][]whelk.RunOption{nil, {whelk.Atomic()}} {
			result := run(t, store, "{ "+script+"; } 2>/dev/null", options...)
			if result.ExitCode == 0 || !strings.Contains(result.Text(), "not supported") || vfstest.Describe(t, store) != before {
				t.Errorf("%s, atomic %v:\n%s", script, options != nil, result.Text())
			}
		}
	}
}

func TestWritingKeepsModesAndHonoursAtomicAndDryRuns(t *testing.T) {
	store := open(t, t.TempDir(), hostfs.Options{Write: true})
	run(t, store, `echo one > f; chmod 750 f; echo two > f; mkdir .git; printf '[user]\n\tname = A\n' > .git/config; rm -r .git`)
	run(t, store, "echo failed > f; touch g; false", whelk.Atomic())
	run(t, store, "echo dry > f; touch g", whelk.DryRun())
	run(t, store, "echo stopped > f; while :; do echo more; done > g", whelk.Atomic(), whelk.WithLimits(whelk.Limits{Loops: 100_000}))
	run(t, store, "while :; do echo more; done > f", whelk.WithLimits(whelk.Limits{Loops: 100_000}))
	run(t, store, "mkdir d; echo three > d/h", whelk.Atomic())
	if got, want := vfstest.Describe(t, store), "/d drwxr-xr-x\n/d/h -rw-r--r-- 6 \"three\\n\"\n/f -rwxr-x--- 4 \"two\\n\"\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHiddenPathsNeedNotBeReachable(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/file", []byte("shown\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	store := open(t, dir, hostfs.Options{Hide: []string{dir + "/file/state/db", dir + "/missing/db"}})
	if got := run(t, store, "cat *").Text(); got != "shown\n" {
		t.Errorf("got %q", got)
	}
}
