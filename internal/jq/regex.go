package jq

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

// pattern is a compiled regular expression with its flags.
type pattern struct {
	*regex.Regexp
	source, flags    string
	global, nonEmpty bool
}

const keptPatterns = 32

func (t table) addRegexes() {
	t.variadic("test", 2, func(m *machine, in value, args []value) (value, error) {
		p, err := m.pattern(in, args[1], args[0])
		switch {
		case err != nil:
			return null, err
		case p.nonEmpty:
			return jsonvalue.Bool(len(m.spans(p, in.Text())) > 0), nil
		}
		return jsonvalue.Bool(p.Match(m.Heap.Meter, stream.Bytes(in.Text()))), nil
	})
	t.variadic("_split", 2, (*machine).splitAtMatches)
	t.filter("_matches", 2, (*machine).matches)
	t.filter("sub", 3, (*machine).substitute)
}

func (m *machine) pattern(in, source, flags value) (*pattern, error) {
	var err error
	switch {
	case in.Kind() != jsonvalue.String:
		_, err = m.wrong(in, "cannot be matched, as it is not a string")
	case source.Kind() != jsonvalue.String:
		_, err = m.wrong(source, "is not a string")
	case flags.Kind() != jsonvalue.String && flags != null:
		_, err = m.wrong(flags, "is not a string")
	}
	if err != nil {
		return nil, err
	}
	m.Step(8 + (source.Len()+flags.Len())>>2)
	for _, p := range m.regexes {
		if p.source == source.Text() && p.flags == flags.Text() {
			return p, nil
		}
	}
	return m.compilePattern(source.Text(), flags.Text())
}

func (m *machine) compilePattern(source, flags string) (*pattern, error) {
	if strings.Trim(flags, "gixnsplm") != "" {
		return nil, m.failf("%s is not a valid modifier string", flags)
	}
	has := func(flag string) bool { return strings.Contains(flags, flag) }
	meter := m.Heap.Meter
	re, err := regex.Compile(meter, source, regex.Options{
		Dialect: regex.Oniguruma, IgnoreCase: has("i"), FreeSpacing: has("x"), DotAll: has("p") || has("m"), Longest: has("l"),
	})
	if fault, ok := errors.AsType[*regex.Error](err); ok && fault.Unsupported {
		return nil, command.Unsupported(fault.Message, "")
	} else if err != nil {
		return nil, m.failf("Regex failure: %s", err)
	}
	if len(m.regexes) == keptPatterns {
		oldest := m.regexes[0]
		oldest.Free(meter)
		meter.Release(len(oldest.source) + len(oldest.flags))
		m.regexes = slices.Delete(m.regexes, 0, 1)
	}
	meter.Reserve(len(source) + len(flags))
	p := &pattern{re, source, flags, has("g"), has("n")}
	m.regexes = append(m.regexes, p)
	return p, nil
}

// spans returns the byte offsets of every match and its groups, one match after another.
func (m *machine) spans(p *pattern, text string) (all []int) {
	width := 2 * (p.Groups() + 1)
	for from := 0; from <= len(text); {
		m.Heap.ChargeEach(width, 16)
		all = slices.Grow(all, width)
		spans := all[len(all) : len(all)+width]
		if !p.Submatch(m.Heap.Meter, stream.Bytes(text), from, spans) {
			break
		}
		if from = spans[1]; spans[0] == spans[1] {
			_, size := utf8.DecodeRuneInString(text[from:])
			if from += max(size, 1); p.nonEmpty {
				continue
			}
		}
		if all = all[:len(all)+width]; !p.global {
			break
		}
	}
	return all
}

func (m *machine) splitAtMatches(in value, args []value) (value, error) {
	p, err := m.pattern(in, args[1], args[0])
	if err != nil {
		return null, err
	}
	h, text, done := m.Heap, in.Text(), 0
	parts := h.NewArray(4)
	for spans := range slices.Chunk(m.spans(p, text), 2*(p.Groups()+1)) {
		parts, done = h.Push(parts, h.Copy(text[done:max(spans[0], done)])), spans[1]
	}
	return h.Push(parts, h.Copy(text[done:])), nil
}

func groupName(p *pattern, group int) value {
	if name := p.Name(group); name != "" {
		return jsonvalue.Text(name)
	}
	return null
}

func (m *machine) matches(args []*node) *node {
	h := m.Heap
	whole := h.NewLayout("offset", "length", "string", "captures")
	group, emptyGroup := h.NewLayout("offset", "length", "string", "name"), h.NewLayout("offset", "string", "length", "name")
	return m.combine([]*node{args[1], args[0]}, func(in value, args []value) (value, error) {
		p, err := m.pattern(in, args[1], args[0])
		if err != nil {
			return null, err
		}
		text, bytes, characters := in.Text(), 0, 0
		offset := func(of int) value {
			if of >= bytes {
				characters += m.characters(text[bytes:of])
			} else {
				characters -= m.characters(text[of:bytes])
			}
			bytes = of
			return jsonvalue.Int(characters)
		}
		describe := func(layout jsonvalue.Layout, start, end int, last value) value {
			return h.Object(layout, offset(start), jsonvalue.Int(m.characters(text[start:end])), h.Copy(text[start:end]), last)
		}
		found := h.NewArray(1)
		mark := h.Mark()
		for spans := range slices.Chunk(m.spans(p, text), 2*(p.Groups()+1)) {
			groups := h.NewArray(p.Groups())
			for i := 1; i <= p.Groups(); i++ {
				switch start, end := spans[2*i], spans[2*i+1]; {
				case start < 0:
					groups = h.Push(groups, h.Object(emptyGroup, jsonvalue.Int(-1), null, jsonvalue.Int(0), groupName(p, i)))
				case start == end:
					groups = h.Push(groups, h.Object(emptyGroup, offset(start), jsonvalue.Text(""), jsonvalue.Int(0), groupName(p, i)))
				default:
					groups = h.Push(groups, describe(group, start, end, groupName(p, i)))
				}
			}
			found = h.Push(found, describe(whole, spans[0], spans[1], groups))
			h.Forget(mark)
		}
		return found, nil
	})
}

func (m *machine) substitute(args []*node) *node {
	n := spread([]*node{args[0], args[2]}, func(f *frame, in value, operands []value, at *path, k emit) error {
		p, err := m.pattern(in, operands[0], operands[1])
		if err != nil {
			return err
		}
		results, err := m.replace(p, in, args[1], f)
		for i := 0; i < len(results) && err == nil; i++ {
			err = k(results[i], at)
		}
		return err
	})
	if allSingle(args...) {
		n.one = (&node{each: n.each}).first
	}
	return n
}

// replace returns the results of sub. The nth is made of the nth value of the replacement at each match.
func (m *machine) replace(p *pattern, in value, replacement *node, f *frame) ([]value, error) {
	h, text, done := m.Heap, in.Text(), 0
	names := make([]value, p.Groups()+1) // now, since the replacement may use so many patterns that this one is freed
	for i := 1; i < len(names); i++ {
		names[i] = groupName(p, i)
	}
	var results [][]byte
	var gap string
	var nth int
	insert := func(v value, _ *path) (err error) {
		if v != null && v.Kind() != jsonvalue.String {
			_, err = m.add(jsonvalue.Text(gap), v)
		}
		if nth == len(results) {
			results = append(results, h.Grow(nil, len(text)+16))
		}
		m.Step(8)
		results[nth] = h.AppendText(h.AppendText(results[nth], gap), v.Text())
		nth++
		return err
	}
	kept := h.Slot(null)
	for spans := range slices.Chunk(m.spans(p, text), 2*len(names)) {
		mark, captured := h.Mark(), null
		if !replacement.isConstant {
			captured = m.captured(names, text, spans)
		}
		gap, done, nth = text[done:max(spans[0], done)], spans[1], 0
		if err := replacement.run(f, captured, nil, insert); err != nil {
			return nil, err
		}
		h.Store(kept, m.strings(results))
		h.Forget(mark)
	}
	if results == nil {
		return []value{in}, nil
	}
	for i := range results {
		results[i] = h.AppendText(results[i], text[done:])
	}
	return m.strings(results).Elements(), nil
}

func (m *machine) strings(buffers [][]byte) value {
	array := m.Heap.NewArray(len(buffers))
	for _, buffer := range buffers {
		array = m.Heap.Push(array, m.Heap.Finish(buffer))
	}
	return array
}

// captured returns an object of a match's named groups.
func (m *machine) captured(names []value, text string, spans []int) value {
	object := m.Heap.NewObject(0)
	m.Step(len(names))
	for i, name := range names {
		if name == null {
			continue
		}
		part := null
		if spans[2*i] >= 0 {
			part = m.Heap.Copy(text[spans[2*i]:spans[2*i+1]])
		}
		object = m.Heap.Set(object, name.Text(), part, jsonvalue.Nobody)
	}
	return object
}
