// Package hashindex finds the items of a slice by their keys. Since the keys stay in the slice,
// an index is a third of a map's size or less, and the garbage collector skips it.
package hashindex

import (
	"hash/maphash"
	"math/bits"

	"tfprof/core/internal/bigbuffer"
)

// An Index must come from New.
type Index struct {
	seed  maphash.Seed
	slots []slot // A power of two, at most three quarters full. A clash takes the next free one.
	count int
}

type slot struct {
	hash Hash // Zero in a free slot.
	item int32
}

// A Hash is never zero.
type Hash uint32

// New returns an empty index with room for so many items.
func New(room int) Index {
	x := Index{seed: maphash.MakeSeed()}
	x.Reserve(room)
	return x
}

// Hash hashes a key that is a text and a number.
func (x *Index) Hash(text string, number int32) Hash {
	const odd = 0x9E3779B1 // Spreads numbers that are close.
	return max(Hash(maphash.String(x.seed, text))+Hash(number)*odd, 1)
}

// Find returns the item with a hash for which hasKey is true, or -1.
func (x *Index) Find(hash Hash, hasKey func(item int32) bool) int32 {
	for at := hash; ; at++ {
		switch slot := x.at(at); {
		case slot.hash == 0:
			return -1
		case slot.hash == hash && hasKey(slot.item):
			return slot.item
		}
	}
}

// Add adds an item whose key is new.
func (x *Index) Add(hash Hash, item int32) {
	x.count++
	x.Reserve(x.count)
	x.place(slot{hash, item})
}

// Reserve makes room for so many items in all.
func (x *Index) Reserve(count int) {
	if needed := count + count/3; needed >= len(x.slots) {
		old := x.slots
		x.slots = bigbuffer.Make[slot](1 << bits.Len(uint(needed)))
		for _, slot := range old {
			if slot.hash != 0 {
				x.place(slot)
			}
		}
	}
}

func (x *Index) place(filled slot) {
	at := filled.hash
	for x.at(at).hash != 0 {
		at++
	}
	*x.at(at) = filled
}

func (x *Index) at(position Hash) *slot { return &x.slots[int(position)&(len(x.slots)-1)] }
