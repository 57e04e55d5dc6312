package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/peterh/liner"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/syntax"
)

// prompt reads and runs commands until the end of the input, or exit.
func (f *runFlags) prompt(ctx context.Context, shell *whelk.Shell, box *sandbox) error {
	cooked, err := liner.TerminalMode()
	if err != nil {
		return err
	}
	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetCtrlCAborts(true)
	raw, err := liner.TerminalMode()
	if err != nil {
		return err
	}
	for {
		script, err := readCommand(ctx, editor)
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			continue
		case errors.Is(err, io.EOF):
			fmt.Println()
			return nil
		case err != nil:
			return err
		}
		// Only a terminal in its usual mode turns Ctrl-C into the signal that ends the run.
		if err := cooked.ApplyMode(); err != nil {
			return err
		}
		running, stop := interruptible(ctx)
		err = f.runOnce(running, shell, box, script, nil)
		stop()
		if words := strings.Fields(script); len(words) > 0 && words[0] == "exit" {
			return err
		}
		if status, failed := errors.AsType[exitStatus](err); failed {
			fmt.Fprintf(os.Stderr, "[exit code %d]\n", int(status))
		} else if errors.Is(err, context.Canceled) {
			fmt.Println()
		} else if err != nil {
			fmt.Fprintln(os.Stderr, "whelk:", err)
		}
		if err := raw.ApplyMode(); err != nil {
			return err
		}
	}
}

// readCommand reads lines until they make a whole command.
func readCommand(ctx context.Context, editor *liner.State) (script string, err error) {
	for prompt := "whelk$ "; prompt != ""; {
		line, err := editor.Prompt(prompt)
		if err != nil {
			return "", err
		}
		if strings.TrimSpace(line) != "" {
			editor.AppendHistory(line)
		}
		if script, prompt = script+line+"\n", ""; isIncomplete(ctx, script) {
			prompt = "> "
		}
	}
	return script, nil
}

func isIncomplete(ctx context.Context, script string) bool {
	if backslashes := len(script) - 1 - len(strings.TrimRight(script[:len(script)-1], `\`)); backslashes%2 == 1 {
		return true
	}
	parsed, err := syntax.Parse(budget.NewMeter(ctx, budget.Limits{}), script, 1)
	if err != nil {
		return err.Incomplete
	}
	return len(parsed.Warnings) > 0
}
