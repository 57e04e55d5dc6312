package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/regex"
)

type diffFormat uint8

const (
	unsetFormat diffFormat = iota
	normalFormat
	unifiedFormat
	contextFormat
	sideBySideFormat
	edFormat
	rcsFormat
	mergedFormat
)

// spaceRule is how much of a line's white space is ignored.
type spaceRule uint8

const (
	ignoreTabExpansion spaceRule = 1 << iota
	ignoreTrailingSpace
	ignoreSpaceChange
	ignoreAllSpace
)

type diffOptions struct {
	format                         diffFormat
	conflicting                    bool
	context                        int
	hasContext                     bool
	width, tabSize, horizon        int
	brief, reportSame, minimal     bool
	leftColumn, suppressCommon     bool
	expandTabs, color              bool
	style                          diff.Style
	labels, ignored, headings      []string
	showsFunctions                 bool
	space                          spaceRule
	ignoreCase, ignoreBlank        bool
	stripCR, asText                bool
	recursive, noFollow            bool
	absentIsEmpty                  [2]bool
	excludes, excludeFiles         []string
	startingFile, fromFile, toFile string
	merge                          mergeFormats
}

var diffCommand = command.Define(command.Spec[diffOptions]{
	Name:    "diff",
	Usage:   "[OPTION]... FILE1 FILE2",
	Summary: "Compare files or directories line by line.",
	Notes:   "The status is 0 if they are the same, 1 if they differ, and 2 on an error.",
	Failure: 2,
	Refused: "-l --paginate --palette --ignore-file-name-case -f --forward-ed -v",
	Options: diffOptionList,
	Run: func(c *command.Call, o *diffOptions) error {
		d := differ{diffOptions: o, c: c, patterns: command.Meter{Budget: c.Budget}}
		defer d.patterns.ReleaseTo(0)
		if err := d.prepare(); err != nil {
			return err
		}
		return d.compareOperands(c.Args)
	},
})

func (o *diffOptions) setFormat(format diffFormat) {
	o.conflicting, o.format = o.conflicting || o.format != unsetFormat && o.format != format, format
}

func diffOptionList() []command.Option[diffOptions] {
	type options = diffOptions
	format := func(spelling, help string, format diffFormat) command.Option[options] {
		return command.Flag(spelling, help, func(o *options) { o.setFormat(format) })
	}
	withContext := func(spelling, help string, format diffFormat) command.Option[options] {
		return command.Value(spelling, help, func(o *options, v string) error {
			if format != unsetFormat {
				o.setFormat(format)
			}
			if v == "" {
				return nil
			}
			lines, ok := command.ParseCount(v)
			if o.context, o.hasContext = max(o.context, int(min(lines, 1<<28))), true; !ok {
				return command.Usagef("invalid context length '%s'", v)
			}
			return nil
		})
	}
	count := func(spelling, help, what string, least int64, field func(*options) *int) command.Option[options] {
		return command.Value(spelling, help, func(o *options, v string) error {
			n, ok := command.ParseCount(v)
			if *field(o) = int(min(n, 1<<28)); !ok || n < least {
				return command.Usagef("invalid %s '%s'", what, v)
			}
			return nil
		})
	}
	space := func(spelling, help string, rule spaceRule) command.Option[options] {
		return command.Flag(spelling, help, func(o *options) { o.space |= rule })
	}
	list := func(spelling, help string, field func(*options) *[]string) command.Option[options] {
		return command.Text(spelling, help, func(o *options, v string) { *field(o) = append(*field(o), v) })
	}
	return append([]command.Option[options]{
		format("--normal", "print the default format", normalFormat),
		format("-u", "print a unified diff with 3 lines of context", unifiedFormat),
		withContext("-U=NUM", "print a unified diff with NUM lines of context", unifiedFormat),
		withContext("--unified[=NUM]", "as -u or -U", unifiedFormat),
		format("-c", "print a context diff with 3 lines of context", contextFormat),
		withContext("-C=NUM", "print a context diff with NUM lines of context", contextFormat),
		withContext("--context[=NUM]", "as -c or -C", contextFormat),
		withContext("-NUM", "with -u or -c, print NUM lines of context", unsetFormat),
		format("-e --ed", "print a script for ed", edFormat),
		format("-n --rcs", "print the format of RCS", rcsFormat),
		format("-y --side-by-side", "print two columns", sideBySideFormat),
		count("-W --width=NUM", "print at most NUM columns, instead of 130", "width", 1, func(o *options) *int { return &o.width }),
		command.Flag("--left-column", "with -y, print common lines only on the left", func(o *options) { o.leftColumn = true }),
		command.Flag("--suppress-common-lines", "with -y, print no common lines", func(o *options) { o.suppressCommon = true }),
		command.Flag("-q --brief", "say only whether the files differ", func(o *options) { o.brief = true }),
		command.Flag("-s --report-identical-files", "say so if the files are the same", func(o *options) { o.reportSame = true }),
		command.Flag("-p --show-c-function", "name the function that each change is in", func(o *options) {
			o.headings, o.showsFunctions = append(o.headings, "^[[:alpha:]$_]"), true
		}),
		list("-F --show-function-line=RE", "show the last line before each change that matches", func(o *options) *[]string { return &o.headings }),
		list("-L --label=LABEL", "print LABEL for a file's name and time", func(o *options) *[]string { return &o.labels }),
		command.Flag("-t --expand-tabs", "print tabs as spaces", func(o *options) { o.expandTabs = true }),
		command.Flag("-T --initial-tab", "print a tab before each line", func(o *options) { o.style.InitialTab = true }),
		count("--tabsize=NUM", "tab stops are NUM columns apart", "tabsize", 1, func(o *options) *int { return &o.tabSize }),
		command.Flag("--suppress-blank-empty", "print no space before an empty line", func(o *options) { o.style.BareBlanks = true }),
		command.Value("--color[=WHEN]", "use colours: always, never or auto", func(o *options, v string) error {
			if o.color = v == "always"; !slices.Contains([]string{"", "always", "never", "auto"}, v) {
				return command.Usagef("invalid color '%s'", v)
			}
			return nil
		}),
		command.Flag("-r --recursive", "compare subdirectories too", func(o *options) { o.recursive = true }),
		command.Flag("--no-dereference", "compare links, and not what they lead to", func(o *options) { o.noFollow = true }),
		command.Flag("-N --new-file", "take an absent file for an empty one", func(o *options) { o.absentIsEmpty = [2]bool{true, true} }),
		command.Flag("-P --unidirectional-new-file", "as -N, for the first side only", func(o *options) { o.absentIsEmpty[0] = true }),
		list("-x --exclude=GLOB", "skip the names that match", func(o *options) *[]string { return &o.excludes }),
		list("-X --exclude-from=FILE", "skip the names that match a glob in FILE", func(o *options) *[]string { return &o.excludeFiles }),
		command.Text("-S --starting-file=NAME", "start comparing directories at NAME", func(o *options, v string) { o.startingFile = v }),
		command.Text("--from-file=FILE", "compare FILE with each operand", func(o *options, v string) { o.fromFile = v }),
		command.Text("--to-file=FILE", "compare each operand with FILE", func(o *options, v string) { o.toFile = v }),
		command.Flag("-i --ignore-case", "ignore case", func(o *options) { o.ignoreCase = true }),
		space("-E --ignore-tab-expansion", "take tabs for the spaces that they stand for", ignoreTabExpansion),
		space("-Z --ignore-trailing-space", "ignore space at the end of lines", ignoreTrailingSpace),
		space("-b --ignore-space-change", "ignore the amount of space", ignoreSpaceChange),
		space("-w --ignore-all-space", "ignore all space", ignoreAllSpace),
		command.Flag("-B --ignore-blank-lines", "ignore changes of blank lines", func(o *options) { o.ignoreBlank = true }),
		list("-I --ignore-matching-lines=RE", "ignore changes whose lines all match", func(o *options) *[]string { return &o.ignored }),
		command.Flag("-a --text", "compare binary files as text", func(o *options) { o.asText = true }),
		command.Flag("--strip-trailing-cr", "drop the carriage return from each CRLF", func(o *options) { o.stripCR = true }),
		command.Flag("-d --minimal", "find the fewest changes, whatever it costs", func(o *options) { o.minimal = true }),
		count("--horizon-lines=NUM", "let changes slide NUM lines into the common ends", "horizon length", 0, func(o *options) *int { return &o.horizon }),
		command.NoEffect[options]("-H --speed-large-files --binary --no-ignore-file-name-case", "files are always compared so"),
	}, mergeOptionList()...)
}

// differ is one run of diff.
type differ struct {
	*diffOptions
	c                 *command.Call
	trivial, function *regex.Regexp
	excluded          []*glob.Pattern
	// patterns is charged for the caches of the regular expressions, which outlast each pair of files.
	patterns command.Meter
}

func (d *differ) prepare() (err error) {
	switch {
	case d.conflicting:
		return misuse(d.c, "conflicting output style options")
	case len(d.labels) > 2:
		return command.Failf(2, "too many file label options")
	case d.format == unsetFormat && d.showsFunctions:
		d.format = contextFormat
	}
	if !d.hasContext {
		d.context = 3
	}
	if d.format != unifiedFormat && d.format != contextFormat {
		d.context = 0
	}
	if d.tabSize == 0 {
		d.tabSize = 8
	}
	if d.expandTabs {
		d.style.TabStop = d.tabSize
	}
	if s := &d.style; d.color {
		s.HeaderColor, s.RangeColor, s.OldColor, s.NewColor, s.Reset = "\x1b[1m", "\x1b[36m", "\x1b[31m", "\x1b[32m", "\x1b[0m"
	}
	if d.trivial, err = d.compile(d.ignored); err != nil {
		return err
	}
	if d.function, err = d.compile(d.headings); err != nil {
		return err
	}
	return d.compileExcludes()
}

func (d *differ) compile(patterns []string) (*regex.Regexp, error) {
	if patterns == nil {
		return nil, nil
	}
	re, err := regex.CompileAny(&d.c.Meter, patterns, regex.Options{Bytes: !d.c.UTF8()})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(patterns, `\|`), err)
	}
	return re, nil
}

func (d *differ) compileExcludes() error {
	add := func(pattern string) {
		d.c.ReserveEach(len(pattern)+1, glob.SizeFactor)
		d.c.Step(len(pattern))
		d.excluded = append(d.excluded, glob.Compile(pattern, 0))
	}
	for _, pattern := range d.excludes {
		add(pattern)
	}
	for _, name := range d.excludeFiles {
		content, err := readAll(d.c, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for line := range strings.Lines(string(content)) {
			add(strings.TrimRight(line, " \t\r\n"))
		}
	}
	return nil
}

func (d *differ) compareOperands(operands []string) error {
	switch {
	case d.fromFile != "" && d.toFile != "":
		return command.Failf(2, "--from-file and --to-file both specified")
	case d.fromFile != "":
		for _, operand := range operands {
			d.compareNamed(d.fromFile, operand)
		}
	case d.toFile != "":
		for _, operand := range operands {
			d.compareNamed(operand, d.toFile)
		}
	case len(d.c.Typed) == 0:
		return misuse(d.c, "missing operand after 'diff'")
	case len(operands) < 2:
		return misuse(d.c, "missing operand after '%s'", d.c.Typed[len(d.c.Typed)-1])
	case len(operands) > 2:
		return misuse(d.c, "extra operand '%s'", operands[2])
	default:
		d.compareNamed(operands[0], operands[1])
	}
	return nil
}

// switches returns the options as they were typed, each after a space.
func (d *differ) switches() string {
	args, operands := slices.Clone(d.c.Typed), d.c.Args
	for i := len(args) - 1; i >= 0 && len(operands) > 0; i-- {
		if args[i] == operands[len(operands)-1] {
			args, operands = slices.Delete(args, i, i+1), operands[:len(operands)-1]
		}
	}
	var text strings.Builder
	for _, arg := range args {
		text.WriteString(" " + command.QuoteIfNeeded(arg))
	}
	return text.String()
}
