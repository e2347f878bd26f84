package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// releaseDelay lets a burst of calls reuse the heap before it is given back.
	releaseDelay = time.Second
	// smallHeapBytes is not worth giving back.
	smallHeapBytes = 32 << 20
	// littleGarbageBytes is not worth a collection.
	littleGarbageBytes = 512 << 10
)

var releaseTimer = sync.OnceValue(func() *time.Timer {
	return time.AfterFunc(releaseDelay, releaseMemory)
})

// releaseMemorySoon is for calls that leave much garbage. A host that stops
// calling gives Go no reason to collect, and would keep it all resident.
func releaseMemorySoon() { releaseTimer().Reset(releaseDelay) }

func releaseMemory() {
	if metric("/memory/classes/heap/objects:bytes")+metric("/memory/classes/heap/free:bytes") > smallHeapBytes {
		debug.FreeOSMemory()
	}
}

var collector struct {
	sync.Mutex
	allocatedBytes uint64 // In all, by the last collection.
}

// collectAfterCall lets the next call reuse the pages of this one. Go would wait for the heap to
// double, but most of ours holds no pointers, so a collection pays much sooner than that.
func collectAfterCall() {
	if !collector.TryLock() {
		return
	}
	defer collector.Unlock()
	allocated := metric("/gc/heap/allocs:bytes")
	if allocated-collector.allocatedBytes > max(littleGarbageBytes, metric("/gc/scan/heap:bytes")/4) {
		collector.allocatedBytes = allocated
		runtime.GC()
	}
}

func metric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
