package files

import (
	"crypto/rand"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// descriptorAt recognises the names under which descriptors are reached.
func descriptorAt(path string) (int, bool) {
	name, ok := strings.CutPrefix(path, "/dev/")
	if !ok {
		return 0, false
	}
	switch name {
	case "stdin":
		return 0, true
	case "stdout":
		return 1, true
	case "stderr":
		return 2, true
	}
	digits, ok := strings.CutPrefix(name, "fd/")
	fd, err := strconv.ParseUint(digits, 10, 16)
	return int(fd), ok && err == nil
}

func (f *Files) statDescriptor(fd int) (vfs.Info, error) {
	r, w := f.descriptors.Descriptor(fd)
	if r == nil && w == nil {
		return vfs.Info{}, vfs.ErrNotExist
	}
	if info, ok := InfoOf(r); ok {
		return info, nil
	}
	return vfs.Info{Name: strconv.Itoa(fd), Mode: fs.ModeNamedPipe | 0o600, Links: 1, Inode: 1<<63 | uint64(fd)}, nil
}

// openDevice opens what is not a file of a store for reading; ok is false for any other path.
func (f *Files) openDevice(path string) (r *stream.Reader, ok bool, err error) {
	b := f.view.budget
	if fd, ok := descriptorAt(path); ok {
		if r, _ = f.descriptors.Descriptor(fd); r == nil {
			return nil, true, vfs.ErrNotExist
		}
		return stream.NewReader(b, &borrowed{r}), true, nil
	}
	switch path {
	case "/dev/null":
		return stream.FromBytes(b, nil), true, nil
	case "/dev/zero", "/dev/full":
		return stream.NewReader(b, zeros{}), true, nil
	case "/dev/urandom", "/dev/random":
		return stream.NewReader(b, new(noise)), true, nil
	}
	return nil, false, nil
}

// createDevice is openDevice for writing.
func (f *Files) createDevice(path string) (w *stream.Writer, ok bool, err error) {
	if fd, ok := descriptorAt(path); ok {
		if _, w = f.descriptors.Descriptor(fd); w == nil {
			return nil, true, vfs.ErrNotExist
		}
		return w, true, nil
	}
	switch path {
	case "/dev/null", "/dev/zero", "/dev/urandom", "/dev/random":
		return stream.Direct(f.view.budget, stream.Discard), true, nil
	case "/dev/full":
		return stream.Direct(f.view.budget, stream.TargetFunc(func([]byte) error { return vfs.ErrNoSpace })), true, nil
	case "/dev/tty":
		return nil, true, vfs.ErrNoDevice
	}
	return nil, false, nil
}

// DescriptorNamed returns the descriptor that a path such as /dev/stderr names.
func DescriptorNamed(path string) (int, bool) { return descriptorAt(path) }

// borrowed reads from a descriptor that stays open when it is closed.
type borrowed struct{ from *stream.Reader }

func (b *borrowed) Next() ([]byte, error) {
	if chunk := b.from.Chunk(); chunk != nil {
		return chunk, nil
	}
	if err := b.from.Err(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

func (*borrowed) Close() {}

var zeroBlock [stream.BlockSize]byte

type zeros struct{}

func (zeros) Next() ([]byte, error) { return zeroBlock[:], nil }
func (zeros) Close()                {}

type noise [2048]byte

func (n *noise) Next() ([]byte, error) {
	_, err := rand.Read(n[:])
	return n[:], err
}

func (*noise) Close() {}
