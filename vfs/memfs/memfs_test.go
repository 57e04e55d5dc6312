package memfs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/vfstest"
)

func TestConformance(t *testing.T) {
	vfstest.Run(t, func(*testing.T) vfs.FS { return memfs.New() })
}

func TestForksAreIndependent(t *testing.T) {
	original := memfs.New()
	vfstest.Compare(t, original, memfs.New(), 1)
	before := vfstest.Describe(t, original)
	for seed := range uint64(10) {
		vfstest.Compare(t, original.Fork(), original.Fork(), seed)
	}
	if after := vfstest.Describe(t, original); after != before || before == "" {
		t.Errorf("the original was\n%s\nand is\n%s", before, after)
	}
}

func TestLargeDirectoryStaysInOrder(t *testing.T) {
	ctx := t.Context()
	err := vfs.Update(ctx, memfs.New(), func(tx vfs.Tx) (err error) {
		var want []string
		for _, n := range rand.Perm(3000) {
			name := fmt.Sprint(n)
			if err := tx.Mkdir(ctx, "/"+name, 0o755, time.Time{}); err != nil {
				return err
			}
			if n%3 != 0 {
				want = append(want, name)
			} else if err := tx.Remove(ctx, "/"+name, time.Time{}); err != nil {
				return err
			}
		}
		slices.Sort(want)
		entries, err := tx.ReadDir(ctx, "/", 0)
		if !slices.EqualFunc(entries, want, func(e vfs.Info, name string) bool { return e.Name == name }) {
			t.Error("the listing is not the sorted names")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
