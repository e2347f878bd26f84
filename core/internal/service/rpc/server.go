package rpc

import (
	"context"
	"errors"
	"math"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
)

// MaxMessageBytes is TensorFlow's limit, and protobuf's.
const MaxMessageBytes = math.MaxInt32

// NewServer returns a server that takes messages up to MaxMessageBytes, knows Raw, and
// turns a handler's panic into a status. The options add to that, or override it.
func NewServer(options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append([]grpc.ServerOption{
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.ForceServerCodecV2(newCodec()),
		grpc.ChainUnaryInterceptor(recoverUnary),
		grpc.ChainStreamInterceptor(recoverStream),
		// By default gRPC hangs up on a client that pings more than once in five minutes.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Nanosecond, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	}, options...)...)
}

// Serve answers calls until ctx ends. Calls in progress then get the grace period, after
// which they are cancelled. It returns when every handler has, and closes the listener.
func Serve(ctx context.Context, server *grpc.Server, listener net.Listener, grace time.Duration) error {
	served := Go(func() error { return server.Serve(listener) })
	select {
	case err := <-served:
		server.Stop()
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(grace, server.Stop).Stop()
	server.GracefulStop()
	if err := <-served; !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}
