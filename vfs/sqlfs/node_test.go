package sqlfs

import (
	"bytes"
	"testing"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

func FuzzNode(f *testing.F) {
	f.Add(encodeNode([]entry{{name: "a", links: 1, size: 5, modified: time.Unix(-1, 5), signature: sign(nil, []byte("hello"))}, {name: "b"}}, false))
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := decodeNode(data)
		if err != nil {
			return
		}
		encoded := encodeNode(n.entries, n.index)
		if again, err := decodeNode(encoded); err != nil || !bytes.Equal(encodeNode(again.entries, again.index), encoded) {
			t.Errorf("%x does not survive encoding: %v", data, err)
		}
	})
}

func FuzzSignature(f *testing.F) {
	f.Add([]byte("the end of one chunk, where a Nee"), []byte("dle straddles two"), uint8(30), uint8(6))
	f.Fuzz(func(t *testing.T, lead, chunk []byte, start, length uint8) {
		lead = lead[max(len(lead)-overlap, 0):]
		literal := append(bytes.Clone(lead), chunk...)
		literal = literal[min(int(start), len(literal)):]
		literal = literal[:min(int(length), len(literal))]
		for _, c := range compile(vfs.Query{{string(literal)}}) {
			if !sign(lead, chunk).admits(c) {
				t.Errorf("%q is ruled out", literal)
			}
		}
	})
}
