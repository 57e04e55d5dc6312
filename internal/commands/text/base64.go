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
	codec interface {
		AppendEncode(dst, src []byte) []byte
		AppendDecode(dst, src []byte) ([]byte, error)
	}
	bytes, characters int
	isDigit           func(byte) bool
}

var (
	base64Command = defineBase("base64", baseEncoding{base64.StdEncoding, 3, 4, func(b byte) bool { return isLetter(b) || isDigit(b) || b == '+' || b == '/' }})
	base32Command = defineBase("base32", baseEncoding{base32.StdEncoding, 5, 8, func(b byte) bool { return 'A' <= b && b <= 'Z' || '2' <= b && b <= '7' }})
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
		encoded = e.codec.AppendEncode(budget.Grow(&c.Meter, encoded[:0], 2*n+8), held[:n])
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

func (e *baseEncoding) decode(c *command.Call, in *command.Reader, lenient bool) error {
	var held, decoded []byte
	for piece := range pieces(c, in) {
		held = budget.Grow(&c.Meter, held, len(piece)+8)
		for _, b := range piece {
			if b != '\n' && (!lenient || b == '=' || e.isDigit(b)) {
				held = append(held, b)
			}
		}
		rest := held
		for len(rest) >= e.characters {
			// Padding may end any group, as when encodings are joined.
			n := len(rest) - len(rest)%e.characters
			if pad := bytes.IndexByte(rest[:n], '='); pad >= 0 {
				n = pad - pad%e.characters + e.characters
			}
			var err error
			if decoded, err = e.codec.AppendDecode(budget.Grow(&c.Meter, decoded[:0], n), rest[:n]); err != nil || bytes.IndexByte(rest[:n], '\r') >= 0 {
				return e.putValid(c, rest)
			}
			c.Stdout.Put(decoded)
			rest = rest[n:]
		}
		held = held[:copy(held, rest)]
	}
	if len(held) > 0 {
		return e.putValid(c, held)
	}
	return nil
}

// putValid writes the bytes that come before the fault in text.
func (e *baseEncoding) putValid(c *command.Call, text []byte) error {
	n := 0
	for n < len(text) && e.isDigit(text[n]) {
		n++
	}
	decoded, _ := e.codec.AppendDecode(nil, append(text[:n:n], "AAAAAAAA"[:e.characters-n%e.characters]...))
	c.Stdout.Put(decoded[:n*e.bytes/e.characters])
	return errInvalidInput
}
