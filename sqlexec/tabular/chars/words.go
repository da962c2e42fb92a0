package chars

import "encoding/binary"

// The loops that see every byte of a file take eight at a time.
const (
	WordBytes = 8
	eachByte  = 0x0101010101010101
	highBits  = 0x80 * eachByte
)

// firstWord is the first eight bytes of text, with filler past its end.
func firstWord(text []byte, filler byte) uint64 {
	if len(text) >= WordBytes {
		return binary.LittleEndian.Uint64(text)
	}
	word := uint64(filler) * eachByte
	for i := len(text) - 1; i >= 0; i-- {
		word = word<<8 | uint64(text[i])
	}
	return word
}

// MatchesIn has the high bit of each byte of the first word that is c.
func MatchesIn(text []byte, c byte) uint64 {
	const lowBits = 0x7f * eachByte
	differences := firstWord(text, ^c) ^ uint64(c)*eachByte
	return ^(differences&lowBits + lowBits | differences) & highBits
}

func IsASCII(text []byte) bool {
	var all uint64
	for at := 0; at < len(text); at += WordBytes {
		all |= firstWord(text[at:], 0)
	}
	return all&highBits == 0
}
