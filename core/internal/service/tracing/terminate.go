package tracing

import (
	"context"
	"sync"

	"tfprof/proto/tfpb"
	"tfprof/proto/tfrpc"
)

// A Terminator is the part of ProfilerService that ends captures early. Alone, it serves only Terminate.
type Terminator struct {
	tfrpc.UnimplementedProfilerServiceServer

	closing context.Context

	mutex   sync.Mutex
	running map[*capturing]struct{}
	// overtaken is the last session whose Terminate found no capture, which may still be on its way.
	overtaken *string
}

type capturing struct {
	session   string
	terminate context.CancelFunc
}

// NewTerminator returns one that also ends every capture when closing ends.
func NewTerminator(closing context.Context) *Terminator {
	return &Terminator{closing: closing, running: map[*capturing]struct{}{}}
}

// Enter registers a capture. The channel closes when it should end early.
func (t *Terminator) Enter(session string) (terminated <-chan struct{}, leave func()) {
	ctx, terminate := context.WithCancel(t.closing)
	call := &capturing{session, terminate}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.running[call] = struct{}{}
	if t.overtaken != nil && *t.overtaken == session {
		t.overtaken = nil
		terminate()
	}
	return ctx.Done(), func() {
		terminate()
		t.mutex.Lock()
		defer t.mutex.Unlock()
		delete(t.running, call)
	}
}

// Terminate always succeeds, as TensorFlow's does.
func (t *Terminator) Terminate(_ context.Context, request *tfpb.TerminateRequest) (*tfpb.TerminateResponse, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.overtaken = &request.SessionId
	for call := range t.running {
		if call.session == request.SessionId {
			call.terminate()
			t.overtaken = nil
		}
	}
	return new(tfpb.TerminateResponse), nil
}
