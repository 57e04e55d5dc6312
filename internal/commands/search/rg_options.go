package search

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/regex"
)

type rgOptions struct {
	query
	patternSources
	context                     contextOptions
	syntax                      regex.Options
	engine, replaceWith         string
	fixed, smartCase, nulLines  bool
	rawEncoding, searchBinary   bool
	quiet, silent, color        bool
	withNames, withoutNames     bool
	noNumbers, noColumns        bool
	noSeparator                 bool
	separators                  [3]optionalText // of groups, of a match's fields and of a context line's
	help, version, listTypes    bool
	unrestricted                int
	hidden, follow              bool
	maxDepth, maxSize           int64
	depthLimited, sizeLimited   bool
	globs                       []rgGlob
	foldGlobs, foldIgnores      bool
	ignoreFiles                 []string
	noDot, noVCS, noExclude     bool
	noParent, noFiles, anywhere bool
	types                       typeOptions
	byTime, reversed            bool
	searcher                    searcher
}

type rgGlob struct {
	text string
	fold bool
}

type optionalText struct {
	text string
	set  bool
}

func (t optionalText) or(fallback string) string {
	if t.set {
		return t.text
	}
	return fallback
}

type rgOption = command.Option[rgOptions]

// toggle declares a switch and, if off is not empty, the one that undoes it.
func toggle(on, off, help string, set func(o *rgOptions, on bool)) []rgOption {
	both := []rgOption{command.Flag(on, help, func(o *rgOptions) { set(o, true) })}
	if off != "" {
		both = append(both, command.Flag(off, "undo "+on[strings.LastIndexByte(on, ' ')+1:], func(o *rgOptions) { set(o, false) }))
	}
	return both
}

func number(spelling, help string, set func(o *rgOptions, n int64)) rgOption {
	return command.Value(spelling, help, func(o *rgOptions, v string) error {
		n, err := strconv.ParseUint(strings.TrimPrefix(v, "="), 10, 63)
		if err != nil {
			return badFlag(spelling, "value is not a valid number: invalid digit found in string")
		}
		set(o, int64(n))
		return nil
	})
}

func choice(spelling, help, choices string, set func(o *rgOptions, v string) error) rgOption {
	return command.Value(spelling, help+": "+strings.ReplaceAll(choices, " ", ", "), func(o *rgOptions, v string) error {
		if !slices.Contains(strings.Fields(choices), v) {
			return badFlag(spelling, "choice '"+v+"' is unrecognized")
		}
		return set(o, v)
	})
}

func badFlag(spelling, problem string) error {
	return fmt.Errorf("error parsing flag %s: %s", spelling[:strings.IndexAny(spelling, " =")], problem)
}

func rgOptionList() []rgOption {
	return slices.Concat(rgPatternOptions(), rgFilterOptions(), rgOutputOptions(), rgModeOptions())
}

func rgPatternOptions() []rgOption {
	type options = rgOptions
	letterCase := func(spelling, help string, fold, smart bool) rgOption {
		return command.Flag(spelling, help, func(o *options) { o.syntax.IgnoreCase, o.smartCase = fold, smart })
	}
	engine := func(name string) func(*options, bool) {
		return func(o *options, on bool) {
			if o.engine = ""; on {
				o.engine = name
			}
		}
	}
	return slices.Concat([]rgOption{
		command.Text("-e --regexp=PATTERN", "search for this pattern too", func(o *options, v string) { o.patterns = append(o.patterns, v) }),
		command.Text("-f --file=FILE", "take patterns from FILE", func(o *options, v string) { o.patternFiles = append(o.patternFiles, v) }),
		letterCase("-s --case-sensitive", "respect case", false, false),
		letterCase("-i --ignore-case", "ignore case", true, false),
		letterCase("-S --smart-case", "ignore case unless the pattern has a capital", false, true),
		command.Flag("-w --word-regexp", "match only whole words", func(o *options) { o.syntax.Word, o.syntax.Whole = true, false }),
		command.Flag("-x --line-regexp", "match only whole lines", func(o *options) { o.syntax.Word, o.syntax.Whole = false, true }),
		number("-m --max-count=NUM", "stop after NUM selected lines in a file", func(o *options, n int64) { o.maxCount, o.limited = n, true }),
		command.Flag("--null-data", "lines end in NUL", func(o *options) { o.nulLines, o.crlf = true, false }),
		command.Flag("--stop-on-nonmatch", "leave a file at the first miss after a match", func(o *options) { o.stopOnNonmatch = true }),
		choice("--engine=ENGINE", "the syntax of patterns", "default pcre2 auto", func(o *options, v string) error {
			o.engine = v
			return nil
		}),
		command.Value("-E --encoding=ENCODING", "auto, utf-8 or none", func(o *options, v string) error {
			if o.rawEncoding = v == "none"; !slices.Contains([]string{"auto", "none", "utf-8", "utf8"}, strings.ToLower(v)) {
				return command.Unsupported("--encoding "+v, "iconv")
			}
			return nil
		}),
		command.NoEffect[options]("-j --threads=NUM", "every core is used, and the order is fixed"),
		command.NoEffect[options]("--dfa-size-limit --regex-size-limit=NUM", "the run's memory limit applies"),
		command.NoEffect[options]("--mmap --no-mmap --line-buffered --no-line-buffered --block-buffered --no-block-buffered", "the shell moves the bytes"),
		command.NoEffect[options]("--no-config --no-ignore-global --no-pre --no-search-zip", "there is nothing to turn off"),
	},
		toggle("-F --fixed-strings", "--no-fixed-strings", "patterns are strings", func(o *options, on bool) { o.fixed = on }),
		toggle("-P --pcre2", "--no-pcre2", "allow lookaround and back-references", engine("pcre2")),
		toggle("--auto-hybrid-regex", "--no-auto-hybrid-regex", "as --engine=auto", engine("auto")),
		toggle("-v --invert-match", "--no-invert-match", "select the lines that do not match", func(o *options, on bool) { o.invert = on }),
		toggle("-U --multiline", "--no-multiline", "let matches span lines", func(o *options, on bool) { o.multiline = on }),
		toggle("--multiline-dotall", "--no-multiline-dotall", "with -U, . matches a newline", func(o *options, on bool) { o.syntax.DotAll = on }),
		toggle("--no-pcre2-unicode --no-unicode", "--pcre2-unicode --unicode", "match bytes", func(o *options, on bool) { o.syntax.Bytes = on }),
		toggle("--crlf", "--no-crlf", "lines may end in CRLF", func(o *options, on bool) { o.crlf = on }),
		toggle("-a --text", "--no-text", "search binary files as text", func(o *options, on bool) {
			if o.binary = binaryReport; on {
				o.binary = binaryAsText
			}
		}))
}

func (o *rgOptions) ignoreNothing(on bool) {
	o.noDot, o.noVCS, o.noExclude, o.noParent = on, on, on, on
}

func rgFilterOptions() []rgOption {
	type options = rgOptions
	typeChange := func(spelling, help string, kind typeChangeKind) rgOption {
		return command.Text(spelling, help, func(o *options, v string) { o.types = append(o.types, typeChange{kind, v}) })
	}
	return slices.Concat([]rgOption{
		command.Text("-g --glob=GLOB", "search only the paths that match; with !, skip them", func(o *options, v string) {
			o.globs = append(o.globs, rgGlob{text: v})
		}),
		command.Text("--iglob=GLOB", "as --glob, ignoring case", func(o *options, v string) { o.globs = append(o.globs, rgGlob{v, true}) }),
		typeChange("-t --type=TYPE", "search only files of this type", selectType),
		typeChange("-T --type-not=TYPE", "skip files of this type", rejectType),
		typeChange("--type-add=NAME:GLOB", "add to a type", extendType),
		typeChange("--type-clear=TYPE", "empty a type", clearType),
		command.Text("--ignore-file=FILE", "also obey these rules", func(o *options, v string) { o.ignoreFiles = append(o.ignoreFiles, v) }),
		number("-d --max-depth --maxdepth=NUM", "go at most NUM levels down", func(o *options, n int64) { o.maxDepth, o.depthLimited = n, true }),
		command.Value("--max-filesize=SIZE", "skip larger files", func(o *options, v string) error {
			if o.maxSize, o.sizeLimited = command.ParseSize(v); !o.sizeLimited {
				return badFlag("--max-filesize=", "invalid size: '"+v+"'")
			}
			return nil
		}),
		command.Flag("-u --unrestricted", "--no-ignore; twice, also --hidden; thrice, also --binary", func(o *options) {
			o.unrestricted++
			o.ignoreNothing(true)
			o.hidden, o.searchBinary = o.hidden || o.unrestricted > 1, o.searchBinary || o.unrestricted > 2
		}),
		command.NoEffect[options]("--one-file-system --no-one-file-system", "the sandbox is one filesystem"),
		command.NoEffect[options]("--no-ignore-messages --ignore-messages", "every line of an ignore file is a rule"),
	},
		toggle("-. --hidden", "--no-hidden", "search hidden files and directories", func(o *options, on bool) { o.hidden = on }),
		toggle("-L --follow", "--no-follow", "follow symbolic links", func(o *options, on bool) { o.follow = on }),
		toggle("--binary", "--no-binary", "report matches in binary files", func(o *options, on bool) { o.searchBinary = on }),
		toggle("--no-ignore", "--ignore", "read no ignore files", (*options).ignoreNothing),
		toggle("--no-ignore-dot", "--ignore-dot", "do not read .ignore and .rgignore", func(o *options, on bool) { o.noDot = on }),
		toggle("--no-ignore-vcs", "--ignore-vcs", "do not read git's rules", func(o *options, on bool) { o.noVCS = on }),
		toggle("--no-ignore-exclude", "--ignore-exclude", "do not read .git/info/exclude", func(o *options, on bool) { o.noExclude = on }),
		toggle("--no-ignore-parent", "--ignore-parent", "read no rules above the paths", func(o *options, on bool) { o.noParent = on }),
		toggle("--no-ignore-files", "--ignore-files", "disregard --ignore-file", func(o *options, on bool) { o.noFiles = on }),
		toggle("--no-require-git", "--require-git", "read .gitignore outside repositories", func(o *options, on bool) { o.anywhere = on }),
		toggle("--glob-case-insensitive", "--no-glob-case-insensitive", "globs ignore case", func(o *options, on bool) { o.foldGlobs = on }),
		toggle("--ignore-file-case-insensitive", "--no-ignore-file-case-insensitive", "rules ignore case",
			func(o *options, on bool) { o.foldIgnores = on }))
}

func rgOutputOptions() []rgOption {
	type options = rgOptions
	context := func(spelling, help string) rgOption {
		return number(spelling, help, func(o *options, n int64) {
			o.passThrough = false
			o.context.set(spelling[1], n)
		})
	}
	separator := func(spelling, help string, which int) rgOption {
		return command.Text(spelling, help, func(o *options, v string) {
			text, _ := printf.AppendUnescaped(nil, v, printf.Format)
			o.separators[which], o.noSeparator = optionalText{string(text), true}, o.noSeparator && which > 0
		})
	}
	sorting := func(spelling, help string, reversed bool) rgOption {
		return choice(spelling, help, "none path modified accessed created", func(o *options, v string) error {
			if o.byTime, o.reversed = v == "modified", reversed && v != "none"; v == "accessed" || v == "created" {
				return command.Unsupported("sorting by the time "+v, "modified")
			}
			return nil
		})
	}
	return slices.Concat([]rgOption{
		context("-A --after-context=NUM", "print NUM lines after each match"),
		context("-B --before-context=NUM", "print NUM lines before each match"),
		context("-C --context=NUM", "print NUM lines around each match"),
		command.Flag("--passthru --passthrough", "print every line", func(o *options) { o.passThrough, o.context = true, contextOptions{} }),
		separator("--context-separator=SEP", "print SEP between groups of lines", 0),
		command.Flag("--no-context-separator", "print nothing between groups of lines", func(o *options) { o.noSeparator = true }),
		separator("--field-match-separator=SEP", "print SEP between the fields of a match", 1),
		separator("--field-context-separator=SEP", "print SEP between the fields of context", 2),
		command.Text("--path-separator=SEP", "print SEP for the slashes in paths", func(o *options, v string) { o.pathSeparator = v }),
		choice("--color=WHEN", "highlight matches", "never auto always ansi", func(o *options, v string) error {
			o.color = v == "always" || v == "ansi"
			return nil
		}),
		command.Flag("-p --pretty", "--color=always --heading -n", func(o *options) { o.color, o.heading, o.numbers, o.noNumbers = true, true, true, false }),
		number("-M --max-columns=NUM", "omit lines longer than NUM bytes", func(o *options, n int64) { o.maxColumns = int(min(n, 1<<30)) }),
		command.Flag("-0 --null", "print NUL after file names", func(o *options) { o.nullAfterName = true }),
		command.Flag("-o --only-matching", "print only the matching parts", func(o *options) { o.onlyMatching = true }),
		command.Text("-r --replace=TEXT", "print TEXT for each match, with $1 and ${name} for groups", func(o *options, v string) {
			o.replaceWith, o.replaces = v, true
		}),
		command.Flag("--vimgrep", "print a line for each match, with its position", func(o *options) { o.linePerMatch = true }),
		sorting("--sort=KEY", "order the files", false),
		sorting("--sortr=KEY", "order the files, last first", true),
		command.Flag("--sort-files --no-sort-files", "order the files by path", func(o *options) { o.byTime, o.reversed = false, false }),
	},
		toggle("-n --line-number", "-N --no-line-number", "print line numbers", func(o *options, on bool) { o.numbers, o.noNumbers = on, !on }),
		toggle("-H --with-filename", "-I --no-filename", "print file names", func(o *options, on bool) { o.withNames, o.withoutNames = on, !on }),
		toggle("-b --byte-offset", "--no-byte-offset", "print byte offsets", func(o *options, on bool) { o.offsets = on }),
		toggle("--column", "--no-column", "print the column of the first match", func(o *options, on bool) { o.columns, o.noColumns = on, !on }),
		toggle("--heading", "--no-heading", "print each file's name above its lines", func(o *options, on bool) { o.heading = on }),
		toggle("--trim", "--no-trim", "drop the space at the start of lines", func(o *options, on bool) { o.trim = on }),
		toggle("--max-columns-preview", "--no-max-columns-preview", "print the start of long lines", func(o *options, on bool) { o.preview = on }))
}

func rgModeOptions() []rgOption {
	type options = rgOptions
	printing := func(spelling, help string, m mode) rgOption {
		return command.Flag(spelling, help, func(o *options) {
			if o.mode != listAll {
				o.mode, o.json = m, false
			}
		})
	}
	return slices.Concat([]rgOption{
		printing("-c --count", "print how many lines each file has selected", printCount),
		printing("--count-matches", "print how many matches each file has", printMatchCount),
		printing("-l --files-with-matches", "print the names of files with a match", listMatching),
		printing("--files-without-match", "print the names of files with no match", listOthers),
		printing("--files", "print the names of the files that would be searched", listAll),
		command.Flag("-q --quiet", "print nothing, and stop at the first match", func(o *options) { o.quiet = true }),
		command.Flag("--type-list", "print the file types", func(o *options) { o.listTypes = true }),
		command.Flag("-h", "print this help", func(o *options) { o.help = true }),
		command.Flag("-V", "print the version", func(o *options) { o.version = true }),
	},
		toggle("--json", "--no-json", "print JSON Lines", func(o *options, on bool) {
			if o.json = on; on && o.mode != listAll {
				o.mode = printLines
			}
		}),
		toggle("--include-zero", "--no-include-zero", "print counts of zero too", func(o *options, on bool) { o.includeZero = on }),
		toggle("--stats", "--no-stats", "print totals at the end", func(o *options, on bool) { o.stats = on }),
		toggle("--no-messages", "--messages", "say nothing of files that cannot be read", func(o *options, on bool) { o.silent = on }))
}
