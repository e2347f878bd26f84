package xspace

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode"

	"github.com/klauspost/compress/gzip"

	"tfprof/core/internal/load/input"
	"tfprof/core/internal/trace"
)

// Suffix ends the name of a host's file.
const Suffix = ".xplane.pb"

// headBytes is how much of a file Recognize needs.
const headBytes = 512

var gzipMagic = []byte("\x1f\x8b")

// Recognize reports whether a file, gzipped or not, starts as a trace does: with a plane that has a name.
func Recognize(content io.ReaderAt, size int64) bool {
	var reader io.Reader = io.NewSectionReader(content, 0, size)
	if isZipped(content) {
		unzipped, err := gzip.NewReader(reader)
		if err != nil {
			return false
		}
		reader = unzipped
	}
	head := make([]byte, headBytes)
	read, _ := io.ReadFull(reader, head) // A short file is judged by what it has.
	f := &file{source: bytes.NewReader(head[:read]), size: int64(read)}
	plane, ok := f.fieldAt(0, 1<<62)
	if !ok || plane.tag != spacePlane {
		return false
	}
	for field := range f.fields(plane.extent) {
		if field.tag != planeID {
			// Where a plane has its name, a saved profile has a message.
			return field.tag == planeName && field.end > field.start && !bytes.ContainsFunc(f.bytes(field.extent), unicode.IsControl)
		}
	}
	return false
}

func isZipped(content io.ReaderAt) bool {
	head := make([]byte, len(gzipMagic))
	_, err := content.ReadAt(head, 0)
	return err == nil && bytes.Equal(head, gzipMagic)
}

// Unzipped returns the source itself, or if it is gzipped as much of its content as is there.
func (s Source) Unzipped() (Source, error) {
	if !isZipped(s.Content) {
		return s, nil
	}
	var data []byte
	reader, err := gzip.NewReader(io.NewSectionReader(s.Content, 0, s.Size))
	if err == nil {
		data, err = input.ReadStream(reader)
	}
	if err != nil && (len(data) == 0 || err != io.ErrUnexpectedEOF) { //nolint:errorlint // Readers return it bare.
		return s, fmt.Errorf("%s cannot be unzipped: %w", s.Name, err)
	}
	return InMemory(s.Name, data), nil
}

// InMemory returns the source of bytes that must not change while they are read.
func InMemory(name string, data []byte) Source {
	return Source{name, bytes.NewReader(data), int64(len(data))}
}

// Open reads the files at the paths, as the hosts of one capture.
func Open(paths []string, options Options) (*trace.Trace, error) {
	sources := make([]Source, len(paths))
	for i, path := range paths {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		info, err := opened.Stat()
		if err != nil {
			return nil, err
		}
		if sources[i], err = (Source{path, opened, info.Size()}).Unzipped(); err != nil {
			return nil, err
		}
	}
	return Read(sources, options), nil
}
