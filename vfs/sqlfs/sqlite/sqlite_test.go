package sqlite_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs/sqlite"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, root vfs.FS, script string) (string, error) {
	t.Helper()
	shell, err := whelk.New(whelk.Config{Root: root})
	must(t, err)
	result, err := shell.Run(t.Context(), script)
	return result.Stdout + result.Stderr, err
}

// format1 returns a database that the first release wrote, as testdata/format1.sh says. It is never to be made again.
func format1(t *testing.T) []byte {
	t.Helper()
	file, err := os.Open("testdata/format1.db.gz")
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	data, err := io.ReadAll(unzipped)
	must(t, err)
	return data
}

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "w.db")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestFormat1Opens(t *testing.T) {
	store, err := sqlite.Open(t.Context(), saved(t, format1(t)))
	must(t, err)
	defer store.Close()
	expect := func(workspace, script, want string) {
		t.Helper()
		if got, err := run(t, store.Workspace(workspace), script); got != want || err != nil {
			t.Errorf("%s printed %q, %v; want %q", script, got, err, want)
		}
	}
	expect("default", `greet; pwd; echo "${list[1]}"; cd ..; cat link $'odd\n\xff'; stat -c '%a %h %Y' hard; ls many | wc -l`,
		"hello\n/workspace/many\nb c\nsmall\nodd\n750 2 1700000000\n300\n")
	expect("default", "yes filler | head -c 131070 | cat - <(echo Straddling needle) | cmp - large; grep -rli 'straddling NEEDLE' .; grep -rl small .",
		"./large\n./hard\n./small\n")
	expect("fork", "cat small gone", "small\nforked\nsoon gone\n")
	must(t, store.Workspace("default").Restore(t.Context(), "first"))
	expect("default", "echo more >> /workspace/gone; cat /workspace/gone", "soon gone\nmore\n")
}

func TestOtherFilesAreRefusedAndLeftAlone(t *testing.T) {
	theirs := filepath.Join(t.TempDir(), "theirs.db")
	conn, err := sqlite3.Open(theirs)
	must(t, err)
	must(t, errors.Join(conn.Exec("CREATE TABLE notes (text)"), conn.Close()))
	foreign, err := os.ReadFile(theirs)
	must(t, err)
	good, newer, scrambled := format1(t), format1(t), format1(t)
	newer[63]++
	copy(scrambled[100:], strings.Repeat("\xff", 1000))
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"text": {[]byte("notes\n"), sqlfs.ErrForeign}, "foreign": {foreign, sqlfs.ErrForeign}, "newer": {newer, sqlfs.ErrNewer},
		"truncated": {good[:len(good)/2], sqlfs.ErrDamaged}, "scrambled": {scrambled, sqlfs.ErrDamaged},
	} {
		path := saved(t, c.data)
		_, err := sqlite.Open(t.Context(), path)
		after, _ := os.ReadFile(path)
		beside, _ := filepath.Glob(path + "-*")
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) || !bytes.Equal(after, c.data) || len(beside) > 0 {
			t.Errorf("%s: got %v, and %v beside it", name, err, beside)
		}
	}
}

func TestDamagedContentIsNeverServed(t *testing.T) {
	store, err := sqlite.Open(t.Context(), saved(t, bytes.ReplaceAll(format1(t), []byte("small\n"), []byte("smell\n"))))
	must(t, err)
	defer store.Close()
	if got, err := run(t, store.Workspace("default"), "cat ../small"); got != "" || !errors.Is(err, sqlfs.ErrDamaged) {
		t.Errorf("cat printed %q, %v", got, err)
	}
}

func TestNewFilesArePrivateAndShrink(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.db")
	store, err := sqlite.Open(t.Context(), path)
	must(t, err)
	_, err = run(t, store.Workspace("w"), "head -c 20000000 /dev/urandom > f; sleep 0.001; rm f")
	must(t, err)
	files, _ := filepath.Glob(path + "*")
	for _, name := range files {
		if info, err := os.Stat(name); err != nil || info.Mode() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v, %v", name, info.Mode(), err)
		}
	}
	must(t, store.Close())
	if info, err := os.Stat(path); err != nil || info.Size() > 1<<20 {
		t.Errorf("the empty database has %d bytes, %v", info.Size(), err)
	}
}
