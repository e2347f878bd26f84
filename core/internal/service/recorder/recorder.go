// Package recorder gathers the annotations of this process: into a trace, or into step times.
// There is one recorder, as there is one process.
package recorder

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Span is an annotation that has ended.
type Span struct {
	// Line is the thread. Spans of one line nest.
	Line int64
	// LineName need only be set on a line's first span after each Source.Enable.
	LineName []byte
	// BeginNanos and EndNanos are by Now.
	BeginNanos, EndNanos int64
	// Text is the name and the stats; see Separator.
	Text []byte
}

// A Source annotates outside Go, and hands its spans to Add in batches.
type Source interface {
	// Enable starts or ends annotating.
	Enable(on bool)
	// Flush calls Add with all that it holds.
	Flush()
}

// A listener wants spans. Its add runs under state.mutex, and must copy what it keeps.
type listener interface{ add(*Span) }

var state struct {
	enabled, recording atomic.Bool

	mutex     sync.Mutex
	source    Source
	listeners []listener
}

var origin = sync.OnceValue(time.Now)

// Now is the time in nanoseconds by a clock that never jumps. It is above 0.
func Now() int64 { return int64(time.Since(origin())) + 1 }

// Enabled reports whether anything wants spans.
func Enabled() bool { return state.enabled.Load() }

// SetSource names the process's Source, before anything else is called.
func SetSource(source Source) { state.source = source }

// Add takes spans, and keeps nothing that refers to them.
func Add(spans iter.Seq[*Span]) {
	state.mutex.Lock()
	defer state.mutex.Unlock()
	for span := range spans {
		for _, listener := range state.listeners {
			listener.add(span)
		}
	}
}

func subscribe(l listener) {
	state.mutex.Lock()
	defer state.mutex.Unlock()
	if !slices.Contains(state.listeners, l) {
		state.listeners = append(state.listeners, l)
	}
	enable(true)
}

// unsubscribe returns once the listener has had every span that ended before the call.
func unsubscribe(l listener) {
	if state.source != nil {
		state.source.Flush()
	}
	state.mutex.Lock()
	defer state.mutex.Unlock()
	state.listeners = slices.DeleteFunc(state.listeners, func(other listener) bool { return other == l })
	if len(state.listeners) == 0 {
		enable(false)
	}
}

func enable(on bool) {
	state.enabled.Store(on)
	if state.source != nil {
		state.source.Enable(on)
	}
}
