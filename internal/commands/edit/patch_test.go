package edit

import (
	"context"
	"testing"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/stream"
)

func FuzzPatch(f *testing.F) {
	f.Add("diff --git a/f \"b/f\"\nnew mode 100755\n--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline\n@@ -4,0 +5 @@\n+d\n")
	f.Add("*** f\n--- f\n***************\n*** 1,2 ****\n  a\n! b\n--- 1,2 ----\n  a\n! c\n")
	f.Add("2c2\n< b\n---\n> c\n3a4\n> d\n")
	f.Fuzz(func(t *testing.T, text string) {
		c := &command.Call{Meter: *budget.NewMeter(context.Background(), budget.Limits{})}
		o := &patchOptions{fuzz: 2, looseSpace: len(text)%2 == 0}
		r := patchReader{patchOptions: o, meter: &c.Meter, lines: diff.Lines(&c.Meter, []byte(text))}
		for patch := r.next(); patch != nil && patch.fault == nil; patch = r.next() {
			j := patchJob{patcher: &patcher{patchOptions: o, c: c, messages: stream.Direct(c.Budget, stream.Discard)}, filePatch: patch}
			j.lines, j.rejected = diff.Lines(&c.Meter, []byte("a\nb\n c\nd")), stream.NewBuffer(c.Budget)
			for i, h := range patch.hunks {
				j.applyHunk(i+1, h)
			}
			if j.failures > 0 != (len(j.rejected.Bytes()) > 0) {
				t.Errorf("%d hunks failed, and the rejects are %q", j.failures, j.rejected.Bytes())
			}
		}
	})
}
