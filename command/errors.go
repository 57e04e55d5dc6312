package command

import (
	"errors"
	"fmt"
	"strconv"
)

// Error is a failure with more to it than a message. Any other error is printed as it is, with the command's status
// for failure.
type Error struct {
	Message string
	Status  int // zero for the command's own
	usage   bool
	notice  bool
}

func (e *Error) Error() string { return e.Message }

// Usagef is a mistake in the command line. It is followed by a pointer to --help.
func Usagef(format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...), usage: true}
}

// Failf is an error with its own status.
func Failf(status int, format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...), Status: status}
}

// Unsupported refuses something that the real tool would do, with status 2 and a notice that the script cannot hide.
// Instead, if not empty, is the nearest working spelling.
func Unsupported(what, instead string) error {
	if instead != "" {
		instead = "; use " + instead
	}
	return &Error{Message: what + " is not supported" + instead, Status: 2, notice: true}
}

// Exit is an error that sets the status and prints nothing.
type Exit int

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Report prints an error after the command's name and sets the status, for a command that goes on. Nil does nothing.
func (c *Call) Report(err error) {
	if err == nil {
		return
	}
	if exit, ok := errors.AsType[Exit](err); ok {
		c.Status = int(exit)
		return
	}
	message := c.Name + ": " + err.Error()
	c.Status = max(c.failure, 1)
	detail, ok := errors.AsType[*Error](err)
	if !ok {
		c.Stderr.PutLine(message)
		return
	}
	if detail.notice {
		c.Notice(message)
	} else {
		c.Stderr.PutLine(message)
	}
	if detail.usage {
		c.Status = max(c.badUsage, 1)
		c.Stderr.PutLine("Try '" + c.Name + " --help' for more information.")
	}
	if detail.Status != 0 {
		c.Status = detail.Status
	}
}

// Errorf is Report for a formatted message.
func (c *Call) Errorf(format string, args ...any) { c.Report(fmt.Errorf(format, args...)) }

// Warnf prints a message after the command's name, and leaves the status.
func (c *Call) Warnf(format string, args ...any) {
	c.Stderr.PutLine(c.Name + ": " + fmt.Sprintf(format, args...))
}

// Notice prints a line on stderr that is also listed in the run's notices unless it reaches the run's output.
func (c *Call) Notice(line string) {
	c.Shell.Notice(line)
	c.Stderr.PutLine(line)
}
