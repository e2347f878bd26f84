package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"tfprof/core/internal/subject"
)

// checkTarget catches the slips in naming the file to write, before any long work.
func (f *inputFlags) checkTarget(path string, args []string) error {
	for _, output := range f.outputs {
		if !isDestination(output) && slices.Contains([]string{".html", ".json", ".gz", ".pb", ".pprof"}, filepath.Ext(output)) {
			return subject.Misusef("--output names a model's output; for the file, write -o %s", quoted(output))
		}
	}
	if path == "" || path == "-" {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; make the folder %s first", &fs.PathError{Op: "write", Path: path, Err: syscall.ENOENT}, filepath.Dir(path))
	}
	target, err := os.Stat(path) // What does not exist is no input.
	if err == nil && target.IsDir() {
		return fmt.Errorf("%w; name a file in it", &fs.PathError{Op: "write", Path: path, Err: syscall.EISDIR})
	}
	for _, in := range f.inputs(args) {
		if source, err := os.Stat(in.Path); err == nil && source.Mode().IsRegular() && os.SameFile(source, target) {
			return subject.Misusef("this would replace the input %s; give -o another name", in.Path)
		}
	}
	return nil
}
