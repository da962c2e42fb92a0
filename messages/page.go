package messages

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// MaxPageBytes bounds a page before compression. Even a page that does not
// compress then fits NATS's default payload limit of 1 MiB.
const MaxPageBytes = 960 << 10

// ErrRowTooLarge reports a row that does not fit a page of its own.
var ErrRowTooLarge = fmt.Errorf("the row is larger than a page (%d KiB)", MaxPageBytes>>10)

// The codecs' options are constants, so their constructors cannot fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(4))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(8<<20))
		return decoder
	})
)

// needsEscape marks the bytes that JSON does not allow in a string as they are.
var needsEscape = func() (table [256]bool) {
	for c := range byte(' ') {
		table[c] = true
	}
	table['"'], table['\\'] = true, true
	return table
}()

// AppendRow appends values as a JSON array of strings, with null for nil.
// Values must be valid UTF-8. It is written out because a general encoder
// costs more than the query that produced the row.
func AppendRow(dst []byte, values [][]byte) []byte {
	dst = append(dst, '[')
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		if value == nil {
			dst = append(dst, "null"...)
			continue
		}
		dst = append(dst, '"')
		start := 0
		for at, c := range value {
			if needsEscape[c] {
				dst = appendEscape(append(dst, value[start:at]...), c)
				start = at + 1
			}
		}
		dst = append(append(dst, value[start:]...), '"')
	}
	return append(dst, ']')
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789abcdef"
	switch c {
	case '"', '\\':
		return append(dst, '\\', c)
	case '\n':
		return append(dst, '\\', 'n')
	case '\r':
		return append(dst, '\\', 'r')
	case '\t':
		return append(dst, '\\', 't')
	}
	return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
}
