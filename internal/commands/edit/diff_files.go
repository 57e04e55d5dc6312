package edit

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/vfs"
)

// side is one of the two things that are compared.
type side struct {
	vfs.Info
	path   string
	absent bool
	parent *side
}

func (d *differ) differs() { d.c.Status = max(d.c.Status, 1) }

func (d *differ) fail(name string, err error) { d.c.Errorf("%s: %w", name, err) }

func (d *differ) stat(s *side) (err error) {
	switch {
	case s.path == "-":
		s.Mode, s.ModTime = fs.ModeNamedPipe, d.c.Files.Now()
	case s.absent:
	case d.noFollow:
		s.Info, err = d.c.Files.Lstat(s.path)
	default:
		s.Info, err = d.c.Files.Stat(s.path)
	}
	return err
}

func (d *differ) compareNamed(first, second string) {
	sides := [2]*side{{path: first}, {path: second}}
	errs := [2]error{d.stat(sides[0]), d.stat(sides[1])}
	for i, s := range sides {
		other := sides[1-i]
		switch {
		case errs[1-i] != nil:
		case errors.Is(errs[i], vfs.ErrNotExist):
			s.absent = d.absentIsEmpty[i]
		case s.IsDir() && other.path == "-":
			d.c.Errorf("cannot compare '-' to a directory")
			return
		case s.IsDir() && !other.IsDir() && !other.absent:
			s.path = vfs.Join(s.path, path.Base(other.path))
			d.compare(sides)
			return
		}
	}
	d.compare(sides)
}

func (d *differ) compare(sides [2]*side) {
	failed := false
	for _, s := range sides {
		if err := d.stat(s); err != nil {
			d.fail(s.path, err)
			failed = true
		}
	}
	a, b := sides[0], sides[1]
	for i, s := range sides {
		if s.absent {
			s.Mode, s.ModTime = sides[1-i].Mode, time.Unix(0, 0)
		}
	}
	nested := a.parent != nil
	switch {
	case failed:
	case a.IsDir() && b.IsDir() && nested && !d.recursive:
		d.c.Stdout.PutLine("Common subdirectories: " + a.path + " and " + b.path)
	case a.IsDir() && b.IsDir():
		d.compareDirectories(sides)
	case a.IsSymlink() && b.IsSymlink():
		d.compareLinks(a, b)
	case a.IsDir(), b.IsDir(), a.IsSymlink(), b.IsSymlink(), nested && (!a.IsRegular() || !b.IsRegular()):
		d.c.Stdout.PutLine("File " + a.path + " is a " + a.kind() + " while file " + b.path + " is a " + b.kind())
		d.differs()
	default:
		d.compareFiles(sides)
	}
}

func (s *side) kind() string {
	switch {
	case s.IsDir():
		return "directory"
	case s.IsSymlink():
		return "symbolic link"
	case s.Mode&fs.ModeNamedPipe != 0:
		return "fifo"
	case !s.IsRegular():
		return "character special file"
	case s.Size == 0:
		return "regular empty file"
	}
	return "regular file"
}

func (d *differ) compareLinks(a, b *side) {
	first, errA := d.c.Files.Readlink(a.path)
	second, errB := d.c.Files.Readlink(b.path)
	switch {
	case errA != nil:
		d.fail(a.path, errA)
	case errB != nil:
		d.fail(b.path, errB)
	case first != second:
		d.c.Stdout.PutLine("Symbolic links " + a.path + " and " + b.path + " differ")
		d.differs()
	}
}

func (s *side) loops() bool {
	for above := s.parent; above != nil; above = above.parent {
		if above.Inode == s.Inode {
			return true
		}
	}
	return s.absent
}

func (d *differ) compareDirectories(sides [2]*side) {
	if sides[0].loops() && sides[1].loops() {
		d.c.Errorf("%s: recursive directory loop", sides[0].path)
		return
	}
	defer d.c.ReleaseTo(d.c.Held())
	d.c.Reserve(2048 + len(sides[0].path) + len(sides[1].path))
	var lists [2][]vfs.Info
	for i, s := range sides {
		if s.absent {
			continue
		}
		entries, err := d.c.Files.ReadDir(&d.c.Meter, s.path, vfs.Descendants)
		if err != nil {
			d.fail(s.path, err)
			return
		}
		lists[i] = slices.DeleteFunc(entries, func(e vfs.Info) bool {
			return s.parent == nil && e.Name < d.startingFile ||
				slices.ContainsFunc(d.excluded, func(p *glob.Pattern) bool { return p.Match(&d.c.Meter, e.Name) })
		})
	}
	for len(lists[0])+len(lists[1]) > 0 {
		var name string
		if len(lists[1]) == 0 || len(lists[0]) > 0 && lists[0][0].Name < lists[1][0].Name {
			name = lists[0][0].Name
		} else {
			name = lists[1][0].Name
		}
		var children [2]*side
		for i, s := range sides {
			children[i] = &side{path: vfs.Join(s.path, name), parent: s, absent: len(lists[i]) == 0 || lists[i][0].Name != name}
			if !children[i].absent {
				lists[i] = lists[i][1:]
			}
		}
		d.compareChildren(children, name)
	}
}

func (d *differ) compareChildren(children [2]*side, name string) {
	for i, child := range children {
		if child.absent && !d.absentIsEmpty[i] {
			d.c.Stdout.PutLine("Only in " + children[1-i].parent.path + ": " + name)
			d.differs()
			return
		}
	}
	d.compare(children)
}

func (d *differ) label(sides [2]*side, i int) string {
	if i < len(d.labels) {
		return d.labels[i]
	}
	return sides[i].path
}

// exact reports whether every byte counts.
func (d *differ) exact() bool {
	return d.space == 0 && !d.ignoreCase && !d.ignoreBlank && d.trivial == nil && !d.stripCR
}

// printsCommonLines reports whether there is something to print about files that are the same.
func (d *differ) printsCommonLines() bool {
	return !d.brief && (d.format == sideBySideFormat && !d.suppressCommon || d.format == mergedFormat)
}

func (d *differ) compareFiles(sides [2]*side) {
	a, b := sides[0], sides[1]
	regular := a.IsRegular() && b.IsRegular()
	verdict := func(subject, predicate string) {
		d.c.Stdout.PutLine(subject + " " + d.label(sides, 0) + " and " + d.label(sides, 1) + " " + predicate)
	}
	same, binary := false, false
	switch {
	case !d.printsCommonLines() && (a.path == b.path || regular && (a.Inode == b.Inode || a.Content.Same(b.Content))):
		same = true
	case d.brief && d.exact() && regular && a.Size != b.Size:
	default:
		var ok bool
		if same, binary, ok = d.compareContents(sides); !ok {
			return
		}
	}
	switch {
	case same && d.reportSame:
		verdict("Files", "are identical")
	case same:
	case d.brief:
		verdict("Files", "differ")
	case binary:
		verdict("Binary files", "differ")
	}
	if !same {
		d.differs()
	}
}

// sniffed is how much of a file is searched for the NUL that makes it binary.
const sniffed = 4096

func (d *differ) compareContents(sides [2]*side) (same, binary, ok bool) {
	defer d.c.ReleaseTo(d.c.Held())
	var inputs [2]*command.Reader
	var contents [2][]byte
	for i, s := range sides {
		name := s.path
		if s.absent {
			name = "/dev/null"
		}
		in, err := d.c.Open(name)
		if err != nil {
			d.fail(s.path, err)
			return false, false, false
		}
		defer d.c.Close(in)
		head := in.Peek()
		inputs[i], binary = in, binary || !d.asText && bytes.IndexByte(head[:min(len(head), sniffed)], 0) >= 0
	}
	bytewise := binary || d.brief && d.exact()
	if bytewise {
		same = sameBytes(inputs[0], inputs[1])
	} else if contents[0] = inputs[0].All(&d.c.Meter); inputs[0] == inputs[1] {
		contents[1] = contents[0]
	} else {
		contents[1] = inputs[1].All(&d.c.Meter)
	}
	for i, in := range inputs {
		if err := in.Err(); err != nil {
			d.fail(sides[i].path, err)
			return false, false, false
		}
	}
	if !bytewise {
		same = bytes.Equal(contents[0], contents[1]) && !d.printsCommonLines() || d.compareTexts(sides, contents)
	}
	return same, binary, true
}

func sameBytes(first, second *command.Reader) bool {
	for first != second {
		a, b := first.Peek(), second.Peek()
		n := min(len(a), len(b))
		if n == 0 || !bytes.Equal(a[:n], b[:n]) {
			return cmp.Or(len(a), len(b)) == 0
		}
		first.Consume(n)
		second.Consume(n)
	}
	return true
}
