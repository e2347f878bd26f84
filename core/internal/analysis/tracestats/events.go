package tracestats

import (
	"tfprof/core/internal/trace"
)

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
