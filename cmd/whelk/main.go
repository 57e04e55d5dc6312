// Command whelk runs Bash scripts in a sandbox.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// exitStatus is an error that only sets the process's status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	postponeCollection()
	os.Exit(execute(os.Args[1:]))
}

// postponeCollection moves the first garbage collection from 4 MB to 16 MB, which most scripts never reach.
func postponeCollection() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

func execute(args []string) int {
	// A reader that has gone is an error to handle, so that open files are dealt with before the process ends.
	signal.Ignore(syscall.SIGPIPE)
	root := runCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.HiddenDefaultCmd = true
	// After -c, a word such as "export" is the script's argument.
	if !slices.Contains(args, "-c") || !strings.HasPrefix(args[0], "-") {
		root.AddCommand(subcommands()...)
	}
	root.SetArgs(args)
	err := root.ExecuteContext(context.Background())
	status, isStatus := errors.AsType[exitStatus](err)
	switch {
	case err == nil || isStatus:
		return int(status)
	case errors.Is(err, syscall.EPIPE):
		return 141
	case errors.Is(err, context.Canceled):
		return 130
	}
	fmt.Fprintln(os.Stderr, "whelk:", err)
	return 2
}

// interruptible returns a context that Ctrl-C and SIGTERM cancel.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func subcommands() []*cobra.Command {
	return []*cobra.Command{
		mcpCommand(),
		loginCommand(),
		checkCommand(),
		importCommand(),
		exportCommand(),
		snapshotCommand(),
		workspaceCommand(),
		changesCommand(),
	}
}
