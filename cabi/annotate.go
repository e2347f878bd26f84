package main

// #include "annotate.h"
import "C"

import (
	"sync"
	"time"
	"unsafe"

	"tfprof/core/bridge"
)

// sendingTime is ample for a server to send a trace. No call of the host's marks the end of that.
const sendingTime = 10 * time.Second

// annotations is the recorder's source: the batches of annotate.c.
type annotations struct{}

func init() { bridge.SetSource(annotations{}) }

func (annotations) Enable(on bool) {
	var flag C.int
	if on {
		flag = 1
	} else {
		time.AfterFunc(sendingTime, releaseMemorySoon)
	}
	C.annotations_enable(flag)
}

func (annotations) Flush() { C.annotations_flush() }

// clockOffset turns C's times into the recorder's. Both read the same clock from different
// origins. The closest of a few readings is taken, since a thread can be paused between two.
var clockOffset = sync.OnceValue(func() int64 {
	read := func() int64 { return -int64(C.annotations_now()) + bridge.Now() }
	return min(read(), read(), read())
})

//export goAddSpans
func goAddSpans(start *C.char, size C.size_t) {
	batch, offset := unsafe.Slice((*byte)(unsafe.Pointer(start)), size), clockOffset()
	bridge.AddSpans(func(yield func(*bridge.Span) bool) {
		var span bridge.Span
		for len(batch) > 0 {
			header := (*C.span_header)(unsafe.Pointer(&batch[0]))
			nameEnd := C.sizeof_span_header + int(header.name_size)
			textEnd := nameEnd + int(header.text_size)
			span = bridge.Span{
				Line:       int64(header.thread),
				LineName:   batch[C.sizeof_span_header:nameEnd],
				BeginNanos: int64(header.begin_ns) + offset,
				EndNanos:   int64(header.end_ns) + offset,
				Text:       batch[nameEnd:textEnd],
			}
			if !yield(&span) {
				return
			}
			batch = batch[(textEnd+7)&^7:]
		}
	})
}
