//go:build unix

package recordlog

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func lock(folder string) (io.Closer, error) {
	opened, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	if errors.Is(unix.Flock(int(opened.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		opened.Close()
		return nil, ErrLocked
	}
	return opened, nil
}
