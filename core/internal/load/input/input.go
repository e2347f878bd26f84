// Package input opens what users give to tfprof, whatever its format, and tells the profiler's files apart.
package input

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/load/textproto"
	"tfprof/core/internal/wire"
	"tfprof/proto/tfpb"
)

// None of the messages has a field with a higher number.
const maxFirstField = 7

// A Kind is the message that a file holds.
type Kind string

// The kinds of file.
const (
	Unknown Kind = ""
	Graph   Kind = "GraphDef"
	Run     Kind = "RunMetadata"
	OpLog   Kind = "OpLogProto"
	Profile Kind = "ProfileProto"
)

func (k Kind) message() proto.Message {
	switch k {
	case Graph:
		return new(tfpb.GraphDef)
	case Run:
		return new(tfpb.RunMetadata)
	case OpLog:
		return new(tfpb.OpLogProto)
	default:
		return new(tfpb.ProfileProto)
	}
}

// A File is one input, in the binary format.
type File struct {
	Path string
	Kind Kind
	Data []byte
}

// ErrUnknown is the error for content that is none of the Kinds.
var ErrUnknown = errors.New("this is no model, checkpoint, profile or trace that tfprof reads; check that it is the right file, and whole")

// ReadFile reads one of the profiler's messages, binary or text. An expected kind other than
// Unknown is trusted unless the content clearly says otherwise. Errors name the path.
func ReadFile(stream *Stream, expected Kind) (File, error) {
	path, isText := stream.Path, len(stream.Head) > 0 && textproto.IsText(stream.Head)
	// The head settles it for most foreign files, which may be huge.
	if tag, _, _, _ := FirstField(stream.Head); expected == Unknown && textKind(stream) == Unknown && (tag == 0 || tag>>3 > maxFirstField) {
		return File{}, fmt.Errorf("%s: %w", path, ErrUnknown)
	}
	data, err := stream.ReadAll()
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	kind := binaryKind(data)
	if isText {
		kind = textKind(stream)
	}
	switch {
	case kind == Unknown && expected == Unknown:
		return File{}, fmt.Errorf("%s: %w", path, ErrUnknown)
	case kind == Unknown:
		kind = expected
	case kind != expected && expected != Unknown:
		return File{}, fmt.Errorf("%s holds a %s, not a %s; give the files without flags, and they are told apart by content", path, kind, expected)
	}
	if isText {
		if data, err = textproto.ToBinary(data, kind.message()); wire.IsLimit(err) {
			return File{}, fmt.Errorf("%s: %w", path, err)
		} else if err != nil {
			return File{}, fmt.Errorf("%s is not a valid %s in text format: %w", path, kind, err)
		}
	}
	return File{path, kind, data}, nil
}
