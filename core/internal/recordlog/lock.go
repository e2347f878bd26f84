package recordlog

import (
	"errors"
	"io"
	"os"
)

// ErrLocked is the error for a folder that has a writer already.
var ErrLocked = errors.New("the folder is locked")

// LockFolder makes a folder if need be, and keeps other writers out of it until
// the lock is closed or the process ends. A file system without locks goes without.
func LockFolder(folder string) (io.Closer, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	return lock(folder)
}
