package profiler

// The limits; docs/limits.md explains them.
const (
	// MaxReportBytes bounds the text of a view, which grows with the square of its depth.
	MaxReportBytes = 1 << 30

	// Protobuf's parsers refuse messages that are nested deeper.
	parserLevels = 100
)
