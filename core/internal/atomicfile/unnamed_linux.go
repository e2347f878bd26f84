package atomicfile

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// createUnnamed returns a file that gets its path only from link, so that a kill leaves nothing
// behind. It returns nil where the file system or a missing /proc does not allow that.
func createUnnamed(files fileSystem, path string) (file *os.File, link func() error) {
	parent, name := filepath.Split(path)
	folder, err := files.OpenFile(cmp.Or(parent, "."), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, nil
	}
	defer folder.Close()
	descriptor, err := unix.Openat(int(folder.Fd()), ".", unix.O_WRONLY|unix.O_TMPFILE|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return nil, nil
	}
	file, source := os.NewFile(uintptr(descriptor), path), fmt.Sprint("/proc/self/fd/", descriptor)
	if _, err := os.Stat(source); err != nil {
		file.Close()
		return nil, nil
	}
	return file, func() error {
		folder, err := files.OpenFile(cmp.Or(parent, "."), os.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer folder.Close()
		if err := unix.Linkat(unix.AT_FDCWD, source, int(folder.Fd()), name, unix.AT_SYMLINK_FOLLOW); err != nil {
			return &fs.PathError{Op: "link", Path: path, Err: err}
		}
		return nil
	}
}
