// Package fail ends a git command early. As in git itself, nearly every fault is fatal, so it unwinds to [Catch] as a
// limit does, and the code in between has no error to pass on.
package fail

import (
	"fmt"

	"github.com/whelk-sh/whelk/command"
)

// Failure is why a command ended.
type Failure struct {
	Text   string // for stderr, without its last newline
	Status int
	// Loud marks a refusal or denial, which a script must not be able to hide.
	Loud bool
}

// With ends the command with a message, unless that is empty, and a status.
func With(status int, format string, args ...any) {
	panic(&Failure{Text: fmt.Sprintf(format, args...), Status: status})
}

// Fatal ends the command as git does when it dies.
func Fatal(format string, args ...any) { With(128, "fatal: "+format, args...) }

// Error ends the command with status 1.
func Error(format string, args ...any) { With(1, "error: "+format, args...) }

// Refuse ends the command at something that real git would do. Instead, if not empty, is the nearest that works.
func Refuse(what, instead string) {
	panic(&Failure{Text: "git: " + command.Unsupported(what, instead).Error(), Status: 2, Loud: true})
}

// Catch runs work, and returns the failure that ended it, if any.
func Catch(work func()) (failure *Failure) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case *Failure:
			failure = recovered
		default:
			panic(recovered)
		}
	}()
	work()
	return nil
}
