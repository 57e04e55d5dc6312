package archive

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

type zipOptions struct {
	recursive, junk, quiet, symlinks, noDirectories bool
	deletes, moves, newer, fromStdin, leveled       bool
	level                                           int
	excluded, included                              []*glob.Pattern

	progress  *command.Writer
	deflaters [flate.BestCompression + 1]*flate.Writer // by level
}

var zipCommand = command.Define(command.Spec[zipOptions]{
	Name:     "zip",
	Usage:    "[OPTION]... ARCHIVE FILE... [-x GLOB...] [-i GLOB...]",
	Summary:  "Add files to a zip archive, or replace them in it.",
	Failure:  15,
	BadUsage: 16,
	Refused:  "-e --encrypt -P --password -f --freshen -c -z -l -v -o -F -A -J -T --test -n -s -t -b -R -U -g --grow -h -k",
	Rewrite:  func(args []string) []string { return spreadLists(args, "-x", "--exclude", "-i", "--include") },
	Options: func() []command.Option[zipOptions] {
		return []command.Option[zipOptions]{
			command.Flag("-r --recurse-paths", "go into directories", func(o *zipOptions) { o.recursive = true }),
			command.Flag("-j --junk-paths", "store names without their directories", func(o *zipOptions) { o.junk, o.noDirectories = true, true }),
			command.Flag("-D --no-dir-entries", "store no entries for directories", func(o *zipOptions) { o.noDirectories = true }),
			command.Flag("-y --symlinks", "store links as links", func(o *zipOptions) { o.symlinks = true }),
			command.Flag("-q --quiet", "do not name each file", func(o *zipOptions) { o.quiet = true }),
			command.Flag("-u --update", "replace only what is older", func(o *zipOptions) { o.newer = true }),
			command.Flag("-d --delete", "remove the members that match", func(o *zipOptions) { o.deletes = true }),
			command.Flag("-m --move", "remove what was stored", func(o *zipOptions) { o.moves = true }),
			command.Flag("-@ --names-stdin", "read names from stdin", func(o *zipOptions) { o.fromStdin = true }),
			command.Text("-x --exclude=GLOB", "leave out what matches", func(o *zipOptions, v string) { o.excluded = append(o.excluded, compileMember(v)) }),
			command.Text("-i --include=GLOB", "take only what matches", func(o *zipOptions, v string) { o.included = append(o.included, compileMember(v)) }),
			command.Value("-NUM", "the effort, from 0 to 9", func(o *zipOptions, v string) error {
				o.leveled = true
				return setLevel(&o.level, v)
			}),
			command.NoEffect[zipOptions]("-X", "no owners are stored"),
		}
	},
	Run: func(c *command.Call, o *zipOptions) error {
		if len(c.Args) == 0 {
			return command.Usagef("missing archive")
		}
		archive, names := c.Args[0], slices.Clip(c.Args[1:])
		if o.progress = c.Stdout; archive == "-" {
			o.progress = c.Stderr
		} else if c.Stdout.Persist(true); path.Ext(archive) == "" {
			archive += ".zip"
		}
		defer c.Stdout.Persist(false)
		if o.quiet {
			o.progress = discard(c)
		}
		for o.fromStdin && c.Stdin.Peek() != nil {
			line := command.Chomp(c.Stdin.Line('\n'), '\n')
			c.Reserve(len(line) + 32)
			names = append(names, string(line))
		}
		if slices.Contains(names, "-") {
			return command.Unsupported("storing stdin", "a file")
		}
		return o.update(c, archive, names)
	},
})

func compileMember(pattern string) *glob.Pattern {
	return glob.Compile(strings.TrimPrefix(pattern, "./"), 0)
}

func matchesAny(c *command.Call, patterns []*glob.Pattern, name string) bool {
	return slices.ContainsFunc(patterns, func(p *glob.Pattern) bool { return p.Match(&c.Meter, name) })
}

// spreadLists repeats an option that takes a list, which ends at the next option, before each of its values.
func spreadLists(args []string, options ...string) (spread []string) {
	list := ""
	for _, arg := range args {
		switch {
		case slices.Contains(options, arg):
			list = arg
		case list != "" && !strings.HasPrefix(arg, "-"):
			spread = append(spread, list, arg)
		default:
			spread, list = append(spread, arg), ""
		}
	}
	return spread
}

// zipMember is what the archive will hold: a file to store, or else a member that it had.
type zipMember struct {
	name, path string
	info       vfs.Info
	old        *zip.File
}

func (o *zipOptions) update(c *command.Call, archive string, names []string) error {
	var members []zipMember
	if _, err := c.Files.Stat(archive); err == nil && archive != "-" {
		old, err := openZip(c, archive)
		if err != nil {
			return command.Failf(3, "Zip file structure invalid (%s)", archive)
		}
		for _, file := range old.File {
			members = append(members, zipMember{name: file.Name, old: file})
		}
	}
	changed := false
	if o.deletes {
		members, changed = o.delete(c, members, names)
	} else {
		var err error
		if members, err = o.gather(c, members, names, archive); err != nil {
			return err
		}
		changed = slices.ContainsFunc(members, func(m zipMember) bool { return m.path != "" })
	}
	if !changed {
		if !o.newer {
			c.Stdout.PutLine("\nzip error: Nothing to do! (" + archive + ")")
		}
		return command.Exit(12)
	}
	if err := o.save(c, archive, members); err != nil {
		return fmt.Errorf("could not write %s: %w", archive, err)
	}
	for _, member := range slices.Backward(members) {
		if o.moves && member.path != "" {
			if err := c.Files.Remove(member.path); err != nil {
				o.progress.PutLine("\tzip warning: error deleting " + member.path)
			}
		}
	}
	return nil
}

func (o *zipOptions) delete(c *command.Call, members []zipMember, names []string) ([]zipMember, bool) {
	before := len(members)
	for _, name := range names {
		pattern, count := compileMember(name), len(members)
		members = slices.DeleteFunc(members, func(m zipMember) bool {
			matched := pattern.Match(&c.Meter, m.name)
			if matched {
				o.progress.PutLine("deleting: " + m.name)
			}
			return matched
		})
		if len(members) == count {
			o.progress.PutLine("\tzip warning: name not matched: " + name)
		}
	}
	return members, len(members) < before
}

func (o *zipOptions) memberName(e *files.Entry) string {
	name := strings.TrimLeft(e.Path(), "/")
	for strings.HasPrefix(name, "./") {
		name = strings.TrimLeft(name[2:], "/")
	}
	switch {
	case e.IsDir() && (o.noDirectories || name == "." || name == ""):
		return ""
	case e.IsDir():
		return strings.TrimRight(name, "/") + "/"
	}
	return name
}

func (o *zipOptions) gather(c *command.Call, members []zipMember, names []string, archive string) (_ []zipMember, err error) {
	places := make(map[string]int, len(members))
	for i := range members {
		places[members[i].name] = i
	}
	self, _ := c.Files.RealPath(archive)
	walk := files.WalkOptions{Details: true, Follow: files.FollowAll}
	if o.symlinks {
		walk.Follow = files.FollowNone
	}
	for _, root := range names {
		c.Files.Walk(root, walk, func(e *files.Entry) files.Action {
			name := o.memberName(e)
			switch {
			case e.Err != nil || e.IsSymlink() && !o.symlinks:
				o.progress.PutLine("\tzip warning: name not matched: " + e.Path())
			case name == "" || e.RealPath() == self || matchesAny(c, o.excluded, name):
			case len(o.included) == 0 || matchesAny(c, o.included, name):
				if o.junk {
					name = path.Base(name)
				}
				i, known := places[name]
				if c.Reserve(2*len(name) + 512); !known {
					i, places[name], members = len(members), len(members), append(members, zipMember{name: name})
				}
				if m := &members[i]; m.path != "" && m.info.Inode != e.Inode {
					err = command.Failf(16, "cannot repeat names in zip file: %s", name)
				} else if !o.newer || m.old == nil || e.ModTime.Unix() > m.old.Modified.Unix() {
					m.path, m.info = e.Path(), e.Info
				}
			}
			if o.recursive {
				return files.Continue
			}
			return files.Prune
		})
	}
	return members, err
}

func (o *zipOptions) save(c *command.Call, archive string, members []zipMember) error {
	if archive == "-" {
		return o.write(c, c.Stdout, members)
	}
	mode := 0o666 &^ c.Files.Umask
	if old, err := c.Files.Stat(archive); err == nil {
		mode = old.Mode
	}
	out, err := c.Files.Create(archive, vfs.Replace, mode)
	if err != nil {
		return err
	}
	if err := o.write(c, out, members); err != nil {
		out.Discard()
		return err
	}
	return out.Close()
}

func (o *zipOptions) write(c *command.Call, to io.Writer, members []zipMember) (err error) {
	if !o.leveled {
		o.level = 6
	}
	c.Reserve(2 * deflaterSize)
	w := zip.NewWriter(to)
	for i := 0; i < len(members) && err == nil; i++ {
		if members[i].path == "" {
			err = w.Copy(members[i].old)
		} else {
			err = o.store(c, w, &members[i])
		}
	}
	return cmp.Or(err, w.Close())
}

// deflaterFor raises the level for a tiny file, in which the library's fast levels seek no repeats.
func (o *zipOptions) deflaterFor(size int) *flate.Writer {
	level := o.level
	if size < 128 {
		level = max(level, 7)
	}
	if o.deflaters[level] == nil {
		o.deflaters[level], _ = flate.NewWriter(nil, level) // the level is valid
	}
	return o.deflaters[level]
}

// store holds a file whole, since it is stored as it is if compression does not make it smaller.
func (o *zipOptions) store(c *command.Call, w *zip.Writer, m *zipMember) error {
	defer c.ReleaseTo(c.Held())
	var data []byte
	var err error
	if m.info.IsSymlink() {
		var target string
		target, err = c.Files.Readlink(m.path)
		data = []byte(target)
	} else if !m.info.IsDir() {
		data, err = c.Files.ReadFile(&c.Meter, m.path)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	h, how := zipHeader(c, m, data), "stored 0"
	if o.level != 0 && len(data) > 0 {
		packed := stream.NewBuffer(c.Budget)
		defer packed.Free()
		c.Step(4096)
		deflater := o.deflaterFor(len(data))
		deflater.Reset(packed)
		if _, err := (meteredWriter{c, deflater}).Write(data); cmp.Or(err, deflater.Close()) == nil && len(packed.Bytes()) < len(data) {
			how = fmt.Sprintf("deflated %.0f", 100-100*float64(len(packed.Bytes()))/float64(len(data)))
			h.Method, h.ReaderVersion, data = zip.Deflate, 20, packed.Bytes()
		}
	}
	verb := "  adding"
	if h.CompressedSize64 = uint64(len(data)); m.old != nil {
		verb = "updating"
	}
	o.progress.PutLine(verb + ": " + m.name + " (" + how + "%)")
	body, err := w.CreateRaw(h)
	if err == nil {
		_, err = body.Write(data)
	}
	return err
}

// zipHeader fills in what CreateRaw leaves to its caller.
func zipHeader(c *command.Call, m *zipMember, data []byte) *zip.FileHeader {
	const isUTF8 = 0x800
	h := &zip.FileHeader{Name: m.name, CreatorVersion: 30, ReaderVersion: 10, CRC32: crc32.ChecksumIEEE(data), UncompressedSize64: uint64(len(data))}
	if h.SetMode(m.info.Mode); utf8.ValidString(m.name) && utf8.RuneCountInString(m.name) < len(m.name) {
		h.Flags = isUTF8
	}
	t, seconds := m.info.ModTime.In(datetime.Zone(c.Getenv("TZ"))), m.info.ModTime.Unix()
	h.ModifiedDate = uint16(max(t.Year()-1980, 0)<<9 | int(t.Month())<<5 | t.Day()) //nolint:staticcheck // CreateRaw reads only these
	h.ModifiedTime = uint16(t.Hour()<<11 | t.Minute()<<5 | t.Second()/2)            //nolint:staticcheck // as above
	h.Extra = []byte{'U', 'T', 5, 0, 1, byte(seconds), byte(seconds >> 8), byte(seconds >> 16), byte(seconds >> 24)}
	return h
}
