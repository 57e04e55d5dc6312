package text

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"errors"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type baseOptions struct {
	decode, lenient, wrapGiven bool
	wrap                       int
}

// baseEncoding turns groups of bytes into groups of characters.
type baseEncoding struct {
	appendEncoded           func(dst, src []byte) []byte
	appendDecoded           func(dst, src []byte) ([]byte, error) // without padding
	bytes, characters, bits int
	alphabet                string
}

const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

var (
	base64Command = defineBase("base64", baseEncoding{base64.StdEncoding.AppendEncode, base64.RawStdEncoding.AppendDecode, 3, 4, 6, capitals + letters + "0123456789+/"})
	base32Command = defineBase("base32", baseEncoding{base32.StdEncoding.AppendEncode, nil, 5, 8, 5, capitals + "234567"})
)

func defineBase(name string, e baseEncoding) *command.Command {
	return command.Define(command.Spec[baseOptions]{
		Name:    name,
		Usage:   "[OPTION]... [FILE]",
		Summary: "Encode or decode " + name + ".",
		Options: func() []command.Option[baseOptions] {
			return []command.Option[baseOptions]{
				command.Flag("-d --decode", "decode", func(o *baseOptions) { o.decode = true }),
				command.Flag("-i --ignore-garbage", "skip what is not in the alphabet", func(o *baseOptions) { o.lenient = true }),
				command.Value("-w --wrap=N", "N characters on a line instead of 76; 0 is one line", func(o *baseOptions, v string) error {
					o.wrapGiven = true
					return setNumber(&o.wrap, v, 0, "invalid wrap size")
				}),
			}
		},
		Run: func(c *command.Call, o *baseOptions) (err error) {
			if err := operandCount(c, 0, 1); err != nil {
				return err
			}
			if !o.wrapGiven {
				o.wrap = 76
			}
			for in := range inputs(c) {
				if o.decode {
					err = e.decode(c, in.Reader, o.lenient)
				} else {
					e.encode(c, in.Reader, o.wrap)
				}
			}
			return err
		},
	})
}

func (e *baseEncoding) encode(c *command.Call, in *command.Reader, wrap int) {
	var held, encoded []byte
	column := 0
	put := func(n int) {
		encoded = e.appendEncoded(budget.Grow(&c.Meter, encoded[:0], 2*n+8), held[:n])
		held = held[:copy(held, held[n:])]
		text := encoded
		for ; wrap > 0 && column+len(text) >= wrap; text, column = text[wrap-column:], 0 {
			lineEnd{}.putLine(c.Stdout, text[:wrap-column])
		}
		c.Stdout.Put(text)
		column += len(text)
	}
	for piece := range pieces(c, in) {
		held = budget.Append(&c.Meter, held, piece...)
		put(len(held) - len(held)%e.bytes)
	}
	if put(len(held)); wrap > 0 && column > 0 {
		c.Stdout.PutByte('\n')
	}
}

var errInvalidInput = errors.New("invalid input")

// decode writes all that comes before a fault, which the library does not. Padding may end any group.
func (e *baseEncoding) decode(c *command.Call, in *command.Reader, lenient bool) error {
	d := baseDecoder{width: uint(e.bits)}
	for i, digit := range []byte(e.alphabet) {
		d.values[digit] = byte(i + 1)
	}
	var out []byte
	pads := 0 // that the group still needs
	for piece := range pieces(c, in) {
		for out = budget.Grow(&c.Meter, out[:0], len(piece)); len(piece) > 0; piece = piece[1:] {
			if pads == 0 {
				if d.count == 0 && e.appendDecoded != nil {
					out, piece = e.appendGroups(out, piece)
				}
				if out, piece = d.appendDigits(out, piece); len(piece) == 0 {
					break
				}
			}
			switch b := piece[0]; {
			case b == '\n' || lenient && b != '=' && d.values[b] == 0:
			case b == '=' && pads > 0:
				pads--
			case b == '=' && d.count > 0 && d.count < d.width:
				for ; d.count%8 != 0; d.count += d.width {
					pads++
				}
				d.count, pads = 0, pads-1
			default:
				c.Stdout.Put(out)
				return errInvalidInput
			}
		}
		c.Stdout.Put(out)
	}
	if pads > 0 || d.count > 0 {
		return errInvalidInput
	}
	return nil
}

// appendGroups leaves to the library the whole groups of a line that has nothing but digits.
func (e *baseEncoding) appendGroups(out, text []byte) (decoded, rest []byte) {
	for {
		line, _, ended := bytes.Cut(text[:min(len(text), 512)], []byte{'\n'})
		groups := len(line) / e.characters
		decoded, err := e.appendDecoded(out, line[:groups*e.characters])
		if groups == 0 || err != nil || len(decoded)-len(out) != groups*e.bytes { // the library skips a carriage return
			return out, text
		}
		if out, text = decoded, text[groups*e.characters:]; ended {
			return out, text
		}
	}
}

type baseDecoder struct {
	values      [256]byte // of the digits, plus one
	width       uint
	bits, count uint // that are not yet a byte
}

// appendDigits decodes the digits that text starts with, and returns the rest.
func (d *baseDecoder) appendDigits(out, text []byte) (decoded, rest []byte) {
	bits, count, width, n := d.bits, d.count, d.width&7, 0
	for ; n < len(text) && d.values[text[n]] != 0; n++ {
		if bits, count = bits<<width|uint(d.values[text[n]]-1), count+width; count >= 8 {
			count -= 8
			out = append(out, byte(bits>>(count&7)))
		}
	}
	d.bits, d.count = bits, count
	return out, text[n:]
}
