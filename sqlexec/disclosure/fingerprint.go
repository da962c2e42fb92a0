package disclosure

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// fingerprint has a mark of a figure's value in each coarse bucket, or 0 where the bucket adds nothing.
type fingerprint [Coarse]uint16

// manyDigits is set in the mark of a value that chance would hardly repeat.
const manyDigits = 1 << 15

func markOf(part float64, text []byte) uint16 {
	// The last bits of a float depend on the order in which it was added.
	const noiseBits = 8
	rounded := (math.Float64bits(part) + 1<<(noiseBits-1)) >> noiseBits
	mark := uint16(xxh3.Hash(binary.LittleEndian.AppendUint64(nil, rounded))%(manyDigits-1)) + 1
	if len(bytes.Trim(text, "-0.")) > 4 {
		mark |= manyDigits
	}
	return mark
}

// Prints are the fingerprints of a result's figures, as they are stored: a byte for
// the format, and then for each figure the hash of its row's keys and its marks.
type Prints []byte

const (
	printsFormat = 1
	printBytes   = 8 + 2*Coarse
)

func (p Prints) count() int { return max(0, len(p)-1) / printBytes }

func (p Prints) at(i int) (keys uint64, print fingerprint) {
	entry := p[1+i*printBytes:]
	for bucket := range print {
		print[bucket] = binary.LittleEndian.Uint16(entry[8+2*bucket:])
	}
	return binary.LittleEndian.Uint64(entry), print
}

// printed yields the figures that leave and have a subject, each with the hash of its row's keys.
func (r *Result) printed() iter.Seq2[uint64, *figure] {
	return func(yield func(uint64, *figure) bool) {
		for _, s := range r.keyedSets() {
			for row := range s.count {
				keys := s.identity(row, s.keyColumns)
				for _, f := range s.figuresOf(row) {
					if f.print != (fingerprint{}) && !f.blanked && !yield(keys, f) {
						return
					}
				}
			}
		}
	}
}

// Prints is nil for a result that was not measured, or has no figure with a subject.
func (r *Result) Prints() Prints {
	if !r.isMeasured() {
		return nil
	}
	prints := Prints{printsFormat}
	for keys, f := range r.printed() {
		prints = binary.LittleEndian.AppendUint64(prints, keys)
		for _, mark := range f.print {
			prints = binary.LittleEndian.AppendUint16(prints, mark)
		}
	}
	if prints.count() == 0 {
		return nil
	}
	return prints
}

// Comparison finds the figures that differ from earlier ones by a few subjects, whatever the SQL of each.
type Comparison struct {
	prints Prints
	// maxDiffering is the most buckets in which two figures differ, if the difference is too small a cell.
	maxDiffering int
	// index is sorted by hash.
	index []entry
	// near names, by figure, an earlier result that it differs from too little. known are the figures that have left before.
	near  map[int]string
	known []bool
}

type entry struct {
	hash   uint32
	figure int32
}

// bands cut a fingerprint in five, so that two which differ in at most four buckets agree in one whole band.
var bands = [...][2]int{{0, 3}, {3, 6}, {6, 9}, {9, 12}, {12, 16}}

// NewComparison starts with the prints of a new result.
func NewComparison(prints Prints, rule Rule) *Comparison {
	return &Comparison{
		prints:       prints,
		maxDiffering: min(rule.Subjects, len(bands)) - 1,
		near:         map[int]string{},
		known:        make([]bool, prints.count()),
	}
}

// hashesOf are those that a figure is found by: its row's keys, and each band that is not empty.
func hashesOf(keys uint64, print fingerprint) []uint32 {
	hashes := append(make([]uint32, 0, 1+len(bands)), uint32(keys))
	for i, band := range bands {
		var packed uint64
		for _, mark := range print[band[0]:band[1]] {
			packed = packed<<16 | uint64(mark)
		}
		if packed != 0 {
			const spread = 0x9E3779B97F4A7C15
			hashes = append(hashes, uint32((packed+uint64(i))*spread>>32))
		}
	}
	return hashes
}

func (c *Comparison) buildIndex() {
	for i := range c.prints.count() {
		for _, hash := range hashesOf(c.prints.at(i)) {
			c.index = append(c.index, entry{hash, int32(i)})
		}
	}
	slices.SortFunc(c.index, func(a, b entry) int { return cmp.Compare(a.hash, b.hash) })
}

// maxCandidates bounds the figures tried for one hash. A band that more share is of small counts, and proves nothing.
const maxCandidates = 256

// Add compares with the prints of an earlier result, which name says how to call.
func (c *Comparison) Add(earlier Prints, name string) {
	if c.index == nil {
		c.buildIndex()
	}
	for i := range earlier.count() {
		theirKeys, theirs := earlier.at(i)
		for _, hash := range hashesOf(theirKeys, theirs) {
			for _, candidate := range c.candidates(hash) {
				keys, ours := c.prints.at(int(candidate.figure))
				// Among all pairs of figures some agree by chance, unless their rows' keys single them out.
				pairs := float64(c.prints.count())
				if keys != theirKeys {
					pairs *= float64(earlier.count())
				}
				c.judge(int(candidate.figure), ours, theirs, pairs, name)
			}
		}
	}
}

func (c *Comparison) candidates(hash uint32) []entry {
	from, _ := slices.BinarySearchFunc(c.index, hash, func(e entry, hash uint32) int { return cmp.Compare(e.hash, hash) })
	if over := from + maxCandidates; over < len(c.index) && c.index[over].hash == hash {
		return nil
	}
	to := from
	for to < len(c.index) && c.index[to].hash == hash {
		to++
	}
	return c.index[from:to]
}

// falseAlarms is how many flags chance alone may bring about in comparing two results.
const falseAlarms = 0.002

func (c *Comparison) judge(figure int, ours, theirs fingerprint, pairs float64, name string) {
	differing := 0
	for bucket := range ours {
		if ours[bucket] != theirs[bucket] {
			differing++
		}
	}
	switch {
	case differing == 0:
		c.known[figure] = true
	case differing <= c.maxDiffering && pairs*chanceOfAgreeing(ours, theirs, differing) < falseAlarms:
		c.near[figure] = cmp.Or(c.near[figure], name)
	}
}

// chanceOfAgreeing estimates how often an unrelated figure would agree in as many buckets. A
// mark is taken to be as common in other figures as it is among this figure's own buckets.
func chanceOfAgreeing(ours, theirs fingerprint, differing int) float64 {
	chance := 1.0
	for i := range differing {
		chance *= float64(Coarse-i) / float64(i+1)
	}
	for bucket, mark := range ours {
		if mark != theirs[bucket] {
			continue
		}
		repeats := 0
		for _, other := range ours {
			if other == mark {
				repeats++
			}
		}
		if repeats == 1 && mark&manyDigits != 0 {
			chance /= 1000
		} else {
			chance *= float64(repeats) / Coarse
		}
	}
	return chance
}

// Near names, for each figure by its place in the prints, an earlier result that it differs from by too few subjects.
// A figure that has left before as it is discloses nothing new.
func (c *Comparison) Near() map[int]string {
	near := map[int]string{}
	for figure, name := range c.near {
		if !c.known[figure] {
			near[figure] = name
		}
	}
	return near
}
