package system

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type envOptions struct {
	empty, zero  bool
	unset, words []string
	dir          string
}

var env = command.Define(command.Spec[envOptions]{
	Name:    "env",
	Usage:   "[OPTION]... [-] [NAME=VALUE]... [COMMAND [ARG]...]",
	Summary: "Run a command in a changed environment, or print the environment.",
	Syntax:  command.OptionsFirst,
	Failure: 125,
	Refused: "-v --debug --block-signal --default-signal --ignore-signal --list-signal-handling",
	Options: func() []command.Option[envOptions] {
		return []command.Option[envOptions]{
			command.Flag("-i --ignore-environment", "start with no variables", func(o *envOptions) { o.empty = true }),
			command.Value("-u --unset=NAME", "remove a variable", func(o *envOptions, v string) error {
				if o.unset = append(o.unset, v); v == "" || strings.Contains(v, "=") {
					return fmt.Errorf("cannot unset %s: Invalid argument", command.Curly(v))
				}
				return nil
			}),
			command.Text("-C --chdir=DIR", "run in DIR", func(o *envOptions, v string) { o.dir = v }),
			command.Value("-S --split-string=WORDS", "split WORDS at blanks, as for a #! line", func(o *envOptions, v string) error {
				if o.words = append(o.words, strings.Fields(v)...); strings.ContainsAny(v, `'"\$#`) || strings.HasPrefix(v, "-") {
					return command.Unsupported("-S with quotes, escapes, variables or options", "separate arguments")
				}
				return nil
			}),
			command.Flag("-0 --null", "lines end in NUL", func(o *envOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *envOptions) error {
		variables, args := o.environment(c, slices.Concat(o.words, c.Args))
		switch {
		case len(args) == 0 && o.dir != "":
			return command.Usagef("must specify command with --chdir (-C)")
		case len(args) == 0:
			putLines(c, variables, o.zero)
			return nil
		case o.zero:
			return command.Usagef("cannot specify --null (-0) with command")
		case o.dir != "":
			if err := c.Files.Chdir(o.dir); err != nil {
				return fmt.Errorf("cannot change directory to %s: %w", command.Quote(o.dir), err)
			}
		}
		name := args[0]
		if strings.Contains(name, "/") {
			name = c.Files.Abs(name)
		}
		if err := checkCommand(c, name, command.Curly(args[0])); err != nil {
			return err
		}
		invocation := c.Invocation(args...)
		invocation.Env = variables
		return command.Exit(c.Shell.Run(invocation))
	},
})

// environment applies the options and the leading assignments, and returns the arguments that are left.
func (o *envOptions) environment(c *command.Call, args []string) (variables, rest []string) {
	if len(args) > 0 && args[0] == "-" {
		o.empty, args = true, args[1:]
	}
	if variables = []string{}; !o.empty {
		variables = append(variables, c.Shell.Environ()...)
	}
	find := func(name string) int {
		c.Step(len(variables))
		return slices.IndexFunc(variables, func(v string) bool { return len(v) > len(name) && v[len(name)] == '=' && v[:len(name)] == name })
	}
	for _, name := range o.unset {
		if i := find(name); i >= 0 {
			variables = slices.Delete(variables, i, i+1)
		}
	}
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, _, _ := strings.Cut(args[0], "=")
		if i := find(name); i >= 0 {
			variables[i] = args[0]
		} else {
			variables = append(variables, args[0])
		}
	}
	return variables, args
}

func putLines(c *command.Call, lines []string, zero bool) {
	for _, line := range lines {
		if c.Stdout.PutString(line); zero {
			c.Stdout.PutByte(0)
		} else {
			c.Stdout.PutByte('\n')
		}
	}
}
