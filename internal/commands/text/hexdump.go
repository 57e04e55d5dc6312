package text

import "github.com/whelk-sh/whelk/command"

type hexdumpOptions struct {
	dump
	formats []dumpFormat
}

var hexdump = command.Define(command.Spec[hexdumpOptions]{
	Name:    "hexdump",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the bytes of files in hexadecimal.",
	Refused: "-V -h -e --format -f --format-file -L --color",
	Options: func() []command.Option[hexdumpOptions] {
		add := func(kind byte, size, width int) func(*hexdumpOptions) {
			return func(o *hexdumpOptions) {
				o.formats = append(o.formats, dumpFormat{kind: kind, size: size, width: width})
			}
		}
		return []command.Option[hexdumpOptions]{
			command.Flag("-C --canonical", "bytes, and the printable characters", add('C', 1, 2)),
			command.Flag("-c --one-byte-char", "characters", add('c', 1, 3)),
			command.Flag("-b --one-byte-octal", "bytes in octal", add('o', 1, 3)),
			command.Flag("-d --two-bytes-decimal", "pairs in decimal", add('U', 2, 5)),
			command.Flag("-o --two-bytes-octal", "pairs in octal", add('o', 2, 6)),
			command.Flag("-x --two-bytes-hex", "pairs in hexadecimal", add('x', 2, 4)),
			command.Value("-s --skip=N", "skip N bytes", func(o *hexdumpOptions, v string) error { return parseOffset(&o.skip, v, "-s") }),
			command.Value("-n --length=N", "show N bytes", func(o *hexdumpOptions, v string) error { return o.setLength(v, "-n") }),
			command.Flag("-v --no-squeezing", "print repeated rows, not *", func(o *hexdumpOptions) { o.showAll = true }),
		}
	},
	Run: func(c *command.Call, o *hexdumpOptions) error {
		columns, digits := 64, 7
		if o.formats == nil {
			o.formats, columns = []dumpFormat{{kind: 'x', size: 2, width: 4}}, 40
		}
		text := make([]byte, 0, 32)
		end := o.rows(c, c.Args, 16, func(offset int64, row []byte) {
			for _, f := range o.formats {
				if c.Step(128); f.kind == 'C' {
					putCanonical(c.Stdout, offset, row)
					digits = 8
					continue
				}
				putDigits(c.Stdout, uint64(offset), 16, 7)
				for at := 0; at < 16; at += f.size {
					if text = text[:0]; at < len(row) {
						text = f.appendUnit(text, row[at:], false)
					}
					c.Stdout.Repeat(' ', columns*f.size/16-len(text))
					c.Stdout.Put(text)
				}
				c.Stdout.PutByte('\n')
			}
		})
		if end > 0 {
			putDigits(c.Stdout, uint64(end), 16, digits)
			c.Stdout.PutByte('\n')
		}
		return nil
	},
})

func putCanonical(w *command.Writer, offset int64, row []byte) {
	putDigits(w, uint64(offset), 16, 8)
	for i := range 16 {
		if i%8 == 0 {
			w.PutByte(' ')
		}
		if w.PutByte(' '); i < len(row) {
			putDigits(w, uint64(row[i]), 16, 2)
		} else {
			w.PutString("  ")
		}
	}
	w.PutString("  |")
	putPrintable(w, row)
	w.PutString("|\n")
}
