package xspace

import (
	"strings"

	"tfprof/core/internal/wire"
)

// The fields of proto/xplane.proto.
const (
	spacePlane    = 1<<3 | wire.Len
	spaceError    = 2<<3 | wire.Len
	spaceWarning  = 3<<3 | wire.Len
	spaceHostname = 4<<3 | wire.Len

	planeID            = 1<<3 | wire.Varint
	planeName          = 2<<3 | wire.Len
	planeLine          = 3<<3 | wire.Len
	planeEventMetadata = 4<<3 | wire.Len
	planeStatMetadata  = 5<<3 | wire.Len
	planeStat          = 6<<3 | wire.Len

	entryKey   = 1<<3 | wire.Varint
	entryValue = 2<<3 | wire.Len

	metadataName        = 2<<3 | wire.Len
	metadataDisplayName = 4<<3 | wire.Len
	metadataStat        = 5<<3 | wire.Len

	lineID          = 1<<3 | wire.Varint
	lineName        = 2<<3 | wire.Len
	lineTimestamp   = 3<<3 | wire.Varint
	lineEvent       = 4<<3 | wire.Len
	lineDisplayName = 11<<3 | wire.Len

	eventMetadata    = 1<<3 | wire.Varint
	eventOffset      = 2<<3 | wire.Varint
	eventDuration    = 3<<3 | wire.Varint
	eventStat        = 4<<3 | wire.Len
	eventOccurrences = 5<<3 | wire.Varint

	statMetadata = 1<<3 | wire.Varint
	statDouble   = 2<<3 | wire.Fixed64
	statUint     = 3<<3 | wire.Varint
	statInt      = 4<<3 | wire.Varint
	statString   = 5<<3 | wire.Len
	statBytes    = 6<<3 | wire.Len
	statRef      = 7<<3 | wire.Varint
)

// A role is what a stat means to us. Files number their stats as they like, so names decide.
type role uint8

// The roles, in three groups by where their values go.
const (
	noRole role = iota

	// These tell one kind of event from another.
	roleOp
	roleOldOp
	roleHLO
	roleCategory
	roleModule
	roleProgram
	roleSource
	roleLaunch
	roleStage
	roleFLOPs
	roleBytes
	roleEager
	roleCall
	roleAsync

	// These go into an event's Detail.
	roleRoot
	roleStepNumber
	roleStepName
	roleGroup
	roleCorrelation
	roleTracings
	roleDeviceOffset
	roleDeviceDuration

	// These go into a MemoryEvent.
	roleAllocator
	roleAllocatorIndex
	roleAllocated
	roleReserved
	roleAvailable
	roleLifetimePeak
	roleRequested
	roleGranted
	roleAddress
	roleFragmentation
	roleShape
	roleRegion
	roleDataType

	roleCount
)

func roleOf(stat string) role {
	names := [roleCount]string{
		roleOp: "tf_op", roleHLO: "hlo_op", roleCategory: "hlo_category", roleModule: "hlo_module", roleProgram: "program_id",
		roleSource: "source", roleLaunch: "kernel_details", roleStage: "_ipl_stage_cat", roleFLOPs: "flops", roleBytes: "bytes_accessed",
		roleEager: "is_eager", roleCall: "tf_function_call", roleAsync: "_a",

		roleRoot: "_r", roleStepNumber: "step_num", roleStepName: "step_name", roleGroup: "group_id", roleTracings: "tracing_count",
		roleCorrelation: "correlation_id", roleDeviceOffset: "device_offset_ps", roleDeviceDuration: "device_duration_ps",

		roleAllocator: "allocator_name", roleAllocatorIndex: "index_on_host", roleAllocated: "bytes_allocated",
		roleReserved: "bytes_reserved", roleAvailable: "bytes_available", roleLifetimePeak: "peak_bytes_in_use",
		roleRequested: "requested_bytes", roleGranted: "allocation_bytes", roleAddress: "addr",
		roleFragmentation: "fragmentation", roleShape: "shape", roleRegion: "region_type", roleDataType: "data_type",
	}
	for found, name := range names {
		if name == stat && name != "" {
			return role(found)
		}
	}
	if strings.HasPrefix(stat, "level ") { // Files from before 2021 list the annotations around a kernel so.
		return roleOldOp
	}
	return noRole
}

// isLink reports whether a stat only ties events together, and so is not worth showing.
func isLink(stat string) bool {
	switch stat {
	case "_r", "_p", "_pt", "_c", "_ct", "_a", "_src":
		return true
	}
	return false
}
