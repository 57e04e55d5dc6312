package fileops

import (
	"cmp"
	"errors"
	"fmt"
	"path"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

type realpathOptions struct {
	lineEnd
	need                      existence
	keepLinks, logical, quiet bool
	from, base                string
}

var realpath = command.Define(command.Spec[realpathOptions]{
	Name:    "realpath",
	Usage:   "[OPTION]... FILE...",
	Summary: "Print absolute paths without links. All but the last part must exist.",
	Options: func() []command.Option[realpathOptions] {
		return []command.Option[realpathOptions]{
			command.Flag("-e --canonicalize-existing", "all must exist", func(o *realpathOptions) { o.need = everything }),
			command.Flag("-m --canonicalize-missing", "nothing need exist", func(o *realpathOptions) { o.need = nothing }),
			command.Flag("-s --strip --no-symlinks", "leave links unresolved", func(o *realpathOptions) { o.keepLinks, o.logical = true, false }),
			command.Flag("-L --logical", "resolve .. before links", func(o *realpathOptions) { o.keepLinks, o.logical = false, true }),
			command.Flag("-P --physical", "resolve links as they come", func(o *realpathOptions) { o.keepLinks, o.logical = false, false }),
			command.Text("--relative-to=DIR", "spell paths from DIR", func(o *realpathOptions, v string) { o.from = v }),
			command.Text("--relative-base=DIR", "do so only for paths under DIR", func(o *realpathOptions, v string) { o.base = v }),
			command.Flag("-q --quiet", "print no errors", func(o *realpathOptions) { o.quiet = true }),
			command.Flag("-z --zero", "lines end in NUL", func(o *realpathOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *realpathOptions) (err error) {
		if len(c.Args) == 0 {
			return errMissingOperand
		}
		if o.from = cmp.Or(o.from, o.base); o.from != "" {
			if o.from, err = o.resolve(c, o.from); err != nil {
				return err
			}
			if o.base, err = o.resolve(c, cmp.Or(o.base, "/")); err != nil {
				return err
			}
		}
		for _, name := range c.Args {
			switch resolved, err := o.resolve(c, name); {
			case err != nil && o.quiet:
				c.Status = 1
			case err != nil:
				c.Report(err)
			case o.from != "" && vfs.Within(o.from, o.base) && vfs.Within(resolved, o.base):
				o.putLine(c, relative(resolved, o.from))
			default:
				o.putLine(c, resolved)
			}
		}
		return nil
	},
})

func (o *realpathOptions) resolve(c *command.Call, name string) (resolved string, err error) {
	if resolved = name; name != "" && (o.keepLinks || o.logical) {
		resolved = path.Clean(c.Files.Abs(name))
	}
	if !o.keepLinks || name == "" {
		resolved, err = canonical(c, resolved, o.need)
	} else if _, err = c.Files.Stat(resolved); o.need == nothing || o.need == allButLast && errors.Is(err, vfs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", command.QuoteIfNeeded(name), err)
	}
	return resolved, nil
}
