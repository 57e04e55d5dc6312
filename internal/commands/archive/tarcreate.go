package archive

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

type tarWriter struct {
	*tarOptions
	copier
	lister   tarLister
	out      *tar.Writer
	self     string            // the archive's real path
	links    map[uint64]string // the first names of files that have several
	stripped string            // the last prefix that was warned of
	modified time.Time
	stored   []string
}

func (o *tarOptions) checkCreation() error {
	switch suffix := path.Ext(o.archive); {
	case len(o.members) == 0 && !o.listed:
		return command.Usagef("Cowardly refusing to create an empty archive")
	case o.bzipped || o.auto && slices.Contains([]string{".bz2", ".tbz", ".tbz2", ".xz", ".txz", ".zst", ".lz", ".lzma", ".Z"}, suffix):
		return command.Unsupported("compression other than gzip", "-z")
	case o.auto && (suffix == ".gz" || suffix == ".tgz"):
		o.gzipped = true
	}
	if o.mode == 'r' && (o.gzipped || cmp.Or(o.archive, "-") == "-") {
		return command.Usagef("Cannot update compressed archives, or those on stdin")
	}
	return nil
}

func (o *tarOptions) create(c *command.Call) (err error) {
	if err := o.checkCreation(); err != nil {
		return err
	}
	w := tarWriter{tarOptions: o, lister: tarLister{to: c.Stdout, detail: o.verbose, numeric: o.numeric}, links: map[uint64]string{}}
	if o.time != "" {
		if w.modified, err = datetime.Parse(o.time, datetime.Zone(c.Getenv("TZ")), c.Shell.Now); err != nil {
			return command.Usagef("--mtime: %v", err)
		}
	}
	if cmp.Or(o.archive, "-") == "-" {
		w.lister.to = c.Stderr
		err = w.write(c, c.Stdout)
	} else {
		err = w.writeFile(c)
	}
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(w.stored) {
		if err := c.Files.Remove(name); err != nil {
			c.Report(cannot(name, "unlink", err))
		}
	}
	return nil
}

func (w *tarWriter) writeFile(c *command.Call) error {
	c.Stdout.Persist(true)
	w.self, _ = c.Files.RealPath(w.archive)
	way, mode := vfs.Overwrite, 0o666&^c.Files.Umask
	if old, err := c.Files.Stat(w.archive); err == nil && old.IsRegular() && w.mode == 'r' {
		way, mode, w.archive = vfs.Replace, old.Mode, w.self
	} else {
		w.mode = 'c'
	}
	out, err := c.Files.Create(w.archive, way, mode)
	if err != nil {
		return cannot(w.archive, "open", err)
	}
	if err := w.write(c, out.Writer); err != nil {
		out.Discard()
		return err
	}
	return out.Close()
}

func (w *tarWriter) write(c *command.Call, to *command.Writer) error {
	const recordSize = 10240
	var z *gzip.Writer
	counted := countingWriter{w: to}
	if w.gzipped {
		z = newGzipWriter(c, to, gzip.DefaultCompression)
		counted.w = meteredWriter{c, z}
	}
	if w.out = tar.NewWriter(&counted); w.mode == 'r' {
		if err := w.copyOld(c); err != nil {
			return err
		}
	}
	for _, member := range w.members {
		if err := w.addTree(c, member); err != nil {
			return err
		}
	}
	err := w.out.Close()
	if err == nil {
		_, err = counted.Write(make([]byte, (recordSize-counted.n%recordSize)%recordSize))
	}
	if err == nil && z != nil {
		err = z.Close()
	}
	return err
}

func (w *tarWriter) copyOld(c *command.Call) error {
	in, err := c.Files.Open(w.archive)
	if err != nil {
		return cannot(w.archive, "open", err)
	}
	defer in.Close()
	for old := tar.NewReader(in); ; {
		header, err := old.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errNotTar
		}
		if err = w.out.WriteHeader(header); err == nil {
			_, err = w.copy(c, w.out, old)
		}
		if err != nil {
			return err
		}
	}
}

func (w *tarWriter) addTree(c *command.Call, member tarMember) (err error) {
	if member.dir != "" {
		if _, err := c.Files.Stat(member.dir + "/."); err != nil {
			return cannot(member.dir, "open", err)
		}
	}
	walk := files.WalkOptions{Details: true}
	if w.follow {
		walk.Follow = files.FollowAll
	}
	root := under(member.dir, member.name)
	c.Files.Walk(root, walk, func(e *files.Entry) files.Action {
		switch name := e.Path()[len(root)-len(member.name):]; {
		case excludes(c, w.excluded[:member.excluded], name):
			return files.Prune
		case e.Err != nil && e.IsDir():
			c.Report(cannot(name, "open", e.Err))
		case e.Err != nil:
			c.Report(cannot(name, "stat", e.Err))
		case e.RealPath() == w.self:
			c.Warnf("%s: file is the archive; not dumped", name)
		default:
			err = w.add(c, name, e)
		}
		if err != nil {
			return files.Stop
		} else if w.flat {
			return files.Prune
		}
		return files.Continue
	})
	return err
}

// safeName removes what would lead outside the directory of an extraction.
func (w *tarWriter) safeName(c *command.Call, name string) string {
	safe := name
	if i := strings.LastIndex("/"+name+"/", "/../"); i >= 0 {
		safe = name[i+2:]
	}
	if safe = strings.TrimLeft(safe, "/"); w.absolute {
		return name
	}
	if prefix := name[:len(name)-len(safe)]; prefix != "" && prefix != w.stripped {
		w.stripped = prefix
		c.Warnf("Removing leading `%s' from member names", prefix)
	}
	return cmp.Or(safe, ".")
}

// identity reads --owner or --group.
func (w *tarWriter) identity(text string) (name string, id int) {
	name, number, _ := strings.Cut(cmp.Or(text, "agent"), ":")
	id, err := strconv.Atoi(cmp.Or(number, name))
	switch {
	case name == "root" || name == "0":
		name = "root"
	case err != nil:
		id = 1000
	case number == "":
		name = ""
	}
	if w.numeric {
		return "", id
	}
	return name, id
}

// add returns only the errors that end the archive.
func (w *tarWriter) add(c *command.Call, name string, e *files.Entry) (err error) {
	c.Step(512)
	h := tar.Header{Name: w.safeName(c, name), Mode: int64(filemode.ToOctal(e.Mode)), Format: tar.FormatGNU}
	h.ModTime = cmp.Or(w.modified, e.ModTime).Truncate(time.Second)
	h.Uname, h.Uid = w.identity(w.owner)
	h.Gname, h.Gid = w.identity(w.group)
	var content *command.Reader
	switch {
	case e.IsDir():
		h.Typeflag, h.Name, name = tar.TypeDir, strings.TrimRight(h.Name, "/")+"/", strings.TrimRight(name, "/")+"/"
	case e.IsSymlink():
		h.Typeflag = tar.TypeSymlink
		h.Linkname, err = c.Files.Readlink(e.Path())
	case !e.IsRegular():
		err = vfs.ErrInvalid
	case w.links[e.Inode] != "":
		h.Typeflag, h.Linkname = tar.TypeLink, w.links[e.Inode]
	default:
		if content, err = c.Files.Open(e.Path()); err == nil {
			defer content.Close()
			h.Size, _ = content.Remaining()
		}
	}
	if err != nil {
		c.Report(cannot(name, "open", err))
		return nil
	}
	if content != nil && e.Links > 1 {
		c.Reserve(len(name) + 64)
		w.links[e.Inode] = h.Name
	}
	if w.removes {
		c.Reserve(len(e.Path()) + 32)
		w.stored = append(w.stored, e.Path())
	}
	if err = w.out.WriteHeader(&h); err == nil && content != nil {
		_, err = w.copy(c, w.out, io.LimitReader(content, h.Size))
	}
	h.Name = name
	w.lister.put(c, &h)
	return err
}
