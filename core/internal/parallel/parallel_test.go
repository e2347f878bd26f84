package parallel_test

import (
	"slices"
	"testing"

	"tfprof/core/internal/parallel"
)

func TestEachIndexIsWorkedOnOnce(t *testing.T) {
	for _, count := range []int{0, 1, 2, 1000} {
		calls := make([]int, count)
		parallel.Each(count, func(i int) { calls[i]++ })
		if !slices.Equal(calls, slices.Repeat([]int{1}, count)) {
			t.Errorf("the calls by index are %v", calls)
		}
	}
}

func TestPanicReachesTheCallerAfterAllCalls(t *testing.T) {
	ran := make([]bool, 100)
	defer func() {
		if cause := recover(); cause != "odd" || slices.Contains(ran, false) {
			t.Errorf("recovered %v after the calls %v", cause, ran)
		}
	}()
	parallel.Each(len(ran), func(i int) {
		if ran[i] = true; i%2 == 1 {
			panic("odd")
		}
	})
}
