package repository

import (
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"

	"tfprof/core/internal/service/profiler"
	"tfprof/core/internal/service/rpc"
	"tfprof/proto/tfrpc"
)

const (
	headerPatience = 30 * time.Second
	// closeGrace is for the hosts of a capture in progress to send what they have.
	closeGrace = 2 * time.Minute
)

// Serve answers gRPC clients and browsers on one port. When ctx ends, so do the
// captures in progress, and it returns once they are saved.
func (r *Repository) Serve(ctx context.Context, listener net.Listener) error {
	services, captures := rpc.NewServer(grpc.MaxRecvMsgSize(profiler.MaxRequestBytes)), profiler.NewTerminator(ctx)
	defer services.Stop()
	tfrpc.RegisterProfileAnalysisServer(services, &analysis{Repository: r, captures: captures})
	tfrpc.RegisterProfilerServiceServer(services, captures)

	address, _ := listener.Addr().(*net.TCPAddr)
	pages := r.pages(address == nil || address.IP.IsLoopback())
	server := &http.Server{Protocols: new(http.Protocols), ReadHeaderTimeout: headerPatience}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true) // No browser speaks it, so no page can make a call.
	server.Handler = http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.ProtoMajor == 2 && strings.HasPrefix(request.Header.Get("Content-Type"), "application/grpc") {
			services.ServeHTTP(response, request)
		} else {
			pages.ServeHTTP(response, request)
		}
	})
	defer server.Close()

	select {
	case err := <-rpc.Go(func() error { return server.Serve(listener) }):
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		r.log("gave up on the calls that were still running")
	}
	return nil
}
