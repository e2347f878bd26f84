package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tfprof/core/internal/load/textproto"
	"tfprof/proto/tfpb"
)

const indexSuffix = ".index"

// ErrNotFound matches, by errors.Is, the error for a path that leads to no checkpoint.
var ErrNotFound = errors.New("no checkpoint")

// locate returns the index file that a prefix, a file of a checkpoint or a folder stands for.
func locate(path string) (string, error) {
	candidates := []string{path + indexSuffix}
	if data := strings.LastIndex(path, ".data-"); data >= 0 && strings.Contains(path[data:], "-of-") {
		candidates = append(candidates, path[:data]+indexSuffix)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		candidates = append(candidates, latest(path), filepath.Join(path, "variables", "variables"+indexSuffix))
	} else if strings.HasSuffix(path, indexSuffix) || endsLikeIndex(path) {
		candidates = append(candidates, path)
	} else if filepath.Base(path) == "checkpoint" {
		candidates = append(candidates, latest(filepath.Dir(path)))
	}
	for _, candidate := range candidates {
		if isFile(candidate) {
			return candidate, nil
		}
	}
	return onlyIndex(path)
}

func endsLikeIndex(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() < footerBytes {
		return false
	}
	end, err := readRange(path, info.Size()-int64(len(tableMagic)), int64(len(tableMagic)))
	return err == nil && string(end) == tableMagic
}

// latest returns the index that a folder's "checkpoint" file names, or nothing.
func latest(folder string) string {
	text, _ := readSmallFile(filepath.Join(folder, "checkpoint"))
	prefix := latestIn(text)
	if prefix == "" {
		return ""
	}
	// The path is often absolute, and stale once the folder has moved.
	name := prefix[strings.LastIndexAny(prefix, `/\`)+1:]
	if beside := filepath.Join(folder, name+indexSuffix); isFile(beside) {
		return beside
	}
	if !filepath.IsAbs(prefix) {
		prefix = filepath.Join(folder, prefix)
	}
	return prefix + indexSuffix
}

// latestIn reads a "checkpoint" file. The path comes first, so a fault after it does no harm.
func latestIn(text []byte) (prefix string) {
	var state tfpb.CheckpointState
	_ = textproto.UnmarshalKnown(text, &state)
	return state.GetModelCheckpointPath()
}

func onlyIndex(folder string) (string, error) {
	var names []string
	if info, err := os.Stat(folder); err == nil && info.IsDir() {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), indexSuffix) {
				names = append(names, entry.Name())
			}
		}
	}
	switch len(names) {
	case 0:
		return "", fmt.Errorf("%w at %s: expected a prefix, an .index file or their folder", ErrNotFound, folder)
	case 1:
		return filepath.Join(folder, names[0]), nil
	}
	return "", fmt.Errorf("the folder has %d checkpoints; name one, such as %s", len(names), names[len(names)-1])
}
