package interp

import (
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
)

// capture is the output of a command substitution.
type capture struct {
	stream.Buffer
	description description
}

// substitute runs a command substitution, and returns its output without final newlines.
func (sh *Shell) substitute(body syntax.Command) string {
	capture := sh.run.spare.captures.take()
	capture.Init(sh.meter.Budget)
	out := &capture.description
	*out = description{writer: &capture.Writer, users: 1}
	defer func() {
		if capture.Free(); out.users == 0 {
			sh.run.spare.captures.put(capture)
		}
	}()

	child := sh.fork()
	child.assignDescriptor(1, out)
	child.jobs = sh.jobs[:len(sh.jobs):len(sh.jobs)] // so that $(jobs -p) sees them
	if child.traceLevel++; !sh.has(optInheritErrexit) {
		child.options &^= optErrexit
	}
	sh.status = child.contain(func() { child.runSubstituted(body) })
	for sh.substituted = true; out.users > 0; { // a job that it started may still write
		out.closed.Park(&sh.run.Scheduler)
	}
	return sh.substitutionText(capture.Bytes())
}

func (sh *Shell) runSubstituted(body syntax.Command) {
	c, ok := body.(*syntax.Simple)
	if !ok || !isFileRead(c) {
		sh.exec(body)
		return
	}
	sh.status, sh.line = 0, c.Line
	sh.withRedirections(c.Redirects, func() {
		if sh.stdout().Copy(sh.stdin()); sh.stdin().Err() != nil {
			sh.status = sh.complain("%s: read error", c.Redirects[0].Target.Text)
		}
	})
	sh.closeProcesses(0)
}

// isFileRead recognises $(< file).
func isFileRead(c *syntax.Simple) bool {
	return len(c.Words) == 0 && len(c.Assignments) == 0 && len(c.Redirects) == 1 && c.Redirects[0].Operator == "<" && c.Redirects[0].FD <= 0
}

func (sh *Shell) substitutionText(output []byte) string {
	if kept := withoutNULs(output); len(kept) < len(output) {
		sh.complain("warning: command substitution: ignored null byte in input")
		output = kept
	}
	for len(output) > 0 && output[len(output)-1] == '\n' {
		output = output[:len(output)-1]
	}
	return sh.keep(output)
}
