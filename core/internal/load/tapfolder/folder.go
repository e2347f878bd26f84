// Package tapfolder writes and reads the folder of a tap: numbered files of TapRecord messages.
package tapfolder

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	formatName = "tfprof tap"
	version    = 1
	suffix     = ".tap"
)

// A file is one of a folder's.
type file struct {
	path         string
	number, size int64
}

func fileAt(folder string, number int64) file {
	return file{path: filepath.Join(folder, fmt.Sprintf("%08d%s", number, suffix)), number: number}
}

// filesOf lists a folder's files, oldest first.
func filesOf(folder string) (files []file, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		number, notNumber := strconv.ParseUint(strings.TrimSuffix(entry.Name(), suffix), 10, 62)
		found := fileAt(folder, int64(number))
		if notNumber != nil || filepath.Base(found.path) != entry.Name() {
			continue
		}
		if info, gone := os.Stat(found.path); gone == nil && info.Mode().IsRegular() {
			found.size = info.Size()
			files = append(files, found)
		}
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(a.number, b.number) })
	return files, err
}
