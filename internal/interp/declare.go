package interp

import (
	"maps"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// declaration is what declare, local, export or readonly was asked to do to each name.
type declaration struct {
	command string
	add     vars.Attributes
	remove  vars.Attributes
	frame   *frame // that names become local to; nil if they do not
	global  bool
	inherit bool
}

func attributesOf(letters uint64) (attributes vars.Attributes) {
	for i := range len(vars.Letters) {
		if letters&letterBit(vars.Letters[i]) != 0 {
			attributes |= 1 << i
		}
	}
	return attributes
}

func declare(sh *Shell, f *flags, args []string) int {
	d := declaration{command: f.name, add: attributesOf(f.minus), remove: attributesOf(f.plus), global: f.has('g'), inherit: f.has('I')}
	if !d.global {
		d.frame = sh.functionFrame()
	}
	switch {
	case f.has('f') || f.has('F'):
		return sh.declareFunctions(&d, f, args)
	case len(args) == 0 && f.minus == 0 && f.name != "local":
		sh.listVariables()
		return 0
	case len(args) == 0 || f.has('p'):
		return sh.printDeclarations(&d, args)
	}
	return sh.declareAll(&d, args)
}

func local(sh *Shell, f *flags, args []string) int {
	if sh.functionFrame() == nil {
		return sh.complain("local: can only be used in a function")
	}
	return declare(sh, f, args)
}

func export(sh *Shell, f *flags, args []string) int {
	d := declaration{command: f.name, add: vars.Exported}
	if f.has('n') && len(args) > 0 {
		d.add, d.remove = 0, vars.Exported
	}
	return sh.mark(&d, f, args)
}

func readonly(sh *Shell, f *flags, args []string) int {
	return sh.mark(&declaration{command: f.name, add: vars.ReadOnly}, f, args)
}

// mark is what export and readonly share.
func (sh *Shell) mark(d *declaration, f *flags, args []string) int {
	d.add |= attributesOf(f.minus) & (vars.Indexed | vars.Associative)
	switch {
	case f.has('f'):
		return sh.declareFunctions(d, f, args)
	case len(args) == 0:
		return sh.printDeclarations(d, nil)
	}
	return sh.declareAll(d, args)
}

func (sh *Shell) printDeclarations(d *declaration, names []string) (status int) {
	if len(names) == 0 {
		for _, v := range sh.vars.All(d.add) {
			if v.Is(vars.Computed) {
				v = sh.compute(v)
			}
			if v != nil && (d.command != "local" || v.Scope == d.frame.scope) {
				sh.stdout().PutLine(sh.declaration(v))
			}
		}
	}
	for _, name := range names {
		if v := sh.variable(vars.NameOf(name)); v != nil && (d.command != "local" || v.Scope == d.frame.scope) {
			sh.stdout().PutLine(sh.declaration(v))
		} else {
			status = sh.complain("%s: %s: not found", d.command, name)
		}
	}
	return status
}

func (sh *Shell) declareAll(d *declaration, args []string) (status int) {
	for _, arg := range args {
		if arg == "-" && d.frame != nil {
			if !d.frame.saved && d.frame.shell == sh {
				d.frame.options, d.frame.saved = sh.options, true
			}
			continue
		}
		if sh.meter.Step(8); !sh.declareOne(d, arg) {
			status = 1
		}
	}
	return status
}

// operand is an argument of a declaration command.
type operand struct {
	name               vars.Name
	subscript, value   string
	assigns, appending bool
	elements           []element
	isLiteral          bool
}

func splitOperand(arg string) (o operand, ok bool) {
	length := vars.NameLength(arg)
	rest := arg[length:]
	if strings.HasPrefix(rest, "[") {
		end := vars.SubscriptEnd(rest)
		if end < 2 {
			return o, false
		}
		o.subscript, rest = rest[1:end], rest[end+1:]
	}
	rest, o.appending = strings.CutPrefix(rest, "+")
	o.value, o.assigns = strings.CutPrefix(rest, "=")
	o.name = vars.NameOf(arg[:length])
	return o, length > 0 && (o.assigns || rest == "" && !o.appending)
}

func (sh *Shell) declareOne(d *declaration, arg string) (ok bool) {
	o, ok := splitOperand(arg)
	if !ok || o.subscript != "" && (d.command == "export" || d.command == "readonly") {
		sh.complain("%s: `%s': not a valid identifier", d.command, clip(arg))
		return false
	}
	o.elements, o.isLiteral = sh.literalOf(arg)
	if d.add&vars.Reference != 0 && o.assigns {
		if _, _, valid := splitReference(o.value); !valid {
			sh.complain("%s: `%s': invalid variable name for name reference", d.command, o.value)
			return false
		}
		if o.value == o.name.Text && d.frame == nil {
			sh.complain("%s: %s: nameref variable self references not allowed", d.command, o.value)
			return false
		}
		// Bash takes a local reference to its own name as one to the global variable.
		if v := sh.vars.Get(o.name); o.value == o.name.Text && (v == nil || v.Scope <= 1) {
			sh.complain("%s: warning: %s: circular name reference", d.command, o.value)
			return true
		}
	}
	scope := sh.scope
	switch {
	case d.global:
		scope = 1
	case d.frame != nil:
		scope = d.frame.scope
	}
	if v := sh.vars.Get(o.name); v == nil || v.Scope <= scope {
		return sh.declareInScope(d, &o)
	}
	sh.vars.Below(o.name, scope, func() { ok = sh.declareInScope(d, &o) })
	return ok
}

func (sh *Shell) makeLocal(d *declaration, name vars.Name) {
	outer := sh.vars.Get(name)
	if outer != nil && outer.Scope == d.frame.scope {
		return
	}
	v := sh.vars.Push(name, d.frame.scope)
	if d.frame.shell == sh {
		d.frame.locals = append(d.frame.locals, v.Name)
		if name == nameOptind {
			d.frame.optionOffset = sh.optionOffset
		}
	}
	if outer == nil {
		return
	}
	if v.Attributes = outer.Attributes & vars.Exported; d.inherit || outer.Is(vars.Temporary) {
		if text, set := outer.Text(); set {
			sh.vars.SetText(v, text)
		}
	}
}

func (sh *Shell) declareInScope(d *declaration, o *operand) bool {
	if d.frame != nil {
		if v := sh.vars.Get(o.name); v.Is(vars.ReadOnly) && (v.Scope <= 1 || v.Scope == d.frame.scope && o.assigns) {
			sh.complain("%s: %s: readonly variable", d.command, o.name.Text)
			return false
		}
		sh.makeLocal(d, o.name)
	}
	p := place{name: o.name}
	if (d.add|d.remove)&vars.Reference == 0 {
		if p = sh.placeOf(o.name); p.name.Text == "" {
			return false
		}
	}
	add := d.add
	if old := sh.vars.Get(p.name); (o.isLiteral || o.subscript != "") && add&vars.Associative == 0 && !old.Is(vars.Associative) {
		add |= vars.Indexed
	} else if !o.assigns && (d.command == "export" || d.command == "readonly") {
		if add &^= vars.Indexed | vars.Associative; old == nil && add == 0 {
			return true
		}
	}
	if !sh.setAttributes(d, p.name, add, o.assigns) {
		if o.isLiteral && d.frame == nil { // Bash assigns an array while it expands the word
			panic(abort{status: 1})
		}
		return false
	}
	ok := !o.assigns || sh.assignOperand(d, p, o)
	if add&vars.ReadOnly != 0 {
		sh.vars.Edit(p.name).Attributes |= vars.ReadOnly
	}
	if v := sh.vars.Get(p.name); v.Is(vars.Temporary) && add&(vars.Exported|vars.ReadOnly) != 0 && v.Scope == sh.scope {
		text, _ := v.Text() // NAME=VALUE export NAME keeps the value
		sh.vars.Below(p.name, v.Scope-1, func() { sh.declareOne(d, p.name.Text+"="+text) })
	}
	return ok
}

func (sh *Shell) setAttributes(d *declaration, name vars.Name, add vars.Attributes, assigns bool) bool {
	const arrays = vars.Indexed | vars.Associative
	old, problem := sh.vars.Get(name), ""
	switch {
	case old.Is(vars.ReadOnly) && (assigns || d.remove&vars.ReadOnly != 0):
		if d.command == "export" || d.command == "readonly" {
			return sh.writable(place{name: name})
		}
		problem = "readonly variable"
	case old.Is(vars.Indexed) && add&vars.Associative != 0:
		problem = "cannot convert indexed to associative array"
	case old.Is(vars.Associative) && add&vars.Indexed != 0:
		problem = "cannot convert associative to indexed array"
	case old.Is(d.remove & arrays):
		problem = "cannot destroy array variables in this way"
	case old.Is(arrays) && add&vars.Reference != 0:
		problem = "reference variable cannot be an array"
	}
	if text, set := old.Text(); add&vars.Reference != 0 && !assigns && set && problem == "" {
		if _, _, valid := splitReference(text); !valid {
			sh.complain("%s: `%s': invalid variable name for name reference", d.command, text)
			return false
		}
	}
	if problem != "" {
		sh.complain("%s: %s: %s", d.command, name.Text, problem)
		return false
	}
	if add &^= vars.ReadOnly; add&vars.Associative != 0 {
		add &^= vars.Indexed
	}
	remove := d.remove
	if add&vars.Lower != 0 {
		remove |= vars.Upper
	}
	if add&vars.Upper != 0 {
		remove |= vars.Lower
	}
	if old != nil && old.Attributes&add == add && !old.Is(remove) {
		return true
	}
	v := sh.vars.Edit(name)
	if v.Attributes = (v.Attributes | add) &^ remove; v.Is(arrays) && v.IsScalar() {
		sh.vars.MakeArray(v)
	}
	return true
}

func (sh *Shell) assignOperand(d *declaration, p place, o *operand) bool {
	v := sh.vars.Get(p.name)
	// An array may also be given as text, as in declare -a "$name=($values)".
	if !o.isLiteral && o.subscript == "" && v.Is(vars.Indexed|vars.Associative) && strings.HasPrefix(o.value, "(") && strings.HasSuffix(o.value, ")") {
		w, err := syntax.ParseWord(&sh.meter, "a="+o.value, syntax.AsArray, sh.line)
		if err != nil {
			sh.complain("%s: %s", d.command, err.Message)
			return false
		}
		sh.descend()
		o.elements, o.isLiteral = sh.expandElements(w.Assignment.Elements, v.Is(vars.Associative)), true
		sh.depth--
	}
	switch {
	case o.isLiteral:
		return sh.assignElements(p, o.elements, o.appending)
	case o.subscript != "":
		p = sh.elementNamed(p.name, o.subscript)
	}
	if sh.has(optXtrace) && (d.command == "export" || d.command == "readonly") {
		sh.trace(o.name.Text + "=" + sh.quoteIfNeeded(o.value))
	}
	return sh.set(p, o.value, o.appending)
}

func (sh *Shell) declareFunctions(d *declaration, f *flags, names []string) (status int) {
	const marks = vars.Exported | vars.ReadOnly | vars.Traced
	if len(names) == 0 || (d.add|d.remove)&marks == 0 {
		return sh.listFunctions(names, func(fn *function) bool {
			return (fn.exported || d.add&vars.Exported == 0) && (fn.readOnly || d.add&vars.ReadOnly == 0)
		}, f.has('F'))
	}
	for _, name := range names {
		old := sh.tables.functions[name]
		if old == nil {
			status = sh.complain("%s: %s: not a function", d.command, name)
			continue
		}
		marked := *old
		marked.exported = (old.exported || d.add&vars.Exported != 0) && d.remove&vars.Exported == 0
		marked.readOnly = old.readOnly || d.add&vars.ReadOnly != 0
		sh.editTables(0).functions[old.Name] = &marked
	}
	return status
}

func sortedKeys[V any](sh *Shell, table map[string]V) []string {
	sh.meter.Step(32 * len(table))
	return slices.Sorted(maps.Keys(table))
}

func (sh *Shell) listFunctions(names []string, wanted func(*function) bool, namesOnly bool) (status int) {
	all := len(names) == 0
	if all {
		names = sortedKeys(sh, sh.tables.functions)
	}
	for _, name := range names {
		f := sh.tables.functions[name]
		switch {
		case f == nil:
			status = 1
			continue
		case !wanted(f):
			continue
		case !namesOnly:
			sh.printFunction(f)
		case !all:
			sh.stdout().PutLine(name)
		}
		if all && (namesOnly || f.exported || f.readOnly) {
			sh.stdout().PutLine(f.declaration())
		}
	}
	return status
}

func (sh *Shell) printFunction(f *function) {
	sh.meter.Reserve(f.size())
	sh.meter.Step(len(f.Text))
	sh.stdout().PutLine(f.String())
	sh.meter.Release(f.size())
}

func (f *function) declaration() string {
	letters := "-f"
	if f.readOnly {
		letters += "r"
	}
	if f.exported {
		letters += "x"
	}
	return "declare " + letters + " " + f.Name
}

func unset(sh *Shell, f *flags, names []string) (status int) {
	if f.has('f') && f.has('v') {
		return sh.complain("unset: cannot simultaneously unset a function and a variable")
	}
	for _, text := range names {
		name, _, valid := splitReference(text)
		switch sh.meter.Step(4); {
		case !valid && f.has('v'):
			status = sh.complain("unset: `%s': not a valid identifier", text)
		case f.has('f') || !valid || !f.has('v') && sh.vars.Get(vars.NameOf(name)) == nil:
			status = max(status, sh.unsetFunction(text))
		case f.has('n'):
			if sh.vars.Get(vars.NameOf(name)).Is(vars.Reference) {
				sh.unsetVariable(vars.NameOf(name))
			}
		default:
			p, _ := sh.placeNamed(text)
			status = max(status, sh.unsetPlace(p))
		}
	}
	return status
}

func (sh *Shell) unsetFunction(name string) int {
	switch f := sh.tables.functions[name]; {
	case f == nil:
	case f.readOnly:
		return sh.complain("unset: %s: cannot unset: readonly function", name)
	default:
		delete(sh.editTables(-f.size()).functions, name)
	}
	return 0
}

func (sh *Shell) unsetPlace(p place) int {
	v := sh.vars.Get(p.name)
	switch index := absolute(v, p.index); {
	case v == nil:
	case v.Is(vars.ReadOnly):
		return sh.complain("unset: %s: cannot unset: readonly variable", p.name.Text)
	case !p.element || v.IsScalar() && p.index == 0 && p.spread == 0:
		sh.unsetVariable(p.name)
	case v.IsScalar():
		return sh.complain("unset: %s: not an array variable", p.name.Text)
	case v.Map != nil:
		sh.vars.DeleteKey(sh.vars.Edit(p.name), p.key)
	case v.Array == nil:
	case p.spread != 0:
		sh.vars.MakeArray(sh.vars.Reset(p.name))
	case index < 0:
		return sh.complain("unset: [%d]: bad array subscript", p.index)
	default:
		sh.vars.DeleteIndex(sh.vars.Edit(p.name), index)
	}
	return 0
}
