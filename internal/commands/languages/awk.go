package languages

import (
	"fmt"
	"path"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/awk"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

type awkOptions struct {
	awk.Config
	parts   []awkPart
	version bool
}

// awkPart is a piece of the program, or the name of a file that holds one.
type awkPart struct {
	text   string
	isFile bool
}

var awkCommand = command.Define(command.Spec[awkOptions]{
	Name:    "awk",
	Aliases: []string{"mawk", "gawk"},
	Usage:   "[OPTION]... PROGRAM [FILE | NAME=VALUE]...",
	Summary: "Run an awk program: POSIX awk with the common extensions of gawk.",
	Notes:   "for (k in a) goes in order of insertion. As mawk, or under LC_ALL=C, a character is a byte.",
	Syntax:  command.OptionsFirst,
	Failure: 2,
	Refused: "-c --traditional -C --copyright -d --dump-variables -D --debug -E --exec -g --gen-pot -I --trace -l --load " +
		"-L --lint -M --bignum -n --non-decimal-data -o --pretty-print -p --profile -P --posix -S --sandbox -t --lint-old",
	Options: func() []command.Option[awkOptions] {
		return []command.Option[awkOptions]{
			command.Text("-F --field-separator=FS", "set FS", func(o *awkOptions, v string) { o.Assignments = append(o.Assignments, "FS="+v) }),
			command.Text("-v --assign=NAME=VALUE", "set a variable before BEGIN", func(o *awkOptions, v string) { o.Assignments = append(o.Assignments, v) }),
			command.Text("-f --file=FILE", "read program text from FILE", func(o *awkOptions, v string) { o.parts = append(o.parts, awkPart{v, true}) }),
			command.Text("-e --source=TEXT", "add program text", func(o *awkOptions, v string) { o.parts = append(o.parts, awkPart{v, false}) }),
			command.Flag("-k --csv", "read records and fields as CSV", func(o *awkOptions) { o.CSV = true }),
			command.Flag("-b --characters-as-bytes", "take each byte as a character", func(o *awkOptions) { o.Bytes = true }),
			command.Value("-i --include=LIBRARY", "refused; write to another file and mv it", func(_ *awkOptions, v string) error {
				return command.Unsupported("-i "+v, "awk … FILE > NEW && mv NEW FILE, or -f for a library")
			}),
			command.Value("-W=OPTION", "version, or interactive, which has no effect", (*awkOptions).setExtension),
			command.Flag("-V", "print the version", func(o *awkOptions) { o.version = true }),
			command.NoEffect[awkOptions]("-r --re-interval", "intervals always work"),
			command.NoEffect[awkOptions]("-O --optimize -s --no-optimize", "there is one way to compile"),
			command.NoEffect[awkOptions]("-N --use-lc-numeric", "the decimal point is always a full stop"),
		}
	},
	Run: func(c *command.Call, o *awkOptions) error {
		if o.version {
			c.Stdout.PutLine(c.Name + " (whelk)")
			return nil
		}
		source, err := o.program(c)
		if err != nil {
			return err
		}
		name := path.Base(c.Name)
		o.Gawk, o.Bytes = name == "gawk", o.Bytes || name == "mawk" || !c.UTF8()
		return awk.Run(c, source, o.Config)
	},
})

func (o *awkOptions) setExtension(option string) error {
	switch {
	case option != "" && strings.HasPrefix("version", option):
		o.version = true
	case option == "" || !strings.HasPrefix("interactive", option):
		return command.Unsupported("-W "+option, "")
	}
	return nil
}

func (o *awkOptions) program(c *command.Call) (source string, _ error) {
	if o.parts == nil {
		if len(c.Args) == 0 {
			return "", command.Usagef("no program given")
		}
		source, c.Args = c.Args[0], c.Args[1:]
		return source, nil
	}
	var all []byte
	for _, part := range o.parts {
		text := stream.Bytes(part.text)
		if part.isFile {
			file, err := c.Open(part.text)
			if err == nil {
				text, err = file.All(&c.Meter), file.Err()
				c.Close(file)
			}
			if err != nil {
				return "", fmt.Errorf("cannot open %s (%w)", part.text, err)
			}
		}
		all = budget.Append(&c.Meter, budget.Append(&c.Meter, all, text...), '\n')
	}
	return stream.String(all), nil
}
