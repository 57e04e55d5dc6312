package text

import (
	"bytes"
	"slices"

	"github.com/whelk-sh/whelk/command"
)

type catOptions struct {
	number, numberText, squeeze bool
	ends, tabs, controls        bool

	spellings               *[256]byteSpelling
	label                   []byte // the last number
	midLine, blank, pending bool   // pending is a carriage return that a newline may follow
}

var cat = command.Define(command.Spec[catOptions]{
	Name:    "cat",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print files one after another.",
	Options: func() []command.Option[catOptions] {
		return []command.Option[catOptions]{
			command.Flag("-n --number", "number the lines", func(o *catOptions) { o.number = true }),
			command.Flag("-b --number-nonblank", "number the lines that are not empty", func(o *catOptions) { o.numberText = true }),
			command.Flag("-s --squeeze-blank", "print one of a run of empty lines", func(o *catOptions) { o.squeeze = true }),
			command.Flag("-E --show-ends", "end each line with $", func(o *catOptions) { o.ends = true }),
			command.Flag("-T --show-tabs", "show tabs as ^I", func(o *catOptions) { o.tabs = true }),
			command.Flag("-v --show-nonprinting", "show other controls with ^ and M-", func(o *catOptions) { o.controls = true }),
			command.Flag("-A --show-all", "-vET", func(o *catOptions) { o.controls, o.ends, o.tabs = true, true, true }),
			command.Flag("-e", "-vE", func(o *catOptions) { o.controls, o.ends = true, true }),
			command.Flag("-t", "-vT", func(o *catOptions) { o.controls, o.tabs = true, true }),
			command.NoEffect[catOptions]("-u", "output is never held back"),
		}
	},
	Run: func(c *command.Call, o *catOptions) error {
		plain := !o.number && !o.numberText && !o.squeeze && !o.ends && !o.tabs && !o.controls
		if !plain {
			o.label = []byte("     0\t")
		}
		for in := range inputs(c) {
			switch size, _ := in.Remaining(); {
			case size > 0 && c.Files.Reads(in.Reader, c.Stdout):
				c.Errorf("%s: input file is output file", command.QuoteIfNeeded(in.Name))
			case plain:
				c.Stdout.Copy(in.Reader)
			default:
				for piece := range pieces(c, in.Reader) {
					for line := range bytes.Lines(piece) {
						o.put(c.Stdout, line)
					}
				}
			}
		}
		if o.pending {
			c.Stdout.PutByte('\r')
		}
		return nil
	},
})

// put writes a line or a part of one.
func (o *catOptions) put(w *command.Writer, line []byte) {
	text := command.Chomp(line, '\n')
	if !o.midLine {
		wasBlank := o.blank
		if o.blank = len(text) == 0; o.blank && wasBlank && o.squeeze {
			return
		}
		if o.numberText && !o.blank || !o.numberText && o.number {
			o.label = increment(o.label, len(o.label)-2)
			w.Put(o.label)
		}
	}
	if o.midLine = len(text) == len(line); !o.ends && !o.controls && !o.tabs {
		w.Put(line)
		return
	}
	if len(text) > 0 {
		o.putText(w, text)
	}
	if o.midLine {
		return
	}
	if o.pending {
		w.PutString("^M")
	}
	if o.pending = false; o.ends {
		w.PutByte('$')
	}
	w.PutByte('\n')
}

func (o *catOptions) putText(w *command.Writer, text []byte) {
	if o.pending {
		w.PutByte('\r')
	}
	if o.pending = false; o.ends && !o.controls {
		text, o.pending = bytes.CutSuffix(text, []byte{'\r'})
	}
	if !o.controls && !o.tabs {
		w.Put(text)
		return
	}
	if o.spellings == nil {
		o.spellBytes()
	}
	for part := range slices.Chunk(text, 1024) {
		out, n := slices.Grow(w.Spare(), 4*len(part))[:4*len(part)], 0
		for _, c := range part {
			spelling := &o.spellings[c]
			*(*[4]byte)(out[n:]) = spelling.text
			n += int(spelling.length)
		}
		w.Put(out[:n])
	}
}

type byteSpelling struct {
	text   [4]byte
	length uint8
}

func (o *catOptions) spellBytes() {
	o.spellings = new([256]byteSpelling)
	for i := range o.spellings {
		c, text := byte(i), o.spellings[i].text[:0]
		if c == '\t' && o.tabs || c != '\t' && o.controls {
			if c >= 0x80 {
				text = append(text, 'M', '-')
			}
			if c &= 0x7F; !isPrint(c) {
				text, c = append(text, '^'), c^0x40
			}
		}
		o.spellings[i].length = uint8(len(append(text, c)))
	}
}
