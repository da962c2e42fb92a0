package disclosure

import (
	"bytes"
	"math"
	"math/bits"
)

// Subjects are first put in [Coarse] buckets. Those behind figures that are not cleared are then
// split into [Fine] ones: the fine bucket n is a part of the coarse bucket n % Coarse.
const (
	Coarse = 16
	Fine   = 128
)

// buckets is a set of coarse or of fine buckets.
type buckets [Fine / 64]uint64

func (b *buckets) add(bucket int)     { b[bucket/64] |= 1 << (bucket % 64) }
func (b buckets) has(bucket int) bool { return b[bucket/64]&(1<<(bucket%64)) != 0 }
func (b buckets) count() int          { return bits.OnesCount64(b[0]) + bits.OnesCount64(b[1]) }

func (b buckets) with(other buckets) buckets { return buckets{b[0] | other[0], b[1] | other[1]} }

// coarse returns the coarse buckets that these are, or are parts of.
func (b buckets) coarse() buckets {
	folded := b[0] | b[1]
	folded |= folded >> 32
	folded |= folded >> 16
	return buckets{folded & (1<<Coarse - 1)}
}

// standing is the verdict on a figure, or on a row.
type standing uint8

const (
	undecided standing = iota
	cleared
	// tooFew means that too few subjects could be shown to stand behind it.
	tooFew
	dominated
	// oneValue is a maximum or the like, which is one subject's own value.
	oneValue
)

// figure is one number of a result.
type figure struct {
	value float64
	// base is its value without any subject.
	base  float64
	moves moves
	print fingerprint

	standing standing
	// open means that the current probes are judging it.
	open bool
	// additive means that the buckets' parts add up to it.
	additive bool
	// support counts the buckets in which it differs from base when they are run alone.
	support uint8
	// places counts its decimals.
	places  uint8
	blanked bool
}

// moves sums up how far each bucket moves a figure.
type moves struct {
	sum     float64
	buckets buckets
	// total, largest and second go by size, whatever the sign.
	total, largest, second float32
	// largestIn is a coarse bucket.
	largestIn uint8
	// These count the probes whose value was the figure's, over it and under it.
	same, above, below uint8
	isFine             bool
}

func (f *figure) read(text []byte) {
	f.value = numberOf(text)
	f.open = text != nil
	if text == nil {
		f.standing = cleared
	}
	if point := bytes.IndexByte(text, '.'); point >= 0 {
		f.places = uint8(min(len(text)-point-1, 30))
	}
}

// nearlyEqual allows for floats that were added in another order.
func nearlyEqual(a, b float64) bool { return math.Abs(a-b) <= 1e-13*math.Abs(a) }

func (m *moves) add(bucket int, move float64) {
	m.buckets.add(bucket)
	m.sum += move
	size := float32(math.Abs(move))
	m.total += size
	if size <= m.largest {
		m.second = max(m.second, size)
		return
	}
	m.second, m.largest = m.largest, size
	m.largestIn = uint8(bucket % Coarse)
}

// seeAlone takes the figure's value in one bucket that was run alone.
func (f *figure) seeAlone(bucket int, part float64) {
	switch {
	case nearlyEqual(part, f.value):
		f.moves.same++
	case part > f.value:
		f.moves.above++
	default:
		f.moves.below++
	}
	if !nearlyEqual(part, f.base) {
		f.moves.add(bucket, part-f.base)
	}
}

// seeWithout takes the figure's value in a run without one bucket.
func (f *figure) seeWithout(bucket int, rest float64) {
	if !nearlyEqual(rest, f.value) {
		f.moves.add(bucket, f.value-rest)
	}
}

// lastDigit is the unit of the figure's last decimal.
func (f *figure) lastDigit() float64 { return math.Pow10(-int(f.places)) }

// addsUp reports whether the moves make up the figure, each having been rounded as it is.
func (f *figure) addsUp() bool {
	whole := f.value - f.base
	rounding := min(float64(f.moves.buckets.count()+1)*f.lastDigit(), 0.1*math.Abs(whole))
	return f.moves.buckets.count() > 0 && math.Abs(f.moves.sum-whole) <= rounding+1e-9*float64(f.moves.total)
}

// judgeParts is for moves that add up, and so are the buckets' contributions.
func (f *figure) judgeParts(rule Rule) standing {
	f.additive = true
	switch {
	case f.moves.buckets.count() < rule.Subjects:
		return tooFew
	case float64(f.moves.largest) > rule.share()*float64(f.moves.total):
		return dominated
	}
	return cleared
}

// judgeAlone goes by the buckets that were run alone. Unless the base is known, a value
// that every bucket gives may come from a table that was read round its stand-in.
func (f *figure) judgeAlone(rule Rule, baseIsKnown bool) standing {
	m := f.moves
	f.support = max(f.support, uint8(m.buckets.count()))
	switch {
	case f.support == 0 && nearlyEqual(f.value, f.base):
		return cleared
	case f.addsUp():
		return f.judgeParts(rule)
	case f.additive:
		return f.standing // A probe has failed, so the coarse verdict stands.
	case int(m.same) >= rule.Subjects && baseIsKnown, f.isBroadMean(rule):
		return cleared
	case m.same > 0 && (m.above == 0 || m.below == 0):
		return oneValue
	}
	return undecided
}

// isBroadMean reports a figure such as a ratio, which lies among the buckets' own values. Were it
// dominated, the buckets other than the largest would be small, and they are twice too large for that.
func (f *figure) isBroadMean(rule Rule) bool {
	m := f.moves
	if m.above == 0 || m.below == 0 || m.buckets.count() < rule.Subjects {
		return false
	}
	others := float64(int(m.same) + int(m.above) + int(m.below) - 1)
	return float64(m.total-m.largest)/others >= min(2*(1-rule.share()), 0.6)*math.Abs(f.value-f.base)
}

// judgeWithout goes by the runs that each left a bucket out. A share of a grand total moves with every
// bucket, so the figure must also have shown in enough buckets alone, unless its row needs many to appear at all.
func (f *figure) judgeWithout(rule Rule, rowIsHidden bool) standing {
	m := f.moves
	size := math.Abs(f.value - f.base)
	isSupported := int(f.support) >= rule.Subjects
	switch {
	case f.addsUp():
		return f.judgeParts(rule)
	case m.buckets.count() == 0 && isSupported:
		return cleared // No bucket matters, as to a count of distinct codes that many share.
	case m.buckets.count() < min(rule.Subjects, Coarse):
		return tooFew
	case float64(m.largest) > rule.share()*size && m.largest > 2*m.second:
		return dominated
	case isSupported:
		return cleared
	case rowIsHidden && float64(m.total) < 1.2*size:
		// A ratio's moves up and down are each near its size if a few subjects make its numerator.
		return cleared
	}
	return tooFew
}
