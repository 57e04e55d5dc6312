package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/vfs"
)

type grepOptions struct {
	query
	patternSources
	context contextOptions
	syntax  regex.Options
	// matchers has a bit for each dialect that was asked for.
	matchers                          uint8
	count, quiet, silent              bool
	nulLines, noSeparator, noPatterns bool
	ownSeparator, color, version      bool
	withNames, withoutNames           bool
	recursive, followAll              bool
	skipDirectories, skipDevice       bool
	label                             string
	filters, dirFilters               []nameFilter
	excludeFiles                      []string
	searcher                          searcher
}

// nameFilter is an --include or an --exclude.
type nameFilter struct {
	pattern *glob.Pattern
	include bool
}

var (
	errIsOutput = errors.New("input file is also the output")
	noColors    palette
	grepColors  = palette{
		name: "\x1b[35m\x1b[K", number: "\x1b[32m\x1b[K", offset: "\x1b[32m\x1b[K",
		separator: "\x1b[36m\x1b[K", match: "\x1b[01;31m\x1b[K", reset: "\x1b[m\x1b[K",
	}
)

var grep = command.Define(command.Spec[grepOptions]{
	Name:    "grep",
	Aliases: []string{"egrep", "fgrep"},
	Usage:   "[OPTION]... PATTERNS [FILE]...",
	Summary: "Print the lines that match a pattern.",
	Notes:   "egrep is grep -E, and fgrep is grep -F. The status is 0 if a line was selected, 1 if none was, and 2 on an error.",
	Failure: 2,
	Refused: "-u --unix-byte-offsets",
	Options: grepOptionList,
	Run:     func(c *command.Call, o *grepOptions) error { return o.run(c) },
})

func grepOptionList() []command.Option[grepOptions] {
	type options = grepOptions
	dialect := func(spelling, help string, d regex.Dialect) command.Option[options] {
		return command.Flag(spelling, help, func(o *options) { o.setDialect(d) })
	}
	context := func(spelling, help string) command.Option[options] {
		return command.Value(spelling, help, func(o *options, v string) error {
			lines, ok := command.ParseCount(v)
			if o.context.set(spelling[1], lines); !ok {
				return fmt.Errorf("%s: invalid context length argument", v)
			}
			return nil
		})
	}
	return []command.Option[options]{
		dialect("-E --extended-regexp", "patterns are extended regular expressions", regex.Extended),
		dialect("-F --fixed-strings --fixed-regexp", "patterns are strings", regex.Fixed),
		dialect("-G --basic-regexp", "patterns are basic regular expressions", regex.Basic),
		dialect("-P --perl-regexp", "patterns are Perl regular expressions", regex.Perl),
		command.Text("-e --regexp=PATTERNS", "use these patterns, one a line", func(o *options, v string) { o.patterns = append(o.patterns, v) }),
		command.Text("-f --file=FILE", "take patterns from FILE", func(o *options, v string) { o.patternFiles = append(o.patternFiles, v) }),
		command.Flag("-i -y --ignore-case", "ignore case", func(o *options) { o.syntax.IgnoreCase = true }),
		command.Flag("--no-ignore-case", "respect case", func(o *options) { o.syntax.IgnoreCase = false }),
		command.Flag("-w --word-regexp", "match only whole words", func(o *options) { o.syntax.Word = true }),
		command.Flag("-x --line-regexp", "match only whole lines", func(o *options) { o.syntax.Whole = true }),
		command.Flag("-z --null-data", "lines end in NUL", func(o *options) { o.nulLines = true }),
		command.Flag("-s --no-messages", "say nothing of files that cannot be read", func(o *options) { o.silent = true }),
		command.Flag("-v --invert-match", "select the lines that do not match", func(o *options) { o.invert = true }),
		command.Value("-m --max-count=NUM", "stop after NUM selected lines in a file", (*options).setMaxCount),
		command.Flag("-b --byte-offset", "print each line's byte offset", func(o *options) { o.offsets = true }),
		command.Flag("-n --line-number", "print each line's number", func(o *options) { o.numbers = true }),
		command.Flag("-H --with-filename", "always print file names", func(o *options) { o.withNames, o.withoutNames = true, false }),
		command.Flag("-h --no-filename", "never print file names", func(o *options) { o.withNames, o.withoutNames = false, true }),
		command.Text("--label=LABEL", "call standard input LABEL", func(o *options, v string) { o.label = v }),
		command.Flag("-o --only-matching", "print only the matching parts", func(o *options) { o.onlyMatching = true }),
		command.Flag("-q --quiet --silent", "print nothing, and stop at the first match", func(o *options) { o.quiet = true }),
		command.Value("--binary-files=TYPE", "treat binary files as binary, text or without-match", (*options).setBinary),
		command.Flag("-a --text", "search binary files as text", func(o *options) { o.binary = binaryAsText }),
		command.Flag("-I", "skip binary files", func(o *options) { o.binary = binarySkip }),
		command.Value("-d --directories=ACTION", "read, recurse or skip directories", func(o *options, v string) error {
			action, err := command.Choose("--directories", v, "read", "recurse", "skip")
			o.recursive, o.skipDirectories = action == "recurse", action == "skip"
			return err
		}),
		command.Value("-D --devices=ACTION", "read or skip devices", func(o *options, v string) error {
			if o.skipDevice = v == "skip"; v != "skip" && v != "read" {
				return errors.New("unknown devices method")
			}
			return nil
		}),
		command.Flag("-r --recursive", "search directories", func(o *options) { o.recursive = true }),
		command.Flag("-R --dereference-recursive", "search directories, following links", func(o *options) { o.recursive, o.followAll = true, true }),
		command.Text("--include=GLOB", "search only the files that match", func(o *options, v string) {
			o.filters = append(o.filters, nameFilter{glob.Compile(v, 0), true})
		}),
		command.Text("--exclude=GLOB", "skip the files that match", func(o *options, v string) {
			o.filters = append(o.filters, nameFilter{pattern: glob.Compile(v, 0)})
		}),
		command.Text("--exclude-from=FILE", "skip the files that match a glob in FILE", func(o *options, v string) {
			o.excludeFiles = append(o.excludeFiles, v)
		}),
		command.Text("--exclude-dir=GLOB", "skip the directories that match", func(o *options, v string) {
			o.dirFilters = append(o.dirFilters, nameFilter{pattern: glob.Compile(strings.TrimRight(v, "/"), 0)})
		}),
		command.Flag("-L --files-without-match", "print the names of files with no selected line", func(o *options) { o.mode = listOthers }),
		command.Flag("-l --files-with-matches", "print the names of files with a selected line", func(o *options) { o.mode = listMatching }),
		command.Flag("-c --count", "print how many lines each file has selected", func(o *options) { o.count = true }),
		command.Flag("-T --initial-tab", "line the text up on a tab", func(o *options) { o.initialTab = true }),
		command.Flag("-Z --null", "print NUL after file names", func(o *options) { o.nullAfterName = true }),
		context("-B --before-context=NUM", "print NUM lines before each match"),
		context("-A --after-context=NUM", "print NUM lines after each match"),
		context("-C -NUM --context=NUM", "print NUM lines around each match"),
		command.Text("--group-separator=SEP", "print SEP between groups of lines", func(o *options, v string) {
			o.groupSeparator, o.ownSeparator, o.noSeparator = v, true, false
		}),
		command.Flag("--no-group-separator", "print nothing between groups of lines", func(o *options) { o.noSeparator = true }),
		command.Value("--color --colour[=WHEN]", "highlight matches: always, never or auto", (*options).setColor),
		command.NoEffect[options]("--line-buffered", "lines are passed on as they are found"),
		command.NoEffect[options]("-U --binary", "carriage returns are never stripped"),
		command.Flag("-V", "print the version", func(o *options) { o.version = true }),
	}
}

func (o *grepOptions) setDialect(d regex.Dialect) { o.syntax.Dialect, o.matchers = d, o.matchers|1<<d }

func (o *grepOptions) setMaxCount(value string) error {
	digits, negative := strings.CutPrefix(value, "-")
	count, ok := command.ParseCount(digits)
	if o.maxCount, o.limited = count, !negative; !ok {
		return errors.New("invalid max count")
	}
	return nil
}

func (o *grepOptions) setBinary(value string) error {
	for policy, name := range [...]string{binaryReport: "binary", binarySkip: "without-match", binaryAsText: "text"} {
		if name == value {
			o.binary = binaryPolicy(policy)
			return nil
		}
	}
	return errors.New("unknown binary-files type")
}

func (o *grepOptions) setColor(when string) error {
	switch strings.ToLower(when) {
	case "always", "yes", "force":
		o.color = true
	case "", "never", "no", "none", "auto", "tty", "if-tty":
		o.color = false
	default:
		return command.Usagef("invalid argument %s for ‘--color’", command.Curly(when))
	}
	return nil
}

func (o *grepOptions) run(c *command.Call) error {
	if o.version {
		c.Stdout.PutLine("grep (whelk)")
		return nil
	}
	if o.missing(c) {
		c.Stderr.PutString("Usage: grep [OPTION]... PATTERNS [FILE]...\nTry 'grep --help' for more information.\n")
		return command.Exit(2)
	}
	re, err := o.compile(c)
	if err == nil {
		err = o.complete(c)
	}
	if err != nil {
		return err
	}
	if (o.limited && o.maxCount == 0 || o.noPatterns && !o.invert) && o.mode != listOthers {
		return command.Exit(1)
	}
	s := &o.searcher
	s.init(c, &o.query, re)
	s.complain = func(name string, err error) {
		if !o.silent {
			c.Warnf("%s: %v", name, err)
		}
	}
	switch {
	case len(c.Args) == 0 && o.recursive:
		o.searchOperand(c, ".", true)
	case len(c.Args) == 0:
		o.searchOperand(c, "-", false)
	}
	for _, operand := range c.Args {
		if !s.done {
			o.searchOperand(c, operand, false)
		}
	}
	s.finish()
	return nil
}

func (o *grepOptions) compile(c *command.Call) (*regex.Regexp, error) {
	switch {
	case strings.HasSuffix(c.Name, "egrep"):
		o.setDialect(regex.Extended)
	case strings.HasSuffix(c.Name, "fgrep"):
		o.setDialect(regex.Fixed)
	}
	if c.Name = "grep"; o.matchers&(o.matchers-1) != 0 {
		return nil, errors.New("conflicting matchers specified")
	}
	patterns, err := o.load(c, func(name string, err error) error { return fmt.Errorf("%s: %w", name, err) })
	if err != nil {
		return nil, err
	}
	o.syntax.Grep, o.syntax.Bytes, o.noPatterns = true, !c.UTF8(), len(patterns) == 0
	if patterns = splitLines(&c.Meter, patterns); o.indexLines(c, patterns) {
		patterns = nil
	}
	re, err := regex.CompileAny(&c.Meter, patterns, o.syntax)
	if err != nil {
		return nil, refusalOr(err, err)
	}
	for _, warning := range re.Warnings() {
		c.Warnf("warning: %s", warning)
	}
	return re, nil
}

// indexLines puts a long list of whole lines, as in grep -xFf, into a table, and reports whether it could.
func (o *grepOptions) indexLines(c *command.Call, patterns []string) bool {
	if len(patterns) < 64 || o.syntax.Dialect != regex.Fixed || !o.syntax.Whole || o.syntax.IgnoreCase || o.onlyMatching || o.color {
		return false
	}
	c.ReserveEach(len(patterns), 64)
	o.wholeLines = make(map[string]bool, len(patterns))
	for _, line := range patterns {
		c.Step(16 + len(line)>>4)
		o.wholeLines[line] = true
	}
	return true
}

// refusalOr returns a refusal if the fault of a pattern is one, and otherwise the other error.
func refusalOr(fault, other error) error {
	if e, ok := errors.AsType[*regex.Error](fault); ok && e.Unsupported {
		return command.Unsupported(e.Message, "")
	}
	return other
}

func splitLines(m *budget.Meter, patterns []string) (lines []string) {
	if len(patterns) == 1 && !strings.Contains(patterns[0], "\n") {
		return patterns
	}
	for _, pattern := range patterns {
		for line := range strings.SplitSeq(pattern, "\n") {
			m.Step(2)
			lines = budget.Append(m, lines, line)
		}
	}
	return lines
}

// complete settles what depends on several options.
func (o *grepOptions) complete(c *command.Call) error {
	switch {
	case o.quiet:
		o.mode = printNothing
	case o.count && o.mode == printLines:
		o.mode = printCount
	}
	if o.colors = &noColors; o.color {
		o.colors = &grepColors
		if c.Getenv("GREP_COLORS") != "" || c.Getenv("GREP_COLOR") != "" {
			return command.Unsupported("GREP_COLORS", "")
		}
	}
	if !o.nulLines {
		o.terminator = '\n'
	}
	if !o.ownSeparator {
		o.groupSeparator = "--"
	}
	o.context.apply(&o.query)
	o.separatesGroups, o.matchSeparator, o.contextSeparator = o.context.any && !o.noSeparator, ":", "-"
	o.foundBinary, o.validOnly = o.binary, o.binary != binaryAsText && !o.syntax.Bytes
	for _, name := range o.excludeFiles {
		content, err := readOperand(c, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		c.ReserveEach(len(content), glob.SizeFactor)
		for line := range strings.Lines(content) {
			c.Step(len(line))
			o.filters = append(o.filters, nameFilter{pattern: glob.Compile(strings.TrimRight(line, " \t\r\n"), 0)})
		}
	}
	return nil
}

func (o *grepOptions) searchOperand(c *command.Call, operand string, implied bool) {
	s, named := &o.searcher, o.withNames || !o.withoutNames && len(c.Args) > 1
	if operand == "-" {
		if o.label == "" {
			o.label = "(standard input)"
		}
		s.addStream(o.label, named, c.Stdin)
		return
	}
	walk := files.WalkOptions{Follow: files.FollowRoot}
	if o.followAll {
		walk.Follow = files.FollowAll
	}
	for o.recursive && strings.HasSuffix(operand, "//") {
		operand = operand[:len(operand)-1]
	}
	c.Files.Walk(operand, walk, func(e *files.Entry) files.Action {
		switch {
		case e.Err != nil:
			o.reportEntry(c, e, implied)
		case e.IsDir():
			if (e.Depth > 0 || !implied) && excluded(&c.Meter, o.dirFilters, e) || o.skipDirectories {
				return files.Prune
			}
			if !o.recursive {
				s.add(e, false, named)
				return files.Prune
			}
			if e.Depth == 0 {
				s.narrow(operand)
			}
		case excluded(&c.Meter, o.filters, e):
		case e.IsRegular(), e.Depth == 0 && !o.skipDevice:
			s.add(e, implied, named || e.Depth > 0 && !o.withoutNames)
		case e.IsSymlink() && o.followAll:
			e.Err = vfs.ErrNotExist
			o.reportEntry(c, e, implied)
		}
		return s.action()
	})
}

func (o *grepOptions) reportEntry(c *command.Call, e *files.Entry, implied bool) {
	t := target{entry: *e, bare: implied}
	if !errors.Is(e.Err, vfs.ErrLoop) || !e.IsDir() {
		o.searcher.fail(t.name(), e.Err)
	} else if o.searcher.flush(); !o.silent {
		c.Warnf("%s: warning: recursive directory loop", t.name())
	}
}

// excluded applies filters, of which the last that matches decides. If none does, the first says what is not wanted.
func excluded(m *budget.Meter, filters []nameFilter, e *files.Entry) bool {
	for _, filter := range slices.Backward(filters) {
		if e.Depth > 0 && filter.pattern.Match(m, e.Name) || e.Depth == 0 && matchesSuffix(m, filter.pattern, e.Path()) {
			return !filter.include
		}
	}
	return len(filters) > 0 && filters[0].include
}

// matchesSuffix reports whether a pattern matches a path, or what follows a slash in it.
func matchesSuffix(m *budget.Meter, pattern *glob.Pattern, path string) bool {
	for more := true; more; _, path, more = strings.Cut(path, "/") {
		if path != "" && pattern.Match(m, path) {
			return true
		}
	}
	return false
}
