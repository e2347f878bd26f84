package rpc

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// Raw is a message as it is on the wire, passed by reference. A *Raw may stand for any
// message in Invoke, SendMsg and RecvMsg, on what Dial and NewServer return.
type Raw struct {
	Buffers mem.BufferSlice
}

// RawOf joins parts into a message. They must not change until the call has ended.
func RawOf(parts ...[]byte) *Raw {
	raw := &Raw{make(mem.BufferSlice, len(parts))}
	for i, part := range parts {
		raw.Buffers[i] = mem.SliceBuffer(part)
	}
	return raw
}

// Free gives a received message's buffers back for reuse. Sending a message does not free it.
func (r *Raw) Free() {
	r.Buffers.Free()
	r.Buffers = nil
}

// codec passes a *Raw through, and leaves generated messages to gRPC's own codec.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if raw, ok := message.(*Raw); ok {
		raw.Buffers.Ref() // gRPC frees what it has sent.
		return raw.Buffers, nil
	}
	return c.CodecV2.Marshal(message)
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	if raw, ok := message.(*Raw); ok {
		data.Ref()
		raw.Buffers = data
		return nil
	}
	return c.CodecV2.Unmarshal(data, message)
}
