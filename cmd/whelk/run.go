package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/vfs"
)

// runFlags are those of the ways to run a script.
type runFlags struct {
	sandboxFlags
	script                       string
	inline, atomic, dryRun, json bool
}

func runCommand() *cobra.Command {
	var f runFlags
	c := &cobra.Command{
		Use:   "whelk [FLAGS] [-c SCRIPT [NAME] | FILE] [ARG...]",
		Short: "Run Bash in a sandbox, within hard limits",
		Long: "whelk runs a Bash script in a sandbox, within hard limits: the one given with -c, a file, or stdin.\n" +
			"On a terminal it prompts. The script sees nothing of the host but what these flags grant.",
		Example:               `  whelk --dir . -c 'grep -rn TODO . | head'`,
		Version:               version(),
		Args:                  cobra.ArbitraryArgs,
		DisableFlagsInUseLine: true,
		RunE: func(c *cobra.Command, args []string) error {
			f.inline = c.Flags().Changed("command")
			return f.run(c.Context(), args)
		},
	}
	flags := c.Flags()
	flags.SetInterspersed(false)
	f.declare(flags)
	flags.StringVarP(&f.script, "command", "c", "", "run `SCRIPT`; the next argument is $0")
	flags.BoolVar(&f.atomic, "atomic", false, "keep file changes only if the script exits with 0")
	flags.BoolVar(&f.dryRun, "dry-run", false, "keep no file changes, and call only read-only tools")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	return c
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}

func (f *runFlags) run(ctx context.Context, args []string) (err error) {
	prompts := !f.inline && len(args) == 0 && term.IsTerminal(int(os.Stdin.Fd()))
	var options []whelk.RunOption
	if !prompts {
		if options, err = f.readScript(args); err != nil {
			return err
		}
	}
	box, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer box.close()
	shell, err := whelk.New(box.config)
	if err != nil {
		return err
	}
	// Without this the collector would let garbage grow to the size of all that a script may hold.
	if limits := f.limits.Or(whelk.DefaultLimits()); f.limits.Storage > 0 && limits.Memory+limits.Storage < 1<<40 {
		debug.SetMemoryLimit(limits.Memory + limits.Storage + 64<<20)
	}
	if prompts {
		return f.prompt(ctx, shell, box)
	}
	ctx, _ = interruptible(ctx) // until the process ends: undoing it takes longer than most scripts
	return f.runOnce(ctx, shell, box, f.script, options)
}

// readScript finds the script, and returns the options that give it its arguments and input.
func (f *runFlags) readScript(args []string) ([]whelk.RunOption, error) {
	var options []whelk.RunOption
	source := os.Stdin
	switch {
	case f.inline && len(args) > 0:
		options = append(options, whelk.WithName(args[0]), whelk.WithArgs(args[1:]...))
	case len(args) > 0:
		file, err := os.Open(args[0])
		if err != nil {
			fmt.Fprintln(os.Stderr, "whelk:", err)
			return nil, exitStatus(127)
		}
		defer file.Close()
		source, options = file, append(options, whelk.WithFileName(args[0]), whelk.WithArgs(args[1:]...))
	}
	if (f.inline || source != os.Stdin) && hasInput() {
		options = append(options, whelk.WithStdin(os.Stdin))
	}
	if f.inline {
		return options, nil
	}
	// One byte past the limit is enough for the run to refuse it.
	script, err := io.ReadAll(io.LimitReader(source, f.limits.Or(whelk.DefaultLimits()).Script+1))
	f.script = string(script)
	return options, err
}

// hasInput reports whether stdin is anything but the null device.
func hasInput() bool {
	info, err := os.Stdin.Stat()
	if err != nil {
		return false
	}
	null, err := os.Stat(os.DevNull)
	return err != nil || !os.SameFile(info, null)
}

func (f *runFlags) runOnce(ctx context.Context, shell *whelk.Shell, box *sandbox, script string, options []whelk.RunOption) error {
	if f.tools != "" {
		options = append(options, whelk.WithApprover(box.policy.Approver(f.name(), askOnTerminal)))
	}
	if f.atomic {
		options = append(options, whelk.Atomic())
	}
	if f.dryRun {
		options = append(options, whelk.DryRun())
	}
	if !f.json {
		options = append(options, whelk.WithStdout(os.Stdout), whelk.WithStderr(os.Stderr))
	}
	result, err := shell.Run(ctx, script, options...)
	if f.json {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(result); err != nil {
			return err
		}
	} else {
		for _, notice := range result.Notices {
			fmt.Fprintln(os.Stderr, "whelk: notice:", notice)
		}
	}
	if box.forgets && !f.dryRun && slices.ContainsFunc(result.Changes, func(c whelk.Change) bool { return vfs.Within(c.Path, workspace) }) {
		fmt.Fprintln(os.Stderr, "whelk: note: changes to files in "+f.dir+" were made in memory only; use --write to keep them, or --db to review them later")
	}
	if err != nil || result.ExitCode == 0 {
		return err
	}
	return exitStatus(result.ExitCode)
}
