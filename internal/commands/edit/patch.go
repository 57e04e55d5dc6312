package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/diff"
)

type patchOptions struct {
	strip, fuzz                   int
	hasStrip, hasFuzz             bool
	reverse, forward              bool
	force, batch, dryRun          bool
	silent, verbose               bool
	looseSpace, keepCR            bool
	removeEmpty                   bool
	backup, noMismatchBackup      bool
	prefix, basePrefix, suffix    string
	input, output, rejects, dir   string
	format, rejectFormat          diffFormat
	ignoreReadOnly, failsReadOnly bool
}

var patchCommand = command.Define(command.Spec[patchOptions]{
	Name:    "patch",
	Usage:   "[OPTION]... [FILE [PATCH]]",
	Summary: "Apply a unified, context or normal diff.",
	Notes:   "Questions get their default answers. The status is 1 if a hunk was rejected, and 2 on an error.",
	Refused: "-e --ed -D --ifdef --merge -Z --set-utc -T --set-time --quoting-style --posix --follow-symlinks -v",
	Failure: 2,
	// The changes must be made even if nobody reads about them.
	Finishes: true,
	Options:  patchOptionList,
	Run:      func(c *command.Call, o *patchOptions) error { return o.run(c) },
})

// fatal is an error that ends patch.
func fatal(format string, args ...any) error { return fmt.Errorf("**** "+format, args...) }

func patchOptionList() []command.Option[patchOptions] {
	type options = patchOptions
	count := func(spelling, help, what string, set func(*options, int)) command.Option[options] {
		return command.Value(spelling, help, func(o *options, v string) error {
			n, ok := command.ParseCount(v)
			if set(o, int(min(n, 1<<30))); !ok {
				return fatal("%s %s is not a number", what, v)
			}
			return nil
		})
	}
	only := func(spelling, help string, allowed ...string) command.Option[options] {
		return command.Value(spelling, help, func(_ *options, v string) error {
			if !slices.Contains(allowed, v) {
				return command.Unsupported(spelling[:2]+" "+v, "")
			}
			return nil
		})
	}
	return []command.Option[options]{
		count("-p --strip=NUM", "drop NUM directories from the names in the patch", "strip count", func(o *options, n int) { o.strip, o.hasStrip = n, true }),
		count("-F --fuzz=NUM", "let NUM lines of context differ, instead of 2", "fuzz factor", func(o *options, n int) { o.fuzz, o.hasFuzz = n, true }),
		command.Flag("-l --ignore-whitespace", "take any run of blanks for any other", func(o *options) { o.looseSpace = true }),
		command.Flag("-u --unified", "read only unified diffs", func(o *options) { o.format = unifiedFormat }),
		command.Flag("-c --context", "read only context diffs", func(o *options) { o.format = contextFormat }),
		command.Flag("-n --normal", "read only normal diffs", func(o *options) { o.format = normalFormat }),
		command.Flag("-N --forward", "skip a patch that seems to be applied already", func(o *options) { o.forward = true }),
		command.Flag("-R --reverse", "undo the patch", func(o *options) { o.reverse = true }),
		command.Text("-i --input=FILE", "read the patch from FILE", func(o *options, v string) { o.input = v }),
		command.Text("-o --output=FILE", "write the result to FILE", func(o *options, v string) { o.output = v }),
		command.Text("-r --reject-file=FILE", "write rejected hunks to FILE, or with - nowhere", func(o *options, v string) { o.rejects = v }),
		command.Value("--reject-format=FORMAT", "write rejects as context or unified", func(o *options, v string) error {
			if o.rejectFormat = map[string]diffFormat{"context": contextFormat, "unified": unifiedFormat}[v]; o.rejectFormat == unsetFormat {
				return command.Usagef("invalid reject format %s", v)
			}
			return nil
		}),
		command.Flag("-E --remove-empty-files", "remove files that end up empty", func(o *options) { o.removeEmpty = true }),
		command.Flag("-b --backup", "keep each original", func(o *options) { o.backup = true }),
		command.Flag("--backup-if-mismatch", "keep the original if the patch does not fit exactly", func(o *options) { o.noMismatchBackup = false }),
		command.Flag("--no-backup-if-mismatch", "keep originals only with -b", func(o *options) { o.noMismatchBackup = true }),
		command.Text("-B --prefix=PREFIX", "put PREFIX before a backup's path", func(o *options, v string) { o.prefix = v }),
		command.Text("-Y --basename-prefix=PREFIX", "put PREFIX before a backup's last name", func(o *options, v string) { o.basePrefix = v }),
		command.Text("-z --suffix=SUFFIX", "end a backup's name in SUFFIX, instead of .orig", func(o *options, v string) { o.suffix = v }),
		only("-V --version-control=STYLE", "only simple backups are made", "simple", "never", "none", "off"),
		only("-g --get=NUM", "only 0: no file is fetched from version control", "0"),
		command.Flag("-t --batch", "undo a patch that seems to be applied already", func(o *options) { o.batch = true }),
		command.Flag("-f --force", "never take a patch for reversed", func(o *options) { o.force = true }),
		command.Flag("-s --quiet --silent", "report only trouble", func(o *options) { o.silent, o.verbose = true, false }),
		command.Flag("--verbose", "report every hunk", func(o *options) { o.silent, o.verbose = false, true }),
		command.Flag("--dry-run", "change nothing", func(o *options) { o.dryRun = true }),
		command.Text("-d --directory=DIR", "work in DIR", func(o *options, v string) { o.dir = v }),
		command.Flag("--binary", "keep the carriage returns of a CRLF patch", func(o *options) { o.keepCR = true }),
		command.Value("--read-only=ACTION", "ignore, warn or fail at a read-only file", func(o *options, v string) error {
			action, err := command.Choose("--read-only", v, "ignore", "warn", "fail")
			o.ignoreReadOnly, o.failsReadOnly = action == "ignore", action == "fail"
			return err
		}),
	}
}

func (o *patchOptions) run(c *command.Call) error {
	if len(c.Args) > 2 {
		return misuse(c, "%s: extra operand", c.Args[2])
	}
	if len(c.Args) == 2 {
		o.input = c.Args[1]
	}
	if !o.hasFuzz {
		o.fuzz = 2
	}
	if o.dir != "" {
		if err := c.Files.Chdir(o.dir); err != nil {
			return fatal("Can't change to directory %s : %v", o.dir, err)
		}
	}
	text, err := readAll(c, cmp.Or(o.input, "-"))
	if err != nil {
		return fatal("Can't open patch file %s : %v", o.input, err)
	}
	p := patcher{patchOptions: o, c: c, messages: c.Stdout, stage: stage{c: c, files: map[string]*stagedFile{}}}
	if o.output == "-" {
		p.messages = c.Stderr
	}
	err = p.applyAll(&patchReader{patchOptions: o, meter: &c.Meter, lines: diff.Lines(&c.Meter, text)})
	if !o.dryRun {
		err = cmp.Or(p.stage.publish(), err)
	}
	return err
}

// patcher is one run of patch.
type patcher struct {
	*patchOptions
	c        *command.Call
	messages *command.Writer
	stage    stage
}

func (p *patcher) say(format string, args ...any) { p.messages.Printf(format, args...) }

func (p *patcher) remark(format string, args ...any) {
	if !p.silent {
		p.say(format, args...)
	}
}

func (p *patcher) applyAll(r *patchReader) error {
	for count := 0; ; count++ {
		patch := r.next()
		switch {
		case patch != nil:
		case count == 0 && len(r.lines) > 0:
			return fatal("Only garbage was found in the patch input.")
		case p.verbose && count > 0 && r.trailing:
			p.say("Hmm...  Ignoring the trailing garbage.\ndone\n")
			return nil
		case p.verbose:
			p.say("done\n")
			return nil
		default:
			return nil
		}
		if p.verbose {
			opening := map[bool]string{true: "Looks", false: "The next patch looks"}[count == 0]
			kind := map[diffFormat]string{unifiedFormat: "unified", contextFormat: "new-style context", normalFormat: "normal"}[patch.format]
			p.say("Hmm...  %s like a %s diff to me...\n", opening, kind)
		}
		job := patchJob{patcher: p, filePatch: patch, reversed: p.reverse}
		if err := job.run(); err != nil {
			return err
		}
	}
}

func (p *patcher) backupName(name string) string {
	if p.prefix+p.basePrefix+p.suffix == "" {
		return name + cmp.Or(p.c.Getenv("SIMPLE_BACKUP_SUFFIX"), ".orig")
	}
	base := strings.LastIndexByte(name, '/') + 1
	return p.prefix + name[:base] + p.basePrefix + name[base:] + p.suffix
}
