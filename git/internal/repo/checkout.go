package repo

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/vfs"
)

// WriteFile puts content, as it would be stored, at a path of the work tree, in place of whatever is in the way.
func (r *Repo) WriteFile(path string, mode object.Mode, data []byte) {
	RequireSafe(path)
	r.makeDirectory(Parent(path))
	name := r.Root + path
	if info, err := r.Files.Lstat(name); err == nil && (info.IsDir() != (mode == object.Submodule) || mode == object.Symlink) {
		r.RemoveAll(name)
	}
	switch mode {
	case object.Submodule:
		r.makeDirectory(path)
	case object.Symlink:
		Check(r.Files.Symlink(string(data), name), "create symlink", path)
	default:
		permission := (0o666 | fs.FileMode(mode)&0o111) &^ r.Files.Umask
		Check(r.Files.WriteFile(name, r.localise(path, data), vfs.Replace, permission), "write", path)
	}
}

// makeDirectory never goes through a link, which could lead out of the work tree.
func (r *Repo) makeDirectory(dir string) {
	if dir == "" {
		return
	}
	if info, ok := r.lstat(dir); !ok || !info.IsDir() {
		r.makeDirectory(Parent(dir))
		r.RemoveAll(r.Root + dir)
		Check(r.Files.Mkdir(r.Root+dir, 0o777), "create directory", dir)
	}
}

// RemoveFile removes a file of the work tree, and the directories that this leaves empty.
func (r *Repo) RemoveFile(path string) {
	RequireSafe(path)
	if info, ok := r.lstat(path); ok {
		if err := r.Files.Remove(r.Root + path); !info.IsDir() {
			Check(err, "unlink", path)
		}
	}
	for dir := Parent(path); dir != "" && r.Root+dir != r.Files.Dir; dir = Parent(dir) {
		if info, ok := r.lstat(dir); !ok || !info.IsDir() || r.Files.Remove(r.Root+dir) != nil {
			break
		}
	}
}

// RequirePermitted refuses a path that the store protects. A mode of zero stands for its removal.
func (r *Repo) RequirePermitted(path string, mode object.Mode, content func() []byte) {
	RequireSafe(path)
	r.M.Step(64 + len(path))
	defer r.M.ReleaseTo(r.M.Held())
	kind, read := map[object.Mode]fs.FileMode{object.Symlink: fs.ModeSymlink, object.Submodule: fs.ModeDir}[mode], func() ([]byte, error) { return content(), nil }
	if mode == 0 {
		read = nil
	}
	if err := r.Call.Shell.Permit(r.Root+path, kind, read); err != nil && (mode != 0 || r.Exists(r.Root+path)) {
		panic(&fail.Failure{Text: "git: " + path + ": " + err.Error(), Status: 2, Loud: true})
	}
}

// RequireWritable makes every refusal that checking out some entries would meet, so that it comes before any change.
func (r *Repo) RequireWritable(entries []object.Entry) {
	for _, e := range entries {
		if r.RequirePermitted(e.Path, e.Mode, func() []byte { return r.Blob(e.File) }); e.Mode.IsRegular() {
			r.endings(e.Path)
		}
	}
}

// CheckOut writes files to the work tree, or removes those that have none, and returns their entries for the index.
func (r *Repo) CheckOut(entries []object.Entry) []Staged {
	r.RequireWritable(entries)
	for _, e := range entries {
		if !e.Exists() {
			r.RemoveFile(e.Path)
		}
	}
	r.M.ReserveEach(len(entries), stagedSize)
	staged := make([]Staged, len(entries))
	for i, e := range entries {
		if staged[i].Entry = e; e.Exists() {
			mark := r.M.Held()
			r.WriteFile(e.Path, e.Mode, r.Blob(e.File))
			r.M.ReleaseTo(mark)
			if info, err := r.Files.Lstat(r.Root + e.Path); err == nil && !info.IsDir() {
				staged[i].stat, staged[i].verified = statOf(&info), true
			}
		}
	}
	return staged
}

// Obstacles is uncommitted work that a checkout would lose.
type Obstacles struct{ Changed, Untracked, Directories []string }

// Switch takes the index and the work tree from one tree to another, and keeps what is uncommitted. If it cannot, it
// changes nothing and says what is in the way. The caller saves the index.
func (r *Repo) Switch(from, to object.ID) *Obstacles {
	index := r.Index()
	var in Obstacles
	var entries []object.Entry
	leaving := make(map[string]bool)
	for _, c := range r.DiffTrees(from, to, nil) {
		path := c.New.Path
		staged := index.Get(path, 0)
		switch file := index.File(path, 0); {
		case staged == nil && len(index.Stages(path)) > 0:
			in.Changed = append(in.Changed, path)
		case file == c.New.File:
			if staged == nil {
				r.findUntracked(path, &in)
			}
		case file != c.Old.File || staged != nil && r.Dirty(staged):
			in.Changed = append(in.Changed, path)
		default:
			entries, leaving[path] = append(entries, c.New.Entry), true
		}
	}
	for _, e := range entries {
		if e.Exists() && index.Get(e.Path, 0) == nil {
			r.findObstacles(e, leaving, &in)
		}
	}
	if len(in.Changed)+len(in.Untracked)+len(in.Directories) > 0 {
		in.Untracked = slices.Compact(in.Untracked)
		return &in
	}
	r.checkOutOf(to, entries)
	return nil
}

func (r *Repo) checkOutOf(tree object.ID, entries []object.Entry) {
	r.rules.incoming, r.rules.attributes = tree, nil
	r.Index().Update(r.CheckOut(entries))
	r.rules = rules{}
}

func (r *Repo) findUntracked(path string, in *Obstacles) {
	if info, ok := r.lstat(path); ok && !info.IsDir() && !r.Ignored(path, false) {
		in.Untracked = append(in.Untracked, path)
	}
}

// findObstacles looks at, above and below the path of a new file.
func (r *Repo) findObstacles(e object.Entry, leaving map[string]bool, in *Obstacles) {
	for name := e.Path; name != ""; name = Parent(name) {
		if r.Index().Get(name, 0) == nil {
			r.findUntracked(name, in)
		} else if !leaving[name] {
			in.Changed = append(in.Changed, name)
		}
	}
	for _, below := range r.Index().Below(e.Path) {
		if !leaving[below.Path] {
			in.Changed = append(in.Changed, below.Path)
		}
	}
	if info, ok := r.lstat(e.Path); ok && info.IsDir() && e.Mode != object.Submodule &&
		r.Scan(Scan{Spec: r.Literal(e.Path), Others: OtherDirectories}).Untracked != nil {
		in.Directories = append(in.Directories, e.Path)
	}
}

// Describe words the obstacles as git does, for a checkout or a merge.
func (in *Obstacles) Describe(action string) string {
	before := action
	if action == "checkout" {
		before = "switch branches"
	}
	text := ""
	add := func(paths []string, what, advice string) {
		if paths != nil {
			text += "error: " + what + ":\n\t" + strings.Join(paths, "\n\t") + "\n" + advice + "\n"
		}
	}
	add(in.Changed, "Your local changes to the following files would be overwritten by "+action, "Please commit your changes or stash them before you "+before+".")
	add(in.Directories, "Updating the following directories would lose untracked files in them", "")
	add(in.Untracked, "The following untracked working tree files would be overwritten by "+action, "Please move or remove them before you "+before+".")
	return text + "Aborting"
}

// Differences lists the entries that would make the index equal to a tree, conflicts and announced paths included.
func (r *Repo) Differences(tree object.ID, spec *Pathspec) (entries []object.Entry) {
	listed := make(map[string]bool)
	for _, c := range r.Staged(tree, spec) {
		if listed[c.New.Path] = true; c.Old.Mode == object.Directory {
			c.Old.File = object.File{}
		}
		entries = append(entries, c.Old.Entry)
	}
	for _, e := range r.Index().Entries {
		if e.Intended && !listed[e.Path] && spec.Match(e.Path) {
			entries = append(entries, object.Entry{Path: e.Path})
		}
	}
	return entries
}

// ResetIndex makes the selected paths of the index those of a tree.
func (r *Repo) ResetIndex(tree object.ID, spec *Pathspec) {
	var updates []Staged
	for _, e := range r.Differences(tree, spec) {
		updates = append(updates, Staged{Entry: e})
	}
	r.Index().Update(updates)
}

// ResetHard makes the selected paths of the index and the work tree those of a tree, whatever is lost.
func (r *Repo) ResetHard(tree object.ID, spec *Pathspec) { r.checkOutOf(tree, r.HardReset(tree, spec)) }

// HardReset lists what [Repo.ResetHard] would check out.
func (r *Repo) HardReset(tree object.ID, spec *Pathspec) []object.Entry {
	entries := r.Differences(tree, spec)
	listed := make(map[string]bool)
	for _, e := range entries {
		listed[e.Path] = true
	}
	for _, c := range r.Scan(Scan{Spec: spec, SkipSubmodules: true}).Changes {
		if !listed[c.Old.Path] {
			entries = append(entries, c.Old.Entry)
		}
	}
	return entries
}

// ResetMerge resets the paths whose staged version is not a tree's, and keeps changes to others. It returns the first
// path whose unstaged change would be lost, and then does nothing.
func (r *Repo) ResetMerge(tree object.ID) (blocked string) {
	entries := r.Differences(tree, nil)
	for _, e := range entries {
		var in Obstacles
		if len(r.Index().Stages(e.Path)) == 0 {
			r.findUntracked(e.Path, &in)
		}
		if staged := r.Index().Get(e.Path, 0); staged != nil && r.Dirty(staged) || in.Untracked != nil {
			return e.Path
		}
	}
	r.checkOutOf(tree, entries)
	return ""
}
