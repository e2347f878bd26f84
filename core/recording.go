package core

import (
	"fmt"

	"tfprof/core/internal/service/recorder"
	"tfprof/core/internal/service/rpc"
	"tfprof/core/internal/service/tracing"
)

// ErrBusy marks a recording that cannot start, since the process has one already.
var ErrBusy = recorder.ErrBusy

// RecordOptions say how to record this process's annotations.
type RecordOptions struct {
	// MaxBytes caps the memory of a recording, which then drops spans and says how many.
	// Zero means 128 MiB, and the most is 512 MiB.
	MaxBytes int64
}

func (o RecordOptions) checked() (recorder.Options, error) {
	options := recorder.Options{MaxBytes: o.MaxBytes}
	if err := options.Check(); err != nil {
		return options, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return options, nil
}

// A Server serves this process's annotations as TensorFlow's ProfilerService, to `tfprof capture`,
// `tfprof monitor` and stock clients. It has no authentication, and never touches the disk.
type Server struct{ inner *tracing.Server }

// StartServer listens on PORT or :PORT, which mean loopback, or on HOST:PORT. Port 0 picks a free one.
func StartServer(address string, options RecordOptions) (*Server, error) {
	if _, err := options.checked(); err != nil {
		return nil, err
	}
	if _, err := rpc.ParseAddress(address); err != nil {
		return nil, fmt.Errorf("%w: %s", ErrInvalid, rpc.StatusOf(err).Message)
	}
	inner, err := tracing.Start(address, options.MaxBytes)
	if err != nil {
		return nil, err
	}
	return &Server{inner}, nil
}

// Address is the HOST:PORT that the server listens on.
func (s *Server) Address() string { return s.inner.Address }

// Close sends a capture in progress to its client, and frees the port.
func (s *Server) Close() error { return s.inner.Close() }

// A Recording keeps the spans that both begin and end while it runs. It is safe for concurrent use.
type Recording struct{ inner *recorder.Recording }

// StartRecording starts one with no server. A process has one at a time, a server's included.
func StartRecording(options RecordOptions) (*Recording, error) {
	checked, err := options.checked()
	if err != nil {
		return nil, err
	}
	inner, err := recorder.Start(checked)
	if err != nil {
		return nil, err
	}
	return &Recording{inner}, nil
}

// Save ends the recording and writes LOGDIR/plugins/profile/SESSION/HOST.xplane.pb.
// If that fails, it can be called again with another logdir.
func (r *Recording) Save(logdir string) (path string, warnings []string, err error) {
	return r.inner.Save(logdir)
}

// Close ends the recording, if Save has not.
func (r *Recording) Close() error { return r.inner.Close() }
