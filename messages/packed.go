package messages

import "encoding/binary"

// AppendValue appends a value, or null for nil, in a form that is quick to read back. It is for temporary files, and not for the wire.
func AppendValue(dst, value []byte) []byte {
	if value == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
}

// CutValue returns the first of some values that [AppendValue] wrote, and the others.
func CutValue(packed []byte) (value, rest []byte) {
	size, start := binary.Uvarint(packed)
	if size == 0 {
		return nil, packed[start:]
	}
	end := start + int(size) - 1
	return packed[start:end:end], packed[end:]
}
