// Package sed is the stream editor: GNU sed's language, without its e command. Start with [Run].
//
// A script is parsed whole into a flat list of instructions, in which a block or a label is only a place to jump to.
package sed

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/regex"
)

// Options are the settings of the command line.
type Options struct {
	Quiet, Extended, Separate, NulLines bool
	Unbuffered, Sandbox, FollowLinks    bool
	// InPlace replaces each file. If Backup is not empty the old one is kept: under its name and that suffix or, if
	// Backup has stars, under Backup with the name in place of each.
	InPlace bool
	Backup  string
	// LineWidth is where the l command wraps, or 0 for nowhere.
	LineWidth int
}

// Source is a part of the script.
type Source struct {
	Text string
	// File is where the text came from, or empty for the command line.
	File string
}

// Run runs the script over the files, or over stdin if there is none.
func Run(c *command.Call, sources []Source, names []string, o Options) error {
	e := editor{c: c, Options: o, delimiter: '\n', bytes: !c.UTF8()}
	if o.NulLines {
		e.delimiter = 0
	}
	e.stdout = output{Writer: c.Stdout}
	if err := e.parse(sources); err != nil {
		return err
	}
	return e.run(names)
}

// The statuses of failure.
const (
	badScript  = 1
	badInput   = 2
	inputFault = 4
)

type addressKind uint8

const (
	noAddress addressKind = iota
	lineAddress
	stepAddress // first~step
	lastAddress
	regexAddress
	countAddress    // +N
	multipleAddress // ~N
)

type address struct {
	kind       addressKind
	line, step int64
	re         *regex.Regexp // nil for the last one used
}

type rangeState uint8

const (
	waiting rangeState = iota
	active
	closed
)

type instruction struct {
	from, to address
	negated  bool
	state    rangeState
	end      int64 // the last line of an active range that is counted

	name byte
	// number is where a jump leads, the status of q, or the width of l.
	number int
	text   string // of a, i and c, with its newline; a label; a file to read
	file   *output

	substitution *substitution
	translation  *translation
}
