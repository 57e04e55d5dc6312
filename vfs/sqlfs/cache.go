package sqlfs

import (
	"sync"
	"unsafe"
)

// DefaultCacheSize is the memory that a store caches objects in, unless [Store.SetCacheSize] is called.
const DefaultCacheSize = 128 << 20

// SetCacheSize bounds the memory that holds directories, their search index and, from a remote database, content.
func (s *Store) SetCacheSize(bytes int) {
	s.cache.mutex.Lock()
	defer s.cache.mutex.Unlock()
	s.cache.limit = bytes
}

// cached is a node or a chunk.
type cached struct {
	node  *node
	chunk []byte
}

// cache keeps the objects that were used lately. When the young half is full, the old half goes.
type cache struct {
	mutex       sync.Mutex
	young, old  map[ID]cached
	size, limit int
}

func (c *cache) get(id ID) cached {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	value, found := c.young[id]
	if !found {
		if value, found = c.old[id]; found {
			c.insert(id, value)
		}
	}
	return value
}

func (c *cache) put(id ID, value cached) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.insert(id, value)
}

func (c *cache) insert(id ID, value cached) {
	size := 128 + len(value.chunk)
	if n := value.node; n != nil {
		size += n.size + len(n.entries)*int(unsafe.Sizeof(entry{}))
	}
	if c.size += size; c.size > c.limit/2 || c.young == nil {
		c.old, c.young, c.size = c.young, make(map[ID]cached), size
	}
	c.young[id] = value
}
