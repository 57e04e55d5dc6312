package files

import (
	"errors"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// OpenBoth opens a file for reading and writing at one position, as <> does. A store takes new content only whole or
// at its end, so each write within the file publishes all of it again.
func (f *Files) OpenBoth(path string) (*stream.Reader, *Output, error) {
	out, err := f.Create(path, vfs.Append, 0o666)
	if err != nil {
		return nil, nil, err
	}
	isDevice := out.file == nil
	if !isDevice {
		err = out.Close()
	}
	r, openErr := f.Open(path)
	if err = errors.Join(err, openErr); err != nil || isDevice {
		return r, out, err
	}
	source, _ := r.Source().(*fileSource)
	files := f.view.At("/", f.Umask, f.descriptors)
	return r, &Output{Writer: stream.Direct(f.view.budget, stream.TargetFunc(func(p []byte) error {
		if source.path == "" {
			return &vfs.Refusal{Reason: "writing to a removed file that was opened with <> is not supported"}
		}
		defer files.CloseAll()
		err := files.overwriteAt(source.path, source.offset-int64(r.Buffered()), p)
		r.Skip(int64(len(p)))
		if ahead := int64(r.Buffered()); ahead > 0 { // what was read ahead may be out of date
			r.Consume(int(ahead))
			r.Skip(-ahead)
		}
		return err
	}))}, nil
}

func (f *Files) overwriteAt(path string, offset int64, p []byte) error {
	old, err := f.Open(path)
	if err != nil {
		return err
	}
	if size, _ := old.Remaining(); offset >= size {
		return f.WriteFile(path, p, vfs.Append, 0o666)
	}
	info, _ := InfoOf(old)
	readers := f.view.readers
	f.view.readers = nil // they go on with the new file, as they would with the same inode
	defer func() {
		for _, reader := range readers {
			reader.stale = reader.stale || reader.path == path
		}
		f.view.readers = append(readers, f.view.readers...)
	}()
	out, err := f.Create(path, vfs.Replace, info.Mode)
	if err != nil {
		return err
	}
	for chunk := old.Peek(); offset > 0 && chunk != nil; chunk = old.Peek() {
		n := int(min(int64(len(chunk)), offset))
		out.Put(chunk[:n])
		old.Consume(n)
		offset -= int64(n)
	}
	out.Put(p)
	old.Skip(int64(len(p)))
	out.Copy(old)
	return out.Close()
}
