package whelk

import (
	"io"

	"github.com/whelk-sh/whelk/capability"
)

// RunOption changes one run.
type RunOption func(*runOptions)

type runOptions struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            map[string]string
	name, file     string
	args           []string
	limits         Limits
	invoker        capability.Invoker
	approve        Approver
	atomic, dry    bool
}

// WithStdin gives the run its input, which its commands read from one position. Without it the input is empty.
func WithStdin(r io.Reader) RunOption { return func(o *runOptions) { o.stdin = r } }

// WithStdout streams the output to w, untruncated, instead of keeping it in the Result.
func WithStdout(w io.Writer) RunOption { return func(o *runOptions) { o.stdout = w } }

// WithStderr is WithStdout for diagnostics. The two writers are never called at the same time.
func WithStderr(w io.Writer) RunOption { return func(o *runOptions) { o.stderr = w } }

// WithEnv exports variables for this run only.
func WithEnv(env map[string]string) RunOption { return func(o *runOptions) { o.env = env } }

// WithArgs sets $1 and on.
func WithArgs(args ...string) RunOption { return func(o *runOptions) { o.args = args } }

// WithName sets $0.
func WithName(name string) RunOption { return func(o *runOptions) { o.name = name } }

// WithFileName says that the script came from a file, whose name is then $0 and BASH_SOURCE.
func WithFileName(name string) RunOption { return func(o *runOptions) { o.name, o.file = name, name } }

// WithLimits replaces the shell's limits for this run. Zero fields stay as they are.
func WithLimits(limits Limits) RunOption { return func(o *runOptions) { o.limits = limits } }

// WithCapabilities grants these in place of the shell's, for this run. Nil grants none.
func WithCapabilities(invoker capability.Invoker) RunOption {
	return func(o *runOptions) { o.invoker = invoker }
}

// WithApprover replaces the shell's approval hook for this run.
func WithApprover(approve Approver) RunOption { return func(o *runOptions) { o.approve = approve } }

// Atomic keeps the run's file changes only if it exits with 0.
func Atomic() RunOption { return func(o *runOptions) { o.atomic = true } }

// DryRun keeps none of the run's changes, and invokes no capability that is not read-only. [Result.Changes] lists what
// would have changed.
func DryRun() RunOption { return func(o *runOptions) { o.dry = true } }
