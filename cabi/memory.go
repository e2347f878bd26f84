package main

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// releaseDelay lets a burst of calls reuse the heap before it is given back.
	releaseDelay = time.Second
	// smallHeapBytes is not worth a collection.
	smallHeapBytes = 32 << 20
)

var releaseTimer = sync.OnceValue(func() *time.Timer {
	return time.AfterFunc(releaseDelay, releaseMemory)
})

// releaseMemorySoon is for calls that leave much garbage. A host that stops
// calling gives Go no reason to collect, and would keep it all resident.
func releaseMemorySoon() { releaseTimer().Reset(releaseDelay) }

func releaseMemory() {
	heap := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(heap)
	if heap[0].Value.Uint64()+heap[1].Value.Uint64() > smallHeapBytes {
		debug.FreeOSMemory()
	}
}
