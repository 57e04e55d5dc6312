package syntax

// Arena is memory for the commonest nodes of one small tree at a time. A nil Arena has none.
type Arena struct {
	build   build
	nodes   *nodes
	words   int
	simples int
	lists   int
}

type nodes struct {
	words   [48]Word
	simples [16]Simple
	lists   [48]*Word
}

// Recycle makes the memory of the last tree free for the next, unless a function's body keeps the tree alive.
func (a *Arena) Recycle() {
	if a.build.script.Functions != nil {
		a.nodes = nil
	} else if a.nodes != nil {
		clear(a.nodes.words[:a.words])
		clear(a.nodes.simples[:a.simples])
	}
	b := &a.build
	if cap(b.script.Lines)+cap(b.script.Commands)+cap(b.patterns)+cap(b.expressions) > 256 {
		*b = build{}
	}
	*b = build{script: Script{Lines: b.script.Lines[:0], Commands: b.script.Commands[:0]}, patterns: b.patterns[:0], expressions: b.expressions[:0]}
	a.words, a.simples, a.lists = 0, 0, 0
}

func (a *Arena) word() *Word {
	if a == nil || a.words == len(a.nodes.words) {
		return new(Word)
	}
	a.words++
	return &a.nodes.words[a.words-1]
}

func (a *Arena) simple() *Simple {
	if a == nil || a.simples == len(a.nodes.simples) {
		return new(Simple)
	}
	a.simples++
	return &a.nodes.simples[a.simples-1]
}

// list returns a copy of words.
func (a *Arena) list(words []*Word) []*Word {
	if a == nil || a.lists+len(words) > len(a.nodes.lists) {
		return append([]*Word(nil), words...)
	}
	start := a.lists
	a.lists += copy(a.nodes.lists[start:], words)
	return a.nodes.lists[start:a.lists:a.lists]
}
