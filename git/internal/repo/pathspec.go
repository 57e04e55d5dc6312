package repo

import (
	"path"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/glob"
)

// Pathspec selects paths of the work tree. Nil selects all.
type Pathspec struct {
	// Items are the patterns that select, without those that exclude.
	Items    []PathItem
	excluded []PathItem
	m        *budget.Meter
}

// PathItem is one pattern.
type PathItem struct {
	// Typed is as it was given, and Path relative to the top of the work tree.
	Typed, Path string
	// Used says that it has matched.
	Used bool

	fixed   string // the start, up to any wildcard
	pattern interface {
		Match(*budget.Meter, string) bool
	}
	fold, dirOnly bool
}

// Inside turns a path as it was typed into one from the top of the work tree.
func (r *Repo) Inside(typed string) string {
	name := path.Join(r.Prefix, typed)
	if path.IsAbs(typed) {
		name = strings.TrimPrefix(path.Clean(typed)+"/", r.Root)
	}
	if name == ".." || strings.HasPrefix(name, "../") || path.IsAbs(name) {
		fail.Fatal("%s: '%[1]s' is outside repository at '%s'", typed, path.Clean(r.Root))
	}
	if name == "." {
		return ""
	}
	return strings.TrimSuffix(name, "/")
}

// Relative turns a path from the top of the work tree into one from the working directory.
func (r *Repo) Relative(name string) string {
	up, prefix := "", r.Prefix
	for !strings.HasPrefix(name, prefix) {
		up, prefix = up+"../", prefix[:strings.LastIndexByte(prefix[:len(prefix)-1], '/')+1]
	}
	if up == "" && name == prefix {
		return "./"
	}
	return up + name[len(prefix):]
}

// Pathspec reads patterns as they were typed. It returns nil for none.
func (r *Repo) Pathspec(args []string) *Pathspec {
	if len(args) == 0 {
		return nil
	}
	spec := &Pathspec{m: r.M}
	for _, arg := range args {
		if item, exclude := r.pathItem(arg); exclude {
			spec.excluded = append(spec.excluded, item)
		} else {
			spec.Items = append(spec.Items, item)
		}
	}
	if spec.Items == nil {
		here := r.Inside(".")
		spec.Items = []PathItem{{Typed: ".", Path: here, fixed: here, Used: true}}
	}
	return spec
}

// Literal selects some paths from the top of the work tree, and what is under them.
func (r *Repo) Literal(paths ...string) *Pathspec {
	spec := &Pathspec{m: r.M}
	for _, name := range paths {
		spec.Items = append(spec.Items, PathItem{Typed: name, Path: name, fixed: name})
	}
	return spec
}

func (r *Repo) pathItem(arg string) (item PathItem, exclude bool) {
	if arg == "" {
		fail.Fatal("empty string is not a valid pathspec. please use . instead if you meant to match all paths")
	}
	var words []string
	name := arg
	if long, ok := strings.CutPrefix(arg, ":("); ok {
		long, name, _ = strings.Cut(long, ")")
		words = strings.Split(long, ",")
	} else if arg[0] == ':' {
		name = strings.TrimLeft(arg[1:], "/!^")
		words, name = strings.Split(arg[1:len(arg)-len(name)], ""), strings.TrimPrefix(name, ":")
	}
	var top, literal, slashes bool
	var options glob.Options
	for _, word := range words {
		switch word {
		case "top", "/":
			top = true
		case "exclude", "!", "^":
			exclude = true
		case "literal":
			literal = true
		case "glob":
			slashes = true
		case "icase":
			item.fold, options = true, glob.Fold
		default:
			fail.Refuse("the pathspec magic '"+word+"'", "")
		}
	}
	if item.Typed, item.dirOnly, item.Path = arg, strings.HasSuffix(name, "/"), strings.Trim(path.Clean("/"+name), "/"); !top {
		item.Path = r.Inside(name)
	}
	item.fixed = item.Path
	if wild := strings.IndexAny(item.Path, `*?[\`); wild >= 0 && !literal && strings.ContainsAny(name, `*?[\`) {
		r.Kept.ReserveEach(len(item.Path), glob.SizeFactor)
		if item.fixed, item.pattern = item.Path[:wild], glob.Compile(item.Path, options); slashes {
			item.pattern = glob.CompilePath(item.Path, options)
		}
	}
	return item, exclude
}

// covers reports whether the item names a path or a directory above it, taken literally.
func (i *PathItem) covers(name string) bool {
	n := len(i.Path)
	return n == 0 || (len(name) == n && !i.dirOnly || len(name) > n && name[n] == '/') && (name[:n] == i.Path || i.fold && strings.EqualFold(name[:n], i.Path))
}

func (i *PathItem) matches(m *budget.Meter, name string) bool {
	m.Step(2)
	return i.covers(name) || i.pattern != nil && i.pattern.Match(m, name)
}

// Match reports whether a file, or a directory with a final slash, is selected.
func (s *Pathspec) Match(name string) (selected bool) {
	if s == nil {
		return true
	}
	for i := range s.Items {
		if item := &s.Items[i]; item.matches(s.m, name) {
			item.Used, selected = true, true
		}
	}
	for i := 0; selected && i < len(s.excluded); i++ {
		selected = !s.excluded[i].matches(s.m, name)
	}
	return selected
}

// MayHold reports whether anything under a directory can be selected.
func (s *Pathspec) MayHold(dir string) bool {
	if s == nil {
		return true
	}
	dir += "/"
	for i := range s.Items {
		s.m.Step(2)
		item := &s.Items[i]
		if item.fold || item.covers(dir) || strings.HasPrefix(item.fixed, dir) || item.pattern != nil && strings.HasPrefix(dir, item.fixed) {
			return true
		}
	}
	return false
}

// Unused lists the patterns that have matched nothing, as they were typed.
func (s *Pathspec) Unused() (typed []string) {
	for i := 0; s != nil && i < len(s.Items); i++ {
		if !s.Items[i].Used {
			typed = append(typed, s.Items[i].Typed)
		}
	}
	return typed
}
