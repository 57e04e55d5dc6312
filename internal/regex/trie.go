package regex

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

const (
	longChoice   = 8
	maxTrieDepth = 24
)

// leadingText returns the text that n starts with, or nil.
func (n *node) leadingText() *node {
	if n.kind == sequenceNode && len(n.parts) > 0 {
		n = n.parts[0]
	}
	if n.kind != textNode {
		return nil
	}
	return n
}

// factor turns a long choice into a trie of the texts that its branches start with, so that a list of thousands
// costs little more to match than a few. Any other branch keeps its place among them.
func (c *compiler) factor(branches []*node, depth int) (factored []*node) {
	if len(branches) < longChoice || depth > maxTrieDepth {
		return branches
	}
	c.meter.ReserveEach(len(branches), 32)
	for len(branches) > 0 {
		first, n := branches[0].leadingText(), 1
		for ; first != nil && n < len(branches); n++ {
			if next := branches[n].leadingText(); next == nil || next.fold != first.fold {
				break
			}
		}
		if n < longChoice {
			factored = append(factored, branches[:n]...)
		} else {
			factored = append(factored, c.fork(branches[:n], depth)...)
		}
		branches = branches[n:]
	}
	return factored
}

// fork joins the branches that start alike. Those that do not exclude each other, so their order is free.
func (c *compiler) fork(branches []*node, depth int) (forks []*node) {
	type keyed struct {
		first  rune
		place  int32
		branch *node
	}
	sorted := make([]keyed, len(branches))
	for i, branch := range branches {
		text := branch.leadingText().text
		if sorted[i] = (keyed{rune(text[0]), int32(i), branch}); !c.bytes {
			sorted[i].first, _ = utf8.DecodeRuneInString(text)
		}
	}
	slices.SortFunc(sorted, func(a, b keyed) int {
		c.meter.Step(2)
		return cmp.Or(int(a.first-b.first), int(a.place-b.place))
	})
	for len(sorted) > 0 {
		var alike []*node
		for first := sorted[0].first; len(sorted) > 0 && sorted[0].first == first; sorted = sorted[1:] {
			alike = append(alike, sorted[0].branch)
		}
		if len(alike) == 1 {
			forks = append(forks, alike[0])
			continue
		}
		prefix := c.node(node{kind: textNode, text: c.commonPrefix(alike), fold: alike[0].leadingText().fold})
		for i := range alike {
			alike[i] = c.without(alike[i], len(prefix.text))
		}
		tails := c.node(node{kind: trieNode, parts: c.factor(alike, depth+1)})
		forks = append(forks, c.node(node{parts: []*node{prefix, tails}}))
	}
	return forks
}

func (c *compiler) commonPrefix(branches []*node) string {
	prefix := branches[0].leadingText().text
	for _, branch := range branches[1:] {
		text, n := branch.leadingText().text, 0
		for n < min(len(prefix), len(text)) && prefix[n] == text[n] {
			n++
		}
		for !c.bytes && n < len(prefix) && !utf8.RuneStart(prefix[n]) {
			n--
		}
		c.meter.Step(2 + n>>2)
		prefix = prefix[:n]
	}
	return prefix
}

// without returns a branch without the first bytes of its leading text.
func (c *compiler) without(branch *node, cut int) *node {
	var parts []*node
	if lead := branch.leadingText(); len(lead.text) > cut {
		rest := c.node(node{kind: textNode, text: lead.text[cut:], fold: lead.fold})
		if branch == lead {
			return rest
		}
		parts = append(parts, rest)
	}
	c.meter.ReserveEach(len(branch.parts), 8)
	return c.node(node{parts: append(parts, branch.parts[min(len(branch.parts), 1):]...)})
}
