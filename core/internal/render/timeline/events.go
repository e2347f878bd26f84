// Package timeline writes views in Chrome's trace event format, which Perfetto opens too.
package timeline

import (
	"io"
	"strconv"

	"tfprof/core/internal/render/chunks"
	"tfprof/core/internal/render/escape"
)

// events writes one line of JSON, with sorted keys as TensorFlow's has.
type events struct {
	*chunks.Writer
	started bool
}

func newEvents(destination io.Writer) *events {
	e := &events{Writer: chunks.NewWriter(destination)}
	return e.raw(`{"traceEvents":[`)
}

func (e *events) finish() error {
	_, err := e.raw("]}\n").Finish()
	return err
}

func (e *events) open(text string) *events {
	if e.Spill(); e.started {
		e.raw(",")
	}
	e.started = true
	return e.raw(text)
}

func (e *events) raw(text string) *events {
	e.B = append(e.B, text...)
	return e
}

func (e *events) text(text string) *events {
	e.B = escape.AppendJSON(e.B, text)
	return e
}

func (e *events) number(value int64) *events {
	e.B = strconv.AppendInt(e.B, value, 10)
	return e
}

// A position is where an event lies.
type position struct {
	process, thread int32
	micros          int64
}

func (e *events) close(name, phase string, at position) {
	e.raw(`,"name":`).text(name).raw(`,"ph":"`).raw(phase).raw(`","pid":`).number(int64(at.process))
	e.raw(`,"tid":`).number(int64(at.thread)).raw(`,"ts":`).number(at.micros).raw("}")
}

func (e *events) process(id int32, name string) {
	e.open(`{"args":{"name":`).text(name).raw(`},"name":"process_name","ph":"M","pid":`).number(int64(id)).raw("}")
}

func (e *events) span(name string, at position, micros int64, withOp bool) {
	if e.open(`{"args":{"name":`).text(name); withOp {
		e.raw(`,"op":`).text(name)
	}
	e.raw(`},"cat":"Op","dur":`).number(micros).close(name, "X", at)
}

func (e *events) arrow(id int64, name string, from, to position) {
	e.open(`{"cat":"DataFlow","id":`).number(id).close(name, "s", from)
	e.open(`{"cat":"DataFlow","id":`).number(id).close(name, "t", to)
}
