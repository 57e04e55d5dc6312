package jq

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

// text adds a function of a string, with its complaint about any other input.
func (t table) text(name, complaint string, function func(m *machine, text string) value) {
	t.plain(name, func(m *machine, in value) (value, error) {
		if in.Kind() != jsonvalue.String {
			return m.failure("%s", complaint)
		}
		m.Step(in.Len() >> 2)
		return function(m, in.Text()), nil
	})
}

func (t table) addStrings() {
	t.plain("tostring", (*machine).toString)
	t.plain("tojson", (*machine).toJSON)
	t.plain("fromjson", (*machine).fromJSON)
	t.plain("tonumber", (*machine).toNumber)
	t.plain("toboolean", (*machine).toBoolean)
	t.plain("implode", (*machine).implode)
	t.unary("split", (*machine).split)
	t.unary("join", (*machine).join)
	t.unary("format", (*machine).format)
	t.plain("utf8bytelength", func(m *machine, in value) (value, error) {
		if in.Kind() != jsonvalue.String {
			return m.wrong(in, "only strings have UTF-8 byte length")
		}
		return jsonvalue.Int(in.Len()), nil
	})
	const notExplodable = "explode input must be a string"
	t.text("explode", notExplodable, (*machine).explode)
	t.text("ascii_downcase", notExplodable, func(m *machine, text string) value { return m.flipCase(text, 'A') })
	t.text("ascii_upcase", notExplodable, func(m *machine, text string) value { return m.flipCase(text, 'a') })
	for name, trim := range map[string]func(string, func(rune) bool) string{
		"trim": strings.TrimFunc, "ltrim": strings.TrimLeftFunc, "rtrim": strings.TrimRightFunc,
	} {
		t.text(name, "trim input must be a string", func(m *machine, text string) value { return m.Heap.Copy(trim(text, unicode.IsSpace)) })
	}
	for name, test := range map[string]func(string, string) bool{"startswith": strings.HasPrefix, "endswith": strings.HasSuffix} {
		t.unary(name, func(m *machine, in, affix value) (value, error) {
			if !are(jsonvalue.String, in, affix) {
				return m.failure("%s() requires string inputs", name)
			}
			m.Scan(affix.Len())
			return jsonvalue.Bool(test(in.Text(), affix.Text())), nil
		})
	}
	t.unary("_strindices", (*machine).stringIndices)
}

func (m *machine) toString(in value) (value, error) {
	if in.Kind() == jsonvalue.String {
		return in, nil
	}
	return m.toJSON(in)
}

func (m *machine) toJSON(in value) (value, error) {
	return m.Heap.Finish(m.Heap.AppendJSON(nil, in)), nil
}

func (m *machine) fromJSON(in value) (value, error) {
	if in.Kind() != jsonvalue.String {
		return m.wrong(in, "only strings can be parsed")
	}
	v, err := m.Heap.Parse(in.Text())
	if err != nil {
		return m.failure("%s (while parsing '%s')", err, in.Text())
	}
	return v, nil
}

func (m *machine) toNumber(in value) (value, error) {
	if in.Kind() == jsonvalue.Number {
		return in, nil
	}
	if v, ok := m.Heap.ParseNumber(in.Text()); ok {
		return v, nil
	}
	return m.wrong(in, "cannot be parsed as a number")
}

func (m *machine) toBoolean(in value) (value, error) {
	switch {
	case in.Kind() == jsonvalue.False || in.Text() == "false":
		return jsonvalue.Bool(false), nil
	case in.Kind() == jsonvalue.True || in.Text() == "true":
		return jsonvalue.Bool(true), nil
	}
	return m.wrong(in, "cannot be parsed as a boolean")
}

func (m *machine) explode(text string) value {
	points := m.Heap.NewArray(m.characters(text))
	for _, r := range text {
		points = m.Heap.Push(points, jsonvalue.Int(int(r)))
	}
	return points
}

func (m *machine) implode(in value) (value, error) {
	if in.Kind() != jsonvalue.Array {
		return m.failure("implode input must be an array")
	}
	m.Step(in.Len())
	text := m.Heap.Grow(nil, in.Len()+utf8.UTFMax)
	for _, v := range in.Elements() {
		if v.Kind() != jsonvalue.Number || math.IsNaN(v.Float()) {
			return m.wrong(v, "can't be imploded, unicode codepoint needs to be numeric")
		}
		text = utf8.AppendRune(m.Heap.Grow(text, utf8.UTFMax), rune(position(v.Float())))
	}
	return m.Heap.Finish(text), nil
}

// flipCase changes the case of the 26 letters from first on.
func (m *machine) flipCase(text string, first byte) value {
	flipped := m.Heap.AppendText(nil, text)
	for i, c := range flipped {
		if c-first < 26 {
			flipped[i] = c ^ 0x20
		}
	}
	return m.Heap.Finish(flipped)
}

func (m *machine) split(in, separator value) (value, error) {
	if !are(jsonvalue.String, in, separator) {
		return m.failure("split input and separator must be strings")
	}
	parts := m.Heap.NewArray(4)
	if in.Len() == 0 {
		return parts, nil
	}
	m.Scan(in.Len())
	mark := m.Heap.Mark()
	for part := range strings.SplitSeq(in.Text(), separator.Text()) {
		m.Step(6)
		parts = m.Heap.Push(parts, m.Heap.Copy(part))
		m.Heap.Forget(mark)
	}
	return parts, nil
}

func (m *machine) join(in, separator value) (value, error) {
	if !in.IsContainer() {
		return null, m.cannotIterate(in)
	}
	text := []byte{}
	for i, v := range in.Elements() {
		if m.Step(4); i > 0 && separator != null {
			if separator.Kind() != jsonvalue.String {
				return m.add(m.Heap.Finish(text), separator)
			}
			text = m.Heap.AppendText(text, separator.Text())
		}
		if v.IsContainer() {
			return m.add(m.Heap.Finish(text), v)
		} else if v != null {
			text = m.appendBare(text, v)
		}
	}
	return m.Heap.Finish(text), nil
}

func (m *machine) stringIndices(in, part value) (value, error) {
	switch {
	case in.Kind() != jsonvalue.String:
		return m.wrong(in, "cannot be searched, as it is not a string")
	case part.Kind() != jsonvalue.String:
		return m.wrong(part, "is not a string")
	}
	return m.textIndices(in.Text(), part.Text()), nil
}

func (m *machine) textIndices(text, part string) value {
	found := m.Heap.NewArray(2)
	for passed := 0; part != ""; passed++ {
		m.Scan(len(part))
		i := strings.Index(text, part)
		if i < 0 {
			m.Scan(len(text))
			break
		}
		passed += m.characters(text[:i])
		found = m.Heap.Push(found, jsonvalue.Int(passed))
		_, size := utf8.DecodeRuneInString(text[i:])
		text = text[i+size:]
	}
	return found
}
