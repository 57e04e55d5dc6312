package sqlfs

import "syscall"

func preferHugePages(p []byte) { _ = syscall.Madvise(p, syscall.MADV_HUGEPAGE) }
