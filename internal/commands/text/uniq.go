package text

import (
	"bytes"
	"cmp"
	"math"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type uniqOptions struct {
	lineEnd
	count, fold, noSingles, noRepeats bool
	all, group, limited               bool
	spacing                           string // where empty lines go around groups
	fields, characters, width         int

	printed bool
}

var uniq = command.Define(command.Spec[uniqOptions]{
	Name:    "uniq",
	Usage:   "[OPTION]... [INPUT [OUTPUT]]",
	Summary: "Print one of each run of equal lines.",
	Options: func() []command.Option[uniqOptions] {
		return []command.Option[uniqOptions]{
			command.Flag("-c --count", "put each run's length before it", func(o *uniqOptions) { o.count = true }),
			command.Flag("-d --repeated", "print only repeated lines", func(o *uniqOptions) { o.noSingles = true }),
			command.Flag("-u --unique", "print only lines that are not repeated", func(o *uniqOptions) { o.noRepeats = true }),
			command.Flag("-D", "print every copy of repeated lines", func(o *uniqOptions) { o.all, o.noSingles = true, true }),
			command.Value("--all-repeated[=HOW]", "-D, with empty lines: none, prepend or separate", func(o *uniqOptions, v string) (err error) {
				o.all, o.noSingles = true, true
				o.spacing, err = command.Choose("--all-repeated", cmp.Or(v, "none"), "none", "prepend", "separate")
				return err
			}),
			command.Value("--group[=HOW]", "print all, with empty lines: separate, prepend, append or both", func(o *uniqOptions, v string) (err error) {
				o.all, o.group = true, true
				o.spacing, err = command.Choose("--group", cmp.Or(v, "separate"), "prepend", "append", "separate", "both")
				return err
			}),
			command.Flag("-i --ignore-case", "ignore case", func(o *uniqOptions) { o.fold = true }),
			command.Value("-NUM -f --skip-fields=N", "ignore the first N fields",
				func(o *uniqOptions, v string) error { return setUniqNumber(&o.fields, v, "fields to skip") }),
			command.Value("-s --skip-chars=N", "ignore the next N bytes",
				func(o *uniqOptions, v string) error { return setUniqNumber(&o.characters, v, "bytes to skip") }),
			command.Value("-w --check-chars=N", "compare at most N bytes", func(o *uniqOptions, v string) error {
				o.limited = true
				return setUniqNumber(&o.width, v, "bytes to compare")
			}),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *uniqOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *uniqOptions) error {
		switch err := operandCount(c, 0, 2); {
		case err != nil:
			return err
		case o.group && (o.count || o.noSingles || o.noRepeats):
			return command.Usagef("--group is mutually exclusive with -c/-d/-D/-u")
		case o.all && o.count:
			return command.Usagef("printing all duplicated lines and repeat counts is meaningless")
		}
		for in := range c.Inputs(c.Args[:min(len(c.Args), 1)], command.Complaints{Read: "error reading %q"}) {
			c.Report(writeTo(c, secondOperand(c), func(w *command.Writer) error {
				o.filter(c, in.Reader, w)
				return nil
			}))
		}
		return nil
	},
})

func setUniqNumber(into *int, text, what string) error {
	n, ok := command.ParseCount(text)
	if *into = int(min(n, math.MaxInt32/2)); !ok {
		return command.Failf(1, "%s: invalid number of %s", text, what)
	}
	return nil
}

func (o *uniqOptions) key(line []byte) []byte {
	if o.fields+o.characters == 0 && !o.limited {
		return line
	}
	return o.partOf(line)
}

func (o *uniqOptions) partOf(line []byte) []byte {
	at := 0
	for n := o.fields; n > 0 && at < len(line); n-- {
		at = skipWord(line, skipBlanks(line, at))
	}
	if line = line[min(at+o.characters, len(line)):]; o.limited {
		return line[:min(o.width, len(line))]
	}
	return line
}

func (o *uniqOptions) filter(c *command.Call, in *command.Reader, w *command.Writer) {
	var held, heldKey []byte // the run's first line or, if all are printed, its last
	var count int64
	for line := range lines(c, in, o.delimiter()) {
		key := o.key(line)
		if count > 0 && (bytes.Equal(key, heldKey) || o.fold && compareFolded(key, heldKey) == 0) {
			if count++; !o.all {
				continue
			}
			o.putHeld(w, held, count, count == 2)
		} else {
			o.endRun(w, held, count)
			count = 1
		}
		held = budget.Append(&c.Meter, held[:0], line...)
		heldKey = o.key(held)
	}
	if o.endRun(w, held, count); o.printed && (o.spacing == "append" || o.spacing == "both") {
		w.PutByte(o.delimiter())
	}
}

func (o *uniqOptions) endRun(w *command.Writer, held []byte, count int64) {
	if count == 1 && !o.noSingles || count > 1 && !o.noRepeats {
		o.putHeld(w, held, count, count == 1)
	}
}

func (o *uniqOptions) putHeld(w *command.Writer, held []byte, count int64, first bool) {
	if first && o.spacing != "" && o.spacing != "none" && (o.printed || o.spacing == "prepend" || o.spacing == "both") {
		w.PutByte(o.delimiter())
	}
	if o.printed = true; o.count {
		putPadded(w, count, 7)
		w.PutByte(' ')
	}
	o.putLine(w, held)
}
