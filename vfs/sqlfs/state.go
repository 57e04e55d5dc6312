package sqlfs

import (
	"bytes"
	"context"
	"slices"
	"strings"
)

// shellState is a transaction's view of the workspace's state, which is stored without taking the turn.
type shellState struct {
	// The state that the caller was given, and the one that it then set, if changed says so.
	given, set []byte
	changed    bool
}

func (t *tx) State(ctx context.Context) (state []byte, err error) {
	if t.state.changed {
		return t.state.set, nil
	}
	if err = t.read(ctx); err == nil {
		t.state.given, err = verifyState(t.row.state)
	}
	return t.state.given, err
}

func (t *tx) SetState(_ context.Context, state []byte) error {
	t.state.set, t.state.changed = state, true
	return nil
}

func verifyState(stored []byte) ([]byte, error) {
	if len(stored) == 0 {
		return nil, nil
	}
	return verify(stored, ID{})
}

// withState calls update until it reports that it has replaced the stored state, old, by merged. It returns ErrFenced
// if update fails for any reason but that another run has stored a state meanwhile.
func (t *tx) withState(ctx context.Context, update func(old, merged []byte) (bool, error)) error {
	for old := t.row.state; ; {
		current, err := verifyState(old)
		if err != nil {
			return err
		}
		merged := appendChecksum(slices.Clip(t.state.over(current)), ID{})
		if stored, err := update(append([]byte{}, old...), merged); stored || err != nil { // nil would be NULL
			return err
		}
		var row workspaceRow
		if err := t.backend.Run(ctx, row.query("id", t.row.id)); err != nil {
			return err
		}
		if row.id == 0 || bytes.Equal(row.state, old) {
			return ErrFenced
		}
		old = row.state
	}
}

// commitState is for a run that has only read files, and so waits for nobody.
func (t *tx) commitState(ctx context.Context) error {
	return t.withState(ctx, func(old, merged []byte) (stored bool, err error) {
		err = t.backend.Run(ctx, Statement{
			SQL:  "UPDATE workspaces SET state = $2, used_at = $3 WHERE id = $1 AND state = $4 RETURNING used_at",
			Args: []any{t.row.id, merged, timestamp(), old}, Into: []any{&t.row.usedAt}, Row: func() { stored = true },
		})
		return stored, err
	})
}

// over applies the caller's changes to the current state: the records that it dropped go, and its new ones come last.
func (s *shellState) over(current []byte) (merged []byte) {
	if bytes.Equal(current, s.given) {
		return s.set
	}
	given, set := recordsOf(s.given), recordsOf(s.set)
	for record := range strings.SplitAfterSeq(string(current), "\x00") {
		if given[record] == set[record] {
			merged = append(merged, record...)
		}
	}
	for record := range strings.SplitAfterSeq(string(s.set), "\x00") {
		if !given[record] {
			merged = append(merged, record...)
		}
	}
	return merged
}

func recordsOf(state []byte) map[string]bool {
	records := make(map[string]bool)
	for record := range strings.SplitAfterSeq(string(state), "\x00") {
		records[record] = true
	}
	return records
}
