package command

import (
	"context"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
)

type (
	// Meter charges the run's budget: Step(n) for work, Scan(n) for a pass over bytes, Reserve(n) for memory.
	Meter = budget.Meter
	// Reader is an input: an io.Reader that also has Line, Lines, Chunk, All and Err.
	Reader = stream.Reader
	// Writer is an output: an io.Writer that also has Put, PutString, PutLine, PutInt, Printf and Copy.
	Writer = stream.Writer
	// Files is the sandbox's filesystem: Open, ReadFile, Create, WriteFile, Stat, ReadDir, Walk, Mkdir, Remove, Rename.
	Files = files.Files
)

// Call is one execution of a command. It is valid until the command returns.
type Call struct {
	Meter
	Name string
	// Args are the operands, once options are parsed. The command must not change the slice's elements.
	Args []string
	// Typed are the arguments as they were before that.
	Typed          []string
	Stdin          *Reader
	Stdout, Stderr *Writer
	Files          Files
	// Status is the exit status so far.
	Status int
	// Shell is the rest of the sandbox.
	Shell Shell

	failure, badUsage int
}

// Shell is what a command can ask of the shell that runs it.
type Shell interface {
	// LookupEnv returns an exported variable.
	LookupEnv(name string) (string, bool)
	// Environ returns the exported variables as NAME=VALUE.
	Environ() []string
	// Now returns the time, or false if the shell has no clock and nothing may reveal it.
	Now() (time.Time, bool)
	// DryRun reports whether the run's changes will be discarded. A command must then change nothing outside the sandbox.
	DryRun() bool
	// Record lists a change outside the sandbox among the run's calls, before the command attempts it. Input is JSON.
	// Its outcome is unknown until done is given the error, read as that of a capability.
	Record(name string, input []byte) (done func(error))
	// Permit returns the [*vfs.Refusal] that a store would give for changing a real path, as [vfs.Guard] does.
	Permit(path string, mode fs.FileMode, content func() ([]byte, error)) error
	// Notice lists a line in the run's notices, unless it reaches the run's output.
	Notice(line string)
	// Find reports why Start could not run a command, as vfs.ErrNotExist or vfs.ErrPermission, or nil if it could.
	Find(name string) error
	// Start runs a command as execvp would find it, in a task of its own. The streams of the invocation must be set.
	Start(Invocation) Job
	// Run is Start and Wait, without a task.
	Run(Invocation) int
	Scheduler() *sched.Scheduler
}

// Invocation is a command line for the shell to run. To run a script, invoke sh -c.
type Invocation struct {
	Args           []string
	Stdin          *Reader
	Stdout, Stderr *Writer
	Env            []string // the whole environment, as NAME=VALUE; nil for the caller's
	Dir            string   // absolute and free of links; empty for the caller's
	// Done, if set, is called when a started command has ended, however it ended. It closes the command's pipe ends.
	Done func()
}

// Job is a command that has been started. Whoever starts one waits for it before returning.
type Job interface {
	// Wait returns the status. A signal gives 128 plus its number.
	Wait() int
	// Task is for waiting on several jobs.
	Task() *sched.Task
	Signal(sched.Signal)
}

// Invocation returns an invocation of args with the call's own streams and directory.
func (c *Call) Invocation(args ...string) Invocation {
	return Invocation{Args: args, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, Dir: c.Files.Dir}
}

// Getenv returns an exported variable, or "".
func (c *Call) Getenv(name string) string {
	value, _ := c.Shell.LookupEnv(name)
	return value
}

// UTF8 reports whether the locale makes text UTF-8 characters rather than bytes.
func (c *Call) UTF8() bool {
	for _, name := range [...]string{"LC_ALL", "LC_CTYPE", "LANG"} {
		if locale := c.Getenv(name); locale != "" {
			return IsUTF8Locale(locale)
		}
	}
	return false
}

// IsUTF8Locale reports whether a locale's name gives UTF-8 as its character set.
func IsUTF8Locale(locale string) bool {
	_, charset, _ := strings.Cut(locale, ".")
	return strings.EqualFold(charset, "UTF-8") || strings.EqualFold(charset, "utf8")
}

// Await runs work, which may block, while the rest of the run goes on. Work must not touch the Call or anything that
// it gave, and is abandoned, with ctx cancelled, if the run ends first.
func (c *Call) Await(work func(ctx context.Context)) { c.Shell.Scheduler().Await(work) }

// Sleep waits while the rest of the run goes on.
func (c *Call) Sleep(d time.Duration) { c.Shell.Scheduler().Sleep(d) }

// Open opens a file operand for reading, where "-" is stdin. Release it with [Call.Close].
func (c *Call) Open(name string) (*Reader, error) {
	if name == "-" {
		return c.Stdin, nil
	}
	return c.Files.Open(name)
}

// Close closes what Open returned.
func (c *Call) Close(r *Reader) {
	if r != c.Stdin {
		r.Close()
	}
}

// Input is an operand that is open for reading.
type Input struct {
	*Reader
	// Name is "-" for stdin.
	Name string
}

// Complaints word the failures to open and to read an operand. Each has a %s for the name, quoted only if it needs
// to be, or a %q to have it always quoted; the reason follows. An empty one is "%s".
type Complaints struct{ Open, Read string }

// Inputs yields each named file in turn, or stdin if there is none. It reports those that cannot be opened or read.
func (c *Call) Inputs(names []string, complaints Complaints) iter.Seq[Input] {
	if len(names) == 0 {
		names = stdinOnly
	}
	return func(yield func(Input) bool) {
		for _, name := range names {
			r, err := c.Open(name)
			if err != nil {
				c.complain(complaints.Open, name, err)
				continue
			}
			more := yield(Input{r, name})
			if err := r.Err(); err != nil {
				c.complain(complaints.Read, name, err)
			}
			if c.Close(r); !more {
				return
			}
		}
	}
}

var stdinOnly = []string{"-"}

func (c *Call) complain(format, name string, err error) {
	before, after, always := strings.Cut(format, "%q")
	if always {
		name = Quote(name)
	} else {
		before, after, _ = strings.Cut(format, "%s")
		name = QuoteIfNeeded(name)
	}
	c.Errorf("%s%s%s: %w", before, name, after, err)
}

// Chomp returns a line without its delimiter.
func Chomp(line []byte, delimiter byte) []byte {
	if n := len(line); n > 0 && line[n-1] == delimiter {
		return line[:n-1]
	}
	return line
}
