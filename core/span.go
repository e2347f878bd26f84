package core

import (
	"fmt"
	"sync/atomic"

	"tfprof/core/internal/service/recorder"
)

// Lines are numbered above the ids of the system's threads, which number those of C and Python.
const firstLine = 1 << 30

var lineCount atomic.Int64

// A Line is one row of a timeline. Its spans must nest, so give each goroutine its own.
type Line struct {
	id   int64
	name []byte
}

// NewLine returns a line. It costs nothing until a span of it is recorded.
func NewLine(name string) *Line { return &Line{firstLine + lineCount.Add(1), []byte(name)} }

// A Span is a stretch of a line's time. While nothing records, it is nil, and its methods do nothing.
type Span struct{ inner recorder.Span }

// Begin starts a span: `defer line.Begin("load").End()`.
func (l *Line) Begin(name string) *Span {
	if !recorder.Enabled() {
		return nil
	}
	return &Span{recorder.Span{Line: l.id, LineName: l.name, Text: []byte(name), BeginNanos: recorder.Now()}}
}

// BeginStep starts a span that marks a step, of training for instance.
func (l *Line) BeginStep(name string, step int64) *Span {
	span := l.Begin(name)
	if span == nil {
		return nil // Before step is boxed.
	}
	return span.Set("step_num", step).Set("_r", 1)
}

// Set adds a stat, written as by fmt.Print, and returns the span.
func (s *Span) Set(key string, value any) *Span {
	if s != nil {
		s.inner.Text = fmt.Append(s.inner.Text, recorder.Separator, key, recorder.Separator, value)
	}
	return s
}

// End records the span. Call it once.
func (s *Span) End() {
	if s != nil {
		s.inner.EndNanos = recorder.Now()
		recorder.Add(func(yield func(*recorder.Span) bool) { yield(&s.inner) })
	}
}
