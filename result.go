package whelk

import (
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
)

// Result is what a run did.
type Result struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	ExitCode int    `json:"exitCode"`
	// Truncated tells that the middle of Stdout or Stderr is missing.
	Truncated bool `json:"truncated"`
	// Notices are the refusals, limits and failures whose messages did not reach the output, and after a run that was
	// stopped or rolled back, what was discarded and what was done. Always show them to the model.
	Notices []string `json:"notices,omitempty"`
	// Changes lists the paths that the run created, changed and removed, or for a dry run would have.
	Changes []Change `json:"changes,omitempty"`
	// Calls lists the calls of capabilities and git's pushes, in the order in which they were made.
	Calls []Call `json:"calls,omitempty"`
	Usage Usage  `json:"usage"`
}

type (
	// Change is a Path and its Kind. A tree that was copied, moved or removed in one step is listed by its top.
	Change = files.Change
	// ChangeKind is what happened to the path of a [Change].
	ChangeKind = files.ChangeKind
	// Usage is the Steps, filesystem Operations and PeakMemory of a run.
	Usage = budget.Usage
)

// The kinds of Change.
const (
	Created  = files.Created
	Modified = files.Modified
	Removed  = files.Removed
)

// Text renders the result for a model: the output, then any diagnostics, notices and failing status.
func (r Result) Text() string {
	var text strings.Builder
	section := func(heading, body string) {
		if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteByte('\n')
		}
		text.WriteString(heading + body)
	}
	if text.WriteString(r.Stdout); r.Stderr != "" {
		section("[stderr]\n", r.Stderr)
	}
	for _, notice := range r.Notices {
		section("[notice] ", notice+"\n")
	}
	if r.ExitCode != 0 {
		section("[exit code ", strconv.Itoa(r.ExitCode)+"]\n")
	}
	if text.Len() == 0 {
		return "(no output)\n"
	}
	return strings.ToValidUTF8(text.String(), "\uFFFD")
}
