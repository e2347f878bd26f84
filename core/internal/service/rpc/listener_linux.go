package rpc

import "syscall"

// stopListening acts on the socket itself, where closing drops only one of its descriptors.
func stopListening(descriptor uintptr) { _ = syscall.Shutdown(int(descriptor), syscall.SHUT_RD) }
