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

const handshakeTimeout = 2 * time.Minute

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
		grpc.ConnectionTimeout(handshakeTimeout),
	}, options...)...)
}

// Serve answers calls until ctx ends. Calls in progress then get the grace period, after
// which they are cancelled. It returns when every handler has, and closes the listener.
func Serve(ctx context.Context, server *grpc.Server, listener net.Listener, grace time.Duration) error {
	late, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	context.AfterFunc(late, server.Stop)
	served := Go(func() error { return server.Serve(impatientListener{listener, late}) })
	select {
	case err := <-served:
		giveUp()
		server.Stop()
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(grace, giveUp).Stop()
	server.GracefulStop()
	if err := <-served; !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// An impatientListener closes its new connections when late ends. Even Stop would
// wait out the handshake of a caller that connects and says nothing.
type impatientListener struct {
	net.Listener
	late context.Context
}

func (l impatientListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err == nil {
		forget := context.AfterFunc(l.late, func() { _ = connection.Close() })
		time.AfterFunc(handshakeTimeout, func() { forget() })
	}
	return connection, err
}
