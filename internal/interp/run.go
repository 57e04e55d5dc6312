// Package interp executes scripts: expansion, redirection, control flow, jobs and the shell's builtins.
//
// Start with [Run.Execute]. Every command word passes through [Shell.dispatch]. Control flow that a script asks for
// (break, return, exit) travels in a field of the shell; errors in expansions, signals and limits travel as panics.
package interp

import (
	"io/fs"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/vars"
)

// The sandbox's fixed places.
const (
	Home      = "/home/agent"
	Workspace = "/workspace"
)

// Host is what the embedding shell gives a run.
type Host interface {
	// Command returns a command of the sandbox, or nil.
	Command(name string) *command.Command
	CommandNames() []string
	// Capability returns a granted capability as a command, or nil.
	Capability(name string) *command.Command
	// Advice is a line to follow "command not found", or "".
	Advice(m *budget.Meter, name string) string
	Disabled(name string) bool
	Now() (time.Time, bool)
	DryRun() bool
	Record(name string, input []byte) (done func(error))
	Permit(path string, mode fs.FileMode, content func() ([]byte, error)) error
	Notice(line string)
}

// Run is one execution of a script. Its owner starts Budget, Scheduler and View, and sets the other fields.
type Run struct {
	Budget    budget.Budget
	Scheduler sched.Scheduler
	View      files.View
	Host      Host
	Observer  Observer // may be nil
	// Disabled tells that Host.Disabled is worth asking.
	Disabled bool
	// Restore is a stored state for a new shell to take up. With Saves, the state at the end is put in Saved.
	Restore string
	Saves   bool
	Saved   []byte

	spare        *Spare
	streams      [3]description
	shells       map[int]*Shell // by process number, for kill
	lastPID      int
	patterns     map[patternKey]*glob.Pattern
	expressions  map[string]expression
	regexes      []*cachedRegex
	json         []*cachedJSON
	started      time.Time // for SECONDS, by the host's clock if there is one
	loading      bool
	lastEnded    int
	closedStdout *stream.Writer
	random       uint32
	seeded       bool
	lastRandom   int64
}

// State is what a shell keeps from run to run. The zero State is a new shell's.
type State struct {
	variables       vars.Frozen
	ledger          vars.Ledger
	tables          tables
	dir, logicalDir string
	umask           fs.FileMode
}

// Program is a script and its surroundings.
type Program struct {
	Source string
	// File is the script's name if it came from one, and Name is $0.
	File, Name string
	Args       []string
	// Spare is memory to build in, which no other run is using.
	Spare *Spare
	// Base is the environment of every run, which the first one puts in place. Env is this run's alone.
	Base, Env      []string
	Stdin          *stream.Reader
	Stdout, Stderr *stream.Writer
	Span           Span
}

const firstPID = 1000

// Execute runs a program and all the jobs that it starts, and returns its status. It updates state unless the run
// is stopped, as [budget.Budget.Stopped] then tells.
func (r *Run) Execute(state *State, p *Program) (status int) {
	sh := p.Spare.shells.take()
	sh.inherited, sh.private = inherited{}, private{}
	defer func() {
		if recovered := recover(); recovered != nil {
			r.Budget.Absorb(recovered)
		}
		r.Scheduler.Drain()
		r.Scheduler.Finish()
		p.Spare.arena.Recycle()
		p.Spare.shells.put(sh)
	}()
	r.start(sh, state, p)
	sh.guard(func() { sh.runScript(sh.parse(p.Source, p.File, 1, &r.spare.arena), true) })
	sh.runExitTrap()
	status = sh.status
	sh.closeDescriptors()
	r.Scheduler.Drain()
	r.Budget.Check()
	if r.Budget.Stopped() == nil {
		sh.popScope(1, sh.environment)
		if sh.tables.traps = nil; r.Saves {
			r.Saved = sh.save(p.Base)
		}
		state.variables, state.tables, state.dir, state.umask = sh.vars.Freeze(), sh.tables, sh.dir, sh.umask
		state.logicalDir = sh.logicalDir
	}
	return status
}

func (r *Run) start(sh *Shell, state *State, p *Program) {
	fresh := state.dir == ""
	variables := state.variables
	sh.dir, sh.umask, sh.tables = state.dir, state.umask, state.tables
	sh.logicalDir = state.logicalDir
	if fresh {
		variables, sh.dir, sh.umask = sandboxVariables(), Workspace, 0o022
	}
	r.lastPID, r.spare = firstPID, p.Spare
	r.started, _ = r.Host.Now()
	sh.run, sh.meter.Budget, sh.task, sh.span = r, &r.Budget, r.Scheduler.Current(), p.Span
	sh.pid, sh.mainPID, sh.options = firstPID, firstPID, defaultOptions
	sh.name, sh.file, sh.params = p.Name, p.File, p.Args
	sh.words, sh.scratch = sh.firstWords[:0], sh.firstScratch[:0]
	if p.File == "" {
		sh.options, sh.inlineText = sh.options|optInline, p.Source
	}
	r.streams = [3]description{{reader: p.Stdin, users: 2}, {writer: p.Stdout, users: 2}, {writer: p.Stderr, users: 2}}
	sh.std = [3]*description{&r.streams[0], &r.streams[1], &r.streams[2]}
	sh.vars = variables.Thaw(&r.Budget, &state.ledger)
	r.Budget.Hold(sh.tables.size)
	if fresh {
		sh.importEnvironment(p.Base)
	}
	if r.Restore != "" {
		sh.load(r.Restore)
	}
	// A run's own environment lies in a scope that ends with it.
	sh.scope = 1
	for _, entry := range p.Env {
		text, value, _ := strings.Cut(entry, "=")
		v := sh.vars.Push(vars.NameOf(text), sh.scope)
		v.Attributes = vars.Exported
		sh.vars.SetText(v, value)
		sh.environment = append(sh.environment, v.Name)
	}
}

func (sh *Shell) importEnvironment(entries []string) {
	for _, entry := range entries {
		text, value, _ := strings.Cut(entry, "=")
		name := vars.NameOf(text)
		if old := sh.vars.Get(name); text == "IFS" || old.Is(vars.ReadOnly|vars.Computed) {
			continue
		}
		v := sh.vars.Reset(name)
		v.Attributes |= vars.Exported
		sh.vars.SetText(v, value)
	}
}
