package yq

import (
	"bytes"
	"errors"
	"math"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

func (d *document) print(v jsonvalue.Value) (err error) {
	out, end := d.call.Stdout, byte('\n')
	if d.zero {
		end = 0
	}
	charged := d.charged
	switch {
	case *d.unwrap && !v.IsContainer():
		out.PutString(d.node(v, nil).Value)
	case d.output == "json":
		format := jsonvalue.Format{Pretty: *d.indent > 0, Indent: strings.Repeat(" ", *d.indent)}
		(&jsonvalue.Printer{Format: format, Meter: &d.call.Meter, Sink: out.Put}).Print(v)
	default:
		err = d.printYAML(v)
	}
	out.PutByte(end)
	d.call.Release(d.charged - charged)
	d.charged = charged
	return err
}

func (d *document) printYAML(v jsonvalue.Value) error {
	var top *yaml.Node
	if d.tree != nil && (d.edits || v.Identical(d.root)) {
		whole := *d.tree
		whole.Content, top = []*yaml.Node{d.node(v, d.tree.Content[0])}, &whole
		for line := range bytes.Lines(d.header) {
			if !d.noSeparator || !bytes.HasPrefix(line, []byte("---")) {
				d.call.Stdout.Put(line)
			}
		}
	} else {
		top = d.node(v, nil)
	}
	text := stream.NewBuffer(d.call.Budget)
	defer text.Free()
	dumper, err := yaml.NewDumper(text, yaml.WithV3Defaults(), yaml.WithIndent(max(*d.indent, 2)), yaml.WithLineWidth(-1))
	if err != nil {
		return err
	}
	if err := errors.Join(dumper.Dump(top), dumper.Close()); err != nil {
		return err
	}
	d.call.Stdout.Put(bytes.TrimSuffix(text.Bytes(), []byte{'\n'}))
	return nil
}

// node returns the YAML for a value. Before is what stood in its place in the input, if that is known.
func (d *document) node(v jsonvalue.Value, before *yaml.Node) *yaml.Node {
	if before != nil && d.values[before].Identical(v) {
		return d.copy(before)
	}
	if origin := d.origins[v]; origin != nil {
		return d.copy(origin)
	}
	defer d.descend()()
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch v.Kind() {
	case jsonvalue.Object:
		n.Kind, n.Content = yaml.MappingNode, d.members(v, before)
	case jsonvalue.Array:
		n.Kind = yaml.SequenceNode
		for i, element := range v.Elements() {
			var old *yaml.Node
			if before != nil && before.Kind == n.Kind && len(before.Content) <= v.Len() && i < len(before.Content) {
				old = before.Content[i]
			}
			n.Content = append(n.Content, d.node(element, old))
		}
	case jsonvalue.String:
		d.call.Step(v.Len())
		n.Tag, n.Value = "!!str", v.Text()
	default:
		n.Value = d.spell(v)
	}
	if before != nil {
		n.HeadComment, n.LineComment, n.FootComment, n.Anchor = before.HeadComment, before.LineComment, before.FootComment, before.Anchor
		if !d.plain && before.Kind == n.Kind && (len(before.Content) > 0 || n.Tag == before.ShortTag()) {
			n.Style = before.Style
		}
	}
	return n
}

func (d *document) descend() (ascend func()) {
	d.call.Step(256)
	d.charge(nodeSize)
	d.stack.Enter(&d.call.Meter, stackPerLevel)
	return func() { d.stack.Leave(stackPerLevel) }
}

func (d *document) spell(v jsonvalue.Value) string {
	switch f := v.Float(); {
	case math.IsNaN(f):
		return ".nan"
	case math.IsInf(f, 1):
		return ".inf"
	case math.IsInf(f, -1):
		return "-.inf"
	}
	return d.heap.Finish(d.heap.AppendJSON(nil, v)).Text()
}

func (d *document) members(object jsonvalue.Value, before *yaml.Node) (content []*yaml.Node) {
	old := map[string][]*yaml.Node{}
	for i := 0; before != nil && before.Kind == yaml.MappingNode && i < len(before.Content); i += 2 {
		d.call.Step(16)
		old[before.Content[i].Value] = before.Content[i : i+2]
	}
	for i, key := range object.Keys() {
		if pair := old[key]; pair != nil {
			content = append(content, d.copy(pair[0]), d.node(object.Elements()[i], pair[1]))
		} else {
			content = append(content, d.node(jsonvalue.Text(key), nil), d.node(object.Elements()[i], nil))
		}
	}
	return content
}

// copy charges for printing a node of the input, and restyles it for -P.
func (d *document) copy(original *yaml.Node) *yaml.Node {
	defer d.descend()()
	d.call.Step(len(original.Value) + len(original.HeadComment) + len(original.LineComment) + len(original.FootComment))
	n := *original
	if n.Content = nil; d.plain && !isOldBoolean(n.Value) {
		n.Style &= yaml.TaggedStyle
	}
	for _, inner := range original.Content {
		n.Content = append(n.Content, d.copy(inner))
	}
	return &n
}

// isOldBoolean reports whether YAML 1.1 would take a text for a boolean without its quotes.
func isOldBoolean(text string) bool {
	return len(text) <= 3 && strings.Contains(" y n yes no on off ", " "+strings.ToLower(text)+" ")
}
