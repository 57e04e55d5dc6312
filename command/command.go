// Package command is what a command is, and the plumbing that all of them share. Built-in commands and an embedder's
// are written the same way: declare a [Spec], and pass it to [Define].
//
// A command runs as one task of a run and is never called concurrently with the rest of that run. It must use its
// [Call] only from the goroutine that it was called on. Its streams and files charge the run's budget by themselves;
// any other loop or allocation that a script controls is charged first, with Step and Reserve. A limit, a signal or a
// closed pipe unwinds the command with a panic that the shell recovers, so writes need no error check.
package command

import (
	"errors"
	"sync"
)

// Spec declares a command whose options are parsed into a T, which starts as its zero value.
type Spec[T any] struct {
	Name    string
	Aliases []string
	// Usage is what follows the name in a synopsis, such as "[OPTION]... [FILE]...".
	Usage string
	// Summary is one line on what the command does.
	Summary string
	// Notes is further help, shown after the options.
	Notes string

	// Options returns the declarations. It is called once, when they are first needed.
	Options func() []Option[T]
	// Refused lists, between spaces, the options of the real tool that this one lacks, such as "-z --zero".
	Refused string
	// Syntax says how the arguments are read.
	Syntax Syntax
	// Rewrite, if set, turns obsolete spellings into declared ones before parsing. It must not change args in place.
	Rewrite func(args []string) []string

	// Failure is the status of an error, and BadUsage that of a usage error. They default to 1, and to Failure.
	Failure, BadUsage int
	// Finishes makes a closed pipe discard the output instead of ending the command, whose changes must complete.
	Finishes bool
	// NeedsClock makes the command exist only in a shell that has a clock.
	NeedsClock bool

	// Run does the work, with the operands in c.Args. An error is printed after the command's name.
	Run func(c *Call, options *T) error
}

// Syntax is a way to read arguments.
type Syntax uint8

const (
	// GNU allows options among the operands, and unique prefixes of long ones.
	GNU Syntax = iota
	// OptionsFirst ends the options at the first operand, for a command that runs another.
	OptionsFirst
	// NegativeOperands is OptionsFirst where a negative number is an operand.
	NegativeOperands
	// Exact is GNU without prefixes.
	Exact
	// Raw leaves every argument to Run, but for a lone --help. Options are then only documentation, unless Run
	// passes some arguments to [Parse].
	Raw
	// Verbatim is Raw without --help.
	Verbatim
)

// Command is a command that a shell can run.
type Command struct {
	name       string
	aliases    []string
	needsClock bool
	definition definition
}

type definition interface {
	run(c *Call) int
	manual() Manual
}

// Define makes a command from its declaration.
func Define[T any](spec Spec[T]) *Command {
	d := &typed[T]{Spec: spec}
	d.Failure = max(d.Failure, 1)
	if d.BadUsage == 0 {
		d.BadUsage = d.Failure
	}
	return &Command{name: spec.Name, aliases: spec.Aliases, needsClock: spec.NeedsClock, definition: d}
}

// Name is the command's main name.
func (c *Command) Name() string { return c.name }

// Aliases are its other names.
func (c *Command) Aliases() []string { return c.aliases }

// NeedsClock reports whether the command exists only in a shell that has a clock.
func (c *Command) NeedsClock() bool { return c.needsClock }

// Manual is the command's documentation.
func (c *Command) Manual() Manual { return c.definition.manual() }

// Run parses the call's arguments, runs the command, prints its error and returns its status.
func (c *Command) Run(call *Call) int { return c.definition.run(call) }

type typed[T any] struct {
	Spec[T]
	once  sync.Once
	table table[T]
}

func (d *typed[T]) options() *table[T] {
	d.once.Do(func() {
		if d.Options != nil {
			d.table.index(d.Options())
		}
	})
	return &d.table
}

func (d *typed[T]) run(c *Call) int {
	c.failure, c.badUsage, c.Typed = d.Failure, d.BadUsage, c.Args
	if d.Finishes {
		defer c.Stdout.Persist(c.Stdout.Persist(true))
	}
	options := new(T)
	var err error
	switch d.Syntax {
	case Verbatim:
	case Raw:
		if len(c.Args) == 1 && c.Args[0] == "--help" {
			err = errHelp
		}
	default:
		if d.Rewrite != nil {
			c.Args = d.Rewrite(c.Args)
		}
		c.Args, err = d.options().parse(c.Args, options, d.Syntax, d.Refused)
	}
	if err == nil {
		err = d.Run(c, options)
	}
	switch {
	case err == nil:
	case errors.Is(err, errHelp):
		c.Stdout.PutString(d.manual().Help(c.Name))
	case errors.Is(err, errVersion):
		c.Stdout.PutLine(c.Name + " (whelk)")
	default:
		c.Report(err)
	}
	return c.Status
}

// Parse reads args as the options of a subcommand, and returns its operands. Refused is as in [Spec].
func Parse[T any](args []string, into *T, options []Option[T], syntax Syntax, refused string) ([]string, error) {
	var t table[T]
	t.index(options)
	return t.parse(args, into, syntax, refused)
}
