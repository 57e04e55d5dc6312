package sqlfs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
)

// errMissing is damage, unless the workspace was deleted or the reader stalled until its hold lapsed.
var errMissing = fmt.Errorf("%w, or the workspace was deleted during this run: an object is missing", ErrDamaged)

// objects reads the objects of a workspace, and gathers new ones.
type objects struct {
	*Store
	lineage     []int64
	pending     map[ID]Object
	order       []ID // of pending, as they were made
	pendingSize int64
}

// peek returns the node that an entry refers to, if that takes no query.
func (o *objects) peek(e *entry) *node {
	switch {
	case e.edited != nil:
		return e.edited
	case e.ref == ID{}:
		return &emptyNode
	}
	return o.cache.get(e.ref).node
}

var emptyNode node

// node returns the node that an entry refers to.
func (o *objects) node(ctx context.Context, e *entry) (n *node, err error) {
	if n = o.peek(e); n != nil {
		return n, nil
	}
	if object, ok := o.pending[e.ref]; ok {
		return decodeNode(object.payload())
	}
	request := Request{IDs: []ID{e.ref}}
	if o.remote && e.mode.IsDir() {
		request.Below = nearbyNodes
	}
	err = o.loadNodes(ctx, request, func(id ID, loaded *node) {
		if id == e.ref {
			n = loaded
		}
	})
	if err == nil && n == nil {
		err = errMissing
	}
	return n, err
}

// loadNodes fetches nodes into the cache. Accept may be nil.
func (o *objects) loadNodes(ctx context.Context, request Request, accept func(ID, *node)) error {
	return o.load(ctx, request, func(id ID, data []byte) error {
		n, err := decodeNode(o.slab.clone(data))
		if err != nil {
			return err
		}
		if o.cache.put(id, cached{node: n}); accept != nil {
			accept(id, n)
		}
		return nil
	})
}

func (o *objects) load(ctx context.Context, request Request, accept func(ID, []byte) error) error {
	request.Workspaces = o.lineage
	return o.backend.Load(ctx, request, func(id ID, data []byte) error {
		data, err := verify(data, id)
		if err != nil {
			return err
		}
		return accept(id, data)
	})
}

func (o *Object) payload() []byte { return o.Data[:len(o.Data)-crc32.Size] }

// addChunk takes data as a new object.
func (o *objects) addChunk(data []byte) ID {
	sum := sha256.Sum256(data)
	return o.add(Object{ID: ID(sum[:16]), Data: data}).ID
}

// addNode makes a new object. It has the other half of the hash, so that no file's chunk can pose as a node.
func (o *objects) addNode(entries []entry, index bool) ID {
	object := Object{Data: encodeNode(entries, index)}
	sum := sha256.Sum256(object.Data)
	object.ID = ID(sum[16:])
	for i := range entries {
		switch e := &entries[i]; {
		case e.ref == ID{}:
		case index || e.mode.IsDir():
			object.Parts = append(object.Parts, e.ref[:]...)
		case e.isLarge():
			object.Lists = append(object.Lists, e.ref[:]...)
		}
	}
	object = o.add(object)
	if n, err := decodeNode(object.payload()); err == nil {
		o.cache.put(object.ID, cached{node: n})
	}
	return object.ID
}

func (o *objects) add(object Object) Object {
	if known, ok := o.pending[object.ID]; ok {
		return known
	}
	if o.pending == nil {
		o.pending = make(map[ID]Object)
	}
	object.Data = appendChecksum(object.Data, object.ID)
	o.pending[object.ID] = object
	o.order = append(o.order, object.ID)
	o.pendingSize += int64(len(object.Data))
	return object
}

// flush stores the new objects, in the order that they were made, which is the order in which a walk reads them.
func (o *objects) flush(ctx context.Context, then ...Statement) error {
	batch := make([]Object, len(o.order))
	for i, id := range o.order {
		batch[i] = o.pending[id]
	}
	err := o.backend.Put(ctx, o.lineage[0], batch, then...)
	if err == nil {
		o.forgetPending()
	}
	return err
}

func (o *objects) forgetPending() { o.pending, o.order, o.pendingSize = nil, nil, 0 }
