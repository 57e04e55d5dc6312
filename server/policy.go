package server

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
)

// Answer is a person's reply to a question about a call.
type Answer string

// The answers. Any other counts as No.
const (
	No      Answer = "no" // it holds for the rest of the run
	Once    Answer = "once"
	ThisRun Answer = "run"
	Always  Answer = "always"
)

// Asker puts a question to a person. An error says why there is no answer.
type Asker func(ctx context.Context, question string) (Answer, error)

// Policy decides which calls need a person's agreement. One that is read-only and not open-world never does.
type Policy struct {
	// Allowed, if set, picks further capabilities that run without a question.
	Allowed func(workspace, id string) bool
	// Remember, if set, records the answer Always, for Allowed to find. Without it that answer lasts for the run.
	Remember func(workspace, id string) error
}

// Approver returns the hook for one run. It asks one question at a time.
func (p Policy) Approver(workspace string, ask Asker) whelk.Approver {
	var turn sync.Mutex
	answers := make(map[string]Answer)
	return func(ctx context.Context, request whelk.Request) error {
		id := request.ID
		if request.ReadOnly && !request.OpenWorld || p.Allowed != nil && p.Allowed(workspace, id) {
			return nil
		}
		turn.Lock()
		defer turn.Unlock()
		answer, standing := answers[id]
		if !standing {
			var err error
			if answer, err = ask(ctx, visible("Allow "+id+" with this input?")+"\n"+visible(string(request.Arguments))); err != nil {
				return capability.Deny("it needs approval, and %v; the shell's owner can allow it with --allow %s", err, id)
			}
			if answer == Always && p.Remember != nil {
				if err := p.Remember(workspace, id); err != nil {
					return fmt.Errorf("the approval could not be recorded: %w", err)
				}
			}
			if answer != Once {
				answers[id] = answer
			}
		}
		if answer != Once && answer != ThisRun && answer != Always {
			return capability.Deny("the user said no")
		}
		return nil
	}
}

// visible escapes, as JSON would, the characters that could hide or reorder a question's text.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}
