package search

import (
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// mode is what a search prints about each file.
type mode uint8

const (
	printLines mode = iota
	printCount
	printMatchCount
	listMatching
	listOthers
	listAll // without searching
	printNothing
)

// binaryPolicy is what a NUL byte does to the search of a file.
type binaryPolicy uint8

const (
	binaryReport binaryPolicy = iota // say whether it matches, and print no more of it
	binarySkip
	binaryAsText
)

// query is what grep or rg has been asked to find and print. Scanners share it, and do not change it.
type query struct {
	layout
	mode       mode
	ripgrep    bool // follow rg where the two differ
	invert     bool
	terminator byte
	// maxCount is the most lines to select in a file, if limited.
	maxCount      int64
	limited       bool
	before, after int
	// binary applies to files that were named, and foundBinary to those found by a walk.
	binary, foundBinary binaryPolicy
	// validOnly withholds lines that are not UTF-8.
	validOnly bool
	// wholeLines, if set, are the lines that match, and stand in for the regular expression.
	wholeLines map[string]bool

	multiline, crlf, passThrough, stopOnNonmatch bool
	sniffEncoding, includeZero, stats, muted     bool
}

// layout is how selected lines are printed.
type layout struct {
	numbers, offsets, columns        bool
	onlyMatching, linePerMatch       bool
	nullAfterName, initialTab        bool
	heading, trim, json, preview     bool
	maxColumns                       int
	separatesGroups                  bool
	groupSeparator                   string
	matchSeparator, contextSeparator string
	pathSeparator                    string
	colors                           *palette
	replacement                      template
	replaces                         bool
}

// palette holds the escape sequences that start each kind of field, and the one that ends any.
type palette struct{ name, number, offset, separator, match, reset string }

// patternSources are the -e and -f options.
type patternSources struct {
	patterns, patternFiles []string
}

// load returns the patterns, one for each line of a file. Without any option it takes the first operand.
func (p *patternSources) load(c *command.Call, fail func(name string, err error) error) ([]string, error) {
	if p.patterns == nil && p.patternFiles == nil {
		patterns := c.Args[:1:1]
		c.Args = c.Args[1:]
		return patterns, nil
	}
	patterns := p.patterns
	for _, name := range p.patternFiles {
		content, err := readOperand(c, name)
		if err != nil {
			return nil, fail(name, err)
		}
		for line := range strings.Lines(content) {
			c.Step(4)
			patterns = budget.Append(&c.Meter, patterns, strings.TrimSuffix(line, "\n"))
		}
	}
	return patterns, nil
}

func (p *patternSources) missing(c *command.Call) bool {
	return p.patterns == nil && p.patternFiles == nil && len(c.Args) == 0
}

func readOperand(c *command.Call, name string) (string, error) {
	r, err := c.Open(name)
	if err != nil {
		return "", err
	}
	defer c.Close(r)
	return stream.String(r.All(&c.Meter)), r.Err()
}

// contextOptions are -A, -B and -C, of which the first two win wherever they stand.
type contextOptions struct {
	before, after, around    int
	hasBefore, hasAfter, any bool
}

func (o *contextOptions) set(letter byte, lines int64) {
	n := int(min(lines, 1<<30))
	switch o.any = true; letter {
	case 'A':
		o.after, o.hasAfter = n, true
	case 'B':
		o.before, o.hasBefore = n, true
	default:
		o.around = n
	}
}

func (o *contextOptions) apply(q *query) {
	q.before, q.after = o.around, o.around
	if o.hasBefore {
		q.before = o.before
	}
	if o.hasAfter {
		q.after = o.after
	}
}
