package archive

import (
	"archive/tar"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/vfs"
)

var errNotTar = errors.New("This does not look like a tar archive") //nolint:staticcheck // GNU's wording

type tarReader struct {
	*tarOptions
	extractor
	lister tarLister
	warned bool
}

func (o *tarOptions) read(c *command.Call) error {
	in, err := c.Open(cmp.Or(o.archive, "-"))
	if err != nil {
		return cannot(o.archive, "open", err)
	}
	r := tarReader{tarOptions: o, lister: tarLister{to: c.Stdout, detail: o.verbose, numeric: o.numeric}}
	if err := r.prepare(c); err != nil {
		return err
	}
	if in.Peek() == nil {
		c.Report(cmp.Or(in.Err(), errNotTar))
		return nil
	}
	source, err := o.decompressed(c, in)
	if err == nil {
		err = r.readMembers(c, source)
	}
	if r.finish(c); err != nil {
		return err
	}
	for _, member := range o.members {
		if !member.found && !o.wildcards && glob.HasMeta(member.name, 0) {
			c.Warnf("Pattern matching characters used in file names")
			c.Warnf("Use --wildcards to enable pattern matching, or --no-wildcards to suppress this warning")
		}
		if !member.found {
			c.Errorf("%s: Not found in archive", member.name)
		}
	}
	return nil
}

func (r *tarReader) prepare(c *command.Call) (err error) {
	for i := range r.members {
		member := &r.members[i]
		if r.dir = r.members[0].dir; member.dir != r.dir {
			return command.Unsupported("-C between the names to extract", "one -C before them")
		}
		if name := strings.TrimRight(member.name, "/"); r.wildcards {
			c.ReserveEach(len(name), glob.SizeFactor)
			member.pattern = glob.Compile(name, 0)
		}
	}
	switch {
	case r.mode == 't':
		r.lister.detail++
	case r.absolute:
		return command.Unsupported("extracting with -P", "-C /")
	case r.toStdout:
		r.lister.to = c.Stderr
	default:
		c.Stdout.Persist(true)
		if r.root, err = c.Files.RealPath(cmp.Or(r.dir, ".") + "/."); err != nil {
			return cannot(r.dir, "open", err)
		}
	}
	return nil
}

func (o *tarOptions) decompressed(c *command.Call, in *command.Reader) (io.Reader, error) {
	switch {
	case o.gzipped || startsWith(in, gzipMagic):
		c.Reserve(inflaterSize)
		z, err := gzip.NewReader(in)
		if err != nil {
			return nil, errors.New("gzip: " + gzipFailure(err))
		}
		return meteredReader{c, z}, nil
	case o.bzipped || startsWith(in, "BZh91AY"):
		c.Reserve(bzip2Size)
		return meteredReader{c, bzip2.NewReader(in)}, nil
	case startsWith(in, "\xfd7zXZ") || startsWith(in, "\x28\xb5\x2f\xfd"):
		return nil, command.Unsupported("compression with xz or zstd", "")
	}
	return in, nil
}

func (r *tarReader) readMembers(c *command.Call, source io.Reader) error {
	const headerSize = 4 << 20 // the most that the library holds for long names and sparse maps
	c.Reserve(min(headerSize, int(c.Available()/4)))
	archive := tar.NewReader(source)
	for count := 0; ; count++ {
		c.Step(512)
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// Reading to the end checks the checksum of compressed data, and lets a writer finish.
			if _, err = r.copy(c, discard(c), source); err != nil && !errors.Is(err, gzip.ErrHeader) {
				return errors.New("gzip: " + gzipFailure(err))
			}
			return nil
		case err != nil && count == 0:
			c.Report(errNotTar)
			return nil
		case err == nil && h.Typeflag != tar.TypeXGlobalHeader && r.selects(c, h.Name):
			r.lister.put(c, h)
			err = r.take(c, h, archive)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("Unexpected EOF in archive") //nolint:staticcheck // GNU's wording
		} else if err != nil {
			return err
		}
	}
}

func (r *tarReader) selects(c *command.Call, name string) bool {
	selected := len(r.members) == 0 && !r.listed
	for i := range r.members {
		member := &r.members[i]
		if c.Scan(len(name)); matchesLeading(name, func(name string) bool {
			return name == strings.TrimRight(member.name, "/") || r.wildcards && member.pattern.Match(&c.Meter, name)
		}) {
			member.found, selected = true, true
		}
	}
	return selected && !excludes(c, r.excluded, name)
}

// stripped returns "" if nothing is left of the name.
func (r *tarReader) stripped(name string) string {
	name = strings.TrimLeft(name, "/")
	for i := 0; i < r.strip && name != ""; i++ {
		_, name, _ = strings.Cut(name, "/")
		name = strings.TrimLeft(name, "/")
	}
	return name
}

// take returns only the errors that end the archive.
func (r *tarReader) take(c *command.Call, h *tar.Header, content io.Reader) error {
	name := r.stripped(h.Name)
	if strings.HasPrefix(h.Name, "/") && !r.warned && !r.absolute {
		r.warned = true
		c.Warnf("Removing leading `/' from member names")
	}
	switch {
	case r.mode == 't' || name == "":
		return nil
	case hasDotDot(h.Name):
		c.Errorf("%s: Member name contains '..'", h.Name)
		return nil
	case r.toStdout:
		_, err := r.copy(c, c.Stdout, content)
		return err
	}
	at, err := r.place(c, name)
	if err == nil {
		err = r.extract(c, at, h, content)
	}
	_, refused := errors.AsType[*vfs.Refusal](err)
	if _, ofFile := errors.AsType[vfs.Errno](err); ofFile || refused || errors.Is(err, errOutside) {
		c.Report(cannot(name, "open", err))
		return nil
	}
	return err
}

func (r *tarReader) extract(c *command.Call, at string, h *tar.Header, content io.Reader) error {
	mode, modified := h.FileInfo().Mode().Perm(), h.ModTime
	if !r.permissions {
		mode &^= c.Files.Umask
	}
	if r.touch {
		modified = time.Time{}
	}
	if r.keep || r.skip {
		if old, err := c.Files.Lstat(at); err == nil && (r.skip || old.IsDir()) {
			return nil
		} else if err == nil {
			return vfs.ErrExist
		}
	}
	switch h.Typeflag {
	case tar.TypeDir:
		return r.makeDirectory(c, at, mode, modified)
	case tar.TypeSymlink:
		return r.makeSymlink(c, at, h.Linkname)
	case tar.TypeLink:
		existing, err := r.place(c, r.stripped(h.Linkname))
		if err != nil || existing == at {
			return err
		}
		if _, err := c.Files.Lstat(existing); err != nil {
			return err
		}
		return cmp.Or(r.vacate(c, at), c.Files.Link(existing, at))
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return fmt.Errorf("a device or a FIFO: %w", vfs.ErrNotPermitted)
	}
	return r.makeFile(c, at, content, mode, modified)
}
