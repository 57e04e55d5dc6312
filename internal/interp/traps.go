package interp

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/vars"
)

// A trap's condition is a signal's number, or one of these.
const (
	trapExit        = 0
	lastSignal      = 31
	trapDebug       = 32
	trapError       = 33
	trapReturn      = 34
	firstStopSignal = 19
	lastStopSignal  = 22
)

var conditionNames = [...]string{
	"EXIT", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
	"STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
	"DEBUG", "ERR", "RETURN",
}

// trapSet is a set of conditions.
type trapSet uint64

// trap is what runs on a condition. A subshell can list its parent's traps, but they are not its own.
type trap struct {
	action string
	owner  int // a process number
}

func signalNumber(spec string) (int, bool) {
	if n, err := strconv.Atoi(spec); err == nil {
		return n, n >= 0 && n <= lastSignal
	}
	n := slices.Index(conditionNames[:], strings.TrimPrefix(strings.ToUpper(spec), "SIG"))
	return n, n >= 0
}

func conditionName(condition int) string {
	if condition == trapExit || condition > lastSignal {
		return conditionNames[condition]
	}
	return "SIG" + conditionNames[condition]
}

func (sh *Shell) activeTrap(condition int) (action string, active bool) {
	t, ok := sh.tables.traps[condition]
	return t.action, ok && (t.owner == sh.pid || t.action == "" || sh.passesOn(condition))
}

// passesOn reports whether functions and subshells inherit a condition's trap.
func (sh *Shell) passesOn(condition int) bool {
	return condition == trapError && sh.has(optErrtrace) || (condition == trapDebug || condition == trapReturn) && sh.has(optFunctrace)
}

// hideTraps sets aside the traps that a function does not inherit, and returns what brings them back.
func (sh *Shell) hideTraps() (restore func()) {
	var hidden map[int]trap
	for condition := trapDebug; condition <= trapReturn; condition++ {
		if t, ok := sh.tables.traps[condition]; ok && !sh.passesOn(condition) {
			if hidden == nil {
				hidden = make(map[int]trap)
			}
			hidden[condition] = t
			delete(sh.editTables(0).traps, condition)
		}
	}
	return func() {
		for condition, t := range hidden {
			if _, replaced := sh.tables.traps[condition]; !replaced && sh.meter.Stopped() == nil {
				sh.editTables(0).traps[condition] = t
			}
		}
	}
}

// runTrap runs a condition's action, if any. The status is kept unless the action exits or returns.
func (sh *Shell) runTrap(condition int) {
	action, active := sh.activeTrap(condition)
	bit := trapSet(1) << condition
	if !active || action == "" || sh.trapping&bit != 0 {
		return
	}
	status, pipeStatus, lastStatus, line, lastWord := sh.status, sh.pipeStatus, sh.lastStatus, sh.line, sh.lastWord
	held, outerStatus, conditions := sh.meter.Held(), sh.trapStatus, sh.conditions
	sh.descend()
	sh.trapping |= bit
	sh.trapStatus, sh.conditions = status, 0
	defer func() {
		sh.trapping &^= bit
		sh.depth, sh.line, sh.lastWord, sh.trapStatus, sh.conditions = sh.depth-1, line, lastWord, outerStatus, conditions
		sh.meter.ReleaseTo(held)
	}()
	first := line
	if condition <= lastSignal {
		first = 1
	}
	if sh.runText(action, "trap", first); sh.flow < returning {
		sh.status, sh.pipeStatus, sh.lastStatus = status, pipeStatus, lastStatus
	}
}

func (sh *Shell) runExitTrap() {
	if _, active := sh.activeTrap(trapExit); active && !sh.exited {
		sh.flow, sh.exited = flowing, true
		sh.guard(func() { sh.runTrap(trapExit) })
	}
}

// signal sends a signal to the shell. A trap runs once the command under way has ended; without one the shell ends now.
func (sh *Shell) signal(signal sched.Signal) {
	if sh.successor != nil {
		sh.successor.signal(signal)
		return
	}
	action, trapped := sh.activeTrap(int(signal))
	switch name := conditionNames[signal]; {
	case trapped && signal != sched.Kill:
		if action != "" && !slices.Contains(sh.pending, signal) {
			sh.pending = append(sh.pending, signal)
			sh.task.Wake()
		}
	case name == "CHLD" || name == "CONT" || name == "URG" || name == "WINCH":
	default:
		sh.killed = true
		sh.task.Kill(signal)
	}
}

func (sh *Shell) deliverSignals() {
	pending := sh.pending
	sh.pending = nil
	flow := sh.flow
	sh.flow = flowing
	for _, signal := range pending {
		sh.runTrap(int(signal))
	}
	sh.flow = max(sh.flow, flow)
}

func setTrap(sh *Shell, o *flags, args []string) (status int) {
	if o.has('l') {
		return sh.listSignals("trap", nil)
	}
	listing, action := o.has('p') || len(args) == 0, "-"
	if !listing {
		if _, numeric := vars.ParseInt(args[0]); !numeric && len(args) > 1 {
			action, args = args[0], args[1:]
		} else if _, ok := signalNumber(args[0]); !ok {
			return sh.usage("trap")
		}
	}
	var conditions []int
	if len(args) == 0 {
		conditions = slices.Sorted(maps.Keys(sh.tables.traps))
	}
	for _, spec := range args {
		if condition, ok := signalNumber(spec); ok {
			conditions = append(conditions, condition)
		} else {
			status = sh.complain("trap: %s: invalid signal specification", spec)
		}
	}
	for _, condition := range conditions {
		old, exists := sh.tables.traps[condition]
		switch {
		case listing:
			if exists {
				sh.stdout().PutLine("trap -- " + sh.singleQuote(old.action) + " " + conditionName(condition))
			}
		case action == "-":
			delete(sh.editTables(-len(old.action)).traps, condition)
		default:
			sh.editTables(len(action) - len(old.action)).traps[condition] = trap{strings.Clone(action), sh.pid}
		}
	}
	return status
}

func (sh *Shell) listSignals(name string, specs []string) (status int) {
	out := sh.stdout()
	if len(specs) == 0 {
		for n := 1; n <= lastSignal; n++ {
			if out.Printf("%2d) %s", n, conditionName(n)); n%5 == 0 || n == lastSignal {
				out.PutByte('\n')
			} else {
				out.PutByte('\t')
			}
		}
	}
	for _, spec := range specs {
		if n, err := strconv.Atoi(spec); err == nil && n >= 0 && n%128 <= lastSignal && n < 256 {
			out.PutLine(conditionNames[n%128])
		} else if n, ok := signalNumber(spec); ok && n <= lastSignal {
			out.PutLine(strconv.Itoa(n))
		} else {
			status = sh.complain("%s: %s: invalid signal specification", name, spec)
		}
	}
	return status
}
