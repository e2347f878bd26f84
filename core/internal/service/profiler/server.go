// Package profiler is both ends of ProfilerService: the server inside a job, and the client that captures from jobs.
package profiler

import (
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"tfprof/core/internal/service/logdir"
	"tfprof/core/internal/service/recorder"
	"tfprof/core/internal/service/rpc"
	"tfprof/proto/tfpb"
	"tfprof/proto/tfrpc"
)

const (
	// MaxDuration bounds a capture, its delay and a monitor's window.
	MaxDuration = 24 * time.Hour

	maxRequestBytes = 1 << 20
	// closeGrace lets the captures that Close cuts short reach their clients.
	closeGrace = 5 * time.Second

	// TensorFlow's servers say the same.
	busyText = "Another profiling session active."
)

// A Server serves this process's annotations. It sends each trace to its client, and
// never touches the disk, whatever paths a request names.
type Server struct {
	Address string

	stop    context.CancelFunc
	stopped <-chan error
}

// Start listens on an address that rpc.Listen accepts. maxBytes is as in recorder.Options.
func Start(address string, maxBytes int64) (*Server, error) {
	listener, err := rpc.Listen(address)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	server := rpc.NewServer(grpc.MaxRecvMsgSize(maxRequestBytes))
	tfrpc.RegisterProfilerServiceServer(server, &service{maxBytes: maxBytes, closing: ctx, running: map[*capturing]struct{}{}})
	stopped := rpc.Go(func() error { return rpc.Serve(ctx, server, listener, closeGrace) })
	return &Server{listener.Addr().String(), stop, stopped}, nil
}

// Close ends a capture in progress as Terminate does, and frees the port.
func (s *Server) Close() error {
	s.stop()
	return <-s.stopped
}

type service struct {
	tfrpc.UnimplementedProfilerServiceServer

	maxBytes int64
	closing  context.Context

	mutex   sync.Mutex
	running map[*capturing]struct{}
	// overtaken is the last session whose Terminate found no Profile call, which may still be on its way.
	overtaken *string
}

// capturing is a Profile call in progress.
type capturing struct {
	session   string
	terminate context.CancelFunc
}

func (s *service) Profile(ctx context.Context, request *tfpb.ProfileRequest) (*tfpb.ProfileResponse, error) {
	options := request.GetOpts()
	duration, err := Milliseconds(cmp.Or(options.GetDurationMs(), request.GetDurationMs()))
	if err != nil {
		return nil, err
	}
	delay, err := DelayUntil(options.GetStartTimestampNs())
	if err != nil {
		return nil, err
	}
	terminated, leave := s.enter(request.GetSessionId())
	defer leave()
	if err := sleep(ctx, delay, terminated); err != nil {
		return nil, err
	}
	hasLevels := options.GetVersion() > 0
	recording, err := recorder.Start(recorder.Options{
		MaxBytes:    s.maxBytes,
		Muted:       hasLevels && options.GetHostTracerLevel() == 0,
		WantsPython: hasLevels && options.GetPythonTracerLevel() > 0,
	})
	if err != nil {
		return nil, rpc.Errorf(codes.AlreadyExists, busyText)
	}
	defer recording.Stop()
	if err := sleep(ctx, duration, terminated); err != nil {
		return nil, err
	}
	return answer(recording, request.GetEmitXspace()), nil
}

func answer(recording *recorder.Recording, emitXSpace bool) *tfpb.ProfileResponse {
	response := &tfpb.ProfileResponse{EmptyTrace: recording.IsEmpty()}
	switch {
	case response.EmptyTrace:
	case emitXSpace:
		// Unknown fields are sent as they are, which spares building millions of messages.
		response.Xspace = new(tfpb.XSpace)
		response.Xspace.ProtoReflect().SetUnknown(recording.XSpace())
	default: // Stock clients save this under the name that viewers look for.
		response.ToolData = []*tfpb.ProfileToolData{{Name: logdir.Trace, Data: recording.XSpace()}}
	}
	return response
}

// enter registers a Profile call. The channel closes when the call should end early.
func (s *service) enter(session string) (terminated <-chan struct{}, leave func()) {
	ctx, terminate := context.WithCancel(s.closing)
	call := &capturing{session, terminate}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.running[call] = struct{}{}
	if s.overtaken != nil && *s.overtaken == session {
		s.overtaken = nil
		terminate()
	}
	return ctx.Done(), func() {
		terminate()
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.running, call)
	}
}

func (s *service) Terminate(_ context.Context, request *tfpb.TerminateRequest) (*tfpb.TerminateResponse, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.overtaken = &request.SessionId
	for call := range s.running {
		if call.session == request.SessionId {
			call.terminate()
			s.overtaken = nil
		}
	}
	return new(tfpb.TerminateResponse), nil
}

// sleep returns early when wake closes, and with an error when ctx ends.
func sleep(ctx context.Context, duration time.Duration, wake <-chan struct{}) error {
	select {
	case <-time.After(duration):
	case <-wake:
	case <-ctx.Done():
	}
	return rpc.Explain(ctx.Err())
}
