package text

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type fmtOptions struct {
	width, goal               int
	splitOnly, uniform, crown bool

	text        []byte // the words, each followed by its gap
	words       []fmtWord
	indents     [2]int // of the first line and the others
	lines       int
	indentsTabs bool
}

// fmtWord is a word of a paragraph, and the best way to fill the rest of it from there.
type fmtWord struct {
	start, end int // in text
	// next starts the following line. Unless that is the paragraph's end, ragged is the price of uneven lines.
	next, lineLength, ragged        int
	cost                            int64
	opens, punctuated, period, ends bool
}

// fmtWindow is the number of words at which the start of a paragraph is printed without regard to its end.
const fmtWindow = 4096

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
		end, last := column+len(text), text[len(text)-1]
		line, column = o.passBlanks(line[len(text):], end)
		o.words = append(budget.Grow(&c.Meter, o.words, 1), fmtWord{start: len(o.text), end: len(o.text) + len(text)})
		word, gap := &o.words[len(o.words)-1], column-end
		word.opens = !isLetter(text[0]) && strings.IndexByte("(['`\"", text[0]) >= 0
		if word.punctuated = !isLetter(last) && !isDigit(last) && isPrint(last); word.punctuated {
			core := bytes.TrimRight(text, ")]'\"")
			word.period = len(core) > 0 && strings.IndexByte(".?!", core[len(core)-1]) >= 0
		}
		if word.ends = word.period && (len(line) == 0 || gap > 1); len(line) == 0 || o.uniform {
			if gap = 1; word.ends {
				gap = 2
			}
		}
		for o.text = append(budget.Grow(&c.Meter, o.text, len(text)+gap), text...); gap > 0; gap-- {
			o.text = append(o.text, ' ')
		}
		if len(o.words) == fmtWindow {
			o.putStart(c)
		}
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
			cost += squared(200) / int64(before.end-before.start+2)
		}
	}
	if word.opens {
		cost -= squared(40)
	} else if word.ends {
		cost += squared(150) / int64(word.end-word.start+2)
	}
	return cost
}

// chooseBreaks minimises, from the last word back, how far lines are from the goal and from each other.
func (o *fmtOptions) chooseBreaks(c *command.Call) {
	words := o.words
	for first := len(words) - 1; first >= 0; first-- {
		c.Step(min(len(words)-first, o.width/4))
		origin := words[first].start - o.indents[min(first, 1)]
		best, bestCost := len(words), int64(0)
		// The last line is free, so nothing beats it where all the rest fits.
		if first+1 < len(words) && words[len(words)-1].end-origin >= o.width {
			best, bestCost = o.bestBreak(words, first, origin)
		}
		word := &words[first]
		word.next, word.lineLength, word.cost, word.ragged = best, words[best-1].end-origin, bestCost+o.breakCost(first), 0
		if best < len(words) {
			word.ragged = 50
		}
	}
}

// bestBreak returns the word that should start the line after the one that starts with first.
func (o *fmtOptions) bestBreak(words []fmtWord, first, origin int) (best int, bestCost int64) {
	bestCost = math.MaxInt64
	for next, length := first+1, words[first].end-origin; ; next++ {
		following := &words[next]
		if cost := following.cost + 100*squared(o.goal-length) + int64(following.ragged)*squared(length-following.lineLength); cost < bestCost {
			best, bestCost = next, cost
		}
		if length = following.end - origin; length >= o.width {
			return best, bestCost
		}
	}
}

// putLines prints the lines that start before a word, and returns the word after them.
func (o *fmtOptions) putLines(c *command.Call, limit int) (first int) {
	for o.chooseBreaks(c); first < limit; first = o.words[first].next {
		line, indent := o.words[first:o.words[first].next], o.indents[min(first, 1)]
		o.putGap(c.Stdout, 0, indent)
		from := line[0].start
		for i := 1; o.indentsTabs && i < len(line); i++ {
			c.Stdout.Put(o.text[from:line[i-1].end])
			from = line[i].start
			o.putGap(c.Stdout, indent+line[i-1].end-line[0].start, indent+from-line[0].start)
		}
		lineEnd{}.putLine(c.Stdout, o.text[from:line[len(line)-1].end])
	}
	return first
}

func (o *fmtOptions) putGap(w *command.Writer, column, end int) {
	if o.indentsTabs && column+1 < end&^7 {
		w.Repeat('\t', end/8-column/8)
		column = end &^ 7
	}
	w.Repeat(' ', end-column)
}

// putStart prints most of a paragraph that goes on.
func (o *fmtOptions) putStart(c *command.Call) {
	o.words = slices.Delete(o.words, 0, o.putLines(c, fmtWindow-256))
	printed := len(o.text)
	if len(o.words) > 0 {
		printed = o.words[0].start
	}
	for i := range o.words {
		o.words[i].start, o.words[i].end = o.words[i].start-printed, o.words[i].end-printed
	}
	o.text, o.indents[0] = slices.Delete(o.text, 0, printed), o.indents[1]
}

func (o *fmtOptions) flush(c *command.Call) {
	if n := len(o.words); n > 0 {
		o.words[n-1].period, o.words[n-1].ends = true, true
		o.putLines(c, n)
	}
	o.text, o.words, o.lines = o.text[:0], o.words[:0], 0
}
