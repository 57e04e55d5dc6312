package system

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/sched"
)

type timeoutOptions struct {
	signal            sched.Signal
	killAfter         time.Duration
	preserve, verbose bool
}

// signalNames are Linux's first fifteen signals, each of which ends a process.
var signalNames = [...]string{"HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM"}

var timeout = command.Define(command.Spec[timeoutOptions]{
	Name:    "timeout",
	Usage:   "[OPTION]... DURATION COMMAND [ARG]...",
	Summary: "Run a command, and end it with status 124 if it takes longer than DURATION.",
	Syntax:  command.OptionsFirst,
	Failure: 125,
	Options: func() []command.Option[timeoutOptions] {
		return []command.Option[timeoutOptions]{
			command.Value("-s --signal=SIGNAL", "send SIGNAL instead of TERM", (*timeoutOptions).setSignal),
			command.Value("-k --kill-after=DURATION", "send KILL that much later", func(o *timeoutOptions, v string) (err error) {
				o.killAfter, err = parseInterval(v)
				return err
			}),
			command.Flag("--preserve-status", "exit with the command's status even then", func(o *timeoutOptions) { o.preserve = true }),
			command.Flag("-v --verbose", "say when a signal is sent", func(o *timeoutOptions) { o.verbose = true }),
			command.NoEffect[timeoutOptions]("--foreground", "there is no terminal"),
		}
	},
	Run: func(c *command.Call, o *timeoutOptions) error {
		if len(c.Args) < 2 {
			return command.Usagef("missing operand")
		}
		limit, err := parseInterval(c.Args[0])
		if err != nil {
			return err
		}
		if err := checkCommand(c, c.Args[1], "failed to run command "+command.Curly(c.Args[1])); err != nil {
			return err
		}
		if o.signal == 0 {
			o.signal = sched.Terminate
		}
		return command.Exit(o.supervise(c, limit))
	},
})

func (o *timeoutOptions) setSignal(text string) error {
	number, err := strconv.Atoi(text)
	if err != nil {
		number = slices.Index(signalNames[:], strings.TrimPrefix(strings.ToUpper(text), "SIG")) + 1
	}
	if o.signal = sched.Signal(number); number < 1 || number > len(signalNames) {
		return command.Usagef("%s: invalid signal", command.Curly(text))
	}
	return nil
}

func (o *timeoutOptions) supervise(c *command.Call, limit time.Duration) int {
	job := c.Shell.Start(c.Invocation(c.Args[1:]...))
	if limit == 0 || endsWithin(c, job, limit) {
		return job.Wait()
	}
	o.send(c, job, o.signal)
	if o.killAfter > 0 && !endsWithin(c, job, o.killAfter) {
		o.send(c, job, sched.Kill)
	}
	if status := job.Wait(); o.preserve || status == sched.Kill.Status() {
		return status
	}
	return 124
}

func (o *timeoutOptions) send(c *command.Call, job command.Job, signal sched.Signal) {
	if o.verbose {
		c.Warnf("sending signal %s to command %s", signalNames[signal-1], command.Curly(c.Args[1]))
	}
	job.Signal(signal)
}

func endsWithin(c *command.Call, job command.Job, limit time.Duration) bool {
	scheduler := c.Shell.Scheduler()
	timer := scheduler.Go(func() { scheduler.Sleep(limit) })
	job.Task().Notify()
	timer.Notify()
	for !job.Task().Done() && !timer.Done() {
		scheduler.Park()
	}
	ended := job.Task().Done()
	timer.Kill(sched.Kill)
	timer.Wait()
	return ended
}
