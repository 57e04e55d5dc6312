//go:build !unix

package hostfs

import (
	"hash/maphash"
	"io/fs"
)

const nonblocking = 0

var identitySeed = maphash.MakeSeed()

// identity makes do with what a listing tells, on a system where that has no inode.
func identity(stat fs.FileInfo) (inode uint64, links uint32) {
	type key struct {
		name           string
		size, modified int64
	}
	return maphash.Comparable(identitySeed, key{stat.Name(), stat.Size(), stat.ModTime().UnixNano()}) >> 20, 1
}
