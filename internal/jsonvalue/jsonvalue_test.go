package jsonvalue

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk/internal/budget"
)

func reprint(m *budget.Meter, text string) string {
	v, err := Parse(m, text)
	if err != nil {
		return err.Error()
	}
	return Compact(m, v)
}

func TestParseAndPrint(t *testing.T) {
	deep := strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth)
	for text, want := range map[string]string{
		`{"b": 1, "a": [true, null], "b": {}}`:                `{"b":{},"a":[true,null]}`,
		`[1.0, 1e2, 0.00001, 1e-7, -0, 9007199254740993, .5]`: `[1.0,1E+2,0.00001,1E-7,-0,9007199254740993,0.5]`,
		"\xef\xbb\xbf\"\\ud83d\\ude00 \xff \\u0000\x7f\"\r\n": `"😀 � \u0000\u007f"`,
		deep:             deep,
		"[" + deep + "]": "Exceeds depth limit for parsing at line 1, column 10001",
		`{"a":1,}`:       "Expected another key-value pair at line 1, column 8",
		"[1,\n x]":       "Invalid numeric literal at line 2, column 3",
		`[1`:             "Unfinished JSON term at EOF at line 1, column 2",
		`1 2`:            "Unexpected extra JSON values",
	} {
		if got := reprint(budget.NewMeter(t.Context(), budget.Limits{}), text); got != want {
			t.Errorf("%.40q: got %.60q, want %.60q", text, got, want)
		}
	}
}

func TestWords(t *testing.T) {
	for text, want := range map[string][]string{
		"[]": {}, "[\n\"a b\",\n{\"k\": 1.10}\n]\n": {"a b", `{"k":1.10}`}, `["a","b"]`: nil, "[a\nb]": nil, "{\n}": nil,
	} {
		got, ok := Words(budget.NewMeter(t.Context(), budget.Limits{}), text)
		if ok != (want != nil) || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %t", text, got, ok)
		}
	}
}

func TestExtendingLeavesOtherValuesAlone(t *testing.T) {
	h := Heap{Meter: budget.NewMeter(t.Context(), budget.Limits{})}
	array, object := h.Push(h.NewArray(4), Int(1)), h.Set(h.NewObject(4), "a", Int(1), Nobody)
	all := h.Array(h.Push(array, Int(2)), h.Push(array, Int(3)), array,
		h.Set(object, "b", Int(2), Nobody), h.Set(object, "c", Int(3), Nobody), h.Set(object, "a", Int(4), Nobody), object)
	if got, want := Compact(h.Meter, all), `[[1,2],[1,3],[1],{"a":1,"b":2},{"a":1,"c":3},{"a":4},{"a":1}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// FuzzParse checks that chunk boundaries change nothing, and that what is printed is JSON.
func FuzzParse(f *testing.F) {
	f.Add(`{"a\n":[1,2.50,{"é":null}],"b":"\u00e9\\"}`)
	f.Add(`[{"a":1},{"a":1},{"a":1},{"a":1},{"a":1},{"a":1},{"a":1},{"a":1},{"a":1,"a":2},{"a":tru}]`)
	f.Fuzz(func(t *testing.T, text string) {
		m := budget.NewMeter(t.Context(), budget.Limits{})
		whole, err := Parse(m, text)
		if err != nil {
			return
		}
		var d Decoder
		rest := []byte(text)
		d.Init(&Heap{Meter: m, Collects: true}, func() (chunk []byte) {
			if len(rest) > 0 {
				chunk, rest = rest[:1], rest[1:]
			}
			return chunk
		})
		pieced, err := d.Next()
		if want := Compact(m, whole); err != nil || Compact(m, pieced) != want || !json.Valid([]byte(want)) {
			t.Errorf("whole %s, in pieces %s, %v", want, Compact(m, pieced), err)
		}
	})
}
