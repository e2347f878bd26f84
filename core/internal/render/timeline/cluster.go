package timeline

import (
	"io"

	"tfprof/core/internal/analysis/cluster"
)

// WriteCluster draws each task as a process, with an arrow for each transfer.
func WriteCluster(destination io.Writer, timeline *cluster.Timeline) error {
	out := newEvents(destination)
	for i, task := range timeline.Tasks {
		out.process(int32(i+1), task)
	}
	firstThreads, threads := map[*cluster.Track]int32{}, int32(len(timeline.Tasks)+1)
	at := func(slice *cluster.Slice, micros int64) position {
		return position{int32(slice.Track.Task + 1), firstThreads[slice.Track] + slice.Lane, micros}
	}
	for _, track := range timeline.Tracks {
		firstThreads[track] = threads
		for range track.Lanes {
			out.open(`{"args":{"name":`).text(track.Name).raw("}").close("thread_name", "M", position{int32(track.Task + 1), threads, 0})
			threads++
		}
		for _, slice := range track.Slices {
			if out.open(`{"dur":`).number(slice.Micros()); slice.Bytes > 0 {
				out.raw(`,"args":{"bytes":`).number(slice.Bytes).raw("}")
			}
			out.close(slice.Name, "X", at(slice, slice.Start))
		}
	}
	for id, arrow := range timeline.Arrows {
		sent, received := arrow[0], arrow[1]
		out.arrow(int64(id+1), sent.Name, at(sent, sent.Start), at(received, received.End-1))
	}
	return out.finish()
}
