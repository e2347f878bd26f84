package core_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"tfprof/core"
	"tfprof/proto/tfpb"
)

func seedJob() job {
	memory := `memory { allocator_name: "GPU" total_bytes: 4 allocation_records { alloc_micros: 1 alloc_bytes: 2 } }`
	return job{
		graph(variable("s/w", 2, 3), node("s/a", "Add", `input: ["s/w:1", "^s/w"]`, outputShapes(shape(2)))),
		opLog("s/a: f g"),
		[][]byte{run(on("/cpu:0", record("s/w", 1, 2)), on("/gpu:0", record("s/a", 300, 4, memory)))},
	}
}

// askEverything checks that each answer is a valid message, and that the profile can be read back.
func askEverything(t *testing.T, p profiler) {
	folder := t.TempDir()
	outputs := []string{"stdout", "timeline:outfile=" + filepath.Join(folder, "t"), "pprof:outfile=" + filepath.Join(folder, "p")}
	for _, command := range commands {
		for i, output := range outputs {
			columns := allColumns
			if i > 0 {
				columns = `select: "micros"`
			}
			answer, err := p.Query(command, options(columns, fmt.Sprintf("output: %q", output)))
			if err != nil && !errors.Is(err, core.ErrRefused) {
				t.Fatal(err)
			}
			if command == "op" || command == "code" {
				decode(new(tfpb.MultiGraphNodeProto), answer.Proto)
			} else {
				decode(new(tfpb.GraphNodeProto), answer.Proto)
			}
		}
	}
	p.reloaded(t)
}

func FuzzInputs(f *testing.F) {
	seed := seedJob()
	f.Add(seed.graph, seed.runs[0], seed.log)
	f.Fuzz(func(t *testing.T, graph, run, log []byte) {
		p := start(nil, nil)
		_, err := p.AddStep(0, graph, run, log)
		if err == nil {
			askEverything(t, p)
			return
		}
		// The walkers skip fields, so they may accept more than the generated code, but never less.
		if _, graphErr := core.NewProfiler(graph, nil); graphErr == nil &&
			proto.Unmarshal(run, new(tfpb.RunMetadata)) == nil && proto.Unmarshal(log, new(tfpb.OpLogProto)) == nil {
			t.Fatalf("valid input was refused: %v", err)
		}
	})
}

func FuzzSavedProfile(f *testing.F) {
	f.Add(seedJob().start().saved())
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := read(t.TempDir(), data); err == nil {
			askEverything(t, p)
		} else if !errors.Is(err, core.ErrInvalid) {
			t.Fatal(err)
		}
	})
}
