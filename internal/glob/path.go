package glob

import (
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
)

// Path is a pattern for a path, as in an ignore file: only a slash matches a slash, and a whole component of "**"
// matches any number of directories or, at the end, anything below.
type Path struct {
	components []*Pattern // nil for **
}

// CompilePath reads a pattern for a path.
func CompilePath(pattern string, options Options) *Path {
	p := new(Path)
	for component := range strings.SplitSeq(pattern, "/") {
		if component == "**" {
			p.components = append(p.components, nil)
		} else {
			p.components = append(p.components, Compile(component, options))
		}
	}
	if last := len(p.components) - 1; p.components[last] == nil {
		p.components = append(p.components, Compile("*", options))
	}
	return p
}

// Match reports whether the pattern matches all of path.
func (p *Path) Match(m *budget.Meter, path string) bool {
	retry, retryAt := -1, 0 // after the latest **, which takes one more name at each failure
	for i, at := 0, 0; ; {
		if i < len(p.components) && p.components[i] == nil {
			i++
			retry, retryAt = i, at
			continue
		}
		if at > len(path) {
			return i == len(p.components)
		}
		if name, _, _ := strings.Cut(path[at:], "/"); i < len(p.components) && p.components[i].Match(m, name) {
			i, at = i+1, at+len(name)+1
			continue
		}
		if retry < 0 {
			return false
		}
		skipped, _, _ := strings.Cut(path[retryAt:], "/")
		retryAt += len(skipped) + 1
		i, at = retry, retryAt
	}
}
