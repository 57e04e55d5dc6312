package awk

import (
	"cmp"
	"slices"
	"strings"
)

// sortMembers sorts by one of gawk's named orders, or by a function of the program.
func (m *machine) sortMembers(members []member, how string) {
	if how == "" || how == "@unsorted" {
		return
	}
	size := len(members) * slotSize
	m.meter.Reserve(size)
	for i := range members {
		members[i].key = key{text: members[i].key.String()}
	}
	order := m.ordering(how)
	slices.SortFunc(members, func(a, b member) int {
		m.Step(8)
		return order(a, b)
	})
	m.meter.Release(size)
}

func (m *machine) ordering(how string) func(a, b member) int {
	if f := m.functions[how]; f != nil {
		return func(a, b member) int {
			passes := []func(*cell){
				func(c *cell) { m.set(c, input(a.key.text)) }, func(c *cell) { m.pass(c, a.cell) },
				func(c *cell) { m.set(c, input(b.key.text)) }, func(c *cell) { m.pass(c, b.cell) },
			}
			return cmp.Compare(m.toNumber(m.invoke(f, passes[:min(len(passes), len(f.parameters))])), 0)
		}
	}
	basis, descending := strings.CutSuffix(how, "_desc")
	order := m.basis(strings.TrimSuffix(basis, "_asc"))
	if order == nil || !descending && !strings.HasSuffix(how, "_asc") {
		m.failf("sort comparison function `%s' is not defined", how)
	}
	return func(a, b member) int {
		if descending {
			a, b = b, a
		}
		if result := order(a, b); result != 0 {
			return result
		}
		return m.compareTexts(a.key.text, b.key.text)
	}
}

func (m *machine) basis(name string) func(a, b member) int {
	scalars := func(order func(a, b value) int) func(a, b member) int {
		return func(a, b member) int {
			if a.cell.kind == arrayKind || b.cell.kind == arrayKind {
				return cmp.Compare(truth(a.cell.kind == arrayKind), truth(b.cell.kind == arrayKind))
			}
			return order(a.cell.value, b.cell.value)
		}
	}
	byText := func(a, b value) int { return m.compareTexts(m.toText(a), m.toText(b)) }
	switch name {
	case "@ind_str":
		return func(_, _ member) int { return 0 }
	case "@ind_num":
		return func(a, b member) int { return cmp.Compare(m.parseNumber(a.key.text), m.parseNumber(b.key.text)) }
	case "@val_str":
		return scalars(byText)
	case "@val_num":
		return scalars(func(a, b value) int {
			if order := cmp.Compare(m.toNumber(a), m.toNumber(b)); order != 0 || a.kind == numberKind && b.kind == numberKind {
				return order
			}
			return byText(a, b)
		})
	case "@val_type":
		return scalars(func(a, b value) int {
			x, aIsNumber := m.numeric(a)
			y, bIsNumber := m.numeric(b)
			if aIsNumber || bIsNumber {
				return cmp.Or(cmp.Compare(truth(bIsNumber), truth(aIsNumber)), cmp.Compare(x, y))
			}
			return byText(a, b)
		})
	}
	return nil
}

// sorting compiles asort and asorti.
func (c *compiler) sorting(n *node) func() float64 {
	c.arity(n, 1, 3)
	m, source, destination, ofKeys := c.machine, c.array(n.args[0]), c.optionalArray(n, 1), n.text == "asorti"
	how := func() string {
		if ofKeys {
			return "@ind_str_asc"
		}
		return "@val_type_asc"
	}
	if len(n.args) == 3 {
		how = c.text(n.args[2])
	}
	return func() float64 {
		from := source()
		into, members := cmp.Or(destination(), from), m.members(from)
		m.sortMembers(members, how())
		var sorted array
		for i, member := range members {
			v := member.cell.value
			if ofKeys {
				v = text(member.key.String())
			} else if v.kind == arrayKind {
				m.refuse("asort of an array of arrays")
			}
			m.set(m.element(&sorted, indexKey(i+1)), v)
		}
		m.clear(into)
		m.meter.Release(cap(members) * memberSize)
		*into = sorted
		return float64(len(members))
	}
}
