package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// maxCompared is the size of the largest file whose lines a patch shows.
const maxCompared = 64 << 20

// side is one version of an entry. Its info is nil if there is none.
type side struct {
	tx   vfs.Tx
	path string
	info *vfs.Info
}

// gitMode spells a mode as git's headers do.
func (s side) gitMode() string {
	switch {
	case s.info.IsSymlink():
		return "120000"
	case s.info.IsDir():
		return fmt.Sprintf("040%03o", s.info.Mode.Perm())
	}
	return fmt.Sprintf("100%03o", s.info.Mode.Perm())
}

func (s side) content(ctx context.Context) (data []byte, err error) {
	switch {
	case s.info == nil || s.info.Size > maxCompared:
		return nil, nil
	case s.info.IsSymlink():
		return vfs.ContentOf(ctx, s.tx, s.path, *s.info)
	case !s.info.IsRegular():
		return nil, nil
	}
	err = vfs.Stream(ctx, s.tx, s.path, func(p []byte) error {
		data = append(data, p...)
		return nil
	})
	return data, err
}

func (s side) isHuge() bool { return s.info != nil && s.info.Size > maxCompared }

func (s side) label(name string) string {
	if s.info == nil {
		return "/dev/null"
	}
	if name = quotePath(name); strings.Contains(name, " ") {
		name += "\t" // so that patch knows where the name ends
	}
	return name
}

// quotePath quotes a name as git does, so that none can pose as a line of a diff.
func quotePath(name string) string {
	var quoted strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			quoted.WriteString(`\` + string(c))
		case c < ' ' || c > '~':
			fmt.Fprintf(&quoted, `\%03o`, c)
		default:
			quoted.WriteByte(c)
		}
	}
	if quoted.Len() == len(name) {
		return name
	}
	return `"` + quoted.String() + `"`
}

// printPatch prints the change to one entry in git's form of a unified diff, which has no place for a directory.
func printPatch(ctx context.Context, out *bufio.Writer, name string, before, after side) error {
	if before.info != nil && after.info != nil && before.info.Mode.Type() != after.info.Mode.Type() {
		if err := printPatch(ctx, out, name, before, side{}); err != nil {
			return err
		}
		before = side{}
	}
	if before.info != nil && before.info.IsDir() || after.info != nil && after.info.IsDir() {
		return nil
	}
	old, err := before.content(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", quotePath(name), err)
	}
	now, err := after.content(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", quotePath(name), err)
	}
	huge := before.isHuge() || after.isHuge()
	same, modes := !huge && bytes.Equal(old, now), ""
	switch {
	case before.info == nil:
		modes = "new file mode " + after.gitMode() + "\n"
	case after.info == nil:
		modes = "deleted file mode " + before.gitMode() + "\n"
	case before.gitMode() != after.gitMode():
		modes = "old mode " + before.gitMode() + "\nnew mode " + after.gitMode() + "\n"
	case same:
		return nil
	}
	fmt.Fprintf(out, "diff --git %s %s\n%s", quotePath("a/"+name), quotePath("b/"+name), modes)
	switch a, b := before.label("a/"+name), after.label("b/"+name); {
	case same:
	case huge || bytes.IndexByte(old, 0) >= 0 || bytes.IndexByte(now, 0) >= 0:
		fmt.Fprintf(out, "Binary files %s and %s differ\n", strings.TrimSuffix(a, "\t"), strings.TrimSuffix(b, "\t"))
	default:
		fmt.Fprintf(out, "--- %s\n+++ %s\n", a, b)
		return printHunks(ctx, out, old, now)
	}
	return nil
}

type writerTarget struct{ *bufio.Writer }

func (w writerTarget) Accept(p []byte) error {
	_, err := w.Write(p)
	return err
}

func printHunks(ctx context.Context, out *bufio.Writer, old, now []byte) (err error) {
	m := budget.NewMeter(ctx, budget.Limits{Timeout: time.Hour, Steps: math.MaxInt64 / 2, Memory: 8 << 30})
	defer m.Finish()
	defer func() {
		if recovered := recover(); recovered != nil {
			m.Absorb(recovered)
			err = m.Stopped()
		}
	}()
	var drain stream.Drain
	drain.Init(m.Budget, writerTarget{out}, false)
	pair := diff.Pair{Old: diff.Lines(m, old), New: diff.Lines(m, now)}
	pair.Changes = diff.Compare(m, pair.Old, pair.New, diff.Options{Horizon: 3})
	printer := diff.Printer{Pair: &pair, Meter: m, Out: &drain.Writer}
	for hunk := range pair.Hunks(3) {
		printer.Unified(hunk, "")
	}
	drain.Flush()
	drain.Free()
	return nil
}
