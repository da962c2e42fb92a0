package tabular

import "encoding/binary"

// Pack appends what a rejects file needs of one of this reader's records.
func (r *Reader) Pack(dst []byte, record *Record) []byte {
	if r.wholeLines {
		return append(dst, record.raw...)
	}
	for _, field := range record.Fields {
		// Zero is null. Otherwise the two low bits are the kind.
		if field.Text == nil {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(field.Text)+1)<<2|uint64(field.Kind)), field.Text...)
		}
	}
	return dst
}

// FixedWidth reports that a packed record is its whole line, padding and all.
func (r *Reader) FixedWidth() bool { return r.wholeLines }

// Unpack is the reverse of [Reader.Pack]. The record shares packed's memory.
func (r *Reader) Unpack(line int, packed []byte) *Record {
	record := &Record{Line: line, raw: packed}
	for !r.wholeLines && len(packed) > 0 {
		header, width := binary.Uvarint(packed)
		field := Field{Kind: FieldKind(header & 3)}
		if packed = packed[width:]; header > 0 {
			field.Text, packed = packed[:header>>2-1], packed[header>>2-1:]
		}
		record.Fields = append(record.Fields, field)
	}
	return record
}
