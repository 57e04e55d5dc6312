package interp

import (
	"cmp"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/syntax"
)

// runText parses and runs a whole text, one level of recursion being the caller's to charge.
func (sh *Shell) runText(source, origin string, line int) {
	defer sh.meter.ReleaseTo(sh.meter.Held())
	sh.runScript(sh.parse(source, origin, line, nil), false)
}

// runScript runs what parse returned. The main script is the one that the shell was started for.
func (sh *Shell) runScript(script *syntax.Script, main bool) {
	if script == nil {
		sh.status = 2
		return
	}
	if len(script.Lines) == 0 {
		sh.status = 0
	}
	for _, line := range script.Lines {
		if sh.flow != flowing || sh.has(optNoexec) {
			return
		}
		if sh.has(optVerbose) {
			sh.stderr().PutLine(strings.TrimSuffix(line.Text, "\n"))
		}
		sh.runLine(line.Command, main && !sh.has(optInline))
	}
}

// parse returns a planned script, or reports why there is none. Origin names the text in messages.
func (sh *Shell) parse(source, origin string, line int, arena *syntax.Arena) *syntax.Script {
	script, err := sh.tables.parse(&sh.meter, source, line, arena)
	if err == nil {
		for _, warning := range script.Warnings {
			sh.stderr().PutLine(cmp.Or(sh.file, sh.name) + ": " + warning.Error())
		}
		return script
	}
	switch {
	case origin == "":
		origin = sh.name + ": -c"
	case origin != sh.file:
		origin = sh.name + ": " + origin
	}
	if sh.depth > 0 { // a script that is being debugged should get Bash's own words
		err.Expected = ""
	}
	message := origin + ": " + err.Error()
	if err.Refusal {
		sh.run.Host.Notice(message)
	}
	if sh.stderr().PutLine(message); err.Source != "" {
		sh.stderr().Printf("%s: line %d: `%s'\n", origin, err.Line, err.Source)
	}
	return nil
}

// runLine runs a complete command, which is as far as an abort that is not fatal reaches.
func (sh *Shell) runLine(c syntax.Command, outermost bool) {
	conditions, loops, words, scratch, holes := sh.conditions, sh.loops, len(sh.words), len(sh.scratch), len(sh.holes)
	held, processes := sh.meter.Held(), len(sh.processes)
	finished := false
	defer func() {
		if finished || sh.meter.Stopped() != nil {
			return
		}
		recovered := recover()
		failure, ok := recovered.(abort)
		if !ok || failure.fatal || failure.outermost && !outermost || sh.subshells > 0 {
			panic(recovered)
		}
		sh.conditions, sh.loops, sh.status, sh.arithmeticError = conditions, loops, failure.status, ""
		sh.words, sh.scratch, sh.holes = sh.words[:words], sh.scratch[:scratch], sh.holes[:holes]
		sh.meter.ReleaseTo(held)
		if sh.closeProcesses(processes); sh.has(optErrexit) && conditions == 0 && !failure.lenient {
			sh.flow = exiting
		}
	}()
	sh.exec(c)
	finished = true
}

// parse also refuses a use of a builtin that whelk lacks for good, so that the script does not start.
func (t *tables) parse(m *budget.Meter, source string, line int, arena *syntax.Arena) (*syntax.Script, *syntax.Error) {
	script, err := arena.Parse(m, source, line)
	if err != nil {
		return nil, err
	}
	var defined map[string]bool
	for _, c := range script.Commands {
		if len(c.Words) == 0 || !c.Words[0].Plain {
			continue
		}
		name := c.Words[0].Value
		if what := refusedForGood(name); what != "" && t.functions[name] == nil {
			if defined == nil {
				defined = make(map[string]bool)
				for _, f := range script.Functions {
					defined[f.Name] = true
				}
			}
			if !defined[name] {
				return nil, &syntax.Error{Line: c.Line, Message: name + ": " + what + " is not supported", Refusal: true}
			}
		}
	}
	return script, nil
}

// Parse reads a script as a run that starts from the state would.
func (s *State) Parse(m *budget.Meter, source string) (*syntax.Script, *syntax.Error) {
	return s.tables.parse(m, source, 1, nil)
}

// HasFunction reports whether an earlier run has defined a function.
func (s *State) HasFunction(name string) bool { return s.tables.functions[name] != nil }
