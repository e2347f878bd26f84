package debugstore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"strings"

	"tfprof/core/internal/model/tensorlog"
	"tfprof/core/internal/recordlog"
	"tfprof/core/internal/wire"
)

// Open returns the log in a folder, or nil if that is no store.
func Open(folder string) *tensorlog.Log {
	if numbers, _ := segments(folder); len(numbers) == 0 { // What cannot be listed is no store.
		return nil
	}
	return &tensorlog.Log{Format: "folder of tfprof debug", Replay: func(sink tensorlog.Sink) error { return replay(folder, sink) }}
}

type reader struct {
	folder  string
	sink    tensorlog.Sink
	tensors map[int64]tensorlog.Tensor
	// orphans counts the entries whose tensor's definition is lost.
	orphans int64
}

func replay(folder string, sink tensorlog.Sink) error {
	numbers, err := segments(folder)
	if err != nil {
		return err
	}
	r := reader{folder: folder, sink: sink, tensors: map[int64]tensorlog.Tensor{}}
	for _, segment := range numbers {
		path := segmentPath(folder, segment, logSuffix)
		if err := r.readLog(path); errors.Is(err, recordlog.ErrDamaged) {
			sink(&tensorlog.Loss{Reason: fmt.Sprintf("%s is damaged (%v), and the rest of it is left out.", path, err), Blind: true})
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if r.orphans > 0 {
		sink(&tensorlog.Loss{Reason: "The names of some tensors are missing from the folder, so they are left out.", Count: r.orphans, Blind: true})
	}
	return nil
}

func (r *reader) readLog(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	records := recordlog.NewReader(file)
	record, err := records.Next()
	if err == nil {
		err = checkVersion(string(record))
	}
	for err == nil {
		if record, err = records.Next(); err == nil {
			err = r.readBlock(record)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, recordlog.ErrTorn) {
		return nil
	}
	return err
}

func checkVersion(header string) error {
	digits, named := strings.CutPrefix(header, formatName)
	switch found, err := strconv.Atoi(digits); {
	case !named || err != nil:
		return errors.New("this is no log of tfprof debug; move it out of the folder")
	case found != version:
		return fmt.Errorf("it is in version %d of the format, and this tfprof reads version %d; upgrade tfprof", found, version)
	}
	return nil
}

func (r *reader) readBlock(block []byte) error {
	var parser wire.Parser
	c, sample := &coder{reading: true, in: parser.Fields(block)}, &storedSample{Sample: new(tensorlog.Sample)}
	for c.in.Next() {
		switch c.in.Tag {
		case sampleEntry:
			if read(c, sample, (*coder).sample); r.name(sample.id, &sample.Tensor) {
				r.sink(sample.Sample)
			}
		case tensorEntry:
			defined := read(c, new(definition), (*coder).definition)
			r.tensors[defined.id] = defined.Tensor
		case valueEntry:
			r.passValue(read(c, new(storedValue), (*coder).value))
		case jobEntry:
			r.sink(read(c, new(tensorlog.Job), (*coder).job))
		case runEntry:
			r.sink(read(c, new(tensorlog.Run), (*coder).run))
		case nodeEntry:
			r.sink(read(c, new(tensorlog.Node), (*coder).node))
		case stackEntry:
			r.sink(read(c, new(tensorlog.Stack), (*coder).stack))
		case sourceEntry:
			r.sink(read(c, new(tensorlog.Source), (*coder).source))
		case lossEntry:
			r.sink(read(c, new(tensorlog.Loss), (*coder).loss))
		case ignoreEntry:
			r.sink(read(c, new(tensorlog.Ignore), (*coder).ignore))
		case watchEntry:
			r.sink(read(c, new(tensorlog.Watch), (*coder).watch))
		}
	}
	if parser.Err() != nil {
		return fmt.Errorf("%w: %w", recordlog.ErrDamaged, parser.Err())
	}
	return nil
}

func (r *reader) name(id int64, tensor *tensorlog.Tensor) (known bool) {
	if *tensor, known = r.tensors[id]; !known {
		r.orphans++
	}
	return known
}

func (r *reader) passValue(stored *storedValue) {
	value := &tensorlog.Value{Moment: stored.Moment, DType: stored.dtype, Shape: stored.shape}
	value.Read = func() ([]byte, error) { return stored.content(r.folder) }
	if r.name(stored.id, &value.Tensor) {
		r.sink(value)
	}
}

func (v *storedValue) content(folder string) ([]byte, error) {
	path := segmentPath(folder, int(v.segment), valuesSuffix)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if v.offset < 0 || v.size < 0 || v.size > info.Size()-v.offset {
		return nil, fmt.Errorf("%s is cut short; copy the whole folder", path)
	}
	content := make([]byte, v.size)
	if _, err := file.ReadAt(content, v.offset); err != nil {
		return nil, err
	}
	if int64(checksum(0, content)) != v.checksum {
		return nil, fmt.Errorf("%s is damaged: the value at byte %d fails its checksum", path, v.offset)
	}
	return content, nil
}

func checksum(sum uint32, content []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), content)
}
