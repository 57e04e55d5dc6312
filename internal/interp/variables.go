package interp

import (
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// place is a variable, or one of its elements, with references followed and the subscript evaluated.
type place struct {
	name    vars.Name
	element bool
	spread  byte // '@' or '*' if that is the subscript
	index   int64
	key     string
}

const maxReferences = 8

// placeOf follows a name's references. A circle of them leads to a place without a name.
func (sh *Shell) placeOf(name vars.Name) place {
	if !sh.vars.Get(name).Is(vars.Reference) {
		return place{name: name}
	}
	return sh.referredPlace(name)
}

func (sh *Shell) referredPlace(name vars.Name) place {
	first := name
	for range maxReferences {
		v := sh.vars.Get(name)
		if !v.Is(vars.Reference) {
			return place{name: name}
		}
		target, _ := v.Text()
		switch {
		case target == "":
			return place{name: name}
		case !vars.IsName(target):
			sh.descend()
			p, _ := sh.placeNamed(target)
			sh.depth--
			return p
		}
		name = vars.NameOf(target)
	}
	sh.complain("warning: %s: circular name reference", first.Text)
	return place{}
}

// placeNamed resolves NAME or NAME[SUBSCRIPT], given as text at run time.
func (sh *Shell) placeNamed(text string) (place, bool) {
	name, subscript, ok := splitReference(text)
	if !ok {
		return place{}, false
	}
	p := sh.placeOf(vars.NameOf(name))
	if subscript == "" {
		return p, true
	}
	return sh.elementNamed(p.name, subscript), true
}

func splitReference(text string) (name, subscript string, ok bool) {
	length := vars.NameLength(text)
	if length == 0 || length == len(text) {
		return text, "", length > 0
	}
	if text[length] != '[' || len(text) < length+3 || !strings.HasSuffix(text, "]") {
		return "", "", false
	}
	if end := vars.SubscriptEnd(text[length:]); end >= 0 && length+end != len(text)-1 {
		return "", "", false
	}
	return text[:length], text[length+1 : len(text)-1], true
}

// elementNamed is elementOf for a subscript that is still text.
func (sh *Shell) elementNamed(name vars.Name, subscript string) place {
	if subscript == "@" || subscript == "*" {
		return place{name: name, element: true, spread: subscript[0], key: subscript}
	}
	if strings.ContainsAny(subscript, "$`'\"\\") {
		if w, err := syntax.ParseWord(&sh.meter, subscript, syntax.AsSubscript, sh.line); err == nil {
			return sh.elementOf(name, w)
		}
	}
	return sh.elementAt(name, subscript)
}

// elementAt is elementOf for a subscript that has been expanded.
func (sh *Shell) elementAt(name vars.Name, subscript string) place {
	if sh.vars.Get(name).Is(vars.Associative) {
		return place{name: name, element: true, key: subscript}
	}
	return place{name: name, element: true, index: sh.mustEvaluate(subscript)}
}

func (sh *Shell) elementOf(name vars.Name, subscript *syntax.Word) place {
	switch spread := subscript.Spread(); {
	case spread != 0:
		return place{name: name, element: true, spread: spread, key: subscript.Text}
	case sh.vars.Get(name).Is(vars.Associative):
		return place{name: name, element: true, key: sh.expandText(subscript)}
	case subscript.Text == "":
		sh.abandon("%s[]: bad array subscript", name.Text)
	case subscript.Constant && subscript.Text[0] == '\'': // arithmetic knows only double quotes
		return sh.elementAt(name, subscript.Text)
	}
	return place{name: name, element: true, index: sh.checked(sh.calculate(subscript, false), true)}
}

// lookup returns the variable that a name leads to, or nil. It must not be changed.
func (sh *Shell) lookup(name vars.Name) *vars.Variable {
	v := sh.vars.Get(name)
	if !v.Is(vars.Reference | vars.Computed) {
		return v
	}
	p := sh.placeOf(name)
	if !p.element {
		return sh.variable(p.name)
	}
	if text, set := sh.get(p); set {
		return vars.Scalar(name, text)
	}
	return nil
}

// variable is lookup without references.
func (sh *Shell) variable(name vars.Name) *vars.Variable {
	v := sh.vars.Get(name)
	if v.Is(vars.Computed) {
		return sh.compute(v)
	}
	return v
}

func (sh *Shell) text(name vars.Name) string {
	text, _ := sh.lookup(name).Text()
	return text
}

// absolute turns an index that counts from the end into one from the start. It stays negative if out of range.
func absolute(v *vars.Variable, index int64) int64 {
	if index < 0 && v != nil && v.Array != nil {
		return index + v.Array.End()
	}
	return index
}

func (sh *Shell) get(p place) (string, bool) {
	v := sh.variable(p.name)
	switch index := absolute(v, p.index); {
	case !p.element:
		return v.Text()
	case p.spread != 0:
		values := sh.elements(v)
		return sh.join(values, " "), len(values) > 0
	case v.Is(vars.Associative):
		if v.Map != nil {
			sh.meter.Scan(len(p.key))
			return v.Map.Get(p.key)
		}
	case index < 0:
		sh.warn("%s: bad array subscript", p.name.Text)
	case v != nil && v.Array != nil:
		return v.Array.Get(index)
	case index == 0:
		return v.Text()
	}
	return "", false
}

// elements returns the values of a variable, which may be nil, until it next changes.
func (sh *Shell) elements(v *vars.Variable) []string {
	switch {
	case !v.IsSet():
		return nil
	case v.Array != nil:
		return v.Array.Values()
	case v.Map != nil:
		return sh.mapEach(sh.keys(v), func(key string) string {
			value, _ := v.Map.Get(key)
			return value
		})
	}
	text, _ := v.Text()
	return []string{text}
}

func (sh *Shell) keys(v *vars.Variable) []string {
	switch {
	case !v.IsSet():
		return nil
	case v.Map != nil:
		sh.meter.Step(32 * v.Map.Len())
		return v.Map.Keys()
	case v.Array == nil:
		return []string{"0"}
	}
	position := -1
	return sh.mapEach(v.Array.Values(), func(string) string {
		position++
		return strconv.FormatInt(v.Array.Index(position), 10)
	})
}

func (sh *Shell) mapEach(values []string, change func(string) string) []string {
	sh.meter.ReserveEach(len(values), wordSize)
	changed := make([]string, len(values))
	for i, value := range values {
		sh.meter.Step(4)
		changed[i] = change(value)
	}
	return changed
}

// plain are the attributes that make no difference to an assignment.
const plain = vars.Exported | vars.Temporary

// setNamed assigns to NAME or NAME[SUBSCRIPT], and complains if it cannot.
func (sh *Shell) setNamed(text, value string) bool {
	if v := sh.vars.Get(vars.NameOf(text)); sh.isPlain(v) && vars.IsName(text) {
		sh.vars.SetText(v, value)
		return true
	}
	p, ok := sh.placeNamed(text)
	if !ok {
		sh.complain("`%s': not a valid identifier", text)
	}
	return ok && sh.set(p, value, false)
}

// writable reports whether a place may be assigned, and complains if not.
func (sh *Shell) writable(p place) bool {
	if sh.vars.Get(p.name).Is(vars.ReadOnly) {
		sh.complain("%s: readonly variable", p.name.Text)
		return false
	}
	return p.name.Text != ""
}

// set assigns or appends, and complains if it cannot.
func (sh *Shell) set(p place, value string, appending bool) bool {
	v := sh.vars.Get(p.name)
	if p.element || !sh.isPlain(v) {
		return sh.setSlowly(p, v, value, appending)
	}
	sh.store(v, value, appending)
	return true
}

func (sh *Shell) isPlain(v *vars.Variable) bool {
	return sh.vars.Owns(v) && v.Attributes&^plain == 0 && !sh.has(optAllexport)
}

func (sh *Shell) store(v *vars.Variable, value string, appending bool) {
	if appending {
		sh.vars.AppendText(v, value)
	} else {
		sh.vars.SetText(v, value)
	}
}

func (sh *Shell) setSlowly(p place, v *vars.Variable, value string, appending bool) bool {
	if !sh.writable(p) {
		return false
	}
	switch {
	case v.Is(vars.Computed):
		sh.assignComputed(v, value)
		return true
	case v.Is(vars.Reference):
		if _, _, ok := splitReference(value); !ok {
			sh.complain("`%s': not a valid identifier", value)
			return false
		}
	case v.Is(vars.Integer):
		n := sh.mustEvaluate(value)
		if appending {
			before, _ := sh.get(p)
			n += sh.mustEvaluate(before)
		}
		value, appending = strconv.FormatInt(n, 10), false
	case v.Is(vars.Lower | vars.Upper):
		value = sh.changeCase(value, v.Is(vars.Upper))
	}
	if p.element || v.Is(vars.Indexed|vars.Associative) {
		return sh.setElement(p, value, appending)
	}
	if appending {
		v = sh.vars.Edit(p.name)
	} else {
		v = sh.vars.Reset(p.name)
	}
	if sh.store(v, value, appending); sh.has(optAllexport) {
		v.Attributes |= vars.Exported
	}
	return true
}

func (sh *Shell) setElement(p place, value string, appending bool) bool {
	v := sh.vars.Get(p.name)
	if !p.element {
		p.element, p.key = true, "0"
	}
	index := absolute(v, p.index)
	if index == -1 && v.IsScalar() {
		index, p.index = 0, 0
	}
	if associative := v.Is(vars.Associative); associative && p.key == "" || !associative && (index < 0 || p.spread != 0) {
		if p.key == "" && !associative {
			p.key = strconv.FormatInt(p.index, 10)
		}
		sh.complain("%s[%s]: bad array subscript", p.name.Text, p.key)
		return false
	}
	if p.spread = 0; appending {
		before, _ := sh.get(p)
		value = sh.join([]string{before, value}, "")
	}
	v = sh.vars.Edit(p.name)
	if sh.vars.MakeArray(v); v.Map != nil {
		sh.vars.SetKey(v, p.key, value)
	} else {
		sh.vars.SetIndex(v, index, value)
	}
	return true
}

// setNumber is set for an integer, which a plain variable keeps as one.
func (sh *Shell) setNumber(p place, n int64) bool {
	v := sh.vars.Get(p.name)
	if p.element || p.name.Text == "" || v.Is(^(plain | vars.Integer)) || sh.has(optAllexport) {
		return sh.set(p, strconv.FormatInt(n, 10), false)
	}
	if !sh.vars.Owns(v) {
		v = sh.vars.Reset(p.name)
	}
	sh.vars.SetNumber(v, n)
	return true
}

// setList makes a variable an indexed array of values.
func (sh *Shell) setList(name vars.Name, values []string) bool {
	p := sh.placeOf(name)
	if !sh.writable(p) {
		return false
	}
	v := sh.vars.Reset(p.name)
	v.Attributes &^= vars.Associative | vars.Computed
	sh.vars.MakeArray(v)
	v.Array.Expect(len(values))
	for i, value := range values {
		if sh.meter.Defer(1); v.Is(vars.Integer | vars.Lower | vars.Upper) {
			sh.set(place{name: p.name, element: true, index: int64(i)}, value, false)
		} else {
			sh.vars.SetIndex(v, int64(i), value)
		}
	}
	return true
}

// unsetVariable removes a variable. One that is local to the running function stays local.
func (sh *Shell) unsetVariable(name vars.Name) {
	v := sh.vars.Get(name)
	if f := sh.functionFrame(); v != nil && (f != nil && v.Scope == f.scope || v.Scope == 1) {
		sh.vars.Reset(name).Attributes = 0
		return
	}
	sh.vars.Pop(name)
}
