package interp

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// value is what a parameter holds: a text or, with spread, a list.
type value struct {
	text   string
	list   []string
	set    bool
	spread byte // '@' or '*', or '#' if only the count of the list was wanted
	count  int

	place      place // without a name for a special parameter
	positional bool
}

func (sh *Shell) special(x *syntax.Expansion) value {
	var n int
	switch name := x.Name.Text; {
	case x.Position == 0:
		return value{text: sh.name, set: true}
	case x.Position > len(sh.params):
		return value{}
	case x.Position > 0:
		return value{text: sh.params[x.Position-1], set: true}
	case name == "@" || name == "*":
		return value{list: sh.params, set: len(sh.params) > 0, spread: name[0], positional: true}
	case name == "#":
		n = len(sh.params)
	case name == "?":
		n = sh.status
	case name == "$":
		n = sh.mainPID
	case name == "-":
		return value{text: sh.optionLetters(), set: true}
	case sh.lastJob == 0:
		return value{}
	default:
		n = sh.lastJob
	}
	return value{text: strconv.Itoa(n), set: true}
}

// fetch returns what an expansion names, or with keys the subscripts of its elements.
func (sh *Shell) fetch(x *syntax.Expansion, keys bool) value {
	if !vars.IsNameStart(x.Name.Text[0]) {
		return sh.special(x)
	}
	if v := sh.vars.Get(x.Name); x.Subscripts == nil && !v.Is(vars.Reference|vars.Computed) {
		text, set := v.Text()
		return value{text: text, set: set, place: place{name: x.Name}}
	}
	p := sh.placeOf(x.Name)
	if x.Subscripts != nil {
		if member, ok := sh.jsonValue(p.name, x.Subscripts, keys); ok {
			return member
		}
		if len(x.Subscripts) > 1 {
			if sh.variable(p.name).IsSet() {
				sh.abandon("${%s[%s][%s]}: bad substitution: the value is not a JSON object or array", x.Name.Text, x.Subscripts[0].Text, x.Subscripts[1].Text)
			}
			return value{spread: x.Subscripts[len(x.Subscripts)-1].Spread()}
		}
		if p.element {
			return value{spread: x.Subscripts[0].Spread()}
		}
		p = sh.elementOf(p.name, x.Subscripts[0])
	}
	result := value{place: p, spread: p.spread}
	switch {
	case x.Length && p.element && sh.has(optNounset) && !sh.variable(p.name).IsSet():
		panic(abort{status: sh.complain("%s: unbound variable", p.name.Text)})
	case x.Length && absolute(sh.variable(p.name), p.index) < 0 && sh.variable(p.name).IsSet():
		sh.abandon("%d]: bad array subscript", p.index)
	case p.spread == 0:
		result.text, result.set = sh.get(p)
		return result
	case keys:
		result.list = sh.keys(sh.variable(p.name))
	case x.Length && sh.variable(p.name).IsSet():
		return value{count: sh.variable(p.name).Len(), set: true, spread: '#'}
	default:
		result.list = sh.elements(sh.variable(p.name))
	}
	result.set = len(result.list) > 0
	return result
}

// fetchIndirect is fetch for ${!…}.
func (sh *Shell) fetchIndirect(x *syntax.Expansion) value {
	if names, ok := strings.CutPrefix(x.Operator, "names"); ok {
		return value{list: sh.namesWithPrefix(x.Name.Text), set: true, spread: names[0]}
	}
	if n := len(x.Subscripts); n > 0 && x.Subscripts[n-1].Spread() != 0 && x.Operator == "" {
		return sh.fetch(x, true)
	}
	if v := sh.vars.Get(x.Name); v.Is(vars.Reference) && v.IsSet() && x.Subscripts == nil {
		text, _ := v.Text()
		for next := sh.vars.Get(vars.NameOf(text)); next.Is(vars.Reference) && next != v && next.IsSet(); next = sh.vars.Get(vars.NameOf(text)) {
			sh.meter.Step(8)
			text, _ = next.Text()
		}
		return value{text: text, set: true}
	}
	pointer := sh.fetch(x, false)
	name := pointer.text
	if pointer.spread != 0 {
		name = sh.join(pointer.list, " ")
	}
	if !pointer.set {
		if !vars.IsNameStart(x.Name.Text[0]) || sh.vars.Get(x.Name) != nil {
			return value{}
		}
		sh.abandon("%s: invalid indirect expansion", describe(x, false))
	}
	if vars.IsName(name) {
		return sh.fetch(&syntax.Expansion{Name: vars.NameOf(name), Position: -1}, false)
	}
	w, err := syntax.ParseWord(&sh.meter, "${"+name+"}", syntax.AsWord, sh.line)
	if err != nil || len(w.Parts) != 1 || w.Parts[0].Kind != syntax.Parameter {
		sh.abandon("%s: invalid variable name", clip(name))
	}
	target := w.Parts[0].Parameter
	if target.Operator != "" || target.Length || target.Indirect {
		sh.abandon("%s: invalid variable name", clip(name))
	}
	sh.descend()
	defer func() { sh.depth-- }()
	return sh.fetch(target, false)
}

func (sh *Shell) namesWithPrefix(prefix string) (names []string) {
	for _, v := range sh.vars.All(0) {
		if v.IsSet() && strings.HasPrefix(v.Name.Text, prefix) {
			names = append(names, v.Name.Text)
		}
	}
	return names
}

// describe names an expansion's parameter in a message.
func describe(x *syntax.Expansion, withPrefix bool) string {
	name := x.Name.Text
	for _, subscript := range x.Subscripts {
		name += "[" + subscript.Text + "]"
	}
	if x.Indirect && withPrefix {
		return "!" + name
	}
	return name
}

func (e *expander) parameter(x *syntax.Expansion, quoted bool) {
	sh := e.sh
	if x.Position > 0 && x.Position <= len(sh.params) && x.Operator == "" && !x.Length && !x.Indirect {
		e.emit(sh.params[x.Position-1], quoted)
		return
	}
	var v value
	if x.Indirect {
		v = sh.fetchIndirect(x)
	} else {
		v = sh.fetch(x, false)
	}
	operator := x.Operator
	if n := len(operator); n > 0 && n <= 2 && (n == 1 || operator[0] == ':') && strings.IndexByte("-=?+", operator[n-1]) >= 0 {
		e.alternative(x, &v, quoted)
		return
	}
	if !v.set && sh.has(optNounset) && v.spread == 0 && (!x.Length || !v.place.element) {
		name := describe(x, true)
		if !vars.IsNameStart(name[0]) && !x.Indirect && x.Operator == "" && !x.Length {
			name = "$" + name
		}
		sh.fatal("%s: unbound variable", name)
	}
	switch {
	case x.Length:
		e.length(&v, quoted)
		return
	case operator == ":":
		sh.slice(x, &v)
	case x.Indirect && v.spread == '*' && !quoted && (operator == "" && x.Subscripts != nil || operator == "names*") && sh.joiner() == "":
		v.text, v.spread = sh.join(v.list, " "[:truth(operator == "")]), 0 // as Bash has it
	case operator != "" && operator[0] != 'n':
		sh.transform(x, &v)
	}
	e.emitValue(&v, quoted)
}

func (e *expander) emitValue(v *value, quoted bool) {
	switch {
	case v.spread == 0:
		e.emit(v.text, quoted)
	case v.positional && e.heredoc:
		e.emitList(v.list, '@', quoted)
	default:
		e.emitList(v.list, v.spread, quoted)
	}
}

func (e *expander) length(v *value, quoted bool) {
	switch v.spread {
	case 0:
		e.addNumber(int64(e.sh.characters(v.text)), quoted)
	case '#':
		e.addNumber(int64(v.count), quoted)
	default:
		e.addNumber(int64(len(v.list)), quoted)
	}
}

// alternative is ${name-word} and its kin.
func (e *expander) alternative(x *syntax.Expansion, v *value, quoted bool) {
	sh := e.sh
	present := v.set
	if x.Operator[0] == ':' && (!x.Indirect || v.spread == 0 || !quoted) {
		present = v.text != "" || len(v.list) > 1 && (v.spread == '@' || !quoted || sh.joiner() != "")
		for i := 0; i < len(v.list) && !present; i++ {
			present = v.list[i] != ""
		}
	}
	switch operator := x.Operator[len(x.Operator)-1]; {
	case present == (operator == '+') && (operator == '+' || operator == '-'):
		operand := e.operand
		e.operand = true
		e.parts(x.Operand.Parts)
		if e.operand = operand; quoted {
			e.add("")
		}
	case present:
		e.emitValue(v, quoted)
	case operator == '+':
		if quoted && (v.spread != '@' || len(v.list) > 0) {
			e.add("")
		}
	case operator == '?':
		message := sh.expandText(x.Operand)
		switch {
		case len(x.Operand.Parts) > 0:
		case x.Operator == "?":
			message = "parameter not set"
		default:
			message = "parameter null or not set"
		}
		sh.fatal("%s: %s", describe(x, true), message)
	default:
		if v.place.name.Text == "" {
			sh.abandon("$%s: cannot assign in this way", describe(x, true))
		}
		if !sh.set(v.place, sh.expandText(x.Operand), false) {
			panic(abort{status: 1})
		}
		text, _ := sh.get(v.place)
		e.emit(text, quoted)
	}
}

// isNarrow reports whether each character of text is one byte. It remembers the last long text, so that a loop over
// a string's characters is linear.
func (sh *Shell) isNarrow(text string) bool {
	if len(text) > 64 && sameText(text, sh.narrow) {
		return true
	}
	sh.meter.Scan(len(text))
	if !isASCII(text) {
		return !sh.utf8()
	}
	if len(text) > 64 {
		sh.narrow = text
	}
	return true
}

func (sh *Shell) characters(text string) int {
	if sh.isNarrow(text) {
		return len(text)
	}
	sh.meter.Step(len(text) / 2)
	return utf8.RuneCountInString(text)
}

// slice is ${name:offset:length}.
func (sh *Shell) slice(x *syntax.Expansion, v *value) {
	if !v.set && v.spread == 0 {
		return
	}
	offset, length := sh.mustCalculate(x.Operand), int64(1<<62)
	if x.Second != nil {
		length = sh.mustCalculate(x.Second)
	}
	if v.spread != 0 && !v.positional && sh.variable(v.place.name).IsScalar() {
		v.text, v.list, v.spread = v.list[0], nil, 0
	}
	if v.spread != 0 {
		sh.sliceList(x, v, offset, length)
		return
	}
	size := int64(sh.characters(v.text))
	if offset < 0 {
		offset += size
	}
	if offset < 0 || offset > size {
		v.text = ""
		return
	}
	if length < 0 {
		if length += size - offset; length < 0 {
			sh.negativeLength(x)
		}
	}
	length = min(length, size-offset)
	if size == int64(len(v.text)) {
		v.text = v.text[offset : offset+length]
		return
	}
	v.text = v.text[bytesOf(v.text, offset):]
	v.text = v.text[:bytesOf(v.text, length)]
}

func (sh *Shell) negativeLength(x *syntax.Expansion) {
	panic(abort{status: sh.complain("%s: substring expression < 0", x.Second.Text), lenient: true})
}

// bytesOf is the length of the first characters of text.
func bytesOf(text string, characters int64) (length int) {
	for ; characters > 0; characters-- {
		_, size := utf8.DecodeRuneInString(text[length:])
		length += size
	}
	return length
}

func (sh *Shell) sliceList(x *syntax.Expansion, v *value, offset, length int64) {
	list, array := v.list, sh.variable(v.place.name)
	end := int64(len(list))
	switch {
	case v.positional || array.Is(vars.Associative):
		end++
	case array.IsSet() && array.Array != nil:
		list, end = array.Array.Values(), array.Array.End()
	}
	if offset < 0 {
		offset += end
	}
	if v.list = nil; offset < 0 || offset > end {
		return
	}
	if length < 0 {
		sh.negativeLength(x)
	}
	switch {
	case v.positional && offset == 0:
		sh.meter.ReserveEach(len(list), wordSize)
		list = append([]string{sh.name}, list...)
	case v.positional || array.Is(vars.Associative):
		list = list[max(offset-1, 0):]
	case array.IsSet() && array.Array != nil:
		position, _ := array.Array.Position(offset)
		list = list[position:]
	default:
		list = list[offset:]
	}
	v.list = list[:min(length, int64(len(list)))]
}
