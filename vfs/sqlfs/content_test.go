//go:build unix

package sqlfs_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/sqlfs"
)

const chunk = 64 << 10

func largeFiles(t *testing.T, d *database) {
	ctx, w, source := t.Context(), d.fresh(), rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	tx, err := w.Begin(ctx, nil)
	must(t, err)
	var want []byte
	sizes := []int{0, 1, 30, chunk - 31, chunk - 1, chunk, chunk + 1, 3 * chunk, 1 << 20}
	for step := range 120 {
		data, how := make([]byte, sizes[random.IntN(len(sizes))]), vfs.Publication{Way: vfs.Append, Mode: 0o644}
		if step == 100 {
			data = make([]byte, 18<<20)
		} else if step < 100 && random.IntN(4) == 0 {
			want, how.Way = nil, vfs.Overwrite
		}
		_, _ = source.Read(data)
		must(t, vfs.Put(ctx, tx, "/f", data, how))
		if want = append(want, data...); random.IntN(2) == 0 {
			must(t, tx.Commit(ctx))
		}
		file, err := tx.Open(ctx, "/f")
		must(t, err)
		for i := 0; i < 3 && len(want) > 0; i++ {
			offset := random.IntN(len(want))
			if piece, err := file.Read(ctx, int64(offset), 1<<20); err != nil || len(piece) == 0 || !bytes.HasPrefix(want[offset:], piece) {
				t.Fatalf("step %d: %d wrong bytes at %d, %v", step, len(piece), offset, err)
			}
		}
		file.Close()
	}
	must(t, tx.Commit(ctx))
	must(t, w.Collect(ctx))
	if got, err := vfs.ReadFile(ctx, d.open(t).Workspace(w.Name()), "f"); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("another process reads %d bytes, %v; want %d", len(got), err, len(want))
	}
}

func largeDirectory(t *testing.T, d *database) {
	w, model := d.fresh(), memfs.New()
	for _, script := range []string{
		`mkdir d; for i in {1..3000}; do echo $i > d/$((i * 7919 % 10007)); done`,
		`for f in d/1?; do ln $f ${f}link; ln $f ${f#d/}; done; echo more >> 1?; rm d/[2-7]*`,
		`for f in d/8*; do mv $f d/0${f#d/}; done; cp -r d e; rm d/[19]*; echo x > d/+`,
		`cp -r e f; rm -r d; rm e/*; rmdir e`,
	} {
		const list = `find . -printf '%p %s %n %m\n' | md5sum; find . -type f -exec cat {} + | md5sum`
		expect(t, w, script, run(t, model, script))
		must(t, w.Collect(t.Context()))
		expect(t, d.open(t).Workspace(w.Name()), list, run(t, model, list))
	}
}

// meter counts the calls on a database, and the bytes of objects that they move.
type meter struct {
	sqlfs.Backend
	loads, puts, loaded, stored atomic.Int64
}

func (m *meter) Load(ctx context.Context, request sqlfs.Request, accept func(sqlfs.ID, []byte) error) error {
	m.loads.Add(1)
	return m.Backend.Load(ctx, request, func(id sqlfs.ID, data []byte) error {
		m.loaded.Add(int64(len(data)))
		return accept(id, data)
	})
}

func (m *meter) Put(ctx context.Context, workspace int64, objects []sqlfs.Object, then ...sqlfs.Statement) error {
	m.puts.Add(1)
	for _, object := range objects {
		m.stored.Add(int64(len(object.Data)))
	}
	return m.Backend.Put(ctx, workspace, objects, then...)
}

// metered returns a workspace as a new process has it, with nothing cached.
func (d *database) metered(name string) (*sqlfs.Workspace, *meter) {
	m := &meter{Backend: d.Backend()}
	return sqlfs.New(m).Workspace(name), m
}

func callCounts(t *testing.T, d *database) {
	for _, dirs := range []int64{40, 400} {
		w := d.fresh()
		run(t, w, fmt.Sprintf(`for d in {1..%d}; do mkdir -p tree/$d; for f in {1..5}; do seq -f "$d $f %%g" 400 > tree/$d/$f; done; done
			echo rare needle >> tree/7/3; seq %d > big`, dirs, dirs*5000))
		must(t, w.Snapshot(t.Context(), "kept")) // so that no collection is counted
		// The files of a directory are 18 kB, and its listing with their signatures 1 kB.
		walk, listings := 12+dirs/4, 32<<10+dirs<<11
		everything := walk + 5*dirs
		if d.Backend().Remote() {
			walk, everything = 8, 16
		}
		for _, c := range []struct {
			script                      string
			loads, loaded, puts, stored int64
		}{
			{"cat tree/7/3", 8, 100 << 10, 0, 0},
			{"head -1 big", 8, 200 << 10, 0, 0},
			{"tail -1 big", 9, 300 << 10, 0, 0},
			{"find tree | head -3", 24, 200 << 10, 0, 0},
			{"find tree -type f | wc -l", walk, listings, 0, 0},
			{"grep -rn 'rare needle' tree", walk + 4, listings + 200<<10, 0, 0},
			{"grep -rc '[a-z]' tree", everything, dirs * 30 << 10, 0, 0},
			{"echo line >> big", 9, 300 << 10, 1, 120 << 10},
			{"for i in {1..200}; do echo $i > /tmp/$i; done", 6, 100 << 10, 1, 16 << 10},
			{"mv tree moved", 6, 100 << 10, 1, 1 << 10},
			{"cp -r moved copy", walk, listings, 1, listings},
			{"rm -r copy", walk + 4, 2 * listings, 1, 1 << 10},
		} {
			cold, m := d.metered(w.Name())
			run(t, cold, c.script)
			if m.loads.Load() > c.loads || m.loaded.Load() > c.loaded || m.puts.Load() != c.puts || m.stored.Load() > c.stored {
				t.Errorf("%d directories: %d loads of %d bytes and %d puts of %d; want at most %v",
					dirs, m.loads.Load(), m.loaded.Load(), m.puts.Load(), m.stored.Load(), c)
			}
		}
	}
}

func indexChangesNoAnswer(t *testing.T, d *database) {
	ctx, w, model, random := t.Context(), d.fresh(), memfs.New(), rand.New(rand.NewPCG(1, 2))
	letters := []rune("abcdefgkKsSxyzQ_09éÉſ\u212a")
	words := make([]string, 60)
	for i := range words {
		for range 2 + random.IntN(6)*random.IntN(10) {
			words[i] += string(letters[random.IntN(len(letters))])
		}
	}
	word := func() string { return words[random.IntN(len(words))] }
	filler := strings.Repeat("filler\n", 3*chunk/7)
	for round := range 6 {
		for range 15 {
			// A word straddles the end of a chunk, or that of the file as it was.
			name, text := fmt.Sprintf("/workspace/%d/%d", random.IntN(4), random.IntN(8)), word()+" "+strings.ToUpper(word())+"\n"
			if random.IntN(3) == 0 {
				text = filler[:(1+random.IntN(2))*chunk-random.IntN(40)] + text
			}
			cut := max(len(text)-random.IntN(50), 0)
			for _, store := range []vfs.FS{w, model} {
				must(t, vfs.WriteFile(ctx, store, name, []byte(text[:cut])))
				must(t, vfs.Update(ctx, store, func(tx vfs.Tx) error {
					return vfs.Put(ctx, tx, name, []byte(text[cut:]), vfs.Publication{Way: vfs.Append})
				}))
			}
		}
		script := fmt.Sprintf(`echo %s >> 1/1; echo secret > 2/closed; chmod 200 2/closed; printf '\xff\xfew\0i\0d\0e\0r\0\n\0' > 2/wide`, word())
		for range 25 {
			script += fmt.Sprintf("\ngrep -rn %[1]s .; grep -ric %[1]s .; grep -rLE '%[1]s|%[2]s'; rg -il '%[1]s.*%[2]s'; grep -rlF -e %[2]s", word(), word())
		}
		if script += "; rg wider"; run(t, w, script) != run(t, model, script) {
			t.Fatalf("round %d: the answers differ:\n%s", round, script)
		}
	}
}

func sharedMount(t *testing.T, d *database) {
	w := d.fresh()
	run(t, w, "for i in {1..50}; do seq $i 9000 > $i; done; echo needle >> 7")
	cold, m := d.metered(w.Name())
	for range 20 {
		shell, err := whelk.New(whelk.Config{Mounts: map[string]vfs.FS{"/docs": cold.Subtree("/workspace")}})
		must(t, err)
		result, err := shell.Run(t.Context(), "grep -rl needle /docs; touch /docs/x")
		if err != nil || result.Stdout != "/docs/7\n" || !strings.Contains(result.Stderr, "Read-only") {
			t.Fatalf("%+v, %v", result, err)
		}
	}
	if m.loaded.Load() > 1500<<10 { // one scan would be 2,200 kB
		t.Errorf("twenty searches loaded %d bytes", m.loaded.Load())
	}
}
