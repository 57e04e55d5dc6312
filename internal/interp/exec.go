package interp

import (
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// frameSize is charged for the Go stack of each command under way.
const frameSize = 1024

// exec runs a command, which may be nil, and leaves its status in the shell.
func (sh *Shell) exec(c syntax.Command) {
	held, words, processes := sh.meter.Held(), len(sh.words), len(sh.processes)
	sh.meter.Step(4)
	sh.meter.Reserve(frameSize)
	switch c := c.(type) {
	case *syntax.Simple:
		sh.simple(c)
		sh.settle()
	case *syntax.Sequence:
		for i := 0; i < len(c.Commands) && sh.flow == flowing; i++ {
			sh.exec(c.Commands[i])
		}
	case *syntax.AndOr:
		sh.andOr(c)
	case *syntax.Group:
		sh.exec(c.Body)
	case *syntax.If:
		sh.ifCommand(c)
	case *syntax.Arithmetic:
		if sh.line = c.Line; !sh.announce(c) {
			break
		}
		n, ok := sh.arithmeticCommand(c.Expression)
		sh.status = statusOf(ok && n != 0)
		sh.settle()
	case *syntax.Conditional:
		if sh.line = c.Line; !sh.announce(c) {
			break
		}
		sh.status = sh.conditional(c.Test)
		sh.settle()
	case nil:
		sh.status = 0
	default:
		sh.compound(c)
	}
	if len(sh.words) > words {
		clear(sh.words[words:])
		sh.words = sh.words[:words]
	}
	sh.meter.ReleaseTo(held)
	if len(sh.processes) > processes {
		sh.closeProcesses(processes)
	}
	if sh.pending != nil {
		sh.deliverSignals()
	}
}

func (sh *Shell) compound(c syntax.Command) {
	switch c := c.(type) {
	case *syntax.Pipeline:
		sh.pipeline(c)
	case *syntax.Background:
		sh.background(c)
	case *syntax.Redirected:
		sh.line = c.Line
		if !sh.withRedirections(c.Redirects, func() { sh.exec(c.Command) }) {
			sh.settle()
		}
	case *syntax.Subshell:
		child := sh.fork()
		child.loops = 0
		if sh.status, sh.line = child.contain(func() { child.exec(c.Body) }), c.Line; sh.trapping == 0 {
			sh.current = c
		}
		sh.settle()
	case *syntax.While:
		sh.while(c)
	case *syntax.For:
		sh.forEach(c)
	case *syntax.ArithmeticFor:
		sh.arithmeticFor(c)
	case *syntax.Case:
		sh.caseCommand(c)
	case *syntax.Function:
		sh.define(c)
	}
}

func statusOf(success bool) int {
	if success {
		return 0
	}
	return 1
}

// settle ends a command that is a pipeline by itself.
func (sh *Shell) settle() {
	if sh.pipeStatus, sh.lastStatus = nil, sh.status; sh.status != 0 {
		sh.failed()
	}
}

// failed applies the ERR trap and set -e.
func (sh *Shell) failed() {
	if sh.conditions > 0 || sh.flow != flowing {
		return
	}
	if sh.runTrap(trapError); sh.has(optErrexit) {
		sh.beginExit()
	}
}

// holds runs a command whose failure is an answer and not an error.
func (sh *Shell) holds(c syntax.Command) bool {
	sh.conditions++
	sh.exec(c)
	sh.conditions--
	return sh.status == 0
}

func (sh *Shell) andOr(c *syntax.AndOr) {
	for i, link := range c.Links {
		switch {
		case sh.flow != flowing:
			return
		case i > 0 && link.And != (sh.status == 0):
		case i == len(c.Links)-1:
			sh.exec(link.Command)
		default:
			sh.holds(link.Command)
		}
	}
}

func (sh *Shell) ifCommand(c *syntax.If) {
	for _, branch := range c.Branches {
		holds := sh.holds(branch.Condition)
		if sh.flow != flowing {
			return
		}
		if holds {
			sh.exec(branch.Body)
			return
		}
	}
	sh.exec(c.Else)
}

// leavesLoop takes in a break or continue, and reports whether the loop is over.
func (sh *Shell) leavesLoop() bool {
	if sh.flow == flowing {
		return false
	}
	if sh.flow > continuing {
		return true
	}
	if sh.levels--; sh.levels > 0 {
		return true
	}
	leaves := sh.flow == breaking
	sh.flow = flowing
	return leaves
}

func (sh *Shell) while(c *syntax.While) {
	status := 0
	for sh.loops++; ; {
		holds := sh.holds(c.Condition)
		if sh.flow != flowing {
			if sh.meter.Loop(); sh.leavesLoop() {
				break
			}
			continue
		}
		if holds == c.Until {
			sh.status = status
			break
		}
		sh.meter.Loop()
		sh.exec(c.Body)
		if status = sh.status; sh.leavesLoop() {
			break
		}
	}
	sh.loops--
}

func (sh *Shell) forEach(c *syntax.For) {
	if sh.line = c.Line; !vars.IsName(c.Name.Text) {
		sh.status = sh.complain("`%s': not a valid identifier", c.Name.Text)
		return
	}
	values := sh.params
	if c.In {
		start := len(sh.words)
		for _, w := range c.Words {
			if !sh.jsonElements(w) {
				sh.expandFields(w)
			}
		}
		values = sh.words[start:]
	}
	if len(values) == 0 {
		sh.status = 0
	}
	sh.loops++
	for _, value := range values {
		if sh.meter.Loop(); sh.has(optXtrace) {
			sh.traceFor(c)
		}
		if sh.vars.Get(c.Name).Is(vars.Reference) {
			sh.vars.SetText(sh.vars.Edit(c.Name), value)
		} else if !sh.set(place{name: c.Name}, value, false) {
			sh.status = 1
			break
		}
		if sh.exec(c.Body); sh.leavesLoop() {
			break
		}
	}
	sh.loops--
}

func (sh *Shell) arithmeticFor(c *syntax.ArithmeticFor) {
	status, ok := 0, true
	evaluate := func(w *syntax.Word) (n int64) {
		if sh.line, n = c.Line, 1; ok && !isBlank(w.Text) {
			n, ok = sh.arithmeticCommand(w)
		}
		return n
	}
	sh.loops++
	for evaluate(c.Start); evaluate(c.Condition) != 0 && ok; evaluate(c.Step) {
		sh.meter.Loop()
		sh.exec(c.Body)
		if status = sh.status; sh.leavesLoop() {
			break
		}
	}
	if sh.loops--; !ok {
		status = 1
	}
	sh.status = status
}

func isBlank(text string) bool {
	for i := range len(text) {
		if text[i] > ' ' {
			return false
		}
	}
	return true
}

func (sh *Shell) caseCommand(c *syntax.Case) {
	if sh.line = c.Line; sh.has(optXtrace) {
		sh.trace("case " + c.Subject.Text + " in")
	}
	subject, ran, fallThrough := sh.expandText(c.Subject), false, false
	for i := range c.Clauses {
		clause, matches := &c.Clauses[i], fallThrough
		for j := 0; j < len(clause.Patterns) && !matches; j++ {
			matches = sh.pattern(clause.Patterns[j], sh.matchOptions(subject)).Match(&sh.meter, subject)
		}
		if !matches {
			continue
		}
		sh.exec(clause.Body)
		if ran, fallThrough = true, clause.Terminator == ";&"; clause.Terminator == ";;" || sh.flow != flowing {
			return
		}
	}
	if !ran {
		sh.status = 0
	}
}
