// Package recordlog reads and writes files of records in TFRecord framing. A file is only
// appended to, so it can be read while it grows, and a kill costs at most its last record.
// The first record is the place for a format's name and version.
package recordlog

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

// A record is its length, the length's checksum, the payload, and the payload's checksum.
const (
	lengthBytes   = 8
	checksumBytes = 4
	// HeaderBytes precede a payload.
	HeaderBytes = lengthBytes + checksumBytes
	// FrameBytes is what a record takes beyond its payload.
	FrameBytes = HeaderBytes + checksumBytes
)

// Checksum is CRC-32C over the parts, masked as TensorFlow's formats store it.
func Checksum(parts ...[]byte) uint32 {
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), part)
	}
	return bits.RotateLeft32(sum, -15) + 0xa282ead8
}

// Append appends one record, whose payload is the parts joined.
func Append(b []byte, parts ...[]byte) []byte {
	b = appendHeader(b, sizeOf(parts))
	for _, part := range parts {
		b = append(b, part...)
	}
	return binary.LittleEndian.AppendUint32(b, Checksum(parts...))
}

// IsStart reports whether data begins with a record's header.
func IsStart(data []byte) bool {
	return len(data) >= HeaderBytes && Checksum(data[:lengthBytes]) == binary.LittleEndian.Uint32(data[lengthBytes:])
}

func appendHeader(b []byte, size int) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(size))
	return binary.LittleEndian.AppendUint32(b, Checksum(b[len(b)-lengthBytes:]))
}

func sizeOf(parts [][]byte) (size int) {
	for _, part := range parts {
		size += len(part)
	}
	return size
}
