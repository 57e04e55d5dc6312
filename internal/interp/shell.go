package interp

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// Shell is what Bash would keep in one process: the run's own shell, a subshell, or a nested bash.
type Shell struct {
	inherited
	private

	// These are used again with the Shell, and so may hold what an earlier one left.
	flags        []*flags
	firstWords   [8]string
	firstScratch [64]byte
}

// private is what a subshell starts without.
type private struct {
	meter  budget.Meter // what the commands under way hold
	vars   vars.Table
	parent *Shell
	task   *sched.Task
	pid    int

	flow        flow
	levels      int    // of loops that break or continue has yet to leave
	ownsTables  bool   // whether tables may be changed in place
	soleDepth   int    // not 0 if the shell only runs one simple command, which in Bash would take over its process
	successor   *Shell // the bash that has done so
	killed      bool
	exited      bool // its EXIT trap has begun
	outlived    bool // a job that refers to it may run on after it has ended
	substituted bool // a command substitution has run in this command
	trapping    trapSet
	pending     []sched.Signal
	jobs        []*job
	processes   []process // the process substitutions of the commands under way
	heldParams  int
	environment []vars.Name // of this run alone

	// Stacks that expansions build on, so that most allocate nothing.
	words   []string
	scratch []byte
	holes   []hole

	arithmeticError  string
	literals         []arrayLiteral // of the declaration command under way
	keepRedirections bool           // set by exec

	flagDepth  int
	trapStatus int    // what $? was when the running trap began
	narrow     string // see isNarrow
	execName   string // given by exec -a
}

// inherited is what a subshell starts with a copy of.
type inherited struct {
	run             *Run
	tables          tables
	options         option
	std             [3]*description
	extra           []descriptor // never changed in place
	dir, logicalDir string
	umask           fs.FileMode
	environ         []string // replaces the exported variables, for a command that another runs
	span            Span

	name, file   string // $0, and the file being read
	params       []string
	lastWord     string
	inlineText   string // of -c
	aliasesInUse string
	current      syntax.Command
	pipeStatus   []int // nil after a lone command
	lastStatus   int   // of a lone command, for PIPESTATUS
	frame        *frame
	scope        int32

	status, line                 int
	conditions, loops            int // around the command: in the first, set -e is off
	lenientNegations             int // those of conditions that are a ! begun without set -e, which Bash forgets if it is then set
	depth, subshells, traceLevel int
	mainPID, lastJob             int
	optionOffset                 int // of getopts, within a word
	secondsOffset                int64
}

type flow uint8

const (
	flowing flow = iota
	breaking
	continuing
	returning
	exiting
)

// tables are copied on the first change after a fork.
type tables struct {
	functions map[string]*function
	aliases   map[string]alias
	traps     map[int]trap
	hashed    map[string]string
	dirs      []string // pushd's stack, below the working directory
	size      int
}

// editTables makes the tables the shell's own, and charges their growth.
func (sh *Shell) editTables(growth int) *tables {
	t := &sh.tables
	if !sh.ownsTables {
		sh.meter.Step(8 * (len(t.functions) + len(t.aliases) + len(t.hashed) + len(t.dirs)))
		t.functions, t.aliases, t.traps = cloneMap(t.functions), cloneMap(t.aliases), cloneMap(t.traps)
		t.hashed, t.dirs, sh.ownsTables = cloneMap(t.hashed), slices.Clone(t.dirs), true
	}
	if growth = max(growth, -t.size); growth > 0 {
		sh.meter.Hold(growth)
	} else {
		sh.meter.Drop(-growth)
	}
	t.size += growth
	return t
}

func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return make(map[K]V)
	}
	return maps.Clone(m)
}

const shellSize = 1024

// fork returns a subshell, which must be ended with [Shell.contain].
func (sh *Shell) fork() *Shell {
	sh.meter.Step(32)
	r := sh.run
	child := r.spare.shells.take()
	child.inherited, child.private = sh.inherited, private{vars: sh.vars.Fork(), parent: sh, task: sh.task}
	child.meter.Budget = sh.meter.Budget
	child.meter.Reserve(shellSize)
	child.words, child.scratch = child.firstWords[:0], child.firstScratch[:0]
	r.lastPID++
	child.pid, child.tables.size, sh.ownsTables = r.lastPID, 0, false
	child.subshells++
	child.retainDescriptors()
	return child
}

// contain runs body as the whole life of a subshell, and returns its status.
func (sh *Shell) contain(body func()) int {
	defer sh.end()
	sh.guard(body)
	sh.runExitTrap()
	return sh.status
}

func (sh *Shell) end() {
	sh.closeDescriptors()
	sh.vars.Free()
	sh.meter.Drop(sh.tables.size + sh.heldParams)
	sh.meter.ReleaseTo(0)
	if sh.run.shells != nil {
		delete(sh.run.shells, sh.pid)
	}
	if !sh.outlived {
		sh.run.spare.shells.put(sh)
	}
}

// abort is the panic of an error that abandons the current line of the script or, if fatal, the shell.
type abort struct {
	status int
	fatal  bool
	// lenient marks an error in arithmetic, which set -e does not see.
	lenient bool
	// outermost marks one that passes through eval and source. To Bash, all of a script given with -c is then one line.
	outermost bool
}

// guard runs body, and makes an abort or a signal the shell's status.
func (sh *Shell) guard(body func()) {
	defer func() {
		if sh.meter.Stopped() != nil {
			return
		}
		switch recovered := recover().(type) {
		case nil:
		case abort:
			sh.status = recovered.status
		case sched.Signal:
			sh.die(recovered)
		default:
			panic(recovered)
		}
	}()
	body()
}

// die ends the shell for a signal, and passes it on if it was sent to a shell further out on the same task.
func (sh *Shell) die(signal sched.Signal) {
	if sh.task.Dying() {
		if !sh.killed && sh.parent != nil && sh.parent.task == sh.task {
			panic(signal)
		}
		sh.task.Revive()
	}
	if sh.status = signal.Status(); signal == sched.Kill {
		sh.tables.traps = nil
	}
}

// prefix starts a diagnostic.
func (sh *Shell) prefix() string {
	name := sh.file
	switch {
	case name != "":
	case sh.frame != nil && sh.frame.function != nil:
		name = "environment"
	default:
		name = sh.name
	}
	return name + ": line " + strconv.Itoa(sh.line) + ": "
}

// complain prints a diagnostic, and returns 1 for a builtin to return.
func (sh *Shell) complain(format string, args ...any) int {
	sh.stderr().PutLine(sh.prefix() + fmt.Sprintf(format, args...))
	return 1
}

// notice prints a diagnostic that the script cannot hide.
func (sh *Shell) notice(message string) {
	line := sh.prefix() + message
	sh.run.Host.Notice(line)
	sh.stderr().PutLine(line)
}

// refuse says that something is not supported, and returns the status for that.
func (sh *Shell) refuse(name, what, instead string) int {
	if instead != "" {
		instead = "; use " + instead
	}
	sh.notice(name + ": " + what + " is not supported" + instead)
	return 2
}

// abandon prints an error and gives up the rest of the line.
func (sh *Shell) abandon(format string, args ...any) {
	panic(abort{status: sh.complain(format, args...)})
}

// warn prints an error that only set -e makes more of.
func (sh *Shell) warn(format string, args ...any) {
	if sh.complain(format, args...); sh.has(optErrexit) {
		panic(abort{status: 1})
	}
}

// fatal prints an error and ends the shell.
func (sh *Shell) fatal(format string, args ...any) {
	sh.complain(format, args...)
	if sh.has(optInline) && !sh.has(optErrexit) && sh.subshells == 0 {
		panic(abort{status: 127, fatal: true})
	}
	panic(abort{status: 1, fatal: true})
}

// descend charges one level of recursion. The caller lowers depth again.
func (sh *Shell) descend() {
	if int64(sh.depth) >= sh.meter.Limits.Depth {
		sh.meter.Exceed(budget.Depth)
	}
	sh.meter.Reserve(2 * frameSize)
	sh.depth++
}

func (sh *Shell) files() *files.Files {
	f := sh.run.View.At(sh.dir, sh.umask, (*host)(sh))
	return &f
}
