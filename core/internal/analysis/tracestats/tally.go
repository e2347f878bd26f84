// Package tracestats works out where a trace's time and memory went. docs/traces.md defines each figure.
package tracestats

import (
	"tfprof/core/internal/model"
	"tfprof/core/internal/trace"
)

// Times sums some events. Self time leaves out that of the events directly nested in them.
type Times struct {
	Occurrences, TotalPicos, SelfPicos int64
}

func (t *Times) add(other Times) {
	t.Occurrences = model.Sum(t.Occurrences, other.Occurrences)
	t.TotalPicos, t.SelfPicos = model.Sum(t.TotalPicos, other.TotalPicos), model.Sum(t.SelfPicos, other.SelfPicos)
}

// A tally is the times of one kind of event.
type tally struct {
	Times
	// leaves counts the occurrences with nothing in them. Only those cost FLOPs, since a loop's include its body's.
	leaves int64
}

// A tallier adds up the events of one plane, by kind.
type tallier struct {
	// kinds and counted are nil if no kind counts.
	kinds []tally
	// counted says by kind which events count. The others are transparent.
	counted []bool
	// onDevice prefers a TPU's own clock.
	onDevice bool
	open     []openEvent
	plane    *trace.Plane
}

type openEvent struct {
	trace.Span
	// coveredUntil keeps children that overlap each other from being subtracted twice.
	coveredUntil int64
	kind         trace.KindID
	hasChildren  bool
}

func newTallier(plane *trace.Plane, counts func(*trace.Kind) bool) *tallier {
	t := &tallier{plane: plane}
	for id := range plane.Kinds {
		if counts(&plane.Kinds[id]) {
			if t.counted == nil {
				t.kinds, t.counted = make([]tally, len(plane.Kinds)), make([]bool, len(plane.Kinds))
			}
			t.counted[id] = true
		}
	}
	return t
}

// addLine returns the span of the events that counted, and their self time.
func (t *tallier) addLine(line *trace.Line) (active trace.Span, selfPicos int64) {
	if t.counted == nil {
		return trace.Span{}, 0
	}
	t.open, active = t.open[:0], trace.Span{Start: trace.MaxPicos, End: -trace.MaxPicos}
	for i := range line.Events {
		event := &line.Events[i]
		if !t.counted[event.Kind] {
			continue
		}
		span := event.Span()
		if t.onDevice && line.Details[event.Detail].HasOnDevice {
			span = line.Details[event.Detail].OnDevice
		}
		t.kinds[event.Kind].add(Times{1, span.Picos(), span.Picos()})
		t.kinds[event.Kind].leaves++
		active, selfPicos = active.Hull(span), model.Sum(selfPicos, span.Picos())
		if !t.plane.Kinds[event.Kind].Async {
			selfPicos -= t.nest(span, event.Kind)
		}
	}
	if active.Start > active.End {
		return trace.Span{}, 0
	}
	return active, selfPicos
}

// nest takes an event's time from that of its parent, and returns how much that was.
func (t *tallier) nest(span trace.Span, kind trace.KindID) (taken int64) {
	for len(t.open) > 0 && !t.open[len(t.open)-1].Contains(span) {
		t.open = t.open[:len(t.open)-1]
	}
	if len(t.open) > 0 && span.Picos() > 0 {
		parent := &t.open[len(t.open)-1]
		taken = max(span.End-max(span.Start, parent.coveredUntil), 0)
		t.kinds[parent.kind].SelfPicos -= taken
		if !parent.hasChildren {
			t.kinds[parent.kind].leaves--
		}
		parent.coveredUntil, parent.hasChildren = max(parent.coveredUntil, span.End), true
	}
	t.open = append(t.open, openEvent{Span: span, coveredUntil: span.Start, kind: kind})
	return taken
}

// An index keeps rows in the order in which their keys first came.
type index[Key comparable, Row any] struct {
	rows []Row
	at   map[Key]int
}

// expect makes room in an empty index. Rows are large, and growing would copy each five times.
func (x *index[Key, Row]) expect(rows int) {
	if x.at == nil && rows > 0 {
		x.rows, x.at = make([]Row, 0, rows), make(map[Key]int, rows)
	}
}

// row returns the row of a key, which is valid until the next call.
func (x *index[Key, Row]) row(key Key) (row *Row, isNew bool) {
	at, known := x.at[key]
	if !known {
		if x.at == nil {
			x.at = map[Key]int{}
		}
		var blank Row
		at, x.at[key], x.rows = len(x.rows), len(x.rows), append(x.rows, blank)
	}
	return &x.rows[at], !known
}

// An EventGroup is all events of one name, be they ops, annotations or the runtime's own.
type EventGroup struct {
	Name string
	// Type is an op's type, or says what else the events are.
	Type string
	Times
}

// Events groups every event of a side by name. Here all events nest, not only ops.
func Events(t *trace.Trace, side Side) []EventGroup {
	var groups index[string, EventGroup]
	for _, plane := range t.Planes() {
		if SideOf(plane) != side {
			continue
		}
		counter := newTallier(plane, func(*trace.Kind) bool { return true })
		for i := range plane.Lines {
			if line := &plane.Lines[i]; !line.Derived() && (plane.Hardware != trace.TPU || isOpLine(line)) {
				counter.addLine(line)
			}
		}
		for id, sums := range counter.kinds {
			if sums.Occurrences > 0 {
				name, eventType := eventName(&plane.Kinds[id])
				group, _ := groups.row(name)
				group.Name, group.Type = name, eventType
				group.add(sums.Times)
			}
		}
	}
	return groups.rows
}

func eventName(kind *trace.Kind) (name, eventType string) {
	switch op, isOp := trace.ParseOp(kind.Name); {
	case kind.Launch != "":
		return kind.Name, "Kernel"
	case kind.HLO != "":
		return kind.HLO, "HLO"
	case isPythonCall(kind):
		return kind.Name[1:], "Python"
	case isOp:
		return op.Name, op.Type
	}
	return kind.Name, "Annotation"
}

func isPythonCall(kind *trace.Kind) bool { return len(kind.Name) > 1 && kind.Name[0] == '$' }

// Label returns what to call an event on a timeline, and the op or the type that it has besides, if any.
func Label(kind *trace.Kind) (name, detail string) {
	name, _ = eventName(kind)
	if op, isOp := trace.ParseOp(kind.Name); isOp && op.Type == trace.DatasetType {
		return kind.Title(), op.Name
	} else if isOp {
		return name, op.Type
	}
	op, _ := trace.ParseOp(kind.Op)
	return name, op.Name
}
