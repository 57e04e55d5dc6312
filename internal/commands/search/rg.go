package search

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/vfs"
)

var rgColors = palette{
	name: "\x1b[0m\x1b[35m", number: "\x1b[0m\x1b[32m", offset: "\x1b[0m", match: "\x1b[0m\x1b[1m\x1b[31m", reset: "\x1b[0m",
}

var rg = command.Define(command.Spec[rgOptions]{
	Name:    "rg",
	Usage:   "[OPTION]... PATTERN [PATH]...",
	Summary: "Search a tree for a pattern, skipping hidden, ignored and binary files.",
	Notes:   "Files are searched in order of name. Most switches have a --no- form. The times in --stats and --json are zero.",
	Syntax:  command.Exact,
	Failure: 2,
	Refused: "--pre --pre-glob -z --search-zip --colors --hostname-bin --hyperlink-format --debug --trace --generate --pcre2-version",
	Options: rgOptionList,
	Run:     func(c *command.Call, o *rgOptions) error { return o.run(c) },
})

func (o *rgOptions) run(c *command.Call) error {
	switch {
	case o.help:
		return command.Exit(c.Shell.Run(c.Invocation("rg", "--help")))
	case o.version:
		c.Stdout.PutLine("rg (whelk)")
		return nil
	case o.listTypes:
		return o.types.list(c)
	case o.mode != listAll && o.missing(c):
		return errors.New("ripgrep requires at least one pattern to execute a search")
	}
	re, err := o.compile(c)
	if err != nil {
		return err
	}
	o.complete(c, re)
	w := rgWalker{rgOptions: o, c: c}
	if err := w.prepare(); err != nil {
		return err
	}
	if o.limited && o.maxCount == 0 {
		return command.Exit(1)
	}
	s := &o.searcher
	s.init(c, &o.query, re)
	s.complain = func(name string, err error) {
		if !o.silent {
			c.Warnf("%s: %s", name, rustError(err))
		}
	}
	w.searchOperands()
	if s.finish(); o.stats && o.mode != listAll {
		s.printTotals()
	}
	return nil
}

// rustError words an error as Rust's library does.
func rustError(err error) string {
	for number, known := range map[int]error{2: vfs.ErrNotExist, 13: vfs.ErrPermission, 20: vfs.ErrNotDir, 21: vfs.ErrIsDir, 40: vfs.ErrLoop} {
		if errors.Is(err, known) {
			return fmt.Sprintf("%v (os error %d)", err, number)
		}
	}
	return err.Error()
}

func (o *rgOptions) compile(c *command.Call) (*regex.Regexp, error) {
	if o.mode == listAll {
		return regex.CompileAny(&c.Meter, nil, o.syntax)
	}
	patterns, err := o.load(c, func(name string, err error) error { return fmt.Errorf("%s: %s", name, rustError(err)) })
	if err != nil {
		return nil, err
	}
	for i := len(o.patterns); i < len(patterns) && o.patternFiles != nil; i++ {
		patterns[i] = strings.TrimSuffix(patterns[i], "\r")
	}
	o.syntax.Dialect, o.syntax.Multiline, o.syntax.DotAll = regex.Rust, true, o.syntax.DotAll && o.multiline
	if o.fixed {
		o.syntax.Dialect = regex.Fixed
	} else if o.engine == "pcre2" {
		o.syntax.Dialect = regex.Perl
	}
	re, err := regex.CompileAny(&c.Meter, patterns, o.syntax)
	if err != nil && o.engine == "auto" {
		o.syntax.Dialect = regex.Perl
		re, err = regex.CompileAny(&c.Meter, patterns, o.syntax)
	}
	if err == nil && o.smartCase && !re.HasUpper() {
		o.syntax.IgnoreCase = true
		re, err = regex.CompileAny(&c.Meter, patterns, o.syntax)
	}
	if fault, ok := errors.AsType[*regex.Error](err); ok {
		return nil, refusalOr(err, o.patternError(patterns, fault))
	}
	if re.HasNewline() && !o.multiline && !o.nulLines && o.syntax.Dialect != regex.Perl {
		return nil, command.Failf(2, `the literal "\n" is not allowed in a regex`+"\n\nUse --multiline (-U) to match across lines.")
	}
	return re, nil
}

func (o *rgOptions) patternError(patterns []string, fault *regex.Error) error {
	if o.syntax.Dialect == regex.Perl {
		return fmt.Errorf("PCRE2: error compiling pattern at offset %d: %w", fault.Offset+len("(?:"), fault)
	}
	var caret, hint string
	if len(patterns) == 1 {
		caret = "\n    " + strings.Repeat(" ", len("(?:")+utf8.RuneCountInString(patterns[0][:min(fault.Offset, len(patterns[0]))])) + "^"
	}
	if strings.HasSuffix(fault.Message, "not supported") {
		hint = "\n\nUse --pcre2 (-P) for backreferences and look-around."
	}
	return fmt.Errorf("regex parse error:\n    (?:%s)%s\nerror: %w%s", strings.Join(patterns, ")|(?:"), caret, fault, hint)
}

// complete settles what depends on several options.
func (o *rgOptions) complete(c *command.Call, re *regex.Regexp) {
	o.ripgrep, o.sniffEncoding = true, !o.rawEncoding
	o.multiline = o.multiline && re.SpansLines()
	o.json = o.json && o.mode == printLines
	o.stats = o.stats || o.json
	switch {
	case o.quiet && (o.mode == listAll || o.mode == listOthers):
		o.muted = true
	case o.quiet:
		o.mode = printNothing
	case o.mode == printMatchCount && o.invert:
		o.mode = printCount
	case o.mode == printCount && (o.onlyMatching || o.multiline) && !o.invert:
		o.mode = printMatchCount
	}
	o.columns = o.columns || o.linePerMatch && !o.noColumns
	o.numbers = !o.noNumbers && (o.numbers || o.columns || o.linePerMatch || o.json)
	o.heading = o.heading && !o.linePerMatch
	if o.colors = &noColors; o.color {
		o.colors = &rgColors
	}
	if !o.nulLines {
		o.terminator = '\n'
	}
	if !o.passThrough {
		o.context.apply(&o.query)
	}
	o.separatesGroups = o.before+o.after > 0 && !o.noSeparator
	o.groupSeparator, o.matchSeparator, o.contextSeparator = o.separators[0].or("--"), o.separators[1].or(":"), o.separators[2].or("-")
	if o.foundBinary = o.binary; o.binary == binaryReport && !o.searchBinary {
		o.foundBinary = binarySkip
	}
	if o.replaces {
		o.replacement = parseTemplate(&c.Meter, o.replaceWith, re)
	}
}
