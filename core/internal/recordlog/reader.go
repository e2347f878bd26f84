package recordlog

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// maxRecordBytes is protobuf's limit for a message.
const maxRecordBytes = math.MaxInt32

var (
	// ErrTorn means that the file ends inside a record: its writer is running, or was killed.
	ErrTorn = errors.New("it ends in the middle of a record")
	// ErrDamaged means that a record is not as it was written.
	ErrDamaged = errors.New("a record fails its checksum")
)

const bufferBytes = 64 << 10

// A Reader returns records in order.
type Reader struct {
	source *bufio.Reader
	record []byte
	offset int64 // Of the next record.
}

// NewReader reads from the start of a record.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: bufio.NewReaderSize(source, bufferBytes)}
}

// Next returns a payload, which is valid until the next call. After the last whole record it
// returns io.EOF or ErrTorn; other errors wrap ErrDamaged or the source's. Any error is the end.
func (r *Reader) Next() ([]byte, error) {
	if err := r.read(HeaderBytes); err != nil {
		if len(r.record) == 0 && errors.Is(err, ErrTorn) {
			return nil, io.EOF
		}
		return nil, err
	}
	size := binary.LittleEndian.Uint64(r.record)
	if !IsStart(r.record) || size > maxRecordBytes {
		return nil, r.damaged()
	}
	if err := r.read(int(size) + checksumBytes); err != nil {
		return nil, err
	}
	payload := r.record[:size:size]
	if Checksum(payload) != binary.LittleEndian.Uint32(r.record[size:]) {
		return nil, r.damaged()
	}
	r.offset += int64(size) + FrameBytes
	return payload, nil
}

func (r *Reader) damaged() error { return fmt.Errorf("%w, at byte %d", ErrDamaged, r.offset) }

// read grows the buffer as bytes arrive, so that a length alone cannot claim memory.
func (r *Reader) read(size int) error {
	r.record = r.record[:0]
	for have := 0; have < size; have = len(r.record) {
		r.record = slices.Grow(r.record, min(size-have, max(4*have, bufferBytes)))
		count, err := io.ReadFull(r.source, r.record[have:min(size, cap(r.record))])
		r.record = r.record[:have+count]
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return ErrTorn
		}
		if err != nil {
			return err
		}
	}
	return nil
}
