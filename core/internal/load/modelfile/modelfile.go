// Package modelfile recognises TensorFlow's model files by their content, and reads them.
package modelfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/load/checkpoint"
	"tfprof/core/internal/load/input"
	"tfprof/core/internal/load/textproto"
	"tfprof/core/internal/model/program"
	"tfprof/core/internal/wire"
	"tfprof/proto/tfpb"
)

// ErrNotModel matches, by errors.Is, the error for content that is no kind of model, so that a
// caller may try other formats. An empty file, a damaged model, a Git LFS pointer and a model
// in a format that we cannot count (.keras, .h5, .tflite, .onnx) get errors that do not match.
var ErrNotModel = errors.New("not a TensorFlow model")

// Open reads a SavedModel (its folder, or the .pb or .pbtxt in it), a GraphDef, a MetaGraphDef,
// or a checkpoint (its prefix, .index file or folder). Graphs may be binary or text, and gzipped.
// Errors name the path.
func Open(path string) (*program.Program, error) {
	loaded, err := open(path)
	return named(path, loaded, err)
}

// Read is Open for a file that is open already. With ErrNotModel it leaves the stream unread.
func Read(stream *input.Stream) (*program.Program, error) {
	loaded, err := readOrLocate(stream)
	return named(stream.Path, loaded, err)
}

// Parse reads a SavedModel, GraphDef or MetaGraphDef message from memory.
func Parse(data []byte) (*program.Program, error) {
	stream, err := input.FromBytes("", data)
	if err != nil {
		return nil, err
	}
	return read(stream)
}

func named(path string, loaded *program.Program, err error) (*program.Program, error) {
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	loaded.Path = path
	return loaded, nil
}

func open(path string) (*program.Program, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return openFolder(path)
	}
	stream, err := input.Open(path)
	if err != nil {
		return openCheckpoint(path, err)
	}
	defer stream.Close()
	return readOrLocate(stream)
}

// readOrLocate takes a file that is no graph for one of a checkpoint's.
func readOrLocate(stream *input.Stream) (*program.Program, error) {
	loaded, err := read(stream)
	if !errors.Is(err, ErrNotModel) || stream.InMemory {
		return loaded, err
	}
	return openCheckpoint(stream.Path, fmt.Errorf("%w: expected a SavedModel, a GraphDef, a .meta file or a checkpoint", ErrNotModel))
}

func openFolder(folder string) (*program.Program, error) {
	for _, name := range []string{"saved_model.pb", "saved_model.pbtxt", "saved_model.pb.gz"} {
		loaded, err := openFile(filepath.Join(folder, name))
		switch {
		case errors.Is(err, ErrNotModel):
			return nil, fmt.Errorf("%s is damaged or holds no SavedModel; export the model again", name)
		case err == nil:
			return loaded, nil
		case !errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return openCheckpoint(folder, fmt.Errorf("%w: the folder has no saved_model.pb and no checkpoint", ErrNotModel))
}

// openCheckpoint reads the checkpoint at path, and fails with absent if there is none.
func openCheckpoint(path string, absent error) (*program.Program, error) {
	bundle, err := checkpoint.Open(path)
	if errors.Is(err, checkpoint.ErrNotFound) {
		return nil, absent
	} else if err != nil {
		return nil, err
	}
	stored, err := bundle.Variables()
	if err != nil {
		return nil, err
	}
	return &program.Program{Format: program.Checkpoint, CheckpointPrefix: bundle.Prefix, Stored: stored}, nil
}

func openFile(path string) (*program.Program, error) {
	stream, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return read(stream)
}

// read decodes a graph, and finds the checkpoint that lies with it.
func read(stream *input.Stream) (*program.Program, error) {
	loaded, err := readGraph(stream)
	if err != nil || stream.InMemory {
		return loaded, err
	}
	prefix := strings.TrimSuffix(stream.Path, ".meta")
	if loaded.Format == program.SavedModel {
		prefix = filepath.Join(filepath.Dir(stream.Path), "variables", "variables")
	}
	if _, err := os.Stat(prefix + ".index"); err == nil {
		loaded.CheckpointPrefix = prefix
	}
	return loaded, nil
}

func readGraph(stream *input.Stream) (*program.Program, error) {
	if err := stream.ExplainForeign(); err != nil {
		return nil, err
	}
	limit := int64(maxKeptBytes)
	if stream.Zipped {
		limit = maxUnzippedBytes
	}
	if format, found := textFormat(stream.TextField()); found {
		return readText(format, stream, limit)
	}
	format, found := binaryFormat(stream.Head)
	if !found {
		return nil, ErrNotModel
	}
	source := &slimmer{in: stream, size: stream.Size, limit: limit}
	// A small file is mostly graph, and a large one mostly weights.
	source.out = make([]byte, 0, min(max(stream.Size, 0)+int64(len(stream.Head)), 8<<20))
	if stream.Size < 0 {
		source.size = maxMessageBytes
	}
	message, err := source.copyAll(format)
	if err != nil {
		return nil, damaged(format, err)
	}
	return decodeOrExplain(format, message)
}

func readText(format program.Format, stream *input.Stream, limit int64) (*program.Program, error) {
	tooLarge := fmt.Errorf("this text %s is larger than the limit of %d MiB; write it in binary form", format, limit>>20)
	if stream.Size > limit {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(stream.ToHold(), limit+1))
	if err != nil {
		return nil, damaged(format, err)
	}
	if int64(len(text)) > limit {
		return nil, tooLarge
	}
	var empty proto.Message = &tfpb.GraphDef{}
	switch format {
	case program.SavedModel:
		empty = &tfpb.SavedModel{}
	case program.MetaGraph:
		empty = &tfpb.MetaGraphDef{}
	}
	convert := textproto.KnownToBinary
	if format == program.GraphDef {
		convert = textproto.ToBinary
	}
	message, err := convert(text, empty)
	if wire.IsLimit(err) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("this text %s is truncated or malformed: %w; correct it, or write it in binary form", format, err)
	}
	return decodeOrExplain(format, message)
}

func decodeOrExplain(format program.Format, message []byte) (*program.Program, error) {
	loaded, err := decode(format, message)
	if err != nil {
		return nil, damaged(format, err)
	}
	return loaded, nil
}
