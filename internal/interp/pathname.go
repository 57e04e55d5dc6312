package interp

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
	"github.com/whelk-sh/whelk/vfs"
)

type patternKey struct {
	text    string
	options glob.Options
}

// A run keeps a few small compiled patterns, since a loop tends to build the same ones again.
const (
	maxCachedPatterns = 64
	maxCachedPattern  = 128
)

// globOptions are those for matching against a text.
func (sh *Shell) globOptions(subject string) (options glob.Options) {
	if sh.has(optExtglob) {
		options |= glob.Extended
	}
	if len(subject) > 64 && !sh.utf8() || len(subject) <= 64 && sh.bytewise(subject) {
		options |= glob.Bytes
	}
	return options
}

// matchOptions is globOptions where nocasematch applies.
func (sh *Shell) matchOptions(subject string) glob.Options {
	if sh.has(optNocasematch) {
		return sh.globOptions(subject) | glob.Fold
	}
	return sh.globOptions(subject)
}

func (sh *Shell) pattern(w *syntax.Word, options glob.Options) *glob.Pattern {
	if w.Pattern != nil && options&^glob.Extended == 0 {
		return w.Pattern
	}
	e := sh.expander(asPattern)
	e.parts(w.Parts)
	pattern := sh.compile(e.view(), options)
	e.drop()
	return pattern
}

func (sh *Shell) compile(text string, options glob.Options) *glob.Pattern {
	r := sh.run
	if pattern := r.patterns[patternKey{text, options}]; pattern != nil {
		return pattern
	}
	sh.meter.Step(32 + len(text))
	size := len(text)
	if options&glob.Fold != 0 || glob.MayHaveMeta(text) {
		size *= glob.SizeFactor
	}
	sh.meter.Reserve(size)
	text = strings.Clone(text)
	pattern := glob.Compile(text, options)
	if len(text) <= maxCachedPattern {
		if r.patterns == nil || len(r.patterns) == maxCachedPatterns {
			r.patterns = make(map[patternKey]*glob.Pattern)
		}
		r.patterns[patternKey{text, options}] = pattern
	}
	return pattern
}

var nameGlobIgnore = vars.NameOf("GLOBIGNORE")

// expandPathname pushes the paths that a field matches. It reports false if the field should stand as it is.
func (sh *Shell) expandPathname(field string, unquoted [][2]int) bool {
	if sh.has(optNoglob) {
		return false
	}
	sh.meter.Reserve(2 * len(field))
	text, at := make([]byte, 0, 2*len(field)), 0
	for _, span := range unquoted {
		text, at = append(glob.AppendQuoted(text, field[at:span[0]]), field[span[0]:span[1]]...), span[1]
	}
	pattern := string(glob.AppendQuoted(text, field[at:]))
	if !glob.HasMeta(pattern, sh.globOptions("")) {
		return false
	}
	matches := sh.glob(pattern)
	if len(matches) == 0 && sh.has(optFailglob) {
		sh.abandon("no match: %s", field)
	}
	for _, match := range matches {
		sh.push(match)
	}
	return len(matches) > 0 || sh.has(optNullglob)
}

type globber struct {
	sh      *Shell
	files   *files.Files
	options glob.Options
	found   []string
	matched bool // an earlier component was a pattern
	last    bool // nothing but a slash follows this one
}

// glob returns the paths that match a pattern, in order.
func (sh *Shell) glob(pattern string) []string {
	g := globber{sh: sh, files: sh.files(), options: sh.globOptions("é")}
	ignored := sh.text(nameGlobIgnore)
	if !sh.has(optDotglob) && ignored == "" {
		g.options |= glob.Period
	}
	if sh.has(optNocaseglob) {
		g.options |= glob.Fold
	}
	paths := []string{""}
	for more := true; more && len(paths) > 0; {
		var component string
		component, pattern, more = strings.Cut(pattern, "/")
		for component == "**" && (pattern == "**" || strings.HasPrefix(pattern, "**/")) && sh.has(optGlobstar) {
			component, pattern, more = strings.Cut(pattern, "/")
		}
		if more && (len(component)-len(strings.TrimRight(component, `\`)))%2 == 1 { // an escaped slash still divides
			component = component[:len(component)-1]
		}
		g.found, g.last = nil, pattern == ""
		for _, dir := range paths {
			g.step(dir, component, more)
		}
		paths, g.matched = g.found, g.matched || glob.HasMeta(component, g.options)
	}
	sh.meter.Step(32 * len(paths))
	slices.Sort(paths)
	for exclusion := range strings.SplitSeq(ignored, ":") {
		if exclusion != "" {
			sh.meter.ReserveEach(len(exclusion), glob.SizeFactor)
			excluded := glob.CompilePath(exclusion, g.options)
			paths = slices.DeleteFunc(paths, func(path string) bool { return excluded.Match(&sh.meter, path) })
		}
	}
	return paths
}

func (g *globber) add(path string, isDir bool) {
	if g.sh.meter.Reserve(len(path) + wordSize); isDir {
		path += "/"
	}
	g.found = append(g.found, path)
}

// step matches one component in a directory, which is empty or ends in a slash. With more, only directories count.
func (g *globber) step(dir, component string, more bool) {
	g.sh.meter.Step(4)
	switch {
	case component == "**" && g.sh.has(optGlobstar):
		g.descend(dir, more)
		return
	case !glob.HasMeta(component, g.options):
		path := dir + glob.Unquote(component)
		if _, err := g.sh.lstatIf(!more, path); more || err == nil {
			g.add(path, more)
		}
		return
	}
	pattern := g.sh.compile(component, g.options)
	listing := budget.Meter{Budget: g.sh.meter.Budget}
	defer listing.ReleaseTo(0)
	entries, err := g.files.ReadDir(&listing, cmp.Or(strings.TrimSuffix(dir, "/"), dir, "."), 0)
	if err == nil && !g.sh.has(optGlobskipdots) && component[0] == '.' {
		entries = append(entries, vfs.Info{Name: ".", Mode: fs.ModeDir}, vfs.Info{Name: "..", Mode: fs.ModeDir})
	}
	for i := range entries {
		if entry := &entries[i]; pattern.Match(&listing, entry.Name) && (!more || g.leadsToDir(dir+entry.Name, entry)) {
			g.add(dir+entry.Name, more)
		}
	}
}

func (sh *Shell) lstatIf(needed bool, path string) (vfs.Info, error) {
	if !needed {
		return vfs.Info{}, nil
	}
	return sh.files().Lstat(path)
}

func (g *globber) leadsToDir(path string, entry *vfs.Info) bool {
	if entry.IsSymlink() {
		target, _ := g.files.Stat(path)
		return target.IsDir()
	}
	return entry.IsDir()
}

func (g *globber) descend(dir string, more bool) {
	g.files.Walk(dir+".", files.WalkOptions{}, func(e *files.Entry) files.Action {
		switch {
		case e.Err != nil:
		case e.Depth == 0:
			if !more && g.matched {
				g.add(strings.TrimSuffix(dir, "/"), false)
			} else if more || dir != "" {
				g.add(dir, false)
			}
		case e.Name[0] == '.' && g.options&glob.Period != 0:
			return files.Prune
		case !more || e.IsDir() || g.last && g.leadsToDir(e.Path(), &e.Info):
			g.add(dir+e.Path()[len(dir)+len("./"):], more)
		}
		return files.Continue
	})
}
