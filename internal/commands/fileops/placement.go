package fileops

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

// placement is what cp, mv, ln and install share: where each source goes, and what becomes of a file that is there.
type placement struct {
	directory, backup, suffix string
	noDirectory, verbose      bool
	force, ask, keep, update  bool
	stripSlashes, parents     bool
	linkIsFile                bool // a link to a directory is not taken as the directory

	placed map[string]bool // by this command, if it has several sources
}

func placementOptions[T any](of func(*T) *placement, more ...command.Option[T]) []command.Option[T] {
	return append(more,
		command.Text("-t --target-directory=DIR", "put every operand into DIR", func(o *T, v string) { of(o).directory = v }),
		command.Flag("-T --no-target-directory", "never take the last operand as a directory to put things into", func(o *T) { of(o).noDirectory = true }),
		command.Flag("-b", "keep what is replaced, as NAME~", func(o *T) { of(o).backup = "existing" }),
		command.Value("--backup[=HOW]", "-b, or: none, simple, existing or numbered", func(o *T, v string) (err error) {
			of(o).backup, err = command.Choose("backup type", cmp.Or(v, "existing"), "none", "off", "simple", "never", "existing", "nil", "numbered", "t")
			return err
		}),
		command.Text("-S --suffix=SUFFIX", "-b with SUFFIX for ~", func(o *T, v string) {
			of(o).suffix, of(o).backup = v, cmp.Or(of(o).backup, "existing")
		}),
		command.Flag("-v --verbose", "say what is done", func(o *T) { of(o).verbose = true }),
	)
}

// each calls place with every source and its destination.
func (p *placement) each(c *command.Call, place func(from, to string) error) error {
	sources, directory, err := p.operands(c)
	if err != nil {
		return err
	}
	if len(sources) > 1 {
		p.placed = map[string]bool{}
	}
	for _, from := range sources {
		if p.stripSlashes {
			from = trimSlashes(from)
		}
		to := c.Args[len(c.Args)-1]
		if name := baseName(from); p.parents {
			to = vfs.Join(directory, strings.TrimLeft(from, "/"))
		} else if name == ".." && directory != "" {
			to = vfs.Join(directory, ".")
		} else if directory != "" {
			to = vfs.Join(directory, name)
		}
		err := place(from, to)
		if c.Report(err); err == nil && p.placed != nil {
			c.Reserve(len(to) + 48)
			p.placed[to] = true
		}
	}
	return nil
}

// operands returns no directory if the last operand is itself the destination.
func (p *placement) operands(c *command.Call) (sources []string, directory string, err error) {
	n := len(c.Args)
	switch {
	case n == 0:
		return nil, "", command.Usagef("missing file operand")
	case p.directory != "" && p.noDirectory:
		return nil, "", errors.New("cannot combine --target-directory (-t) and --no-target-directory (-T)")
	case p.directory != "":
		return c.Args, p.directory, failure("target directory", p.directory, checkDirectory(c, p.directory, true))
	case n == 1:
		return nil, "", command.Usagef("missing destination file operand after %s", command.Quote(c.Args[0]))
	case p.noDirectory && n > 2:
		return nil, "", command.Usagef("extra operand %s", command.Quote(c.Args[2]))
	case p.noDirectory:
		return c.Args[:1], "", nil
	}
	switch err = checkDirectory(c, c.Args[n-1], !p.linkIsFile); {
	case err == nil:
		return c.Args[:n-1], c.Args[n-1], nil
	case p.parents:
		return nil, "", command.Usagef("with --parents, the destination must be a directory")
	case n > 2:
		return nil, "", failure("target", c.Args[n-1], err)
	}
	return c.Args[:1], "", nil
}

func checkDirectory(c *command.Call, name string, follow bool) error {
	info, err := statOf(c, name, follow)
	if err == nil && !info.IsDir() {
		return vfs.ErrNotDir
	}
	return err
}

func (p *placement) backsUp() bool { return p.backup != "" && p.backup != "none" && p.backup != "off" }

func sameFile(from, to string) error {
	return fmt.Errorf("%s and %s are the same file", command.Quote(from), command.Quote(to))
}

// mayReplace decides about a destination that exists. It is false without an error for one that is to be kept.
func (p *placement) mayReplace(c *command.Call, from, to string, source, old *vfs.Info) (bool, error) {
	switch {
	case p.keep:
		return false, nil
	case source.Inode == old.Inode:
		return false, sameFile(from, to)
	case p.update && !source.IsDir() && !source.ModTime.After(old.ModTime):
		return false, nil
	case p.ask && !confirm(c, "overwrite "+command.Quote(to)):
		return false, nil
	case source.IsDir() && !old.IsDir():
		return false, fmt.Errorf("cannot overwrite non-directory %s with directory %s", command.Quote(to), command.Quote(from))
	case !source.IsDir() && old.IsDir():
		return false, fmt.Errorf("cannot overwrite directory %s with non-directory", command.Quote(to))
	case p.placed[to] && !old.IsDir() && p.backup != "numbered" && p.backup != "t":
		return false, fmt.Errorf("will not overwrite just-created %s with %s", command.Quote(to), command.Quote(from))
	}
	return true, nil
}

// backUp moves a file aside if that was asked for, and returns its new name.
func (p *placement) backUp(c *command.Call, name string) (string, error) {
	if !p.backsUp() {
		return "", nil
	}
	name = trimSlashes(name)
	backup := name + cmp.Or(p.suffix, "~")
	if p.backup != "simple" && p.backup != "never" {
		if last := lastBackup(c, name); last > 0 || p.backup == "numbered" || p.backup == "t" {
			backup = name + ".~" + strconv.Itoa(last+1) + "~"
		}
	}
	return backup, failure("cannot backup", name, c.Files.Rename(name, backup))
}

func lastBackup(c *command.Call, name string) (last int) {
	defer c.ReleaseTo(c.Held())
	entries, _ := c.Files.ReadDir(&c.Meter, dirName(name), 0)
	prefix := baseName(name) + ".~"
	for i := range entries {
		if number, ok := strings.CutPrefix(entries[i].Name, prefix); ok {
			n, _ := strconv.Atoi(strings.TrimSuffix(number, "~"))
			last = max(last, n)
		}
	}
	return last
}

func (p *placement) announce(c *command.Call, verb, from, to, backup string) {
	if !p.verbose {
		return
	}
	if backup != "" {
		backup = " (backup: " + command.Quote(backup) + ")"
	}
	c.Stdout.PutLine(verb + command.Quote(from) + " -> " + command.Quote(to) + backup)
}

// inside reports whether to would lie within the directory from.
func inside(c *command.Call, to, from string) bool {
	outer, err := c.Files.RealPath(from)
	inner, innerErr := c.Files.RealPath(trimSlashes(to))
	return err == nil && innerErr == nil && vfs.Within(inner, outer)
}
