package interp

import (
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/vars"
)

// countOperand reads the optional number of break, exit and their kin.
func (sh *Shell) countOperand(name string, args []string, missing int64) (int64, bool) {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return missing, true
	}
	n, ok := parseInteger(args[0])
	if !ok {
		sh.complain("%s: %s: numeric argument required", name, args[0])
	} else if len(args) > 1 {
		panic(abort{status: sh.complain("%s: too many arguments", name), fatal: sh.has(optInline)})
	}
	return n, ok
}

func breakLoop(sh *Shell, f *flags, args []string) int { return sh.leaveLoops(f.name, args, breaking) }
func continueLoop(sh *Shell, f *flags, args []string) int {
	return sh.leaveLoops(f.name, args, continuing)
}

func (sh *Shell) leaveLoops(name string, args []string, how flow) int {
	if sh.loops == 0 {
		sh.complain("%s: only meaningful in a `for', `while', or `until' loop", name)
		return 0
	}
	n, ok := sh.countOperand(name, args, 1)
	switch {
	case !ok:
		panic(abort{status: 128 | sh.status, fatal: true})
	case n < 1:
		sh.flow, sh.levels = breaking, sh.loops
		return sh.complain("%s: %s: loop count out of range", name, args[0])
	}
	sh.flow, sh.levels = how, int(min(n, int64(sh.loops)))
	return 0
}

func exit(sh *Shell, f *flags, args []string) int {
	status := sh.status
	if sh.trapping&(1<<trapExit) != 0 {
		status = sh.trapStatus
	}
	n, ok := sh.countOperand(f.name, args, int64(status))
	if sh.status = int(n & 0xff); !ok {
		sh.status = 2
	}
	sh.beginExit()
	return sh.status
}

func (sh *Shell) beginExit() {
	if sh.functionFrame() != nil {
		sh.runExitTrap() // from here it sees the function's variables and redirections
	}
	sh.flow = exiting
}

func returnBuiltin(sh *Shell, f *flags, args []string) int {
	n, ok := sh.countOperand(f.name, args, int64(sh.status))
	if sh.frame == nil {
		sh.complain("return: can only `return' from a function or sourced script")
		return 2
	}
	if sh.flow = returning; !ok {
		return 2
	}
	return int(n & 0xff)
}

func shift(sh *Shell, f *flags, args []string) int {
	n, ok := sh.countOperand(f.name, args, 1)
	switch {
	case !ok:
		return 1
	case n < 0 || n > int64(len(sh.params)) && sh.has(optShiftVerbose):
		return sh.complain("shift: %d: shift count out of range", n)
	case n > int64(len(sh.params)):
		return 1
	}
	sh.params = sh.params[n:]
	return 0
}

func runBuiltin(sh *Shell, _ *flags, args []string) int {
	if len(args) == 0 {
		return 0
	}
	if b := builtinNamed(args[0]); b == nil || b.place == programOnly {
		return sh.complain("builtin: %s: not a shell builtin", args[0])
	}
	return sh.dispatchNested(args, noFunctions)
}

func (sh *Shell) dispatchNested(args []string, reach reach) int {
	sh.descend()
	defer func() { sh.depth-- }()
	return sh.dispatch(args, reach)
}

func execBuiltin(sh *Shell, f *flags, args []string) int {
	if len(args) == 0 {
		sh.keepRedirections = true
		return 0
	}
	if sh.resolve(args[0], programs).kind == KindNotFound && !strings.Contains(args[0], "/") {
		sh.notice("exec: " + clip(args[0]) + ": not found")
		sh.flow = exiting
		return 127
	}
	if f.has('c') {
		sh.environ = []string{}
	}
	sh.editTables(0).traps, sh.execName = map[int]trap{}, f.value('a')
	status := sh.dispatchNested(args, programs)
	sh.flow = exiting
	return status
}

func showCaller(sh *Shell, _ *flags, args []string) int {
	callers := sh.callers()
	if len(callers) == 0 {
		return 1
	}
	if len(args) == 0 {
		file := "NULL"
		if len(callers) > 1 {
			file = callers[1].file
		}
		sh.stdout().Printf("%d %s\n", callers[0].line, file)
		return 0
	}
	n, ok := parseInteger(args[0])
	if !ok {
		sh.complain("caller: %s: invalid number", args[0])
		return sh.usage("caller")
	}
	if n < 0 || n >= int64(len(callers)-1) {
		return 1
	}
	sh.stdout().Printf("%d %s %s\n", callers[n].line, callers[n+1].function, callers[n+1].file)
	return 0
}

var (
	nameOptind = vars.NameOf("OPTIND")
	nameOptarg = vars.NameOf("OPTARG")
	nameOpterr = vars.NameOf("OPTERR")
)

func getopts(sh *Shell, _ *flags, args []string) int {
	if len(args) < 2 {
		return sh.usage("getopts")
	}
	options, silent := strings.CutPrefix(args[0], ":")
	name, words := args[1], args[2:]
	if len(words) == 0 {
		words = sh.params
	}
	// Only getopts leaves a bare number in OPTIND, so anything else means that the script has set it.
	index, _ := parseInteger(sh.text(nameOptind))
	if v := sh.vars.Get(nameOptind); v == nil || !isBareNumber(v) || index < 1 {
		sh.optionOffset = 0
	}
	index = min(max(index, 1), int64(len(words)+1))
	result, argument, hasArgument, status := "?", "", false, 0
	word := ""
	if int(index) <= len(words) {
		word = words[index-1]
	}
	if sh.optionOffset >= len(word) {
		sh.optionOffset = 0
	}
	if len(word) < 2 || word[0] != '-' || word == "--" {
		if status = 1; word == "--" {
			index++
		}
	} else {
		offset := max(sh.optionOffset, 1)
		letter, rest := word[offset:offset+1], word[offset+1:]
		at := strings.Index(options, letter)
		takes := at >= 0 && letter != ":" && strings.HasPrefix(options[at+1:], ":")
		if sh.optionOffset = offset + 1; rest == "" || takes {
			sh.optionOffset, index = 0, index+1
		}
		problem := ""
		switch {
		case at < 0 || letter == ":":
			problem = "illegal option"
		case takes && rest == "" && int(index) > len(words):
			if problem = "option requires an argument"; silent {
				result = ":"
			}
		case takes && rest == "":
			result, argument, hasArgument, index = letter, words[index-1], true, index+1
		default:
			result, argument, hasArgument = letter, rest, takes
		}
		if problem != "" && silent {
			argument, hasArgument = letter, true
		} else if problem != "" && sh.text(nameOpterr) != "0" {
			sh.stderr().PutLine(sh.name + ": " + problem + " -- " + letter)
		}
	}
	if sh.setNumber(place{name: nameOptind}, index); hasArgument {
		sh.set(place{name: nameOptarg}, argument, false)
	} else if !sh.vars.Get(nameOptarg).Is(vars.ReadOnly) {
		sh.unsetVariable(nameOptarg)
	}
	if !vars.IsName(name) {
		return sh.complain("getopts: `%s': not a valid identifier", name)
	}
	if !sh.setNamed(name, result) {
		return 2
	}
	return status
}

func isBareNumber(v *vars.Variable) bool {
	_, bare := v.OnlyNumber()
	return bare
}

var nameLevel = vars.NameOf("SHLVL")

func (sh *Shell) nextLevel() string {
	level, _ := strconv.Atoi(sh.text(nameLevel))
	return strconv.Itoa(max(level, 0) + 1)
}
