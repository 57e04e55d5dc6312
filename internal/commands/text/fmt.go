package text

import (
	"bytes"
	"cmp"
	"math"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type fmtOptions struct {
	width, goal               int
	splitOnly, uniform, crown bool

	text        []byte
	words       []fmtWord
	indents     [2]int // of the first line and the others
	lines       int
	indentsTabs bool
}

// fmtWord is a word of a paragraph, and the best way to fill the rest of it from there.
type fmtWord struct {
	start, length, gap              int
	opens, punctuated, period, ends bool
	next, lineLength                int
	cost                            int64
}

var fmtCommand = command.Define(command.Spec[fmtOptions]{
	Name:    "fmt",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Fill paragraphs.",
	Refused: "-p --prefix -t --tagged-paragraph",
	Options: func() []command.Option[fmtOptions] {
		return []command.Option[fmtOptions]{
			command.Value("-NUM -w --width=N", "to at most N columns instead of 75",
				func(o *fmtOptions, v string) error { return setNumber(&o.width, v, 0, "invalid width") }),
			command.Value("-g --goal=N", "aim for N columns", func(o *fmtOptions, v string) error { return setNumber(&o.goal, v, 0, "invalid width") }),
			command.Flag("-s --split-only", "split long lines, and join none", func(o *fmtOptions) { o.splitOnly = true }),
			command.Flag("-u --uniform-spacing", "one space between words, two after sentences", func(o *fmtOptions) { o.uniform = true }),
			command.Flag("-c --crown-margin", "indent as the first two lines are", func(o *fmtOptions) { o.crown = true }),
		}
	},
	Run: func(c *command.Call, o *fmtOptions) error {
		if o.width == 0 && o.goal > 0 {
			o.width = o.goal + 10
		}
		if o.width = cmp.Or(o.width, 75); o.width > 2500 || o.goal > o.width {
			return command.Failf(1, "invalid width: ‘%d’: Numerical result out of range", max(o.width, o.goal))
		}
		o.goal = cmp.Or(o.goal, o.width*187/200)
		for in := range c.Inputs(c.Args, command.Complaints{Open: "cannot open %q for reading"}) {
			for line := range lines(c, in.Reader, '\n') {
				o.addLine(c, line)
			}
			o.flush(c)
		}
		return nil
	},
})

// passBlanks returns what follows the blanks that text starts with, and its column.
func (o *fmtOptions) passBlanks(text []byte, column int) ([]byte, int) {
	for ; len(text) > 0 && isBlank(text[0]); text = text[1:] {
		if column++; text[0] == '\t' {
			column, o.indentsTabs = (column+7)&^7, true
		}
	}
	return text, column
}

func (o *fmtOptions) addLine(c *command.Call, line []byte) {
	c.Step(len(line))
	line, column := o.passBlanks(line, 0)
	if len(line) == 0 || o.splitOnly || column != o.indents[1] && (!o.crown || o.lines > 1) {
		o.flush(c)
	}
	if len(line) == 0 {
		c.Stdout.PutByte('\n')
		return
	}
	if o.lines++; o.lines == 1 {
		o.indents[0] = column
	}
	for o.indents[1] = column; len(line) > 0; {
		text := line[:skipWord(line, 0)]
		word := fmtWord{start: len(o.text), length: len(text), opens: strings.IndexByte("(['`\"", text[0]) >= 0}
		last, core := text[len(text)-1], bytes.TrimRight(text, ")]'\"")
		word.punctuated = isPrint(last) && !isLetter(last) && !isDigit(last)
		word.period = len(core) > 0 && strings.IndexByte(".?!", core[len(core)-1]) >= 0
		end := column + len(text)
		line, column = o.passBlanks(line[len(text):], end)
		word.gap = column - end
		if word.ends = word.period && (len(line) == 0 || word.gap > 1); len(line) == 0 || o.uniform {
			if word.gap = 1; word.ends {
				word.gap = 2
			}
		}
		o.text, o.words = budget.Append(&c.Meter, o.text, text...), budget.Append(&c.Meter, o.words, word)
	}
}

func squared(n int) int64 { return int64(n) * int64(n) }

// breakCost is the cost of starting a line with word i, which is less where a sentence or a clause ends.
func (o *fmtOptions) breakCost(i int) int64 {
	cost, word := squared(70), &o.words[i]
	if i > 0 {
		switch before := &o.words[i-1]; {
		case before.ends:
			cost -= squared(50)
		case before.period:
			cost += squared(600)
		case before.punctuated:
			cost -= squared(40)
		case i > 1 && o.words[i-2].ends:
			cost += squared(200) / int64(before.length+2)
		}
	}
	if word.opens {
		cost -= squared(40)
	} else if word.ends {
		cost += squared(150) / int64(word.length+2)
	}
	return cost
}

// chooseBreaks minimises, from the last word back, how far lines are from the goal and from each other.
func (o *fmtOptions) chooseBreaks(c *command.Call) {
	count := len(o.words)
	o.words[count-1].period, o.words[count-1].ends = true, true
	for first := count - 1; first >= 0; first-- {
		word := &o.words[first]
		word.cost = math.MaxInt64
		c.Step(min(count-first, o.width))
		for next, length := first+1, o.indents[min(first, 1)]+word.length; next <= count; next++ {
			var cost int64
			if next < count {
				following := &o.words[next]
				if cost = following.cost + squared(10*(o.goal-length)); following.next < count {
					cost += squared(10*(length-following.lineLength)) / 2
				}
			}
			if cost < word.cost {
				word.cost, word.next, word.lineLength = cost, next, length
			}
			if next < count {
				if length += o.words[next-1].gap + o.words[next].length; length >= o.width {
					break
				}
			}
		}
		word.cost += o.breakCost(first)
	}
}

func (o *fmtOptions) flush(c *command.Call) {
	if len(o.words) == 0 {
		return
	}
	o.chooseBreaks(c)
	for first := 0; first < len(o.words); first = o.words[first].next {
		column, gap := 0, o.indents[min(first, 1)]
		for _, word := range o.words[first:o.words[first].next] {
			end := column + gap
			if o.indentsTabs && column+1 < end&^7 {
				c.Stdout.Repeat('\t', end/8-column/8)
				column = end &^ 7
			}
			c.Stdout.Repeat(' ', end-column)
			c.Stdout.Put(o.text[word.start:][:word.length])
			column, gap = end+word.length, word.gap
		}
		c.Stdout.PutByte('\n')
	}
	o.text, o.words, o.lines = o.text[:0], o.words[:0], 0
}
