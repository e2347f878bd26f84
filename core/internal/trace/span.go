package trace

import (
	"slices"
	"sort"
)

// A Span is the time from Start up to End, in picoseconds.
type Span struct{ Start, End int64 }

// Always holds every event.
func Always() Span { return Span{-MaxPicos, MaxPicos + 1} }

// Picos returns the length.
func (s Span) Picos() int64 { return s.End - s.Start }

// Contains reports whether all of other lies in s.
func (s Span) Contains(other Span) bool { return s.Start <= other.Start && other.End <= s.End }

// Touches reports whether any of other lies in s. Other may be an instant.
func (s Span) Touches(other Span) bool {
	return other.Start < s.End && (other.End > s.Start || other.Start >= s.Start)
}

// Hull returns the shortest span that holds both.
func (s Span) Hull(other Span) Span { return Span{min(s.Start, other.Start), max(s.End, other.End)} }

// Extent returns the span from the first event's start to the last one's end. It is zero without events.
func (t *Trace) Extent() Span {
	extent := Span{MaxPicos, -MaxPicos}
	for _, host := range t.Hosts {
		for _, line := range host.Lines() {
			for i := range line.Events {
				extent = extent.Hull(line.Events[i].Span())
			}
		}
	}
	if extent.Start > extent.End {
		return Span{}
	}
	return extent
}

// Starting returns the events that start in a span.
func (l *Line) Starting(span Span) []Event {
	return between(l.Events, span, func(event *Event) int64 { return event.StartPicos })
}

func between[T any](items []T, span Span, at func(*T) int64) []T {
	items = items[sort.Search(len(items), func(i int) bool { return at(&items[i]) >= span.Start }):]
	return items[:sort.Search(len(items), func(i int) bool { return at(&items[i]) >= span.End })]
}

// Slice returns the trace of the events that start in a span, whole. It shares their memory.
func (t *Trace) Slice(span Span) *Trace {
	sliced := *t
	sliced.Hosts = nil
	for _, host := range t.Hosts {
		part := &Host{Name: host.Name}
		for _, whole := range host.Planes {
			plane := *whole
			plane.Memory = between(plane.Memory, span, func(event *MemoryEvent) int64 { return event.AtPicos })
			plane.Lines = slices.Clone(plane.Lines)
			for i := range plane.Lines {
				plane.Lines[i].Events = plane.Lines[i].Starting(span)
			}
			part.Planes = append(part.Planes, &plane)
		}
		sliced.Hosts = append(sliced.Hosts, part)
	}
	return &sliced
}
