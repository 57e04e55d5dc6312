package interp

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/arith"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// cachedJSON is a variable's text, parsed. Holding the text keeps its address from standing for any other.
type cachedJSON struct {
	text  string
	value jsonvalue.Value
	ok    bool
	meter budget.Meter
}

const maxCachedJSON = 8

// jsonOf returns the object or array that a scalar holds, parsed once for as long as it is in use.
func (sh *Shell) jsonOf(name vars.Name) (jsonvalue.Value, bool) {
	v := sh.vars.Get(name)
	if !v.IsScalar() {
		return jsonvalue.Value{}, false
	}
	text, _ := v.Text()
	if start := strings.TrimLeft(text[:min(len(text), 256)], " \t\r\n"); start == "" || start[0] != '{' && start[0] != '[' {
		return jsonvalue.Value{}, false
	}
	r := sh.run
	var entry *cachedJSON
	if i := slices.IndexFunc(r.json, func(c *cachedJSON) bool { return sameText(c.text, text) }); i >= 0 {
		entry = r.json[i]
		r.json = slices.Delete(r.json, i, i+1)
	} else {
		for len(r.json) == maxCachedJSON || len(r.json) > 0 && r.Budget.Available() < r.Budget.Limits.Memory/4+16*int64(len(text)) {
			r.json[0].meter.ReleaseTo(0)
			r.json = slices.Delete(r.json, 0, 1)
		}
		entry = &cachedJSON{text: text, meter: budget.Meter{Budget: &r.Budget}}
		entry.meter.Reserve(len(text))
		entry.value, entry.ok = jsonvalue.ParseContainer(&entry.meter, text)
	}
	r.json = append(r.json, entry)
	return entry.value, entry.ok
}

// member takes one step into a value. What is missing is null.
func member(of jsonvalue.Value, key func() string, index func() int64) (found jsonvalue.Value) {
	switch of.Kind() {
	case jsonvalue.Object:
		found, _ = of.Member(key())
	case jsonvalue.Array:
		found, _ = of.Element(int(max(min(index(), 1<<30), -1<<30)))
	default:
	}
	return found
}

// jsonAt follows subscripts, but for a last @ or *, into the JSON that a variable holds.
func (sh *Shell) jsonAt(name vars.Name, subscripts []*syntax.Word) (found jsonvalue.Value, spread byte, ok bool) {
	if found, ok = sh.jsonOf(name); !ok {
		return found, 0, false
	}
	for i, subscript := range subscripts {
		if spread = subscript.Spread(); spread != 0 {
			if i < len(subscripts)-1 {
				sh.abandon("%s: bad substitution: only the last subscript of a JSON value can be %c; use jq", name.Text, spread)
			}
			break
		}
		found = member(found, func() string { return sh.expandText(subscript) }, func() int64 { return sh.mustCalculate(subscript) })
	}
	return found, spread, true
}

func (sh *Shell) jsonValue(name vars.Name, subscripts []*syntax.Word, keys bool) (value, bool) {
	found, spread, ok := sh.jsonAt(name, subscripts)
	result := value{spread: spread, set: found.Kind() != jsonvalue.Null}
	switch {
	case !ok || !result.set:
	case spread == 0:
		result.text = jsonvalue.Bare(&sh.meter, found)
		result.text = withoutNULText(result.text)
	case keys && found.Kind() == jsonvalue.Object:
		result.list = sh.mapEach(found.Keys(), withoutNULText)
	case keys:
		result.list = sh.keys(vars.List(name, make([]string, max(len(found.Elements()), statusOf(found.IsContainer())))))
	case found.IsContainer():
		result.list = sh.jsonWords(found.Elements())
	default:
		result.list = sh.jsonWords([]jsonvalue.Value{found})
	}
	if spread != 0 {
		result.set = len(result.list) > 0
	}
	return result, ok
}

func (sh *Shell) jsonWords(elements []jsonvalue.Value) []string {
	sh.meter.ReserveEach(len(elements), wordSize)
	words := make([]string, len(elements))
	for i, element := range elements {
		words[i] = withoutNULText(jsonvalue.Bare(&sh.meter, element))
	}
	return words
}

// jsonMember evaluates a subscripted name in arithmetic, if the variable holds JSON.
func (c *calculation) jsonMember(n *arith.Node) (int64, bool) {
	if n.Subscripts == nil {
		return 0, false
	}
	sh := c.sh
	found, ok := sh.jsonOf(sh.placeOf(n.Name).name)
	if !ok {
		return 0, false
	}
	for i := range n.Subscripts {
		s := &n.Subscripts[i]
		found = member(found, func() string { return c.key(s) }, func() int64 { return sh.evaluate(c.key(s), nil) })
	}
	if found.Kind() == jsonvalue.Null && !sh.has(optNounset) {
		return 0, true
	}
	// A member is data, so unlike a variable's text it is never itself evaluated.
	text := jsonvalue.Bare(&sh.meter, found)
	number, ok := parseInteger(text)
	if !ok {
		c.fail("the JSON member is not an integer", clip(text))
	}
	return number, true
}

// jsonElements expands a word of a for loop that is one unquoted expansion, where a JSON array gives its elements.
// It reports false, having done nothing, for any other word.
func (sh *Shell) jsonElements(w *syntax.Word) bool {
	if len(w.Parts) != 1 || w.Parts[0].Quoted {
		return false
	}
	var text string
	switch part := &w.Parts[0]; part.Kind {
	case syntax.Substitution:
		text = sh.substitute(part.Body)
	case syntax.Variable:
		v := sh.lookup(part.Name)
		if !v.IsScalar() {
			return false
		}
		text, _ = v.Text()
	case syntax.Parameter:
		x := part.Parameter
		if x.Operator != "" || x.Length || x.Indirect || x.Position < 1 && x.Subscripts == nil || x.Position > len(sh.params) {
			return false
		}
		if x.Position > 0 {
			text = sh.params[x.Position-1]
			break
		}
		return x.Subscripts[len(x.Subscripts)-1].Spread() == 0 && sh.jsonMemberElements(x)
	default:
		return false
	}
	words, ok := jsonvalue.Words(&sh.meter, text)
	for _, word := range words {
		sh.push(withoutNULText(word))
	}
	if !ok {
		sh.splitFields(text)
	}
	return true
}

func (sh *Shell) splitFields(text string) {
	e := sh.expander(asFields)
	e.split(text)
	e.endField()
}

func (sh *Shell) jsonMemberElements(x *syntax.Expansion) bool {
	found, _, ok := sh.jsonAt(sh.placeOf(x.Name).name, x.Subscripts)
	switch {
	case !ok:
	case found.Kind() == jsonvalue.Array:
		for _, word := range sh.jsonWords(found.Elements()) {
			sh.push(word)
		}
	case found.Kind() != jsonvalue.Null:
		sh.splitFields(withoutNULText(jsonvalue.Bare(&sh.meter, found)))
	case sh.has(optNounset):
		sh.fatal("%s: unbound variable", describe(x, false))
	}
	return ok
}
