package fileops

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

type mktempOptions struct {
	directory, dryRun, quiet, inParent bool
	parent, suffix                     string
}

var mktemp = command.Define(command.Spec[mktempOptions]{
	Name:    "mktemp",
	Usage:   "[OPTION]... [TEMPLATE]",
	Summary: "Make a file with a new name, and print it. TEMPLATE's last run of Xs becomes random.",
	Options: func() []command.Option[mktempOptions] {
		parent := func(o *mktempOptions, v string) { o.inParent, o.parent = true, v }
		return []command.Option[mktempOptions]{
			command.Flag("-d --directory", "make a directory", func(o *mktempOptions) { o.directory = true }),
			command.Text("-p=DIR", "put it in DIR", parent),
			command.Text("--tmpdir[=DIR]", "put it in DIR, $TMPDIR or /tmp", parent),
			command.Flag("-t", "--tmpdir", func(o *mktempOptions) { o.inParent = true }),
			command.Text("--suffix=TEXT", "add TEXT to the name", func(o *mktempOptions, v string) { o.suffix = v }),
			command.Flag("-u --dry-run", "only print a name", func(o *mktempOptions) { o.dryRun = true }),
			command.Flag("-q --quiet", "do not say why it could not be made", func(o *mktempOptions) { o.quiet = true }),
		}
	},
	Run: func(c *command.Call, o *mktempOptions) error {
		template, err := o.template(c)
		if err != nil {
			return err
		}
		name := []byte(template + o.suffix)
		end := strings.LastIndexByte(template, 'X') + 1
		for tries := 0; tries == 0 || tries < 1000 && errors.Is(err, vfs.ErrExist); tries++ {
			for i := len(strings.TrimRight(template[:end], "X")); i < end; i++ {
				name[i] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"[rand.IntN(62)]
			}
			err = o.create(c, string(name))
		}
		kind := "file"
		switch {
		case err == nil:
			c.Stdout.PutLine(string(name))
			return nil
		case o.quiet:
			return command.Exit(1)
		case o.directory:
			kind = "directory"
		}
		return fmt.Errorf("failed to create %s via template %s: %w", kind, command.Curly(template+o.suffix), err)
	},
})

func (o *mktempOptions) template(c *command.Call) (string, error) {
	template := "tmp.XXXXXXXXXX"
	if len(c.Args) > 0 {
		template = c.Args[0]
	}
	end := strings.LastIndexByte(template, 'X') + 1
	switch suffix := template[end:] + o.suffix; {
	case len(c.Args) > 1:
		return "", command.Usagef("too many templates")
	case o.suffix != "" && end < len(template):
		return "", fmt.Errorf("with --suffix, template %s must end in X", command.Curly(template))
	case end > 0 && strings.Contains(suffix, "/"):
		return "", fmt.Errorf("invalid suffix %s, contains directory separator", command.Curly(suffix))
	case !strings.HasSuffix(template[:end], "XXX"):
		return "", fmt.Errorf("too few X's in template %s", command.Curly(template))
	case len(c.Args) > 0 && !o.inParent:
		return template, nil
	case template[0] == '/':
		return "", fmt.Errorf("invalid template, %s; with --tmpdir, it may not be absolute", command.Curly(template))
	}
	return vfs.Join(cmp.Or(o.parent, c.Getenv("TMPDIR"), "/tmp"), template), nil
}

func (o *mktempOptions) create(c *command.Call, name string) error {
	switch {
	case o.dryRun:
		if _, err := c.Files.Lstat(name); err == nil {
			return vfs.ErrExist
		}
		return nil
	case o.directory:
		return c.Files.Mkdir(name, 0o700)
	}
	return c.Files.WriteFile(name, nil, vfs.Exclusive, 0o600)
}
