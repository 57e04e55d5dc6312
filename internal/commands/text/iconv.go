package text

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

type iconvOptions struct {
	from, to, output          string
	omit, transliterate, list bool
	omitted                   bool
}

var iconv = command.Define(command.Spec[iconvOptions]{
	Name:    "iconv",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Convert text between UTF-8, UTF-16, UTF-32, ASCII and the common encodings of one byte.",
	Refused: "--usage -V --verbose",
	Options: func() []command.Option[iconvOptions] {
		return []command.Option[iconvOptions]{
			command.Text("-f --from-code=NAME", "the input's encoding", func(o *iconvOptions, v string) { o.from = v }),
			command.Text("-t --to-code=NAME", "the output's, with //TRANSLIT or //IGNORE if wanted", func(o *iconvOptions, v string) { o.to = v }),
			command.Flag("-c", "leave out what cannot be converted", func(o *iconvOptions) { o.omit = true }),
			command.Text("-o --output=FILE", "write to FILE", func(o *iconvOptions, v string) { o.output = v }),
			command.Flag("-l --list", "list the encodings", func(o *iconvOptions) { o.list = true }),
			command.NoEffect[iconvOptions]("-s --silent", "there are no warnings"),
		}
	},
	Run: func(c *command.Call, o *iconvOptions) error {
		if o.list {
			for _, e := range encodings() {
				c.Stdout.PutLine(strings.ReplaceAll(e.names, " ", "//\n") + "//")
			}
			return nil
		}
		from, err := encodingNamed(o.from)
		to, toErr := encodingNamed(o.to)
		if err = cmp.Or(err, toErr); err != nil {
			return err
		}
		if o.output == "" {
			return o.convertAll(c, c.Stdout, from, to)
		}
		// The output may be one of the inputs.
		converted := stream.NewBuffer(c.Budget)
		defer converted.Free()
		if err := o.convertAll(c, &converted.Writer, from, to); err != nil || c.Status != 0 {
			return err
		}
		return c.Files.WriteFile(o.output, converted.Bytes(), vfs.Overwrite, 0o666)
	},
})

// encoding is UTF-8 if it has no unit, and ASCII if it has a unit of one byte and no table.
type encoding struct {
	names       string
	unit        int
	table       *charmap.Charmap
	big, marked bool
}

func encodings() []encoding {
	return []encoding{
		{names: "UTF-8"}, {names: "ASCII US-ASCII ANSI_X3.4-1968", unit: 1},
		{names: "UTF-16 UNICODE", unit: 2, marked: true}, {names: "UTF-16LE", unit: 2}, {names: "UTF-16BE", unit: 2, big: true},
		{names: "UTF-32", unit: 4, marked: true}, {names: "UTF-32LE", unit: 4}, {names: "UTF-32BE UCS-4", unit: 4, big: true},
		{names: "ISO-8859-1 LATIN1 L1", unit: 1, table: charmap.ISO8859_1}, {names: "ISO-8859-2 LATIN2", unit: 1, table: charmap.ISO8859_2},
		{names: "ISO-8859-5", unit: 1, table: charmap.ISO8859_5}, {names: "ISO-8859-7", unit: 1, table: charmap.ISO8859_7},
		{names: "ISO-8859-9 LATIN5", unit: 1, table: charmap.ISO8859_9}, {names: "ISO-8859-15 LATIN-9", unit: 1, table: charmap.ISO8859_15},
		{names: "WINDOWS-1250 CP1250", unit: 1, table: charmap.Windows1250}, {names: "WINDOWS-1251 CP1251", unit: 1, table: charmap.Windows1251},
		{names: "WINDOWS-1252 CP1252", unit: 1, table: charmap.Windows1252}, {names: "KOI8-R", unit: 1, table: charmap.KOI8R},
		{names: "CP437 IBM437", unit: 1, table: charmap.CodePage437}, {names: "CP850 IBM850", unit: 1, table: charmap.CodePage850},
		{names: "MACINTOSH MAC", unit: 1, table: charmap.Macintosh},
	}
}

func encodingNamed(name string) (encoding, error) {
	name, _, _ = strings.Cut(name, "//")
	plain := func(name string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.ToUpper(name), "-", ""), "_", "")
	}
	for _, e := range encodings() {
		if name == "" || slices.Contains(strings.Fields(plain(e.names)), plain(name)) {
			return e, nil
		}
	}
	return encoding{}, command.Unsupported("the encoding "+command.Curly(name), "one that iconv -l lists")
}

const invalidRune = -1

func (e *encoding) unitAt(text []byte) rune {
	switch {
	case e.unit == 2 && e.big:
		return rune(binary.BigEndian.Uint16(text))
	case e.unit == 2:
		return rune(binary.LittleEndian.Uint16(text))
	case e.big:
		return rune(binary.BigEndian.Uint32(text))
	}
	return rune(binary.LittleEndian.Uint32(text))
}

func (e *encoding) appendUnit(out []byte, r rune) []byte {
	switch {
	case e.unit < 2:
		return append(out, byte(r))
	case e.unit == 2 && e.big:
		return append(out, byte(r>>8), byte(r))
	case e.unit == 2:
		return append(out, byte(r), byte(r>>8))
	case e.big:
		return append(out, 0, byte(r>>16), byte(r>>8), byte(r))
	}
	return append(out, byte(r), byte(r>>8), byte(r>>16), 0)
}

// decode returns a size of zero if text ends within the character. Where a unit is a byte, that is not ASCII.
func (e *encoding) decode(text []byte) (r rune, size int) {
	switch {
	case len(text) < e.unit:
		return 0, 0
	case e.unit == 0:
		if r, size = utf8.DecodeRune(text); r != utf8.RuneError || size > 1 {
			return r, size
		} else if !utf8.FullRune(text) {
			return 0, 0
		}
	case e.table != nil:
		if r = e.table.DecodeByte(text[0]); r != utf8.RuneError {
			return r, 1
		}
	case e.unit > 1 && utf8.ValidRune(e.unitAt(text)):
		return e.unitAt(text), e.unit
	case e.unit == 2 && len(text) < 4:
		return 0, 0
	case e.unit == 2:
		if r = utf16.DecodeRune(e.unitAt(text), e.unitAt(text[2:])); r != utf8.RuneError {
			return r, 4
		}
	}
	return invalidRune, max(e.unit, 1)
}

func (e *encoding) encode(out []byte, r rune) ([]byte, bool) {
	switch {
	case r == invalidRune || e.unit == 1 && e.table == nil && r >= utf8.RuneSelf:
		return out, false
	case e.unit == 0 || e.unit == 1 && r < utf8.RuneSelf:
		return utf8.AppendRune(out, r), true
	case e.unit == 1:
		if b, ok := e.table.EncodeRune(r); ok {
			return append(out, b), true
		}
		return out, false
	case e.unit == 2 && r > 0xFFFF:
		high, low := utf16.EncodeRune(r)
		out, r = e.appendUnit(out, high), low
	}
	return e.appendUnit(out, r), true
}

type likeness struct {
	char  rune
	ascii string
}

// likenesses are in order of character.
var likenesses = [...]likeness{
	{'¡', "!"}, {'£', "GBP"}, {'¥', "JPY"}, {'©', "(C)"}, {'«', "<<"}, {'\u00ad', "-"},
	{'®', "(R)"}, {'µ', "u"}, {'·', "."}, {'»', ">>"}, {'Æ', "AE"}, {'Ð', "D"},
	{'×', "x"}, {'Ø', "O"}, {'Þ', "TH"}, {'ß', "ss"}, {'æ', "ae"}, {'ð', "d"},
	{'ø', "o"}, {'þ', "th"}, {'Đ', "D"}, {'đ', "d"}, {'ı', "i"}, {'Ł', "L"},
	{'ł', "l"}, {'Œ', "OE"}, {'œ', "oe"}, {'\u200b', ""}, {'‐', "-"}, {'‑', "-"},
	{'‒', "-"}, {'–', "-"}, {'—', "--"}, {'―', "--"}, {'‘', "'"}, {'’', "'"},
	{'‚', "'"}, {'“', `"`}, {'”', `"`}, {'„', ",,"}, {'•', "o"}, {'′', "'"},
	{'€', "EUR"}, {'™', "(TM)"}, {'←', "<-"}, {'→', "->"}, {'−', "-"}, {'≤', "<="},
	{'≥', ">="}, {'\ufeff', ""},
}

// appendLikeness appends the nearest ASCII to a character.
func appendLikeness(out []byte, r rune) []byte {
	if i, found := slices.BinarySearchFunc(likenesses[:], r, func(l likeness, r rune) int { return int(l.char - r) }); found {
		return append(out, likenesses[i].ascii...)
	}
	start, char := len(out), utf8.AppendRune(out[len(out):], r)
	parts := norm.NFKD.Properties(char).Decomposition()
	if parts == nil {
		parts = char
	}
	for _, part := range stream.String(parts) {
		if part < utf8.RuneSelf {
			out = append(out, byte(part))
		} else if !unicode.Is(unicode.Mn, part) {
			return append(out[:start], '?')
		}
	}
	return out
}

func (o *iconvOptions) convertAll(c *command.Call, w *command.Writer, from, to encoding) error {
	flags := strings.ToUpper(o.to)
	quiet := o.omit
	o.transliterate, o.omit = strings.Contains(flags, "//TRANSLIT"), o.omit || strings.Contains(flags, "IGNORE")
	for in := range c.Inputs(c.Args, command.Complaints{Open: "cannot open input file %q"}) {
		if err := o.convert(c, w, in.Reader, from, &to); err != nil {
			return err
		}
	}
	if o.omitted && !quiet {
		return errors.New("illegal input sequence")
	}
	return nil
}

func (o *iconvOptions) convert(c *command.Call, w *command.Writer, in *command.Reader, from encoding, to *encoding) error {
	var held, out []byte
	position := 0
	for piece := range pieces(c, in) {
		c.Step(4 * len(piece))
		held = budget.Append(&c.Meter, held, piece...)
		text := held
		if from.marked && len(text) >= from.unit {
			if from.big, from.marked = text[from.unit-1] == 0xFF && text[from.unit-2] == 0xFE, false; from.unitAt(text) == 0xFEFF {
				text = text[from.unit:]
			}
		}
		const growth = 8 // more than any encoding or likeness makes of a byte
		if out = budget.Grow(&c.Meter, out[:0], growth*(len(text)+1)); to.marked && len(text) > 0 {
			out, _ = to.encode(out, 0xFEFF)
			to.marked = false
		}
		var ok bool
		out, text, ok = o.appendConverted(out, text, &from, to)
		if w.Put(out); !ok {
			return fmt.Errorf("illegal input sequence at position %d", position+len(held)-len(text))
		}
		position, held = position+len(held)-len(text), held[:copy(held, text)]
	}
	if len(held) > 0 {
		return errors.New("incomplete character or shift sequence at end of buffer")
	}
	return nil
}

// appendConverted stops at a character that is cut short, or with false at one that it cannot convert.
func (o *iconvOptions) appendConverted(out, text []byte, from, to *encoding) (converted, rest []byte, ok bool) {
	for len(text) > 0 {
		if c := text[0]; c < utf8.RuneSelf && from.unit <= 1 {
			out, text = to.appendUnit(out, rune(c)), text[1:]
			continue
		}
		r, size := from.decode(text)
		if size == 0 {
			break
		}
		switch out, ok = to.encode(out, r); {
		case ok:
		case o.transliterate && r != invalidRune:
			out = appendLikeness(out, r)
		case !o.omit:
			return out, text, false
		default:
			o.omitted = true
		}
		text = text[size:]
	}
	return out, text, true
}
