package tapfolder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/model/job"
	"tfprof/core/internal/recordlog"
	"tfprof/proto/tfpb"
)

// Find returns the folder if it is a tap's, or else those directly in it that are.
func Find(folder string) (found []string) {
	if files, _ := filesOf(folder); len(files) > 0 {
		return []string{folder}
	}
	entries, _ := os.ReadDir(folder) // What cannot be listed is for another loader to explain.
	for _, entry := range entries {
		inner := filepath.Join(folder, entry.Name())
		if files, _ := filesOf(inner); len(files) > 0 {
			found = append(found, inner)
		}
	}
	return found
}

// IsFile reports whether data starts as a file of a tap's folder does.
func IsFile(head []byte) bool {
	const formatOffset = recordlog.HeaderBytes + 6 // Room for two tags and lengths.
	return recordlog.IsStart(head) && bytes.Contains(head[:min(len(head), formatOffset+len(formatName))], []byte(formatName))
}

// Read returns what the folders hold now. A folder that is given twice, or a copy of one, counts once.
func Read(folders []string) ([]*job.Tap, error) {
	shared := &jobReader{edges: map[job.Edge]*job.Edge{}, collectives: map[job.Instance]string{}, seen: map[fileID]bool{}}
	var taps []*job.Tap
	for _, folder := range folders {
		reader := newTapReader(shared, folder)
		if err := reader.readFolder(); err != nil {
			return nil, err
		}
		if reader.header != nil {
			taps = append(taps, reader.finish())
		} else if len(reader.Damage) > 0 {
			return nil, errors.New(reader.Damage[0])
		}
	}
	if taps == nil {
		return nil, fmt.Errorf("%s holds no record of a tap; check that it was copied whole", folders[0])
	}
	shared.nameCollectives(taps)
	return taps, nil
}

// A fileID tells a file from all others but its copies.
type fileID struct {
	host, worker  string
	start, number int64
}

type tooNew struct{ error }

func (r *tapReader) readFolder() error {
	files, err := filesOf(r.Folder)
	if err != nil {
		return err
	}
	for _, file := range files {
		switch err := r.readFile(file.path); {
		// A running tap may delete a file at any time, and has not written all of its last record.
		case errors.Is(err, io.EOF), errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, recordlog.ErrTorn):
			r.Unclosed = true
		case errors.As(err, new(tooNew)), errors.Is(err, fs.ErrPermission):
			return err
		default:
			r.Damage = append(r.Damage, fmt.Sprintf("%s is damaged, so the rest of that file is left out: %v.", file.path, err))
		}
	}
	return nil
}

// readFile returns io.EOF if all went well.
func (r *tapReader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	log := recordlog.NewReader(file)
	for first := true; ; first = false {
		var record tfpb.TapRecord
		encoded, err := log.Next()
		if err == nil {
			err = proto.Unmarshal(encoded, &record)
		}
		if err == nil && first {
			err = r.startFile(path, record.GetHeader())
		}
		if err != nil {
			return err
		}
		r.add(&record)
	}
}

func (r *tapReader) startFile(path string, header *tfpb.TapHeader) error {
	id := fileID{header.GetHost(), header.GetWorker(), header.GetStartMicros(), header.GetNumber()}
	switch {
	case header.GetFormat() != formatName:
		return errors.New("it does not start with a tap's header")
	case header.GetVersion() > version:
		return tooNew{fmt.Errorf("%s has version %d of the tap's format, and this tfprof reads up to %d; upgrade tfprof", path, header.GetVersion(), version)}
	case r.seen[id]:
		return io.EOF
	case r.header == nil:
		r.lacksOldest = id.number > 1
	case id.number != r.header.GetNumber()+1:
		r.Damage = append(r.Damage, fmt.Sprintf("%s lacks a file before %s.", r.Folder, filepath.Base(path)))
	}
	if r.header != nil && r.header.GetStartMicros() != id.start && !r.stopped {
		r.Unclosed = true
	}
	r.seen[id], r.header, r.stopped = true, header, false
	return nil
}

func (r *tapReader) add(record *tfpb.TapRecord) {
	switch kind := record.GetKind().(type) {
	case *tfpb.TapRecord_Call:
		r.addCall(kind.Call)
	case *tfpb.TapRecord_Losses:
		r.UnstoredCalls += kind.Losses.GetUnstoredCalls()
		r.UnreadConnections += kind.Losses.GetUnreadConnections()
		r.RefusedConnections += kind.Losses.GetRefusedConnections()
	case *tfpb.TapRecord_StopMicros:
		r.stopped = true
	}
}

func (r *tapReader) finish() *job.Tap {
	r.Host, r.Worker, r.SampleEvery = r.header.GetHost(), r.header.GetWorker(), r.header.GetSampleEvery()
	r.Unclosed = r.Unclosed || !r.stopped
	// A session may rename its tasks, so the names in its steps come before the worker's own.
	r.Task = cmp.Or(r.Task, r.ownName)
	for i := range r.Runs {
		r.Runs[i].Task = cmp.Or(r.Runs[i].Task, r.Task, r.Folder)
	}
	return r.Tap
}
