package text

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type odOptions struct {
	dump
	formats   []dumpFormat
	radix     byte
	width     int
	bigEndian bool
}

var od = command.Define(command.Spec[odOptions]{
	Name:    "od",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the bytes of files as numbers or characters.",
	Notes:   "A TYPE is a or c, or d, o, u or x with a size of 1, 2, 4 or 8. A z after it adds the printable characters.",
	Refused: "-f -S --strings --traditional",
	Options: func() []command.Option[odOptions] {
		options := []command.Option[odOptions]{
			command.Value("-t --format=TYPE", "show units as TYPE", (*odOptions).addFormats),
			command.Value("-A --address-radix=RADIX", "offsets in d, o or x, or n for none", func(o *odOptions, v string) error {
				if o.radix = (v + " ")[0]; strings.IndexByte("doxn", o.radix) < 0 {
					return fmt.Errorf("invalid output address radix '%c'; it must be one character from [doxn]", o.radix)
				}
				return nil
			}),
			command.Value("-j --skip-bytes=N", "skip N bytes", func(o *odOptions, v string) error { return parseOffset(&o.skip, v, "-j") }),
			command.Value("-N --read-bytes=N", "show N bytes", func(o *odOptions, v string) error { return o.setLength(v, "-N") }),
			command.Value("-w --width[=N]", "N bytes in a row", func(o *odOptions, v string) error { return setNumber(&o.width, cmp.Or(v, "32"), 1, "invalid width") }),
			command.Flag("-v --output-duplicates", "print repeated rows, not *", func(o *odOptions) { o.showAll = true }),
			command.Value("--endian=ORDER", "big or little", func(o *odOptions, v string) error {
				order, err := command.Choose("--endian", v, "big", "little")
				o.bigEndian = order == "big"
				return err
			}),
		}
		for _, short := range [...]string{"-aa", "-bo1", "-cc", "-du2", "-id4", "-ld8", "-oo2", "-sd2", "-xx2"} {
			options = append(options, command.Flag(short[:2], "-t "+short[2:], func(o *odOptions) { _ = o.addFormats(short[2:]) }))
		}
		return options
	},
	Run: func(c *command.Call, o *odOptions) error {
		if o.formats == nil {
			o.formats = []dumpFormat{{kind: 'o', size: 2, width: 6}}
		}
		o.width = cmp.Or(o.width, 16)
		columns := 0
		for _, f := range o.formats {
			if columns = max(columns, (f.width+1)*(o.width/f.size)); o.width%f.size != 0 {
				return fmt.Errorf("invalid width %d for units of %d bytes", o.width, f.size)
			}
		}
		text := make([]byte, 0, 32)
		end := o.rows(c, c.Args, o.width, func(offset int64, row []byte) {
			for i, f := range o.formats {
				c.Step(8 * len(row))
				if i == 0 {
					o.putOffset(c, offset)
				} else {
					c.Stdout.Repeat(' ', o.offsetWidth())
				}
				o.putRow(c.Stdout, f, row, columns, text)
			}
		})
		if o.skip > 0 && c.Status == 0 {
			return errors.New("cannot skip past end of combined input")
		}
		if o.radix != 'n' && (c.Status == 0 || end > 0) {
			o.putOffset(c, end)
			c.Stdout.PutByte('\n')
		}
		return nil
	},
})

func (o *odOptions) addFormats(types string) error {
	for rest := types; rest != ""; {
		f := dumpFormat{kind: rest[0], size: 1, width: 3}
		switch rest = rest[1:]; f.kind {
		case 'a', 'c':
		case 'd', 'o', 'u', 'x':
			if f.size = 4; rest != "" && strings.IndexByte("1248CSIL", rest[0]) >= 0 {
				f.size, rest = 1<<(strings.IndexByte("1248CSIL", rest[0])%4), rest[1:]
			}
			widths := [...][4]int{{4, 6, 11, 20}, {3, 6, 11, 22}, {3, 5, 10, 20}, {2, 4, 8, 16}}
			f.width = widths[strings.IndexByte("doux", f.kind)][bits.TrailingZeros(uint(f.size))]
		case 'f':
			return command.Unsupported("-t f", "")
		default:
			return fmt.Errorf("invalid character '%c' in type string %s", f.kind, command.Curly(types))
		}
		rest, f.printable = strings.CutPrefix(rest, "z")
		o.formats = append(o.formats, f)
	}
	return nil
}

func (o *odOptions) offsetWidth() int { return [...]int{7, 6, 0}[strings.IndexByte("xn", o.radix)+1] }

func (o *odOptions) putOffset(c *command.Call, offset int64) {
	if o.radix != 'n' {
		putDigits(c.Stdout, uint64(offset), [...]int{8, 10, 16}[strings.IndexByte("dx", o.radix)+1], o.offsetWidth())
	}
}

// putRow spreads a format's units over the columns of the widest format.
func (o *odOptions) putRow(w *command.Writer, f dumpFormat, row []byte, columns int, text []byte) {
	count, at := o.width/f.size, 0
	for i := 0; i*f.size < len(row); i++ {
		text = f.appendUnit(text[:0], row[i*f.size:], o.bigEndian)
		end := columns - columns*(count-1-i)/count
		w.Repeat(' ', end-at-len(text))
		w.Put(text)
		at = end
	}
	if f.printable {
		w.Repeat(' ', columns-at+2)
		w.PutByte('>')
		putPrintable(w, row)
		w.PutByte('<')
	}
	w.PutByte('\n')
}
