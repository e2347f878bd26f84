package bigbuffer

import "golang.org/x/sys/unix"

// prefault maps all pages in one call. Huge pages are faster at best, but slower
// than this in a virtual machine that hands free memory back to its host.
func prefault(buffer []byte) {
	_ = unix.Madvise(buffer, unix.MADV_POPULATE_WRITE) // Kernels before 5.14 refuse, which does no harm.
}
