package xspace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Run is a folder with a file for each host of one capture.
type Run struct {
	Folder string
	Files  []string
	// Modified is when the last of them was written.
	Modified time.Time
}

// maxRunDepth is how far below a logdir its "plugins" folders may lie.
const maxRunDepth = 3

// FindRuns returns the folder itself if it is a run, and else the runs of the logdir that it is, oldest first.
func FindRuns(folder string) []Run {
	if run := runIn(folder); run.Files != nil {
		return []Run{run}
	}
	return RunsOfLogdir(folder)
}

// RunsOfLogdir is FindRuns for a folder whose own files are no run.
func RunsOfLogdir(folder string) []Run {
	runs := runsBelow(folder, maxRunDepth)
	if len(runs) == 0 { // It may be the "profile" folder, or a copy of one.
		runs = runsIn(folder)
	}
	if len(runs) == 0 {
		runs = runsIn(filepath.Join(folder, "profile"))
	}
	// A run is named for its time, which unlike that of its files survives a copy.
	stamp := func(run Run) time.Time {
		const layout = "2006_01_02_15_04_05"
		name := filepath.Base(run.Folder) // A second capture in one second has a number added.
		if named, err := time.ParseInLocation(layout, name[:min(len(name), len(layout))], time.Local); err == nil {
			return named
		}
		return run.Modified
	}
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(stamp(a).Compare(stamp(b)), cmp.Compare(len(a.Folder), len(b.Folder)), strings.Compare(a.Folder, b.Folder))
	})
	return runs
}

func runsBelow(folder string, depth int) []Run {
	runs := runsIn(filepath.Join(folder, "plugins", "profile"))
	if depth > 0 {
		for _, child := range subfolders(folder) {
			runs = append(runs, runsBelow(child, depth-1)...)
		}
	}
	return runs
}

func runsIn(folder string) (runs []Run) {
	for _, child := range subfolders(folder) {
		if run := runIn(child); run.Files != nil {
			runs = append(runs, run)
		}
	}
	return runs
}

func subfolders(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // What cannot be listed holds no run.
	for _, entry := range entries {
		if (entry.IsDir() || entry.Type() == os.ModeSymlink) && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func runIn(folder string) Run {
	run := Run{Folder: folder}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		// macOS leaves "._" files beside those that it copies, and gzip may leave the original.
		if !strings.HasSuffix(strings.TrimSuffix(name, ".gz"), Suffix) || strings.HasPrefix(name, "._") ||
			slices.Contains(run.Files, strings.TrimSuffix(path, ".gz")) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if run.Files = append(run.Files, path); info.ModTime().After(run.Modified) {
				run.Modified = info.ModTime()
			}
		}
	}
	return run
}
