package tracing

import (
	"math"
	"time"

	"google.golang.org/grpc/codes"

	"tfprof/core/internal/service/rpc"
	"tfprof/core/internal/units"
)

// maxDuration bounds a capture, its delay and a monitor's window.
const maxDuration = 24 * time.Hour

// fromMillis reads a request's duration_ms.
func fromMillis(milliseconds uint64) (time.Duration, error) {
	duration := time.Duration(min(milliseconds, math.MaxInt32)) * time.Millisecond
	return duration, checkLimit("duration_ms", duration)
}

// delayUntil reads a request's start_timestamp_ns. A time in the past means now.
func delayUntil(epochNanos uint64) (time.Duration, error) {
	delay := max(time.Until(time.Unix(0, int64(min(epochNanos, math.MaxInt64)))), 0)
	return delay, checkLimit("the delay", delay)
}

func checkLimit(what string, duration time.Duration) error {
	if duration < 0 || duration > maxDuration {
		return rpc.Errorf(codes.InvalidArgument, "%s must be from 0 to 24 hours.", what)
	}
	return nil
}

func checkDuration(duration time.Duration) error {
	if duration < time.Millisecond {
		return rpc.Errorf(codes.InvalidArgument, "duration_ms must be greater than zero.")
	}
	return checkLimit("duration_ms", duration)
}

func short(duration time.Duration) string {
	return units.Picoseconds.Short(duration.Nanoseconds() * units.PicosPerNano)
}
