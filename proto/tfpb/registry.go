// Package tfpb holds messages that are wire-compatible with TensorFlow's.
// It serves package core and is not part of the public API.
package tfpb

import "google.golang.org/protobuf/reflect/protoregistry"

//go:generate go run -C ../generate .

// The generated files register here, so that a program may link TensorFlow's own messages too.
var (
	files = new(protoregistry.Files)
	types = new(protoregistry.Types)
)
