package yq

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

// document is one input. It remembers the node that each value came from, to print it with its comments and style.
type document struct {
	*run
	root    jsonvalue.Value
	tree    *yaml.Node // the document node, if the input is YAML
	header  []byte     // the comments and --- that start the file
	origins map[jsonvalue.Value]*yaml.Node
	values  map[*yaml.Node]jsonvalue.Value
	open    map[*yaml.Node]bool // the anchors being converted
	stack   budget.Stack
	charged int
}

const (
	nodeSize      = 400 // in the parser and in the maps here
	stackPerLevel = 2 << 10
)

func (r *run) newDocument() *document {
	return &document{run: r, origins: map[jsonvalue.Value]*yaml.Node{}, values: map[*yaml.Node]jsonvalue.Value{}, open: map[*yaml.Node]bool{}}
}

func (d *document) charge(n int) {
	d.call.Reserve(n)
	d.charged += n
}

// meteredText charges the document being parsed for the nodes that each piece of text could become.
type meteredText struct {
	text     []byte
	document *document
}

func (t *meteredText) Read(p []byte) (int, error) {
	n, nodes := copy(p[:min(len(p), 1<<10)], t.text), 0
	if n == 0 {
		return 0, io.EOF
	}
	for _, c := range t.text[:n] {
		if strings.IndexByte("\n,:-?[{", c) >= 0 {
			nodes++
		}
	}
	t.document.call.Step(8*n + 128*nodes)
	t.document.charge(4*n + nodes*nodeSize)
	t.text = t.text[n:]
	return n, nil
}

// cutHeader blanks the comments and --- that start a file, so that lines keep their numbers, and returns them.
func cutHeader(text []byte) (header, rest []byte) {
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	for line := range bytes.Lines(text) {
		if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' && string(content) != "---" {
			break
		}
		header = text[:len(header)+len(line)]
	}
	lines := bytes.Count(header, []byte{'\n'})
	rest = text[len(header)-lines:]
	header = bytes.ReplaceAll(header, []byte("\r\n"), []byte("\n"))
	copy(rest, bytes.Repeat([]byte{'\n'}, lines))
	return header, rest
}

func (r *run) readYAML(text []byte) error {
	r.call.Scan(len(text))
	header, rest := cutHeader(text)
	source := &meteredText{text: rest}
	decoder := yaml.NewDecoder(source)
	for first, mark := true, r.heap.Mark(); ; first = false {
		d := r.newDocument()
		source.document, d.tree, d.header, header = d, new(yaml.Node), header, nil
		err := decoder.Decode(d.tree)
		switch {
		case errors.Is(err, io.EOF) && first:
			d.tree = nil
			return r.process(d)
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			d.root, err = d.value(d.tree.Content[0])
		}
		if err != nil {
			return r.badFile(err)
		}
		if err := r.process(d); err != nil {
			return err
		}
		r.heap.Forget(mark)
	}
}

// value converts a node. An alias shares its anchor's value, which is charged again wherever it is printed or visited.
func (d *document) value(n *yaml.Node) (v jsonvalue.Value, err error) {
	if v, ok := d.values[n]; ok {
		return v, nil
	}
	if d.call.Step(32); d.open[n] {
		return v, fmt.Errorf("anchor '%s' contains itself", n.Anchor)
	} else if n.Anchor != "" {
		d.open[n] = true
	}
	d.stack.Enter(&d.call.Meter, stackPerLevel)
	switch n.Kind {
	case yaml.AliasNode:
		v, err = d.value(n.Alias)
	case yaml.SequenceNode:
		v, err = d.sequence(n)
	case yaml.MappingNode:
		v, err = d.mapping(n)
	default:
		v = d.scalar(n)
	}
	d.stack.Leave(stackPerLevel)
	// Other values have no identity by which to know them again.
	if _, isLiteral := v.Literal(); n.Kind != yaml.AliasNode && (v.IsContainer() || isLiteral || v.Text() != "") {
		d.origins[v] = n
	}
	d.values[n] = v
	return v, err
}

func (d *document) sequence(n *yaml.Node) (jsonvalue.Value, error) {
	array := d.heap.NewArray(len(n.Content))
	for _, element := range n.Content {
		v, err := d.value(element)
		if err != nil {
			return v, err
		}
		array = d.heap.Push(array, v)
	}
	return array, nil
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

func (d *document) mapping(n *yaml.Node) (jsonvalue.Value, error) {
	h := &d.heap
	object, owner := h.NewObject(len(n.Content)/2), h.NewOwner()
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		v, err := d.value(n.Content[i+1])
		switch {
		case err != nil:
			return v, err
		case key.Kind != yaml.ScalarNode:
			return v, fmt.Errorf("line %d: a key must be a scalar", key.Line)
		case !isMerge(key):
			object = h.Set(object, h.String(key.Value).Text(), v, owner)
			continue
		case v.Kind() != jsonvalue.Array:
			v = h.Array(v)
		}
		for _, merged := range v.Elements() {
			d.call.Step(1 + 8*len(merged.Keys()))
			for i, name := range merged.Keys() {
				if object.Find(name) < 0 {
					object = h.Set(object, name, merged.Elements()[i], owner)
				}
			}
		}
	}
	return object, nil
}

func (d *document) scalar(n *yaml.Node) jsonvalue.Value {
	const longestRadixNumber = 80
	digits := strings.ReplaceAll(n.Value, "_", "")
	switch n.ShortTag() {
	case "!!null":
		return jsonvalue.Value{}
	case "!!bool":
		return jsonvalue.Bool(strings.EqualFold(n.Value, "true"))
	case "!!int":
		if strings.ContainsAny(digits, "xob") && len(digits) < longestRadixNumber {
			if whole, ok := new(big.Int).SetString(digits, 0); ok {
				digits = whole.String()
			}
		}
		if digits != n.Value || len(digits) > 1 && digits[0] <= '0' {
			digits += "e0" // gives it an identity, so that it prints as it was spelled
		}
	case "!!float":
		if f, ok := map[string]float64{".inf": math.Inf(1), "+.inf": math.Inf(1), "-.inf": math.Inf(-1), ".nan": math.NaN()}[strings.ToLower(digits)]; ok {
			return jsonvalue.Float(f)
		}
		if v, ok := d.heap.ParseNumber(digits); ok && d.output == "json" && strings.ContainsAny(digits, ".eE") {
			return jsonvalue.Float(v.Float())
		}
	default:
		return d.heap.String(n.Value)
	}
	if v, ok := d.heap.ParseNumber(digits); ok {
		return v
	}
	return d.heap.String(n.Value)
}
