// Package whelk gives an AI agent one shell tool. It runs Bash in this process, within hard limits, over a sandboxed
// filesystem, and its commands can be the host's own functions.
//
// Call [New], and then [Shell.Run]. The zero [Config] works: files in memory, default limits and nothing granted.
//
// A script does what Bash 5.2 and the GNU tools do, or is refused by name. It has no host files, environment, network
// or clock unless the Config grants them. Every run ends, and no file is ever half written.
package whelk

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/commands"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/vfs"
)

// Config is what a shell may use.
type Config struct {
	// FS holds the files of /workspace, the working directory.
	FS vfs.FS
	// Root holds all the rest, such as /tmp and the home directory, and /workspace too if FS is nil. By default it is
	// an empty store in memory. If it is a [vfs.StateKeeper], the shell's directory, variables and functions are
	// stored there too.
	Root vfs.FS
	// Mounts are further stores, by absolute path. Wrap one in [vfs.ReadOnly] to share it safely.
	Mounts map[string]vfs.FS

	// Capabilities are the host's tools, which a script calls as commands.
	Capabilities capability.Invoker
	// HTTP is the ID of the capability that curl submits to. Without one, curl does not exist.
	HTTP    string
	Approve Approver
	Audit   Auditor

	// Commands are added to the built-in ones, and replace any of the same name.
	Commands []*command.Command
	// Disabled names commands and builtins that are refused.
	Disabled []string

	// Limits bound each run. Zero fields take their defaults.
	Limits Limits
	// Pool, if set, is shared with other shells.
	Pool *Pool
	// Env is exported to every run.
	Env map[string]string
	// Clock is the time. Without one, date does not exist and nothing else reveals the time.
	Clock func() time.Time
	// TracerProvider, if set, gets a span for each run and its commands.
	TracerProvider trace.TracerProvider
}

// Limits bounds a run: Timeout, Steps, Loops, Depth, Memory, Storage, Operations, Read, Calls, Args, Jobs, Script, Env,
// EnvEntries, Stdin, Output and Lines. A zero field takes its default, and the method Set parses NAME=VALUE.
type Limits = budget.Limits

// DefaultLimits returns the limits that apply unless others are given. Storage is zero, since it depends on the store.
func DefaultLimits() Limits { return budget.Defaults() }

// EdgeLimits returns limits for small hosts.
func EdgeLimits() Limits { return budget.Edge() }

// Pool caps what many shells use together.
type Pool = budget.Pool

// NewPool returns a pool of so many bytes of memory and concurrent runs. Zero leaves either uncapped. A run waits for
// its turn, and ends at the memory limit if the pool has none left.
func NewPool(memory int64, runs int) *Pool { return budget.NewPool(memory, runs) }

// Shell keeps a working directory, variables and functions from run to run. It runs one script at a time, and is safe
// to share.
type Shell struct {
	config   Config
	mounts   []files.Mount
	commands map[string]*command.Command // the embedder's
	env      []string

	turn     chan struct{} // holds a token while a script runs
	state    interp.State
	stored   []byte // the state as Root has it
	prepared bool   // Root has the sandbox's directories
	programs programFS
	usual    [5]files.Mount
}

// New returns a shell. It touches no store until the first run.
func New(config Config) (*Shell, error) {
	if err := config.Limits.Validate(); err != nil {
		return nil, err
	}
	s := &Shell{config: config, turn: make(chan struct{}, 1)}
	s.programs.shell = s
	if len(config.Commands) > 0 {
		s.commands = commands.Index(config.Commands)
	}
	var err error
	if s.env, err = environment(config.Env); err != nil {
		return nil, err
	}
	if err := s.mount(); err != nil {
		return nil, err
	}
	defaults := budget.Defaults()
	if defaults.Storage = budget.StorageInMemory; slices.ContainsFunc(s.mounts, func(m files.Mount) bool { return m.FS.Traits().Database }) {
		defaults.Storage = budget.StorageInDatabase
	}
	s.config.Limits = config.Limits.Or(defaults)
	return s, nil
}

func environment(variables map[string]string) ([]string, error) {
	if len(variables) == 0 {
		return nil, nil
	}
	entries := make([]string, 0, len(variables))
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(variables[name], "\x00") {
			return nil, fmt.Errorf("environment variable %q: a name cannot be empty or hold =, and nothing can hold NUL", name)
		}
		entries = append(entries, name+"="+variables[name])
	}
	return entries, nil
}

func (s *Shell) mount() error {
	root := s.config.Root
	if s.prepared = root == nil && len(s.config.Mounts) == 0; root == nil {
		root = skeleton().Fork()
	}
	s.mounts = append(s.usual[:0],
		files.Mount{Path: "/usr/bin", FS: &s.programs}, files.Mount{Path: "/bin", FS: &s.programs},
		files.Mount{Path: "/dev", FS: deviceFS{}}, files.Mount{Path: "/", FS: root})
	if s.config.FS != nil {
		s.mounts = slices.Insert(s.mounts, 0, files.Mount{Path: interp.Workspace, FS: s.config.FS})
	}
	for at, store := range s.config.Mounts {
		clean := path.Clean(at)
		if !path.IsAbs(at) || store == nil || slices.ContainsFunc(s.mounts, func(m files.Mount) bool { return m.Path == clean }) {
			return fmt.Errorf("cannot mount at %q: it needs a store and an absolute path that is not taken", at)
		}
		s.mounts = append(s.mounts, files.Mount{Path: clean, FS: store})
		slices.SortStableFunc(s.mounts, func(a, b files.Mount) int { return cmp.Compare(len(b.Path), len(a.Path)) })
	}
	return nil
}

func (s *Shell) root() vfs.FS { return s.mounts[len(s.mounts)-1].FS }

// acquire waits for the shell's turn, and the pool's.
func (s *Shell) acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
	default:
		select {
		case s.turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := budget.Enter(ctx, s.config.Pool)
	if err != nil {
		<-s.turn
	}
	return err
}

func (s *Shell) release() {
	budget.Leave(s.config.Pool)
	<-s.turn
}

// command returns a command that the shell has, or nil.
func (s *Shell) command(name string) *command.Command {
	c := s.commands[name]
	switch {
	case c != nil:
	case name == "cap":
		return capManual
	case name == "curl" && s.config.HTTP != "":
		return curlManual
	default:
		c = commands.ByName()[name]
	}
	if c != nil && c.NeedsClock() && s.config.Clock == nil {
		return nil
	}
	return c
}

func (s *Shell) commandNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(commands.ByName())), maps.Keys(s.commands))
	names = append(names, "cap", "curl")
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return s.command(name) == nil })
}

var programBuiltins = sync.OnceValue(func() (names []string) {
	for _, b := range interp.Builtins() {
		if b.Program {
			names = append(names, b.Name)
		}
	}
	return names
})
