package bulk

import "github.com/zeebo/xxh3"

// keyFilter is a Bloom filter of fixed size, which touches one cache line a key.
// It never misses a repeat, and its false alarms cost only time.
type keyFilter [1 << 18][8]uint64

func (f *keyFilter) add(hash xxh3.Uint128) (seen bool) {
	line, missing := &f[hash.Hi%uint64(len(f))], uint64(0)
	for i := range line {
		bit := uint64(1) << (hash.Lo >> (8 * i) & 63)
		missing |= bit &^ line[i]
		line[i] |= bit
	}
	return missing == 0
}

// valueCache remembers the hashes of some values. It may forget one, which costs
// only time, and never claims one that it was not given.
type valueCache [1 << 19]xxh3.Uint128

func (c *valueCache) slot(hash xxh3.Uint128) *xxh3.Uint128 { return &c[hash.Lo%uint64(len(c))] }
