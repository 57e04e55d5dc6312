package gateway

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

// schema is a part of a JSON Schema. It is read here, and not by a library, since the input is a script's: checking
// must be charged, and must keep key order and large integers. A nil schema allows anything.
type schema struct {
	node, root jsonvalue.Value
	depth      int
	// What every check would otherwise look up.
	combines, hasType, patterned bool
	properties                   jsonvalue.Value
	choiceList, required         []jsonvalue.Value

	members   map[string]*schema
	typeNames []string
	typed     bool
	flag      string
}

const maxSchemaDepth = 64

func parseSchema(m *command.Meter, text []byte) *schema {
	root, _ := jsonvalue.Parse(m, stream.String(text))
	return (&schema{root: root}).child(root)
}

// child returns a part of the same document, with references followed.
func (s *schema) child(node jsonvalue.Value) *schema {
	if s == nil || s.depth == maxSchemaDepth {
		return nil
	}
	for range maxSchemaDepth {
		reference, _ := node.Member("$ref")
		path, local := strings.CutPrefix(reference.Text(), "#")
		if !local {
			break
		}
		node = s.root
		for _, name := range strings.Split(path, "/")[1:] {
			node, _ = node.Member(strings.NewReplacer("~1", "/", "~0", "~").Replace(name))
		}
	}
	c := &schema{node: node, root: s.root, depth: s.depth + 1}
	c.combines = slices.ContainsFunc(combinators, func(keyword string) bool { return node.Find(keyword) >= 0 })
	c.hasType, c.patterned = c.get("type").Kind() != jsonvalue.Null, c.get("patternProperties").Len() > 0
	c.properties, c.choiceList, c.required = c.get("properties"), c.get("enum").Elements(), c.get("required").Elements()
	if only, ok := node.Member("const"); ok {
		c.choiceList = []jsonvalue.Value{only}
	}
	return c
}

func (s *schema) get(keyword string) (value jsonvalue.Value) {
	if s != nil {
		value, _ = s.node.Member(keyword)
	}
	return value
}

// branches are the schemas that this one combines.
func (s *schema) branches(m *command.Meter, keywords ...string) (all []*schema) {
	if s == nil || !s.combines {
		return nil
	}
	for _, keyword := range keywords {
		for _, node := range s.get(keyword).Elements() {
			m.Step(16)
			all = append(all, s.child(node))
		}
	}
	return all
}

var combinators = []string{"anyOf", "oneOf", "allOf"}

// types lists the names of the types that the schema gives, or nothing if it gives none.
func (s *schema) types(m *command.Meter) []string {
	if s == nil {
		return nil
	}
	if s.typed {
		return s.typeNames
	}
	var names []string
	if named := s.get("type"); named.Kind() == jsonvalue.String {
		names = append(names, named.Text())
	}
	for _, named := range s.get("type").Elements() {
		names = append(names, named.Text())
	}
	if names == nil {
		for _, choice := range s.choices() {
			names = append(names, choice.Kind().String())
		}
		for _, branch := range s.branches(m, combinators...) {
			names = append(names, branch.types(m)...)
		}
		slices.Sort(names)
	}
	s.typeNames, s.typed = slices.Compact(names), true
	return s.typeNames
}

func (s *schema) choices() []jsonvalue.Value {
	if s == nil {
		return nil
	}
	return s.choiceList
}

func (s *schema) allows(m *command.Meter, typeName string) bool {
	return slices.Contains(s.types(m), typeName)
}

func (s *schema) admitsType(m *command.Meter, v jsonvalue.Value) bool {
	return len(s.types(m)) == 0 || s.allows(m, v.Kind().String()) ||
		v.Kind() == jsonvalue.Number && v.Float() == math.Trunc(v.Float()) && s.allows(m, "integer")
}

// keys lists the properties, those of the branches included.
func (s *schema) keys(m *command.Meter) []string {
	keys := slices.Clip(s.get("properties").Keys())
	for _, branch := range s.branches(m, combinators...) {
		for _, key := range branch.keys(m) {
			if m.Step(len(keys)); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// property returns the key that a flag's name stands for, or "".
func (s *schema) property(m *command.Meter, name string) string {
	keys := s.keys(m)
	if m.Step(len(keys)); slices.Contains(keys, name) {
		return name
	}
	m.Step(len(name) + 16*len(keys))
	name = folded(name)
	for _, key := range keys {
		if folded(key) == name {
			return key
		}
	}
	return ""
}

// member is the schema of a property.
func (s *schema) member(key string) *schema {
	if s == nil {
		return nil
	}
	if known := s.members[key]; known != nil {
		return known
	}
	node, declared := s.get("properties").Member(key)
	for _, keyword := range combinators {
		for _, branch := range s.get(keyword).Elements() {
			if !declared {
				node, declared = s.child(branch).get("properties").Member(key)
			}
		}
	}
	if !declared {
		return s.child(s.get("additionalProperties"))
	}
	if s.members == nil {
		s.members = make(map[string]*schema)
	}
	s.members[key] = s.child(node)
	return s.members[key]
}

func (s *schema) items(m *command.Meter) *schema {
	for _, candidate := range append([]*schema{s}, s.branches(m, combinators...)...) {
		if items := candidate.get("items"); items.Kind() == jsonvalue.Object {
			return candidate.child(items)
		}
	}
	return nil
}

// isClosed reports whether a flag that names no property is a mistake. JSON Schema allows other properties unless it
// is told not to, but a tool that lists its own would pass over a mistyped one without a word.
func (s *schema) isClosed(m *command.Meter) bool {
	others := s.get("additionalProperties").Kind()
	return s.get("patternProperties").Len() == 0 && (others == jsonvalue.False || others == jsonvalue.Null && len(s.keys(m)) > 0)
}

func (s *schema) flagNames(m *command.Meter) (names []string) {
	for _, key := range s.keys(m) {
		names = append(names, "--"+kebabCase(key))
	}
	return names
}

func (s *schema) requires(key string) bool {
	return slices.ContainsFunc(s.get("required").Elements(), func(name jsonvalue.Value) bool { return name.Text() == key })
}

// within names a part of the input as the script would: by its flag, and then by its path.
func within(path, key string) string {
	if path == "" {
		return "--" + kebabCase(key)
	}
	return path + "." + key
}

// place is within for the schema of a property, which keeps its flag for the next call.
func (s *schema) place(path, key string) string {
	if s == nil || path != "" {
		return within(path, key)
	}
	if s.flag == "" {
		s.flag = within("", key)
	}
	return s.flag
}

func problem(path, format string, args ...any) error {
	if path == "" {
		path = "the input"
	}
	return fmt.Errorf("%.200s %s", path, fmt.Sprintf(format, args...))
}

// check reports the first way in which a value breaks the schema.
func (s *schema) check(m *command.Meter, v jsonvalue.Value, path string) error {
	if s == nil {
		return nil
	}
	m.Step(16)
	if s.node.Len() == 0 && s.node.Kind() != jsonvalue.False {
		return nil
	}
	choices := s.choices()
	switch {
	case s.node.Kind() == jsonvalue.False:
		return problem(path, "is not allowed")
	case s.hasType && !s.admitsType(m, v):
		return problem(path, "must be of type %s, not %.80s", strings.Join(s.types(m), " or "), jsonvalue.Compact(m, v))
	case choices != nil && !slices.ContainsFunc(choices, func(choice jsonvalue.Value) bool { return jsonvalue.Compare(m, choice, v) == 0 }):
		return problem(path, "must be one of %.400s, not %.80s", s.outline(m, 1), jsonvalue.Compact(m, v))
	}
	for _, branch := range s.branches(m, "allOf") {
		if err := branch.check(m, v, path); err != nil {
			return err
		}
	}
	var failures []error
	alternatives := s.branches(m, "anyOf", "oneOf")
	for _, branch := range alternatives {
		failures = append(failures, branch.check(m, v, path))
	}
	if len(alternatives) > 0 && !slices.Contains(failures, nil) {
		return errors.New(strings.ReplaceAll(errors.Join(failures[:min(len(failures), 4)]...).Error(), "\n", ", or "))
	}
	switch v.Kind() {
	case jsonvalue.Number:
		return s.checkBounds(v.Float(), path, "must be", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
	case jsonvalue.String:
		return s.checkText(m, v.Text(), path)
	case jsonvalue.Array:
		items := s.child(s.get("items"))
		for i := s.get("prefixItems").Len(); i < v.Len(); i++ {
			if err := items.check(m, v.Elements()[i], path+"["+strconv.Itoa(i)+"]"); err != nil {
				return err
			}
		}
		return s.checkBounds(float64(v.Len()), path, "must have a length of", "minItems", "maxItems")
	case jsonvalue.Object:
		return s.checkMembers(m, v, path)
	default:
		return nil
	}
}

// checkBounds takes the keywords of the least and the most, and perhaps their exclusive forms.
func (s *schema) checkBounds(n float64, path, verb string, keywords ...string) error {
	for i, keyword := range keywords {
		bound := s.get(keyword)
		if b := bound.Float(); bound.Kind() == jsonvalue.Number && [...]bool{n < b, n > b, n <= b, n >= b}[i] {
			return problem(path, "%s %s %v", verb, [...]string{"at least", "at most", "more than", "less than"}[i], b)
		}
	}
	return nil
}

func (s *schema) checkText(m *command.Meter, text, path string) error {
	if pattern := s.get("pattern").Text(); pattern != "" {
		// A pattern that this engine cannot read is left to the capability.
		if re, err := regex.Compile(m, pattern, regex.Options{Dialect: regex.Perl}); err == nil {
			defer re.Free(m)
			if !re.Match(m, stream.Bytes(text)) {
				return problem(path, "must match %s", pattern)
			}
		}
	}
	m.Scan(len(text))
	return s.checkBounds(float64(utf8.RuneCountInString(text)), path, "must have a length of", "minLength", "maxLength")
}

func (s *schema) checkMembers(m *command.Meter, v jsonvalue.Value, path string) error {
	properties, patterned := s.properties, s.patterned
	for i, key := range v.Keys() {
		declared := properties.Find(key) >= 0
		if !declared && !patterned && s.get("additionalProperties").Kind() == jsonvalue.False {
			return problem(path, "has no property %.80q%s", key, suggest(m, key, properties.Keys()))
		}
		if declared || !patterned && s.get("additionalProperties").Kind() == jsonvalue.Object {
			member := s.member(key)
			if err := member.check(m, v.Elements()[i], member.place(path, key)); err != nil {
				return err
			}
		}
	}
	for _, name := range s.required {
		if v.Find(name.Text()) < 0 {
			return problem(within(path, name.Text()), "is required")
		}
	}
	return nil
}

// outline is the shape of what a schema allows, in a line.
func (s *schema) outline(m *command.Meter, depth int) string {
	var shapes []string
	m.Step(64)
	for _, choice := range s.choices() {
		shapes = append(shapes, jsonvalue.Compact(m, choice))
	}
	if shapes != nil {
		return strings.Join(shapes, "|")
	}
	for _, name := range s.types(m) {
		switch keys := s.keys(m); {
		case name == "null" && len(s.types(m)) > 1:
		case name == "array" && depth > 0:
			shapes = append(shapes, "["+s.items(m).outline(m, depth-1)+"]")
		case name == "object" && depth > 0 && len(keys) > 0:
			members := make([]string, len(keys))
			for i, key := range keys {
				if members[i] = key; !s.requires(key) {
					members[i] += "?"
				}
				members[i] += ": " + s.member(key).outline(m, depth-1)
			}
			shapes = append(shapes, "{"+strings.Join(members, ", ")+"}")
		default:
			shapes = append(shapes, name)
		}
	}
	if shapes == nil {
		return "any"
	}
	m.Reserve(len(shapes[0]))
	return strings.Join(shapes, "|")
}
