//go:build !linux

package sqlfs

func preferHugePages([]byte) {}
