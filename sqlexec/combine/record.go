package combine

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"

	"github.com/datacall/datacall/messages"
)

// A carrier's row is sorted as a record. Its key is one of these bytes, then the row's keys, then the carrier's number.
const (
	ordinaryRow byte = iota
	remainderRow

	carrierBytes = 4
)

// The classes of a key's values, in their order. Codes are often numbers kept as text, so whatever looks like a
// number is ordered as one. Labels of totals and then nulls come last, which puts each total after the rows under it.
const (
	numberKey byte = iota
	textKey
	totalKey
	nullKey
)

// collect gives the sorter a record for each of a carrier's rows.
func (p *plan) collect(ctx context.Context, rows *sorter, carrier int, part Part) error {
	set := part.Sets[p.set]
	var sortKey, values []byte
	var read int64
	return part.Rows(ctx, p.set, func(row [][]byte) error {
		read++
		kind := ordinaryRow
		if set.Suppression.Remainder && read == set.Rows {
			kind = remainderRow
		}
		sortKey = append(sortKey[:0], kind)
		values = values[:0]
		for i, value := range row {
			c := &p.columns[i]
			switch {
			case c.role == undeclared:
				value = nil
			case c.role == ratio:
				p.checkRatio(c, value, row, part.Org)
			case c.role == key && kind == ordinaryRow:
				sortKey = appendKey(sortKey, c.Column, value)
			}
			values = messages.AppendValue(values, value)
		}
		sortKey = binary.BigEndian.AppendUint32(sortKey, uint32(carrier))
		return rows.add(sortKey, values)
	})
}

// appendKey appends bytes that are equal only for equal values, and that order them.
func appendKey(dst []byte, c messages.Column, value []byte) []byte {
	if value == nil {
		return append(dst, nullKey)
	}
	if looksLikeNumber(value) {
		if bytes.IndexByte(value, '.') >= 0 && c.IsExact() {
			// 250 and 250.00 are one key, as they are to Postgres.
			value = bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
		}
		number, _ := strconv.ParseFloat(string(value), 64) // The text follows, so any number will do for what is none.
		dst = binary.BigEndian.AppendUint64(append(dst, numberKey), orderedBits(number))
	} else if standsForAll(value) {
		dst = append(dst, totalKey)
	} else {
		dst = append(dst, textKey)
	}
	// UTF-8 has no byte 255, so each can move up by one and leave zero to end the value.
	for _, b := range value {
		dst = append(dst, b+1)
	}
	return append(dst, 0)
}

var totalWord = regexp.MustCompile(`(?i)^\*+$|\b(all|(sub)?totals?|overall|combined|(country|state|nation)wide)\b`)

// standsForAll reports a key's value that marks a total: a null, as ROLLUP gives, or a label such as "All states".
func standsForAll(value []byte) bool {
	// Each of the words has one of these, and most codes have none.
	return value == nil || bytes.ContainsAny(value, "lLdD*") && totalWord.Match(value)
}

func looksLikeNumber(value []byte) bool {
	digits := bytes.TrimPrefix(value, []byte("-"))
	for _, c := range digits {
		if (c < '0' || c > '9') && c != '.' {
			return false
		}
	}
	return len(digits) > 0
}

func orderedBits(number float64) uint64 {
	if math.Signbit(number) {
		return ^math.Float64bits(number)
	}
	return math.Float64bits(number) | 1<<63
}
