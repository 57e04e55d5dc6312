package whelk

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/gateway"
	"github.com/whelk-sh/whelk/internal/interp"
	"github.com/whelk-sh/whelk/internal/syntax"
)

// Plan is what a script names, each list in order and without repeats. It informs a reviewer and enforces nothing:
// what a run may do is decided by its grants and its approval hook.
type Plan struct {
	// Commands are builtins and commands.
	Commands     []string `json:"commands"`
	Capabilities []string `json:"capabilities"`
	// Functions are those that the script defines.
	Functions []string `json:"functions"`
	// Unknown are names that are none of these.
	Unknown []string `json:"unknown"`
	// Dynamic are the commands, such as eval and $cmd, that decide only at run time what else runs.
	Dynamic []string `json:"dynamic"`
}

// Check parses a script and lists what it would call, without running anything. The error is why Run would not start it.
func (s *Shell) Check(ctx context.Context, script string) (plan Plan, err error) {
	if err := s.acquire(ctx); err != nil {
		return plan, err
	}
	defer s.release()
	m := budget.NewMeter(ctx, s.config.Limits)
	defer m.Finish()
	defer func() {
		if recovered := recover(); recovered != nil {
			m.Absorb(recovered)
			err = m.Stopped()
		}
	}()
	if int64(len(script)) > m.Limits.Script {
		m.Exceed(budget.Script)
	}
	tree, fault := s.state.Parse(m, script)
	if fault != nil {
		return plan, fault
	}
	c := checker{shell: s, meter: m, defined: make(map[string]bool)}
	for _, f := range tree.Functions {
		c.Functions, c.defined[f.Name] = append(c.Functions, f.Name), true
	}
	for _, command := range tree.Commands {
		m.Step(len(command.Text))
		c.command(command.Words)
	}
	for _, list := range []*[]string{&c.Commands, &c.Capabilities, &c.Functions, &c.Unknown, &c.Dynamic} {
		slices.Sort(*list)
		*list = append([]string{}, slices.Compact(*list)...)
	}
	return c.Plan, nil
}

type checker struct {
	Plan
	shell   *Shell
	meter   *budget.Meter
	defined map[string]bool
}

func (c *checker) isCapability(name string) bool {
	invoker := c.shell.config.Capabilities
	return invoker != nil && invoker.IsGranted(c.meter.Context(), name)
}

func (c *checker) command(words []*syntax.Word) {
	if len(words) == 0 {
		return
	}
	name := words[0].Value
	if dir, base := path.Split(name); dir == "/bin/" || dir == "/usr/bin/" {
		name = base
	}
	switch {
	case !words[0].Plain || strings.Contains(name, "/") || c.shell.state.HasFunction(name) && !c.defined[name]:
		c.Dynamic = append(c.Dynamic, words[0].Text)
	case interp.IsBuiltin(name) || c.shell.command(name) != nil:
		c.Commands = append(c.Commands, name)
		c.arguments(name, words[1:])
	case gateway.IsBare(name) && c.isCapability(name): // a function of that name may not be defined yet when it is reached
		c.Capabilities = append(c.Capabilities, name)
	case !c.defined[name]:
		c.Unknown = append(c.Unknown, name)
	}
}

// arguments looks into a command that can run another.
func (c *checker) arguments(name string, args []*syntax.Word) {
	mayBe := func(is func(string) bool) bool {
		return slices.ContainsFunc(args, func(w *syntax.Word) bool { return !w.Constant || is(w.Value) })
	}
	runsOthers := false
	switch name {
	case "curl":
		c.Capabilities = append(c.Capabilities, c.shell.config.HTTP)
	case "cap":
		if runsOthers = len(args) > 0 && !args[0].Plain; len(args) > 0 && c.isCapability(args[0].Value) {
			c.Capabilities = append(c.Capabilities, args[0].Value)
		}
	case "eval", "source", ".", "bash", "sh", "xargs", "timeout", "builtin", "trap", "alias":
		runsOthers = true
	case "exec", "env":
		runsOthers = len(args) > 0
	case "command":
		runsOthers = len(args) > 0 && args[0].Value != "-v" && args[0].Value != "-V"
	case "find":
		runsOthers = mayBe(func(arg string) bool { return strings.HasPrefix(arg, "-exec") })
	case "awk", "gawk", "mawk":
		runsOthers = mayBe(func(arg string) bool {
			return arg == "-f" || strings.Contains(arg, "system") || strings.Contains(strings.ReplaceAll(arg, "||", ""), "|")
		})
	case "mapfile", "readarray":
		runsOthers = mayBe(func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, "C") })
	}
	if !runsOthers {
		return
	}
	c.Dynamic = append(c.Dynamic, name)
	for _, arg := range args {
		if gateway.IsBare(arg.Value) && c.isCapability(arg.Value) {
			c.Capabilities = append(c.Capabilities, arg.Value)
		}
	}
}
