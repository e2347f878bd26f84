package bigbuffer

import "syscall"

func preferHugePages(buffer []byte) {
	// Go aligns large allocations to pages. This is only advice, so a refusal does no harm.
	_ = syscall.Madvise(buffer, syscall.MADV_HUGEPAGE)
}
