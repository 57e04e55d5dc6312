package edit

import (
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/sed"
	"github.com/whelk-sh/whelk/internal/stream"
)

type sedOptions struct {
	sed.Options
	sources  []sed.Source
	hasWidth bool
}

var sedCommand = command.Define(command.Spec[sedOptions]{
	Name:    "sed",
	Usage:   "[OPTION]... SCRIPT [FILE]...",
	Summary: "Edit text line by line.",
	Notes:   "The script is in GNU sed's language, without the e command and the e flag.",
	Refused: "--debug --posix",
	Options: func() []command.Option[sedOptions] {
		return []command.Option[sedOptions]{
			command.Flag("-n --quiet --silent", "print only what the script asks for", func(o *sedOptions) { o.Quiet = true }),
			command.Text("-e --expression=SCRIPT", "add to the script", func(o *sedOptions, v string) {
				o.sources = append(o.sources, sed.Source{Text: v})
			}),
			command.Text("-f --file=FILE", "add a file to the script", func(o *sedOptions, v string) {
				o.sources = append(o.sources, sed.Source{File: v})
			}),
			command.Flag("-E -r --regexp-extended", "use extended regular expressions", func(o *sedOptions) { o.Extended = true }),
			command.Text("-i --in-place[=SUFFIX]", "replace the files, keeping the old ones under SUFFIX", func(o *sedOptions, v string) {
				o.InPlace, o.Backup = true, v
			}),
			command.Flag("--follow-symlinks", "with -i, edit what a link leads to", func(o *sedOptions) { o.FollowLinks = true }),
			command.Flag("-s --separate", "number each file's lines on their own", func(o *sedOptions) { o.Separate = true }),
			command.Flag("-z --null-data --zero-terminated", "lines end in NUL", func(o *sedOptions) { o.NulLines = true }),
			command.Text("-l --line-length=NUM", "wrap the output of l at NUM columns", func(o *sedOptions, v string) {
				width, _ := command.ParseCount(v)
				o.LineWidth, o.hasWidth = int(min(width, 1<<30)), true
			}),
			command.Flag("-u --unbuffered", "take no more of a pipe than is used", func(o *sedOptions) { o.Unbuffered = true }),
			command.Flag("--sandbox", "reject the commands that read and write files", func(o *sedOptions) { o.Sandbox = true }),
			command.NoEffect[sedOptions]("-b --binary", "files are always read as bytes"),
		}
	},
	Run: func(c *command.Call, o *sedOptions) error {
		if o.sources == nil {
			if len(c.Args) == 0 {
				return command.Usagef("no script was given")
			}
			o.sources, c.Args = []sed.Source{{Text: c.Args[0]}}, c.Args[1:]
		}
		for i, source := range o.sources {
			if source.File != "" {
				text, err := readAll(c, source.File)
				if err != nil {
					return command.Failf(4, "couldn't open file %s: %v", source.File, err)
				}
				o.sources[i].Text = stream.String(command.Chomp(text, '\n'))
			}
		}
		if o.InPlace && len(c.Args) == 0 {
			return command.Failf(4, "no input files")
		}
		if !o.hasWidth {
			o.LineWidth = 70
		}
		return sed.Run(c, o.sources, c.Args, o.Options)
	},
})
