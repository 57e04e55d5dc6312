package fileops

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/files"
)

type chmodOptions struct {
	recursive, verbose, changes, silent bool
	reference, mode                     string
	dashed                              bool // the mode was spelled like an option
}

var chmod = command.Define(command.Spec[chmodOptions]{
	Name:     "chmod",
	Usage:    "[OPTION]... MODE FILE...",
	Summary:  "Change files' modes.",
	Notes:    "A MODE is octal, or clauses such as u+x and go=rX between commas.",
	Refused:  "--preserve-root",
	Finishes: true,
	Rewrite: func(args []string) []string {
		args = slices.Clone(args)
		for i := 0; i < len(args) && args[i] != "--"; i++ {
			if arg := args[i]; len(arg) > 1 && arg[0] == '-' && strings.IndexByte("rwxXstugoa,+=01234567", arg[1]) >= 0 {
				args[i] = "--mode=" + arg
			}
		}
		return args
	},
	Options: func() []command.Option[chmodOptions] {
		return []command.Option[chmodOptions]{
			command.Flag("-R --recursive", "also change what is in directories", func(o *chmodOptions) { o.recursive = true }),
			command.Flag("-v --verbose", "tell of every file", func(o *chmodOptions) { o.verbose, o.changes = true, true }),
			command.Flag("-c --changes", "tell of those that change", func(o *chmodOptions) { o.verbose, o.changes = false, true }),
			command.Flag("-f --silent --quiet", "print no errors", func(o *chmodOptions) { o.silent = true }),
			command.Text("--reference=FILE", "use FILE's mode", func(o *chmodOptions, v string) { o.reference = v }),
			command.Text("--mode=MODE", "a MODE that starts with a dash, which may also stand alone",
				func(o *chmodOptions, v string) { o.mode, o.dashed = strings.TrimPrefix(o.mode+","+v, ","), true }),
			command.NoEffect[chmodOptions]("--no-preserve-root", "it is the default"),
		}
	},
	Run: func(c *command.Call, o *chmodOptions) error {
		change, err := o.change(c)
		if err != nil {
			return err
		}
		for _, name := range c.Args {
			c.Files.Walk(name, files.WalkOptions{Follow: files.FollowRoot, Details: true}, func(e *files.Entry) files.Action {
				if err := o.apply(c, e, change); err != nil && o.silent {
					c.Status = 1
				} else {
					c.Report(err)
				}
				if !o.recursive {
					return files.Prune
				}
				return files.Continue
			})
		}
		return nil
	},
})

func (o *chmodOptions) change(c *command.Call) (filemode.Change, error) {
	if o.reference == "" && !o.dashed && len(c.Args) == 1 {
		return nil, command.Usagef("missing operand after %s", command.Curly(c.Args[0]))
	}
	switch {
	case len(c.Args) == 0:
		return nil, errMissingOperand
	case o.reference != "":
		info, err := c.Files.Stat(o.reference)
		if err != nil {
			return nil, failure("failed to get attributes of", o.reference, err)
		}
		o.mode = fmt.Sprintf("%05o", filemode.ToOctal(info.Mode))
	case !o.dashed:
		o.mode, c.Args = c.Args[0], c.Args[1:]
	}
	change, ok := filemode.Parse(o.mode)
	if !ok {
		return nil, command.Usagef("invalid mode: %s", command.Curly(o.mode))
	}
	return change, nil
}

func (o *chmodOptions) apply(c *command.Call, e *files.Entry, change filemode.Change) error {
	switch {
	case e.Err != nil && e.IsDir():
		return failure("cannot read directory", e.Path(), e.Err)
	case e.Err != nil:
		return failure("cannot access", e.Path(), e.Err)
	case e.IsSymlink() && e.Depth == 0:
		return fmt.Errorf("cannot operate on dangling symlink %s", command.Quote(e.Path()))
	case e.IsSymlink():
		if o.verbose {
			c.Stdout.Printf("neither symbolic link %s nor referent has been changed\n", command.Quote(e.Path()))
		}
		return nil
	}
	c.Step(len(change))
	old, mode := e.Mode.Type()|e.Mode&files.ModeBits, change.Apply(e.Mode, c.Files.Umask)
	if mode != old {
		if err := c.Files.Chmod(e.Path(), mode); err != nil {
			return failure("changing permissions of", e.Path(), err)
		}
	}
	if e.Mode = mode; mode != old && o.changes {
		c.Stdout.Printf("mode of %s changed from %s to %s\n", command.Quote(e.Path()), spellMode(old), spellMode(mode))
	} else if o.verbose {
		c.Stdout.Printf("mode of %s retained as %s\n", command.Quote(e.Path()), spellMode(mode))
	}
	if unmasked := change.Apply(old, 0); o.dashed && mode&^unmasked != 0 {
		return fmt.Errorf("%s: new permissions are %s, not %s", command.QuoteIfNeeded(e.Path()), filemode.String(mode)[1:], filemode.String(unmasked)[1:])
	}
	return nil
}

func spellMode(mode fs.FileMode) string {
	return fmt.Sprintf("%04o (%s)", filemode.ToOctal(mode), filemode.String(mode)[1:])
}
