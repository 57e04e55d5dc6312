package vars

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/whelk-sh/whelk/internal/budget"
)

// node is a level of a hash trie. A name is in the first level on its way that had room for it.
type node struct {
	variables  [fanOut]*Variable
	children   [fanOut]*node
	generation uint64
}

const (
	fanBits = 4
	fanOut  = 1 << fanBits
)

// Ledger numbers the tables of one shell, and holds what background jobs may still be looking at.
type Ledger struct {
	generations uint64
	watchers    int
	retained    int
}

// Table is a shell's variables. What belongs to its generation it changes in place; the rest it copies first.
type Table struct {
	root       *node
	budget     *budget.Budget
	ledger     *Ledger
	generation uint64
	payer      uint64 // marks the variables that count in held
	held       int
	spare      *Variable // those that scopes have ended with, linked by Outer
}

// Frozen is a table that no longer changes. Any number of shells may start from one.
type Frozen struct {
	root *node
	held int
}

// Get is [Table.Get].
func (f Frozen) Get(name Name) *Variable { return (&Table{root: f.root}).Get(name) }

const topPayer = 1

// Thaw returns a table that starts as f. The ledger must be the one that made f, unless f was made with Share.
func (f Frozen) Thaw(b *budget.Budget, ledger *Ledger) Table {
	ledger.generations = max(ledger.generations, topPayer) + 1
	ledger.watchers, ledger.retained = 0, 0
	b.Hold(f.held)
	return Table{root: f.root, budget: b, ledger: ledger, generation: ledger.generations, payer: topPayer, held: f.held}
}

// Freeze ends the table's use, and returns its variables.
func (t *Table) Freeze() Frozen { return Frozen{t.root, t.held} }

// Share returns variables that belong to no shell.
func Share(variables []*Variable) Frozen {
	// They are kept out of the top level, which is left for a script's own variables.
	t := Table{root: new(node)}
	for i := range t.root.variables {
		t.root.variables[i] = new(Variable)
	}
	for _, v := range variables {
		*t.slot(v.Name) = v
	}
	clear(t.root.variables[:])
	return Frozen{root: t.root}
}

// Fork returns a table for a subshell, which must be freed. Unless t is renewed, it must not change meanwhile.
func (t *Table) Fork() Table {
	t.ledger.generations++
	return Table{root: t.root, budget: t.budget, ledger: t.ledger, generation: t.ledger.generations, payer: t.ledger.generations}
}

// Restart replaces the variables of a forked table.
func (t *Table) Restart(from Frozen) { t.root = from.root }

// Renew makes the table copy before it next writes, since a fork will run beside it.
func (t *Table) Renew() {
	t.ledger.generations++
	t.generation = t.ledger.generations
}

// Watch keeps replaced values charged until Unwatch, since a background job may hold them.
func (t *Table) Watch() { t.ledger.watchers++ }

// Unwatch undoes Watch.
func (t *Table) Unwatch() {
	if t.ledger.watchers--; t.ledger.watchers == 0 {
		t.budget.Drop(t.ledger.retained)
		t.ledger.retained = 0
	}
}

// Free returns the memory of a table.
func (t *Table) Free() {
	t.giveUp(t.held, true)
}

func (t *Table) giveUp(size int, shared bool) {
	if t.held -= size; shared && t.ledger.watchers > 0 && t.generation != t.payer {
		t.ledger.retained += size
	} else {
		t.budget.Drop(size)
	}
}

func (t *Table) charge(n int) {
	if n > 0 {
		t.budget.Hold(n)
	} else {
		t.budget.Drop(-n)
	}
	t.held += n
}

// Get returns the innermost variable of a name, or nil.
func (t *Table) Get(name Name) *Variable {
	for n, hash := t.root, name.hash; n != nil; n, hash = n.children[hash%fanOut], bits.RotateLeft64(hash, -fanBits) {
		if v := n.variables[hash%fanOut]; v != nil && v.Name.is(name) {
			return v
		}
	}
	return nil
}

// slot returns the place of a name, in nodes of the table's own.
func (t *Table) slot(name Name) **Variable {
	existing := t.Get(name)
	for link, hash := &t.root, name.hash; ; hash = bits.RotateLeft64(hash, -fanBits) {
		if *link == nil {
			*link = &node{generation: t.generation}
		} else if (*link).generation != t.generation {
			copied := **link
			copied.generation, *link = t.generation, &copied
		}
		n := *link
		if n.variables[hash%fanOut] == existing {
			return &n.variables[hash%fanOut]
		}
		link = &n.children[hash%fanOut]
	}
}

// Owns reports whether v, which may be nil, can be changed in place.
func (t *Table) Owns(v *Variable) bool { return v != nil && v.generation == t.generation }

// Edit returns the innermost variable of a name for changing. A missing one is made, global and unset.
func (t *Table) Edit(name Name) *Variable {
	old := t.Get(name)
	if t.Owns(old) {
		return old
	}
	if old == nil {
		return t.Push(name, 0)
	}
	v := t.copyOf(old)
	*t.slot(name) = v
	return v
}

// Reset is Edit for a caller that replaces the whole value, which is dropped instead of copied.
func (t *Table) Reset(name Name) *Variable {
	old := t.Get(name)
	if old == nil || t.Owns(old) {
		v := t.Edit(name)
		t.Clear(v)
		return v
	}
	t.Pop(name)
	v := t.Push(name, old.Scope)
	v.Attributes = old.Attributes
	return v
}

func (t *Table) copyOf(old *Variable) *Variable {
	t.forget(old)
	v := new(Variable)
	*v = *old
	v.generation, v.payer, v.room = t.generation, t.payer, 0
	t.charge(v.size())
	t.budget.Defer(8 + v.size()>>4)
	v.copyElements()
	return v
}

func (t *Table) forget(v *Variable) {
	if v.payer == t.payer {
		t.giveUp(v.size(), !t.Owns(v))
	}
}

// Push adds an unset variable that hides any other of its name.
func (t *Table) Push(name Name, scope int32) *Variable {
	t.charge(variableSize + len(name.Text))
	slot := t.slot(name)
	if *slot != nil {
		name = (*slot).Name
	} else {
		name.Text = clone(name.Text)
	}
	v := t.spare
	if v == nil {
		v = new(Variable)
	} else {
		t.spare = v.Outer
	}
	*v = Variable{Name: name, Scope: scope, Outer: *slot, generation: t.generation, payer: t.payer}
	*slot = v
	return *slot
}

// Pop removes the innermost variable of a name.
func (t *Table) Pop(name Name) {
	if v := t.Get(name); v != nil {
		t.forget(v)
		*t.slot(name) = v.Outer
	}
}

// Leave is Pop at the end of a scope, when nothing refers to the variable any more.
func (t *Table) Leave(name Name) {
	v := t.Get(name)
	if t.Pop(name); t.Owns(v) {
		*v = Variable{Outer: t.spare}
		t.spare = v
	}
}

// Below calls change with the variables of a name that are in scopes deeper than scope set aside.
func (t *Table) Below(name Name, scope int32, change func()) {
	var hiding []*Variable
	v := t.Get(name)
	for ; v != nil && v.Scope > scope; v = v.Outer {
		hiding = append(hiding, v)
	}
	if hiding != nil {
		*t.slot(name) = v
	}
	defer func() {
		for _, v := range slices.Backward(hiding) {
			if !t.Owns(v) {
				v = t.copyOf(v)
			}
			slot := t.slot(name)
			v.Outer, *slot = *slot, v
		}
	}()
	change()
}

// All returns the innermost variable of each name that has any of the attributes, or of every name if there are
// none, in order of name.
func (t *Table) All(attributes Attributes) (all []*Variable) {
	for stack := []*node{t.root}; len(stack) > 0; {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		t.budget.Defer(4 * fanOut)
		for i, v := range n.variables {
			if v != nil && (attributes == 0 || v.Is(attributes)) {
				all = append(all, v)
			}
			if n.children[i] != nil {
				stack = append(stack, n.children[i])
			}
		}
	}
	t.budget.Defer(32 * len(all))
	slices.SortFunc(all, func(a, b *Variable) int { return cmp.Compare(a.Name.Text, b.Name.Text) })
	return all
}
