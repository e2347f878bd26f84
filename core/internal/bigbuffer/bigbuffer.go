// Package bigbuffer allocates large byte buffers, whose cost is mostly that of page faults.
package bigbuffer

// From this size on, Go aligns a buffer to pages and the system call pays.
const largeBytes = 64 << 10

// Make returns a zeroed buffer that the caller will fill completely.
func Make(size int) []byte {
	buffer := make([]byte, size)
	if size >= largeBytes {
		prefault(buffer)
	}
	return buffer
}

// CloneAll replaces each piece by a copy. The copies share one buffer.
func CloneAll(pieces [][]byte) {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	free := Make(size)
	for i, piece := range pieces {
		copied := copy(free, piece)
		pieces[i], free = free[:copied:copied], free[copied:]
	}
}
