package sqlfs

import (
	"bytes"
	"sync"
	"unsafe"
)

// A process's first walk of a large tree spends a third of its time in page faults, so once it has loaded enough to
// look like one, the next nodes go in one block of huge pages. The block is freed with the last of them.
const (
	slabAfter = 256 << 10
	slabSize  = 16 << 20
	hugePage  = 2 << 20
)

type slab struct {
	mutex sync.Mutex
	total int
	free  []byte
}

func (s *slab) clone(p []byte) []byte {
	s.mutex.Lock()
	if s.total < slabAfter {
		if s.total += len(p); s.total >= slabAfter {
			block := make([]byte, slabSize)
			s.free = block[-uintptr(unsafe.Pointer(&block[0]))%hugePage:]
			preferHugePages(s.free)
		}
	}
	if len(p) > len(s.free) {
		s.free = nil
		s.mutex.Unlock()
		return bytes.Clone(p)
	}
	room := s.free[:0:len(p)]
	s.free = s.free[len(p):]
	s.mutex.Unlock()
	return append(room, p...)
}
