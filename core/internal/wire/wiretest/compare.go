package wiretest

import (
	"fmt"
	"reflect"
	"testing"
)

// Same fails a test unless two values are deeply equal. NaN equals NaN, except behind a pointer.
func Same(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) && fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// Each converts the items of a list. It gives nil for none, as the walkers do.
func Each[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
