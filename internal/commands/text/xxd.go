package text

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type xxdOptions struct {
	dump
	plain, reverse, upper, binary, include bool
	hasColumns, hasGroup                   bool
	columns, group                         int
	shift                                  int64
}

var xxd = command.Define(command.Spec[xxdOptions]{
	Name:    "xxd",
	Usage:   "[OPTION]... [INPUT [OUTPUT]]",
	Summary: "Make a hexadecimal dump, or turn one back into bytes.",
	Refused: "-h -v -a -C -E -e -d -n -R",
	Rewrite: func(args []string) []string {
		args = slices.Clone(args)
		for i, arg := range args {
			if slices.Contains([]string{"-ps", "-plain", "-postscript", "-revert", "-cols", "-len", "-seek", "-include", "-bits"}, arg) {
				args[i] = arg[:2]
			}
		}
		return args
	},
	Options: func() []command.Option[xxdOptions] {
		return []command.Option[xxdOptions]{
			command.Flag("-p", "only the digits", func(o *xxdOptions) { o.plain = true }),
			command.Flag("-r", "turn a dump into bytes", func(o *xxdOptions) { o.reverse = true }),
			command.Flag("-u", "upper case", func(o *xxdOptions) { o.upper = true }),
			command.Flag("-b", "bits", func(o *xxdOptions) { o.binary = true }),
			command.Flag("-i", "a C array", func(o *xxdOptions) { o.include = true }),
			command.Value("-c=N", "N bytes in a row", func(o *xxdOptions, v string) error {
				o.hasColumns = true
				return setNumber(&o.columns, v, 0, "invalid number of columns")
			}),
			command.Value("-g=N", "N bytes in a group", func(o *xxdOptions, v string) error {
				o.hasGroup = true
				return setNumber(&o.group, v, 0, "invalid group size")
			}),
			command.Value("-l=N", "show N bytes", func(o *xxdOptions, v string) error { return o.setLength(v, "-l") }),
			command.Value("-s=[-]N", "start at byte N, or N from the end", func(o *xxdOptions, v string) error {
				v, o.fromEnd = strings.CutPrefix(v, "-")
				return parseOffset(&o.skip, v, "-s")
			}),
			command.Value("-o=N", "add N to the offsets", func(o *xxdOptions, v string) error { return parseOffset(&o.shift, v, "-o") }),
		}
	},
	Failure:  2,
	BadUsage: 1,
	Run: func(c *command.Call, o *xxdOptions) error {
		if err := operandCount(c, 0, 2); err != nil {
			return err
		}
		output := secondOperand(c)
		if info, err := c.Files.Stat(output); err == nil && info.Size > 0 && o.reverse {
			return command.Unsupported("patching a file with -r", "xxd -r INPUT > OUTPUT")
		}
		return writeTo(c, output, func(w *command.Writer) error { return o.convert(c, w, c.Args[:min(len(c.Args), 1)]) })
	},
})

func (o *xxdOptions) convert(c *command.Call, w *command.Writer, names []string) error {
	switch o.showAll = true; {
	case o.reverse && (o.binary || o.include || o.skip != 0):
		return command.Unsupported("-r with -b, -i or -s", "")
	case o.reverse:
		return o.revert(c, w, names)
	case o.plain:
		oneLine := o.hasColumns && o.columns == 0
		o.rows(c, names, min(cmp.Or(o.columns, 30), 1<<20), func(_ int64, row []byte) {
			for part := range slices.Chunk(row, 256) {
				w.PutSpare(o.appendBytes(w.Spare(), part))
			}
			if !oneLine {
				w.PutByte('\n')
			}
		})
		if oneLine {
			w.PutByte('\n')
		}
	case o.columns > 256:
		return command.Failf(1, "invalid number of columns (max. 256).")
	case o.include:
		o.putArray(c, w, names)
	default:
		o.putDump(c, w, names)
	}
	return nil
}

// appendBytes appends the digits of some bytes.
func (o *xxdOptions) appendBytes(out, data []byte) []byte {
	digits := hexDigits
	if o.upper {
		digits = "0123456789ABCDEF"
	}
	for _, b := range data {
		if !o.binary {
			out = append(out, digits[b>>4], digits[b&15])
			continue
		}
		for bit := 7; bit >= 0; bit-- {
			out = append(out, '0'+b>>bit&1)
		}
	}
	return out
}

func (o *xxdOptions) putDump(c *command.Call, w *command.Writer, names []string) {
	columns, group, width := 16, 2, 2
	if o.binary {
		columns, group, width = 6, 1, 8
	}
	if columns = cmp.Or(o.columns, columns); o.hasGroup {
		group = cmp.Or(o.group, columns)
	}
	o.rows(c, names, columns, func(offset int64, row []byte) {
		putDigits(w, uint64(offset+o.shift), 16, 8)
		out := append(w.Spare(), ':')
		for part := range slices.Chunk(row, group) {
			out = o.appendBytes(append(out, ' '), part)
		}
		w.PutSpare(out)
		w.Repeat(' ', 1+columns*width+(columns+group-1)/group-len(out)+2)
		putPrintable(w, row)
		w.PutByte('\n')
	})
}

func (o *xxdOptions) putArray(c *command.Call, w *command.Writer, names []string) {
	var name []byte
	if len(names) > 0 && names[0] != "-" && names[0] != "" {
		if isDigit(names[0][0]) {
			name = []byte("__")
		}
		for _, b := range []byte(names[0]) {
			if !isLetter(b) && !isDigit(b) {
				b = '_'
			}
			name = append(name, b)
		}
		w.Printf("unsigned char %s[] = {\n", name)
	}
	count, lead := 0, "  0x"
	o.rows(c, names, cmp.Or(o.columns, 12), func(_ int64, row []byte) {
		for i := range row {
			w.PutSpare(o.appendBytes(append(w.Spare(), lead...), row[i:i+1]))
			lead = ", 0x"
		}
		count, lead = count+len(row), ",\n  0x"
	})
	if count > 0 {
		w.PutByte('\n')
	}
	if name != nil {
		w.Printf("};\nunsigned int %s_len = %d;\n", name, count)
	}
}

func (o *xxdOptions) revert(c *command.Call, w *command.Writer, names []string) error {
	var written int64
	high := -1 // the first digit of a pair
	for in := range c.Inputs(names, command.Complaints{}) {
		for line := range lines(c, in.Reader, '\n') {
			if c.Step(len(line)); !o.plain {
				address, rest, found := bytes.Cut(line, []byte(":"))
				offset, err := strconv.ParseInt(string(bytes.TrimSpace(address)), 16, 64)
				if !found || err != nil {
					continue
				} else if offset < written {
					return command.Failf(5, "Sorry, cannot seek backwards.")
				}
				w.Repeat(0, int(offset-written))
				line, _, _ = bytes.Cut(bytes.TrimLeft(rest, " "), []byte("  "))
				written, high = offset, -1
			}
			for _, b := range line {
				switch digit := hexValue(b); {
				case digit >= 0 && high >= 0:
					w.PutByte(byte(high<<4 | digit))
					written, high = written+1, -1
				case digit >= 0 || !isSpace(b):
					high = digit
				}
			}
		}
	}
	return nil
}

func hexValue(b byte) int {
	switch {
	case isDigit(b):
		return int(b - '0')
	case b|0x20-'a' < 6:
		return int(b|0x20) - 'a' + 10
	}
	return -1
}
