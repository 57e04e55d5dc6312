package text

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

const hexDigits = "0123456789abcdef"

// dump is what od, hexdump and xxd share: a part of the joined inputs, cut into rows.
type dump struct {
	skip, length     int64
	limited, showAll bool
	fromEnd          bool
}

// parseOffset reads a size that may be hexadecimal or octal.
func parseOffset(into *int64, text, option string) error {
	n, err := strconv.ParseInt(strings.TrimPrefix(text, "+"), 0, 64)
	ok := err == nil && n >= 0
	if !ok {
		n, ok = command.ParseSize(text)
	}
	if *into = n; !ok {
		return fmt.Errorf("invalid %s argument '%s'", option, text)
	}
	return nil
}

func (d *dump) setLength(text, option string) error {
	d.limited = true
	return parseOffset(&d.length, text, option)
}

// rows calls put for each row and its offset, or prints * for a run of repeated ones. It returns the last offset.
func (d *dump) rows(c *command.Call, names []string, width int, put func(offset int64, row []byte)) (offset int64) {
	if !d.limited {
		d.length = math.MaxInt64
	}
	row, previous := budget.Grow(&c.Meter, []byte(nil), width), budget.Grow(&c.Meter, []byte(nil), width)
	starred := false
	flush := func() {
		c.Step(8 * len(row))
		if repeated := !d.showAll && bytes.Equal(row, previous); !repeated {
			put(offset, row)
			starred = false
		} else if !starred {
			c.Stdout.PutString("*\n")
			starred = true
		}
		offset, row, previous = offset+int64(len(row)), previous[:0], row
	}
	for in := range c.Inputs(names, command.Complaints{}) {
		if size, _ := in.Remaining(); d.fromEnd {
			d.skip = max(size-d.skip, 0)
		}
		skipped := in.Skip(d.skip)
		for d.skip, offset = d.skip-skipped, offset+skipped; d.length > 0 && in.Peek() != nil; {
			chunk := in.Peek()
			chunk = chunk[:min(int64(min(len(chunk), width-len(row))), d.length)]
			in.Consume(len(chunk))
			if row, d.length = append(row, chunk...), d.length-int64(len(chunk)); len(row) == width {
				flush()
			}
		}
	}
	if len(row) > 0 {
		flush()
	}
	return offset
}

// putDigits writes a number with at least width digits.
func putDigits(w *command.Writer, n uint64, base, width int) {
	var buffer [64]byte
	digits := strconv.AppendUint(buffer[:0], n, base)
	w.PutSpare(append(append(w.Spare(), "00000000"[:max(width-len(digits), 0)]...), digits...))
}

func putPrintable(w *command.Writer, row []byte) {
	for part := range slices.Chunk(row, 256) {
		out := w.Spare()
		for _, b := range part {
			printable := byte((uint(b-' ') - ('~' - ' ' + 1)) >> 8) // as a mask, since a branch would be a guess
			out = append(out, b&printable|'.'&^printable)
		}
		w.PutSpare(out)
	}
}

// dumpFormat shows units of size bytes, in one of od's kinds.
type dumpFormat struct {
	kind        byte
	size, width int
	printable   bool
}

func (f dumpFormat) appendUnit(text, data []byte, bigEndian bool) []byte {
	var padded [8]byte
	copy(padded[:f.size], data)
	n, unused := binary.LittleEndian.Uint64(padded[:]), 64-8*f.size
	if bigEndian {
		n = binary.BigEndian.Uint64(padded[:]) >> unused
	}
	base, width := 8, f.width
	switch f.kind {
	case 'd':
		return strconv.AppendInt(text, int64(n<<unused)>>unused, 10)
	case 'u':
		return strconv.AppendUint(text, n, 10)
	case 'a':
		return append(text, characterName(byte(n)&0x7F)...)
	case 'c':
		if i := strings.IndexByte("\x00\a\b\f\n\r\t\v", byte(n)); i >= 0 {
			return append(text, '\\', "0abfnrtv"[i])
		} else if isPrint(byte(n)) {
			return append(text, byte(n))
		}
	case 'x':
		base = 16
	case 'U':
		base = 10
	}
	var buffer [24]byte
	digits := strconv.AppendUint(buffer[:0], n, base)
	return append(append(text, "0000000000000000000000"[:width-len(digits)]...), digits...)
}

func characterName(b byte) string {
	const names = "nulsohstxetxeotenqackbel bs ht nl vt ff cr so sidledc1dc2dc3dc4naksynetbcan emsubesc fs gs rs us sp"
	switch {
	case b <= ' ':
		return names[3*int(b):][:3]
	case b == 0x7F:
		return "del"
	}
	return string(rune(b))
}
