//go:build !linux

package bigbuffer

func prefault([]byte) {}
