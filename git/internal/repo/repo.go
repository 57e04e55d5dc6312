// Package repo is a git repository in the sandbox: its objects, refs, configuration, index and work tree. Start with
// [Session.Find].
//
// Every fault is raised through package fail. Objects are written before the index or ref that names them, and each
// file in one step, so a run that stops anywhere leaves a valid repository. Nothing is kept between commands.
package repo

import (
	"errors"
	"path"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// Session is one git command, which may open several repositories.
type Session struct {
	Call  *command.Call
	Files *command.Files
	// M is charged for work and for contents, which a caller releases when it is done with them.
	M *budget.Meter
	// Kept is charged for what lasts until Close.
	Kept *budget.Meter
	// Overrides are the settings of the command line.
	Overrides []Setting
}

// NewSession starts a session, which must be closed.
func NewSession(c *command.Call) *Session {
	return &Session{Call: c, Files: &c.Files, M: &c.Meter, Kept: &budget.Meter{Budget: c.Budget}}
}

// Close returns the session's memory.
func (s *Session) Close() { s.Kept.ReleaseTo(0) }

// Check is fatal for an error of the filesystem.
func Check(err error, action, name string) {
	if err != nil {
		_, refused := errors.AsType[*vfs.Refusal](err)
		panic(&fail.Failure{Text: "fatal: unable to " + action + " '" + name + "': " + err.Error(), Status: 128, Loud: refused})
	}
}

// Slurp returns a file's content, which stays charged, or false if there is no such file.
func (s *Session) Slurp(name string) (string, bool) {
	data, err := s.Files.ReadFile(s.Kept, name)
	if vfs.Missing(err) || errors.Is(err, vfs.ErrIsDir) {
		return "", false
	}
	Check(err, "read", name)
	return stream.String(data), true
}

// Publish replaces a file in one step, and makes the directories above it.
func (s *Session) Publish(name, content string) { s.write(name, stream.Bytes(content), vfs.Replace) }

func (s *Session) write(name string, data []byte, way vfs.Way) {
	err := s.Files.WriteFile(name, data, way, 0o666&^s.Files.Umask)
	if errors.Is(err, vfs.ErrNotExist) {
		Check(s.Files.MkdirAll(path.Dir(name)), "create directory", path.Dir(name))
		err = s.Files.WriteFile(name, data, way, 0o666&^s.Files.Umask)
	}
	Check(err, "write", name)
}

// Exists reports whether anything has the name.
func (s *Session) Exists(name string) bool {
	_, err := s.Files.Lstat(name)
	return err == nil
}

// RemoveAll removes a file or a tree, if it is there.
func (s *Session) RemoveAll(name string) {
	info, err := s.Files.Lstat(name)
	if vfs.Missing(err) || info.IsDir() && s.Files.RemoveTree(name) {
		return
	}
	if info.IsDir() {
		for _, entry := range s.List(name) {
			s.RemoveAll(name + "/" + entry.Name)
		}
	}
	Check(s.Files.Remove(name), "remove", name)
}

// List returns the names and types in a directory, or none if it is missing.
func (s *Session) List(dir string) []vfs.Info {
	entries, err := s.Files.ReadDir(s.Kept, dir, 0)
	if !vfs.Missing(err) {
		Check(err, "list", dir)
	}
	return entries
}

// Repo is an open repository.
type Repo struct {
	*Session
	// Dir is the git directory, and Root the work tree with a final slash, or empty if there is none.
	Dir, Root string
	// Prefix is the working directory below Root, with a final slash unless it is empty.
	Prefix string
	Config Config
	// Renormalise converts line ends even in a file that is staged with CRLF.
	Renormalise bool

	objects
	packedRefs map[string]object.ID
	index      *Index
	rules      rules
}

// Find opens the repository around the working directory, or returns nil.
func (s *Session) Find() *Repo {
	for dir := s.Files.Dir; ; dir = path.Dir(dir) {
		if r := s.Open(dir); r != nil {
			if r.Root != "" {
				r.Prefix = strings.TrimPrefix(strings.TrimSuffix(s.Files.Dir, "/")+"/", r.Root)
			}
			return r
		}
		if dir == "/" {
			return nil
		}
	}
}

// Open opens the repository whose work tree or git directory is at an absolute path, or returns nil.
func (s *Session) Open(dir string) *Repo {
	root := strings.TrimSuffix(dir, "/") + "/"
	r := &Repo{Session: s, Dir: root + ".git", Root: root}
	if link, ok := s.Slurp(r.Dir); ok {
		target := strings.TrimSpace(strings.TrimPrefix(link, "gitdir:"))
		if r.Dir = path.Clean(target); !path.IsAbs(target) {
			r.Dir = path.Join(dir, target)
		}
		if !r.Has("objects") {
			fail.Refuse("a linked work tree, or a git directory outside the sandbox,", "")
		}
	}
	if !r.Has("HEAD") || !r.Has("objects") {
		if r.Dir, r.Root = dir, ""; !r.Has("HEAD") || !r.Has("objects") || !r.Has("refs") {
			return nil
		}
	}
	r.Config = s.ReadConfig(r.Path("config"))
	if r.Config.Bool("core.bare", false) {
		r.Root = ""
	}
	for _, setting := range r.Config {
		if key := setting.Key; strings.HasPrefix(key, "extensions.") && key != "extensions.worktreeconfig" && setting.Value != "sha1" {
			fail.Refuse("a repository with "+key+"="+setting.Value, "")
		}
	}
	return r
}

// Init makes a repository, or completes the one that is there.
func (s *Session) Init(dir, branch string, bare bool) *Repo {
	r := &Repo{Session: s, Dir: dir}
	config := "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
	if !bare {
		r.Dir = path.Join(dir, ".git")
		config = strings.Replace(config, "bare = true", "bare = false\n\tlogallrefupdates = true", 1)
	}
	for _, name := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags", "hooks"} {
		Check(s.Files.MkdirAll(r.Path(name)), "create directory", r.Path(name))
	}
	for _, file := range [][2]string{{"info/exclude", ""}, {"config", config}, {"HEAD", "ref: refs/heads/" + branch + "\n"}} {
		if !r.Has(file[0]) {
			r.SetState(file[0], file[1])
		}
	}
	return s.Open(dir)
}

// Path is that of a file in the git directory.
func (r *Repo) Path(name string) string { return r.Dir + "/" + name }

// Has reports whether the git directory has a file.
func (r *Repo) Has(name string) bool { return r.Exists(r.Path(name)) }

// State returns a file of the git directory, or nothing.
func (r *Repo) State(name string) string {
	content, _ := r.Slurp(r.Path(name))
	return content
}

// SetState writes a file of the git directory.
func (r *Repo) SetState(name, content string) { r.Publish(r.Path(name), content) }

// ClearState removes files or trees from the git directory.
func (r *Repo) ClearState(names ...string) {
	for _, name := range names {
		r.RemoveAll(r.Path(name))
	}
}

// requireUnlocked keeps clear of a real git that is at work on the same directory.
func (r *Repo) requireUnlocked(name string) {
	if r.Has(name + ".lock") {
		fail.Fatal("Unable to create '%s.lock': File exists.\n\nAnother git process seems to be running in this repository.", r.Path(name))
	}
}

// Reload forgets what another command may have changed.
func (r *Repo) Reload() {
	r.index, r.packedRefs, r.rules, r.loose, r.packsListed = nil, nil, rules{}, nil, false
}
