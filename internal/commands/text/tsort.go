package text

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

type tsortNode struct {
	name          string
	before, after []*tsortNode
	waiting, mark int
	placed        bool
}

var tsort = command.Define(command.Spec[struct{}]{
	Name:    "tsort",
	Usage:   "[FILE]",
	Summary: "Print words in an order in which the first of each pair of the input comes before the second.",
	Run: func(c *command.Call, _ *struct{}) error {
		if err := operandCount(c, 0, 1); err != nil {
			return err
		}
		for in := range inputs(c) {
			nodes, paired := readGraph(c, in.Reader)
			if !paired {
				return fmt.Errorf("%s: input contains an odd number of tokens", command.QuoteIfNeeded(in.Name))
			}
			putInOrder(c, nodes, in.Name)
		}
		return nil
	},
})

// readGraph returns the nodes in order of name.
func readGraph(c *command.Call, in *command.Reader) (nodes []*tsortNode, paired bool) {
	named := map[string]*tsortNode{}
	var first *tsortNode
	for line := range lines(c, in, '\n') {
		for word := range bytes.FieldsSeq(line) {
			c.Step(16)
			node := named[string(word)]
			if node == nil {
				c.Reserve(len(word) + 192)
				node = &tsortNode{name: string(word)}
				named[node.name] = node
			}
			if first == nil {
				first = node
				continue
			} else if first != node {
				first.after, node.before = budget.Append(&c.Meter, first.after, node), budget.Append(&c.Meter, node.before, first)
				node.waiting++
			}
			first = nil
		}
	}
	return slices.SortedFunc(maps.Values(named), func(a, b *tsortNode) int {
		c.Step(2)
		return strings.Compare(a.name, b.name)
	}), first == nil
}

func putInOrder(c *command.Call, nodes []*tsortNode, name string) {
	var ready []*tsortNode
	for _, node := range nodes {
		if node.placed = node.waiting == 0; node.placed {
			ready = append(ready, node)
		}
	}
	for round := 1; ; round++ {
		for ; len(ready) > 0; ready = ready[1:] {
			c.Step(4 + len(ready[0].after))
			c.Stdout.PutLine(ready[0].name)
			for _, next := range slices.Backward(ready[0].after) {
				if next.waiting--; next.waiting == 0 && !next.placed {
					next.placed, ready = true, append(ready, next)
				}
			}
		}
		for len(nodes) > 0 && nodes[0].placed {
			nodes = nodes[1:]
		}
		if len(nodes) == 0 {
			return
		}
		c.Errorf("%s: input contains a loop:", command.QuoteIfNeeded(name))
		ready = append(ready, breakLoop(c, nodes[0], round))
	}
}

// breakLoop names a loop that keeps a node waiting, and returns one of its nodes to go next.
func breakLoop(c *command.Call, node *tsortNode, mark int) *tsortNode {
	blocker := func(n *tsortNode) *tsortNode {
		c.Step(4 + len(n.before))
		return n.before[slices.IndexFunc(n.before, func(b *tsortNode) bool { return !b.placed })]
	}
	for ; node.mark != mark; node = blocker(node) {
		node.mark = mark
	}
	defer c.ReleaseTo(c.Held())
	var loop []*tsortNode
	for n := blocker(node); n != node; n = blocker(n) {
		loop = budget.Append(&c.Meter, loop, n)
	}
	c.Warnf("%s", node.name)
	for _, n := range slices.Backward(loop) {
		c.Warnf("%s", n.name)
	}
	node.placed = true
	return node
}
