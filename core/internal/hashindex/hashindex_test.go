package hashindex_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tfprof/core/internal/hashindex"
)

func TestIndexAgreesWithASearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		index := hashindex.New(rapid.IntRange(0, 9).Draw(t, "room"))
		// With few distinct hashes, nearly every key clashes.
		hashes := hashindex.Hash(rapid.SampledFrom([]uint32{1, 5, 1 << 31}).Draw(t, "hashes"))
		var keys []string
		for _, key := range rapid.SliceOf(rapid.StringMatching("[a-d]{0,3}")).Draw(t, "keys") {
			hash := ^(index.Hash(key, 7) % hashes)
			found := index.Find(hash, func(item int32) bool { return keys[item] == key })
			if want := slices.Index(keys, key); int(found) != want {
				t.Fatalf("%q is at %d, not %d", key, want, found)
			}
			if found < 0 {
				index.Add(hash, int32(len(keys)))
				keys = append(keys, key)
			}
		}
	})
}
