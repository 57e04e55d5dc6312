package interp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// announce makes c the current command and runs the DEBUG trap. It reports whether c is still to run.
func (sh *Shell) announce(c syntax.Command) bool {
	if sh.trapping == 0 {
		sh.current = c
	}
	if sh.tables.traps == nil {
		return true
	}
	sh.runTrap(trapDebug)
	return sh.flow == flowing
}

func (sh *Shell) simple(c *syntax.Simple) {
	if sh.line, sh.substituted = c.Line, false; !sh.announce(c) {
		return
	}
	if len(sh.tables.aliases) > 0 && sh.has(optExpandAliases) && sh.runAlias(c) {
		return
	}
	start := len(sh.words)
	var literals []arrayLiteral
	for _, w := range c.Words {
		switch {
		case w.Plain:
			sh.push(w.Value)
		case w.Assignment != nil:
			literals = sh.expandDeclaration(w.Assignment, len(sh.words)-start, literals)
		default:
			sh.expandFields(w)
		}
	}
	args := sh.words[start:len(sh.words):len(sh.words)]
	if len(args) == 0 {
		sh.assignments(c)
		return
	}
	sh.checkArgumentCount(len(args))
	if len(c.Assignments) == 0 && len(c.Redirects) == 0 && !sh.has(optXtrace) {
		sh.literals = literals
		sh.status = sh.dispatch(args, anything)
	} else {
		sh.surrounded(c, args, literals)
	}
	sh.lastWord = args[len(args)-1]
}

// assignments runs a command that has no name.
func (sh *Shell) assignments(c *syntax.Simple) {
	for _, a := range c.Assignments {
		if !sh.assign(a) {
			panic(abort{status: 1})
		}
	}
	if sh.lastWord = ""; !sh.substituted {
		sh.status = 0
	}
	if c.Redirects != nil {
		sh.withRedirections(c.Redirects, func() {})
	}
}

// surrounded runs a command with its own variables and redirections.
func (sh *Shell) surrounded(c *syntax.Simple, args []string, literals []arrayLiteral) {
	names := make([]vars.Name, 0, 4)
	if len(c.Assignments) > 0 {
		sh.scope++
		defer func() {
			sh.popScope(sh.scope, names)
			sh.scope--
		}()
	}
	for _, a := range c.Assignments {
		if name, ok := sh.assignTemporary(a); ok {
			names = append(names, name)
		}
	}
	if sh.has(optXtrace) {
		sh.traceWords(args)
	}
	// Bash expands a program's redirections after it has forked, so their errors and assignments stay there.
	if b := builtinNamed(args[0]); slices.ContainsFunc(c.Redirects, sh.mayAffectShell) &&
		(b == nil || b.place == programOnly) && sh.tables.functions[args[0]] == nil {
		child := sh.fork()
		child.subshells--
		sh.status = child.contain(func() {
			child.withRedirections(c.Redirects, func() { child.status = child.dispatch(args, anything) })
			child.closeProcesses(0)
		})
		return
	}
	sh.withRedirections(c.Redirects, func() {
		sh.literals = literals
		sh.status = sh.dispatch(args, anything)
	})
}

func (sh *Shell) mayAffectShell(r *syntax.Redirect) bool {
	return slices.ContainsFunc(cmp.Or(r.Heredoc, r.Target).Parts, func(part syntax.Part) bool {
		return part.Kind == syntax.Parameter || part.Kind == syntax.ArithmeticExpansion || part.Kind == syntax.BadSubstitution ||
			part.Kind == syntax.Variable && sh.has(optNounset)
	})
}

func (sh *Shell) assignTemporary(a *syntax.Assignment) (vars.Name, bool) {
	if a.Subscript != nil {
		sh.complain("`%s[%s]': not a valid identifier", a.Name.Text, a.Subscript.Text)
		return a.Name, false
	}
	var value string
	if a.Value != nil {
		value = sh.expandText(a.Value)
	} else {
		texts := make([]string, len(a.Elements))
		for i, element := range a.Elements {
			texts[i] = sh.expandText(element.Value)
		}
		value = "(" + sh.join(texts, " ") + ")"
	}
	name := sh.placeOf(a.Name).name
	old := sh.vars.Get(name)
	if old.Is(vars.ReadOnly) {
		sh.warn("%s: readonly variable", name.Text)
		return name, false
	}
	if a.Append {
		before, _ := old.Text()
		value = sh.join([]string{before, value}, "")
	}
	if sh.has(optXtrace) {
		sh.trace(name.Text + "=" + sh.quoteIfNeeded(value))
	}
	v := sh.vars.Push(name, sh.scope)
	v.Attributes = vars.Exported | vars.Temporary
	sh.vars.SetText(v, value)
	return name, true
}

// popScope removes the variables of the names that are in a scope or deeper.
func (sh *Shell) popScope(scope int32, names []vars.Name) {
	for _, name := range names {
		for v := sh.vars.Get(name); v != nil && v.Scope >= scope; v = sh.vars.Get(name) {
			sh.vars.Leave(name)
		}
	}
}

// function is a defined function.
type function struct {
	*syntax.Function
	file               string
	exported, readOnly bool
}

// treeFactor times the length of a text stands for the memory of its tree.
const treeFactor = 32

func (f *function) size() int {
	if f == nil {
		return 0
	}
	return 256 + treeFactor*len(f.Text) + f.Pinned
}

func (sh *Shell) define(c *syntax.Function) {
	old := sh.tables.functions[c.Name]
	switch sh.line = c.Line; {
	case strings.ContainsAny(c.Name, "$`'\"\\"):
		sh.status = sh.complain("`%s': not a valid identifier", c.Name)
	case old != nil && old.readOnly:
		sh.status = sh.complain("%s: readonly function", c.Name)
	default:
		f := &function{Function: c, file: sh.file, exported: old != nil && old.exported || sh.has(optAllexport)}
		sh.editTables(f.size() - old.size()).functions[c.Name] = f
		sh.status = 0
	}
}

// frame is a call of a function, or a file being sourced.
type frame struct {
	parent    *frame
	shell     *Shell
	function  *function // nil for a file
	file      string    // the caller's
	line      int       // of the call
	scope     int32
	locals    []vars.Name
	first     [2]vars.Name
	options   option // to restore, if saved
	setParams bool   // the file has done so, and they outlast it
	saved     bool
	// optionOffset is the caller's place within a word of options, which a local OPTIND keeps for it.
	optionOffset int
}

// functionFrame is the innermost call of a function, or nil.
func (sh *Shell) functionFrame() *frame {
	f := sh.frame
	for f != nil && f.function == nil {
		f = f.parent
	}
	return f
}

func (sh *Shell) call(f *function, args []string) int {
	sh.descend()
	sh.scope++
	call := &frame{parent: sh.frame, shell: sh, function: f, file: sh.file, line: sh.line, scope: sh.scope}
	call.locals = call.first[:0]
	params, heldParams, loops := sh.params, sh.heldParams, sh.loops
	sh.frame, sh.file, sh.params, sh.heldParams, sh.loops = call, f.file, args[1:], 0, 0
	defer func() {
		sh.popScope(call.scope, call.locals)
		sh.meter.Drop(sh.heldParams)
		sh.frame, sh.file, sh.params, sh.heldParams, sh.loops = call.parent, call.file, params, heldParams, loops
		sh.line, sh.scope, sh.depth = call.line, call.scope-1, sh.depth-1
		if call.optionOffset != 0 {
			sh.optionOffset = call.optionOffset
		}
		if call.saved {
			sh.options = sh.options&^setOptions | call.options&setOptions
		}
	}()
	if sh.tables.traps != nil {
		defer sh.hideTraps()()
	}
	sh.exec(f.Body)
	sh.finishCall()
	return sh.status
}

// finishCall takes in a return from a function or a sourced file.
func (sh *Shell) finishCall() {
	if sh.flow == returning {
		sh.flow = flowing
	}
	if sh.tables.traps != nil && sh.flow == flowing {
		sh.runTrap(trapReturn)
	}
}

// setParams replaces the positional parameters with copies.
func (sh *Shell) setParams(params []string) {
	size := 0
	for _, param := range params {
		size += len(param) + wordSize
	}
	if sh.frame != nil && sh.frame.shell == sh {
		sh.frame.setParams = true
	}
	sh.meter.Hold(size)
	sh.meter.Drop(sh.heldParams)
	sh.heldParams, sh.params = size, slices.Clone(params)
	for i, param := range params {
		sh.params[i] = strings.Clone(param)
	}
	sh.meter.Scan(size)
}
