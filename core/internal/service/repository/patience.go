package repository

import (
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// closingIdle returns a ConnState hook that stands in for IdleTimeout. If an HTTP/2 client vanishes
// during a call, net/http starts that timer again, which keeps the connection's buffers until it fires.
func closingIdle(patience time.Duration) func(net.Conn, http.ConnState) {
	var timers sync.Map
	return func(connection net.Conn, state http.ConnState) {
		if timer, wasIdle := timers.LoadAndDelete(connection); wasIdle {
			timer.(*time.Timer).Stop()
		}
		if state == http.StateIdle {
			timers.Store(connection, time.AfterFunc(patience, func() { connection.Close() }))
		}
	}
}

// An impatientWriter gives up on a browser that reads nothing, however long a page takes to make or to send.
type impatientWriter struct {
	http.ResponseWriter
	patience time.Duration
}

func (w impatientWriter) Write(page []byte) (sent int, err error) {
	const pieceBytes = 64 << 10
	for piece := range slices.Chunk(page, pieceBytes) {
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience)) // If it is gone, Write fails too.
		size, err := w.ResponseWriter.Write(piece)
		if sent += size; err != nil {
			return sent, err
		}
	}
	return sent, nil
}
