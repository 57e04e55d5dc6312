package budget

import "strconv"

// maxStack keeps well clear of the Go runtime's own limit, which is fatal, whatever the memory limit.
const maxStack = strconv.IntSize << 21

// Stack charges an evaluator's recursion on the Go stack as memory. The zero value is ready to use.
type Stack struct{ used, reserved int }

// Enter charges n bytes of stack, until the matching Leave.
func (s *Stack) Enter(m *Meter, n int) {
	if s.used += n; s.used > s.reserved {
		s.grow(m)
	}
}

// Leave undoes an Enter. The memory stays reserved, as the stack keeps its size.
func (s *Stack) Leave(n int) { s.used -= n }

func (s *Stack) grow(m *Meter) {
	more := s.used - s.reserved + 4<<10
	m.Reserve(2 * more) // a stack doubles when it grows
	if s.reserved += more; s.used > maxStack {
		m.Exceed(Depth)
	}
}
