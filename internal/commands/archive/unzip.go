package archive

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/vfs"
)

type unzipOptions struct {
	extractor
	mode                        byte
	dir                         string
	quiet                       int
	always, never, junk, isInfo bool
	excluded                    []*glob.Pattern
}

var unzip = command.Define(command.Spec[unzipOptions]{
	Name:     "unzip",
	Usage:    "[OPTION]... ARCHIVE [GLOB]... [-x GLOB...]",
	Summary:  "Extract, list or test the members of a zip archive.",
	Notes:    "Extraction makes nothing outside its directory, whatever names and links the archive holds.",
	Failure:  2,
	BadUsage: 10,
	Refused:  "-f -u -z -T -a -C -L -X -V -K -M -P -U -O -I -c -v",
	Rewrite:  func(args []string) []string { return spreadLists(args, "-x") },
	Options: func() []command.Option[unzipOptions] {
		mode := func(spelling, help string) command.Option[unzipOptions] {
			return command.Flag(spelling, help, func(o *unzipOptions) { o.mode = spelling[1] })
		}
		return []command.Option[unzipOptions]{
			mode("-l", "list the members"),
			mode("-t", "test them"),
			mode("-p", "print their content"),
			mode("-1", "with -Z, list only their names"),
			command.Flag("-Z", "only with -1", func(o *unzipOptions) { o.isInfo = true }),
			command.Text("-d=DIR", "extract into DIR", func(o *unzipOptions, v string) { o.dir = v }),
			command.Text("-x=GLOB", "leave out what matches", func(o *unzipOptions, v string) { o.excluded = append(o.excluded, glob.Compile(v, 0)) }),
			command.Flag("-o", "replace files without asking", func(o *unzipOptions) { o.always = true }),
			command.Flag("-n", "replace no file", func(o *unzipOptions) { o.never = true }),
			command.Flag("-j", "extract without directories", func(o *unzipOptions) { o.junk = true }),
			command.Flag("-q", "say less; twice, still less", func(o *unzipOptions) { o.quiet++ }),
		}
	},
	Run: func(c *command.Call, o *unzipOptions) error {
		if len(c.Args) == 0 {
			return command.Usagef("missing archive")
		} else if o.isInfo != (o.mode == '1') {
			return command.Unsupported("-Z without -1", "-Z1 or -l")
		}
		name := c.Args[0]
		if info, err := c.Files.Stat(name); err != nil || info.IsDir() {
			name += ".zip"
		}
		archive, err := openZip(c, name)
		if _, unopened := errors.AsType[vfs.Errno](err); unopened {
			return command.Failf(9, " cannot find or open %s, %[1]s.zip or %[1]s.ZIP.", c.Args[0])
		}
		if o.mode != 'p' && o.mode != '1' {
			o.say(c, "Archive:  "+name)
		}
		if err != nil {
			return command.Failf(9, " cannot find zipfile directory in %s: it is not a zip archive, or not a whole one", name)
		}
		members, unmatched := o.choose(c, archive.File, c.Args[1:])
		err = o.process(c, name, members)
		for _, pattern := range unmatched {
			if c.Status = 11; o.mode != 'l' {
				c.Stderr.PutLine("caution: filename not matched:  " + pattern)
			}
		}
		return err
	},
})

// zipSource reads a regular file at any offset. While the directory is read, it charges for the entries to come.
type zipSource struct {
	c         *command.Call
	in        *command.Reader
	at        int64
	reserving bool
}

func (s *zipSource) ReadAt(p []byte, offset int64) (int, error) {
	if s.c.Scan(len(p)); s.reserving {
		s.c.ReserveEach(len(p), 8)
	}
	if s.at += s.in.Skip(offset - s.at); s.at != offset {
		return 0, io.EOF
	}
	n, err := io.ReadFull(s.in, p)
	if s.at += int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func openZip(c *command.Call, name string) (*zip.Reader, error) {
	in, err := c.Files.Open(name)
	if err != nil {
		return nil, err
	}
	size, _ := in.Remaining()
	source := &zipSource{c: c, in: in, reserving: true}
	c.Reserve(inflaterSize)
	archive, err := zip.NewReader(source, size)
	source.reserving = false
	return archive, err
}

func (o *unzipOptions) say(c *command.Call, line string) {
	if o.quiet == 0 {
		c.Stdout.PutLine(line)
	}
}

func (o *unzipOptions) choose(c *command.Call, all []*zip.File, names []string) (members []*zip.File, unmatched []string) {
	chosen := make([]bool, len(all))
	for _, name := range names {
		pattern, matched := glob.Compile(name, 0), false
		for i, member := range all {
			if pattern.Match(&c.Meter, member.Name) {
				chosen[i], matched = true, true
			}
		}
		if !matched {
			unmatched = append(unmatched, name)
		}
	}
	for i, member := range all {
		if (chosen[i] || len(names) == 0) && !matchesAny(c, o.excluded, member.Name) {
			members = append(members, member)
		}
	}
	return members, unmatched
}

func (o *unzipOptions) process(c *command.Call, archive string, members []*zip.File) (err error) {
	if o.mode == 'l' {
		o.list(c, members)
		return nil
	}
	if o.mode == 0 {
		defer c.Stdout.Persist(c.Stdout.Persist(true))
		if err := c.Files.Mkdir(cmp.Or(o.dir, "."), 0o777); err != nil && !errors.Is(err, vfs.ErrExist) {
			return fmt.Errorf("cannot create extraction directory %s: %w", o.dir, err)
		}
		if o.root, err = c.Files.RealPath(cmp.Or(o.dir, ".") + "/."); err != nil {
			return fmt.Errorf("cannot create extraction directory %s: %w", o.dir, err)
		}
	}
	for _, member := range members {
		if c.Step(1024); o.mode == '1' {
			c.Stdout.PutLine(member.Name)
		} else if err := o.take(c, member); err != nil {
			c.Errorf("%s: %w", member.Name, err)
		}
	}
	if o.finish(c); o.mode == 't' && c.Status == 0 && o.quiet < 2 {
		c.Stdout.PutLine("No errors detected in compressed data of " + archive + ".")
	}
	return nil
}

func (o *unzipOptions) list(c *command.Call, members []*zip.File) {
	if o.quiet < 2 {
		c.Stdout.PutLine("  Length      Date    Time    Name\n---------  ---------- -----   ----")
	}
	var total uint64
	for _, m := range members {
		total += m.UncompressedSize64
		c.Stdout.Printf("%9d  %s   %s\n", m.UncompressedSize64, datetime.Format(&c.Meter, "%F %R", m.Modified), m.Name)
	}
	plural := "s"
	if len(members) == 1 {
		plural = ""
	}
	if o.quiet < 2 {
		c.Stdout.Printf("---------                     -------\n%9d                     %d file%s\n", total, len(members), plural)
	}
}

func (o *unzipOptions) take(c *command.Call, member *zip.File) error {
	if member.Flags&1 != 0 {
		return command.Unsupported("encryption", "")
	}
	content, err := member.Open()
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // reading has reported any failure
	switch o.mode {
	case 'p':
		_, err = o.copy(c, c.Stdout, content)
	case 't':
		if _, err = o.copy(c, discard(c), content); err == nil {
			o.say(c, fmt.Sprintf("    testing: %-22s   OK", member.Name))
		}
	default:
		err = o.extract(c, member, content)
	}
	return err
}

// confinedName drops the parts of a name that lead out of the destination.
func (o *unzipOptions) confinedName(c *command.Call, name string) string {
	if o.junk {
		name = path.Base(name)
	}
	if hasDotDot(name) || path.IsAbs(name) {
		c.Stderr.PutLine(`warning:  skipped "../" path component(s) or a leading "/" in ` + name)
		c.Status = max(c.Status, 1)
	}
	var kept []string
	for part := range strings.SplitSeq(name, "/") {
		if part != ".." && part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "/")
}

func (o *unzipOptions) extract(c *command.Call, member *zip.File, content io.Reader) error {
	const madeOnUnix = 3
	mode, name := member.Mode(), o.confinedName(c, member.Name)
	if member.CreatorVersion>>8 != madeOnUnix || mode.Perm() == 0 {
		mode = (mode | 0o666) &^ c.Files.Umask
	}
	if mode.IsDir() && o.junk {
		return nil
	}
	at, err := o.place(c, name)
	if err != nil {
		return err
	}
	shown := under(strings.TrimRight(o.dir, "/"), name)
	switch _, missing := c.Files.Lstat(at); {
	case mode.IsDir() && missing != nil:
		o.say(c, "   creating: "+shown+"/")
		return o.makeDirectory(c, at, mode.Perm()|0o100, member.Modified)
	case mode.IsDir() || missing == nil && !o.mayReplace(c, shown):
		return nil
	case mode&fs.ModeSymlink != 0:
		var target strings.Builder
		if _, err := o.copy(c, &target, io.LimitReader(content, vfs.MaxPath+1)); err != nil {
			return err
		}
		o.say(c, fmt.Sprintf("    linking: %-22s  -> %s ", shown, &target))
		return o.makeSymlink(c, at, target.String())
	case member.Method == zip.Store:
		o.say(c, fmt.Sprintf(" extracting: %-22s  ", shown))
	default:
		o.say(c, fmt.Sprintf("  inflating: %-22s  ", shown))
	}
	return o.makeFile(c, at, content, mode.Perm(), member.Modified)
}

func (o *unzipOptions) mayReplace(c *command.Call, name string) bool {
	if o.always || o.never {
		return !o.never
	}
	c.Stderr.PutString("replace " + name + "? [y]es, [n]o, [A]ll, [N]one, [r]ename: ")
	answer := c.Stdin.Line('\n')
	if answer == nil {
		c.Stderr.PutLine(" NULL\n(EOF or read error, treating as \"[N]one\" ...)")
		answer, c.Status = []byte("N"), max(c.Status, 1)
	}
	o.always, o.never = answer[0] == 'A', answer[0] == 'N'
	return o.always || answer[0]|0x20 == 'y'
}
