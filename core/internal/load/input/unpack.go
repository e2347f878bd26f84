package input

import (
	"io"

	"tfprof/core/internal/wire"
)

// What is held in memory of a gzip file may be so many times its size, or else small. Real files unpack 4 to 30-fold.
const (
	maxUnpackRatio = 200
	anyRatioBytes  = 64 << 20
)

type countingReader struct {
	io.Reader
	count int64
}

func (c *countingReader) Read(buffer []byte) (int, error) {
	count, err := c.Reader.Read(buffer)
	c.count += int64(count)
	return count, err
}

// ToHold returns the content for a reader that keeps all of it, so that a tiny gzip file cannot fill the memory.
func (s *Stream) ToHold() io.Reader {
	if !s.Zipped {
		return s.Reader
	}
	return &ratioGuard{countingReader{Reader: s.Reader}, &s.packed}
}

type ratioGuard struct {
	unpacked countingReader
	packed   *countingReader
}

func (g *ratioGuard) Read(buffer []byte) (int, error) {
	if g.unpacked.count > max(anyRatioBytes, maxUnpackRatio*g.packed.count) {
		return 0, wire.Limitf("the gzip file unpacks more than the limit of %d-fold; if that is right, gunzip it first", maxUnpackRatio)
	}
	return g.unpacked.Read(buffer)
}
