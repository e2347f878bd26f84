package main

import (
	"errors"
	"strings"
	"testing"

	"tfprof/core"
)

func TestPanicBecomesAnError(t *testing.T) {
	_, err := perform(findOperation("profiler.new"), request{}) // It lacks its inputs.
	if err == nil || !strings.Contains(err.Error(), "internal error") {
		t.Fatalf("got %v, want an internal error", err)
	}
}

func TestUnknownOperationIsNamed(t *testing.T) {
	_, err := perform(findOperation("profiler.old"), request{})
	if err == nil || !strings.Contains(err.Error(), "profiler.old") {
		t.Fatalf("got %v, want an error that names the operation", err)
	}
}

func TestHandleOfAnotherKindIsRefused(t *testing.T) {
	var table handleTable
	_, err := lookUp[*core.Profiler](&table, table.add("no profiler"))
	if _, ok := errors.AsType[handleError](err); !ok {
		t.Fatalf("got %v, want a handle error", err)
	}
}
