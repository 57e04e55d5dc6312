package text

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/units"
)

// The counts, in the order that they are printed.
const (
	lineCount = iota
	wordCount
	characterCount
	byteCount
	longestLine
	countKinds
)

type wcOptions struct {
	shown [countKinds]bool
	list  string
}

var wc = command.Define(command.Spec[wcOptions]{
	Name:    "wc",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Count the lines, words and bytes of each file.",
	Options: func() []command.Option[wcOptions] {
		show := func(kind int) func(*wcOptions) { return func(o *wcOptions) { o.shown[kind] = true } }
		return []command.Option[wcOptions]{
			command.Flag("-l --lines", "count newlines", show(lineCount)),
			command.Flag("-w --words", "count words", show(wordCount)),
			command.Flag("-m --chars", "count characters", show(characterCount)),
			command.Flag("-c --bytes", "count bytes", show(byteCount)),
			command.Flag("-L --max-line-length", "measure the widest line", show(longestLine)),
			command.Text("--files0-from=FILE", "read NUL-ended names from FILE", func(o *wcOptions, v string) { o.list = v }),
		}
	},
	Run: func(c *command.Call, o *wcOptions) error {
		if err := namesFrom(c, o.list); err != nil {
			return err
		}
		if o.shown == [countKinds]bool{} {
			o.shown = [countKinds]bool{lineCount: true, wordCount: true, byteCount: true}
		}
		width := o.width(c)
		var total [countKinds]int64
		for in := range inputs(c) {
			counts := o.count(c, in.Reader)
			if err := in.Err(); err != nil {
				c.Report(fileError(in.Name, err))
			}
			o.put(c, counts, width, in.Name)
			for kind := range longestLine {
				total[kind] += counts[kind]
			}
			total[longestLine] = max(total[longestLine], counts[longestLine])
		}
		if len(c.Args) > 1 {
			o.put(c, total, width, "total")
		}
		return nil
	},
})

// width makes room for the total size of the files, or for seven digits if a size is unknown.
func (o *wcOptions) width(c *command.Call) int {
	columns := 0
	for _, shown := range o.shown {
		if shown {
			columns++
		}
	}
	if columns == 1 && len(c.Args) <= 1 || o.list == "-" {
		return 1
	}
	names, least, total := c.Args, 1, int64(0)
	if len(names) == 0 {
		names = []string{"/dev/stdin"}
	}
	for _, name := range names {
		if name == "-" {
			name = "/dev/stdin"
		}
		if info, err := c.Files.Stat(name); err == nil && info.IsRegular() {
			total += info.Size
		} else if err == nil {
			least = 7
		}
	}
	return max(least, len(strconv.FormatInt(total, 10)))
}

func (o *wcOptions) put(c *command.Call, counts [countKinds]int64, width int, name string) {
	gap := 0
	for kind, shown := range o.shown {
		if shown {
			c.Stdout.Repeat(' ', gap)
			putPadded(c.Stdout, counts[kind], width)
			gap = 1
		}
	}
	if strings.Contains(name, "\n") {
		name = command.Quote(name)
	}
	if len(c.Args) > 0 {
		c.Stdout.PutByte(' ')
		c.Stdout.PutString(name)
	}
	c.Stdout.PutByte('\n')
}

func (o *wcOptions) count(c *command.Call, in *command.Reader) [countKinds]int64 {
	var t tally
	if size, regular := in.Remaining(); regular && o.shown == [countKinds]bool{byteCount: true} {
		t.counts[byteCount] = in.Skip(size)
	}
	detailed := o.shown[wordCount] || o.shown[characterCount] || o.shown[longestLine]
	t.utf8, t.measures = detailed && c.UTF8(), o.shown[longestLine]
	for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
		t.counts[byteCount] += int64(len(chunk))
		if o.shown[lineCount] {
			t.counts[lineCount] += int64(bytes.Count(chunk, []byte{'\n'}))
		}
		if detailed {
			c.Step(len(chunk) / 2)
			t.add(chunk)
		}
	}
	t.counts[longestLine] = max(t.counts[longestLine], t.column)
	return t.counts
}

// tally counts what depends on the characters.
type tally struct {
	counts         [countKinds]int64
	column, inWord int64
	partial        []byte // a character that the last chunk cut
	utf8, measures bool
}

func (t *tally) add(text []byte) {
	for len(t.partial) > 0 && len(text) > 0 {
		joined := append(t.partial, text[0]) //nolint:gocritic // partial is set again by the call
		t.partial, text = nil, text[1:]
		t.add(joined)
	}
	for len(text) > 0 {
		if !t.measures {
			if text = text[t.addPlain(text):]; len(text) == 0 {
				return
			}
		}
		r, size := rune(text[0]), 1
		if t.utf8 && r >= utf8.RuneSelf {
			if !utf8.FullRune(text) {
				t.partial = bytes.Clone(text)
				return
			}
			r, size = utf8.DecodeRune(text)
		}
		if text = text[size:]; r != utf8.RuneError || size > 1 {
			t.addCharacter(r)
		}
	}
}

// addPlain takes printable ASCII and newlines, without a branch on where words end, and returns how many.
func (t *tally) addPlain(text []byte) int {
	inWord, words, n := t.inWord, int64(0), len(text)
	for i, c := range text {
		if c-' ' > '~'-' ' && c != '\n' {
			n = i
			break
		}
		visible := (int64(c) + 0x7F - ' ') >> 7
		words, inWord = words+visible&^inWord, visible
	}
	t.counts[wordCount] += words
	t.counts[characterCount] += int64(n)
	t.inWord = inWord
	return n
}

func (t *tally) addCharacter(r rune) {
	switch t.counts[characterCount]++; {
	case r == '\n' || r == '\r' || r == '\f':
		t.counts[longestLine] = max(t.counts[longestLine], t.column)
		t.column, t.inWord = 0, 0
	case r == '\t':
		t.column, t.inWord = t.column+8-t.column%8, 0
	case r == '\v':
		t.inWord = 0
	case unicode.IsControl(r) || r >= utf8.RuneSelf && !t.utf8:
	case unicode.IsSpace(r) || r == '\u2060':
		t.column, t.inWord = t.column+int64(units.RuneWidth(r)), 0
	default:
		if t.measures {
			t.column += int64(units.RuneWidth(r))
		}
		t.counts[wordCount], t.inWord = t.counts[wordCount]+1-t.inWord, 1
	}
}
