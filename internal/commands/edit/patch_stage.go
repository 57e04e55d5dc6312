package edit

import (
	"io/fs"
	"path"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

// stage holds patch's changes until the end, so that a run that a limit stops has made none.
type stage struct {
	c     *command.Call
	files map[string]*stagedFile
	order []string
}

type stagedFile struct {
	content []byte
	mode    fs.FileMode
	exists  bool
	// arrived marks the new name of a file that was renamed or copied.
	arrived bool
}

func (s *stage) exists(name string) bool {
	if file := s.files[path.Clean(name)]; file != nil {
		return file.exists
	}
	_, err := s.c.Files.Lstat(name)
	return err == nil
}

// read returns a file as the patch has left it so far. The source of a rename is not what another has put in its place.
func (s *stage) read(name string, moving bool) (file stagedFile, err error) {
	info, err := s.c.Files.Lstat(name)
	if staged := s.files[path.Clean(name)]; staged != nil && (err != nil || !moving || !staged.arrived) {
		return *staged, nil
	}
	if err != nil {
		return file, nil //nolint:nilerr // the file is missing, and may be created
	}
	if file.exists, file.mode = true, info.Mode; info.IsRegular() {
		file.content, err = s.c.Files.ReadFile(&s.c.Meter, name)
	}
	return file, err
}

func (s *stage) put(name string, file stagedFile) {
	if s.files[path.Clean(name)] == nil {
		s.c.Reserve(256 + len(name))
		s.order = append(s.order, name)
	}
	s.files[path.Clean(name)] = &file
}

// vacate removes the old name of a renamed file, unless another file has taken it.
func (s *stage) vacate(name string) {
	_, err := s.c.Files.Lstat(name)
	if file := s.files[path.Clean(name)]; file == nil || !file.arrived || err != nil {
		s.put(name, stagedFile{})
	}
}

// extend adds to a file that starts empty the first time.
func (s *stage) extend(name string, data []byte) {
	file := stagedFile{exists: true, mode: 0o666 &^ s.c.Files.Umask}
	if staged := s.files[path.Clean(name)]; staged != nil {
		file.content = staged.content
	}
	file.content = budget.Append(&s.c.Meter, file.content, data...)
	s.put(name, file)
}

// backUp keeps a file, unless this run has already changed it.
func (s *stage) backUp(name, backup string, old stagedFile) {
	if s.files[path.Clean(name)] != nil {
		return
	}
	if !old.exists {
		old = stagedFile{exists: true, mode: 0o666 &^ s.c.Files.Umask}
	}
	s.put(backup, old)
}

// publish writes every file before it closes any, since only closing makes a change.
func (s *stage) publish() (err error) {
	outputs := make([]*files.Output, len(s.order))
	for i, name := range s.order {
		if file := s.files[path.Clean(name)]; file.exists {
			if outputs[i], err = s.create(name, file.mode&files.ModeBits); err != nil {
				return fatal("Can't create file %s : %v", name, err)
			}
			outputs[i].Put(file.content)
		}
	}
	s.c.Files.Flush()
	s.c.Files.Exempt(func() {
		for i, name := range s.order {
			var failure error
			if outputs[i] != nil {
				failure = outputs[i].Close()
			} else {
				failure = s.remove(name)
			}
			if failure != nil && err == nil {
				err = fatal("Can't change file %s : %v", name, failure)
			}
		}
	})
	return err
}

func (s *stage) create(name string, mode fs.FileMode) (*files.Output, error) {
	if _, isDescriptor := files.DescriptorNamed(name); !isDescriptor {
		if err := s.c.Files.MkdirAll(path.Dir(name)); err != nil {
			return nil, err
		}
	}
	return s.c.Files.Create(name, vfs.Replace, mode)
}

// remove removes a file, and the directories that this leaves empty.
func (s *stage) remove(name string) error {
	if err := s.c.Files.Remove(name); err != nil && !vfs.Missing(err) {
		return err
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if info, err := s.c.Files.Lstat(dir); err != nil || !info.IsDir() || s.c.Files.Remove(dir) != nil {
			break
		}
	}
	return nil
}
