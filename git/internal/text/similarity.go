package text

import (
	"cmp"
	"slices"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Identical is the similarity of equal files.
const Identical = 60000

// Fingerprint counts a file's bytes by the piece that they are in: a line, or 64 bytes of a longer one.
type Fingerprint struct {
	size   int
	pieces []piece // by hash
}

type piece struct{ hash, bytes uint32 }

// NewFingerprint summarises a file. Like git, it leaves out the CR of a CRLF in text, and a last piece with no end.
func NewFingerprint(m *budget.Meter, data []byte) *Fingerprint {
	var pieces []piece
	var current piece
	isText := !IsBinary(data)
	for i, c := range data {
		if c == '\r' && isText && i+1 < len(data) && data[i+1] == '\n' {
			continue
		}
		if current = (piece{(current.hash + uint32(c) + 1) * 16777619, current.bytes + 1}); c == '\n' || current.bytes == 64 {
			m.Step(32)
			pieces, current = budget.Append(m, pieces, current), piece{}
		}
	}
	slices.SortFunc(pieces, func(a, b piece) int { m.Step(1); return cmp.Compare(a.hash, b.hash) })
	return &Fingerprint{len(data), pieces}
}

// Similarity is the share of the larger file that both have, or zero if that is under least.
func Similarity(m *budget.Meter, a, b *Fingerprint, least int) int {
	larger := int64(max(a.size, b.size))
	if larger == 0 || int64(min(a.size, b.size))*Identical < larger*int64(least) {
		return 0
	}
	m.Step(len(a.pieces) + len(b.pieces))
	var shared int64
	for x, y := a.pieces, b.pieces; len(x) > 0 && len(y) > 0; {
		switch {
		case x[0].hash < y[0].hash:
			x = x[1:]
		case x[0].hash > y[0].hash:
			y = y[1:]
		default:
			shared, x, y = shared+int64(x[0].bytes), x[1:], y[1:]
		}
	}
	if score := int(shared * Identical / larger); score >= least {
		return score
	}
	return 0
}
