package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/ignore"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// rgWalker chooses the files that rg searches.
type rgWalker struct {
	*rgOptions
	c *command.Call
	// In overrides a plain rule selects, and in typeRules a negated one.
	overrides, typeRules, extra ignore.List
	onlyOverrides, onlyTypes    bool

	// levels are the directories from the top down to the one being walked, and above is how many lie above the root.
	levels []level
	above  int
	// held are the files, when they must be sorted before they are searched.
	held  []target
	count int
}

// The files of rules, in order of precedence.
var ruleFiles = [...]string{".rgignore", ".ignore", ".gitignore", ".git/info/exclude"}

const firstGitFile = 2

// level is a directory and its rules.
type level struct {
	// path is absolute, and through the names by which the walk came.
	path           string
	rules          *[len(ruleFiles)]ignore.List
	loaded, isRepo bool
	inRepo         bool
	hasRules       bool // this level or one above it
}

func (w *rgWalker) prepare() (err error) {
	m := &w.c.Meter
	for _, g := range w.globs {
		if _, rest, found := strings.Cut(strings.ReplaceAll(g.text, `\[`, ""), "["); found && !strings.Contains(rest, "]") {
			return fmt.Errorf("error parsing glob '%s': unclosed character class; missing ']'", g.text)
		}
		w.overrides.Fold, w.overrides.Braces = g.fold || w.foldGlobs, true
		w.overrides.Add(m, g.text, 0)
		w.onlyOverrides = w.onlyOverrides || g.text != "" && g.text[0] != '!'
	}
	w.extra.Fold, w.extra.Braces = w.foldIgnores, true
	for _, name := range w.ignoreFiles {
		if content, err := readOperand(w.c, name); err != nil {
			w.c.Warnf("%s: %s", name, rustError(err))
		} else if !w.noFiles {
			w.extra.Read(m, content)
		}
	}
	w.typeRules, w.onlyTypes, err = w.types.compile(m)
	return err
}

func (w *rgWalker) searchOperands() {
	c, s := w.c, &w.searcher
	implied := false
	switch {
	case len(c.Args) > 0:
	case w.mode != listAll && isReadable(c.Stdin):
		w.searchOperand("-", false)
	default:
		implied = true
		w.searchOperand(".", true)
	}
	for _, operand := range c.Args {
		if !s.done {
			w.searchOperand(operand, false)
		}
	}
	w.searchHeld()
	if implied && w.count == 0 && w.mode != listAll {
		s.failed = true
		if !w.silent {
			c.Warnf("No files were searched, which means ripgrep probably applied a filter you didn't expect.")
		}
	}
}

// isReadable reports whether stdin is a pipe or a file, and not absent or a device.
func isReadable(stdin *command.Reader) bool { return stdin.Source() != nil || stdin.Buffered() > 0 }

func (w *rgWalker) searchOperand(operand string, implied bool) {
	s := &w.searcher
	named := w.withNames || !w.withoutNames && (len(w.c.Args) > 1 || w.linePerMatch)
	if operand == "-" {
		s.addStream("<stdin>", named, w.c.Stdin)
		return
	}
	walk := files.WalkOptions{Follow: files.FollowRoot}
	if w.follow {
		walk.Follow = files.FollowAll
	}
	w.c.Files.Walk(operand, walk, func(e *files.Entry) files.Action {
		if e.Depth == 0 && e.IsSymlink() {
			e.Err = vfs.ErrNotExist
		}
		switch {
		case e.Err != nil:
			w.report(e, implied)
		case e.Depth > 0 && w.skips(e):
			return files.Prune
		case e.IsDir():
			if w.depthLimited && int64(e.Depth) >= w.maxDepth {
				return files.Prune
			}
			w.enter(e)
		case e.IsSymlink() && w.follow:
			e.Err = vfs.ErrNotExist
			w.report(e, implied)
		case e.Depth == 0 || e.IsRegular() && !w.tooLarge(e):
			w.add(e, implied, named || e.Depth > 0 && !w.withoutNames)
		}
		return s.action()
	})
}

func (w *rgWalker) tooLarge(e *files.Entry) bool {
	return w.sizeLimited && e.Stat() == nil && e.Size > w.maxSize
}

func (w *rgWalker) report(e *files.Entry, implied bool) {
	t, err := target{entry: *e, bare: implied}, e.Err
	switch {
	case errors.Is(err, vfs.ErrLoop) && e.IsDir():
		err = command.Failf(2, "File system loop found")
	case e.Depth == 0 && !e.IsDir() && len(w.c.Args) == 1:
		err = fmt.Errorf("IO error for operation on %s: %w", t.name(), err)
	}
	w.searcher.fail(t.name(), err)
}

func (w *rgWalker) add(e *files.Entry, bare, withName bool) {
	if w.c.Files.Writes(w.c.Stdout, e.RealPath()) && e.Depth > 0 {
		return
	}
	if w.count++; !w.byTime && !w.reversed {
		w.searcher.add(e, bare, withName)
		return
	}
	_ = e.Stat() // a file that has gone is reported when it is opened
	w.c.Reserve(len(e.Path()) + len(e.RealPath()))
	w.held = budget.Append(&w.c.Meter, w.held, target{entry: *e, bare: bare, withName: withName})
}

func (w *rgWalker) searchHeld() {
	if w.byTime {
		slices.SortStableFunc(w.held, func(a, b target) int {
			w.c.Step(16)
			return a.entry.ModTime.Compare(b.entry.ModTime)
		})
	}
	if w.reversed {
		slices.Reverse(w.held)
	}
	for i := range w.held {
		if t := &w.held[i]; !w.searcher.done {
			w.searcher.add(&t.entry, t.bare, t.withName)
		}
	}
}

func (w *rgWalker) enter(e *files.Entry) {
	if e.Depth > 0 {
		w.levels = append(w.levels, level{path: vfs.Join(w.levels[len(w.levels)-1].path, e.Name)})
		return
	}
	w.searcher.narrow(e.Path())
	root := e.RealPath()
	w.levels = w.levels[:0]
	for i := range len(root) - 1 {
		if root[i] == '/' {
			w.levels = append(w.levels, level{path: root[:max(i, 1)]})
			w.load(true, !w.noParent)
		}
	}
	w.above, w.levels = len(w.levels), append(w.levels, level{path: root})
}

// load finds out about the deepest level. Unless it has dot files, it has no rules and is no repository.
func (w *rgWalker) load(hasDotFiles, readRules bool) {
	l := &w.levels[len(w.levels)-1]
	if l.loaded = true; len(w.levels) > 1 {
		l.inRepo, l.hasRules = w.levels[len(w.levels)-2].inRepo, w.levels[len(w.levels)-2].hasRules
	}
	if !hasDotFiles {
		return
	}
	if !w.noVCS {
		_, err := w.c.Files.Lstat(vfs.Join(l.path, ".git"))
		l.isRepo, l.inRepo = err == nil, l.inRepo || err == nil
	}
	git := !w.noVCS && (l.inRepo || w.anywhere)
	for i, wanted := range [...]bool{!w.noDot, !w.noDot, git, git && l.isRepo && !w.noExclude} {
		if !wanted || !readRules {
			continue
		}
		if content, err := w.c.Files.ReadFile(&w.c.Meter, vfs.Join(l.path, ruleFiles[i])); err == nil {
			if l.rules == nil {
				l.rules, l.hasRules = new([len(ruleFiles)]ignore.List), true
			}
			l.rules[i].Fold, l.rules[i].Braces = w.foldIgnores, true
			l.rules[i].Read(&w.c.Meter, stream.String(content))
		}
	}
}

// skips reports whether an entry below the root is filtered out.
func (w *rgWalker) skips(e *files.Entry) bool {
	m := &w.c.Meter
	if w.levels = w.levels[:w.above+e.Depth]; !w.levels[len(w.levels)-1].loaded {
		w.load(e.Name <= ruleFiles[0], true) // entries come in order, and this is the first
	}
	if !w.overrides.Empty() {
		if rule := w.overrides.Match(m, w.fromWorkingDirectory(e), e.IsDir()); rule != nil {
			return rule.Negated
		}
		if w.onlyOverrides && !e.IsDir() {
			return true
		}
	}
	rule := w.ruleFor(e)
	if rule != nil && !rule.Negated {
		return true
	}
	if !e.IsDir() && !w.typeRules.Empty() {
		if byType := w.typeRules.Match(m, e.Name, false); byType != nil || w.onlyTypes {
			return byType == nil || !byType.Negated
		}
	}
	return rule == nil && !w.hidden && e.Name[0] == '.'
}

func (w *rgWalker) fromWorkingDirectory(e *files.Entry) string {
	path := strings.TrimPrefix(e.Path(), "./")
	if path[0] == '/' && vfs.Within(path, w.c.Files.Dir) {
		return strings.TrimPrefix(path[len(w.c.Files.Dir):], "/")
	}
	return path
}

func (w *rgWalker) ruleFor(e *files.Entry) *ignore.Rule {
	if parent := &w.levels[len(w.levels)-1]; parent.hasRules {
		path := vfs.Join(parent.path, e.Name)
		w.c.Step(len(w.levels))
		for kind := range ruleFiles {
			for i := len(w.levels) - 1; i >= 0; i-- {
				l := &w.levels[i]
				if l.rules != nil {
					if rule := l.rules[kind].Match(&w.c.Meter, strings.TrimPrefix(path[len(l.path):], "/"), e.IsDir()); rule != nil {
						return rule
					}
				}
				if l.isRepo && kind >= firstGitFile {
					break
				}
			}
		}
	}
	if w.extra.Empty() {
		return nil
	}
	return w.extra.Match(&w.c.Meter, w.fromWorkingDirectory(e), e.IsDir())
}
