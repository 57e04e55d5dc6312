package vars

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/whelk-sh/whelk/internal/budget"
)

func TestArraysAgreeWithAMapAndForksStayApart(t *testing.T) {
	name := NameOf("a")
	for seed := range uint64(200) {
		random, meter := rand.New(rand.NewPCG(seed, 0)), budget.NewMeter(t.Context(), budget.Limits{})
		table, model := Share(nil).Thaw(meter.Budget, new(Ledger)), map[int64]string{}
		table.MakeArray(table.Edit(name))
		for step := range 200 {
			index, a := random.Int64N(1+int64(min(step, 24))), table.Get(name).Array
			switch random.IntN(8) {
			case 0, 1, 2:
				model[index] = strconv.Itoa(step)
				table.SetIndex(table.Edit(name), index, model[index])
			case 3, 4:
				delete(model, index)
				table.DeleteIndex(table.Edit(name), index)
			case 5:
				fork := table.Fork()
				fork.SetIndex(fork.Edit(name), index, "forked")
				fork.Free()
			case 6:
				for position, index := range slices.Sorted(maps.Keys(model)) {
					if a.Values()[position] != model[index] || a.Index(position) != index || a.End() <= index {
						t.Fatalf("seed %d: %q for %v", seed, a.Values(), model)
					}
				}
			default:
				if got, _ := a.Get(index); got != model[index] || a.Len() != len(model) {
					t.Fatalf("seed %d: element %d of %d is %q for %v", seed, index, a.Len(), got, model)
				}
			}
		}
		if table.Free(); meter.Reserved() != 0 {
			t.Fatalf("seed %d: %d bytes are still reserved", seed, meter.Reserved())
		}
	}
}
