package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/server"
	"github.com/whelk-sh/whelk/yq"
)

const workspace = "/workspace"

// sandboxFlags say what a shell is granted.
type sandboxFlags struct {
	storeFlags
	toolFlags
	secret func(path string) bool // picks the host's files that cannot be read
	gitFlags
	dir                     string
	write, noClock          bool
	allowWrite, mounts, env []string
	allowURLs               []string
	limits                  whelk.Limits
}

func (f *sandboxFlags) declare(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.dir, "dir", "", "show the host's directory `PATH` as /workspace; changes go to an overlay")
	flags.BoolVar(&f.write, "write", false, "with --dir, let changes reach the directory")
	flags.StringArrayVar(&f.allowWrite, "allow-write", nil, "with --write, also write the protected paths that match `GLOB`")
	flags.StringArrayVar(&f.mounts, "mount", nil, "show another directory or database, read-only: `PATH=SOURCE`")
	f.storeFlags.declare(flags)
	f.toolFlags.declare(flags)
	flags.StringArrayVar(&f.allowURLs, "allow-url", nil, "let curl and git read URLs that start with `PREFIX`; \"POST,PUT PREFIX\" allows more methods")
	f.gitFlags.declare(flags)
	flags.StringArrayVar(&f.env, "env", nil, "export `NAME=VALUE`")
	flags.Func("limit", "set a limit, such as timeout=1s or memory=32MiB: `NAME=VALUE`", f.limits.Set)
	flags.BoolVar(&f.noClock, "no-clock", false, "hide the time from the script")
}

// sandbox is a configuration, and what must be closed when its shells are done.
type sandbox struct {
	stores
	config  whelk.Config
	policy  server.Policy
	closers []io.Closer
	forgets bool // changes to the directory last only as long as the process
}

func (s *sandbox) close() {
	for _, closer := range slices.Backward(s.closers) {
		if err := closer.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "whelk:", err)
		}
	}
}

// extraCommands are those that an embedder must opt into.
func extraCommands() []*command.Command {
	return []*command.Command{
		yq.Command(),
	}
}

func (f *sandboxFlags) open(ctx context.Context) (*sandbox, error) {
	s := &sandbox{config: whelk.Config{Limits: f.limits, Commands: extraCommands(), Env: make(map[string]string)}}
	if !f.noClock {
		s.config.Clock = time.Now
	}
	for _, setting := range f.env {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("--env %s: expected NAME=VALUE", setting)
		}
		s.config.Env[name] = value
	}
	if err := errors.Join(f.openWeb(s), f.openTools(s), f.openFiles(ctx, s), f.openGit(s), exportTraces(ctx, s)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}
