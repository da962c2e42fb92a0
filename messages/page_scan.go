package messages

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"
)

var errMalformedPage = errors.New("not a JSON array of rows of strings and nulls")

// scanRows calls yield for each row of a page. Values point into page or a
// reused buffer, so a row costs no allocation.
func scanRows(page []byte, yield func(values [][]byte) error) error {
	s := pageScanner{page: page}
	if !s.take('[') {
		return errMalformedPage
	}
	var values [][]byte
	for first := true; !s.take(']'); first = false {
		if !first && !s.take(',') || !s.take('[') {
			return errMalformedPage
		}
		values, s.decoded = values[:0], s.decoded[:0]
		for more := !s.take(']'); more; {
			values = s.plainValues(values)
			value, ok := s.value()
			more = s.take(',')
			if !ok || !more && !s.take(']') {
				return errMalformedPage
			}
			values = append(values, value)
		}
		if err := yield(values); err != nil {
			return err
		}
	}
	s.skipSpace()
	if s.at < len(page) {
		return errMalformedPage
	}
	return nil
}

type pageScanner struct {
	page []byte
	at   int
	// decoded holds the current row's values that had escapes.
	decoded []byte
}

func (s *pageScanner) skipSpace() {
	for s.at < len(s.page) && isSpace[s.page[s.at]] {
		s.at++
	}
}

var isSpace = [256]bool{' ': true, '\t': true, '\r': true, '\n': true}

func (s *pageScanner) take(c byte) bool {
	s.skipSpace()
	if s.at == len(s.page) || s.page[s.at] != c {
		return false
	}
	s.at++
	return true
}

// plainValues appends the strings that have no escape and a comma straight after them, which most do.
func (s *pageScanner) plainValues(values [][]byte) [][]byte {
	page, at := s.page, s.at
	for at < len(page) && page[at] == '"' {
		end := plainEnd(page, at+1)
		if end+1 >= len(page) || page[end] != '"' || page[end+1] != ',' {
			break
		}
		values = append(values, page[at+1:end])
		at = end + 2
	}
	s.at = at
	return values
}

// plainEnd returns the place of the first byte from at on that [needsEscape], testing eight at a time.
func plainEnd(text []byte, at int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		// Subtracting n sets the high bit of the first ASCII byte that is below n.
		word := binary.LittleEndian.Uint64(text[at:])
		control := word - ones*' '
		quote := (word ^ ones*'"') - ones
		backslash := (word ^ ones*'\\') - ones
		if found := (control | quote | backslash) &^ word & highBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && !needsEscape[text[at]] {
		at++
	}
	return at
}

func (s *pageScanner) value() (value []byte, ok bool) {
	if !s.take('"') {
		ok = bytes.HasPrefix(s.page[s.at:], []byte("null"))
		if ok {
			s.at += len("null")
		}
		return nil, ok
	}
	start, end := s.at, plainEnd(s.page, s.at)
	if end < len(s.page) && s.page[end] == '"' {
		s.at = end + 1
		return s.page[start:end], true
	}
	return s.escapedValue(end)
}

// escapedValue goes on from the first byte that is not plain. It decodes the
// escapes that pages commonly have, and leaves a string with others to encoding/json.
func (s *pageScanner) escapedValue(at int) (value []byte, ok bool) {
	page := s.page
	quote := s.at - 1
	start := len(s.decoded)
	common := true
	s.decoded = append(s.decoded, page[s.at:at]...)
	for at+1 < len(page) && page[at] == '\\' {
		c, end := unescaped[page[at+1]], plainEnd(page, at+2)
		s.decoded = append(append(s.decoded, c), page[at+2:end]...)
		common = common && c != 0
		at = end
	}
	if at == len(page) || page[at] != '"' {
		return nil, false
	}
	s.at = at + 1
	if common {
		return s.decoded[start:], true
	}
	var decoded string
	err := json.Unmarshal(page[quote:s.at], &decoded)
	return []byte(decoded), err == nil
}

var unescaped = [256]byte{'"': '"', '\\': '\\', 'n': '\n', 'r': '\r', 't': '\t'}
