// Package chunks lets a renderer append to a slice and still stream what it makes.
package chunks

import "io"

// Bytes is about how much goes to the destination at a time.
const Bytes = 256 << 10

// A Writer sends B to its destination whenever enough has gathered. It keeps the first error.
type Writer struct {
	B []byte

	destination io.Writer
	written     int64
	err         error
}

// NewWriter returns a Writer with an empty B.
func NewWriter(destination io.Writer) *Writer {
	return &Writer{B: make([]byte, 0, Bytes+Bytes/4), destination: destination}
}

// Spill empties B if it is full. Call it where nothing refers to positions in B.
func (w *Writer) Spill() {
	if len(w.B) >= Bytes {
		w.send(nil)
	}
}

// Pass appends data, but sends a large piece without copying it.
func (w *Writer) Pass(data []byte) {
	if len(data) >= Bytes/4 {
		w.send(data)
		return
	}
	w.B = append(w.B, data...)
	w.Spill()
}

func (w *Writer) send(data []byte) {
	for _, piece := range [][]byte{w.B, data} {
		if len(piece) > 0 && w.err == nil {
			var size int
			size, w.err = w.destination.Write(piece)
			w.written += int64(size)
		}
	}
	w.B = w.B[:0]
}

// Finish sends the rest, and returns how much was written in all and the first error.
func (w *Writer) Finish() (int64, error) {
	w.send(nil)
	return w.written, w.err
}
