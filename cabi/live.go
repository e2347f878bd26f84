package main

import (
	"sync"

	"tfprof/core"
)

// liveProfiler is the one process-wide profiler that TensorFlow's API implies.
type liveProfiler struct {
	mutex    sync.Mutex
	profiler *core.Profiler
	// owners counts the DeleteProfiler calls still to come. In
	// `p = Profiler(); p = Profiler()` the first object is deleted after the
	// second is made, and must not take the second's profiler with it.
	owners int
}

var live liveProfiler

func (l *liveProfiler) get() (*core.Profiler, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.profiler == nil {
		return nil, handleError("there is no live profiler: call NewProfiler or ProfilerFromFile first" +
			" (a forked process does not inherit its parent's)")
	}
	return l.profiler, nil
}

// replace installs a profiler, which always has at least one owner.
func (l *liveProfiler) replace(profiler *core.Profiler, newOwners int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.profiler != nil {
		releaseMemorySoon()
	}
	l.profiler, l.owners = profiler, max(l.owners+newOwners, 1)
}

func (l *liveProfiler) disown() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.owners == 1 {
		l.profiler = nil
		releaseMemorySoon()
	}
	l.owners = max(l.owners-1, 0)
}

func newLiveProfiler(call request) (reply, error) {
	profiler, err := core.NewProfiler(call.inputs[0], call.inputs[1])
	if err == nil {
		live.replace(profiler, 1)
	}
	return reply{}, err
}

func readLiveProfiler(call request) (reply, error) {
	profiler, err := core.ReadProfiler(call.text(0))
	if err == nil {
		live.replace(profiler, 0)
	}
	return reply{}, err
}

func deleteLiveProfiler(request) (reply, error) {
	live.disown()
	return reply{}, nil
}
