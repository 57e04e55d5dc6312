//go:build unix

package hostfs

import (
	"io/fs"
	"syscall"
)

// nonblocking keeps the opening of a FIFO from waiting for a writer.
const nonblocking = syscall.O_NONBLOCK

func identity(stat fs.FileInfo) (inode uint64, links uint32) {
	system := stat.Sys().(*syscall.Stat_t)
	return system.Ino, max(uint32(system.Nlink), 1) //nolint:unconvert // its type differs between systems
}
