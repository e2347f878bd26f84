// Package worker is TensorFlow's WorkerService, which each task of a distributed job serves:
// a client for its sixteen methods, and the interface of a server.
//
// The messages that this package names are public, as are the types of their fields. They have
// TensorFlow's names and numbers, and keep the fields that they do not declare as unknown ones.
// They are in no global registry, so a program may link TensorFlow's own generated code too.
package worker

import (
	"google.golang.org/grpc"

	"tfprof/proto/tfpb"
	"tfprof/proto/tfrpc"
)

// A Server answers the methods of /tensorflow.WorkerService/. It must embed UnimplementedServer.
type Server = tfrpc.WorkerServiceServer

// UnimplementedServer answers every method with UNIMPLEMENTED.
type UnimplementedServer = tfrpc.UnimplementedWorkerServiceServer

// Register adds the service to a gRPC server. Tensors are not cut into pieces, so give
// the server grpc.MaxRecvMsgSize(math.MaxInt32).
func Register(registrar grpc.ServiceRegistrar, server Server) {
	tfrpc.RegisterWorkerServiceServer(registrar, server)
}

// The requests and responses.
type (
	GetStatusRequest            = tfpb.GetStatusRequest
	GetStatusResponse           = tfpb.GetStatusResponse
	CreateWorkerSessionRequest  = tfpb.CreateWorkerSessionRequest
	CreateWorkerSessionResponse = tfpb.CreateWorkerSessionResponse
	DeleteWorkerSessionRequest  = tfpb.DeleteWorkerSessionRequest
	DeleteWorkerSessionResponse = tfpb.DeleteWorkerSessionResponse
	RegisterGraphRequest        = tfpb.RegisterGraphRequest
	RegisterGraphResponse       = tfpb.RegisterGraphResponse
	DeregisterGraphRequest      = tfpb.DeregisterGraphRequest
	DeregisterGraphResponse     = tfpb.DeregisterGraphResponse
	RunGraphRequest             = tfpb.RunGraphRequest
	RunGraphResponse            = tfpb.RunGraphResponse
	CleanupGraphRequest         = tfpb.CleanupGraphRequest
	CleanupGraphResponse        = tfpb.CleanupGraphResponse
	CleanupAllRequest           = tfpb.CleanupAllRequest
	CleanupAllResponse          = tfpb.CleanupAllResponse
	RecvTensorRequest           = tfpb.RecvTensorRequest
	RecvTensorResponse          = tfpb.RecvTensorResponse
	RecvBufRequest              = tfpb.RecvBufRequest
	RecvBufResponse             = tfpb.RecvBufResponse
	LoggingRequest              = tfpb.LoggingRequest
	LoggingResponse             = tfpb.LoggingResponse
	TracingRequest              = tfpb.TracingRequest
	TracingResponse             = tfpb.TracingResponse
	CompleteGroupRequest        = tfpb.CompleteGroupRequest
	CompleteGroupResponse       = tfpb.CompleteGroupResponse
	CompleteInstanceRequest     = tfpb.CompleteInstanceRequest
	CompleteInstanceResponse    = tfpb.CompleteInstanceResponse
	GetStepSequenceRequest      = tfpb.GetStepSequenceRequest
	GetStepSequenceResponse     = tfpb.GetStepSequenceResponse
	MarkRecvFinishedRequest     = tfpb.MarkRecvFinishedRequest
	MarkRecvFinishedResponse    = tfpb.MarkRecvFinishedResponse
)

// The parts that a request or a response is built from.
type (
	ClusterDef       = tfpb.ClusterDef
	ConfigProto      = tfpb.ConfigProto
	DeviceAttributes = tfpb.DeviceAttributes
	ExecutorOpts     = tfpb.ExecutorOpts
	GraphDef         = tfpb.GraphDef
	GraphOptions     = tfpb.GraphOptions
	JobDef           = tfpb.JobDef
	NamedTensorProto = tfpb.NamedTensorProto
	RecvBufRespExtra = tfpb.RecvBufRespExtra
	ServerDef        = tfpb.ServerDef
	StepStats        = tfpb.StepStats
	TensorProto      = tfpb.TensorProto
	TensorShapeProto = tfpb.TensorShapeProto
)
