package interp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// element is an expanded element of an array literal.
type element struct {
	key, value       string
	keyed, appending bool
}

// arrayLiteral is NAME=( … ) as an argument of a declaration command.
type arrayLiteral struct {
	argument string // NAME= or NAME+=, which stands for it among the arguments
	elements []element
}

func operatorOf(a *syntax.Assignment) string {
	if a.Append {
		return "+="
	}
	return "="
}

// assign carries out an assignment, and complains if it cannot.
func (sh *Shell) assign(a *syntax.Assignment) bool {
	if a.Value == nil {
		if a.Subscript != nil {
			sh.complain("%s[%s]: cannot assign list to array member", a.Name.Text, a.Subscript.Text)
			return false
		}
		elements := sh.expandElements(a.Elements, sh.lookup(a.Name).Is(vars.Associative))
		if sh.has(optXtrace) {
			sh.traceArray(a)
		}
		return sh.assignElements(sh.placeOf(a.Name), elements, a.Append)
	}
	if sh.has(optXtrace) {
		value, name := sh.expandText(a.Value), a.Name.Text
		if a.Subscript != nil {
			name += "[" + a.Subscript.Text + "]"
		}
		sh.trace(name + operatorOf(a) + strings.TrimSuffix(sh.quoteIfNeeded(value), "''"))
		return sh.set(sh.targetOf(a), value, a.Append)
	}
	parts := a.Value.Parts
	if len(parts) == 1 && parts[0].Kind == syntax.ArithmeticExpansion && !a.Append {
		n := sh.mustCalculate(parts[0].Word)
		if v := sh.plainTarget(a); v != nil {
			sh.vars.SetNumber(v, n)
			return true
		}
		return sh.setNumber(sh.targetOf(a), n)
	}
	// s="$s…" is an append, so that building a string that way is linear too.
	appending := a.Append
	if len(parts) > 1 && parts[0].Kind == syntax.Variable && parts[0].Name == a.Name && !appending && a.Subscript == nil {
		if v := sh.vars.Get(a.Name); v.IsScalar() && v.Attributes&^plain == 0 && leavesVariables(parts[1:]) {
			parts, appending = parts[1:], true
		}
	}
	e := sh.expander(asText)
	e.parts(parts)
	text, ok := e.view(), true
	if v := sh.plainTarget(a); v != nil {
		sh.store(v, text, appending)
	} else {
		ok = sh.set(sh.targetOf(a), text, appending)
	}
	e.drop()
	return ok
}

// plainTarget returns the variable of an assignment if storing in it is all there is to do, or nil.
func (sh *Shell) plainTarget(a *syntax.Assignment) *vars.Variable {
	if v := sh.vars.Get(a.Name); a.Subscript == nil && sh.isPlain(v) {
		return v
	}
	return nil
}

// leavesVariables reports whether expanding parts surely assigns nothing in this shell.
func leavesVariables(parts []syntax.Part) bool {
	for i := range parts {
		if kind := parts[i].Kind; kind != syntax.Literal && kind != syntax.Variable && kind != syntax.Substitution {
			return false
		}
	}
	return true
}

func (sh *Shell) targetOf(a *syntax.Assignment) place {
	p := sh.placeOf(a.Name)
	if a.Subscript == nil {
		return p
	}
	if p.element {
		sh.abandon("`%s': not a valid identifier", p.name.Text)
	}
	return sh.elementOf(p.name, a.Subscript)
}

func (sh *Shell) expandElements(literal []*syntax.Assignment, associative bool) []element {
	elements := make([]element, 0, len(literal))
	add := func(e element) {
		sh.meter.Reserve(3 * wordSize)
		elements = append(elements, e)
	}
	for _, a := range literal {
		switch {
		case associative:
			add(sh.expandPair(a, literal[0].Subscript != nil))
		case a.Subscript != nil && a.Value.Braces != nil: // Bash expands it as a word
			if w, err := syntax.ParseWord(&sh.meter, "["+a.Subscript.Text+"]"+operatorOf(a)+a.Value.Text, syntax.AsArgument, sh.line); err == nil {
				elements = append(elements, sh.expandElements([]*syntax.Assignment{{Value: w}}, false)...)
			}
		case a.Subscript != nil:
			add(element{sh.expandText(a.Subscript), sh.expandText(a.Value), true, a.Append})
		default:
			start := len(sh.words)
			sh.expandFields(a.Value)
			for _, field := range sh.words[start:] {
				add(element{value: field})
			}
			sh.words = sh.words[:start]
		}
	}
	return elements
}

// expandPair expands an element of an associative array's literal, in which a tilde is only text. The first element
// decides whether subscripts are keys, or keys and values take turns.
func (sh *Shell) expandPair(a *syntax.Assignment, keyed bool) (pair element) {
	if a.Subscript != nil {
		pair = element{key: sh.expandText(a.Subscript), keyed: true, appending: a.Append}
	}
	e := sh.expander(asText)
	if pair.keyed && !keyed {
		e.add("[" + pair.key + "]" + operatorOf(a))
		pair = element{}
	}
	for i := range a.Value.Parts {
		if part := &a.Value.Parts[i]; part.Kind == syntax.Tilde {
			e.add("~" + part.Name.Text)
		} else {
			e.part(part)
		}
	}
	pair.value = e.text()
	return pair
}

func (sh *Shell) assignElements(p place, elements []element, appending bool) bool {
	if p.element {
		sh.complain("%s: cannot assign list to array member", p.name.Text)
		return false
	}
	if !sh.writable(p) {
		return false
	}
	var v *vars.Variable
	before := sh.vars.Get(p.name)
	if appending {
		v = sh.vars.Edit(p.name)
	} else {
		if before != nil {
			copied := *before
			before = &copied
		}
		v = sh.vars.Reset(p.name)
	}
	v.Attributes &^= vars.Computed | vars.Reference
	if sh.vars.MakeArray(v); v.Map != nil {
		if !appending { // [key]+= adds to what the array held
			for i, e := range elements {
				if e.appending && !v.Is(vars.Integer) {
					var old string
					if before.Map != nil {
						old, _ = before.Map.Get(e.key)
					}
					elements[i].value, elements[i].appending = sh.join([]string{old, e.value}, ""), false
				}
			}
		}
		return sh.assignPairs(p.name, elements)
	}
	v.Array.Expect(len(elements))
	next := place{name: p.name, element: true, index: v.Array.End()}
	for _, e := range elements {
		if sh.meter.Step(2); e.keyed {
			index := absolute(sh.vars.Get(p.name), sh.mustEvaluate(e.key))
			if index < 0 {
				sh.warn("[%s]=%s: bad array subscript", clip(e.key), clip(e.value))
				continue
			}
			next.index = index
		}
		if !sh.set(next, e.value, e.appending) {
			return false
		}
		next.index++
	}
	return true
}

func (sh *Shell) assignPairs(name vars.Name, elements []element) bool {
	alternating := len(elements) > 0 && !elements[0].keyed
	for i := 0; i < len(elements); i++ {
		e := elements[i]
		if sh.meter.Step(2); alternating {
			if e, i = (element{key: e.value}), i+1; i < len(elements) {
				e.value = elements[i].value
			}
		} else if !e.keyed {
			sh.complain("%s: %s: must use subscript when assigning associative array", name.Text, sh.singleQuote(e.value))
			continue
		}
		if e.key == "" {
			sh.warn(`[""]=%s: bad array subscript`, clip(e.value))
		} else if !sh.set(place{name: name, element: true, key: e.key}, e.value, e.appending) {
			return false
		}
	}
	return true
}

// expandDeclaration adds an argument of declare or its kin that is an assignment, which is neither split nor globbed.
func (sh *Shell) expandDeclaration(a *syntax.Assignment, position int, literals []arrayLiteral) []arrayLiteral {
	associative := (a.Value == nil || a.Subscript != nil) && sh.declaresAssociative(sh.words[len(sh.words)-position:], a.Name)
	e := sh.expander(asText)
	if e.add(a.Name.Text); a.Subscript != nil {
		key := sh.expandText(a.Subscript)
		if associative {
			key = sh.singleQuote(key)
		}
		e.add("[" + key + "]")
	}
	if e.add(operatorOf(a)); a.Value != nil {
		e.parts(a.Value.Parts)
		sh.push(e.text())
		return literals
	}
	argument := e.text()
	sh.push(argument)
	return append(literals, arrayLiteral{argument, sh.expandElements(a.Elements, associative)})
}

// declaresAssociative reports whether a declaration command that starts with args will assign to an associative array.
func (sh *Shell) declaresAssociative(args []string, name vars.Name) bool {
	given := func(letter string) bool {
		return slices.ContainsFunc(args[:min(len(args), 8)], func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, letter) })
	}
	v, f := sh.vars.Get(name), sh.functionFrame()
	hidden := v != nil && f != nil && v.Scope != f.scope && args[0] != "export" && args[0] != "readonly" && !given("g")
	return given("A") || !hidden && sh.lookup(name).Is(vars.Associative)
}

// literalOf finds the array that an argument of the running declaration command stands for. It goes by the identity
// of the text, since options and other words may have come before it.
func (sh *Shell) literalOf(argument string) ([]element, bool) {
	for _, literal := range sh.literals {
		if len(argument) == len(literal.argument) && &stream.Bytes(argument)[0] == &stream.Bytes(literal.argument)[0] {
			return literal.elements, true
		}
	}
	return nil, false
}

func (sh *Shell) traceArray(a *syntax.Assignment) {
	texts := make([]string, len(a.Elements))
	for i, element := range a.Elements {
		if texts[i] = element.Value.Text; element.Subscript != nil {
			texts[i] = "[" + element.Subscript.Text + "]" + operatorOf(element) + texts[i]
		}
	}
	sh.trace(a.Name.Text + operatorOf(a) + "(" + strings.Join(texts, " ") + ")")
}

func (sh *Shell) traceFor(c *syntax.For) {
	line := "for " + c.Name.Text + " in"
	if !c.In {
		line += ` "$@"`
	}
	texts := make([]string, 1, len(c.Words)+1)
	for _, w := range c.Words {
		texts = append(texts, w.Text)
	}
	sh.trace(line + strings.Join(texts, " "))
}

func (sh *Shell) traceWords(words []string) {
	sh.trace(sh.join(sh.mapEach(words, sh.quoteIfNeeded), " "))
}

var (
	namePS4     = vars.NameOf("PS4")
	nameTraceFD = vars.NameOf("BASH_XTRACEFD")
)

// trace prints a line for set -x.
func (sh *Shell) trace(line string) {
	status, substituted := sh.status, sh.substituted
	sh.options &^= optXtrace
	defer func() { sh.options, sh.status, sh.substituted = sh.options|optXtrace, status, substituted }()
	prompt := sh.expandPrompt(sh.text(namePS4))
	out := sh.stderr()
	if fd, err := strconv.Atoi(sh.text(nameTraceFD)); err == nil && sh.descriptor(fd) != nil {
		out = sh.writerOf(sh.descriptor(fd))
	}
	if prompt != "" {
		out.Repeat(prompt[0], sh.traceLevel)
	}
	out.PutString(prompt)
	out.PutLine(line)
}
