package interp

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// defaultPath starts with the commands' own directory, so that finding one needs no look at a store.
const defaultPath = "/usr/bin:/bin:/usr/local/bin"

var (
	namePath   = vars.NameOf("PATH")
	nameHome   = vars.NameOf("HOME")
	nameIFS    = vars.NameOf("IFS")
	namePWD    = vars.NameOf("PWD")
	nameOldPWD = vars.NameOf("OLDPWD")
	nameReply  = vars.NameOf("REPLY")
	nameLocale = [...]vars.Name{vars.NameOf("LC_ALL"), vars.NameOf("LC_CTYPE"), vars.NameOf("LANG")}
)

// shellVariables are those that Bash itself sets.
func shellVariables() []*vars.Variable {
	version := vars.List(vars.NameOf("BASH_VERSINFO"), []string{"5", "2", "15", "1", "release", "x86_64-pc-linux-gnu"})
	version.Attributes |= vars.ReadOnly
	variables := []*vars.Variable{version, vars.List(vars.NameOf("GROUPS"), []string{"1000"}), {Name: nameOldPWD, Attributes: vars.Exported}}
	variables = appendVariables(variables, 0, "BASH=/usr/bin/bash", "BASH_VERSION=5.2.15(1)-release", "IFS= \t\n", "PS4=+ ", "OPTERR=1",
		"HOSTNAME=sandbox", "HOSTTYPE=x86_64", "MACHTYPE=x86_64-pc-linux-gnu", "OSTYPE=linux-gnu", "PATH="+defaultPath, "SHELL=/bin/bash")
	variables = appendVariables(variables, vars.Integer, "OPTIND=1")
	variables = appendVariables(variables, vars.Integer|vars.ReadOnly, "UID=1000", "EUID=1000", "PPID=1")
	variables = appendVariables(variables, vars.Computed|vars.ReadOnly, "SHELLOPTS", "BASHOPTS")
	return appendVariables(variables, vars.Computed, "RANDOM", "SRANDOM", "SECONDS", "LINENO", "BASHPID", "BASH_SUBSHELL", "_",
		"BASH_COMMAND", "BASH_EXECUTION_STRING", "EPOCHSECONDS", "EPOCHREALTIME", "PIPESTATUS", "FUNCNAME", "BASH_SOURCE", "BASH_LINENO", "DIRSTACK")
}

func appendVariables(variables []*vars.Variable, attributes vars.Attributes, entries ...string) []*vars.Variable {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		v := vars.Scalar(vars.NameOf(name), value)
		v.Attributes = attributes
		variables = append(variables, v)
	}
	return variables
}

var (
	// bareVariables start a nested bash, and sandboxVariables a new shell.
	bareVariables    = sync.OnceValue(func() vars.Frozen { return vars.Share(shellVariables()) })
	sandboxVariables = sync.OnceValue(func() vars.Frozen {
		return vars.Share(appendVariables(shellVariables(), vars.Exported, "HOME="+Home, "LANG=C.UTF-8", "PATH="+defaultPath,
			"PWD="+Workspace, "SHLVL=1", "USER=agent"))
	})
)

// compute makes the value of a variable such as RANDOM. It returns nil for one that is unset just now.
func (sh *Shell) compute(v *vars.Variable) *vars.Variable {
	computed := sh.computeValue(v)
	if computed != nil {
		computed.Attributes |= v.Attributes &^ vars.Computed
	}
	return computed
}

func (sh *Shell) computeValue(v *vars.Variable) *vars.Variable {
	var n int64
	switch name := v.Name; name.Text {
	case "RANDOM":
		n = sh.run.nextRandom()
	case "SRANDOM":
		n = int64(rand.Uint32())
	case "SECONDS":
		n = int64(sh.run.elapsed()/time.Second) + sh.secondsOffset
	case "LINENO":
		n = int64(sh.line)
	case "BASHPID":
		n = int64(sh.pid)
	case "BASH_SUBSHELL":
		n = int64(sh.subshells)
	case "_":
		return vars.Scalar(name, sh.lastWord)
	case "BASH_COMMAND":
		if sh.current == nil {
			return vars.Scalar(name, "")
		}
		return vars.Scalar(name, syntax.Text(sh.current))
	case "BASH_EXECUTION_STRING":
		if !sh.has(optInline) {
			return nil
		}
		return vars.Scalar(name, sh.inlineText)
	case "SHELLOPTS":
		return vars.Scalar(name, sh.enabledOptions(setOptionTable[:]))
	case "BASHOPTS":
		return vars.Scalar(name, sh.enabledOptions(shoptTable[:]))
	case "EPOCHSECONDS", "EPOCHREALTIME":
		return sh.epoch(name)
	case "DIRSTACK":
		return vars.List(name, sh.directoryStack())
	case "PIPESTATUS":
		statuses := sh.pipeStatus
		if statuses == nil {
			statuses = []int{sh.lastStatus}
		}
		texts := make([]string, len(statuses))
		for i, status := range statuses {
			texts[i] = strconv.Itoa(status)
		}
		return vars.List(name, texts)
	default:
		return sh.callStack(name)
	}
	return vars.Scalar(v.Name, strconv.FormatInt(n, 10))
}

func (sh *Shell) epoch(name vars.Name) *vars.Variable {
	now, ok := sh.run.Host.Now()
	if !ok {
		return nil
	}
	text := strconv.FormatInt(now.Unix(), 10)
	if name.Text == "EPOCHREALTIME" {
		text += "." + strconv.Itoa(1e6 + now.Nanosecond()/1e3)[1:]
	}
	return vars.Scalar(name, text)
}

// caller is a level of the call stack.
type caller struct {
	function, file string
	line           int // from which it was called
}

func (sh *Shell) callers() (callers []caller) {
	file := sh.file
	for f := sh.frame; f != nil; file, f = f.file, f.parent {
		sh.meter.Step(8)
		c := caller{"source", file, f.line}
		if f.function != nil {
			if c.function = f.function.Name; file == "" {
				c.file = "environment"
			}
		}
		callers = append(callers, c)
	}
	if file != "" {
		callers = append(callers, caller{"main", file, 0})
	}
	return callers
}

func (sh *Shell) callStack(name vars.Name) *vars.Variable {
	if name.Text == "FUNCNAME" && sh.functionFrame() == nil {
		return nil
	}
	values := []string{}
	for _, c := range sh.callers() {
		switch name.Text {
		case "FUNCNAME":
			values = append(values, c.function)
		case "BASH_SOURCE":
			values = append(values, c.file)
		default:
			values = append(values, strconv.Itoa(c.line))
		}
	}
	return vars.List(name, values)
}

func (sh *Shell) assignComputed(v *vars.Variable, value string) {
	switch v.Name.Text {
	case "RANDOM":
		sh.run.random, sh.run.seeded, sh.run.lastRandom = uint32(sh.mustEvaluate(value)), true, 0
	case "SECONDS":
		sh.secondsOffset = sh.mustEvaluate(value) - int64(sh.run.elapsed()/time.Second)
	case "_":
		sh.lastWord = strings.Clone(value)
	}
}

// nextRandom is the minimal standard generator folded to 15 bits, so that a seeded script gets Bash's numbers.
func (r *Run) nextRandom() int64 {
	if !r.seeded {
		r.random, r.seeded = rand.Uint32(), true
	}
	for {
		if r.random%0x7fffffff == 0 {
			r.random = 123459876
		}
		r.random = uint32(uint64(r.random) * 16807 % 0x7fffffff)
		if n := int64((r.random>>16 ^ r.random&0xffff) & 0x7fff); n != r.lastRandom {
			r.lastRandom = n
			return n
		}
	}
}

// bytewise reports whether text must be taken as bytes: it is not ASCII, and the locale is not UTF-8.
func (sh *Shell) bytewise(text string) bool { return !isASCII(text) && !sh.utf8() }

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= 0x80 {
			return false
		}
	}
	return true
}

func (sh *Shell) utf8() bool {
	for _, name := range nameLocale {
		if locale, _ := sh.vars.Get(name).Text(); locale != "" {
			return command.IsUTF8Locale(locale)
		}
	}
	return false
}

func (sh *Shell) checkArgumentCount(count int) {
	if int64(count) > sh.meter.Limits.Args {
		sh.meter.Exceed(budget.Args)
	}
}

func (sh *Shell) directoryStack() []string {
	stack := append(slices.Clone(sh.tables.dirs), sh.workingDirectory())
	slices.Reverse(stack)
	return stack
}
