package fileops

import "github.com/whelk-sh/whelk/command"

type readlinkOptions struct {
	lineEnd
	need                         existence
	resolves, noNewline, verbose bool
}

var readlink = command.Define(command.Spec[readlinkOptions]{
	Name:    "readlink",
	Usage:   "[OPTION]... FILE...",
	Summary: "Print a symbolic link's target.",
	Options: func() []command.Option[readlinkOptions] {
		resolve := func(need existence) func(*readlinkOptions) {
			return func(o *readlinkOptions) { o.resolves, o.need = true, need }
		}
		return []command.Option[readlinkOptions]{
			command.Flag("-f --canonicalize", "resolve the whole path; all but its last part must exist", resolve(allButLast)),
			command.Flag("-e --canonicalize-existing", "-f, where all must exist", resolve(everything)),
			command.Flag("-m --canonicalize-missing", "-f, where nothing need exist", resolve(nothing)),
			command.Flag("-n --no-newline", "print no newline", func(o *readlinkOptions) { o.noNewline = true }),
			command.Flag("-v --verbose", "print errors", func(o *readlinkOptions) { o.verbose = true }),
			command.Flag("-q -s --quiet --silent", "print no errors", func(o *readlinkOptions) { o.verbose = false }),
			command.Flag("-z --zero", "lines end in NUL", func(o *readlinkOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *readlinkOptions) error {
		if len(c.Args) == 0 {
			return errMissingOperand
		}
		if o.noNewline && len(c.Args) > 1 {
			c.Warnf("ignoring --no-newline with multiple arguments")
		}
		for _, name := range c.Args {
			switch target, err := o.target(c, name); {
			case err != nil && o.verbose:
				c.Errorf("%s: %w", command.QuoteIfNeeded(name), err)
			case err != nil:
				c.Status = 1
			case o.noNewline && len(c.Args) == 1:
				c.Stdout.PutString(target)
			default:
				o.putLine(c, target)
			}
		}
		return nil
	},
})

func (o *readlinkOptions) target(c *command.Call, name string) (string, error) {
	if o.resolves {
		return canonical(c, name, o.need)
	}
	return c.Files.Readlink(name)
}
