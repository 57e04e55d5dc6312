package text

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type cutOptions struct {
	lineEnd
	list, separator, joiner      string
	hasList, hasJoiner, byFields bool
	byBlanks                     bool
	complement, onlySeparated    bool
	ranges                       []interval
}

// interval is a range of positions that count from 1, with both ends in it.
type interval struct{ first, last int }

var cut = command.Define(command.Spec[cutOptions]{
	Name:    "cut",
	Usage:   "OPTION... [FILE]...",
	Summary: "Print chosen parts of each line.",
	Notes:   "A LIST is ranges N, N-M, N- and -M between commas.",
	Options: func() []command.Option[cutOptions] {
		return []command.Option[cutOptions]{
			command.Value("-b --bytes=LIST", "choose bytes", func(o *cutOptions, v string) error { return o.setList(v, false) }),
			command.Value("-c --characters=LIST", "-b", func(o *cutOptions, v string) error { return o.setList(v, false) }),
			command.Value("-f --fields=LIST", "choose fields", func(o *cutOptions, v string) error { return o.setList(v, true) }),
			command.Value("-d --delimiter=CHAR", "fields end at CHAR instead of a tab", func(o *cutOptions, v string) error {
				if o.separator = cmp.Or(v, "\x00"); len(v) > 1 {
					return command.Usagef("the delimiter must be a single character")
				}
				return nil
			}),
			command.Flag("-w", "fields end at runs of blanks", func(o *cutOptions) { o.byBlanks = true }),
			command.Flag("-s --only-delimited", "skip lines without a delimiter", func(o *cutOptions) { o.onlySeparated = true }),
			command.Flag("--complement", "choose what is not listed", func(o *cutOptions) { o.complement = true }),
			command.Text("--output-delimiter=TEXT", "put TEXT between the parts",
				func(o *cutOptions, v string) { o.joiner, o.hasJoiner = cmp.Or(v, "\x00"), true }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *cutOptions) { o.zero = true }),
			command.NoEffect[cutOptions]("-n", "a character is a byte"),
		}
	},
	Run: func(c *command.Call, o *cutOptions) error {
		if err := o.settle(); err != nil {
			return err
		}
		for in := range inputs(c) {
			if o.byFields && o.separator == string(o.delimiter()) {
				if text := in.All(&c.Meter); len(text) > 0 {
					o.putFields(c, command.Chomp(text, o.delimiter()))
				}
				continue
			}
			for line := range lines(c, in.Reader, o.delimiter()) {
				if o.byFields {
					o.putFields(c, line)
				} else {
					o.putBytes(c, line)
				}
			}
		}
		return nil
	},
})

func (o *cutOptions) setList(list string, byFields bool) error {
	if o.hasList {
		return command.Usagef("only one list may be specified")
	}
	o.list, o.hasList, o.byFields = list, true, byFields
	return nil
}

func (o *cutOptions) settle() (err error) {
	switch {
	case !o.hasList:
		return command.Usagef("you must specify a list of bytes, characters, or fields")
	case !o.byFields && (o.separator != "" || o.byBlanks):
		return command.Usagef("an input delimiter may be specified only when operating on fields")
	case !o.byFields && o.onlySeparated:
		return command.Usagef("suppressing non-delimited lines makes sense\n\tonly when operating on fields")
	}
	if o.separator = cmp.Or(o.separator, "\t"); o.byFields && !o.hasJoiner {
		o.joiner = o.separator
	}
	if o.byBlanks {
		o.separator = ""
	}
	if o.ranges, err = parseRanges(o.list, o.byFields); o.complement {
		o.ranges = complementOf(o.ranges)
	}
	return err
}

// parseRanges returns a list's ranges in order, with those that overlap joined.
func parseRanges(list string, ofFields bool) (ranges []interval, err error) {
	for more := true; more; {
		end := strings.IndexAny(list, ", \t")
		if more = end >= 0; !more {
			end = len(list)
		}
		r, err := parseRange(list[:end], ofFields)
		if err != nil {
			return nil, err
		}
		ranges, list = append(ranges, r), list[min(end+1, len(list)):]
	}
	slices.SortFunc(ranges, func(a, b interval) int { return a.first - b.first })
	joined := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &joined[len(joined)-1]; r.first <= last.last {
			last.last = max(last.last, r.last)
		} else {
			joined = append(joined, r)
		}
	}
	return joined, nil
}

func parseRange(text string, ofFields bool) (interval, error) {
	plural, value, kind := "byte/character positions", "byte/character position", "byte or character"
	if ofFields {
		plural, value, kind = "fields", "field value", "field"
	}
	from, to, dashed := strings.Cut(text, "-")
	if !dashed {
		to = from
	}
	first, _ := command.ParseCount(cmp.Or(from, "1"))
	last, bounded := command.ParseCount(to)
	if !bounded {
		last = math.MaxInt32
	}
	switch stray := strings.TrimLeft(text, "0123456789-"); {
	case stray != "":
		return interval{}, command.Usagef("invalid %s %s", value, command.Curly(stray))
	case strings.Contains(to, "-"):
		return interval{}, command.Usagef("invalid %s range", kind)
	case text == "-":
		return interval{}, command.Usagef("invalid range with no endpoint: -")
	case first == 0 || text == "":
		return interval{}, command.Usagef("%s are numbered from 1", plural)
	case last < first:
		return interval{}, command.Usagef("invalid decreasing range")
	}
	return interval{int(min(first, math.MaxInt32)), int(min(last, math.MaxInt32))}, nil
}

func complementOf(ranges []interval) (gaps []interval) {
	covered := 0
	for _, r := range ranges {
		if r.first-1 > covered {
			gaps = append(gaps, interval{covered + 1, r.first - 1})
		}
		covered = r.last
	}
	if covered < math.MaxInt32 {
		gaps = append(gaps, interval{covered + 1, math.MaxInt32})
	}
	return gaps
}

func (o *cutOptions) putBytes(c *command.Call, line []byte) {
	for i, r := range o.ranges {
		if c.Step(1); r.first > len(line) {
			break
		}
		if i > 0 {
			c.Stdout.PutString(o.joiner)
		}
		c.Stdout.Put(line[r.first-1 : min(r.last, len(line))])
	}
	c.Stdout.PutByte(o.delimiter())
}

// cutField returns the first field of text, and what follows its separator if it has one. That is a byte or, if
// empty, a run of blanks.
func cutField(text []byte, separator string) (field, rest []byte, found bool) {
	if separator == "" {
		end := skipWord(text, 0)
		return text[:end], text[skipBlanks(text, end):], end < len(text)
	}
	if end := bytes.IndexByte(text, separator[0]); end >= 0 {
		return text[:end], text[end+1:], true
	}
	return text, nil, false
}

func (o *cutOptions) putFields(c *command.Call, line []byte) {
	field, rest, more := cutField(line, o.separator)
	if !more {
		if !o.onlySeparated {
			o.putLine(c.Stdout, line)
		}
		return
	}
	for number, ranges, joiner := 1, o.ranges, ""; len(ranges) > 0; number++ {
		if c.Step(2); number >= ranges[0].first {
			c.Stdout.PutString(joiner)
			c.Stdout.Put(field)
			if joiner = o.joiner; number == ranges[0].last {
				ranges = ranges[1:]
			}
		}
		if !more || len(ranges) == 0 {
			break
		}
		field, rest, more = cutField(rest, o.separator)
	}
	c.Stdout.PutByte(o.delimiter())
}
