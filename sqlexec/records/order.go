package records

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// A snapshot's rows are in byte order of their fields, with null first.

func compareFields(a, b *string) int {
	switch {
	case a != nil && b != nil:
		return strings.Compare(*a, *b)
	case a != nil:
		return 1
	case b != nil:
		return -1
	}
	return 0
}

// compareLines orders two rows as [compareFields] would, without splitting them. Each is a line as COPY wrote it, with its end.
func compareLines(a, b []byte) int {
	at := commonPrefix(a, b)
	if at == len(a) {
		return 0
	}
	backslashes := 0
	for backslashes < at && a[at-1-backslashes] == '\\' {
		backslashes++
	}
	at -= backslashes % 2 // They differ within an escape.
	return rank(a[at:]) - rank(b[at:])
}

func commonPrefix(a, b []byte) (length int) {
	shorter := min(len(a), len(b))
	for ; length+8 <= shorter; length += 8 {
		if differing := binary.LittleEndian.Uint64(a[length:]) ^ binary.LittleEndian.Uint64(b[length:]); differing != 0 {
			return length + bits.TrailingZeros64(differing)/8
		}
	}
	for length < shorter && a[length] == b[length] {
		length++
	}
	return length
}

// rank is the byte that text starts with, once unescaped. The end of a field is below every byte, and null below that.
func rank(text []byte) int {
	switch {
	case text[0] == '\t' || text[0] == '\n':
		return -1
	case text[0] != '\\':
		return int(text[0])
	case text[1] == 'N':
		return -2
	}
	return int(unescapeField.Replace(string(text[:2]))[0])
}
