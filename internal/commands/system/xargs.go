package system

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/printf"
)

type xargsOptions struct {
	delimiter                     byte
	delimited, skipEmpty, verbose bool
	exact                         bool
	file, placeholder, end        string
	words, lines, size, parallel  int
}

// commandSize is the most bytes in a command line, as in GNU xargs.
const commandSize = 128 << 10

var xargs = command.Define(command.Spec[xargsOptions]{
	Name:    "xargs",
	Usage:   "[OPTION]... [COMMAND [ARG]...]",
	Summary: "Run a command, by default echo, with more arguments from stdin.",
	Notes:   "Without -0 or -d, input that is [] or a JSON array on several lines gives one argument for each element.",
	Syntax:  command.OptionsFirst,
	Refused: "-p --interactive -o --open-tty --process-slot-var --show-limits",
	Options: func() []command.Option[xargsOptions] {
		return []command.Option[xargsOptions]{
			command.Flag("-0 --null", "arguments end in NUL", func(o *xargsOptions) { o.delimiter, o.delimited = 0, true }),
			command.Value("-d --delimiter=CHAR", "arguments end in CHAR", (*xargsOptions).setDelimiter),
			command.Text("-a --arg-file=FILE", "read FILE instead of stdin", func(o *xargsOptions, v string) { o.file = v }),
			command.Text("-I=TEXT", "run once a line, with the line in place of TEXT", (*xargsOptions).setPlaceholder),
			command.Text("-i --replace[=TEXT]", "-I, by default {}", (*xargsOptions).setPlaceholder),
			command.Value("-n --max-args=N", "at most N arguments a command", func(o *xargsOptions, v string) error {
				if o.lines = 0; v != "1" {
					o.placeholder = ""
				}
				return setCount(&o.words, v, 'n', 1)
			}),
			command.Value("-L=N", "at most N lines a command", (*xargsOptions).setLines),
			command.Value("-l --max-lines[=N]", "-L, by default 1", (*xargsOptions).setLines),
			command.Value("-s --max-chars=N", "at most N bytes a command", func(o *xargsOptions, v string) error { return setCount(&o.size, v, 's', 1) }),
			command.Flag("-x --exit", "fail if -n arguments do not fit", func(o *xargsOptions) { o.exact = true }),
			command.Value("-P --max-procs=N", "run N commands at once; 0 is as many as may be", func(o *xargsOptions, v string) error {
				err := setCount(&o.parallel, v, 'P', 0)
				o.parallel = cmp.Or(o.parallel, math.MaxInt32)
				return err
			}),
			command.Flag("-r --no-run-if-empty", "run nothing if there is no input", func(o *xargsOptions) { o.skipEmpty = true }),
			command.Text("-E=WORD", "the input ends at WORD", func(o *xargsOptions, v string) { o.end = v }),
			command.Text("-e --eof[=WORD]", "-E", func(o *xargsOptions, v string) { o.end = v }),
			command.Flag("-t --verbose", "print each command on stderr", func(o *xargsOptions) { o.verbose = true }),
		}
	},
	Run: func(c *command.Call, o *xargsOptions) error {
		if len(c.Args) == 0 {
			c.Args = []string{"echo"}
		}
		in, err := c.Open(cmp.Or(o.file, "-"))
		if err != nil {
			return fmt.Errorf("Cannot open input file %s: %w", command.Curly(o.file), err) //nolint:staticcheck // GNU's wording
		}
		b := batcher{xargsOptions: o, jobs: newJobPool(c, o.parallel, in != c.Stdin), args: slices.Clip(c.Args)}
		err = b.run(c, &wordReader{xargsOptions: o, in: in})
		if finished := b.jobs.finish(); err == nil {
			err = finished
		}
		return err
	},
})

func setCount(into *int, text string, option byte, least int64) error {
	n, ok := command.ParseCount(text)
	switch *into = int(min(n, math.MaxInt32)); {
	case !ok:
		return command.Usagef("invalid number \"%s\" for -%c option", text, option)
	case n < least:
		return command.Usagef("value %s for -%c option should be >= %d", text, option, least)
	}
	return nil
}

func (o *xargsOptions) setPlaceholder(text string) {
	o.placeholder, o.words, o.lines = cmp.Or(text, "{}"), 0, 0
}

func (o *xargsOptions) setLines(text string) error {
	o.placeholder, o.words = "", 0
	return setCount(&o.lines, cmp.Or(text, "1"), 'L', 1)
}

func (o *xargsOptions) setDelimiter(text string) error {
	delimiter, _ := printf.AppendUnescaped(nil, text, printf.Format)
	if len(delimiter) != 1 {
		return fmt.Errorf("invalid input delimiter specification %s: the delimiter must be either a single character or an escape sequence starting with \\", text)
	}
	o.delimiter, o.delimited = delimiter[0], true
	return nil
}

// batcher gathers words into command lines.
type batcher struct {
	*xargsOptions
	jobs                *jobPool
	args                []string
	usedSize, usedLines int
	ran                 bool
}

func (b *batcher) run(c *command.Call, r *wordReader) error {
	room := cmp.Or(b.size, commandSize)
	for _, arg := range c.Args {
		room -= len(arg) + 1
	}
	for {
		word, endsLine, err := r.next(c)
		if err != nil {
			if len(b.args) > len(c.Args) || errors.Is(err, errNoMoreWords) && !b.ran && !b.skipEmpty && b.placeholder == "" {
				if err := b.flush(c); err != nil {
					return err
				}
			}
			if errors.Is(err, errNoMoreWords) {
				return nil
			}
			return err
		}
		if err := b.add(c, word, endsLine, room); err != nil {
			return err
		}
	}
}

func (b *batcher) add(c *command.Call, word string, endsLine bool, room int) error {
	if len(word) >= room {
		return errors.New("argument line too long")
	}
	if b.placeholder != "" {
		b.args = slices.Clone(c.Args)
		for i, arg := range b.args[1:] {
			size := len(arg) + strings.Count(arg, b.placeholder)*len(word)
			c.Reserve(size)
			b.usedSize, b.args[i+1] = b.usedSize+size, strings.ReplaceAll(arg, b.placeholder, word)
		}
		return b.flush(c)
	}
	if b.usedSize+len(word) >= room || int64(len(b.args)) >= c.Limits.Args && len(b.args) > len(c.Args) {
		if b.exact && b.words > 0 || b.lines > 0 {
			return errors.New("argument list too long")
		}
		if err := b.flush(c); err != nil {
			return err
		}
	}
	c.Reserve(len(word) + 1)
	if b.args, b.usedSize = append(b.args, word), b.usedSize+len(word)+1; endsLine {
		b.usedLines++
	}
	if len(b.args)-len(c.Args) == b.words || b.lines > 0 && b.usedLines == b.lines {
		return b.flush(c)
	}
	return nil
}

func (b *batcher) flush(c *command.Call) error {
	args, size := b.args, b.usedSize
	b.args, b.usedSize, b.usedLines, b.ran = slices.Clip(c.Args), 0, 0, true
	if b.verbose {
		quoted := make([]string, len(args))
		for i, arg := range args {
			quoted[i] = command.QuoteIfNeeded(arg)
		}
		c.Stderr.PutLine(strings.Join(quoted, " "))
	}
	return b.jobs.start(args, size)
}
