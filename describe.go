package whelk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/internal/interp"
)

// Description is the text for a model's shell tool. It is true of this shell's configuration, and under 300 words
// however many capabilities there are. If they could not all be listed, it comes with an error.
func (s *Shell) Description(ctx context.Context) (string, error) {
	has := func(name string) bool { return s.command(name) != nil && !slices.Contains(s.config.Disabled, name) }
	common := slices.DeleteFunc(strings.Fields("grep rg find sed awk jq yq sort diff patch tar git curl date"), func(name string) bool { return !has(name) })
	for _, name := range slices.Sorted(maps.Keys(s.commands)) {
		if has(name) && !slices.Contains(common, name) {
			common = append(common, name)
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Run a Bash script in a sandbox. It has the usual GNU commands, such as %s; `help` lists them all. "+
		"It has no python, node, compiler or package manager", listSome(common, 20))
	if !has("curl") {
		text.WriteString(", and no curl")
	}
	if s.config.Clock == nil {
		text.WriteString(", and cannot tell the time")
	}
	text.WriteString(". What it does not support it refuses by name.")
	if len(s.config.Disabled) > 0 {
		fmt.Fprintf(&text, " Switched off: %s.", listSome(s.config.Disabled, 10))
	}
	fmt.Fprintf(&text, "\nIt starts in %s", interp.Workspace)
	if s.config.FS != nil && s.config.FS.Traits().ReadOnly {
		text.WriteString(", which is read-only; write in /tmp")
	}
	if len(s.config.Mounts) > 0 {
		fmt.Fprintf(&text, ", with more files in %s", listSome(slices.Sorted(maps.Keys(s.config.Mounts)), 5))
	}
	fmt.Fprintf(&text, ". Files, variables, functions and the working directory persist between calls. A call may take %v, "+
		"and output beyond %d bytes or %d lines loses its middle.\n", s.config.Limits.Timeout, s.config.Limits.Output, s.config.Limits.Lines)
	if s.config.Capabilities == nil {
		return text.String(), nil
	}
	granted, err := s.config.Capabilities.Granted(ctx)
	if len(granted) > 0 || err != nil {
		fmt.Fprintf(&text, "The host's tools are commands here: %s. Find one with `cap --search WORDS` or `cap --list`, and read `NAME --help`. "+
			"Call it with --flags or one JSON object; it prints JSON for jq. If v holds JSON, ${v[key][0]} reads a member and \"${v[@]}\" the elements. "+
			"Do several steps in one script, and overlap calls with `xargs -P` or `&` and `wait`.\n", listSome(namespaces(granted), 30))
	}
	return text.String(), err
}

// namespaces names a few tools, or the prefixes of many.
func namespaces(granted []capability.Description) []string {
	var names []string
	for _, d := range granted {
		name := d.ID
		if prefix, _, dotted := strings.Cut(name, "."); dotted && len(granted) > 8 {
			name = prefix + ".*"
		}
		names = append(names, strings.Join(strings.Fields(fmt.Sprintf("%.60s", name)), "_"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
