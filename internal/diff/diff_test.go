package diff

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/whelk-sh/whelk/internal/budget"
)

func randomLines(r *rand.Rand, count, kinds int) (lines [][]byte) {
	for range count {
		lines = append(lines, []byte{byte('a' + r.IntN(kinds)), '\n'})
	}
	return lines
}

func commonLength(a, b [][]byte) int {
	row := make([]int, len(b)+1)
	for i := range a {
		previous := slices.Clone(row)
		for j := range b {
			if row[j+1] = max(row[j], previous[j+1]); bytes.Equal(a[i], b[j]) {
				row[j+1] = previous[j] + 1
			}
		}
	}
	return row[len(b)]
}

// apply returns what the changes make of a, and how many of its lines they keep.
func apply(a, b [][]byte, changes []Change) (result [][]byte, kept int) {
	at, kept := 0, len(a)
	for _, c := range changes {
		result = append(append(result, a[at:c.Old.Start]...), b[c.New.Start:c.New.End]...)
		at, kept = c.Old.End, kept-c.Old.Len()
	}
	return append(result, a[at:]...), kept
}

func TestScriptsAreRightAndMinimal(t *testing.T) {
	r, m := rand.New(rand.NewPCG(3, 4)), budget.NewMeter(context.Background(), budget.Limits{})
	for i := range 5000 {
		a, b := randomLines(r, r.IntN(30), 2+i%7), randomLines(r, r.IntN(30), 2+i%5)
		result, kept := apply(a, b, Compare(m, a, b, Options{Horizon: i % 4}))
		if !slices.EqualFunc(result, b, bytes.Equal) || kept != commonLength(a, b) {
			t.Fatalf("%q to %q: got %q, keeping %d", a, b, result, kept)
		}
	}
}

func TestCostlyScriptsAreRight(t *testing.T) {
	r, m := rand.New(rand.NewPCG(5, 6)), budget.NewMeter(context.Background(), budget.Limits{})
	a, b := randomLines(r, 9000, 100), randomLines(r, 7000, 100)
	if result, _ := apply(a, b, Compare(m, a, b, Options{})); !slices.EqualFunc(result, b, bytes.Equal) {
		t.Fatal("the changes do not give the new lines")
	}
}
