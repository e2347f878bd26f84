//go:build !linux

package atomicfile

import "os"

// createUnnamed has only Linux's way to make a file without a name.
func createUnnamed(fileSystem, string) (file *os.File, link func() error) { return nil, nil }
