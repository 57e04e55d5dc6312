package hostfs

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/vfs"
)

// Permit implements vfs.Guard. It refuses what would get code run on the host.
func (t *tx) Permit(ctx context.Context, path string, mode fs.FileMode, content func() ([]byte, error)) error {
	if !t.options.Write {
		return vfs.ErrReadOnly
	}
	lower := strings.ToLower(path) // the host may not tell the cases apart
	if t.isHidden(path) || content == nil && slices.ContainsFunc(t.hidden, func(hidden string) bool { return vfs.Within(hidden, lower) }) {
		return &vfs.Refusal{Reason: "changing this path is not supported: it is whelk's own"}
	}
	what := protectedPlace(lower, mode)
	if what == "" && content != nil && (mode&fs.ModeSymlink != 0 || mode.IsRegular() && isGitConfig(path)) {
		data, err := content()
		if err != nil {
			return err
		}
		if mode.IsRegular() {
			what = t.riskyGitKey(ctx, path, string(data))
		} else if leaves(path, string(data)) {
			what = "a symbolic link that may point outside the directory"
		}
	}
	if what == "" || t.allows(ctx, path) {
		return nil
	}
	return &vfs.Refusal{Reason: "writing " + what + " on the host is not supported; the shell's owner can allow it with --allow-write"}
}

func (t *tx) allows(ctx context.Context, path string) bool {
	return slices.ContainsFunc(t.options.AllowWrite, func(pattern string) bool {
		if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		m := budget.NewMeter(context.WithoutCancel(ctx), budget.Limits{})
		dir, all := strings.CutSuffix(pattern, "/**")
		if !all {
			dir, all = strings.CutSuffix(pattern, "/*") // the directory itself must be made first
		}
		return glob.CompilePath(pattern, 0).Match(m, path[1:]) || glob.CompilePath(pattern+"/**", 0).Match(m, path[1:]) ||
			all && glob.CompilePath(dir, 0).Match(m, path[1:])
	})
}

// protectedPlace says what lies at a path in lower case, if the host's programs would run or obey it.
func protectedPlace(path string, mode fs.FileMode) string {
	names := strings.Split(path[1:], "/")
	inGit, inRefs := false, false
	for i, name := range names {
		last := i == len(names)-1
		switch name = strings.TrimRight(name, ". "); name { // which Windows drops
		case ".envrc":
			return ".envrc"
		case ".mcp.json", ".claude", ".cursor", ".vscode":
			return "agent or editor settings"
		case ".husky", ".githooks":
			return "a git hook"
		case ".git":
			if inGit, inRefs = true, false; last && !mode.IsDir() {
				return "a link to another git directory"
			}
		case "refs":
			inRefs = i > 0 && (names[i-1] == ".git" || names[i-1] == "logs")
		case "hooks":
			if inGit && !inRefs && (!last || !mode.IsDir()) {
				return "a git hook"
			}
		case "commondir", "git-rebase-todo":
			if inGit && !inRefs {
				return "git's " + name
			}
		}
	}
	if inGit && mode&fs.ModeSymlink != 0 {
		return "a symbolic link in a git directory"
	}
	return ""
}

// leaves reports whether a link at path could lead out of the directory. A ".." after a name could, if that is a link.
func leaves(path, target string) bool {
	depth, descended := strings.Count(path, "/")-1, false
	for name := range strings.SplitSeq(target, "/") {
		if name == ".." {
			if depth--; depth < 0 || descended {
				return true
			}
		} else if name != "." && name != "" {
			descended = true
		}
	}
	return strings.HasPrefix(target, "/") || strings.ContainsAny(target, `\:`)
}

func isGitConfig(path string) bool {
	_, name := vfs.Split(strings.ToLower(path))
	return name == "config" || name == "config.worktree"
}

// riskyGitKey names a setting that new content adds to a git configuration, unless each is known to run nothing.
func (t *tx) riskyGitKey(ctx context.Context, path, content string) string {
	// A file named config is git's if it is in .git, or could make its directory a bare repository.
	if lower := strings.ToLower(content); !strings.Contains(strings.ToLower(path), "/.git/") &&
		!strings.Contains(lower, "repositoryformatversion") && !strings.Contains(lower, "[core") {
		return ""
	}
	known := make(map[gitSetting]bool)
	if info, err := t.Lstat(ctx, path); err == nil && info.IsRegular() {
		old, _ := vfs.ContentOf(ctx, t, path, info)
		for _, setting := range gitSettings(string(old)) {
			known[setting] = true
		}
	}
	for _, setting := range gitSettings(content) {
		if !known[setting] && !setting.isHarmless() {
			return "the git setting " + setting.section + "." + setting.key
		}
	}
	return ""
}

type gitSetting struct{ section, subsection, key, value string }

// gitSettings reads a configuration more strictly than git: a line that is not plainly a header or a setting is taken
// for an unknown setting.
func gitSettings(text string) (settings []gitSetting) {
	var section, subsection string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok && strings.IndexByte(header, ']') == len(header)-1 {
			section, subsection, _ = strings.Cut(strings.TrimSuffix(header, "]"), " ")
			section = strings.ToLower(section)
		} else if line != "" && line[0] != '#' && line[0] != ';' {
			key, value, _ := strings.Cut(line, "=")
			settings = append(settings, gitSetting{section, subsection, strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)})
		}
	}
	return settings
}

func (s gitSetting) isHarmless() bool {
	if strings.HasSuffix(s.value, `\`) { // it would swallow the next line, which may be a header
		return false
	}
	switch s.section + "." + s.key {
	case "remote.url", "remote.pushurl":
		return !strings.Contains(s.value, "::") && !strings.ContainsAny(s.value, `"\`) && !strings.HasPrefix(s.value, "-")
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.symlinks",
		"core.autocrlf", "core.eol", "core.quotepath", "core.abbrev", "core.precomposeunicode", "core.safecrlf",
		"user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
		"remote.fetch", "remote.push", "remote.tagopt", "remote.prune", "remote.pushdefault",
		"branch.remote", "branch.merge", "branch.rebase", "branch.description", "init.defaultbranch",
		"pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "fetch.prune", "merge.ff", "merge.conflictstyle",
		"rebase.autostash", "diff.renames", "status.showuntrackedfiles", "color.ui":
		return true
	}
	return false
}
