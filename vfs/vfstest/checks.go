package vfstest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/vfs"
)

func entries(s *session) {
	s.make("/b", "/a/", "/a.b", "/a/x", "/B", "/new\nline", "/-'%_\xff")
	s.lists("/-'%_\xff /B /a /a/x /a.b /b /new\nline")
	s.must(s.Chmod(s.ctx, "/b", 0o751))
	s.must(s.Chtimes(s.ctx, "/b", moment.Add(time.Hour)))
	if info := s.stat("/b"); info.Name != "b" || info.Mode != 0o751 || !info.ModTime.Equal(moment.Add(time.Hour)) || info.Links != 1 {
		s.Errorf("/b is %+v", info)
	}
	if info := s.stat("/a"); info.Mode != fs.ModeDir|0o755 || info.Inode == s.stat("/b").Inode {
		s.Errorf("/a is %+v", info)
	}
	s.must(s.Remove(s.ctx, "/a/x", moment))
	s.must(s.Remove(s.ctx, "/a", moment))
	s.lists("/-'%_\xff /B /a.b /b /new\nline")
}

func failures(s *session) {
	s.make("/d/", "/d/f")
	_, err := s.Lstat(s.ctx, "/missing/f")
	s.want(err, vfs.ErrNotExist)
	_, err = s.Open(s.ctx, "/d")
	s.want(err, vfs.ErrIsDir)
	_, err = s.ReadDir(s.ctx, "/d/f", 0)
	s.want(err, vfs.ErrNotDir)
	_, err = s.Readlink(s.ctx, "/d/f")
	s.want(err, vfs.ErrInvalid)
	s.want(s.Mkdir(s.ctx, "/d/f", 0o755, moment), vfs.ErrExist)
	s.want(s.Mkdir(s.ctx, "/missing/d", 0o755, moment), vfs.ErrNotExist)
	s.want(s.Remove(s.ctx, "/d", moment), vfs.ErrNotEmpty)
	s.want(s.Remove(s.ctx, "/missing", moment), vfs.ErrNotExist)
	s.want(s.put("/d/f", "", vfs.Exclusive), vfs.ErrExist)
	s.want(s.put("/d", "", vfs.Replace), vfs.ErrIsDir)
	s.lists("/d /d/f")
}

func publication(s *session) {
	s.make("/f")
	s.must(s.Chmod(s.ctx, "/f", 0o700))
	before, err := s.Open(s.ctx, "/f")
	s.must(err)
	defer before.Close()
	draft, err := s.Draft(s.ctx, "/f")
	s.must(err)
	defer draft.Close()
	large := strings.Repeat("0123456789abcdef", 100_000)
	s.must(draft.Append(s.ctx, []byte(large)))
	s.must(s.Commit(s.ctx))
	s.must(draft.Append(s.ctx, []byte("end")))
	s.holds("/f", "/f")
	s.lists("/f")
	if piece, err := draft.Read(s.ctx, int64(len(large)), 10); err != nil || !strings.HasPrefix("end", string(piece)) || draft.Info().Size != int64(len(large)+3) {
		s.Fatalf("the draft reads %q, %v", piece, err)
	}
	s.must(draft.Publish(s.ctx, "/f", vfs.Publication{Mode: 0o644, ModTime: moment}))
	s.must(s.put("/f", "!", vfs.Append))
	s.holds("/f", large+"end!")
	if piece, err := before.Read(s.ctx, 0, 10); string(piece) != "/f" || s.stat("/f").Mode != 0o700 {
		s.Errorf("the old file reads %q, %v, and the new one has mode %v", piece, err, s.stat("/f").Mode)
	}
	if s.must(s.put("/f", "", vfs.Replace)); s.stat("/f").Mode != 0o644 {
		s.Errorf("a replacement has mode %v", s.stat("/f").Mode)
	}
	s.holds("/f", "")
}

func reads(s *session) {
	data := make([]byte, 3_000_001)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	s.must(s.put("/f", string(data), vfs.Overwrite))
	s.must(s.Commit(s.ctx))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			file, err := s.Open(s.ctx, "/f")
			if err != nil {
				s.Error(err)
				return
			}
			defer file.Close()
			for _, offset := range []int64{2_999_999, 0, 65535, 1 << 20, 7} {
				if piece, err := file.Read(s.ctx, offset, 1000); err != nil || len(piece) == 0 || len(piece) > 1000 || !bytes.HasPrefix(data[offset:], piece) {
					s.Errorf("at %d: %d bytes, %v", offset, len(piece), err)
				}
			}
			if _, err := file.Read(s.ctx, int64(len(data)), 1); !errors.Is(err, io.EOF) {
				s.Errorf("at the end: %v", err)
			}
		})
	}
	group.Wait()
}

func links(s *session) {
	s.make("/d/", "/f")
	s.must(s.Symlink(s.ctx, "../f", "/d/s", moment))
	info := s.stat("/d/s")
	if target, err := s.Readlink(s.ctx, "/d/s"); target != "../f" || !info.IsSymlink() || info.Size != 4 {
		s.Errorf("the link is %q, %v, %+v", target, err, info)
	}
	s.must(s.Link(s.ctx, "/f", "/d/h", moment))
	if f, h := s.stat("/f"), s.stat("/d/h"); f.Inode != h.Inode || f.Links != 2 || h.Name != "h" {
		s.Errorf("the names are %+v and %+v", f, h)
	}
	want := "/f"
	if !s.store.Traits().Immediate { // a host's file is replaced, so that no name outside is changed
		want = "new"
		s.must(s.put("/f", want, vfs.Overwrite))
	}
	s.must(s.Remove(s.ctx, "/f", moment))
	if s.holds("/d/h", want); s.stat("/d/h").Links != 1 {
		s.Errorf("the last name is %+v", s.stat("/d/h"))
	}
}

func rename(s *session) {
	s.make("/a/", "/a/b/", "/a/b/f", "/empty/", "/full/", "/full/f", "/g", "/h")
	s.want(s.Rename(s.ctx, "/a", "/full", moment), vfs.ErrNotEmpty)
	s.want(s.Rename(s.ctx, "/a", "/g", moment), vfs.ErrNotDir)
	s.want(s.Rename(s.ctx, "/g", "/a", moment), vfs.ErrIsDir)
	s.want(s.Rename(s.ctx, "/a", "/a/b/c", moment), vfs.ErrInvalid)
	s.must(s.Rename(s.ctx, "/a", "/empty", moment))
	s.must(s.Rename(s.ctx, "/g", "/h", moment))
	s.lists("/empty /empty/b /empty/b/f /full /full/f /h")
	s.holds("/empty/b/f", "/a/b/f")
	s.holds("/h", "/g")
}

func transactions(s *session) {
	s.make("/kept")
	s.must(s.Commit(s.ctx))
	begin(s.T, s.store, nil).lists("/kept")
	if s.store.Traits().Immediate {
		return
	}
	s.make("/lost")
	s.must(s.put("/kept", "more", vfs.Append))
	begin(s.T, s.store, nil).lists("/kept")
	s.must(s.Rollback(s.ctx))
	s.lists("/kept")
	s.holds("/kept", "/kept")

	other := begin(s.T, s.store, nil)
	other.must(other.put("/kept", "theirs", vfs.Overwrite))
	other.must(other.Commit(s.ctx))
	s.want(s.put("/kept", "ours", vfs.Overwrite), vfs.ErrStale)
}

func quota(outer *session) {
	q := &vfs.Quota{Limit: 100_000}
	s := begin(outer.T, outer.store, q)
	empty := q.Used
	for range 10 {
		s.must(s.put("/f", strings.Repeat("x", 40_000), vfs.Overwrite))
	}
	s.want(s.put("/g", strings.Repeat("y", 70_000), vfs.Overwrite), vfs.ErrQuota)
	if s.must(s.Remove(s.ctx, "/f", moment)); q.Used != empty {
		s.Errorf("%d bytes are used once all is removed, and %d were at first", q.Used, empty)
	}
	var err error
	for i := 0; i < 1000 && err == nil; i++ {
		err = s.Mkdir(s.ctx, fmt.Sprint("/", i), 0o755, moment)
	}
	s.want(err, vfs.ErrQuota)
}

func fastPaths(s *session) {
	s.make("/a/", "/a/b/", "/a/b/f", "/a/needle", "/a.b")
	if searcher, ok := s.Tx.(vfs.Searcher); ok {
		sieve, err := searcher.Search(s.ctx, "/", vfs.Query{{"absent", "NEEDLE"}})
		if !errors.Is(err, errors.ErrUnsupported) && (err != nil || !sieve(s.stat("/a/needle").Content) || !sieve(vfs.ContentID{})) {
			s.Errorf("the sieve loses a match: %v", err)
		}
	}
	if s.stat("/a/b/f").Content.Same(s.stat("/a.b").Content) {
		s.Error("different files have the same content identity")
	}
	if copier, ok := s.Tx.(vfs.TreeCopier); ok {
		s.must(copier.CopyTree(s.ctx, s.Tx, "/a", "/c", vfs.Copy{Now: moment.Add(time.Hour), Umask: 0o077}))
		s.must(s.put("/a/b/f", "+", vfs.Append))
		s.holds("/c/b/f", "/a/b/f")
		if info := s.stat("/c/needle"); info.Mode != 0o600 || !info.ModTime.After(moment) || info.Inode == s.stat("/a/needle").Inode {
			s.Errorf("the copy is %+v", info)
		}
		s.must(vfs.RemoveAll(s.ctx, s.Tx, "/c", moment))
	}
	if remover, ok := s.Tx.(vfs.TreeRemover); ok {
		s.must(s.Chmod(s.ctx, "/a/b", 0o555))
		s.want(remover.RemoveTree(s.ctx, "/a", moment), errors.ErrUnsupported)
		s.must(s.Chmod(s.ctx, "/a/b", 0o755))
		s.must(remover.RemoveTree(s.ctx, "/a", moment))
		s.lists("/a.b")
	}
}

func concurrentAppends(s *session) {
	s.must(s.put("/log", "", vfs.Exclusive))
	s.must(s.Commit(s.ctx))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 25 {
				if err := vfs.Update(s.ctx, s.store, func(tx vfs.Tx) error {
					return vfs.Put(s.ctx, tx, "/log", []byte("line\n"), vfs.Publication{Way: vfs.Append, ModTime: moment})
				}); err != nil {
					s.Error(err)
				}
			}
		})
	}
	group.Wait()
	begin(s.T, s.store, nil).holds("/log", strings.Repeat("line\n", 100))
}

// manyDirectories has more of them than a store would keep at hand, read side by side and then replaced.
func manyDirectories(s *session) {
	var listings []vfs.Listing
	for i := range 100 {
		dir := fmt.Sprintf("/%d/d", i)
		s.make(dir[:len(dir)-1], dir+"/", dir+"/f", dir+"/g")
		listings = append(listings, vfs.Listing{Dir: dir}, vfs.Listing{Dir: dir, Names: []string{"missing", "g"}})
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for _, listing := range listings {
				if info, err := s.Lstat(s.ctx, listing.Dir+"/f"); err != nil || info.Size != int64(len(listing.Dir+"/f")) {
					s.Errorf("%s/f is %+v, %v", listing.Dir, info, err)
				}
			}
		})
	}
	group.Wait()
	if lister, ok := s.Tx.(vfs.Lister); ok {
		lister.List(s.ctx, listings)
		for _, listing := range listings {
			want, err := s.ReadDir(s.ctx, listing.Dir, vfs.Details)
			if listing.Names != nil && len(listing.Entries) == 1 {
				want = want[1:]
			}
			if s.must(err); listing.Entries != nil && !slices.Equal(listing.Entries, want) {
				s.Errorf("%s is listed as %+v, want %+v", listing.Dir, listing.Entries, want)
			}
		}
	}
	s.holds("/99/d/f", "/99/d/f")
	s.must(s.Rename(s.ctx, "/99", "/moved", moment))
	s.must(s.Symlink(s.ctx, "moved", "/99", moment))
	if info, err := s.Lstat(s.ctx, "/99/d/f"); !vfs.Missing(err) {
		s.Errorf("a path through a link leads to %+v, %v", info, err)
	}
}
