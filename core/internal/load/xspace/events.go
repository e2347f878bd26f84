package xspace

import (
	"cmp"
	"math"
	"slices"

	"tfprof/core/internal/trace"
)

// eventStats gathers what the stats of one event say.
type eventStats struct {
	traits traits
	detail trace.Detail
	memory trace.MemoryEvent

	deviceOffset, deviceDuration int64
	hasDeviceOffset              bool
}

func (p *planeReader) addStat(own *eventStats, s *stat) {
	switch {
	case s.role >= roleAllocator:
		p.addMemoryStat(&own.memory, s)
	case s.role >= roleRoot:
		p.addDetail(own, s)
	default:
		p.addTrait(&own.traits, s)
	}
}

func (p *planeReader) addDetail(own *eventStats, s *stat) {
	switch detail := &own.detail; s.role {
	case roleRoot:
		detail.RootLevel = int32(min(max(s.int(), 0), math.MaxInt32))
	case roleTracings:
		detail.Tracings = int32(min(max(s.int(), 0), math.MaxInt32))
	case roleStepNumber:
		detail.StepNumber, detail.HasStepNumber = s.int(), s.isNumber()
	case roleStepName:
		detail.StepName = p.text(s)
	case roleGroup:
		detail.Group, detail.HasGroup = s.int(), true
	case roleCorrelation:
		detail.Correlation = s.int()
	case roleDeviceOffset:
		own.deviceOffset, own.hasDeviceOffset = s.int(), true
	case roleDeviceDuration:
		own.deviceDuration, detail.HasOnDevice = s.int(), true
	}
}

func (p *planeReader) addMemoryStat(event *trace.MemoryEvent, s *stat) {
	switch s.role {
	case roleAllocator, roleAllocatorIndex:
		event.Allocator = p.text(s)
	case roleAllocated:
		event.AllocatedBytes = s.int()
	case roleReserved:
		event.ReservedBytes = s.int()
	case roleAvailable:
		event.AvailableBytes = s.int()
	case roleLifetimePeak:
		event.LifetimePeakBytes = s.int()
	case roleRequested:
		event.RequestedBytes = s.int()
	case roleGranted:
		event.GrantedBytes = s.int()
	case roleAddress:
		event.Address = uint64(s.int())
	case roleFragmentation:
		event.Fragmentation = s.float()
	case roleShape:
		event.Shape = p.text(s)
	case roleRegion:
		event.Region = p.text(s)
	case roleDataType:
		event.DataType = int32(s.int())
	}
}

// fits reports whether a time can be added to another that fits, and stay within trace.MaxPicos.
func fits(picos int64) bool { return -trace.MaxPicos/4 < picos && picos < trace.MaxPicos/4 }

// readEvent adds an event to a line that starts at origin.
func (p *planeReader) readEvent(line *trace.Line, origin int64, message []byte) {
	var id, offset, picos int64
	var aggregated bool
	p.stats = p.stats[:0]
	for fields := p.parser.Fields(message); fields.Next(); {
		switch fields.Tag {
		case eventMetadata:
			id = fields.Int()
		case eventOffset:
			offset, aggregated = fields.Int(), false
		case eventDuration:
			picos = fields.Int()
		case eventOccurrences:
			aggregated = true
		case eventStat:
			if encoded := fields.Bytes(); !p.ignores(encoded) {
				p.stats = append(p.stats, p.stat(encoded))
			}
		}
	}
	if p.parser.Err() != nil {
		return
	}
	if aggregated || picos < 0 || !fits(offset) || !fits(picos) {
		p.losses.events++
		return
	}
	inherited := p.metadata.get(id)
	if inherited.kind == 0 {
		inherited = p.nameless(id)
	}
	event := trace.Event{StartPicos: origin + offset, Picos: picos, Kind: inherited.kind - 1}
	if len(p.stats) > 0 || inherited.detail != nil {
		p.describe(line, &event, &inherited)
	}
	line.Events = append(line.Events, event)
}

// describe applies the stats of the event just read.
func (p *planeReader) describe(line *trace.Line, event *trace.Event, inherited *metadata) {
	var own eventStats
	if inherited.detail != nil {
		own.detail = *inherited.detail
	}
	firstArg := len(line.Args)
	for i := range p.stats {
		p.addStat(&own, &p.stats[i])
		line.Args = p.appendArg(line.Args, &p.stats[i])
	}
	if (inherited.allocates || inherited.releases) && own.memory.Allocator != 0 {
		own.memory.AtPicos, own.memory.Op, own.memory.Release = event.StartPicos, own.traits.op, inherited.releases
		p.Memory = append(p.Memory, own.memory)
	}
	if own.traits != (traits{}) {
		own.traits.base = event.Kind
		event.Kind = p.kindWith(&own.traits)
	}
	detail := &own.detail
	detail.HasOnDevice = detail.HasOnDevice && own.hasDeviceOffset && fits(own.deviceOffset) && fits(own.deviceDuration) && own.deviceDuration >= 0
	if detail.HasOnDevice {
		detail.OnDevice = trace.Span{Start: own.deviceOffset, End: own.deviceOffset + own.deviceDuration}
	}
	if len(line.Args) > firstArg {
		detail.FirstArg, detail.ArgCount = int32(firstArg), int32(len(line.Args)-firstArg)
	}
	if *detail != (trace.Detail{}) {
		event.Detail, line.Details = int32(len(line.Details)), append(line.Details, *detail)
	}
}

func sortEvents(events []trace.Event) {
	order := func(a, b trace.Event) int {
		if a.StartPicos != b.StartPicos {
			return cmp.Compare(a.StartPicos, b.StartPicos)
		}
		return cmp.Compare(b.Picos, a.Picos)
	}
	for i := 1; i < len(events); i++ {
		if events[i].StartPicos <= events[i-1].StartPicos && order(events[i-1], events[i]) > 0 {
			slices.SortStableFunc(events, order)
			return
		}
	}
}
