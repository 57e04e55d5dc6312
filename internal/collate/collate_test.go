package collate

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk/internal/budget"
)

func TestSortIsStableAndByBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, fewItems, 500, 3 * manyItems} {
		var buffer []byte
		items := make([]Item, count)
		for i := range items {
			start := len(buffer)
			buffer = append(buffer, "a long common prefix"[:random.IntN(3)*10]...)
			for range random.IntN(10) {
				buffer = append(buffer, "\x00\x01ab\xff"[random.IntN(5)])
			}
			items[i] = Item{Start: uint32(start), Length: uint32(len(buffer) - start)}
		}
		want := slices.Clone(items)
		slices.SortStableFunc(want, func(a, b Item) int { return bytes.Compare(a.Key(buffer), b.Key(buffer)) })
		Sort(budget.NewMeter(t.Context(), budget.Limits{}), buffer, items)
		if !slices.EqualFunc(items, want, func(a, b Item) bool { return a.Start == b.Start && a.Length == b.Length }) {
			t.Errorf("%d items are out of order", count)
		}
	}
}

func TestKeysAscend(t *testing.T) {
	for ascending, key := range map[string]func(key, text []byte) []byte{
		"-1G -2K -10 -9.5 -9 -.1 x .05 .5 1 1.01 10 999 1k 2K 1M": func(key, text []byte) []byte { return AppendNumber(key, text, true) },
		". .. .a 1.0~rc1 1.0 1.2 1.10 a a.txt a1.txt a2 a10 a-b":  AppendVersion,
	} {
		var last []byte
		for word := range strings.FieldsSeq(ascending) {
			next := key(nil, []byte(word))
			if bytes.Compare(last, next) >= 0 {
				t.Errorf("%s does not follow the word before it", word)
			}
			last = next
		}
	}
}
