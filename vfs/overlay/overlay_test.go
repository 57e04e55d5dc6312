package overlay_test

import (
	"errors"
	"testing"

	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
	"github.com/whelk-sh/whelk/vfs/vfstest"
)

func TestConformance(t *testing.T) {
	vfstest.Run(t, func(*testing.T) vfs.FS { return overlay.New(memfs.New(), memfs.New(), "/") })
}

func TestRandomChangesLeaveTheLowerStoreAndApplyToIt(t *testing.T) {
	for seed := range uint64(60) {
		lower := memfs.New()
		vfstest.Compare(t, lower, memfs.New(), seed+1000)
		before, model, layered := vfstest.Describe(t, lower), lower.Fork(), overlay.New(lower, memfs.New(), "/")
		vfstest.Compare(t, layered, model, seed)
		if after := vfstest.Describe(t, lower); after != before {
			t.Fatalf("seed %d: the lower store was\n%s\nand is\n%s", seed, before, after)
		}
		if err := layered.Apply(t.Context(), lower); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, want := vfstest.Describe(t, lower), vfstest.Describe(t, model); got != want {
			t.Fatalf("seed %d: applying gave\n%s\nwant\n%s", seed, got, want)
		}
		if changes, err := layered.Changes(t.Context()); len(changes) > 0 || err != nil {
			t.Fatalf("seed %d: %v, %v are left", seed, changes, err)
		}
	}
}

func TestApplyRefusesWhatChangedBelowAndWritesNothing(t *testing.T) {
	ctx, lower := t.Context(), memfs.New()
	layered := overlay.New(lower, memfs.New(), "/workspace")
	err := errors.Join(vfs.WriteFile(ctx, lower, "b", []byte("base")),
		vfs.WriteFile(ctx, layered, "/workspace/a", []byte("new")), vfs.WriteFile(ctx, layered, "/workspace/b", []byte("ours")),
		vfs.WriteFile(ctx, lower, "b", []byte("theirs")))
	if err != nil {
		t.Fatal(err)
	}
	before := vfstest.Describe(t, lower)
	if err := layered.Apply(ctx, lower); !errors.Is(err, overlay.ErrConflict) || vfstest.Describe(t, lower) != before {
		t.Errorf("Apply gave %v and left\n%s", err, vfstest.Describe(t, lower))
	}
	err = layered.Discard(ctx)
	if data, _ := vfs.ReadFile(ctx, layered, "/workspace/b"); err != nil || string(data) != "theirs" {
		t.Errorf("after Discard: %q, %v", data, err)
	}
}
