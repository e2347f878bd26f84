// Package bigbuffer allocates large slices, whose cost is mostly that of page faults.
package bigbuffer

import (
	"sort"
	"unsafe"

	"tfprof/core/internal/parallel"
)

const (
	// Beyond this size, Go aligns a slice to pages and the system call pays.
	largeBytes = 32 << 10
	// shareBytes is enough work to wake another core for.
	shareBytes = 512 << 10
)

// Make returns a zeroed slice that the caller will fill completely.
func Make[T any](length int) []T { return MakeWithRoom[T](length, length) }

// MakeWithRoom is Make with a capacity, whose pages beyond the length are left unmapped.
func MakeWithRoom[T any](length, capacity int) []T {
	slice := make([]T, length, capacity)
	if size := length * int(unsafe.Sizeof(slice[0])); size > largeBytes {
		memory := unsafe.Slice((*byte)(unsafe.Pointer(&slice[0])), size)
		inShares(size, func(start, end int) { prefault(memory[start:end]) })
	}
	return slice
}

// CloneAll replaces each piece by a copy. The copies share one buffer.
func CloneAll(pieces [][]byte) {
	starts := make([]int, len(pieces)+1)
	for i, piece := range pieces {
		starts[i+1] = starts[i] + len(piece)
	}
	buffer := make([]byte, starts[len(pieces)])
	// Share by share, so that the pages are still in the cache from being cleared.
	inShares(len(buffer), func(start, end int) {
		if len(buffer) > largeBytes {
			prefault(buffer[start:end])
		}
		for i := sort.SearchInts(starts, start+1) - 1; start < end; i++ {
			start += copy(buffer[start:end], pieces[i][start-starts[i]:])
		}
	})
	for i := range pieces {
		pieces[i] = buffer[starts[i]:starts[i+1]:starts[i+1]]
	}
}

func inShares(size int, work func(start, end int)) { parallel.Ranges(size, shareBytes, work) }
