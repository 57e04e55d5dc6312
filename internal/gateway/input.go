package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

func readInput(c *command.Call, s *schema, args []string) (jsonvalue.Value, error) {
	if len(args) != 1 || strings.HasPrefix(args[0], "--") {
		return readFlags(&c.Meter, s, args)
	}
	text := args[0]
	if text == "-" {
		text = stream.String(c.Stdin.All(&c.Meter))
		if err := c.Stdin.Err(); err != nil {
			return jsonvalue.Value{}, err
		}
	} else if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return readFlags(&c.Meter, s, args)
	}
	input, err := jsonvalue.Parse(&c.Meter, text)
	if err == nil && input.Kind() != jsonvalue.Object {
		err = errors.New("it is of type " + input.Kind().String())
	}
	if err != nil {
		err = fmt.Errorf("the input is not a JSON object: %w", err)
	}
	return input, err
}

// flag is all the uses of one flag. A bare use has no text.
type flag struct {
	key  string
	uses []*string
}

func readFlags(m *command.Meter, s *schema, args []string) (input jsonvalue.Value, err error) {
	flags := make([]flag, 0, 8)
	for i := 0; i < len(args); i++ {
		name, ok := strings.CutPrefix(args[i], "--")
		if !ok || name == "" {
			return input, fmt.Errorf("unexpected argument %.80q: give --flags, one JSON object, or - for one on stdin", args[i])
		}
		name, text, attached := strings.Cut(name, "=")
		key := s.property(m, name)
		if negated, ok := strings.CutPrefix(name, "no-"); key == "" && ok && !attached && s.member(s.property(m, negated)).allows(m, "boolean") {
			key, text, attached = s.property(m, negated), "false", true
		}
		if key == "" && s.isClosed(m) {
			return input, fmt.Errorf("unknown flag --%.80s%s", name, suggest(m, "--"+name, s.flagNames(m)))
		}
		if key == "" {
			key = camelCase(name)
		}
		var use *string
		if attached {
			use = &text
		} else if i+1 < len(args) && takes(m, s.member(key), args[i+1]) {
			i++
			use = &args[i]
		}
		if !utf8.ValidString(key) || use != nil && !utf8.ValidString(*use) {
			return input, fmt.Errorf("--%.80s is not UTF-8, which JSON cannot hold; use base64", name)
		}
		m.Step(len(flags))
		at := slices.IndexFunc(flags, func(f flag) bool { return f.key == key })
		if at < 0 {
			at, flags = len(flags), append(flags, flag{key: key})
		}
		flags[at].uses = append(flags[at].uses, use)
	}
	heap := jsonvalue.Heap{Meter: m}
	input = heap.NewObject(len(flags))
	for _, f := range flags {
		input = heap.Set(input, f.key, flagValue(&heap, s.member(f.key), f.uses), jsonvalue.Nobody)
	}
	return input, nil
}

// takes reports whether the word after a flag is its value.
func takes(m *command.Meter, s *schema, word string) bool {
	if types := s.types(m); len(types) > 0 && !slices.ContainsFunc(types, func(t string) bool { return t != "boolean" && t != "null" }) {
		return word == "true" || word == "false" || word == "null"
	}
	return !strings.HasPrefix(word, "--") || len(word) == 2 || !unicode.IsLetter(rune(word[2]))
}

func flagValue(heap *jsonvalue.Heap, s *schema, uses []*string) jsonvalue.Value {
	m := heap.Meter
	if len(uses) == 1 {
		value := typed(heap, s, uses[0])
		if !s.allows(m, "array") || s.admitsType(m, value) {
			return value
		}
	}
	if s.allows(m, "array") {
		s = s.items(m)
	}
	list := heap.NewArray(len(uses))
	for _, use := range uses {
		list = heap.Push(list, typed(heap, s, use))
	}
	return list
}

// typed reads a flag's text as the type that the schema gives it. What does not fit stays a string, for check to refuse.
func typed(heap *jsonvalue.Heap, s *schema, use *string) jsonvalue.Value {
	if use == nil {
		return jsonvalue.Bool(true)
	}
	m, text := heap.Meter, *use
	untyped := len(s.types(m)) == 0
	switch {
	case s.allows(m, "string"):
	case text == "true" || text == "false":
		return jsonvalue.Bool(text == "true")
	case text == "null":
		return jsonvalue.Value{}
	case isJSONNumber(text) || !untyped && isJSONNumber(strings.TrimLeft(text, "+0")) && text[0] != '-' && !strings.Contains(text, "-"):
		if number, ok := heap.ParseNumber(text); ok {
			return number
		}
	case !untyped:
		if container, ok := jsonvalue.ParseContainer(m, text); ok {
			return container
		}
	}
	return heap.Copy(text)
}

func isJSONNumber(text string) bool {
	digits := func() bool {
		before := len(text)
		text = strings.TrimLeft(text, "0123456789")
		return len(text) < before
	}
	accept := func(set string) bool {
		found := text != "" && strings.IndexByte(set, text[0]) >= 0
		if found {
			text = text[1:]
		}
		return found
	}
	if accept("-"); !accept("0") && !digits() || accept(".") && !digits() {
		return false
	}
	if accept("eE") {
		if accept("+-"); !digits() {
			return false
		}
	}
	return text == ""
}
