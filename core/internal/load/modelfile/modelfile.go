// Package modelfile recognises TensorFlow's model files by their content, and reads them.
package modelfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/load/checkpoint"
	"tfprof/core/internal/load/textproto"
	"tfprof/core/internal/model/program"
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
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	loaded.Path = path
	return loaded, nil
}

// Parse reads a SavedModel, GraphDef or MetaGraphDef message from memory.
func Parse(data []byte) (*program.Program, error) {
	return read(bytes.NewReader(data), int64(len(data)))
}

func open(path string) (*program.Program, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return openFolder(path)
	}
	if err == nil {
		if loaded, readErr := openFile(path); !errors.Is(readErr, ErrNotModel) {
			return loaded, readErr
		}
		err = fmt.Errorf("%w: expected a SavedModel, a GraphDef, a .meta file or a checkpoint", ErrNotModel)
	}
	return openCheckpoint(path, err)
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
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size := info.Size()
	if !info.Mode().IsRegular() {
		size = -1
	}
	loaded, err := read(file, size)
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimSuffix(path, ".meta")
	if loaded.Format == program.SavedModel {
		prefix = filepath.Join(filepath.Dir(path), "variables", "variables")
	}
	if _, err := os.Stat(prefix + ".index"); err == nil {
		loaded.CheckpointPrefix = prefix
	}
	return loaded, nil
}

// read recognises and decodes a model. A negative size stands for a pipe.
func read(file io.ReadSeeker, size int64) (*program.Program, error) {
	source := &slimmer{in: bufio.NewReaderSize(file, headBytes), file: file, size: size}
	textLimit := int64(maxKeptBytes)
	if magic, _ := source.in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(source.in)
		if err != nil {
			return nil, fmt.Errorf("the gzip file is truncated or damaged (%w); copy it again", err)
		}
		source.in, size, textLimit = bufio.NewReaderSize(unzipped, headBytes), -1, maxGzipTextBytes
	}
	if size < 0 {
		source.file, source.size = nil, maxMessageBytes
	}
	head, err := source.in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the file is truncated or cannot be read: %w", err)
	}
	if err := explainForeign(head); err != nil {
		return nil, err
	}
	if format, found := textFormat(head); found && textproto.IsText(head) {
		return readText(format, source.in, textLimit)
	}
	format, found := binaryFormat(head)
	if !found {
		return nil, ErrNotModel
	}
	// A small file is mostly graph, and a large one mostly weights.
	source.out = make([]byte, 0, min(max(size, 0)+headBytes, 8<<20))
	message, err := source.copyAll(format)
	if err != nil {
		return nil, damaged(format, err)
	}
	return decodeOrExplain(format, message)
}

func readText(format program.Format, in io.Reader, limit int64) (*program.Program, error) {
	text, err := io.ReadAll(io.LimitReader(in, limit+1))
	if err != nil {
		return nil, damaged(format, err)
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("this text %s is larger than %d MiB; write it in binary form", format, limit>>20)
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
	if err != nil {
		return nil, damaged(format, err)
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
