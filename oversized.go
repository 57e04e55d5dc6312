package whelk

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// Output that is too long to show is saved, and the latest few are kept.
const (
	savedOutputDir  = "/tmp/whelk-output"
	maxSavedOutputs = 8
)

// describeOversized stands for output that does not fit: its start and end or, if it is JSON, its shape.
func (r *run) describeOversized(ctx context.Context, name string, whole []byte, s *sink) string {
	limits := &r.Budget.Limits
	path := fmt.Sprintf("%s/%s-%.4x", savedOutputDir, name, sha256.Sum256(whole))
	if r.dry || r.save(ctx, path, whole) != nil { // the output is shown all the same
		return s.capture.Excerpt(limits.Output, limits.Lines, "")
	}
	if shape := shapeOf(ctx, whole, limits.Memory); shape != "" {
		text := fmt.Sprintf("[%d bytes of JSON are too many to show. Query them with jq in %s. Their shape:]\n%s\n", len(whole), path, shape)
		if int64(len(text)) <= limits.Output {
			return text
		}
	}
	return s.capture.Excerpt(limits.Output, limits.Lines, "; all of it is in "+path)
}

func (r *run) save(ctx context.Context, path string, data []byte) error {
	tx, err := r.shell.root().Begin(ctx, &vfs.Quota{Limit: r.Budget.Limits.Storage})
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // after a commit there is nothing to undo
	now, _ := r.Now()
	if err := vfs.MkdirAll(ctx, tx, savedOutputDir, epoch); err != nil {
		return err
	}
	older, err := tx.ReadDir(ctx, savedOutputDir, vfs.Details)
	slices.SortFunc(older, func(a, b vfs.Info) int { return b.ModTime.Compare(a.ModTime) })
	for i := maxSavedOutputs - 1; i < len(older) && err == nil; i++ {
		err = tx.Remove(ctx, vfs.Join(savedOutputDir, older[i].Name), epoch)
	}
	if err != nil {
		return err
	}
	if now.IsZero() {
		if now = epoch; len(older) > 0 {
			now = older[0].ModTime.Add(time.Second)
		}
	}
	if err := vfs.Put(ctx, tx, path, data, vfs.Publication{Way: vfs.Replace, Mode: 0o644, ModTime: now}); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// shapeOf outlines a text that is one JSON object or array, or returns "".
func shapeOf(ctx context.Context, text []byte, memory int64) (shape string) {
	m := budget.NewMeter(ctx, budget.Limits{Memory: memory, Timeout: 200 * time.Millisecond})
	defer func() {
		if recovered := recover(); recovered != nil && m.Stopped() == nil {
			panic(recovered)
		}
	}()
	if value, ok := jsonvalue.ParseContainer(m, stream.String(text)); ok {
		return outline(m, value, 4)
	}
	return ""
}

func outline(m *budget.Meter, v jsonvalue.Value, depth int) string {
	const mostKeys = 24
	switch {
	case !v.IsContainer() || depth == 0:
		return v.Kind().String()
	case v.Kind() == jsonvalue.Array && v.Len() == 0:
		return "[]"
	case v.Kind() == jsonvalue.Array:
		return fmt.Sprintf("[%d × %s]", v.Len(), outline(m, v.Elements()[0], depth-1))
	}
	var members []string
	for i, key := range v.Keys()[:min(v.Len(), mostKeys)] {
		if m.Step(100); i > 0 && v.Len() > mostKeys { // a map of ids, whose values are alike
			depth = 1
		}
		members = append(members, fmt.Sprintf("%.60q: %s", key, outline(m, v.Elements()[i], depth-1)))
	}
	if v.Len() > mostKeys {
		members = append(members, fmt.Sprintf("… %d more keys", v.Len()-mostKeys))
	}
	return "{" + strings.Join(members, ", ") + "}"
}
