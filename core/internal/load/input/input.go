// Package input reads the profiler's files, and tells them apart by their content.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/load/textproto"
	"tfprof/proto/tfpb"
)

// MaxStreamBytes bounds what a pipe or a gzip file may yield, since neither tells its size first.
const MaxStreamBytes = 2 << 30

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

// Read reads a binary or text file, gzipped or not. An expected kind other than Unknown
// is trusted unless the content clearly says otherwise.
func Read(path string, expected Kind) (File, error) {
	data, err := readAll(path)
	if err != nil {
		return File{}, err
	}
	isText := textproto.IsText(data)
	kind := binaryKind(data)
	if isText {
		kind = textKind(data)
	}
	switch {
	case len(data) == 0 && expected == Unknown:
		return File{}, fmt.Errorf("%s is empty; write or copy it again", path)
	case kind == Unknown && expected == Unknown:
		return File{}, fmt.Errorf("%s is no saved profile, GraphDef, RunMetadata or op log; check that it is the right file, and whole", path)
	case kind == Unknown:
		kind = expected
	case kind != expected && expected != Unknown:
		return File{}, fmt.Errorf("%s holds a %s, not a %s; give the files without flags, and they are told apart by content", path, kind, expected)
	}
	if isText {
		if data, err = textproto.ToBinary(data, kind.message()); err != nil {
			return File{}, fmt.Errorf("%s is not a valid %s in text format: %w", path, kind, err)
		}
	}
	return File{path, kind, data}, nil
}

func readAll(path string) ([]byte, error) {
	data, err := readRaw(path)
	if err != nil || !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = ReadStream(unzipped)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be unzipped: %w", path, err)
	}
	return data, nil
}

func readRaw(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return os.ReadFile(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadStream(file)
}

// ReadStream reads a source of unknown size to its end, or to MaxStreamBytes.
func ReadStream(source io.Reader) ([]byte, error) {
	const headBytes = 16
	buffered := bufio.NewReader(source)
	if head, err := buffered.Peek(headBytes); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if bytes.Count(head, []byte{0}) == headBytes {
		return nil, errors.New("the input starts with zeros, as no message does; check that it is the right file")
	}
	data, err := io.ReadAll(io.LimitReader(buffered, MaxStreamBytes+1))
	if int64(len(data)) > MaxStreamBytes {
		return nil, fmt.Errorf("the input yields more than the limit of %d GiB; save it as a plain file first", MaxStreamBytes>>30)
	}
	return data, err
}
