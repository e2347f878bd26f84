package cost

import (
	"strings"
	"testing"
)

func TestNamesThatRepeatAreNumberedFromTwo(t *testing.T) {
	names, taken := strings.Fields("a a a#3 a a#2 b"), uniqueNames{}
	for i, name := range names {
		names[i] = taken.take(name)
	}
	if got := strings.Join(names, " "); got != "a a#2 a#3 a#4 a#2#2 b" {
		t.Errorf("got %s", got)
	}
}
