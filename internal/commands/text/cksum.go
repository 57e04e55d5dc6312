package text

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

var cksum = command.Define(command.Spec[struct{}]{
	Name:    "cksum",
	Usage:   "[FILE]...",
	Summary: "Print each file's POSIX checksum and size.",
	Refused: "-a --algorithm -c --check -l --length --tag --untagged -z --zero --ignore-missing --quiet --status --strict -w --warn --debug",
	Run: func(c *command.Call, _ *struct{}) error {
		// POSIX's CRC is IEEE's with the bits of each byte, and of the result, in the other order.
		var mirrored []byte
		update := func(crc uint32, data []byte) uint32 {
			mirrored = budget.Grow(&c.Meter, mirrored[:0], len(data))[:len(data)]
			i := 0
			for ; i+8 <= len(data); i += 8 {
				binary.BigEndian.PutUint64(mirrored[i:], bits.Reverse64(binary.LittleEndian.Uint64(data[i:])))
			}
			for ; i < len(data); i++ {
				mirrored[i] = bits.Reverse8(data[i])
			}
			return crc32.Update(crc, crc32.IEEETable, mirrored)
		}
		for in := range inputs(c) {
			crc, size := ^uint32(0), int64(0)
			for piece := range pieces(c, in.Reader) {
				crc, size = update(crc, piece), size+int64(len(piece))
			}
			if err := in.Err(); err != nil {
				c.Report(fileError(in.Name, err))
				continue
			}
			for n := size; n > 0; n >>= 8 {
				crc = update(crc, []byte{byte(n)})
			}
			if c.Stdout.Printf("%d %d", bits.Reverse32(crc), size); len(c.Args) > 0 {
				c.Stdout.PutString(" " + in.Name)
			}
			c.Stdout.PutByte('\n')
		}
		return nil
	},
})
