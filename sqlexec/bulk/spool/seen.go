package spool

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// KeyFilter is a Bloom filter of fixed size, which touches one cache line a key.
// It never misses a repeat, and its false alarms cost only time.
type KeyFilter [][8]uint64

// FilterLines is the size of a filter for any number of keys, and a power of two.
const FilterLines = 1 << 18

// NewKeyFilter returns a filter for about this many keys.
func NewKeyFilter(keys int) KeyFilter {
	return make(KeyFilter, min(1<<bits.Len(uint(keys)), FilterLines))
}

// Add reports whether the key may have been added before.
func (f KeyFilter) Add(hash xxh3.Uint128) (seen bool) {
	line, missing := &f[hash.Hi&uint64(len(f)-1)], uint64(0)
	for i := range line {
		bit := uint64(1) << (hash.Lo >> (8 * i) & 63)
		missing |= bit &^ line[i]
		line[i] |= bit
	}
	return missing == 0
}

// ValueCache remembers the hashes of some values. It may forget one, which costs
// only time, and never claims one that it was not given.
type ValueCache [1 << 19]xxh3.Uint128

// Slot is where a hash is remembered, if it is.
func (c *ValueCache) Slot(hash xxh3.Uint128) *xxh3.Uint128 { return &c[hash.Lo%uint64(len(c))] }
