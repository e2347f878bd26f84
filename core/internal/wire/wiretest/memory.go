package wiretest

import (
	"runtime/metrics"
	"testing"
)

// Frugal fails a test if read allocates out of proportion to an input of some bytes.
func Frugal(t testing.TB, inputBytes int, read func()) {
	t.Helper()
	// The allowance covers buffers and tables of a fixed size, and a struct for every two bytes.
	const fixedBytes, perByte = 16 << 20, 4 << 10
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	read()
	metrics.Read(sample)
	if used := sample[0].Value.Uint64() - before; used > fixedBytes+perByte*uint64(inputBytes) {
		t.Fatalf("reading %d bytes allocated %d", inputBytes, used)
	}
}
