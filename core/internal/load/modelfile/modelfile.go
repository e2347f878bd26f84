// Package modelfile recognises TensorFlow's model files by their content, and reads them.
package modelfile

import (
	"errors"

	"tfprof/core/internal/model/program"
)

// ErrNotModel matches, by errors.Is, the error for content that is no kind of model, so that a
// caller may try other formats. An empty file, a damaged model, a Git LFS pointer and a model
// in a format that we cannot count (.keras, .h5, .tflite, .onnx) get errors that do not match.
var ErrNotModel = errors.New("not a TensorFlow model")

// Open reads a SavedModel (its folder, or the .pb or .pbtxt in it), a GraphDef, a MetaGraphDef,
// or a checkpoint (its prefix, .index file or folder). Graphs may be binary or text, and gzipped.
// Errors name the path.
func Open(string) (*program.Program, error) { return nil, errors.ErrUnsupported }

// Parse reads a SavedModel, GraphDef or MetaGraphDef message from memory.
// The Program keeps data, which must not change afterwards.
func Parse([]byte) (*program.Program, error) { return nil, errors.ErrUnsupported }
