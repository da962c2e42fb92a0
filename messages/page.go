package messages

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// MaxPageBytes bounds a page before compression. Even a page that does not
// compress then fits NATS's default payload limit of 1 MiB.
const MaxPageBytes = 960 << 10

// ErrRowTooLarge reports a row that does not fit a page of its own.
var ErrRowTooLarge = fmt.Errorf("the row is larger than a page (%d KiB)", MaxPageBytes>>10)

var errMalformedPage = errors.New("not a JSON array of rows of strings and nulls")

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

// scanRows calls yield for each row of a page. Values point into page or a
// reused buffer, so a row costs no allocation.
func scanRows(page []byte, yield func(values [][]byte) error) error {
	s := pageScanner{rest: page}
	if !s.take('[') {
		return errMalformedPage
	}
	var values [][]byte
	for first := true; !s.take(']'); first = false {
		if !first && !s.take(',') || !s.take('[') {
			return errMalformedPage
		}
		for values, s.decoded = values[:0], s.decoded[:0]; !s.take(']'); {
			if len(values) > 0 && !s.take(',') {
				return errMalformedPage
			}
			value, ok := s.value()
			if !ok {
				return errMalformedPage
			}
			values = append(values, value)
		}
		if err := yield(values); err != nil {
			return err
		}
	}
	if s.skipSpace(); len(s.rest) > 0 {
		return errMalformedPage
	}
	return nil
}

type pageScanner struct {
	rest []byte
	// decoded holds the current row's values that had escapes.
	decoded []byte
}

func (s *pageScanner) skipSpace() {
	if len(s.rest) > 0 && s.rest[0] <= ' ' {
		s.rest = bytes.TrimLeft(s.rest, " \t\r\n")
	}
}

func (s *pageScanner) take(c byte) bool {
	s.skipSpace()
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *pageScanner) value() (value []byte, ok bool) {
	s.skipSpace()
	text := s.rest
	if len(text) == 0 || text[0] != '"' {
		s.rest, ok = bytes.CutPrefix(text, []byte("null"))
		return nil, ok
	}
	for at := 1; at < len(text); at++ {
		if c := text[at]; c == '"' {
			s.rest = text[at+1:]
			return text[1:at], true
		} else if needsEscape[c] {
			return s.escapedValue(at)
		}
	}
	return nil, false
}

// escapedValue goes on from the first byte that is not plain. It decodes the
// escapes that pages commonly have, and leaves a string with others to encoding/json.
func (s *pageScanner) escapedValue(at int) (value []byte, ok bool) {
	text, start, common := s.rest, len(s.decoded), true
	s.decoded = append(s.decoded, text[1:at]...)
	for ; at < len(text) && text[at] != '"'; at++ {
		c := text[at]
		if c == '\\' && at+1 < len(text) {
			at++
			c = unescaped[text[at]]
			common = common && c != 0
		} else if c < ' ' {
			return nil, false
		}
		s.decoded = append(s.decoded, c)
	}
	if at == len(text) {
		return nil, false
	}
	if s.rest = text[at+1:]; common {
		return s.decoded[start:], true
	}
	var decoded string
	err := json.Unmarshal(text[:at+1], &decoded)
	return []byte(decoded), err == nil
}

var unescaped = [256]byte{'"': '"', '\\': '\\', 'n': '\n', 'r': '\r', 't': '\t'}
