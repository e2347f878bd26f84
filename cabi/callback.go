package main

/*
#include "dispatch.h"

static int call_write(const tfprof_request *request, const void *data, size_t size) {
  return request->write(request->write_context, data, size);
}
*/
import "C"

import (
	"fmt"
	"syscall"
	"unsafe"
)

// callbackWriter is an io.Writer over the caller's tfprof_write_fn. Its context
// stays in C memory: it may be a small integer, which Go cannot hold as a pointer.
type callbackWriter struct{ request *C.tfprof_request }

func (w callbackWriter) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	if errno := C.call_write(w.request, unsafe.Pointer(&data[0]), C.size_t(len(data))); errno != 0 {
		return 0, fmt.Errorf("the write callback failed: %w", syscall.Errno(errno))
	}
	return len(data), nil
}
