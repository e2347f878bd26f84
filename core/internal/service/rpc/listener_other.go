//go:build !linux

package rpc

// stopListening has only Linux's way to end a socket that other processes hold too.
func stopListening(uintptr) {}
