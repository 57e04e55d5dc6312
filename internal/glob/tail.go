package glob

import (
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
)

// MatchTail reports whether the pattern matches a path or what follows any slash in it, as GNU's --exclude does.
func (p *Pattern) MatchTail(m *budget.Meter, path string) bool {
	for more := true; more; _, path, more = strings.Cut(path, "/") {
		if p.Match(m, path) {
			return true
		}
	}
	return false
}
